/* Sums of complex products, in the processor's vectors. */
#ifndef FDTD_MODES_PRODUCTS_H
#define FDTD_MODES_PRODUCTS_H

#include "core/core.h"

#include <complex.h>

/* The two parts of a complex number, as a vector of the processor's. */
typedef double Parts __attribute__((vector_size(16), aligned(8), may_alias));

/* A sum of complex products, which leaves the sorting of their parts until the end. */
typedef struct {
    Parts straight, crossed;
} Products;

CELL_FN void products_add(Products *sum, Parts a, Parts b)
{
    sum->straight += a * b;
    sum->crossed += a * (Parts){b[1], b[0]};
}

CELL_FN double complex products_total(Products sum)
{
    const union {
        double parts[2];
        double complex whole;
    } total = {{sum.straight[0] - sum.straight[1], sum.crossed[0] + sum.crossed[1]}};
    return total.whole;
}

#endif
