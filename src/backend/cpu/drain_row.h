/* The poles of one row, in the CPU's sweep. */
#ifndef FDTD_BACKEND_CPU_DRAIN_ROW_H
#define FDTD_BACKEND_CPU_DRAIN_ROW_H

#include "backend/cpu/lanes.h"
#include "scheme/poles.h"

#include <string.h>

/* Advances one pole of the samples of a segment that have a coefficient set. */
CELL_FN void drain_segment(real *restrict drain, real *restrict states, const real *field,
                           const uint32_t *sets, uint32_t set, PoleUpdate pole, real gain,
                           bool second)
{
    EACH_LANE (n, SEGMENT) {
        const real old_v = states[n], old_u = second ? states[SEGMENT_SLOT + n] : 0;
        real v = old_v, u = old_u;
        const real more = pole_drain(pole.at, gain, field[n], &v, &u, drain[n]);
        drain[n] = more;
        states[n] = pick(sets[n] == set, v, old_v);
        if (second)
            states[SEGMENT_SLOT + n] = pick(sets[n] == set, u, old_u);
    }
}

/* The same for all poles of one component of a run, in the row at an offset. */
CELL_FN void drain_run(const CpuSweep *sweep, real *drain, ptrdiff_t row, int c, const Span *run,
                       ptrdiff_t first)
{
    const Poles *poles = &sweep->poles;
    const real *field = (const real *)sweep->fields + c * sweep->layout.stride_c + row;
    ptrdiff_t slot = 0;
    for (size_t n = (size_t)run->set * POLE_TERMS; n < ((size_t)run->set + 1) * POLE_TERMS; n++)
        for (uint32_t p = 0; p < term_count(&poles->terms[n], c); p++) {
            const PoleUpdate pole =
                ((const PoleUpdate *)poles->updates)[poles->terms[n].first[c] + p];
            const real gain = ((const PoleGains *)poles->gains)[n].at[c];
            const bool second = pole.at[STIFF] != 0;
            for (ptrdiff_t i = first; i < run->index; i += SEGMENT) {
                real *states = sample_states(poles, poles->start[(row + i) / SEGMENT], 0, c) + slot;
                const uint32_t *sets = sweep->set_indices + row + i;
                if (second)
                    drain_segment(drain + i, states, field + i, sets, run->set, pole, gain, true);
                else
                    drain_segment(drain + i, states, field + i, sets, run->set, pole, gain, false);
            }
            slot += (1L + second) * SEGMENT_SLOT;
        }
}

/* The slots of a row are read out of order, which the hardware does not foresee. The next row's
 * follow them, and are as a rule as many. */
CELL_FN void prefetch_states(const Poles *poles, int64_t first, int64_t end)
{
    prefetch((const real *)poles->states + end * SEGMENT_SLOT,
             (size_t)MIN(end - first, poles->slots - end) * SEGMENT_SLOT * sizeof(real));
}

/* Advances the poles of a row with its old E, and writes their drain to three rows. Returns false
 * if it has none. */
static bool drain_row(const CpuSweep *sweep, int j, int k, real *drain)
{
    _Static_assert((int)SEGMENT == (int)CPU_LANES, "a run is made of whole segments");
    const Poles *poles = &sweep->poles;
    const Layout *layout = &sweep->layout;
    const ptrdiff_t row = OFFSET(*layout, 0, 0, j, k), pitch = layout->stride_y;
    if (poles->count == 0 || poles->start[row / SEGMENT] == poles->start[(row + pitch) / SEGMENT])
        return false;
    prefetch_states(poles, poles->start[row / SEGMENT], poles->start[(row + pitch) / SEGMENT]);
    prefetch(sweep->set_indices + row + pitch, (size_t)pitch * sizeof(uint32_t));
    const RowPlan plan = sweep->rows[(ptrdiff_t)k * layout->size[1] + j];
    const Span *odd = plan.spans + plan.runs;
    memset(drain, 0, 3 * (size_t)pitch * sizeof *drain);
    ptrdiff_t first = 0;
    for (const Span *run = plan.spans; run < odd; first = run++->index)
        for (int c = 0; c < 3; c++)
            if (sweep->live >> c & 1)
                drain_run(sweep, drain + c * pitch, row, c, run, first);
    for (const Span *cell = odd; cell < odd + plan.odd; cell++) {
        const ptrdiff_t offset = row + cell->index;
        for (int c = 0; c < 3; c++)
            drain[c * pitch + cell->index] =
                sample_drain(poles, cell->set, c,
                             sample_states(poles, poles->start[offset / SEGMENT], offset, c),
                             ((const real *)sweep->fields)[c * layout->stride_c + offset]);
    }
    return true;
}

#endif
