#include "recording/huygens.h"
#include "sources/type.h"

/* A plane draws a warning if the field at its rim is over this part of the peak. */
#define MOST_AT_RIM 0.1

/* Number n of the ports and then the sources, if it is a mode's and has its back to this face of
 * the domain. Otherwise null. */
static const Port *feed_behind(const Scene *scene, int n, int axis, int side)
{
    const Port *port =
        n < scene->port_count ? &scene->ports[n] : &scene->sources[n - scene->port_count].port;
    return port->type == PORT_MODE && port->axis == axis && (port->sign < 0) == side ? port : NULL;
}

/* Whether something with these bounds crosses a port's window, and that is narrower than the
 * domain.
 */
static bool window_holds(const Domain *domain, const Port *port, const double low[3],
                         const double high[3])
{
    bool within = true, narrow = false;
    for (int a = 0; a < 3; a++) {
        if (a == port->axis || domain_is_invariant(domain, a))
            continue;
        within &= low[a] <= port->high[a] && high[a] >= port->low[a];
        narrow |= port->low[a] > domain->low[a] || port->high[a] < domain->high[a];
    }
    return within && narrow;
}

/* Whether a guide that has these bounds may leave the box by a face: its window is left out. */
static bool is_feed(const Scene *scene, const double low[3], const double high[3], int axis,
                    int side)
{
    for (int n = 0; n < scene->port_count + scene->source_count; n++) {
        const Port *port = feed_behind(scene, n, axis, side);
        if (port && window_holds(&scene->domain, port, low, high))
            return true;
    }
    return false;
}

static Status check_enclosed(const Scene *scene, const Monitor *monitor, const double low[3],
                             const double high[3], int line, Error *error)
{
    for (int n = 0; n < 6; n++) {
        const int a = n / 2;
        const bool within = n % 2 ? high[a] < monitor->high[a] : low[a] > monitor->low[a];
        const bool on_mirror = domain_is_mirrored(&scene->domain, a, n % 2) &&
                               (n % 2 ? monitor->high[a] >= scene->domain.high[a]
                                      : monitor->low[a] <= scene->domain.low[a]);
        if (!within && !on_mirror && !domain_is_invariant(&scene->domain, a) &&
            !is_feed(scene, low, high, a, n % 2))
            return REFUSE_MONITOR(
                "must enclose everything, and what is on line %d reaches its %c_%s "
                "face; leave room around that, or make the monitor a plane. A layer may cross the "
                "whole domain, and a guide may leave behind a mode port that has a min and a max",
                line, 'x' + a, n % 2 ? "max" : "min");
    }
    return STATUS_OK;
}

/* The fields on a face are interpolated from three cells on either side, and bend at an interface.
 */
static void clear_interfaces(Monitor *monitor, const Grid *grid, const Layers *layers)
{
    const int u = layers->normal;
    const Axis *axis = &grid->axis[grid_axis(grid, u)];
    for (int side = 0; side < 2; side++) {
        double *face = side ? &monitor->high[u] : &monitor->low[u], index = axis_index(axis, *face);
        for (int n = 1; n < layers->count; n++) {
            const double at = axis_index(axis, layers->layers[side ? n : layers->count - n].low);
            if (fabs(at - index) < OBJECT_CLEARANCE - 1)
                index = side ? ceil(at + OBJECT_CLEARANCE - 1) : floor(at - OBJECT_CLEARANCE + 1);
        }
        *face = axis_metres(axis, clamp(index, axis->low, axis->high));
    }
}

static Status plan_box(Monitor *monitor, const Plan *plan, const Layers *layers, Error *error)
{
    const Scene *scene = &plan->scene;
    monitor_enclose(monitor, plan, MAX(layers->normal, 0));
    if (!monitor->boxed && layers->normal >= 0)
        clear_interfaces(monitor, &plan->grid, layers);
    for (const Source *s = scene->sources; s < scene->sources + scene->source_count; s++) {
        if (s->type == &beam_source)
            return REFUSE_MONITOR(
                "cannot enclose a beam; give it a min and a max that make a plane "
                "beyond the objects");
        if (s->type->form == SOURCE_POINT)
            TRY(check_enclosed(scene, monitor, s->position, s->position, s->line, error));
    }
    for (const Lumped *l = scene->lumped; l < scene->lumped + scene->lumped_count; l++)
        TRY(check_enclosed(scene, monitor, l->low, l->high, l->line, error));
    for (const Object *o = scene->objects; o < scene->objects + scene->object_count; o++)
        if (!layers_hold(layers, &scene->domain, o))
            TRY(check_enclosed(scene, monitor, o->shape.low, o->shape.high, o->line, error));
    return STATUS_OK;
}

double huygens_contents_end(const Scene *scene, const Layers *layers, int axis, int side)
{
    const double way = side ? 1 : -1;
    double end = -INFINITY;
    for (const Object *o = scene->objects; o < scene->objects + scene->object_count; o++)
        if (!layers_hold(layers, &scene->domain, o))
            end = fmax(end, way * (side ? o->shape.high : o->shape.low)[axis]);
    for (const Lumped *l = scene->lumped; l < scene->lumped + scene->lumped_count; l++)
        end = fmax(end, way * (side ? l->high : l->low)[axis]);
    for (const Source *s = scene->sources; s < scene->sources + scene->source_count; s++)
        if (s->type->form == SOURCE_POINT)
            end = fmax(end, way * s->position[axis]);
    return way * end;
}

static Status plan_plane(Monitor *monitor, const Plan *plan, const Layers *layers, int axis,
                         const double *outward, Error *error)
{
    const Scene *scene = &plan->scene;
    const double at = monitor->low[axis];
    bool clear[2];
    for (int side = 0; side < 2; side++) {
        const double end = huygens_contents_end(scene, layers, axis, side);
        clear[side] = (side ? end < at : end > at) && scene->domain.face[axis][side] == FACE_PML;
    }
    /* With nothing on either side, it faces the way that the source does. */
    const int side = outward ? outward[axis] > 0
                     : clear[0] != clear[1]
                         ? clear[1]
                         : plan->source_count == 0 || plan->sources[0].source.direction[axis] >= 0;
    if (!clear[side])
        return REFUSE_MONITOR("is a plane, and must have nothing but layers and a \"pml\" face "
                              "beyond it along %s%c; move it past all else",
                              side ? "" : "-", 'x' + axis);
    monitor->plane = (Port){.axis = axis, .sign = side ? 1 : -1};
    return STATUS_OK;
}

Status huygens_plan(Monitor *monitor, const Plan *plan, const Layers *layers, const double *outward,
                    Error *error)
{
    const Scene *scene = &plan->scene;
    const Domain *domain = &scene->domain;
    bool open = grid_dimensions(&plan->grid) > 1 && !domain_has_bloch_phase(domain);
    int flat = 0, axis = 0;
    for (int a = 0; a < 3; a++) {
        if (domain_is_invariant(domain, a))
            continue;
        open &= !domain_is_closed(domain, a);
        flat += monitor->low[a] == monitor->high[a];
        axis = monitor->low[a] == monitor->high[a] ? a : axis;
    }
    if (!open || (layers_outer(layers, 0)->metal && layers_outer(layers, 1)->metal))
        return REFUSE_MONITOR("needs open space, in 2D or 3D; give every axis a \"pml\" face, or "
                              "use a diffraction monitor for a periodic cell");
    const Layer *unsolved = layers_unsolved(layers);
    if (unsolved)
        return REFUSE_MONITOR(
            "needs isotropic space, and \"%s\" reaches its faces; end that within "
            "the domain, or make it a layer that is uniaxial about its normal",
            unsolved->material->name);
    if (flat > 1)
        return REFUSE_MONITOR("has no area; make min and max equal on one axis for a plane, or on "
                              "none for a box");
    for (const Source *s = scene->sources; s < scene->sources + scene->source_count; s++)
        if (s->type == &plane_wave_source)
            TRY(require_plane_wave(plan, monitor, error));
    return flat ? plan_plane(monitor, plan, layers, axis, outward, error)
                : plan_box(monitor, plan, layers, error);
}

static IndexBox unfolded_box(const Monitor *monitor, const Grid *grid)
{
    IndexBox box = box_of_monitor(monitor, grid);
    for (int a = 0; a < 3; a++)
        box_unfold(&box, grid, a);
    return box;
}

bool huygens_patches(Recording *recording, const Plan *plan)
{
    const Port *plane = &recording->monitor->plane;
    const IndexBox box = unfolded_box(recording->monitor, &plan->grid);
    recording->scattered = incident_wave(plan) != NULL;
    return huygens_is_plane(recording->monitor)
               ? surface_add_face(recording, &plan->grid, &box, grid_axis(&plan->grid, plane->axis),
                                  plane->sign > 0)
               : surface_add_box(recording, &plan->grid, &box);
}

double huygens_diameter(const Monitor *monitor, const Grid *grid, int without)
{
    const IndexBox box = unfolded_box(monitor, grid);
    double diameter = 0;
    for (int u = 0; u < 3; u++) {
        const int a = grid_axis(grid, u);
        const Axis *axis = &grid->axis[a];
        if (!axis->invariant && u != without)
            diameter = hypot(diameter, axis->step * axis_span(axis, box.low[a], box.high[a]));
    }
    return diameter;
}

/* A guide that is only layers needs no hole in the box: its modes radiate nothing. */
static bool needs_hole(const Scene *scene, const Layers *layers, const Monitor *monitor,
                       const Port *port)
{
    for (const Object *o = scene->objects; o < scene->objects + scene->object_count; o++)
        if (!layers_hold(layers, &scene->domain, o) &&
            shape_reaches(&o->shape, monitor->low, monitor->high, port->axis, port->sign < 0) &&
            window_holds(&scene->domain, port, o->shape.low, o->shape.high))
            return true;
    return false;
}

/* What crosses a face within a feed's window is guided, and does not radiate. */
static void leave_out_feeds(const Recording *r, const Simulation *sim, const Layers *layers,
                            double complex *values)
{
    const Grid *grid = sim->grid;
    const int feeds = sim->scene->port_count + sim->scene->source_count;
    for (int k = 0; k < r->dft.patch_count * feeds; k++) {
        const int p = k / feeds;
        const Pair *pair = &r->pairs[p / 2];
        const Port *port = feed_behind(sim->scene, k % feeds, (pair->normal + grid->axis_shift) % 3,
                                       pair->outward > 0);
        if (!port || !needs_hole(sim->scene, layers, r->monitor, port))
            continue;
        for (int64_t n = 0; n < box_volume(r->patches[p].points.count); n++) {
            double index[3];
            bool within = true;
            points_at(&r->patches[p].points, n, index);
            grid_reflect(grid, 0, index);
            for (int u = 0; u < 3; u++) {
                const Axis *axis = &grid->axis[grid_axis(grid, u)];
                const double at = index[grid_axis(grid, u)];
                within &=
                    u == port->axis || axis->invariant ||
                    (at >= axis_index(axis, port->low[u]) && at <= axis_index(axis, port->high[u]));
            }
            values[r->patches[p].before + n] *= !within;
        }
    }
}

static Status read_scattered(const Recording *r, const Simulation *sim, int f, double complex *room,
                             Error *error)
{
    TRY(recording_read(r, sim, f, room, error));
    if (r->scattered)
        TRY(recording_incident(r, sim, f, room + r->dft.samples, NULL, error));
    for (int64_t n = 0; n < r->dft.samples && r->scattered; n++)
        room[n] -= room[r->dft.samples + n];
    return STATUS_OK;
}

static void take_moments(const Recording *r, double complex *values)
{
    for (int p = 0; p < r->dft.patch_count; p++) {
        const Pair *pair = &r->pairs[p / 2];
        const int *count = r->patches[p].points.count, *order = r->patches[p].points.order;
        const double sign = -pair->outward * pair->handed;
        double complex *value = values + r->patches[p].before;
        for (int j = 0; j < count[order[1]]; j++)
            for (int i = 0; i < count[order[0]]; i++)
                *value++ *= sign * (pair->weight[0][i] * pair->weight[1][j]);
    }
}

Status huygens_read(const Recording *r, const Simulation *sim, const Layers *layers, int f,
                    double complex *room, double *power, Error *error)
{
    TRY(read_scattered(r, sim, f, room, error));
    if (!huygens_is_plane(r->monitor))
        leave_out_feeds(r, sim, layers, room);
    if (power)
        *power = surface_power(r, sim, room, 0, r->dft.patch_count / 2);
    take_moments(r, room);
    return STATUS_OK;
}

Status huygens_transpose(const Recording *r, const Simulation *sim, const Layers *layers, int f,
                         double complex *room, double by_power, double complex *weights,
                         Error *error)
{
    TRY(read_scattered(r, sim, f, room, error));
    take_moments(r, weights);
    surface_power_transpose(r, sim, room, 0, r->dft.patch_count / 2, by_power, weights);
    if (!huygens_is_plane(r->monitor))
        leave_out_feeds(r, sim, layers, weights);
    return STATUS_OK;
}

Status huygens_check_rim(const Recording *r, const Simulation *sim, double complex *room,
                         Error *error)
{
    if (!huygens_is_plane(r->monitor) || !sim->ended)
        return STATUS_OK;
    TRY(read_scattered(r, sim, scene_frequencies(sim->scene) / 2, room, error));
    double peak = r->scattered ? fabs(sim->scene->sources[0].amplitude) / sim->plan->scale : 0,
           rim = 0;
    for (const Patch *patch = r->patches; patch < r->patches + r->dft.patch_count; patch += 2) {
        const int width = patch->points.count[patch->points.order[0]],
                  height = patch->points.count[patch->points.order[1]];
        for (int64_t n = 0; n < (int64_t)width * height; n++) {
            const bool outermost = (width > 1 && n % width % (width - 1) == 0) ||
                                   (height > 1 && n / width % (height - 1) == 0);
            peak = fmax(peak, cabs(room[patch->before + n]));
            rim = outermost ? fmax(rim, cabs(room[patch->before + n])) : rim;
        }
    }
    if (rim > MOST_AT_RIM * peak)
        warnings_add(sim->warnings, sim->scene->path, r->monitor->line,
                     "monitors: the plane of \"%s\" ends where the field is still %.0f%% of its "
                     "peak, and what passes beside it is lost; widen it, or the domain",
                     r->monitor->name, 100 * rim / peak);
    return STATUS_OK;
}
