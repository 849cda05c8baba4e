/* A whole run into a folder: its checkpoints, its reports of progress, and its files. */
#include "simulation/run.h"
#include "core/c_locale.h"
#include "simulation/simulation.h"

#include <omp.h>
#include <stdlib.h>

/* Checkpoints at intervals take no more than this part of the time. */
#define CHECKPOINT_SHARE 0.1
/* Several ranks agree on one only this often. */
enum { AGREEING_STEPS = 16 };

typedef struct {
    const Plan *plan;
    Comm *comm;
    FdtdRunOptions options; /* only the root's listener is told anything */
    RunOutcome *outcome;
    FdtdSimulation *s;
    Folder folder;
    double started;  /* the clock at launch */
    double saved;    /* and at the last checkpoint */
    double reported; /* when, in seconds of stepping */
    bool unsaved;    /* a checkpoint has failed */
    Told told;
} Run;

/* A run goes on without a checkpoint that it could not write, unless it is being stopped. */
static Status consider_checkpoint(Run *run, Error *error)
{
    const FdtdListener *listener = &run->options.listener;
    const Simulation *sim = &run->s->sim;
    const double now = clock_seconds(), every = run->options.checkpoint_seconds;
    if (comm_size(run->comm) > 1 && sim->step % AGREEING_STEPS != 0)
        return STATUS_OK;
    double wanted[2] = {listener->interrupted && listener->interrupted(listener->context),
                        sim->folder && every > 0 && now >= run->saved + every};
    comm_max(run->comm, wanted, 2);
    const bool stopping = wanted[0] > 0;
    if (!stopping && wanted[1] == 0)
        return STATUS_OK;
    const Status status = restart_save(run->s, error);
    TRY(backend_status(sim->backend, error));
    const double taken = clock_seconds() - now;
    run->saved = now + fmax(taken, taken / CHECKPOINT_SHARE - every);
    if (stopping && status == STATUS_OK) {
        error_write(error, NULL, 0,
                    "stopped at step %lld, with a checkpoint and the results so far; run the same "
                    "command to go on",
                    (long long)run->s->progress.all_steps);
        return STATUS_INTERRUPTED;
    }
    if (!stopping && status != STATUS_OK && !run->unsaved)
        warnings_add(sim->warnings, NULL, 0, "%s", error->text);
    run->unsaved |= status != STATUS_OK;
    return stopping ? status : STATUS_OK;
}

static Status step_until_stopped(Run *run, Error *error)
{
    const FdtdListener *listener = &run->options.listener;
    FdtdProgress *progress = &run->s->progress;
    const double start = clock_seconds() - progress->step_seconds;
    if (progress->setup_seconds == 0)
        progress->setup_seconds = clock_seconds() - run->started;
    while (progress->reason == FDTD_STOP_NOT_YET) {
        TRY(consider_checkpoint(run, error));
        TRY(simulation_step(run->s, error));
        progress->step_seconds = clock_seconds() - start;
        if (listener->progress &&
            progress->step_seconds > run->reported + listener->progress_seconds) {
            TRY(backend_wait(run->s->sim.backend, error));
            run->reported = progress->step_seconds = clock_seconds() - start;
            listener->progress(listener->context, progress);
        }
    }
    return STATUS_OK;
}

/* Results that are also written in another format are small, and are held whole. That format cannot
 * mark them as unconverged, so an interrupted run leaves it out. */
static Status write_monitor(FdtdSimulation *s, const Excitation *excitation, int m,
                            const char *name, Error *error)
{
    const MonitorPlan *monitor = &excitation->monitors[m];
    const MonitorType *type = monitor->monitor.type;
    ResultFile file = result_file(s->sim.folder, name);
    Results whole = {0};
    Status status =
        simulation_result(s, excitation, m, type->write_beside ? &whole : &file.results, error);
    results_add_all(&file.results, &whole);
    status = result_file_end(&file, status, error);
    if (status == STATUS_OK && type->write_beside && !s->sim.cut_short)
        status = type->write_beside(s->sim.folder, &whole, error);
    results_clear(&whole);
    return status;
}

static Status write_monitors(FdtdSimulation *s, Error *error)
{
    Status status = STATUS_OK;
    for (int drive = 0; drive < s->sim.plan->drive_count && s->sim.folder; drive++) {
        if (!simulation_has_drive(s, drive))
            continue;
        const Excitation excitation = plan_drive(s->sim.plan, drive, s->progress.round);
        for (int m = 0; m < excitation.monitor_count && status == STATUS_OK; m++) {
            const Monitor *monitor = &excitation.monitors[m].monitor;
            const bool early =
                s->sim.cut_short && monitor->type == &ports_monitor && !excitation.image;
            if ((early || monitor->name[0]) && !monitor->type->streams)
                status =
                    write_monitor(s, &excitation, m, early ? PORTS_RESULT : monitor->name, error);
        }
    }
    /* This releases the other ranks, also after a failure. */
    TRY(monitors_serve(&s->monitors, &s->sim, error));
    return status;
}

/* The checkpoint is safe by now, so a failure here loses nothing. */
static void write_results_so_far(FdtdSimulation *s)
{
    Error error;
    if (simulation_cut_short(s, &error) != STATUS_OK || write_monitors(s, &error) != STATUS_OK)
        warnings_add(&s->warnings, NULL, 0, "%s", error.text);
}

static Status write_record(const FdtdSimulation *s, const Error *failure, Error *error)
{
    if (!s->sim.folder)
        return STATUS_OK;
    ResultFile file = result_file(s->sim.folder, "run");
    record_results(s, failure, &file.results);
    return result_file_end(&file, STATUS_OK, error);
}

static Status run_rounds(Run *run, int first, const char *checkpoint, Error *error)
{
    FdtdSimulation *s = run->s;
    TRY(write_record(s, NULL, error));
    TRY(simulation_assemble(s, error));
    for (int round = first; round < s->progress.rounds; round++) {
        TRY(simulation_begin(s, round, error));
        if (checkpoint && round == first) {
            TRY(restart_restore(s, checkpoint, error));
            run->reported = s->progress.step_seconds;
            if (s->sim.step > 0)
                tell(&run->options.listener, FDTD_NOTE, "Went on from the checkpoint at step %lld",
                     (long long)s->sim.step);
        }
        const Status status = step_until_stopped(run, error);
        if (status == STATUS_INTERRUPTED)
            write_results_so_far(s);
        TRY(status);
        TRY(simulation_end_round(s, error));
        if (s->sim.excitation.final)
            TRY(write_monitors(s, error));
    }
    return STATUS_OK;
}

static Status simulate(Run *run, Error *error)
{
    FdtdSimulation *s = run->s;
    const FdtdProgress *progress = &s->progress;
    char *checkpoint = NULL;
    int round = 0;
    run->saved = clock_seconds();
    Status status = restart_find(s, &checkpoint, &round, error);
    if (status == STATUS_OK)
        status = run_rounds(run, round, checkpoint, error);
    free(checkpoint);
    /* This stops the threads that write snapshots. */
    monitors_destroy(&s->monitors);
    Error unreported;
    if (status == STATUS_OK)
        status = write_record(s, NULL, error);
    else
        write_record(s, status == STATUS_INTERRUPTED ? NULL : error, &unreported);
    tell_warnings(&run->options.listener, &s->warnings, &run->told);
    TRY(status);
    restart_remove(s->sim.folder);
    const double cell_steps = (double)grid_cells(s->sim.stepped) * (double)progress->all_steps;
    *run->outcome = (RunOutcome){.stepped = true, .cell_steps = cell_steps};
    if (s->audit.check[0])
        tell(&run->options.listener, FDTD_NOTE, "Self-check: the largest residual is %.2g (%s)",
             s->audit.residual, s->audit.check);
    tell(&run->options.listener, FDTD_NOTE,
         "%s after %lld steps in %.3g s, at %.3g Gcell-steps/s. Results are in %s",
         progress->reason == FDTD_STOP_CONVERGED ? "Converged" : "Finished",
         (long long)progress->all_steps, progress->step_seconds,
         cell_steps / progress->step_seconds / 1e9, run->options.folder);
    return STATUS_OK;
}

Status run_check_finished(const Plan *plan, Comm *comm, const FdtdRunOptions *options,
                          bool *finished, Error *error)
{
    const Scene *scene = &plan->scene;
    uint64_t known[2] = {scene->fingerprint,
                         comm_rank(comm) == 0 && !options->force &&
                             folder_is_finished(options->folder, scene->fingerprint)};
    comm_broadcast(comm, known, sizeof known);
    if (known[0] != scene->fingerprint)
        return error_input(
            error, scene->path, 0,
            "the ranks read different files; put the input where all machines share it");
    *finished = known[1];
    if (*finished)
        tell(&options->listener, FDTD_NOTE,
             "Already done: %s holds the finished results of this input. Use --force to run it "
             "again.",
             options->folder);
    return STATUS_OK;
}

FdtdDevice run_share_machine(const Comm *comm, FdtdDevice device)
{
    const int neighbours = comm_local_size(comm);
    if (neighbours > 1 && device.backend != FDTD_BACKEND_CPU)
        device.card = comm_local_rank(comm) % MAX(backend_cards(), 1);
    if (neighbours > 1 && !getenv("OMP_NUM_THREADS"))
        omp_set_num_threads(comm_cores(comm));
    return device;
}

void tell_if_moved(const FdtdListener *listener, const Folder *folder)
{
    if (folder->moved_to && folder->outdated)
        tell(listener, FDTD_NOTE,
             "Another version of fdtd, whose numerics differ, has run here. Its results and "
             "checkpoints were moved to %s, and the run starts again.",
             folder->moved_to);
    else if (folder->moved_to && folder->points_kept > 0)
        tell(listener, FDTD_NOTE, "The results that this sweep no longer has were moved to %s",
             folder->moved_to);
    else if (folder->moved_to)
        tell(listener, FDTD_NOTE, "The results of a different input were moved to %s",
             folder->moved_to);
}

Status run_open_folder(const Plan *plan, const FdtdRunOptions *options, Folder *folder,
                       RunOutcome *outcome, Error *error)
{
    const Manifest manifest = {plan->scene.fingerprint,
                               plan->scene.text,
                               plan->result_names,
                               plan->result_count,
                               plan->scene.port_count,
                               .kind = FOLDER_RUN,
                               .gradient = plan->scene.objective.line > 0};
    TRY(plan_fit_disk(plan, options->folder, error));
    const Status status = folder_open(folder, options->folder, &manifest, options->force, error);
    outcome->busy = folder->busy;
    if (folder->busy)
        comm_explain_rivals(options->folder, error);
    tell_if_moved(&options->listener, folder);
    return status;
}

void run_warn_of_idle_ranks(const Plan *plan, int ranks, int started, Warnings *warnings)
{
    if (ranks < started)
        warnings_add(warnings, plan->scene.path, plan->scene.domain.line,
                     "domain: the grid is too small to give work to more than %d of the %d ranks; "
                     "start fewer",
                     ranks, started);
}

Status run_fits(const Plan *plan, Comm *comm, FdtdDevice device, const char *folder, Error *error)
{
    FdtdSimulation *s;
    const Status status =
        simulation_open(&s, plan, comm, run_share_machine(comm, device), NULL, error);
    fdtd_simulation_destroy(s);
    return status == STATUS_OK && comm_rank(comm) == 0 ? plan_fit_disk(plan, folder, error)
                                                       : status;
}

FdtdRunOptions run_options_of_rank(const FdtdRunOptions *options, const Comm *comm)
{
    FdtdRunOptions own = *options;
    if (comm_rank(comm) > 0)
        own.listener = (FdtdListener){.interrupted = options->listener.interrupted,
                                      .context = options->listener.context};
    return own;
}

static Status perform(Run *run, FdtdDevice device, Error *error)
{
    const Plan *plan = run->plan;
    const FdtdListener *listener = &run->options.listener;
    const int started = comm_size(run->comm), ranks = grid_most_ranks(plan_stepped(plan), started);
    bool finished;
    TRY(run_check_finished(plan, run->comm, &run->options, &finished, error));
    if (finished || !comm_narrow(run->comm, ranks))
        return STATUS_OK;
    plan_tell_summary(plan, listener);
    tell_warnings(listener, &plan->warnings, &run->told);
    if (ranks > 1)
        tell(listener, FDTD_NOTE, "Ranks: %d, each with a slab along %c", ranks,
             'x' + (plan_partition(plan, 0, ranks).cut + plan->grid.axis_shift) % 3);
    TRY(simulation_open(&run->s, plan, run->comm, run_share_machine(run->comm, device), listener,
                        error));
    run_warn_of_idle_ranks(plan, ranks, started, &run->s->warnings);
    if (ranks < started)
        tell_warnings(listener, &run->s->warnings, &run->told);
    if (comm_rank(run->comm) == 0)
        TRY(run_open_folder(plan, &run->options, &run->folder, run->outcome, error));
    run->s->sim.folder = run->folder.path;
    /* Another process may have finished it before the folder was ours. */
    TRY(run_check_finished(plan, run->comm, &run->options, &finished, error));
    return finished ? STATUS_OK : simulate(run, error);
}

Status run_plan(const Plan *plan, Comm *comm, FdtdDevice device, const FdtdRunOptions *options,
                RunOutcome *outcome, Error *error)
{
    Run run = {plan, comm, run_options_of_rank(options, comm), outcome,
               .started = clock_seconds() - options->elapsed_seconds};
    *outcome = (RunOutcome){0};
    const locale_t locale = c_locale_enter();
    const Status status = perform(&run, device, error);
    c_locale_leave(locale);
    fdtd_simulation_destroy(run.s);
    folder_close(&run.folder);
    return status;
}
