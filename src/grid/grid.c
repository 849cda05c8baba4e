/* The queries of grid.h that only the host makes. */
#include "grid/grid.h"

#include <stdlib.h>

double grid_coarsest(const Grid *grid, const Shape *shape)
{
    double coarsest = 0;
    for (int u = 0; u < 3; u++) {
        const Axis *axis = &grid->axis[grid_axis(grid, u)];
        if (!shape || !axis->planes) {
            coarsest = fmax(coarsest, axis->invariant ? 0 : axis->step);
            continue;
        }
        const int first = (int)clamp(axis_index(axis, shape->low[u]), axis->low, axis->high - 1);
        const double end = fmin(axis_index(axis, shape->high[u]), axis->high);
        for (int n = first; n == first || n < end; n++)
            coarsest = fmax(coarsest, axis_width(axis, n + 0.5));
    }
    return coarsest;
}

void grid_destroy(Grid *grid)
{
    for (int a = 0; a < 3; a++)
        free((void *)grid->axis[a].planes);
}

int64_t grid_cells(const Grid *grid)
{
    int64_t cells = 1;
    for (int a = 0; a < 3; a++)
        cells *= grid->axis[a].last - grid->axis[a].first;
    return cells;
}
