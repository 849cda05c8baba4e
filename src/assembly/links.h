/* Builds each cell's coefficient set, by deciding which links of the filter to keep.
 *
 * A link is a pair of neighbouring samples of one component, and the filter is a sum over links.
 * Both ends of a link use the same weight, so the filter is symmetric and energy is conserved. To
 * cut a link is to give it a weight of zero. The rules are:
 *   - A link that crosses metal is cut. One that ends on a sample that metal holds at zero is kept,
 *     which is image theory. So is one through the PEC wall behind a PML, so that the last cell
 *     there has the coefficients of the bulk.
 *   - An E link is kept if both ends lie wholly in one material and neither is a listed edge. In an
 *     inhomogeneous medium it is kept between close values of eps, and the filter L then acts as
 *     the mean of L / eps and (1 / eps) L.
 *   - Where a scene has flat weights (flat_interfaces.h), equal mixed samples of E are linked too.
 *   - An H link is kept across a change of eps. It is cut where mu changes, and at the surface of a
 *     good conductor or a lumped element.
 *   - A sample whose length or area metal changes has no links, except to an equal sample along a
 *     wire or a sharp edge. Nor has one that the subcell list reads.
 *   - In and on implicit cells, only the components along their axis have links, and only across
 * it. */
#ifndef FDTD_ASSEMBLY_LINKS_H
#define FDTD_ASSEMBLY_LINKS_H

#include "assembly/flat_mass.h"
#include "assembly/mixtures.h"
#include "assembly/pieces.h"

/* Whether the link from cell `low` to the next along axis a crosses the wall behind a PML. */
CELL_FN bool link_ends_pml(const Axis *axis, int component, int a, int low)
{
    return stagger(component, a) && ((low < axis->first && axis->face[0] == FACE_PML) ||
                                     (low + 1 == axis->last && axis->face[1] == FACE_PML));
}

CELL_FN bool edge_is_opaque(const Assembly *as, int c, const int at[3], int axis, int by)
{
    const Sample edge = sample_beside(as, c, at, axis, by);
    return sample_is_opaque(as, &edge);
}

/* Whether a sheet that splits cells crosses the link from the sample in cell `low` to the next. One
 * that passes between two opposite faces of a cell splits some of the other four, and one that
 * passes through a node meets the edges on both sides. */
SETUP_FN bool link_crosses_sheet(const Assembly *as, int component, const int low[3], int axis)
{
    if (axis_is_still(&as->geometry.grid.axis[axis]) || (component >= 3 && component != 3 + axis))
        return false;
    if (component < 3 && component != axis)
        return sample_is_subcell(as, 6 - component - axis, low);
    int count = 0;
    for (int n = 0; n < 2; n++) {
        int cell[3];
        cell_step(cell, low, axis, n);
        const SurfaceCell *holder = component < 3 ? surface_cell_of(as, axis, cell) : NULL;
        count += holder && holder->thin[axis];
    }
    for (int n = 0; n < 4 && component >= 3; n++) {
        const int c = (axis + 1 + n / 2) % 3;
        int side[3];
        cell_step(side, low, c, n % 2);
        if (sample_is_subcell(as, 3 + c, side))
            return true;
    }
    return count == 2;
}

/* Whether metal lies on the link from the sample in cell `low` to the next along the axis. */
SETUP_FN bool link_is_walled(const Assembly *as, int component, const int low[3], int axis)
{
    if (!stagger(component, axis) || axis_is_still(&as->geometry.grid.axis[axis]))
        return false;
    if (component >= 3) {
        const int c = 3 - component % 3 - axis;
        const Sample edge = sample_beside(as, c, low, axis, 1);
        const bool lumped = edge.tag & TAG_CUT && edge.open == 1;
        return edge.tag & TAG_DEAD || lumped ||
               (edge_is_opaque(as, c, low, axis, 1) &&
                !(edge_is_opaque(as, c, low, axis, 0) && edge_is_opaque(as, c, low, axis, 2)));
    }
    int node[3];
    cell_step(node, low, axis, 1);
    for (int c = 0; c < 3; c++)
        if (edge_is_dead(as, c, node, c, 0) || edge_is_dead(as, c, node, c, -1))
            return true;
    return false;
}

/* 1/(eps mu) in the middle of an H link: the centre of a cell, or the middle of an edge. */
SETUP_FN float link_speed2(const Assembly *as, int c, const int low[3], int axis)
{
    if (axis != c)
        return sample_beside(as, 3 - c - axis, low, axis, 1).speed2;
    int cell[3], sign = 1;
    for (int a = 0; a < 3; a++)
        cell[a] = axis_fold(&as->geometry.grid.axis[a], low[a], 1, &sign);
    uint32_t material;
    const SurfaceCell *surface_cell = surface_cell_at(as, cell, &material);
    return surface_cell ? surface_cell->speed2 : medium_speed2(&as->geometry.media[material]);
}

/* Whether the link between two pure samples of E is kept. */
CELL_FN bool samples_link(const Assembly *as, const Sample *a, const Sample *b)
{
    const Medium *m = &as->geometry.media[a->medium], *n = &as->geometry.media[b->medium];
    if (!m->inhomogeneous && !n->inhomogeneous)
        return tag_medium(a->tag) == tag_medium(b->tag);
    const float decay_a = a->loss * a->inverse, decay_b = b->loss * b->inverse;
    return m->pole_count + n->pole_count == 0 &&
           fabsf(a->inverse - b->inverse) <= SMOOTH_STEP * fminf(a->inverse, b->inverse) &&
           fabsf(decay_a - decay_b) <=
               2 * SMOOTH_STEP * fmaxf(decay_a, decay_b) + 1e-4 * as->centre_phase;
}

/* Along an invariant axis a sample's neighbour is itself, but for a Bloch phase, so the link is
 * symmetric even at an interface. Without it the interface would carry a slanted wave at the speed
 * of order 2, which near grazing incidence changes the reflection. An edge that may be coupled to
 * others is left alone. A plane wave's 1D grid must keep just the links that the scene's does. */
CELL_FN bool link_joins_mixed_self(const Grid *grid, int axis, const Sample *own)
{
    int dimensions = grid_dimensions(grid);
    for (int a = 0; a < 3; a++)
        dimensions += grid->axis[a].collapsed;
    return grid->axis[axis].invariant && !grid->axis[axis].collapsed && !tag_is_pure(own->tag) &&
           !(own->tag & TAG_CUT) && (!(own->tag & TAG_LISTED) || dimensions == 1);
}

/* Whether the last rule above keeps the link between two samples. */
CELL_FN bool metal_spares_link(const Sample *own, const Sample *other)
{
    return !((own->tag | other->tag) & TAG_CUT) ||
           (!((own->tag | other->tag) & (TAG_DEAD | TAG_JUMPS)) && own->open == other->open &&
            own->open > 1 && own->resistance == other->resistance);
}

CELL_FN bool sample_is_bare(const Assembly *as, int component, const int cell[3])
{
    const SurfaceCell *surface_cell =
        as->splits || as->wire_edges ? surface_cell_of(as, component, cell) : NULL;
    return surface_cell && surface_cell->bare[component];
}

/* Sets a live sample's keep, gain and poles, and the filter's central weight from those of its
 * links. The poles' currents take the medium's own gain, also at an edge that metal cuts. */
SETUP_FN void rule_finish(const Assembly *as, ExactSet *set, int component, const Sample *sample)
{
    ExactRule *rule = &set->rule[component / 3];
    const int c = component % 3;
    double *weight = rule->weight[c];
    weight[WEIGHT_SELF] =
        grid_has_spacings(&as->geometry.grid)
            ? 1
            : 1 - ((weight[1] + weight[2]) + (weight[3] + weight[4]) + (weight[5] + weight[6]));
    if (sample->tag & TAG_LISTED) {
        rule->gain[c] = sample->open;
        return;
    }
    const Medium *medium = &as->geometry.media[sample->medium];
    const bool exact = tag_is_pure(sample->tag) && !(component < 3 && medium->inhomogeneous);
    if (component < 3) {
        update_coefficients(exact ? medium->eps[c] : 1 / (double)sample->inverse,
                            exact ? medium->loss[c] : sample->loss, medium->instant, medium->lag,
                            &rule->keep[c], &rule->gain[c]);
        if (tag_is_pure(sample->tag))
            set_add_poles(set, c, medium, rule->gain[c]);
        rule->gain[c] *= sample->open;
    } else {
        const double inverse = (exact ? 1 / medium->mu[c] : sample->inverse) / sample->open;
        rule->keep[c] = exp(-sample->resistance * inverse);
        rule->gain[c] = -inverse * decay_gain(sample->resistance * inverse);
    }
}

/* Gives a link its weight times `scale`. Returns the change that the scale made, which the caller
 * adds to the central weight so that the scale does not reach it. */
SETUP_FN double keep_link(const Assembly *as, ExactSet *set, int component, int link, float speed2,
                          double scale)
{
    const Grid *grid = &as->geometry.grid;
    const int c = component % 3, axis = link / 2;
    const double weight =
        as->order == 4 ? link_weight(grid, axis, axis == c, speed2, as->top_phase) : 0;
    set->rule[component / 3].weight[c][1 + link] = weight * scale;
    if (weight != 0 && grid_has_spacings(grid))
        set->rate[component][1 + link] = (float)(speed2 * scale);
    return weight * scale - weight;
}

CELL_FN void set_clear(ExactSet *set)
{
    memset(set, 0, sizeof *set);
    for (int component = 0; component < COMPONENTS; component++)
        set->tags.sample[component] = TAG_DEAD;
}

SETUP_FN void set_of_material(const Assembly *as, uint32_t material, ExactSet *set)
{
    set_clear(set);
    for (int component = 0; component < COMPONENTS && material != MATERIAL_PEC; component++) {
        const Sample sample = sample_of_bulk(&as->geometry, component, material);
        const Medium *medium = &as->geometry.media[material];
        for (int link = 0; link < 6; link++) {
            const int c = component % 3, axis = link / 2;
            keep_link(as, set, component, link,
                      component < 3 ? medium->speed2[c]
                      : axis == c   ? medium_speed2(medium)
                                    : medium->speed2[3 - c - axis],
                      1);
        }
        rule_finish(as, set, component, &sample);
        set->tags.sample[component] = sample.tag;
    }
}

/* Keeps a link of an E sample that lies wholly in one medium, if the rules allow. Returns as
 * keep_link. */
CELL_FN double electric_link(const Assembly *as, ExactSet *set, int c, int link, const Sample *own,
                             const Sample *other)
{
    const Medium *media = as->geometry.media;
    other = other->tag & TAG_DEAD ? own : other;
    if (!tag_is_pure(other->tag) || !samples_link(as, own, other))
        return 0;
    if (!media[own->medium].inhomogeneous && !media[other->medium].inhomogeneous)
        return keep_link(as, set, c, link, media[own->medium].speed2[c], 1);
    return keep_link(as, set, c, link, (own->speed2 + other->speed2) / 2,
                     (1 + (double)own->inverse / other->inverse) / 2);
}

/* Whether two edges lie along a flat interface, and have the same mean of eps at every frequency.
 * The damping of a PML may differ, as it does between pure samples. */
SETUP_FN bool edges_mix_alike(const Assembly *as, int c, const int cell[3], const int there[3])
{
    const Sample a = sample_at(as, c, cell), b = sample_at(as, c, there);
    const uint32_t flags = TAG_MIXED | TAG_JUMPS | TAG_LISTED | TAG_CUT;
    const bool alike = (a.tag & flags) == TAG_MIXED && (b.tag & flags) == TAG_MIXED &&
                       fabsf(a.face - b.face) < 1e-6F * a.face && !sample_is_opaque(as, &a) &&
                       !sample_is_opaque(as, &b);
    if (!alike || !as->mixtures)
        return alike && fabsf(a.loss - b.loss) <= 1e-6F * a.loss;
    const Medium *media = as->geometry.media;
    const EdgeMixture own = mixture_at(as, c, cell), other = mixture_at(as, c, there);
    for (int n = 0; n < 2; n++)
        if (media[own.medium[n]].alike[FIELD_E] != media[other.medium[n]].alike[FIELD_E] ||
            fabsf(own.face[n] - other.face[n]) > 1e-6F)
            return false;
    return true;
}

/* Applies the weights of flat faces and corners to a link that no metal cuts. Returns whether the
 * link is then done with, and otherwise leaves it to the usual rules and flat_link_finish. */
SETUP_FN bool flat_link_decide(const Assembly *as, ExactSet *set, int c, int link,
                               const Sample *own, const FlatTerms *terms, const int cell[3],
                               const int there[3])
{
    const Sample other = sample_at(as, c, there);
    const bool wall = other.tag & TAG_DEAD;
    const FlatTerms far = wall ? *terms : flat_terms_at(as, c, there);
    if ((terms->cut | far.cut) >> link / 2 & 1)
        return true;
    if (tag_is_pure(own->tag) && (wall || tag_is_pure(other.tag)))
        return false;
    const bool alike = wall || (fabsf(own->inverse - other.inverse) < 1e-6F * own->inverse &&
                                !((own->tag ^ other.tag) & TAG_MIXED));
    if (alike && terms_are_alike(terms, &far))
        keep_link(as, set, c, link, terms->inverse, 1);
    else if (terms->inverse + far.inverse == 0 && edges_mix_alike(as, c, cell, wall ? cell : there))
        keep_link(as, set, c, link, (own->speed2 + (wall ? own->speed2 : other.speed2)) / 2, 1);
    return true;
}

SETUP_FN void flat_link_finish(const Assembly *as, ExactSet *set, int component, int link,
                               const FlatTerms *terms, const int there[3])
{
    double *weight = &set->rule[component / 3].weight[component % 3][1 + link];
    if (*weight == 0)
        return;
    const FlatTerms far =
        tag_at(as, component, there) & TAG_DEAD ? *terms : flat_terms_at(as, component, there);
    const double scale = (double)terms->linked * far.linked / far.gain;
    *weight = (*weight + terms_link(terms, &far, link / 2)) * scale;
    set->rate[component][1 + link] *= (float)scale;
}

/* On a graded grid, applies the cell's own spacings to its weights now, so that the sweep need not:
 * see WEIGHT_FINAL. */
SETUP_FN void set_make_final(const Grid *grid, const int cell[3], ExactSet *set)
{
    for (int component = 0; component < COMPONENTS; component++) {
        double *weight = set->rule[component / 3].weight[component % 3];
        for (int link = 0; link < 6; link++) {
            const int a = link / 2;
            double share, timing;
            link_spacing(grid, a,
                         cell[a] % axis_extent(&grid->axis[a]) + 0.5 * stagger(component, a),
                         link % 2, &share, &timing);
            weight[1 + link] = weight[1 + link] * share + set->rate[component][1 + link] * timing;
            weight[WEIGHT_SELF] -= weight[1 + link];
        }
        weight[WEIGHT_FINAL] = 1;
    }
}

/* Applies the last rule above. */
SETUP_FN void link_among_implicit(const Grid *grid, ExactSet *set, int component, const int cell[3])
{
    const int w = grid_implicit_axis(grid), c = component % 3;
    const bool own = sample_is_implicit(grid, component, cell);
    for (int link = 0; link < 6 && w >= 0; link++) {
        int there[3];
        cell_step(there, cell, link / 2, 2 * (link % 2) - 1);
        if (!own && !sample_is_implicit(grid, component, there))
            continue;
        const float scale = c == w && link / 2 != w ? (float)IMPLICIT_FILTER : 0;
        set->rule[component / 3].weight[c][1 + link] *= scale;
        set->rate[component][1 + link] *= scale;
    }
}

SETUP_FN void set_of_cell(const Assembly *as, const SurfaceCell *surface_cell, ExactSet *set)
{
    const int *cell = surface_cell->cell;
    uint32_t tags = 0;
    set_clear(set);
    for (int component = 0; component < COMPONENTS; component++) {
        const int c = component % 3;
        const Sample own = live_sample(as, component, cell);
        set->tags.sample[component] = own.tag & (TAG_DEAD | TAG_CUT | TAG_JUMPS);
        if (own.tag & TAG_DEAD)
            continue;
        ExactRule *rule = &set->rule[component / 3];
        const FlatTerms terms = flat_terms_at(as, component, cell);
        uint32_t tag = own.tag | (terms.inverse > 0 ? TAG_WEIGHTED : 0);
        double excess = terms.own;
        for (int link = 0; link < 6; link++) {
            const int axis = link / 2, side = link % 2;
            int low[3], there[3];
            cell_step(low, cell, axis, side - 1);
            cell_step(there, cell, axis, 2 * side - 1);
            if (link_ends_pml(&as->geometry.grid.axis[axis], component, axis, low[axis])) {
                /* It takes the weight of the link before it. */
                low[axis] -= 2 * side - 1;
            } else if (as->splits && link_crosses_sheet(as, component, low, axis)) {
                /* Image theory does not hold for a sheet between samples, so sampling stops here.
                 */
                tag |= TAG_WALL(axis, side) | TAG_CUT | TAG_JUMPS;
                continue;
            } else if (link_is_walled(as, component, low, axis)) {
                tag |= TAG_WALL(axis, side);
                continue;
            }
            if (component < 3 && link_joins_mixed_self(&as->geometry.grid, axis, &own))
                keep_link(as, set, component, link, own.speed2, 1);
            if (component < 3 && as->geometry.grid.flat_weights &&
                flat_link_decide(as, set, c, link, &own, &terms, cell, there))
                continue;
            if (!tag_is_pure(own.tag))
                continue;
            const Sample other = live_sample(as, component, there);
            if (!metal_spares_link(&own, &other) || sample_is_bare(as, component, cell) ||
                sample_is_bare(as, component, there))
                continue;
            if (component < 3)
                excess += electric_link(as, set, c, link, &own, &other);
            else if (other.tag & TAG_DEAD || other.medium == own.medium)
                keep_link(as, set, component, link, link_speed2(as, c, low, axis), 1);
        }
        for (int link = 0; link < 6 && as->flat_terms; link++) {
            int there[3];
            cell_step(there, cell, link / 2, 2 * (link % 2) - 1);
            flat_link_finish(as, set, component, link, &terms, there);
        }
        link_among_implicit(&as->geometry.grid, set, component, cell);
        rule_finish(as, set, component, &own);
        if (component < 3)
            set_of_mixture(as, set, c, cell, &own);
        rule->gain[c] *= terms.gain;
        rule->weight[c][WEIGHT_SELF] += excess;
        set->tags.sample[component] = tag;
        tags |= tag;
    }
    /* A cell at or beside a listed edge is on a curved surface, so its coefficient set is unlikely
     * to be shared, and may as well hold the final weights. */
    for (int n = 0; n < 18 && grid_has_spacings(&as->geometry.grid); n++)
        tags |= tag_beside(as, n % 3, cell, n / 3 % 3, n / 9 ? 1 : -1) & TAG_LISTED;
    if (grid_has_spacings(&as->geometry.grid) && tags & TAG_LISTED)
        set_make_final(&as->geometry.grid, cell, set);
}

#endif
