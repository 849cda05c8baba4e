#include "recording/recorder.h"

#include <stdlib.h>

int monitor_count(const Simulation *sim, const MonitorType *type)
{
    int count = 0;
    for (int m = 0; m < sim->excitation.monitor_count; m++)
        count += sim->excitation.monitors[m].monitor.type == type;
    return count;
}

/* Rounding stirs all of the grid's modes, and those that are trapped alias into sparse frames. That
 * noise, and not the resonances, then sets how long a taper must be. Probes and ports are read at
 * every step and have none of it, so where they are the only monitors the sketch sums readings too.
 * The grid has no waves that alias at every second step, and few at every fourth if frames are
 * long. In 20 bits the DFTs sum every step themselves. */
int64_t reading_steps(const Plan *plan, int64_t frame)
{
    enum { SHORT_FRAME = 8, LONG_FRAME = 32 };
    if (plan->scene.narrow)
        return 1;
    return !plan->sums_readings || frame < SHORT_FRAME ? frame : frame < LONG_FRAME ? 2 : 4;
}

/* They are only as frequent as keeps the sources' highest frequency from aliasing into the band. */
int64_t frame_steps(const Plan *plan, const Excitation *excitation)
{
    const Scene *scene = &plan->scene;
    const double highest = scene_frequency(scene, excitation->end_frequency - 1);
    const double rate = scene_is_steady(scene)
                            ? 2 * (highest + scene->band.high)
                            : highest + fmax(excitation->launch.top, 1.2 * highest);
    /* Mixing makes frequencies that the sources do not have. */
    const int64_t most =
        (int64_t)fmax(1, floor(1 / (rate * (scene_is_linear(scene) ? 1 : 3) * plan->grid.dt)));
    return most - most % reading_steps(plan, most);
}

Spaced spaced_read(Reader *r, Setting *item, const char *key, Spaced usual)
{
    enum { MOST_POINTS = 10000 };
    Setting *setting = isnan(usual.first) ? read_required(r, item, key) : member(item, key);
    if (!setting)
        return usual;
    if (!config_setting_is_group(setting)) {
        const double value = value_number(r, setting, ANY_NUMBER);
        return (Spaced){value, value, 1};
    }
    read_group(r, setting, "min max points");
    return (Spaced){read_number(r, setting, "min", ANY_NUMBER, usual.first),
                    read_number(r, setting, "max", ANY_NUMBER, usual.last),
                    (int)read_whole(r, setting, "points", 1, MOST_POINTS, usual.count)};
}

double spaced_at(const Spaced *range, int64_t n)
{
    return range->first + (range->last - range->first) * (double)n / MAX(range->count - 1, 1);
}

void results_spaced(Results *results, const char *name, const Spaced *range, const char *units)
{
    double *values = calloc((size_t)range->count, sizeof *values);
    for (int n = 0; n < range->count && values; n++)
        values[n] = spaced_at(range, n);
    if (values)
        results_axis(results, name, values, range->count, units);
    results->out_of_memory |= !values;
    free(values);
}

double round_turning(const Simulation *sim, int f)
{
    return 2 * PI * scene_frequency(sim->scene, sim->excitation.first_frequency + f) *
           sim->grid->dt;
}

/* A source is silent once it has ended, and so are half of the components in 2D. */
void add_to_spectrum(const Simulation *sim, const double complex *values, int count, int64_t first,
                     double complex *sums)
{
    while (count > 0 && values[count - 1] == 0)
        count--;
    for (int f = 0;
         f < sim->excitation.end_frequency - sim->excitation.first_frequency && count > 0; f++) {
        const double complex turn = cexp(I * round_turning(sim, f));
        double complex sum = 0;
        for (int n = count - 1; n >= 0; n--)
            sum = sum * turn + values[n];
        sums[f] += sum * cexp(I * round_turning(sim, f) * (double)first);
    }
}

double complex blend_value(const Blend *blend, const double complex *spectrum, size_t stride)
{
    double complex sum = 0;
    for (int n = 0; n < blend->count; n++)
        sum += blend->weight[n] *
               *(const double complex *)((const char *)spectrum + (size_t)blend->from[n] * stride);
    return sum;
}

int monitor_field_count(const Monitor *monitor)
{
    int count = 0;
    for (int c = 0; c < COMPONENTS; c++)
        count += monitor->wanted[c];
    return count;
}

void results_frequencies(Results *results, const Scene *scene, const uint8_t *converged)
{
    double *frequency = calloc((size_t)scene_frequencies(scene), sizeof *frequency);
    if (!frequency) {
        results->out_of_memory = true;
        return;
    }
    for (int f = 0; f < scene_frequencies(scene); f++)
        frequency[f] = scene_frequency(scene, f);
    results_axis(results, "f", frequency, scene_frequencies(scene), "Hz");
    results_array(results, "converged", FDTD_UINT8, converged, "f", NULL);
    free(frequency);
}
