/* Turns each row's words into the spans that the sweep follows, so that it need not read them. */
#include "backend/cpu/cpu.h"

#include <string.h>

static uint32_t commonest(const uint32_t *words, int count)
{
    uint32_t best = 0;
    for (int i = 0, most = 0; i < count && 2 * most < count; i++) {
        int equal = 0;
        for (int j = 0; j < count; j++)
            equal += words[j] == words[i];
        best = equal > most ? words[i] : best;
        most = MAX(most, equal);
    }
    return best;
}

/* With no spans to fill, only counts. Otherwise the counts must be in `row` already. */
static void encode(RowPlan *row, const uint32_t *words, int size, Span *spans)
{
    int runs = 0, odd = 0;
    uint32_t last = 0;
    for (int i = 0; i < size; i += CPU_LANES) {
        const int count = MIN(CPU_LANES, size - i);
        const uint32_t kind = commonest(words + i, count);
        runs += i == 0 || kind != last;
        last = kind;
        if (spans)
            spans[runs - 1] = (Span){i + CPU_LANES, kind};
        for (int n = i; n < i + count; n++) {
            if (words[n] != kind && spans)
                spans[row->runs + odd] = (Span){n, words[n]};
            odd += words[n] != kind;
        }
    }
    row->runs = runs;
    row->odd = odd;
}

/* A row that is like the one before it in its plane shares its spans. Returns how many are new. */
static int64_t encode_plane(const Lattice *lattice, int k, RowPlan *rows, Span *spans)
{
    const Layout *layout = &lattice->layout;
    int64_t count = 0;
    for (int j = 0; j < layout->size[1]; j++) {
        const uint32_t *words = lattice->words + OFFSET(*layout, 0, 0, j, k);
        if (j > 0 &&
            memcmp(words, words - layout->stride_y, (size_t)layout->size[0] * sizeof *words) == 0) {
            rows[j] = rows[j - 1];
            continue;
        }
        Span *own = spans ? spans + count : NULL;
        encode(&rows[j], words, layout->size[0], own);
        rows[j].spans = own;
        count += rows[j].runs + rows[j].odd;
    }
    return count;
}

RowPlan *cpu_plan_rows(Backend *backend, const Lattice *lattice)
{
    const int64_t height = lattice->layout.size[1];
    const int planes = lattice->layout.size[2];
    RowPlan *rows = backend_allocate(backend, height * planes, sizeof *rows);
    int64_t *start = backend_allocate(backend, planes + 1, sizeof *start);
    if (!start)
        return NULL;
#pragma omp parallel for schedule(dynamic)
    for (int k = 0; k < planes; k++)
        start[k + 1] = encode_plane(lattice, k, rows + k * height, NULL);
    for (int k = 0; k < planes; k++)
        start[k + 1] += start[k];
    Span *spans = backend_allocate(backend, start[planes], sizeof *spans);
#pragma omp parallel for schedule(dynamic)
    for (int k = 0; k < (spans ? planes : 0); k++)
        encode_plane(lattice, k, rows + k * height, spans + start[k]);
    backend_release(backend, start);
    return rows;
}
