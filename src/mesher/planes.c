/* Places the planes of one axis. The limits define a sizing function, the cell that is wanted at
 * each place, whose slope is bounded so that cells change gradually. Anchors become planes, and
 * between two of those the others are spaced evenly in the integral of one over that function.
 */
#include "core/array.h"
#include "mesher/demands.h"

#include <stdlib.h>
#include <string.h>

/* The greatest slope of the sizing function. Neighbouring cells differ by about this fraction. */
#define SLOPE 0.2
/* Where two anchors force cells smaller than wanted by more than this factor, that size becomes a
 * limit too, so that the cells beside them still grow gradually.
 */
#define SQUEEZED 1.2
/* A foil up to this part of a cell thick needs a plane at just one of its faces. */
#define FOIL_OF_CELL 0.65
enum { SQUEEZING_ROUNDS = 4 };

void demand_plane(Demands *d, double at, Rank rank, int line)
{
    demand_face(d, at, rank, line, 0);
}

void demand_face(Demands *d, double at, Rank rank, int line, double thickness)
{
    if (!(at > d->low && at < d->high))
        return;
    const double turn = d->mirrored ? -fabs(2 * at - d->low - d->high) : at;
    ARRAY_APPEND(d->anchors, d->anchor_count, ((Anchor){at, rank, 1, line, thickness, turn}),
                 d->out_of_memory);
}

static void add_limit(Demands *d, Limit limit)
{
    const double numbers[3] = {limit.low, limit.high, limit.cell};
    uint32_t *recent =
        &d->recent_limits[hash_bytes(0, numbers, sizeof numbers) % COUNT_OF(d->recent_limits)];
    const Limit *known = *recent < d->limit_count ? d->limits + *recent : NULL;
    if (known && known->low == limit.low && known->high == limit.high && known->cell == limit.cell)
        return;
    *recent = (uint32_t)d->limit_count;
    ARRAY_APPEND(d->limits, d->limit_count, limit, d->out_of_memory);
}

void demand_cell(Demands *d, double low, double high, double cell, Reason reason)
{
    if (!(cell > 0 && cell < d->cell * (1 - 1e-9)) || high < d->low || low > d->high ||
        d->low == d->high)
        return;
    /* What crosses a periodic face comes in at the other. */
    const double period = d->high - d->low;
    if (d->periodic && high - low < period && (low < d->low || high > d->high))
        add_limit(d, low < d->low ? (Limit){low + period, d->high, cell, reason}
                                  : (Limit){d->low, high - period, cell, reason});
    add_limit(d, (Limit){fmax(low, d->low), fmin(high, d->high), cell, reason});
}

/* The limit that allows the smallest cell at a place, with the cell that it allows there. */
static Limit tightest_limit(const Demands *d, double at)
{
    Limit tightest = {at, at, d->cell, d->reason};
    for (const Limit *limit = d->limits; limit < d->limits + d->limit_count; limit++) {
        double away = fabs(at - clamp(at, limit->low, limit->high));
        if (d->periodic)
            away = fmin(away, d->high - d->low - (limit->high - limit->low) - away);
        if (limit->cell + SLOPE * away < tightest.cell)
            tightest = (Limit){at, at, limit->cell + SLOPE * away, limit->reason};
    }
    return tightest;
}

double demands_cell_at(const Demands *d, double at)
{
    return tightest_limit(d, at).cell;
}

void demands_destroy(Demands *demands)
{
    free(demands->anchors);
    free(demands->limits);
}

/* A breakpoint of the sizing function, whose value there is `cell`. Up to the next knot the
 * function is the least of `cap` and of the slopes that rise from both. `before` is the number of
 * cells, not rounded, from the low face to here. */
typedef struct {
    double at, cell, cap, before;
    int64_t open; /* a union-find link towards the next knot that has no cap yet */
} Knot;

typedef struct {
    Knot *knots;
    int64_t count;
} Sizing;

/* Orders structs by their first member, which is a double. */
static int compare_places(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int compare_limits(const void *left, const void *right)
{
    return compare_places(&((const Limit *)left)->cell, &((const Limit *)right)->cell);
}

/* In a sorted list of such structs: the index of the last that is at or below a place, or else 0.
 */
static int64_t find_place(const void *list, int64_t count, size_t size, double at)
{
    int64_t below;
    SEARCH_SORTED(below, count, *(const double *)((const char *)list + (size_t)below * size) <= at);
    return below;
}

static const Knot *knot_before(const Sizing *s, double at)
{
    return s->knots + find_place(s->knots, s->count - 1, sizeof(Knot), at);
}

/* From a knot to the next the sizing function rises, stays level and falls. Gives the lengths of
 * those three parts, and returns the level. */
static double segment_shape(const Knot *k, double length[3])
{
    const double whole = k[1].at - k->at,
                 top = fmin(k->cap, (k->cell + k[1].cell + SLOPE * whole) / 2);
    length[0] = fmax(top - k->cell, 0) / SLOPE;
    length[2] = fmax(top - k[1].cell, 0) / SLOPE;
    length[1] = fmax(whole - length[0] - length[2], 0);
    return top;
}

static double cell_within(const Knot *k, double at)
{
    return fmin(k->cap, fmin(k->cell + SLOPE * (at - k->at), k[1].cell + SLOPE * (k[1].at - at)));
}

static double cells_within(const Knot *k, double at)
{
    double length[3];
    const double top = segment_shape(k, length), way = at - k->at;
    return k->before + log1p(SLOPE * fmin(way, length[0]) / k->cell) / SLOPE +
           clamp(way - length[0], 0, length[1]) / top -
           log1p(-SLOPE * clamp(way - length[0] - length[1], 0, length[2]) / top) / SLOPE;
}

/* The inverse of cells_within: the place that has so many cells below it. */
static double place_after(const Sizing *s, double cells)
{
    const Knot *k = s->knots + find_place(&s->knots->before, s->count - 1, sizeof(Knot), cells);
    double length[3];
    const double top = segment_shape(k, length), left = cells - k->before;
    const double rising = log1p(SLOPE * length[0] / k->cell) / SLOPE, level = length[1] / top;
    return k->at + k->cell * expm1(SLOPE * fmin(left, rising)) / SLOPE +
           top * clamp(left - rising, 0, level) -
           top * expm1(-SLOPE * fmax(left - rising - level, 0)) / SLOPE;
}

static int64_t next_open(Knot *knots, int64_t n)
{
    while (knots[n].open != n)
        n = knots[n].open = knots[knots[n].open].open;
    return n;
}

/* Sets each knot's cell and cap from the limits. Those are sorted finest first, so the first to
 * cover an interval decides, and later ones skip it. */
static void cap_knots(const Sizing *s, Demands *d)
{
    Knot *knots = s->knots;
    for (int64_t n = 0; n < s->count; n++)
        knots[n] = (Knot){knots[n].at, d->cell, d->cell, 0, n};
    for (const Limit *limit = d->limits; limit < d->limits + d->limit_count; limit++) {
        const int64_t first = find_place(knots, s->count, sizeof(Knot), limit->low);
        const int64_t last = find_place(knots, s->count, sizeof(Knot), limit->high);
        knots[last].cell = fmin(knots[last].cell, limit->cell);
        for (int64_t n = next_open(knots, first); n < last; n = next_open(knots, n)) {
            knots[n] = (Knot){knots[n].at, fmin(knots[n].cell, limit->cell), limit->cell, 0, n + 1};
            knots[n + 1].cell = fmin(knots[n + 1].cell, limit->cell);
        }
    }
}

static bool sizing_fill(Sizing *s, Demands *d)
{
    free(s->knots);
    Knot *knots = s->knots = calloc(2 * (size_t)d->limit_count + 2, sizeof(Knot));
    if (!knots || d->out_of_memory)
        return false;
    knots[0].at = d->low;
    knots[1].at = d->high;
    if (d->limits) {
        qsort(d->limits, (size_t)d->limit_count, sizeof(Limit), compare_limits);
        for (int64_t n = 0; n < d->limit_count; n++) {
            knots[2 * n + 2].at = d->limits[n].low;
            knots[2 * n + 3].at = d->limits[n].high;
        }
    }
    qsort(knots, 2 * (size_t)d->limit_count + 2, sizeof(Knot), compare_places);
    s->count = 1;
    for (int64_t n = 1; n < 2 * d->limit_count + 2; n++)
        if (knots[n].at > knots[s->count - 1].at)
            knots[s->count++] = knots[n];
    cap_knots(s, d);
    Knot *const last = knots + s->count - 1;
    for (int lap = 0; lap <= d->periodic; lap++) {
        if (lap)
            knots->cell = last->cell = fmin(knots->cell, last->cell);
        for (Knot *k = knots; k < last; k++)
            k[1].cell = fmin(k[1].cell, k->cell + SLOPE * (k[1].at - k->at));
        for (Knot *k = last - 1; k >= knots; k--)
            k->cell = fmin(k->cell, k[1].cell + SLOPE * (k[1].at - k->at));
    }
    for (Knot *k = knots; k < last; k++)
        k[1].before = cells_within(k, k[1].at);
    return true;
}

/* The interval from one anchored plane to the next, and how many cells it has. Once it is frozen,
 * that number stays. */
typedef struct {
    double at, cells;
    bool frozen;
    bool midway; /* it starts in the middle of a cell, and so may have half a cell more */
    int line;    /* of the plane's anchor, or 0 for a face of the domain */
} Span;

static int compare_anchors(const void *left, const void *right)
{
    const Anchor *a = left, *b = right;
    return a->rank != b->rank         ? (a->rank > b->rank ? 1 : -1)
           : a->support != b->support ? b->support - a->support
                                      : compare_places(&a->turn, &b->turn);
}

/* A foil's face may yield to its other one only if nothing but a dielectric shares it. */
static Anchor anchors_merged(const Anchor *a, const Anchor *b, double slack)
{
    const double thickness =
        a->rank >= RANK_DIELECTRIC                                                ? b->thickness
        : b->rank >= RANK_DIELECTRIC || fabs(a->thickness - b->thickness) < slack ? a->thickness
                                                                                  : 0;
    return (Anchor){a->at, MIN(a->rank, b->rank), a->support + 1, a->line, thickness, a->turn};
}

/* Makes planes of the anchors, in order of rank. One that is within `slack` cells of a plane is
 * dropped, since a plane of its own would make a tiny cell. Returns the number of planes. */
static int64_t settle_anchors(Span *spans, Demands *d, const Sizing *s)
{
    static const double slack[] = {
        [RANK_SHEET] = MOST_MOVE / 2,   [RANK_PLATE] = THIN_METAL, [RANK_PORT] = MOST_MOVE / 2,
        [RANK_OUTLINE] = MOST_MOVE / 2, [RANK_METAL] = 0.25,       [RANK_PLASMON] = 0.4,
        [RANK_DIELECTRIC] = 0.4,        [RANK_REGION] = 0.6};
    int64_t distinct = 0, count = 2;
    spans[0].at = d->low;
    spans[1].at = d->high;
    if (!d->anchors)
        return count;
    qsort(d->anchors, (size_t)d->anchor_count, sizeof(Anchor), compare_places);
    for (const Anchor *a = d->anchors; a < d->anchors + d->anchor_count; a++) {
        Anchor *last = d->anchors + MAX(distinct - 1, 0);
        if (distinct > 0 && a->at - last->at < 1e-9 * d->cell)
            *last = anchors_merged(last, a, 1e-9 * d->cell);
        else
            d->anchors[distinct++] = *a;
    }
    qsort(d->anchors, (size_t)distinct, sizeof(Anchor), compare_anchors);
    for (const Anchor *a = d->anchors; a < d->anchors + distinct; a++) {
        Span *below = spans + find_place(spans, count - 1, sizeof(Span), a->at);
        const double gap = fmin(a->at - below->at, below[1].at - a->at),
                     cell = cell_within(knot_before(s, a->at), a->at);
        const double face = a->at + a->thickness;
        const bool backed = a->thickness != 0 &&
                            fmin(fabs(face - below->at), fabs(face - below[1].at)) < 1e-6 * cell;
        if (gap <= slack[a->rank] * cell || (backed && fabs(a->thickness) <= FOIL_OF_CELL * cell))
            continue;
        memmove(below + 2, below + 1, (size_t)(spans + count++ - below - 1) * sizeof(Span));
        below[1].at = a->at;
        below[1].line = a->line;
        below[1].midway = a->rank == RANK_PLASMON;
    }
    return count;
}

static double cells_before(const Sizing *s, double at)
{
    return cells_within(knot_before(s, at), at);
}

/* Why a span's cells are as small as they are. `wanted` is how many the limits alone ask for. */
static Reason span_reason(const Demands *d, const Span *span, double wanted)
{
    const int line = MAX(span->line, span[1].line);
    if (wanted > 1)
        return tightest_limit(d, (span->at + span[1].at) / 2).reason;
    return line == 0 ? (Reason){"the size of the domain", 0}
           : span->line == 0 || span[1].line == 0
               ? (Reason){"the distance from a face of the domain to what is", line}
               : (Reason){"the distance between two planes, one for what is", line};
}

/* Gives each span its number of cells. Returns their total, or zero if memory is out. */
static double count_cells(Span *spans, int64_t count, Demands *d, Sizing *s)
{
    double total = 0;
    for (int round = 0; round <= SQUEEZING_ROUNDS; round++) {
        const int64_t limits = d->limit_count;
        total = 0;
        for (Span *span = spans; span < spans + count - 1; total += span++->cells) {
            const double wanted = cells_before(s, span[1].at) - cells_before(s, span->at);
            if (span->frozen)
                continue;
            const double half = span->midway != span[1].midway ? 0.5 : 0;
            span->cells = fmax(1 - half, ceil(wanted + half - 1e-6) - half);
            span->frozen = span->cells > SQUEEZED * wanted && round < SQUEEZING_ROUNDS;
            if (span->frozen)
                demand_cell(d, span->at, span[1].at,
                            SQUEEZED * (span[1].at - span->at) / span->cells,
                            span_reason(d, span, wanted));
        }
        if (limits == d->limit_count)
            break;
        if (!sizing_fill(s, d))
            return 0;
    }
    return total;
}

static Reason finest_reason(const Demands *d, const double *planes, int64_t cells)
{
    const double *finest = planes;
    for (const double *plane = planes; plane < planes + cells; plane++)
        finest = plane[1] - plane[0] < finest[1] - finest[0] ? plane : finest;
    return tightest_limit(d, (finest[0] + finest[1]) / 2).reason;
}

double planes_create(Demands *d, double most, double **planes, Reason *finest)
{
    Sizing sizing = {NULL, 0};
    Span *spans = calloc((size_t)d->anchor_count + 2, sizeof *spans);
    double total = spans && sizing_fill(&sizing, d) ? cells_before(&sizing, d->high) : 0;
    const int64_t count =
        spans && total > 0 && total <= most ? settle_anchors(spans, d, &sizing) : 0;
    total = count > 0 ? count_cells(spans, count, d, &sizing) : total;
    double *next = *planes =
        count > 0 && total > 0 && total <= most ? calloc((size_t)total + 1, sizeof *next) : NULL;
    for (const Span *span = spans; next && span < spans + count; span++) {
        if (!span->midway)
            *next++ = span->at;
        const double first = cells_before(&sizing, span->at), shift = span->midway ? 0.5 : 0;
        for (int n = 1; span + 1 < spans + count && n - shift < span->cells; n++)
            *next++ = place_after(&sizing, first + (cells_before(&sizing, span[1].at) - first) *
                                                       (n - shift) / span->cells);
    }
    if (*planes)
        *finest = finest_reason(d, *planes, (int64_t)total);
    free(sizing.knots);
    free(spans);
    return total;
}
