/* Implicit cells: the finest along one axis, which are stepped so that they do not limit the time
 * step (update/implicit.h). They are known by their size, so every copy of an axis has them. */
#ifndef FDTD_GRID_IMPLICIT_H
#define FDTD_GRID_IMPLICIT_H

#include "grid/grid.h"

/* Of the two fields of a wave that runs along implicit cells, only the one that is normal to them
 * is filtered. Twice the weights would be exact along an axis, and once along a diagonal. */
#define IMPLICIT_FILTER 1.5

CELL_FN bool cell_is_implicit(const Axis *axis, int cell)
{
    return axis->least_explicit > 0 &&
           axis_pitch(axis, cell + 0.5) < (1 - 1e-6) * axis->least_explicit;
}

/* Whether any cell from `first` to `last` is. */
SETUP_FN bool any_is_implicit(const Axis *axis, int first, int last)
{
    bool any = false;
    for (int cell = first; cell <= last && axis->least_explicit > 0; cell++)
        any |= cell_is_implicit(axis, cell);
    return any;
}

/* The axis that has some, or -1. */
CELL_FN int grid_implicit_axis(const Grid *grid)
{
    return grid->axis[0].least_explicit > 0   ? 0
           : grid->axis[1].least_explicit > 0 ? 1
           : grid->axis[2].least_explicit > 0 ? 2
                                              : -1;
}

/* Whether a node is on an implicit cell, or within so many cells of one. */
CELL_FN bool node_nears_implicit(const Grid *grid, const int node[3], int cells)
{
    const int w = grid_implicit_axis(grid);
    return w >= 0 && any_is_implicit(&grid->axis[w], node[w] - 1 - cells, node[w] + cells);
}

/* Whether a sample lies in an implicit cell, or on a side of one. */
CELL_FN bool sample_is_implicit(const Grid *grid, int component, const int cell[3])
{
    const int w = grid_implicit_axis(grid);
    return w >= 0 && any_is_implicit(&grid->axis[w], cell[w] - 1 + stagger(component, w), cell[w]);
}

/* At a frequency of `phase` radians a step, the difference of E across an implicit cell is
 * multiplied by this. Returns 1 unless the index is the middle of one. */
CELL_FN double implicit_stretch(const Axis *axis, double index, double phase)
{
    return index != floor(index) && cell_is_implicit(axis, (int)floor(index)) ? (1 + cos(phase)) / 2
                                                                              : 1;
}

#endif
