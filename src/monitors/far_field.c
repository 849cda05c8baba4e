/* The field far away, from the currents on a Huygens surface (recording/radiation.h).
 *
 * A ground plane is a mirror, by image theory. But the images are not real there: they radiate no
 * power, and there is no field behind the plane. */
#include "monitors/far_field.h"
#include "monitors/types.h"
#include "recording/audit.h"
#include "recording/network.h"
#include "sources/type.h"

#include <stdlib.h>

/* What goes into a half-space with a loss tangent above this counts as absorbed, not radiated. */
#define CLEAREST_GROUND 0.02

static Spaced read_angles(Reader *r, Setting *item, const char *key, Spaced usual)
{
    const Spaced angles = spaced_read(r, item, key, usual);
    if (fmax(fabs(angles.first), fabs(angles.last)) > 2 * PI + 0.01)
        reader_fail(r, member(item, key),
                    "angles are in radians, up to 2 pi; write degrees as \"90 * pi / 180\"");
    return angles;
}

/* By default every five degrees, and in 2D every degree of the plane. */
static void read(Reader *r, Setting *item, Monitor *monitor)
{
    const Domain *domain = &r->scene->domain;
    Spaced theta = {0, PI, 37}, phi = {0, 2 * PI, 73};
    monitor->encloses = true;
    if (domain_is_invariant(domain, 2)) {
        theta = (Spaced){PI / 2, PI / 2, 1};
        phi.count = 361;
    } else if (domain_is_invariant(domain, 0) || domain_is_invariant(domain, 1)) {
        const double first = domain_is_invariant(domain, 0) ? PI / 2 : 0;
        theta.count = 181;
        phi = (Spaced){first, first + PI, 2};
    }
    monitor->theta = read_angles(r, item, "theta", theta);
    monitor->phi = read_angles(r, item, "phi", phi);
    static const int axes[] = {-1, 0, 1, 2, 4, 7};
    monitor->ground = axes[read_choice(r, item, "ground", "auto none x y z all", 0)];
}

/* With the unit vectors along theta and phi. */
static Direction direction_at(double theta, double phi)
{
    const double flat[3] = {cos(phi), sin(phi), 0};
    Direction d;
    for (int a = 0; a < 3; a++) {
        d.frame[0][a] = a < 2 ? sin(theta) * flat[a] : cos(theta);
        d.frame[1][a] = a < 2 ? cos(theta) * flat[a] : -sin(theta);
    }
    cross(d.frame[0], d.frame[1], d.frame[2]);
    return d;
}

int64_t pattern_direction_count(const Monitor *monitor)
{
    return (int64_t)monitor->theta.count * monitor->phi.count;
}

Direction pattern_direction(const Monitor *monitor, int64_t n)
{
    return direction_at(spaced_at(&monitor->theta, n / monitor->phi.count),
                        spaced_at(&monitor->phi, n % monitor->phi.count));
}

static bool face_is_pec(const Domain *domain, int axis, int side)
{
    return domain_is_mirrored(domain, axis, side) && domain->face[axis][side] == FACE_PEC;
}

/* Whether some metal is drawn as far behind a face as in front of it. */
static bool halves_metal(const Scene *scene, int axis, int side)
{
    const double face = side ? scene->domain.high[axis] : scene->domain.low[axis];
    for (const Object *o = scene->objects; o < scene->objects + scene->object_count; o++) {
        const double low = o->shape.low[axis], high = o->shape.high[axis];
        if (o->material == MATERIAL_PEC && fabs(low + high - 2 * face) < 1e-6 * (high - low))
            return true;
    }
    return false;
}

/* The fields cannot tell a monopole on the ground from half of a dipole. Under an antenna with
 * ports a PEC face is taken for the ground, unless the antenna is drawn on both sides of it. */
static Status find_grounds(Monitor *monitor, const Scene *scene, Error *error)
{
    int faces = 0, likely = 0;
    for (int n = 0; n < 6; n++)
        if (face_is_pec(&scene->domain, n / 2, n % 2)) {
            faces |= 1 << n / 2;
            likely |= (scene_drives(scene) > 0 && !halves_metal(scene, n / 2, n % 2)) << n / 2;
        }
    if (monitor->ground > 0 && !(monitor->ground & faces))
        return REFUSE_MONITOR("has a ground where the domain has no \"pec\" face; name the axis "
                              "that is normal to that face, or leave ground out");
    monitor->ground = monitor->ground < 0 ? likely : monitor->ground & faces;
    return STATUS_OK;
}

bool pattern_hides(const Monitor *monitor, const Domain *domain, const double way[3])
{
    bool hidden = monitor->plane.sign * way[monitor->plane.axis] < -1e-6;
    for (int a = 0; a < 3; a++)
        hidden |= monitor->ground >> a & 1 && (face_is_pec(domain, a, 0) ? -way[a] : way[a]) > 1e-6;
    return hidden;
}

double pattern_copies(const Monitor *monitor, const Grid *grid, bool only_real)
{
    const IndexBox own = box_of_monitor(monitor, grid);
    IndexBox whole = own;
    double copies = 1;
    for (int u = 0; u < 3; u++) {
        const int a = grid_axis(grid, u);
        if (!only_real || !(monitor->ground >> u & 1))
            box_unfold(&whole, grid, a);
        copies *= whole.high[a] - whole.low[a] > own.high[a] - own.low[a] ? 2 : 1;
    }
    return copies;
}

static Status plan(MonitorPlan *own, Plan *whole, Error *error)
{
    const Scene *scene = &whole->scene;
    Monitor *monitor = &own->monitor;
    const Layers layers = layers_find(whole);
    const Status status =
        layers.layers ? huygens_plan(monitor, whole, &layers, NULL, error) : error_memory(error);
    free(layers.layers);
    TRY(status);
    for (int64_t n = 0; domain_is_flat(&scene->domain) && n < pattern_direction_count(monitor); n++)
        for (int a = 0; a < 3; a++)
            if (domain_is_invariant(&scene->domain, a) &&
                fabs(pattern_direction(monitor, n).frame[0][a]) > 1e-6)
                return REFUSE_MONITOR(
                    "looks along %c, which is invariant; keep theta and phi in the "
                    "plane, or leave them out",
                    'x' + a);
    return find_grounds(monitor, scene, error);
}

static bool patches(Recording *recording, const Plan *whole)
{
    recording->written = 5 * (double)pattern_direction_count(recording->monitor);
    return huygens_patches(recording, whole);
}

bool pattern_has_sides(const Pattern *w)
{
    return w->layers.normal >= 0 && !huygens_is_plane(w->recording->monitor);
}

double pattern_unmirrored(const Pattern *w)
{
    const Monitor *monitor = w->recording->monitor;
    return pattern_copies(monitor, w->sim->grid, true) /
           pattern_copies(monitor, w->sim->grid, false);
}

double pattern_side_scale(const Pattern *w, int side, bool *radiated)
{
    const Monitor *monitor = w->recording->monitor;
    const Scene *scene = w->sim->scene;
    Direction normal = {{{0}}};
    normal.frame[0][w->layers.normal] = side ? 1 : -1;
    const Layer *medium = radiator_medium(&w->radiator, &normal);
    *radiated = false;
    if (!medium || pattern_hides(monitor, &scene->domain, normal.frame[0]))
        return 0;
    *radiated = layer_loss(medium, &scene->band) <=
                fmax(CLEAREST_GROUND, layer_loss(layers_outer(&w->layers, !side), &scene->band));
    return pattern_unmirrored(w) * (monitor->ground >> w->layers.normal & 1 ? 2 : 1);
}

static Status find_power(const Pattern *w, int f, Error *error)
{
    w->spectrum[THROUGH][f] *= pattern_unmirrored(w);
    w->spectrum[POWER][f] = pattern_has_sides(w) ? 0 : w->spectrum[THROUGH][f];
    for (int side = 0; side < 2 && pattern_has_sides(w); side++) {
        bool radiated;
        const double scale = pattern_side_scale(w, side, &radiated);
        if (scale == 0)
            continue;
        double *power = &w->spectrum[BELOW + side][f];
        TRY(hemisphere_power(&w->radiator, f, side, power, error));
        *power *= scale;
        w->spectrum[POWER][f] += radiated ? *power : 0;
    }
    return STATUS_OK;
}

double pattern_incident_intensity(const Simulation *sim, int f)
{
    const SourcePlan *wave = sim->plan->sources;
    const Layer entry = {.material = &sim->scene->materials[wave->material]};
    return pow(wave->source.amplitude, 2) *
           radiated_intensity(&entry, scene_frequency(sim->scene, f));
}

/* Keeps the fields of one frequency, and their directivity or radar cross section. */
static void keep_pattern(const Pattern *w, int f, const double complex *fields)
{
    const Simulation *sim = w->sim;
    const bool scattered = w->recording->scattered;
    const double over = (grid_dimensions(sim->grid) == 2 ? 2 : 4) * PI /
                        (scattered ? pattern_incident_intensity(sim, f) : w->spectrum[POWER][f]);
    double intensity[2];
    for (int side = 0; side < 2; side++)
        intensity[side] =
            radiated_intensity(layers_outer(&w->layers, side), scene_frequency(sim->scene, f));
    for (int64_t n = 0; n < w->count + scattered; n++) {
        const Direction *direction = &w->directions[n];
        const bool seen =
            !pattern_hides(w->recording->monitor, &sim->scene->domain, direction->frame[0]);
        const double by =
            over * intensity[radiator_medium(&w->radiator, direction) != w->layers.layers];
        double part[2];
        for (int k = 0; k < 2; k++) {
            const double complex field = seen ? fields[2 * n + k] : 0;
            part[k] = by * creal(field * conj(field));
            if (n < w->count)
                w->field[k][f * w->count + n] = field;
            else
                w->spectrum[ECHO_THETA + k][f] = part[k];
        }
        *(n < w->count ? &w->pattern[f * w->count + n] : &w->spectrum[ECHO][f]) = part[0] + part[1];
    }
}

Direction pattern_echo_direction(const Scene *scene)
{
    const double *way = scene->sources[0].direction;
    return direction_at(acos(-way[2]), way[0] || way[1] ? atan2(-way[1], -way[0]) : 0);
}

static Status radiate_all(Pattern *w, double complex *room, Error *error)
{
    Radiator *radiator = &w->radiator;
    const int64_t all = w->count + w->recording->scattered;
    for (int64_t n = 0; n < w->count; n++)
        w->directions[n] = pattern_direction(w->recording->monitor, n);
    if (w->recording->scattered)
        w->directions[w->count] = pattern_echo_direction(w->sim->scene);
    TRY(radiator_create(radiator, w->recording, w->sim, &w->layers, all, error));
    w->batch = calloc(2 * (size_t)(radiator->most * all), sizeof *w->batch);
    if (!w->batch)
        return error_memory(error);
    for (int first = 0; first < scene_frequencies(w->sim->scene); first += radiator->most) {
        TRY(radiator_load(radiator, first, room, w->spectrum[THROUGH], error));
        TRY(radiator_sum(radiator, first, radiator->count, w->directions, all, w->batch, error));
        for (int n = 0; n < radiator->count; n++) {
            TRY(find_power(w, first + n, error));
            keep_pattern(w, first + n, w->batch + 2 * all * n);
        }
    }
    return huygens_check_rim(w->recording, w->sim, room, error);
}

static void add_pattern(const Pattern *w, Results *results)
{
    static const char *const names[SPECTRA] = {"power",         NULL,         "power_below",
                                               "power_above",   "monostatic", "monostatic_theta",
                                               "monostatic_phi"};
    const Monitor *monitor = w->recording->monitor;
    const bool flat = grid_dimensions(w->sim->grid) == 2, scattered = w->recording->scattered;
    const char *area = flat ? "m" : "m2";
    results_spaced(results, "theta", &monitor->theta, "rad");
    results_spaced(results, "phi", &monitor->phi, "rad");
    for (int n = 0; n < 2; n++)
        results_complex(results, n ? "Ephi" : "Etheta", (const double *)w->field[n], "f theta phi",
                        flat ? "V/m^0.5" : "V");
    results_array(results, scattered ? "rcs" : "directivity", FDTD_DOUBLE, w->pattern,
                  "f theta phi", scattered ? area : NULL);
    for (int n = 0; n < SPECTRA; n++)
        if (n == POWER || (n >= ECHO ? scattered : n >= BELOW && pattern_has_sides(w)))
            results_array(results, names[n], FDTD_DOUBLE, w->spectrum[n], "f",
                          n >= ECHO ? area : "W");
}

/* Whether all that leaves the box gets far away: no layer absorbs, or can guide a wave. */
static bool layers_let_all_go(const Layers *layers, double frequency)
{
    double outer = 0, inner = 0;
    for (int n = 0; n < layers->count; n++) {
        const Layer *layer = &layers->layers[n];
        if (material_is_lossy(layer->material) || (layer->metal && layers->count > 2) ||
            (layer->metal && layer->metal->resistance > 0) ||
            creal(material_eps(layer->material, 0, frequency)) <= 0)
            return false;
        double *most = n == 0 || n == layers->count - 1 ? &outer : &inner;
        *most = fmax(*most, layer->metal ? 0 : material_index(layer->material, frequency, true));
    }
    return inner <= outer;
}

/* Over layers the two sides cannot get more than leaves the box. Overwrites that. */
static void check_sides(const Pattern *w, Results *results)
{
    const Simulation *sim = w->sim;
    double *residuals = w->spectrum[THROUGH];
    for (int f = 0; f < scene_frequencies(sim->scene); f++) {
        const double least = w->recording->scattered ? audit_least_area(w->recording) *
                                                           pattern_incident_intensity(sim, f)
                                                     : 0;
        const double gained = (w->spectrum[BELOW][f] + w->spectrum[ABOVE][f] - residuals[f]) /
                              fmax(residuals[f], least);
        residuals[f] = audit_has_guides(sim->scene) ? NAN
                       : layers_let_all_go(&w->layers, scene_frequency(sim->scene, f))
                           ? fabs(gained)
                           : fmax(gained, 0);
    }
    audit_balance(w->recording, sim, results, "the pattern sums to the power", residuals);
}

/* Gain is over the power that the driven port gives up, and realised gain over what it offers.
 * Each plane of symmetry that the box goes across stands for a second port. */
static void add_gain(const Pattern *w, Results *results)
{
    const Simulation *sim = w->sim;
    const int64_t directions = w->count;
    double *power = w->spectrum[POWER];
    const double ports = pattern_copies(w->recording->monitor, sim->grid, true);
    for (int realised = 0; realised < 2; realised++) {
        for (int f = 0; f < scene_frequencies(sim->scene); f++) {
            const double accepted = network_accepted(sim->network, sim->scene, f);
            const double part = realised ? accepted / network_offered(sim->network, sim->scene, f)
                                         : power[f] / (ports * accepted);
            power[f] = realised ? power[f] * part : part;
            for (int64_t n = 0; n < directions; n++)
                w->pattern[f * directions + n] *= part;
        }
        results_array(results, realised ? "total_efficiency" : "efficiency", FDTD_DOUBLE, power,
                      "f", NULL);
        results_array(results, realised ? "realized_gain" : "gain", FDTD_DOUBLE, w->pattern,
                      "f theta phi", NULL);
    }
}

static Status result(const Recording *recording, const Simulation *sim, Results *results,
                     double complex *room, Error *error)
{
    const int64_t directions = pattern_direction_count(recording->monitor);
    const size_t count = (size_t)scene_frequencies(sim->scene), all = count * (size_t)directions;
    Pattern w = {
        .recording = recording,
        .sim = sim,
        .layers = layers_find(sim->plan),
        .radiator.sim = sim,
        .count = directions,
        .directions = calloc((size_t)directions + 1, sizeof(Direction)),
        .field = {calloc(all, sizeof(double complex)), calloc(all, sizeof(double complex))},
        .pattern = calloc(all + SPECTRA * count, sizeof(double))};
    for (size_t n = 0; n < SPECTRA && w.pattern; n++)
        w.spectrum[n] = w.pattern + all + n * count;
    const Status status = w.layers.layers && w.directions && w.field[0] && w.field[1] && w.pattern
                              ? radiate_all(&w, room, error)
                              : error_memory(error);
    if (status == STATUS_OK) {
        add_pattern(&w, results);
        if (pattern_has_sides(&w))
            check_sides(&w, results);
        else
            audit_pattern(recording, sim, results, w.layers.layers->material, w.pattern,
                          w.spectrum[POWER]);
        if (sim->excitation.port >= 0)
            add_gain(&w, results);
    }
    radiator_destroy(&w.radiator);
    free(w.layers.layers);
    free(w.directions);
    free(w.batch);
    free(w.field[0]);
    free(w.field[1]);
    free(w.pattern);
    return status;
}

const MonitorType far_field_monitor = {
    .name = "far_field",
    .keys = "type name min max theta phi ground",
    .read = read,
    .plan = plan,
    .recorder = &dft_recorder,
    .patches = patches,
    .result = result,
    .differentiable = "Etheta Ephi directivity rcs gain realized_gain power efficiency "
                      "total_efficiency power_below power_above monostatic monostatic_theta "
                      "monostatic_phi",
    .transpose = pattern_transpose};
