#include "modes/sparse.h"

#include <slu_zdefs.h>
#include <stdlib.h>

/* The diagonal is the pivot unless it is below this part of its column, to keep the fill low. */
#define PIVOT_THRESHOLD 1e-3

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

/* The two parts of a complex number, as a vector of the processor's. */
typedef double Parts __attribute__((vector_size(16), aligned(8), may_alias));

/* A sum of complex products, which leaves the sorting of their parts until the end. */
typedef struct {
    Parts straight, crossed;
} Products;

static inline void products_add(Products *sum, Parts a, Parts b)
{
    sum->straight += a * b;
    sum->crossed += a * (Parts){b[1], b[0]};
}

static inline double complex products_total(Products sum)
{
    const union {
        double parts[2];
        double complex whole;
    } total = {{sum.straight[0] - sum.straight[1], sum.crossed[0] + sum.crossed[1]}};
    return total.whole;
}

void sparse_apply(const Sparse *m, double complex parameter, const double complex *in,
                  double complex *out)
{
    const Parts by = {creal(parameter), cimag(parameter)};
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

/* SuperLU takes columns, so these are the factors of the transpose. */
struct Factors {
    int size, *column_order, *row_order;
    SuperMatrix lower, upper;
    double complex *inverse_pivots, *work;
    SuperLUStat_t statistics;
    bool made, borrowed;
};

static bool factorise(Factors *f, SuperMatrix *matrix, int *tree)
{
    superlu_options_t options;
    set_default_options(&options);
    options.SymmetricMode = YES;
    options.DiagPivotThresh = PIVOT_THRESHOLD;
    get_perm_c(MMD_AT_PLUS_A, matrix, f->column_order);
    SuperMatrix ordered;
    GlobalLU_t memory;
    int info = 0;
    sp_preorder(&options, matrix, f->column_order, tree, &ordered);
    zgstrf(&options, &ordered, 1, sp_ienv(1), tree, NULL, 0, f->column_order, f->row_order,
           &f->lower, &f->upper, &memory, &f->statistics, &info);
    Destroy_CompCol_Permuted(&ordered);
    f->made = info <= f->size;
    const SCformat *lower = info == 0 ? f->lower.Store : NULL;
    for (int n = 0; n < f->size && lower; n++)
        f->inverse_pivots[n] =
            1 / ((const double complex *)lower
                     ->nzval)[lower->nzval_colptr[n] + n - lower->sup_to_col[lower->col_to_sup[n]]];
    return info == 0;
}

Factors *factors_create(const Sparse *m)
{
    const size_t size = (size_t)m->rows, most = (size_t)m->count + size;
    Factors *f = m->failed || most > INT32_MAX ? NULL : calloc(1, sizeof *f);
    if (!f)
        return NULL;
    *f = (Factors){.size = m->rows,
                   .column_order = calloc(size, sizeof(int)),
                   .row_order = calloc(size, sizeof(int)),
                   .inverse_pivots = vector_create(m->rows),
                   .work = vector_create(m->rows)};
    StatInit(&f->statistics);
    double complex *values = vector_create((int64_t)most);
    int *places = calloc(most, sizeof *places), *start = calloc(2 * size + 1, sizeof *start);
    bool done = f->column_order && f->row_order && f->inverse_pivots && f->work && values &&
                places && start;
    for (int row = 0, count = 0; row < m->rows && done; start[++row] = count) {
        places[count] = row;
        values[count++] = 1;
        for (int64_t n = m->start[row]; n < m->start[row + 1]; n++) {
            const int at = m->entries[n].column == row ? start[row] : count++;
            places[at] = m->entries[n].column;
            values[at] -= m->entries[n].value;
        }
    }
    if (done) {
        SuperMatrix matrix;
        zCreate_CompCol_Matrix(&matrix, m->rows, m->rows, start[size], (doublecomplex *)values,
                               places, start, SLU_NC, SLU_Z, SLU_GE);
        done = factorise(f, &matrix, start + size + 1);
        Destroy_SuperMatrix_Store(&matrix);
    }
    free(values);
    free(places);
    free(start);
    if (!done)
        factors_destroy(f);
    return done ? f : NULL;
}

Factors *factors_borrow(const Factors *lender)
{
    Factors *f = malloc(sizeof *f);
    double complex *work = f ? vector_create(lender->size) : NULL;
    if (!work) {
        free(f);
        return NULL;
    }
    *f = *lender;
    f->work = work;
    f->borrowed = true;
    return f;
}

void factors_destroy(Factors *f)
{
    if (!f)
        return;
    free(f->work);
    if (f->borrowed) {
        free(f);
        return;
    }
    if (f->made) {
        Destroy_SuperNode_Matrix(&f->lower);
        Destroy_CompCol_Matrix(&f->upper);
    }
    StatFree(&f->statistics);
    free(f->column_order);
    free(f->row_order);
    free(f->inverse_pivots);
    free(f);
}

/* The sum of some values, each times the entry of a vector at its place. They are read in the
 * direction `way` in which the columns are, so that the processor fetches ahead. */
static inline double complex gathered_dot(const Parts *values, const int_t *places, int_t count,
                                          int way, const Parts *vector)
{
    Products sums[2] = {{{0, 0}, {0, 0}}, {{0, 0}, {0, 0}}};
    ptrdiff_t n = way > 0 ? 0 : count - 1;
    for (; count > 1; count -= 2, n += 2L * way) {
        products_add(&sums[0], values[n], vector[places[n]]);
        products_add(&sums[1], values[n + way], vector[places[n + way]]);
    }
    if (count > 0)
        products_add(&sums[0], values[n], vector[places[n]]);
    return products_total(sums[0]) + products_total(sums[1]);
}

/* Substitutes in the transposes of U and then L. This is what zgstrs does, but with one right-hand
 * side that takes longer. A supernode's block holds U down to the diagonal, and L
 * below it. */
void factors_solve(Factors *f, double complex *vector)
{
    const SCformat *lower = f->lower.Store;
    const NCformat *upper = f->upper.Store;
    const Parts *blocks = lower->nzval, *above = upper->nzval, *known = (const Parts *)f->work;
    for (int n = 0; n < f->size; n++)
        f->work[f->column_order[n]] = vector[n];
    for (int n = 0; n < f->size; n++) {
        const int first = lower->sup_to_col[lower->col_to_sup[n]];
        const int_t start = upper->colptr[n];
        const double complex sum =
            gathered_dot(above + start, upper->rowind + start, upper->colptr[n + 1] - start, 1,
                         known) +
            gathered_dot(blocks + lower->nzval_colptr[n],
                         lower->rowind + lower->rowind_colptr[first], n - first, 1, known);
        f->work[n] = (f->work[n] - sum) * f->inverse_pivots[n];
    }
    for (int n = f->size - 1; n >= 0; n--) {
        const int first = lower->sup_to_col[lower->col_to_sup[n]], skipped = n - first + 1;
        const int_t start = lower->rowind_colptr[first] + skipped;
        f->work[n] -= gathered_dot(blocks + lower->nzval_colptr[n] + skipped, lower->rowind + start,
                                   lower->rowind_colptr[first + 1] - start, -1, known);
    }
    for (int n = 0; n < f->size; n++)
        vector[n] = f->work[f->row_order[n]];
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
