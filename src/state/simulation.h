/* A simulation as its sources and monitors see it. */
#ifndef FDTD_STATE_SIMULATION_H
#define FDTD_STATE_SIMULATION_H

#include "state/plan.h"

#include <complex.h>

typedef struct Wave Wave;
typedef struct Network Network;

/* What the energy left in the domain may still do to a spectrum. All are in steps. */
typedef struct {
    double lifetime; /* of its amplitude: a steady change of the spectrum may go on this long */
    double echo;     /* it may stay away from a monitor this long, and then come back */
    double hidden; /* the lifetime of a sharp resonance, if there is still energy enough for one */
} Outlook;

/* Weights for the last frames of each of a round's frequencies. They end its Fourier series in such
 * a way that the sum is that of the endless one (simulation/ring_down.c). */
typedef struct {
    int64_t first, length;   /* in frames; those before have a weight of 1, and those after of 0 */
    double complex *weights; /* [frequency][length] */
    double *error;           /* that it leaves at each, relative to the spectra; may be infinite */
} Taper;

enum { MOST_BLENDED = 12 };

/* A frequency that has had no round is a weighted sum of some that have (simulation/band_rounds.c).
 */
typedef struct {
    double complex weight[MOST_BLENDED];
    int from[MOST_BLENDED];
    int64_t count;
} Blend;

/* The check of itself that the run has passed least well (recording/audit.h). */
typedef struct {
    double residual;
    char check[2 * NAME_BYTES]; /* "result: law", or empty if none has been made */
} Audit;

/* The handle of fdtd.h holds this, and the sources and monitors themselves. */
typedef struct {
    const Plan *plan;
    const Scene *scene; /* the plan's, as are the next three */
    const Grid *grid;
    const Placement *placement;
    const Grid *stepped; /* the part of the grid that the model holds */
    Grid device_grid;    /* the whole, with its planes in the back end's memory */

    Comm *comm;
    Partition partition;
    Backend *backend;
    Halo *halo;
    Model model;

    Excitation excitation; /* of the present round */
    int64_t step;          /* E is at this step, and H half a step before it */
    int64_t last_step;     /* the last to report; it falls when the round stops early */
    int64_t quiet_step;    /* from which every source has ended, or is steady */
    int64_t frame_steps;   /* from one frame of the DFTs to the next */
    bool ended;            /* the round has stopped, and has taken its extra steps */
    bool cut_short;        /* it was ended by an interruption */
    Outlook outlook;       /* at the latest reading of the energy */
    const Taper *taper;    /* null until one is adopted */
    const Blend *blends;   /* of each frequency, or null; one with no terms has had a round */
    const Wave *incident;  /* the first source, if it is a plane wave */

    Network *network;
    Warnings *warnings;
    Audit *audit;
    const char *folder; /* to which snapshots stream; null if this rank writes nothing */
} Simulation;

/* The latest step at which both E and H are known. */
CELL_FN int64_t simulation_reported_step(const Simulation *sim)
{
    return sim->ended ? sim->last_step : MAX(sim->step - EXTRA_STEPS, 0);
}

CELL_FN double complex taper_weight(const Taper *taper, int f, int64_t frame)
{
    const int64_t n = frame - taper->first;
    return n < 0 ? 1 : n < taper->length ? taper->weights[f * taper->length + n] : 0;
}

/* Null if the frequency has had a round, or is still to. */
CELL_FN const Blend *simulation_blend(const Simulation *sim, int f)
{
    return sim->blends && sim->blends[f].count > 0 ? &sim->blends[f] : NULL;
}

/* What a stored 1 of a component is in SI units, and their name. */
CELL_FN double simulation_unit(const Simulation *sim, int component)
{
    return component < 3 ? sim->plan->scale : sim->plan->scale / ETA0;
}

CELL_FN const char *component_units(int component)
{
    return component < 3 ? "V/m" : "A/m";
}

#endif
