/* The passes of assembly that list the coupled edges. */
#ifndef FDTD_PHYSICS_EDGE_LIST_H
#define FDTD_PHYSICS_EDGE_LIST_H

#include "physics/coefficients.h"
#include "physics/site.h"

/* An edge's row of the inverse permittivity. */
typedef struct {
    double diagonal;
    int count;
    double weight[MOST_COUPLINGS];
    int component[MOST_COUPLINGS], cell[MOST_COUPLINGS][3];
} EdgeRow;

/* The site of a node whose edges are coupled, or null. */
CELL_FN const Site *coupled_node(const Assembly *as, int node[3])
{
    int sign = 1;
    for (int a = 0; a < 3; a++)
        node[a] = axis_fold(&as->geometry.grid.axis[a], node[a], 0, &sign);
    uint32_t material;
    const Site *site = layout_contains(&as->layout, node) ? site_at(as, node, &material) : NULL;
    return site && site->coupled ? site : NULL;
}

SETUP_FN void edge_row(const Assembly *as, const Site *site, int c, EdgeRow *row)
{
    row->diagonal = 0;
    row->count = 0;
    for (int side = 0; side < 2; side++) {
        int node[3];
        cell_step(node, site->cell, c, side);
        const Site *at = coupled_node(as, node);
        row->diagonal += at ? at->tensor.diagonal[c][side] : site->sample[c].inverse / 2;
        for (int n = 0; n < 4 && at; n++) {
            const int other = (c + 1 + n / 2) % 3, its_side = n % 2;
            const float weight = n < 2 ? at->tensor.cross[c][side][its_side]
                                       : at->tensor.cross[other][its_side][side];
            if (weight == 0)
                continue;
            cell_step(row->cell[row->count], node, other, -its_side);
            grid_fold(&as->geometry.grid, other, row->cell[row->count]);
            row->component[row->count] = other;
            row->weight[row->count++] = weight;
        }
    }
}

/* Over 3 * site_count edges. */
SETUP_FN void count_edge(const Assembly *as, int64_t index)
{
    const int c = (int)(index / as->site_count);
    Site *site = &as->sites[index % as->site_count];
    if (grid_share(&as->geometry.grid, c, site->cell) == 0)
        return;
    EdgeRow row;
    edge_row(as, site, c, &row);
    as->edge_start[index] = row.count > 0;
    site->sample[c].tag |= row.count > 0 ? TAG_LISTED : 0;
}

SETUP_FN void list_edge(const Assembly *as, int64_t index)
{
    const int c = (int)(index / as->site_count);
    const Site *site = &as->sites[index % as->site_count];
    if (!(site->sample[c].tag & TAG_LISTED))
        return;
    const Interfaces *list = &as->interfaces;
    const int64_t edge = as->edge_start[index];
    EdgeRow row;
    edge_row(as, site, c, &row);
    list->offset[edge] = CELL_OFFSET(as->layout, c, site->cell);
    list->couplings[edge] = (uint8_t)row.count;
    precision_store(as->precision, list->diagonal, edge, row.diagonal);
    for (int n = 0; n < row.count; n++) {
        uint32_t material;
        const int64_t other = site_at(as, row.cell[n], &material) - as->sites;
        list->other[n * list->count + edge] =
            as->edge_start[row.component[n] * as->site_count + other];
        precision_store(as->precision, list->weight, n * list->count + edge, row.weight[n]);
    }
    if (!list->loss)
        return;
    const double loss = site->sample[c].loss, decay = loss * row.diagonal;
    precision_store(as->precision, list->loss, edge, exp(-decay));
    precision_store(as->precision, list->loss, list->count + edge, decay_gain(decay));
    precision_store(as->precision, list->loss, 2 * list->count + edge, decay_gain(decay) * loss);
}

#endif
