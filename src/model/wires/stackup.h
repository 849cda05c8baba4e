/* The static fields of a trace among the layers of a board: of the true strip, and on the grid.
 * Lengths are in the grid's unit, and heights count from the trace's plane. */
#ifndef FDTD_MODEL_WIRES_STACKUP_H
#define FDTD_MODEL_WIRES_STACKUP_H

#include "geometry/geometry.h"

enum { MOST_LAYERS = 32, MOST_STACKUP_NODES = 129 };

/* The layers over and under a point, as far as metal or a few cells. Both ends count as metal. */
typedef struct {
    double width, thickness; /* of the trace; the second is negative if it lies below its plane */
    double resistance;       /* of its surface, over the impedance of vacuum */
    double ends[2];          /* the same of the metal below and above */
    int layers, nodes, own;  /* `own` is the node of the trace's plane */
    double faces[MOST_LAYERS + 1];
    uint32_t media[MOST_LAYERS];
    double planes[MOST_STACKUP_NODES]; /* of the grid, with the two ends */
    double bounds[MOST_STACKUP_NODES]; /* where each node's length starts */
} Stackup;

/* A potential problem in a stackup. It gives an elastance from eps, or an inductance from 1 / mu.
 */
typedef struct {
    double along[MOST_LAYERS], across[MOST_LAYERS];
    double recess; /* each surface of metal recedes by this, times its resistance */
} Filling;

/* Finds the layers around a point on a plane of the grid, which is normal to axis w. Leaves the
 * trace's own members as zeros. */
void stackup_find(Stackup *stackup, const Geometry *g, const double point[3], int w);
/* Whether two differ by no more than rounding. */
bool stackups_are_alike(const Stackup *first, const Stackup *second);

/* Along the normal, the grid's heat kernel on the trace's plane is the sum of weight exp(-rate t).
 * Its integral over t, times that of the plane's own, is the static Green function. */
typedef struct {
    int count;
    double weight[MOST_STACKUP_NODES], rate[MOST_STACKUP_NODES];
} NormalKernel;

/* Each returns false if memory is out. The second, in cross_section.c, gives the potential of the
 * endless true trace for a charge of 1 on each length. */
bool stackup_kernel(NormalKernel *kernel, const Stackup *stackup, const Filling *filling);
bool cross_section_solve(double *potential, const Stackup *stackup, const Filling *filling);

#endif
