/* Planes and boxes through which power is summed. */
#include "recording/dft.h"
#include "sources/type.h"

#include <stdlib.h>

IndexBox box_of_monitor(const Monitor *monitor, const Grid *grid)
{
    IndexBox box;
    for (int u = 0; u < 3; u++) {
        const int a = grid_axis(grid, u);
        const Axis *axis = &grid->axis[a];
        box.low[a] = axis_index(axis, monitor->low[u]);
        box.high[a] = axis->invariant ? axis->high : axis_index(axis, monitor->high[u]);
        box.repeats[a] =
            axis_is_periodic(axis) && box.high[a] - box.low[a] == axis->high - axis->low;
    }
    return box;
}

static bool is_on_mirror(const Axis *axis, double index)
{
    return (index == axis->low && (axis->face[0] == FACE_PEC || axis->face[0] == FACE_PMC)) ||
           (index == axis->high && (axis->face[1] == FACE_PEC || axis->face[1] == FACE_PMC));
}

void box_unfold(IndexBox *box, const Grid *grid, int axis)
{
    const double length = box->high[axis] - box->low[axis];
    const bool low = is_on_mirror(&grid->axis[axis], box->low[axis]);
    const bool high = is_on_mirror(&grid->axis[axis], box->high[axis]);
    box->low[axis] -= low ? length : 0;
    box->high[axis] += high && !low ? length : 0;
    box->repeats[axis] |= low && high;
}

/* Chooses a component's samples along one axis of a box, and returns quadrature weights that
 * integrate the piecewise cubic through them. They may lie up to two cells outside the box, but
 * never in the PML. Over a whole period each sample's weight is its cell's length. */
static double *weigh_axis(Points *points, const Grid *grid, const IndexBox *box, int a,
                          int component)
{
    const Axis *axis = &grid->axis[a];
    const double half = 0.5 * stagger(component, a), low = box->low[a] - half,
                 high = box->high[a] - half;
    int first = (int)ceil(low), last = first + (int)(high - low + 0.5) - 1;
    if (!box->repeats[a]) {
        first = (int)fmax(floor(low) - 1, axis->face[0] == FACE_PML ? axis->pml[0] : -INFINITY);
        last = (int)fmin(ceil(high) + 1,
                         axis->face[1] == FACE_PML ? axis->pml[1] - 2 * half : INFINITY);
    }
    points->first[a] = first + half;
    points->count[a] = last - first + 1;
    double *weight = calloc((size_t)points->count[a], sizeof *weight);
    for (int n = 0; n < points->count[a] && weight && box->repeats[a]; n++)
        weight[n] = axis_measure(axis, points->first[a] + n);
    for (int cell = (int)floor(low); cell < high && weight && !box->repeats[a]; cell++) {
        const double from = axis_position(axis, fmax(cell, low) + half);
        const double length = axis_position(axis, fmin(cell + 1, high) + half) - from;
        const int start = MAX(first, MIN(cell - 1, last - 3)), end = MIN(start + 3, last);
        for (int node = -1; node <= 1; node += 2) {
            const double at = axis_locate(axis, from + length * (0.5 + node / sqrt(12))) - half;
            for (int n = start; n <= end; n++)
                weight[n - first] +=
                    grid->unit * length / 2 * axis_weight(axis, half, start, end, n, at);
        }
    }
    return weight;
}

bool surface_add_face(Recording *recording, const Grid *grid, const IndexBox *box, int axis,
                      int side)
{
    const int across[2] = {axis == 0, axis == 2 ? 1 : 2};
    for (int n = 0; n < 2; n++) {
        const int electric = (axis + 1 + n) % 3;
        Pair *pair = &recording->pairs[recording->dft.patch_count / 2];
        Points points = {.spacing = {1, 1, 1}, .order = {across[0], across[1], axis}};
        points.first[axis] = side ? box->high[axis] : box->low[axis];
        points.count[axis] = 1;
        *pair = (Pair){axis,
                       side ? 1 : -1,
                       n ? -1 : 1,
                       {weigh_axis(&points, grid, box, across[0], electric),
                        weigh_axis(&points, grid, box, across[1], electric)}};
        if (!pair->weight[0] || !pair->weight[1])
            return false;
        recording_add(recording, electric, points);
        recording_add(recording, 3 + 3 - axis - electric, points);
    }
    return true;
}

bool surface_add_box(Recording *recording, const Grid *grid, const IndexBox *box)
{
    bool enough = true;
    for (int n = 0; n < 6 && enough; n++)
        if (!box->repeats[n / 2] &&
            !is_on_mirror(&grid->axis[n / 2], n % 2 ? box->high[n / 2] : box->low[n / 2]))
            enough = surface_add_face(recording, grid, box, n / 2, n % 2);
    return enough;
}

void monitor_enclose(Monitor *monitor, const Plan *plan, int normal)
{
    const Scene *scene = &plan->scene;
    const Grid *grid = &plan->grid;
    const Domain *domain = &scene->domain;
    for (int u = 0; u < 3 && !monitor->boxed; u++) {
        const Axis *axis = &grid->axis[grid_axis(grid, u)];
        double low = INFINITY, high = -INFINITY;
        for (const Object *o = scene->objects; o < scene->objects + scene->object_count; o++)
            if (!object_is_layer(domain, o, normal)) {
                low = fmin(low, axis_index(axis, o->shape.low[u]) - OBJECT_CLEARANCE);
                high = fmax(high, axis_index(axis, o->shape.high[u]) + OBJECT_CLEARANCE);
            }
        for (const Source *s = scene->sources; s < scene->sources + scene->source_count; s++)
            if (s->type->form == SOURCE_POINT) {
                low = fmin(low, axis_index(axis, s->position[u]) - DIPOLE_CLEARANCE);
                high = fmax(high, axis_index(axis, s->position[u]) + DIPOLE_CLEARANCE);
            }
        for (const Lumped *l = scene->lumped; l < scene->lumped + scene->lumped_count; l++) {
            low = fmin(low, axis_index(axis, l->low[u]) - OBJECT_CLEARANCE);
            high = fmax(high, axis_index(axis, l->high[u]) + OBJECT_CLEARANCE);
        }
        const bool whole = !(low < axis->high && high > axis->low) || axis_is_periodic(axis);
        if (!whole && !domain_is_mirrored(domain, u, 0))
            monitor->low[u] = axis_metres(axis, fmax(floor(low), axis->low));
        if (!whole && !domain_is_mirrored(domain, u, 1))
            monitor->high[u] = axis_metres(axis, fmin(ceil(high), axis->high));
    }
}

double cells_to_surface(const IndexBox *box, const Grid *grid, const double position[3])
{
    IndexBox whole = *box;
    double cells = -INFINITY;
    for (int u = 0; u < 3; u++) {
        const int a = grid_axis(grid, u);
        const double at = axis_index(&grid->axis[a], position[u]);
        box_unfold(&whole, grid, a);
        if (!whole.repeats[a])
            cells = fmax(cells, fmax(whole.low[a] - at, at - whole.high[a]));
    }
    return cells;
}

void surface_check_clearance(const Monitor *monitor, Plan *plan)
{
    const Scene *scene = &plan->scene;
    const Grid *grid = &plan->grid;
    const IndexBox box = box_of_monitor(monitor, grid);
    const double least = FLUX_CLEARANCE - 1;
    const char *what = NULL;
    int line = 0;
    for (const Source *s = scene->sources; s < scene->sources + scene->source_count && !what; s++)
        if (s->type->form == SOURCE_POINT &&
            fabs(cells_to_surface(&box, grid, s->position)) < least) {
            what = "dipole";
            line = s->line;
        }
    for (const Object *o = scene->objects;
         o < scene->objects + scene->object_count && monitor->encloses && !what; o++)
        if (o->off_grid && fabs(fmax(cells_to_surface(&box, grid, o->shape.low),
                                     cells_to_surface(&box, grid, o->shape.high))) < least) {
            what = "wire";
            line = o->line;
        }
    if (what)
        warnings_add(&plan->warnings, scene->path, monitor->line,
                     "monitors: this one passes within %g cells of the %s on line %d, so "
                     "its power may be off by several per cent or more; %s, or use "
                     "finer cells there",
                     least, what, line, monitor->boxed ? "move it away" : "enlarge the domain");
}

double pair_area(const Recording *recording, int pair, int64_t n)
{
    const Points *points = &recording->patches[2 * (ptrdiff_t)pair].points;
    const int width = points->count[points->order[0]];
    return recording->pairs[pair].weight[0][n % width] *
           recording->pairs[pair].weight[1][n / width];
}

double surface_power(const Recording *recording, const Simulation *sim,
                     const double complex *values, int first_pair, int end_pair)
{
    double power = 0;
    for (int p = first_pair; p < end_pair; p++) {
        const Patch *patch = &recording->patches[2 * (ptrdiff_t)p];
        const double complex *electric = values + patch[0].before,
                             *magnetic = values + patch[1].before;
        double *const *weight = recording->pairs[p].weight, sum = 0;
        const int *count = patch->points.count, *order = patch->points.order;
        for (int j = 0; j < count[order[1]]; j++)
            for (int i = 0; i < count[order[0]]; i++)
                sum += weight[0][i] * weight[1][j] * creal(*electric++ * conj(*magnetic++));
        power += recording->pairs[p].outward * recording->pairs[p].handed * sum;
    }
    return power / 2 * simulation_unit(sim, 0) * simulation_unit(sim, 3);
}

void surface_power_transpose(const Recording *recording, const Simulation *sim,
                             const double complex *values, int first_pair, int end_pair, double by,
                             double complex *weights)
{
    by *= simulation_unit(sim, 0) * simulation_unit(sim, 3) / 2;
    for (int p = first_pair; p < end_pair && by != 0; p++) {
        const Patch *patch = &recording->patches[2 * (ptrdiff_t)p];
        const int64_t electric = patch[0].before, magnetic = patch[1].before;
        const double sign = recording->pairs[p].outward * recording->pairs[p].handed;
        for (int64_t n = 0; n < magnetic - electric; n++) {
            const double weight = by * sign * pair_area(recording, p, n);
            weights[electric + n] += weight * conj(values[magnetic + n]);
            weights[magnetic + n] += weight * conj(values[electric + n]);
        }
    }
}

Status require_plane_wave(const Plan *plan, const Monitor *monitor, Error *error)
{
    const Scene *scene = &plan->scene;
    if (scene->source_count != 1 || !incident_wave(plan) || scene->sources[0].boxed ||
        scene->sources[0].amplitude == 0)
        return REFUSE_MONITOR("needs one source, a plane_wave with no min or max; use that, or "
                              "measure power with a flux monitor");
    return STATUS_OK;
}
