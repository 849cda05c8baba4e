/* A trace that is off the grid is a wire that is spread over its own plane alone. Its own
 * inductance and elastance are those of the true strip among its layers (cross_section.c), less
 * those of its spread current and charge on the grid among the same layers (stackup.c). The losses
 * are the changes of those two: with eps, and as the metal recedes (Wheeler, 1942). */
#ifndef FDTD_MODEL_WIRES_TRACES_H
#define FDTD_MODEL_WIRES_TRACES_H

#include "model/wires/layout.h"

enum { MOST_RELAXATIONS = 10 };

/* For a unit of length. It is the sum of elastance / (1 + i decay / phase), at a frequency of
 * `phase` radians a step. The first part has no decay. */
typedef struct {
    int count;
    double elastance[1 + MOST_RELAXATIONS], decay[1 + MOST_RELAXATIONS];
    double of_grid; /* what the grid adds to that */
    double speed2;  /* of a wave along it, over that in vacuum */
} TraceElastance;

typedef struct {
    double inductance, resistance; /* for a unit of length */
    SkinLaw skin;
} TraceInductance;

/* It keeps the cross-sections that it has solved. */
typedef struct Traces Traces;

Traces *traces_create(const Scene *scene, const Geometry *g);
void traces_destroy(Traces *traces);
/* At a point of a step of a trace, given the spread around it. They return false if memory is out.
 */
bool trace_elastance(TraceElastance *own, Traces *traces, const WireStep *step,
                     const double point[3], const PlaneOverlap *overlap);
bool trace_inductance(TraceInductance *own, Traces *traces, const WireStep *step,
                      const double point[3], const PlaneOverlap *overlap);

#endif
