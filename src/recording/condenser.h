/* Moves the currents of a Huygens surface onto fewer points, which radiate alike.
 *
 * Along a side of the box, every wave's factor exp(-i k x) is a polynomial of low degree to within
 * rounding. So a sample can be shared among Chebyshev points (nodes.h) by the weights that
 * interpolate from them, as in the fast multipole method of Fong and Darve (J. Comput. Phys. 228,
 * 8712, 2009). That takes about three nodes to a wavelength and a dozen more, however fine the
 * cells are. */
#ifndef FDTD_RECORDING_CONDENSER_H
#define FDTD_RECORDING_CONDENSER_H

#include "recording/dft.h"
#include "update/far_field.h"

/* The pointers are to the device. */
typedef struct {
    const CondensedPatch *patches;
    int patch_count;
    const PhaseNode *nodes;
    int64_t node_count;
    const double *weights;
    int64_t size[CONDENSED_STAGES]; /* of the values at each stage */
    Complex *staged;                /* room for all but the last */
} Condenser;

/* For wave numbers up to `most`, in radians a metre. Nothing is moved along the axis `kept`,
 * unless that is -1. Destroy it also after a failure. */
Status condenser_create(Condenser *condenser, const Recording *recording, const Simulation *sim,
                        double most, int kept, Error *error);
void condenser_destroy(Condenser *condenser, Backend *backend);
/* From the host's values at the samples to the device's at the nodes. */
void condenser_apply(const Condenser *condenser, Backend *backend, const double complex *values,
                     Complex *condensed);

#endif
