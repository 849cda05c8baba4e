/* Where a scene and all that drives it are their own image in a mirror through the middle of the
 * domain, the fields are even or odd there. Only the low half is then stepped, with a PMC or a PEC
 * wall in the mirror's place. Sources and monitors keep the whole grid, whose indices the half
 * shares, and sampling reflects a point that lies past the wall. */
#include "simulation/plan.h"
#include "sources/type.h"

#include <stdlib.h>

/* A half of fewer cells saves little more than its ghosts cost. */
enum { LEAST_HALF = 2 * GHOSTS + 2 };
/* Images are looked for among every pair of dipoles, and so only among so many. */
enum { MOST_PAIRED_DIPOLES = 2000 };
/* Of the domain: places that are this close are the same. */
#define SAME_IN_DOMAIN 1e-9

/* The parities that a field may have, as bits. E is its own image if it is even, as at a PMC wall.
 */
enum { EVEN = 1, ODD = 2, EITHER = EVEN | ODD };

static int parity_of_sign(int sign)
{
    return sign > 0 ? EVEN : sign < 0 ? ODD : 0;
}

static double slack_along(const Domain *domain, int a)
{
    return SAME_IN_DOMAIN * (domain->high[a] - domain->low[a]);
}

static bool is_centred(const Domain *domain, int a, const double low[3], const double high[3])
{
    const Symmetry mirror = symmetry_numbered(1 << a);
    const double *const box[2] = {low, high};
    return symmetry_maps_box(&mirror, domain, box, box, slack_along(domain, a));
}

static bool dipoles_are_in_step(const Source *a, const Source *b)
{
    return a->type == b->type && a->delay == b->delay && waveform_equal(&a->waveform, &b->waveform);
}

/* Compares the sum of the moments at a dipole's place with that at its image. */
static int dipole_parities(const Scene *scene, const Source *dipole, int a)
{
    const Symmetry mirrors[2] = {symmetry_numbered(0), symmetry_numbered(1 << a)};
    double complex moments[2][3] = {{0}};
    for (const Source *s = scene->sources; s < scene->sources + scene->source_count; s++)
        for (int n = 0; n < 2; n++) {
            if (!symmetry_maps_box(
                    &mirrors[n], &scene->domain, (const double *[]){dipole->low, dipole->high},
                    (const double *[]){s->low, s->high}, slack_along(&scene->domain, a)) ||
                !dipoles_are_in_step(dipole, s))
                continue;
            for (int c = 0; c < 3; c++)
                moments[n][c] +=
                    mirrors[n].sign[c] * s->amplitude * s->direction[c] * cexp(I * s->phase);
        }
    int parities = EITHER;
    for (int c = 0; c < 3; c++) {
        const double slack = 1e-9 * fabs(dipole->amplitude);
        parities &= (cabs(moments[0][c] - moments[1][c]) <= slack ? EVEN : 0) |
                    (cabs(moments[0][c] + moments[1][c]) <= slack ? ODD : 0);
    }
    return parities;
}

static int wave_parities(const Domain *domain, const Source *wave, int a)
{
    const double across = fabs(wave->polarization[a]);
    const double along = hypot(wave->polarization[(a + 1) % 3], wave->polarization[(a + 2) % 3]);
    if (wave->direction[a] != 0 || wave->ellipticity != 0 ||
        !is_centred(domain, a, wave->low, wave->high))
        return 0;
    return (across < 1e-12 ? EVEN : 0) | (along < 1e-12 ? ODD : 0);
}

/* A mode that is not solved yet may have either. */
static int guided_parities(const Plan *plan, const SourcePlan *source, int a)
{
    const Port *port = &source->source.port;
    const Symmetry mirror = symmetry_numbered(1 << a);
    if (port_is_turned(port) || !is_centred(&plan->scene.domain, a, port->low, port->high))
        return 0;
    if (port->type == PORT_LUMPED)
        return port->axis == a ? ODD : EVEN;
    if (port->axis == a)
        return 0;
    return source->mode.guide
               ? parity_of_sign(images_mode_sign(plan, &mirror, &source->mode, &source->mode))
               : EITHER;
}

/* Those that the sources of every round that is stepped have in common. */
static int source_parities(const Plan *plan, int a)
{
    const Scene *scene = &plan->scene;
    int parities =
        plan->source_count > 0 && scene->source_count <= MOST_PAIRED_DIPOLES ? EITHER : 0;
    for (int n = 0; n < plan->source_count && parities; n++) {
        const SourcePlan *s = &plan->sources[n];
        const SourceForm form = s->source.type->form;
        if (s->port >= 0 && n > 0 && (!plan->drives || plan->drives[n].image))
            continue;
        parities &= form == SOURCE_POINT  ? dipole_parities(scene, &s->source, a)
                    : form == SOURCE_WAVE ? wave_parities(&scene->domain, &s->source, a)
                                          : guided_parities(plan, s, a);
    }
    return parities;
}

/* Assembly keeps the cells around a mode's plane as the mode solver has them, so a plane that
 * reaches into the half which is not stepped must have an image. */
static bool mode_planes_pair_up(const Scene *scene, int a)
{
    const Symmetry mirror = symmetry_numbered(1 << a);
    const Domain *domain = &scene->domain;
    const Port *own, *other;
    for (int n = 0; (own = scene_mode_plane(scene, &n));) {
        bool paired = own->high[a] < (domain->low[a] + domain->high[a]) / 2;
        for (int m = 0; !paired && (other = scene_mode_plane(scene, &m));)
            paired = symmetry_maps_box(&mirror, domain, (const double *[]){own->low, own->high},
                                       (const double *[]){other->low, other->high},
                                       slack_along(domain, a));
        if (!paired)
            return false;
    }
    return true;
}

/* Tensors and the currents of wires that are off the grid are listed for the whole grid. */
static bool model_can_fold(const Scene *scene)
{
    bool can = scene->design_count == 0 && !scene->differentiated && scene->objective.line == 0;
    for (int m = 0; m < scene->material_count; m++)
        can &= !scene->materials[m].tensors;
    for (int o = 0; o < scene->object_count; o++)
        can &= !scene->objects[o].off_grid;
    return can;
}

void fold_find_mirrors(Plan *plan)
{
    const Domain *domain = &plan->scene.domain;
    const bool can = model_can_fold(&plan->scene);
    for (int a = 0; a < 3; a++) {
        const Symmetry mirror = symmetry_numbered(1 << a);
        plan->margins.mirrored[a] =
            can && source_parities(plan, a) != 0 && mode_planes_pair_up(&plan->scene, a) &&
            scene_has_symmetry(&plan->scene, &mirror, slack_along(domain, a));
    }
}

/* An axis that repeats has a second mirror in its faces. It keeps its ghosts there even if that is
 * PEC, since the indices must stay as they are. */
static void fold_axis(Axis *axis, Boundary wall)
{
    axis->folded = true;
    axis->folded_period = axis_is_periodic(axis);
    axis->high = axis->pml[1] = axis->last = (axis->low + axis->high) / 2;
    axis->size = axis->last + (wall == FACE_PMC ? GHOSTS + 1 : 0);
    axis->face[0] = axis->folded_period ? wall : axis->face[0];
    axis->face[1] = wall;
    axis->profile[1] = (PmlProfile){0};
}

static Status keep_lumped_edges(Placement *half, Error *error)
{
    const Grid *grid = &half->geometry.grid;
    const LumpedEdges whole = half->lumped;
    LumpedEdge *edges = calloc((size_t)whole.count + 1, sizeof *edges);
    half->lumped.edges = edges;
    half->lumped.count = 0;
    if (!edges)
        return error_memory(error);
    for (const LumpedEdge *edge = whole.edges; edge < whole.edges + whole.count; edge++) {
        int cell[3] = {edge->cell[0], edge->cell[1], edge->cell[2]};
        if (grid_share(grid, edge->component, cell) > 0 && grid_fold(grid, edge->component, cell))
            edges[half->lumped.count++] = *edge;
    }
    return STATUS_OK;
}

Status fold_plan(Plan *plan, Error *error)
{
    Fold *fold = &plan->fold;
    Grid *grid = &fold->placement.geometry.grid;
    *fold = (Fold){plan->placement, .copies = 1};
    for (int u = 0; u < 3 && plan->scene.use_symmetry; u++) {
        Axis *axis = &grid->axis[grid_axis(grid, u)];
        const Symmetry mirror = symmetry_numbered(1 << u);
        if (!plan->margins.mirrored[u] || (axis->high - axis->low) % 2 != 0 ||
            axis->last - axis->first < 2 * LEAST_HALF || axis->high - axis->low < 2 * GHOSTS ||
            !images_maps_grid(&mirror, &plan->grid))
            continue;
        const int parities = source_parities(plan, u);
        if (parities == 0)
            continue;
        fold_axis(axis, parities & ODD ? FACE_PEC : FACE_PMC);
        fold->copies *= 2;
    }
    grid->wide_rows /= fold->copies;
    census_divide(&fold->placement.census, fold->copies);
    return keep_lumped_edges(&fold->placement, error);
}

void fold_destroy(Fold *fold)
{
    free((void *)fold->placement.lumped.edges);
}
