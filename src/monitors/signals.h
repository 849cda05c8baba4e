/* The six components at some points, at every whole step. All points share one launch a step, and
 * the samples come to the host in batches. */
#ifndef FDTD_MONITORS_SIGNALS_H
#define FDTD_MONITORS_SIGNALS_H

#include "fdtd/stage.h"
#include "monitors/history.h"

typedef struct {
    Gather gather;
    int64_t *group_start; /* of each column */
    double *ring, *host_ring;
    int batch, waiting;
    History history; /* [step][point][component] as stored, so H is half a step early */
} Signals;

/* The requests are the six components of each point in turn. */
Status signals_create(Signals *signals, const Stage *stage, const TapRequest *requests,
                      int64_t count, Error *error);
Status signals_observe(Signals *signals, const Stage *stage, Error *error);
/* Brings the history up to the stage's step. */
Status signals_flush(Signals *signals, const Stage *stage, Error *error);
/* At a step that is at least EXTRA_STEPS before the end of the history. */
double signals_value(const Signals *signals, int64_t step, int64_t column);
void signals_destroy(Signals *signals);

#endif
