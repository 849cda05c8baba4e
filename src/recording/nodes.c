#include "recording/nodes.h"

#include <stdlib.h>

/* The points leave an error of about exp(-DECAY). */
#define DECAY 12.0

double node_position(const NodeSpan *span, int n)
{
    return span->low + (span->high - span->low) / 2 * (1 - cos(PI * (n + 0.5) / span->count));
}

/* The barycentric formula (Berrut and Trefethen, SIAM Review 46, 501, 2004). */
void nodes_weigh(double *weight, const NodeSpan *span, const Axis *axis, double first, int samples)
{
    for (int s = 0; s < samples; s++) {
        double sum = 0;
        for (int n = 0; n < span->count; n++) {
            const double apart =
                (axis_metres(axis, first + s) - node_position(span, n)) / (span->high - span->low);
            sum += weight[(int64_t)n * samples + s] = (n % 2 ? -1 : 1) *
                                                      sin(PI * (n + 0.5) / span->count) /
                                                      (apart == 0 ? 1e-100 : apart);
        }
        for (int n = 0; n < span->count; n++)
            weight[(int64_t)n * samples + s] /= sum;
    }
}

/* At a distance d, what varies across the face as exp(i q x) is down by exp(-d sqrt(q^2 - k^2)). A
 * polynomial follows that over a length L if its degree is a little over q L / 2. */
bool nodes_create(Nodes *nodes, const Axis *axis, double first, int samples, double k,
                  double distance)
{
    const double low = axis_metres(axis, first), high = axis_metres(axis, first + samples - 1);
    const double degree = hypot(k, DECAY / distance) * (high - low) / 2;
    const int count = (int)fmin(samples, ceil(degree + 3 * cbrt(degree) + 4));
    const NodeSpan span = {low, high, count};
    *nodes =
        (Nodes){count, samples, calloc((size_t)count, sizeof(double)),
                count < samples ? calloc((size_t)count * (size_t)samples, sizeof(double)) : NULL};
    if (!nodes->at || (count < samples && !nodes->weight))
        return false;
    for (int n = 0; n < count; n++)
        nodes->at[n] = nodes->weight ? node_position(&span, n) : axis_metres(axis, first + n);
    if (nodes->weight)
        nodes_weigh(nodes->weight, &span, axis, first, samples);
    return true;
}

void nodes_destroy(Nodes *nodes)
{
    free(nodes->at);
    free(nodes->weight);
}

void nodes_gather(const Nodes *nodes, int rows, const double complex *from, double complex *to)
{
#pragma omp parallel for if ((int64_t)nodes->count * rows * nodes->samples > 1000000)
    for (int64_t n = 0; n < (int64_t)nodes->count * rows; n++) {
        const double complex *row = from + n % rows * nodes->samples;
        double complex sum = nodes->weight ? 0 : row[n / rows];
        for (int s = 0; s < nodes->samples && nodes->weight; s++)
            sum += nodes->weight[n / rows * nodes->samples + s] * row[s];
        to[n] = sum;
    }
}
