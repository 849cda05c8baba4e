/* What the far-field monitor shares with its transpose. */
#ifndef FDTD_MONITORS_FAR_FIELD_H
#define FDTD_MONITORS_FAR_FIELD_H

#include "recording/radiation.h"
#include "recording/transpose.h"

/* A pattern's spectra. */
enum { POWER, THROUGH, BELOW, ABOVE, ECHO, ECHO_THETA, ECHO_PHI, SPECTRA };

typedef struct {
    const Recording *recording;
    const Simulation *sim;
    Layers layers;
    Radiator radiator;
    int64_t count; /* of the monitor's directions; with a plane wave, one more follows */
    Direction *directions;
    double complex *batch;    /* as radiator_sum gives them */
    double complex *field[2]; /* along theta and phi, [frequency][direction] */
    double *pattern;
    double *spectrum[SPECTRA];
} Pattern;

int64_t pattern_direction_count(const Monitor *monitor);
Direction pattern_direction(const Monitor *monitor, int64_t n);
/* Behind a ground plane, or the monitor's own plane. Directions along one count as in front. */
bool pattern_hides(const Monitor *monitor, const Domain *domain, const double way[3]);
/* How many copies of the simulated part the surface holds: all that the mirrors make or, with
 * `only_real`, those that are not images in a ground plane. */
double pattern_copies(const Monitor *monitor, const Grid *grid, bool only_real);
/* Whether the power is summed from the pattern, and is not simply what crosses the surface. */
bool pattern_has_sides(const Pattern *w);
/* The part of what crosses the whole surface that is real. */
double pattern_unmirrored(const Pattern *w);
/* What the sum over one side of the layers is multiplied by; zero if it has none. Sets whether it
 * is part of the power. */
double pattern_side_scale(const Pattern *w, int side, bool *radiated);
/* Of the plane wave, in watts a square metre. */
double pattern_incident_intensity(const Simulation *sim, int f);
Direction pattern_echo_direction(const Scene *scene);

Status pattern_transpose(const Transposition *t, Error *error);

#endif
