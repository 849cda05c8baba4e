#include "recording/recorder.h"

#include <stdlib.h>

int monitor_count(const Simulation *sim, const MonitorType *type)
{
    int count = 0;
    for (int m = 0; m < sim->excitation.monitor_count; m++)
        count += sim->excitation.monitors[m].monitor.type == type;
    return count;
}

/* They are only as frequent as keeps the sources' highest frequency from aliasing into the band. */
int64_t frame_steps(const Plan *plan, const Excitation *excitation)
{
    const Scene *scene = &plan->scene;
    const double highest = scene_frequency(scene, excitation->end_frequency - 1);
    const double rate = scene_is_steady(scene)
                            ? 2 * (highest + scene->band.high)
                            : highest + fmax(excitation->launch.top, 1.2 * highest);
    return (int64_t)fmax(1, floor(1 / (rate * plan->grid.dt)));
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
