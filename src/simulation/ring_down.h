/* Finishes the spectra from the start of the ring-down, so that a run need not wait for its end. */
#ifndef FDTD_SIMULATION_RING_DOWN_H
#define FDTD_SIMULATION_RING_DOWN_H

#include "monitors/monitors.h"
#include "recording/sketch.h"

typedef struct {
    Sketch sketch;
    int count;            /* of the round's frequencies; zero if the round is not extrapolated */
    double complex *sums; /* [frequency][column]: of the frames that the sketch has forgotten */
    int64_t next_fit;     /* in frames */
    int hardest;          /* the frequency at which the last fit failed */
    double *peaks;        /* of each panel's spectra, by the last fit that tried every frequency */
    Taper taper;          /* the simulation's, once it has been adopted */
} RingDown;

/* Once the monitors have begun a round. Any earlier one must be destroyed first. */
Status ring_down_create(RingDown *ring, const Simulation *sim, Monitors *monitors, Error *error);
/* After every step. */
Status ring_down_observe(RingDown *ring, const Simulation *sim, Error *error);
/* If a fit is due, and its taper leaves an error within the tolerance, adopts it. The taper may
 * reach past the present step, but not past `latest_step`. */
Status ring_down_try(RingDown *ring, Simulation *sim, Monitors *monitors, int64_t latest_step,
                     Error *error);
/* At the time limit: adopts the best taper that ends by now, whatever its error. */
Status ring_down_settle(RingDown *ring, Simulation *sim, Monitors *monitors, Error *error);
/* Once a round of one frequency has converged: the phasors of the sketch's columns, from the first
 * that is not fitted to. The first call says how many those are. */
int64_t ring_down_columns(const RingDown *ring);
Status ring_down_spectrum(RingDown *ring, const Simulation *sim, double complex *spectrum,
                          Error *error);
Status ring_down_checkpoint(RingDown *ring, Simulation *sim, Checkpoint *checkpoint, Error *error);
void ring_down_destroy(RingDown *ring, Backend *backend);

#endif
