#include "model/bodies.h"

#include <stdlib.h>

enum { LARGEST_BRICK = 16, MOST_BRICK_ENTRIES = 1 << 24 };

/* The bricks within reach of a body. What reaches a face reaches through the layer behind it. */
static void brick_range(const Geometry *g, const Body *body, int first[3], int count[3])
{
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &g->grid.axis[a];
        const double low = body->exact.low[a] - g->reach, high = body->exact.high[a] + g->reach;
        const double from = low <= 0 ? 0 : axis->low + low / axis->pitch;
        const double to = high >= axis_length(axis) ? axis->size : axis->low + high / axis->pitch;
        first[a] = (int)clamp(from, 0, axis->size - 1) / g->brick;
        count[a] = (int)clamp(to, 0, axis->size - 1) / g->brick - first[a] + 1;
    }
}

/* Counts each body in its bricks, or with `listed` enters it there, from the end backwards. */
static void visit_bricks(const Scenery *scenery, uint32_t *start, uint32_t *listed)
{
    const Geometry *g = &scenery->geometry;
    for (int64_t b = scenery->body_count - 1; b >= 0; b--) {
        int first[3], count[3], at[3];
        brick_range(g, &g->bodies[b], first, count);
        for (int64_t n = 0; n < box_volume(count); n++) {
            cell_from_index(count, n, at);
            const int64_t row = (int64_t)(first[2] + at[2]) * g->bricks[1] + first[1] + at[1];
            uint32_t *brick = &start[row * g->bricks[0] + first[0] + at[0]];
            if (listed)
                listed[--*brick] = (uint32_t)b;
            else
                ++*brick;
        }
    }
}

/* Returns the entries that the bricks' lists then have. */
static int64_t set_brick(Scenery *scenery, int brick)
{
    Geometry *g = &scenery->geometry;
    g->brick = brick;
    for (int a = 0; a < 3; a++)
        g->bricks[a] = (int)divide_up(g->grid.axis[a].size, brick);
    int64_t entries = 0;
    for (int64_t b = 0; b < scenery->body_count; b++) {
        int first[3], count[3];
        brick_range(g, &g->bodies[b], first, count);
        entries += box_volume(count);
    }
    return entries;
}

/* Smaller bricks have shorter lists to search, so they are the smallest that take little room. */
static Status sort_into_bricks(Scenery *scenery, const Scene *scene, Error *error)
{
    Geometry *g = &scenery->geometry;
    const int64_t room = MIN(256 * scenery->body_count, MOST_BRICK_ENTRIES);
    int64_t entries = set_brick(scenery, 2);
    while (entries + box_volume(g->bricks) > room && g->brick < LARGEST_BRICK)
        entries = set_brick(scenery, 2 * g->brick);
    if (entries > INT32_MAX)
        return error_input(error, scene->path, scene->objects[0].line,
                           "objects: too many large objects overlap; remove those that are hidden");
    const int64_t bricks = box_volume(g->bricks);
    uint32_t *start = calloc((size_t)bricks + 1, sizeof *start);
    uint32_t *listed = calloc((size_t)entries + 1, sizeof *listed);
    g->brick_start = start;
    g->brick_bodies = listed;
    if (!start || !listed)
        return error_memory(error);
    visit_bricks(scenery, start, NULL);
    for (int64_t brick = 0; brick < bricks; brick++)
        start[brick + 1] += start[brick];
    visit_bricks(scenery, start, listed);
    return STATUS_OK;
}

Status scenery_create(Scenery *scenery, Scene *scene, const Grid *grid, Error *error)
{
    *scenery = (Scenery){.geometry = {.grid = *grid,
                                      .material_count = (uint32_t)scene->material_count,
                                      .background = (uint32_t)scene->background}};
    Geometry *g = &scenery->geometry;
    for (int a = 0; a < 3; a++)
        g->diagonal = hypot(g->diagonal, grid->axis[a].invariant ? 0 : grid->axis[a].pitch);
    for (int a = 0; a < 3; a++)
        g->reach = fmax(g->reach, fmax(1.8 * g->diagonal, 3.1 * grid->axis[a].pitch));
    TRY(outlines_create(scenery, scene, error));
    TRY(bodies_place(scenery, scene, error));
    TRY(media_create(scenery, scene, error));
    TRY(sort_into_bricks(scenery, scene, error));
    return lumped_place(scenery, scene, error);
}

void scenery_destroy(Scenery *scenery)
{
    free((void *)scenery->geometry.media);
    free(scenery->sections);
    free(scenery->lumped_places);
    free((void *)scenery->lumped.edges);
    free((void *)scenery->lumped.circuits);
    free((void *)scenery->geometry.outlines);
    free((void *)scenery->geometry.pool);
    free((void *)scenery->geometry.bodies);
    free((void *)scenery->geometry.brick_start);
    free((void *)scenery->geometry.brick_bodies);
}

bool scenery_is_metal(const Scenery *scenery, const double position[3])
{
    const Geometry *g = &scenery->geometry;
    TapRequest at = tap_request(&g->grid, 0, position, false);
    grid_reflect(&g->grid, 0, at.index);
    double point[3];
    for (int a = 0; a < 3; a++)
        point[a] = axis_position(&g->grid.axis[a], at.index[a]);
    Nearby nearby;
    nearby_find(&nearby, g, at.index, g->diagonal);
    for (int corner = 0; corner < 8; corner++) {
        /* Farther than a sheet is thick: a point on one is not inside it. */
        double beside[3];
        for (int a = 0; a < 3; a++)
            beside[a] = point[a] + (corner >> a & 1 ? 4 * HAIR : -4 * HAIR);
        if (nearby_material(&nearby, beside, false) != MATERIAL_PEC)
            return false;
    }
    return true;
}
