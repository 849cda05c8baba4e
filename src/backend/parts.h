/* What the two back ends share, and how each is opened. */
#ifndef FDTD_BACKEND_PARTS_H
#define FDTD_BACKEND_PARTS_H

#include "fdtd/backend.h"

/* Cells of a row that the CPU updates together, and bytes that a GPU thread does. */
enum { CPU_LANES = 16, GPU_VECTOR_BYTES = 16 };

/* The PML on the two faces of an axis. Cells below `low` are on side 0, and those from `high` on
 * are on side 1. Each has psi for the differences of the next two components after the axis. */
typedef struct {
    int low, high;
    ptrdiff_t stride_y, stride_z, stride_c;
    ptrdiff_t shift[2];
    void *psi;     /* [E, H, and on the GPU the next H][2], by LAYER_OFFSET */
    void *profile; /* [field][keep, gain][profile_size] */
    int profile_size;
} Layer;

#define LAYER_OFFSET(layer, side, array, i, j, k) \
    (((side) ? (layer).shift[1] : (layer).shift[0]) + OFFSET(layer, array, i, j, k))

Layer layer_create(Backend *backend, const SweepSetup *setup, int axis);

/* The CPU's arrays have a border of zeros: this many elements come before cell (0, 0, 0). */
CELL_FN ptrdiff_t cpu_margin(const Layout *layout)
{
    return layout->stride_z + layout->stride_y + CPU_LANES;
}

Status cpu_open(Backend **backend, Error *error);
Status cuda_open(Backend **backend, Error *error);

#endif
