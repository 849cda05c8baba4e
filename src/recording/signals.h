/* Time signals: weighted sums of the fields at every step, such as the six components at some
 * points. Each is a column of the history. One pass a step gathers them all, and they come to the
 * host in batches. */
#ifndef FDTD_RECORDING_SIGNALS_H
#define FDTD_RECORDING_SIGNALS_H

#include "recording/history.h"
#include "recording/recorder.h"

#include <complex.h>

typedef struct {
    Gather gather;
    int64_t *group_start; /* of each column */
    double *ring, *host_ring;
    int batch, waiting;
    int64_t columns; /* of each part of the fields, real or imaginary */
    bool reads_halo;
    bool magnetic;   /* the last three of every six are of H */
    History history; /* [step][part][point][component] as stored, so H is half a step early */
} Signals;

/* MonitorType.read and plan for a monitor at a point. */
void point_read(Reader *r, Setting *item, Monitor *monitor);
Status point_plan(MonitorPlan *point, Plan *plan, Error *error);

/* At the positions of the monitors of a type. */
Status signals_create(Signals *signals, const Simulation *sim, const MonitorType *type,
                      Error *error);
/* Signals that are any weighted sums of E: column n has the taps of request n in the list. */
Status signals_of_taps(Signals *signals, const Simulation *sim, const TapList *list, int64_t count,
                       Error *error);
/* Forgets all but step zero. */
void signals_restart(Signals *signals);
Status signals_observe(Signals *signals, const Simulation *sim, Error *error);
/* Adds the present values to those of the next row. It needs Gather.partial. */
void signals_add_to_next(Signals *signals, const Simulation *sim);
/* Brings the history up to the simulation's step. */
Status signals_flush(Signals *signals, const Simulation *sim, Error *error);
/* A column's value at a whole step, to which H is interpolated. The step must be at least
 * EXTRA_STEPS before the end of the history. */
double complex signals_value(const Signals *signals, int64_t step, int64_t column);
Status signals_checkpoint(Signals *signals, const Simulation *sim, Checkpoint *checkpoint,
                          Error *error);
void signals_destroy(Signals *signals);

#endif
