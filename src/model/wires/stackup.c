#include "model/wires/stackup.h"

#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

/* In the longer side of a cell in the trace's plane. The true field and the grid's differ by too
 * little to matter past there. */
#define DEPTH 6.0

/* The layers and the planes on one side, from the trace outwards. */
typedef struct {
    int layers, cells;
    double faces[MOST_LAYERS / 2], resistance;
    uint32_t media[MOST_LAYERS / 2];
} Side;

/* Adds the layers of one more cell. Returns false if metal, or the lack of room, ends the side. */
static bool add_cell(Side *side, const Geometry *g, const double point[3], int w, int node, int way)
{
    const Axis *axis = &g->grid.axis[w];
    const int low = node + MIN(way, 0);
    double index[3], at[3] = {point[0], point[1], point[2]};
    for (int a = 0; a < 3; a++)
        index[a] = a == w ? low + 0.5 : axis_locate(&g->grid.axis[a], point[a]);
    Nearby nearby;
    nearby_find(&nearby, g, index, g->diagonal);
    double faces[MOST_LAYERS + 1] = {axis_position(axis, low)};
    Matter matter[MOST_LAYERS];
    int count = 0;
    for (const double end = axis_position(axis, low + 1);
         count < MOST_LAYERS && faces[count] < end - TIE; count++) {
        at[w] = faces[count];
        faces[count + 1] = at[w] + nearby_stretch(&nearby, at, w, end, &matter[count]);
    }
    for (int k = 0; k < count; k++) {
        const int n = way > 0 ? k : count - 1 - k;
        const uint32_t material = matter[n].material;
        const double face = faces[n + (way > 0)] - point[w];
        if (material == MATERIAL_PEC && side->layers > 0) {
            side->resistance = matter[n].body ? matter[n].body->resistance : nearby.resistance;
            return false;
        }
        /* A pad that the trace ends on is no ground to it. */
        if (material == MATERIAL_PEC || faces[n + 1] - faces[n] < 5 * HAIR)
            continue;
        const bool same = side->layers > 0 && side->media[side->layers - 1] == material;
        if (!same && side->layers == MOST_LAYERS / 2)
            return false;
        side->layers += !same;
        side->media[side->layers - 1] = material;
        side->faces[side->layers - 1] = face;
    }
    return true;
}

static Side find_side(const Geometry *g, const double point[3], int w, int own, int way)
{
    const Axis *axis = &g->grid.axis[w];
    double depth = 0;
    for (int a = (w + 1) % 3; a != w; a = (a + 1) % 3)
        depth = fmax(depth, DEPTH * g->grid.axis[a].pitch);
    Side side = {0};
    int node = own;
    while (node != (way > 0 ? axis->high : axis->low) && abs(node - own) < MOST_STACKUP_NODES / 2 &&
           fabs(axis_position(axis, node) - point[w]) < depth &&
           add_cell(&side, g, point, w, node, way))
        node += way;
    if (side.layers == 0)
        side = (Side){1, .faces = {axis_position(axis, own + way) - point[w]},
                      .media = {MATERIAL_VACUUM}};
    do
        side.cells++;
    while (way * (side.faces[side.layers - 1] + point[w] -
                  axis_position(axis, own + way * side.cells)) >
           5 * HAIR);
    return side;
}

void stackup_find(Stackup *stackup, const Geometry *g, const double point[3], int w)
{
    const Axis *axis = &g->grid.axis[w];
    const int own = (int)round(axis_locate(axis, point[w]));
    const Side below = find_side(g, point, w, own, -1), above = find_side(g, point, w, own, 1);
    *stackup = (Stackup){.ends = {below.resistance, above.resistance},
                         .layers = below.layers + above.layers,
                         .nodes = below.cells + above.cells + 1,
                         .own = below.cells};
    for (int n = 0; n < below.layers; n++) {
        stackup->faces[below.layers - 1 - n] = below.faces[n];
        stackup->media[below.layers - 1 - n] = below.media[n];
    }
    for (int n = 0; n < above.layers; n++) {
        stackup->faces[below.layers + 1 + n] = above.faces[n];
        stackup->media[below.layers + n] = above.media[n];
    }
    for (int n = 0; n < stackup->nodes; n++) {
        stackup->planes[n] = axis_position(axis, own - below.cells + n) - point[w];
        stackup->bounds[n] = axis_bound(axis, own - below.cells + n - 0.5) - point[w];
    }
    stackup->planes[0] = stackup->faces[0];
    stackup->planes[stackup->nodes - 1] = stackup->faces[stackup->layers];
}

bool stackups_are_alike(const Stackup *first, const Stackup *second)
{
    bool alike = first->layers == second->layers && first->nodes == second->nodes &&
                 fabs(first->width - second->width) < 1e-3 * first->width &&
                 first->thickness == second->thickness && first->resistance == second->resistance &&
                 first->ends[0] == second->ends[0] && first->ends[1] == second->ends[1] &&
                 memcmp(first->media, second->media, sizeof first->media) == 0;
    for (int n = 0; n <= first->layers; n++)
        alike &= fabs(first->faces[n] - second->faces[n]) < HAIR;
    for (int n = 0; n < first->nodes; n++)
        alike &= fabs(first->planes[n] - second->planes[n]) < HAIR;
    return alike;
}

/* The integral of a value of the layers, or of its inverse. The outer ones go on for ever. */
static double integrate(const Stackup *s, const double *values, double power, double from,
                        double to)
{
    double sum = 0;
    for (int n = 0; n < s->layers; n++)
        sum += pow(values[n], power) * fmax(fmin(to, n + 1 < s->layers ? s->faces[n + 1] : to) -
                                                fmax(from, n > 0 ? s->faces[n] : from),
                                            0);
    return sum;
}

bool stackup_kernel(NormalKernel *kernel, const Stackup *s, const Filling *filling)
{
    const int count = kernel->count = s->nodes - 2;
    double mass[MOST_STACKUP_NODES] = {0}, link[MOST_STACKUP_NODES] = {0},
           beside[MOST_STACKUP_NODES];
    for (int n = 0; n <= count; n++) {
        const double from = s->planes[n] - (n == 0) * filling->recess * s->ends[0],
                     to = s->planes[n + 1] + (n == count) * filling->recess * s->ends[1];
        link[n] = 1 / integrate(s, filling->across, -1, from, to);
        if (n < count)
            mass[n] = integrate(s, filling->along, 1, s->bounds[n + 1], s->bounds[n + 2]);
    }
    for (int n = 0; n < count; n++) {
        kernel->rate[n] = (link[n] + link[n + 1]) / mass[n];
        beside[n] = n + 1 < count ? -link[n + 1] / sqrt(mass[n] * mass[n + 1]) : 0;
    }
    double *modes = calloc((size_t)count * count + 1, sizeof *modes);
    const bool solved = modes && LAPACKE_dstev(LAPACK_COL_MAJOR, 'V', count, kernel->rate, beside,
                                               modes, count) == 0;
    for (int n = 0; n < count && solved; n++)
        kernel->weight[n] = pow(modes[n * count + s->own - 1], 2) / mass[s->own - 1];
    free(modes);
    return solved;
}
