/* A scene's materials and objects, placed on the grid. */
#ifndef FDTD_MODEL_BODIES_H
#define FDTD_MODEL_BODIES_H

#include "fdtd/model.h"

/* Sets the bodies, their count and the cells that they cross. The geometry's grid and reach must be
 * set. */
Status bodies_place(Scenery *scenery, Scene *scene, Error *error);

/* About how many cells a shape on the grid holds, and how many its surface crosses. */
double shape_cells(const Shape *shape, const Grid *grid);
double shape_surface_cells(const Shape *shape, const Grid *grid);

/* Sets the media and their sections. The bodies must be placed. */
Status media_create(Scenery *scenery, const Scene *scene, Error *error);

/* Sets the lumped elements' edges and circuits. The bodies must be in their bricks. */
Status lumped_place(Scenery *scenery, const Scene *scene, Error *error);

/* Sets the outlines and their pool. */
Status outlines_create(Scenery *scenery, const Scene *scene, Error *error);

#endif
