/* The passes that step the wide weights of curved interfaces (wide/fit.h).
 *
 * The sweep and the other lists are left as they are. Each field's line integrals have an excess,
 * which is the wide weights times the fluxes, and its curl is added to the other field as a current
 * is. The flux of D is summed here from the curl, so poles and coupled edges need not be known. */
#ifndef FDTD_UPDATE_WIDE_SAMPLES_H
#define FDTD_UPDATE_WIDE_SAMPLES_H

#include "update/energy.h"

/* A GPU has a thread for each row, and wants neighbouring rows together. */
CELL_FN int64_t entry_place(int64_t rows, int width, int64_t row, int n)
{
#ifdef __CUDA_ARCH__
    (void)width;
    return n * rows + row;
#else
    (void)rows;
    return row * width + n;
#endif
}

CELL_FN int64_t sparse_place(const SparseRows *rows, int64_t row, int n)
{
    return entry_place(rows->count, rows->width, row, n);
}

CELL_FN int64_t shared_place(const SharedRows *rows, int64_t row, int n)
{
    return entry_place(rows->count, rows->width, row, n);
}

CELL_FN real wide_curl(const SparseRows *rows, int64_t row, const real *values)
{
    real term[4];
    UNROLL
    for (int n = 0; n < 4; n++) {
        const int64_t at = sparse_place(rows, row, n);
        term[n] = ((const real *)rows->weight)[at] * values[rows->index[at]];
    }
    return (term[0] + term[1]) + (term[2] + term[3]);
}

CELL_FN real wide_constant(const WideSamples *list, int which, int64_t sample)
{
    return ((const real *)list->constants)[which * list->count + sample];
}

CELL_FN real *wide_scratch(const WideSamples *list, int which)
{
    return (real *)list->scratch + which * list->count;
}

/* Four sums at once, so that no term waits for the last. The width is a multiple of four. */
CELL_FN real wide_excess(const WideSamples *list, int field, int64_t sample, const real *fluxes)
{
    const SharedRows *weights = &list->weights[field], *steps = &list->steps[field];
    const uint32_t row = weights->of_sample[sample], pattern = steps->of_sample[sample];
    if (row == NO_WIDE_ROW)
        return 0;
    real sum[4] = {0, 0, 0, 0};
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
    for (int first = 0; first < weights->width; first += 4) {
        UNROLL
        for (int n = 0; n < 4; n++) {
            const uint32_t step =
                ((const uint32_t *)steps->entries)[shared_place(steps, pattern, first + n)];
            sum[n] += ((const real *)weights->entries)[shared_place(weights, row, first + n)] *
                      fluxes[(uint32_t)sample + step];
        }
    }
    return list->strength * ((sum[0] + sum[1]) + (sum[2] + sum[3]));
}

/* These are all over the list's samples. Two come before the sweep. */
CELL_FN void widen_edge(const Model *model, int64_t sample)
{
    const WideSamples *list = &model->wide;
    ((real *)list->excess)[sample] = wide_excess(list, FIELD_E, sample, (const real *)list->flux);
}

CELL_FN real wide_face_feed(const WideSamples *list, int64_t sample)
{
    return wide_constant(list, WIDE_H_GAIN, sample) *
           wide_curl(&list->curls[FIELD_H], sample, (const real *)list->excess);
}

CELL_FN void feed_wide_face(const Model *model, int64_t sample)
{
    const WideSamples *list = &model->wide;
    field_add(model->fields, list->offset[sample] + 3 * model->layout.stride_c,
              wide_face_feed(list, sample));
}

/* The others come after it. */
CELL_FN void read_wide_face(const Model *model, int64_t sample)
{
    const WideSamples *list = &model->wide;
    const ptrdiff_t at = list->offset[sample] + 3 * model->layout.stride_c;
    const ptrdiff_t y = model->layout.stride_y, z = model->layout.stride_z,
                    step[7] = {0, -1, 1, -y, y, -z, z};
    real weight[7], around[7];
    UNROLL
    for (int n = 0; n < 7; n++) {
        weight[n] = wide_constant(list, WIDE_LINKS + n, sample);
        around[n] = field_load(model->fields, weight[n] != 0 ? at + step[n] : at);
    }
    wide_scratch(list, WIDE_STORED)[sample] = around[0];
    wide_scratch(list, WIDE_FILTERED)[sample] = filter(weight, around);
}

CELL_FN void widen_face(const Model *model, int64_t sample)
{
    const WideSamples *list = &model->wide;
    wide_scratch(list, WIDE_EXCESS)[sample] =
        wide_excess(list, FIELD_H, sample, wide_scratch(list, WIDE_STORED));
}

/* Conduction acts on the excess of E too, which keeps the scheme reciprocal. */
CELL_FN void feed_wide_edge(const Model *model, int64_t sample)
{
    const WideSamples *list = &model->wide;
    const real extra = wide_curl(&list->curls[FIELD_E], sample, wide_scratch(list, WIDE_EXCESS));
    const real curled =
        extra + wide_curl(&list->curls[FIELD_E], sample, wide_scratch(list, WIDE_FILTERED));
    const real current =
        wide_constant(list, WIDE_LOSS, sample) * ((const real *)list->excess)[sample];
    real *flux = (real *)list->flux + sample;
    *flux = advance(*flux, curled, wide_constant(list, WIDE_KEEP, sample),
                    wide_constant(list, WIDE_GAIN, sample));
    field_add(model->fields, list->offset[sample],
              wide_constant(list, WIDE_E_GAIN, sample) * (extra - current));
}

/* Gives H a random value, which depends only on its place in the whole grid. */
CELL_FN void stir_wide_face(const Model *model, int64_t sample)
{
    const WideSamples *list = &model->wide;
    const Layout whole = layout_of_whole(&model->geometry.grid);
    int cell[3];
    const int c = layout_locate(&model->layout, list->offset[sample], cell);
    const uint64_t random = hash_word(0, (uint64_t)CELL_OFFSET(whole, c, cell));
    if (wide_constant(list, WIDE_H_GAIN, sample) != 0)
        field_store(model->fields, list->offset[sample] + 3 * model->layout.stride_c,
                    (real)((int)(random >> 48) - 0x8000) / 0x8000);
}

/* What the excesses add to the conserved energy of update/energy.h, once they are up to date. */
CELL_FN void sum_wide_energy(const EnergySumPass *pass, int64_t worker)
{
    const Model *model = &pass->model;
    const WideSamples *list = &model->wide;
    EnergySum total = pass->totals[worker];
    for (int64_t sample = worker; sample < list->count; sample += pass->workers) {
        int cell[3];
        const int c = layout_locate(&model->layout, list->offset[sample], cell);
        const double gain = wide_constant(list, WIDE_H_GAIN, sample),
                     feed = wide_face_feed(list, sample);
        if (!layout_owns(&model->layout, cell))
            continue;
        energy_add(&total, 0,
                   sample_share(&model->geometry.grid, c, cell) *
                       ((const real *)list->flux)[sample] * ((const real *)list->excess)[sample],
                   list->offset[sample]);
        if (gain != 0)
            energy_add(&total, 3,
                       sample_share(&model->geometry.grid, 3 + c, cell) / -gain *
                           (feed * wide_scratch(list, WIDE_FILTERED)[sample] +
                            (feed + next_magnetic(model, c, cell)) *
                                wide_scratch(list, WIDE_EXCESS)[sample]),
                       list->offset[sample]);
    }
    pass->totals[worker] = total;
}

#endif
