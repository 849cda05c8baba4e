#include "model/bodies.h"

#include <stdlib.h>

/* Metal that the grid moves by more than this part of a cell is worth a warning. */
#define NOTICED_MOVE 0.05
enum { MOST_IMAGES = 27 };

static double place(const Axis *axis, double metres)
{
    return axis_position(axis, axis_index(axis, metres));
}

/* A coordinate along an invariant axis means nothing, so a shape is centred on it. Only a mesh,
 * which has no centre to speak of, is cut where the domain lies. */
static Shape shape_on_grid(const Shape *user, const Scene *scene, const Grid *grid)
{
    Shape shape = {.type = user->type,
                   .solid = user->solid,
                   .radius = user->radius / grid->unit,
                   .half_height = user->half_height / grid->unit};
    for (int u = 0; u < 3; u++) {
        const int a = grid_axis(grid, u);
        const Axis *axis = &grid->axis[a];
        shape.center[a] = axis->invariant && user->type == SHAPE_MESH
                              ? (user->center[u] - scene->domain.low[u]) / grid->unit
                              : place(axis, user->center[u]);
        shape.low[a] = shape.center[a] + (user->low[u] - user->center[u]) / grid->unit;
        shape.high[a] = shape.center[a] + (user->high[u] - user->center[u]) / grid->unit;
        if (user->type == SHAPE_BOX || user->type == SHAPE_VOXELS) {
            const double depth = axis->invariant && user->type == SHAPE_VOXELS ? 1e3 : 0;
            shape.low[a] = place(axis, user->low[u]) - depth;
            shape.high[a] = place(axis, user->high[u]) + depth;
            shape.center[a] = (shape.low[a] + shape.high[a]) / 2;
        }
        shape.axis[a] = user->axis[u];
        shape.across[a] = user->across[u];
    }
    return shape;
}

static bool shape_is_flat_on(const Shape *shape, int a)
{
    return shape->type == SHAPE_BOX || fabs(shape->axis[a]) == 1;
}

static void shape_set_faces(Shape *shape, int a, double low, double high)
{
    shape->low[a] = low;
    shape->high[a] = high;
    if (shape->type != SHAPE_BOX) {
        shape->center[a] = (low + high) / 2;
        shape->half_height = (high - low) / 2;
    }
}

/* Metal counts when it only touches the domain; anything else must reach into it. */
static bool shape_is_outside(const Shape *shape, const Grid *grid, bool metal)
{
    for (int a = 0; a < 3; a++) {
        const double margin = metal || shape->low[a] == shape->high[a] ? -TIE : TIE;
        if (!grid->axis[a].invariant &&
            (shape->high[a] < margin || shape->low[a] > axis_length(&grid->axis[a]) - margin))
            return true;
    }
    return false;
}

/* Takes a flat face that ends on a face of the domain well past it, so that it is no surface. */
static void shape_extend(Shape *shape, const Geometry *g)
{
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &g->grid.axis[a];
        if (!shape_is_flat_on(shape, a))
            continue;
        const double length = axis_length(axis), beyond = 4 * g->reach;
        double low = shape->low[a], high = shape->high[a];
        bool open[2] = {axis->invariant || low < TIE, axis->invariant || high > length - TIE};
        if (axis_is_periodic(axis) && !axis->invariant) {
            if (high - low > length + TIE) {
                low = fmax(low, 0);
                high = fmin(high, length);
            }
            open[0] = open[1] = high - low > length - TIE;
        }
        shape_set_faces(shape, a, open[0] ? -beyond : low, open[1] ? length + beyond : high);
    }
}

static double nearest_plane(const Axis *axis, double x)
{
    return floor(x / axis->pitch + 0.5) * axis->pitch;
}

/* A cylinder along an axis, too thin to be sure of holding an edge, is the nearest grid line. */
static void shape_thin_to_line(Shape *shape, const Grid *grid)
{
    for (int a = 0; a < 3 && shape->type == SHAPE_CYLINDER; a++) {
        const int p = (a + 1) % 3, q = (a + 2) % 3;
        if (!shape_is_flat_on(shape, a) ||
            2 * shape->radius > hypot(grid->axis[p].pitch, grid->axis[q].pitch))
            continue;
        shape->type = SHAPE_BOX;
        shape->low[p] = shape->high[p] = shape->center[p];
        shape->low[q] = shape->high[q] = shape->center[q];
    }
}

static bool shape_is_too_thin(const Shape *shape, const Geometry *g)
{
    if (shape->type >= SHAPE_PRISM)
        return shape->high[0] - shape->low[0] + shape->high[1] - shape->low[1] + shape->high[2] -
                   shape->low[2] <
               g->diagonal;
    bool aligned = false;
    for (int a = 0; a < 3; a++)
        aligned |= shape_is_flat_on(shape, a);
    const double thinnest =
        shape->type == SHAPE_SPHERE ? shape->radius : fmin(shape->radius, shape->half_height);
    return !aligned && 2 * thinnest < g->diagonal;
}

/* Sets the shape that decides where metal is. A sheet keeps a little thickness, so that it can be
 * found. Returns the farthest move in cells, or infinity if nothing is left. */
static double body_snap(Body *body, const Geometry *g)
{
    const bool metal = body->material == MATERIAL_PEC;
    Shape *shape = &body->snapped;
    *shape = body->exact;
    if (metal)
        shape_thin_to_line(shape, &g->grid);
    if (metal && shape->type == SHAPE_PRISM)
        shape->half_height = fmax(shape->half_height, 2 * HAIR);
    double moved = 0;
    int collapsed = 0;
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &g->grid.axis[a];
        if (!shape_is_flat_on(shape, a) || axis->invariant)
            continue;
        const double low = nearest_plane(axis, shape->low[a]);
        const double high = nearest_plane(axis, shape->high[a]);
        if (shape->low[a] > -TIE)
            moved = fmax(moved, fabs(low - shape->low[a]) / axis->pitch);
        if (shape->high[a] < axis_length(axis) + TIE)
            moved = fmax(moved, fabs(high - shape->high[a]) / axis->pitch);
        const bool sheet = low == high && (metal || shape->low[a] == shape->high[a]);
        collapsed += low == high;
        shape_set_faces(shape, a, low - (sheet ? 2 * HAIR : 0), high + (sheet ? 2 * HAIR : 0));
    }
    return collapsed == 3 || shape_is_too_thin(shape, g) ? INFINITY : moved;
}

/* Appends the copies of bodies[0], a period away, that come near the domain. Returns the total. */
static int body_repeat(Body *bodies, const Geometry *g)
{
    int count = 1;
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &g->grid.axis[a];
        const double length = axis_length(axis);
        const double low = bodies[0].exact.low[a], high = bodies[0].exact.high[a];
        if (!axis_is_periodic(axis) || axis->invariant ||
            (shape_is_flat_on(&bodies[0].exact, a) && high - low > length))
            continue;
        const int originals = count;
        for (int side = 0; side < 2; side++)
            for (int n = 0; n < originals && (side ? low : length - high) < g->reach; n++) {
                bodies[count] = bodies[n];
                shape_move(&bodies[count].exact, a, side ? length : -length);
                shape_move(&bodies[count++].snapped, a, side ? length : -length);
            }
    }
    return count;
}

/* The cells along an axis that a shape's bounds span, through any PML that they reach. */
static double span_cells(const Shape *shape, const Axis *axis, int a)
{
    const double from = shape->low[a] > 0 ? axis->low + shape->low[a] / axis->pitch : 0;
    const double to =
        shape->high[a] < axis_length(axis) ? axis->low + shape->high[a] / axis->pitch : axis->size;
    return axis->invariant ? 1 : clamp(to - from + 1, 0, axis->size);
}

/* The part of its bounds that a shape fills, or of their faces. A guess for prisms and meshes. */
static double shape_fullness(const Shape *shape)
{
    return shape->type == SHAPE_BOX || shape->type == SHAPE_VOXELS    ? 1
           : shape->type == SHAPE_SPHERE || shape->type == SHAPE_MESH ? PI / 6
                                                                      : PI / 4;
}

double shape_cells(const Shape *shape, const Grid *grid)
{
    double cells = shape_fullness(shape);
    for (int a = 0; a < 3; a++)
        cells *= span_cells(shape, &grid->axis[a], a);
    return cells;
}

double shape_surface_cells(const Shape *shape, const Grid *grid)
{
    double cells[3], faces[3], total = 0;
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &grid->axis[a];
        const int inside = (shape->low[a] > 0) + (shape->high[a] < axis_length(axis));
        cells[a] = span_cells(shape, axis, a);
        faces[a] = axis->invariant ? 0 : shape_is_flat_on(shape, a) ? inside : 2;
    }
    for (int a = 0; a < 3; a++)
        total += faces[a] * cells[(a + 1) % 3] * cells[(a + 2) % 3];
    return total * shape_fullness(shape);
}

static Status body_place(Body *body, Scene *scene, const Object *object, const Geometry *g,
                         Error *error)
{
    shape_extend(&body->exact, g);
    const double moved = body_snap(body, g);
    for (int a = 0; a < 3 && body->material != MATERIAL_PEC; a++)
        if (body->exact.low[a] == body->exact.high[a] && !g->grid.axis[a].invariant &&
            body->material != g->background) {
            warnings_add(&scene->warnings, scene->path, object->line,
                         "objects: this one has no thickness, and so does nothing but cut metal; "
                         "give it its "
                         "real thickness, which may be less than a cell");
            break;
        }
    if (body->material != MATERIAL_PEC)
        return STATUS_OK;
    if (isinf(moved))
        return error_input(error, scene->path, object->line,
                           "objects: this metal is too thin for cells of %.3g %s and would vanish "
                           "or leak; use a finer cell, or make it larger",
                           g->grid.unit / scene->unit, scene->unit_name);
    if (moved > NOTICED_MOVE)
        warnings_add(&scene->warnings, scene->path, object->line,
                     "objects: a face of this metal moves by %.2g of a cell, onto the grid; choose "
                     "a cell that divides its distance from domain.min",
                     moved);
    return STATUS_OK;
}

Status bodies_place(Scenery *scenery, Scene *scene, Error *error)
{
    Geometry *g = &scenery->geometry;
    Body *bodies = NULL;
    int64_t room = 0;
    for (int o = 0; o < scene->object_count; o++) {
        const Object *object = &scene->objects[o];
        if (!bodies || scenery->body_count + MOST_IMAGES > room) {
            room = 2 * room + MOST_IMAGES;
            bodies = realloc(bodies, (size_t)room * sizeof *bodies);
            if (!bodies)
                return error_memory(error);
            g->bodies = bodies;
        }
        Body *body = &bodies[scenery->body_count];
        body->exact = shape_on_grid(&object->shape, scene, &g->grid);
        body->material = (uint32_t)object->material;
        if (shape_is_outside(&body->exact, &g->grid, object->material == MATERIAL_PEC)) {
            warnings_add(&scene->warnings, scene->path, object->line,
                         "objects: this one is outside the domain and is left out");
            continue;
        }
        TRY(body_place(body, scene, object, g, error));
        const double cells = shape_surface_cells(&body->exact, &g->grid);
        scenery->surface_cells += cells;
        if (body->exact.type != SHAPE_BOX && body->material != MATERIAL_PEC)
            scenery->curved_cells += cells;
        scenery->body_count += body_repeat(body, g);
    }
    return STATUS_OK;
}
