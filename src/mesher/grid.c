#include "materials/materials.h"
#include "materials/tensors.h"
#include "mesher/grading.h"
#include "mesher/implicit.h"
#include "mesher/pml.h"

#include <stdlib.h>

/* On a graded grid the filter's weights lower the limit of stability by up to this factor. */
#define GRADED_MARGIN 0.99
#define MOST_CELLS 1e12
/* Cells per wavelength: below the first nothing propagates faithfully, below the second (for
 * order 4 and order 2) the phase is off by more than about 0.1% and 2%. */
#define FEWEST_PER_WAVELENGTH 3.0
#define ADVISED_PER_WAVELENGTH(order) ((order) == 4 ? 6.0 : 8.0)
/* Rows shorter than this waste most of a vector or a tile. */
#define SHORT_ROW 48

/* The material with the shortest wavelength, and with the shortest that travels. */
typedef struct {
    const Material *material[2];
    double wavelength[2];
    double longest_step; /* that the densest magnetised plasma allows */
} Densest;

/* Also bounds the wave speed. */
static Status survey(const Scene *scene, Densest *densest, double *fastest, Error *error)
{
    bool *used = scene_used_materials(scene);
    if (!used)
        return error_memory(error);
    double eps = INFINITY, mu = INFINITY;
    *densest = (Densest){.wavelength = {INFINITY, INFINITY}, .longest_step = INFINITY};
    for (int m = MATERIAL_VACUUM; m < scene->material_count; m++) {
        const Material *material = &scene->materials[m];
        /* An interface can pair one material's eps with another's mu. */
        for (int a = 0; a < 3 && used[m]; a++) {
            eps = fmin(eps, material_least_eps(material));
            mu = fmin(mu, material->mu[a]);
        }
        if (used[m])
            densest->longest_step = fmin(densest->longest_step, tensors_longest_step(material));
        for (int travelling = 0; travelling < 2 && used[m]; travelling++) {
            const double wavelength = material_wavelength(material, &scene->band, travelling);
            if (wavelength <= densest->wavelength[travelling]) {
                densest->wavelength[travelling] = wavelength;
                densest->material[travelling] = material;
            }
        }
    }
    free(used);
    if (!densest->material[0])
        return error_input(error, scene->path, scene->domain.line,
                           "the whole domain is PEC; add an object of another material, or "
                           "change the background");
    *fastest = 1 / sqrt(eps * mu);
    return STATUS_OK;
}

/* Lays out the cells of an axis: ghosts, PML, margin and domain. The axis takes ownership of the
 * planes, which stay in metres until the grid's unit is known. */
static void lay_axis(Axis *axis, const Scene *scene, int a, const Division *division,
                     const int margin[2])
{
    const Domain *domain = &scene->domain;
    const bool invariant = domain_is_invariant(domain, a), bloch = domain->bloch[a] != 0;
    const int cells = division->cells;
    double *planes = division->planes;
    *axis = (Axis){.invariant = invariant,
                   .bloch = bloch,
                   .step = invariant ? 1 : (domain->high[a] - domain->low[a]) / cells,
                   .origin = domain->low[a],
                   .planes = planes};
    for (int n = 0; n <= cells && planes; n++) {
        planes[n] -= domain->low[a];
        axis->step = n > 0 ? fmax(axis->step, planes[n] - planes[n - 1]) : 0;
    }
    axis->pitch = axis->step;
    int ghosts[2], layer[2];
    for (int side = 0; side < 2; side++) {
        axis->face[side] = invariant ? FACE_PERIODIC : domain->face[a][side];
        const bool none = axis_is_still(axis) || axis_ends_on_metal(axis, side);
        ghosts[side] = none ? 0 : bloch ? BLOCH_GHOSTS : GHOSTS;
        layer[side] = pml_thickness(scene, division, a, side);
    }
    axis->first = ghosts[0];
    axis->pml[0] = axis->first + layer[0];
    axis->low = axis->pml[0] + margin[0];
    axis->high = axis->low + cells;
    axis->pml[1] = axis->high + margin[1];
    axis->last = axis->pml[1] + layer[1];
    axis->size = axis->last + ghosts[1] + (axis->face[1] == FACE_PMC);
}

/* Doubles the last axis that has a Bloch phase, to hold the imaginary part. Along x the offset is
 * rounded up, to keep vector loads aligned. */
static void add_imaginary_part(Grid *grid)
{
    for (Axis *axis = &grid->axis[2]; axis >= grid->axis; axis--)
        if (axis->bloch) {
            axis->imaginary_offset = (int)round_up(axis->size, axis == grid->axis ? 4 : 1);
            axis->size = 2 * axis->imaginary_offset;
            return;
        }
}

static Status check_resolution(const Scene *scene, const Grid *grid, const Densest *densest,
                               Warnings *warnings, Error *error)
{
    /* On a graded grid the densest material may have the finest cells. */
    Densest worst = *densest;
    double least[2] = {INFINITY, INFINITY};
    for (int o = -1; o < scene->object_count; o++) {
        const Object *object = o < 0 ? NULL : &scene->objects[o];
        const int material = object ? object->material : scene->background;
        const bool any = !grid_is_graded(grid) || (object && object->shape.type == SHAPE_VOXELS);
        const double cell = grid_coarsest(grid, object ? &object->shape : NULL);
        for (int travelling = 0; travelling < 2 && (any || material != MATERIAL_PEC);
             travelling++) {
            const Material *own = any ? densest->material[travelling] : &scene->materials[material];
            const double wavelength = material_wavelength(own, &scene->band, travelling);
            if (wavelength / cell < least[travelling]) {
                least[travelling] = wavelength / cell;
                worst.wavelength[travelling] = wavelength;
                worst.material[travelling] = own;
            }
        }
        if (!grid_is_graded(grid))
            break;
    }
    const bool refused = least[1] < FEWEST_PER_WAVELENGTH;
    const double wavelength = worst.wavelength[refused], per_wavelength = least[refused];
    if (per_wavelength >= ADVISED_PER_WAVELENGTH(scene->order) * (1 - 1e-6))
        return STATUS_OK;
    Error message;
    error_write(&message, NULL, 0,
                "domain: the grid has %.2g cells per wavelength in %s at %g Hz; use a cell of "
                "%.3g %s (10 per wavelength) or less, or lower the band",
                per_wavelength, worst.material[refused]->name, scene->band.high,
                wavelength / 10 / scene->unit, scene->unit_name);
    if (refused)
        return error_input(error, scene->path, scene->domain.line, "%s", message.text);
    warnings_add(warnings, scene->path, scene->domain.line, "%s", message.text);
    return STATUS_OK;
}

/* Gaps are found between every pair of pieces of metal, and so only among so many. */
static void warn_if_unpaired(const Scene *scene, Warnings *warnings)
{
    int count = 0;
    for (const Object *o = scene->objects;
         o < scene->objects + scene->object_count && scene->domain.grading != GRADING_NEVER; o++)
        if (object_is_metal(scene, o) && ++count == MOST_PAIRED + 1)
            warnings_add(warnings, scene->path, o->line,
                         "objects: with more than %d pieces of metal, the cells are not fitted to "
                         "the gaps between them or to the holes in them; make sure that "
                         "domain.cell or domain.refine resolves those",
                         MOST_PAIRED);
}

static Status set_time_step(Grid *grid, const Scene *scene, const Margins *margins,
                            const Densest *densest, Error *error)
{
    int dimensions = 0;
    double inverse_squares = 0;
    for (const Axis *axis = grid->axis; axis < grid->axis + 3; axis++) {
        dimensions += !axis_is_still(axis);
        inverse_squares += axis_is_still(axis) ? 0 : axis_stiffness(axis);
    }
    const double limit = (grid_is_graded(grid) ? GRADED_MARGIN : 1) / sqrt(dimensions);
    if (scene->courant > limit)
        return error_input(error, scene->path, scene->solver_line,
                           "solver.courant: %g is unstable; the limit in %dD is %.4f, and 0.55 is "
                           "the default",
                           scene->courant, dimensions, floor(1e4 * limit) / 1e4);
    grid->dt = scene->courant * sqrt(dimensions / inverse_squares) / (LIGHT_SPEED * grid->fastest);
    /* Cut cells need a step below the limit. In 1D and 2D the usual step is partly that far below
     * already. */
    if (grid->conformal || grid->deformed)
        grid->dt *=
            clamp(grid_step_part(grid) * USUAL_COURANT / scene->courant * sqrt(3.0 / dimensions),
                  grid_step_part(grid), 1);
    grid->dt = fmin(grid->dt, densest->longest_step);
    TRY(implicit_choose(grid, scene, margins, densest->wavelength, error));
    for (int a = 0; a < 3; a++)
        grid->finest_courant[a] =
            axis_is_still(&grid->axis[a])
                ? 0
                : LIGHT_SPEED * grid->dt * sqrt(axis_stiffness(&grid->axis[a]));
    return STATUS_OK;
}

/* Whether dipoles may launch waves that run along a layer. */
static bool dipole_meets_layer(const Scene *scene)
{
    bool dipoles = scene->source_count > 0, layer = false;
    for (const Source *s = scene->sources; s < scene->sources + scene->source_count; s++)
        dipoles &= dot(s->polarization, s->polarization) == 0;
    for (int n = 0; n < 3 * scene->object_count && dipoles && !layer; n++)
        layer = object_is_layer(&scene->domain, &scene->objects[n / 3], n % 3);
    return layer;
}

/* A guide's faces set its index, and so the phase of all that it carries. The weights jump as a
 * face crosses a sample, which a derivative must not see. */
static bool wants_flat_weights(const Scene *scene, const Grid *grid)
{
    bool modes = false;
    for (int n = 0; n < scene->port_count; n++)
        modes |= scene->ports[n].type == PORT_MODE;
    for (int n = 0; n < scene->source_count; n++)
        modes |= scene->sources[n].port.type == PORT_MODE;
    for (int n = 0; n < scene->monitor_count; n++)
        modes |= scene->monitors[n].plane.type == PORT_MODE;
    return (modes || dipole_meets_layer(scene)) && grid_parts(grid) == 1 && scene->order == 4 &&
           !scene_is_differentiated(scene) && !grid->conformal && !grid->deformed &&
           scene->lumped_count + scene->design_count == 0;
}

Status grid_create(Grid *grid, Reason finest[3], const Scene *scene, const Margins *margins,
                   Warnings *warnings, Error *error)
{
    Densest densest;
    Division divisions[3];
    *grid = (Grid){.unit = INFINITY};
    TRY(survey(scene, &densest, &grid->fastest, error));
    TRY(divide_domain(divisions, scene, densest.wavelength[0], margins, error));

    Axis user[3];
    int longest = 0;
    double cells = 1;
    for (int a = 0; a < 3; a++) {
        lay_axis(&user[a], scene, a, &divisions[a], margins->cells[a]);
        finest[a] = divisions[a].finest;
        cells *= user[a].size;
        longest = user[a].size > user[longest].size ? a : longest;
        grid->unit = user[a].invariant ? grid->unit : fmin(grid->unit, axis_finest(&user[a]));
    }
    grid->axis_shift =
        user[0].size < SHORT_ROW && user[longest].size > 2 * user[0].size ? longest : 0;
    for (int a = 0; a < 3; a++) {
        user[a].step = user[a].invariant && user[a].bloch ? grid->unit : user[a].step;
        user[a].pitch = user[a].invariant ? 1 : user[a].step / grid->unit;
        for (int n = 0; n <= divisions[a].cells && divisions[a].planes; n++)
            divisions[a].planes[n] /= grid->unit;
        grid->axis[grid_axis(grid, a)] = user[a];
    }
    if (cells > MOST_CELLS)
        return error_input(error, scene->path, scene->domain.line,
                           "domain: %.3g cells is past the limit of %.0e; check units, band and "
                           "cell",
                           cells, MOST_CELLS);
    warn_if_unpaired(scene, warnings);
    TRY(strips_check(scene, user, error));
    grid->conformal = metal_cuts_cells(scene, user);
    grid->deformed = plasmons_move_cells(scene, user);
    grid->wide_rows = wide_weights_plan(scene, user);
    add_imaginary_part(grid);
    grid->flat_weights = wants_flat_weights(scene, grid);
    TRY(check_resolution(scene, grid, &densest, warnings, error));
    TRY(set_time_step(grid, scene, margins, &densest, error));
    pml_set_profiles(grid, scene);
    return STATUS_OK;
}
