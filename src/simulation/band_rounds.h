/* Chooses the frequencies at which a slanted wave in a periodic cell has rounds, and interpolates
 * the rest of the band. */
#ifndef FDTD_SIMULATION_BAND_ROUNDS_H
#define FDTD_SIMULATION_BAND_ROUNDS_H

#include "simulation/ring_down.h"

typedef enum { ROUND_NOT_RUN, ROUND_CONVERGED, ROUND_UNCONVERGED } RoundState;

typedef struct {
    bool active;    /* if not, the rounds are the plan's */
    int next;       /* the frequency of the round to begin */
    uint8_t *state; /* a RoundState for each frequency */
    int64_t columns;
    double complex *spectra; /* [frequency][column], as ring_down_spectrum gives them */
    Blend *blends;
} BandRounds;

BandRounds band_rounds_create(const Plan *plan);
/* Of the round to begin. */
Excitation band_rounds_excitation(const BandRounds *rounds, const Plan *plan);
/* When a round has stopped: chooses the next. If none is needed, makes this one final and gives the
 * simulation its blends. */
Status band_rounds_end(BandRounds *rounds, Simulation *sim, RingDown *ring, bool converged,
                       Error *error);
/* Restoring follows the beginning of the round. */
Status band_rounds_checkpoint(BandRounds *rounds, const Simulation *sim, const RingDown *ring,
                              Checkpoint *checkpoint, Error *error);
void band_rounds_destroy(BandRounds *rounds);

#endif
