/* Wires and elements are joined where they touch: end to end, an end to a side, or across. */
#include "mesher/wiring.h"
#include "core/array.h"
#include "mesher/traces.h"

#include <string.h>

/* Ends that are closer than this part of a radius are meant to meet. */
#define SLACK 0.1

/* A wire, or an element or a leg of a trace as the cylinder around it. */
typedef struct {
    double from[3], way[3], length, radius;
    double low[3], high[3];
    int object, lumped, flat;
} Rod;

/* A place along a rod. Those that are one point form a tree, by `parent`. */
typedef struct {
    int rod, parent;
    double along;
} Tie;

typedef struct {
    Rod *rods;
    Tie *ties;
    int rod_count, tie_count;
    bool out_of_memory;
} Draft;

static void add_rod(Draft *d, const double centre[3], const double way[3], double length,
                    double radius, int object, int lumped)
{
    Rod rod = {.length = length, .radius = radius, .object = object, .lumped = lumped};
    for (int a = 0; a < 3; a++) {
        const double reach = fabs(way[a]) * length / 2 + (1 + SLACK) * radius;
        rod.from[a] = centre[a] - way[a] * length / 2;
        rod.way[a] = way[a];
        rod.low[a] = centre[a] - reach;
        rod.high[a] = centre[a] + reach;
    }
    ARRAY_APPEND(d->rods, d->rod_count, rod, d->out_of_memory);
}

static void add_legs(Draft *d, const Trace *trace, int object)
{
    for (int leg = 0; leg < trace->legs && !d->out_of_memory; leg++) {
        double ends[2][3], centre[3], way[3];
        const double width = trace_leg(trace, leg, ends);
        for (int a = 0; a < 3; a++) {
            centre[a] = (ends[0][a] + ends[1][a]) / 2;
            way[a] = ends[1][a] - ends[0][a];
        }
        const double length = normalise(way);
        add_rod(d, centre, way, length, width / 2, object, -1);
        if (!d->out_of_memory)
            d->rods[d->rod_count - 1].flat = 1 + trace->normal;
    }
}

static void add_rods(Draft *d, const Scene *scene)
{
    for (int o = 0; o < scene->object_count; o++) {
        const Shape *shape = &scene->objects[o].shape;
        Trace trace;
        if (object_is_trace(&scene->objects[o]) && trace_find(&trace, scene, &scene->objects[o]))
            add_legs(d, &trace, o);
        else if (scene->objects[o].off_grid)
            add_rod(d, shape->center, shape->axis, 2 * shape->half_height, shape->radius, o, -1);
    }
    for (int n = 0; n < scene->lumped_count; n++) {
        const Lumped *l = &scene->lumped[n];
        double centre[3], way[3], radius = 0;
        for (int a = 0; a < 3; a++) {
            centre[a] = (l->low[a] + l->high[a]) / 2;
            way[a] = a == l->axis;
            radius = fmax(radius, a == l->axis ? 0 : l->high[a] - centre[a]);
        }
        if (l->off_grid)
            add_rod(d, centre, way, l->high[l->axis] - l->low[l->axis], radius, -1, n);
    }
}

static int tie_root(Tie *ties, int n)
{
    while (ties[n].parent != n)
        n = ties[n].parent = ties[ties[n].parent].parent;
    return n;
}

static void tie_merge(Tie *ties, int first, int second)
{
    const int a = tie_root(ties, first), b = tie_root(ties, second);
    ties[MAX(a, b)].parent = MIN(a, b);
}

static void tie_rods(Draft *d, int first, double along_first, int second, double along_second)
{
    const int root = d->tie_count;
    ARRAY_APPEND(d->ties, d->tie_count, ((Tie){first, root, along_first}), d->out_of_memory);
    ARRAY_APPEND(d->ties, d->tie_count, ((Tie){second, root, along_second}), d->out_of_memory);
}

static void rod_point(const Rod *rod, double along, double point[3])
{
    for (int a = 0; a < 3; a++)
        point[a] = rod->from[a] + along * rod->way[a];
}

static double rod_slack(const Rod *rod)
{
    return fmin(SLACK * rod->radius, 0.01 * rod->length) + 1e-6 * rod->length;
}

/* Ties a place on one rod to another, if it comes within `reach` of that one's axis. */
static bool tie_if_near(Draft *d, int own, double along, int other, double reach)
{
    const Rod *rod = &d->rods[other];
    double off[3];
    rod_point(&d->rods[own], along, off);
    for (int a = 0; a < 3; a++)
        off[a] -= rod->from[a];
    const double there = dot(off, rod->way), slack = fmax(rod_slack(rod), rod_slack(&d->rods[own]));
    const bool near = there > -slack && there < rod->length + slack &&
                      dot(off, off) - there * there <= pow(reach + slack, 2);
    if (near)
        tie_rods(d, other,
                 there < slack                 ? 0
                 : there > rod->length - slack ? rod->length
                                               : there,
                 own, along);
    return near;
}

static void join_rods(Draft *d, int first, int second)
{
    const Rod *a = &d->rods[first], *b = &d->rods[second];
    const double cosine = dot(a->way, b->way), sine2 = 1 - cosine * cosine;
    double off[3];
    for (int k = 0; k < 3; k++)
        off[k] = b->from[k] - a->from[k];
    /* At a bend the ends meet, and so nothing else is looked for, however short the rods are. */
    for (int loose = 0; loose < 2; loose++) {
        bool tied = false;
        for (int n = 0; n < 4; n++) {
            const Rod *own = n / 2 ? b : a, *other = n / 2 ? a : b;
            tied |= tie_if_near(d, n / 2 ? second : first, n % 2 * own->length,
                                n / 2 ? first : second, loose * other->radius);
        }
        if (tied)
            return;
    }
    const double along =
        sine2 > 1e-12 ? (dot(off, a->way) - cosine * dot(off, b->way)) / sine2 : -1;
    if (along > 0 && along < a->length)
        tie_if_near(d, first, along, second, a->radius + b->radius);
}

static int compare_rods(const void *left, const void *right)
{
    const Rod *a = left, *b = right;
    return a->low[0] != b->low[0]   ? (a->low[0] > b->low[0] ? 1 : -1)
           : a->object != b->object ? a->object - b->object
                                    : a->lumped - b->lumped;
}

static void tie_all(Draft *d)
{
    qsort(d->rods, (size_t)d->rod_count, sizeof *d->rods, compare_rods);
    for (int n = 0; n < d->rod_count; n++) {
        const Rod *own = &d->rods[n];
        for (int end = 0; end < 2; end++) {
            const Tie tie = {n, d->tie_count, end * own->length};
            ARRAY_APPEND(d->ties, d->tie_count, tie, d->out_of_memory);
        }
        for (int k = n + 1; k < d->rod_count && d->rods[k].low[0] <= own->high[0]; k++) {
            bool near = true;
            for (int a = 1; a < 3; a++)
                near &= d->rods[k].low[a] <= own->high[a] && own->low[a] <= d->rods[k].high[a];
            if (near)
                join_rods(d, n, k);
        }
    }
}

static int compare_ties(const void *left, const void *right, void *ties)
{
    const Tie *a = (Tie *)ties + *(const int *)left, *b = (Tie *)ties + *(const int *)right;
    return a->rod != b->rod       ? a->rod - b->rod
           : a->along != b->along ? (a->along > b->along ? 1 : -1)
                                  : *(const int *)left - *(const int *)right;
}

static int compare_links(const void *left, const void *right)
{
    const WireLink *a = left, *b = right;
    return a->joint[0] != b->joint[0]   ? a->joint[0] - b->joint[0]
           : a->joint[1] != b->joint[1] ? a->joint[1] - b->joint[1]
           : a->object != b->object     ? b->object - a->object
                                        : a->lumped - b->lumped;
}

/* Each tree of ties becomes a joint, and each stretch of a rod between two a link. */
static void link_ties(Wiring *w, const Draft *d, int *order, int *joint)
{
    Tie *ties = d->ties;
    for (int n = 0; n < d->tie_count; n++)
        order[n] = n;
    qsort_r(order, (size_t)d->tie_count, sizeof *order, compare_ties, ties);
    for (int n = 1; n < d->tie_count; n++) {
        const Tie *a = &ties[order[n - 1]], *b = &ties[order[n]];
        if (a->rod == b->rod && b->along - a->along < rod_slack(&d->rods[a->rod]))
            tie_merge(ties, order[n - 1], order[n]);
    }
    for (int n = 0; n < d->tie_count; n++) {
        const int root = tie_root(ties, n);
        joint[n] = root < n ? joint[root] : w->joint_count++;
        w->joints[joint[n]].group = joint[n];
        if (root == n || d->rods[ties[n].rod].flat)
            rod_point(&d->rods[ties[n].rod], ties[n].along, w->joints[joint[n]].at);
    }
    for (int n = 1; n < d->tie_count; n++) {
        const int a = joint[order[n - 1]], b = joint[order[n]];
        const Rod *rod = &d->rods[ties[order[n]].rod];
        if (ties[order[n - 1]].rod == ties[order[n]].rod && a != b)
            w->links[w->link_count++] = (WireLink){{MIN(a, b), MAX(a, b)},
                                                   rod->object,
                                                   rod->lumped,
                                                   rod->radius * (rod->flat ? 2 / TRACE_WIDTH : 1),
                                                   rod->flat};
    }
}

static int group_of(WireJoint *joints, int n)
{
    while (joints[n].group != n)
        n = joints[n].group = joints[joints[n].group].group;
    return n;
}

/* Of links between the same joints, keeps the last object and the first element. */
static void merge_links(Wiring *w)
{
    qsort(w->links, (size_t)w->link_count, sizeof *w->links, compare_links);
    int kept = 0;
    for (const WireLink *link = w->links; link < w->links + w->link_count; link++) {
        WireLink *last = &w->links[MAX(kept - 1, 0)];
        if (kept > 0 && memcmp(last->joint, link->joint, sizeof link->joint) == 0 &&
            (last->lumped < 0 || link->lumped < 0))
            last->lumped = MAX(last->lumped, link->lumped);
        else
            w->links[kept++] = *link;
        const int a = group_of(w->joints, link->joint[0]), b = group_of(w->joints, link->joint[1]);
        w->joints[MAX(a, b)].group = MIN(a, b);
    }
    w->link_count = kept;
    for (int n = 0; n < w->joint_count; n++)
        w->joints[n].group = group_of(w->joints, n);
}

bool wiring_create(Wiring *wiring, const Scene *scene)
{
    Draft d = {0};
    add_rods(&d, scene);
    if (d.rod_count > 0)
        tie_all(&d);
    const size_t room = (size_t)d.tie_count + 1;
    *wiring = (Wiring){.joints = calloc(room, sizeof(WireJoint)),
                       .links = calloc(room, sizeof(WireLink))};
    int *scratch = calloc(2 * room, sizeof *scratch);
    const bool enough = !d.out_of_memory && wiring->joints && wiring->links && scratch;
    if (enough && d.tie_count > 0) {
        link_ties(wiring, &d, scratch, scratch + room);
        merge_links(wiring);
    }
    free(scratch);
    free(d.rods);
    free(d.ties);
    return enough;
}

void wiring_destroy(Wiring *wiring)
{
    free(wiring->joints);
    free(wiring->links);
}
