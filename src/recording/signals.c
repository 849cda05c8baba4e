#include "recording/signals.h"

enum { RING_VALUES = 1 << 18, MOST_BATCH = 256 };

void point_read(Reader *r, Setting *item, Monitor *monitor)
{
    read_point(r, item, "position", monitor->low);
    check_in_domain(r, member(item, "position"), monitor->low, true);
    memcpy(monitor->high, monitor->low, sizeof monitor->high);
    monitor->boxed = true;
}

Status point_plan(MonitorPlan *point, Plan *plan, Error *error)
{
    const Scene *scene = &plan->scene;
    const Monitor *monitor = &point->monitor;
    if (placement_is_metal(&plan->placement, monitor->low))
        return REFUSE_MONITOR("is inside metal, where there is no field; move it out");
    return STATUS_OK;
}

/* Divides each column's taps into groups of GATHER_GROUP, and pads the last with taps of zero
 * weight. */
static Status upload_taps(Signals *signals, const Simulation *sim, const TapList *list,
                          Error *error)
{
    Backend *backend = sim->backend;
    const ptrdiff_t imaginary_offset = layout_imaginary_offset(&sim->model.layout, sim->grid);
    const int64_t columns = signals->history.columns;
    int64_t *first = signals->group_start;
    for (int64_t n = 0; n < columns; n++) {
        const int64_t *start = list->start + n % signals->columns;
        first[n + 1] = first[n] + divide_up(start[1] - start[0], GATHER_GROUP);
    }
    const int64_t groups = first[columns];
    /* The most groups of any rank, and whether any reads another's planes. */
    double most[2] = {(double)groups, 0};
    for (int64_t t = 0; t < list->start[signals->columns]; t++) {
        int cell[3];
        if (list->taps[t].offset < 0)
            continue;
        layout_locate(&sim->model.layout, list->taps[t].offset, cell);
        most[1] = fmax(most[1], !layout_owns(&sim->model.layout, cell));
    }
    comm_max(sim->comm, most, 2);
    signals->reads_halo = most[1] > 0;
    signals->batch = (int)clamp(RING_VALUES / fmax(most[0], 1), 1, MOST_BATCH);
    signals->ring = backend_allocate(backend, signals->batch * groups, sizeof(double));
    signals->host_ring = calloc((size_t)(signals->batch * groups) + 1, sizeof(double));
    Tap *taps = calloc((size_t)(groups * GATHER_GROUP) + 1, sizeof *taps);
    if (!taps || !signals->host_ring) {
        free(taps);
        return error_memory(error);
    }
    for (int64_t n = 0; n < columns; n++) {
        const int64_t *start = list->start + n % signals->columns;
        for (int64_t t = 0; t < start[1] - start[0]; t++) {
            Tap *tap = &taps[t % GATHER_GROUP * groups + first[n] + t / GATHER_GROUP];
            *tap = list->taps[start[0] + t];
            tap->offset += n / signals->columns *
                           (tap->offset < 0 ? -sim->model.subcells.state_count : imaginary_offset);
        }
    }
    signals->gather.taps = backend_copy(backend, taps, groups * GATHER_GROUP, sizeof *taps);
    signals->gather.groups = groups;
    free(taps);
    return STATUS_OK;
}

Status signals_of_taps(Signals *signals, const Simulation *sim, const TapList *list, int64_t count,
                       Error *error)
{
    const int64_t columns = count * grid_parts(sim->grid);
    *signals = (Signals){.group_start = calloc((size_t)columns + 1, sizeof(int64_t)),
                         .columns = count,
                         .history.columns = columns};
    if (!signals->group_start || !history_append(&signals->history))
        return error_memory(error);
    return upload_taps(signals, sim, list, error);
}

Status signals_create(Signals *signals, const Simulation *sim, const MonitorType *type,
                      Error *error)
{
    const int64_t count = (int64_t)COMPONENTS * monitor_count(sim, type);
    TapRequest *requests = calloc((size_t)count, sizeof *requests), *next = requests;
    if (!requests)
        return error_memory(error);
    EACH_MONITOR (monitor, sim, type) {
        for (int c = 0; c < COMPONENTS; c++)
            *next++ = tap_request(sim->grid, c, monitor->low, false);
    }
    TapList list;
    Status status = taps_find(&list, sim->backend, &sim->model, requests, count, error);
    if (status == STATUS_OK)
        status = signals_of_taps(signals, sim, &list, count, error);
    signals->magnetic = true;
    taps_destroy(&list);
    free(requests);
    return status;
}

void signals_restart(Signals *signals)
{
    signals->waiting = 0;
    signals->history.rows = 1;
}

static void gather_into(Signals *signals, const Simulation *sim, double *sums)
{
    if (signals->reads_halo)
        halo_complete(sim->halo);
    signals->gather.fields = sim->model.fields;
    signals->gather.subcell_states = sim->model.subcells.states;
    signals->gather.sums = sums;
    backend_run(sim->backend, PASS_gather, &signals->gather, signals->gather.groups);
}

void signals_add_to_next(Signals *signals, const Simulation *sim)
{
    gather_into(signals, sim, NULL);
}

Status signals_observe(Signals *signals, const Simulation *sim, Error *error)
{
    gather_into(signals, sim, signals->ring + signals->waiting++ * signals->gather.groups);
    return signals->waiting == signals->batch ? signals_flush(signals, sim, error) : STATUS_OK;
}

Status signals_flush(Signals *signals, const Simulation *sim, Error *error)
{
    const int64_t groups = signals->gather.groups;
    backend_download(sim->backend, signals->host_ring, signals->ring,
                     (size_t)(signals->waiting * groups) * sizeof(double));
    TRY(backend_status(sim->backend, error));
    const int64_t first = signals->history.rows;
    for (const double *sums = signals->host_ring; signals->waiting > 0; sums += groups) {
        double *row = history_append(&signals->history);
        if (!row)
            return error_memory(error);
        for (int64_t n = 0; n < signals->history.columns; n++)
            for (int64_t g = signals->group_start[n]; g < signals->group_start[n + 1]; g++)
                row[n] += sums[g];
        signals->waiting--;
    }
    comm_sum(sim->comm, history_at(&signals->history, first, 0),
             (signals->history.rows - first) * signals->history.columns);
    return STATUS_OK;
}

static double part_value(const Signals *signals, int64_t step, int64_t column)
{
    static const double midpoint[EXTRA_STEPS] = {150.0 / 256, -25.0 / 256, 3.0 / 256};
    const History *history = &signals->history;
    if (!signals->magnetic || column % COMPONENTS < 3)
        return *history_at(history, step, column);
    double value = 0;
    for (int n = 0; n < EXTRA_STEPS; n++)
        value += midpoint[n] * (*history_at(history, step + 1 + n, column) +
                                *history_at(history, MAX(step - n, 0), column));
    return value;
}

double complex signals_value(const Signals *signals, int64_t step, int64_t column)
{
    const bool real_part = signals->history.columns == signals->columns;
    return part_value(signals, step, column) +
           (real_part ? 0 : I * part_value(signals, step, signals->columns + column));
}

Status signals_checkpoint(Signals *signals, const Simulation *sim, Checkpoint *checkpoint,
                          Error *error)
{
    TRY(signals_flush(signals, sim, error));
    return history_checkpoint(&signals->history, checkpoint, error);
}

void signals_destroy(Signals *signals)
{
    free(signals->group_start);
    free(signals->host_ring);
    free(signals->history.values);
}
