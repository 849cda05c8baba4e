/* Subpixel smoothing of dispersive or very lossy media, whose eps changes too much over the band to
 * be averaged at one frequency.
 *
 * For each triplet of edges at a node (subpixel_tensor.h), with normal n and at every frequency,
 *
 *     1 / eps = (I - n n') / <eps> + n n' <1 / eps>.
 *
 * <eps> is the node's mean over the dual faces of its edges, and <1 / eps> is the mean along the
 * triplet's edges. That is a sum of positive matrices, each divided by the eps of one medium or of
 * their mixture, so it is passive whatever the poles. Each term is called a branch, and is stepped
 * with its own auxiliary differential equations (ADE), as a sample of that material which is driven
 * by the matrix's row times D. A medium with no memory, that is with no poles and no conductivity,
 * needs no branch.
 *
 * Between dielectrics the form of subpixel_tensor.h is more accurate. So the difference of the two
 * at the centre of the band is added as a constant, as far as the sum stays positive and stable at
 * zero and at infinite frequency. */
#ifndef FDTD_ASSEMBLY_SUBPIXEL_DISPERSIVE_H
#define FDTD_ASSEMBLY_SUBPIXEL_DISPERSIVE_H

#include "assembly/surface_cells.h"

/* The most cells of one medium's poles that may stand for another's. */
#define MOST_POLE_SHARE 4.0

/* What a medium's memory adds to eps at the centre of the band. */
CELL_FN Complex medium_excess(const Medium *m)
{
    const Complex excess = {m->centre.re - m->eps[0], m->centre.im};
    return excess;
}

/* The parts of a and of b, neither less than nothing, whose sum is nearest to z. */
CELL_FN void parts_of(Complex z, Complex a, Complex b, double parts[2])
{
    const double both = a.re * b.im - a.im * b.re;
    parts[0] = (z.re * b.im - z.im * b.re) / both;
    parts[1] = (a.re * z.im - a.im * z.re) / both;
    if (parts[0] >= 0 && parts[1] >= 0 && parts[0] + parts[1] < 1e12)
        return;
    const double size[2] = {hypot(a.re, a.im) + 1e-30, hypot(b.re, b.im) + 1e-30};
    const double along[2] = {(z.re * a.re + z.im * a.im) / size[0],
                             (z.re * b.re + z.im * b.im) / size[1]};
    for (int n = 0; n < 2; n++)
        parts[n] = n == (along[1] > along[0]) ? fmax(along[n], 0.0) / size[n] : 0;
}

/* The slots of the two media that an edge steps. Among more, dielectrics are the first to go, and
 * then those whose excess has a phase between the others'. */
CELL_FN void blend_choose(const MediaShares *all, const Medium *media, int kept[2])
{
    double phase[MOST_SHARES];
    kept[0] = 0;
    kept[1] = 1;
    if (!all->medium[2])
        return;
    int count = 0;
    for (; count < MOST_SHARES && all->medium[count]; count++) {
        const Medium *m = &media[all->medium[count]];
        phase[count] = m->in_band > 0 ? -1 : atan2(medium_excess(m).im, medium_excess(m).re);
        kept[0] = phase[count] > phase[kept[0]] ? count : kept[0];
    }
    kept[1] = kept[0] == 0;
    for (int n = 0; n < count; n++)
        if (n != kept[0] && phase[n] >= 0 && (phase[kept[1]] < 0 || phase[n] < phase[kept[1]]))
            kept[1] = n;
}

/* A medium that is not kept is made up for at the centre of the band: a dielectric by a constant,
 * and any other by more of the two that are. */
SETUP_FN EdgeMixture mixture_of_means(const Mean *line, const Mean *face, double along,
                                      const Medium *media)
{
    MediaShares all = line->blend;
    double across[MOST_SHARES] = {0};
    for (int n = 0; n < MOST_SHARES && face->blend.medium[n]; n++)
        across[blend_add(&all, face->blend.medium[n], 0)] += face->blend.share[n];
    int kept[2];
    blend_choose(&all, media, kept);
    EdgeMixture mixture = {{all.medium[kept[0]], all.medium[kept[1]]},
                           {(float)all.share[kept[0]], (float)all.share[kept[1]]},
                           {(float)across[kept[0]], (float)across[kept[1]]},
                           (float)line->plain_inverse,
                           (float)face->direct.re,
                           (float)along,
                           line->dispersive || face->dispersive,
                           all.medium[2] != 0};
    const Medium *first = &media[mixture.medium[0]], *second = &media[mixture.medium[1]];
    for (int n = 0; n < MOST_SHARES && all.medium[n]; n++) {
        const Medium *m = &media[all.medium[n]];
        if (n == kept[0] || n == kept[1])
            continue;
        if (m->in_band > 0) {
            mixture.eps += (float)(across[n] * fmax(medium_excess(m).re, 0.0));
            mixture.plain_inverse += (float)(all.share[n] / fmax((double)m->in_band, m->eps[0]));
            continue;
        }
        /* The limits keep eps at the highest frequency what the time step allows. */
        double parts[2];
        parts_of(medium_excess(m), medium_excess(first), medium_excess(second), parts);
        for (int k = 0; k < 2; k++)
            mixture.face[k] += (float)((k ? second : first)->pole_count > 0
                                           ? fmin(across[n] * parts[k], MOST_POLE_SHARE)
                                           : across[n] * parts[k]);
        parts_of(complex_inverse(m->centre), complex_inverse(first->centre),
                 complex_inverse(second->centre), parts);
        for (int k = 0; k < 2; k++)
            mixture.line[k] += (float)(all.share[n] * parts[k] / fmax(1.0, parts[0] + parts[1]));
    }
    return mixture;
}

/* The composition of any edge that metal does not close, whether or not it is mixed. */
SETUP_FN EdgeMixture mixture_at(const Assembly *as, int c, const int at[3])
{
    const Sample sample = sample_at(as, c, at);
    if (sample.tag & TAG_MIXED) {
        int cell[3] = {at[0], at[1], at[2]};
        uint32_t material;
        grid_fold(&as->geometry.grid, c, cell);
        return as->mixtures[3 * (surface_cell_at(as, cell, &material) - as->surface_cells) + c];
    }
    const Medium *medium = &as->geometry.media[sample.medium];
    const bool memory = medium_has_memory(medium);
    const EdgeMixture mixture = {{memory ? sample.medium : 0, 0},
                                 {(float)memory, 0},
                                 {(float)memory, 0},
                                 memory ? 0 : sample.inverse,
                                 sample.face,
                                 0,
                                 medium->dispersive,
                                 false};
    return mixture;
}

/* The composition of the six edges at a node. line[component][side] holds the fractions of the edge
 * in each of the two media with memory, and then the other media's part of <1 / eps>. */
typedef struct {
    double normal[3], line[3][2][3];
    Makeup face;
    double eps;
    NodeMeans in_band;
} Junction;

/* Fills in the junction at a surface cell's node. Returns whether any of its edges is
 * dispersive. */
SETUP_FN bool junction_find(Junction *j, const Assembly *as, const SurfaceCell *surface_cell)
{
    bool dispersive = false;
    memset(j, 0, sizeof *j);
    for (int c = 0; c < 3; c++)
        j->normal[c] = surface_cell->normal[c];
    normalise(j->normal);
    for (int edge = 0; edge < 6; edge++) {
        const int c = edge / 2, side = edge % 2;
        int cell[3];
        cell_step(cell, surface_cell->cell, c, -side);
        const EdgeMixture mixture = mixture_at(as, c, cell);
        const double weight = (1 - j->normal[c] * j->normal[c]) / 4;
        for (int n = 0; n < 2 && mixture.medium[n]; n++)
            j->line[c][side][makeup_add(&j->face, mixture.medium[n], weight * mixture.face[n])] +=
                mixture.line[n];
        j->line[c][side][2] = j->in_band.line[c][side] = mixture.plain_inverse;
        j->in_band.face[c][side] = mixture.eps;
        for (int n = 0; n < 2 && as->geometry.media[mixture.medium[n]].in_band > 0; n++) {
            const Medium *m = &as->geometry.media[mixture.medium[n]];
            j->in_band.line[c][side] += mixture.line[n] / m->in_band;
            j->in_band.face[c][side] += mixture.face[n] * (m->in_band - m->eps[c]);
        }
        j->eps += weight * mixture.eps;
        j->face.crowded |= mixture.crowded;
        dispersive |= mixture.dispersive;
    }
    return dispersive;
}

/* The entry of the n n' term between edge (c, side) and edge (o, its_side), summed over triplets,
 * for entry `which` of Junction.line. With o = c it is the diagonal entry. */
CELL_FN double junction_series(const Junction *j, int which, int c, int side, int o, int its_side)
{
    double share = 0;
    for (int a = 0; a < 3; a++) {
        const double both = (j->line[a][0][which] + j->line[a][1][which]) / 2;
        share += j->normal[a] * j->normal[a] *
                 (a == c   ? j->line[a][side][which]
                  : a == o ? j->line[a][its_side][which]
                           : both);
    }
    return j->normal[c] * j->normal[o] * share / (o == c ? 2 : 4);
}

/* Zero frequency, the centre of the band, and infinite frequency. */
enum { AT_REST, IN_BAND, AT_LIMIT };

/* Adds a triplet's matrix at one of those frequencies, times a sign. */
CELL_FN void junction_add(const Junction *j, const Medium *media, int triplet, int when,
                          double sign, double m[3][3])
{
    double inverse[3] = {0, 0, 1}, parallel = j->eps, series = 0;
    for (int n = 0; n < 2 && j->face.medium[n]; n++) {
        const Medium *medium = &media[j->face.medium[n]];
        const double eps = when == AT_REST   ? medium->at_rest
                           : when == IN_BAND ? medium->in_band
                                             : medium->eps[0];
        inverse[n] = 1 / eps;
        parallel += j->face.share[n] * (eps - medium->eps[0]);
    }
    for (int c = 0; c < 3; c++)
        series += j->normal[c] * j->normal[c] * dot(j->line[c][triplet >> c & 1], inverse);
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            m[r][c] += sign * ((r == c) / parallel +
                               j->normal[r] * j->normal[c] * (series - 1 / parallel));
}

/* Adds the constant correction towards subpixel_tensor.h, if both media are dielectrics. */
SETUP_FN void junction_refine(const Junction *j, const Geometry *g, NodeTensor *tensor)
{
    double densest = 0;
    for (int n = 0; n < 2 && j->face.medium[n]; n++) {
        if (g->media[j->face.medium[n]].in_band == 0)
            return;
        densest = MAX(densest, g->media[j->face.medium[n]].at_rest);
    }
    for (int triplet = 0; triplet < 8; triplet++) {
        double m[3][3], at_rest[3][3];
        triplet_of_node(j->normal, &j->in_band, triplet, g->most_inverse_eps, m);
        junction_add(j, g->media, triplet, IN_BAND, -1, m);
        const double trace = m[0][0] + m[1][1] + m[2][2];
        const double size = sqrt(dot(m[0], m[0]) + dot(m[1], m[1]) + dot(m[2], m[2]));
        junction_add(j, g->media, triplet, AT_LIMIT, 1, m);
        matrix_clamp(m, 0, g->most_inverse_eps);
        junction_add(j, g->media, triplet, AT_LIMIT, -1, m);
        /* A correction that the clamp has cut much from is biased, and adds error, so it is faded
         * out by the fraction that was cut. */
        const double cut = fabs(trace - m[0][0] - m[1][1] - m[2][2]);
        for (int n = 0; n < 9; n++)
            m[n / 3][n % 3] *= fmax(0.0, 1 - cut / (size + 1e-30));
        memcpy(at_rest, m, sizeof at_rest);
        junction_add(j, g->media, triplet, AT_REST, 1, at_rest);
        if (matrix_clamp(at_rest, 0.1 / (densest + j->eps), INFINITY))
            tensor_add(tensor, j->normal, triplet, m);
    }
}

/* Sets the constant part of the node's tensor, that of the media with no memory. Returns false if
 * the node cannot be coupled, because a medium is anisotropic or more than two have memory. */
SETUP_FN bool junction_couple(const Junction *j, const Assembly *as, NodeTensor *tensor)
{
    for (int n = 0; n < 2; n++)
        for (int c = 1; c < 3; c++) {
            const Medium *m = &as->geometry.media[j->face.medium[n]];
            if (j->face.crowded || m->eps[c] != m->eps[0] || m->loss[c] != m->loss[0])
                return false;
        }
    for (int c = 0; c < 3; c++)
        for (int s = 0; s < 2; s++) {
            tensor->diagonal[c][s] = (float)junction_series(j, 2, c, s, c, s);
            for (int t = 0; t < 2; t++)
                tensor->cross[c][s][t] = (float)junction_series(j, 2, c, s, (c + 1) % 3, t);
        }
    junction_refine(j, &as->geometry, tensor);
    return true;
}

/* Sets the keep and gain of each branch, and returns how many states they have. */
SETUP_FN uint32_t half_finish(HalfEdge *half, const Medium *media, int c, double mixed_eps)
{
    uint32_t states = 0;
    for (int b = 0; b < BRANCHES; b++) {
        double loss = 0, instant = 0, lag = 0, keep, gain;
        const bool busy = half->weight[b][0] != 0;
        for (int n = 0; n < 2; n++) {
            const Medium *m = &media[half->medium[n]];
            const double share = b == MIXTURE ? half->share[n] : b == n;
            loss += share * m->loss[c];
            instant += share * m->instant;
            lag += share * m->lag;
            states += busy && share != 0 ? m->states : 0;
        }
        update_coefficients(b == MIXTURE ? mixed_eps : media[half->medium[b]].eps[c], loss, instant,
                            lag, &keep, &gain);
        half->keep[b] = (float)keep;
        half->gain[b] = (float)gain;
        states += busy;
    }
    return states;
}

/* Fills in the half of an edge that belongs to a coupled node, except for HalfEdge.other. Returns
 * how many states it has. */
SETUP_FN uint32_t half_of_junction(HalfEdge *half, const Junction *j, const Medium *media, int c,
                                   int side)
{
    for (int n = 0; n < 5; n++) {
        const int o = n ? (c + 1 + (n - 1) / 2) % 3 : c, its_side = n ? (n - 1) % 2 : side;
        for (int b = 0; b < 2; b++)
            half->weight[b][n] = (float)junction_series(j, b, c, side, o, its_side);
        half->weight[MIXTURE][n] = (float)(((o == c) - j->normal[c] * j->normal[o]) / (n ? 4 : 2));
    }
    for (int n = 0; n < 2; n++) {
        half->medium[n] = j->face.medium[n];
        half->share[n] = (float)j->face.share[n];
    }
    return half_finish(half, media, c, j->eps);
}

/* The same for the `part` of an edge, a half or all of it, whose nodes are not coupled. */
SETUP_FN uint32_t half_of_mixture(HalfEdge *half, const EdgeMixture *mixture, const Medium *media,
                                  int c, float part)
{
    for (int n = 0; n < 2; n++) {
        half->medium[n] = mixture->medium[n];
        half->share[n] = mixture->face[n];
        half->weight[n][0] = part * mixture->along * mixture->line[n];
    }
    half->weight[MIXTURE][0] = part * (1 - mixture->along);
    return half_finish(half, media, c, mixture->eps);
}

#endif
