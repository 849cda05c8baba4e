/* Cuts the grid into slabs, one for each rank. Rows stay whole, so x is never cut. */
#include "grid/layout.h"

/* A slab at a wall must be thick enough to own the cells that its ghosts are copies of. A line
 * through implicit cells is solved on one rank. */
static int most_slabs(const Axis *axis)
{
    if (axis->least_explicit > 0)
        return 0;
    return (axis->last - axis->first) / (axis_is_periodic(axis) ? 2 * BLOCH_GHOSTS : GHOSTS + 2);
}

/* Takes the axis that can use the most ranks, and then the longer. It favours z, whose planes are
 * contiguous, and avoids a periodic axis, which has more to exchange. */
static int choose_cut(const Grid *grid, int ranks)
{
    double merit[3];
    for (int a = 1; a < 3; a++) {
        const Axis *axis = &grid->axis[a];
        merit[a] = 1e9 * MIN(most_slabs(axis), ranks) + (axis->last - axis->first) *
                                                            (a == 2 ? 1.2 : 1) /
                                                            (axis_is_periodic(axis) ? 2 : 1);
    }
    return merit[1] > merit[2] ? 1 : 2;
}

int grid_most_ranks(const Grid *grid, int ranks)
{
    return MAX(1, MIN(ranks, most_slabs(&grid->axis[choose_cut(grid, ranks)])));
}

Partition grid_partition(const Grid *grid, int rank, int ranks)
{
    if (ranks == 1)
        return (Partition){0};
    const int cut = choose_cut(grid, ranks);
    const Axis *axis = &grid->axis[cut];
    const int64_t span = axis->last - axis->first;
    const int first = axis->first - (axis_is_periodic(axis) ? (int)(span / ranks / 2) : 0);
    Partition partition = {cut, first + (int)(span * rank / ranks),
                           first + (int)(span * (rank + 1) / ranks), 0};
    if (!axis_is_periodic(axis)) {
        partition.low = rank == 0 ? 0 : partition.low;
        partition.high = rank + 1 == ranks ? axis->size : partition.high;
    }
    return partition;
}

Indices partition_indices(const Partition *partition, const Grid *grid, int margin)
{
    const Axis *axis = &grid->axis[partition->cut];
    const int low = partition->low - margin, high = partition->high + margin;
    const int span = axis->last - axis->first, extent = axis_extent(axis);
    if (!axis_is_periodic(axis) || (low >= axis->first && high <= axis->last))
        return (Indices){MAX(low, 0), MIN(high, extent), 0, 0};
    /* The range wraps around the periodic axis, and so includes the ghosts at both ends. */
    return (Indices){0, extent, low < axis->first ? high : high - span,
                     MAX(span - (high - low), 0)};
}
