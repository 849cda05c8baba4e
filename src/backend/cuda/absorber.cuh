/* The PML within the sweep. A thread that is in the layer of x or of y stays in it for its whole
 * march, and copies that layer's psi into a seat of its own in shared memory a plane ahead. In the
 * layer of z, and where two layers meet, psi is read when it is needed. */
#ifndef FDTD_BACKEND_CUDA_ABSORBER_CUH
#define FDTD_BACKEND_CUDA_ABSORBER_CUH

#include "backend/cuda/staging.cuh"

namespace {

DEVICE bool in_layer(const Layer &layer, int index)
{
    return index < layer.low || index >= layer.high;
}

struct Absorber {
    int x, y;
    bool in_x, in_y;
    Vector *seat; /* [field][2], a plane apart */

    __device__ real *psi(const SweepArguments &s, int axis, int z) const
    {
        const Layer &layer = s.layer[axis];
        const int cell[3] = {x, y, z};
        return static_cast<real *>(layer.psi) + layer.shift[cell[axis] >= layer.high] +
               ((uint64_t)(uint32_t)z * (uint32_t)layer.stride_z +
                ((uint32_t)y * (uint32_t)layer.stride_y + (uint32_t)x));
    }

    template <int FIELD> __device__ void request(const SweepArguments &s, int plane, int z) const
    {
        UNROLLED (axis, 2) {
            if (axis == 0 ? !in_x : in_x || !in_y)
                continue;
            const real *from = psi(s, axis, z) + (FIELD == FIELD_H ? s.psi_in[axis] : 0);
            UNROLLED (which, 2)
                copy_once(seat + (2 * FIELD + which) * plane, from + which * s.layer[axis].stride_c);
        }
    }

    template <int FIELD, int AXIS>
    __device__ void stretch_along(Vector slope[2], const SweepArguments &s, int plane, int z,
                                  bool owns) const
    {
        const Layer &layer = s.layer[AXIS];
        const int cell[3] = {x, y, z};
        const real *profile =
            static_cast<const real *>(layer.profile) + 2 * FIELD * layer.profile_size + cell[AXIS];
        Vector keep, gain, values[2];
        if (AXIS == 0) {
            keep = load_constant<Vector>(profile);
            gain = load_constant<Vector>(profile + layer.profile_size);
        }
        UNROLLED (n, AXIS == 0 ? 0 : LANES) {
            keep.at[n] = __ldg(profile);
            gain.at[n] = __ldg(profile + layer.profile_size);
        }
        real *first = psi(s, AXIS, z);
        UNROLLED (which, 2) {
            const real *from = first + (FIELD == FIELD_H ? s.psi_in[AXIS] : 0) + which * layer.stride_c;
            if (AXIS == 0 || (AXIS == 1 && !in_x)) {
                values[which] = seat[(2 * FIELD + which) * plane];
            } else {
                reinterpret_cast<int4 &>(values[which]) = __ldcg(reinterpret_cast<const int4 *>(from));
                prefetch(from + layer.stride_z);
            }
        }
        UNROLLED (which, 2) {
            UNROLLED (n, LANES)
                slope[which].at[n] =
                    stretch(slope[which].at[n], keep.at[n], gain.at[n], &values[which].at[n]);
            if (owns)
                store_once(first + (FIELD == FIELD_H ? s.psi_out[AXIS] : 0) + which * layer.stride_c,
                           values[which]);
        }
    }

    /* Stretches the differences of a vector that is in the grid, and asks for the next plane's psi
     * if `more`. Only a thread that `owns` the vector stores its psi. */
    template <int FIELD>
    __device__ void apply(Vector slope[3][2], const SweepArguments &s, int plane, int z, bool owns) const
    {
        if (in_x)
            stretch_along<FIELD, 0>(slope[0], s, plane, z, owns);
        if (in_y)
            stretch_along<FIELD, 1>(slope[1], s, plane, z, owns);
        if (in_layer(s.layer[2], z))
            stretch_along<FIELD, 2>(slope[2], s, plane, z, owns);
    }
};

} // namespace

#endif
