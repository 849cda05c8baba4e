#include "mesher/implicit.h"
#include "grid/implicit.h"
#include "materials/materials.h"
#include "mesher/demands.h"

#include <stdlib.h>

/* The work of an implicit cell, and of the two passes however few cells they have, over that of
 * the sweep. */
#define CELL_WORK 1.5
#define FIXED_WORK 0.2
/* The least by which the run must get quicker. */
#define LEAST_GAIN 1.5
/* The most by which the step grows. Single precision keeps the lines exact enough up to there. */
#define MOST_GROWTH 100.0
/* At the top of the band: the part by which implicit cells may act thicker than they are, or in
 * radians if they are over a radian thick; and the phase that a conductivity may be off by, or a
 * wave that crosses them with no filter. */
#define LAG_BUDGET 0.0025
/* In radians, for a wave that runs right across the domain along implicit cells. */
#define PHASE_BUDGET 0.015
/* In cells: how far implicit cells stay from an open face, from a mode's plane across their axis,
 * and from what the lines cannot step. */
enum { FROM_FACE = 2, FROM_MODE = 10, FROM_OBJECT = 3 };
/* Each size of cell that is tried as the least explicit one is at least this much larger. */
#define NEXT_SIZE 1.05

double axis_stiffness(const Axis *axis)
{
    double stiffness = axis->planes ? 0 : pow(axis->step, -2);
    for (int n = axis->low; n <= axis->high && axis->planes; n++) {
        const double below = cell_is_implicit(axis, n - 1) ? 0 : 1 / axis_width(axis, n - 0.5),
                     above = cell_is_implicit(axis, n) ? 0 : 1 / axis_width(axis, n + 0.5);
        stiffness = fmax(stiffness, (below + above) / (2 * axis_width(axis, n)));
        if (n < axis->high && above > 0)
            stiffness = fmax(stiffness, pow(axis_width(axis, n + 0.5), -2));
    }
    return stiffness;
}

/* The rest have samples that a list steps in place of the sweep, or weights that were fitted to
 * explicit cells. A derivative or a comparison of grids must not see the choice change. */
static bool scheme_allows(const Grid *grid, const Scene *scene)
{
    bool allows = scene->implicit != IMPLICIT_NEVER && !grid->deformed && !grid->flat_weights &&
                  grid->wide_rows == 0 && grid_parts(grid) == 1 && !scene->narrow &&
                  !scene_is_differentiated(scene) && !scene_asks_accuracy(scene) &&
                  scene->design_count == 0;
    for (int m = 0; m < scene->material_count; m++)
        allows &= !scene->materials[m].tensors;
    for (int n = 0; n < scene->solid_count; n++)
        allows &= scene->solids[n].type != SHAPE_VOXELS;
    return allows;
}

/* Whether an object only changes the gains of the samples across the user's axis u. A wire that is
 * off the grid, slanted thin metal and a curved dielectric all couple them. */
static bool object_fits(const Scene *scene, const Object *o, const Axis user[3], int u)
{
    Shape shape = o->shape;
    if (o->material == MATERIAL_PEC)
        return !o->off_grid && (shape.type == SHAPE_BOX || shape.type == SHAPE_SPHERE ||
                                (shape.type == SHAPE_CYLINDER && aligned_axis(&shape) >= 0) ||
                                object_foil_axis(scene, o) == u);
    shape.low[u] = shape.high[u] = user[u].origin;
    return box_is_on_planes(&shape, user);
}

static void bar_cells(bool *barred, const Axis *axis, double low, double high, int margin)
{
    const double first = floor(axis_index(axis, fmax(low, axis_metres(axis, axis->low)))) - margin,
                 end = ceil(axis_index(axis, fmin(high, axis_metres(axis, axis->high)))) + margin;
    for (int n = (int)clamp(first, axis->low, axis->high); n < fmin(end, axis->high); n++)
        barred[n] = true;
}

/* The finest cell along the user's axis u that must stay explicit, in the grid's unit. */
static Status finest_barred(double *finest, const Scene *scene, const Axis user[3], int u,
                            Error *error)
{
    const Axis *axis = &user[u];
    bool *barred = calloc((size_t)axis->size, sizeof *barred);
    if (!barred)
        return error_memory(error);
    for (int side = 0; side < 2; side++) {
        const double face = side ? scene->domain.high[u] : scene->domain.low[u];
        if (!domain_is_mirrored(&scene->domain, u, side))
            bar_cells(barred, axis, face, face, FROM_FACE);
    }
    for (const Object *o = scene->objects; o < scene->objects + scene->object_count; o++)
        if (!object_fits(scene, o, user, u))
            bar_cells(barred, axis, o->shape.low[u], o->shape.high[u], FROM_OBJECT);
    for (const Lumped *l = scene->lumped; l < scene->lumped + scene->lumped_count; l++)
        if (l->axis != u || l->off_grid)
            bar_cells(barred, axis, l->low[u], l->high[u], FROM_OBJECT);
    const Port *port;
    for (int n = 0; (port = scene_mode_plane(scene, &n));)
        if (port->axis == u || port_is_turned(port))
            bar_cells(barred, axis, port->low[u], port->high[u], FROM_MODE);
    *finest = axis->pitch;
    for (int n = axis->low; n < axis->high; n++)
        *finest = barred[n] ? fmin(*finest, axis_pitch(axis, n + 0.5)) : *finest;
    free(barred);
    return STATUS_OK;
}

/* A conductivity is integrated as if H were constant over a step. That delays its current by
 * sigma dt / (12 eps) of a step, and by half a step at most. */
static double longest_for_conductors(const Scene *scene, const bool *used)
{
    const double delay = LAG_BUDGET / (2 * PI * scene->band.high);
    double rate = 0;
    for (int n = 3 * MATERIAL_VACUUM; n < 3 * scene->material_count; n++) {
        const Material *material = &scene->materials[n / 3];
        if (used[n / 3])
            rate = fmax(rate, material->sigma[n % 3] / (EPS0 * material->eps[n % 3]));
    }
    return rate > 0 ? fmax(2 * delay, sqrt(12 * delay / rate)) : INFINITY;
}

/* At the top of the band, by |n + ik|, and so also within a skin. A sheet has none of its own. */
static double shortest_within(const Scene *scene, const bool *used)
{
    double shortest = INFINITY;
    for (int n = 3 * MATERIAL_VACUUM; n < 3 * scene->material_count; n++) {
        const Material *material = &scene->materials[n / 3];
        const double square =
            cabs(material_eps(material, n % 3, scene->band.high)) * material->mu[n % 3];
        if (used[n / 3] && !material->sheet)
            shortest = fmin(shortest, LIGHT_SPEED / scene->band.high / sqrt(square));
    }
    return shortest;
}

/* What a wave's phase is off by, if it stays in implicit cells across the domain. */
static double phase_error(const Grid *grid, int w, double wavelength)
{
    double worst = 0;
    for (int a = (w + 1) % 3; a != w; a = (a + 1) % 3) {
        const Axis *axis = &grid->axis[a];
        double sum = 0;
        for (int n = axis->low; n < axis->high && !axis->invariant; n++)
            sum += pow(2 * PI * axis_width(axis, n + 0.5) / wavelength, 3);
        worst = fmax(worst, sum * (2 - IMPLICIT_FILTER) / 48);
    }
    return worst;
}

static double grid_stiffness(const Grid *grid)
{
    double sum = 0;
    for (const Axis *axis = grid->axis; axis < grid->axis + 3; axis++)
        sum += axis_is_still(axis) ? 0 : axis_stiffness(axis);
    return sum;
}

typedef struct {
    const Scene *scene;
    const Grid *grid;
    double wavelength[2];
    double longest;
    bool confines; /* metal may hold a wave within the implicit cells, however thin they are */
} Chooser;

/* Sets the time step of a trial, and returns how many times quicker it is, or 0 if it is not
 * accurate enough. */
static double try_cells(const Chooser *c, Grid *trial, int w)
{
    const Axis *axis = &trial->axis[w];
    double phase = 0, unfiltered = 0, planes = 0;
    for (int n = axis->low; n < axis->high; n++) {
        planes += any_is_implicit(axis, n - 1, n);
        const double own = cell_is_implicit(axis, n)
                               ? fmin(2 * PI * axis_width(axis, n + 0.5) / c->wavelength[0], 0.5)
                               : 0;
        phase += own;
        unfiltered += own * own * own / 24;
    }
    const double accurate = sqrt(LAG_BUDGET / fmax(phase, 1)) / (PI * c->scene->band.high);
    trial->dt = fmin(c->grid->dt * sqrt(grid_stiffness(c->grid) / grid_stiffness(trial)),
                     fmin(c->longest, accurate));
    if (c->scene->implicit == IMPLICIT_ALWAYS)
        return trial->dt / c->grid->dt;
    /* A thin layer holds this part of the wave that it guides. */
    const double held = c->confines ? 1 : fmin(phase * phase / 2, 1);
    if (c->scene->order == 4 &&
        (unfiltered > LAG_BUDGET || held * phase_error(trial, w, c->wavelength[1]) > PHASE_BUDGET))
        return 0;
    return trial->dt / c->grid->dt /
           (1 + FIXED_WORK + CELL_WORK * planes / (axis->last - axis->first));
}

/* The finest cell that is larger than a size, or infinity. */
static double next_cell(const Axis *axis, double size)
{
    double next = INFINITY;
    for (int n = axis->low; n < axis->high; n++)
        next = axis_pitch(axis, n + 0.5) > size ? fmin(next, axis_pitch(axis, n + 0.5)) : next;
    return next;
}

Status implicit_choose(Grid *grid, const Scene *scene, const Margins *margins,
                       const double wavelength[2], Error *error)
{
    if (!grid_is_graded(grid) || !scheme_allows(grid, scene))
        return STATUS_OK;
    bool *used = scene_used_materials(scene);
    if (!used)
        return error_memory(error);
    const double longest = fmin(MOST_GROWTH * grid->dt, longest_for_conductors(scene, used));
    Chooser chooser = {scene,
                       grid,
                       {fmin(wavelength[0], shortest_within(scene, used)), wavelength[1]},
                       longest,
                       used[MATERIAL_PEC]};
    free(used);
    for (const Object *o = scene->objects; o < scene->objects + scene->object_count; o++)
        chooser.confines |= object_is_metal(scene, o);
    Axis user[3];
    for (int u = 0; u < 3; u++)
        user[u] = grid->axis[grid_axis(grid, u)];
    Grid best = *grid;
    double most = scene->implicit == IMPLICIT_ALWAYS ? 1 : LEAST_GAIN;
    for (int u = 0; u < 3; u++) {
        if (!user[u].planes || margins->stays_explicit[u])
            continue;
        const int w = grid_axis(grid, u);
        double limit = 0, size = next_cell(&user[u], 0);
        TRY(finest_barred(&limit, scene, user, u, error));
        while ((size = next_cell(&user[u], NEXT_SIZE * size)) <= (1 + 1e-7) * limit) {
            Grid trial = *grid;
            trial.axis[w].least_explicit = size;
            const double gain = try_cells(&chooser, &trial, w);
            best = gain > most ? trial : best;
            most = fmax(most, gain);
        }
    }
    *grid = best;
    return STATUS_OK;
}
