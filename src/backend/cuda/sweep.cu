/* Sets up and launches the sweep.
 *
 * A block reads cells that its neighbours own, so a step cannot write where it reads. The arrays
 * have spare planes instead, and the fields move up into them in one step and back down in the
 * next, one slab of planes to a launch, starting at the end that has room. */
#include "backend/cuda/march.cuh"

namespace {

enum { MOST_BLOCKS_ALONG_Z = 65535 };

struct Sweep {
    SweepArguments arguments[2]; /* by where the fields are: down, or up */
    void (*kernel)(SweepArguments);
    int slab, up;
};

__global__ void find_changes(uint32_t *changes, const Words *words, int64_t vectors, int planes,
                             int64_t count)
{
    const int64_t index = (int64_t)blockIdx.x * PASS_THREADS + threadIdx.x;
    if (index >= count)
        return;
    const int first = (int)(index / vectors) * CHANGE_PLANES;
    uint32_t bits = 0;
    for (int z = first; z < first + CHANGE_PLANES && z <= planes; z++) {
        const Words *here = words + z * vectors + index % vectors;
        bool changed = z == 0 || z == planes;
        for (int n = 0; n < LANES && !changed; n++)
            changed = here->at[n] != (here - vectors)->at[n];
        bits |= (uint32_t)changed << (z - first);
    }
    changes[index] = bits;
}

__global__ void condense(Bulk *bulks, const Kind *kinds)
{
    Bulk *bulk = &bulks[blockIdx.x];
    const Rule *rule = kinds[blockIdx.x].rule;
    for (int c = 0; c < 3; c++)
        for (int n = 0; n < 4; n++)
            bulk->weight[c].at[n] = rule[FIELD_E].weight[c][n ? WEIGHT_LINK(n - 1, 0) : WEIGHT_SELF];
    bulk->update.at[BULK_H_GAIN] = rule[FIELD_H].gain[0];
    bulk->update.at[BULK_E_KEEP] = rule[FIELD_E].keep[0];
    bulk->update.at[BULK_E_GAIN] = rule[FIELD_E].gain[0];
}

void digest_model(Cuda *cuda, SweepArguments *s)
{
    const int planes = s->layout.size[2];
    const int64_t vectors = s->layout.stride_z / LANES;
    const int64_t count = vectors * divide_up(planes + 1, CHANGE_PLANES);
    auto *bulks = static_cast<Bulk *>(backend_allocate(&cuda->base, s->tiling.bulk_count, sizeof(Bulk)));
    auto *changes = static_cast<uint32_t *>(backend_allocate(&cuda->base, count, sizeof(uint32_t)));
    if (cuda->base.status != STATUS_OK)
        return;
    condense<<<s->tiling.bulk_count, 1, 0, cuda->stream>>>(bulks, s->kinds);
    find_changes<<<(unsigned)divide_up(count, PASS_THREADS), PASS_THREADS, 0, cuda->stream>>>(
        changes, reinterpret_cast<const Words *>(s->words), vectors, planes, count);
    CUDA_TRY(cuda, cudaGetLastError());
    s->bulks = bulks;
    s->changes = changes;
}

/* The driver's function is looked up, so that the program starts where there is no driver. */
void map_field(Cuda *cuda, SweepArguments *s, int field)
{
    decltype(&cuTensorMapEncodeTiled) encode = nullptr;
#if CUDART_VERSION >= 12050
    CUDA_TRY(cuda, cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode,
                                                    12000, cudaEnableDefault));
#else
    CUDA_TRY(cuda,
             cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", (void **)&encode, cudaEnableDefault));
#endif
    const Layout &l = s->layout;
    const Tiling &t = s->tiling;
    const cuuint64_t size[] = {(cuuint64_t)l.size[0], (cuuint64_t)l.size[1], (cuuint64_t)l.size[2], 3};
    const cuuint64_t strides[] = {l.stride_y * sizeof(real), l.stride_z * sizeof(real),
                                  l.stride_c * sizeof(real)};
    const cuuint32_t rows = (field == FIELD_E ? t.e_plane : t.plane) / t.row;
    const cuuint32_t box[] = {(cuuint32_t)(t.row * LANES), rows, 1, 3}, ones[] = {1, 1, 1, 1};
    if (!encode ||
        encode(&s->map[field],
               sizeof(real) == 4 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
               4, const_cast<real *>(s->in) + 3 * field * l.stride_c, size, strides, box, ones,
               CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
               (CUtensorMapL2promotion)(getenv("PROMO") ? atoi(getenv("PROMO")) : 2), CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS)
        backend_fail(&cuda->base, STATUS_FAILED,
                     "the driver cannot describe the fields to the copy engine; set tuning.copies "
                     "to \"async\"");
}

/* Returns whether the copies use TMA. */
bool choose_kernel(Cuda *cuda, Sweep *sweep, const Scene *scene)
{
    SweepArguments *s = &sweep->arguments[0];
    Error error;
    Status status = tiling_choose(&s->tiling, &cuda->card, scene, s->layout.size, sweep->slab, &error);
    if (scene->tuning.copies == COPIES_TMA && !cuda->has_tma)
        status = error_input(&error, scene->path, scene->tuning.line,
                             "tuning.copies: this card or this build has no TMA; use \"auto\"");
    if (status != STATUS_OK) {
        backend_fail(&cuda->base, status, "%s", error.text);
        return false;
    }
    const bool tma = cuda->has_tma && scene->tuning.copies != COPIES_ASYNC;
    if (scene->order == 4)
        sweep->kernel = tma ? march<4, TmaStaging> : march<4, AsyncStaging>;
    else
        sweep->kernel = tma ? march<2, TmaStaging> : march<2, AsyncStaging>;
    CUDA_TRY(cuda, cudaFuncSetAttribute(sweep->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        s->tiling.shared_bytes));
    sweep->slab = (int)MIN(sweep->slab, (int64_t)MOST_BLOCKS_ALONG_Z * s->tiling.march);
    snprintf(cuda->base.sweep_text, sizeof cuda->base.sweep_text,
             "tiles of %d x %d, marching %d, slabs of %d, %d threads, %d KB shared, %s copies",
             s->tiling.width, s->tiling.height, s->tiling.march, sweep->slab, s->tiling.threads,
             s->tiling.shared_bytes / 1024, tma ? "TMA" : "async");
    return tma;
}

} // namespace

void *TYPED(cuda_sweep_create)(Cuda *cuda, const SweepSetup *setup)
{
    Backend *backend = &cuda->base;
    const Lattice *lattice = setup->lattice;
    const Layout &layout = lattice->layout;
    auto *sweep = static_cast<Sweep *>(cuda->sweep = aligned_alloc(alignof(Sweep), sizeof(Sweep)));
    if (!sweep) {
        backend_fail(backend, STATUS_FAILED, "out of memory");
        return nullptr;
    }
    *sweep = Sweep{};
    sweep->slab = backend_slab(&lattice->geometry.grid, &setup->scene->tuning);
    SweepArguments *s = &sweep->arguments[0];
    s->layout = layout;
    s->words = lattice->words;
    s->kinds = static_cast<const Kind *>(lattice->kinds);
    const bool tma = choose_kernel(cuda, sweep, setup->scene);
    for (int a = 0; a < 3; a++) {
        s->layer[a] = layer_create(backend, setup, a);
        s->courant[a] = (real)grid_courant(&lattice->geometry.grid, a);
    }
    digest_model(cuda, s);
    auto *down = static_cast<real *>(backend_allocate(backend, COMPONENTS * layout.stride_c, sizeof(real)));
    if (backend->status != STATUS_OK)
        return nullptr;

    real *const position[2] = {down, down + layout.stride_c - layout.size[2] * layout.stride_z};
    sweep->arguments[1] = *s;
    for (int up = 0; up < 2; up++) {
        s = &sweep->arguments[up];
        s->in = position[up];
        for (int c = 0; c < COMPONENTS; c++)
            s->out[c] = position[!up] + c * layout.stride_c;
        for (int a = 0; a < 3; a++) {
            s->psi_in[a] = (up ? 4 : 2) * s->layer[a].stride_c;
            s->psi_out[a] = (up ? 2 : 4) * s->layer[a].stride_c;
        }
        for (int field = 0; field < 2 && tma; field++)
            map_field(cuda, s, field);
    }
    return down;
}

void *TYPED(cuda_sweep)(Cuda *cuda)
{
    auto *sweep = static_cast<Sweep *>(cuda->sweep);
    SweepArguments *s = &sweep->arguments[sweep->up];
    const Tiling &t = s->tiling;
    const int *size = s->layout.size, slabs = (int)divide_up(size[2], sweep->slab);
    for (int n = 0; n < slabs; n++) {
        s->first_plane = (sweep->up ? n : slabs - 1 - n) * sweep->slab;
        s->end_plane = MIN(s->first_plane + sweep->slab, size[2]);
        const dim3 blocks(divide_up(size[0], t.width) * divide_up(size[1], t.height),
                          divide_up(s->end_plane - s->first_plane, t.march));
        sweep->kernel<<<blocks, t.threads, t.shared_bytes, cuda->stream>>>(*s);
    }
    cuda_check(cuda, cudaGetLastError(), "the sweep");
    sweep->up = !sweep->up;
    return s->out[0];
}
