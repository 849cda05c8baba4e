/* The grid: its axes, how samples are staggered, and how indices map to memory.
 *
 * Cell (i, j, k) holds E on the three edges that leave node (i, j, k), and H on the three faces
 * that meet there. The grid's axes are the user's, turned so that a thin one is not the contiguous
 * one: see grid_axis. */
#ifndef FDTD_GRID_H
#define FDTD_GRID_H

#include "fdtd/scene.h"

/* One step reads this many cells away, so a periodic or PMC face has this many ghost cells. */
enum { GHOSTS = 3 };
/* Sampling reads a Bloch face's ghosts, which have the right phase, and so it needs more. */
enum { BLOCH_GHOSTS = 5 };
/* A wave is launched this many cells outside the domain, and the PML starts two cells further. */
enum { SEAM_GAP = 4, WAVE_MARGIN = SEAM_GAP + 2 };

/* In cells: metal that is thinner than the first is a sheet, and what must lie on a plane may be
 * moved there by the second. */
#define THIN_METAL 0.25
#define MOST_MOVE 0.2
/* In cells: the radius of the thickest wire that is a grid line. */
#define THICKEST_WIRE 0.7
/* A bare grid line acts as a wire of this part of the diagonal of the cells around it. */
#define BARE_RADIUS 0.1404
/* The part of the usual time step that leaves room for cut cells: see physics/cuts.h. */
#define CONFORMAL_STEP 0.705

typedef struct {
    int size;        /* cells in memory, ghosts included */
    int first, last; /* the nodes of the outer walls; a PML ends on PEC */
    int low, high;   /* the nodes of the user's domain */
    int pml[2];      /* the nodes at which the PML starts, which may be a margin further out */
    Boundary face[2];
    bool invariant; /* the geometry is, and lengths along it count as 1 m */
    bool bloch;     /* periodic or invariant, but for a phase */
    /* Complex fields are two real ones, the imaginary this many cells further along one axis. */
    int twin;
    double step;   /* the cell in metres; if the axis is graded, the largest */
    double origin; /* where node `low` is, in metres */
    double pitch;  /* the same cell in units of Grid.unit */
    /* Null unless it is graded: axis_position of the nodes from `low` to `high`. */
    const double *planes;
} Axis;

typedef struct {
    Axis axis[3];
    int turn;
    double unit; /* the smallest cell, in metres: geometry is in these units, from node `low` */
    double dt;
    double fastest; /* the highest wave speed, over c */
    bool conformal; /* metal may cut cells, and the time step has room for that */
} Grid;

/* The indices from low to before high, less `skip` of them from `gap` on. */
typedef struct {
    int low, high, gap, skip;
} Indices;

/* What one of several ranks steps: cells from low to before high along the axis `cut`, which is 1
 * or 2, and 0 if the grid is whole. On a periodic axis the first rank has both ends, and so its
 * `low` is below the wall. */
typedef struct {
    int cut, low, high;
} Share;

/* A rank holds this many planes past its own, which is as far as sampling reads. */
enum { HALO_PLANES = 8 };

/* Six flat arrays, stride_c apart; x is contiguous. Offsets count from Ex of the first cell that is
 * held. A cell's index is that in the whole grid, and its place is that in the arrays. */
typedef struct {
    int size[3];
    ptrdiff_t stride_y, stride_z, stride_c;
    int cut;
    Indices held, owned;
    int twin; /* Axis.twin of that axis; both parts are cut alike */
} Layout;

/* By places, and by the indices of a cell that is held. */
#define OFFSET(layout, c, i, j, k) \
    ((c) * (layout).stride_c + (k) * (layout).stride_z + (j) * (layout).stride_y + (i))
#define CELL_OFFSET(layout, c, cell)                                    \
    OFFSET(layout, c, (cell)[0], layout_place(&(layout), 1, (cell)[1]), \
           layout_place(&(layout), 2, (cell)[2]))

/* The caller destroys the grid, also after a failure. Copies of it share its planes. */
Status grid_create(Grid *grid, Scene *scene, Error *error);
void grid_destroy(Grid *grid);

/* In metres: the largest cell within a shape's bounds, or with null anywhere. */
double grid_coarsest(const Grid *grid, const Shape *shape);
/* share.c. How many of so many ranks the grid has work for, and the share of one of those. */
int grid_most_ranks(const Grid *grid, int ranks);
Share grid_share_of(const Grid *grid, int rank, int ranks);
/* A share's indices, and those up to so many planes away. */
Indices share_indices(const Share *share, const Grid *grid, int margin);
/* Cells that are simulated: the domain and its PML, without ghosts. */
int64_t grid_cells(const Grid *grid);

/* Whether it has flat faces that are normal to an axis, and is the same between them. */
CELL_FN bool shape_is_flat_on(const Shape *shape, int a)
{
    return shape->type == SHAPE_BOX || fabs(shape->axis[a]) == 1;
}

/* The grid's axis for one of the user's, and likewise for a component. */
CELL_FN int grid_axis(const Grid *grid, int user_axis)
{
    return (user_axis + 3 - grid->turn) % 3;
}

CELL_FN int grid_component(const Grid *grid, int user_component)
{
    return user_component / 3 * 3 + grid_axis(grid, user_component % 3);
}

/* 1 where a component sits half a cell past its node along this axis, else 0. */
CELL_FN int stagger(int component, int axis)
{
    return (component < 3) == (component % 3 == axis);
}

CELL_FN bool axis_is_periodic(const Axis *axis)
{
    return axis->face[0] == FACE_PERIODIC;
}

/* Graded cells repeat past a periodic face, are mirrored in a wall, and stay as they are through a
 * PML. Takes a place between 0 and `end` to the original there, in cells or in lengths. Returns 1,
 * or -1 in a mirror, and adds to *laps how many whole domains further on the place was. */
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
    int cell = 0;
    for (int above = cells; above - cell > 1;) {
        const int middle = (cell + above) / 2;
        *(axis->planes[middle] <= position ? &cell : &above) = middle;
    }
    const double *plane = axis->planes + cell;
    return axis->low + laps * cells + way * (cell + (position - plane[0]) / (plane[1] - plane[0]));
}

/* The index of a coordinate in metres. A hair off a node or a midpoint is taken to be on it. */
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

/* A node stands for the half cells on either side of it, less a part of how that bends from node to
 * node. This cancels most of what a change of cell would reflect, and keeps the sum. */
SETUP_FN double graded_pitch(const Axis *axis, double index)
{
    const double own = axis_position(axis, index + 0.5) - axis_position(axis, index - 0.5);
    double pitch = own;
    for (int way = -1; way <= 1 && index == floor(index); way += 2) {
        const double next =
            axis_position(axis, index + way + 0.5) - axis_position(axis, index + way - 0.5);
        pitch -= 0.15 * clamp(next - own, -0.35 * next, 0.35 * own);
    }
    return pitch;
}

/* The cell that is centred on an index, in units of Grid.unit and in metres. */
CELL_FN double axis_pitch(const Axis *axis, double index)
{
    return axis->planes ? graded_pitch(axis, index) : axis->pitch;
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

/* Whether not even the fields vary along it. */
CELL_FN bool axis_is_still(const Axis *axis)
{
    return axis->invariant && !axis->bloch;
}

/* Its cells in memory, short of any twin. */
CELL_FN int axis_extent(const Axis *axis)
{
    return axis->size - axis->twin;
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

/* The sample between the walls of which this one is an image. Flips *sign for an odd image. */
CELL_FN int axis_fold(const Axis *axis, int index, int half, int *sign)
{
    if (index >= axis->first && index < axis->last)
        return index;
    if (axis_is_periodic(axis)) {
        index -= index >= axis->twin ? axis->twin : 0;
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

/* Moves a sample to its original and returns the sign between the two. On a metal wall, where the
 * sample is zero and may lie past the end of the arrays, returns 0. */
CELL_FN int grid_fold(const Grid *grid, int component, int cell[3])
{
    int sign = 1;
    for (int a = 0; a < 3; a++) {
        const int half = stagger(component, a);
        cell[a] = axis_fold(&grid->axis[a], cell[a], half, &sign);
        if (!half && axis_on_metal_wall(&grid->axis[a], cell[a]))
            sign = 0;
    }
    return sign;
}

/* Brings a point that lies past a mirror into the domain. Returns the sign between the two. */
CELL_FN int grid_reflect(const Grid *grid, int component, double index[3])
{
    int sign = 1;
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &grid->axis[a];
        const int side = index[a] > axis->last;
        if (axis_is_periodic(axis) || (!side && index[a] >= axis->first))
            continue;
        index[a] = 2 * (side ? axis->last : axis->first) - index[a];
        sign *= (axis->face[side] == FACE_PMC) == stagger(component, a) ? -1 : 1;
    }
    return sign;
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

/* The share of a cell that a sample stands for: none if it is a ghost, half on a PMC wall. */
CELL_FN double grid_share(const Grid *grid, int component, const int cell[3])
{
    double share = 1;
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &grid->axis[a];
        if (!stagger(component, a) && axis_on_magnetic_wall(axis, cell[a]))
            share /= 2;
        else if (cell[a] < axis->first || cell[a] >= axis->last)
            return 0;
    }
    return share;
}

/* The volume that a sample stands for, in cubic metres. */
CELL_FN double grid_volume(const Grid *grid, int component, const int cell[3])
{
    double volume = 1;
    for (int a = 0; a < 3; a++)
        volume *= axis_measure(&grid->axis[a], cell[a] + 0.5 * stagger(component, a));
    return volume;
}

/* That of the largest cell. */
CELL_FN double grid_cell_volume(const Grid *grid)
{
    double volume = 1;
    for (int a = 0; a < 3; a++)
        volume *= grid->axis[a].invariant ? 1 : grid->axis[a].step;
    return volume;
}

/* c dt over the largest cell; zero on an axis along which nothing varies. */
CELL_FN double grid_courant(const Grid *grid, int axis)
{
    return axis_is_still(&grid->axis[axis]) ? 0 : LIGHT_SPEED * grid->dt / grid->axis[axis].step;
}

/* The same for the cell that is centred on an index. */
CELL_FN double grid_courant_at(const Grid *grid, int a, double index)
{
    return grid_courant(grid, a) * (grid->axis[a].pitch / axis_pitch(&grid->axis[a], index));
}

CELL_FN bool grid_is_graded(const Grid *grid)
{
    return grid->axis[0].planes || grid->axis[1].planes || grid->axis[2].planes;
}

/* How many of them are before this one, or -1 if it is not among them. */
CELL_FN int indices_place(const Indices *indices, int index)
{
    const bool past = index >= indices->gap;
    if (index < indices->low || index >= indices->high ||
        (past && index < indices->gap + indices->skip))
        return -1;
    return index - indices->low - (past ? indices->skip : 0);
}

/* Negative or past the size if the index is not held. */
CELL_FN int layout_place(const Layout *layout, int a, int index)
{
    if (a != layout->cut || a == 0)
        return index;
    const bool second = layout->twin && index >= layout->twin;
    const int place = indices_place(&layout->held, index - (second ? layout->twin : 0));
    return place >= 0 && second ? place + layout->size[a] / 2 : place;
}

CELL_FN int layout_index(const Layout *layout, int a, int place)
{
    if (a != layout->cut || a == 0)
        return place;
    const bool second = layout->twin && place >= layout->size[a] / 2;
    const int index = layout->held.low + place - (second ? layout->size[a] / 2 : 0);
    return index + (index >= layout->held.gap ? layout->held.skip : 0) +
           (second ? layout->twin : 0);
}

CELL_FN bool layout_contains(const Layout *layout, const int cell[3])
{
    bool contains = true;
    for (int a = 0; a < 3; a++)
        contains &= (unsigned)layout_place(layout, a, cell[a]) < (unsigned)layout->size[a];
    return contains;
}

/* Whether this rank steps a cell that is in the grid. */
CELL_FN bool layout_owns(const Layout *layout, const int cell[3])
{
    const int index = cell[layout->cut] - (cell[layout->cut] >= layout->twin ? layout->twin : 0);
    return !layout->cut || indices_place(&layout->owned, index) >= 0;
}

/* From the real part of a field to the imaginary; zero if the fields are real. */
CELL_FN ptrdiff_t layout_twin(const Layout *layout, const Grid *grid)
{
    int half[3];
    for (int a = 0; a < 3; a++)
        half[a] = grid->axis[a].twin ? layout->size[a] / 2 : 0;
    return OFFSET(*layout, 0, half[0], half[1], half[2]);
}

/* Without padding or cuts: its offsets name a sample on any rank. */
CELL_FN Layout layout_of_whole(const Grid *grid)
{
    const int x = grid->axis[0].size, y = grid->axis[1].size, z = grid->axis[2].size;
    const Layout layout = {{x, y, z},    x, (ptrdiff_t)x * y, (ptrdiff_t)x * y * z, 0, {0, 0, 0, 0},
                           {0, 0, 0, 0}, 0};
    return layout;
}

CELL_FN int grid_dimensions(const Grid *grid)
{
    return !grid->axis[0].invariant + !grid->axis[1].invariant + !grid->axis[2].invariant;
}

/* 2 if the fields are complex, else 1. */
CELL_FN int grid_parts(const Grid *grid)
{
    return grid->axis[0].twin + grid->axis[1].twin + grid->axis[2].twin > 0 ? 2 : 1;
}

/* The cell at an offset. Returns its component. */
CELL_FN int layout_locate(const Layout *layout, ptrdiff_t offset, int cell[3])
{
    const ptrdiff_t within = offset % layout->stride_c, in_plane = within % layout->stride_z;
    cell[0] = (int)(in_plane % layout->stride_y);
    cell[1] = layout_index(layout, 1, (int)(in_plane / layout->stride_y));
    cell[2] = layout_index(layout, 2, (int)(within / layout->stride_z));
    return (int)(offset / layout->stride_c);
}

/* The cell at a place in the order x fastest, z slowest, within a box of this size. */
CELL_FN void cell_from_index(const int size[3], int64_t index, int cell[3])
{
    /* Dividing 32 bits is several times quicker. */
    const int64_t row = index <= UINT32_MAX ? (uint32_t)index / (uint32_t)size[0] : index / size[0];
    cell[2] = (int)(row <= UINT32_MAX ? (uint32_t)row / (uint32_t)size[1] : row / size[1]);
    cell[1] = (int)(row - (int64_t)cell[2] * size[1]);
    cell[0] = (int)(index - row * size[0]);
}

/* The same among the cells that are held. */
CELL_FN void layout_cell(const Layout *layout, int64_t index, int cell[3])
{
    cell_from_index(layout->size, index, cell);
    for (int a = 1; a < 3; a++)
        cell[a] = layout_index(layout, a, cell[a]);
}

CELL_FN int64_t box_volume(const int size[3])
{
    return (int64_t)size[0] * size[1] * size[2];
}

/* to = from, moved `by` cells along an axis. */
CELL_FN void cell_step(int to[3], const int from[3], int axis, int by)
{
    for (int a = 0; a < 3; a++)
        to[a] = from[a] + (a == axis ? by : 0);
}

#endif
