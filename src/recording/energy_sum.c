#include "recording/energy_sum.h"
#include "model/lists/lists.h"

#include <stdlib.h>

enum { MERGED_SUMS = 2048 };

EnergySumBuffers energy_sum_create(const Simulation *sim)
{
    Backend *backend = sim->backend;
    const int *size = sim->model.layout.size;
    const int64_t workers = MIN(backend->workers, (int64_t)size[1] * size[2] * backend->lanes);
    const int64_t groups = MIN(workers, MERGED_SUMS);
    EnergySum *totals = backend_allocate(backend, workers + groups, sizeof *totals);
    return (EnergySumBuffers){{.lanes = backend->lanes, .workers = workers, .totals = totals},
                              {totals, totals ? totals + workers : NULL, workers, groups}};
}

Status energy_sum_read(EnergySumBuffers *energy_sum, const Simulation *sim, bool exact,
                       EnergySum *total, Error *error)
{
    EnergySum merged[MERGED_SUMS];
    const int64_t groups = energy_sum->merge.groups;
    if (exact)
        halo_complete(sim->halo);
    energy_sum->pass.model = sim->model;
    energy_sum->pass.exact = exact;
    backend_run(sim->backend, exact ? PASS_sum_energy : PASS_sum_squares, &energy_sum->pass,
                energy_sum->pass.workers);
    lists_sum_energy(&energy_sum->pass, sim->backend);
    backend_run(sim->backend, PASS_merge_energy_sums, &energy_sum->merge, groups);
    backend_download(sim->backend, merged, energy_sum->merge.to, (size_t)groups * sizeof *merged);
    TRY(backend_status(sim->backend, error));
    *total = (EnergySum){0};
    for (int64_t n = 0; n < groups; n++)
        energy_merge(total, &merged[n]);
    int cell[3];
    const Layout whole = layout_of_whole(sim->stepped);
    layout_locate(&sim->model.layout, total->where, cell);
    total->where = CELL_OFFSET(whole, 0, cell);

    const int ranks = comm_size(sim->comm);
    EnergySum *all = calloc((size_t)ranks, sizeof *all);
    if (!all)
        return error_memory(error);
    all[comm_rank(sim->comm)] = *total;
    comm_merge(sim->comm, all, (size_t)ranks * sizeof *all);
    *total = all[0];
    for (int rank = 1; rank < ranks; rank++)
        energy_merge(total, &all[rank]);
    free(all);
    total->electric *= sim->plan->fold.copies;
    total->magnetic *= sim->plan->fold.copies;
    return STATUS_OK;
}
