/* Spectra of signals, divided by the source's, with an estimate of what stopping has left out. */
#ifndef FDTD_MONITORS_SPECTRA_H
#define FDTD_MONITORS_SPECTRA_H

#include "monitors/signals.h"

#include <complex.h>

/* A sine has one frequency, its own. Its phasor is taken from the latest periods alone. */
typedef struct {
    int count;
    double *frequency;
    int64_t columns, summed_steps;
    double complex *sums;  /* [column][frequency]; one more column holds the source */
    double complex *at[3]; /* the spectra at the latest three updates, newest first */
    bool *driven;          /* whether the source has enough at a frequency to divide by */
    int updates;
} Spectra;

Status spectra_create(Spectra *spectra, const Stage *stage, int64_t columns, Error *error);
/* Takes in the signals up to and including a step, which must not be before the last update's. */
void spectra_update(Spectra *spectra, const Stage *stage, const Signals *signals, int64_t step);
/* The relative error of a point's spectrum at each frequency; NaN where it has no signal. */
void spectra_residuals(const Spectra *spectra, int64_t point, double *residuals);
void spectra_destroy(Spectra *spectra);

#endif
