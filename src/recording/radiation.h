/* The field far from a Huygens surface, by reciprocity. Its part along a unit vector e is
 *
 *     r E exp(-i k r) = i k0 mu / (4 pi) times the sum of J . E' - M . H',
 *
 * where E' and H' are the fields of a plane wave that comes in from that direction with its E along
 * e, and with all that the layers make of it. In 2D sqrt(r) takes the place of r. */
#ifndef FDTD_RECORDING_RADIATION_H
#define FDTD_RECORDING_RADIATION_H

#include "recording/condenser.h"
#include "recording/huygens.h"

/* Unit vectors on the user's axes: the direction, and two across it. */
typedef struct {
    double frame[3][3];
} Direction;

/* The currents of some frequencies, on the device. */
typedef struct {
    const Recording *recording;
    const Simulation *sim;
    const Layers *layers;
    int most;         /* frequencies that it holds at a time */
    int first, count; /* those that it has */
    Condenser condenser;
    Complex *values;
    Stretch *stretches; /* of the normal, for which the patches' samples stand */
    int stretch_count, patch_profile[2 * MOST_PAIRS];
} Radiator;

/* For sums over about so many directions. Destroy it also after a failure. */
Status radiator_create(Radiator *radiator, const Recording *recording, const Simulation *sim,
                       const Layers *layers, int64_t directions, Error *error);
void radiator_destroy(Radiator *radiator);
/* Takes as many frequencies as it holds, from `first` on, and sets power[f] as huygens_read does.
 */
Status radiator_load(Radiator *radiator, int first, double complex *room, double *power,
                     Error *error);
/* The half-space in which a direction lies, or null if no wave gets far in it. */
const Layer *radiator_medium(const Radiator *radiator, const Direction *direction);
/* For `count` of its frequencies from `first` on, gives [frequency][direction][2]: the fields along
 * the two vectors across each direction, in volts. */
Status radiator_sum(const Radiator *radiator, int first, int count, const Direction *directions,
                    int64_t direction_count, double complex *fields, Error *error);
/* Its transpose at one frequency (recording/transpose.h): from the weights of the fields, adds to
 * those of the currents. */
Status radiator_transpose(const Radiator *radiator, int f, const Direction *directions,
                          int64_t count, const double complex *by, double complex *weights,
                          Error *error);
/* What |r E|^2 is multiplied by to give watts a steradian, or in 2D a radian. */
double radiated_intensity(const Layer *medium, double frequency);

/* hemisphere.c. The power that goes into the half-space on one side of the layers, at one of the
 * radiator's frequencies. */
Status hemisphere_power(const Radiator *radiator, int f, int side, double *power, Error *error);
/* Adds `by` times its transpose to the weights of the currents. */
Status hemisphere_transpose(const Radiator *radiator, int f, int side, double by,
                            double complex *weights, Error *error);

#endif
