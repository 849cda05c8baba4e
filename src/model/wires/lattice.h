/* The static Green function of an endless grid of equal cells, which far away is 1 / (4 pi r).
 *
 * It is the integral over time of the grid's heat kernel, which is a product over the axes. So is a
 * spread charge or current, and the energy between two of them then takes a few short sums. */
#ifndef FDTD_MODEL_WIRES_LATTICE_H
#define FDTD_MODEL_WIRES_LATTICE_H

#include "core/core.h"

enum { MOST_TIMES = 40, MOST_OFFSETS = 1024 };

typedef struct {
    double pitch[3], reach;
    int times, offsets[3];
    double time[MOST_TIMES], weight[MOST_TIMES]; /* of the quadrature */
    double kernel[3][MOST_OFFSETS][MOST_TIMES];  /* between nodes so far apart */
} Lattice;

/* Weights on consecutive nodes, or edges, of one axis. */
typedef struct {
    int first, count;
    const double *weight;
} LatticeRow;

/* For distances up to about `reach`. Does nothing if the lattice is that already. */
void lattice_prepare(Lattice *lattice, const double pitch[3], double reach);
/* The terms of the quadrature for the next. One axis may be left out; otherwise `without` is -1. */
void lattice_terms(double terms[MOST_TIMES], const Lattice *lattice, const LatticeRow first[3],
                   const LatticeRow second[3], int without);
/* The sum of the Green function over two products of rows. */
double lattice_energy(const Lattice *lattice, const LatticeRow first[3],
                      const LatticeRow second[3]);

#endif
