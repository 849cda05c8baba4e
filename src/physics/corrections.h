/* The passes that follow the sweep in every step. Each touches only a list of samples. */
#ifndef FDTD_PHYSICS_CORRECTIONS_H
#define FDTD_PHYSICS_CORRECTIONS_H

#include "physics/lattice.h"
#include "physics/step.h"

CELL_FN void inject(const Injection *in, int64_t n)
{
    double sum = 0;
    for (int64_t t = in->start[n]; t < in->start[n + 1]; t++)
        sum += in->taps[t].weight * in->drive[in->taps[t].offset];
    ((real *)in->fields)[in->target[n]] += (real)sum;
}

/* Listed edges are scattered over the fields, and the list is more streams than a CPU follows. */
CELL_FN void prefetch_edge(const Lattice *l, int64_t edge, bool couplings)
{
#ifndef __CUDA_ARCH__
    const Interfaces *list = &l->interfaces;
    const int64_t ahead = MIN(edge + 48, list->count - 1);
    const int64_t coupling = edge % MOST_COUPLINGS * list->count + ahead;
    __builtin_prefetch((const real *)l->fields + list->offset[ahead]);
    if (couplings) {
        __builtin_prefetch((const real *)list->weight + coupling);
        __builtin_prefetch(list->other + coupling);
    }
#endif
}

/* D = carry + gain (curl h - J) */
CELL_FN void advance_flux(const Lattice *l, int64_t edge)
{
    const Interfaces *list = &l->interfaces;
    const real gain = list->loss ? ((const real *)list->loss)[list->count + edge] : 1;
    prefetch_edge(l, edge, false);
    const real curled = ((const real *)l->fields)[list->offset[edge]];
    ((real *)list->flux)[edge] = ((const real *)list->carry)[edge] + gain * curled;
    if (list->change)
        ((real *)list->change)[edge] = curled;
}

/* e = diagonal D + the couplings. The current sigma e is integrated exactly for the first part,
 * and taken at this step for the second. */
CELL_FN void couple_edge(const Lattice *l, int64_t edge)
{
    const Interfaces *list = &l->interfaces;
    const real *flux = (const real *)list->flux, *loss = (const real *)list->loss;
    const int couplings = list->couplings[edge];
    prefetch_edge(l, edge, true);
    real weight[MOST_COUPLINGS], coupled = 0;
    uint32_t other[MOST_COUPLINGS];
    /* Without branches, a GPU has all the loads in flight at once. */
    for (int n = 0; n < MOST_COUPLINGS; n++) {
        weight[n] = n < couplings ? ((const real *)list->weight)[n * list->count + edge] : 0;
        other[n] = n < couplings ? list->other[n * list->count + edge] : (uint32_t)edge;
    }
    for (int n = 0; n < MOST_COUPLINGS; n++)
        coupled += weight[n] * flux[other[n]];
    ((real *)l->fields)[list->offset[edge]] =
        ((const real *)list->diagonal)[edge] * flux[edge] + coupled;
    if (loss)
        ((real *)list->carry)[edge] =
            loss[edge] * flux[edge] - loss[2 * list->count + edge] * coupled;
}

/* The sweep treats ghosts as any other cell, and this replaces what it left in them. */
CELL_FN void fill_ghost(const GhostFill *fill, int64_t n)
{
    const Lattice *l = &fill->lattice;
    real *fields = (real *)l->fields;
    int ghost[3];
    cell_from_index(fill->box, n, ghost);
    for (int a = 0; a < 3; a++) {
        const Axis *each = &l->geometry.grid.axis[a];
        if (a < fill->axis)
            ghost[a] += each->first;
        else if (a == fill->axis && ghost[a] >= each->first)
            ghost[a] += each->last - each->first;
    }
    const ptrdiff_t twin = layout_twin(&l->layout, &l->geometry.grid);
    const ptrdiff_t stride[3] = {1, l->layout.stride_y, l->layout.stride_z};
    /* As grid_fold, but once for samples on nodes and once for those between. */
    ptrdiff_t back[3][2];
    int signs[3][2];
    Complex turn = {1, 0};
    UNROLL
    for (int a = 0; a < 3; a++) {
        const Axis *each = &l->geometry.grid.axis[a];
        UNROLL
        for (int half = 0; half < 2; half++) {
            signs[a][half] = 1;
            const int folded = axis_fold(each, ghost[a], half, &signs[a][half]);
            signs[a][half] *= half || !axis_on_metal_wall(each, folded);
            back[a][half] = (folded - ghost[a]) * stride[a];
        }
        const int span = each->last - each->first;
        if (each->bloch && back[a][0] != 0)
            turn = complex_product(
                turn, fill->turn[a][(ghost[a] - each->first + MOST_PERIODS * span) / span]);
    }
    UNROLL
    for (int component = 0; component < COMPONENTS; component++) {
        const int x = stagger(component, 0), y = stagger(component, 1), z = stagger(component, 2);
        const int sign = signs[0][x] * signs[1][y] * signs[2][z];
        const ptrdiff_t to = CELL_OFFSET(l->layout, component, ghost);
        const ptrdiff_t from = to + back[0][x] + back[1][y] + back[2][z];
        if (to == from)
            continue;
        const real re = sign ? (real)sign * fields[from] : 0;
        const real im = sign && twin ? (real)sign * fields[from + twin] : 0;
        fields[to + twin] = (real)turn.re * im + (real)turn.im * re;
        fields[to] = (real)turn.re * re - (real)turn.im * im;
    }
}

CELL_FN void gather(const Gather *g, int64_t group)
{
    double sum = 0;
    for (int n = 0; n < GATHER_GROUP; n++) {
        const Tap tap = g->taps[n * g->groups + group];
        sum += tap.weight * ((const real *)g->fields)[tap.offset];
    }
    g->sums[group] = sum;
}

#endif
