/* The direct sweep: one thread to a cell and no tiles, with a launch for each filter and each
 * update, in place. The tiled sweep (march.cuh) must first fill its pipeline, so this is quicker
 * where the grid is small or flat. The filtered field is kept in the spare copy of the arrays. */
#ifndef FDTD_BACKEND_CUDA_DIRECT_CUH
#define FDTD_BACKEND_CUDA_DIRECT_CUH

#include "backend/cuda/pml.cuh"

namespace
{

CELL_FN int stepped_count(const Stepped &own)
{
    return (own.end - own.first) * (own.repeat ? 2 : 1);
}

/* Offsets here count cells. */
struct Cell {
    int at[3];
    Index offset, stride[3];

    __device__ Cell(const SweepArguments &s, Index index)
        : stride{1, s.stride_y * LANES, s.stride_z * LANES}
    {
        UNROLLED (a, 3) {
            const Stepped &own = s.stepped[a];
            const Index count = stepped_count(own), within = a < 2 ? index % count : index;
            const int length = own.end - own.first;
            at[a] = own.first + (int)within + ((int)within < length ? 0 : own.repeat - length);
            index /= count;
        }
        offset = at[0] + at[1] * stride[1] + at[2] * stride[2];
    }

    __device__ size_t set(const SweepArguments &s) const
    {
        return __ldg(s.set_indices->at + offset);
    }

    template <int FIELD> __device__ const Rule &rule(const SweepArguments &s) const
    {
        return s.sets[set(s)].rule[FIELD];
    }

    __device__ real beside(const SweepArguments &s, const Vector *array, int axis, int by) const
    {
        const bool inside = (Index)(at[axis] + by) < (Index)s.size[axis];
        return inside ? reinterpret_cast<const real *>(array)[offset + by * stride[axis]] : 0;
    }
};

DEVICE real &sample(const Vector *array, Index offset)
{
    return reinterpret_cast<real *>(const_cast<Vector *>(array))[offset];
}

template <int FIELD> DEVICE void filter_cell(const SweepArguments *s, int64_t index)
{
    const Cell cell(*s, (Index)index);
    auto weights = load_constant<Pack<real, 3 * WEIGHTS>>(cell.rule<FIELD>(*s).weight);
    if (s->rates && cell_is_graded(&s->spacings, weights.at, cell.at[0], cell.at[1], cell.at[2])) {
        const auto own = weights, rates = load_constant<Pack<real, 3 * WEIGHTS>>(
                                      s->rates + cell.set(*s) * RATE_REALS + 3 * FIELD * WEIGHTS);
        UNROLLED (c, 3)
            grade_cell(weights.at + c * WEIGHTS, own.at + c * WEIGHTS, rates.at + c * WEIGHTS,
                       &s->spacings, 3 * FIELD + c, cell.at[0], cell.at[1], cell.at[2]);
    }
    await_earlier_kernels();
    real u[3][7];
    UNROLLED (c, 3) {
        u[c][WEIGHT_SELF] = sample(s->in[3 * FIELD + c], cell.offset);
        UNROLLED (link, 6)
            u[c][1 + link] = cell.beside(*s, s->in[3 * FIELD + c], link / 2, link % 2 ? 1 : -1);
    }
    UNROLLED (c, 3)
        sample(s->out[c], cell.offset) = filter(weights.at + c * WEIGHTS, u[c]);
}

/* All loads come before the first store, so that they overlap. */
template <int FIELD, int ORDER> DEVICE void update_cell(const SweepArguments *s, int64_t index)
{
    const Cell cell(*s, (Index)index);
    const auto rule = load_constant<Pack<real, 8>>(cell.rule<FIELD>(*s).keep);
    real old[3], courant[3], slope[3][2], psi[3][2] = {};
    Index psi_offset[3];
    await_earlier_kernels();
    UNROLLED (a, 3) {
        old[a] = sample(s->in[3 * FIELD + a], cell.offset);
        courant[a] = s->rates ? spacing_at(&s->spacings, a, 3 * FIELD + (a + 1) % 3,
                                           SPACING_COURANT, cell.at[a])
                              : s->courant[a];
        psi_offset[a] = pml_index(s->pml[a], a, cell.at) * LANES + cell.at[0] % LANES;
        UNROLLED (which, 2) {
            const int c = (a + 1 + which) % 3;
            const Vector *driver = ORDER == 4 ? s->out[c] : s->in[3 * (1 - FIELD) + c];
            const real own = sample(driver, cell.offset);
            slope[a][which] = FIELD == FIELD_H ? cell.beside(*s, driver, a, 1) - own
                                               : own - cell.beside(*s, driver, a, -1);
            if (in_pml(s->pml[a], cell.at[a]))
                psi[a][which] = sample(s->pml[a].in[FIELD][which], psi_offset[a]);
        }
    }
    UNROLLED (a, 3) {
        const PmlVectors &pml = s->pml[a];
        if (!in_pml(pml, cell.at[a]))
            continue;
        const real keep = __ldg(pml.keep[FIELD] + cell.at[a]),
                   gain = __ldg(pml.gain[FIELD] + cell.at[a]);
        UNROLLED (which, 2) {
            slope[a][which] = stretch(slope[a][which], keep, gain, &psi[a][which]);
            sample(pml.in[FIELD][which], psi_offset[a]) = psi[a][which];
        }
    }
    UNROLLED (c, 3) {
        const int p = (c + 1) % 3, q = (c + 2) % 3;
        sample(s->in[3 * FIELD + c], cell.offset) =
            advance(old[c], curl(slope[p][0], slope[q][1], courant[p], courant[q]), rule.at[c],
                    rule.at[4 + c]);
    }
}

/* WORK reads its coefficients, which never change, while the kernel before it is still running. */
template <void (*WORK)(const SweepArguments *, int64_t)>
__global__ void __launch_bounds__(PASS_THREADS)
    each_cell(const __grid_constant__ SweepArguments s, int64_t count)
{
    const int64_t index = (int64_t)blockIdx.x * PASS_THREADS + threadIdx.x;
    if (index < count)
        WORK(&s, index);
}

/* Launches a kernel for the cells that a step must update, and so many ghosts around them. */
void direct_launch(Cuda *cuda, void (*kernel)(SweepArguments, int64_t), SweepArguments s,
                   int before, int after)
{
    int64_t cells = 1;
    for (int a = 0; a < 3; a++) {
        s.stepped[a] = stepped_widen(s.stepped[a], before, after, s.size[a]);
        cells *= stepped_count(s.stepped[a]);
    }
    cuda_run(cuda, kernel, s, cells);
}

void direct_step(Cuda *cuda, const SweepArguments &s, int order)
{
    if (order == 2) {
        direct_launch(cuda, each_cell<update_cell<FIELD_H, 2>>, s, 1, 0);
        direct_launch(cuda, each_cell<update_cell<FIELD_E, 2>>, s, 0, 0);
        return;
    }
    direct_launch(cuda, each_cell<filter_cell<FIELD_E>>, s, 2, 2);
    direct_launch(cuda, each_cell<update_cell<FIELD_H, 4>>, s, 2, 1);
    direct_launch(cuda, each_cell<filter_cell<FIELD_H>>, s, 1, 0);
    direct_launch(cuda, each_cell<update_cell<FIELD_E, 4>>, s, 0, 0);
}

} // namespace

#endif
