#include "recording/condenser.h"

#include "recording/nodes.h"

#include <stdlib.h>

/* The first term that is left out of a wave's Chebyshev series is under this. */
#define LAST_TERM 1e-9
/* Along a longer side, the weights would cost more than they save. */
enum { MOST_NODES = 256 };

/* What the patches cover of an axis. It has no nodes unless they are fewer than the samples. */
typedef struct {
    NodeSpan nodes;
    int samples, first_node;
} Span;

/* The terms of that series are Bessel functions of half the phase across the span. */
static Span find_span(const Recording *r, const Grid *grid, int a, double most)
{
    Span span = {.nodes = {INFINITY, -INFINITY, 0}};
    NodeSpan *nodes = &span.nodes;
    for (int p = 0; p < r->dft.patch_count; p++) {
        const Points *points = &r->patches[p].points;
        if (points->order[2] == a)
            continue;
        nodes->low = fmin(nodes->low, axis_metres(&grid->axis[a], points->first[a]));
        nodes->high =
            fmax(nodes->high, axis_metres(&grid->axis[a], points->first[a] + points->count[a] - 1));
        span.samples = MAX(span.samples, points->count[a]);
    }
    const double half_phase = most * (nodes->high - nodes->low) / 2;
    for (int n = 2; n < MIN(span.samples, MOST_NODES) && nodes->count == 0; n++)
        nodes->count = n > half_phase && fabs(jn(n, half_phase)) < LAST_TERM ? n : 0;
    return span;
}

/* The host's copy of a Condenser's tables. */
typedef struct {
    Span spans[3];
    CondensedPatch patches[2 * MOST_PAIRS];
    PhaseNode *nodes;
    double *weights;
    int node_count;
    int64_t weight_count;
} Tables;

/* Sides that have the same samples share their nodes and weights. */
static CondensedSide add_side(Tables *t, const Recording *r, const Grid *grid, int p, int side)
{
    const Points *points = &r->patches[p].points;
    const int a = points->order[side], samples = points->count[a];
    for (int n = 0; n < 2 * p; n++) {
        const Points *other = &r->patches[n / 2].points;
        if (other->order[n % 2] == a && other->first[a] == points->first[a] &&
            other->count[a] == samples)
            return t->patches[n / 2].side[n % 2];
    }
    const Span *span = &t->spans[a];
    if (span->nodes.count == 0) {
        for (int n = 0; n < samples; n++)
            t->nodes[t->node_count++] =
                (PhaseNode){axis_position(&grid->axis[a], points->first[a] + n), a};
        return (CondensedSide){samples, samples, t->node_count - samples, -1};
    }
    const CondensedSide own = {samples, span->nodes.count, span->first_node, t->weight_count};
    nodes_weigh(t->weights + own.weights, &span->nodes, &grid->axis[a], points->first[a], samples);
    t->weight_count += (int64_t)samples * own.nodes;
    return own;
}

static void fill_tables(Tables *t, int64_t size[CONDENSED_STAGES], const Recording *r,
                        const Grid *grid)
{
    for (int a = 0; a < 3; a++) {
        Span *span = &t->spans[a];
        span->first_node = t->node_count;
        for (int n = 0; n < span->nodes.count; n++)
            t->nodes[t->node_count++] = (PhaseNode){
                (node_position(&span->nodes, n) - grid->axis[a].origin) / grid->unit, a};
    }
    for (int p = 0; p < r->dft.patch_count; p++) {
        CondensedSide *side = t->patches[p].side;
        for (int n = 0; n < 2; n++)
            side[n] = add_side(t, r, grid, p, n);
        for (int stage = 0; stage < CONDENSED_STAGES; stage++) {
            t->patches[p].start[stage] = size[stage];
            size[stage] += (int64_t)(stage > 0 ? side[0].nodes : side[0].samples) *
                           (stage > 1 ? side[1].nodes : side[1].samples);
        }
    }
}

Status condenser_create(Condenser *c, const Recording *r, const Simulation *sim, double most,
                        int kept, Error *error)
{
    Tables t = {0};
    size_t nodes = 1, weights = 1;
    for (int a = 0; a < 3; a++) {
        t.spans[a] = find_span(r, sim->grid, a, most);
        t.spans[a].nodes.count = a == kept ? 0 : t.spans[a].nodes.count;
        const size_t samples = (size_t)r->dft.patch_count * (size_t)t.spans[a].samples;
        nodes += samples;
        weights += samples * (size_t)t.spans[a].nodes.count;
    }
    *c = (Condenser){.patch_count = r->dft.patch_count};
    t.nodes = calloc(nodes, sizeof *t.nodes);
    t.weights = calloc(weights, sizeof *t.weights);
    const bool enough = t.nodes && t.weights;
    if (enough) {
        Backend *backend = sim->backend;
        fill_tables(&t, c->size, r, sim->grid);
        c->node_count = t.node_count;
        c->patches = backend_copy(backend, t.patches, c->patch_count, sizeof *t.patches);
        c->nodes = backend_copy(backend, t.nodes, t.node_count, sizeof *t.nodes);
        c->weights = backend_copy(backend, t.weights, t.weight_count, sizeof *t.weights);
        c->staged = backend_allocate(backend, c->size[0] + c->size[1], sizeof *c->staged);
    }
    free(t.nodes);
    free(t.weights);
    return enough ? backend_status(sim->backend, error) : error_memory(error);
}

void condenser_destroy(Condenser *c, Backend *backend)
{
    backend_release(backend, c->patches);
    backend_release(backend, c->nodes);
    backend_release(backend, c->weights);
    backend_release(backend, c->staged);
}

void condenser_apply(const Condenser *c, Backend *backend, const double complex *values,
                     Complex *condensed)
{
    Complex *const stages[CONDENSED_STAGES] = {c->staged, c->staged + c->size[0], condensed};
    backend_upload(backend, stages[0], values, (size_t)c->size[0] * sizeof *values);
    for (int side = 0; side < 2; side++) {
        const Condensing pass = {c->patches, c->patch_count, side,
                                 c->weights, stages[side],   stages[side + 1]};
        backend_run(backend, PASS_condense, &pass, c->size[side + 1]);
    }
}
