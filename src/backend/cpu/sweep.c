/* One step of every cell, in place.
 *
 * A thread takes a block of rows at a time and marches it along z. The E update follows the H
 * update one row and one plane behind, so each field crosses the memory bus once. E next to another
 * thread's share waits for a barrier. Rows are worked in segments: all lanes with the segment's
 * kind, then the odd cells again, one by one, with their own. */
#include "backend/cpu/cpu.h"
#include "physics/step.h"

#include <omp.h>
#include <string.h>

#define EACH_LANE(n) _Pragma("omp simd") for (int n = 0; (n) < CPU_LANES; (n)++)
#define JOIN(a, b) a##b
#define SWEEP_NAME(set) JOIN(cpu_sweep_, set)
#define EXPANDED_TYPED(name) TYPED(name)

/* Half-open ranges of rows and planes: [0] is y and [1] is z. */
typedef struct {
    int from[2], to[2];
} Range;

/* One field being updated from the other, over some rows, plane after plane. */
typedef struct {
    const CpuSweep *sweep;
    real *scratch;
    int first_row, end_row;
    int next_plane; /* the one for which the plane behind is filtered already */
} March;

/* Where the three components of a filtered row are. */
typedef struct {
    const real *at;
    ptrdiff_t stride_c;
} Row;

static void filter_row(const CpuSweep *sweep, int field, int j, int k, real *out, ptrdiff_t out_c)
{
    const Layout layout = sweep->layout;
    if (j < 0 || j >= layout.size[1] || k < 0 || k >= layout.size[2]) {
        for (int c = 0; c < 3; c++)
            memset(out + c * out_c, 0, (size_t)layout.stride_y * sizeof *out);
        return;
    }
    const Kind *kinds = sweep->kinds;
    const ptrdiff_t row = OFFSET(layout, 0, 0, j, k);
    const Segment *segments = sweep->segments + row / CPU_LANES;
    const real *in = (const real *)sweep->fields + OFFSET(layout, 3 * field, 0, j, k);
    for (int i = 0; i < layout.size[0]; i += CPU_LANES) {
        const Segment segment = *segments++;
        const Rule *rule = &kinds[segment.kind].rule[field];
#pragma GCC unroll 3
        for (int c = 0; c < 3; c++) {
            const real *u = in + c * layout.stride_c + i, *w = rule->weight[c];
            const real weight[7] = {w[0], w[1], w[2], w[3], w[4], w[5], w[6]};
            real *to = out + c * out_c + i;
            __builtin_prefetch(u + layout.stride_z + 2 * layout.stride_y, 0, 2);
            EACH_LANE (n)
                to[n] = filter_at(weight, u + n, 1, layout.stride_y, layout.stride_z);
        }
        for (uint32_t odd = segment.odd; odd; odd &= odd - 1) {
            const int n = i + __builtin_ctz(odd);
            rule = &kinds[sweep->words[row + n]].rule[field];
#pragma GCC unroll 3
            for (int c = 0; c < 3; c++)
                out[c * out_c + n] = filter_at(rule->weight[c], in + c * layout.stride_c + n, 1,
                                               layout.stride_y, layout.stride_z);
        }
    }
    for (int c = 0; c < 3; c++)
        out[c * out_c + layout.size[0]] = 0;
}

/* A row of the field that drives the march, filtered now if `fresh`. Order 2 has no filter. */
CELL_FN Row march_row(const March *march, int field, int j, int k, bool fresh)
{
    const CpuSweep *sweep = march->sweep;
    const Layout *layout = &sweep->layout;
    const int driver = 1 - field;
    if (sweep->order == 2)
        return (Row){(const real *)sweep->fields + OFFSET(*layout, 3 * driver, 0, j, k),
                     layout->stride_c};
    const int slot = j - march->first_row + (field == FIELD_E);
    real *at = march->scratch + 3 * (2 * slot + (k & 1)) * layout->stride_y;
    if (fresh)
        filter_row(sweep, driver, j, k, at, layout->stride_y);
    return (Row){at, layout->stride_y};
}

/* Stretches the two differences along an axis, if the segment at this cell is in its PML. */
CELL_FN void absorb(const Layer *layer, int field, int axis, const int cell[3],
                    real difference[2][CPU_LANES])
{
    const int index = cell[axis], side = index >= layer->high;
    if (index >= layer->low && !side)
        return;
    const real *keep = (const real *)layer->profile + 2 * field * layer->profile_size + index;
    const real *gain = keep + layer->profile_size;
#pragma GCC unroll 2
    for (int which = 0; which < 2; which++) {
        real *psi = (real *)layer->psi +
                    LAYER_OFFSET(*layer, side, 2 * field + which, cell[0], cell[1], cell[2]);
        __builtin_prefetch(psi + 2 * layer->stride_y, 1, 2);
        const real row_keep = *keep, row_gain = *gain;
        EACH_LANE (n)
            difference[which][n] = stretch(difference[which][n], axis ? row_keep : keep[n],
                                           axis ? row_gain : gain[n], &psi[n]);
    }
}

/* beside[0] and beside[1] are the rows next to `here` along y and z: ahead for H, behind for E. */
CELL_FN void update_row(const CpuSweep *sweep, int field, int j, int k, Row here,
                        const Row beside[2])
{
    const Layout layout = sweep->layout;
    const Layer layer[3] = {sweep->layer[0], sweep->layer[1], sweep->layer[2]};
    const Kind *kinds = sweep->kinds;
    const real courant[3] = {(real)sweep->courant[0], (real)sweep->courant[1],
                             (real)sweep->courant[2]};
    const ptrdiff_t row = OFFSET(layout, 0, 0, j, k);
    const Segment *segments = sweep->segments + row / CPU_LANES;
    real *out = (real *)sweep->fields + OFFSET(layout, 3 * field, 0, j, k);
    for (int i = 0; i < layout.size[0]; i += CPU_LANES) {
        const int cell[3] = {i, j, k};
        real difference[3][2][CPU_LANES], curled[3][CPU_LANES], before[3][CPU_LANES];
#pragma GCC unroll 3
        for (int a = 0; a < 3; a++) {
#pragma GCC unroll 2
            for (int which = 0; which < 2; which++) {
                const ptrdiff_t at = (a + 1 + which) % 3 * here.stride_c + i;
                const real *own = here.at + at;
                const real *next = a ? beside[a - 1].at + at : field == FIELD_H ? own + 1 : own - 1;
                EACH_LANE (n)
                    difference[a][which][n] = field == FIELD_H ? next[n] - own[n] : own[n] - next[n];
            }
            absorb(&layer[a], field, a, cell, difference[a]);
        }
        const Segment segment = *segments++;
        const Rule *rule = &kinds[segment.kind].rule[field];
        const int inside = layout.size[0] - i;
#pragma GCC unroll 3
        for (int c = 0; c < 3; c++) {
            const int p = (c + 1) % 3, q = (c + 2) % 3;
            const real keep = rule->keep[c], gain = rule->gain[c];
            real *u = out + c * layout.stride_c + i;
            if (field == FIELD_H)
                __builtin_prefetch(u + 2 * layout.stride_y, 1, 2);
            EACH_LANE (n) {
                before[c][n] = u[n];
                curled[c][n] = curl(difference[p][0][n], difference[q][1][n], courant[p], courant[q]);
                const real after = advance(before[c][n], curled[c][n], keep, gain);
                u[n] = n < inside ? after : 0;
            }
        }
        for (uint32_t odd = segment.odd; odd; odd &= odd - 1) {
            const int n = __builtin_ctz(odd);
            rule = &kinds[sweep->words[row + i + n]].rule[field];
#pragma GCC unroll 3
            for (int c = 0; c < 3; c++)
                out[c * layout.stride_c + i + n] =
                    advance(before[c][n], curled[c][n], rule->keep[c], rule->gain[c]);
        }
    }
}

/* H at plane k needs e at planes k and k + 1, and one row more at the top. */
static void march_magnetic(March *march, int k)
{
    const bool starting = march->next_plane != k;
    march->next_plane = k + 1;
    Row here = march_row(march, FIELD_H, march->first_row, k, starting);
    for (int j = march->first_row; j < march->end_row; j++) {
        const Row beside[2] = {march_row(march, FIELD_H, j + 1, k, starting),
                               march_row(march, FIELD_H, j, k + 1, true)};
        update_row(march->sweep, FIELD_H, j, k, here, beside);
        here = beside[0];
    }
    march_row(march, FIELD_H, march->end_row, k + 1, true);
}

/* E at plane k needs h at planes k - 1 and k, and one row more at the bottom. */
static void march_electric(March *march, int k)
{
    const bool starting = march->next_plane != k;
    march->next_plane = k + 1;
    Row behind = march_row(march, FIELD_E, march->first_row - 1, k, true);
    for (int j = march->first_row; j < march->end_row; j++) {
        const Row beside[2] = {behind, march_row(march, FIELD_E, j, k - 1, starting)};
        behind = march_row(march, FIELD_E, j, k, true);
        update_row(march->sweep, FIELD_E, j, k, behind, beside);
    }
}

static March march_begin(const CpuSweep *sweep, int field, int first_row, int end_row)
{
    const ptrdiff_t elements = cpu_scratch_elements(sweep);
    real *scratch = (real *)sweep->scratch + omp_get_thread_num() * elements + CPU_LANES;
    scratch += field * 6 * (sweep->block_rows + 1) * sweep->layout.stride_y;
    return (March){sweep, scratch, first_row, end_row, -1};
}

/* Updates H over one range and E over another, which lies within it or follows it everywhere. */
static void sweep_range(const CpuSweep *sweep, Range magnetic, Range electric)
{
    const int rows = sweep->block_rows;
    for (int top = MIN(magnetic.from[0], electric.from[0]);
         top < MAX(magnetic.to[0], electric.to[0] + 1); top += rows) {
        March h = march_begin(sweep, FIELD_H, MAX(top, magnetic.from[0]),
                              MIN(top + rows, magnetic.to[0]));
        March e = march_begin(sweep, FIELD_E, MAX(top - 1, electric.from[0]),
                              MIN(top + rows - 1, electric.to[0]));
        for (int k = MIN(magnetic.from[1], electric.from[1]);
             k <= MAX(magnetic.to[1], electric.to[1]); k++) {
            if (h.first_row < h.end_row && k >= magnetic.from[1] && k < magnetic.to[1])
                march_magnetic(&h, k);
            if (e.first_row < e.end_row && k > electric.from[1] && k <= electric.to[1])
                march_electric(&e, k - 1);
        }
    }
}

void EXPANDED_TYPED(SWEEP_NAME(INSTRUCTION_SET))(const CpuSweep *sweep)
{
#pragma omp parallel num_threads(sweep->threads)
    {
        const uint64_t mode = cpu_flush_subnormals();
        const int thread = omp_get_thread_num(), threads = omp_get_num_threads();
        const int split = sweep->split_axis - 1;
        const int64_t length = sweep->layout.size[sweep->split_axis];
        Range own = {{0, 0}, {sweep->layout.size[1], sweep->layout.size[2]}};
        own.from[split] = (int)(length * thread / threads);
        own.to[split] = (int)(length * (thread + 1) / threads);

        /* Another thread's H reads E one slice before its share and two after. */
        Range inner = own, seam = own;
        inner.from[split] += thread > 0 ? 2 : 0;
        inner.to[split] -= thread + 1 < threads ? 1 : 0;
        sweep_range(sweep, own, inner);
#pragma omp barrier
        seam.from[split] = own.from[split] - 1;
        seam.to[split] = inner.from[split];
        if (thread > 0)
            sweep_range(sweep, (Range){{seam.from[0], seam.from[1]}, {seam.from[0], seam.from[1]}},
                        seam);
        cpu_restore_mode(mode);
    }
}
