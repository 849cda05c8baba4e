#include "scene/symmetry.h"

#include <stdlib.h>

/* Among more objects than this, no search is made for overlaps whose order a symmetry changes. */
enum { MOST_REORDERED = 4000 };

Symmetry symmetry_numbered(int number)
{
    const int first = number / 16, way = 1 + number / 8 % 2;
    Symmetry symmetry;
    for (int a = 0; a < 3; a++) {
        symmetry.to[a] = (first + way * a) % 3;
        symmetry.sign[a] = number >> a & 1 ? -1 : 1;
    }
    return symmetry;
}

/* H is an axial vector, and so changes sign again in a mirror. */
int symmetry_component(const Symmetry *symmetry, int component, int *sign)
{
    const int *signs = symmetry->sign, *to = symmetry->to;
    const int handed = signs[0] * signs[1] * signs[2] * ((to[0] + 1) % 3 == to[1] ? 1 : -1);
    *sign = signs[component % 3] * (component < 3 ? 1 : handed);
    return component / 3 * 3 + to[component % 3];
}

/* A coordinate from the centre of the domain. */
static double centred(const Domain *domain, int a, double x)
{
    return x - (domain->low[a] + domain->high[a]) / 2;
}

/* A face of a box, cut off at the domain unless it comes in again at the other end of a period. */
static double centred_face(const Domain *domain, int a, const double *const box[2], int side)
{
    const bool wraps = domain->face[a][0] == FACE_PERIODIC && !domain_is_invariant(domain, a) &&
                       box[1][a] - box[0][a] < (1 - 1e-9) * (domain->high[a] - domain->low[a]);
    return centred(domain, a,
                   wraps ? box[side][a] : clamp(box[side][a], domain->low[a], domain->high[a]));
}

bool symmetry_maps_box(const Symmetry *symmetry, const Domain *domain, const double *const from[2],
                       const double *const onto[2], double slack)
{
    for (int n = 0; n < 6; n++) {
        const int a = n / 2, b = symmetry->to[a], sign = symmetry->sign[a];
        if (fabs(sign * centred_face(domain, a, from, n % 2) -
                 centred_face(domain, b, onto, n % 2 != (sign < 0))) > slack)
            return false;
    }
    return true;
}

/* A symmetry that is being tried on a scene, and the two meshes that are being compared. */
typedef struct {
    const Scene *scene;
    const Symmetry *symmetry;
    double slack;
    const Solid *meshes[2];
} Trial;

static bool maps_vector(const Trial *t, const double from[3], const double onto[3], double slack)
{
    for (int a = 0; a < 3; a++)
        if (fabs(t->symmetry->sign[a] * from[a] - onto[t->symmetry->to[a]]) > slack)
            return false;
    return true;
}

static bool maps_point(const Trial *t, const double from[3], const double onto[3])
{
    double own[2][3];
    for (int a = 0; a < 3; a++) {
        own[0][a] = centred(&t->scene->domain, a, from[a]);
        own[1][a] = centred(&t->scene->domain, a, onto[a]);
    }
    return maps_vector(t, own[0], own[1], t->slack);
}

/* Two lists of items, each with a centre. `side` is 0 for the first, and 1 for that onto which it
 * is to be mapped. */
typedef struct {
    int64_t count;
    void (*centre)(const Trial *t, int side, int64_t item, double centre[3]);
    bool (*maps)(const Trial *t, int64_t from, int64_t onto);
} Items;

typedef struct {
    double key;
    int64_t item; /* -1 once it is taken */
} Keyed;

static int compare_keyed(const void *left, const void *right)
{
    const Keyed *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key ? 1 : -1)
                            : (a->item > b->item) - (a->item < b->item);
}

/* The distance of an item's centre, or of its image, along a line that no lattice follows. */
static double item_key(const Trial *t, const Items *items, int side, int64_t item)
{
    static const double line[3] = {0.4142135624, 0.3183098862, 0.2674765514};
    double centre[3], key = 0;
    items->centre(t, side, item, centre);
    for (int a = 0; a < 3; a++)
        key += centre[a] * (side ? line[a] : t->symmetry->sign[a] * line[t->symmetry->to[a]]);
    return key;
}

/* Finds each item an image of its own, and lists those in `images` unless that is null. */
static bool pair_items(const Trial *t, const Items *items, int64_t *images)
{
    const int64_t count = items->count;
    Keyed *sorted = calloc((size_t)count + 1, sizeof *sorted);
    if (!sorted)
        return false;
    for (int64_t n = 0; n < count; n++)
        sorted[n] = (Keyed){item_key(t, items, 1, n), n};
    qsort(sorted, (size_t)count, sizeof *sorted, compare_keyed);
    bool paired = true;
    for (int64_t n = 0; n < count && paired; n++) {
        const double key = item_key(t, items, 0, n);
        int64_t at;
        SEARCH_SORTED(at, count, sorted[at].key < key - t->slack);
        for (paired = false; !paired && at < count && sorted[at].key <= key + t->slack; at++) {
            paired = sorted[at].item >= 0 && items->maps(t, n, sorted[at].item);
            if (paired && images)
                images[n] = sorted[at].item;
            sorted[at].item = paired ? -1 : sorted[at].item;
        }
    }
    free(sorted);
    return paired;
}

static void triangle_centre(const Trial *t, int side, int64_t item, double centre[3])
{
    const double *p = t->meshes[side]->points + 9 * item;
    for (int a = 0; a < 3; a++)
        centre[a] = (p[a] + p[3 + a] + p[6 + a]) / 3;
}

static bool maps_triangle(const Trial *t, int64_t from, int64_t onto)
{
    int found = 0;
    for (int64_t n = 0; n < 9; n++)
        found |= maps_vector(t, t->meshes[0]->points + 9 * from + n / 3 * 3,
                             t->meshes[1]->points + 9 * onto + n % 3 * 3, t->slack)
                 << n / 3;
    return found == 7;
}

static void prism_corner(const Shape *shape, const Solid *solid, int64_t n, double corner[3])
{
    const double *p = solid->points + 2 * (n % solid->count);
    cross(shape->axis, shape->across, corner);
    for (int a = 0; a < 3; a++)
        corner[a] = shape->center[a] + p[0] * shape->across[a] + p[1] * corner[a];
}

/* The outlines may start at any corner, and run either way. */
static bool maps_outline(const Trial *t, const Shape *from, const Shape *onto)
{
    const Solid *own = &t->scene->solids[from->solid], *other = &t->scene->solids[onto->solid];
    const int64_t count = own->count;
    bool same = false;
    for (int64_t start = 0; start < 2 * count && other->count == count && !same; start++) {
        same = true;
        for (int64_t n = 0; n < count && same; n++) {
            double corner[2][3];
            prism_corner(from, own, n, corner[0]);
            prism_corner(onto, other, start < count ? start + n : start - n, corner[1]);
            same = maps_point(t, corner[0], corner[1]);
        }
    }
    return same;
}

static bool maps_voxels(const Trial *t, const Shape *from, const Shape *onto)
{
    const Symmetry *s = t->symmetry;
    const Solid *own = &t->scene->solids[from->solid], *other = &t->scene->solids[onto->solid];
    double corner[2][3];
    bool same = !own->materials == !other->materials && !own->sigma == !other->sigma;
    for (int a = 0; a < 3; a++) {
        same &= own->size[a] == other->size[s->to[a]];
        corner[0][a] = s->sign[a] > 0 ? from->low[a] : from->high[a];
        corner[1][a] = s->sign[a] > 0 ? from->high[a] : from->low[a];
    }
    same = same && maps_point(t, corner[0], onto->low) && maps_point(t, corner[1], onto->high);
    const int64_t row = own->size[0], layer = row * own->size[1];
    for (int64_t n = 0; same && n < layer * own->size[2]; n++) {
        const int64_t at[3] = {n % row, n % layer / row, n / layer};
        int64_t there[3];
        for (int a = 0; a < 3; a++)
            there[s->to[a]] = s->sign[a] > 0 ? at[a] : own->size[a] - 1 - at[a];
        const int64_t m = (there[2] * other->size[1] + there[1]) * other->size[0] + there[0];
        if (own->materials && other->materials)
            same = own->materials[n] == other->materials[m];
        else
            same = own->eps[n] == other->eps[m] &&
                   (!own->sigma || !other->sigma || own->sigma[n] == other->sigma[m]);
    }
    return same;
}

/* Of a cylinder or a prism: either end may go to either, if the sides do not slope. */
static bool maps_axis(const Trial *t, const Shape *from, const Shape *onto)
{
    const double back[3] = {-onto->axis[0], -onto->axis[1], -onto->axis[2]};
    return fabs(from->half_height - onto->half_height) <= t->slack &&
           ((from->slope == onto->slope && maps_vector(t, from->axis, onto->axis, 1e-9)) ||
            (from->slope == -onto->slope && maps_vector(t, from->axis, back, 1e-9)));
}

static bool maps_shape(const Trial *t, const Shape *from, const Shape *onto)
{
    const Solid *solids = t->scene->solids;
    if (from->type != onto->type ||
        !symmetry_maps_box(t->symmetry, &t->scene->domain,
                           (const double *[]){from->low, from->high},
                           (const double *[]){onto->low, onto->high}, t->slack))
        return false;
    if (from->type == SHAPE_BOX || from->type == SHAPE_VOXELS)
        return from->type == SHAPE_BOX || maps_voxels(t, from, onto);
    if (from->type == SHAPE_PRISM)
        return maps_axis(t, from, onto) && maps_outline(t, from, onto);
    if (!maps_point(t, from->center, onto->center))
        return false;
    if (from->type != SHAPE_MESH)
        return fabs(from->radius - onto->radius) <= t->slack &&
               (from->type == SHAPE_SPHERE || maps_axis(t, from, onto));
    const Trial of_meshes = {
        t->scene, t->symmetry, t->slack, {&solids[from->solid], &solids[onto->solid]}};
    const Items triangles = {solids[from->solid].count, triangle_centre, maps_triangle};
    return solids[onto->solid].count == triangles.count && pair_items(&of_meshes, &triangles, NULL);
}

static void box_centre(const Domain *domain, const double *low, const double *high, double *centre)
{
    const double *const box[2] = {low, high};
    for (int a = 0; a < 3; a++)
        centre[a] = (centred_face(domain, a, box, 0) + centred_face(domain, a, box, 1)) / 2;
}

static void object_centre(const Trial *t, int side, int64_t item, double centre[3])
{
    (void)side;
    const Shape *shape = &t->scene->objects[item].shape;
    box_centre(&t->scene->domain, shape->low, shape->high, centre);
}

static bool same_matter(const Object *a, const Object *b)
{
    return a->material == b->material && a->wire == b->wire && a->finish == b->finish &&
           a->off_grid == b->off_grid &&
           fabs(a->resistance - b->resistance) <= 1e-9 * a->resistance &&
           fabs(a->skin - b->skin) <= 1e-9;
}

static bool maps_object(const Trial *t, int64_t from, int64_t onto)
{
    const Object *own = &t->scene->objects[from], *other = &t->scene->objects[onto];
    return same_matter(own, other) && maps_shape(t, &own->shape, &other->shape);
}

/* Whether it matters which of two objects is the later. */
static bool objects_compete(const Object *a, const Object *b, double slack)
{
    bool compete =
        !same_matter(a, b) || a->shape.type == SHAPE_VOXELS || b->shape.type == SHAPE_VOXELS;
    for (int n = 0; n < 3; n++)
        compete &= a->shape.low[n] <= b->shape.high[n] + slack &&
                   b->shape.low[n] <= a->shape.high[n] + slack;
    return compete;
}

/* A later object covers an earlier one, so their images must come in the same order. They do if
 * each object stays in its run of the same matter. */
static bool keeps_order(const Trial *t, const int64_t *images)
{
    const Object *objects = t->scene->objects;
    const int count = t->scene->object_count;
    bool in_runs = true;
    for (int n = 0, start = 0; n < count; n++) {
        if (!same_matter(&objects[start], &objects[n]) || objects[n].shape.type == SHAPE_VOXELS ||
            objects[start].shape.type == SHAPE_VOXELS)
            start = n;
        in_runs &= images[n] >= start;
    }
    if (in_runs || count > MOST_REORDERED)
        return in_runs;
    for (int n = 0; n < count; n++)
        for (int m = 0; m < n; m++)
            if (images[m] > images[n] && objects_compete(&objects[m], &objects[n], t->slack))
                return false;
    return true;
}

static void lumped_centre(const Trial *t, int side, int64_t item, double centre[3])
{
    (void)side;
    box_centre(&t->scene->domain, t->scene->lumped[item].low, t->scene->lumped[item].high, centre);
}

static bool maps_lumped(const Trial *t, int64_t from, int64_t onto)
{
    const Lumped *a = &t->scene->lumped[from], *b = &t->scene->lumped[onto];
    return t->symmetry->to[a->axis] == b->axis && a->resistance == b->resistance &&
           a->inductance == b->inductance && a->capacitance == b->capacitance &&
           a->series == b->series && (a->port < 0) == (b->port < 0) &&
           symmetry_maps_box(t->symmetry, &t->scene->domain, (const double *[]){a->low, a->high},
                             (const double *[]){b->low, b->high}, t->slack);
}

static bool maps_domain(const Trial *t)
{
    const Domain *d = &t->scene->domain;
    bool same = !domain_has_bloch_phase(d);
    for (int a = 0; a < 3; a++) {
        const int b = t->symmetry->to[a], turned = t->symmetry->sign[a] < 0;
        same &= domain_is_invariant(d, a)
                    ? b == a && !turned
                    : fabs(d->high[a] - d->low[a] - (d->high[b] - d->low[b])) <= t->slack &&
                          d->face[a][0] == d->face[b][turned] &&
                          d->face[a][1] == d->face[b][!turned];
    }
    return same;
}

/* A gyration is an axial vector. The harmonics of chi2 do not change sign with a port's wave, so no
 * symmetry is used with it. */
static bool maps_tensors(const Symmetry *s, const Tensors *tensors)
{
    bool same = true;
    for (int n = 0; n < 18 && tensors; n++) {
        const TensorPole *pole = &tensors->pole[n / 9];
        const int a = n / 3 % 3, b = n % 3;
        int sign;
        const int turned = symmetry_component(s, 3 + a, &sign) - 3;
        const double force = pole->force[0][0] + pole->force[1][1] + pole->force[2][2];
        same &= tensors->chi2[n / 6][n % 6] == 0 &&
                sign * pole->gyration[a] == pole->gyration[turned] &&
                fabs(s->sign[a] * s->sign[b] * pole->force[a][b] -
                     pole->force[s->to[a]][s->to[b]]) <= 1e-9 * force;
    }
    return same;
}

static bool maps_materials(const Trial *t)
{
    bool *used = scene_used_materials(t->scene), same = used != NULL;
    for (int n = 0; same && n < 3 * t->scene->material_count; n++) {
        const Material *m = &t->scene->materials[n / 3];
        const int a = n % 3, b = t->symmetry->to[a];
        same =
            !used[n / 3] || (m->eps[a] == m->eps[b] && m->mu[a] == m->mu[b] &&
                             m->sigma[a] == m->sigma[b] && maps_tensors(t->symmetry, m->tensors));
    }
    free(used);
    return same;
}

bool scene_has_symmetry(const Scene *scene, const Symmetry *symmetry, double slack)
{
    const Trial t = {scene, symmetry, slack, {NULL, NULL}};
    const Items objects = {scene->object_count, object_centre, maps_object};
    const Items lumped = {scene->lumped_count, lumped_centre, maps_lumped};
    int64_t *images = calloc((size_t)scene->object_count + 1, sizeof *images);
    const bool has = images && maps_domain(&t) && maps_materials(&t) &&
                     pair_items(&t, &lumped, NULL) && pair_items(&t, &objects, images) &&
                     keeps_order(&t, images);
    free(images);
    return has;
}
