/* The sections `materials`, `background` and `objects`. */
#include "config/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_MATERIALS = 1000000 };
#define LEAST_CONSTANT 1e-6
#define MOST_CONSTANT 1e12

/* The materials in order of name, and of place in the file among equal names. */
typedef struct {
    const Material **sorted;
    int count;
} Catalogue;

static int compare_materials(const void *left, const void *right)
{
    const Material *a = *(const Material *const *)left, *b = *(const Material *const *)right;
    const int order = strcasecmp(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

static int compare_name(const void *name, const void *material)
{
    return strcasecmp(name, (*(const Material *const *)material)->name);
}

static int value_material(Reader *r, const Catalogue *catalogue, Setting *setting)
{
    const char *name = value_text(r, setting);
    if (r->status != STATUS_OK)
        return MATERIAL_VACUUM;
    const Material **found =
        bsearch(name, catalogue->sorted, (size_t)catalogue->count, sizeof(void *), compare_name);
    if (found)
        return (int)(*found - r->scene->materials);
    Suggestion suggestion = {.typed = name};
    for (int m = 0; m < catalogue->count; m++)
        suggestion_offer(&suggestion, catalogue->sorted[m]->name,
                         strlen(catalogue->sorted[m]->name));
    reader_fail(r, setting,
                "there is no material \"%.80s\"; %sDefine it in materials, or use \"vacuum\" or "
                "\"pec\"",
                name, suggestion.hint);
    return MATERIAL_VACUUM;
}

static double read_constant(Reader *r, Setting *group, const char *key)
{
    const double value = read_number(r, group, key, ANY_NUMBER, 1);
    if (value <= 0)
        reader_fail(r, member(group, key),
                    "a constant of %g is impossible, since it must be above zero; for a metal use "
                    "sigma or the material \"pec\"",
                    value);
    if (value < LEAST_CONSTANT || value > MOST_CONSTANT)
        reader_fail(r, member(group, key),
                    "%g is outside the limits of %g to %g; give it relative to vacuum", value,
                    LEAST_CONSTANT, MOST_CONSTANT);
    return value;
}

static void read_material(Reader *r, Setting *item, Material *material)
{
    Setting *group = read_group(r, item, "name eps index mu sigma");
    const int length =
        snprintf(material->name, NAME_BYTES, "%s", value_text(r, read_required(r, group, "name")));
    if (length == 0 || length >= NAME_BYTES)
        reader_fail(r, member(group, "name"), "use a name of 1 to %d characters", NAME_BYTES - 1);
    read_exclusive(r, group, "eps", "index");
    material->mu = read_constant(r, group, "mu");
    material->eps = member(group, "index") ? pow(read_constant(r, group, "index"), 2) / material->mu
                                           : read_constant(r, group, "eps");
    material->sigma = read_number(r, group, "sigma", NOT_NEGATIVE, 0);
    if (material->sigma > MOST_CONSTANT)
        reader_fail(r, member(group, "sigma"), "%g S/m is past the limit of %g; use \"pec\"",
                    material->sigma, MOST_CONSTANT);
}

static Catalogue read_materials(Reader *r, Setting *list)
{
    Scene *scene = r->scene;
    const int count = BUILT_IN_MATERIALS + list_length(list);
    if (list_length(list) > MOST_MATERIALS)
        reader_fail(r, list, "there are more than the limit of %d; use fewer", MOST_MATERIALS);
    scene->materials = reader_allocate(r, count, sizeof *scene->materials);
    const Catalogue catalogue = {reader_allocate(r, count, sizeof(void *)), count};
    if (r->status != STATUS_OK)
        return catalogue;
    scene->material_count = count;
    scene->materials[MATERIAL_PEC] = (Material){"pec", 1, 1, 0};
    scene->materials[MATERIAL_VACUUM] = (Material){"vacuum", 1, 1, 0};
    for (int m = 0; m < count; m++) {
        if (m >= BUILT_IN_MATERIALS)
            read_material(r, list_item(list, m - BUILT_IN_MATERIALS), &scene->materials[m]);
        catalogue.sorted[m] = &scene->materials[m];
    }
    qsort(catalogue.sorted, (size_t)count, sizeof(void *), compare_materials);
    for (int m = 1; m < count && r->status == STATUS_OK; m++)
        if (strcasecmp(catalogue.sorted[m - 1]->name, catalogue.sorted[m]->name) == 0)
            reader_fail(
                r,
                list_item(list, (int)(catalogue.sorted[m] - scene->materials) - BUILT_IN_MATERIALS),
                "a material named \"%s\" exists already; rename this one",
                catalogue.sorted[m]->name);
    return catalogue;
}

static void read_cylinder(Reader *r, Setting *group, Shape *shape)
{
    shape->axis[2] = 1;
    if (member(group, "axis"))
        read_direction(r, group, "axis", shape->axis);
    bool endless = false;
    for (int a = 0; a < 3; a++)
        endless |= fabs(shape->axis[a]) == 1 && domain_is_invariant(&r->scene->domain, a);
    shape->half_height = read_length(r, group, "height", NOT_NEGATIVE, endless ? 0 : REQUIRED) / 2;
}

static void read_object(Reader *r, const Catalogue *catalogue, Setting *item, Object *object)
{
    static const char *const keys[] = {"shape material min max", "shape material center radius",
                                       "shape material center radius axis height"};
    Shape *shape = &object->shape;
    shape->type = read_variant(r, item, "shape", "box sphere cylinder", keys);
    if (shape->type == SHAPE_BOX) {
        read_box(r, item, true, shape->low, shape->high);
    } else {
        read_point(r, item, "center", shape->center);
        shape->radius = read_length(r, item, "radius", POSITIVE, REQUIRED);
    }
    if (shape->type == SHAPE_CYLINDER)
        read_cylinder(r, item, shape);
    shape_bound(shape);
    object->material = value_material(r, catalogue, read_required(r, item, "material"));
    object->line = setting_line(item);
}

void read_materials_and_objects(Reader *r, Setting *root)
{
    Scene *scene = r->scene;
    const Catalogue catalogue = read_materials(r, read_list(r, root, "materials"));
    Setting *background = member(root, "background");
    scene->background = background ? value_material(r, &catalogue, background) : MATERIAL_VACUUM;
    Setting *list = read_list(r, root, "objects");
    scene->objects = reader_allocate(r, list_length(list), sizeof *scene->objects);
    for (int o = 0; o < list_length(list) && r->status == STATUS_OK; o++)
        read_object(r, &catalogue, list_item(list, o), &scene->objects[scene->object_count++]);
    free((void *)catalogue.sorted);
}
