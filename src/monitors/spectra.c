#include "monitors/spectra.h"

/* A source is too weak to divide by below this part of its greatest possible strength. */
#define WEAKEST_DRIVE 1e-5
/* Errors are relative to the spectrum, or to this part of its peak where it is smaller. */
#define SMALLEST_OF_PEAK 1e-2
enum { STEPS_AT_ONCE = 512, STEADY_PERIODS = 6 };

static const Waveform *reference_waveform(const Scene *scene)
{
    static const Waveform silence = {.type = WAVEFORM_PULSE, .width = 1, .peak = -1e3};
    return scene->source_count > 0 ? &scene->sources[0].waveform : &silence;
}

Status spectra_create(Spectra *spectra, const Stage *stage, int64_t columns, Error *error)
{
    const Waveform *waveform = reference_waveform(stage->scene);
    const bool steady = waveform->type == WAVEFORM_SINE;
    const int count = steady ? 1 : stage->scene->band.points;
    const size_t values = (size_t)(columns + 1) * (size_t)count;
    *spectra = (Spectra){.count = count,
                         .frequency = calloc((size_t)count, sizeof(double)),
                         .columns = columns,
                         .sums = calloc(4 * values, sizeof(double complex)),
                         .driven = calloc((size_t)count, sizeof(bool))};
    if (!spectra->frequency || !spectra->sums || !spectra->driven)
        return error_memory(error);
    for (size_t n = 0; n < 3; n++)
        spectra->at[n] = spectra->sums + (n + 1) * values;
    for (int f = 0; f < count; f++)
        spectra->frequency[f] =
            steady ? waveform->frequency : band_frequency(&stage->scene->band, f);
    return STATUS_OK;
}

static double sample(const Spectra *spectra, const Stage *stage, const Signals *signals,
                     int64_t step, int64_t column)
{
    if (column < spectra->columns)
        return signals_value(signals, step, column);
    return waveform_value(reference_waveform(stage->scene), (double)step * stage->grid->dt);
}

static double complex phasor(const Spectra *spectra, const Stage *stage, int f, int64_t step)
{
    return cexp(I * 2 * PI * spectra->frequency[f] * stage->grid->dt * (double)step);
}

/* Adds the steps from `first` to before `end`, under a sin^4 taper if asked. */
static void accumulate(Spectra *spectra, const Stage *stage, const Signals *signals, int64_t first,
                       int64_t end, bool tapered)
{
    const int64_t work = (end - first) * spectra->count * spectra->columns;
#pragma omp parallel for if (work > 1000000)
    for (int64_t column = 0; column <= spectra->columns; column++)
        for (int64_t start = first; start < end; start += STEPS_AT_ONCE) {
            const int count = (int)MIN(STEPS_AT_ONCE, end - start);
            double values[STEPS_AT_ONCE];
            for (int n = 0; n < count; n++) {
                const double part = (double)(start + n - first) / (double)(end - first);
                values[n] = sample(spectra, stage, signals, start + n, column) *
                            (tapered ? pow(sin(PI * part), 4) : 1);
            }
            for (int f = 0; f < spectra->count; f++) {
                const double complex turn = phasor(spectra, stage, f, 1);
                double complex sum = 0;
                for (int n = count - 1; n >= 0; n--)
                    sum = sum * turn + values[n];
                spectra->sums[column * spectra->count + f] +=
                    sum * phasor(spectra, stage, f, start);
            }
        }
}

/* The sum if the signal stayed at its last value for ever, as the field of a charge does. */
static double complex closed_sum(const Spectra *spectra, const Stage *stage, const Signals *signals,
                                 int64_t step, int64_t column, int f)
{
    return spectra->sums[column * spectra->count + f] +
           sample(spectra, stage, signals, step, column) * phasor(spectra, stage, f, step + 1) /
               (1 - phasor(spectra, stage, f, 1));
}

void spectra_update(Spectra *spectra, const Stage *stage, const Signals *signals, int64_t step)
{
    const Waveform *waveform = reference_waveform(stage->scene);
    const bool steady = waveform->type == WAVEFORM_SINE;
    const int64_t source = spectra->columns;
    if (steady) {
        const double span = STEADY_PERIODS / (waveform->frequency * stage->grid->dt);
        spectra->summed_steps = (int64_t)fmax(0, round((double)step + 1 - span));
        memset(spectra->sums, 0, (size_t)(source + 1) * sizeof *spectra->sums);
    }
    accumulate(spectra, stage, signals, spectra->summed_steps, step + 1, steady);
    spectra->summed_steps = step + 1;

    double complex *newest = spectra->at[2];
    spectra->at[2] = spectra->at[1];
    spectra->at[1] = spectra->at[0];
    spectra->at[0] = newest;
    spectra->updates++;
    const double weakest = WEAKEST_DRIVE * waveform_area(waveform) / stage->grid->dt;
    for (int f = 0; f < spectra->count; f++) {
        const double complex drive = spectra->sums[source * spectra->count + f];
        spectra->driven[f] = cabs(drive) > weakest;
        for (int64_t column = 0; column < source; column++) {
            const double complex sum = steady
                                           ? spectra->sums[column]
                                           : closed_sum(spectra, stage, signals, step, column, f);
            newest[column * spectra->count + f] = cabs(drive) > 0 ? sum / drive : 0;
        }
    }
}

/* The length of a sum of the last three spectra of a point, over its six components. */
static double combined_size(const Spectra *spectra, int64_t point, int f, const double weight[3])
{
    double sum = 0;
    for (int c = 0; c < COMPONENTS; c++) {
        const int64_t at = (point * COMPONENTS + c) * spectra->count + f;
        const double complex value = weight[0] * spectra->at[0][at] +
                                     weight[1] * spectra->at[1][at] +
                                     weight[2] * spectra->at[2][at];
        sum += creal(value) * creal(value) + cimag(value) * cimag(value);
    }
    return sqrt(sum);
}

/* If the changes from one update to the next shrink by a complex ratio r, as those of one ringing
 * mode do, what is still to come is the last change times r / (1 - r). */
void spectra_residuals(const Spectra *spectra, int64_t point, double *residuals)
{
    static const double value[3] = {1, 0, 0}, change[3] = {1, -1, 0}, bend[3] = {1, -2, 1};
    double peak = 0;
    for (int f = 0; f < spectra->count; f++)
        peak = spectra->driven[f] ? fmax(peak, combined_size(spectra, point, f, value)) : peak;
    for (int f = 0; f < spectra->count; f++) {
        const double last = combined_size(spectra, point, f, change);
        const double to_come = last * fmax(1, last / combined_size(spectra, point, f, bend));
        const double size = fmax(combined_size(spectra, point, f, value), SMALLEST_OF_PEAK * peak);
        residuals[f] = spectra->driven[f] && peak > 0 ? to_come / size : NAN;
    }
}

void spectra_destroy(Spectra *spectra)
{
    free(spectra->frequency);
    free(spectra->sums);
    free(spectra->driven);
}
