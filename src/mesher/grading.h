/* Whether the cells are graded, and where their planes are. */
#ifndef FDTD_MESHER_GRADING_H
#define FDTD_MESHER_GRADING_H

#include "mesher/demands.h"

typedef struct {
    int cells;
    double *planes; /* in metres; null if the cells are equal */
    Reason finest;  /* what sets the smallest cell */
} Division;

/* For each of the user's axes. The wavelength is the shortest. The caller frees the planes, unless
 * this fails. */
Status divide_domain(Division divisions[3], const Scene *scene, double wavelength,
                     const Margins *margins, Error *error);

#endif
