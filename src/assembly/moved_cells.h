/* The weights of the cells whose corners moved_corners.h has put on a plasmonic surface.
 *
 * Each has a symmetric positive matrix from the fluxes of D through its six faces to the integrals
 * of eps E from its centre to them. It is the mimetic inner product of Brezzi, Lipnikov and
 * Simoncini (2005), which is exact for a uniform field. No frequency enters it, so a metal needs
 * only its own poles, in the branches of a dispersive edge, and the scheme is passive. H along a
 * moved edge is scaled by the edge's length over the area around it. */
#ifndef FDTD_ASSEMBLY_MOVED_CELLS_H
#define FDTD_ASSEMBLY_MOVED_CELLS_H

#include "assembly/cell_stiffness.h"
#include "assembly/moved_kink.h"
#include "assembly/subpixel_dispersive.h"

/* In a slanted cell, the weight of the part of D that is not uniform, over that in Yee's: the true
 * energy of a linear D is a third of the trapezoidal rule's. A metal has the second times that,
 * which moves the grid's own surface modes to an eps above -1, where real metals absorb strongly.
 */
#define LINEAR_ENERGY (1.0 / 3)
#define METAL_SOFTNESS 0.5
/* The most of a cell's energy that hexahedron_relieve may take. */
#define MOST_RELIEF 0.25
/* The least volume of a cell, and the least scale of H, as parts of the usual. */
#define LEAST_MOVED 0.1
/* The most that a cell's stiffness times the square of the time step may be. Leapfrog allows 4. A
 * cell that has not moved keeps its links, which stiffen it by at most (7/6)^2. */
#define MOST_STIFFNESS 3.9
#define FILTER_STIFFENING 1.37

/* In 2D, E along the third axis and H across it are a polarization of their own, which has no
 * plasmons, and for which the means are more accurate. */
CELL_FN bool component_moves(const Grid *grid, int component)
{
    for (int a = 0; a < 3; a++)
        if (axis_is_still(&grid->axis[a]) && (component % 3 == a) == (component < 3))
            return false;
    return true;
}

/* Whether the half of an edge along c that ends at a node lies in a moved cell. */
CELL_FN bool half_is_moved(const Assembly *as, const int node[3], int c)
{
    return as->moved && component_moves(&as->geometry.grid, c) && node_is_moved(as, node);
}

/* Positions are from the cell's node. */
typedef struct {
    double area[FACES][3]; /* along the face's own axis, if it has not moved */
    double point[FACES][3];
    double drift[FACES][3]; /* how far the point has moved */
    double centre_drift[3];
    double pitch[3]; /* before it moved */
    double relief;   /* the volume whose energy it leaves out */
    bool box;        /* its faces are still normal to the axes */
} Hexahedron;

/* The area of a twisted face, and the point at which a linear potential has its mean over the flux.
 */
CELL_FN void face_measure(double corner[8][3], int c, int high, double area[3], double point[3])
{
    const int p = 1 << (c + 1) % 3, q = 1 << (c + 2) % 3, first = high << c;
    double s[3], t[3], twist[3], once[3], twice[2][3], moment[3];
    for (int a = 0; a < 3; a++) {
        const double v[4] = {corner[first][a], corner[first + p][a], corner[first + p + q][a],
                             corner[first + q][a]};
        s[a] = (v[1] + v[2] - v[0] - v[3]) / 2;
        t[a] = (v[2] + v[3] - v[0] - v[1]) / 2;
        twist[a] = v[0] + v[2] - v[1] - v[3];
        point[a] = (v[0] + v[1] + v[2] + v[3]) / 4;
    }
    cross(s, t, area);
    cross(s, twist, once);
    cross(s, once, twice[0]);
    cross(twist, t, once);
    cross(t, once, twice[1]);
    for (int a = 0; a < 3; a++)
        moment[a] = twice[0][a] + twice[1][a];
    cross(area, moment, once);
    const double floor = LEAST_MOVED * LEAST_MOVED * dot(s, s) * dot(t, t) + TIE;
    for (int a = 0; a < 3; a++)
        point[a] += once[a] / (12 * fmax(dot(area, area), floor));
}

SETUP_FN void hexahedron_find(Hexahedron *h, const Assembly *as, const int node[3])
{
    double bound[3][2], corner[8][3];
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &as->geometry.grid.axis[a];
        for (int side = 0; side < 2; side++)
            bound[a][side] = axis_bound(axis, node[a] + side - 0.5) - axis_position(axis, node[a]);
        h->pitch[a] = bound[a][1] - bound[a][0];
        h->centre_drift[a] = 0;
    }
    for (int n = 0; n < 8; n++) {
        int at[3];
        cell_corner(at, node, n, 1);
        corner_shift(as, at, corner[n]);
        for (int a = 0; a < 3; a++)
            corner[n][a] += bound[a][n >> a & 1];
    }
    h->box = true;
    h->relief = 0;
    for (int f = 0; f < FACES; f++) {
        face_measure(corner, f / 2, 1 - f % 2, h->area[f], h->point[f]);
        for (int a = 0; a < 3; a++) {
            h->drift[f][a] = h->point[f][a] -
                             (a == f / 2 ? bound[a][1 - f % 2] : (bound[a][0] + bound[a][1]) / 2);
            h->centre_drift[a] += h->drift[f][a] / FACES;
            h->box &= a == f / 2 || fabs(h->area[f][a]) < 1e-5 * h->area[f][f / 2];
        }
    }
}

/* Cells of size h sum an energy density u as its integral and, at a surface, h^2 / 24 of its fall
 * along the normal (Euler and Maclaurin). Outside a convex surface of mean curvature k, a dipole's
 * u falls at the rate 6 k. That excess would move a small body's resonance, and is taken back here.
 * The applied field is uniform, and has none. */
SETUP_FN void hexahedron_relieve(Hexahedron *h, const Assembly *as, const int node[3])
{
    const uint32_t metal = node_metal(as, node);
    double curvature[FACES] = {0};
    int corners[FACES] = {0};
    for (int n = 0; n < 8; n++) {
        int at[3];
        cell_corner(at, node, n, 1);
        const MovedCell *moved = moved_at(as, at, 1);
        for (int c = 0; c < 3 && moved && moved->on_surface; c++) {
            const int face = 2 * c + !(n >> c & 1);
            curvature[face] += moved->curvature / 4;
            corners[face]++;
        }
    }
    for (int f = 0; f < FACES; f++) {
        const double bulge = metal == NODE_CLEAR ? curvature[f] : -curvature[f];
        int beyond[3];
        cell_step(beyond, node, f / 2, f % 2 ? -1 : 1);
        const uint32_t other = corners[f] == 4 && bulge > 0 ? node_metal(as, beyond) : metal;
        if (other == metal || other == NODE_BLOCKED)
            continue;
        const double part = as->geometry.media[other == NODE_CLEAR ? metal : other].relief;
        double moment = 0;
        for (int a = 0; a < 3; a++)
            moment += h->area[f][a] * h->area[f][a] * h->pitch[a] * h->pitch[a];
        h->relief += part * bulge * moment / (4 * sqrt(dot(h->area[f], h->area[f]) + TIE));
    }
}

/* The matrix of a cell whose 1 / eps is the tensor, scaled to be half the identity for the usual
 * cell in vacuum. Where the integrals start is a gauge, which changes E by a gradient. They start
 * at the node, so that a probe can read E, except in a box, whose matrix is diagonal about its
 * centre. */
SETUP_FN void hexahedron_matrix(const Hexahedron *h, double tensor[3][3], bool metal,
                                double m[FACES][FACES])
{
    const double usual = h->pitch[0] * h->pitch[1] * h->pitch[2];
    double reach[FACES][3], rest[FACES][FACES], free[3], volume = 0;
    for (int f = 0; f < FACES; f++) {
        for (int a = 0; a < 3; a++) {
            const double start = h->box ? (h->point[2 * a][a] + h->point[2 * a + 1][a]) / 2 : 0;
            reach[f][a] = (f % 2 ? -1 : 1) * (h->point[f][a] - start);
        }
        volume += dot(reach[f], h->area[f]) / 3;
    }
    volume = fmax(volume, LEAST_MOVED * usual);
    const double kept = 1 - fmin(h->relief / volume, MOST_RELIEF);
    for (int c = 0; c < 3; c++) {
        double across[3], slant = 0;
        for (int a = 0; a < 3; a++) {
            across[a] = reach[2 * c][a] + reach[2 * c + 1][a];
            slant += a == c ? 0 : fabs(h->area[2 * a][c]) + fabs(h->area[2 * a + 1][c]);
        }
        const double weight =
            slant > 1e-5 * usual / h->pitch[c] ? LINEAR_ENERGY * (metal ? METAL_SOFTNESS : 1) : 1;
        free[c] = weight * tensor[c][c] * dot(across, across) / (2 * volume);
    }
    for (int n = 0; n < FACES * FACES; n++)
        rest[n / FACES][n % FACES] =
            (n / FACES == n % FACES) - dot(h->area[n / FACES], reach[n % FACES]) / volume;
    for (int f = 0; f < FACES; f++) {
        const double pulled[3] = {dot(tensor[0], reach[f]), dot(tensor[1], reach[f]),
                                  dot(tensor[2], reach[f])};
        for (int g = 0; g <= f; g++) {
            double sum = kept * dot(pulled, reach[g]) / volume;
            for (int k = 0; k < FACES; k++)
                sum += rest[k][f] * free[k / 2] * rest[k][g];
            sum *= usual / (h->pitch[f / 2] * h->pitch[g / 2]);
            m[f][g] = m[g][f] = fabs(sum) < 1e-5 * tensor[f / 2][f / 2] ? 0 : sum;
        }
    }
}

/* The mean of what a moved cell holds besides metal, along nine rays across it. */
SETUP_FN Mean hexahedron_mean(const Hexahedron *h, const Assembly *as, const Nearby *nearby,
                              const double node[3], int component, int along)
{
    const Axis *axes = as->geometry.grid.axis;
    Mean mean = mean_of_nothing(component, as->centre_phase);
    for (int ray = 0; ray < 9; ray++) {
        double at[3];
        for (int n = 0; n < 3; n++) {
            const int a = (along + n) % 3;
            const double part = n == 0 ? 0 : ((n == 1 ? ray % 3 : ray / 3) + 0.5) / 3;
            const double low = h->point[2 * a + 1][a];
            at[a] = axis_confine(&axes[a], node[a] + low + part * (h->point[2 * a][a] - low));
        }
        const double end = axis_confine(&axes[along], node[along] + h->point[2 * along][along]);
        for (at[along] += end > at[along] + 2 * HAIR ? HAIR : -2 * HAIR; at[along] < end - HAIR;) {
            Matter matter;
            const double next = nearby_stretch(nearby, at, along, end - HAIR / 2, &matter);
            if (material_metal(&as->geometry, matter.material) == NODE_CLEAR)
                mean_add(&mean, nearby, &matter, next);
            at[along] += next;
        }
    }
    mean_finish(&mean);
    return mean;
}

/* What a moved cell holds, as the tensors that the branches of subpixel_dispersive.h multiply. */
typedef struct {
    uint32_t medium[2];
    float share[2];
    double eps, tensor[BRANCHES][3][3];
    uint32_t pure; /* the medium, if there is only one */
    bool metal;
} Filling;

CELL_FN void filling_of_medium(Filling *filling, const Geometry *g, uint32_t number)
{
    const Medium *medium = &g->media[number];
    filling->pure = filling->medium[0] = medium->same;
    for (int c = 0; c < 3; c++)
        filling->tensor[0][c][c] = medium->eps[0] / medium->eps[c];
}

/* Dielectrics that share a cell are in series along the normal between them and in parallel across
 * it. The medium of a branch with no memory is number zero, whose eps is 1. */
SETUP_FN void filling_find(Filling *filling, const Hexahedron *h, const Assembly *as,
                           const int node[3])
{
    const Geometry *g = &as->geometry;
    const int none[3] = {0, 0, 0};
    const uint32_t metal = node_metal(as, node);
    Nearby nearby;
    double point[3], normal[3];
    node_look(&nearby, g, node, none, 1.1, point);
    memset(filling, 0, sizeof *filling);
    filling->metal = metal != NODE_CLEAR;
    if (filling->metal) {
        filling_of_medium(filling, g, nearby_medium(&nearby, metal));
        return;
    }
    nearby_normal(&nearby, FIELD_E, point, nearby.radius, normal);
    int along = 0;
    for (int a = 0; a < 3; a++)
        along = g->grid.axis[along].invariant || fabs(normal[a]) > fabs(normal[along]) ? a : along;
    const Mean mean = hexahedron_mean(h, as, &nearby, point, 0, along);
    if (!mean.mixed && !mean.inhomogeneous) {
        filling_of_medium(filling, g, mean.measure > 0 ? mean.medium : (uint32_t)MATERIAL_VACUUM);
        return;
    }
    const EdgeMixture mixture = mixture_of_means(&mean, &mean, 0, g->media);
    double series[2] = {mixture.line[0], mixture.line[1]};
    for (int n = 0; n < 2; n++) {
        filling->medium[n] = mixture.medium[n];
        filling->share[n] = mixture.face[n];
    }
    series[1] +=
        mixture.plain_inverse * (mixture.medium[1] && g->media[mixture.medium[1]].in_band > 0
                                     ? g->media[mixture.medium[1]].eps[0]
                                     : 1);
    filling->eps = mixture.eps;
    for (int n = 0; n < 9; n++) {
        const double both = normal[n / 3] * normal[n % 3];
        for (int b = 0; b < 2; b++)
            filling->tensor[b][n / 3][n % 3] = series[b] * both;
        filling->tensor[MIXTURE][n / 3][n % 3] = (n / 3 == n % 3) - both;
    }
}

/* The face of the edge that is entry n of HalfEdge.other, for the edge along c on this side. */
CELL_FN int other_face(int c, int side, int n)
{
    return n < 4 ? 2 * ((c + 1 + n / 2) % 3) + n % 2 : 2 * c + 1 - side;
}

/* A coupling across a Bloch face would need its phase. Dropping all those of the face that lies
 * past it leaves the matrix positive. */
CELL_FN bool face_is_past_bloch(const Grid *grid, const int node[3], int face)
{
    const Axis *axis = &grid->axis[face / 2];
    int sign = 1;
    return axis->bloch && face % 2 && axis_fold(axis, node[face / 2], 0, &sign) == axis->first;
}

/* Fills in the half of an edge that lies in a moved cell, except for HalfEdge.other. Returns how
 * many states it has. */
SETUP_FN uint32_t half_of_moved(HalfEdge *half, const Assembly *as, const int node[3], int c,
                                int side)
{
    const Grid *grid = &as->geometry.grid;
    const int own = 2 * c + side;
    Hexahedron h;
    Filling filling;
    hexahedron_find(&h, as, node);
    hexahedron_relieve(&h, as, node);
    filling_find(&filling, &h, as, node);
    for (int b = 0; b < BRANCHES; b++) {
        double m[FACES][FACES], (*tensor)[3] = filling.tensor[b];
        if (tensor[0][0] + tensor[1][1] + tensor[2][2] == 0)
            continue;
        hexahedron_matrix(&h, tensor, filling.metal, m);
        half->weight[b][0] = (float)m[own][own];
        for (int n = 0; n < OTHER_EDGES; n++) {
            const int face = other_face(c, side, n);
            const bool cut = face_is_past_bloch(grid, node, own) ||
                             face_is_past_bloch(grid, node, face) ||
                             !component_moves(grid, face / 2);
            half->weight[b][1 + n] = cut ? 0 : (float)m[own][face];
        }
    }
    for (int n = 0; n < 2; n++) {
        half->medium[n] = filling.medium[n];
        half->share[n] = filling.share[n];
    }
    return half_finish(half, as->geometry.media, 0, fmax(filling.eps, 1.0));
}

/* The medium in which the stored E of an edge is the field at its usual place, as far as this end
 * of it goes, or else zero. */
SETUP_FN uint32_t end_reads_medium(const Assembly *as, const int node[3], int c)
{
    Hexahedron h;
    Filling filling;
    hexahedron_find(&h, as, node);
    filling_find(&filling, &h, as, node);
    const bool stretched = h.box && fabs(h.centre_drift[c]) > 0.02 * h.pitch[c];
    return stretched ? 0 : as->geometry.media[filling.pure].alike[FIELD_E];
}

/* The scale of H along c: the length of its edge over the area around that, against the usual. The
 * area is bounded by the centres of four cells and the points of the faces between them. Where the
 * two are skew, that is the geometric mean of the scales that suit a field along each. */
SETUP_FN double moved_reluctance(const Assembly *as, int c, const int cell[3])
{
    const Axis *axes = as->geometry.grid.axis;
    const int p = (c + 1) % 3, q = (c + 2) % 3;
    const double size[2] = {axis_pitch(&axes[p], cell[p] + 0.5),
                            axis_pitch(&axes[q], cell[q] + 0.5)};
    double path[8][3], area[3] = {0, 0, 0}, length[3], back[3];
    for (int n = 0; n < 4; n++) {
        const int along[2] = {n == 1 || n == 2, n / 2}, face = 2 * (n % 2 ? q : p) + n / 2;
        int node[3] = {cell[0], cell[1], cell[2]};
        node[p] += along[0];
        node[q] += along[1];
        Hexahedron h;
        hexahedron_find(&h, as, node);
        for (int a = 0; a < 3; a++) {
            const double usual = a == p ? along[0] * size[0] : a == q ? along[1] * size[1] : 0;
            path[2 * n][a] = usual + h.centre_drift[a];
            path[2 * n + 1][a] = (a == face / 2 ? size[n % 2] / 2 : usual) + h.drift[face][a];
        }
    }
    for (int n = 0; n < 8; n++) {
        double twice[3];
        cross(path[n], path[(n + 1) % 8], twice);
        for (int a = 0; a < 3; a++)
            area[a] += twice[a] / 2;
    }
    int below[3];
    cell_step(below, cell, c, -1);
    corner_shift(as, cell, length);
    corner_shift(as, below, back);
    const double usual = axis_pitch(&axes[c], cell[c]);
    for (int a = 0; a < 3; a++)
        length[a] += (a == c ? usual : 0) - back[a];
    return clamp(sqrt(dot(length, length) / (dot(area, area) + TIE)) * size[0] * size[1] / usual,
                 LEAST_MOVED, 1 / LEAST_MOVED);
}

CELL_FN bool face_touches_moved(const Assembly *as, int c, const int cell[3])
{
    bool touches = false;
    for (int n = 0; n < 8 && !touches; n++) {
        int node[3];
        cell_corner(node, cell, n, 0);
        touches = !(n >> c & 1) && node_is_moved(as, node);
    }
    return touches;
}

/* Over the samples of the surface cells: scales H beside moved cells, and tags what probes must not
 * take for the field at its usual place. */
SETUP_FN void scale_moved_sample(const Assembly *as, int64_t index)
{
    SurfaceCell *surface_cell = &as->surface_cells[index / COMPONENTS];
    const int component = (int)(index % COMPONENTS), c = component % 3, *cell = surface_cell->cell;
    Sample *sample = &surface_cell->sample[component];
    int next[3];
    cell_step(next, cell, c, 1);
    if (component < 3)
        as->moved[index / COMPONENTS].reads[c] = NODE_BLOCKED;
    if (sample->tag & (TAG_DEAD | TAG_CUT) || !component_moves(&as->geometry.grid, component))
        return;
    if (component < 3 && (node_is_moved(as, cell) || node_is_moved(as, next))) {
        const uint32_t medium = end_reads_medium(as, cell, c);
        as->moved[index / COMPONENTS].reads[c] =
            medium == end_reads_medium(as, next, c) ? medium : 0;
    } else if (component >= 3 && face_touches_moved(as, c, cell)) {
        const double scale = moved_reluctance(as, c, cell);
        sample->inverse *= (float)(scale / fmax(1 + scale * kink_mass(as, c, cell), LEAST_KEPT));
        sample->medium = 0;
        sample->tag = TAG_MIXED | (fabs(scale - 1) > 0.02 ? TAG_JUMPS : 0);
    }
}

/* cell_stiffness, for a node whose cell may have moved. */
SETUP_FN double node_stiffness(const Assembly *as, const int node[3])
{
    const Geometry *g = &as->geometry;
    const uint32_t metal = node_metal(as, node);
    const double inverse = metal == NODE_CLEAR || metal == NODE_BLOCKED
                               ? g->most_inverse_eps
                               : 1 / g->media[metal].eps[0];
    double tensor[3][3] = {{inverse, 0, 0}, {0, inverse, 0}, {0, 0, inverse}};
    double m[FACES][FACES], inverse_mu[12];
    Hexahedron h;
    hexahedron_find(&h, as, node);
    hexahedron_matrix(&h, tensor, metal != NODE_CLEAR, m);
    for (int edge = 0; edge < 12; edge++) {
        int cell[3];
        const int component = 3 + node_box_edge(node, edge, cell);
        inverse_mu[edge] =
            component_moves(&g->grid, component) ? sample_at(as, component, cell).inverse : 0;
    }
    return cell_stiffness(&g->grid, node, m, inverse_mu);
}

/* Over the faces of the surface cells: finds the mass that each needs for the time step. If its
 * four cells share that in proportion to their stiffness, their mean is a bound for all. */
SETUP_FN void weigh_moved_face(const Assembly *as, int64_t index)
{
    const int c = (int)(index % 3), *cell = as->surface_cells[index / 3].cell;
    double mean = 0;
    const bool touches =
        component_moves(&as->geometry.grid, 3 + c) && face_touches_moved(as, c, cell);
    for (int n = 0; n < 8 && touches; n++) {
        int node[3];
        cell_corner(node, cell, n, 0);
        if (!(n >> c & 1))
            mean +=
                node_stiffness(as, node) * (node_is_moved(as, node) ? 1 : FILTER_STIFFENING) / 4;
    }
    as->moved[index / 3].mass[c] = (float)fmax(1.0, mean / MOST_STIFFNESS);
}

/* Over the same: adds that mass and tags the edges, which the passes before this one still read. */
SETUP_FN void finish_moved_sample(const Assembly *as, int64_t index)
{
    const MovedCell *moved = &as->moved[index / 3];
    const int c = (int)(index % 3);
    Sample *edge = &as->surface_cells[index / 3].sample[c], *face = edge + 3;
    face->inverse /= moved->mass[c];
    if (moved->reads[c] != NODE_BLOCKED)
        edge->tag = (edge->tag & TAG_MIXED) | TAG_JUMPS | moved->reads[c] << TAG_MEDIUM_SHIFT;
}

#endif
