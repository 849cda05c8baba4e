/* Injects the dipoles. For each sample that any of them reaches, it lists the dipoles and their
 * weights, so that one pass adds them all without atomics. */
#include "sources/waves.h"

#include <stdlib.h>

/* The waveforms are uploaded for several steps at a time, up to this many values. */
enum { TABLE_VALUES = 4096 };

typedef struct {
    int64_t target;
    Tap tap;
} Entry;

static int compare_entries(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    if (a->target != b->target)
        return a->target < b->target ? -1 : 1;
    return (a->tap.offset > b->tap.offset) - (a->tap.offset < b->tap.offset);
}

static Status upload_entries(Currents *currents, Backend *backend, Entry *entries, int64_t count,
                             Error *error)
{
    int64_t *target = calloc(2 * (size_t)count + 1, sizeof *target);
    Tap *taps = calloc((size_t)count + 1, sizeof *taps);
    if (target && taps) {
        int64_t *start = target + count;
        qsort(entries, (size_t)count, sizeof *entries, compare_entries);
        for (int64_t n = 0; n < count; n++) {
            if (n == 0 || entries[n].target != entries[n - 1].target)
                target[currents->targets++] = entries[n].target;
            start[currents->targets] = n + 1;
            taps[n] = entries[n].tap;
        }
        currents->injection = (CurrentInjection){
            .target = backend_copy(backend, target, currents->targets, sizeof *target),
            .start = backend_copy(backend, start, currents->targets + 1, sizeof *start),
            .taps = backend_copy(backend, taps, count, sizeof *taps)};
    }
    const Status status = target && taps ? STATUS_OK : error_memory(error);
    free(target);
    free(taps);
    return status;
}

/* The taps describe a dipole together with its images. On a mirror plane it is its own image and
 * would count twice, so it is halved. */
static double own_share(const Source *source, const Grid *grid)
{
    const TapRequest at = tap_request(grid, 0, source->position, true);
    double share = 1;
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &grid->axis[a];
        if (!axis_is_periodic(axis) && (at.index[a] == axis->first || at.index[a] == axis->last))
            share /= 2;
    }
    return share;
}

/* A tap on a ghost past a Bloch face is moved to the sample inside, times the Bloch phase between
 * the two. Returns how many entries it wrote. */
static int add_entries(Entry *entries, const Simulation *sim, Tap tap, int source)
{
    const Layout *layout = &sim->model.layout;
    int cell[3];
    double phase = 0;
    const Layout whole = layout_of_whole(sim->stepped);
    const int component = layout_locate(&whole, tap.offset, cell);
    const int ghost[3] = {cell[0], cell[1], cell[2]};
    grid_fold(sim->stepped, component, cell);
    for (int a = 0; a < 3; a++)
        phase += sim->excitation.launch.bloch[a] * sim->grid->axis[a].step *
                 axis_span(&sim->grid->axis[a], ghost[a], cell[a]);
    if (!layout_contains(layout, cell))
        return 0;
    const int64_t target = CELL_OFFSET(*layout, component, cell);
    entries[0] = (Entry){target, {source, tap.weight * cos(phase)}};
    entries[1] = (Entry){target + layout_imaginary_offset(layout, sim->grid),
                         {source, tap.weight * sin(phase)}};
    return grid_parts(sim->grid);
}

/* The list holds Ex, Ey and Ez of each source in turn. */
static Status weigh_taps(const Currents *currents, const Simulation *sim, const TapList *list,
                         Entry *entries, int64_t *count, Error *error)
{
    const Scene *scene = sim->scene;
    /* In a fold, a dipole and its images all come to the same taps. */
    const double unit = sim->grid->dt / (EPS0 * grid_cell_volume(sim->grid) * sim->plan->scale) /
                        sim->plan->fold.copies;
    for (int s = 0; s < currents->count; s++) {
        const Source *source = currents->dipoles[s];
        const int64_t *start = list->start + 3 * (ptrdiff_t)s;
        bool shorted = true;
        for (int c = 0; c < 3; c++) {
            const double strength =
                unit * own_share(source, sim->grid) * source->amplitude * source->direction[c];
            shorted &= source->direction[c] == 0 || start[c + 1] == start[c];
            for (int64_t t = start[c]; t < start[c + 1] && source->direction[c] != 0; t++)
                *count +=
                    add_entries(entries + *count, sim,
                                (Tap){list->taps[t].offset, strength * list->taps[t].weight}, s);
        }
        if (shorted)
            return error_input(error, scene->path, source->line,
                               "sources: on this grid the dipole lies in or flat on metal, which "
                               "shorts it; move it away, or use a finer cell");
    }
    return STATUS_OK;
}

static Status list_entries(Currents *currents, const Simulation *sim, const TapList *list,
                           Error *error)
{
    int64_t count = 0;
    Entry *entries =
        calloc(2 * (size_t)list->start[3 * (ptrdiff_t)currents->count] + 1, sizeof *entries);
    Status status =
        entries ? weigh_taps(currents, sim, list, entries, &count, error) : error_memory(error);
    if (status == STATUS_OK)
        status = upload_entries(currents, sim->backend, entries, count, error);
    free(entries);
    return status;
}

Status currents_create(Currents *currents, const Simulation *sim, Error *error)
{
    const int count = currents->count;
    if (count == 0)
        return STATUS_OK;
    currents->batch = MAX(TABLE_VALUES / count, 1);
    const int64_t values = (int64_t)currents->batch * count;
    currents->table = backend_allocate(sim->backend, values, sizeof(double));
    currents->host_table = calloc((size_t)values + 1, sizeof(double));
    TapRequest *requests = calloc(3 * (size_t)count + 1, sizeof *requests);
    for (int n = 0; n < 3 * count && requests; n++)
        requests[n] = tap_request(sim->grid, n % 3, currents->dipoles[n / 3]->position, true);

    TapList list = {0};
    Status status = requests && currents->host_table ? STATUS_OK : error_memory(error);
    if (status == STATUS_OK)
        status = taps_find(&list, sim->backend, &sim->model, requests, 3LL * count, error);
    if (status == STATUS_OK)
        status = taps_merge(&list, 3LL * count, sim->comm, error);
    if (status == STATUS_OK)
        status = list_entries(currents, sim, &list, error);
    taps_destroy(&list);
    free(requests);
    return status;
}

/* The current at a half step is the mean of the waveform at the two whole steps around it, which
 * cancels the leading error of the central difference in time. */
static void fill_table(const Currents *currents, const Simulation *sim)
{
    const int count = currents->count;
    for (int s = 0; s < count; s++) {
        const Source *source = currents->dipoles[s];
        double before = 0;
        for (int n = -1; n < currents->batch; n++) {
            const double time = (double)(sim->step + n) * sim->grid->dt - source->delay -
                                sim->excitation.launch.lead;
            const double after = phased_value(source, sim, time);
            if (n >= 0)
                currents->host_table[n * count + s] = (before + after) / 2;
            before = after;
        }
    }
    backend_upload(sim->backend, currents->table, currents->host_table,
                   (size_t)currents->batch * (size_t)count * sizeof(double));
}

void currents_inject(Currents *currents, const Simulation *sim)
{
    if (currents->first_step == 0 || sim->step >= currents->first_step + currents->batch) {
        currents->first_step = sim->step;
        fill_table(currents, sim);
    }
    const int64_t row = sim->step - currents->first_step;
    currents->injection.fields = sim->model.fields;
    currents->injection.drive = currents->table + row * currents->count;
    backend_run(sim->backend, PASS_inject, &currents->injection, currents->targets);
}

void currents_destroy(Currents *currents, Backend *backend)
{
    backend_release(backend, currents->injection.target);
    backend_release(backend, currents->injection.start);
    backend_release(backend, currents->injection.taps);
    backend_release(backend, currents->table);
    free(currents->host_table);
    free((void *)currents->dipoles);
}
