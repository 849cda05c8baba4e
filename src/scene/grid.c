#include "fdtd/grid.h"
#include "fdtd/materials.h"

#include <stdlib.h>

#define MOST_CELLS_ON_AXIS 1e7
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
} Densest;

/* Also bounds the wave speed. */
static Status survey(const Scene *scene, Densest *densest, double *fastest, Error *error)
{
    bool *used = scene_used_materials(scene);
    if (!used)
        return error_memory(error);
    double eps = INFINITY, mu = INFINITY;
    *densest = (Densest){.wavelength = {INFINITY, INFINITY}};
    for (int m = MATERIAL_VACUUM; m < scene->material_count; m++) {
        const Material *material = &scene->materials[m];
        /* An interface can pair one material's eps with another's mu. */
        for (int a = 0; a < 3 && used[m]; a++) {
            eps = fmin(eps, material_least_eps(material));
            mu = fmin(mu, material->mu[a]);
        }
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

static Status lay_axis(Axis *axis, const Scene *scene, int a, double wavelength, Error *error)
{
    const Domain *domain = &scene->domain;
    const bool invariant = domain_is_invariant(domain, a), bloch = domain->bloch[a] != 0;
    const double length = domain->high[a] - domain->low[a];
    const double cell =
        domain->cell[a] > 0 ? domain->cell[a] : wavelength / domain->cells_per_wavelength;
    const double cells = fmax(1, ceil(length / cell - 1e-6));
    if (!(cells <= MOST_CELLS_ON_AXIS))
        return error_input(error, scene->path, domain->line,
                           "domain: %.3g cells along %c is past the limit of %.0e; check units, "
                           "band and cell",
                           cells, 'x' + a, MOST_CELLS_ON_AXIS);

    *axis = (Axis){.invariant = invariant,
                   .bloch = bloch,
                   .step = invariant ? 1 : length / cells,
                   .origin = domain->low[a]};
    int ghosts[2], layer[2];
    for (int side = 0; side < 2; side++) {
        axis->face[side] = invariant ? FACE_PERIODIC : domain->face[a][side];
        const bool none = axis_is_still(axis) || axis_ends_on_metal(axis, side);
        ghosts[side] = none ? 0 : bloch ? BLOCH_GHOSTS : GHOSTS;
        layer[side] = axis->face[side] == FACE_PML ? domain->pml_cells : 0;
    }
    axis->first = ghosts[0];
    axis->pml[0] = axis->first + layer[0];
    axis->low = axis->pml[0] + domain->margin[a][0];
    axis->high = axis->low + (int)cells;
    axis->pml[1] = axis->high + domain->margin[a][1];
    axis->last = axis->pml[1] + layer[1];
    axis->size = axis->last + ghosts[1] + (axis->face[1] == FACE_PMC);
    return STATUS_OK;
}

/* On the last axis that has a phase, a whole number of vectors away. */
static void add_twin(Grid *grid)
{
    for (Axis *axis = &grid->axis[2]; axis >= grid->axis; axis--)
        if (axis->bloch) {
            axis->twin = (int)round_up(axis->size, axis == grid->axis ? 4 : 1);
            axis->size = 2 * axis->twin;
            return;
        }
}

static Status check_resolution(Scene *scene, const Densest *densest, double coarsest, Error *error)
{
    const bool refused = densest->wavelength[1] / coarsest < FEWEST_PER_WAVELENGTH;
    const double wavelength = densest->wavelength[refused], per_wavelength = wavelength / coarsest;
    if (per_wavelength >= ADVISED_PER_WAVELENGTH(scene->order) * (1 - 1e-6))
        return STATUS_OK;
    Error message;
    error_write(&message, NULL, 0,
                "domain: the grid has %.2g cells per wavelength in %s at %g Hz; use a cell of "
                "%.3g %s (10 per wavelength) or less, or lower the band",
                per_wavelength, densest->material[refused]->name, scene->band.high,
                wavelength / 10 / scene->unit, scene->unit_name);
    if (refused)
        return error_input(error, scene->path, scene->domain.line, "%s", message.text);
    warnings_add(&scene->warnings, scene->path, scene->domain.line, "%s", message.text);
    return STATUS_OK;
}

Status grid_create(Grid *grid, Scene *scene, Error *error)
{
    Densest densest;
    TRY(survey(scene, &densest, &grid->fastest, error));

    Axis user[3];
    int dimensions = 0, longest = 0;
    double coarsest = 0, inverse_squares = 0, cells = 1;
    grid->unit = INFINITY;
    for (int a = 0; a < 3; a++) {
        TRY(lay_axis(&user[a], scene, a, densest.wavelength[0], error));
        cells *= user[a].size;
        longest = user[a].size > user[longest].size ? a : longest;
        if (user[a].invariant)
            continue;
        dimensions++;
        inverse_squares += 1 / (user[a].step * user[a].step);
        coarsest = fmax(coarsest, user[a].step);
        grid->unit = fmin(grid->unit, user[a].step);
    }
    for (int a = 0; a < 3; a++)
        if (user[a].invariant && user[a].bloch) {
            user[a].step = grid->unit;
            dimensions++;
            inverse_squares += 1 / (grid->unit * grid->unit);
        }
    if (cells > MOST_CELLS)
        return error_input(error, scene->path, scene->domain.line,
                           "domain: %.3g cells is past the limit of %.0e; check units, band and "
                           "cell",
                           cells, MOST_CELLS);
    TRY(check_resolution(scene, &densest, coarsest, error));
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
    add_twin(grid);
    return STATUS_OK;
}

void grid_destroy(Grid *grid)
{
    for (int a = 0; a < 3; a++)
        free((void *)grid->axis[a].planes);
}

int64_t grid_cells(const Grid *grid)
{
    int64_t cells = 1;
    for (int a = 0; a < 3; a++)
        cells *= grid->axis[a].last - grid->axis[a].first;
    return cells;
}
