/* The first half of assembly: finding the cells that are not plain bulk, called sites, and
 * measuring the geometry at each. Every function that takes an index is a pass (backend.h). */
#ifndef FDTD_PHYSICS_SITE_H
#define FDTD_PHYSICS_SITE_H

#include "physics/average.h"
#include "physics/kind.h"
#include "physics/triplets.h"

#define WORD_UNNUMBERED UINT32_MAX

/* In diagonals of a cell: how far off a surface can change a sample, and give a node its normal. */
#define SAMPLE_REACH 0.55
#define NODE_REACH 0.75
/* A component jumps at an interface once the square of the normal along it is above this. */
#define JUMP_ONSET 0.02
/* Edges are coupled only where the loss tangent, and the decay in one step, are below these. */
#define COUPLED_TANGENT 1.0
#define COUPLED_DECAY 0.2

typedef struct {
    uint32_t tag;
    float inverse, loss; /* 1/eps or 1/mu, and sigma dt / eps0, of a sample that is not pure */
    float line, face;    /* E only: the means of 1/eps along the edge and of eps across it */
    float speed2;        /* E only: at the middle of the edge */
} Sample;

typedef struct {
    int cell[3];
    float speed2;    /* at the centre of the cell */
    float normal[3]; /* at its node */
    bool coupled;
    Sample sample[COMPONENTS];
    NodeTensor tensor;
} Site;

/* The edges that a curved interface couples. The field arrays hold e for these; the sweep replaces
 * it by the curl of h, from which the list advances D and makes the next e. */
enum { MOST_COUPLINGS = 8 };

typedef struct {
    int64_t count;
    int64_t *offset;
    uint8_t *couplings; /* how many each edge has */
    uint32_t *other;    /* [coupling][edge] */
    void *weight;       /* [coupling][edge] */
    void *diagonal, *flux;
    void *carry; /* the next D, short of the curl; the same array as flux if nothing is lossy */
    void *loss;  /* [keep, gain, drag][edge]; null if nothing is lossy */
} Interfaces;

/* While a model is assembled, a site's word is material_count plus its number. */
typedef struct {
    Geometry geometry;
    Layout layout;
    Precision precision;
    int order;
    double centre_phase, top_phase; /* the band, in radians per step */
    uint32_t *words;
    uint32_t *row_start; /* sites before each row */
    Site *sites;
    int64_t site_count;
    uint32_t *edge_start; /* [component][site]: listed edges before this one */
    Interfaces interfaces;

    uint64_t *slot_key; /* a hash table of kinds */
    uint32_t *slot_site, slot_mask;
    uint32_t *site_slot, *kind_start;
    void *kinds;
    Tags *tags;
} Assembly;

CELL_FN uint32_t tag_medium(uint32_t tag)
{
    return tag >> TAG_MEDIUM_SHIFT;
}

/* The site of a cell, or null if it is bulk, in which case *material says of what. */
CELL_FN Site *site_at(const Assembly *as, const int cell[3], uint32_t *material)
{
    *material = as->words[CELL_OFFSET(as->layout, 0, cell)];
    const uint32_t materials = as->geometry.material_count;
    return *material < materials ? NULL : &as->sites[*material - materials];
}

CELL_FN Sample sample_of_bulk(const Geometry *g, int component, uint32_t material)
{
    const Medium *medium = &g->media[material];
    const uint32_t tag = material == MATERIAL_PEC
                             ? (uint32_t)TAG_DEAD
                             : medium->alike[component / 3] << TAG_MEDIUM_SHIFT;
    const float inverse = (float)(1 / (component < 3 ? medium->eps : medium->mu));
    const Sample sample = {tag,           inverse, (float)medium->loss, inverse, (float)medium->eps,
                           medium->speed2};
    return sample;
}

/* Any sample, also past the walls. A ghost is its original, so the two cannot disagree. */
SETUP_FN Sample sample_at(const Assembly *as, int component, const int at[3])
{
    int cell[3] = {at[0], at[1], at[2]};
    uint32_t material = MATERIAL_PEC;
    if (grid_fold(&as->geometry.grid, component, cell) != 0) {
        const Site *site = site_at(as, cell, &material);
        if (site)
            return site->sample[component];
    }
    return sample_of_bulk(&as->geometry, component, material);
}

CELL_FN Sample sample_beside(const Assembly *as, int component, const int at[3], int axis, int by)
{
    int cell[3];
    cell_step(cell, at, axis, by);
    return sample_at(as, component, cell);
}

/* Gives a cell its material, or marks it as a site. */
SETUP_FN void mark_cell(const Assembly *as, int64_t index)
{
    int cell[3];
    cell_from_index(as->layout.size, index, cell);
    double centre[3];
    bool at_wall = false;
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &as->geometry.grid.axis[a];
        int sign = 1;
        const int folded = axis_fold(axis, cell[a], 1, &sign);
        centre[a] = folded + 0.5;
        at_wall |= axis_on_metal_wall(axis, folded) || axis_on_metal_wall(axis, folded + 1);
        at_wall |= axis_on_metal_wall(axis, axis_fold(axis, cell[a], 0, &sign));
    }
    Nearby nearby;
    nearby_find(&nearby, &as->geometry, centre, as->geometry.reach);
    const bool bulk = nearby.count == 0 && (!at_wall || nearby.beneath == MATERIAL_PEC);
    as->words[CELL_OFFSET(as->layout, 0, cell)] = bulk ? nearby.beneath : WORD_UNNUMBERED;
}

CELL_FN uint32_t *row_words(const Assembly *as, int64_t row)
{
    const int rows = as->layout.size[1];
    return as->words + OFFSET(as->layout, 0, 0, row % rows, row / rows);
}

SETUP_FN void count_row(const Assembly *as, int64_t row)
{
    const uint32_t *words = row_words(as, row);
    uint32_t count = 0;
    for (int i = 0; i < as->layout.size[0]; i++)
        count += words[i] == WORD_UNNUMBERED;
    as->row_start[row] = count;
}

SETUP_FN void number_row(const Assembly *as, int64_t row)
{
    uint32_t *words = row_words(as, row), next = as->row_start[row];
    for (int i = 0; next < as->row_start[row + 1]; i++) {
        if (words[i] != WORD_UNNUMBERED)
            continue;
        cell_from_index(as->layout.size, row * as->layout.size[0] + i, as->sites[next].cell);
        words[i] = as->geometry.material_count + next++;
    }
}

/* 1/(eps mu) at a point; on an interface, the mean of both sides. */
SETUP_FN float speed2_at(const Nearby *nearby, const double point[3])
{
    double sum = 0;
    int count = 0;
    for (int corner = 0; corner < 8; corner++) {
        const uint32_t material = nearby_material_beside(nearby, point, corner, false);
        count += material != MATERIAL_PEC;
        sum += material != MATERIAL_PEC ? nearby->geometry->media[material].speed2 : 0;
    }
    return count ? (float)(sum / count) : nearby->geometry->media[MATERIAL_PEC].speed2;
}

/* With no coupling to its neighbours, a mixed sample is in series along the normal and in parallel
 * across it: 1/eps = n^2 <1/eps> + (1 - n^2) / <eps>, complex at the centre of the band. */
SETUP_FN Sample measure_sample(const Assembly *as, const Nearby *nearby, int component,
                               const double point[3])
{
    const Geometry *g = &as->geometry;
    const int field = component / 3, c = component % 3, p = (c + 1) % 3, q = (c + 2) % 3;
    if (field == FIELD_E && nearby_metal_corners(nearby, point, true) > 0)
        return sample_of_bulk(g, component, MATERIAL_PEC);

    double normal[3];
    nearby_normal(nearby, field, point, SAMPLE_REACH * g->diagonal, normal);
    const int steepest = fabs(normal[p]) >= fabs(normal[q]) ? p : q;
    Mean line = mean_over(nearby, field, as->centre_phase, point, c, -1);
    Mean face = mean_over(nearby, field, as->centre_phase, point, steepest, p + q - steepest);
    line = line.measure > 0 ? line : face;
    face = face.measure > 0 ? face : line;

    Sample sample =
        sample_of_bulk(g, component, line.measure > 0 ? line.medium : (uint32_t)MATERIAL_VACUUM);
    const double along = normal[c] * normal[c];
    sample.tag |= along > JUMP_ONSET ? TAG_JUMPS : 0;
    sample.speed2 = field == FIELD_E ? speed2_at(nearby, point) : 0;
    if (!line.mixed && !face.mixed && line.medium == face.medium)
        return sample;

    const Complex parallel = complex_inverse(face.direct);
    const Complex inverse = {along * line.inverse.re + (1 - along) * parallel.re,
                             along * line.inverse.im + (1 - along) * parallel.im};
    const Complex effective = complex_inverse(inverse);
    sample.tag = (sample.tag & TAG_JUMPS) | TAG_MIXED;
    sample.inverse = (float)(1 / effective.re);
    sample.loss = (float)fabs(effective.im * as->centre_phase);
    sample.line = (float)(1 / complex_inverse(line.inverse).re);
    sample.face = (float)face.direct.re;
    return sample;
}

/* Looks around a place in a site's cell, given in half cells from its node. */
CELL_FN void site_look(Nearby *nearby, const Geometry *g, const Site *site, const int halves[3],
                       double reach, double point[3])
{
    double index[3];
    for (int a = 0; a < 3; a++) {
        index[a] = site->cell[a] + 0.5 * halves[a];
        point[a] = axis_position(&g->grid.axis[a], index[a]);
    }
    nearby_find(nearby, g, index, reach * g->diagonal);
}

SETUP_FN void measure_site(const Assembly *as, int64_t index)
{
    const Geometry *g = &as->geometry;
    const int centre[3] = {1, 1, 1}, node[3] = {0, 0, 0};
    Site *site = &as->sites[index];
    Nearby nearby;
    double point[3], normal[3];
    for (int component = 0; component < COMPONENTS; component++) {
        const int halves[3] = {stagger(component, 0), stagger(component, 1), stagger(component, 2)};
        site_look(&nearby, g, site, halves, SAMPLE_REACH, point);
        site->sample[component] = nearby.count > 0 ? measure_sample(as, &nearby, component, point)
                                                   : sample_of_bulk(g, component, nearby.beneath);
    }
    site_look(&nearby, g, site, centre, SAMPLE_REACH / 10, point);
    site->speed2 = speed2_at(&nearby, point);
    site_look(&nearby, g, site, node, NODE_REACH, point);
    nearby_normal(&nearby, FIELD_E, point, NODE_REACH * g->diagonal, normal);
    for (int a = 0; a < 3; a++)
        site->normal[a] = (float)normal[a];
}

/* Couplings inside a PML can grow without bound, and a ghost's are never read. */
CELL_FN bool node_may_couple(const Grid *grid, const int node[3])
{
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &grid->axis[a];
        if (node[a] < axis->low + (axis->face[0] == FACE_PML) ||
            node[a] > axis->high - (axis->face[1] != FACE_PMC))
            return false;
    }
    return true;
}

SETUP_FN void couple_site(const Assembly *as, int64_t index)
{
    Site *site = &as->sites[index];
    double normal[3] = {site->normal[0], site->normal[1], site->normal[2]};
    const bool oblique = (normal[0] != 0) + (normal[1] != 0) + (normal[2] != 0) > 1;
    if (!oblique || !node_may_couple(&as->geometry.grid, site->cell))
        return;

    double line[3][2], face[3][2], least = INFINITY;
    uint32_t tags = 0;
    for (int c = 0; c < 3; c++)
        for (int side = 0; side < 2; side++) {
            const Sample edge = sample_beside(as, c, site->cell, c, -side);
            const double decay = (double)edge.loss * edge.inverse;
            if (decay > COUPLED_DECAY || decay > COUPLED_TANGENT * as->centre_phase)
                return;
            tags |= edge.tag;
            line[c][side] = edge.line;
            face[c][side] = edge.face;
            least = fmin(least, fmin(line[c][side], 1 / face[c][side]));
        }
    if (tags & TAG_DEAD || !(tags & TAG_MIXED))
        return;
    normalise(normal);
    node_tensor(normal, line, face, 0.7 * least, as->geometry.most_inverse_eps, &site->tensor);
    site->coupled = true;
}

#endif
