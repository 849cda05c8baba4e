/* Bound modes have the highest indices of all, so they are sought first, next to the index of the
 * densest medium and with the PML taken for plain space.
 *
 * A leaky mode, such as that of a strip over a silicon handle, lies below many modes of the space
 * around it, and mixes with them in a closed box. With the PML on, those move off the real axis
 * while a leaky mode stays near it. So the second search steps down that axis, shift by shift. */
#include "modes/search.h"

#include <stdlib.h>
#include <string.h>

/* The aperture is widened until less than this share of the mode's power is near its walls. */
#define FAINT_SPILL 3e-4
/* The share of E across the guide that must lie along a stated polarization. */
#define LEAST_POLARISED 0.45
/* The narrowed operator's lambdas are good to about this part of their size. */
#define ROUGHNESS 0.03
/* Of the disc that holds the modes found around a shift, this part of the radius counts as
 * searched. */
#define SEARCHED_RADIUS 0.9
/* Plasmons are sought up to the first multiple of ModeOperator.top, and to the second lambda, which
 * is that of six cells in the mode's wavelength. */
#define SLOWEST_PLASMON 100.0
#define COARSEST_PLASMON 1.0
/* A mode is weakly guided if the shift is this many times farther from it than the light line is.
 * The shift then keeps this part of that distance. */
#define WEAK 4.0
#define APPROACH 0.1
enum { MOST_APPROACHES = 2, MOST_WIDENINGS = 5, MOST_CELLS = 1000000, MOST_SURVEYED = 400 };
/* The search for bound modes ends after so many more that are not guided than that are. A line on a
 * thick board may come after many waves of the board. */
enum { MOST_UNGUIDED = 4, MOST_UNGUIDED_WITH_METAL = 24 };
enum { MODES_PER_SHIFT = 8, MOST_SHIFTS = 40 };

bool port_is_polarised(const Port *port)
{
    return dot(port->polarization, port->polarization) > 0;
}

bool mode_suits(const ModeOperator *op, const Port *port)
{
    return !port_is_polarised(port) || mode_polarised(op, port->polarization) > LEAST_POLARISED;
}

bool lambdas_within(double core, double complex a, double complex b, double part)
{
    return cabs(a - b) < part * fmax(cabs(core - a), 2e-3 * core);
}

void candidates_destroy(Candidates *candidates)
{
    free(candidates->lambdas);
    free(candidates->vectors);
    memset(candidates, 0, sizeof *candidates);
}

static bool has_mode(const Candidates *candidates, const Port *port)
{
    return candidates->suitable >= port->mode;
}

static bool radiates(double lambda, double exterior)
{
    return exterior > 0 && lambda < (1 - ROUGHNESS) * exterior;
}

/* A mode below its cut-off is kept, so that the error can name the cut-off, but only metal walls
 * give it one. A mode that dies within a wavelength lives inside a lossy conductor, unless it is
 * that of a resistive line. */
static bool is_physical(const ModeOperator *op, double complex lambda, bool line)
{
    if (line && lambda_propagates(lambda, true))
        return true;
    /* In one medium, a wave at the speed of light that is no line's is that of a lone wire, whose
     * current returns through the PML. */
    if (op->section->leaky && section_has_metal(op->section) && !radiates(op->bottom, op->top) &&
        !radiates(creal(lambda), op->top))
        return false;
    return (creal(lambda) >= 0 || !section_is_open(op->section)) &&
           fabs(cimag(lambda)) <= 2 * fabs(creal(lambda)) + op->top;
}

/* Adds a mode to the candidates if it is guided. Returns false if memory is out. */
static bool consider(Candidates *c, const ModeOperator *op, const Port *port, double complex lambda,
                     const double complex *vector)
{
    operator_follow(op, lambda, vector);
    const Confinement confinement = mode_confinement(op);
    if (!is_physical(op, lambda, confinement.signal >= 0))
        return true;
    if (!confinement_is_guided(&confinement, 1)) {
        c->among_radiation |= !has_mode(c, port);
        return true;
    }
    const size_t count = (size_t)c->count + 1, bytes = (size_t)op->size * sizeof *vector;
    double complex *lambdas = realloc(c->lambdas, count * sizeof *lambdas);
    c->lambdas = lambdas ? lambdas : c->lambdas;
    double complex *vectors = realloc(c->vectors, count * bytes);
    c->vectors = vectors ? vectors : c->vectors;
    if (!lambdas || !vectors)
        return false;
    memcpy(vectors + (ptrdiff_t)c->count * op->size, vector, bytes);
    lambdas[c->count++] = lambda;
    if (mode_suits(op, port) && ++c->suitable == port->mode) {
        c->lambda = lambda;
        c->confinement = confinement;
        c->core = mode_core(op) / op->top;
    }
    return true;
}

static bool create_narrowed(ModeOperator *op, const Section *section, const Request *request)
{
    return operator_create(op, section, request_conditions(request, section)) &&
           operator_narrow(op, op->top);
}

/* The shift that lies just above every mode, or -1 if memory is out. A plasmon can be far slower
 * than light in any dielectric, so the slowest is first sought from well above. */
static double shift_above(const ModeOperator *op)
{
    if (!op->plasmonic)
        return 1.001 * op->top;
    const double far = fmin(SLOWEST_PLASMON * op->top, COARSEST_PLASMON);
    double shift = 3 * op->top;
    if (far <= shift)
        return shift;
    double complex lambdas[2], *vectors = vector_create(2 * (int64_t)op->size);
    Factors *factors = vectors ? operator_factors(op, far) : NULL;
    const int found = factors ? operator_survey(op, factors, far, 2, false, lambdas, vectors) : -1;
    for (int n = 0; n < found; n++)
        if (fabs(cimag(lambdas[n])) < creal(lambdas[n]) && creal(lambdas[n]) < far)
            shift = fmax(shift, 1.1 * creal(lambdas[n]));
    factors_destroy(factors);
    free(vectors);
    return found < 0 ? -1 : shift;
}

/* A weakly guided mode lies just above the crowd of those that radiate, and seen from far above
 * them all it takes hundreds of steps to tell apart. So the shift moves most of the way to an
 * estimate of the highest mode. A mode in the part that is left would have stood out, and been the
 * estimate. */
static void approach_weak_mode(const ModeOperator *op, double *shift, Factors **factors)
{
    double complex lambda, *vector = vector_create(op->size);
    for (int n = 0; n < MOST_APPROACHES && vector && *factors; n++) {
        if (operator_survey(op, *factors, *shift, 1, true, &lambda, vector) < 1)
            break;
        const double distance = *shift - creal(lambda);
        if (distance < WEAK * fmax(cabs(lambda - op->exterior), ROUGHNESS * op->exterior))
            break;
        *shift = creal(lambda) + APPROACH * distance;
        factors_destroy(*factors);
        *factors = operator_factors(op, *shift);
    }
    free(vector);
}

/* Asks for twice as many modes each time, until the port's is among them, with all that are close
 * to it. *shift is one that served in a narrower aperture, or zero, and is set to that used.
 * Returns false if memory is out. */
static bool survey_from_top(Candidates *c, const ModeOperator *op, const Port *port, double *shift)
{
    const bool metal = section_has_metal(op->section), known = *shift > 0;
    const int patience = metal ? MOST_UNGUIDED_WITH_METAL : MOST_UNGUIDED;
    *shift = known ? *shift : shift_above(op);
    Factors *factors = *shift > 0 ? operator_factors(op, *shift) : NULL;
    if (!known && !metal && !op->plasmonic && op->exterior > 0)
        approach_weak_mode(op, shift, &factors);
    bool enough = factors, more = true;
    for (int count = (1 + port_is_polarised(port)) * port->mode + 1; enough && more; count *= 2) {
        double complex *lambdas = vector_create(count);
        double complex *vectors = vector_create((int64_t)count * op->size);
        const int found = lambdas && vectors
                              ? operator_survey(op, factors, *shift, count, false, lambdas, vectors)
                              : -1;
        candidates_destroy(c);
        enough = found >= 0;
        for (int n = 0; n < found && enough; n++)
            enough = consider(c, op, port, lambdas[n], vectors + (ptrdiff_t)n * op->size);
        /* Below the light line of the exterior, only a line's mode is worth finding in a box. A
         * weak mode is close to that line, and has been passed once half of those found radiate. */
        const bool passed =
            has_mode(c, port) && !c->among_radiation && found - c->count >= MAX(2, c->count);
        more = enough && found == count &&
               (metal || !(passed || radiates(creal(lambdas[found - 1]), op->exterior))) &&
               2 * count <= MOST_SURVEYED &&
               (has_mode(c, port)
                    ? lambdas_within(c->core * op->top, c->lambda, lambdas[found - 1], 2 * CLOSE)
                    : found - c->count < patience + c->count);
        free(lambdas);
        free(vectors);
    }
    factors_destroy(factors);
    return enough;
}

/* Considers the modes whose real parts lie between *searched and the foot of the disc around a
 * shift, and lowers *searched to there. It is left as it is if the disc does not reach up to it.
 * Returns the disc's radius, zero if no mode was found, or -1 if memory is out. */
static double survey_disc(Candidates *c, const ModeOperator *op, const Port *port, double shift,
                          double *searched)
{
    double complex lambdas[MODES_PER_SHIFT];
    double complex *vectors = vector_create((int64_t)MODES_PER_SHIFT * op->size);
    Factors *factors = vectors ? operator_factors(op, shift) : NULL;
    const int found =
        factors ? operator_survey(op, factors, shift, MODES_PER_SHIFT, false, lambdas, vectors)
                : -1;
    double radius = 0;
    for (int n = 0; n < found; n++)
        radius = fmax(radius, SEARCHED_RADIUS * cabs(lambdas[n] - shift));
    bool enough = found >= 0;
    if (shift + radius >= *searched) {
        /* The same mode comes out a little differently at the next shift, so end clear of any. */
        double foot = shift - radius;
        for (int n = found - 1; n >= 0; n--)
            foot += fabs(creal(lambdas[n]) - foot) < 0.01 * radius ? 0.02 * radius : 0;
        for (int n = 0; n < found && enough; n++)
            if (creal(lambdas[n]) < *searched && creal(lambdas[n]) >= foot)
                enough = consider(c, op, port, lambdas[n], vectors + (ptrdiff_t)n * op->size);
        *searched = foot;
    }
    factors_destroy(factors);
    free(vectors);
    return enough ? radius : -1;
}

/* Searches down from a lambda that no mode exceeds. Returns false if memory is out. */
static bool survey_downwards(Candidates *c, const ModeOperator *op, const Port *port, double start)
{
    double searched = start, shift = start, radius = 1;
    for (int n = 0; n < MOST_SHIFTS && radius > 0 && searched > 0; n++) {
        radius = survey_disc(c, op, port, shift, &searched);
        if (has_mode(c, port) && !lambdas_within(c->core * op->top, c->lambda, searched, CLOSE))
            break;
        shift = fmax(searched - 0.7 * radius, searched / 2);
    }
    return radius >= 0;
}

/* Widens the aperture until the mode has died away. Sets *exterior to ModeOperator.exterior. */
static Status find_bound(Candidates *c, Section *section, const Request *request, double *exterior)
{
    Aperture aperture = section->aperture;
    double shift = 0, top = 0;
    for (int n = 0;; n++) {
        ModeOperator op = {0};
        bool enough =
            section_set_aperture(section, aperture) && create_narrowed(&op, section, request);
        const bool hopeless = op.top == 0 || (enough && op.exterior >= (1 - 1e-6) * op.top &&
                                              !op.plasmonic && !section_has_metal(section));
        shift = has_mode(c, request->port) && op.top == top ? shift : 0;
        top = op.top;
        candidates_destroy(c);
        enough = enough && (hopeless || survey_from_top(c, &op, request->port, &shift));
        *exterior = op.exterior;
        operator_destroy(&op);
        if (!enough)
            return error_memory(request->error);
        if ((has_mode(c, request->port) && c->confinement.spill < FAINT_SPILL) ||
            n == MOST_WIDENINGS || !section_widen(section, &aperture) ||
            aperture.cells > MOST_CELLS)
            return STATUS_OK;
    }
}

/* Searches with the PML on, in an aperture that reaches it. `highest` is a lambda that no guided
 * mode exceeds, or infinity. */
static Status find_leaky(Candidates *c, Section *section, Aperture aperture, double highest,
                         const Request *request)
{
    ModeOperator op = {0};
    section->leaky = true;
    bool enough = section_set_aperture(section, aperture) && create_narrowed(&op, section, request);
    if (enough && op.top > 0 && (op.bottom < (1 - 1e-6) * op.top || section_has_metal(section))) {
        const double start = isinf(highest) ? shift_above(&op) : highest;
        enough = start > 0 && survey_downwards(c, &op, request->port, start);
    }
    operator_destroy(&op);
    return enough ? STATUS_OK : error_memory(request->error);
}

static Status find_bound_or_leaky(Candidates *c, Section *section, const Request *request)
{
    const Port *port = request->port;
    if (section->aperture.cells > MOST_CELLS)
        return REFUSE_MODE(request,
                           "its cross-section has %d cells, and the limit is %d; give min and max "
                           "around the guide",
                           section->aperture.cells, MOST_CELLS);
    double exterior;
    Aperture wider;
    /* A bend radiates, though the straight guide in which its mode is chosen does not. */
    if (section->widening != 0) {
        if (!section_set_aperture(section, section->aperture))
            return error_memory(request->error);
        section_reach_pml(section, &wider);
        section->aperture = wider.cells <= MOST_CELLS ? wider : section->aperture;
    }
    TRY(find_bound(c, section, request, &exterior));
    const Aperture bound = section->aperture;
    const bool over_substrate = section_reach_pml(section, &wider);
    const bool found = has_mode(c, port);
    const bool unbound = found && radiates(creal(c->lambda), exterior);
    const bool line = found && c->confinement.signal >= 0;
    const bool may_leak = !found || unbound || c->among_radiation ||
                          (over_substrate && c->confinement.spill >= FAINT_SPILL);
    if (!may_leak || (line && (!unbound || section->boxed)) || !section_is_open(section) ||
        wider.cells > MOST_CELLS)
        return STATUS_OK;

    /* If the window alone held the mode, the search can start just above where it was then. */
    const double highest = found && !unbound && !c->among_radiation
                               ? (1 + 5 * ROUGHNESS) * creal(c->lambdas[0])
                               : INFINITY;
    Candidates leaky = {0};
    const Status status = find_leaky(&leaky, section, wider, highest, request);
    if (has_mode(&leaky, port) || (!line && (unbound || leaky.count > c->count))) {
        candidates_destroy(c);
        *c = leaky;
        return status;
    }
    candidates_destroy(&leaky);
    section->leaky = false;
    TRY(status);
    return section_set_aperture(section, bound) ? STATUS_OK : error_memory(request->error);
}

Status candidates_find(Candidates *candidates, Section *section, const Request *request)
{
    TRY(find_bound_or_leaky(candidates, section, request));
    section->core = has_mode(candidates, request->port) ? candidates->core : 1;
    return STATUS_OK;
}
