/* What the sweep needs to know about each place along the axes, if cells differ in size. */
#include "model/bodies.h"

#include <stdlib.h>

/* Returns whether its cells are plain. */
static bool fill_place(double *values, const Grid *grid, int a, int place, int index)
{
    bool even = true, plain = true;
    for (int n = 0; n < 4; n++) {
        const int half = n / 2, side = n % 2;
        const double own = index + 0.5 * half;
        double share, timing;
        link_spacing(grid, a, own, side, &share, &timing);
        const double courant = grid_courant_at(grid, a, own) / axis_kappa(&grid->axis[a], own);
        values[spacing_offset(a, half, SPACING_COURANT, place)] = courant;
        plain &= share == 1 && timing == 0 && courant == grid_courant(grid, a);
        values[spacing_offset(a, half, SPACING_SHARE + side, place)] = share;
        values[spacing_offset(a, half, SPACING_TIMING + side, place)] = timing;
        even &= share == 1 && timing == values[spacing_offset(a, 0, SPACING_TIMING, place)];
    }
    values[spacing_offset(a, 0, SPACING_EVEN, place)] = even;
    return plain;
}

/* Fills in the places of an axis, and finds the longest run of plain ones. */
static void fill_axis(double *values, int room, int plain[2], const Grid *grid,
                      const Layout *layout, int a)
{
    enum { FAR = 1 << 30 };
    for (int place = 0, first = 0; place < room; place++) {
        const int index = layout_index(layout, a, MIN(place, layout->size[a] - 1));
        if (!fill_place(values, grid, a, place, index % axis_extent(&grid->axis[a])))
            first = place + 1;
        if (place + 1 - first > plain[1] - plain[0]) {
            plain[0] = first;
            plain[1] = place + 1;
        }
    }
    plain[0] = plain[0] == 0 && plain[1] > 0 ? -FAR : plain[0];
    plain[1] = plain[1] == room ? FAR : plain[1];
}

Spacings spacings_create(Backend *backend, const Grid *grid, const Layout *layout)
{
    Spacings spacings = {0};
    for (int a = 0; a < 3 && grid_has_spacings(grid); a++) {
        const int room = (int)round_up(layout->size[a], SPACING_BLOCK);
        double *values = calloc((size_t)room * 2 * SPACING_REALS, sizeof *values);
        if (!values) {
            backend_fail(backend, STATUS_FAILED, "out of memory");
            break;
        }
        fill_axis(values, room, spacings.plain[a], grid, layout, a);
        spacings.axis[a] = backend_copy_reals(backend, values, (int64_t)room * 2 * SPACING_REALS);
        free(values);
    }
    return spacings;
}
