/* The data for fitting wide weights at curved interfaces between dielectrics.
 *
 * The curl is exact for fluxes and line integrals, so all of the scheme's error is in the maps from
 * the first to the second. Near a smooth surface each map gets a symmetric correction, between
 * samples up to two cells apart, which makes it right for the local solutions there
 * (local_fields.h). The passes of this folder read a finished model: rows.h finds the samples,
 * moments.h what each makes of a polynomial, solve.h their weights, store.h fills the list that
 * update/wide_samples.h steps, and share.h keeps one of each row that repeats. model/wide_fit.c
 * runs them in order. */
#ifndef FDTD_WIDE_FIT_H
#define FDTD_WIDE_FIT_H

#include "core/slots.h"
#include "update/model.h"
#include "wide/local_fields.h"

/* In groups of LANES: the most samples that a row has weights for. */
enum { MOST_SLOTS = 112 };
#define NO_ROW UINT32_MAX
/* Marks a twin that a mirror gives the opposite sign. */
#define TWIN_OPPOSED 0x80000000U

/* A sample, by its cell's offset from a row's. */
typedef struct {
    int8_t step[3], component;
    float ease; /* how freely its weight moves */
} Slot;

/* What is fixed for all the rows of one field. */
typedef struct {
    int trials; /* how many local solutions there are */
    int width;  /* slots of a row, the first of which is the row's own sample */
    Slot slots[3][MOST_SLOTS];
    /* Fields that stand for all plane waves with wave numbers up to 1, about a row's own place. */
    Polynomial basis[MOST_TRIALS / LANES][3];
} Stencil;

/* A sample whose weights are fitted, and the surface near it. Lengths are in Grid.unit. */
typedef struct {
    int cell[3], component;
    uint32_t medium[2]; /* inside the body, and outside */
    float strength;     /* from 0 to 1, so that rows fade in as a surface moves */
    float ease;         /* its 1 / eps or 1 / mu */
    double foot[3], normal[3], bend[3][3], cell_size;
} Row;

/* What the samples of a cell make of the monomials about their own places, within a body: as a flux
 * through the sample's face, and along its line. */
enum { AS_FLUX, AS_LINE };

typedef struct {
    int cell[3];
    uint32_t medium; /* of the body, or zero if none is near */
    float inside[COMPONENTS][2][MOST_MONOMIALS];
} CellMoments;

/* A box in indices, where waves are fed in or modes are measured. */
typedef struct {
    double low[3], high[3];
    bool hollow; /* only its faces count */
} Reserve;

/* A hash table of the rows that stand for those equal to them. */
typedef struct {
    uint64_t *keys, *rows;
    uint32_t mask;
} Originals;

/* The first row that came with this hash. Equal rows have equal bits, so it does not matter which
 * that is. */
CELL_FN uint32_t original_of(const Originals *originals, uint64_t hash, int64_t row)
{
    const uint32_t slot = slot_find(originals->keys, originals->mask, hash ? hash : 1);
    return (uint32_t)(slot_claim(&originals->rows[slot], (uint64_t)row + 1) - 1);
}

typedef struct {
    int64_t count;
    Row *rows;
    uint32_t *start; /* [component][listed cell]: rows before this sample */
    uint32_t *twin;  /* [row][slot]: the same pair from its other end, or NO_ROW */
    float *system;   /* [row][trial][slot, and the target] */
    uint32_t *posed; /* the row whose system each has */
    float *scale;    /* [row][slot]: from an unknown to a weight */
    float *unknowns; /* [this round, the next, and the last mean][row][slot] */
    uint32_t *kept;  /* rows before this one that the rank steps */
} RowSet;

typedef struct {
    Model model; /* over more planes than the rank holds */
    const Monomials *monomials;
    const Stencil *stencils; /* of E and of H */
    const Reserve *reserves;
    int reserve_count, field, round;
    double top_phase;
    uint8_t *marks;    /* for each place: a bit for each component that has a row */
    uint32_t *numbers; /* for each place: listed cells before it */
    int64_t cell_count;
    CellMoments *cells;
    RowSet sets[2];
    struct RowWork *work;
    int64_t workers;
    Layout stored;
    uint32_t *kept; /* listed cells before this one that the rank holds */
    Originals originals;
    WideSamples list;
} WideFit;

/* A row of the system has room for the target after its slots, in whole groups of lanes. */
CELL_FN int stencil_stride(const Stencil *stencil)
{
    return (int)round_up(stencil->width + 1, LANES);
}

/* The places are those of the layout, and one more plane for the samples in a high PEC wall. */
CELL_FN void fit_places(const WideFit *fit, int size[3])
{
    for (int a = 0; a < 3; a++)
        size[a] =
            fit->model.layout.size[a] + axis_ends_on_metal(&fit->model.geometry.grid.axis[a], 1);
}

/* -1 for a cell that is not held. */
CELL_FN int64_t fit_place(const WideFit *fit, const int cell[3])
{
    int size[3];
    int64_t place = 0;
    fit_places(fit, size);
    for (int a = 2; a >= 0; a--) {
        const int past = cell[a] == fit->model.geometry.grid.axis[a].size;
        const int at = layout_place(&fit->model.layout, a, cell[a] - past);
        if (at < 0 || at + past >= size[a])
            return -1;
        place = place * size[a] + at + past;
    }
    return place;
}

CELL_FN void fit_cell(const WideFit *fit, int64_t place, int cell[3])
{
    int size[3];
    fit_places(fit, size);
    cell_from_index(size, place, cell);
    for (int a = 0; a < 3; a++) {
        const int past = cell[a] == fit->model.layout.size[a];
        cell[a] = layout_index(&fit->model.layout, a, cell[a] - past) + past;
    }
}

/* A sample as a row sees it, which may be the image of one within the walls. */
typedef struct {
    int component, seen[3], cell[3];
    int sign;       /* between the two; zero in a PEC wall */
    int64_t listed; /* its cell's number, or -1 */
} Neighbour;

SETUP_FN Neighbour neighbour_at(const WideFit *fit, int component, const int from[3],
                                const int8_t step[3])
{
    Neighbour n;
    n.component = component;
    for (int a = 0; a < 3; a++)
        n.seen[a] = n.cell[a] = from[a] + step[a];
    n.sign = grid_fold(&fit->model.geometry.grid, component, n.cell);
    const int64_t place = fit_place(fit, n.cell);
    const bool listed = fit->cells && place >= 0 && fit->numbers[place + 1] > fit->numbers[place];
    n.listed = listed ? (int64_t)fit->numbers[place] : -1;
    return n;
}

CELL_FN bool neighbour_is_mirrored(const Neighbour *n, const Grid *grid, int a)
{
    return n->seen[a] != n->cell[a] && !axis_is_periodic(&grid->axis[a]);
}

CELL_FN uint32_t neighbour_row(const WideFit *fit, const Neighbour *n)
{
    const uint32_t *start =
        fit->sets[n->component / 3].start + n->component % 3 * fit->cell_count + MAX(n->listed, 0);
    return n->listed >= 0 && start[1] > start[0] ? start[0] : NO_ROW;
}

CELL_FN void sample_point(const Grid *grid, int component, const int cell[3], double point[3])
{
    for (int a = 0; a < 3; a++) {
        const Axis *axis = &grid->axis[a];
        point[a] = axis->invariant ? 0 : axis_position(axis, cell[a] + 0.5 * stagger(component, a));
    }
}

#endif
