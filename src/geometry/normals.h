/* The normal of the interface near a point, for subpixel smoothing. */
#ifndef FDTD_GEOMETRY_NORMALS_H
#define FDTD_GEOMETRY_NORMALS_H

#include "geometry/geometry.h"

/* Whether the media on the two sides of a point on a surface differ for this field, and neither is
 * metal. */
CELL_FN bool nearby_parts_media(const Nearby *nearby, int field, const double on_surface[3],
                                const double normal[3])
{
    uint32_t medium[2];
    for (int side = 0; side < 2; side++) {
        double beside[3];
        for (int a = 0; a < 3; a++)
            beside[a] = on_surface[a] + (side ? HAIR : -HAIR) * normal[a];
        medium[side] = nearby->geometry->media[nearby_material(nearby, beside)].alike[field];
    }
    return medium[0] != medium[1] && medium[0] != MATERIAL_PEC && medium[1] != MATERIAL_PEC;
}

/* A scalar measure of eps (or of mu, for H) at a point, whose differences measure contrast. */
CELL_FN double nearby_density(const Nearby *nearby, int field, const double point[3])
{
    const Matter matter = nearby_matter(nearby, point);
    const Medium *medium = &nearby->geometry->media[matter.material];
    double value[2];
    matter_values(nearby, &matter, 0, value);
    return field == FIELD_H        ? medium->mu[0] + medium->mu[1] + medium->mu[2]
           : medium->inhomogeneous ? value[0] + value[1]
                                   : medium->density;
}

/* At an edge or a corner of a box, weights the normal of each face by the contrast across it. Two
 * boxes that lie flush then have the normal of their common outer face. */
SETUP_FN void nearby_weigh_faces(const Nearby *nearby, int field, const double foot[3],
                                 double normal[3])
{
    double at[3], weighed[3];
    for (int a = 0; a < 3; a++)
        at[a] = foot[a] - HAIR * normal[a];
    const double inner = nearby_density(nearby, field, at);
    for (int a = 0; a < 3; a++) {
        at[a] += 2 * HAIR * normal[a];
        weighed[a] = normal[a] * fabs(nearby_density(nearby, field, at) - inner);
        at[a] -= 2 * HAIR * normal[a];
    }
    if (normalise(weighed) == 0)
        return;
    for (int a = 0; a < 3; a++)
        normal[a] = weighed[a];
}

/* The faces of voxels are a staircase, so their normal is taken from the gradient of eps or mu over
 * about a cell. Returns false if there is no gradient. */
SETUP_FN bool nearby_gradient(const Nearby *nearby, int field, const double point[3], double reach,
                              double normal[3])
{
    const double own = nearby_density(nearby, field, point);
    normal[0] = normal[1] = normal[2] = 0;
    for (int n = 0; n < 64; n++) {
        double way[3], at[3];
        for (int a = 0; a < 3; a++) {
            way[a] = (n >> 2 * a & 3) - 1.5;
            at[a] = point[a] + 0.4 * reach * way[a];
        }
        const double rise = (nearby_density(nearby, field, at) - own) / dot(way, way);
        for (int a = 0; a < 3; a++)
            normal[a] += rise * way[a];
    }
    return normalise(normal) > 1e-6 * own;
}

/* Where two surfaces are equally near, as at a crease, neither may be favoured. This gives the main
 * axis of the two normals, which lies across a narrow gap and out of a shallow crease. */
CELL_FN void normal_share(double normal[3], const double other[3])
{
    const double sign = dot(normal, other) < -TIE ? -1 : 1;
    for (int a = 0; a < 3; a++)
        normal[a] += sign * other[a];
    normalise(normal);
}

/* Nothing varies through a PML, and on a mirror a surface is as near as its image. */
CELL_FN void normal_flatten(const Grid *grid, const double point[3], double normal[3])
{
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &grid->axis[a];
        const int side = point[a] > axis_length(axis) - HAIR;
        const bool outside = (side || point[a] < HAIR) && !axis_is_periodic(axis);
        double image[3] = {normal[0], normal[1], normal[2]};
        image[a] = -normal[a];
        if (axis->invariant || (outside && axis->face[side] == FACE_PML))
            normal[a] = 0;
        else if (outside)
            normal_share(normal, image);
    }
    for (int a = 0; a < 3; a++)
        normal[a] = fabs(normal[a]) < TIE ? 0 : normal[a];
    normalise(normal);
}

/* As body_distance, but to the walls alone of a body that is extruded along axis w, and infinite
 * past its caps. With w = -1 the whole surface counts. */
SETUP_FN double wall_distance(const Geometry *g, const Body *body, int w, const double point[3],
                              double reach, double normal[3])
{
    if (w < 0)
        return body_distance(g, body, point, reach, normal);
    Body endless = *body;
    endless.shape.half_height = endless.shape.high[w] = 1 / TIE;
    endless.shape.low[w] = -1 / TIE;
    const double distance = body_distance(g, &endless, point, reach, normal);
    return point[w] < body->shape.low[w] || point[w] > body->shape.high[w] ? INFINITY : distance;
}

/* The normal of the nearest interface within reach of a point, or zero if there is none. The
 * nearest point of a prism or a mesh may hide it, if that lies past the domain or against a like
 * medium. The gradient is then taken, as for voxels. `w` is as for wall_distance. */
SETUP_FN void nearby_wall_normal(const Nearby *nearby, int field, int w, const double point[3],
                                 double reach, double normal[3])
{
    const Grid *grid = &nearby->geometry->grid;
    double confined[3];
    for (int a = 0; a < 3; a++) {
        confined[a] = axis_confine(&grid->axis[a], point[a]);
        normal[a] = 0;
    }
    bool hidden = false, curved = false, metal = nearby->beneath == MATERIAL_PEC;
    for (int n = nearby->count - 1; n >= 0; n--) {
        const Body *body = nearby_body(nearby, n);
        double outward[3], foot[3];
        metal |= body->material == MATERIAL_PEC;
        if (body->shape.type == SHAPE_VOXELS) {
            if (dot(normal, normal) > 0 ||
                !nearby_gradient(nearby, field, confined, reach, outward))
                continue;
        } else {
            const double tie = curved && body->shape.type != SHAPE_BOX ? HAIR / 100 : -TIE;
            const double distance =
                wall_distance(nearby->geometry, body, w, confined, reach + fmax(tie, 0.0), outward);
            for (int a = 0; a < 3; a++)
                foot[a] = confined[a] - distance * outward[a];
            if (fabs(distance) > reach + tie)
                continue;
            if (!nearby_parts_media(nearby, field, foot, outward)) {
                hidden |= field == FIELD_E && w < 0 && body->shape.type >= SHAPE_PRISM;
                continue;
            }
            if (fabs(distance) > reach - tie)
                normal_share(outward, normal);
            reach = fabs(distance);
            curved = body->shape.type != SHAPE_BOX;
            if (nearby->count > 1 && body->shape.type == SHAPE_BOX)
                nearby_weigh_faces(nearby, field, foot, outward);
        }
        for (int a = 0; a < 3; a++)
            normal[a] = outward[a];
    }
    if (hidden && !metal && dot(normal, normal) == 0 &&
        !nearby_gradient(nearby, field, confined, reach, normal))
        normal[0] = normal[1] = normal[2] = 0;
    normal_flatten(grid, point, normal);
}

SETUP_FN void nearby_normal(const Nearby *nearby, int field, const double point[3], double reach,
                            double normal[3])
{
    nearby_wall_normal(nearby, field, -1, point, reach, normal);
}

#endif
