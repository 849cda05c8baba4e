#include "fdtd/grid.h"

#include <stdlib.h>

#define MOST_CELLS_ON_AXIS 1e7
#define MOST_CELLS 1e12
/* Cells per wavelength: below the first nothing propagates faithfully, below the second (for
 * order 4 and order 2) the phase is off by more than about 0.1% and 2%. */
#define FEWEST_PER_WAVELENGTH 3.0
#define ADVISED_PER_WAVELENGTH(order) ((order) == 4 ? 6.0 : 8.0)
/* Rows shorter than this waste most of a vector or a tile. */
#define SHORT_ROW 48

/* Finds the material with the shortest wavelength, and bounds the wave speed. */
static Status survey(const Scene *scene, const Material **densest, double *fastest, Error *error)
{
    bool *used = scene_used_materials(scene);
    if (!used)
        return error_memory(error);
    double eps = INFINITY, mu = INFINITY, index = 0;
    for (int m = MATERIAL_VACUUM; m < scene->material_count; m++) {
        const Material *material = &scene->materials[m];
        if (!used[m])
            continue;
        /* An interface can pair one material's eps with another's mu. */
        eps = fmin(eps, material->eps);
        mu = fmin(mu, material->mu);
        if (material_index(material, scene->band.high) > index) {
            index = material_index(material, scene->band.high);
            *densest = material;
        }
    }
    free(used);
    if (index == 0)
        return error_input(error, scene->path, scene->domain.line,
                           "the whole domain is PEC; add an object of another material, or "
                           "change the background");
    *fastest = 1 / sqrt(eps * mu);
    return STATUS_OK;
}

static Status lay_axis(Axis *axis, const Scene *scene, int a, double wavelength, Error *error)
{
    const Domain *domain = &scene->domain;
    if (domain_is_invariant(domain, a)) {
        *axis = (Axis){.size = 1,
                       .last = 1,
                       .high = 1,
                       .face = {FACE_PERIODIC, FACE_PERIODIC},
                       .invariant = true,
                       .step = 1,
                       .origin = domain->low[a]};
        return STATUS_OK;
    }
    const double length = domain->high[a] - domain->low[a];
    const double cell =
        domain->cell[a] > 0 ? domain->cell[a] : wavelength / domain->cells_per_wavelength;
    const double cells = fmax(1, ceil(length / cell - 1e-6));
    if (!(cells <= MOST_CELLS_ON_AXIS))
        return error_input(error, scene->path, domain->line,
                           "domain: %.3g cells along %c is past the limit of %.0e; check units, "
                           "band and cell",
                           cells, 'x' + a, MOST_CELLS_ON_AXIS);

    const Boundary *face = domain->face[a];
    *axis = (Axis){.face = {face[0], face[1]}, .step = length / cells, .origin = domain->low[a]};
    axis->first = axis_ends_on_metal(axis, 0) ? 0 : GHOSTS;
    axis->low = axis->first + (face[0] == FACE_PML ? domain->pml_cells : 0);
    axis->high = axis->low + (int)cells;
    axis->last = axis->high + (face[1] == FACE_PML ? domain->pml_cells : 0);
    axis->size = axis->last + (axis_ends_on_metal(axis, 1) ? 0 : GHOSTS) + (face[1] == FACE_PMC);
    return STATUS_OK;
}

static Status check_resolution(Scene *scene, const Material *densest, double wavelength,
                               double coarsest, Error *error)
{
    const double per_wavelength = wavelength / coarsest;
    if (per_wavelength >= ADVISED_PER_WAVELENGTH(scene->order) * (1 - 1e-6))
        return STATUS_OK;
    Error message;
    error_write(&message, NULL, 0,
                "domain: the grid has %.2g cells per wavelength in %s at %g Hz; use a cell of "
                "%.3g %s (10 per wavelength) or less, or lower the band",
                per_wavelength, densest->name, scene->band.high, wavelength / 10 / scene->unit,
                scene->unit_name);
    if (per_wavelength < FEWEST_PER_WAVELENGTH)
        return error_input(error, scene->path, scene->domain.line, "%s", message.text);
    warnings_add(&scene->warnings, scene->path, scene->domain.line, "%s", message.text);
    return STATUS_OK;
}

Status grid_create(Grid *grid, Scene *scene, Error *error)
{
    const Material *densest = NULL;
    TRY(survey(scene, &densest, &grid->fastest, error));
    const double top = scene->band.high;
    const double wavelength = LIGHT_SPEED / (top * material_index(densest, top));

    Axis user[3];
    int dimensions = 0, longest = 0;
    double coarsest = 0, inverse_squares = 0, cells = 1;
    grid->unit = INFINITY;
    for (int a = 0; a < 3; a++) {
        TRY(lay_axis(&user[a], scene, a, wavelength, error));
        cells *= user[a].size;
        longest = user[a].size > user[longest].size ? a : longest;
        if (user[a].invariant)
            continue;
        dimensions++;
        inverse_squares += 1 / (user[a].step * user[a].step);
        coarsest = fmax(coarsest, user[a].step);
        grid->unit = fmin(grid->unit, user[a].step);
    }
    if (cells > MOST_CELLS)
        return error_input(error, scene->path, scene->domain.line,
                           "domain: %.3g cells is past the limit of %.0e; check units, band and "
                           "cell",
                           cells, MOST_CELLS);
    TRY(check_resolution(scene, densest, wavelength, coarsest, error));
    if (scene->courant > 1 / sqrt(dimensions))
        return error_input(error, scene->path, scene->solver_line,
                           "solver.courant: %g is unstable; the limit in %dD is %.4f, and 0.55 is "
                           "the default",
                           scene->courant, dimensions, floor(1e4 / sqrt(dimensions)) / 1e4);
    grid->dt = scene->courant * sqrt(dimensions / inverse_squares) / (LIGHT_SPEED * grid->fastest);

    grid->turn = user[0].size < SHORT_ROW && user[longest].size > 2 * user[0].size ? longest : 0;
    for (int a = 0; a < 3; a++) {
        user[a].pitch = user[a].invariant ? 1 : user[a].step / grid->unit;
        grid->axis[grid_axis(grid, a)] = user[a];
    }
    return STATUS_OK;
}

int64_t grid_cells(const Grid *grid)
{
    int64_t cells = 1;
    for (int a = 0; a < 3; a++)
        cells *= grid->axis[a].last - grid->axis[a].first;
    return cells;
}
