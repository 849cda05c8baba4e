/* A trend is a monitor's spectra at the latest three checks of convergence. From them it estimates
 * the residual: the relative error that stopping now would leave. */
#ifndef FDTD_RECORDING_TREND_H
#define FDTD_RECORDING_TREND_H

#include "checkpoint/checkpoint.h"
#include "sources/sources.h"

/* A run of fixed length is checked this many times at its end. */
enum { CLOSING_CHECKS = 32 };

/* Of one group of columns at one frequency. The first two are relative to the spectrum. */
typedef struct {
    double residual; /* from the spectra alone; NaN where there is no signal */
    double drift;    /* the part of the change in one step that has the frequency's own phase */
    double tapered;  /* the size of that part in the last whole block, or infinity */
    int64_t calm;    /* steps for which the residual has been within the tolerance */
} Verdict;

typedef struct {
    int count; /* of frequencies */
    int64_t columns;
    int64_t width;         /* this many columns in a row form a group, which is judged as one */
    double complex *at[3]; /* [column][frequency], newest first */
    double complex *drive; /* what each frequency's sums were last divided by */
    bool *driven;          /* whether the source is strong enough at a frequency to divide by */
    Verdict *verdicts;     /* [group][frequency] */
    double least_size;     /* errors are relative to no less than this */
    double largest_port;   /* if it is a port's: the RMS of the largest port's spectra */
    double incident;       /* the RMS of what has been subtracted from the columns */

    /* The spectra and their changes are also averaged under a taper, over blocks of checks. These
     * are the sums of the present block, and the mean spectra of the last whole one. */
    double complex *spectrum_sums, *change_sums, *means;
    struct {
        int64_t checks; /* since the sources ended */
        int64_t first, length;
        double centre; /* of the last whole block */
    } block;
} Trend;

/* For the simulation's round. Any earlier trend must be destroyed first. */
Status trend_create(Trend *trend, const Simulation *sim, int64_t columns, int64_t width,
                    Error *error);
void trend_destroy(Trend *trend);
void trend_checkpoint(Trend *trend, Checkpoint *checkpoint);
/* Makes room for the newest spectra, and returns it. */
double complex *trend_advance(Trend *trend);
/* What to divide a frequency's sums by, given the waveform's own sum. Sets `drive` and `driven`. */
double complex trend_drive(Trend *trend, const Simulation *sim, int f, double complex waveform_sum);
/* Sets the verdicts, once the newest spectra have been filled in. They are those of `step`, and the
 * checks must be evenly spaced, `span` steps apart. */
void trend_judge(Trend *trend, const Simulation *sim, int64_t step, int64_t span);
/* The largest relative error that stopping now would leave, or NaN if there is no signal. */
double trend_residual(const Trend *trend, const Simulation *sim);
/* The size of a group's newest spectra where it is largest. */
double trend_peak(const Trend *trend, int64_t group);
/* What a group's errors are relative to, if its samples' spectra have this RMS, and that peak. */
double trend_scale(const Trend *trend, int64_t group, int f, double rms, double peak);
/* Whether a group's spectrum is to be summed under the simulation's taper. */
bool trend_is_tapered(const Trend *trend, const Simulation *sim, int64_t group, int f);
bool trend_has_converged(const Trend *trend, const Simulation *sim, int64_t group, int f);
/* The steps between the closing checks of a run whose length is fixed, and how many steps before
 * its end they begin. */
int64_t trend_closing_span(const Simulation *sim);
int64_t trend_closing_steps(const Simulation *sim);

/* Warns of frequencies that are too weakly driven, or else have not converged. Returns whether it
 * did, so that one warning can serve for many monitors. */
bool warn_unconverged(const Simulation *sim, const Monitor *monitor, const uint8_t *converged,
                      const bool *driven);

#endif
