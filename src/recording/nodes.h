/* Seen from afar, a Green function varies slowly across a face. So the face's currents can be moved
 * to a few Chebyshev points, by the transpose of interpolating from those. */
#ifndef FDTD_RECORDING_NODES_H
#define FDTD_RECORDING_NODES_H

#include "grid/axis.h"

#include <complex.h>

/* So many Chebyshev points, between two places in metres. */
typedef struct {
    double low, high;
    int count;
} NodeSpan;

double node_position(const NodeSpan *span, int n);
/* Sets what each point takes of the samples from index `first` on, as [point][sample]. */
void nodes_weigh(double *weight, const NodeSpan *span, const Axis *axis, double first, int samples);

/* The points of a face along one of its axes, and what each takes of each sample. */
typedef struct {
    int count, samples;
    double *at;     /* in metres */
    double *weight; /* [point][sample]; null if the points are the samples */
} Nodes;

/* For the samples from index `first` on, a wave number k and a least distance. Returns false if
 * memory is out; destroy them also then. */
bool nodes_create(Nodes *nodes, const Axis *axis, double first, int samples, double k,
                  double distance);
void nodes_destroy(Nodes *nodes);
/* From [row][sample] to [point][row]. */
void nodes_gather(const Nodes *nodes, int rows, const double complex *from, double complex *to);

#endif
