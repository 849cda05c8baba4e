/* The passes that write the fitted weights into the list that a rank steps (scheme/lists.h). */
#ifndef FDTD_WIDE_STORE_H
#define FDTD_WIDE_STORE_H

#include "update/wide_samples.h"
#include "wide/solve.h"

/* Less than this in a step is rounding. */
#define LEAST_DECAY 3e-7
/* The fitted unknowns are rounded to this, so that rows which differ only by the echo of a far end
 * are equal. */
#define UNKNOWN_GRAIN 0x1p-18F

/* A neighbour's index in the list, or -1 if it is not there or is always zero. */
CELL_FN int64_t stored_index(const WideFit *fit, const Neighbour *n)
{
    if (n->sign == 0 || n->listed < 0 || fit->kept[n->listed + 1] == fit->kept[n->listed])
        return -1;
    return n->component % 3 * (fit->list.count / 3) + fit->kept[n->listed];
}

CELL_FN void rows_put(const SparseRows *rows, int64_t row, int n, int64_t index, double weight)
{
    const int64_t at = sparse_place(rows, row, n);
    rows->index[at] = (uint32_t)MAX(index, 0);
    ((real *)rows->weight)[at] = index < 0 ? 0 : (real)weight;
}

/* Over the rows of a field. A weight of H multiplies the stored H, and not B. A row in a mirror has
 * two slots for one pair, and they agree because each is read from the other end. */
SETUP_FN void store_wide_row(const WideFit *fit, int64_t number)
{
    const Stencil *stencil = &fit->stencils[fit->field];
    const RowSet *set = &fit->sets[fit->field];
    const Row *row = &set->rows[number];
    const SharedRows *weights = &fit->list.weights[fit->field],
                     *steps = &fit->list.steps[fit->field];
    const int stride = stencil_stride(stencil);
    const int8_t none[3] = {0, 0, 0};
    const Neighbour self = neighbour_at(fit, row->component, row->cell, none);
    for (int n = 0; n < stencil->width && set->kept[number + 1] > set->kept[number]; n++) {
        const Slot *slot = &stencil->slots[row->component % 3][n];
        const Neighbour other = neighbour_at(fit, slot->component, row->cell, slot->step);
        const int64_t at = number * stride + n,
                      index = set->twin[at] == NO_ROW ? -1 : stored_index(fit, &other);
        if (index < 0)
            continue;
        const float mean = pair_mean(set, stride, fit->round, set->twin[at] & ~TWIN_OPPOSED);
        const double weight =
            (double)twin_sign(set->twin[at]) * roundf(mean / UNKNOWN_GRAIN) * UNKNOWN_GRAIN *
            set->scale[at] * other.sign * volume_scale(&fit->model.geometry.grid, row, &other) /
            (fit->field == FIELD_H ? sample_ease(&fit->model, other.component, other.cell) : 1);
        const int64_t place = shared_place(weights, set->kept[number], n);
        ((real *)weights->entries)[place] = weight == 0 ? 0 : (real)weight;
        ((uint32_t *)steps->entries)[place] = (uint32_t)(index - stored_index(fit, &self));
    }
}

/* The four terms of a sample's curl. */
SETUP_FN void store_wide_curl(const WideFit *fit, int component, const int cell[3], int64_t own)
{
    const int c = component % 3, magnetic = component / 3;
    for (int n = 0; n < 4; n++) {
        const int axis = (c + 1 + n / 2) % 3, ahead = n % 2;
        int8_t step[3] = {0, 0, 0};
        step[axis] = (int8_t)(ahead - 1 + magnetic);
        const Neighbour other = neighbour_at(fit, 3 * (1 - magnetic) + 3 - c - axis, cell, step);
        rows_put(&fit->list.curls[magnetic], own, n, stored_index(fit, &other),
                 (n / 2 == ahead ? -other.sign : other.sign) *
                     grid_courant_at(&fit->model.geometry.grid, axis, cell[axis] + 0.5 * magnetic));
    }
}

/* Over the samples of the listed cells. */
SETUP_FN void store_wide_sample(const WideFit *fit, int64_t index)
{
    const Model *model = &fit->model;
    const WideSamples *list = &fit->list;
    const int component = (int)(index / fit->cell_count), c = component % 3, field = component / 3;
    const int64_t listed = index % fit->cell_count, own = c * (list->count / 3) + fit->kept[listed];
    const int *cell = fit->cells[listed].cell;
    if (fit->kept[listed + 1] == fit->kept[listed])
        return;
    const RowSet *set = &fit->sets[field];
    const uint32_t *start = set->start + c * fit->cell_count + listed;
    list->weights[field].of_sample[own] = list->steps[field].of_sample[own] =
        start[1] > start[0] ? set->kept[*start] : NO_WIDE_ROW;
    if (field == FIELD_E)
        list->offset[own] = CELL_OFFSET(fit->stored, c, cell);
    const uint32_t tag = model_tag(model, component, cell);
    if (tag & TAG_DEAD || grid_share(&model->geometry.grid, component, cell) == 0)
        return;
    store_wide_curl(fit, component, cell, own);
    const Rule *rule = model_rule(model, component, cell);
    real *constants = (real *)list->constants + own, links[7];
    if (field == FIELD_H) {
        constants[WIDE_H_GAIN * list->count] = rule->gain[c] / rule->keep[c];
        model_weights(model, component, cell, links);
        for (int n = 0; n < 7; n++) {
            int there[3];
            cell_step(there, cell, n ? (n - 1) / 2 : -1, n % 2 ? -1 : 1);
            constants[(WIDE_LINKS + n) * list->count] =
                layout_contains(&fit->stored, there) ? links[n] : 0;
        }
        return;
    }
    MapTerms terms;
    map_terms_find(&terms, model, c, cell);
    const double decay = terms.decay > LEAST_DECAY ? terms.decay : 0;
    constants[WIDE_E_GAIN * list->count] = rule->gain[c];
    constants[WIDE_KEEP * list->count] = (real)exp(-decay);
    constants[WIDE_GAIN * list->count] = (real)decay_gain(decay);
    constants[WIDE_LOSS * list->count] = (real)(decay / terms.weight[0]);
}

#endif
