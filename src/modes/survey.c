/* Shift and invert, by ARPACK's Arnoldi method or, for few unknowns, by LAPACK. */
#include "modes/eigen.h"

#include <arpack.h>
#include <lapacke.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define TOLERANCE 1e-4
#define ROUGH_TOLERANCE 3e-2
/* Arnoldi's method finds only one of several degenerate modes from one starting vector, so the
 * operator is perturbed by this much to split them. */
#define UNEVENNESS 4e-3
/* The residual's slope in lambda is its difference between the shift and this fraction below it. */
#define SECANT 0.05
enum { MOST_DENSE = 100, MOST_RESTARTS = 40 };

/* ARPACK keeps its state in static variables. */
static pthread_mutex_t arpack_lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
    const ModeOperator *op;
    Factors *factors;
    double shift, tolerance;
    int size, *places; /* the unknowns that are in use */
    double complex *in, *out;
} ShiftInverse;

/* The shifted and inverted operator, whose eigenvalues are SECANT shift / (lambda - shift). */
static void operate(const ShiftInverse *inverse, double unevenness, const double complex *in,
                    double complex *out)
{
    const Aperture *a = &inverse->op->section->aperture;
    for (int n = 0; n < inverse->size; n++)
        inverse->in[inverse->places[n]] = in[n];
    operator_defect(inverse->op, (1 - SECANT) * inverse->shift, inverse->in, inverse->out);
    factors_solve(inverse->factors, inverse->out);
    for (int n = 0; n < inverse->size; n++) {
        const int place = inverse->places[n], row = place % a->cells / a->count[0];
        const double p = (double)(place % a->count[0]) / a->count[0], q = (double)row / a->count[1];
        const double uneven = (place < a->cells) + 2 * p * q + p;
        out[n] = (inverse->out[place] - in[n]) * (1 + unevenness * uneven / 2);
    }
}

/* Both solvers give eigenvalues and vectors as [value][unknown], and return how many, or -1 if
 * memory is out. */
static int solve_dense(const ShiftInverse *inverse, double complex *values, double complex *vectors)
{
    const int size = inverse->size;
    double complex *matrix = vector_create((int64_t)size * size);
    for (int n = 0; n < size && matrix; n++) {
        memset(values, 0, (size_t)size * sizeof *values);
        values[n] = 1;
        operate(inverse, UNEVENNESS, values, matrix + (ptrdiff_t)n * size);
    }
    const int found = !matrix ? -1
                      : LAPACKE_zgeev(LAPACK_COL_MAJOR, 'N', 'V', size, matrix, size, values, NULL,
                                      1, vectors, size) == 0
                          ? size
                          : 0;
    free(matrix);
    return found;
}

static int solve_sparse(const ShiftInverse *inverse, int count, int span, double complex *values,
                        double complex *vectors)
{
    const int size = inverse->size, work_size = 3 * span * span + 5 * span;
    double complex *start = vector_create(4 * (int64_t)size + work_size + 2 * span);
    double *real_work = calloc((size_t)span, sizeof *real_work);
    a_int *chosen = calloc((size_t)span, sizeof *chosen);
    int found = -1;
    if (start && real_work && chosen) {
        double complex *exchange = start + size, *work = exchange + 3 * (ptrdiff_t)size;
        for (int n = 0; n < size; n++)
            start[n] = (double)(hash_word(0, (uint64_t)n) % 1024) - 400;
        a_int task = 0, info = 1, options[11] = {1, 0, MOST_RESTARTS, 1, 0, 0, 1}, at[14] = {0};
        pthread_mutex_lock(&arpack_lock);
        do {
            if (task != 0)
                operate(inverse, UNEVENNESS, exchange + at[0] - 1, exchange + at[1] - 1);
            znaupd_c(&task, "I", size, "LM", count, inverse->tolerance, start, span, vectors, size,
                     options, at, exchange, work, work_size, real_work, &info);
        } while (task == 1 || task == -1);
        if (info >= 0 && options[4] > 0)
            zneupd_c(1, "A", chosen, values, vectors, size, 0, work + work_size, "I", size, "LM",
                     count, inverse->tolerance, start, span, vectors, size, options, at, exchange,
                     work, work_size, real_work, &info);
        pthread_mutex_unlock(&arpack_lock);
        found = info == 0 ? MIN(options[4], count) : 0;
    }
    free(start);
    free(real_work);
    free(chosen);
    return found;
}

/* Takes the value that is largest in size, or whose lambda is largest, and sets it to zero in the
 * list. Returns its index, or -1 if none is left. */
static int take_best(double complex *values, int count, double shift, bool by_size,
                     double complex *value)
{
    int best = -1;
    double most = -INFINITY;
    for (int n = 0; n < count; n++) {
        const double merit = by_size ? cabs(values[n]) : creal(shift / values[n]);
        if (values[n] != 0 && merit > most) {
            most = merit;
            best = n;
        }
    }
    *value = best < 0 ? 0 : values[best];
    values[MAX(best, 0)] = 0;
    return best;
}

/* Keeps the `count` modes nearest to the shift, in falling order. Each passes once through the
 * unperturbed operator, which damps the error that the perturbation left. */
static int sort_modes(const ShiftInverse *inverse, double complex *values, double complex *found,
                      int found_count, int count, double complex *lambdas, double complex *vectors)
{
    double complex *nearest = values + found_count + 1, value;
    for (int n = 0; n < MIN(count, found_count); n++) {
        const int best = take_best(values, found_count, inverse->shift, true, &value);
        if (best >= 0)
            nearest[best] = value;
    }
    int taken = 0;
    for (int best; (best = take_best(nearest, found_count, inverse->shift, false, &value)) >= 0;) {
        double complex *vector = vectors + (ptrdiff_t)taken * inverse->op->size;
        double complex *own = found + (ptrdiff_t)best * inverse->size;
        operate(inverse, 0, own, own);
        memset(vector, 0, (size_t)inverse->op->size * sizeof *vector);
        for (int n = 0; n < inverse->size; n++)
            vector[inverse->places[n]] = own[n];
        lambdas[taken++] = inverse->shift * (1 + SECANT / value);
    }
    return taken;
}

int operator_survey(const ModeOperator *op, Factors *factors, double shift, int count, bool rough,
                    double complex *lambdas, double complex *vectors)
{
    ShiftInverse inverse = {.op = op,
                            .factors = factors,
                            .shift = shift,
                            .tolerance = rough ? ROUGH_TOLERANCE : TOLERANCE,
                            .places = calloc((size_t)op->size, sizeof(int)),
                            .in = vector_create(op->size),
                            .out = vector_create(op->size)};
    const int64_t *start = op->links[CLOSED].start;
    for (int n = 0; n < op->size && inverse.places; n++)
        if (start[n + 1] > start[n])
            inverse.places[inverse.size++] = n;
    const bool dense = inverse.size <= MAX(MOST_DENSE, 4 * count);
    const int span = dense ? inverse.size : MAX(2 * count + 2, 16);
    double complex *values = vector_create(2 * (int64_t)span + 2);
    double complex *found = vector_create((int64_t)span * inverse.size);
    int taken = !inverse.places || !inverse.in || !inverse.out || !values || !found ? -1
                : inverse.size == 0                                                 ? 0
                : dense ? solve_dense(&inverse, values, found)
                        : solve_sparse(&inverse, count, span, values, found);
    if (taken > 0)
        taken = sort_modes(&inverse, values, found, taken, count, lambdas, vectors);
    free(inverse.places);
    free(inverse.in);
    free(inverse.out);
    free(values);
    free(found);
    return taken;
}
