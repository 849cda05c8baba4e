/* Capon's minimum-variance filter (Proc. IEEE 57, 1408, 1969), in a basis of nearby harmonics as in
 * filter diagonalisation (Wall and Neuhauser, J. Chem. Phys. 102, 8011, 1995). The basis keeps the
 * least-squares problem small however long the signals are. */
#include "recording/capon.h"

#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

/* A band has this many bins beyond its frequencies on either side. They shape the filter's ends, so
 * that it rejects all that is further off. */
enum { OUTER_BINS = 10, MOST_BINS = CAPON_CYCLES + 2 * OUTER_BINS + 3 };
/* Tikhonov's term, relative to the signals. It matters only where they hold no rounding noise. */
#define RIDGE 1e-14
/* The sums of a block of columns stay in registers, and a run of rows in cache. */
enum { BLOCK = 8, RUN = 48 };

static inline void weigh_block(const double *values, ptrdiff_t stride, int64_t length,
                               const double complex *weights, int width, double complex by,
                               double complex *sums)
{
    double re[BLOCK] = {0}, im[BLOCK] = {0};
    for (int64_t n = 0; n < length; n++, values += stride) {
#pragma GCC unroll 8
        for (int c = 0; c < width; c++) {
            re[c] += creal(weights[n]) * values[c];
            im[c] += cimag(weights[n]) * values[c];
        }
    }
    for (int c = 0; c < width; c++)
        sums[c] += by * (re[c] + I * im[c]);
}

void frames_weigh(Frames frames, int64_t length, const double complex *weights, int64_t columns,
                  double complex *sums)
{
    for (int part = 0; part < (frames.imaginary ? 2 : 1); part++)
        for (int64_t row = 0; row < length; row += RUN) {
            const double *values = frames.values + part * frames.imaginary + row * frames.stride;
            const int64_t rows = MIN(RUN, length - row);
            const double complex by = part ? I : 1;
            int64_t c = 0;
            for (; c + BLOCK <= columns; c += BLOCK)
                weigh_block(values + c, frames.stride, rows, weights + row, BLOCK, by, sums + c);
            for (; c < columns; c++)
                weigh_block(values + c, frames.stride, rows, weights + row, 1, by, sums + c);
        }
}

double columns_rms(const double complex *values, int64_t count)
{
    double sum = 0;
    for (int64_t n = 0; n < count; n++)
        sum += creal(values[n] * conj(values[n]));
    return sqrt(sum / (double)MAX(count, 1));
}

/* Fills in the harmonics, and the signals' transforms at each. */
static bool transform(CaponBand *band, Frames frames)
{
    const int64_t length = band->length;
    double complex *roots = malloc((size_t)(length * (1 + band->bins)) * sizeof *roots);
    if (!roots)
        return false;
    for (int64_t n = 0; n < length; n++)
        roots[n] = cexp(2 * PI * I * (double)n / (double)length);
#pragma omp parallel for if (length > 256)
    for (int64_t k = 0; k < band->bins; k++) {
        double complex *harmonic = roots + (1 + k) * length;
        const int64_t bin = ((band->first_bin + k) % length + length) % length;
        for (int64_t n = 0, at = 0; n < length; n++, at += bin - (at + bin >= length) * length) {
            harmonic[n] = roots[at];
            band->harmonics[2 * k * length + n] = creal(roots[at]);
            band->harmonics[(2 * k + 1) * length + n] = cimag(roots[at]);
        }
        frames_weigh(frames, length, harmonic, band->columns,
                     band->factor + k * (band->columns + band->bins));
    }
    free(roots);
    return true;
}

bool capon_band_create(CaponBand *band, Frames frames, int columns, int64_t length, double low,
                       double high)
{
    const int64_t first = (int64_t)floor(low * (double)length) - OUTER_BINS;
    const int64_t last = (int64_t)ceil(high * (double)length) + OUTER_BINS;
    const int bins = (int)MIN(MIN(last - first + 1, length), MOST_BINS), rows = columns + bins;
    *band = (CaponBand){.length = length,
                        .first_bin = first,
                        .bins = bins,
                        .columns = columns,
                        .harmonics = malloc((size_t)(2 * length * bins) * sizeof(double)),
                        .factor = calloc((size_t)rows * (size_t)bins, sizeof(double complex))};
    if (!band->harmonics || !band->factor || !transform(band, frames))
        return false;
    const double size = LAPACKE_zlange(LAPACK_COL_MAJOR, 'F', rows, bins, band->factor, rows);
    for (int k = 0; k < bins; k++)
        band->factor[k * rows + columns + k] = RIDGE * size;
    double complex reflectors[MOST_BINS];
    return LAPACKE_zgeqrf(LAPACK_COL_MAJOR, rows, bins, band->factor, rows, reflectors) !=
           LAPACK_WORK_MEMORY_ERROR;
}

void capon_band_destroy(CaponBand *band)
{
    free(band->harmonics);
    free(band->factor);
}

/* The sum of exp(2 pi i cycles n / length) over n below the length. */
static double complex dirichlet(double cycles, double length)
{
    cycles -= length * round(cycles / length);
    const double size = cycles == 0 ? length : sin(PI * cycles) / sin(PI * cycles / length);
    return size * cexp(I * PI * cycles * (length - 1) / length);
}

/* With e the bins' gains at the frequency, the amplitudes are (R* R)^-1 e* over e (R* R)^-1 e*. */
void capon_filter(const CaponBand *band, double frequency, double complex *weights)
{
    const int bins = band->bins, rows = band->columns + bins;
    const double length = (double)band->length;
    double complex amplitude[MOST_BINS];
    double gain = 0;
    for (int k = 0; k < bins; k++)
        amplitude[k] = conj(dirichlet((double)(band->first_bin + k) - frequency * length, length));
    bool solved = LAPACKE_ztrtrs_work(LAPACK_COL_MAJOR, 'U', 'C', 'N', bins, 1, band->factor, rows,
                                      amplitude, bins) == 0;
    for (int k = 0; k < bins; k++)
        gain += creal(amplitude[k] * conj(amplitude[k]));
    solved = solved && LAPACKE_ztrtrs_work(LAPACK_COL_MAJOR, 'U', 'N', 'N', bins, 1, band->factor,
                                           rows, amplitude, bins) == 0;
    for (int k = 0; k < bins; k++)
        amplitude[k] = solved ? amplitude[k] / gain : NAN;
    memset(weights, 0, (size_t)band->length * sizeof *weights);
    frames_weigh((Frames){band->harmonics, 2 * band->length, band->length}, bins, amplitude,
                 band->length, weights);
}
