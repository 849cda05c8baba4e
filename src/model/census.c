/* Estimates how many cells of each kind assembly will find, by looking at a quasi-random sample of
 * the grid. The estimates of memory follow from that. */
#include "assembly/measure.h"
#include "model/model.h"

/* The most cells that are looked at, and the part of them that may also be measured. */
enum { MOST_LOOKS = 1 << 13, LOOKS_PER_MEASURE = 16 };
/* Only a cell's own three edges are measured, which finds about three quarters of the coupled
 * nodes. And a sheet of such nodes has a fifth more edges along an axis than it has nodes. */
#define EDGES_PER_OBLIQUE_CELL 1.6
/* A cell that metal cuts changes its neighbours' coefficient sets too. So does a coupled node where
 * cells differ in size: see WEIGHT_FINAL. */
#define SETS_PER_CUT_CELL 3.0
#define SETS_PER_GRADED_NODE 2.0

static void look_at(int cell[3], const Layout *whole, int look)
{
    static const double winding[3] = {0.8191725134, 0.6710436067, 0.5497004779};
    for (int a = 0; a < 3; a++)
        cell[a] = (int)(fmod(0.5 + look * winding[a], 1) * whole->size[a]);
}

/* Finds the bodies that any of a cell's samples may meet. Returns the medium at its centre. */
static const Medium *look_around(Nearby *nearby, const Geometry *g, const int cell[3])
{
    double point[3];
    node_look(nearby, g, cell, (int[]){1, 1, 1}, 1, point);
    return &g->media[nearby_material(nearby, point)];
}

/* A cell has room for the states of any in its segment, of which three are tried. */
static void count_poles(Census *census, const Geometry *g, const int cell[3], double weight)
{
    uint32_t least = UINT32_MAX, most = 0, poles = 0;
    for (int n = 0; n < 3; n++) {
        const int x = cell[0] / SEGMENT * SEGMENT + n * (SEGMENT - 1) / 2;
        Nearby nearby;
        const Medium *medium =
            look_around(&nearby, g, (int[]){MIN(x, g->grid.axis[0].size - 1), cell[1], cell[2]});
        least = MIN(least, nearby.count > 0 ? 0 : medium->states);
        most = MAX(most, medium->states);
        poles = MAX(poles, medium->pole_count);
    }
    census->pole_cells += most > 0 ? weight : 0;
    census->pole_states += most * weight;
    census->drained_cells += poles > 1 || least < most ? weight : 0;
}

/* What one cell at a surface adds, by the rules of couple_surface_cell and edge_is_dispersive. */
static void count_surface(Census *census, Assembly as, const int cell[3], double weight)
{
    const Geometry *g = &as.geometry;
    SurfaceCell own = {.cell = {cell[0], cell[1], cell[2]}};
    EdgeMixture mixtures[3] = {0};
    as.surface_cells = &own;
    as.mixtures = mixtures;
    measure_surface_cell(&as, 0);

    uint32_t tags = 0, second_states = 0;
    bool dispersive = false, close = true, smooth = false;
    int oblique_axes = 0, branched = 0;
    for (int c = 0; c < 3; c++) {
        const EdgeMixture *mixture = &mixtures[c];
        const bool mixed = own.sample[c].tag & TAG_MIXED;
        tags |= own.sample[c].tag;
        smooth |= g->media[own.sample[c].medium].inhomogeneous;
        dispersive |= mixture->dispersive;
        close &= !mixed || mixture_is_close(mixture, g->media, mixture->medium[0]);
        oblique_axes += own.normal[c] != 0;
        branched += mixture->dispersive && !mixture_is_mean(mixture, g->media);
        second_states = MAX(second_states, g->media[mixture->medium[1]].states);
    }
    const bool coupled = oblique_axes > 1 && tags & TAG_MIXED && !(tags & (TAG_DEAD | TAG_CUT)) &&
                         !close && node_may_couple(&g->grid, cell);
    const double edges =
        coupled ? EDGES_PER_OBLIQUE_CELL * (dispersive ? 3 : oblique_axes) : branched;
    census->coupled_edges += edges * weight;
    census->dispersive_edges += dispersive ? edges * weight : 0;
    census->pole_states += coupled ? 0 : second_states * weight;

    /* The cells along a flat face share their sets. */
    Nearby nearby;
    look_around(&nearby, g, cell);
    const double sets = tags & TAG_CUT ? SETS_PER_CUT_CELL
                        : coupled      ? SETS_PER_GRADED_NODE * grid_is_graded(&g->grid)
                                       : smooth || (tags & TAG_MIXED && oblique_axes > 1);
    census->own_sets += nearby.curved ? sets * weight : 0;
    census->curved_cells += nearby.curved ? weight : 0;
}

void placement_take_census(Placement *placement, const Scene *scene)
{
    const Geometry *g = &placement->geometry;
    const Layout whole = layout_of_whole(&g->grid);
    const int looks = (int)MIN(whole.stride_c / 64 + 1, MOST_LOOKS);
    const double weight = (double)whole.stride_c / looks;
    Census *census = &placement->census;
    int near[MOST_LOOKS], near_count = 0, cell[3];
    for (int look = 0; look < looks; look++) {
        look_at(cell, &whole, look);
        if (placement->dispersive)
            count_poles(census, g, cell, weight);
        if (cell_set_index(g, cell) != SET_INDEX_UNNUMBERED)
            continue;
        Nearby nearby;
        look_around(&nearby, g, cell);
        census->surface_cells += weight;
        near[near_count] = look;
        near_count += nearby.count > 0;
    }

    const Assembly as = {.geometry = *g,
                         .centre_phase = 2 * PI * band_centre(&scene->band) * g->grid.dt};
    const int measured = MIN(near_count, looks / LOOKS_PER_MEASURE);
    for (int n = 0; n < measured; n++) {
        look_at(cell, &whole, near[n]);
        count_surface(census, as, cell, weight * near_count / measured);
    }
    census->coupled_edges = fmin(census->coupled_edges, 3 * census->surface_cells);
    census->dispersive_edges = fmin(census->dispersive_edges, census->coupled_edges);
}

void census_divide(Census *census, int by)
{
    double *counts[] = {&census->curved_cells,  &census->surface_cells,    &census->own_sets,
                        &census->coupled_edges, &census->dispersive_edges, &census->pole_cells,
                        &census->pole_states,   &census->drained_cells};
    for (int n = 0; n < COUNT_OF(counts); n++)
        *counts[n] /= by;
}
