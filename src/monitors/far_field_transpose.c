/* The transpose of the far-field monitor, which gives the sources of an adjoint run. */
#include "monitors/far_field.h"
#include "recording/network.h"

#include <stdlib.h>

/* The sum over a dataset of its values times their weights. */
static double weighed(const Transposition *t, const char *name)
{
    const DatasetRow by = dataset_row(t->cotangents, name, t->f),
                     row = dataset_row(t->results, name, t->f);
    double sum = 0;
    for (int64_t n = 0; n < by.count; n++)
        sum += by.re[n] != 0 ? by.re[n] * row.re[n] : 0;
    return sum;
}

/* Every pattern is the intensity over some power, and an efficiency is the radiated power over that
 * of the port. Sets what the intensity is divided by in each pattern, and adds to the weights of
 * the driven port's waves. Returns the weight of the radiated power. */
static double transpose_powers(const Transposition *t, double divisors[4])
{
    const Simulation *sim = t->sim;
    const double power = dataset_row(t->results, "power", t->f).re[0];
    const double of_pattern = weighed(t, "directivity");
    double by_power = creal(weight_of(t, "power")) - (of_pattern != 0 ? of_pattern / power : 0);
    divisors[0] = power;
    divisors[1] = t->recording->scattered ? pattern_incident_intensity(sim, t->f) : 1;
    if (sim->excitation.port < 0)
        return by_power;
    const double ports = pattern_copies(t->recording->monitor, sim->grid, true);
    const double accepted = network_accepted(sim->network, sim->scene, t->f),
                 offered = network_offered(sim->network, sim->scene, t->f);
    divisors[2] = ports * accepted;
    divisors[3] = ports * offered;
    const double by_accepted = -(weighed(t, "gain") + weighed(t, "efficiency")) / accepted;
    const double by_offered =
        -(weighed(t, "realized_gain") + weighed(t, "total_efficiency")) / offered;
    const PortWaves *waves = network_waves(sim->network, t->f, sim->excitation.port);
    PortWaves *weights = network_waves(t->waves, t->f, sim->excitation.port);
    weights->in += 2 * (by_accepted + by_offered) * conj(waves->in);
    weights->out -= 2 * by_accepted * conj(waves->out);
    return by_power + creal(weight_of(t, "efficiency")) / divisors[2] +
           creal(weight_of(t, "total_efficiency")) / divisors[3];
}

/* Lists the directions that have weight. Each has two pairs in `by`: the weights of its fields, and
 * then those of their squares. Returns how many there are. */
static int64_t list_weighed(const Transposition *t, const Pattern *w, const double divisors[4],
                            double complex (*by)[4])
{
    static const char *const names[] = {"directivity",   "rcs",    "gain",
                                        "realized_gain", "Etheta", "Ephi"};
    const Simulation *sim = t->sim;
    DatasetRow rows[COUNT_OF(names)];
    for (int k = 0; k < COUNT_OF(names); k++)
        rows[k] = dataset_row(t->cotangents, names[k], t->f);
    int64_t count = 0;
    for (int64_t n = 0; n < w->count + t->recording->scattered; n++) {
        const Direction direction = n < w->count ? pattern_direction(t->recording->monitor, n)
                                                 : pattern_echo_direction(sim->scene);
        const Layer *medium = radiator_medium(&w->radiator, &direction);
        if (!medium ||
            pattern_hides(t->recording->monitor, &sim->scene->domain, direction.frame[0]))
            continue;
        const double intensity = (grid_dimensions(sim->grid) == 2 ? 2 : 4) * PI *
                                 radiated_intensity(medium, scene_frequency(sim->scene, t->f));
        double both = n < w->count ? 0 : creal(weight_of(t, "monostatic")) / divisors[1];
        for (int k = 0; k < 4 && n < w->count; k++)
            both += row_weight(rows[k], n) != 0 ? creal(row_weight(rows[k], n)) / divisors[k] : 0;
        for (int k = 0; k < 2; k++) {
            const double own =
                n < w->count
                    ? 0
                    : creal(weight_of(t, k ? "monostatic_phi" : "monostatic_theta")) / divisors[1];
            by[count][k] = n < w->count ? row_weight(rows[4 + k], n) : 0;
            by[count][2 + k] = intensity * (both + own);
        }
        w->directions[count] = direction;
        count += by[count][0] != 0 || by[count][1] != 0 || by[count][2] != 0 || by[count][3] != 0;
    }
    return count;
}

static Status transpose_fields(const Transposition *t, Pattern *w, double complex (*by)[4],
                               Error *error)
{
    double divisors[4] = {1, 1, 1, 1};
    const double by_power = transpose_powers(t, divisors);
    /* For so many directions it holds one frequency. */
    TRY(radiator_create(&w->radiator, w->recording, w->sim, &w->layers, INT32_MAX, error));
    TRY(radiator_load(&w->radiator, t->f, t->room, w->spectrum[THROUGH], error));
    const int64_t count = list_weighed(t, w, divisors, by);
    if (count > 0) {
        TRY(radiator_sum(&w->radiator, t->f, 1, w->directions, count, w->batch, error));
        for (int64_t n = 0; n < 2 * count; n++)
            w->batch[n] = by[n / 2][n % 2] + 2 * by[n / 2][2 + n % 2] * conj(w->batch[n]);
        TRY(radiator_transpose(&w->radiator, t->f, w->directions, count, w->batch, t->weights,
                               error));
    }
    for (int side = 0; side < 2 && pattern_has_sides(w); side++) {
        bool radiated;
        const double scale = pattern_side_scale(w, side, &radiated);
        const double own =
            creal(weight_of(t, side ? "power_above" : "power_below")) + (radiated ? by_power : 0);
        if (scale * own != 0)
            TRY(hemisphere_transpose(&w->radiator, t->f, side, scale * own, t->weights, error));
    }
    return huygens_transpose(w->recording, w->sim, &w->layers, t->f, t->room,
                             pattern_has_sides(w) ? 0 : by_power * pattern_unmirrored(w),
                             t->weights, error);
}

Status pattern_transpose(const Transposition *t, Error *error)
{
    const int64_t directions = pattern_direction_count(t->recording->monitor);
    Recording recording = *t->recording;
    recording.dft.patches =
        backend_copy(t->sim->backend, recording.patches, recording.dft.patch_count, sizeof(Patch));
    Pattern w = {.recording = &recording,
                 .sim = t->sim,
                 .layers = layers_find(t->sim->plan),
                 .radiator.sim = t->sim,
                 .count = directions,
                 .directions = calloc((size_t)directions + 1, sizeof(Direction)),
                 .batch = calloc(2 * ((size_t)directions + 1), sizeof(double complex)),
                 .spectrum[THROUGH] =
                     calloc((size_t)scene_frequencies(t->sim->scene), sizeof(double))};
    double complex(*by)[4] = calloc((size_t)directions + 1, sizeof *by);
    const Status status = w.layers.layers && w.directions && w.batch && w.spectrum[THROUGH] && by
                              ? transpose_fields(t, &w, by, error)
                              : error_memory(error);
    radiator_destroy(&w.radiator);
    backend_release(t->sim->backend, recording.dft.patches);
    free(w.layers.layers);
    free(w.directions);
    free(w.batch);
    free(w.spectrum[THROUGH]);
    free(by);
    return status;
}
