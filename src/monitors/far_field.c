/* The field far away, from the equivalent currents n x H and -n x E on a box around everything.
 * With their sums N and L under exp(-i k u . r) for a direction u,
 *
 *     r E exp(-i k r) = i k / (4 pi) (eta N - u x L), across u,
 *
 * and in 2D sqrt(r) takes the place of r. A box that ends on a mirror goes on across it.
 *
 * A ground plane is such a mirror too, by image theory. But the images are not real there: they
 * radiate no power, and there is no field behind the plane. */
#include "update/far_field.h"
#include "monitors/types.h"
#include "recording/audit.h"
#include "recording/network.h"
#include "sources/type.h"

#include <stdlib.h>

/* The frequencies that go to the device together hold about this many values. */
enum { MOST_VALUES = 1 << 24 };
enum { MOST_ANGLES = 10000 };

static Angles read_angles(Reader *r, Setting *item, const char *key, Angles usual)
{
    Setting *setting = member(item, key);
    Angles angles = usual;
    if (setting && config_setting_is_group(setting)) {
        read_group(r, setting, "min max points");
        angles = (Angles){read_number(r, setting, "min", ANY_NUMBER, usual.first),
                          read_number(r, setting, "max", ANY_NUMBER, usual.last),
                          (int)read_whole(r, setting, "points", 1, MOST_ANGLES, usual.count)};
    } else if (setting) {
        angles.first = angles.last = value_number(r, setting, ANY_NUMBER);
        angles.count = 1;
    }
    if (fmax(fabs(angles.first), fabs(angles.last)) > 2 * PI + 0.01)
        reader_fail(r, setting,
                    "angles are in radians, up to 2 pi; write degrees as \"90 * pi / 180\"");
    return angles;
}

/* By default every five degrees, and in 2D every degree of the plane. */
static void read(Reader *r, Setting *item, Monitor *monitor)
{
    const Domain *domain = &r->scene->domain;
    Angles theta = {0, PI, 37}, phi = {0, 2 * PI, 73};
    if (domain_is_invariant(domain, 2)) {
        theta = (Angles){PI / 2, PI / 2, 1};
        phi.count = 361;
    } else if (domain_is_invariant(domain, 0) || domain_is_invariant(domain, 1)) {
        const double first = domain_is_invariant(domain, 0) ? PI / 2 : 0;
        theta.count = 181;
        phi = (Angles){first, first + PI, 2};
    }
    monitor->theta = read_angles(r, item, "theta", theta);
    monitor->phi = read_angles(r, item, "phi", phi);
    static const int axes[] = {-1, 0, 1, 2, 4, 7};
    monitor->ground = axes[read_choice(r, item, "ground", "auto none x y z all", 0)];
}

static double angle_at(const Angles *angles, int64_t n)
{
    return angles->first + (angles->last - angles->first) * (double)n / MAX(angles->count - 1, 1);
}

/* The unit vectors along r, theta and phi, on the user's axes. */
static void direction_frame(const Monitor *monitor, int64_t n, double frame[3][3])
{
    const double theta = angle_at(&monitor->theta, n / monitor->phi.count);
    const double phi = angle_at(&monitor->phi, n % monitor->phi.count);
    const double flat[3] = {cos(phi), sin(phi), 0};
    for (int a = 0; a < 3; a++) {
        frame[0][a] = a < 2 ? sin(theta) * flat[a] : cos(theta);
        frame[1][a] = a < 2 ? cos(theta) * flat[a] : -sin(theta);
    }
    cross(frame[0], frame[1], frame[2]);
}

/* Number n of the ports and then the sources, if it is a mode's and has its back to this face of
 * the domain. Otherwise null. */
static const Port *feed_behind(const Scene *scene, int n, int axis, int side)
{
    const Port *port =
        n < scene->port_count ? &scene->ports[n] : &scene->sources[n - scene->port_count].port;
    return port->type == PORT_MODE && port->axis == axis && (port->sign < 0) == side ? port : NULL;
}

/* Whether a guide that has these bounds may leave the box by a face: its window is left out. */
static bool is_feed(const Scene *scene, const double low[3], const double high[3], int axis,
                    int side)
{
    for (int n = 0; n < scene->port_count + scene->source_count; n++) {
        const Port *port = feed_behind(scene, n, axis, side);
        bool within = port != NULL, narrow = false;
        for (int a = 0; a < 3 && within; a++) {
            if (a == axis || domain_is_invariant(&scene->domain, a))
                continue;
            within = low[a] <= port->high[a] && high[a] >= port->low[a];
            narrow |= port->low[a] > scene->domain.low[a] || port->high[a] < scene->domain.high[a];
        }
        if (within && narrow)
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
                "face; leave room around that. A guide may leave behind a mode port that has a min "
                "and a max. A layer has no far field here",
                line, 'x' + a, n % 2 ? "max" : "min");
    }
    return STATUS_OK;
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

/* Directions along a ground plane count as above it. */
static bool is_below_ground(const Monitor *monitor, const Domain *domain, const double way[3])
{
    bool below = false;
    for (int a = 0; a < 3; a++)
        below |= monitor->ground >> a & 1 && (face_is_pec(domain, a, 0) ? -way[a] : way[a]) > 1e-6;
    return below;
}

/* How many copies of the simulated part the box holds: all that the mirrors make or, with
 * `only_real`, those that are not images in a ground plane. */
static double copies_in_box(const Monitor *monitor, const Grid *grid, bool only_real)
{
    const IndexBox own = box_of_monitor(monitor, grid);
    IndexBox whole = own;
    double copies = 1;
    for (int u = 0; u < 3; u++) {
        const int a = grid_axis(grid, u);
        if (!only_real || !(monitor->ground >> u & 1))
            box_unfold(&whole, grid, a);
        copies *= (whole.high[a] - whole.low[a]) / (own.high[a] - own.low[a]);
    }
    return copies;
}

static Status plan(MonitorPlan *own, Plan *whole, Error *error)
{
    const Scene *scene = &whole->scene;
    Monitor *monitor = &own->monitor;
    const Domain *domain = &scene->domain;
    const Material *background = &scene->materials[scene->background];
    bool open = grid_dimensions(&whole->grid) > 1 && !domain_has_bloch_phase(domain);
    for (int a = 0; a < 3; a++)
        open &= domain_is_invariant(domain, a) || !domain_is_closed(domain, a);
    if (!open || !material_is_isotropic(background) || scene->background == MATERIAL_PEC)
        return REFUSE_MONITOR("needs open, isotropic space, in 2D or 3D; give every axis a \"pml\" "
                              "face, or use a diffraction monitor for a periodic cell");
    TRY(find_grounds(monitor, scene, error));
    monitor_enclose(monitor, whole);
    for (const Source *s = scene->sources; s < scene->sources + scene->source_count; s++)
        TRY(s->type->form == SOURCE_POINT
                ? check_enclosed(scene, monitor, s->position, s->position, s->line, error)
            : s->type->form == SOURCE_WAVE ? require_plane_wave(whole, monitor, error)
                                           : STATUS_OK);
    for (const Lumped *l = scene->lumped; l < scene->lumped + scene->lumped_count; l++)
        TRY(check_enclosed(scene, monitor, l->low, l->high, l->line, error));
    for (const Object *o = scene->objects; o < scene->objects + scene->object_count; o++)
        TRY(check_enclosed(scene, monitor, o->shape.low, o->shape.high, o->line, error));
    for (int64_t n = 0;
         domain_is_flat(domain) && n < (int64_t)monitor->theta.count * monitor->phi.count; n++) {
        double frame[3][3];
        direction_frame(monitor, n, frame);
        for (int a = 0; a < 3; a++)
            if (domain_is_invariant(domain, a) && fabs(frame[0][a]) > 1e-6)
                return REFUSE_MONITOR(
                    "looks along %c, which is invariant; keep theta and phi in the "
                    "plane, or leave them out",
                    'x' + a);
    }
    return STATUS_OK;
}

static bool patches(Recording *recording, const Plan *whole)
{
    IndexBox box = box_of_monitor(recording->monitor, &whole->grid);
    for (int a = 0; a < 3; a++)
        box_unfold(&box, &whole->grid, a);
    recording->scattered = incident_wave(whole) != NULL;
    return surface_add_box(recording, &whole->grid, &box);
}

typedef struct {
    const Recording *recording;
    const Simulation *sim;
    Radiation radiation;
    int batch;
    double complex *sums;     /* Radiation.sums, on the host */
    double complex *field[2]; /* along theta and phi, [frequency][direction] */
    double *power, *pattern;
} Work;

static double wave_number(const Simulation *sim, int f)
{
    const double frequency = scene_frequency(sim->scene, f);
    return 2 * PI * frequency / LIGHT_SPEED *
           creal(material_complex_index(&sim->scene->materials[sim->scene->background], frequency));
}

/* What crosses a face within a feed's window is guided, and does not radiate. */
static void leave_out_feeds(const Recording *r, const Simulation *sim, double complex *values)
{
    const Grid *grid = sim->grid;
    const int feeds = sim->scene->port_count + sim->scene->source_count;
    for (int k = 0; k < r->dft.patch_count * feeds; k++) {
        const int p = k / feeds;
        const Pair *pair = &r->pairs[p / 2];
        const Port *port = feed_behind(sim->scene, k % feeds, (pair->normal + grid->axis_shift) % 3,
                                       pair->outward > 0);
        for (int64_t n = 0; port && n < box_volume(r->patches[p].points.count); n++) {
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

/* Uploads one frequency's outgoing fields, each times its area. */
static Status upload_currents(const Work *w, int f, int slot, double complex *room, Error *error)
{
    const Recording *r = w->recording;
    const int64_t samples = r->dft.samples;
    const double k = wave_number(w->sim, f);
    TRY(recording_read(r, w->sim, f, room, error));
    if (r->scattered)
        TRY(recording_incident(r, w->sim, f, room + samples, NULL, error));
    for (int64_t n = 0; n < samples && r->scattered; n++)
        room[n] -= room[samples + n];
    leave_out_feeds(r, w->sim, room);
    w->power[f] = surface_power(r, w->sim, room, 0, r->dft.patch_count / 2) *
                  copies_in_box(r->monitor, w->sim->grid, true) /
                  copies_in_box(r->monitor, w->sim->grid, false);
    for (int p = 0; p < r->dft.patch_count; p++)
        for (int64_t n = 0; n < box_volume(r->patches[p].points.count); n++)
            room[r->patches[p].before + n] *= pair_area(r, p / 2, n);
    backend_upload(w->sim->backend, (Complex *)w->radiation.values + slot * samples, room,
                   (size_t)samples * sizeof *room);
    backend_upload(w->sim->backend, (double *)w->radiation.wave_numbers + slot, &k, sizeof k);
    return STATUS_OK;
}

static void combine(const Work *w, int f, int slot, int64_t direction)
{
    const Recording *r = w->recording;
    const Simulation *sim = w->sim;
    const Grid *grid = sim->grid;
    const double k = wave_number(sim, f), mu = sim->scene->materials[sim->scene->background].mu[0];
    const double impedance = mu * 2 * PI * scene_frequency(sim->scene, f) / (LIGHT_SPEED * k);
    const bool flat = grid_dimensions(grid) == 2;
    double frame[3][3], origin = 0;
    double complex current[2][2] = {{0}}; /* from E and from H, along theta and phi */
    direction_frame(r->monitor, direction, frame);
    for (int p = 0; p < r->dft.patch_count; p++) {
        const Pair *pair = &r->pairs[p / 2];
        /* Each current lies along the other field of its pair. */
        const int along = (r->patches[p ^ 1].component + grid->axis_shift) % 3;
        const double complex sum =
            w->sums[(slot * r->dft.patch_count + p) * w->radiation.directions + direction];
        for (int n = 0; n < 2; n++)
            current[p % 2][n] -= pair->outward * pair->handed * sum * frame[1 + n][along];
    }
    for (int u = 0; u < 3; u++) {
        const Axis *axis = &grid->axis[grid_axis(grid, u)];
        origin += axis->invariant ? 0 : frame[0][u] * axis->origin;
    }
    const bool seen = !is_below_ground(r->monitor, &sim->scene->domain, frame[0]);
    const double complex factor = seen * sim->plan->scale * I * k * cexp(-I * k * origin) *
                                  (flat ? cexp(I * PI / 4) / sqrt(8 * PI * k) : 1 / (4 * PI));
    const int64_t at = f * w->radiation.directions + direction;
    w->field[0][at] = factor * (impedance * current[FIELD_H][0] + current[FIELD_E][1]);
    w->field[1][at] = factor * (impedance * current[FIELD_H][1] - current[FIELD_E][0]);
    const double square = pow(cabs(w->field[0][at]), 2) + pow(cabs(w->field[1][at]), 2);
    w->pattern[at] = (flat ? 2 : 4) * PI * square /
                     (r->scattered ? pow(sim->scene->sources[0].amplitude, 2)
                                   : 2 * ETA0 * impedance * w->power[f]);
}

static Status radiate_all(Work *w, double complex *room, Error *error)
{
    Backend *backend = w->sim->backend;
    const Grid *grid = w->sim->grid;
    Radiation *radiation = &w->radiation;
    double *ways = (double *)w->sums;
    for (int64_t n = 0; n < radiation->directions; n++) {
        double frame[3][3];
        direction_frame(w->recording->monitor, n, frame);
        for (int u = 0; u < 3; u++) {
            const Axis *axis = &grid->axis[grid_axis(grid, u)];
            ways[3 * n + grid_axis(grid, u)] = axis->invariant ? 0 : frame[0][u] * grid->unit;
        }
    }
    const int64_t each = radiation->patch_count * radiation->directions;
    radiation->ways = backend_copy(backend, ways, 3 * radiation->directions, sizeof *ways);
    radiation->values = backend_allocate(backend, w->batch * radiation->samples, sizeof(Complex));
    radiation->wave_numbers = backend_allocate(backend, w->batch, sizeof(double));
    radiation->sums = backend_allocate(backend, w->batch * each, sizeof(Complex));
    for (int first = 0; first < scene_frequencies(w->sim->scene); first += w->batch) {
        const int count = MIN(w->batch, scene_frequencies(w->sim->scene) - first);
        for (int slot = 0; slot < count; slot++)
            TRY(upload_currents(w, first + slot, slot, room, error));
        backend_run(backend, PASS_radiate, radiation, count * each);
        backend_download(backend, w->sums, radiation->sums,
                         (size_t)(count * each) * sizeof *w->sums);
#pragma omp parallel for if (count * radiation->directions > 4096)
        for (int64_t n = 0; n < count * radiation->directions; n++)
            combine(w, first + (int)(n / radiation->directions), (int)(n / radiation->directions),
                    n % radiation->directions);
    }
    backend_release(backend, radiation->values);
    backend_release(backend, radiation->sums);
    return backend_status(backend, error);
}

static void add_pattern(const Work *w, Results *results)
{
    const Monitor *monitor = w->recording->monitor;
    const bool flat = grid_dimensions(w->sim->grid) == 2, scattered = w->recording->scattered;
    for (int n = 0; n < 2; n++) {
        const Angles *angles = n ? &monitor->phi : &monitor->theta;
        double *values = (double *)w->sums;
        for (int k = 0; k < angles->count; k++)
            values[k] = angle_at(angles, k);
        results_axis(results, n ? "phi" : "theta", values, angles->count, "rad");
    }
    for (int n = 0; n < 2; n++)
        results_complex(results, n ? "Ephi" : "Etheta", (const double *)w->field[n], "f theta phi",
                        flat ? "V/m^0.5" : "V");
    results_array(results, "power", FDTD_DOUBLE, w->power, "f", "W");
    results_array(results, scattered ? "rcs" : "directivity", FDTD_DOUBLE, w->pattern,
                  "f theta phi",
                  !scattered ? NULL
                  : flat     ? "m"
                             : "m2");
}

/* Gain is over the power that the driven port gives up, and realised gain over what it offers.
 * Each plane of symmetry that the box goes across stands for a second port. */
static void add_gain(const Work *w, Results *results)
{
    const Simulation *sim = w->sim;
    const int64_t directions = w->radiation.directions;
    const double ports = copies_in_box(w->recording->monitor, sim->grid, true);
    for (int realised = 0; realised < 2; realised++) {
        for (int f = 0; f < scene_frequencies(sim->scene); f++) {
            const double accepted = network_accepted(sim->network, sim->scene, f);
            const double part = realised ? accepted / network_offered(sim->network, sim->scene, f)
                                         : w->power[f] / (ports * accepted);
            w->power[f] = realised ? w->power[f] * part : part;
            for (int64_t n = 0; n < directions; n++)
                w->pattern[f * directions + n] *= part;
        }
        results_array(results, realised ? "total_efficiency" : "efficiency", FDTD_DOUBLE, w->power,
                      "f", NULL);
        results_array(results, realised ? "realized_gain" : "gain", FDTD_DOUBLE, w->pattern,
                      "f theta phi", NULL);
    }
}

static Status result(const Recording *recording, const Simulation *sim, Results *results,
                     double complex *room, Error *error)
{
    const Dft *t = &recording->dft;
    const int64_t directions =
        (int64_t)recording->monitor->theta.count * recording->monitor->phi.count;
    const size_t count = (size_t)scene_frequencies(sim->scene), all = count * (size_t)directions;
    Work w = {.recording = recording,
              .sim = sim,
              .radiation = {sim->model.geometry.grid, t->patches, t->patch_count, t->samples,
                            directions, NULL, NULL, NULL, NULL},
              .batch = (int)MIN((int64_t)count,
                                1 + MOST_VALUES / (t->samples + t->patch_count * directions)),
              .field = {calloc(all, sizeof(double complex)), calloc(all, sizeof(double complex))},
              .power = calloc(count, sizeof(double)),
              .pattern = calloc(all, sizeof(double))};
    w.sums = calloc((size_t)((int64_t)w.batch * t->patch_count * directions), sizeof *w.sums);
    const Status status = w.sums && w.field[0] && w.field[1] && w.power && w.pattern
                              ? radiate_all(&w, room, error)
                              : error_memory(error);
    if (status == STATUS_OK)
        add_pattern(&w, results);
    if (status == STATUS_OK)
        audit_pattern(recording, sim, results, w.pattern, w.power);
    if (status == STATUS_OK && sim->excitation.port >= 0)
        add_gain(&w, results);
    free(w.sums);
    free(w.field[0]);
    free(w.field[1]);
    free(w.power);
    free(w.pattern);
    return status;
}

const MonitorType far_field_monitor = {.name = "far_field",
                                       .keys = "type name min max theta phi ground",
                                       .read = read,
                                       .plan = plan,
                                       .recorder = &dft_recorder,
                                       .patches = patches,
                                       .result = result};
