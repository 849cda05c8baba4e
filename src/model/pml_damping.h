/* Which materials are damped within a PML, because they carry waves that it would amplify. */
#ifndef FDTD_MODEL_PML_DAMPING_H
#define FDTD_MODEL_PML_DAMPING_H

#include "model/model.h"

/* The damping of a dense medium in a PML, of poles and of a metal, as parts of the PML's own. */
#define DENSE_DAMPING 0.18
#define POLE_DAMPING 1.0
#define METAL_DAMPING 1.0

typedef enum { GUARD_NONE, GUARD_POLES = 1, GUARD_DENSE = 2, GUARD_METAL = 4 } Guard;

/* Sets a Guard for each material. The guards start as zeros. */
void find_guards(uint8_t *guards, Placement *placement, const Scene *scene, const Medium *media,
                 const bool *used);

/* The PML's conductivity, as a decay in one step, where the damped copies of a level stand. */
double damping_rate(const Grid *grid, int level);

#endif
