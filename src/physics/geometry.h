/* The scene's objects as the device sees them, and what is where among them. */
#ifndef FDTD_PHYSICS_GEOMETRY_H
#define FDTD_PHYSICS_GEOMETRY_H

#include "fdtd/grid.h"
#include "physics/shape.h"

/* Far less than a cell, and far more than rounding: how far to look to either side of a plane. */
#define HAIR 1e-4

typedef struct {
    double eps, mu;
    double loss;  /* sigma dt / eps0 */
    float speed2; /* 1 / (eps mu) */
    /* For E, the first material with the same constants; for H, the first with the same mu. */
    uint32_t alike[2];
} Medium;

/* An object in the grid's axes and units. Metal is a staircase, so for finding it every flat face
 * is moved to the nearest grid plane. */
typedef struct {
    Shape exact, snapped;
    uint32_t material;
} Body;

typedef struct {
    Grid grid;
    const Medium *media;
    const Body *bodies;
    const uint32_t *brick_start;  /* brick b's bodies are brick_bodies[brick_start[b]] onwards */
    const uint32_t *brick_bodies; /* in the scene's order: later ones win */
    int brick, bricks[3];         /* bodies are sorted into bricks of this many cells a side */
    uint32_t material_count, background;
    double diagonal; /* of a cell */
    double reach;    /* no surface farther than this from a cell's centre changes its kind */
    double most_inverse_eps; /* of any material in use: what the time step allows */
} Geometry;

enum { NEARBY_MOST = 40 };

/* The bodies that matter around a point. Too many for `own` are read from the brick's list. */
typedef struct {
    const Geometry *geometry;
    uint32_t beneath; /* the material wherever none of them is */
    int count;
    bool curved;
    const uint32_t *crowd;
    uint32_t own[NEARBY_MOST];
} Nearby;

CELL_FN const Body *nearby_body(const Nearby *nearby, int n)
{
    return &nearby->geometry->bodies[nearby->crowd ? nearby->crowd[n] : nearby->own[n]];
}

/* Geometry continues through a PML as it is on the face, and is mirrored by a wall. Both come down
 * to never looking past the domain. Periodic axes have images of the bodies instead. */
CELL_FN double axis_confine(const Axis *axis, double x)
{
    if (axis->invariant)
        return 0;
    return axis_is_periodic(axis) ? x : clamp(x, 0, (axis->high - axis->low) * axis->pitch);
}

CELL_FN double axis_position(const Axis *axis, double index)
{
    return (index - axis->low) * axis->pitch;
}

/* Looks around a point, given by its indices, as far as `reach`, at most the geometry's own. */
SETUP_FN void nearby_find(Nearby *nearby, const Geometry *g, const double index[3], double reach)
{
    double point[3], normal[3];
    int64_t brick = 0;
    for (int a = 2; a >= 0; a--) {
        const Axis *axis = &g->grid.axis[a];
        point[a] = axis_confine(axis, axis_position(axis, index[a]));
        brick = brick * g->bricks[a] + (int)clamp(index[a], 0, axis->size - 1) / g->brick;
    }
    const uint32_t *listed = g->brick_bodies + g->brick_start[brick];
    const int listed_count = (int)(g->brick_start[brick + 1] - g->brick_start[brick]);
    nearby->geometry = g;
    nearby->beneath = g->background;
    nearby->count = 0;
    nearby->curved = false;
    nearby->crowd = NULL;
    for (int n = 0; n < listed_count; n++) {
        const Body *body = &g->bodies[listed[n]];
        if (shape_is_beyond(&body->exact, point, reach))
            continue;
        const double distance = shape_distance(&body->exact, point, normal);
        if (distance < -reach) {
            nearby->beneath = body->material;
            nearby->count = 0;
            nearby->curved = false;
        } else if (distance <= reach) {
            if (nearby->count < NEARBY_MOST)
                nearby->own[nearby->count] = listed[n];
            nearby->count++;
            nearby->curved |= body->exact.type != SHAPE_BOX;
        }
    }
    if (nearby->count > NEARBY_MOST) {
        nearby->crowd = listed;
        nearby->count = listed_count;
    }
}

SETUP_FN uint32_t nearby_material(const Nearby *nearby, const double point[3], bool snapped)
{
    double confined[3];
    for (int a = 0; a < 3; a++)
        confined[a] = axis_confine(&nearby->geometry->grid.axis[a], point[a]);
    for (int n = nearby->count - 1; n >= 0; n--) {
        const Body *body = nearby_body(nearby, n);
        if (shape_contains(snapped ? &body->snapped : &body->exact, confined))
            return body->material;
    }
    return nearby->beneath;
}

/* The material a hair from the point, in one of the eight diagonal directions. */
CELL_FN uint32_t nearby_material_beside(const Nearby *nearby, const double point[3], int corner,
                                        bool snapped)
{
    double beside[3];
    for (int a = 0; a < 3; a++)
        beside[a] = point[a] + (corner >> a & 1 ? HAIR : -HAIR);
    return nearby_material(nearby, beside, snapped);
}

/* How many of the eight directions from a point lead into metal. */
SETUP_FN int nearby_metal_corners(const Nearby *nearby, const double point[3], bool snapped)
{
    int corners = 0;
    for (int corner = 0; corner < 8; corner++)
        corners += nearby_material_beside(nearby, point, corner, snapped) == MATERIAL_PEC;
    return corners;
}

/* Whether the body's surface parts two media that differ for this field, at the point on it. */
CELL_FN bool nearby_parts_media(const Nearby *nearby, int field, const double on_surface[3],
                                const double normal[3])
{
    uint32_t medium[2];
    for (int side = 0; side < 2; side++) {
        double beside[3];
        for (int a = 0; a < 3; a++)
            beside[a] = on_surface[a] + (side ? HAIR : -HAIR) * normal[a];
        medium[side] = nearby->geometry->media[nearby_material(nearby, beside, false)].alike[field];
    }
    return medium[0] != medium[1] && medium[0] != MATERIAL_PEC && medium[1] != MATERIAL_PEC;
}

/* At an edge or a corner of a box, each face counts as much as the media on its two sides differ.
 * Boxes that lie flush then have the normal of their common face. */
SETUP_FN void nearby_weigh_faces(const Nearby *nearby, int field, const double foot[3],
                                 double normal[3])
{
    const Medium *media = nearby->geometry->media;
    double at[3], weighed[3];
    for (int a = 0; a < 3; a++)
        at[a] = foot[a] - HAIR * normal[a];
    const Medium *inner = &media[nearby_material(nearby, at, false)];
    for (int a = 0; a < 3; a++) {
        at[a] += 2 * HAIR * normal[a];
        const Medium *outer = &media[nearby_material(nearby, at, false)];
        at[a] -= 2 * HAIR * normal[a];
        weighed[a] = normal[a] * (field == FIELD_H ? fabs(outer->mu - inner->mu)
                                                   : fabs(outer->eps - inner->eps) +
                                                         fabs(outer->loss - inner->loss));
    }
    if (normalise(weighed) == 0)
        return;
    for (int a = 0; a < 3; a++)
        normal[a] = weighed[a];
}

/* The normal of the nearest interface within reach of a point, or zero if there is none. */
SETUP_FN void nearby_normal(const Nearby *nearby, int field, const double point[3], double reach,
                            double normal[3])
{
    const Grid *grid = &nearby->geometry->grid;
    double confined[3];
    for (int a = 0; a < 3; a++) {
        confined[a] = axis_confine(&grid->axis[a], point[a]);
        normal[a] = 0;
    }
    for (int n = nearby->count - 1; n >= 0; n--) {
        double outward[3], foot[3];
        const double distance = shape_distance(&nearby_body(nearby, n)->exact, confined, outward);
        for (int a = 0; a < 3; a++)
            foot[a] = confined[a] - distance * outward[a];
        if (fabs(distance) > reach - TIE || !nearby_parts_media(nearby, field, foot, outward))
            continue;
        reach = fabs(distance);
        if (nearby->count > 1 && nearby_body(nearby, n)->exact.type == SHAPE_BOX)
            nearby_weigh_faces(nearby, field, foot, outward);
        for (int a = 0; a < 3; a++) {
            /* Nothing varies through a PML, and a mirror plane is met at a right angle. */
            const Axis *axis = &grid->axis[a];
            const bool flat = axis_confine(axis, point[a] - HAIR) != point[a] - HAIR ||
                              axis_confine(axis, point[a] + HAIR) != point[a] + HAIR;
            normal[a] = flat || fabs(outward[a]) < TIE ? 0 : outward[a];
        }
    }
    normalise(normal);
}

#endif
