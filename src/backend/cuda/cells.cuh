/* What one thread of the sweep does to its vector of cells: the per-cell functions of
 * physics/step.h, with the coefficients of the vector's bulk material first, and then again for any
 * odd cell with those of its own kind. */
#ifndef FDTD_BACKEND_CUDA_CELLS_CUH
#define FDTD_BACKEND_CUDA_CELLS_CUH

#include "backend/cuda/cuda.cuh"
#include "physics/step.h"

#include <cuda.h>

#define DEVICE static __device__ __forceinline__
#define UNROLLED(n, count) _Pragma("unroll") for (int n = 0; (n) < (count); (n)++)

namespace {

constexpr int LANES = GPU_VECTOR_BYTES / sizeof(real);

template <int N> struct alignas(GPU_VECTOR_BYTES) Reals {
    real at[N];
};
using Vector = Reals<LANES>;

/* A vector's segment has a bit for each odd cell, and its bulk material above them. */
enum { ODD_BITS = 4, MOST_BULKS = 1 << (16 - ODD_BITS) };

/* A material's kind, without what is the same in both directions and for both fields. */
enum { BULK_H_GAIN, BULK_E_KEEP, BULK_E_GAIN };
struct Bulk {
    Reals<4> weight[3]; /* of each component: its own, then its links' along x, y and z */
    Reals<4> update;
};

struct SweepArguments {
    CUtensorMap map[2]; /* of `in`, by field */
    Layout layout;
    Tiling tiling;
    const real *in;
    real *out;
    const uint16_t *segments;
    const uint32_t *words;
    const Bulk *bulks;
    const Kind *kinds;
    Layer layer[3];
    int psi_in, psi_out; /* neighbouring blocks read the psi of H, so it alternates */
    real courant[3];
    int first_plane, end_plane;
};

/* A thread's vector in one plane. */
struct Place {
    int cell[3];
    uint32_t in_plane; /* the offset of its row and column */
    uint32_t segment; /* zero, which is metal, outside the grid */
};

/* Reads through the L1 cache, sixteen bytes at a time. */
template <int N> DEVICE Reals<N> load_constant(const void *from)
{
    union {
        int4 raw[sizeof(Reals<N>) / sizeof(int4)];
        Reals<N> reals;
    } value;
    UNROLLED (n, COUNT_OF(value.raw))
        value.raw[n] = __ldg(static_cast<const int4 *>(from) + n);
    return value.reals;
}

DEVICE void prefetch(const void *address)
{
#ifdef PREFETCH_L1
    asm volatile("prefetch.global.L1 [%0];" ::"l"(__cvta_generic_to_global(address)));
#else
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
#endif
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

DEVICE bool any_odd(uint32_t segment)
{
    return segment & ((1 << ODD_BITS) - 1);
}

DEVICE const uint32_t *words_at(const SweepArguments &s, const Place &place)
{
    return s.words + place.cell[2] * s.layout.stride_z + place.in_plane;
}

/* `shared` is the thread's vector in a copy of the plane `here`, whose components are `plane`
 * apart. */
template <int FIELD>
DEVICE void filter_vector(Vector out[3], const SweepArguments &s, const Place &place,
                          const Vector behind[3], const Vector here[3], const Vector ahead[3],
                          const Vector *shared, int plane)
{
    const Bulk *bulk = s.bulks + (place.segment >> ODD_BITS);
    Vector left[3] = {}, right[3] = {};
    const auto filter_cell = [&](int c, int n, const real weight[7], real below, real above) {
        const real u[7] = {here[c].at[n], left[c].at[n],   right[c].at[n], below,
                           above,         behind[c].at[n], ahead[c].at[n]};
        out[c].at[n] = filter(weight, u);
    };
    UNROLLED (c, 3) {
        const Reals<4> w = load_constant<4>(&bulk->weight[c]);
        const real weight[7] = {w.at[0], w.at[1], w.at[1], w.at[2], w.at[2], w.at[3], w.at[3]};
        const Vector below = shared[c * plane - s.tiling.row];
        const Vector above = shared[c * plane + s.tiling.row];
        left[c] = shifted<-1>(here[c]);
        right[c] = shifted<1>(here[c]);
        UNROLLED (n, LANES)
            filter_cell(c, n, weight, below.at[n], above.at[n]);
    }
    if (!any_odd(place.segment))
        return;
    const uint32_t *words = words_at(s, place);
    UNROLLED (n, LANES) {
        if (!(place.segment >> n & 1))
            continue;
        const Rule *rule = &s.kinds[__ldg(words + n)].rule[FIELD];
        UNROLLED (c, 3)
            filter_cell(c, n, load_constant<WEIGHTS>(rule->weight[c]).at,
                        shared[c * plane - s.tiling.row].at[n],
                        shared[c * plane + s.tiling.row].at[n]);
    }
}

/* Stretches the two differences along an axis, if the vector is in its PML. */
template <int FIELD>
DEVICE void absorb(Vector slope[2], const SweepArguments &s, const Place &place, int axis, bool owns)
{
    const Layer &layer = s.layer[axis];
    const int *cell = place.cell;
    const bool side = cell[axis] >= layer.high;
    if (cell[axis] >= layer.low && !side)
        return;
    const real *profile =
        static_cast<const real *>(layer.profile) + 2 * FIELD * layer.profile_size + cell[axis];
    Vector keep, gain;
    if (axis == 0) {
        keep = load_constant<LANES>(profile);
        gain = load_constant<LANES>(profile + layer.profile_size);
    }
    UNROLLED (n, axis == 0 ? 0 : LANES) {
        keep.at[n] = __ldg(profile);
        gain.at[n] = __ldg(profile + layer.profile_size);
    }
    real *first = static_cast<real *>(layer.psi) + LAYER_OFFSET(layer, side, 0, 0, 0, cell[2]) +
                  ((uint32_t)cell[1] * (uint32_t)layer.stride_y + (uint32_t)cell[0]);
    const real *from = first + (FIELD == FIELD_H ? s.psi_in : 0) * layer.stride_c;
    real *to = first + (FIELD == FIELD_H ? s.psi_out : 0) * layer.stride_c;
    Vector psi[2];
    UNROLLED (which, 2) {
        psi[which] = *reinterpret_cast<const Vector *>(from + which * layer.stride_c);
        prefetch(from + which * layer.stride_c + layer.stride_z);
    }
    UNROLLED (which, 2) {
        UNROLLED (n, LANES)
            slope[which].at[n] =
                stretch(slope[which].at[n], keep.at[n], gain.at[n], &psi[which].at[n]);
        if (owns)
            *reinterpret_cast<Vector *>(to + which * layer.stride_c) = psi[which];
    }
}

/* slope[a][which] is the difference along axis a of component a + 1 + which. A vector that is not
 * `inside` the grid has no PML, and only one that the thread `owns` is stored. */
template <int FIELD>
DEVICE void update_vector(Vector out[3], const SweepArguments &s, const Place &place,
                          const Vector old[3], Vector slope[3][2], bool inside, bool owns)
{
    UNROLLED (axis, 3)
        if (inside)
            absorb<FIELD>(slope[axis], s, place, axis, owns);
    const Reals<4> bulk = load_constant<4>(&s.bulks[place.segment >> ODD_BITS].update);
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
    if (any_odd(place.segment)) {
        const uint32_t *words = words_at(s, place);
        UNROLLED (n, LANES) {
            if (!(place.segment >> n & 1))
                continue;
            const Rule *rule = &s.kinds[__ldg(words + n)].rule[FIELD];
            const Reals<4> keep = load_constant<4>(rule->keep), gain = load_constant<4>(rule->gain);
            UNROLLED (c, 3)
                out[c].at[n] = advance(old[c].at[n], curled[c].at[n], keep.at[c], gain.at[c]);
        }
    }
    if (!owns)
        return;
    UNROLLED (c, 3) {
        real *plane = s.out + OFFSET(s.layout, 3 * FIELD + c, 0, 0, place.cell[2]);
        *reinterpret_cast<Vector *>(plane + place.in_plane) = out[c];
    }
}

} // namespace

#endif
