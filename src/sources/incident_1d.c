/* The incident field of a plane wave, solved in the frequency domain on a 1D grid. That grid is one
 * cell across, and is assembled on the CPU by the same code as the whole grid, so the wave has the
 * same numerical dispersion and sees the same layers. Its ends absorb by complex coordinate
 * stretching, scaled to suit each frequency. */

#include "grid/implicit.h"
#include "model/response.h"
#include "sources/waves.h"
#include "update/curl.h"

#include <lapacke.h>
#include <stdlib.h>

/* In cells: the thickness of an absorber; the distances of the driving sheet of current from it and
 * from the domain; and the domain's length if there are no layers. */
enum { ABSORBER = 28, SHEET_INSET = 3, SHEET_DISTANCE = WAVE_MARGIN + 7, PLAIN_CELLS = 2 };
/* The half-bandwidth of the matrix, and the rows of LAPACK's band storage, which has room for the
 * fill-in of pivoting. */
enum { REACH = 11, BAND_ROWS = 3 * REACH + 1 };
/* The decay over one cell at the back of the absorber. */
#define STEEPEST_DECAY 1.1

static Grid incident_1d_grid(const Grid *whole, Incident1d *incident, bool layered)
{
    Grid grid = *whole;
    for (int a = 0; a < 3; a++) {
        const Axis *from = &whole->axis[a];
        grid.axis[a] = (Axis){.size = 1,
                              .last = 1,
                              .high = 1,
                              .face = {FACE_PERIODIC, FACE_PERIODIC},
                              .invariant = true,
                              .collapsed = !from->invariant,
                              .bloch = !axis_is_still(from),
                              .step = from->step,
                              .origin = from->origin,
                              .pitch = from->pitch};
    }
    const Axis *from = &whole->axis[incident->axis];
    Axis *axis = &grid.axis[incident->axis];
    int margin[2];
    *axis = *from;
    for (int side = 0; side < 2; side++) {
        axis->profile[side] = (PmlProfile){0};
        axis->face[side] = layered ? from->face[side] : FACE_PML;
        margin[side] = axis->face[side] != FACE_PML ? 0
                       : side == incident->side     ? SHEET_DISTANCE + SHEET_INSET
                                                    : WAVE_MARGIN;
    }
    axis->pml[0] = axis->face[0] == FACE_PML ? ABSORBER : axis->first;
    axis->low = axis->pml[0] + margin[0];
    axis->high = axis->low + (layered ? from->high - from->low : PLAIN_CELLS);
    axis->pml[1] = axis->high + margin[1];
    axis->last = axis->pml[1] + (axis->face[1] == FACE_PML ? ABSORBER : 0);
    axis->first = axis->face[0] == FACE_PML ? 0 : axis->first;
    axis->size = axis->last + (axis->face[1] == FACE_PMC ? GHOSTS + 1 : 0);
    incident->shift = incident->side ? axis->high - from->high : axis->low - from->low;
    return grid;
}

/* Gives the 1D grid the planes of a graded axis. Without layers, all its cells have the size of
 * those at the entry. */
static Status copy_planes(Incident1d *incident, Axis *axis, const Axis *whole, bool layered,
                          Error *error)
{
    const int cells = axis->high - axis->low;
    double *planes = whole->planes ? calloc((size_t)cells + 1, sizeof *planes) : NULL;
    for (int n = 0; n <= cells && planes; n++)
        planes[n] =
            layered ? whole->planes[n]
                    : n * axis_pitch(whole, incident->side ? whole->high - 0.5 : whole->low + 0.5);
    axis->planes = incident->placement.geometry.grid.axis[incident->axis].planes = planes;
    return planes || !whole->planes ? STATUS_OK : error_memory(error);
}

Status incident_1d_create(Incident1d *incident, const Simulation *sim, const SourcePlan *wave,
                          bool layered, Error *error)
{
    const Scene *whole = sim->scene;
    Scene *scene = &incident->scene;
    *scene = *whole;
    scene->precision = PRECISION_DOUBLE;
    scene->background = layered ? whole->background : wave->material;
    scene->object_count = scene->solid_count = scene->lumped_count = 0;
    scene->objects = calloc((size_t)whole->object_count + 1, sizeof *scene->objects);
    if (!scene->objects)
        return error_memory(error);
    for (int o = 0; o < whole->object_count && layered; o++)
        if (object_is_layer(&whole->domain, &whole->objects[o], wave->axis))
            scene->objects[scene->object_count++] = whole->objects[o];
    incident->axis = grid_axis(sim->grid, wave->axis);
    incident->side = wave_side(wave);
    Grid grid = incident_1d_grid(sim->grid, incident, layered);
    TRY(copy_planes(incident, &grid.axis[incident->axis], &sim->grid->axis[incident->axis], layered,
                    error));

    TRY(placement_create(&incident->placement, scene, NULL, &grid, error));
    TRY(backend_open(&incident->backend, (FdtdDevice){.backend = FDTD_BACKEND_CPU},
                     PRECISION_DOUBLE, error));
    return model_assemble(&incident->model, incident->backend, &incident->placement, scene, NULL,
                          error);
}

void incident_1d_destroy(Incident1d *incident)
{
    backend_destroy(incident->backend);
    grid_destroy(&incident->placement.geometry.grid);
    placement_destroy(&incident->placement);
    free(incident->scene.objects);
}

static const Axis *incident_1d_axis(const Incident1d *incident)
{
    return &incident->model.geometry.grid.axis[incident->axis];
}

int64_t incident_1d_unknowns(const Incident1d *incident)
{
    return (int64_t)COMPONENTS * incident_1d_axis(incident)->size;
}

/* The index among the unknowns of a tap's sample, or -1 if it is on a PEC wall. Gives the tap's
 * weight times the transverse phase and the sign of any mirror. */
static int64_t tap_unknown(const Incident1d *incident, CurlTap *tap, const double turn[3],
                           double complex *weight)
{
    double phase = 0;
    for (int a = 0; a < 3; a++)
        phase += turn[a] * (tap->cell[a] + 0.5 * stagger(tap->component, a));
    const int sign = grid_fold(&incident->model.geometry.grid, tap->component, tap->cell);
    *weight = sign * tap->weight * cexp(I * phase);
    return sign ? (int64_t)COMPONENTS * tap->cell[incident->axis] + tap->component : -1;
}

/* s - 1 at the back of one absorber, for the stretch s that gives the outgoing wave a decay of
 * STEEPEST_DECAY a cell there. */
static double complex deepest_stretch(const Incident1d *incident, int side, double frequency,
                                      const double turn[3])
{
    const Grid *grid = &incident->model.geometry.grid;
    int cell[3] = {0, 0, 0};
    cell[incident->axis] = incident_1d_axis(incident)->pml[side];
    const uint32_t medium = tag_medium(model_tag(&incident->model, (incident->axis + 1) % 3, cell));
    double complex k = 2 * PI * frequency / LIGHT_SPEED *
                       material_complex_index(&incident->scene.materials[medium], frequency);
    k *= k;
    for (int a = 0; a < 3; a++)
        k -= pow(turn[a] / grid->axis[a].step, 2);
    k = passive_root(k) * axis_width(incident_1d_axis(incident), cell[incident->axis]);
    return I * STEEPEST_DECAY / (k + 1e-7);
}

static void add_equation(const Incident1d *incident, int64_t unknown, double phase,
                         const double turn[3], const double complex deepest[2],
                         double complex *band)
{
    const Model *model = &incident->model;
    const Axis *axis = incident_1d_axis(incident);
    const int component = (int)(unknown % COMPONENTS);
    int cell[3] = {0, 0, 0};
    cell[incident->axis] = (int)(unknown / COMPONENTS);
    band[unknown * BAND_ROWS + 2L * REACH] = 1;
    if (grid_share(&model->geometry.grid, component, cell) == 0)
        return;
    double own = 0;
    for (int a = 0; a < 3; a++)
        own += turn[a] * 0.5 * stagger(component, a);
    const double complex response = sample_response(model, component, cell, phase) * cexp(-I * own);
    const double index = cell[incident->axis] + 0.5 * stagger(component, incident->axis);
    const double complex stretched =
        implicit_stretch(axis, index, phase) /
        (1 + deepest[index > axis->low] * pow(axis_depth(axis, index), 3));
    CurlTap taps[CURL_TAPS];
    for (int n = curl_taps(model, component, cell, taps) - 1; n >= 0; n--) {
        double complex weight;
        const int64_t other = tap_unknown(incident, &taps[n], turn, &weight);
        if (other >= 0)
            band[other * BAND_ROWS + 2L * REACH + unknown - other] -=
                response * weight * (taps[n].axis == incident->axis ? stretched : 1);
    }
}

bool incident_1d_solve(const Incident1d *incident, double frequency, const double turn[3],
                       double complex *solutions)
{
    const Axis *axis = incident_1d_axis(incident);
    const int64_t count = incident_1d_unknowns(incident);
    const double phase = 2 * PI * frequency * incident->model.geometry.grid.dt;
    const double complex deepest[2] = {deepest_stretch(incident, 0, frequency, turn),
                                       deepest_stretch(incident, 1, frequency, turn)};
    const int64_t sheet = incident->side ? axis->high + SHEET_DISTANCE : axis->low - SHEET_DISTANCE;
    double complex *band = calloc((size_t)count * BAND_ROWS, sizeof *band);
    lapack_int *pivots = calloc((size_t)count, sizeof *pivots);
    for (int64_t n = 0; n < count && band; n++) {
        add_equation(incident, n, phase, turn, deepest, band);
        for (int which = 0; which < 2; which++)
            solutions[which * count + n] =
                n == COMPONENTS * sheet + (incident->axis + 1 + which) % 3;
    }
    const bool solved =
        band && pivots &&
        LAPACKE_zgbsv_work(LAPACK_COL_MAJOR, (lapack_int)count, REACH, REACH, 2, band, BAND_ROWS,
                           pivots, solutions, (lapack_int)count) == 0;
    free(band);
    free(pivots);
    return solved;
}

double complex incident_1d_field(const Incident1d *incident, const double complex *solution,
                                 const double turn[3], int component, int cell, bool stored)
{
    int at[3] = {0, 0, 0};
    at[incident->axis] = cell;
    const int sign = grid_fold(&incident->model.geometry.grid, component, at);
    if (sign == 0)
        return 0;
    const double complex own = solution[COMPONENTS * at[incident->axis] + component];
    if (stored)
        return sign * own;
    CurlTap taps[FILTER_TAPS];
    double complex filtered = 0, weight;
    double phase = 0;
    for (int a = 0; a < 3; a++)
        phase += turn[a] * 0.5 * stagger(component, a);
    for (int n = filter_taps(&incident->model, component, at, 0, 1, taps) - 1; n >= 0; n--) {
        const int64_t other = tap_unknown(incident, &taps[n], turn, &weight);
        filtered += other < 0 ? 0 : weight * solution[other];
    }
    return sign * (own + filtered * cexp(-I * phase)) / 2;
}
