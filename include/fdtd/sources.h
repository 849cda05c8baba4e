/* Every source comes down to weighted currents at listed samples. */
#ifndef FDTD_SOURCES_H
#define FDTD_SOURCES_H

#include "fdtd/stage.h"

/* Refuses a source that can drive nothing, and warns of one that does not suit the band. */
Status sources_check(Scene *scene, const Scenery *scenery, Error *error);
/* When the last source is over or, if it never ends, steady. */
double sources_quiet_time(const Scene *scene);
bool sources_are_endless(const Scene *scene);
/* The lowest that the PML must absorb. */
double sources_lowest_frequency(const Scene *scene);
/* Stage.scale */
double sources_scale(const Scene *scene, const Grid *grid);

typedef struct {
    Injection injection;
    int64_t targets;
    double *table, *host_table; /* [step][source], for `batch` steps */
    int batch;
    bool endless;
} Currents;

Status currents_create(Currents *currents, const Stage *stage, Error *error);
/* Adds the currents of the step that has just been swept. */
void currents_inject(Currents *currents, const Stage *stage);
void currents_destroy(Currents *currents);

#endif
