/* A type of monitor: one file in monitors/ that defines a MonitorType, and one row of the table in
 * monitors/monitors.c. Its recorder samples the fields as the simulation steps. */
#ifndef FDTD_RECORDING_RECORDER_H
#define FDTD_RECORDING_RECORDER_H

#include "checkpoint/checkpoint.h"
#include "core/results.h"
#include "input/reader.h"
#include "state/simulation.h"

#include <complex.h>

/* In bytes. */
typedef struct {
    double device, host, disk;
    double distributed; /* more on the device, of which each rank holds its part */
} Needs;

typedef struct Sketch Sketch;

/* A recorder samples the fields for all of a round's monitors that name it, so that they can share
 * passes. Only `create`, `observe`, `result` and `checkpoint` are required. */
typedef struct {
    void (*add_needs)(Needs *needs, const Plan *plan, const MonitorPlan *monitor, int64_t steps);
    /* Whether one monitor records the images of all that another of its type does. `result` must
     * then heed Excitation.image. Without this, every port that is driven is stepped. */
    bool (*maps)(const Plan *plan, const Image *image, const MonitorPlan *from,
                 const MonitorPlan *onto);
    size_t state_bytes; /* the state starts as zeros */
    Status (*create)(void *state, const Simulation *sim, Error *error);
    /* Before each round. A recorder that has none takes part in the final round alone. */
    Status (*begin)(void *state, const Simulation *sim, Error *error);
    /* After every step, including the EXTRA_STEPS at the end. */
    Status (*observe)(void *state, const Simulation *sim, Error *error);
    /* At the end of each window: the relative error that stopping now would leave, or NaN if there
     * is no signal to judge by. */
    Status (*assess)(void *state, const Simulation *sim, double *residual, Error *error);
    /* After `begin`, if its results are spectra that a taper finishes: adds their panels. */
    void (*witness)(void *state, const Simulation *sim, Sketch *sketch);
    /* When the simulation has adopted a taper. */
    void (*taper)(void *state, const Simulation *sim);
    /* Brings what `result` reads up to the present step, on every rank. That is done when a round
     * has ended, and also before results are read within one; it must then change nothing that
     * later steps depend on. */
    Status (*conclude)(void *state, const Simulation *sim, Error *error);
    /* On the root, after the final round has been concluded: warns of what is amiss. */
    Status (*finish)(void *state, const Simulation *sim, Error *error);
    /* On the root. */
    Status (*result)(void *state, const Simulation *sim, const MonitorPlan *monitor,
                     Results *results, Error *error);
    /* Called on every rank. The others call it at once, and in it send the root what `result` asks
     * for. The root calls it when it has read all that it wants, which releases them. */
    Status (*serve)(void *state, const Simulation *sim, Error *error);
    /* Names all that a checkpoint must hold. Restoring follows `begin`. */
    Status (*checkpoint)(void *state, const Simulation *sim, Checkpoint *checkpoint, Error *error);
    /* Finishes what other threads are writing. */
    Status (*settle)(void *state, Error *error);
    void (*destroy)(void *state);
} Recorder;

typedef struct Recording Recording;
typedef struct Transposition Transposition;

/* A type with no name is not for configs. */
struct MonitorType {
    const char *name, *keys;
    /* Keys of its own. Those that several types share are read for it: name, min, max,
     * stride, fields and every. May be null, as may the next. */
    void (*read)(Reader *r, Setting *item, Monitor *monitor);
    /* Refuses what the type cannot measure, and settles its box or its mode. */
    Status (*plan)(MonitorPlan *monitor, Plan *plan, Error *error);
    const Recorder *recorder;
    bool streams; /* it writes a series of files while the run steps, and none at the end */
    bool in_time; /* it has results in time alone */
                  /* Writes a file in another format, from the same results. May be null. */
    Status (*write_beside)(const char *folder, const Results *results, Error *error);

    /* For gradients (recording/transpose.h): the datasets that have one, or null, and their
     * transpose. It is `linear` if that never reads the recording. */
    const char *differentiable;
    Status (*transpose)(const Transposition *t, Error *error);
    bool linear;
    /* Unless it has patches: lists what it reads, if given room, and returns how many those are. */
    int64_t (*readings)(const Plan *plan, const Monitor *monitor, TapRequest *requests);

    /* The rest is for the types that dft_recorder serves. This adds the patches to sample, and
     * returns false if memory is out. */
    bool (*patches)(Recording *recording, const Plan *plan);
    /* As Recorder.conclude, on the root. May be null. */
    Status (*conclude)(const Recording *recording, const Simulation *sim, Error *error);
    /* The axis f is there already. `room` holds twice the samples. */
    Status (*result)(const Recording *recording, const Simulation *sim, Results *results,
                     double complex *room, Error *error);
};

/* A loop over the round's monitors of one type. */
#define EACH_MONITOR(own, sim, of_type)                                                 \
    for (const MonitorPlan *each_ = (sim)->excitation.monitors;                         \
         each_ < (sim)->excitation.monitors + (sim)->excitation.monitor_count; each_++) \
        for (const Monitor *(own) = &each_->monitor; (own) && (own)->type == (of_type); \
             (own) = NULL)

#define REFUSE_MONITOR(format, ...)                                                           \
    error_input(error, scene->path, monitor->line, "monitors: \"%s\" " format, monitor->name, \
                ##__VA_ARGS__)

/* How many of the round's monitors are of this type. */
int monitor_count(const Simulation *sim, const MonitorType *type);
/* The steps between the frames of a round's DFTs. */
int64_t frame_steps(const Plan *plan, const Excitation *excitation);
/* The steps between the sketch's readings, which divide such a frame. */
int64_t reading_steps(const Plan *plan, int64_t frame);
/* One number, or { min; max; points; }. What is left out is `usual`, which may be REQUIRED. */
Spaced spaced_read(Reader *r, Setting *item, const char *key, Spaced usual);
double spaced_at(const Spaced *range, int64_t n);
/* Adds it as an axis. */
void results_spaced(Results *results, const char *name, const Spaced *range, const char *units);
/* In radians a step, for frequency f of the round. */
double round_turning(const Simulation *sim, int f);
/* Adds a signal's values, at the steps from `first` on, to its sums at the round's frequencies. */
void add_to_spectrum(const Simulation *sim, const double complex *values, int count, int64_t first,
                     double complex *sums);
/* The blend of a spectrum whose values are so many bytes apart. */
double complex blend_value(const Blend *blend, const double complex *spectrum, size_t stride);
int monitor_field_count(const Monitor *monitor);
/* The axis f, and `converged` along it. */
void results_frequencies(Results *results, const Scene *scene, const uint8_t *converged);

#endif
