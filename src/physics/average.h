/* Means of the material constants along a cell's edges and over its faces. */
#ifndef FDTD_PHYSICS_AVERAGE_H
#define FDTD_PHYSICS_AVERAGE_H

#include "physics/geometry.h"

/* Lines laid across a face that a curved surface cuts. Along each the integral is exact. */
enum { LINES_PER_FACE = 12 };

typedef struct {
    double re, im;
} Complex;

CELL_FN Complex complex_inverse(Complex z)
{
    const double norm = z.re * z.re + z.im * z.im;
    const Complex inverse = {z.re / norm, -z.im / norm};
    return inverse;
}

/* The mean of the complex eps at the centre of the band (or of mu, for H), and of its inverse.
 * Metal is left out. */
typedef struct {
    int field;
    double centre_phase; /* the centre of the band in radians per step */
    double measure;
    Complex direct, inverse;
    uint32_t medium; /* the last one met, as Medium.alike; PEC if none was */
    bool mixed;
} Mean;

CELL_FN void mean_add(Mean *mean, const Medium *medium, double measure)
{
    const uint32_t alike = medium->alike[mean->field];
    if (alike == MATERIAL_PEC)
        return;
    const bool electric = mean->field == FIELD_E;
    const Complex value = {electric ? medium->eps : medium->mu,
                           electric ? medium->loss / mean->centre_phase : 0};
    const Complex inverse = complex_inverse(value);
    mean->measure += measure;
    mean->direct.re += measure * value.re;
    mean->direct.im += measure * value.im;
    mean->inverse.re += measure * inverse.re;
    mean->inverse.im += measure * inverse.im;
    mean->mixed |= mean->medium != MATERIAL_PEC && mean->medium != alike;
    mean->medium = alike;
}

/* Adds the line through the point, from `from` to `to` along an axis. */
SETUP_FN void mean_add_line(Mean *mean, const Nearby *nearby, const double point[3], int along,
                            double from, double to, double area)
{
    while (from < to - TIE) {
        uint32_t material = nearby->beneath;
        double next = to, span[2];
        for (int n = 0; n < nearby->count; n++) {
            const Body *body = nearby_body(nearby, n);
            shape_span(&body->exact, point, along, span);
            if (span[0] >= span[1] || span[1] <= from + TIE)
                continue;
            const bool inside = span[0] <= from + TIE;
            material = inside ? body->material : material;
            next = fmin(next, span[inside]);
        }
        mean_add(mean, &nearby->geometry->media[material], area * (next - from));
        from = next;
    }
}

/* The next place past `from` where a body starts or ends along an axis, or else `to`. */
CELL_FN double next_bound(const Nearby *nearby, int axis, double from, double to)
{
    for (int n = 0; n < nearby->count; n++) {
        const Shape *shape = &nearby_body(nearby, n)->exact;
        const double bound = shape->low[axis] > from + TIE ? shape->low[axis] : shape->high[axis];
        if (bound > from + TIE && bound < to - TIE)
            to = bound;
    }
    return to;
}

/* The mean over a box around a point. It is a cell long on axis `along`, also on `across` unless
 * that is -1, and a hair thick otherwise, so that it sees both sides of a plane that it lies in. */
SETUP_FN Mean mean_over(const Nearby *nearby, int field, double centre_phase, const double point[3],
                        int along, int across)
{
    const int u = across < 0 ? (along + 1) % 3 : across, v = 3 - along - u;
    const int lines = across >= 0 && nearby->curved ? LINES_PER_FACE : 1;
    double low[3], high[3], at[3] = {0, 0, 0};
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &nearby->geometry->grid.axis[a];
        const double half = a == along || a == across ? axis->pitch / 2 : HAIR / 100;
        low[a] = axis_confine(axis, point[a] - half);
        high[a] = axis_confine(axis, point[a] + half);
        if (low[a] == high[a]) {
            low[a] -= HAIR / 100;
            high[a] += HAIR / 100;
        }
    }
    Mean mean = {field, centre_phase, 0, {0, 0}, {0, 0}, MATERIAL_PEC, false};
    double v0 = low[v];
    while (v0 < high[v]) {
        const double v1 = next_bound(nearby, v, v0, high[v]);
        double u0 = low[u];
        at[v] = (v0 + v1) / 2;
        while (u0 < high[u]) {
            const double u1 = next_bound(nearby, u, u0, high[u]);
            for (int line = 0; line < lines; line++) {
                at[u] = u0 + (u1 - u0) * (line + 0.5) / lines;
                mean_add_line(&mean, nearby, at, along, low[along], high[along],
                              (u1 - u0) * (v1 - v0));
            }
            u0 = u1;
        }
        v0 = v1;
    }
    if (mean.measure > 0) {
        mean.direct.re /= mean.measure;
        mean.direct.im /= mean.measure;
        mean.inverse.re /= mean.measure;
        mean.inverse.im /= mean.measure;
    }
    return mean;
}

#endif
