#include "fdtd/scene.h"

#include <ctype.h>
#include <stdlib.h>

/* The loss tangent above which a material is a conductor. */
#define CONDUCTOR_TANGENT 10.0

void scene_destroy(Scene *scene)
{
    if (!scene)
        return;
    for (int s = 0; s < scene->source_count; s++)
        free(scene->sources[s].waveform.samples);
    free(scene->path);
    free(scene->text);
    free(scene->overrides);
    free(scene->parameters);
    free(scene->materials);
    free(scene->objects);
    free(scene->sources);
    free(scene->monitors);
    free(scene);
}

bool *scene_used_materials(const Scene *scene)
{
    bool *used = calloc((size_t)scene->material_count, sizeof *used);
    if (!used)
        return NULL;
    used[scene->background] = true;
    for (int o = 0; o < scene->object_count; o++)
        used[scene->objects[o].material] = true;
    return used;
}

bool scene_is_lossy(const Scene *scene)
{
    bool lossy = scene->materials[scene->background].sigma > 0;
    for (int o = 0; o < scene->object_count; o++)
        lossy |= scene->materials[scene->objects[o].material].sigma > 0;
    return lossy;
}

double band_frequency(const Band *band, int index)
{
    const double part = band->points > 1 ? (double)index / (band->points - 1) : 0.5;
    if (band->by_wavelength)
        return 1 / ((1 - part) / band->low + part / band->high);
    return (1 - part) * band->low + part * band->high;
}

double band_centre(const Band *band)
{
    return (band->low + band->high) / 2;
}

bool domain_is_invariant(const Domain *domain, int axis)
{
    return domain->low[axis] == domain->high[axis];
}

double material_index(const Material *material, double frequency)
{
    const double tangent = material->sigma / (2 * PI * frequency * EPS0 * material->eps);
    const double loss = tangent < CONDUCTOR_TANGENT ? (hypot(1, tangent) + 1) / 2 : 1;
    return sqrt(material->eps * material->mu * loss);
}

bool monitor_name_is_safe(const char *name)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_' || name[length] == '-')
        length++;
    return isalpha((unsigned char)name[0]) && name[length] == '\0' && length < NAME_BYTES;
}

void shape_bound(Shape *shape)
{
    for (int a = 0; a < 3 && shape->type != SHAPE_BOX; a++) {
        double reach = shape->radius;
        if (shape->type == SHAPE_CYLINDER) {
            const double along = fabs(shape->axis[a]);
            reach = along * shape->half_height + shape->radius * sqrt(fmax(0, 1 - along * along));
        }
        shape->low[a] = shape->center[a] - reach;
        shape->high[a] = shape->center[a] + reach;
    }
}
