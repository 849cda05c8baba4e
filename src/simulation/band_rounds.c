/* Minimal rational interpolation (Pradovera, SIAM J. Numer. Anal. 58, 2265, 2020), with greedy
 * sampling. The field at a frequency f is taken as the sum of q_j u_j / (f - f_j) over the nearest
 * rounds, divided by the sum of q_j / (f - f_j). The q_j are the unit vector that makes the sum of
 * q_j u_j least, which puts the poles on the scene's resonances. The u_j are sketches of the whole
 * field, in which a resonance shows even far from its frequency. The same weights then serve every
 * monitor.
 *
 * The error is estimated by leaving out either of the two farthest rounds, and the next round is
 * where it is largest. At worst every frequency has one. */
#include "simulation/band_rounds.h"
#include "simulation/plan.h"

#include <lapacke.h>

enum { LEAST_ROUNDS = 4 };

/* Consecutive converged rounds, with their q. Row n of that leaves round n out, and the last none.
 */
typedef struct {
    int count, from[MOST_BLENDED];
    bool solved[MOST_BLENDED + 1];
    double complex q[MOST_BLENDED + 1][MOST_BLENDED];
} Stencil;

BandRounds band_rounds_create(const Plan *plan)
{
    return (BandRounds){.active = plan->by_frequency && plan->extrapolates &&
                                  plan->rounds > LEAST_ROUNDS};
}

Excitation band_rounds_excitation(const BandRounds *rounds, const Plan *plan)
{
    const int f = rounds->next, middle = plan->rounds / 2;
    Excitation excitation =
        plan_excitation(plan, f == middle ? plan->rounds - 1 : f - (f > middle));
    excitation.final &= plan->watched;
    return excitation;
}

static bool allocate(BandRounds *rounds, const Simulation *sim, const RingDown *ring)
{
    const size_t count = (size_t)scene_frequencies(sim->scene);
    if (!rounds->state) {
        rounds->columns = ring_down_columns(ring);
        rounds->state = calloc(count, sizeof *rounds->state);
        rounds->spectra = calloc(count * (size_t)rounds->columns + 1, sizeof *rounds->spectra);
        rounds->blends = calloc(count, sizeof *rounds->blends);
    }
    return rounds->state && rounds->spectra && rounds->blends;
}

/* Each round is scaled to the same size, so that one at a resonance does not hide the others. */
static const double complex *denominator(Stencil *stencil, const BandRounds *rounds, int left_out)
{
    double complex *q = stencil->q[left_out];
    if (stencil->solved[left_out])
        return q;
    double complex matrix[MOST_BLENDED][TRIED_COLUMNS], right[MOST_BLENDED * MOST_BLENDED];
    double size[MOST_BLENDED], singular[MOST_BLENDED], unconverged[MOST_BLENDED];
    int count = 0;
    for (int n = 0; n < stencil->count; n++) {
        const double complex *field = rounds->spectra + stencil->from[n] * rounds->columns;
        size[n] = columns_rms(field, TRIED_COLUMNS);
        for (int c = 0; c < TRIED_COLUMNS && n != left_out; c++)
            matrix[count][c] = field[c] / size[n];
        count += n != left_out;
    }
    const bool solved =
        LAPACKE_zgesvd(LAPACK_COL_MAJOR, 'N', 'A', TRIED_COLUMNS, count, matrix[0], TRIED_COLUMNS,
                       singular, NULL, 1, right, count, unconverged) == 0;
    for (int n = 0, column = 0; n < stencil->count; n++)
        q[n] = n == left_out ? 0
               : !solved     ? NAN
                             : conj(right[column++ * count + count - 1]) / size[n];
    stencil->solved[left_out] = true;
    return q;
}

static Blend blend_of(Stencil *stencil, const BandRounds *rounds, const Scene *scene, int f,
                      int left_out)
{
    const double complex *q = denominator(stencil, rounds, left_out);
    Blend blend = {.count = stencil->count};
    double complex sum = 0;
    for (int n = 0; n < blend.count; n++) {
        blend.from[n] = stencil->from[n];
        sum += blend.weight[n] =
            q[n] / (scene_frequency(scene, f) - scene_frequency(scene, blend.from[n]));
    }
    for (int n = 0; n < blend.count; n++)
        blend.weight[n] /= sum;
    return blend;
}

/* Moves the stencil on to the converged rounds that are nearest to a frequency. */
static void follow(Stencil *stencil, const BandRounds *rounds, int frequencies, int f)
{
    for (int next = stencil->count ? stencil->from[stencil->count - 1] + 1 : 0; next < frequencies;
         next++) {
        if (rounds->state[next] != ROUND_CONVERGED)
            continue;
        if (stencil->count == MOST_BLENDED && next - f >= f - stencil->from[0])
            return;
        if (stencil->count == MOST_BLENDED)
            memmove(stencil->from, stencil->from + 1, (size_t)--stencil->count * sizeof(int));
        stencil->from[stencil->count++] = next;
        memset(stencil->solved, 0, sizeof stencil->solved);
    }
}

/* The RMS over some columns of one blend of the rounds, less another if that is not null. */
static double blend_rms(const BandRounds *rounds, const Blend *blend, const Blend *less,
                        int64_t first, int64_t count)
{
    double sum = 0;
    for (int64_t c = first; c < first + count; c++) {
        double complex value = 0;
        for (int n = 0; n < blend->count; n++)
            value += (blend->weight[n] - (less ? less->weight[n] : 0)) *
                     rounds->spectra[blend->from[n] * rounds->columns + c];
        sum += creal(value * conj(value));
    }
    return sqrt(sum / (double)MAX(count, 1));
}

/* Sets a frequency's blend, and returns its relative error in the field or in any panel. */
static double interpolate(BandRounds *rounds, Stencil *stencil, const Simulation *sim,
                          const Sketch *sketch, const double *peaks, int f)
{
    follow(stencil, rounds, scene_frequencies(sim->scene), f);
    if (stencil->count < LEAST_ROUNDS)
        return INFINITY;
    const Blend *blend = &rounds->blends[f];
    rounds->blends[f] = blend_of(stencil, rounds, sim->scene, f, MOST_BLENDED);
    double worst = 0;
    for (int low = 0, high = stencil->count - 1; high - low > stencil->count - 3;) {
        const int farthest = f - stencil->from[low] > stencil->from[high] - f ? low++ : high--;
        const Blend other = blend_of(stencil, rounds, sim->scene, f, farthest);
        const double error = blend_rms(rounds, blend, &other, 0, TRIED_COLUMNS) /
                             blend_rms(rounds, blend, NULL, 0, TRIED_COLUMNS);
        worst = isnan(error) ? INFINITY : fmax(worst, error);
        for (int64_t p = 0; p < sketch->panel_count; p++) {
            const Panel *panel = &sketch->panels[p];
            const int64_t first = panel->first - FITTED_COLUMNS;
            const double size = blend_rms(rounds, blend, NULL, first, panel->count);
            worst = fmax(worst, blend_rms(rounds, blend, &other, first, panel->count) /
                                    trend_scale(panel->trend, panel->group, 0, size, peaks[p]));
        }
    }
    return worst;
}

static int distance_to_a_round(const BandRounds *rounds, int frequencies, int f)
{
    int distance = 1;
    while (distance < frequencies &&
           (f < distance || rounds->state[f - distance] == ROUND_NOT_RUN) &&
           (f + distance >= frequencies || rounds->state[f + distance] == ROUND_NOT_RUN))
        distance++;
    return distance;
}

/* Blends every frequency that has had no round. Sets `next` to the one with the largest error over
 * the tolerance, or to -1. Among those that cannot be blended, it is the farthest from any round.
 */
static bool choose_next(BandRounds *rounds, const Simulation *sim, const Sketch *sketch)
{
    const int frequencies = scene_frequencies(sim->scene);
    double *peaks = calloc((size_t)sketch->panel_count + 1, sizeof *peaks);
    if (!peaks)
        return false;
    for (int f = 0; f < frequencies; f++)
        for (int64_t p = 0; p < sketch->panel_count && rounds->state[f] == ROUND_CONVERGED; p++)
            peaks[p] = fmax(peaks[p], columns_rms(rounds->spectra + f * rounds->columns +
                                                      sketch->panels[p].first - FITTED_COLUMNS,
                                                  sketch->panels[p].count));
    Stencil stencil = {0};
    double worst = sim->scene->stop.tolerance;
    int farthest = 0;
    rounds->next = -1;
    for (int f = 0; f < frequencies; f++) {
        rounds->blends[f].count = 0;
        if (rounds->state[f] != ROUND_NOT_RUN || (sim->plan->watched && f == frequencies / 2))
            continue;
        const double error = interpolate(rounds, &stencil, sim, sketch, peaks, f);
        const int distance = isinf(error) ? distance_to_a_round(rounds, frequencies, f) : 0;
        if (error > worst || distance > farthest) {
            rounds->next = f;
            worst = error;
            farthest = distance;
        }
    }
    free(peaks);
    return true;
}

/* The root decides, since the ranks' libraries may round differently, and it alone reads results.
 * The round for the results in time leaves the blends as they were. */
Status band_rounds_end(BandRounds *rounds, Simulation *sim, RingDown *ring, bool converged,
                       Error *error)
{
    const int f = sim->excitation.first_frequency;
    if (!allocate(rounds, sim, ring))
        return error_memory(error);
    if (!sim->excitation.final) {
        rounds->state[f] = converged && ring->count > 0 ? ROUND_CONVERGED : ROUND_UNCONVERGED;
        if (rounds->state[f] == ROUND_CONVERGED)
            TRY(ring_down_spectrum(ring, sim, rounds->spectra + f * rounds->columns, error));
        if (comm_rank(sim->comm) == 0 && !choose_next(rounds, sim, &ring->sketch))
            return error_memory(error);
        comm_broadcast(sim->comm, &rounds->next, sizeof rounds->next);
        sim->excitation.final = rounds->next < 0 && !sim->plan->watched;
        rounds->next = rounds->next < 0 ? sim->plan->rounds / 2 : rounds->next;
    }
    sim->blends = sim->excitation.final ? rounds->blends : NULL;
    return STATUS_OK;
}

Status band_rounds_checkpoint(BandRounds *rounds, const Simulation *sim, const RingDown *ring,
                              Checkpoint *checkpoint, Error *error)
{
    const int64_t count = scene_frequencies(sim->scene);
    if (!rounds->active)
        return STATUS_OK;
    if (!allocate(rounds, sim, ring))
        return error_memory(error);
    checkpoint_scope(checkpoint, "band");
    CHECKPOINT_ARRAY(checkpoint, "state", rounds->state, count);
    CHECKPOINT_ARRAY(checkpoint, "spectra", rounds->spectra, count * rounds->columns);
    CHECKPOINT_ARRAY(checkpoint, "blends", rounds->blends, count);
    return STATUS_OK;
}

void band_rounds_destroy(BandRounds *rounds)
{
    free(rounds->state);
    free(rounds->spectra);
    free(rounds->blends);
    *rounds = (BandRounds){0};
}
