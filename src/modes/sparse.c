#include "modes/sparse.h"

#include "modes/products.h"

#include <stdlib.h>

enum { ROWS_A_TASK = 2048 };

Sparse sparse_create(int rows)
{
    int64_t *start = calloc((size_t)rows + 1, sizeof *start);
    return (Sparse){.rows = rows, .start = start, .failed = !start};
}

void sparse_destroy(Sparse *matrix)
{
    free(matrix->start);
    free(matrix->entries);
    *matrix = (Sparse){0};
}

void sparse_add(Sparse *m, int column, double complex value, double slope)
{
    if (column < 0 || m->failed)
        return;
    if (m->count == m->room) {
        m->room = 2 * m->room + 2 * (int64_t)m->rows;
        Entry *entries = realloc(m->entries, (size_t)m->room * sizeof *entries);
        m->failed = !entries;
        if (!entries)
            return;
        m->entries = entries;
    }
    m->entries[m->count++] = (Entry){column, slope, value};
}

void sparse_end_row(Sparse *m)
{
    if (!m->failed)
        m->start[++m->filled] = m->count;
}

void sparse_apply(const Sparse *m, double complex parameter, const double complex *in,
                  double complex *out)
{
    const Parts by = {creal(parameter), cimag(parameter)};
#pragma omp taskloop grainsize(ROWS_A_TASK) if (m->rows >= 2 * ROWS_A_TASK)
    for (int row = 0; row < m->rows; row++) {
        Products sum = {{0, 0}, {0, 0}};
        for (const Entry *e = m->entries + m->start[row]; e < m->entries + m->start[row + 1]; e++)
            products_add(&sum, *(const Parts *)&e->value + e->slope * by,
                         ((const Parts *)in)[e->column]);
        out[row] = products_total(sum);
    }
}

Sparse sparse_product(const Sparse *left, const Sparse *right, int columns,
                      double complex parameter)
{
    Sparse product = sparse_create(left->rows);
    /* One past the latest entry of each column. */
    int64_t *latest = calloc((size_t)columns, sizeof *latest);
    product.failed |= !latest || left->failed || right->failed;
    for (int row = 0; row < left->rows && !product.failed; row++) {
        for (int64_t l = left->start[row]; l < left->start[row + 1]; l++) {
            const Entry *a = &left->entries[l];
            const double complex by = a->value + a->slope * parameter;
            for (int64_t r = right->start[a->column]; r < right->start[a->column + 1]; r++) {
                const Entry *b = &right->entries[r];
                const double complex value = by * (b->value + b->slope * parameter);
                if (latest[b->column] > product.start[row]) {
                    product.entries[latest[b->column] - 1].value += value;
                } else {
                    sparse_add(&product, b->column, value, 0);
                    latest[b->column] = product.failed ? 0 : product.count;
                }
            }
        }
        sparse_end_row(&product);
    }
    free(latest);
    return product;
}

double complex vector_dot(const double complex *a, const double complex *b, int64_t count)
{
    double complex sum = 0;
    for (int64_t n = 0; n < count; n++)
        sum += conj(a[n]) * b[n];
    return sum;
}

double vector_norm(const double complex *a, int64_t count)
{
    return sqrt(creal(vector_dot(a, a, count)));
}

void vector_add(double complex *to, double complex by, const double complex *from, int64_t count)
{
    for (int64_t n = 0; n < count; n++)
        to[n] += by * from[n];
}

void vector_scale(double complex *a, double complex by, int64_t count)
{
    for (int64_t n = 0; n < count; n++)
        a[n] *= by;
}

double complex *vector_create(int64_t count)
{
    return calloc((size_t)count + 1, sizeof(double complex));
}
