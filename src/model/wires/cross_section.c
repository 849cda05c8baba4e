/* The static field around an endless trace of its true width and thickness, by finite volumes on
 * one side of its middle. The mesh grows geometrically from each face, so it follows the singular
 * field at the corners. It stretches with the metal as that recedes, so that the change of the
 * result is accurate too. */
#include "model/wires/stackup.h"

#include <lapacke.h>
#include <stdlib.h>

/* The first cell at a corner, over the trace's width or its height over metal; and how much each is
 * larger than the last. */
#define FINEST 5e-4
#define GROWTH 1.25
/* Of its width: a trace that is drawn thinner is given this thickness. */
#define THINNEST 1e-3
/* The field decays by e^pi in each height of the stackup. The mesh reaches this many past the
 * trace.
 */
#define HEIGHTS 2.0
enum { MOST_MESH_LINES = 1024 };

typedef struct {
    int count;
    double at[MOST_MESH_LINES], drawn[MOST_MESH_LINES]; /* once the metal has receded, and before */
} MeshLines;

/* The cells from a corner to a place, given their distance. */
static double cells_within(double distance, double finest)
{
    return copysign(log1p(fabs(distance) * (GROWTH - 1) / finest) / log(GROWTH), distance);
}

/* Adds lines up to `to`, which are fine towards a corner. That end moves by `move`. */
static void add_lines(MeshLines *lines, double to, double move, double corner, double finest)
{
    const int first = lines->count - 1;
    const double from = lines->drawn[first], before = lines->at[first] - from;
    const double start = cells_within(from - corner, finest),
                 span = cells_within(to - corner, finest) - start;
    const int count = (int)fmin(ceil(span - 1e-3), MOST_MESH_LINES - lines->count);
    for (int n = 1; n <= count; n++) {
        const double cells = start + span * n / count;
        const double at =
            corner + copysign(finest * (pow(GROWTH, fabs(cells)) - 1) / (GROWTH - 1), cells);
        lines->drawn[lines->count] = at;
        lines->at[lines->count++] = at + before + (move - before) * (at - from) / (to - from);
    }
}

/* Adds lines along the normal as far as `to`, with one on each face of a layer. */
static void add_heights(MeshLines *lines, const Stackup *s, double to, double move, double corner,
                        double finest)
{
    const double from = lines->drawn[lines->count - 1], before = lines->at[lines->count - 1] - from;
    for (int n = 1; n < s->layers; n++)
        if (s->faces[n] > from + finest && s->faces[n] < to - finest)
            add_lines(lines, s->faces[n],
                      before + (move - before) * (s->faces[n] - from) / (to - from), corner,
                      finest);
    add_lines(lines, to, move, corner, finest);
}

typedef struct {
    MeshLines x, z;
    int side, low, high; /* the lines of the trace's faces */
} Mesh;

static void mesh_create(Mesh *mesh, const Stackup *s, double recess)
{
    const double bottom = s->faces[0], top = s->faces[s->layers], own = recess * s->resistance;
    const double room = s->thickness < 0 ? -bottom : top;
    const double thickness =
        copysign(fmin(fmax(fabs(s->thickness), THINNEST * s->width), 0.9 * room), s->thickness);
    const double low = fmin(thickness, 0), high = fmax(thickness, 0), half = s->width / 2;
    const double finest = FINEST * fmin(s->width, fmin(-bottom, top));
    mesh->x.count = mesh->z.count = 1;
    add_lines(&mesh->x, half, -own, half, finest);
    mesh->side = mesh->x.count - 1;
    add_lines(&mesh->x, half + HEIGHTS * (top - bottom), 0, half, finest);
    mesh->z.drawn[0] = bottom;
    mesh->z.at[0] = bottom - recess * s->ends[0];
    add_heights(&mesh->z, s, low, own, low, finest);
    mesh->low = mesh->z.count - 1;
    add_heights(&mesh->z, s, (low + high) / 2, 0, low, finest);
    add_heights(&mesh->z, s, high, -own, high, finest);
    mesh->high = mesh->z.count - 1;
    add_heights(&mesh->z, s, top, recess * s->ends[1], high, finest);
}

/* The equations of the nodes, in LAPACK's banded form. A node in metal has one that is trivial. */
typedef struct {
    const Mesh *mesh;
    double *matrix, *charge;
    double direct; /* the charge on the trace, at a potential of 1, if all else is at 0 */
} Equations;

static bool is_on_trace(const Mesh *mesh, int i, int k)
{
    return i <= mesh->side && k >= mesh->low && k <= mesh->high;
}

/* Joins a node to the next along x, or else along z. */
static void add_link(Equations *e, int i, int k, bool along_x, double capacitance)
{
    const Mesh *mesh = e->mesh;
    const int columns = mesh->x.count, apart = along_x ? 1 : columns;
    bool trace[2], open[2];
    for (int n = 0; n < 2; n++) {
        const int row = k + (n && !along_x);
        trace[n] = is_on_trace(mesh, i + (n && along_x), row);
        open[n] = !trace[n] && row > 0 && row + 1 < mesh->z.count;
    }
    e->direct += trace[0] != trace[1] ? capacitance : 0;
    for (int n = 0; n < 2; n++) {
        const size_t node = (size_t)k * columns + i + (size_t)n * apart;
        e->matrix[node * (columns + 1)] += open[n] ? capacitance : 1;
        e->charge[node] += open[n] && trace[1 - n] ? capacitance : 0;
    }
    if (open[0] && open[1])
        e->matrix[((size_t)k * columns + i) * (columns + 1) + apart] -= capacitance;
}

static void add_cells(Equations *e, const Stackup *s, const Filling *filling)
{
    const Mesh *mesh = e->mesh;
    for (int k = 0, layer = 0; k + 1 < mesh->z.count; k++) {
        while (layer + 1 < s->layers &&
               2 * s->faces[layer + 1] < mesh->z.drawn[k] + mesh->z.drawn[k + 1])
            layer++;
        for (int i = 0; i + 1 < mesh->x.count; i++) {
            const double aspect =
                (mesh->z.at[k + 1] - mesh->z.at[k]) / (mesh->x.at[i + 1] - mesh->x.at[i]);
            for (int n = 0; n < 2; n++) {
                add_link(e, i, k + n, true, filling->along[layer] * aspect / 2);
                add_link(e, i + n, k, false, filling->across[layer] / aspect / 2);
            }
        }
    }
}

bool cross_section_solve(double *potential, const Stackup *stackup, const Filling *filling)
{
    Mesh *mesh = calloc(1, sizeof *mesh);
    if (!mesh)
        return false;
    mesh_create(mesh, stackup, filling->recess);
    const int columns = mesh->x.count, nodes = columns * mesh->z.count;
    Equations e = {mesh, calloc((size_t)nodes * (columns + 1), sizeof(double)),
                   calloc(2 * (size_t)nodes, sizeof(double)), 0};
    bool solved = e.matrix && e.charge;
    if (solved) {
        add_cells(&e, stackup, filling);
        double *field = e.charge + nodes;
        for (int n = 0; n < nodes; n++)
            field[n] = e.charge[n];
        solved = LAPACKE_dpbsv(LAPACK_COL_MAJOR, 'L', nodes, columns, 1, e.matrix, columns + 1,
                               field, nodes) == 0;
        for (int n = 0; n < nodes; n++)
            e.direct -= e.charge[n] * field[n];
        *potential = 1 / (2 * e.direct);
    }
    free(e.matrix);
    free(e.charge);
    free(mesh);
    return solved;
}
