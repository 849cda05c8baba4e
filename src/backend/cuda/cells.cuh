/* What one thread of the sweep does to its vector of cells: the per-cell functions of
 * physics/step.h, with the coefficients of the vector's bulk material first, and then again for any
 * odd cell with those of its own kind. */
#ifndef FDTD_BACKEND_CUDA_CELLS_CUH
#define FDTD_BACKEND_CUDA_CELLS_CUH

#include "backend/cuda/arguments.cuh"

namespace {

/* A vector's words, summed up in one register: a bit for each odd cell, then the bulk material, and
 * then the plane in which these words were first met, counted from the block's lowest. Reading them
 * from there every time keeps them in the cache. Zero is metal, as is all outside the grid. */
using Summary = uint32_t;
enum { BULK_SHIFT = 4, PLANE_SHIFT = 12 };
static_assert(MOST_BULKS << BULK_SHIFT == 1 << PLANE_SHIFT, "a summary has room for each bulk");

/* Where a thread finds its coefficients. */
struct Tables {
    const Bulk *bulks;     /* in shared memory */
    const uint32_t *words; /* of the block's lowest plane */
    uint32_t in_plane;     /* the offset of the thread's row and column */
};

DEVICE const uint32_t *words_at(const SweepArguments &s, const Tables &tables, uint32_t plane)
{
    return tables.words + (uint64_t)plane * (uint32_t)s.layout.stride_z + tables.in_plane;
}

DEVICE Summary summarise(const SweepArguments &s, const Tables &tables, uint32_t plane)
{
    const Words words = load_constant<Words>(words_at(s, tables, plane));
    uint32_t bulk = 0, odd = 0;
    UNROLLED (n, LANES)
        bulk = words.at[n] < (uint32_t)s.tiling.bulk_count ? max(bulk, words.at[n]) : bulk;
    UNROLLED (n, LANES)
        odd |= (uint32_t)(words.at[n] != bulk) << n;
    return plane << PLANE_SHIFT | bulk << BULK_SHIFT | odd;
}

DEVICE const Bulk &bulk_of(const Tables &tables, Summary summary)
{
    return tables.bulks[summary >> BULK_SHIFT & (MOST_BULKS - 1)];
}

/* Calls redo(n, rule) for each odd cell. */
template <int FIELD, class Redo>
DEVICE void each_odd_cell(const SweepArguments &s, const Tables &tables, Summary summary, Redo redo)
{
    if (__builtin_expect(!(summary & ((1 << LANES) - 1)), 1))
        return;
    const Words words = load_constant<Words>(words_at(s, tables, summary >> PLANE_SHIFT));
    UNROLLED (n, LANES)
        if (summary >> n & 1)
            redo(n, s.kinds[words.at[n]].rule[FIELD]);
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
    each_odd_cell<FIELD>(s, tables, summary, [&](int n, const Rule &rule) {
        UNROLLED (c, 3) {
#ifdef KEEP_NB
            const real *u = shared[c * plane].at + n;
#else
            const volatile real *u = shared[c * plane].at + n;
#endif
            filter_cell(c, n, load_constant<Pack<real, WEIGHTS>>(rule.weight[c]).at, u[-row * LANES],
                        u[row * LANES]);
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
            curled[c].at[n] = curl(slope[p][0].at[n], slope[q][1].at[n], s.courant[p], s.courant[q]);
            out[c].at[n] =
                advance(old[c].at[n], curled[c].at[n], FIELD == FIELD_H ? 1 : bulk.at[BULK_E_KEEP],
                        bulk.at[FIELD == FIELD_H ? BULK_H_GAIN : BULK_E_GAIN]);
        }
    }
    each_odd_cell<FIELD>(s, tables, summary, [&](int n, const Rule &rule) {
        const auto keep = load_constant<Pack<real, 4>>(rule.keep);
        const auto gain = load_constant<Pack<real, 4>>(rule.gain);
        UNROLLED (c, 3)
            out[c].at[n] = advance(old[c].at[n], curled[c].at[n], keep.at[c], gain.at[c]);
    });
}

template <int FIELD>
DEVICE void store_vectors(const SweepArguments &s, const Tables &tables, int z, const Vector u[3])
{
    const uint64_t offset = (uint64_t)(uint32_t)z * (uint32_t)s.layout.stride_z + tables.in_plane;
    UNROLLED (c, 3)
        store_once(s.out[3 * FIELD + c] + offset, u[c]);
}

} // namespace

#endif
