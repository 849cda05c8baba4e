/* The assembled model with its fields, and the arguments of the passes that work on it. */
#ifndef FDTD_PHYSICS_LATTICE_H
#define FDTD_PHYSICS_LATTICE_H

#include "physics/site.h"

/* Pointers are to the back end's memory; those to void are to the run's precision. */
typedef struct {
    Geometry geometry;
    Layout layout;
    uint32_t *words;
    void *kinds;
    Tags *tags;
    int64_t kind_count;
    Interfaces interfaces;
    void *fields; /* Ex of cell (0, 0, 0), which a sweep may move */
} Lattice;

/* A stored sample, and how much of it a source or a monitor takes. */
typedef struct {
    int64_t offset;
    double weight;
} Tap;

/* Six points on each axis, and the filter's seven samples at each. */
enum { MOST_TAPS = 6 * 6 * 6 * 7 };

/* A component at a point, on the grid's axes. For a current, the weights are the change in the
 * stored field for a unit of c dt J. */
typedef struct {
    double index[3];
    int component;
    bool current;
} TapRequest;

typedef struct {
    Lattice lattice;
    const TapRequest *requests;
    Tap *taps; /* MOST_TAPS for each request */
    int *counts;
} TapSearch;

typedef struct {
    Lattice lattice;
    int axis, box[3]; /* the ghosts of both faces of one axis */
} GhostFill;

/* Target n takes the taps from start[n] to start[n + 1], whose offsets name sources. */
typedef struct {
    void *fields;
    const int64_t *target, *start;
    const Tap *taps;
    const double *drive; /* each source's value in this step */
} Injection;

enum { GATHER_GROUP = 16 };

typedef struct {
    const void *fields;
    const Tap *taps; /* [place in the group][group] */
    int64_t groups;
    double *sums;
} Gather;

/* Adds weight times a component to `values`, or replaces them by it. */
typedef struct {
    int component;
    bool replace;
    double weight;
    void *values;
} ResampledPart;

/* At points on a lattice of the user's axes, for one part after another. */
typedef struct {
    Lattice lattice;
    int count[3], stride[3];
    double first[3]; /* the indices of the first point */
    Precision precision;
    ResampledPart part[COMPONENTS];
} Resample;

typedef struct {
    double electric, magnetic;
    double largest; /* the densest energy; infinite if a value is not finite */
    int64_t where;  /* its offset */
} Tally;

/* Worker n sums every `lanes`th cell of every (workers / lanes)th row, and some listed edges. */
typedef struct {
    Lattice lattice;
    int lanes;
    int64_t workers;
    Tally *tallies;
} Census;

typedef struct {
    const Tally *from;
    Tally *to;
    int64_t count, groups;
} TallyMerge;

CELL_FN void tally_merge(Tally *into, const Tally *from)
{
    into->electric += from->electric;
    into->magnetic += from->magnetic;
    if (from->largest > into->largest) {
        into->largest = from->largest;
        into->where = from->where;
    }
}

#endif
