/* Filters that pass one frequency unchanged, and as little else of some signals as they can. */
#ifndef FDTD_RECORDING_CAPON_H
#define FDTD_RECORDING_CAPON_H

#include "core/core.h"

#include <complex.h>

/* Some columns of a table whose rows are evenly spaced in time. */
typedef struct {
    const double *values;
    ptrdiff_t stride;    /* from one row to the next */
    ptrdiff_t imaginary; /* from a real part to its imaginary one, or zero if there is none */
} Frames;

/* Adds the weighted sum of the first `length` rows to `sums`, for so many columns. */
void frames_weigh(Frames frames, int64_t length, const double complex *weights, int64_t columns,
                  double complex *sums);

double columns_rms(const double complex *values, int64_t count);

/* One CaponBand serves frequencies that differ by up to this many cycles over its length. */
enum { CAPON_CYCLES = 24 };

/* What the filters of nearby frequencies share. A filter is a sum of the harmonics of its length,
 * called bins, that lie around them. */
typedef struct {
    int64_t length, first_bin;
    int bins, columns;
    double *harmonics;      /* [bin][re, im][length] */
    double complex *factor; /* R of the QR of the signals' harmonics, [bin][columns + bins] */
} CaponBand;

/* For the first `length` rows, and frequencies from `low` to `high` cycles a row. Returns false if
 * memory is out. The caller destroys the band in either case. */
bool capon_band_create(CaponBand *band, Frames frames, int columns, int64_t length, double low,
                       double high);
void capon_band_destroy(CaponBand *band);
/* Gives the weights with the least sum of squares of frames_weigh, among those that would give 1
 * for the signal exp(-2 pi i frequency n). They are not finite if the signals are all zero. */
void capon_filter(const CaponBand *band, double frequency, double complex *weights);

#endif
