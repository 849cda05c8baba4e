/* The grid's equations for a field that varies along w as exp(i theta cell).
 *
 * With s = 2 sin(theta / 2), a difference along w is i s, and the filter's second difference is
 * -s^2. If Ew, Hp and Hq are taken times i s, only lambda = s^2 is left. The unknown d is the curl
 * that drives Ep and Eq. Its divergence gives the curl that drives Ew, and a step from there comes
 * round to d again:
 *
 *     d -> curl h -> E -> e -> curl e -> H -> h -> d
 *
 * Here e and h are the filtered fields. Each arrow is a sparse matrix, and a mode is a lambda and a
 * d that come round unchanged.
 */
#ifndef FDTD_MODES_OPERATOR_H
#define FDTD_MODES_OPERATOR_H

#include "modes/factors.h"
#include "modes/section.h"

enum { CURL_H, STORED_E, FILTERED_E, CURL_E, STORED_H, FILTERED_H, CLOSED, OPERATOR_LINKS };

/* `absorbing` goes from 0, where the PML beside the guide is taken for plain space, to 1, where it
 * has its whole stretch. `bending` does likewise for the guide's curvature. */
typedef struct {
    double frequency, absorbing, bending;
} Conditions;

typedef struct {
    const Section *section;
    Conditions conditions;
    double phase;
    int size; /* of d */
    /* Lambda of a plane wave in the densest dielectric, in the lightest, and in the densest that
     * fills a way out by an open side. No mode below the last is bound. */
    double top, bottom, exterior;
    double *light; /* the same at each edge across the guide; zero in metal */
    bool plasmonic;
    double complex *stretches[2]; /* operator_stretch() along p and q, at every half cell */
    double complex *radii;        /* operator_radius() likewise; null unless it is bent */
    Sparse links[OPERATOR_LINKS];
    double complex *values[OPERATOR_LINKS]; /* each matrix's output in the last operator_follow() */
} ModeOperator;

/* The caller destroys it, also if memory is out. */
bool operator_create(ModeOperator *op, const Section *section, Conditions conditions);
void operator_destroy(ModeOperator *op);
/* Takes d once round the matrices, which leaves all of its fields in ModeOperator.values. */
void operator_follow(const ModeOperator *op, double complex lambda, const double complex *d);
/* The residual: d less its image after the whole round. */
void operator_defect(const ModeOperator *op, double complex lambda, const double complex *d,
                     double complex *defect);
/* Replaces each filter by its gain for a wave along w with this lambda. That leaves a stencil as
 * narrow as Yee's, and a defect that is linear in lambda. The whole operator also has false modes
 * where the filter's gain is zero, with lambda near 20, and the narrowed one has none. Returns
 * false if memory is out. */
bool operator_narrow(ModeOperator *op, double lambda);
/* The LU factors of the residual, with the filters narrowed. Null if it is singular or memory is
 * out. */
Factors *operator_factors(const ModeOperator *op, double complex lambda);
/* The PML's factor 1 / s for a difference along p or q, at a sample of the aperture. */
double complex operator_stretch(const ModeOperator *op, int axis, int component, const int cell[3]);
/* The radius at a sample over that of the guide's middle. Ew and Hw are kept times this. */
double complex operator_radius(const ModeOperator *op, int place);
/* s for a plane wave in vacuum, without the filter. Lambda over its square is about n_eff^2. */
double operator_unit(const ModeOperator *op);

#endif
