/* The table of the types of list, and what is done for all of them alike. */
#include "model/lists/type.h"

/* In the order of a step. The currents of the wide weights and the subcells come first, as a
 * source's do. The implicit lines complete the curl, which the rest then read. The dispersive edges
 * must follow the coupled edges, because they add their branches to the E that those store.
 */
static const ListType *const types[] = {&wide_sample_list,     &subcell_list,   &implicit_line_list,
                                        &lumped_list,          &pole_list,      &coupled_edge_list,
                                        &dispersive_edge_list, &skin_face_list, &tensor_list};

enum { TYPES = COUNT_OF(types), MOST_ARRAYS = TYPES * MOST_STATE_ARRAYS };

void lists_assemble(Assembly *as, Backend *backend, const Placement *placement)
{
    for (int t = 0; t < TYPES; t++)
        if (types[t]->assemble)
            types[t]->assemble(as, backend, placement);
}

double lists_bytes(const Placement *placement, Precision precision)
{
    double bytes = 0;
    for (int t = 0; t < TYPES; t++)
        bytes +=
            types[t]->bytes ? types[t]->bytes(placement, (double)precision_bytes(precision)) : 0;
    return bytes;
}

static int all_states(Model *model, Precision precision, StateArray arrays[MOST_ARRAYS])
{
    int count = 0;
    for (int t = 0; t < TYPES; t++)
        count += types[t]->states(model, precision_bytes(precision), arrays + count);
    return count;
}

void list_allocate_states(const ListType *type, Model *model, Backend *backend)
{
    StateArray arrays[MOST_STATE_ARRAYS];
    const int count = type->states(model, precision_bytes(backend->precision), arrays);
    for (StateArray *a = arrays; a < arrays + count; a++) {
        const int parts = a->both_parts ? 1 : grid_parts(&model->geometry.grid);
        *a->values = a->name ? backend_allocate_state(backend, parts * a->count, a->item_bytes)
                             : *a[-1].values;
    }
}

void lists_allocate_states(Model *model, Backend *backend)
{
    for (int t = 0; t < TYPES; t++)
        list_allocate_states(types[t], model, backend);
}

Model model_part(const Model *model, Precision precision, int part)
{
    Model own = *model;
    if (part == 0)
        return own;
    StateArray arrays[MOST_ARRAYS];
    const int count = all_states(&own, precision, arrays);
    own.fields.at =
        (char *)own.fields.at + (ptrdiff_t)precision_bytes(precision) *
                                    layout_imaginary_offset(&own.layout, &own.geometry.grid);
    for (StateArray *a = arrays; a < arrays + count; a++)
        *a->values = (char *)*a->values + (a->both_parts ? 0 : (size_t)a->count * a->item_bytes);
    return own;
}

/* A source is real, so it drives the real part alone. */
void lists_step(const Model *model, Backend *backend, CircuitDrive drive)
{
    for (int part = 0; part < grid_parts(&model->geometry.grid); part++) {
        const Model own = model_part(model, backend->precision, part);
        for (int t = 0; t < TYPES; t++)
            if (types[t]->step)
                types[t]->step(&own, backend, part == 0 ? drive : (CircuitDrive){-1, 0, 0});
    }
}

void lists_follow(const Model *model, Backend *backend, CircuitDrive drive)
{
    for (int part = 0; part < grid_parts(&model->geometry.grid); part++) {
        const Model own = model_part(model, backend->precision, part);
        for (int t = 0; t < TYPES; t++)
            if (types[t]->follow)
                types[t]->follow(&own, backend, part == 0 ? drive : (CircuitDrive){-1, 0, 0});
    }
}

bool lists_prepare(const Model *model, Backend *backend)
{
    bool changed = false;
    for (int part = 0; part < grid_parts(&model->geometry.grid); part++) {
        const Model own = model_part(model, backend->precision, part);
        for (int t = 0; t < TYPES; t++)
            changed |= types[t]->prepare && types[t]->prepare(&own, backend);
    }
    return changed;
}

void lists_respond(Response *response, const Model *model)
{
    for (int t = 0; t < TYPES; t++)
        if (types[t]->respond)
            types[t]->respond(response, model);
}

void lists_sum_energy(const EnergySumPass *pass, Backend *backend)
{
    EnergySumPass own = *pass;
    for (own.part = 0; own.part < grid_parts(&pass->model.geometry.grid); own.part++) {
        own.model = model_part(&pass->model, backend->precision, own.part);
        for (int t = 0; t < TYPES; t++)
            if (types[t]->sum_energy)
                types[t]->sum_energy(&own, backend);
    }
}

void lists_checkpoint(const Model *model, const Grid *grid, Checkpoint *checkpoint)
{
    Model own = *model;
    StateArray arrays[MOST_ARRAYS];
    const int count = all_states(&own, checkpoint->backend->precision, arrays);
    for (int n = 0; n < count && checkpoint->backend->status == STATUS_OK; n++)
        if (arrays[n].name)
            checkpoint_states(checkpoint, &arrays[n], model, grid);
}

HaloStates lists_halo_states(Model *model, Precision precision)
{
    StateArray arrays[MOST_ARRAYS];
    const int count = all_states(model, precision, arrays);
    HaloStates exchanged = {0};
    for (int n = 0; n < count; n++)
        if (arrays[n].exchanged)
            exchanged.array[arrays[n].wide] = arrays[n];
    return exchanged;
}

int64_t count_items(Assembly *as, Backend *backend, Pass pass, int64_t count, int64_t *states)
{
    as->item_start = backend_allocate(backend, count + 1, sizeof *as->item_start);
    as->state_start = backend_allocate(backend, count + 1, sizeof *as->state_start);
    backend_run(backend, pass, as, count);
    *states = backend_scan(backend, as->state_start, count);
    return backend_scan(backend, as->item_start, count);
}

void list_items(Assembly *as, Backend *backend, Pass pass, int64_t count)
{
    backend_run(backend, pass, as, count);
    backend_release(backend, as->item_start);
    backend_release(backend, as->state_start);
}

void row_add(ResponseRow *row, int64_t edge, double complex weight)
{
    int n = 0;
    while (n < row->count && row->edge[n] != edge)
        n++;
    row->edge[n] = edge;
    row->weight[n] = weight + (n < row->count ? row->weight[n] : 0);
    row->count = MAX(row->count, n + 1);
}
