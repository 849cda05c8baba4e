/* What a monitor would record with another port driven, from what its counterpart under a symmetry
 * has recorded (state/plan.h). */
#ifndef FDTD_RECORDING_IMAGE_H
#define FDTD_RECORDING_IMAGE_H

#include "recording/dft.h"

/* The same symmetry, on the grid's axes. */
Symmetry symmetry_on_grid(const Symmetry *symmetry, const Grid *grid);
/* Where such a one takes a point that is given by its indices. */
void symmetry_index(const Symmetry *on_grid, const Grid *grid, const double from[3], double to[3]);

/* Recorder.maps, for monitors that have a position or measure the whole domain, and for those that
 * dft_recorder serves. */
bool monitor_maps_place(const Plan *plan, const Image *image, const MonitorPlan *from,
                        const MonitorPlan *onto);
bool monitor_maps_patches(const Plan *plan, const Image *image, const MonitorPlan *from,
                          const MonitorPlan *onto);

/* The number of the monitor of the round that has recorded this one's fields: its own, unless the
 * excitation is an image. */
int monitor_original(const Simulation *sim, const MonitorPlan *monitor);
/* Likewise for a component on the user's axes, with the sign that it takes. */
int component_original(const Simulation *sim, int component, int *sign);
/* As recording_read, for a recording that has an original. */
Status recording_read_image(const Recording *recording, const Simulation *sim, int f,
                            double complex *values, Error *error);

#endif
