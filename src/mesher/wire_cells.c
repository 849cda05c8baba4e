/* The cells around wires. Those that are off the grid need none for their radius, their slant or
 * their ports. But a small antenna needs a few along it, and each wire's own inductance and
 * capacitance allow for no other that runs beside it in the same cell. */
#include "mesher/survey.h"
#include "mesher/wiring.h"

#include <stdlib.h>

/* Cells along all the wire of a group that has a port, or that hangs free. */
#define ALONG_GROUP 8.0
/* The cell around a wire that is longer than this many of the largest, over the largest. */
#define LONG_WIRE 2.0
#define WIRE_OF_CELL 0.7
/* Cells between two wires that run side by side, which they do if that is for this many times their
 * distance, and the cosine of their angle is over PARALLEL. */
#define BETWEEN_WIRES 1.5
#define SIDE_BY_SIDE 2.0
#define PARALLEL 0.9
/* A wire on the grid has this many cells from its axis to the metal beside it. Within LOW_LINE
 * radii the charge gathers on its near side, and it is resolved instead. */
#define UNDER_LINE 2.5
#define LOW_LINE 4.0

typedef struct {
    double length, low[3], high[3];
    bool loaded;
    int line;
} Group;

static double link_way(const Wiring *w, const WireLink *link, double way[3])
{
    for (int a = 0; a < 3; a++)
        way[a] = w->joints[link->joint[1]].at[a] - w->joints[link->joint[0]].at[a];
    return normalise(way);
}

static void survey_groups(const Survey *survey, const Wiring *w, Group *groups)
{
    for (const WireLink *link = w->links; link < w->links + w->link_count; link++) {
        Group *g = &groups[w->joints[link->joint[0]].group];
        double way[3];
        for (int a = 0; a < 3; a++) {
            const double from = w->joints[link->joint[0]].at[a],
                         to = w->joints[link->joint[1]].at[a];
            g->low[a] = fmin(g->length > 0 ? g->low[a] : INFINITY, fmin(from, to));
            g->high[a] = fmax(g->length > 0 ? g->high[a] : -INFINITY, fmax(from, to));
        }
        g->length += link_way(w, link, way);
        g->loaded |= link->lumped >= 0;
        g->line = link->object < 0 ? g->line : survey->scene->objects[link->object].line;
    }
    for (const Group *g = groups; g < groups + w->joint_count; g++) {
        const Survey s = survey_because(survey, "the wire", g->line);
        for (int a = 0; a < 3 && g->length > 0 && !cell_is_stated(&s); a++) {
            if (g->length > LONG_WIRE * s.cell)
                require_cell(&s, a, g->low[a], g->high[a], WIRE_OF_CELL * s.cell);
            if (g->high[a] > g->low[a])
                require_cell(&s, a, g->low[a], g->high[a],
                             g->loaded ? g->length / ALONG_GROUP : g->length);
        }
    }
}

/* Asks for cells between the middle of one link and another, if they run side by side. */
static void survey_pair(const Survey *survey, const Wiring *w, const WireLink *own,
                        const WireLink *other)
{
    double ways[2][3], off[3], middle[3];
    const double length = link_way(w, own, ways[0]), other_length = link_way(w, other, ways[1]);
    const double *from = w->joints[own->joint[0]].at, *to = w->joints[own->joint[1]].at;
    for (int a = 0; a < 3; a++) {
        middle[a] = (from[a] + to[a]) / 2;
        off[a] = middle[a] - w->joints[other->joint[0]].at[a];
    }
    const double along = dot(off, ways[1]), distance = sqrt(fmax(dot(off, off) - along * along, 0));
    if (along <= 0 || along >= other_length || fabs(dot(ways[0], ways[1])) < PARALLEL ||
        distance <= own->radius || fmin(length, other_length) < SIDE_BY_SIDE * distance)
        return;
    const Survey s = survey_because(survey, "the distance between two wires",
                                    survey->scene->objects[own->object].line);
    for (int a = 0; a < 3; a++) {
        const double across = fabs(off[a] - along * ways[1][a]);
        if (fabs(ways[0][a]) < 1 - 1e-9)
            require_cell(&s, a, fmin(from[a], to[a]) - across, fmax(from[a], to[a]) + across,
                         distance / BETWEEN_WIRES);
    }
}

void survey_wiring(const Survey *s)
{
    Wiring w;
    Group *groups =
        wiring_create(&w, s->scene) ? calloc((size_t)w.joint_count + 1, sizeof *groups) : NULL;
    s->demands->out_of_memory |= !groups;
    if (groups)
        survey_groups(s, &w, groups);
    for (int64_t n = 0;
         groups && w.link_count <= MOST_PAIRED && n < (int64_t)w.link_count * w.link_count; n++) {
        const WireLink *own = &w.links[n / w.link_count], *other = &w.links[n % w.link_count];
        if (own != other && own->object >= 0 && !own->flat && !other->flat)
            survey_pair(s, &w, own, other);
    }
    free(groups);
    wiring_destroy(&w);
}

/* From the axis of a wire along t to the metal beside it, or to halfway to another wire. */
static double line_height(const Survey *s, const Object *wire, int t, const Object *other)
{
    const Shape *own = &wire->shape, *shape = &other->shape;
    const bool round = shape->type == SHAPE_CYLINDER && aligned_axis(shape) == t;
    double square = 0;
    for (int a = (t + 1) % 3; a != t; a = (a + 1) % 3)
        square +=
            pow(own->center[a] - (round ? shape->center[a]
                                        : clamp(own->center[a], shape->low[a], shape->high[a])),
                2);
    const double height = round ? (sqrt(square) + own->radius - shape->radius) / 2 : sqrt(square);
    const bool beside = domain_is_invariant(&s->scene->domain, t) ||
                        fmin(own->high[t], shape->high[t]) - fmax(own->low[t], shape->low[t]) >
                            2 * SIDE_BY_SIDE * height;
    return beside && height > own->radius && (round || shape->type == SHAPE_BOX) ? height
                                                                                 : INFINITY;
}

void survey_lines(const Survey *survey, const Object *const *metals, int count)
{
    const Domain *domain = &survey->scene->domain;
    for (int n = 0; n < count; n++) {
        const Shape *wire = &metals[n]->shape;
        const int t = aligned_axis(wire);
        if (t < 0 || !object_is_slender(domain, metals[n]))
            continue;
        double height = INFINITY;
        for (int k = 0; k < count; k++)
            height = fmin(height, line_height(survey, metals[n], t, metals[k]));
        for (int face = 0; face < 6; face++) {
            const int a = face / 2;
            const double away =
                fabs(wire->center[a] - (face % 2 ? domain->high[a] : domain->low[a]));
            if (a != t && domain_is_mirrored(domain, a, face % 2) && away > wire->radius)
                height = fmin(height, away);
        }
        const Survey s = survey_because(survey, "the metal beside the wire", metals[n]->line);
        const double cell =
            height > LOW_LINE * wire->radius
                ? height / UNDER_LINE
                : clamp((height - wire->radius) / 2, wire->radius / 12, wire->radius / 4);
        for (int a = (t + 1) % 3; a != t; a = (a + 1) % 3)
            require_cell(&s, a, wire->low[a], wire->high[a], cell);
    }
}
