/* What the sweep's kernel is given, and the small tools that all its parts use. */
#ifndef FDTD_BACKEND_CUDA_ARGUMENTS_CUH
#define FDTD_BACKEND_CUDA_ARGUMENTS_CUH

#include "backend/cuda/cuda.cuh"
#include "physics/step.h"

#include <cuda.h>
#include <type_traits>

#define DEVICE static __device__ __forceinline__
#define UNROLLED(n, count) _Pragma("unroll") for (int n = 0; (n) < (count); (n)++)

namespace {

constexpr int LANES = GPU_VECTOR_BYTES / sizeof(real);

template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
    T at[N];
};
using Vector = Pack<real, LANES>;
using Words = Pack<uint32_t, LANES>;

/* A material's kind, without what is the same in both directions and for both fields. */
enum { BULK_H_GAIN, BULK_E_KEEP, BULK_E_GAIN };
struct Bulk {
    Pack<real, 4> weight[3]; /* of each component: its own, then its links' along x, y and z */
    Pack<real, 4> update;
};
static_assert(sizeof(Bulk) == BULK_REALS * sizeof(real), "the tiling makes room for this");

/* Bit z % 32 of changes[z / 32][vector] is set if the vector's words differ from the plane before's,
 * as they are taken to do in the first plane and in the one after the last. */
enum { CHANGE_PLANES = 32 };

struct SweepArguments {
    CUtensorMap map[2]; /* of `in`, by field */
    Layout layout;
    Tiling tiling;
    const real *in;
    real *out[COMPONENTS];
    const uint32_t *changes, *words;
    const Bulk *bulks;
    const Kind *kinds;
    Layer layer[3];
    ptrdiff_t psi_in[3], psi_out[3]; /* neighbouring blocks read the psi of H, so it alternates */
    real courant[3];
    int first_plane, end_plane;
};

/* Through the L1 cache, where what is read again in every plane stays. */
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

/* Past the L1 cache, which is left to the kinds. */
DEVICE void store_once(real *to, const Vector &vector)
{
    const int4 &raw = reinterpret_cast<const int4 &>(vector);
#ifdef PLAIN_STORE
    *(int4 *)to = raw;
#elif defined(CS_STORE)
    __stcs((int4 *)to, raw);
#else
    asm volatile("st.global.L1::no_allocate.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(raw.x),
                 "r"(raw.y), "r"(raw.z), "r"(raw.w));
#endif
}

DEVICE void prefetch(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

DEVICE uint32_t shared_address(const void *pointer)
{
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

} // namespace

#endif
