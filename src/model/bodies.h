/* A scene's objects, placed on the grid. */
#ifndef FDTD_MODEL_BODIES_H
#define FDTD_MODEL_BODIES_H

#include "fdtd/model.h"

/* Sets the bodies, their count and the cells that they cross. The geometry's grid and reach must be
 * set. */
Status bodies_place(Scenery *scenery, Scene *scene, Error *error);

CELL_FN double axis_length(const Axis *axis)
{
    return axis_position(axis, axis->high);
}

#endif
