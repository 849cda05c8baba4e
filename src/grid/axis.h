/* One axis of the grid: where its nodes are, and what lies past its walls. */
#ifndef FDTD_GRID_AXIS_H
#define FDTD_GRID_AXIS_H

#include "grid/pml_profile.h"
#include "scene/scene.h"

typedef struct {
    int size;        /* cells in memory, ghosts included */
    int first, last; /* the nodes of the outer walls; a PML ends on PEC */
    int low, high;   /* the nodes of the user's domain */
    int pml[2];      /* the nodes at which the PML starts, which may be a margin further out */
    Boundary face[2];
    bool invariant; /* the geometry does not vary along it, and lengths along it count as 1 m */
    bool collapsed; /* it is invariant in a plane wave's 1D grid, but not in the scene's */
    bool bloch;     /* it is periodic or invariant, and the fields have a Bloch phase along it */
    /* It is the low half of the scene's axis, and that is periodic. The objects go on past its
     * walls as they do in the whole. */
    bool folded, folded_period;
    /* Complex fields are stored as two real copies of the grid, side by side along one axis. On
     * that axis this is the distance in cells from the real part to the imaginary; elsewhere it is
     * 0. */
    int imaginary_offset;
    double step;   /* the cell in metres; if the axis is graded, the largest */
    double origin; /* where node `low` is, in metres */
    double pitch;  /* the same cell in units of Grid.unit */
    /* Null unless it is graded: axis_position of the nodes from `low` to `high`. */
    const double *planes;
    double least_explicit; /* finer cells are implicit (grid/implicit.h); zero if none is */
    PmlProfile profile[2];
} Axis;

CELL_FN bool axis_is_periodic(const Axis *axis)
{
    return axis->face[0] == FACE_PERIODIC;
}

/* Maps a place outside the domain of a graded axis to its original between 0 and `end`, in cells or
 * in lengths. The cells repeat past a periodic face and are mirrored in a wall. In a PML they
 * continue at the last size, and the place is left as it is. Returns -1 if it was mirrored and
 * otherwise 1, and sets *laps so that the place was laps * end + that sign times the original. */
CELL_FN double axis_bring_in(const Axis *axis, double *place, double end, double *laps)
{
    const int side = *place > end;
    if (axis_is_periodic(axis)) {
        *laps = floor(*place / end);
        *place -= *laps * end;
    } else if ((side || *place < 0) && axis->face[side] != FACE_PML) {
        *laps = 2 * side;
        *place = *laps * end - *place;
        return -1;
    }
    return 1;
}

/* In units of Grid.unit, from the low face of the domain. */
CELL_FN double axis_position(const Axis *axis, double index)
{
    double from_low = index - axis->low, laps = 0;
    if (!axis->planes)
        return from_low * axis->pitch;
    const int cells = axis->high - axis->low;
    const double way = axis_bring_in(axis, &from_low, cells, &laps);
    const int cell = (int)clamp(from_low, 0, cells - 1);
    const double *plane = axis->planes + cell;
    return laps * axis->planes[cells] +
           way * (plane[0] + (from_low - cell) * (plane[1] - plane[0]));
}

/* The index, with its fraction, of such a position. */
CELL_FN double axis_locate(const Axis *axis, double position)
{
    if (!axis->planes)
        return axis->low + position / axis->pitch;
    const int cells = axis->high - axis->low;
    double laps = 0;
    const double way = axis_bring_in(axis, &position, axis->planes[cells], &laps);
    int cell;
    SEARCH_SORTED(cell, cells, axis->planes[cell] <= position);
    const double *plane = axis->planes + cell;
    return axis->low + laps * cells + way * (cell + (position - plane[0]) / (plane[1] - plane[0]));
}

/* The index of a coordinate in metres. One within rounding of a node or a midpoint is snapped to
 * it. */
CELL_FN double axis_index(const Axis *axis, double metres)
{
    if (axis->invariant)
        return axis->low;
    const double index = axis_locate(axis, (metres - axis->origin) / axis->step * axis->pitch);
    const double nearest = floor(2 * index + 0.5) / 2;
    return fabs(index - nearest) < 1e-6 ? nearest : index;
}

CELL_FN double axis_metres(const Axis *axis, double index)
{
    const double cells =
        axis->planes ? axis_position(axis, index) / axis->pitch : index - axis->low;
    return axis->origin + (axis->invariant ? 0 : cells * axis->step);
}

/* On a graded axis the length that a node stands for is the two half cells beside it, less 0.15 of
 * the second difference of that from node to node. This fitted term cancels most of the reflection
 * from a change of cell size. It moves the bound between two nodes by this much, given the lengths
 * of the lower and the upper. */
CELL_FN double bound_move(double lower, double upper)
{
    return -0.15 * clamp(upper - lower, -0.35 * upper, 0.35 * lower);
}

/* Where the length that one sample stands for ends, and the next one's starts. */
SETUP_FN double axis_bound(const Axis *axis, double index)
{
    const double at = axis_position(axis, index);
    return !axis->planes || index == (int)index
               ? at
               : at + bound_move(at - axis_position(axis, index - 1),
                                 axis_position(axis, index + 1) - at);
}

/* The cell that is centred on an index, in units of Grid.unit and in metres. */
CELL_FN double axis_pitch(const Axis *axis, double index)
{
    return axis->planes ? axis_bound(axis, index + 0.5) - axis_bound(axis, index - 0.5)
                        : axis->pitch;
}

CELL_FN double axis_width(const Axis *axis, double index)
{
    return axis->step * (axis_pitch(axis, index) / axis->pitch);
}

/* From one index to another, in cells of the largest size. */
CELL_FN double axis_span(const Axis *axis, double from, double to)
{
    return axis->planes ? (axis_position(axis, to) - axis_position(axis, from)) / axis->pitch
                        : to - from;
}

/* The weight of point n, among up to six from first to last, in interpolating to t. All are indices
 * that count from `own`. */
SETUP_FN double axis_weight(const Axis *axis, double own, int first, int last, int n, double t)
{
    if (!axis->planes)
        return lagrange_weight(first, last, n, t);
    double places[6] = {0};
    for (int m = first; m <= last; m++)
        places[m - first] = axis_position(axis, own + m);
    return lagrange_weight_among(places, 1, last - first + 1, n - first,
                                 axis_position(axis, own + t));
}

/* The smallest cell, in metres. */
CELL_FN double axis_finest(const Axis *axis)
{
    double finest = axis->step;
    for (int n = axis->low; n < axis->high && axis->planes; n++)
        finest = fmin(finest, axis_width(axis, n + 0.5));
    return finest;
}

/* Whether neither the geometry nor the fields vary along it, as on the third axis of a 2D run. */
CELL_FN bool axis_is_still(const Axis *axis)
{
    return axis->invariant && !axis->bloch;
}

/* Its cells in memory, not counting the copy that holds the imaginary part. */
CELL_FN int axis_extent(const Axis *axis)
{
    return axis->size - axis->imaginary_offset;
}

/* The length of a cell in volumes and areas. */
CELL_FN double axis_measure(const Axis *axis, double index)
{
    return axis->invariant ? 1 : axis_width(axis, index);
}

CELL_FN double axis_length(const Axis *axis)
{
    return axis_position(axis, axis->high);
}

/* Whether the objects repeat along it, and the length over which they are placed. */
CELL_FN bool axis_objects_repeat(const Axis *axis)
{
    return axis_is_periodic(axis) || axis->folded_period;
}

CELL_FN double axis_objects_length(const Axis *axis)
{
    return (axis->folded ? 2 : 1) * axis_length(axis);
}

CELL_FN bool axis_ends_on_metal(const Axis *axis, int side)
{
    return axis->face[side] == FACE_PEC || axis->face[side] == FACE_PML;
}

CELL_FN bool axis_on_metal_wall(const Axis *axis, int node)
{
    return (node == axis->first && axis_ends_on_metal(axis, 0)) ||
           (node == axis->last && axis_ends_on_metal(axis, 1));
}

CELL_FN bool axis_on_magnetic_wall(const Axis *axis, int node)
{
    return (node == axis->first && axis->face[0] == FACE_PMC) ||
           (node == axis->last && axis->face[1] == FACE_PMC);
}

/* Whether a cell lies past a wall, and so is the mirror image of one inside. */
CELL_FN bool axis_is_past_mirror(const Axis *axis, int cell)
{
    return !axis_is_periodic(axis) && (cell < axis->first || cell >= axis->last);
}

/* Maps an index past a wall or a periodic face to the sample inside of which it is an image. `half`
 * is 1 for a staggered sample. Flips *sign for an odd image. */
CELL_FN int axis_fold(const Axis *axis, int index, int half, int *sign)
{
    if (index >= axis->first && index < axis->last)
        return index;
    if (axis_is_periodic(axis)) {
        index -= index >= axis->imaginary_offset ? axis->imaginary_offset : 0;
        const int span = axis->last - axis->first;
        while (index < axis->first)
            index += span;
        while (index >= axis->last)
            index -= span;
        return index;
    }
    while (index < axis->first || index > axis->last - half) {
        const int side = index >= axis->first;
        index = 2 * (side ? axis->last : axis->first) - index - half;
        if ((axis->face[side] == FACE_PMC) == (half == 1))
            *sign = -*sign;
    }
    return index;
}

/* How far into a PML an index lies, from 0 to 1. */
CELL_FN double axis_depth(const Axis *axis, double index)
{
    if (index < axis->pml[0] && axis->face[0] == FACE_PML)
        return fmin(1.0, (axis->pml[0] - index) / (axis->pml[0] - axis->first));
    if (index > axis->pml[1] && axis->face[1] == FACE_PML)
        return fmin(1.0, (index - axis->pml[1]) / (axis->last - axis->pml[1]));
    return 0;
}

/* That of the PML in which an index lies. Outside both, the depth is zero and either will do. */
CELL_FN const PmlProfile *axis_profile(const Axis *axis, double index)
{
    return &axis->profile[index > axis->pml[1]];
}

/* How many times longer than its geometry the sweep takes the cell at an index to be. */
CELL_FN double axis_kappa(const Axis *axis, double index)
{
    return pml_kappa(axis_profile(axis, index), axis_depth(axis, index));
}

#endif
