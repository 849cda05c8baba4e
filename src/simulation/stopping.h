/* Looks at the fields now and then: to catch a run that blows up, and to tell when it may stop. */
#ifndef FDTD_SIMULATION_STOPPING_H
#define FDTD_SIMULATION_STOPPING_H

#include "monitors/monitors.h"
#include "simulation/decay.h"
#include "simulation/ring_down.h"

typedef struct {
    EnergySumBuffers energy_sum;
    Decay decay;
    RingDown ring_down;
    double peak;
    double recent[2]; /* the energy at the last two looks */
    double least;     /* the lowest energy since the sources ended */
    int calm_windows;
    double residual;
    bool awaited; /* by a monitor that no taper finishes */
} Stopping;

/* Once the monitors have begun a round. Any earlier one must be destroyed first. */
Status stopping_create(Stopping *stopping, EnergySumBuffers energy_sum, const Simulation *sim,
                       Monitors *monitors, Error *error);
void stopping_destroy(Stopping *stopping, Backend *backend);
Status stopping_checkpoint(Stopping *stopping, Simulation *sim, Checkpoint *checkpoint,
                           Error *error);
/* After every step. */
Status stopping_observe(Stopping *stopping, const Simulation *sim, Error *error);
/* Fails if the fields are not finite, or have grown with no source to drive them. Otherwise sets
 * the simulation's outlook. */
Status stopping_check_growth(Stopping *stopping, Simulation *sim, Error *error);
/* At the end of a window. May set the progress's reason, and its expected steps. */
Status stopping_check_convergence(Stopping *stopping, const Simulation *sim, Monitors *monitors,
                                  FdtdProgress *progress, Error *error);

/* After every step of an automatic round, and after any checks above. May adopt a taper, and set
 * the progress's reason. */
Status stopping_extrapolate(Stopping *stopping, Simulation *sim, Monitors *monitors,
                            FdtdProgress *progress, Error *error);

/* Whether a round that reached its time limit has converged all the same. */
bool stopping_is_finished_by_taper(const Stopping *stopping, const Simulation *sim);

#endif
