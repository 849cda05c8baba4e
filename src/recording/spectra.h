/* Signals with their spectra at the frequencies of one round, divided by the source's. */
#ifndef FDTD_RECORDING_SPECTRA_H
#define FDTD_RECORDING_SPECTRA_H

#include "recording/signals.h"
#include "recording/trend.h"

/* The six components at a point are judged together, and so are all of any other signals. */
typedef struct {
    Signals signals;
    Trend trend;
    int64_t summed_steps;
    double complex *sums; /* [column][frequency]; one more column holds the source */
} Spectra;

/* These serve in the table of a recorder whose state starts with its Spectra. */
Status spectra_begin(void *state, const Simulation *sim, Error *error);
Status spectra_observe(void *state, const Simulation *sim, Error *error);
Status spectra_assess(void *state, const Simulation *sim, double *residual, Error *error);
/* Gives `keep` the spectra up to the present step, and their verdicts if the round has ended. */
Status spectra_conclude(void *state, const Simulation *sim,
                        void (*keep)(void *state, const Simulation *sim, const Trend *trend),
                        Error *error);
Status spectra_checkpoint(Spectra *spectra, const Simulation *sim, Checkpoint *checkpoint,
                          Error *error);
void spectra_destroy(void *state);

#endif
