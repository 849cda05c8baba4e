/* What the direct sweep works out from the model before the first step: how each segment's poles
 * are stepped, and where the coefficient sets change along a march. */
#ifndef FDTD_BACKEND_CUDA_DIRECT_DIGEST_CUH
#define FDTD_BACKEND_CUDA_DIRECT_DIGEST_CUH

#include "backend/cuda/drain.cuh"
#include "backend/cuda/half_step.cuh"

namespace
{

struct SegmentPlanning {
    Poles poles;
    const CoefficientSet *sets;
    const uint32_t *set_indices;
    SegmentPlan *plans;
    uint32_t *listed, *count;
};

/* Over the segments that have poles: plans each, and lists those that are DRAINED. */
DEVICE void plan_segment(const SegmentPlanning *d, int64_t index)
{
    const uint32_t segment = d->poles.segments[index], start = d->poles.start[segment];
    uint32_t pole = UINT32_MAX;
    bool alike = true;
    for (int n = 0; n < 3 * SEGMENT && alike; n++) {
        const size_t set = d->set_indices[(size_t)segment * SEGMENT + n / 3];
        const PoleTerm *terms = d->poles.terms + set * POLE_TERMS;
        const int c = n % 3;
        const real gain = d->sets[set].rule[FIELD_E].gain[c];
        if (gain == 0 && term_count(terms, c) == 0)
            continue;
        pole = pole == UINT32_MAX ? terms->first[c] : pole;
        alike = term_count(terms, c) == 1 && term_count(terms + 1, c) == 0 &&
                terms->first[c] == pole &&
                static_cast<const PoleGains *>(d->poles.gains)[set * POLE_TERMS].at[c] == gain;
    }
    if (alike) {
        d->plans[segment] = {start,
                             pole * SEGMENT_KINDS + DRAINED + d->poles.start[segment + 1] - start};
        return;
    }
    const uint32_t slot = atomicAdd(d->count, 1);
    d->listed[slot] = segment;
    d->plans[segment] = {slot, DRAINED};
}

CUDA_PASS_KERNEL(plan_segment, SegmentPlanning)

/* Sets the poles of E's half step, and the drain of the segments that are DRAINED. */
void plan_poles(Cuda *cuda, HalfStep &s, Drain &drain, const Model *model)
{
    const Layout &layout = model->layout;
    const SegmentPlanning planning = {
        model->poles,
        s.tables.sets,
        model->set_indices,
        cuda_allocate<SegmentPlan>(cuda, layout.stride_z * layout.size[2] / SEGMENT),
        cuda_allocate<uint32_t>(cuda, model->poles.count),
        cuda_allocate<uint32_t>(cuda, 1)};
    cuda_run(cuda, plan_segment_kernel, planning, model->poles.count);
    uint32_t count = 0;
    backend_download(&cuda->base, &count, planning.count, sizeof count);
    drain = {model->poles,
             model->set_indices,
             s.field[0]->at,
             nullptr,
             cuda_allocate<real>(cuda, (int64_t)count * SEGMENT_SLOT),
             layout.stride_c};
    drain.poles.segments = planning.listed;
    drain.poles.count = count;
    s.segments = planning.plans;
    s.poles = static_cast<const PoleUpdate *>(model->poles.updates);
    s.states = static_cast<Vector *>(model->poles.states);
    s.drains = reinterpret_cast<const Vector *>(drain.slots);
}

struct ChangeSearch {
    const SetIndices *set_indices;
    uint32_t *changes;
    int64_t across, row;        /* vectors across the march, and in a row */
    int64_t row_stride, stride; /* from row to row, and along the march */
    int places;
};

/* Over the words of HalfStep.changes. */
DEVICE void find_changes(const ChangeSearch *f, int64_t index)
{
    const int first = (int)(index / f->across) * CHANGE_BITS;
    const int64_t within = index % f->across;
    const SetIndices *sets = f->set_indices + within / f->row * f->row_stride + within % f->row;
    uint32_t bits = 0;
    for (int place = max(first, 1); place < min(first + CHANGE_BITS, f->places); place++) {
        const SetIndices own = sets[place * f->stride], before = sets[(place - 1) * f->stride];
        bool changed = false;
        UNROLLED (n, LANES)
            changed |= own.at[n] != before.at[n];
        bits |= (uint32_t)changed << (place - first);
    }
    f->changes[index] = bits;
}

CUDA_PASS_KERNEL(find_changes, ChangeSearch)

const uint32_t *changes_create(Cuda *cuda, const HalfStep &s, int along)
{
    const int64_t row = s.stride[1], across = row * s.size[3 - along];
    const int64_t words = across * (s.size[along] / CHANGE_BITS + 2);
    const ChangeSearch search = {s.set_indices,
                                 cuda_allocate<uint32_t>(cuda, words),
                                 across,
                                 row,
                                 s.stride[3 - along],
                                 s.stride[along],
                                 s.size[along]};
    cuda_run(cuda, find_changes_kernel, search, words);
    return search.changes;
}

} // namespace

#endif
