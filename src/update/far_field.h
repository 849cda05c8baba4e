/* The radiation integral of the near-to-far-field transformation. */
#ifndef FDTD_UPDATE_FAR_FIELD_H
#define FDTD_UPDATE_FAR_FIELD_H

#include "update/dft.h"

/* Sums over the patches of their values times exp(-i k . r), for many k. Across layers a profile
 * takes the place of that factor. Those whose partners hold one component are summed together. */
typedef struct {
    Grid grid;
    const Patch *patches;
    int patch_count;
    int64_t samples, directions;
    const Complex *values; /* [frequency][sample] */
    const double *ways;    /* [frequency][direction][axis]: k times Grid.unit */
    int normal;            /* of the layers, or -1 */
    const Complex *profiles;
    const int64_t *profile_of; /* [frequency][direction]: where its profiles start */
    const int *patch_profile;  /* where among those a patch's starts */
    Complex
        *sums; /* [frequency][partners' component][direction], about the low corner of the domain */
} Radiation;

CELL_FN Complex complex_turn(double angle)
{
    const Complex turn = {cos(angle), sin(angle)};
    return turn;
}

/* The factor of point n along one of a patch's axes. */
CELL_FN Complex radiation_turn(const Radiation *r, const Points *points, const double way[3],
                               const Complex *profile, int a, int n)
{
    if (profile && a == r->normal)
        return profile[n];
    return complex_turn(-way[a] * axis_position(&r->grid.axis[a], points->first[a] + n));
}

/* sum += a b */
CELL_FN void complex_accumulate(Complex *sum, Complex a, Complex b)
{
#ifdef __CUDA_ARCH__
    sum->re = fma(a.re, b.re, fma(-a.im, b.im, sum->re));
    sum->im = fma(a.re, b.im, fma(a.im, b.re, sum->im));
#else
    const Complex term = complex_product(a, b);
    sum->re += term.re;
    sum->im += term.im;
#endif
}

/* A patch is one plane of points, so the phase
 * factor separates by axis. It is summed in strips, whose rows all reuse the same factors, and
 * several rows at a time, since those factors do not fit in registers. */
CELL_FN Complex patch_radiate(const Radiation *r, int p, int64_t f, int64_t direction)
{
    enum { STRIP = 48, ROWS = 6 };
    const Patch *patch = &r->patches[p];
    const Points *points = &patch->points;
    const double *way = r->ways + 3 * direction;
    const Complex *profile =
        r->normal < 0 ? NULL : r->profiles + r->profile_of[direction] + r->patch_profile[p];
    const int along = points->order[0], across = points->order[1];
    const int width = points->count[along], height = points->count[across];
    Complex sum = {0, 0}, turns[STRIP];
    for (int first = 0; first < width; first += STRIP) {
        const int count = MIN(STRIP, width - first);
        const Complex *strip = r->values + f * r->samples + patch->before + first;
        for (int i = 0; i < count; i++)
            turns[i] = radiation_turn(r, points, way, profile, along, first + i);
        for (int j = 0; j < height; j += ROWS) {
            Complex parts[ROWS] = {{0, 0}};
            for (int i = 0; i < count; i++) {
                UNROLL
                for (int n = 0; n < ROWS; n++)
                    complex_accumulate(
                        &parts[n], strip[(int64_t)MIN(j + n, height - 1) * width + i], turns[i]);
            }
            UNROLL
            for (int n = 0; n < ROWS; n++)
                if (j + n < height)
                    complex_accumulate(&sum, parts[n],
                                       radiation_turn(r, points, way, profile, across, j + n));
        }
    }
    return complex_product(sum, radiation_turn(r, points, way, profile, points->order[2], 0));
}

/* Over the directions of each component of each frequency. */
CELL_FN void radiate(const Radiation *r, int64_t index)
{
    const int64_t f = index / r->directions / COMPONENTS;
    Complex sum = {0, 0};
    for (int p = 0; p < r->patch_count; p++) {
        if (r->patches[p ^ 1].component != index / r->directions % COMPONENTS)
            continue;
        const Complex own = patch_radiate(r, p, f, f * r->directions + index % r->directions);
        sum.re += own.re;
        sum.im += own.im;
    }
    r->sums[index] = sum;
}

#endif
