#include "scene/scene.h"

/* An envelope starts and ends this many widths from its peak, where it is 2e-9. */
#define TAIL 4.5
/* A pulse of which nothing is stated only has to give spectra, and is as short as it can be. It is
 * cut off at 5e-7. It covers at least this part of its frequency on either side, so its content
 * ends at 2.6 times that, near the highest that a default grid carries. */
#define SHORT_TAIL 3.8
#define LEAST_COVER 0.54
enum { FEWEST_SMOOTH = 8 };

/* The width of the Gaussian envelope whose spectrum is down to a fifth at this offset. */
static double width_covering(double offset)
{
    return sqrt(log(5.0)) / (PI * offset);
}

void waveform_complete(Waveform *w, const Band *band)
{
    if (w->type == WAVEFORM_SAMPLES)
        return;
    if (w->frequency == 0 && w->type != WAVEFORM_GAUSSIAN)
        w->frequency = w->type == WAVEFORM_RICKER ? band->high / 2 : band_centre(band);

    if (w->type == WAVEFORM_SINE) {
        w->width = w->width > 0 ? w->width : 5 / w->frequency;
        return;
    }
    const bool unstated = w->type == WAVEFORM_PULSE && w->width == 0 && w->peak == 0;
    if (w->type == WAVEFORM_RICKER) {
        w->width = 1 / (PI * w->frequency);
    } else if (w->width == 0) {
        const double offset = fmax(band->high - w->frequency, w->frequency - band->low);
        w->width = width_covering(fmax(offset, (unstated ? LEAST_COVER : 0.4) * w->frequency));
    }
    w->tail = (unstated ? SHORT_TAIL : TAIL) * w->width;
    if (w->peak == 0)
        w->peak = w->tail;
}

void waveform_widen_band(const Waveform *w, Band *band)
{
    double low = w->frequency, high = w->frequency;
    if (w->type == WAVEFORM_RICKER) {
        high = 2 * w->frequency;
        low = 0.3 * w->frequency;
    } else if (w->type != WAVEFORM_SINE && w->width > 0) {
        /* A width and the offset that it covers are in inverse proportion. */
        high = w->frequency + width_covering(w->width);
        low = fmax(2 * w->frequency - high, high / 10);
    }
    if (high > 0) {
        band->low = fmin(band->low, low);
        band->high = fmax(band->high, high);
    }
}

/* The cubic through the four nearest samples; zero before the first and after the last. */
static double interpolate(const Waveform *w, double time)
{
    double(*const sample)[2] = w->samples;
    const int last = w->sample_count - 1;
    if (time < sample[0][0] || time > sample[last][0])
        return 0;
    int below;
    SEARCH_SORTED(below, last, sample[below][0] <= time);
    const int first = MAX(0, MIN(below - 1, w->sample_count - 4));
    const int end = MIN(first + 4, w->sample_count);
    double value = 0, spread = 0;
    for (int i = first; i < end; i++) {
        const double weight = lagrange_weight_among(sample[first], 2, end - first, i - first, time);
        value += weight * sample[i][1];
        spread += fabs(weight);
    }
    if (spread < 2 && w->sample_count >= FEWEST_SMOOTH)
        return value;
    /* Samples this few or uneven mark corners, as of a trapezoid, which a cubic would overshoot. */
    const double part = (time - sample[below][0]) / (sample[below + 1][0] - sample[below][0]);
    return (1 - part) * sample[below][1] + part * sample[below + 1][1];
}

double waveform_value(const Waveform *w, double time)
{
    if (w->type == WAVEFORM_SAMPLES)
        return interpolate(w, time);
    const double x = (time - w->peak) / w->width, phase = 2 * PI * w->frequency * (time - w->peak);
    if (w->type == WAVEFORM_SINE) {
        const double part = clamp(x, 0, 1);
        return (part - sin(2 * PI * part) / (2 * PI)) * sin(phase);
    }
    if (fabs(time - w->peak) > w->tail)
        return 0;
    if (w->type == WAVEFORM_RICKER)
        return (1 - 2 * x * x) * exp(-x * x);
    return (w->type == WAVEFORM_PULSE ? sin(phase) : cos(phase)) * exp(-x * x);
}

double waveform_settled(const Waveform *w)
{
    if (w->type == WAVEFORM_SAMPLES)
        return w->samples[w->sample_count - 1][0];
    return w->peak + (w->type == WAVEFORM_SINE ? w->width : w->tail);
}

double waveform_largest(const Waveform *w)
{
    double largest = w->type != WAVEFORM_SAMPLES;
    for (int i = 0; i < w->sample_count; i++)
        largest = fmax(largest, fabs(w->samples[i][1]));
    return largest;
}

double waveform_area(const Waveform *w)
{
    if (w->type != WAVEFORM_SAMPLES)
        return w->type == WAVEFORM_SINE ? 1 / w->frequency : w->width;
    double area = 0;
    for (int i = 1; i < w->sample_count; i++)
        area += (fabs(w->samples[i - 1][1]) + fabs(w->samples[i][1])) / 2 *
                (w->samples[i][0] - w->samples[i - 1][0]);
    return area;
}

double waveform_top(const Waveform *w)
{
    if (w->type == WAVEFORM_SAMPLES || w->type == WAVEFORM_SINE || w->peak < 3.7 * w->width)
        return INFINITY;
    return w->type == WAVEFORM_RICKER ? 4.2 * w->frequency : w->frequency + 3.72 / (PI * w->width);
}

bool waveform_has_dc(const Waveform *w)
{
    double charge = 0;
    if (w->type == WAVEFORM_GAUSSIAN)
        charge = w->width * exp(-pow(PI * w->frequency * w->width, 2));
    for (int i = 1; i < w->sample_count; i++)
        charge += (w->samples[i - 1][1] + w->samples[i][1]) / 2 *
                  (w->samples[i][0] - w->samples[i - 1][0]);
    return fabs(charge) > 1e-3 * waveform_area(w);
}

bool waveform_equal(const Waveform *a, const Waveform *b)
{
    if (a->type != b->type || a->frequency != b->frequency || a->width != b->width ||
        a->peak != b->peak || a->sample_count != b->sample_count)
        return false;
    for (int i = 0; i < a->sample_count; i++)
        if (a->samples[i][0] != b->samples[i][0] || a->samples[i][1] != b->samples[i][1])
            return false;
    return true;
}
