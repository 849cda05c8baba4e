#include "modes/operator.h"
#include "grid/implicit.h"

#include <stdlib.h>

/* At low frequencies a PML stretches its cells enormously, and fills with modes of its own. No
 * guided field reaches so deep, so the stretch is capped at this. */
#define MOST_STRETCH 40.0
/* A bound line's field is nearly static, and how well a PML stands for open space then varies with
 * frequency. So beside such a line it is replaced by a fixed stretch, which has this value at its
 * back. */
#define OPEN_STRETCH (60 + 10 * I)

static double complex stretch_at(const ModeOperator *op, int axis, double index)
{
    const Section *s = op->section;
    if (op->conditions.absorbing == 0 || axis_depth(&s->grid->axis[axis], index) == 0)
        return implicit_stretch(&s->grid->axis[axis], index, op->phase);
    double keep, gain;
    pml_coefficients(&s->grid->axis[axis], index, &keep, &gain);
    const double complex q = cexp(I * op->phase);
    double complex whole =
        (1 + gain * (1 + q) / (2 * (1 - keep * q))) / axis_kappa(&s->grid->axis[axis], index);
    whole = s->line && !s->leaky
                ? 1 / (1 + OPEN_STRETCH * pow(axis_depth(&s->grid->axis[axis], index), 3))
                : whole * pow(1 + pow(cabs(whole) * MOST_STRETCH, -4), 0.25);
    return op->conditions.absorbing == 1 ? whole : cpow(whole, op->conditions.absorbing);
}

double complex operator_stretch(const ModeOperator *op, int axis, int component, const int cell[3])
{
    const Aperture *a = &op->section->aperture;
    const int n = axis == a->axis[1];
    return op->stretches[n][2 * (cell[axis] - a->low[n]) + stagger(component, axis)];
}

static double courant_along(const Section *s)
{
    return grid_courant(s->grid, s->aperture.axis[2]);
}

double operator_unit(const ModeOperator *op)
{
    return 2 * sin(op->phase / 2) / courant_along(op->section);
}

/* Adds a row of Yee's curl. Its columns are the other field's samples. With `of_d` they are instead
 * the entries of d, which are the differences of the transverse H along w. */
static void add_curl(Sparse *matrix, const ModeOperator *op, int place, bool of_d)
{
    const Section *s = op->section;
    const int cells = s->aperture.cells, w = s->aperture.axis[2];
    int cell[3], sign;
    const int component = section_cell(s, place, cell);
    CurlTap taps[CURL_TAPS];
    for (int n = curl_taps(&s->bare, component, cell, taps) - 1; n >= 0; n--) {
        const CurlTap *tap = &taps[n];
        const int other = section_place(s, tap->component, tap->cell, &sign);
        const bool ahead = tap->cell[w] == SLAB_CENTRE + (component >= 3);
        if (other < 0 || (!of_d && !s->live[other]) || (tap->axis == w && !ahead))
            continue;
        const int column = other % (3 * cells);
        const double complex weight =
            sign * tap->weight *
            (tap->axis == w ? 1 : operator_stretch(op, tap->axis, component, cell));
        if (of_d)
            sparse_add(matrix, (column + cells) % (2 * cells),
                       weight / courant_along(s) * (column < cells ? 1 : -1), 0);
        else if (tap->axis == w && component >= 3)
            sparse_add(matrix, column, 0, -creal(weight));
        else
            sparse_add(matrix, column, weight, 0);
    }
}

/* Adds a row of the fourth-order filter. A link through an artificial wall is cut, as one through
 * metal is. */
static void add_filter(Sparse *matrix, const Section *s, int place)
{
    const int w = s->aperture.axis[2], field_size = 3 * s->aperture.cells;
    int cell[3], sign;
    const int component = section_cell(s, place, cell);
    double own = 0, slope = 0;
    CurlTap taps[FILTER_TAPS];
    for (int n = filter_taps(&s->model, component, cell, 0, 1, taps) - 1; n >= 0; n--) {
        const CurlTap *tap = &taps[n];
        const int other = section_place(s, component, tap->cell, &sign);
        const int across =
            s->aperture.axis[tap->cell[s->aperture.axis[0]] == cell[s->aperture.axis[0]]];
        slope -= tap->cell[w] != SLAB_CENTRE ? tap->weight / 2 : 0;
        if (other == place || (other < 0 && stagger(component, across)))
            own += (other < 0 ? 1 : sign) * tap->weight;
        else if (other >= 0)
            sparse_add(matrix, other % field_size, sign * tap->weight, 0);
    }
    /* The sample's own entry is the last of its row. */
    sparse_add(matrix, place % field_size, own, slope);
}

/* Whether d is an unknown at an edge: the edge is live, or a live node's divergence needs it. */
static bool is_unknown(const Section *s, int place)
{
    int cell[3], sign;
    const int component = section_cell(s, place, cell);
    bool needed = s->live[place];
    for (int end = 0; end < 2 && section_place(s, component, cell, &sign) == place; end++) {
        int node[3];
        cell_step(node, cell, component, end);
        const int along = section_place(s, s->aperture.axis[2], node, &sign);
        needed |= along >= 0 && s->live[along];
    }
    return needed;
}

static void add_row(ModeOperator *op, int link, int row)
{
    const Section *s = op->section;
    Sparse *matrix = &op->links[link];
    const int field_size = 3 * s->aperture.cells;
    const int place = row + (link >= CURL_E && link < CLOSED ? field_size : 0);
    if (link == CLOSED ? !is_unknown(s, place) : !s->live[place])
        return;
    if (link == CURL_H && row < op->size) {
        sparse_add(matrix, row, 1, 0);
    } else if (link == STORED_E) {
        section_add_response(matrix, s, place, op->phase);
    } else if (link == STORED_H) {
        int cell[3];
        const int component = section_cell(s, place, cell);
        sparse_add(matrix, row, sample_response(&s->model, component, cell, op->phase), 0);
    } else if (link == FILTERED_E || link == FILTERED_H) {
        add_filter(matrix, s, place);
    } else {
        add_curl(matrix, op, place, link == CURL_H);
    }
}

static double complex row_sum(const Sparse *matrix, int row, double complex lambda)
{
    double complex sum = 0;
    for (int64_t n = matrix->start[row]; n < matrix->start[row + 1]; n++)
        sum += matrix->entries[n].value + matrix->entries[n].slope * lambda;
    return sum;
}

/* What a sample's gain and filter would make of a wave along w in the bulk of a medium, over the
 * gain that it has. */
static double bulk_filter(const Section *s, uint32_t medium, int component, const int cell[3],
                          double lambda)
{
    const int c = component % 3;
    const Rule *bulk = &((const CoefficientSet *)s->model.sets)[medium].rule[component / 3];
    return (1 - lambda * bulk->weight[c][WEIGHT_LINK(s->aperture.axis[2], 0)]) * bulk->gain[c] /
           model_rule(&s->model, component, cell)->gain[c];
}

/* Lambda of a plane wave along w in the medium at an edge across the guide: lambda courant^2 times
 * the responses and the filters of its E and H is 1. It is zero in a conductor, and also at an edge
 * that metal cuts, whose response is not the medium's, unless `even_cut`. The weights of a flat
 * face are not the medium's either, and are left out. Sets ModeOperator.plasmonic. */
static double plane_wave_lambda(ModeOperator *op, int electric, bool even_cut)
{
    const Section *s = op->section;
    const Sparse *links = op->links;
    const int magnetic = (electric + s->aperture.cells) % op->size;
    int cell[3];
    const int component = section_cell(s, electric, cell);
    const int partner = 3 + s->aperture.axis[magnetic / s->aperture.cells];
    const uint32_t tag = model_tag(&s->model, component, cell);
    const uint32_t tags = tag | model_tag(&s->model, partner, cell);
    if (!s->live[electric] || !s->live[3 * s->aperture.cells + magnetic] ||
        (tags & TAG_CUT && !even_cut) || (tags & TAG_WEIGHTED && !tag_is_pure(tag)))
        return 0;
    const double complex unfiltered =
        1 /
        (pow(courant_along(s), 2) * links[STORED_E].entries[links[STORED_E].start[electric]].value *
         row_sum(&links[STORED_H], magnetic, 0));
    op->plasmonic |= creal(unfiltered) < -fabs(cimag(unfiltered));
    if (creal(unfiltered) <= 0 || section_conducts(s, component, cell))
        return 0;
    double lambda = fmin(creal(unfiltered), 4);
    for (int n = 0; n < 6; n++) {
        const double complex filters =
            tags & TAG_WEIGHTED ? bulk_filter(s, tag_medium(tag), component, cell, lambda) *
                                      bulk_filter(s, tag_medium(tag), partner, cell, lambda)
                                : row_sum(&links[FILTERED_E], electric, lambda) *
                                      row_sum(&links[FILTERED_H], magnetic, lambda);
        lambda = fmin(creal(unfiltered / filters), 4);
    }
    return lambda;
}

/* Lambda of the slowest wave that can leave by a side. Metal divides the side into channels, as it
 * does beneath the ground of a coplanar line, and no wave in one is faster than its lightest
 * medium. */
static double slowest_leaving(const ModeOperator *op, int across, int side)
{
    const Aperture *a = &op->section->aperture;
    const int line = side ? a->count[across] - 1 : MIN(1, a->count[across] - 1);
    double slowest = 0, lightest = INFINITY;
    for (int n = 0; n <= a->count[1 - across]; n++) {
        const int within = across ? line * a->count[0] + n : n * a->count[0] + line;
        bool metal = n == a->count[1 - across];
        for (int place = within; place < op->size && !metal; place += a->cells) {
            int cell[3];
            const int component = section_cell(op->section, place, cell);
            metal = section_conducts(op->section, component, cell) && n > 0;
        }
        if (metal) {
            slowest = isfinite(lightest) ? fmax(slowest, lightest) : slowest;
            lightest = INFINITY;
        }
        for (int place = within; place < op->size && n < a->count[1 - across]; place += a->cells)
            lightest = op->light[place] > 0 ? fmin(lightest, op->light[place]) : lightest;
    }
    return slowest;
}

/* Sets ModeOperator.light, top, bottom and exterior. */
static void find_light_lines(ModeOperator *op, bool even_cut)
{
    op->bottom = INFINITY;
    for (int place = 0; place < op->size; place++) {
        const double lambda = op->light[place] = plane_wave_lambda(op, place, even_cut);
        op->top = fmax(op->top, lambda);
        op->bottom = lambda > 0 ? fmin(op->bottom, lambda) : op->bottom;
    }
    for (int n = 0; n < 4; n++)
        if (op->section->open[n / 2][n % 2])
            op->exterior = fmax(op->exterior, slowest_leaving(op, n / 2, n % 2));
}

double complex operator_radius(const ModeOperator *op, int place)
{
    const Section *s = op->section;
    const int a = s->aperture.axis[s->radial];
    int cell[3];
    const int component = section_cell(s, place, cell);
    return op->radii ? op->radii[2 * (cell[a] - s->aperture.low[s->radial]) + stagger(component, a)]
                     : 1;
}

/* A bend is a straight guide whose eps and mu are times the relative radius across it, and divided
 * by that along it. The radius is stretched with the PML outside the bend. */
static bool bend_links(ModeOperator *op)
{
    const Section *s = op->section;
    const Axis *axis = &s->grid->axis[s->aperture.axis[s->radial]];
    const int halves = 2 * (s->aperture.count[s->radial] + 1), way = s->widening > 0 ? 1 : -1;
    const double widening = s->widening * op->conditions.bending;
    const double complex *stretch = op->stretches[s->radial];
    double complex deeper = 0;
    op->radii = vector_create(halves);
    for (int n = 0; n < halves && op->radii; n++) {
        const int half = way > 0 ? n : halves - 1 - n;
        const double index = s->aperture.low[s->radial] + 0.5 * half;
        const double radius = 1 + widening * (axis_metres(axis, index) - s->middle);
        if (n > 0 && radius > 1)
            deeper += ((1 / stretch[half] + 1 / stretch[half - way]) / 2 - 1) * fabs(widening) *
                      axis_width(axis, index) / 2;
        op->radii[half] = fmax(radius, LEAST_RADIUS) + deeper;
    }
    for (int place = 0; place < COMPONENTS * s->aperture.cells && op->radii; place++) {
        const int local = place / s->aperture.cells, row = place % (3 * s->aperture.cells);
        const Sparse *matrix = &op->links[local < HP ? STORED_E : STORED_H];
        const double complex radius = operator_radius(op, place);
        for (int64_t n = matrix->start[row]; n < matrix->start[row + 1]; n++)
            matrix->entries[n].value *= local % 3 == EW ? radius : 1 / radius;
    }
    return op->radii;
}

static void make_link(ModeOperator *op, int link)
{
    Sparse *matrix = &op->links[link];
    *matrix = sparse_create(link == CLOSED ? op->size : 3 * op->section->aperture.cells);
    for (int row = 0; row < matrix->rows; row++) {
        add_row(op, link, row);
        sparse_end_row(matrix);
    }
    op->values[link] = vector_create(matrix->rows);
}

bool operator_create(ModeOperator *op, const Section *section, Conditions conditions)
{
    const Aperture *a = &section->aperture;
    *op = (ModeOperator){.section = section,
                         .conditions = conditions,
                         .phase = 2 * PI * conditions.frequency * section->grid->dt,
                         .size = 2 * a->cells,
                         .light = calloc(2 * (size_t)a->cells, sizeof *op->light)};
    for (int n = 0; n < 2; n++) {
        const int halves = 2 * (a->count[n] + 1);
        op->stretches[n] = vector_create(halves);
        for (int half = 0; half < halves && op->stretches[n]; half++)
            op->stretches[n][half] = stretch_at(op, a->axis[n], a->low[n] + 0.5 * half);
    }
    bool enough = op->light && op->stretches[0] && op->stretches[1];
    if (!enough)
        return false;
#pragma omp taskloop grainsize(1) if (a->cells > 256)
    for (int link = 0; link < OPERATOR_LINKS; link++)
        make_link(op, link);
    for (int link = 0; link < OPERATOR_LINKS; link++)
        enough &= op->values[link] && !op->links[link].failed;
    for (int even_cut = 0; even_cut < 2 && enough && op->top == 0; even_cut++)
        find_light_lines(op, even_cut);
    return enough && (section->widening * conditions.bending == 0 || bend_links(op));
}

void operator_destroy(ModeOperator *op)
{
    for (int link = 0; link < OPERATOR_LINKS; link++) {
        sparse_destroy(&op->links[link]);
        free(op->values[link]);
    }
    free(op->light);
    free(op->radii);
    free(op->stretches[0]);
    free(op->stretches[1]);
    *op = (ModeOperator){0};
}

void operator_follow(const ModeOperator *op, double complex lambda, const double complex *d)
{
    for (int link = 0; link < OPERATOR_LINKS; link++)
        sparse_apply(&op->links[link], lambda, link ? op->values[link - 1] : d, op->values[link]);
}

void operator_defect(const ModeOperator *op, double complex lambda, const double complex *d,
                     double complex *defect)
{
    operator_follow(op, lambda, d);
    for (int n = 0; n < op->size; n++)
        defect[n] = d[n] - op->values[CLOSED][n];
}

/* Each row of a filter becomes one entry, which is the row's sum at this lambda. */
static Sparse lump(const Sparse *filter, double complex lambda)
{
    Sparse lumped = sparse_create(filter->rows);
    for (int row = 0; row < filter->rows; row++) {
        if (filter->start[row + 1] > filter->start[row])
            sparse_add(&lumped, row, row_sum(filter, row, lambda), 0);
        sparse_end_row(&lumped);
    }
    return lumped;
}

static bool is_filter(int link)
{
    return link == FILTERED_E || link == FILTERED_H;
}

bool operator_narrow(ModeOperator *op, double lambda)
{
    bool enough = true;
    for (int link = 0; link < OPERATOR_LINKS; link++) {
        if (!is_filter(link))
            continue;
        const Sparse lumped = lump(&op->links[link], lambda);
        sparse_destroy(&op->links[link]);
        op->links[link] = lumped;
        enough &= !lumped.failed;
    }
    return enough;
}

Factors *operator_factors(const ModeOperator *op, double complex lambda)
{
    Sparse product = {0};
    for (int link = 1; link < OPERATOR_LINKS; link++) {
        Sparse lumped = is_filter(link) ? lump(&op->links[link], lambda) : (Sparse){0};
        const Sparse next = sparse_product(is_filter(link) ? &lumped : &op->links[link],
                                           link > 1 ? &product : op->links, op->size, lambda);
        sparse_destroy(&lumped);
        sparse_destroy(&product);
        product = next;
    }
    Factors *factors = factors_create(&product);
    sparse_destroy(&product);
    return factors;
}
