#include "simulation/stopping.h"
#include "sources/sources.h"

/* The sum is only near the conserved energy, and rounding keeps it above a floor. */
#define MOST_GROWTH 100.0
#define ENERGY_FLOOR 1e-9
/* Unless no field is left, the monitors must stay calm for at least this many windows. */
enum { CALM_WINDOWS = 4 };

Status stopping_create(Stopping *stopping, EnergySumBuffers energy_sum, const Simulation *sim,
                       Monitors *monitors, Error *error)
{
    *stopping = (Stopping){.energy_sum = energy_sum, .least = INFINITY, .residual = NAN};
    return ring_down_create(&stopping->ring_down, sim, monitors, error);
}

void stopping_destroy(Stopping *stopping, Backend *backend)
{
    ring_down_destroy(&stopping->ring_down, backend);
}

Status stopping_checkpoint(Stopping *stopping, Simulation *sim, Checkpoint *checkpoint,
                           Error *error)
{
    CHECKPOINT_VALUE(checkpoint, "peak", stopping->peak);
    CHECKPOINT_VALUE(checkpoint, "decay", stopping->decay);
    CHECKPOINT_VALUE(checkpoint, "outlook", sim->outlook);
    CHECKPOINT_VALUE(checkpoint, "recent", stopping->recent);
    CHECKPOINT_VALUE(checkpoint, "least", stopping->least);
    CHECKPOINT_VALUE(checkpoint, "calm_windows", stopping->calm_windows);
    CHECKPOINT_VALUE(checkpoint, "residual", stopping->residual);
    CHECKPOINT_VALUE(checkpoint, "awaited", stopping->awaited);
    return ring_down_checkpoint(&stopping->ring_down, sim, checkpoint, error);
}

static Status report_growth(const Simulation *sim, const EnergySum *total, const char *what,
                            Error *error)
{
    const Scene *scene = sim->scene;
    int cell[3];
    double at[3];
    bool in_pml = false;
    const Layout whole = layout_of_whole(sim->stepped);
    layout_locate(&whole, total->where, cell);
    for (int u = 0; u < 3; u++) {
        const int a = grid_axis(sim->grid, u);
        const Axis *axis = &sim->grid->axis[a];
        at[u] = axis_metres(axis, cell[a]) / scene->unit;
        in_pml |= (axis->face[0] == FACE_PML && cell[a] <= axis->pml[0]) ||
                  (axis->face[1] == FACE_PML && cell[a] >= axis->pml[1] - 1);
    }
    error_write(
        error, scene->path, 0, "the fields %s by step %lld, at (%.4g, %.4g, %.4g) %s%s; %s", what,
        (long long)sim->step, at[0], at[1], at[2], scene->unit_name, in_pml ? " in the PML" : "",
        !scene_is_linear(scene)
            ? "if chi2 or chi3 changes eps by a large part of itself, lower the amplitude"
        : in_pml ? "move the faces away from what lies there, or end it before them"
                 : "give any PML more cells, lower solver.courant, or look at the materials there");
    return STATUS_FAILED;
}

Status stopping_observe(Stopping *stopping, const Simulation *sim, Error *error)
{
    TRY(ring_down_observe(&stopping->ring_down, sim, error));
    return sim->step == stopping->decay.first_step
               ? energy_sum_read(&stopping->energy_sum, sim, false, &stopping->decay.first, error)
               : STATUS_OK;
}

Status stopping_check_growth(Stopping *stopping, Simulation *sim, Error *error)
{
    EnergySum total;
    TRY(energy_sum_read(&stopping->energy_sum, sim, false, &total, error));
    const double energy = total.electric + total.magnetic;
    if (!isfinite(energy) || !isfinite(total.largest))
        return report_growth(sim, &total, "were no longer finite", error);
    /* Energy swings in and out of poles that the sum misses, so one low reading means nothing. */
    const double held = fmax(energy, fmax(stopping->recent[0], stopping->recent[1]));
    stopping->recent[1] = stopping->recent[0];
    stopping->recent[0] = energy;
    stopping->peak = fmax(stopping->peak, energy);
    if (decay_add(&stopping->decay, sim, &total))
        sim->outlook = decay_outlook(&stopping->decay, sim);
    if (sim->step < sim->quiet_step)
        return STATUS_OK;
    if (sources_are_endless(sim->scene)) {
        /* At resonance the energy grows as the square of the time, and no faster. */
        const double per_step4 = held / pow((double)sim->step, 4);
        stopping->least = fmin(stopping->least, per_step4 > 0 ? per_step4 : INFINITY);
        return per_step4 > MOST_GROWTH * MOST_GROWTH * stopping->least
                   ? report_growth(sim, &total, "had outgrown their sources", error)
                   : STATUS_OK;
    }
    stopping->least = fmin(stopping->least, held);
    if (energy > MOST_GROWTH * fmax(stopping->least, ENERGY_FLOOR * stopping->peak))
        return report_growth(sim, &total, "were growing with no source", error);
    return STATUS_OK;
}

Status stopping_check_convergence(Stopping *stopping, const Simulation *sim, Monitors *monitors,
                                  FdtdProgress *progress, Error *error)
{
    const double tolerance = sim->scene->stop.tolerance;
    Residuals residuals;
    TRY(monitors_assess(monitors, sim, &residuals, error));
    stopping->awaited = residuals.untapered > tolerance;
    if (sim->step < sim->quiet_step + sim->plan->window || sim->taper)
        return STATUS_OK;
    double residual = residuals.all;
    const double left = decay_amplitude(&stopping->decay);
    const bool judged = !isnan(residual);
    if (!judged)
        residual = sources_are_endless(sim->scene) ? 0 : left;
    stopping->calm_windows = residual <= tolerance ? stopping->calm_windows + 1 : 0;
    if (stopping->calm_windows >= (left > tolerance ? CALM_WINDOWS
                                   : judged         ? 1
                                                    : 2) &&
        stopping->calm_windows * (double)sim->plan->window >= sim->outlook.echo)
        progress->reason = FDTD_STOP_CONVERGED;

    if (residual < stopping->residual) {
        const double windows = log(tolerance / residual) / log(residual / stopping->residual);
        const double steps = (fmax(windows, 0) + CALM_WINDOWS) * (double)sim->plan->window;
        progress->expected_steps =
            (int64_t)fmin((double)sim->step + steps, (double)sim->plan->most_steps);
    }
    stopping->residual = residual;
    return STATUS_OK;
}

Status stopping_extrapolate(Stopping *stopping, Simulation *sim, Monitors *monitors,
                            FdtdProgress *progress, Error *error)
{
    const Plan *plan = sim->plan;
    RingDown *ring = &stopping->ring_down;
    if (progress->reason != FDTD_STOP_NOT_YET)
        return STATUS_OK;
    if (!plan->lingers && !stopping->awaited) {
        /* A taper that needs more steps than the ring-down itself would gain nothing. */
        const int64_t latest =
            progress->expected_steps > sim->step ? progress->expected_steps : plan->most_steps;
        TRY(ring_down_try(ring, sim, monitors, latest, error));
    }
    if (!sim->taper)
        return sim->step == plan->most_steps ? ring_down_settle(ring, sim, monitors, error)
                                             : STATUS_OK;
    progress->expected_steps = (sim->taper->first + sim->taper->length) * sim->frame_steps;
    if (sim->step >= progress->expected_steps)
        progress->reason = FDTD_STOP_CONVERGED;
    return STATUS_OK;
}

bool stopping_is_finished_by_taper(const Stopping *stopping, const Simulation *sim)
{
    bool finished = sim->taper && !stopping->awaited;
    for (int f = 0; f < stopping->ring_down.count && finished; f++)
        finished = sim->taper->error[f] <= sim->scene->stop.tolerance;
    return finished;
}
