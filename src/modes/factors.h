/* The LU factors of a sparse matrix, by SuperLU. */
#ifndef FDTD_MODES_FACTORS_H
#define FDTD_MODES_FACTORS_H

#include "modes/sparse.h"

typedef struct Factors Factors;

/* The LU factors of the identity less a square matrix. Null if singular or out of memory. */
Factors *factors_create(const Sparse *matrix);
/* The same factors for another thread, which must be destroyed first. Null if memory is out. */
Factors *factors_borrow(const Factors *lender);
void factors_destroy(Factors *factors);
/* Solves in place. */
void factors_solve(Factors *factors, double complex *vector);

#endif
