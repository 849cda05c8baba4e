/* What one thread of the sweep does to its vector of cells: the per-cell functions of
 * physics/step.h, with the coefficients of the vector's bulk material first, and then again for any
 * odd cell with those of its own kind. */
#ifndef FDTD_BACKEND_CUDA_CELLS_CUH
#define FDTD_BACKEND_CUDA_CELLS_CUH

#include "backend/cuda/arguments.cuh"

namespace
{

/* A vector's words, summed up in one register: a bit for each odd cell, one for each low wall
 * that it lies on, the bulk material, and the plane in which these words were first met, counted
 * from the block's lowest. Reading them from there every time keeps them in the cache. Zero is
 * metal, as is all outside the grid. */
using Summary = uint32_t;
enum {
    ODD_MASK = (1 << LANES) - 1,
    ON_X_WALL = 16,
    ON_Y_WALL = 32,
    UNUSUAL = 63,
    BULK_SHIFT = 6,
    PLANE_SHIFT = 14
};
static_assert(MOST_BULKS << BULK_SHIFT == 1 << PLANE_SHIFT, "a summary has room for each bulk");

/* Where a thread finds its coefficients. */
struct Tables {
    const Bulk *bulks; /* in shared memory */
    int lowest;        /* the first plane whose coefficients the block needs */
    Index in_plane;    /* of the thread's row and column */
    Summary walls;

    __device__ Tables(const SweepArguments &s, const Vector *shared, int x, int y, int first_plane)
        : bulks(reinterpret_cast<const Bulk *>(shared)), lowest(first_plane),
          in_plane((Index)y * s.stride_y + (Index)x / LANES),
          walls((x == 0 && s.low_wall[0] ? ON_X_WALL : 0) |
                (y == 0 && s.low_wall[1] ? ON_Y_WALL : 0))
    {
    }

    __device__ Index index(const SweepArguments &s, int z) const
    {
        return in_plane + (Index)z * s.stride_z;
    }
};

DEVICE bool is_on_wall(Summary walls, int component, int n)
{
    return (walls & ON_X_WALL && n == 0 && !stagger(component, 0)) ||
           (walls & ON_Y_WALL && !stagger(component, 1));
}

DEVICE Summary summarise(const SweepArguments &s, const Tables &tables, int z)
{
    Words words = load_constant<Words>(s.words + tables.index(s, z));
    /* A wall would make a cell odd in every row of its tiles, so zeros are put there instead. */
    if (tables.walls)
        UNROLLED (n, LANES) {
            uint32_t dead = 0;
            UNROLLED (component, COMPONENTS)
                dead |= (uint32_t)is_on_wall(tables.walls, component, n) << component;
            const uint32_t likeness = __ldg(s.likenesses + words.at[n]);
            if (dead && likeness % (1 << COMPONENTS) == dead)
                words.at[n] = likeness >> COMPONENTS;
        }
    uint32_t bulk = 0, odd = 0;
    UNROLLED (n, LANES)
        bulk = words.at[n] < (uint32_t)s.bulk_count ? max(bulk, words.at[n]) : bulk;
    UNROLLED (n, LANES)
        odd |= (uint32_t)(words.at[n] != bulk) << n;
    return (z - tables.lowest) << PLANE_SHIFT | bulk << BULK_SHIFT | tables.walls | odd;
}

DEVICE const Bulk &bulk_of(const Tables &tables, Summary summary)
{
    return tables.bulks[summary >> BULK_SHIFT & (MOST_BULKS - 1)];
}

/* Zeroes what lies on a wall, and calls redo(n, part) for each odd cell with the part of its rule
 * that lies at `offset`. */
template <int FIELD, class Part, class Redo>
DEVICE void amend(Vector out[3], const SweepArguments &s, const Tables &tables, Summary summary,
                  size_t offset, Redo redo)
{
    if (!(summary & UNUSUAL))
        return;
    UNROLLED (c, 3)
        UNROLLED (n, LANES)
            if (is_on_wall(summary, 3 * FIELD + c, n))
                out[c].at[n] = 0;
    if (!(summary & ODD_MASK))
        return;
    const int z = tables.lowest + (int)(summary >> PLANE_SHIFT);
    const Words words = load_constant<Words>(s.words + tables.index(s, z));
    UNROLLED (n, LANES) {
        const Rule *rule = &s.kinds[words.at[n]].rule[FIELD];
        if (summary >> n & 1)
            redo(n, load_constant<Part>(reinterpret_cast<const char *>(rule) + offset));
    }
}

/* The values one cell along the row; the one past the end comes from the next thread. */
template <int BY> DEVICE Vector shifted(const Vector &u)
{
    Vector moved;
    UNROLLED (n, LANES)
        moved.at[n] = n + BY < 0        ? __shfl_up_sync(~0U, u.at[LANES - 1], 1)
                      : n + BY == LANES ? __shfl_down_sync(~0U, u.at[0], 1)
                                        : u.at[(n + BY + LANES) % LANES];
    return moved;
}

DEVICE Vector operator-(const Vector &a, const Vector &b)
{
    Vector difference;
    UNROLLED (n, LANES)
        difference.at[n] = a.at[n] - b.at[n];
    return difference;
}

/* `shared` is the thread's vector in a copy of the plane `here`, whose components are `plane`
 * apart and whose rows are `row` apart. */
template <int FIELD>
DEVICE void filter_vector(Vector out[3], const SweepArguments &s, const Tables &tables,
                          Summary summary, const Vector behind[3], const Vector here[3],
                          const Vector ahead[3], const Vector *shared, int plane, int row)
{
    Vector left[3] = {}, right[3] = {};
    const auto filter_cell = [&](int c, int n, const real weight[7], real below, real above) {
        const real u[7] = {here[c].at[n], left[c].at[n],   right[c].at[n], below,
                           above,         behind[c].at[n], ahead[c].at[n]};
        out[c].at[n] = filter(weight, u);
    };
    UNROLLED (c, 3) {
        const Pack<real, 4> w = bulk_of(tables, summary).weight[c];
        const real weight[7] = {w.at[0], w.at[1], w.at[1], w.at[2], w.at[2], w.at[3], w.at[3]};
        const Vector below = shared[c * plane - row], above = shared[c * plane + row];
        left[c] = shifted<-1>(here[c]);
        right[c] = shifted<1>(here[c]);
        UNROLLED (n, LANES)
            filter_cell(c, n, weight, below.at[n], above.at[n]);
    }
    using Weights = Pack<real, 3 * WEIGHTS>;
    const size_t offset = offsetof(Rule, weight);
    amend<FIELD, Weights>(out, s, tables, summary, offset, [&](int n, const Weights &weights) {
        UNROLLED (c, 3) {
            /* Reading these again costs less than the registers that would keep them. */
            const volatile real *u = shared[c * plane].at + n;
            filter_cell(c, n, weights.at + c * WEIGHTS, u[-row * LANES], u[row * LANES]);
        }
    });
}

/* slope[a][which] is the difference along axis a of component a + 1 + which. */
template <int FIELD>
DEVICE void update_vector(Vector out[3], const SweepArguments &s, const Tables &tables,
                          Summary summary, const Vector old[3], const Vector slope[3][2])
{
    const Pack<real, 4> bulk = bulk_of(tables, summary).update;
    Vector curled[3];
    UNROLLED (c, 3) {
        const int p = (c + 1) % 3, q = (c + 2) % 3;
        UNROLLED (n, LANES) {
            curled[c].at[n] =
                curl(slope[p][0].at[n], slope[q][1].at[n], s.courant[p], s.courant[q]);
            out[c].at[n] =
                advance(old[c].at[n], curled[c].at[n], FIELD == FIELD_H ? 1 : bulk.at[BULK_E_KEEP],
                        bulk.at[FIELD == FIELD_H ? BULK_H_GAIN : BULK_E_GAIN]);
        }
    }
    using KeepAndGain = Pack<real, 8>;
    const size_t offset = offsetof(Rule, keep);
    amend<FIELD, KeepAndGain>(out, s, tables, summary, offset, [&](int n, const KeepAndGain &rule) {
        UNROLLED (c, 3)
            out[c].at[n] = advance(old[c].at[n], curled[c].at[n], rule.at[c], rule.at[4 + c]);
    });
}

/* Follows a vector's words from plane to plane, and reads them only where they change. */
struct Tracker {
    uint32_t changes;
    Summary summary;

    __device__ void move_to(const SweepArguments &s, const Tables &tables, bool inside, int z,
                            bool starting)
    {
        changes >>= 1;
        if (__builtin_expect(!(changes & 5) && !starting && z % CHANGE_PLANES != 0, 1))
            return;
        if ((starting || z % CHANGE_PLANES == 0) && inside && z >= 0 && z <= s.size[2]) {
            const uint32_t *bits = s.changes + tables.index(s, z / CHANGE_PLANES);
            changes = __ldg(bits) >> z % CHANGE_PLANES | starting;
            prefetch(bits + s.stride_z);
        }
        if (changes & 4 && z + 2 < s.size[2])
            prefetch(s.words + tables.index(s, z + 2));
        if (changes & 1)
            summary = z < s.size[2] ? summarise(s, tables, z) : 0;
    }
};

} // namespace

#endif
