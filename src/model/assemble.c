/* Runs the passes of assembly in order. */
#include "fdtd/model.h"

/* For each cell that a surface crosses, about this many are sites, and have listed edges. */
#define SITES_PER_SURFACE_CELL 6.5
#define EDGES_PER_SURFACE_CELL 5.0

static Geometry upload_geometry(Backend *backend, const Scenery *scenery)
{
    Geometry g = scenery->geometry;
    const int64_t bricks = box_volume(g.bricks), entries = g.brick_start[bricks];
    g.media = backend_copy(backend, g.media, g.material_count, sizeof *g.media);
    g.bodies = backend_copy(backend, g.bodies, scenery->body_count, sizeof *g.bodies);
    g.brick_start = backend_copy(backend, g.brick_start, bricks + 1, sizeof *g.brick_start);
    g.brick_bodies = backend_copy(backend, g.brick_bodies, entries, sizeof *g.brick_bodies);
    return g;
}

static void find_sites(Backend *backend, Assembly *as)
{
    const int64_t rows = (int64_t)as->layout.size[1] * as->layout.size[2];
    as->words =
        backend_allocate(backend, as->layout.stride_z * as->layout.size[2], sizeof *as->words);
    as->row_start = backend_allocate(backend, rows + 1, sizeof *as->row_start);
    backend_run(backend, PASS_mark_cell, as, box_volume(as->layout.size));
    backend_run(backend, PASS_count_row, as, rows);
    as->site_count = backend_scan(backend, as->row_start, rows);
    as->sites = backend_allocate(backend, as->site_count, sizeof *as->sites);
    backend_run(backend, PASS_number_row, as, rows);
    backend_release(backend, as->row_start);
    backend_run(backend, PASS_measure_site, as, as->site_count);
    backend_run(backend, PASS_couple_site, as, as->site_count);
}

static void list_edges(Backend *backend, Assembly *as, bool lossy)
{
    const size_t real_bytes = precision_bytes(as->precision);
    Interfaces *list = &as->interfaces;
    as->edge_start = backend_allocate(backend, 3 * as->site_count + 1, sizeof *as->edge_start);
    backend_run(backend, PASS_count_edge, as, 3 * as->site_count);
    list->count = backend_scan(backend, as->edge_start, 3 * as->site_count);
    list->offset = backend_allocate(backend, list->count, sizeof *list->offset);
    list->couplings = backend_allocate(backend, list->count, sizeof *list->couplings);
    list->other = backend_allocate(backend, MOST_COUPLINGS * list->count, sizeof *list->other);
    list->weight = backend_allocate(backend, MOST_COUPLINGS * list->count, real_bytes);
    list->diagonal = backend_allocate(backend, list->count, real_bytes);
    list->flux = backend_allocate(backend, list->count, real_bytes);
    list->carry = lossy ? backend_allocate(backend, list->count, real_bytes) : list->flux;
    list->loss = lossy ? backend_allocate(backend, 3 * list->count, real_bytes) : NULL;
    backend_run(backend, PASS_list_edge, as, 3 * as->site_count);
    backend_release(backend, as->edge_start);
}

/* Returns how many there are. */
static int64_t make_kinds(Backend *backend, Assembly *as)
{
    int64_t slots = 2;
    while (slots < 2 * as->site_count)
        slots *= 2;
    as->slot_mask = (uint32_t)(slots - 1);
    as->slot_key = backend_allocate(backend, slots, sizeof *as->slot_key);
    as->slot_site = backend_allocate(backend, slots, sizeof *as->slot_site);
    as->site_slot = backend_allocate(backend, as->site_count, sizeof *as->site_slot);
    as->kind_start = backend_allocate(backend, as->site_count + 1, sizeof *as->kind_start);
    backend_run(backend, PASS_hash_site, as, as->site_count);
    backend_release(backend, as->slot_key);
    backend_run(backend, PASS_count_kind, as, as->site_count);

    const int64_t materials = as->geometry.material_count;
    const int64_t kinds = materials + backend_scan(backend, as->kind_start, as->site_count);
    as->kinds = backend_allocate(backend, kinds * KIND_REALS, precision_bytes(as->precision));
    as->tags = backend_allocate(backend, kinds, sizeof *as->tags);
    backend_run(backend, PASS_store_kind, as, materials + as->site_count);
    backend_run(backend, PASS_store_word, as, as->site_count);
    backend_release(backend, as->slot_site);
    backend_release(backend, as->site_slot);
    backend_release(backend, as->kind_start);
    return kinds;
}

Status model_assemble(Lattice *lattice, Backend *backend, const Scenery *scenery,
                      const Scene *scene, Error *error)
{
    const Grid *grid = &scenery->geometry.grid;
    Assembly as = {.geometry = upload_geometry(backend, scenery),
                   .layout = backend_layout(backend->type, grid, scene->precision, &scene->tuning),
                   .precision = scene->precision,
                   .order = scene->order,
                   .centre_phase = 2 * PI * band_centre(&scene->band) * grid->dt,
                   .top_phase = 2 * PI * scene->band.high * grid->dt};
    find_sites(backend, &as);
    list_edges(backend, &as, scene_is_lossy(scene));
    const int64_t kinds = make_kinds(backend, &as);
    backend_release(backend, as.sites);
    *lattice =
        (Lattice){as.geometry, as.layout, as.words, as.kinds, as.tags, kinds, as.interfaces, NULL};
    return backend_wait(backend, error);
}

double model_assembly_bytes(const Scenery *scenery)
{
    const Axis *axis = scenery->geometry.grid.axis;
    double sites = SITES_PER_SURFACE_CELL * scenery->surface_cells, cells = 1;
    for (int a = 0; a < 3; a++) {
        const int walls = axis_ends_on_metal(&axis[a], 0) + axis_ends_on_metal(&axis[a], 1);
        sites += (double)walls * axis[(a + 1) % 3].size * axis[(a + 2) % 3].size;
        cells *= axis[a].size;
    }
    /* The hash table and the counts take up to 56 bytes a site. */
    return fmin(sites, cells) * (sizeof(Site) + 56);
}

double model_bytes(const Scenery *scenery, Precision precision)
{
    const double edges = fmin(EDGES_PER_SURFACE_CELL * scenery->curved_cells,
                              3 * (double)grid_cells(&scenery->geometry.grid));
    return edges * (9 + 4 * MOST_COUPLINGS + (MOST_COUPLINGS + 2) * precision_bytes(precision));
}
