/* A correction to subpixel smoothing, for E along flat interfaces that are normal to an axis.
 *
 * With the mean of eps in each cell, the sum of eps E^2 over samples falls short of the integral by
 * [eps] E E' (1/8 - t^2) at each interface. Here [eps] is the jump in eps, E' the derivative of E
 * along the normal, and t the distance in cells from the interface to the nearest sample. To make
 * it up, each layer moves (1/8 - t^2) / 2 of a cell of itself inwards from that sample to the next.
 * That is of third order between thick layers. The two moves of a film that is thinner than a cell
 * are taken together, and share it between two samples so that its centre stays where it is drawn.
 * What moves is a layer's excess over the least eps there, with its loss and its poles. No sample
 * gives more than it has, so all stay passive. At a rim (geometry/caps.h) each layer is the mixture
 * that the dual face meets in it. */
#ifndef FDTD_ASSEMBLY_SUBPIXEL_PLANAR_H
#define FDTD_ASSEMBLY_SUBPIXEL_PLANAR_H

#include "assembly/find_flat.h"
#include "geometry/caps.h"

CELL_FN bool edge_is_oblique(const Assembly *as, int c, const int cell[3])
{
    for (int side = 0; side < 2; side++) {
        int node[3], sign = 1;
        for (int a = 0; a < 3; a++)
            node[a] = axis_fold(&as->geometry.grid.axis[a], cell[a] + (a == c) * side, 0, &sign);
        uint32_t material;
        const SurfaceCell *surface_cell = surface_cell_at(as, node, &material);
        if (surface_cell && surface_cell_is_oblique(surface_cell))
            return true;
    }
    return false;
}

enum { MOST_STRATA = 8 };
/* A dielectric's poles would make more edges dispersive, and so it stays where it is if its excess
 * is under this part of the greatest. */
#define SLIGHT_EXCESS 0.125

/* The layers along an axis through two neighbouring samples and their cells. */
typedef struct {
    Nearby nearby;
    double point[3], sample[2], bound[3];
    int count;
    Mean layer[MOST_STRATA];
    double face[MOST_STRATA + 1];
} Strata;

/* From the sample in `cell` to the next. */
SETUP_FN void strata_look(Strata *s, const Geometry *g, int c, const int cell[3], int axis)
{
    const Axis *along = &g->grid.axis[axis];
    double index[3];
    for (int a = 0; a < 3; a++) {
        index[a] = cell[a] + (a == c || a == axis ? 0.5 : 0);
        s->point[a] = axis_confine(&g->grid.axis[a], axis_position(&g->grid.axis[a], index[a]));
    }
    for (int n = 0; n < 3; n++)
        s->bound[n] = axis_confine(along, axis_bound(along, cell[axis] + n - 0.5));
    for (int n = 0; n < 2; n++)
        s->sample[n] = axis_position(along, cell[axis] + n);
    nearby_find(&s->nearby, g, index, 1.1);
}

/* Adds a layer, or lengthens the last if that is alike. Returns false if there is no room. */
CELL_FN bool strata_add(Strata *s, const Mean *layer, double to)
{
    const Mean *last = &s->layer[MAX(s->count - 1, 0)];
    if (s->count == 0 || last->medium != layer->medium || last->mixed != layer->mixed ||
        fabs(last->direct.re - layer->direct.re) +
                fabs(last->blend.share[0] - layer->blend.share[0]) >
            1e-6) {
        if (s->count == MOST_STRATA)
            return false;
        s->layer[s->count++] = *layer;
    }
    s->face[s->count] = to;
    return true;
}

/* Finds the layers that the line through the samples meets. Returns false if they are not plain. */
SETUP_FN bool strata_on_line(Strata *s, const Assembly *as, int c, int axis)
{
    double point[3] = {s->point[0], s->point[1], s->point[2]};
    s->count = 0;
    s->face[0] = point[axis] = s->bound[0];
    while (point[axis] < s->bound[2] - TIE) {
        Matter matter;
        point[axis] += nearby_stretch(&s->nearby, point, axis, s->bound[2], &matter);
        Mean layer = mean_of_nothing(c, as->centre_phase);
        mean_add(&layer, &s->nearby, &matter, 1);
        if (layer.measure == 0 || layer.inhomogeneous || !strata_add(s, &layer, point[axis]))
            return false;
    }
    return s->count > 1;
}

/* Finds those across the dual faces. Returns false if the samples are not at a rim. */
SETUP_FN bool strata_at_rim(Strata *s, const Assembly *as, int c, int axis)
{
    double point[3] = {s->point[0], s->point[1], s->point[2]}, normal[3];
    if (nearby_extrusion(&s->nearby) != axis ||
        next_bound(&s->nearby, axis, s->bound[0], s->bound[2]) == s->bound[2] ||
        !layers_normal(&s->nearby, axis, point, s->bound[0], s->bound[2], normal))
        return false;
    s->count = 0;
    s->face[0] = s->bound[0];
    while (s->face[s->count] < s->bound[2]) {
        const double to = next_bound(&s->nearby, axis, s->face[s->count], s->bound[2]);
        point[axis] = (s->face[s->count] + to) / 2;
        const Mean layer = mean_over(&s->nearby, c, as->centre_phase, point, 3 - c - axis, -1);
        if (!strata_add(s, &layer, to))
            return false;
    }
    return s->count > 1;
}

/* Whether the layers fill the whole dual face of one of their two samples, which is in `cell`. */
SETUP_FN bool strata_fill_face(const Strata *s, const Assembly *as, int c, const int cell[3],
                               int which)
{
    const double low = s->bound[which], high = s->bound[which + 1];
    const Sample sample = sample_at(as, c, cell);
    double eps = sample.face + sample.loss, memory = 0;
    if (as->mixtures) {
        const EdgeMixture mixture = mixture_at(as, c, cell);
        memory = mixture.crowded ? INFINITY : mixture.face[0] + mixture.face[1];
    }
    for (int n = 0; n < s->count; n++) {
        const Medium *m = &as->geometry.media[s->layer[n].medium];
        const double share =
            (clamp(s->face[n + 1], low, high) - clamp(s->face[n], low, high)) / (high - low);
        eps -= share * (m->eps[c] + m->loss[c]);
        memory -= as->mixtures && medium_has_memory(m) ? share : 0;
    }
    return fabs(eps) < 1e-4 * sample.face && fabs(memory) < 1e-4;
}

/* The thickness of layer n that moves from the first sample to the second. */
CELL_FN double strata_moved(const Strata *s, int n)
{
    const double pitch = s->sample[1] - s->sample[0], tie = 1e-6 * pitch;
    const double low = s->face[n], high = s->face[n + 1];
    const bool starts = low > s->bound[0] + tie, ends = high < s->bound[2] - tie;
    if (low < s->bound[1] + tie && high > s->bound[1] - tie) {
        const double t[2] = {(low - s->sample[0]) / pitch, (high - s->sample[1]) / pitch};
        return pitch * (starts * (0.125 - t[0] * t[0]) - ends * (0.125 - t[1] * t[1])) / 2;
    }
    const int which = low > s->bound[1];
    const double moved = (high - low) * ((low + high) / 2 - s->sample[which]) / pitch;
    return starts && ends && (moved < 0) == which ? moved : 0;
}

/* Whether an edge has room for a medium with memory, whatever else its neighbours pass to it. */
SETUP_FN bool edge_has_room(const Assembly *as, int c, const int cell[3], int axis, uint32_t medium)
{
    Makeup makeup = {{0, 0}, {0, 0}, false};
    for (int by = -1; by <= 1 && as->mixtures; by++) {
        int at[3];
        cell_step(at, cell, axis, by);
        if (tag_at(as, c, at) & TAG_DEAD)
            continue;
        const EdgeMixture mixture = mixture_at(as, c, at);
        for (int n = 0; n < 2 && mixture.medium[n]; n++) {
            if (by == 0 && mixture.medium[n] == medium)
                return true;
            makeup_add(&makeup, mixture.medium[n], 0);
        }
    }
    return !makeup.crowded;
}

/* Whether the correction may join the sample in `cell` to the next, and has anything to do. Metal
 * must be two cells away, but for a wall, through which the field goes on as its image. A good
 * conductor's field is not smooth. A face that has weights needs no other correction. */
SETUP_FN bool samples_may_shift(const Assembly *as, int c, const int cell[3], int axis)
{
    const uint32_t own = tag_at(as, c, cell), next = tag_beside(as, c, cell, axis, 1);
    if (tag_is_pure(own | next) && tag_medium(own) == tag_medium(next))
        return false;
    Sample row[4];
    for (int n = 0; n < 4; n++) {
        int at[3];
        cell_step(at, cell, axis, n - 1);
        row[n] = sample_at(as, c, at);
        const bool in_wall = n % 3 == 0 && grid_fold(&as->geometry.grid, c, at) == 0;
        if (row[n].tag & (TAG_DEAD | TAG_CUT) && !in_wall)
            return false;
    }
    const Axis *along = &as->geometry.grid.axis[axis];
    for (int n = 0; n < 2; n++) {
        const Sample *sample = &row[1 + n];
        int at[3];
        cell_step(at, cell, axis, n);
        if (flat_terms_at(as, c, at).inverse > 0)
            return false;
        const double ratio = axis_pitch(along, at[axis] + 0.5) / axis_pitch(along, at[axis] - 0.5);
        if (sample->loss > sample->face || fmax(ratio, 1 / ratio) > MOST_UNEVEN)
            return false;
    }
    return true;
}

/* Whether an edge lies along all the interfaces near it. A sample beside a jump of its own
 * component keeps its medium, by which probes know not to interpolate across. */
SETUP_FN bool edge_is_tangent(const Assembly *as, int c, const int cell[3])
{
    const uint32_t tag = tag_at(as, c, cell);
    return !(tag & TAG_JUMPS) && !(tag & TAG_MIXED && edge_is_oblique(as, c, cell));
}

/* Adds to the shift `scale` times what moves from the sample in `cell` to the next. */
SETUP_FN void shift_add(Shift *shift, const Assembly *as, int c, const int cell[3], int axis,
                        double scale)
{
    const Medium *media = as->geometry.media;
    int next[3];
    cell_step(next, cell, axis, 1);
    if (!samples_may_shift(as, c, cell, axis))
        return;
    Strata s;
    strata_look(&s, &as->geometry, c, cell, axis);
    if (!strata_at_rim(&s, as, c, axis) &&
        !(edge_is_tangent(as, c, cell) && edge_is_tangent(as, c, next) &&
          strata_on_line(&s, as, c, axis) && strata_fill_face(&s, as, c, cell, 0) &&
          strata_fill_face(&s, as, c, next, 1)))
        return;
    double least = INFINITY, most = 0;
    for (const Mean *layer = s.layer; layer < s.layer + s.count; layer++) {
        least = fmin(least, layer->direct.re);
        most = fmax(most, layer->mixed ? mean_in_band(layer, media, false)
                                       : (double)media[layer->medium].density);
    }
    for (int n = 0; n < s.count; n++) {
        const Mean *layer = &s.layer[n];
        const double moved = scale * strata_moved(&s, n);
        bool stays = fabs(moved) < 1e-6;
        for (int k = 0; k < MOST_SHARES && layer->blend.medium[k] && !stays; k++) {
            const Medium *m = &media[layer->blend.medium[k]];
            stays = (!layer->mixed && m->pole_count > 0 && m->in_band > 0 &&
                     m->in_band - least < SLIGHT_EXCESS * (most - least)) ||
                    !edge_has_room(as, c, cell, axis, m->same) ||
                    !edge_has_room(as, c, next, axis, m->same);
        }
        if (stays)
            continue;
        for (int k = 0; k < MOST_SHARES && layer->blend.medium[k]; k++)
            makeup_add(&shift->makeup, layer->blend.medium[k], moved * layer->blend.share[k]);
        shift->eps += (float)(moved * (layer->direct.re - least));
        shift->loss += (float)(moved * layer->direct.im * as->centre_phase);
    }
}

/* Over 3 * surface_cell_count edges: finds what each gives and receives. apply_shift then changes
 * the samples, in a pass of its own because this one reads the neighbours. */
SETUP_FN void find_shift(const Assembly *as, int64_t index)
{
    const Grid *grid = &as->geometry.grid;
    const int c = (int)(index % 3), *own = as->surface_cells[index / 3].cell;
    Shift shift = {0, 0, {{0, 0}, {0, 0}, false}};
    for (int n = 0; n < 4 && grid_share(grid, c, own) > 0; n++) {
        const int a = (c + 1 + n / 2) % 3;
        const Axis *axis = &grid->axis[a];
        if (axis->invariant)
            continue;
        int cell[3] = {own[0], own[1], own[2]}, sign = 1;
        grid_fold(grid, c, cell);
        /* A sample on a mirror has the same neighbour on both sides. */
        const int below = axis_on_magnetic_wall(axis, cell[a]) ? cell[a] == axis->last : n % 2;
        const double pitch = axis_pitch(axis, cell[a]);
        cell[a] = axis_fold(axis, cell[a] - below, 1, &sign);
        shift_add(&shift, as, c, cell, a, (below ? 1 : -1) / pitch);
    }
    as->shifts[index] = shift;
}

SETUP_FN void apply_shift(const Assembly *as, int64_t index)
{
    const int c = (int)(index % 3);
    const Shift shift = as->shifts[index];
    SurfaceCell *surface_cell = &as->surface_cells[index / 3];
    Sample *sample = &surface_cell->sample[c];
    if (shift.eps == 0 && !shift.makeup.medium[0])
        return;
    if (as->mixtures) {
        EdgeMixture mixture = mixture_at(as, c, surface_cell->cell);
        mixture.eps += shift.eps;
        for (int n = 0; n < 2 && shift.makeup.medium[n]; n++) {
            const uint32_t medium = shift.makeup.medium[n];
            const int slot = mixture.medium[0] && mixture.medium[0] != medium;
            mixture.medium[slot] = mixture.medium[slot] ? mixture.medium[slot] : medium;
            mixture.face[slot] = fmaxf(0, mixture.face[slot] + (float)shift.makeup.share[n]);
            mixture.dispersive |= as->geometry.media[medium].dispersive;
        }
        as->mixtures[index] = mixture;
    }
    const float before = sample->face, most = (float)as->geometry.most_inverse_eps;
    const bool tangent = !(sample->tag & TAG_JUMPS) && fabsf(sample->inverse * before - 1) < 1e-5F;
    sample->face += shift.eps;
    sample->line = fminf(sample->line * before / sample->face, most);
    sample->inverse =
        tangent ? 1 / sample->face : fminf(sample->inverse * before / sample->face, most);
    sample->loss = fmaxf(0, sample->loss + shift.loss);
    sample->tag = (sample->tag & TAG_JUMPS) | TAG_MIXED;
    sample->medium = 0;
}

#endif
