/* The field's columns are a CountSketch (Clarkson and Woodruff, STOC 2013, 81) of a random part of
 * the samples. Each sum that the device gathers lies in one row of the grid, and so on one rank.
 * That makes the sketch the same to the last bit on any number of ranks. */
#include "recording/sketch.h"

/* One sum is gathered for so many cells, within these limits. */
enum { CELLS_A_SUM = 64, LEAST_SUMS = 2 * FITTED_COLUMNS, MOST_SUMS = 8192 };

/* Starts a request, with room for its taps. */
static bool add_request(Sketch *sketch)
{
    TapList *list = &sketch->taps;
    if (sketch->requests == sketch->room && !sketch->out_of_memory) {
        const size_t room = (size_t)(sketch->room = 2 * sketch->room + LEAST_SUMS);
        Tap *taps = realloc(list->taps, room * GATHER_GROUP * sizeof *taps);
        int64_t *start = realloc(list->start, (room + 1) * sizeof *start);
        *list = (TapList){taps ? taps : list->taps, start ? start : list->start};
        sketch->out_of_memory = !taps || !start;
    }
    if (sketch->out_of_memory)
        return false;
    list->start[0] = 0;
    list->start[sketch->requests + 1] = list->start[sketch->requests];
    sketch->requests++;
    return true;
}

static void add_tap(Sketch *sketch, const Simulation *sim, int component, const int cell[3],
                    double weight)
{
    if (layout_owns(&sim->model.layout, cell))
        sketch->taps.taps[sketch->taps.start[sketch->requests]++] =
            (Tap){CELL_OFFSET(sim->model.layout, component, cell), weight};
}

/* The PML counts too, since a wave near grazing incidence lingers there. */
static int random_cell(const Axis *axis, uint64_t random)
{
    return axis->first + (int)(random % (uint64_t)MAX(axis->last - axis->first, 1));
}

void sketch_scatter(Sketch *sketch, const Simulation *sim)
{
    const Grid *grid = sim->stepped;
    const int64_t sums = MAX(LEAST_SUMS, MIN(grid_cells(grid) / CELLS_A_SUM, MOST_SUMS));
    uint64_t drawn = 0;
    while (sketch->requests < sums && add_request(sketch)) {
        int cell[3];
        for (int a = 1; a < 3; a++)
            cell[a] = random_cell(&grid->axis[a], hash_word(0, drawn++));
        for (int n = 0; n < GATHER_GROUP; n++) {
            cell[0] = random_cell(&grid->axis[0], hash_word(0, drawn++));
            const int choice = (int)(hash_word(0, drawn++) % (2ULL * COMPONENTS));
            const double volume = grid_volume(grid, choice / 2, cell) / grid_cell_volume(grid);
            add_tap(sketch, sim, choice / 2, cell, (choice % 2 ? -1 : 1) * sqrt(volume));
        }
    }
    sketch->scattered = sketch->requests;
    sketch->columns = FIELD_COLUMNS;
}

void sketch_add_panel(Sketch *sketch, const Trend *trend, int64_t group)
{
    const int64_t count = sketch->panel_count;
    if ((count & (count - 1)) == 0 && !sketch->out_of_memory) {
        Panel *panels = realloc(sketch->panels, (size_t)(2 * count + 1) * sizeof *panels);
        sketch->panels = panels ? panels : sketch->panels;
        sketch->out_of_memory = !panels;
    }
    if (!sketch->out_of_memory)
        sketch->panels[sketch->panel_count++] = (Panel){sketch->columns, 0, trend, group};
}

void sketch_add_witness(Sketch *sketch, const Simulation *sim, int component, const double index[3])
{
    double at[3] = {index[0], index[1], index[2]};
    int cell[3];
    grid_reflect(sim->stepped, component, at);
    for (int a = 0; a < 3; a++)
        cell[a] = (int)floor(at[a] + 0.5 - 0.5 * stagger(component, a));
    grid_fold(sim->stepped, component, cell);
    if (!add_request(sketch))
        return;
    add_tap(sketch, sim, component, cell, 1);
    sketch->panels[sketch->panel_count - 1].count++;
    sketch->columns++;
}

Status sketch_upload(Sketch *sketch, const Simulation *sim, Error *error)
{
    sketch->changes.columns = sketch->columns * grid_parts(sim->grid);
    sketch->last = calloc((size_t)sketch->changes.columns, sizeof *sketch->last);
    sketch->stride = reading_steps(sim->plan, sim->frame_steps);
    sketch->readings = sim->frame_steps / sketch->stride;
    if (sketch->out_of_memory || !sketch->last)
        return error_memory(error);
    TRY(signals_of_taps(&sketch->signals, sim, &sketch->taps, sketch->requests, error));
    Gather *gather = &sketch->signals.gather;
    if (sketch->readings > 1)
        gather->partial = backend_allocate(sim->backend, gather->groups, sizeof(double));
    return STATUS_OK;
}

double complex sketch_gain(const Sketch *sketch, double radians)
{
    double complex gain = 0;
    for (int64_t n = 0; n < sketch->readings; n++)
        gain += cexp(I * radians * (double)(n * sketch->stride));
    return gain;
}

/* Adds the sums of one part of the fields to its columns. */
static void fold(const Sketch *sketch, const double *sums, double *columns)
{
    for (int64_t n = 0; n < sketch->scattered; n++) {
        const uint64_t random = hash_word(1ULL << 63, (uint64_t)n);
        columns[n % FITTED_COLUMNS] += sums[n];
        columns[FITTED_COLUMNS + random / 2 % TRIED_COLUMNS] += random % 2 ? -sums[n] : sums[n];
    }
    for (int64_t c = FIELD_COLUMNS; c < sketch->columns; c++)
        columns[c] += sums[sketch->scattered + c - FIELD_COLUMNS];
}

/* Takes over the sums that have come to the host. */
static Status drain(Sketch *sketch, Error *error)
{
    const History *sums = &sketch->signals.history;
    for (int64_t row = 1; row < sums->rows; row++) {
        double *change = history_append(&sketch->changes);
        if (!change)
            return error_memory(error);
        for (int64_t part = 0; part < sums->columns / sketch->requests; part++)
            fold(sketch, history_at(sums, row, part * sketch->requests),
                 change + part * sketch->columns);
        for (int64_t c = 0; c < sketch->changes.columns; c++) {
            const double value = change[c];
            change[c] -= sketch->last[c];
            sketch->last[c] = value;
        }
    }
    signals_restart(&sketch->signals);
    return STATUS_OK;
}

Status sketch_observe(Sketch *sketch, const Simulation *sim, Error *error)
{
    if (sim->step % sim->frame_steps != 0) {
        if (sim->step % sketch->stride == 0)
            signals_add_to_next(&sketch->signals, sim);
        return STATUS_OK;
    }
    TRY(signals_observe(&sketch->signals, sim, error));
    return sketch->signals.waiting == 0 ? drain(sketch, error) : STATUS_OK;
}

Status sketch_flush(Sketch *sketch, const Simulation *sim, Error *error)
{
    TRY(signals_flush(&sketch->signals, sim, error));
    return drain(sketch, error);
}

Frames sketch_frames(const Sketch *sketch, int64_t frame, int64_t column)
{
    const History *changes = &sketch->changes;
    return (Frames){history_at(changes, frame - sketch->first_frame, column), changes->columns,
                    changes->columns - sketch->columns};
}

void sketch_forget_before(Sketch *sketch, int64_t frame)
{
    History *changes = &sketch->changes;
    const int64_t gone = frame - sketch->first_frame;
    changes->rows -= gone;
    memmove(changes->values, history_at(changes, gone, 0),
            (size_t)(changes->rows * changes->columns) * sizeof(double));
    sketch->first_frame = frame;
}

/* A request has one group on the rank that holds its row, and none on the others. */
static void checkpoint_partial(const Signals *signals, Checkpoint *checkpoint)
{
    Distribution groups = {.whole = signals->history.columns};
    for (int64_t n = 0; n < groups.whole; n++)
        distribution_add(&groups, n, signals->group_start[n + 1] - signals->group_start[n], true);
    checkpoint_distributed(checkpoint, "partial", signals->gather.partial, sizeof(double), &groups,
                           1);
    distribution_destroy(&groups);
}

Status sketch_checkpoint(Sketch *sketch, const Simulation *sim, Checkpoint *checkpoint,
                         Error *error)
{
    TRY(sketch_flush(sketch, sim, error));
    CHECKPOINT_VALUE(checkpoint, "first_frame", sketch->first_frame);
    CHECKPOINT_ARRAY(checkpoint, "last", sketch->last, sketch->changes.columns);
    if (sketch->readings > 1)
        checkpoint_partial(&sketch->signals, checkpoint);
    return history_checkpoint(&sketch->changes, checkpoint, error);
}

void sketch_destroy(Sketch *sketch, Backend *backend)
{
    if (sketch->signals.group_start) {
        backend_release(backend, sketch->signals.ring);
        backend_release(backend, sketch->signals.gather.taps);
        backend_release(backend, sketch->signals.gather.partial);
    }
    taps_destroy(&sketch->taps);
    signals_destroy(&sketch->signals);
    free(sketch->panels);
    free(sketch->last);
    free(sketch->changes.values);
}
