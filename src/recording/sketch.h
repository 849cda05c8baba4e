/* A sketch is a few signals that stand for the whole field and for each monitor, kept on the host
 * at every frame. */
#ifndef FDTD_RECORDING_SKETCH_H
#define FDTD_RECORDING_SKETCH_H

#include "recording/capon.h"
#include "recording/signals.h"
#include "recording/trend.h"

/* The first columns are sums of samples from all over the domain with random signs, so the sum of
 * their squares follows the energy, wherever it is. Filters are fitted to FITTED_COLUMNS of them,
 * and tried on TRIED_COLUMNS others. */
enum { FITTED_COLUMNS = 96, TRIED_COLUMNS = 32, FIELD_COLUMNS = FITTED_COLUMNS + TRIED_COLUMNS };

/* The other columns are single samples, called witnesses. A panel is those of one monitor, which
 * stand for one group of its trend. */
typedef struct {
    int64_t first, count; /* of the columns */
    const Trend *trend;
    int64_t group;
} Panel;

struct Sketch {
    TapList taps; /* one request for each sum that the device gathers */
    int64_t requests, room;
    int64_t scattered; /* the first so many requests make the field's columns */
    Panel *panels;
    int64_t panel_count;
    bool out_of_memory;

    Signals signals;
    int64_t columns;
    /* A frame is the sum of so many readings, which are `stride` steps apart and end with its last
     * step. */
    int64_t readings, stride;
    double *last; /* the columns at the latest frame */
    History
        changes; /* [frame][part][column]: since the frame before, so a static field is absent */
    int64_t first_frame; /* of those; frame n is at step (n + 1) times Simulation.frame_steps */
};

/* In this order: the field's samples, each panel and its witnesses, and then the upload. */
void sketch_scatter(Sketch *sketch, const Simulation *sim);
void sketch_add_panel(Sketch *sketch, const Trend *trend, int64_t group);
/* The sample that is nearest to a point, which is in indices on the grid's axes. */
void sketch_add_witness(Sketch *sketch, const Simulation *sim, int component,
                        const double index[3]);
Status sketch_upload(Sketch *sketch, const Simulation *sim, Error *error);

/* After every step. */
Status sketch_observe(Sketch *sketch, const Simulation *sim, Error *error);
/* Brings `changes` up to the latest frame. */
Status sketch_flush(Sketch *sketch, const Simulation *sim, Error *error);
/* What the sum over a frame's readings does to a wave that turns by so many radians a step. */
double complex sketch_gain(const Sketch *sketch, double radians);
/* The changes from one frame and one column on. */
Frames sketch_frames(const Sketch *sketch, int64_t frame, int64_t column);
void sketch_forget_before(Sketch *sketch, int64_t frame);
Status sketch_checkpoint(Sketch *sketch, const Simulation *sim, Checkpoint *checkpoint,
                         Error *error);
void sketch_destroy(Sketch *sketch, Backend *backend);

#endif
