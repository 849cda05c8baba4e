/* What the sweep needs to know about each place along the axes of a graded grid. */
#include "model/bodies.h"

#include <stdlib.h>

/* Whole vectors may be read, of any back end. */
enum { ROOM_MULTIPLE = 32 };

static void fill_place(double *values, const Grid *grid, int a, int room, int half, int index)
{
    const Axis *axis = &grid->axis[a];
    const double own = index % axis_extent(axis) + 0.5 * half, largest = grid_courant(grid, a);
    values[spacing_offset(a, room, half, SPACING_COURANT, index)] = grid_courant_at(grid, a, own);
    for (int side = 0; side < 2; side++) {
        const double link = own + side - 0.5, nu = grid_courant_at(grid, a, link);
        const double share = axis_pitch(axis, link) / axis_pitch(axis, own);
        values[spacing_offset(a, room, half, SPACING_SHARE + side, index)] = share;
        values[spacing_offset(a, room, half, SPACING_TIMING + side, index)] =
            share * (nu * nu - largest * largest) / 24;
    }
}

Spacings spacings_create(Backend *backend, const Grid *grid)
{
    Spacings spacings = {.room = (int)round_up(grid->axis[0].size, ROOM_MULTIPLE)};
    for (int a = 0; a < 3 && grid_is_graded(grid); a++) {
        const int64_t count = 2 * SPACING_REALS * round_up(grid->axis[a].size, ROOM_MULTIPLE);
        double *values = calloc((size_t)count, sizeof *values);
        if (!values) {
            backend_fail(backend, STATUS_FAILED, "out of memory");
            break;
        }
        for (int n = 0; n < 2 * grid->axis[a].size; n++)
            fill_place(values, grid, a, spacings.room, n % 2, n / 2);
        spacings.axis[a] = backend_copy_reals(backend, values, count);
        free(values);
    }
    return spacings;
}
