#include "recording/radiation.h"

#include <stdlib.h>

/* The frequencies that go to the device together hold about this many values. */
enum { MOST_VALUES = 1 << 24 };
/* And a batch of ways has about this many factors. */
enum { MOST_TURNS = 1 << 22 };
/* Beside layers, a half-space with a loss tangent above this has no far field. */
#define DARKEST 1.0
/* Directions whose cosines to the normal are this near share their profiles. */
#define SAME_COSINE 1e-12

/* A sample that lies along the normal stands for its edge, and any other for a point. Patches whose
 * rows are alike share their stretches. */
static void list_stretches(Radiator *radiator)
{
    const Recording *r = radiator->recording;
    const int a = grid_axis(radiator->sim->grid, radiator->layers->normal);
    const Axis *axis = &radiator->sim->grid->axis[a];
    for (int p = 0; p < r->dft.patch_count; p++) {
        const Points *points = &r->patches[p].points;
        int like = 0;
        while (r->patches[like].points.first[a] != points->first[a] ||
               r->patches[like].points.count[a] != points->count[a])
            like++;
        radiator->patch_profile[p] =
            like < p ? radiator->patch_profile[like] : radiator->stretch_count;
        const double half =
            r->pairs[p / 2].normal != a && stagger(r->patches[p].component, a) ? 0.5 : HAIR;
        for (int n = 0; n < points->count[a] && like == p; n++)
            radiator->stretches[radiator->stretch_count++] =
                (Stretch){axis_metres(axis, points->first[a] + n - half),
                          axis_metres(axis, points->first[a] + n + half)};
    }
    for (int p = 0; p < r->dft.patch_count; p++) {
        const int met = r->patches[p ^ 1].component;
        radiator->patch_profile[p] += (met / 3 * 2 + (met % 3 == a)) * radiator->stretch_count;
    }
}

/* In either half-space. */
static double highest_wave_number(const Simulation *sim, const Layers *layers)
{
    double most = 0;
    for (int n = 0; n < 2 * scene_frequencies(sim->scene); n++) {
        const double frequency = scene_frequency(sim->scene, n / 2);
        const Layer *outer = layers_outer(layers, n % 2);
        if (layers->normal < 0 || layer_loss(outer, &sim->scene->band) <= DARKEST)
            most = fmax(most, frequency *
                                  fabs(creal(material_complex_index(outer->material, frequency))));
    }
    return 2 * PI * most / LIGHT_SPEED;
}

static int normal_axis(const Radiator *radiator)
{
    const int normal = radiator->layers->normal;
    return normal < 0 ? -1 : grid_axis(radiator->sim->grid, normal);
}

static int64_t condensed_count(const Radiator *radiator)
{
    return radiator->condenser.size[CONDENSED_STAGES - 1];
}

Status radiator_create(Radiator *radiator, const Recording *recording, const Simulation *sim,
                       const Layers *layers, int64_t directions, Error *error)
{
    const Dft *t = &recording->dft;
    *radiator = (Radiator){recording, sim, layers, .most = 1};
    if (layers->normal >= 0) {
        size_t rows = 1;
        for (int p = 0; p < t->patch_count; p++)
            rows +=
                (size_t)recording->patches[p].points.count[grid_axis(sim->grid, layers->normal)];
        radiator->stretches = calloc(rows, sizeof *radiator->stretches);
        if (!radiator->stretches)
            return error_memory(error);
        list_stretches(radiator);
    }
    TRY(condenser_create(&radiator->condenser, recording, sim, highest_wave_number(sim, layers),
                         normal_axis(radiator), error));
    const int64_t each =
        condensed_count(radiator) + (COMPONENTS + PROFILES * radiator->stretch_count) * directions;
    radiator->most = (int)MIN(scene_frequencies(sim->scene), 1 + MOST_VALUES / each);
    radiator->values =
        backend_allocate(sim->backend, radiator->most * condensed_count(radiator), sizeof(Complex));
    return backend_status(sim->backend, error);
}

void radiator_destroy(Radiator *radiator)
{
    backend_release(radiator->sim->backend, radiator->values);
    condenser_destroy(&radiator->condenser, radiator->sim->backend);
    free(radiator->stretches);
}

Status radiator_load(Radiator *radiator, int first, double complex *room, double *power,
                     Error *error)
{
    const Simulation *sim = radiator->sim;
    radiator->first = first;
    radiator->count = MIN(radiator->most, scene_frequencies(sim->scene) - first);
    for (int n = 0; n < radiator->count; n++) {
        TRY(huygens_read(radiator->recording, sim, radiator->layers, first + n, room,
                         &power[first + n], error));
        condenser_apply(&radiator->condenser, sim->backend, room,
                        radiator->values + n * condensed_count(radiator));
    }
    return STATUS_OK;
}

/* A direction along the layers lies in the upper half-space, unless that is dark. */
static double cosine_to_normal(const Radiator *radiator, const Direction *direction)
{
    const Layers *layers = radiator->layers;
    const double cosine = clamp(direction->frame[0][layers->normal], -1, 1);
    if (fabs(cosine) > SAME_COSINE)
        return cosine;
    return layer_loss(layers_outer(layers, 1), &radiator->sim->scene->band) > DARKEST ? -SAME_COSINE
                                                                                      : SAME_COSINE;
}

const Layer *radiator_medium(const Radiator *radiator, const Direction *direction)
{
    const Layers *layers = radiator->layers;
    if (layers->normal < 0)
        return layers->layers;
    const Layer *own = layers_outer(layers, cosine_to_normal(radiator, direction) > 0);
    return layer_loss(own, &radiator->sim->scene->band) > DARKEST ? NULL : own;
}

double radiated_intensity(const Layer *medium, double frequency)
{
    return creal(material_complex_index(medium->material, frequency)) /
           (2 * ETA0 * medium->material->mu[0]);
}

/* Directions at one angle to the normal are a ring. */
typedef struct {
    double cosine;
    int64_t direction;
} RingPlace;

static int compare_places(const void *left, const void *right)
{
    const double a = ((const RingPlace *)left)->cosine, b = ((const RingPlace *)right)->cosine;
    return (a > b) - (a < b);
}

/* One call of radiator_sum. */
typedef struct {
    const Radiator *radiator;
    int first, count;
    const Direction *directions;
    int64_t direction_count;
    int *sides;         /* of each direction; -1 if it is dark */
    double (*index)[2]; /* of each side, at each frequency */
    RingPlace *rings;
    int64_t ring_count;
    int64_t *profile_of; /* as in Radiation, as are the rest */
    double *ways;
    double complex *profiles, *sums;
} Sum;

static void aim(Sum *s)
{
    const Radiator *radiator = s->radiator;
    const Layers *layers = radiator->layers;
    const Grid *grid = radiator->sim->grid;
    for (int64_t n = 0; n < s->direction_count; n++) {
        const Layer *medium = radiator_medium(radiator, &s->directions[n]);
        s->sides[n] = !medium ? -1 : medium != layers->layers;
    }
    for (int slot = 0; slot < s->count; slot++) {
        const double frequency = scene_frequency(radiator->sim->scene, s->first + slot);
        for (int side = 0; side < 2; side++)
            s->index[slot][side] =
                creal(material_complex_index(layers_outer(layers, side)->material, frequency));
        for (int64_t n = 0; n < 3 * s->direction_count; n++) {
            const int a = grid_axis(grid, (int)(n % 3));
            s->ways[3 * (slot * s->direction_count + n / 3) + a] =
                grid->axis[a].invariant
                    ? 0
                    : 2 * PI * frequency / LIGHT_SPEED * s->index[slot][s->sides[n / 3] > 0] *
                          s->directions[n / 3].frame[0][n % 3] * grid->unit;
        }
    }
}

/* Leaves one place of each ring at the start of the list. */
static void find_rings(Sum *s)
{
    const int64_t count = s->direction_count, each = (int64_t)PROFILES * s->radiator->stretch_count;
    for (int64_t n = 0; n < count; n++)
        s->rings[n] = (RingPlace){cosine_to_normal(s->radiator, &s->directions[n]), n};
    qsort(s->rings, (size_t)count, sizeof *s->rings, compare_places);
    for (int64_t n = 0; n < count; n++) {
        const RingPlace own = s->rings[n];
        if (n == 0 || own.cosine - s->rings[s->ring_count - 1].cosine > SAME_COSINE)
            s->rings[s->ring_count++] = own;
        for (int slot = 0; slot < s->count; slot++)
            s->profile_of[slot * count + own.direction] =
                ((s->ring_count - 1) * s->count + slot) * each;
    }
}

static void solve_rings(const Sum *s, bool p_wave)
{
    const Radiator *radiator = s->radiator;
    const Scene *scene = radiator->sim->scene;
    const int count = radiator->stretch_count;
#pragma omp parallel for if (s->ring_count * s->count * count > 4096)
    for (int64_t n = 0; n < s->ring_count * s->count; n++) {
        const RingPlace *ring = &s->rings[n / s->count];
        if (s->sides[ring->direction] >= 0)
            layers_wave(radiator->layers, &scene->band,
                        scene_frequency(scene, s->first + (int)(n % s->count)), ring->cosine,
                        p_wave, radiator->stretches, count, s->profiles + n * PROFILES * count);
    }
}

/* The vectors that a wave's E and H lie along, before any profile, and its E as it comes in. In a
 * uniform medium the two waves have their E along the direction's own two vectors. */
static void wave_vectors(const Layers *layers, const Direction *direction, int wave,
                         double admittance, double along[2][3], double incident[3])
{
    const double *way = direction->frame[0];
    if (layers->normal < 0) {
        cross(direction->frame[1 + wave], way, along[FIELD_H]);
        for (int a = 0; a < 3; a++) {
            along[FIELD_E][a] = incident[a] = direction->frame[1 + wave][a];
            along[FIELD_H][a] *= admittance;
        }
        return;
    }
    double normal[3] = {0, 0, 0}, *t = along[!wave], *s = along[wave];
    normal[layers->normal] = 1;
    for (int a = 0; a < 3; a++)
        t[a] = a == layers->normal ? 0 : -way[a];
    t[(layers->normal + 1) % 3] += normalise(t) == 0;
    cross(normal, t, s);
    t[layers->normal] = 1;
    cross(way, s, incident);
    for (int a = 0; a < 3 && !wave; a++)
        incident[a] = s[a];
}

/* One of the two waves gives the field along a direction's vector k as across[k] times the sum of
 * Radiation.sums times their weights. */
typedef struct {
    double weight[COMPONENTS];
    double complex across[2];
} Reaction;

static Reaction find_reaction(const Sum *s, int slot, int64_t n, int wave)
{
    const Simulation *sim = s->radiator->sim;
    const Layers *layers = s->radiator->layers;
    const Grid *grid = sim->grid;
    const double mu = layers_outer(layers, s->sides[n])->material->mu[0];
    const double k0 = 2 * PI * scene_frequency(sim->scene, s->first + slot) / LIGHT_SPEED;
    const double index = s->index[slot][s->sides[n]], *way = s->directions[n].frame[0];
    double along[2][3], incident[3], origin = 0;
    wave_vectors(layers, &s->directions[n], wave, index / mu, along, incident);
    Reaction reaction;
    for (int met = 0; met < COMPONENTS; met++)
        reaction.weight[met] = (met < 3 ? 1 : -1) * along[met / 3][(met + grid->axis_shift) % 3];
    for (int u = 0; u < 3; u++) {
        const Axis *axis = &grid->axis[grid_axis(grid, u)];
        origin += axis->invariant || u == layers->normal ? 0 : way[u] * axis->origin;
    }
    const bool flat = grid_dimensions(grid) == 2;
    const double complex factor = sim->plan->scale * I * k0 * mu *
                                  cexp(I * ((flat ? PI / 4 : 0) - k0 * index * origin)) /
                                  (flat ? sqrt(8 * PI * k0 * index) : 4 * PI);
    for (int k = 0; k < 2; k++)
        reaction.across[k] = factor * dot(incident, s->directions[n].frame[1 + k]);
    return reaction;
}

/* Adds the part of one of the two waves, from the sums over the patches. */
static void combine(const Sum *s, int slot, int64_t n, int wave, double complex field[2])
{
    const Reaction reaction = find_reaction(s, slot, n, wave);
    double complex sum = 0;
    for (int met = 0; met < COMPONENTS; met++)
        sum += reaction.weight[met] * s->sums[(slot * COMPONENTS + met) * s->direction_count + n];
    for (int k = 0; k < 2; k++)
        field[k] += sum * reaction.across[k];
}

static void radiate_batches(Backend *backend, Radiation r, int64_t ways, int64_t nodes)
{
    for (; r.first_way < ways; r.first_way += r.batch) {
        r.batch = MIN(r.batch, ways - r.first_way);
        backend_run(backend, PASS_turn_node, &r, r.batch * nodes);
        backend_run(backend, PASS_radiate, &r, r.batch * COMPONENTS);
    }
}

static void run_sums(const Sum *s, double complex *fields)
{
    const Radiator *radiator = s->radiator;
    const Simulation *sim = radiator->sim;
    const Dft *t = &radiator->recording->dft;
    Backend *backend = sim->backend;
    const bool layered = radiator->layers->normal >= 0;
    const int64_t all = s->count * s->direction_count;
    const int64_t profiles = s->ring_count * s->count * PROFILES * radiator->stretch_count;
    const int64_t nodes = radiator->condenser.node_count, each = condensed_count(radiator);
    /* An odd batch keeps the factors of one way in different cache sets. */
    Radiation radiation = {.grid = sim->device_grid,
                           .patches = t->patches,
                           .condensed = radiator->condenser.patches,
                           .patch_count = t->patch_count,
                           .each = each,
                           .directions = s->direction_count,
                           .values = radiator->values + (s->first - radiator->first) * each,
                           .ways = backend_copy(backend, s->ways, 3 * all, sizeof *s->ways),
                           .batch = MIN(MIN(all, backend->workers), MOST_TURNS / MAX(nodes, 1)) | 1,
                           .nodes = radiator->condenser.nodes,
                           .normal = normal_axis(radiator)};
    radiation.turns = backend_allocate(backend, radiation.batch * nodes, sizeof(Complex));
    radiation.sums = backend_allocate(backend, all * COMPONENTS, sizeof(Complex));
    if (layered) {
        radiation.profiles = backend_allocate(backend, profiles, sizeof(Complex));
        radiation.profile_of = backend_copy(backend, s->profile_of, all, sizeof *s->profile_of);
        radiation.patch_profile =
            backend_copy(backend, radiator->patch_profile, t->patch_count, sizeof(int));
    }
    for (int wave = 0; wave < 2; wave++) {
        if (layered) {
            solve_rings(s, wave);
            backend_upload(backend, (Complex *)radiation.profiles, s->profiles,
                           (size_t)profiles * sizeof *s->profiles);
        }
        if (layered || wave == 0) {
            radiate_batches(backend, radiation, all, nodes);
            backend_download(backend, s->sums, radiation.sums,
                             (size_t)(all * COMPONENTS) * sizeof *s->sums);
        }
#pragma omp parallel for if (all > 4096)
        for (int64_t n = 0; n < all; n++)
            if (s->sides[n % s->direction_count] >= 0)
                combine(s, (int)(n / s->direction_count), n % s->direction_count, wave,
                        fields + 2 * n);
    }
    backend_release_after(backend, radiator->values);
}

/* Returns false if memory is out. The caller destroys it either way. */
static bool sum_create(Sum *s, const Radiator *radiator, int first, int count,
                       const Direction *directions, int64_t direction_count)
{
    const size_t all = (size_t)count * (size_t)direction_count;
    *s = (Sum){radiator,
               first,
               count,
               directions,
               direction_count,
               .sides = calloc((size_t)direction_count, sizeof *s->sides),
               .index = calloc((size_t)count, sizeof *s->index),
               .rings = calloc((size_t)direction_count, sizeof *s->rings),
               .profile_of = calloc(all, sizeof *s->profile_of),
               .ways = calloc(3 * all, sizeof *s->ways),
               .sums = calloc(all * COMPONENTS, sizeof *s->sums)};
    if (!s->sides || !s->index || !s->rings || !s->profile_of || !s->ways || !s->sums)
        return false;
    aim(s);
    if (radiator->layers->normal >= 0)
        find_rings(s);
    s->profiles = calloc((size_t)(s->ring_count * count * PROFILES * radiator->stretch_count) + 1,
                         sizeof *s->profiles);
    return s->profiles;
}

static void sum_destroy(Sum *s)
{
    free(s->sides);
    free(s->index);
    free(s->rings);
    free(s->profile_of);
    free(s->ways);
    free(s->profiles);
    free(s->sums);
}

Status radiator_sum(const Radiator *radiator, int first, int count, const Direction *directions,
                    int64_t direction_count, double complex *fields, Error *error)
{
    Sum s;
    const bool enough = sum_create(&s, radiator, first, count, directions, direction_count);
    for (int64_t n = 0; n < 2 * count * direction_count; n++)
        fields[n] = 0;
    if (enough)
        run_sums(&s, fields);
    sum_destroy(&s);
    return enough ? backend_status(radiator->sim->backend, error) : error_memory(error);
}

/* The transpose of `radiate` for one patch, whose sums' weights are in Sum.sums. Returns false if
 * memory is out. */
static bool spread_patch(const Sum *s, int p, double complex *weights)
{
    const Radiator *radiator = s->radiator;
    const Patch *patch = &radiator->recording->patches[p];
    const Points *points = &patch->points;
    const int normal = radiator->layers->normal, *order = points->order;
    const Radiation host = {*radiator->sim->grid, .normal = normal_axis(radiator)};
    const int met = radiator->recording->patches[p ^ 1].component;
    const int width = points->count[order[0]], height = points->count[order[1]];
    Complex *turns = calloc((size_t)width, sizeof *turns);
    for (int64_t n = 0; n < s->direction_count && turns; n++) {
        const double complex by = s->sums[met * s->direction_count + n];
        if (by == 0)
            continue;
        const double *way = s->ways + 3 * n;
        const Complex *profile = (const Complex *)s->profiles + s->profile_of[n] +
                                 (normal < 0 ? 0 : radiator->patch_profile[p]);
        const Complex plane =
            complex_product((Complex){creal(by), cimag(by)},
                            radiation_turn(&host, points, way, profile, order[2], 0));
        for (int i = 0; i < width; i++)
            turns[i] = radiation_turn(&host, points, way, profile, order[0], i);
        for (int j = 0; j < height; j++) {
            const Complex row =
                complex_product(plane, radiation_turn(&host, points, way, profile, order[1], j));
            Complex *own = (Complex *)weights + patch->before + (int64_t)j * width;
            for (int i = 0; i < width; i++)
                complex_accumulate(&own[i], row, turns[i]);
        }
    }
    const bool enough = turns;
    free(turns);
    return enough;
}

Status radiator_transpose(const Radiator *radiator, int f, const Direction *directions,
                          int64_t count, const double complex *by, double complex *weights,
                          Error *error)
{
    const int patches = radiator->recording->dft.patch_count;
    const bool layered = radiator->layers->normal >= 0;
    Sum s;
    bool enough = sum_create(&s, radiator, f, 1, directions, count);
    for (int wave = 0; wave < 2 && enough; wave++) {
        for (int64_t n = 0; n < count; n++) {
            const Reaction reaction =
                s.sides[n] >= 0 ? find_reaction(&s, 0, n, wave) : (Reaction){0};
            const double complex both =
                by[2 * n] * reaction.across[0] + by[2 * n + 1] * reaction.across[1];
            for (int met = 0; met < COMPONENTS; met++)
                s.sums[met * count + n] =
                    (layered ? 0 : s.sums[met * count + n]) + both * reaction.weight[met];
        }
        if (layered)
            solve_rings(&s, wave);
        if (!layered && wave == 0)
            continue;
#pragma omp parallel for schedule(dynamic) reduction(&& : enough) if (count > 16)
        for (int p = 0; p < patches; p++)
            enough = spread_patch(&s, p, weights) && enough;
    }
    sum_destroy(&s);
    return enough ? STATUS_OK : error_memory(error);
}
