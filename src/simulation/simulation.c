/* The life of a simulation: it is opened and assembled, and then begins, steps and ends its rounds.
 */
#include "simulation/simulation.h"
#include "model/lists/lists.h"
#include "model/wide_fit.h"
#include "recording/network.h"

#include <stdlib.h>
#include <string.h>

Status simulation_open(FdtdSimulation **simulation, const Plan *plan, Comm *comm, FdtdDevice device,
                       const FdtdListener *listener, Error *error)
{
    FdtdSimulation *s = *simulation = calloc(1, sizeof *s);
    if (!s)
        return error_memory(error);
    s->warnings = plan->warnings;
    s->progress.rounds = plan->rounds;
    s->band = band_rounds_create(plan);
    s->sim = (Simulation){.plan = plan,
                          .scene = &plan->scene,
                          .grid = &plan->grid,
                          .placement = &plan->placement,
                          .stepped = plan_stepped(plan),
                          .comm = comm,
                          .partition = plan_partition(plan, comm_rank(comm), comm_size(comm)),
                          .network = calloc(1, sizeof(Network)),
                          .warnings = &s->warnings,
                          .audit = &s->audit};
    s->kept = calloc((size_t)plan->monitor_count + 1, sizeof *s->kept);
    if (!s->sim.network || !s->kept)
        return error_memory(error);
    device.backend = backend_for_grid(device.backend, plan_stepped(plan));
    TRY(backend_open(&s->sim.backend, device, plan->scene.precision, error));
    s->sim.backend->narrow = backend_is_narrow(s->sim.backend->type, &plan->scene);
    backend_tell(s->sim.backend, listener);
    if (plan->scene.narrow && !s->sim.backend->narrow)
        tell(listener, FDTD_NOTE, "Only a GPU stores 20 bits, so this runs in single precision");
    return simulation_fit_memory(&s->sim, error);
}

Status simulation_assemble(FdtdSimulation *s, Error *error)
{
    Simulation *sim = &s->sim;
    const Placement *stepped = &sim->plan->fold.placement;
    sim->device_grid = backend_copy_grid(sim->backend, sim->grid);
    TRY(model_assemble(&sim->model, sim->backend, stepped, sim->scene, &sim->partition, error));
    implicit_lines_assemble(&sim->model, sim->backend, &stepped->geometry.grid);
    TRY(wide_fit(&sim->model, sim->backend, stepped, sim->scene, &sim->partition, sim->comm,
                 error));
    TRY(network_create(sim->network, sim->plan, error));
    s->energy_sum = energy_sum_create(sim);
    TRY(backend_status(sim->backend, error));
    const SweepSetup setup = {&sim->model, sim->stepped, sim->scene, sim->partition.slab};
    void *const fields = sim->backend->ops->sweep_create(sim->backend, &setup);
    sim->model.fields = (Fields){fields, sim->model.layout.stride_c, sim->backend->live};
    TRY(backend_status(sim->backend, error));
    TRY(halo_create(&sim->halo, sim->comm, sim->backend, sim->stepped, &sim->model,
                    lists_halo_states(&sim->model, sim->scene->precision), error));
    TRY(wide_prove(s, error));
    s->lasting = backend_allocate(sim->backend, 1, 1);
    return backend_wait(sim->backend, error);
}

Status simulation_begin(FdtdSimulation *s, int round, Error *error)
{
    Simulation *sim = &s->sim;
    FdtdProgress *progress = &s->progress;
    /* Rounds by frequency add to the same monitors, for as long as they go forwards. */
    const bool same_monitors =
        sim->plan->by_frequency && sim->excitation.monitors && round > progress->round;
    injection_destroy(&s->injection, sim->backend);
    stopping_destroy(&s->stopping, sim->backend);
    if (!same_monitors) {
        monitors_destroy(&s->monitors);
        backend_release_after(sim->backend, s->lasting);
    }
    if (s->stepped)
        backend_clear_state(sim->backend);
    sim->excitation = s->band.active ? band_rounds_excitation(&s->band, sim->plan)
                                     : plan_excitation(sim->plan, round);
    sim->blends = NULL;
    sim->network->drive = sim->excitation.drive;
    sim->step = progress->step = 0;
    sim->last_step = sim->plan->most_steps;
    sim->outlook = (Outlook){0};
    sim->taper = NULL;
    sim->frame_steps = frame_steps(sim->plan, &sim->excitation);
    sim->quiet_step = (int64_t)ceil(sim->excitation.launch.quiet_time / sim->grid->dt) + 1;
    sim->ended = s->stepped = progress->finished = false;
    progress->round = round;
    progress->reason = FDTD_STOP_NOT_YET;
    progress->expected_steps = sim->plan->least_steps;
    step_find_ghosts(s);
    if (!same_monitors)
        TRY(monitors_create(&s->monitors, sim, error));
    TRY(injection_create(&s->injection, sim, error));
    TRY(monitors_begin(&s->monitors, sim, error));
    TRY(stopping_create(&s->stopping, s->energy_sum, sim, &s->monitors, error));
    return backend_wait(sim->backend, error);
}

/* Decisions fall on fixed steps, never on the clock, so that a run can be repeated exactly. */
Status simulation_step(FdtdSimulation *s, Error *error)
{
    const Plan *plan = s->sim.plan;
    FdtdProgress *progress = &s->progress;
    TRY(step_take(s, error));
    const int64_t step = progress->step = s->sim.step;
    progress->all_steps++;
    TRY(stopping_observe(&s->stopping, &s->sim, error));
    if (step % plan->interval == 0 || step >= plan->most_steps)
        TRY(stopping_check_growth(&s->stopping, &s->sim, error));
    if (plan->automatic && step % plan->window == 0)
        TRY(stopping_check_convergence(&s->stopping, &s->sim, &s->monitors, progress, error));
    if (plan->automatic)
        TRY(stopping_extrapolate(&s->stopping, &s->sim, &s->monitors, progress, error));
    if (progress->reason == FDTD_STOP_NOT_YET && step == plan->most_steps)
        progress->reason = plan->automatic              ? FDTD_STOP_MAX_TIME
                           : plan->scene.stop.steps > 0 ? FDTD_STOP_STEPS
                                                        : FDTD_STOP_TIME;
    return STATUS_OK;
}

static Status take_extra_steps(FdtdSimulation *s, Error *error)
{
    Simulation *sim = &s->sim;
    sim->last_step = sim->step;
    for (int n = 0; n < EXTRA_STEPS && sim->excitation.monitor_count > 0; n++)
        TRY(step_take(s, error));
    sim->ended = true;
    return STATUS_OK;
}

Status simulation_cut_short(FdtdSimulation *s, Error *error)
{
    s->sim.cut_short = true;
    TRY(take_extra_steps(s, error));
    return monitors_conclude(&s->monitors, &s->sim, error);
}

Status simulation_conclude_round(FdtdSimulation *s, Error *error)
{
    Simulation *sim = &s->sim;
    TRY(take_extra_steps(s, error));
    const bool converged = s->progress.reason != FDTD_STOP_MAX_TIME ||
                           stopping_is_finished_by_taper(&s->stopping, sim);
    if (s->band.active)
        TRY(band_rounds_end(&s->band, sim, &s->stopping.ring_down, converged, error));
    if (sim->blends)
        s->progress.rounds = s->progress.round + 1;
    TRY(monitors_conclude(&s->monitors, sim, error));
    if (sim->excitation.final && comm_rank(sim->comm) == 0)
        TRY(monitors_finish(&s->monitors, sim, error));
    s->unconverged |= !converged;
    return STATUS_OK;
}

Status simulation_finish(FdtdSimulation *s, Error *error)
{
    const Simulation *sim = &s->sim;
    if (monitor_count(sim, &ports_monitor) > 0 && comm_rank(sim->comm) == 0)
        TRY(network_solve(sim->network, sim->scene, sim->warnings, NULL, error));
    s->progress.finished = true;
    if (s->unconverged) {
        s->progress.reason = FDTD_STOP_MAX_TIME;
        s->unconverged = false;
        warnings_add(&s->warnings, sim->scene->path, sim->scene->stop.line,
                     "the run reached its time limit before it converged; raise stop.max_time");
    }
    return STATUS_OK;
}

Status simulation_end_round(FdtdSimulation *s, Error *error)
{
    TRY(simulation_conclude_round(s, error));
    return s->progress.round + 1 == s->progress.rounds ? simulation_finish(s, error) : STATUS_OK;
}

bool simulation_has_drive(const FdtdSimulation *s, int drive)
{
    const Drive *drives = s->sim.plan->drives;
    return drives[drive].round == drives[s->sim.excitation.drive].round;
}

Status simulation_result(FdtdSimulation *s, const Excitation *excitation, int monitor,
                         Results *results, Error *error)
{
    Simulation sim = s->sim;
    Network network = *sim.network;
    network.drive = excitation->drive;
    sim.network = &network;
    sim.excitation = *excitation;
    return monitors_result(&s->monitors, &sim, &excitation->monitors[monitor], results, error);
}

void fdtd_simulation_destroy(FdtdSimulation *s)
{
    if (!s)
        return;
    monitors_destroy(&s->monitors);
    if (s->sim.backend) {
        injection_destroy(&s->injection, s->sim.backend);
        stopping_destroy(&s->stopping, s->sim.backend);
    }
    if (s->sim.network)
        network_destroy(s->sim.network);
    free(s->sim.network);
    for (int m = 0; m < s->sim.plan->monitor_count && s->kept; m++)
        results_clear(&s->kept[m]);
    free(s->kept);
    band_rounds_destroy(&s->band);
    halo_destroy(s->sim.halo);
    backend_destroy(s->sim.backend);
    free(s);
}
