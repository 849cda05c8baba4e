/* HDF5's dimension scales, for archive.c. Each returns whether it succeeded. */
#ifndef FDTD_OUTPUT_SCALES_H
#define FDTD_OUTPUT_SCALES_H

#include "output/output.h"

#include <hdf5.h>

/* Points a dataset to its axes, which are in the file already. */
bool scales_attach(Archive *archive, hid_t set, const Array *array);
/* Points every axis back to its datasets. */
bool scales_finish(Archive *archive);

#endif
