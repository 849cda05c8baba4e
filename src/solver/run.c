/* The time loop. */
#include "fdtd/sources.h"
#include "solver/record.h"
#include "solver/watch.h"

typedef struct {
    const Plan *plan;
    const RunOptions *options;
    Progress *progress;
    Stage stage;
    Currents currents;
    Monitors monitors;
    Watch watch;
} Run;

static Status prepare(Run *run, Error *error)
{
    Stage *stage = &run->stage;
    const Scene *scene = stage->scene;
    TRY(record_write(stage, run->progress, NULL, error));
    TRY(model_assemble(&stage->lattice, stage->backend, &run->plan->scenery, scene, error));
    TRY(currents_create(&run->currents, stage, error));
    TRY(monitors_create(&run->monitors, stage, error));
    run->watch = watch_create(run->plan, stage);
    TRY(backend_status(stage->backend, error));
    const SweepSetup setup = {&stage->lattice, scene,
                              2 * PI * sources_lowest_frequency(scene) * stage->grid->dt};
    stage->lattice.fields = stage->backend->ops->sweep_create(stage->backend, &setup);
    return backend_wait(stage->backend, error);
}

static void fill_ghosts(const Stage *stage)
{
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &stage->grid->axis[a];
        const int ghosts = axis->size - (axis->last - axis->first);
        if (ghosts == 0)
            continue;
        GhostFill fill = {.lattice = stage->lattice, .axis = a};
        for (int b = 0; b < 3; b++)
            fill.box[b] = b == a ? ghosts : stage->grid->axis[b].size;
        backend_run(stage->backend, PASS_fill_ghost, &fill, box_volume(fill.box));
    }
}

static Status take_step(Run *run, Error *error)
{
    Stage *stage = &run->stage;
    Backend *backend = stage->backend;
    stage->step++;
    stage->lattice.fields = backend->ops->sweep(backend);
    currents_inject(&run->currents, stage);
    backend_run(backend, PASS_advance_flux, &stage->lattice, stage->lattice.interfaces.count);
    backend_run(backend, PASS_couple_edge, &stage->lattice, stage->lattice.interfaces.count);
    fill_ghosts(stage);
    TRY(monitors_observe(&run->monitors, stage, error));
    return backend_status(backend, error);
}

/* Decisions fall on fixed steps, never on the clock, so that a run can be repeated exactly. */
static Status decide(Run *run, Error *error)
{
    const Plan *plan = run->plan;
    const int64_t step = run->stage.step;
    if (step % plan->interval != 0 && step < plan->most_steps)
        return STATUS_OK;
    Tally tally;
    TRY(watch_guard(&run->watch, &run->stage, &tally, error));
    if (plan->automatic && step % plan->window == 0)
        TRY(watch_convergence(&run->watch, &run->stage, &run->monitors, &tally, run->progress,
                              error));
    if (run->progress->reason == STOP_NOT_YET && step == plan->most_steps)
        run->progress->reason = plan->automatic               ? STOP_MAX_TIME
                                : plan->scene->stop.steps > 0 ? STOP_STEPS
                                                              : STOP_TIME;
    return STATUS_OK;
}

static Status step_until_stopped(Run *run, Error *error)
{
    const RunOptions *options = run->options;
    Progress *progress = run->progress;
    const double start = clock_seconds();
    double reported = 0;
    progress->setup_seconds = start - options->started;
    while (progress->reason == STOP_NOT_YET) {
        TRY(take_step(run, error));
        progress->step = run->stage.step;
        TRY(decide(run, error));
        progress->step_seconds = clock_seconds() - start;
        if (options->report && progress->step_seconds > reported + options->report_seconds) {
            TRY(backend_wait(run->stage.backend, error));
            reported = progress->step_seconds = clock_seconds() - start;
            options->report(run->plan, progress);
        }
    }
    return STATUS_OK;
}

static Status execute(Run *run, Error *error)
{
    Stage *stage = &run->stage;
    TRY(prepare(run, error));
    TRY(step_until_stopped(run, error));
    stage->last_step = stage->step;
    for (int n = 0; n < EXTRA_STEPS && stage->scene->monitor_count > 0; n++)
        TRY(take_step(run, error));
    if (run->progress->reason == STOP_MAX_TIME)
        warnings_add(&stage->scene->warnings, stage->scene->path, stage->scene->stop.line,
                     "the run reached its time limit before it converged; raise stop.max_time");
    return stage->folder ? monitors_finish(&run->monitors, stage, error) : STATUS_OK;
}

Status solver_run(const Plan *plan, Backend *backend, const RunOptions *options, Progress *progress,
                  Error *error)
{
    *progress = (Progress){.expected_steps = plan->least_steps};
    Run run = {.plan = plan, .options = options, .progress = progress, .stage = plan_stage(plan)};
    run.stage.backend = backend;
    run.stage.folder = options->folder;
    const Status status = execute(&run, error);
    monitors_destroy(&run.monitors);
    currents_destroy(&run.currents);
    if (status == STATUS_OK)
        return record_write(&run.stage, progress, NULL, error);
    Error unreported;
    record_write(&run.stage, progress, error, &unreported);
    return status;
}
