/* Kernels that turn the assembled model into the tables that only the GPU's sweep uses. */
#ifndef FDTD_BACKEND_CUDA_DIGEST_CUH
#define FDTD_BACKEND_CUDA_DIGEST_CUH

#include "backend/cuda/arguments.cuh"

namespace
{

struct Digest {
    const SetIndices *set_indices;
    const CoefficientSet *sets;
    const real *rates;
    const Tags *tags;
    int64_t vectors; /* in a plane */
    int planes, bulk_count;
    uint32_t *changes;
    Bulk *bulks;
    Likeness *likenesses;
};

DEVICE void find_changes(const Digest *d, int64_t index)
{
    const int first = (int)(index / d->vectors) * CHANGE_PLANES;
    uint32_t bits = 0;
    for (int z = first; z < first + 2 * CHANGE_PLANES && z <= d->planes; z++) {
        const SetIndices *here = d->set_indices + z * d->vectors + index % d->vectors;
        bool changed = z == 0 || z == d->planes;
        for (int n = 0; n < LANES && !changed; n++)
            changed = here->at[n] != (here - d->vectors)->at[n];
        bits |= (uint32_t)changed << (z - first);
    }
    d->changes[index] = bits;
}

/* Over the bulk materials: fills in each one's Bulk. */
DEVICE void condense(const Digest *d, int64_t material)
{
    Bulk *bulk = &d->bulks[material];
    const Rule *rule = d->sets[material].rule;
    for (int c = 0; c < 3; c++)
        for (int n = 0; n < 4; n++)
            bulk->weight[c].at[n] =
                rule[FIELD_E].weight[c][n ? WEIGHT_LINK(n - 1, 0) : WEIGHT_SELF];
    bulk->update.at[BULK_H_GAIN] = rule[FIELD_H].gain[0];
    bulk->update.at[BULK_E_KEEP] = rule[FIELD_E].keep[0];
    bulk->update.at[BULK_E_GAIN] = rule[FIELD_E].gain[0];
    for (int n = WEIGHT_LINK(0, 0); n < WEIGHTS && d->rates; n++)
        bulk->update.at[BULK_RATE] =
            fmax(bulk->update.at[BULK_RATE], d->rates[material * RATE_REALS + n]);
}

/* Over the coefficient sets: finds each one's Likeness. */
DEVICE void liken(const Digest *d, int64_t set)
{
    const uint32_t *tag = d->tags[set].sample;
    const uint32_t material = max(max(tag_medium(tag[0]), tag_medium(tag[1])), tag_medium(tag[2]));
    uint32_t dead = 0;
    bool alike = material < (uint32_t)d->bulk_count;
    for (int component = 0; component < COMPONENTS && alike; component++) {
        const int field = component / 3, c = component % 3;
        const Rule &own = d->sets[set].rule[field], &bulk = d->sets[material].rule[field];
        bool same = own.keep[c] == bulk.keep[c] && own.gain[c] == bulk.gain[c];
        for (int n = 0; n < WEIGHTS; n++)
            same &= own.weight[c][n] == bulk.weight[c][n];
        dead |= (uint32_t)((tag[component] & TAG_DEAD) != 0) << component;
        alike = same || tag[component] & TAG_DEAD;
    }
    d->likenesses[set] = alike ? (Likeness)(material << COMPONENTS | dead) : 0;
}

CUDA_PASS_KERNEL(find_changes, Digest)
CUDA_PASS_KERNEL(condense, Digest)
CUDA_PASS_KERNEL(liken, Digest)

void digest_model(Cuda *cuda, const Model *model, SweepArguments *s)
{
    const int64_t changes = (int64_t)s->stride_z * (s->size[2] / CHANGE_PLANES + 2);
    const Digest digest = {s->set_indices,
                           s->sets,
                           s->rates,
                           model->tags,
                           s->stride_z,
                           s->size[2],
                           s->bulk_count,
                           cuda_allocate<uint32_t>(cuda, changes),
                           cuda_allocate<Bulk>(cuda, s->bulk_count),
                           cuda_allocate<Likeness>(cuda, model->set_count)};
    cuda_run(cuda, find_changes_kernel, digest, changes);
    cuda_run(cuda, condense_kernel, digest, s->bulk_count);
    cuda_run(cuda, liken_kernel, digest, model->set_count);
    s->changes = digest.changes;
    s->bulks = digest.bulks;
    s->likenesses = digest.likenesses;
}

} // namespace

#endif
