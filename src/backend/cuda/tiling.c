#include "backend/cuda/tiling.h"

/* The copy engine wants lines of 128 bytes, and boxes of at most 256 elements a side. */
enum { LINE_VECTORS = 128 / GPU_VECTOR_BYTES, MOST_BOX = 256 };
/* Blocks that march farther drift apart, and no longer find each other's halos in the L2 cache. */
enum { LONGEST_MARCH = 64 };

static int lanes_of(const Scene *scene)
{
    return GPU_VECTOR_BYTES / (int)precision_bytes(scene->precision);
}

static Tiling tiling_make(const Scene *scene, int width, int height)
{
    const int lanes = lanes_of(scene), wide = scene->order == 4, lap = ROW_HALO / lanes;
    Tiling t = {.width = width, .height = height};
    t.row = (width + 2 * ROW_HALO) / lanes;
    t.rows = height + 2 + 2 * wide;
    t.plane = t.row * t.rows;
    t.e_plane = t.row * (t.rows + 2 * wide);
    t.threads = WARP * (int)divide_up(t.plane - 2 * lap, WARP - 2 * lap);
    /* The barriers take the first line. The first and last rows read a row past their planes. */
    t.e_ring = LINE_VECTORS;
    t.e_stage = (int)round_up(3LL * t.e_plane, LINE_VECTORS);
    t.h_ring = t.e_ring + E_STAGES * t.e_stage;
    t.h_stage = (int)round_up(3LL * t.plane, LINE_VECTORS);
    t.passed = t.h_ring + H_STAGES * t.h_stage + t.row;
    t.passed_set = (wide ? PASSED_PLANES : PASSED_EX) * t.plane + t.row;
    t.psi = t.passed + 2 * t.passed_set;
    t.bulks = t.psi + 4 * t.threads;
    t.bulk_count = MIN(scene->material_count, MOST_BULKS);
    t.shared_bytes = (t.bulks + t.bulk_count * BULK_REALS / lanes) * GPU_VECTOR_BYTES;
    return t;
}

static bool tiling_fits(const Tiling *t, const Card *card)
{
    return t->threads <= MOST_THREADS && t->shared_bytes <= card->shared_bytes &&
           t->width + 2 * ROW_HALO <= MOST_BOX;
}

static int tallest_tile(const Card *card, const Scene *scene, int width)
{
    for (int height = 0;; height++) {
        const Tiling taller = tiling_make(scene, width, height + 1);
        if (!tiling_fits(&taller, card))
            return height;
    }
}

static int64_t tiles_across(const Tiling *t, const int size[3])
{
    return divide_up(size[0], t->width) * divide_up(size[1], t->height);
}

/* The tile of whole lines that fetches the fewest sectors of 32 bytes. */
static Tiling cheapest_tile(const Card *card, const Scene *scene, const int size[3])
{
    const int line = LINE_VECTORS * lanes_of(scene);
    Tiling best = {0};
    int64_t least = INT64_MAX;
    for (int width = line; width < MOST_BOX; width += line) {
        const int tallest = tallest_tile(card, scene, width);
        if (tallest == 0)
            break;
        const Tiling t = tiling_make(scene, width, (int)divide_up(size[1], divide_up(size[1], tallest)));
        const int64_t cost = tiles_across(&t, size) * (t.row + 2) * (t.rows + 1);
        if (cost < least) {
            least = cost;
            best = t;
        }
    }
    return best;
}

/* A block takes about `order` planes' time to fill its pipeline, and an SM holds one block. */
static int quickest_march(const Card *card, int64_t tiles, int planes, int order)
{
    int best = 1;
    int64_t least = INT64_MAX;
    for (int march = 1; march <= MIN(planes, LONGEST_MARCH); march++) {
        const int64_t waves = divide_up(tiles * divide_up(planes, march), card->multiprocessors);
        if (waves * (march + order) < least) {
            least = waves * (march + order);
            best = march;
        }
    }
    return best;
}

Status tiling_choose(Tiling *tiling, const Card *card, const Scene *scene, const int size[3],
                     int slab, Error *error)
{
    const int *tile = scene->tuning.tile;
    if (tile[0] % ROW_HALO != 0)
        return error_input(error, scene->path, scene->tuning.line,
                           "tuning.tile: the width %d is not a multiple of %d; use one such as 64",
                           tile[0], ROW_HALO);
    if (round_up(size[0], WARP) * size[1] > UINT32_MAX)
        return error_input(error, scene->path, scene->domain.line,
                           "domain: a plane of cells is past the GPU's limit of 2^32; use a coarser "
                           "cell, or --backend cpu");
    *tiling = tile[0] ? tiling_make(scene, tile[0], tile[1]) : cheapest_tile(card, scene, size);
    if (!tiling_fits(tiling, card))
        return error_input(error, scene->path, scene->tuning.line,
                           "tuning.tile: [%d, %d] is too large for this card, which holds %d rows "
                           "of that width; use fewer rows or a narrower tile",
                           tile[0], tile[1], tallest_tile(card, scene, tile[0]));
    tiling->march = scene->tuning.march
                        ? scene->tuning.march
                        : quickest_march(card, tiles_across(tiling, size), slab, scene->order);
    return STATUS_OK;
}
