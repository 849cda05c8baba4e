/* What can be said of the dipoles before anything runs. */
#include "fdtd/sources.h"

/* Whether a metal wall of the domain shorts all of the current. */
static bool is_shorted_by_wall(const Source *source, const Grid *grid)
{
    const TapRequest at = tap_request(grid, 0, source->position, true);
    bool live[3] = {source->direction[0] != 0, source->direction[1] != 0,
                    source->direction[2] != 0};
    for (int u = 0; u < 3; u++) {
        const double index = at.index[grid_axis(grid, u)];
        if (index == floor(index) &&
            axis_on_metal_wall(&grid->axis[grid_axis(grid, u)], (int)index))
            live[(u + 1) % 3] = live[(u + 2) % 3] = false;
    }
    return !live[0] && !live[1] && !live[2];
}

Status sources_check(Scene *scene, const Scenery *scenery, Error *error)
{
    if (scene->source_count == 0)
        warnings_add(&scene->warnings, scene->path, 0,
                     "there is no source, so every field is zero");
    bool differ = false;
    for (int s = 0; s < scene->source_count; s++) {
        const Source *source = &scene->sources[s];
        if (scenery_is_metal(scenery, source->position))
            return error_input(error, scene->path, source->line,
                               "sources: this dipole is inside metal; move it out");
        if (is_shorted_by_wall(source, &scenery->geometry.grid))
            return error_input(
                error, scene->path, source->line,
                "sources: this dipole lies flat on a PEC face, which shorts it; move "
                "it away, or turn it");
        if (!differ && !waveform_equal(&source->waveform, &scene->sources[0].waveform)) {
            differ = true;
            warnings_add(&scene->warnings, scene->path, source->line,
                         "sources: the waveforms differ, and spectra are divided by the first's");
        }
    }
    return STATUS_OK;
}

double sources_quiet_time(const Scene *scene)
{
    double time = 0;
    for (int s = 0; s < scene->source_count; s++)
        time = fmax(time, scene->sources[s].delay + waveform_settled(&scene->sources[s].waveform));
    return time;
}

bool sources_are_endless(const Scene *scene)
{
    for (int s = 0; s < scene->source_count; s++)
        if (scene->sources[s].waveform.type == WAVEFORM_SINE)
            return true;
    return false;
}

double sources_lowest_frequency(const Scene *scene)
{
    for (int s = 0; s < scene->source_count; s++)
        if (waveform_has_dc(&scene->sources[s].waveform))
            return scene->band.low / 100;
    return scene->band.low;
}

double sources_scale(const Scene *scene, const Grid *grid)
{
    double largest = 0;
    for (int s = 0; s < scene->source_count; s++) {
        const Source *source = &scene->sources[s];
        largest = fmax(largest, fabs(source->amplitude) * waveform_largest(&source->waveform));
    }
    return (largest > 0 ? largest : 1) * grid->dt / (EPS0 * grid_cell_volume(grid));
}
