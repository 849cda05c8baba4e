/* From materials to media, with their poles stepped in time. */
#include "fdtd/materials.h"
#include "model/bodies.h"

#include <stdlib.h>
#include <string.h>

/* Poles may lower eps at the highest frequency of the grid by this part, if the time step has
 * room: the square of the Courant number, over its limit, is then below the second. */
#define NYQUIST_BUDGET 0.015
#define ROOMY_COURANT2 0.92
/* The recurrences divide by how much of a state is left after a step, so that must not be zero. */
#define LEAST_LEFT 0.02
/* Between these loss tangents a medium is blended. Above, it is as good as a metal. */
#define BLENDED_TANGENT 1.0
#define METAL_TANGENT 1e3
/* A rod carries backward waves, which grow in a PML, above about this contrast in eps mu. */
#define BACKWARD_CONTRAST 13.0
/* The damping of such a medium, and of poles, as parts of the PML's own. */
#define DENSE_DAMPING atof(getenv("DD") ? getenv("DD") : "0.1")
#define POLE_DAMPING atof(getenv("PD") ? getenv("PD") : "1")

typedef enum { GUARD_NONE, GUARD_POLES = 1, GUARD_DENSE = 2 } Guard;

/* A pole in steps, with its rates warped so that it is exact at one frequency: its resonance, or
 * the nearest in the band. The field and the displacement are averaged over three steps, with
 * weights of beta, 1 - 2 beta and beta. */
static Pole pole_in_steps(const Pole *pole, const Band *band, double dt, double beta)
{
    const double own = sqrt(pole->stiffness) / (2 * PI);
    const double at = pole->mass > 0 && own > 0 ? clamp(own, band->low, band->high)
                                                : hypot(band->low, band->high) / sqrt(2);
    const double phase = 2 * PI * at * dt, chord2 = pow(2 * sin(phase / 2), 2);
    const double mean = 1 - beta * chord2;
    if (pole->mass == 0)
        return (Pole){pole->force * dt, pole->stiffness * dt, phase / 2 / tan(phase / 2), 0};
    return (Pole){pole->force * dt * dt, pole->stiffness * dt * dt,
                  pole->damping * dt * phase * mean / sin(phase), phase * phase * mean / chord2};
}

/* The trapezoidal rule. The state is the next polarisation, short of the next field's part. */
static void add_relaxation(Medium *m, double *section, const Pole *pole)
{
    double tau = pole->damping / pole->stiffness, delta = pole->force / pole->stiffness;
    if (fabs(2 * tau - 1) < LEAST_LEFT * (2 * tau + 1)) {
        const double longer = 0.5 * (1 + LEAST_LEFT) / (1 - LEAST_LEFT);
        m->instant += delta * (1 - tau / longer);
        m->lag -= delta * (1 - tau / longer);
        delta *= tau / longer;
        tau = longer;
    }
    const double at_once = delta / (2 * tau + 1), damp = 2 / (2 * tau + 1), left = 1 - damp;
    m->instant += at_once;
    m->lag += at_once / left;
    section[DRIVE] = at_once * (1 + left);
    section[DAMP] = damp;
    section[OUT_V] = -damp / left;
    section[HOLD_V] = 1 / delta;
    m->states++;
}

/* Numerov's form. The states are the velocity and the displacement before averaging. */
static void add_oscillator(Medium *m, double *section, const Pole *pole, double beta)
{
    const double f = pole->force, k = pole->stiffness, g = pole->damping;
    double c = 1 / (pole->mass + g / 2 + beta * k);
    c = fabs(1 - c * g) < LEAST_LEFT ? (1 - LEAST_LEFT) / g : c;
    const double left = 1 - c * g;
    m->instant += beta * c * f;
    m->lag -= beta * c * f / left;
    section[DRIVE] = c * f;
    section[DAMP] = c * g;
    section[STIFF] = c * k;
    section[OUT_V] = 1 - beta * c * (g + (k - g) / left);
    section[OUT_U] = beta * c * k * c * g / left;
    section[HOLD_V] = (pole->mass + beta * k) / f;
    section[HOLD_U] = k / f;
    m->states += k > 0 ? 2 : 1;
}

/* A beta of 1/6 cancels the filter's error in a plasma, but takes from eps at high frequency. One
 * of 1/4 takes nothing, and is stable however fast the pole. */
static void add_poles(Medium *m, double *sections, const Material *material, const Band *band,
                      double dt, double budget, double extra_damping)
{
    for (int p = 0; p < material->pole_count; p++, sections += SECTION_REALS) {
        double beta = 1.0 / 6;
        Pole pole = pole_in_steps(&material->poles[p], band, dt, beta);
        const double taken = pole.force / (12 * pole.mass - pole.stiffness);
        if (pole.mass == 0) {
            add_relaxation(m, sections, &pole);
            continue;
        }
        if (pole.stiffness < 1 && taken < budget)
            budget -= taken;
        else
            pole = pole_in_steps(&material->poles[p], band, dt, beta = 0.25);
        pole.damping += extra_damping;
        add_oscillator(m, sections, &pole, beta);
    }
}

/* The filter is most accurate with the speed in the band, but the fastest waves of the grid see
 * eps at high frequency, and grow if the filter takes them for much slower. */
static double dispersive_speed2(double in_band, double highest, double courant2, double fastest)
{
    const double most_filter = sqrt(0.96 / (courant2 * highest));
    const double least = fmin(highest, (1 - 6 * (most_filter - 1)) / courant2);
    return clamp(in_band, least, fastest * fastest);
}

/* `rate` is that of the PML where a damped copy stands, and zero for the material itself. */
static void medium_fill(Medium *m, Scenery *scenery, const Scene *scene, const Material *material,
                        Guard guard, double rate)
{
    const Grid *grid = &scenery->geometry.grid;
    const double centre = band_centre(&scene->band);
    double courant2 = 0, highest = 0, least_eps = INFINITY;
    for (int a = 0; a < 3; a++)
        courant2 += pow(grid_courant(grid, a), 2);
    *m = (Medium){.first_section = (uint32_t)scenery->section_count,
                  .sections = (uint32_t)material->pole_count,
                  .blended = material->pole_count > 0,
                  .graded = material->least_eps > 0};
    for (int u = 0; u < 3; u++) {
        const int a = grid_axis(grid, u);
        const double mu = fmin(material->mu[(u + 1) % 3], material->mu[(u + 2) % 3]);
        const double complex eps = material_eps(material, u, centre);
        const double tangent = cimag(eps) / creal(eps), speed2 = 1 / (material->eps[u] * mu);
        m->eps[a] = material->eps[u];
        m->mu[a] = material->mu[u];
        m->loss[a] = material->sigma[u] * grid->dt / EPS0 +
                     (guard & GUARD_DENSE ? DENSE_DAMPING * rate * m->eps[a] : 0);
        m->speed2[a] = (float)(material->pole_count == 0
                                   ? speed2
                                   : dispersive_speed2(1 / (fmin(cabs(eps), 1e9) * mu), speed2,
                                                       courant2, grid->fastest));
        m->density += (float)(fmin(cabs(eps), 1e9) / 3);
        m->blended |= !m->graded && tangent >= BLENDED_TANGENT && tangent < METAL_TANGENT;
        highest = fmax(highest, speed2);
        least_eps = fmin(least_eps, m->eps[a]);
    }
    add_poles(m, scenery->sections + SECTION_REALS * scenery->section_count, material, &scene->band,
              grid->dt, courant2 * highest < ROOMY_COURANT2 ? NYQUIST_BUDGET * least_eps : 0,
              guard & GUARD_POLES ? POLE_DAMPING * rate : 0);
    scenery->section_count += material->pole_count;
}

typedef struct {
    uint64_t key;
    uint32_t material;
} Ranked;

static int compare_ranked(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : a->material < b->material ? -1 : 1;
}

static void find_alike(Medium *media, const Scene *scene, Ranked *ranked, int field)
{
    const uint32_t count = (uint32_t)scene->material_count - MATERIAL_VACUUM;
    for (uint32_t n = 0; n < count; n++) {
        const Material *m = &scene->materials[MATERIAL_VACUUM + n];
        uint64_t key = hash_bytes(0, m->mu, sizeof m->mu);
        if (field == FIELD_E) {
            key = hash_bytes(hash_bytes(key, m->eps, sizeof m->eps), m->sigma, sizeof m->sigma);
            key = hash_bytes(key, m->poles, (size_t)m->pole_count * sizeof *m->poles);
            key = hash_word(key, m->least_eps > 0 ? n + 1 : 0);
        }
        ranked[n] = (Ranked){key, MATERIAL_VACUUM + n};
    }
    qsort(ranked, count, sizeof *ranked, compare_ranked);
    for (uint32_t n = 0, first = 0; n < count; n++) {
        first = ranked[first].key != ranked[n].key ? n : first;
        media[ranked[n].material].alike[field] = ranked[first].material;
    }
}

/* Whether a body has a surface within a PML, and whether it is more than a flat layer there. */
static Guard body_guard(const Body *body, const Grid *grid)
{
    int guard = GUARD_NONE;
    for (int n = 0; n < 6; n++) {
        const int a = n / 2;
        const bool reaches = n % 2 ? body->exact.high[a] > axis_length(&grid->axis[a]) - FLUSH
                                   : body->exact.low[a] < FLUSH;
        if (grid->axis[a].face[n % 2] != FACE_PML || !reaches)
            continue;
        int bounded = 0;
        for (int b = 0; b < 3; b++)
            bounded += b != a && !grid->axis[b].invariant &&
                       (body->exact.low[b] > 0 || body->exact.high[b] < axis_length(&grid->axis[b]) ||
                        body->exact.type != SHAPE_BOX);
        guard |= (bounded > 0 ? GUARD_POLES : 0) | (bounded > 1 ? GUARD_DENSE : 0);
    }
    return (Guard)guard;
}

/* Backward waves need a surface of a resonant medium, or a rod of high contrast. Any medium that
 * shares a PML with such a surface may be the one that carries them. */
static void find_guards(uint8_t *guards, const Scenery *scenery, const Scene *scene,
                        const Medium *media, const bool *used)
{
    const Geometry *g = &scenery->geometry;
    int any = GUARD_NONE;
    for (const Body *body = g->bodies; body < g->bodies + scenery->body_count; body++)
        any |= (int)body_guard(body, &g->grid);
    for (int m = MATERIAL_VACUUM; m < scene->material_count; m++) {
        const Material *material = &scene->materials[m];
        int guard = GUARD_NONE;
        for (int p = 0; p < material->pole_count; p++)
            guard |= material->poles[p].mass > 0 ? GUARD_POLES : 0;
        for (int a = 0; a < 3 && !media[m].graded; a++)
            if (material->eps[a] * material->mu[a] * pow(g->grid.fastest, 2) > BACKWARD_CONTRAST)
                guard |= GUARD_DENSE;
        guards[media[m].alike[FIELD_E]] |= (uint8_t)(used[m] ? guard & any : 0);
    }
}

static void add_damped_copies(Scenery *scenery, const Scene *scene, Medium *media,
                              const uint8_t *guards)
{
    Geometry *g = &scenery->geometry;
    const double nu = LIGHT_SPEED * g->grid.dt * g->grid.fastest / g->grid.unit;
    for (int m = MATERIAL_VACUUM; m < scene->material_count; m++) {
        media[m].same = media[m].alike[FIELD_E];
        media[m].damped = guards[m] ? g->material_count : media[media[m].same].damped;
        for (int level = 1; level <= DAMPED_LEVELS && guards[m]; level++) {
            Medium *copy = &media[g->material_count];
            medium_fill(copy, scenery, scene, &scene->materials[m], guards[m],
                        pml_rate((double)level / DAMPED_LEVELS, nu));
            memcpy(copy->alike, media[m].alike, sizeof copy->alike);
            copy->same = g->material_count++;
        }
    }
}

/* What the estimates of memory need. */
static void count_cells(Scenery *scenery, const Medium *media)
{
    const Geometry *g = &scenery->geometry;
    const double cells = (double)grid_cells(&g->grid);
    const Medium *background = &media[g->background];
    double most_states = background->states;
    scenery->pole_cells = background->states > 0 ? cells : 0;
    scenery->pole_states = background->states * cells;
    for (const Body *body = g->bodies; body < g->bodies + scenery->body_count; body++) {
        const Medium *medium = &media[body->material];
        const double inside = shape_cells(&body->exact, &g->grid);
        scenery->pole_cells += medium->states > 0 ? inside : 0;
        scenery->pole_states += medium->states * inside;
        most_states = fmax(most_states, medium->states);
        if (medium->blended || background->blended)
            scenery->blended_cells += shape_surface_cells(&body->exact, &g->grid);
        if (body->exact.type == SHAPE_VOXELS)
            *(medium->graded ? &scenery->graded_cells : &scenery->voxel_cells) += inside;
    }
    scenery->pole_cells = fmin(scenery->pole_cells, cells);
    scenery->pole_states = fmin(scenery->pole_states, most_states * cells);
}

static void fill_media(Scenery *scenery, const Scene *scene, Medium *media, const bool *used,
                       Ranked *ranked)
{
    Geometry *g = &scenery->geometry;
    /* A link that runs through metal takes the highest speed, which is stable anywhere. */
    const float speed2 = (float)(g->grid.fastest * g->grid.fastest);
    media[MATERIAL_PEC] =
        (Medium){.eps = {1, 1, 1}, .mu = {1, 1, 1}, .speed2 = {speed2, speed2, speed2}};
    for (int m = MATERIAL_VACUUM; m < scene->material_count; m++) {
        const Material *material = &scene->materials[m];
        medium_fill(&media[m], scenery, scene, material, GUARD_NONE, 0);
        for (int a = 0; a < 3 && used[m]; a++)
            g->most_inverse_eps = fmax(
                g->most_inverse_eps, 1 / (media[m].graded ? material->least_eps : material->eps[a]));
        g->graded |= media[m].graded;
        scenery->conducting |= used[m] && material_conducts(material);
        scenery->blended |= used[m] && media[m].blended;
    }
    find_alike(media, scene, ranked, FIELD_E);
    find_alike(media, scene, ranked, FIELD_H);
}

Status media_create(Scenery *scenery, const Scene *scene, Error *error)
{
    enum { MOST_GUARDED = 1024 };
    const size_t count = (size_t)scene->material_count;
    size_t poles = 0;
    for (size_t m = 0; m < count; m++)
        poles += (size_t)scene->materials[m].pole_count;
    Medium *media = calloc(count + DAMPED_LEVELS * MIN(count, MOST_GUARDED), sizeof *media);
    scenery->geometry.media = media;
    scenery->sections = calloc((1 + DAMPED_LEVELS) * poles + 1, SECTION_REALS * sizeof(double));
    bool *used = scene_used_materials(scene);
    Ranked *ranked = calloc(count, sizeof *ranked);
    uint8_t *guards = calloc(count, sizeof *guards);
    const bool enough = media && scenery->sections && used && ranked && guards;
    if (enough) {
        fill_media(scenery, scene, media, used, ranked);
        find_guards(guards, scenery, scene, media, used);
        for (size_t m = 0, guarded = 0; m < count; m++) {
            guarded += guards[m] != GUARD_NONE;
            guards[m] = guarded > MOST_GUARDED ? GUARD_NONE : guards[m];
            scenery->conducting |= guards[m] & GUARD_DENSE;
        }
        add_damped_copies(scenery, scene, media, guards);
        count_cells(scenery, media);
    }
    free(used);
    free(ranked);
    free(guards);
    return enough ? STATUS_OK : error_memory(error);
}
