/* Subpixel smoothing (Farjadpour et al., 2006): the passes of assembly that average the materials
 * around each sample of a surface cell, and couple the edges at its node. */
#ifndef FDTD_ASSEMBLY_MEASURE_H
#define FDTD_ASSEMBLY_MEASURE_H

#include "assembly/find_flat.h"
#include "assembly/mixtures.h"
#include "assembly/moved_corners.h"
#include "geometry/caps.h"
#include "geometry/metal.h"

/* How far to search for surfaces, in diagonals of a cell: around a sample, and around a node for
 * its normal. */
#define SAMPLE_REACH 0.55
#define NODE_REACH 0.75
/* A component counts as discontinuous at an interface if the square of the normal along it exceeds
 * this. */
#define JUMP_ONSET 0.02
/* Edges are coupled only where the loss tangent, and the decay in one step, are below these. */
#define COUPLED_TANGENT 1.0
#define COUPLED_DECAY 0.2

/* 1/(eps mu) at a point, for component c, or for the fastest component if c is -1. On an interface
 * it is the mean of the sides. */
SETUP_FN float speed2_at(const Nearby *nearby, const double point[3], int c)
{
    const Medium *media = nearby->geometry->media;
    double sum = 0, value[2];
    if (nearby_smooth(nearby, point, value))
        return (float)(1 / value[0]);
    int count = 0;
    for (int corner = 0; corner < 8; corner++) {
        const Matter matter = nearby_matter_beside(nearby, point, corner, 1);
        const Medium *medium = &media[matter.material];
        if (matter.material == MATERIAL_PEC)
            continue;
        matter_values(nearby, &matter, 0, value);
        sum += medium->inhomogeneous ? 1 / value[0]
               : c < 0               ? medium_speed2(medium)
                                     : medium->speed2[c];
        count++;
    }
    return count ? (float)(sum / count) : media[MATERIAL_PEC].speed2[0];
}

CELL_FN Sample sample_of_inhomogeneous(uint32_t medium, const double value[2])
{
    const float inverse = (float)(1 / value[0]);
    const Sample sample = {medium << TAG_MEDIUM_SHIFT,
                           medium,
                           inverse,
                           (float)value[1],
                           inverse,
                           (float)value[0],
                           inverse,
                           1,
                           0,
                           0,
                           0,
                           {0, 0},
                           0};
    return sample;
}

/* Whether the search found only one body, and the point is deep inside that. */
CELL_FN bool nearby_is_alone(const Nearby *nearby, const double point[3])
{
    double normal[3];
    return nearby->count == 1 &&
           shape_distance(&nearby_body(nearby, 0)->shape, point, normal) < -nearby->radius;
}

/* A sample's effective eps or mu, without coupling to other components. The media are in series
 * along the normal and in parallel across it: 1/eps = n^2 <1/eps> + (1 - n^2) / <eps>, where n is
 * the normal's component along the sample, and eps is complex at the centre of the band. */
SETUP_FN Sample measure_sample(const Assembly *as, const Nearby *nearby, int component,
                               const double point[3], EdgeMixture *mixture)
{
    const Geometry *g = &as->geometry;
    const int field = component / 3, c = component % 3, p = (c + 1) % 3, q = (c + 2) % 3;
    double normal[3], value[2];
    const uint32_t smooth = nearby_smooth(nearby, point, value);
    if (smooth && nearby_is_alone(nearby, point))
        return field == FIELD_E ? sample_of_inhomogeneous(smooth, value)
                                : sample_of_bulk(g, component, smooth);

    nearby_normal(nearby, field, point, nearby->radius, normal);
    const bool jumps = normal[c] * normal[c] > JUMP_ONSET;
    const int rim = field == FIELD_E ? nearby_rim(nearby, point, normal) : -1;
    const int steepest = fabs(normal[p]) >= fabs(normal[q]) ? p : q, other = p + q - steepest;
    Mean line = rim >= 0 && rim != c
                    ? mean_over_layers(nearby, c, as->centre_phase, point, rim, c, -1)
                    : mean_over(nearby, component, as->centre_phase, point, c, -1);
    Mean face = rim == component
                    ? mean_over_layers(nearby, c, as->centre_phase, point, c, steepest, other)
                    : mean_over(nearby, component, as->centre_phase, point, steepest, other);
    line = line.measure > 0 ? line : face;
    face = face.measure > 0 ? face : line;
    const uint32_t inhomogeneous = MAX(line.inhomogeneous, face.inhomogeneous);
    if (inhomogeneous && !line.dispersive && !face.dispersive &&
        fmax(line.most, face.most) < (1 + SMOOTH_STEP) * fmin(line.least, face.least)) {
        const double mean[2] = {face.direct.re, face.direct.im * as->centre_phase};
        return sample_of_inhomogeneous(inhomogeneous, smooth ? value : mean);
    }

    Sample sample =
        sample_of_bulk(g, component, line.measure > 0 ? line.medium : (uint32_t)MATERIAL_VACUUM);
    /* On implicit cells the sides of dielectrics lie on planes, so no edge crosses one. */
    const int w = grid_implicit_axis(&g->grid);
    const int node = w < 0 ? 0 : (int)round(axis_locate(&g->grid.axis[w], point[w]));
    const bool lined =
        field == FIELD_E && w >= 0 && c != w && any_is_implicit(&g->grid.axis[w], node - 1, node);
    const double along = lined ? 0 : normal[c] * normal[c];
    sample.tag |= !lined && (jumps || along > JUMP_ONSET || rim == component) ? TAG_JUMPS : 0;
    sample.speed2 = field == FIELD_E ? speed2_at(nearby, point, c) : 0;
    if (!inhomogeneous && !line.mixed && !face.mixed && line.medium == face.medium)
        return sample;

    const Complex parallel = complex_inverse(face.direct);
    const Complex inverse = {along * line.inverse.re + (1 - along) * parallel.re,
                             along * line.inverse.im + (1 - along) * parallel.im};
    const Complex effective = complex_inverse(inverse);
    sample.tag = (sample.tag & TAG_JUMPS) | TAG_MIXED;
    sample.medium = 0;
    sample.inverse = (float)(1 / effective.re);
    sample.loss = (float)fabs(effective.im * as->centre_phase);
    sample.line = (float)(1 / complex_inverse(line.inverse).re);
    sample.face = (float)face.direct.re;
    if (mixture)
        *mixture = mixture_of_means(&line, &face, along, g->media);
    return sample;
}

/* As measure_sample, for an edge that metal may cut or close. */
SETUP_FN Sample measure_beside_metal(const Assembly *as, const Nearby *nearby, int c,
                                     const double point[3], EdgeMixture *mixture, bool *thin)
{
    bool whole;
    const double open = edge_open(nearby, point, c, &whole, thin);
    Sample sample = open > 0 ? measure_sample(as, nearby, c, point, mixture)
                             : sample_of_bulk(&as->geometry, c, MATERIAL_PEC);
    if (open > 0 ? open < 1 : !whole && nearby_is_buried(nearby, point))
        sample.tag |= TAG_CUT | TAG_JUMPS;
    sample.open = (float)open;
    const Body *metal = open > 0 ? NULL : nearby_matter(nearby, point).body;
    if (metal && metal->shape.type == SHAPE_BOX) {
        sample.radius = (float)metal->shape.radius;
        sample.detour = metal->detour;
    }
    const Body *foil = open > 0 ? NULL : nearby_foil(nearby, point);
    sample.foil = foil ? (uint32_t)(foil - as->geometry.bodies) + 1 : 0;
    const bool within = metal && metal->material == MATERIAL_PEC;
    sample.resistance = within ? metal->resistance : open < 1 ? nearby->resistance : 0;
    sample.skin = within ? metal->skin : nearby->skin;
    return sample;
}

CELL_FN void surface_cell_look(Nearby *nearby, const Geometry *g, const SurfaceCell *surface_cell,
                               const int halves[3], double reach, double point[3])
{
    node_look(nearby, g, surface_cell->cell, halves, reach, point);
}

/* Over the surface cells: measures the six samples, and the normal at the node. */
SETUP_FN void measure_surface_cell(const Assembly *as, int64_t index)
{
    const Geometry *g = &as->geometry;
    const int centre[3] = {1, 1, 1}, node[3] = {0, 0, 0};
    SurfaceCell *surface_cell = &as->surface_cells[index];
    Nearby nearby;
    double point[3], normal[3];
    for (int component = 0; component < COMPONENTS; component++) {
        const int halves[3] = {stagger(component, 0), stagger(component, 1), stagger(component, 2)};
        surface_cell_look(&nearby, g, surface_cell, halves, SAMPLE_REACH, point);
        EdgeMixture *mixture =
            as->mixtures && component < 3 ? &as->mixtures[3 * index + component] : NULL;
        if (component < 3 && nearby_may_hold_metal(&nearby))
            surface_cell->sample[component] = measure_beside_metal(
                as, &nearby, component, point, mixture, &surface_cell->thin[component]);
        else if (nearby.count > 0)
            surface_cell->sample[component] =
                measure_sample(as, &nearby, component, point, mixture);
        else
            surface_cell->sample[component] =
                sample_of_bulk(g, component, nearby_medium(&nearby, nearby.beneath));
    }
    surface_cell_look(&nearby, g, surface_cell, centre, SAMPLE_REACH / 10, point);
    surface_cell->speed2 = speed2_at(&nearby, point, -1);
    surface_cell_look(&nearby, g, surface_cell, node, NODE_REACH, point);
    double value[2];
    if (nearby_smooth(&nearby, point, value) && nearby_is_alone(&nearby, point))
        return;
    node_normal(&nearby, point, normal);
    for (int a = 0; a < 3; a++)
        surface_cell->normal[a] = (float)normal[a];
}

/* Over the lumped edges: an element replaces any metal on its edge, and the medium there has no
 * poles. */
SETUP_FN void open_lumped(const Assembly *as, int64_t index)
{
    const LumpedEdge *edge = &as->lumped.edges[index];
    const int c = edge->component, halves[3] = {c == 0, c == 1, c == 2};
    uint32_t material;
    SurfaceCell *surface_cell = surface_cell_at(as, edge->cell, &material);
    if (!surface_cell)
        return;
    Nearby nearby;
    double point[3];
    surface_cell_look(&nearby, &as->geometry, surface_cell, halves, SAMPLE_REACH, point);
    Sample sample = measure_sample(as, &nearby, c, point, NULL);
    sample.tag = TAG_MIXED | TAG_CUT;
    sample.medium = 0;
    sample.radius = edge->radius;
    surface_cell->sample[c] = sample;
    surface_cell->thin[c] = false;
    if (as->mixtures)
        memset(&as->mixtures[3 * (surface_cell - as->surface_cells) + c], 0, sizeof(EdgeMixture));
}

/* Edges are not coupled inside a PML, where the fields could then grow without bound; nor at a
 * ghost node, whose couplings are never read; nor on a Bloch face, where they would need its
 * phase. */
CELL_FN bool node_may_couple(const Grid *grid, const int node[3])
{
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &grid->axis[a];
        if (node[a] <
                axis->low + (axis->face[0] == FACE_PML || (axis->bloch && !axis->invariant)) ||
            node[a] > axis->high - (axis->face[1] != FACE_PMC))
            return false;
    }
    return !node_nears_implicit(grid, node, 1);
}

/* Over the surface cells: where the normal is oblique to the axes, builds the node's inverse
 * permittivity tensor (subpixel_tensor.h, or subpixel_dispersive.h if a medium there is
 * dispersive). */
SETUP_FN void couple_surface_cell(const Assembly *as, int64_t index)
{
    SurfaceCell *surface_cell = &as->surface_cells[index];
    double normal[3] = {surface_cell->normal[0], surface_cell->normal[1], surface_cell->normal[2]};
    if (!surface_cell_is_oblique(surface_cell) ||
        !node_may_couple(&as->geometry.grid, surface_cell->cell) ||
        node_is_moved(as, surface_cell->cell))
        return;

    NodeMeans means;
    uint32_t tags = 0;
    bool lossy = false;
    for (int c = 0; c < 3; c++)
        for (int side = 0; side < 2; side++) {
            const Sample edge = sample_beside(as, c, surface_cell->cell, c, -side);
            const double decay = (double)edge.loss * edge.inverse;
            lossy |= decay > COUPLED_DECAY || decay > COUPLED_TANGENT * as->centre_phase;
            int cell[3];
            cell_step(cell, surface_cell->cell, c, -side);
            /* A body that is longer than a period need not meet itself across the faces, and an
             * edge there may be in the bulk, which cannot be listed. */
            if (!surface_cell_of(as, c, cell))
                return;
            tags |= edge.tag | (flat_terms_at(as, c, cell).inverse > 0 ? TAG_WEIGHTED : 0);
            means.line[c][side] = edge.line;
            means.face[c][side] = edge.face;
        }
    if (tags & (TAG_DEAD | TAG_CUT | TAG_WEIGHTED) || !(tags & TAG_MIXED))
        return;
    Junction junction;
    if (as->mixtures && junction_find(&junction, as, surface_cell)) {
        surface_cell->coupled = surface_cell->dispersive =
            !node_is_among_close_voxels(as, surface_cell->cell) &&
            junction_couple(&junction, as, &surface_cell->tensor);
        return;
    }
    if (lossy)
        return;
    normalise(normal);
    for (int triplet = 0; triplet < 8; triplet++) {
        double m[3][3];
        triplet_of_node(normal, &means, triplet, as->geometry.most_inverse_eps, m);
        tensor_add(&surface_cell->tensor, normal, triplet, m);
    }
    surface_cell->coupled = true;
}

#endif
