/* Lumped elements, placed on the grid's edges. */
#include "model/bodies.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_EDGES = 10000000 };

static const char *section_of(const Lumped *lumped)
{
    return lumped->port < 0 ? "lumped" : "ports";
}

/* The cells whose edges an element has, short of those in a wall of metal, and its size. */
static void find_cells(const Lumped *lumped, const Grid *grid, int first[3], int count[3],
                       LumpedPlace *place)
{
    place->area = 1;
    for (int u = 0; u < 3; u++) {
        const int a = grid_axis(grid, u), along = u == lumped->axis;
        const Axis *axis = &grid->axis[a];
        int low = (int)floor(axis_index(axis, lumped->low[u]) + 0.5);
        int last =
            axis->invariant ? low : (int)floor(axis_index(axis, lumped->high[u]) + 0.5) - along;
        if (!along) {
            low += axis_on_metal_wall(axis, low);
            last -= axis_on_metal_wall(axis, last) ||
                    (axis_is_periodic(axis) && last - low == axis->high - axis->low);
        }
        double size = 0;
        for (int n = low; n <= last; n++)
            size += axis_measure(axis, n + 0.5 * along) /
                    (!along && axis_on_magnetic_wall(axis, n) ? 2 : 1);
        first[a] = low;
        count[a] = MAX(last - low + 1, 0);
        *(along ? &place->length : &place->area) = along ? size : place->area * size;
    }
    place->count = box_volume(count);
}

/* An ohm is 1 / scale in the units of the stored field and of what a step adds to it. */
static Circuit circuit_of(const Lumped *lumped, const LumpedPlace *place, double dt)
{
    const double scale = dt * place->length / (EPS0 * place->area);
    const double resistance = lumped->resistance / scale, coil = lumped->inductance / (scale * dt),
                 plates = lumped->capacitance * scale / dt;
    Circuit circuit = {.series = lumped->series};
    circuit.coil = lumped->series || coil == 0 ? coil : 1 / coil;
    circuit.plates = !lumped->series || plates == 0 ? plates : 1 / plates;
    circuit.conductance = lumped->series ? 1 / (resistance + 2 * circuit.coil + circuit.plates / 2)
                                         : (resistance > 0 ? 1 / resistance : 0) +
                                               circuit.coil / 2 + 2 * circuit.plates;
    return circuit;
}

static Status check_place(const Scenery *scenery, const Scene *scene, const Lumped *lumped,
                          const LumpedPlace *place, Error *error)
{
    double middle[3];
    for (int u = 0; u < 3; u++)
        middle[u] = (lumped->low[u] + lumped->high[u]) / 2;
    if (place->length == 0)
        return error_input(error, scene->path, lumped->line,
                           "%s: this one is shorter than a cell, and would vanish; use a finer "
                           "cell, or leave domain.grading out",
                           section_of(lumped));
    if (place->area == 0 || scenery_is_metal(scenery, middle))
        return error_input(error, scene->path, lumped->line,
                           "%s: this one is inside metal or flat on a PEC face, which shorts it; "
                           "put it in the gap between two conductors",
                           section_of(lumped));
    if (place->first + place->count > MOST_EDGES)
        return error_input(
            error, scene->path, lumped->line,
            "%s: they fill more than the limit of %d cells; make them smaller, or use a material",
            section_of(lumped), MOST_EDGES);
    return STATUS_OK;
}

/* That of a thin wire on whose line the element lies, and which it meets; otherwise zero. */
static float wire_radius(const Scenery *scenery, const LumpedEdge *first, const int count[3])
{
    const Geometry *g = &scenery->geometry;
    const int c = first->component;
    for (int end = 0; end < 2 && box_volume(count) == count[c]; end++) {
        double index[3], point[3];
        for (int a = 0; a < 3; a++) {
            index[a] = first->cell[a] + (a == c) * end * count[a];
            point[a] = axis_position(&g->grid.axis[a], index[a]);
        }
        Nearby nearby;
        nearby_find(&nearby, g, index, 1);
        for (int n = 0; n < nearby.count; n++) {
            const Shape *shape = &nearby_body(&nearby, n)->shape;
            if (shape->type == SHAPE_BOX && shape->radius > 0 && shape_contains(shape, point))
                return (float)shape->radius;
        }
    }
    return 0;
}

/* Refuses an element whose ends the grid moves by much. */
static Status note_fit(Scenery *scenery, const Scene *scene, const Lumped *lumped, Error *error)
{
    const Grid *grid = &scenery->geometry.grid;
    Shape asked = {SHAPE_BOX}, given = {SHAPE_BOX};
    for (int n = 0; n < 6; n++) {
        const int u = n / 2, a = grid_axis(grid, u);
        const double index = axis_index(&grid->axis[a], n % 2 ? lumped->high[u] : lumped->low[u]);
        (n % 2 ? asked.high : asked.low)[a] = axis_position(&grid->axis[a], index);
        (n % 2 ? given.high : given.low)[a] = axis_position(&grid->axis[a], floor(index + 0.5));
        if (fabs(index - floor(index + 0.5)) > THIN_METAL)
            return error_input(error, scene->path, lumped->line,
                               "%s: this one would move by %.2g of a cell along %c to lie on the "
                               "grid; move it onto a plane, or leave domain.grading out",
                               section_of(lumped), fabs(index - floor(index + 0.5)), 'x' + u);
    }
    scenery_note_fit(scenery, lumped->port < 0 ? "element" : "port", lumped->line, &asked, &given);
    return STATUS_OK;
}

static int compare_edges(const void *left, const void *right)
{
    return memcmp(left, right, offsetof(LumpedEdge, circuit));
}

static Status check_overlaps(const Lumps *all, const Scene *scene, Error *error)
{
    LumpedEdge *sorted = malloc((size_t)all->count * sizeof *sorted);
    if (!sorted)
        return error_memory(error);
    memcpy(sorted, all->edges, (size_t)all->count * sizeof *sorted);
    qsort(sorted, (size_t)all->count, sizeof *sorted, compare_edges);
    Status status = STATUS_OK;
    for (const LumpedEdge *edge = sorted + 1; edge < sorted + all->count && status == STATUS_OK;
         edge++) {
        const Lumped *later = &scene->lumped[MAX(edge[0].circuit, edge[-1].circuit)];
        if (compare_edges(edge, edge - 1) == 0)
            status = error_input(error, scene->path, later->line,
                                 "%s: this one shares edges of the grid with the one on line %d; "
                                 "move them apart, or make them one element",
                                 section_of(later),
                                 scene->lumped[MIN(edge[0].circuit, edge[-1].circuit)].line);
    }
    free(sorted);
    return status;
}

Status lumped_place(Scenery *scenery, const Scene *scene, Error *error)
{
    const Grid *grid = &scenery->geometry.grid;
    Lumps *all = &scenery->lumped;
    if (scene->lumped_count == 0)
        return STATUS_OK;
    Circuit *circuits = calloc((size_t)scene->lumped_count, sizeof *circuits);
    all->circuits = circuits;
    scenery->lumped_places = calloc((size_t)scene->lumped_count, sizeof(LumpedPlace));
    if (!circuits || !scenery->lumped_places)
        return error_memory(error);
    for (int n = 0; n < scene->lumped_count; n++) {
        LumpedPlace *place = &scenery->lumped_places[n];
        int first[3], count[3];
        place->first = all->count;
        find_cells(&scene->lumped[n], grid, first, count, place);
        TRY(check_place(scenery, scene, &scene->lumped[n], place, error));
        TRY(note_fit(scenery, scene, &scene->lumped[n], error));
        circuits[n] = circuit_of(&scene->lumped[n], place, grid->dt);
        LumpedEdge *edges =
            realloc((void *)all->edges, (size_t)(all->count + place->count) * sizeof *edges);
        if (!edges)
            return error_memory(error);
        all->edges = edges;
        for (int64_t k = 0; k < place->count; k++) {
            LumpedEdge *edge = &edges[all->count++];
            *edge = (LumpedEdge){.component = grid_axis(grid, scene->lumped[n].axis), .circuit = n};
            cell_from_index(count, k, edge->cell);
            for (int a = 0; a < 3; a++)
                edge->cell[a] += first[a];
            edge->radius = k == 0 ? wire_radius(scenery, edge, count) : edge[-1].radius;
            grid_fold(grid, edge->component, edge->cell);
        }
    }
    return check_overlaps(all, scene, error);
}
