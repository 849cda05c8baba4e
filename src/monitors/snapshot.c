/* The fields over a region, every few steps. A frame is resampled on the device, and a worker
 * fetches and writes it while the run steps on. Several ranks instead stop to give the root one
 * component at a time. With no folder, the latest frame can be read. */
#include "core/worker.h"
#include "monitors/types.h"
#include "recording/region.h"

#include <stdlib.h>

/* H at step n is interpolated from what is stored at steps n - 1 to n + 2. */
enum { STEPS_BEFORE = 1, STEPS_AFTER = 2, MOST_FRAMES = STEPS_BEFORE + STEPS_AFTER + 2 };
static const double midpoint[] = {-1.0 / 16, 9.0 / 16, 9.0 / 16, -1.0 / 16};

#define INDEX_SECONDS 2.0
#define FILE_OVERHEAD_BYTES 12e3

typedef struct Movie Movie;

typedef struct {
    Job job;
    Movie *movie;
    int64_t step;
    char *values; /* the wanted components, one after another */
    void *fence;
} Frame;

struct Movie {
    const Simulation *sim;
    Region region;
    Series series;
    char *folder;
    Distribution distribution;
    Selection selection;
    size_t component_bytes; /* of the points that this rank has */
    int steps_after, frame_count;
    Frame frames[MOST_FRAMES];
    const Frame *latest; /* that is whole, or null */
    void *staging;       /* one component, on the host */
    double indexed_at;   /* when the XDMF was last written */
};

typedef struct {
    Worker worker;
    Movie *movies;
    int count;
} Snapshots;

static Movie movie_outline(const Plan *whole, const Monitor *monitor)
{
    Movie movie = {.region = region_create(&whole->grid, monitor)};
    /* A dipole of 1 A m in cells of a nanometre is past the range of single precision. */
    const bool in_range = whole->scale > 1e-20 && whole->scale < 1e30;
    const int *count = movie.region.count;
    movie.series = (Series){monitor,
                            {count[0], count[1], count[2]},
                            in_range ? whole->scene.precision : PRECISION_DOUBLE,
                            0};
    movie.component_bytes = (size_t)box_volume(count) * precision_bytes(movie.series.precision);
    const bool magnetic = monitor->wanted[3] || monitor->wanted[4] || monitor->wanted[5];
    movie.steps_after = magnetic ? STEPS_AFTER : 0;
    /* Those that are being filled, and one that is being written. */
    movie.frame_count =
        (int)divide_up(magnetic ? STEPS_BEFORE + 1 + STEPS_AFTER : 1, monitor->every) + 1;
    return movie;
}

static void add_needs(Needs *needs, const Plan *whole, const MonitorPlan *own, int64_t steps)
{
    const Movie movie = movie_outline(whole, &own->monitor);
    const double frame_bytes = (double)movie.component_bytes * monitor_field_count(&own->monitor);
    const int64_t frames = steps / own->monitor.every;
    needs->distributed += movie.frame_count * frame_bytes;
    needs->host += (double)movie.component_bytes;
    needs->disk += (double)frames * (frame_bytes + FILE_OVERHEAD_BYTES);
}

static bool fetch_component(const Frame *frame, const char *values)
{
    const Movie *movie = frame->movie;
    const Simulation *sim = movie->sim;
    if (comm_size(sim->comm) > 1)
        return distribution_collect(&movie->distribution, sim->comm, sim->backend,
                                    precision_bytes(movie->series.precision), values,
                                    movie->staging);
    return sim->backend->ops->fetch(sim->backend, frame->fence, movie->staging, values,
                                    movie->component_bytes);
}

/* On any rank but the root. */
static Status give_frame(const Frame *frame, Error *error)
{
    const Movie *movie = frame->movie;
    for (int n = 0; n < monitor_field_count(movie->series.monitor); n++)
        if (!fetch_component(frame, frame->values + (size_t)n * movie->component_bytes))
            return error_memory(error);
    return STATUS_OK;
}

static Status add_frame(const Frame *frame, Results *results, Error *error)
{
    const Movie *movie = frame->movie;
    const Grid *grid = movie->sim->grid;
    results_number(results, "t", (double)frame->step * grid->dt, "s");
    region_add_axes(&movie->region, grid, results);
    const char *values = frame->values;
    for (int c = 0; c < COMPONENTS; c++) {
        if (!movie->series.monitor->wanted[c])
            continue;
        if (!fetch_component(frame, values))
            return error_failed(error,
                                "cannot copy a snapshot from %s; free some memory, or look at the "
                                "card with nvidia-smi",
                                movie->sim->backend->device);
        results_array(results, component_name(c),
                      movie->series.precision == PRECISION_DOUBLE ? FDTD_DOUBLE : FDTD_FLOAT,
                      movie->staging, "z y x", component_units(c));
        values += movie->component_bytes;
    }
    return STATUS_OK;
}

static Status write_frame(Job *job, Error *error)
{
    const Frame *frame = (Frame *)job;
    Movie *movie = frame->movie;
    const Simulation *sim = movie->sim;
    char name[NAME_BYTES];
    series_frame_name(name, frame->step);
    ResultFile file = result_file(movie->folder, name);
    TRY(result_file_end(&file, add_frame(frame, &file.results, error), error));
    movie->series.frames++;
    if (clock_seconds() < movie->indexed_at + INDEX_SECONDS)
        return STATUS_OK;
    const Status status = xdmf_write(sim->folder, &movie->series, error);
    movie->indexed_at = clock_seconds();
    return status;
}

static Status create(void *state, const Simulation *sim, Error *error)
{
    Snapshots *snapshots = state;
    snapshots->movies = calloc((size_t)monitor_count(sim, &snapshot_monitor), sizeof(Movie));
    if (!snapshots->movies)
        return error_memory(error);
    EACH_MONITOR (monitor, sim, &snapshot_monitor) {
        Movie *movie = &snapshots->movies[snapshots->count++];
        *movie = movie_outline(sim->plan, monitor);
        movie->sim = sim;
        movie->staging = malloc(comm_rank(sim->comm) == 0 ? movie->component_bytes : 1);
        if (!movie->staging)
            return error_memory(error);
        if (sim->folder) {
            movie->folder = text_format("%s/%s", sim->folder, monitor->name);
            if (!movie->folder)
                return error_memory(error);
            TRY(folder_make(movie->folder, error));
        }
        const Points points = region_points(&movie->region, sim->grid);
        distribution_add_points(&movie->distribution, &points, sim->stepped, &sim->model.layout);
        movie->selection = distribution_select(&movie->distribution, sim->backend);
        movie->component_bytes =
            (size_t)movie->distribution.held * precision_bytes(movie->series.precision);
        for (int n = 0; n < movie->frame_count; n++)
            movie->frames[n] =
                (Frame){.job.work = write_frame,
                        .movie = movie,
                        .values = backend_allocate(
                            sim->backend,
                            monitor_field_count(monitor) * (int64_t)movie->component_bytes, 1),
                        .fence = sim->backend->ops->fence_create(sim->backend)};
    }
    return worker_start(&snapshots->worker, error);
}

static void add_to_frame(const Movie *movie, const Frame *frame)
{
    const Simulation *sim = movie->sim;
    const int64_t late = sim->step - frame->step;
    Resample resample = region_resample(&movie->region, sim, movie->series.precision);
    char *values = frame->values;
    int parts = 0;
    for (int c = 0; c < COMPONENTS; c++) {
        if (!movie->series.monitor->wanted[c])
            continue;
        const bool magnetic = c >= 3;
        if (magnetic || late == 0)
            resample.part[parts++] = (ResampledPart){
                grid_component(sim->grid, c), !magnetic || late == -STEPS_BEFORE || sim->step == 1,
                simulation_unit(sim, c) * (magnetic ? midpoint[late + STEPS_BEFORE] : 1), values};
        values += movie->component_bytes;
    }
    resample.selection = movie->selection;
    if (parts > 0)
        halo_complete(sim->halo);
    backend_run(sim->backend, PASS_resample, &resample, parts * movie->selection.held);
}

static Status observe_movie(Movie *movie, Worker *worker, Error *error)
{
    const Simulation *sim = movie->sim;
    const int64_t every = movie->series.monitor->every;
    const int64_t last = MIN(sim->step + (movie->steps_after ? STEPS_BEFORE : 0), sim->last_step);
    for (int64_t step = round_up(MAX(sim->step - movie->steps_after, 1), every); step <= last;
         step += every) {
        Frame *frame = &movie->frames[step / every % movie->frame_count];
        TRY(worker_await(worker, &frame->job, error));
        frame->step = step;
        add_to_frame(movie, frame);
        if (sim->step < step + movie->steps_after)
            continue;
        sim->backend->ops->fence_mark(sim->backend, frame->fence);
        TRY(backend_status(sim->backend, error));
        movie->latest = frame;
        if (comm_size(sim->comm) > 1)
            TRY(sim->folder ? write_frame(&frame->job, error) : give_frame(frame, error));
        else if (sim->folder)
            worker_submit(worker, &frame->job);
    }
    return STATUS_OK;
}

static Status observe(void *state, const Simulation *sim, Error *error)
{
    (void)sim;
    Snapshots *snapshots = state;
    for (int n = 0; n < snapshots->count; n++)
        TRY(observe_movie(&snapshots->movies[n], &snapshots->worker, error));
    return STATUS_OK;
}

static Status finish(void *state, const Simulation *sim, Error *error)
{
    Snapshots *snapshots = state;
    TRY(worker_stop(&snapshots->worker, error));
    for (int n = 0; n < snapshots->count; n++) {
        const Series *series = &snapshots->movies[n].series;
        if (sim->folder)
            TRY(xdmf_write(sim->folder, series, error));
        if (series->frames == 0 && !snapshots->movies[n].latest)
            warnings_add(sim->warnings, sim->scene->path, series->monitor->line,
                         "monitors: the run ended before the first snapshot of \"%s\"; lower every",
                         series->monitor->name);
    }
    return STATUS_OK;
}

static Status result(void *state, const Simulation *sim, const MonitorPlan *own, Results *results,
                     Error *error)
{
    (void)sim;
    const Frame *latest = ((const Snapshots *)state)->movies[own->number].latest;
    return latest ? add_frame(latest, results, error) : STATUS_OK;
}

static Status settle(void *state, Error *error)
{
    Snapshots *snapshots = state;
    for (Movie *movie = snapshots->movies; movie < snapshots->movies + snapshots->count; movie++) {
        for (int n = 0; n < movie->frame_count; n++)
            TRY(worker_await(&snapshots->worker, &movie->frames[n].job, error));
        if (movie->folder)
            TRY(xdmf_write(movie->sim->folder, &movie->series, error));
    }
    return STATUS_OK;
}

static Status save_or_restore(void *state, const Simulation *sim, Checkpoint *checkpoint,
                              Error *error)
{
    (void)error;
    Snapshots *snapshots = state;
    for (Movie *movie = snapshots->movies; movie < snapshots->movies + snapshots->count; movie++) {
        const Monitor *monitor = movie->series.monitor;
        checkpoint_scope(checkpoint, "snapshot_%s", monitor->name);
        CHECKPOINT_VALUE(checkpoint, "frames", movie->series.frames);
        for (int n = 0; n < movie->frame_count; n++) {
            Frame *frame = &movie->frames[n];
            checkpoint_scope(checkpoint, "snapshot_%s_%d", monitor->name, n);
            CHECKPOINT_VALUE(checkpoint, "step", frame->step);
            if (frame->step > 0 && frame->step + movie->steps_after > sim->step)
                checkpoint_distributed(checkpoint, "values", frame->values,
                                       precision_bytes(movie->series.precision),
                                       &movie->distribution, monitor_field_count(monitor));
        }
    }
    return STATUS_OK;
}

static void destroy(void *state)
{
    Snapshots *snapshots = state;
    Error unreported;
    worker_stop(&snapshots->worker, &unreported);
    for (int n = 0; n < snapshots->count; n++) {
        free(snapshots->movies[n].folder);
        free(snapshots->movies[n].staging);
        distribution_destroy(&snapshots->movies[n].distribution);
    }
    free(snapshots->movies);
}

static const Recorder recorder = {.add_needs = add_needs,
                                  .state_bytes = sizeof(Snapshots),
                                  .create = create,
                                  .observe = observe,
                                  .finish = finish,
                                  .result = result,
                                  .checkpoint = save_or_restore,
                                  .settle = settle,
                                  .destroy = destroy};

const MonitorType snapshot_monitor = {.name = "snapshot",
                                      .keys = "type name fields every min max stride",
                                      .recorder = &recorder,
                                      .streams = true,
                                      .in_time = true};
