/* Slanted and curved traces that are narrower than a cell. Such a trace is off the grid, as a wire
 * is (mesher/wiring.h): a chain of straight legs with a current of its own (model/wires/traces.h).
 */
#ifndef FDTD_MESHER_TRACES_H
#define FDTD_MESHER_TRACES_H

#include "mesher/survey.h"

/* Where other things ask for fine cells, its current can still be spread if it is this wide. */
#define MOST_CELLS_IN_TRACE 8.0

/* A flat prism of metal whose outline is two parallel sides and two ends. In metres, on the user's
 * axes. */
typedef struct {
    const Shape *shape;
    const Solid *solid;
    int normal;
    int legs;
    int64_t start;    /* the corner at which its first end begins */
    double level;     /* of the face that carries its current: that on the laminate */
    double thickness; /* to its other face, along the normal */
} Trace;

CELL_FN bool object_is_trace(const Object *o)
{
    return o->off_grid && o->shape.type == SHAPE_PRISM;
}

/* Returns whether the object is such a prism, and has a slanted leg. */
bool trace_find(Trace *trace, const Scene *scene, const Object *o);
/* Gives the ends of a leg's centre line, and returns its width. */
double trace_leg(const Trace *trace, int leg, double ends[2][3]);

/* Asks for a plane for each that is off the grid, and for cells along it. */
void survey_traces(const Survey *s);
/* Whether its model holds on a grid: its cells are wide enough, and nothing comes near it but the
 * planes of metal over and under it, and what its ends are joined to. */
bool trace_suits_grid(const Scene *scene, const Object *o, const Grid *grid);

#endif
