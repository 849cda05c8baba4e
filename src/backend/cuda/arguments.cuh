/* The arguments of the sweep's kernel, and the helpers that all its parts use. A vector is the
 * LANES consecutive cells along x that one thread updates. */
#ifndef FDTD_BACKEND_CUDA_ARGUMENTS_CUH
#define FDTD_BACKEND_CUDA_ARGUMENTS_CUH

#include "backend/cuda/cuda.cuh"
#include "scheme/step.h"

#include <cuda.h>
#include <type_traits>

#define DEVICE static __device__ __forceinline__
#define UNROLLED(n, count) _Pragma("unroll") for (int n = 0; (n) < (count); (n)++)

namespace
{

constexpr int LANES = GPU_VECTOR_BYTES / sizeof(real);

template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
    T at[N];
};
using Vector = Pack<real, LANES>;
using SetIndices = Pack<uint32_t, LANES>;

/* A bulk material's coefficient set, condensed to fit in shared memory. In an isotropic bulk the
 * two links along an axis have one weight, and E and H have the same weights. */
enum { BULK_H_GAIN, BULK_E_KEEP, BULK_E_GAIN, BULK_RATE };
struct Bulk {
    Pack<real, 4> weight[3]; /* of each component: its own, then its links' along x, y and z */
    Pack<real, 4> update;
};
static_assert(sizeof(Bulk) == BULK_REALS * sizeof(real), "the tiling makes room for this");

/* Bit n of changes[m][vector] is set if the vector's set indices in plane m * CHANGE_PLANES + n
 * differ from those in the plane before. The first plane, and the one after the last, count as
 * changes. The upper bits are those of the next CHANGE_PLANES planes, for prefetching. */
enum { CHANGE_PLANES = 16 };

/* Many coefficient sets on a PEC wall equal a bulk material's, but for some components that are
 * held at zero. The likeness of such a set is that material's number, shifted above a bit for each
 * of those components. Any other set has a likeness of zero. */
using Likeness = uint16_t;

/* Places in global memory are counted in vectors, so that an address is one multiply-add. */
using Index = uint32_t;

/* A Pml as one step sees it. Neighbouring blocks read the psi of H, so it cannot be updated in
 * place and has two copies. */
struct PmlVectors {
    const Vector *in[2][2]; /* [field][which difference] */
    Vector *out[2][2];
    const real *keep[2], *gain[2];
    int low, high;
    Index stride_y, stride_z, shift[2];
};

/* Which of its tasks a launch does: those that read no halo, or the others. */
enum Part { PART_ALL, PART_INTERIOR, PART_REST };

struct SweepArguments {
    CUtensorMap map[2]; /* of `in`, by field */
    Tiling tiling;
    int size[3];
    Stepped stepped[3]; /* the cells of one launch of the direct sweep */
    Index stride_y, stride_z;
    const Vector *in[COMPONENTS];
    Vector *out[COMPONENTS];
    const SetIndices *set_indices;
    const uint32_t *changes;
    const Bulk *bulks;
    int bulk_count;
    const CoefficientSet *sets;
    const real *rates; /* null unless the grid is graded */
    Spacings spacings;
    const Likeness *likenesses;
    bool low_wall[2]; /* whether the cells at x = 0, and those at y = 0, lie on a PEC wall */
    PmlVectors pml[3];
    real courant[3];
    const Task *tasks;
    int cut, interior[2]; /* as layout_interior */
    Part part;
    uint32_t *cycles; /* if set, gets the time that each task took */
};

/* Loads through the L1 cache, which keeps the coefficients that every plane reads again. */
template <class P> DEVICE P load_constant(const void *from)
{
    using Raw = std::conditional_t<sizeof(P) % 16 == 0, int4, int2>;
    union {
        Raw raw[sizeof(P) / sizeof(Raw)];
        P pack;
    } value;
    UNROLLED (n, COUNT_OF(value.raw))
        value.raw[n] = __ldg(static_cast<const Raw *>(from) + n);
    return value.pack;
}

/* Stores past the L1 cache, so as not to evict the coefficient sets. */
DEVICE void store_once(Vector *to, const Vector &vector)
{
    const int4 &raw = reinterpret_cast<const int4 &>(vector);
    asm volatile("st.global.L1::no_allocate.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(raw.x),
                 "r"(raw.y), "r"(raw.z), "r"(raw.w));
}

DEVICE uint32_t shared_address(const void *pointer)
{
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

DEVICE void prefetch(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

} // namespace

#endif
