/* The means that subpixel smoothing needs: of the material constants along a cell's edges and over
 * its faces. */
#ifndef FDTD_GEOMETRY_AVERAGE_H
#define FDTD_GEOMETRY_AVERAGE_H

#include "geometry/normals.h"

#include <string.h>

/* A face that a curved surface cuts is integrated along this many lines, exactly along each. */
enum { LINES_PER_FACE = 12 };

enum { MOST_SHARES = 4 };

/* The media that have memory (poles or conductivity), and the fraction of each. Any further one is
 * counted as the last. */
typedef struct {
    uint32_t medium[MOST_SHARES];
    double share[MOST_SHARES];
} MediaShares;

/* Returns the slot that the medium was counted in. */
CELL_FN int blend_add(MediaShares *blend, uint32_t medium, double share)
{
    int n = 0;
    while (n < MOST_SHARES - 1 && blend->medium[n] != 0 && blend->medium[n] != medium)
        n++;
    blend->medium[n] = blend->medium[n] ? blend->medium[n] : medium;
    blend->share[n] += share;
    return n;
}

/* The mean of the complex eps at the centre of the band (or of mu, for H), and that of its inverse.
 * Metal is left out, and eps includes conductivity but not poles. */
typedef struct {
    int component;
    double centre_phase; /* the centre of the band in radians per step */
    double measure;      /* the total weight of what was averaged */
    Complex direct, inverse;
    double plain_inverse;   /* the part of the inverse from media that have no memory */
    MediaShares blend;      /* the media that have memory */
    double least, most;     /* of Re eps + Im eps */
    uint32_t medium;        /* the last one met, as in Sample.medium; PEC if none was */
    uint32_t inhomogeneous; /* an inhomogeneous medium that was met, or zero */
    bool mixed, dispersive;
} Mean;

CELL_FN Mean mean_of_nothing(int component, double centre_phase)
{
    Mean mean;
    memset(&mean, 0, sizeof mean);
    mean.component = component;
    mean.centre_phase = centre_phase;
    mean.least = INFINITY;
    return mean;
}

/* Turns the sums into means. */
CELL_FN void mean_finish(Mean *mean)
{
    if (mean->measure == 0)
        return;
    mean->direct.re /= mean->measure;
    mean->direct.im /= mean->measure;
    mean->inverse.re /= mean->measure;
    mean->inverse.im /= mean->measure;
    mean->plain_inverse /= mean->measure;
    for (int n = 0; n < MOST_SHARES; n++)
        mean->blend.share[n] /= mean->measure;
}

SETUP_FN void mean_add(Mean *mean, const Nearby *nearby, const Matter *matter, double measure)
{
    const Medium *medium = &nearby->geometry->media[nearby_medium(nearby, matter->material)];
    const bool electric = mean->component < 3;
    const uint32_t same = electric ? medium->same : medium->alike[FIELD_H];
    if (same == MATERIAL_PEC)
        return;
    double own[2] = {medium->mu[mean->component % 3], 0};
    if (electric)
        matter_values(nearby, matter, mean->component, own);
    const Complex value = {own[0], own[1] / mean->centre_phase}, inverse = complex_inverse(value);
    mean->measure += measure;
    mean->direct.re += measure * value.re;
    mean->direct.im += measure * value.im;
    mean->inverse.re += measure * inverse.re;
    mean->inverse.im += measure * inverse.im;
    mean->mixed |= mean->medium != MATERIAL_PEC && mean->medium != same;
    mean->medium = same;
    if (!electric)
        return;
    if (medium_has_memory(medium))
        blend_add(&mean->blend, same, measure);
    else
        mean->plain_inverse += measure / value.re;
    mean->least = fmin(mean->least, value.re + value.im);
    mean->most = fmax(mean->most, value.re + value.im);
    mean->inhomogeneous = medium->inhomogeneous ? same : mean->inhomogeneous;
    mean->dispersive |= medium->dispersive;
}

/* Adds a finished mean to sums. */
CELL_FN void mean_add_mean(Mean *mean, const Mean *part, double measure)
{
    mean->measure += measure;
    mean->direct.re += measure * part->direct.re;
    mean->direct.im += measure * part->direct.im;
    mean->inverse.re += measure * part->inverse.re;
    mean->inverse.im += measure * part->inverse.im;
    mean->plain_inverse += measure * part->plain_inverse;
    for (int n = 0; n < MOST_SHARES && part->blend.medium[n]; n++)
        blend_add(&mean->blend, part->blend.medium[n], measure * part->blend.share[n]);
    mean->least = fmin(mean->least, part->least);
    mean->most = fmax(mean->most, part->most);
    mean->mixed |= part->mixed || (mean->medium != MATERIAL_PEC && mean->medium != part->medium);
    mean->medium = part->medium;
    mean->dispersive |= part->dispersive;
}

/* Adds the line from the point to `to`, along an axis. */
SETUP_FN void mean_add_line(Mean *mean, const Nearby *nearby, const double from[3], int along,
                            double to, double area)
{
    double point[3] = {from[0], from[1], from[2]};
    while (point[along] < to - TIE) {
        Matter matter;
        const double next = nearby_stretch(nearby, point, along, to, &matter);
        mean_add(mean, nearby, &matter, area * next);
        point[along] += next;
    }
}

/* The next place past `from` where a body starts or ends along an axis, or else `to`. */
CELL_FN double next_bound(const Nearby *nearby, int axis, double from, double to)
{
    for (int n = 0; n < nearby->count; n++) {
        const Shape *shape = &nearby_body(nearby, n)->shape;
        const double bound = shape->low[axis] > from + TIE ? shape->low[axis] : shape->high[axis];
        if (bound > from + TIE && bound < to - TIE)
            to = bound;
    }
    return to;
}

/* The mean over a box around the point of a Nearby. The box is a cell long on axis `along`, and
 * also on `across` unless that is -1. On the other axes it is very thin but not flat, so that it
 * takes in both sides of an interface that the point lies on. */
SETUP_FN Mean mean_over(const Nearby *nearby, int component, double centre_phase,
                        const double point[3], int along, int across)
{
    const int u = across < 0 ? (along + 1) % 3 : across, v = 3 - along - u;
    const int lines = across >= 0 && nearby->curved ? LINES_PER_FACE : 1;
    double low[3], high[3], at[3] = {0, 0, 0};
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &nearby->geometry->grid.axis[a];
        const bool spans = a == along || a == across;
        low[a] = spans ? axis_confine(axis, axis_bound(axis, nearby->index[a] - 0.5))
                       : axis_confine(axis, point[a] - HAIR / 100);
        high[a] = spans ? axis_confine(axis, axis_bound(axis, nearby->index[a] + 0.5))
                        : axis_confine(axis, point[a] + HAIR / 100);
        if (low[a] == high[a]) {
            low[a] -= HAIR / 100;
            high[a] += HAIR / 100;
        }
    }
    Mean mean = mean_of_nothing(component, centre_phase);
    at[along] = low[along];
    double v0 = low[v];
    while (v0 < high[v]) {
        const double v1 = next_bound(nearby, v, v0, high[v]);
        double u0 = low[u];
        at[v] = (v0 + v1) / 2;
        while (u0 < high[u]) {
            const double u1 = next_bound(nearby, u, u0, high[u]);
            for (int line = 0; line < lines; line++) {
                at[u] = u0 + (u1 - u0) * (line + 0.5) / lines;
                mean_add_line(&mean, nearby, at, along, high[along], (u1 - u0) * (v1 - v0));
            }
            u0 = u1;
        }
        v0 = v1;
    }
    mean_finish(&mean);
    return mean;
}

#endif
