/* The rim of an extruded dielectric, where a curved or slanted wall meets a flat cap.
 *
 * A cell there holds two interfaces, and no one normal serves both. So it is cut at the caps into
 * layers, each of which has only the wall, and the layers are in series along the extrusion and in
 * parallel across it. Either interface alone then has its usual means. */
#ifndef FDTD_GEOMETRY_CAPS_H
#define FDTD_GEOMETRY_CAPS_H

#include "geometry/average.h"

/* The axis along which all the bodies near a point are extruded, if some are not boxes, and they
 * and their surroundings are clear. Otherwise -1. */
SETUP_FN int nearby_extrusion(const Nearby *nearby)
{
    const Geometry *g = nearby->geometry;
    bool along[3], clear = nearby->curved && g->media[nearby->beneath].clear;
    for (int a = 0; a < 3; a++)
        along[a] = !g->grid.axis[a].invariant;
    for (int n = 0; n < nearby->count && clear; n++) {
        const Body *body = nearby_body(nearby, n);
        const Shape *shape = &body->shape;
        clear = g->media[body->material].clear && shape->type <= SHAPE_PRISM &&
                shape->type != SHAPE_SPHERE && shape->slope == 0;
        for (int a = 0; a < 3; a++)
            along[a] &= shape_is_flat_on(shape, a);
    }
    return !clear ? -1 : along[0] ? 0 : along[1] ? 1 : along[2] ? 2 : -1;
}

/* Gives the normal of the wall in the thickest layer between `low` and `high` that has one within
 * reach. Returns whether that is off the axes: a square rim is treated as a box's is. */
SETUP_FN bool layers_normal(const Nearby *nearby, int w, const double point[3], double low,
                            double high, double normal[3])
{
    double at[3] = {point[0], point[1], point[2]}, thickest = 0;
    normal[0] = normal[1] = normal[2] = 0;
    while (low < high) {
        const double to = next_bound(nearby, w, low, high);
        double own[3];
        at[w] = (low + to) / 2;
        nearby_wall_normal(nearby, FIELD_E, w, at, nearby->radius, own);
        if (dot(own, own) > 0 && to - low > thickest + TIE) {
            thickest = to - low;
            memcpy(normal, own, sizeof own);
        }
        low = to;
    }
    return normal[(w + 1) % 3] * normal[(w + 2) % 3] != 0;
}

/* If the cell around the point holds a cap and such a wall is near, gives the wall's normal and
 * returns the axis of the extrusion. Otherwise returns -1. */
SETUP_FN int nearby_rim(const Nearby *nearby, const double point[3], double normal[3])
{
    const int w = nearby_extrusion(nearby);
    if (w < 0)
        return -1;
    const double low = nearby_bound(nearby, w, 0), high = nearby_bound(nearby, w, 1);
    double wall[3];
    if (next_bound(nearby, w, low, high) == high ||
        !layers_normal(nearby, w, point, low, high, wall))
        return -1;
    memcpy(normal, wall, sizeof wall);
    return w;
}

/* The normal by which the edges at a node are coupled. A wall couples those in its own layers, so a
 * node that is off a rim, and past the cap, has the cap's normal. */
SETUP_FN void node_normal(const Nearby *nearby, const double point[3], double normal[3])
{
    nearby_normal(nearby, FIELD_E, point, nearby->radius, normal);
    const int w = nearby_extrusion(nearby);
    if (w < 0 || normal[w] == 0)
        return;
    double wall[3];
    if (layers_normal(nearby, w, point, nearby_bound(nearby, w, 0), nearby_bound(nearby, w, 1),
                      wall))
        memcpy(normal, wall, sizeof wall);
    else if (normal[0] * normal[1] * normal[2] != 0)
        normal[(w + 1) % 3] = normal[(w + 2) % 3] = 0;
    normalise(normal);
}

/* With its poles, at the centre of the band: a clear mean's eps, or its 1 / eps. */
CELL_FN double mean_in_band(const Mean *mean, const Medium *media, bool inverse)
{
    double sum = inverse ? mean->plain_inverse : mean->direct.re;
    for (int n = 0; n < MOST_SHARES && mean->blend.medium[n]; n++) {
        const Medium *m = &media[mean->blend.medium[n]];
        sum += mean->blend.share[n] * (inverse ? 1 / m->centre.re : m->centre.re - m->eps[0]);
    }
    return sum;
}

/* As mean_over, at a rim: over the dual face of an edge along w, whose layers are in series, or
 * else along the edge, whose layers are in parallel. Both are means over the layers, if each is
 * weighted by its part of the field. So they are passive whatever the poles. */
SETUP_FN Mean mean_over_layers(const Nearby *nearby, int c, double centre_phase,
                               const double point[3], int w, int along, int across)
{
    const double high = nearby_bound(nearby, w, 1);
    double at[3] = {point[0], point[1], point[2]}, low = nearby_bound(nearby, w, 0);
    Mean mean = mean_of_nothing(c, centre_phase);
    while (low < high) {
        const double to = next_bound(nearby, w, low, high);
        at[w] = (low + to) / 2;
        const Mean layer = mean_over(nearby, c, centre_phase, at, along, across);
        mean_add_mean(&mean, &layer,
                      (to - low) / mean_in_band(&layer, nearby->geometry->media, c != w));
        low = to;
    }
    mean_finish(&mean);
    return mean;
}

#endif
