#include "model/wires/lattice.h"

#include <stdlib.h>
#include <string.h>

/* Past this argument the kernel is taken from its asymptotic series. */
#define LARGE_ARGUMENT 40.0
enum { RECURRENCE = 56 };

/* exp(-x) I_n(x) for n below `count`, `stride` apart: by Miller's recurrence or, for large x, as a
 * Gaussian with its first correction. */
static void scaled_bessel(double x, int count, double *values, size_t stride)
{
    double ratio[RECURRENCE + 1] = {0}, tail = 0;
    for (int n = RECURRENCE - 1; n >= 0 && x < LARGE_ARGUMENT; n--) {
        ratio[n] = 1 / (2 * (n + 1) / x + ratio[n + 1]);
        tail = ratio[n] * (1 + tail);
    }
    double value = 1 / (1 + 2 * tail);
    for (int n = 0; n < count; n++) {
        const double z2 = (double)n * n / x;
        values[n * stride] = x < LARGE_ARGUMENT ? value
                                                : exp(-z2 / 2) / sqrt(2 * PI * x) *
                                                      (1 + (3 - 6 * z2 + z2 * z2) / (24 * x));
        value *= ratio[MIN(n, RECURRENCE)];
    }
}

/* The trapezoidal rule in the logarithm of time. The terms past each end are geometric series. */
void lattice_prepare(Lattice *lattice, const double pitch[3], double reach)
{
    if (lattice->pitch[0] == pitch[0] && lattice->pitch[1] == pitch[1] &&
        lattice->pitch[2] == pitch[2] && lattice->reach == reach)
        return;
    lattice->reach = reach;
    memcpy(lattice->pitch, pitch, sizeof lattice->pitch);
    const double first = 0.003 * pow(fmin(pitch[0], fmin(pitch[1], pitch[2])), 2);
    lattice->times = MIN((int)log(300 * reach * reach / first) + 1, MOST_TIMES);
    for (int t = 0; t < lattice->times; t++) {
        const double time = lattice->time[t] = first * exp(t);
        lattice->weight[t] = time / (pitch[0] * pitch[1] * pitch[2]) /
                             (t == 0                    ? 1 - exp(-1)
                              : t + 1 == lattice->times ? 1 - exp(-0.5)
                                                        : 1);
        for (int a = 0; a < 3; a++) {
            lattice->offsets[a] = (int)fmin(2 * reach / pitch[a] + 12, MOST_OFFSETS);
            scaled_bessel(2 * time / (pitch[a] * pitch[a]), lattice->offsets[a],
                          &lattice->kernel[a][0][t], MOST_TIMES);
        }
    }
}

void lattice_terms(double terms[MOST_TIMES], const Lattice *lattice, const LatticeRow first[3],
                   const LatticeRow second[3], int without)
{
    memcpy(terms, lattice->weight, sizeof lattice->weight);
    for (int a = 0; a < 3; a++) {
        const LatticeRow *p = &first[a], *q = &second[a];
        double sum[MOST_TIMES] = {0};
        for (int shift = 1 - p->count; shift < q->count && a != without; shift++) {
            double both = 0;
            for (int n = MAX(0, -shift); n < MIN(p->count, q->count - shift); n++)
                both += p->weight[n] * q->weight[n + shift];
            const double *kernel =
                lattice->kernel[a][MIN(abs(q->first - p->first + shift), lattice->offsets[a] - 1)];
            for (int t = 0; t < lattice->times && both != 0; t++)
                sum[t] += both * kernel[t];
        }
        for (int t = 0; t < lattice->times; t++)
            terms[t] *= a == without ? lattice->pitch[a] : sum[t];
    }
}

double lattice_energy(const Lattice *lattice, const LatticeRow first[3], const LatticeRow second[3])
{
    double terms[MOST_TIMES], energy = 0;
    lattice_terms(terms, lattice, first, second, -1);
    for (int t = 0; t < lattice->times; t++)
        energy += terms[t];
    return energy;
}
