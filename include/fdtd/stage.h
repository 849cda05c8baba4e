/* A run as its sources and monitors see it. */
#ifndef FDTD_STAGE_H
#define FDTD_STAGE_H

#include "fdtd/model.h"

/* H at a whole step is interpolated from this many half steps on either side, so a run takes this
 * many steps more than it reports. */
enum { EXTRA_STEPS = 3 };

typedef struct {
    Scene *scene;
    const Grid *grid;
    Backend *backend;
    Lattice lattice;
    const char *folder;
    double scale;       /* volts per metre of a stored 1, which keeps every scene in range */
    int64_t step;       /* E is at this step, and H half a step before it */
    int64_t last_step;  /* the last to report; it falls when the run is stopped early */
    int64_t quiet_step; /* from which every source is over, or steady */
    int64_t window;     /* steps between looks at whether the monitors have converged */
} Stage;

/* What a stored 1 of a component is in SI units, and their name. */
CELL_FN double stage_unit(const Stage *stage, int component)
{
    return component < 3 ? stage->scale : stage->scale / ETA0;
}

CELL_FN const char *component_units(int component)
{
    return component < 3 ? "V/m" : "A/m";
}

#endif
