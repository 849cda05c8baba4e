/* The time step, and the cells that are made implicit so that it may be longer. */
#ifndef FDTD_MESHER_IMPLICIT_H
#define FDTD_MESHER_IMPLICIT_H

#include "mesher/mesher.h"

/* An axis's term in the Courant condition, from its explicit cells: 1 / h^2 for equal cells of size
 * h, and for graded cells the greatest of its local equivalent. */
double axis_stiffness(const Axis *axis);

/* Given a grid with its explicit time step, makes the finest cells of one axis implicit if the
 * scene allows that and it saves time, and lengthens the step. The wavelengths are the shortest in
 * any material, and the shortest that travels. */
Status implicit_choose(Grid *grid, const Scene *scene, const Margins *margins,
                       const double wavelength[2], Error *error);

#endif
