/* The radiation integral of the near-to-far-field transformation. */
#ifndef FDTD_UPDATE_FAR_FIELD_H
#define FDTD_UPDATE_FAR_FIELD_H

#include "update/dft.h"

/* A place along an axis, in Grid.unit, at which the phase of each wave is found. */
typedef struct {
    double position;
    int axis;
} PhaseNode;

/* One of the two sides of a patch, whose samples have been moved to some nodes. */
typedef struct {
    int samples, nodes, first_node;
    int64_t weights; /* where its [node][sample] start; -1 if the samples are the nodes */
} CondensedSide;

/* A patch's values are condensed along one side and then the other, and each stage transposes them.
 */
enum { CONDENSED_STAGES = 3 };

typedef struct {
    CondensedSide side[2];
    int64_t start[CONDENSED_STAGES]; /* of its values, as sampled and after each stage */
} CondensedPatch;

typedef struct {
    const CondensedPatch *patches;
    int patch_count, side;
    const double *weights;
    const Complex *in;
    Complex *out;
} Condensing;

/* Over the values that result. */
CELL_FN void condense(const Condensing *c, int64_t index)
{
    const CondensedPatch *patch = c->patches + c->patch_count - 1;
    while (patch->start[c->side + 1] > index)
        patch--;
    const CondensedSide *side = &patch->side[c->side];
    const int64_t rows = c->side == 0 ? patch->side[1].samples : patch->side[0].nodes;
    const int64_t within = index - patch->start[c->side + 1], node = within / rows;
    const Complex *row = c->in + patch->start[c->side] + within % rows * side->samples;
    Complex sum = {0, 0};
    for (int n = 0; n < side->samples && side->weights >= 0; n++) {
        const double weight = c->weights[side->weights + node * side->samples + n];
        sum.re += weight * row[n].re;
        sum.im += weight * row[n].im;
    }
    c->out[index] = side->weights >= 0 ? sum : row[node];
}

/* Sums over the patches of their values times exp(-i k . r), for many k. Across layers a profile
 * takes the place of that factor. Those whose partners hold one component are summed together. */
typedef struct {
    Grid grid;
    const Patch *patches;
    const CondensedPatch *condensed;
    int patch_count;
    int64_t each, directions;
    const Complex *values; /* [frequency][each], condensed */
    const double *ways;    /* [frequency][direction][axis]: k times Grid.unit */
    /* The ways are taken in batches. */
    int64_t first_way, batch;
    const PhaseNode *nodes;
    Complex *turns; /* [node][way of the batch] */
    int normal;     /* of the layers, or -1 */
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

/* Over the ways of a batch, for each node. */
CELL_FN void turn_node(const Radiation *r, int64_t index)
{
    const PhaseNode *node = &r->nodes[index / r->batch];
    r->turns[index] =
        complex_turn(-r->ways[3 * (r->first_way + index % r->batch) + node->axis] * node->position);
}

/* The factor of node n on one side of a patch. */
CELL_FN Complex node_turn(const Radiation *r, int p, int side, int64_t way, const Complex *profile,
                          int n)
{
    return profile && r->patches[p].points.order[side] == r->normal
               ? profile[n]
               : r->turns[(r->condensed[p].side[side].first_node + n) * r->batch + way -
                          r->first_way];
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
CELL_FN Complex patch_radiate(const Radiation *r, int p, int64_t way)
{
    enum { STRIP = 48, ROWS = 4 };
    const CondensedPatch *patch = &r->condensed[p];
    const Points *points = &r->patches[p].points;
    const Complex *profile =
        r->normal < 0 ? NULL : r->profiles + r->profile_of[way] + r->patch_profile[p];
    const Complex *values =
        r->values + way / r->directions * r->each + patch->start[CONDENSED_STAGES - 1];
    const int width = patch->side[0].nodes, height = patch->side[1].nodes;
    Complex sum = {0, 0}, turns[STRIP];
    for (int first = 0; first < width; first += STRIP) {
        const int count = MIN(STRIP, width - first);
        const Complex *strip = values + first;
        for (int i = 0; i < count; i++)
            turns[i] = node_turn(r, p, 0, way, profile, first + i);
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
                    complex_accumulate(&sum, parts[n], node_turn(r, p, 1, way, profile, j + n));
        }
    }
    return complex_product(
        sum, radiation_turn(r, points, r->ways + 3 * way, profile, points->order[2], 0));
}

/* Over the ways of a batch, for each component. */
CELL_FN void radiate(const Radiation *r, int64_t index)
{
    const int64_t way = r->first_way + index % r->batch, met = index / r->batch;
    Complex sum = {0, 0};
    for (int p = 0; p < r->patch_count; p++) {
        if (r->patches[p ^ 1].component != met)
            continue;
        const Complex own = patch_radiate(r, p, way);
        sum.re += own.re;
        sum.im += own.im;
    }
    r->sums[(way / r->directions * COMPONENTS + met) * r->directions + way % r->directions] = sum;
}

#endif
