#include "modes/factors.h"

#include "modes/products.h"

#include <slu_zdefs.h>
#include <stdlib.h>

/* The diagonal is the pivot unless it is below this part of its column, to keep the fill low. */
#define PIVOT_THRESHOLD 1e-3
/* Substitution waits for memory, so more cores help. Each takes at least so many columns. */
enum { COLUMNS_A_TASK = 400, MOST_FORKS = 100 };

/* SuperLU takes columns, so these are the factors of the transpose. */
struct Factors {
    int size, *column_order, *row_order;
    /* Where each column's subtree of the elimination tree starts. No entry joins two subtrees that
     * lie side by side. */
    int *subtree;
    SuperMatrix lower, upper;
    double complex *inverse_pivots, *work;
    SuperLUStat_t statistics;
    bool made, borrowed;
};

/* Pivoting may have changed the tree that SuperLU began with, so it is read from the factors. A
 * subtree takes in all those that it overlaps. */
static void find_subtrees(const Factors *f)
{
    const SCformat *lower = f->lower.Store;
    const NCformat *upper = f->upper.Store;
    int *start = f->subtree;
    for (int n = 0; n < f->size; n++)
        start[n] = lower->sup_to_col[lower->col_to_sup[n]];
    for (int n = 0; n < f->size; n++) {
        for (int_t at = upper->colptr[n]; at < upper->colptr[n + 1]; at++)
            start[n] = MIN(start[n], upper->rowind[at]);
        for (int child = n - 1; child >= start[n]; child = start[child] - 1)
            start[n] = MIN(start[n], start[child]);
        if (lower->sup_to_col[lower->col_to_sup[n]] == n)
            for (int_t at = lower->rowind_colptr[n]; at < lower->rowind_colptr[n + 1]; at++)
                start[lower->rowind[at]] = MIN(start[lower->rowind[at]], n);
    }
}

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
    if (lower)
        find_subtrees(f);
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
                   .subtree = calloc(size, sizeof(int)),
                   .inverse_pivots = vector_create(m->rows),
                   .work = vector_create(m->rows)};
    StatInit(&f->statistics);
    double complex *values = vector_create((int64_t)most);
    int *places = calloc(most, sizeof *places), *start = calloc(2 * size + 1, sizeof *start);
    bool done = f->column_order && f->row_order && f->subtree && f->inverse_pivots && f->work &&
                values && places && start;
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
    free(f->subtree);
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

/* These substitute in the transposes of U and of L, as zgstrs does, which with one right-hand side
 * takes longer. A supernode's block holds U down to the diagonal, and L below it. */
static void substitute_up(const Factors *f, int from, int end)
{
    const SCformat *lower = f->lower.Store;
    const NCformat *upper = f->upper.Store;
    const Parts *blocks = lower->nzval, *above = upper->nzval, *known = (const Parts *)f->work;
    for (int n = from; n < end; n++) {
        const int first = lower->sup_to_col[lower->col_to_sup[n]];
        const int_t start = upper->colptr[n];
        const double complex sum =
            gathered_dot(above + start, upper->rowind + start, upper->colptr[n + 1] - start, 1,
                         known) +
            gathered_dot(blocks + lower->nzval_colptr[n],
                         lower->rowind + lower->rowind_colptr[first], n - first, 1, known);
        f->work[n] = (f->work[n] - sum) * f->inverse_pivots[n];
    }
}

static void substitute_down(const Factors *f, int from, int end)
{
    const SCformat *lower = f->lower.Store;
    const Parts *blocks = lower->nzval, *known = (const Parts *)f->work;
    for (int n = end - 1; n >= from; n--) {
        const int first = lower->sup_to_col[lower->col_to_sup[n]], skipped = n - first + 1;
        const int_t start = lower->rowind_colptr[first] + skipped;
        f->work[n] -= gathered_dot(blocks + lower->nzval_colptr[n] + skipped, lower->rowind + start,
                                   lower->rowind_colptr[first + 1] - start, -1, known);
    }
}

/* Substitutes in some whole subtrees. Above the first fork their columns go in turn, and its
 * branches are tasks. */
/* NOLINTNEXTLINE(misc-no-recursion): MOST_FORKS bounds it */
static void substitute(const Factors *f, int from, int end, bool up, int depth)
{
    int fork = end - from < 2 * COLUMNS_A_TASK || depth == MOST_FORKS ? from : end;
    while (fork > from && f->subtree[fork - 1] == from)
        fork--;
    if (!up)
        substitute_down(f, fork, end);
    for (int top = fork, low; top > from; top = low) {
        low = f->subtree[top - 1];
        while (low > from && top - f->subtree[low - 1] < COLUMNS_A_TASK)
            low = f->subtree[low - 1];
#pragma omp task if (low > from && top - low > COLUMNS_A_TASK / 4)
        substitute(f, low, top, up, depth + 1);
    }
#pragma omp taskwait
    if (up)
        substitute_up(f, fork, end);
}

void factors_solve(Factors *f, double complex *vector)
{
    for (int n = 0; n < f->size; n++)
        f->work[f->column_order[n]] = vector[n];
    substitute(f, 0, f->size, true, 0);
    substitute(f, 0, f->size, false, 0);
    for (int n = 0; n < f->size; n++)
        vector[n] = f->work[f->row_order[n]];
}
