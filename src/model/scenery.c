#include "model/bodies.h"

#include <stdlib.h>

enum { LARGEST_BRICK = 16, MOST_BRICK_ENTRIES = 1 << 24 };

typedef struct {
    double key[3];
    uint32_t material;
} Ranked;

static int compare_keys(const Ranked *a, const Ranked *b)
{
    for (int n = 0; n < 3; n++)
        if (a->key[n] != b->key[n])
            return a->key[n] < b->key[n] ? -1 : 1;
    return 0;
}

static int compare_ranked(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    const int order = compare_keys(a, b);
    return order ? order : a->material < b->material ? -1 : 1;
}

static Status find_alike(Medium *media, uint32_t count, int field, Error *error)
{
    const uint32_t ranked_count = count - MATERIAL_VACUUM;
    Ranked *ranked = calloc(count, sizeof *ranked);
    if (!ranked)
        return error_memory(error);
    for (uint32_t n = 0; n < ranked_count; n++) {
        const Medium *m = &media[MATERIAL_VACUUM + n];
        const double electric = field == FIELD_E;
        ranked[n] = (Ranked){{m->mu, electric * m->eps, electric * m->loss}, MATERIAL_VACUUM + n};
    }
    qsort(ranked, ranked_count, sizeof *ranked, compare_ranked);
    for (uint32_t n = 0, first = 0; n < ranked_count; n++) {
        first = compare_keys(&ranked[first], &ranked[n]) ? n : first;
        media[ranked[n].material].alike[field] = ranked[first].material;
    }
    free(ranked);
    return STATUS_OK;
}

static Status make_media(Geometry *g, const Scene *scene, Error *error)
{
    Medium *media = calloc(g->material_count, sizeof *media);
    g->media = media;
    bool *used = media ? scene_used_materials(scene) : NULL;
    if (!used)
        return error_memory(error);
    /* A link that runs through metal takes the highest speed, which is stable anywhere. */
    media[MATERIAL_PEC] = (Medium){1, 1, 0, (float)(g->grid.fastest * g->grid.fastest), {0, 0}};
    for (uint32_t m = MATERIAL_VACUUM; m < g->material_count; m++) {
        const Material *material = &scene->materials[m];
        media[m] = (Medium){.eps = material->eps,
                            .mu = material->mu,
                            .loss = material->sigma * g->grid.dt / EPS0,
                            .speed2 = (float)(1 / (material->eps * material->mu))};
        if (used[m])
            g->most_inverse_eps = fmax(g->most_inverse_eps, 1 / material->eps);
    }
    free(used);
    TRY(find_alike(media, g->material_count, FIELD_E, error));
    return find_alike(media, g->material_count, FIELD_H, error);
}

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
    g->reach = 1.8 * g->diagonal;
    TRY(make_media(g, scene, error));
    TRY(bodies_place(scenery, scene, error));
    return sort_into_bricks(scenery, scene, error);
}

void scenery_destroy(Scenery *scenery)
{
    free((void *)scenery->geometry.media);
    free((void *)scenery->geometry.bodies);
    free((void *)scenery->geometry.brick_start);
    free((void *)scenery->geometry.brick_bodies);
}

bool scenery_is_metal(const Scenery *scenery, const double position[3])
{
    const Geometry *g = &scenery->geometry;
    const TapRequest at = tap_request(&g->grid, 0, position, false);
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
