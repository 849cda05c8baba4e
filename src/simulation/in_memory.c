/* Simulations that the library's caller steps and reads, with no folder. */
#include "simulation/simulation.h"

#include <string.h>

Status fdtd_simulation_create(FdtdSimulation **simulation, const Plan *plan, FdtdDevice device,
                              Error *error)
{
    const double start = clock_seconds();
    Status status = simulation_open(simulation, plan, NULL, device, NULL, error);
    if (status == STATUS_OK)
        status = simulation_assemble(*simulation, error);
    if (status == STATUS_OK)
        status = simulation_begin(*simulation, 0, error);
    if (status == STATUS_OK) {
        if (plan->scene.accuracy.error > 0)
            warnings_add(&(*simulation)->warnings, plan->scene.path, plan->scene.accuracy.line,
                         "accuracy: a simulation that is stepped by hand is of one grid, and its "
                         "results have no errors; use fdtd_run to refine it");
        (*simulation)->progress.setup_seconds = clock_seconds() - start;
        return STATUS_OK;
    }
    fdtd_simulation_destroy(*simulation);
    *simulation = NULL;
    return status;
}

/* The first failure is given again by every later call. */
static Status report(const FdtdSimulation *s, Error *error)
{
    if (s->status != STATUS_OK)
        *error = s->failure;
    return s->status;
}

/* Each driven port has monitors of its own, which the next round replaces. Their results are kept.
 */
static Status begin_keeping_results(FdtdSimulation *s, int round, Error *error)
{
    const Simulation *sim = &s->sim;
    const bool replaced = !sim->plan->by_frequency && round != s->progress.round;
    for (int drive = 0; drive < sim->plan->drive_count && replaced && sim->ended; drive++) {
        if (!simulation_has_drive(s, drive))
            continue;
        const Excitation excitation = plan_drive(sim->plan, drive, s->progress.round);
        for (int m = 0; m < excitation.monitor_count; m++) {
            Results *kept = &s->kept[excitation.monitors + m - sim->plan->monitors];
            results_clear(kept);
            if (excitation.monitors[m].monitor.name[0])
                TRY(simulation_result(s, &excitation, m, kept, error));
        }
    }
    return simulation_begin(s, round, error);
}

Status fdtd_simulation_begin(FdtdSimulation *s, int round, Error *error)
{
    if (round < 0 || round >= s->sim.plan->rounds)
        return error_input(error, s->sim.scene->path, 0, "there is no round %d; they are 0 to %d",
                           round, s->sim.plan->rounds - 1);
    band_rounds_destroy(&s->band);
    s->progress.rounds = s->sim.plan->rounds;
    if (s->status == STATUS_OK)
        s->status = begin_keeping_results(s, round, &s->failure);
    return report(s, error);
}

static Status advance_round(FdtdSimulation *s, int64_t steps, Error *error)
{
    if (s->sim.ended)
        TRY(begin_keeping_results(s, s->progress.round + 1, error));
    const double start = clock_seconds();
    for (; steps > 0 && s->progress.reason == FDTD_STOP_NOT_YET; steps--)
        TRY(simulation_step(s, error));
    TRY(backend_wait(s->sim.backend, error));
    s->progress.step_seconds += clock_seconds() - start;
    return s->progress.reason == FDTD_STOP_NOT_YET ? STATUS_OK : simulation_end_round(s, error);
}

Status fdtd_simulation_advance(FdtdSimulation *s, int64_t steps, FdtdProgress *progress,
                               Error *error)
{
    if (s->status == STATUS_OK && steps > 0 && !s->progress.finished)
        s->status = advance_round(s, steps, &s->failure);
    if (progress)
        *progress = s->progress;
    return report(s, error);
}

static Status read_result(FdtdSimulation *s, const char *name, Results *results, Error *error)
{
    const Simulation *sim = &s->sim;
    const Plan *plan = sim->plan;
    if (strcmp(name, "run") == 0) {
        record_results(s, s->status == STATUS_OK ? NULL : &s->failure, results);
        return STATUS_OK;
    }
    TRY(report(s, error));
    int m = 0;
    while (m < plan->monitor_count &&
           (!name[0] || strcmp(plan->monitors[m].monitor.name, name) != 0))
        m++;
    if (m == plan->monitor_count)
        return error_input(
            error, sim->scene->path, 0,
            "there is no result \"%.80s\"; fdtd_plan_result_name lists those that there are", name);
    int drive = plan->drive_count - 1;
    while (plan_drive(plan, drive, s->progress.round).monitors > plan->monitors + m)
        drive--;
    if (simulation_has_drive(s, drive)) {
        const Excitation excitation = plan_drive(plan, drive, s->progress.round);
        TRY(sim->ended ? STATUS_OK : monitors_conclude(&s->monitors, sim, error));
        return simulation_result(s, &excitation, (int)(plan->monitors + m - excitation.monitors),
                                 results, error);
    }
    if (s->kept[m].count == 0)
        return error_input(error, sim->scene->path, 0,
                           "\"%s\" is measured in round %d; advance through that round first", name,
                           plan->drives[drive].round);
    results_add_all(results, &s->kept[m]);
    return STATUS_OK;
}

Status fdtd_simulation_result(FdtdSimulation *s, const char *name, Results **results, Error *error)
{
    Results own = {0};
    return results_hand_over(results, &own, read_result(s, name, &own, error), error);
}

const char *fdtd_simulation_warnings(const FdtdSimulation *s)
{
    return s->warnings.text;
}
