/* The amplitudes of a mode each way, at a mode port or a mode monitor. E across the guide is taken
 * in one plane of its samples and H in the next, and each is projected on the mode. */
#include "modes/frame.h"
#include "modes/keys.h"
#include "monitors/types.h"
#include "recording/dft.h"
#include "recording/network.h"
#include "recording/transpose.h"

#include <stdlib.h>
#include <string.h>

/* Where the planes of E and H are: cells from the TF/SF boundary, the way that the port faces. */
#define PLANE_OF_E 1.0
#define PLANE_OF_H 1.5

enum { MOST_PROFILES = 1000 };

static void read(Reader *r, Setting *item, Monitor *monitor)
{
    monitor->plane = read_mode(r, item, true);
    monitor->profiles = (int)read_whole(r, item, "profiles", 0, MOST_PROFILES, USUAL_PROFILES);
}

static Status plan(MonitorPlan *own, Plan *whole, Error *error)
{
    return mode_plane_create(&own->mode, &whole->guides, &whole->scene, &whole->grid,
                             &own->monitor.plane, ROLE_MONITOR, error);
}

/* The mode may have been solved for already, with the sources. */
static Status plan_port(MonitorPlan *own, Plan *whole, Error *error)
{
    ModePlane *plane = &whole->port_modes[own->port];
    if (!plane->guide)
        TRY(mode_plane_create(plane, &whole->guides, &whole->scene, &whole->grid,
                              &whole->scene.ports[own->port], ROLE_PORT, error));
    own->mode = *plane;
    return STATUS_OK;
}

/* Patches 0 and 1 are Ep and Hq, which lie together, and 2 and 3 are Eq and Hp. */
static bool patches(Recording *recording, const Plan *whole)
{
    const ModePlane *plane = &recording->plan->mode;
    const Port *port = plane->port;
    const Aperture *a = &plane->guide->aperture;
    for (int n = 0; n < 4; n++) {
        Points points = {.spacing = {1, 1, 1}, .order = {a->axis[0], a->axis[1], a->axis[2]}};
        for (int across = 0; across < 2; across++) {
            const Axis *axis = &whole->grid.axis[a->axis[across]];
            const int half = across == n / 2, first = MAX(a->low[across], axis->pml[0]);
            const int last = MIN(MIN(a->high[across], axis->pml[1]) - half,
                                 a->low[across] + a->count[across] - 1);
            points.first[a->axis[across]] = first + 0.5 * half;
            points.count[a->axis[across]] = last - first + 1;
        }
        points.first[a->axis[2]] = plane->tfsf + port->sign * (n % 2 ? PLANE_OF_H : PLANE_OF_E);
        points.count[a->axis[2]] = 1;
        recording_add(recording, n % 2 ? 3 + a->axis[1 - n / 2] : a->axis[n / 2], points);
    }
    return true;
}

/* The mode that travels towards `sign`, in the planes of E and H and in the order of its samples.
 * `room` holds as many. */
static void sample_mode(const ModePlane *plane, const Grid *grid, const Mode *mode, int sign,
                        double complex *samples, double complex *room)
{
    const int way = plane->port->sign;
    const ptrdiff_t cells = plane->guide->aperture.cells;
    const double planes[2] = {way * PLANE_OF_E, way * PLANE_OF_H};
    mode_sampled(mode, sign, samples);
    if (plane->frame)
        mode_stored(mode, sign, room);
    for (int field = 0; field < 2; field++)
        memcpy(room + 3 * cells * field, samples + 2 * cells * field,
               2 * (size_t)cells * sizeof *room);
    for (int field = 0; field < 2; field++) {
        if (plane->frame) {
            frame_sample(plane, grid, mode, sign, room, (int)(2 * planes[field]), samples);
            continue;
        }
        const double complex by =
            cexp(I * sign * way * mode->beta * port_distance(plane, grid, planes[field]));
        for (ptrdiff_t n = 3 * cells * field; n < (3 * field + 2) * cells; n++)
            samples[n] = by * room[n];
    }
}

/* The forward wave at the port's reference plane is a weighted sum of the samples, and so is the
 * backward one. An overlap is the weights of each, and then room for three modes. */
static double complex *overlap_create(const Recording *recording)
{
    const int64_t cells = recording->plan->mode.guide->aperture.cells;
    return calloc((size_t)(2 * recording->dft.samples + 3 * cells * COMPONENTS),
                  sizeof(double complex));
}

/* By Lorentz's reciprocity, each wave is picked out by the mode that travels the other way. */
static void overlap_set(double complex *overlap, const Recording *recording, const Simulation *sim,
                        const Mode *mode)
{
    const int64_t count = recording->dft.samples;
    double complex *own = overlap + 2 * count;
    const ModePlane *plane = &recording->plan->mode;
    const Port *port = plane->port;
    const Aperture *a = &plane->guide->aperture;
    const ptrdiff_t samples = (ptrdiff_t)COMPONENTS * a->cells;
    for (int back = 0; back < 2; back++)
        sample_mode(plane, sim->grid, mode, back ? -port->sign : port->sign, own + back * samples,
                    own + 2 * samples);
    double complex whole = 0;
    for (int pair = 0; pair < 2; pair++) {
        const Patch *patch = &recording->patches[2 * (ptrdiff_t)pair];
        for (int64_t n = 0; n < box_volume(patch->points.count); n++) {
            double index[3];
            points_at(&patch->points, n, index);
            const int cell[3] = {(int)index[0], (int)index[1], (int)index[2]};
            const int within =
                (cell[a->axis[1]] - a->low[1]) * a->count[0] + cell[a->axis[0]] - a->low[0];
            const double complex *e = own + (ptrdiff_t)pair * a->cells + within,
                                 *h = own + (ptrdiff_t)(4 - pair) * a->cells + within;
            double weight = pair ? -1 : 1;
            for (int across = 0; across < 2; across++) {
                const Axis *axis = &sim->grid->axis[a->axis[across]];
                const bool halved =
                    across != pair && axis_on_magnetic_wall(axis, cell[a->axis[across]]);
                weight *= axis_measure(axis, index[a->axis[across]]) / (1 + halved);
            }
            whole += weight * (e[0] * h[samples] - e[samples] * h[0]);
            overlap[patch[0].before + n] = weight * h[samples];
            overlap[patch[1].before + n] = -weight * e[samples];
            overlap[count + patch[0].before + n] = -weight * h[0];
            overlap[count + patch[1].before + n] = weight * e[0];
        }
    }
    for (int64_t n = 0; n < 2 * count; n++)
        overlap[n] *= sim->plan->scale / whole;
}

/* Returns false if memory is out. */
static bool find_waves(const Recording *recording, const Simulation *sim, int f,
                       const double complex *values, PortWaves *waves)
{
    const int64_t samples = recording->dft.samples;
    const Mode mode = mode_at(recording->plan->mode.guide, scene_frequency(sim->scene, f));
    double complex found[2] = {0, 0}, *overlap = overlap_create(recording);
    if (!overlap)
        return false;
    overlap_set(overlap, recording, sim, &mode);
    for (int way = 0; way < 2; way++)
        for (int64_t n = 0; n < samples; n++)
            found[way] += overlap[way * samples + n] * values[n];
    *waves = (PortWaves){found[0], found[1], mode.impedance, mode.n_eff, recording->converged[f]};
    free(overlap);
    return true;
}

/* Fills in the waves at each frequency, `stride` apart. Frequencies are read in batches, and those
 * of a batch are then measured side by side. */
static Status measure(const Recording *recording, const Simulation *sim, PortWaves *waves,
                      ptrdiff_t stride, Error *error)
{
    enum { BATCH_SAMPLES = 1 << 20 };
    const int64_t samples = recording->dft.samples;
    const int all = scene_frequencies(sim->scene);
    const int batch = (int)MIN(all, 1 + BATCH_SAMPLES / (samples + 1));
    double complex *values = calloc((size_t)(batch * samples) + 1, sizeof *values);
    Status status = values ? STATUS_OK : error_memory(error);
    for (int first = 0; first < all && status == STATUS_OK; first += batch) {
        const int count = MIN(batch, all - first);
        for (int n = 0; n < count && status == STATUS_OK; n++)
            status = recording_read(recording, sim, first + n, values + n * samples, error);
        bool enough = true;
#pragma omp parallel for reduction(&& : enough) if (count * samples > 16384)
        for (int n = 0; n < count; n++)
            enough = find_waves(recording, sim, first + n, values + n * samples,
                                &waves[(first + n) * stride]) &&
                     enough;
        status = status == STATUS_OK && !enough ? error_memory(error) : status;
    }
    free(values);
    return status;
}

/* Gives the network a mode port's waves. */
static Status conclude_port(const Recording *recording, const Simulation *sim, Error *error)
{
    return measure(recording, sim, network_waves(sim->network, 0, recording->plan->port),
                   sim->network->ports, error);
}

/* The group index, from a central difference of beta. */
static double group_index(const Guide *guide, double frequency)
{
    const double step = 1e-4 * frequency;
    return LIGHT_SPEED / (4 * PI * step) *
           creal(mode_at(guide, frequency + step).beta - mode_at(guide, frequency - step).beta);
}

/* `room` is for one number at each frequency. */
static void write_waves(const Recording *recording, const Simulation *sim, Results *results,
                        const PortWaves *waves, double complex *room)
{
    static const char *const names[] = {"n_eff", "impedance", "forward", "backward"};
    static const char *const units[] = {NULL, "ohm", "W^0.5", "W^0.5"};
    const int count = scene_frequencies(sim->scene);
    for (int n = 0; n < (recording->plan->port < 0 ? 4 : 2); n++) {
        for (int f = 0; f < count; f++)
            room[f] = (double complex[]){waves[f].n_eff, waves[f].impedance, waves[f].in,
                                         waves[f].out}[n];
        results_complex(results, names[n], (const double *)room, "f", units[n]);
    }
    double *indices = (double *)room;
    for (int f = 0; f < count; f++)
        indices[f] = group_index(recording->plan->mode.guide, scene_frequency(sim->scene, f));
    results_array(results, "n_group", FDTD_DOUBLE, indices, "f", NULL);
}

static Status result(const Recording *recording, const Simulation *sim, Results *results,
                     double complex *room, Error *error)
{
    (void)room;
    const Monitor *monitor = recording->monitor;
    const int count = scene_frequencies(sim->scene), profiles = MIN(monitor->profiles, count);
    PortWaves *waves = calloc((size_t)count, sizeof *waves);
    double complex *values = calloc((size_t)count, sizeof *values);
    const Status status =
        waves && values ? measure(recording, sim, waves, 1, error) : error_memory(error);
    if (status == STATUS_OK)
        write_waves(recording, sim, results, waves, values);
    free(waves);
    free(values);
    return status == STATUS_OK && profiles > 0
               ? mode_profiles(&recording->plan->mode, profiles, results, error)
               : status;
}

static Status transpose(const Transposition *t, Error *error)
{
    const Recording *recording = t->recording;
    const PortWaves by =
        recording->plan->port >= 0
            ? *network_waves(t->waves, t->f, recording->plan->port)
            : (PortWaves){.in = weight_of(t, "forward"), .out = weight_of(t, "backward")};
    if (by.in == 0 && by.out == 0)
        return STATUS_OK;
    double complex *overlap = overlap_create(recording);
    if (!overlap)
        return error_memory(error);
    const Mode mode = mode_at(recording->plan->mode.guide, scene_frequency(t->sim->scene, t->f));
    overlap_set(overlap, recording, t->sim, &mode);
    for (int64_t n = 0; n < recording->dft.samples; n++)
        t->weights[n] = by.in * overlap[n] + by.out * overlap[recording->dft.samples + n];
    free(overlap);
    return STATUS_OK;
}

const MonitorType mode_monitor = {.name = "mode",
                                  .keys = "type name " MODE_KEYS " profiles",
                                  .read = read,
                                  .plan = plan,
                                  .recorder = &dft_recorder,
                                  .patches = patches,
                                  .result = result,
                                  .differentiable = "forward backward",
                                  .transpose = transpose,
                                  .linear = true};

const MonitorType port_mode_monitor = {.plan = plan_port,
                                       .recorder = &dft_recorder,
                                       .patches = patches,
                                       .conclude = conclude_port,
                                       .transpose = transpose,
                                       .linear = true,
                                       .result = result};
