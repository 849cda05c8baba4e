/* Sparse complex matrices whose entries are linear in one parameter. */
#ifndef FDTD_MODES_SPARSE_H
#define FDTD_MODES_SPARSE_H

#include "core/core.h"

#include <complex.h>

/* value + slope * the parameter. Entries in one place add up. */
typedef struct {
    int column;
    double slope;
    double complex value;
} Entry;

/* Filled row by row. If memory runs out it sets `failed`, and ignores further entries. */
typedef struct {
    int rows, filled;
    int64_t *start, count, room;
    Entry *entries;
    bool failed;
} Sparse;

Sparse sparse_create(int rows);
void sparse_destroy(Sparse *matrix);
/* A negative column is left out. */
void sparse_add(Sparse *matrix, int column, double complex value, double slope);
void sparse_end_row(Sparse *matrix);
void sparse_apply(const Sparse *matrix, double complex parameter, const double complex *in,
                  double complex *out);
/* The product of two matrices at this parameter. The right one has `columns` columns. */
Sparse sparse_product(const Sparse *left, const Sparse *right, int columns,
                      double complex parameter);

/* The first is conjugated. */
double complex vector_dot(const double complex *a, const double complex *b, int64_t count);
double vector_norm(const double complex *a, int64_t count);
/* to += by * from */
void vector_add(double complex *to, double complex by, const double complex *from, int64_t count);
void vector_scale(double complex *a, double complex by, int64_t count);
double complex *vector_create(int64_t count);

#endif
