/* Divides the wires into segments of about a cell. A run is the wire from one end, junction or
 * contact to the next, however often it bends, and is divided evenly. Each lumped element lies in
 * the middle of a segment, or as near it as the run's ends allow. */
#include "core/array.h"
#include "model/wires/layout.h"

/* In cells, as is all length along a run here: the least for a segment, and the most for a step. */
#define SEGMENT 0.85
#define STEP 0.5
/* Of a segment: what is left beside an element's is added to it below this. The least that one may
 * have against metal, whose image makes up the rest. */
#define LEAST_REST 0.7
#define AGAINST_METAL 0.55

/* A point of a run, with the link that leads to it. Its length from the start comes first. */
typedef struct {
    double along;
    double at[3];
    const WireLink *link;
    bool bend; /* it is that link's end */
} Mark;

/* A stretch of a run: an element's gap, or a segment. */
typedef struct {
    double from, to;
    SubcellLoad load;
} Stretch;

typedef struct {
    WireChains *chains;
    OpenWires *open;
    const Scene *scene;
    const Grid *grid;
    int *arms;    /* of the open wires' nodes: twice a link, plus its end */
    int *numbers; /* of those nodes among the chains', plus 1 */
    bool *taken;  /* of the links */
    Mark *marks;  /* of the present run, as are the next two */
    Stretch *gaps;
    double *cuts;
    int mark_count, gap_count, cut_count;
} Cutter;

static bool ends_runs(const WireNode *node)
{
    return node->degree != 2 || node->joined || node->mixed;
}

static double cells_between(const Grid *grid, const double from[3], const double to[3])
{
    double first[3], second[3];
    station_index(grid, from, first);
    station_index(grid, to, second);
    return distance_between(first, second);
}

static void mark_link(Cutter *c, const WireLink *link, int end)
{
    bool *failed = &c->chains->out_of_memory;
    const double *from = c->open->nodes[link->joint[end]].station.at,
                 *to = c->open->nodes[link->joint[1 - end]].station.at;
    const int count = (int)(8 * cells_between(c->grid, from, to)) + 1;
    const double start = c->marks[c->mark_count - 1].along;
    for (int n = 1; n <= count && !*failed; n++) {
        const Mark *last = &c->marks[c->mark_count - 1];
        Mark mark = {.link = link, .bend = n == count};
        for (int a = 0; a < 3; a++)
            mark.at[a] = from[a] + (to[a] - from[a]) * n / count;
        mark.along = last->along + cells_between(c->grid, last->at, mark.at);
        ARRAY_APPEND(c->marks, c->mark_count, mark, *failed);
    }
    if (link->lumped < 0 || c->chains->out_of_memory)
        return;
    const int axis = grid_axis(c->grid, c->scene->lumped[link->lumped].axis);
    const Stretch gap = {
        start, c->marks[c->mark_count - 1].along, {link->lumped, to[axis] > from[axis] ? 1 : -1}};
    if (c->gap_count > 0 && c->gaps[c->gap_count - 1].load.circuit == link->lumped)
        c->gaps[c->gap_count - 1].to = gap.to;
    else
        ARRAY_APPEND(c->gaps, c->gap_count, gap, *failed);
}

/* Marks the run that leaves a node by one of its arms. Returns the node at its other end. */
static int mark_run(Cutter *c, int start, int arm)
{
    Mark first = {.link = &c->open->links[arm / 2]};
    for (int a = 0; a < 3; a++)
        first.at[a] = c->open->nodes[start].station.at[a];
    c->mark_count = c->gap_count = c->cut_count = 0;
    ARRAY_APPEND(c->marks, c->mark_count, first, c->chains->out_of_memory);
    while (!c->chains->out_of_memory) {
        const WireLink *link = &c->open->links[arm / 2];
        const int next = link->joint[1 - arm % 2];
        const WireNode *node = &c->open->nodes[next];
        c->taken[arm / 2] = true;
        mark_link(c, link, arm % 2);
        if (ends_runs(node) || next == start)
            return next;
        arm = c->arms[node->first_arm + (c->arms[node->first_arm] == (arm ^ 1))];
    }
    return start;
}

/* Adds the cuts that divide the run evenly from the last one to here. */
static void cut_until(Cutter *c, double end, int least)
{
    const double start = c->cut_count ? c->cuts[c->cut_count - 1] : 0;
    const int count = MAX((int)((end - start) / SEGMENT + 1e-6), least);
    for (int n = 1; n <= count; n++)
        ARRAY_APPEND(c->cuts, c->cut_count, n < count ? start + (end - start) * n / count : end,
                     c->chains->out_of_memory);
}

static void cut_run(Cutter *c, const bool joined[2], bool closed)
{
    const double length = c->marks[c->mark_count - 1].along;
    double done = 0;
    for (const Stretch *gap = c->gaps; gap < c->gaps + c->gap_count; gap++) {
        const double middle = (gap->from + gap->to) / 2, half = fmax(gap->to - middle, SEGMENT / 2);
        if (middle <= done)
            continue;
        double from = middle - half, to = middle + half;
        if (from < 0)
            to = fmax(2 * middle, (joined[0] ? AGAINST_METAL : 1) * SEGMENT);
        if (to > length)
            from = fmin(2 * middle - length, length - (joined[1] ? AGAINST_METAL : 1) * SEGMENT);
        if (from - done >= LEAST_REST * SEGMENT)
            cut_until(c, from, 1);
        done = length - to < LEAST_REST * SEGMENT ? length : to;
        ARRAY_APPEND(c->cuts, c->cut_count, done, c->chains->out_of_memory);
    }
    if (done < length)
        cut_until(c, length, closed && done == 0 ? 3 : 1);
}

/* The mark that ends the part of the run just past a length. */
static const Mark *mark_after(const Cutter *c, double along)
{
    int n;
    SEARCH_SORTED(n, c->mark_count - 1, c->marks[n].along <= along);
    return &c->marks[n + 1];
}

static Station station_at(const Cutter *c, double along)
{
    const Mark *next = mark_after(c, along), *last = next - 1;
    const double part =
        next->along > last->along ? (along - last->along) / (next->along - last->along) : 0;
    Station station = {.radius = next->link->radius, .flat = next->link->flat};
    for (int a = 0; a < 3; a++)
        station.at[a] = last->at[a] + part * (next->at[a] - last->at[a]);
    return station;
}

/* Adds the steps from one length to another. `last` is the station where they start, and then end.
 */
static void add_steps(Cutter *c, WireSegment *segment, Station *last, double from, double to,
                      int node)
{
    WireChains *chains = c->chains;
    while (from < to - TIE && !chains->out_of_memory) {
        const Mark *bend = mark_after(c, from + TIE);
        const Object *object =
            bend->link->object < 0 ? NULL : &c->scene->objects[bend->link->object];
        while (!bend->bend && bend->along < to)
            bend++;
        const double end = fmin(to, bend->along),
                     next = from + (end - from) / ceil((end - from) / STEP - 1e-6 + TIE);
        const WireStep step = {*last, station_at(c, fmin(next, end)), bend->link->radius, node,
                               bend->link->flat ? 1 + bend->link->object : 0};
        const double length = distance_between(step.from.at, step.to.at);
        const double resistance =
            object ? object->resistance / ETA0 * length / (2 * PI * step.radius) : 0;
        if (object && resistance > 0 && 2 * resistance >= segment->resistance)
            segment->skin = (SkinLaw){(float)object->skin, object->finish};
        segment->resistance += resistance;
        segment->length += length;
        segment->step_count++;
        if (node >= 0)
            chains->nodes[node].length += length;
        ARRAY_APPEND(chains->steps, chains->step_count, step, chains->out_of_memory);
        *last = step.to;
        from = fmin(next, end);
    }
}

/* A long gap holds no charge in its middle. */
static void add_segment(Cutter *c, double from, double to, const int nodes[2])
{
    WireChains *chains = c->chains;
    WireSegment segment = {{nodes[0], nodes[1]}, .first_step = chains->step_count};
    for (const Stretch *gap = c->gaps; gap < c->gaps + c->gap_count; gap++) {
        const double middle = (gap->from + gap->to) / 2;
        if (middle > from && middle <= to) {
            segment.loaded = true;
            ARRAY_APPEND(chains->loads, chains->load_count,
                         ((NetLoad){chains->segment_count, gap->load}), chains->out_of_memory);
        }
    }
    const double reach = fmin((to - from) / 2, SEGMENT);
    Station last = chains->nodes[nodes[0]].station;
    add_steps(c, &segment, &last, from, from + reach, nodes[0]);
    add_steps(c, &segment, &last, from + reach, to - reach, -1);
    add_steps(c, &segment, &last, to - reach, to, nodes[1]);
    if (chains->out_of_memory || segment.step_count == 0)
        return;
    chains->steps[chains->step_count - 1].to = chains->nodes[nodes[1]].station;
    const Station centre = station_at(c, (from + to) / 2);
    for (int a = 0; a < 3; a++)
        segment.centre[a] = centre.at[a];
    ARRAY_APPEND(chains->segments, chains->segment_count, segment, chains->out_of_memory);
}

static int add_node(WireChains *chains, WireNode node)
{
    ARRAY_APPEND(chains->nodes, chains->node_count, node, chains->out_of_memory);
    return chains->node_count - 1;
}

static void add_run(Cutter *c, int start, int arm)
{
    const int ends[2] = {start, mark_run(c, start, arm)};
    const bool joined[2] = {c->open->nodes[ends[0]].joined, c->open->nodes[ends[1]].joined};
    for (int n = 0; n < 2; n++)
        if (!c->numbers[ends[n]])
            c->numbers[ends[n]] = 1 + add_node(c->chains, c->open->nodes[ends[n]]);
    if (!c->chains->out_of_memory)
        cut_run(c, joined, ends[0] == ends[1]);
    int nodes[2] = {0, c->numbers[start] - 1};
    for (int n = 0; n < c->cut_count && !c->chains->out_of_memory; n++) {
        nodes[0] = nodes[1];
        nodes[1] = n + 1 == c->cut_count
                       ? c->numbers[ends[1]] - 1
                       : add_node(c->chains, (WireNode){.station = station_at(c, c->cuts[n])});
        if (!c->chains->out_of_memory)
            add_segment(c, n ? c->cuts[n - 1] : 0, c->cuts[n], nodes);
    }
}

/* Lists the arms of each node, given the two ends of each of `count` items that are `stride` bytes
 * apart. */
static int *list_arms(WireNode *nodes, int node_count, const void *items, int count, size_t stride)
{
    int *arms = calloc(2 * (size_t)count + 1, sizeof *arms), total = 0;
    for (int pass = 0; pass < 2 && arms; pass++) {
        for (WireNode *node = nodes; node < nodes + node_count; node++) {
            node->first_arm = total;
            total += pass * node->degree;
            node->degree = 0;
        }
        for (int arm = 0; arm < 2 * count; arm++) {
            WireNode *node =
                &nodes[((const int *)((const char *)items + arm / 2 * stride))[arm % 2]];
            arms[node->first_arm + node->degree++] = arm;
        }
    }
    return arms;
}

/* Closed loops have no node that ends a run, and so come last. */
void chains_create(WireChains *chains, OpenWires *open, const Scene *scene, const Grid *grid)
{
    *chains = (WireChains){0};
    Cutter c = {chains,
                open,
                scene,
                grid,
                .arms = list_arms(open->nodes, open->node_count, open->links, open->link_count,
                                  sizeof *open->links),
                .numbers = calloc((size_t)open->node_count + 1, sizeof(int)),
                .taken = calloc((size_t)open->link_count + 1, sizeof(bool))};
    chains->out_of_memory = !c.arms || !c.numbers || !c.taken;
    for (int loops = 0; loops < 2; loops++)
        for (int arm = 0; arm < 2 * open->link_count && !chains->out_of_memory; arm++) {
            const int node = open->links[arm / 2].joint[arm % 2];
            if (!c.taken[arm / 2] && (loops || ends_runs(&open->nodes[node])))
                add_run(&c, node, arm);
        }
    chains->arms = list_arms(chains->nodes, chains->node_count, chains->segments,
                             chains->segment_count, sizeof *chains->segments);
    chains->out_of_memory |= !chains->arms;
    free(c.arms);
    free(c.numbers);
    free(c.taken);
    free(c.marks);
    free(c.gaps);
    free(c.cuts);
}

void chains_destroy(WireChains *chains)
{
    free(chains->nodes);
    free(chains->segments);
    free(chains->steps);
    free(chains->loads);
    free(chains->arms);
}
