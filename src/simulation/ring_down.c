/* Reduced rank extrapolation (Eddy, 1979; Sidi, Vector Extrapolation Methods, SIAM, 2017) of each
 * frequency's Fourier series. See docs/stopping.md.
 *
 * Once the sources have ended, a frame takes the fields x to A x. A series that is cut off after
 * frame n then lacks (1 - z A)^-1 z^n x_n, where z is the frequency's turn in one frame. Take a
 * mean of such series, with weights that add up to 1. It lacks (1 - z A)^-1 r, where the residual r
 * is the same mean of z^n x_n. So the weights are the filter that leaves the least residual. That
 * is a field, which the sketch measures as a whole. An echo that is still on its way is in it, as
 * is a resonance that no monitor has yet seen, and so neither can be missed.
 *
 * The mean of the series is one series under a taper, which serves every sample of every
 * monitor. */
#include "simulation/ring_down.h"

/* A filter is tried this part of the ring-down later than it was fitted. */
enum { HELD_OUT = 12, LEAST_FRAMES = 7 };
/* Fits are this part of the run apart. One costs a few milliseconds, which is little beside the
 * steps of a large grid. */
#define SMALL_GRID_SPACING 0.1
#define LARGE_GRID_SPACING 0.03
#define LARGE_GRID 1e6
/* The error in the whole field guards against what the monitors have not seen yet. It supposes that
 * all of the residual reaches one, and so may be this many times the tolerance. */
#define FIELD_SLACK 2
/* Frequencies that are tried side by side. */
enum { BATCH = 32 };

/* Of one panel at one frequency: the RMS of its witnesses' spectra, and of their errors. */
typedef struct {
    double size, error;
} Estimate;

typedef struct {
    const RingDown *ring;
    const Simulation *sim;
    int64_t held_out; /* the taper starts so many frames after the sketch */
    Taper taper;
    Estimate *estimates; /* [frequency][panel] */
} Attempt;

static int64_t frames_taken(const Simulation *sim)
{
    return sim->step / sim->frame_steps;
}

/* In cycles a frame. */
static double frame_frequency(const Simulation *sim, int f)
{
    return scene_frequency(sim->scene, sim->excitation.first_frequency + f) * sim->grid->dt *
           (double)sim->frame_steps;
}

/* The columns that are judged: all but those that filters are fitted to. */
static int64_t judged_columns(const Sketch *sketch)
{
    return sketch->columns - FITTED_COLUMNS;
}

static bool is_driven(const RingDown *ring, int f)
{
    return ring->sketch.panels[0].trend->driven[f];
}

Status ring_down_create(RingDown *ring, const Simulation *sim, Monitors *monitors, Error *error)
{
    *ring = (RingDown){0};
    if (!sim->plan->extrapolates)
        return STATUS_OK;
    sketch_scatter(&ring->sketch, sim);
    monitors_witness(monitors, sim, &ring->sketch);
    if (ring->sketch.panel_count == 0 && !ring->sketch.out_of_memory)
        return STATUS_OK;
    ring->count = sim->excitation.end_frequency - sim->excitation.first_frequency;
    ring->sums = calloc((size_t)(ring->count * judged_columns(&ring->sketch)), sizeof *ring->sums);
    ring->peaks = calloc((size_t)ring->sketch.panel_count + 1, sizeof *ring->peaks);
    for (int64_t p = 0; p < ring->sketch.panel_count && ring->peaks; p++)
        ring->peaks[p] = INFINITY;
    return ring->sums && ring->peaks ? sketch_upload(&ring->sketch, sim, error)
                                     : error_memory(error);
}

/* The sums' phase refers to the sketch's first frame. */
static void forget_before(RingDown *ring, const Simulation *sim, int64_t frame)
{
    enum { AT_ONCE = 256 };
    Sketch *sketch = &ring->sketch;
    const int64_t columns = judged_columns(sketch), gone = frame - sketch->first_frame;
    if (gone <= 0)
        return;
#pragma omp parallel for if (gone * columns * ring->count > 1000000)
    for (int f = 0; f < ring->count; f++) {
        const double complex turn = cexp(2 * PI * I * frame_frequency(sim, f));
        double complex *sums = ring->sums + f * columns, phase = 1, phases[AT_ONCE];
        for (int64_t first = 0; first < gone; first += AT_ONCE) {
            const int64_t count = MIN(AT_ONCE, gone - first);
            for (int64_t n = 0; n < count; n++, phase *= turn)
                phases[n] = phase;
            frames_weigh(sketch_frames(sketch, sketch->first_frame + first, FITTED_COLUMNS), count,
                         phases, columns, sums);
        }
        for (int64_t c = 0; c < columns; c++)
            sums[c] *= conj(phase);
    }
    sketch_forget_before(sketch, frame);
}

Status ring_down_observe(RingDown *ring, const Simulation *sim, Error *error)
{
    if (ring->count == 0 || sim->taper)
        return STATUS_OK;
    TRY(sketch_observe(&ring->sketch, sim, error));
    const int64_t most = sim->plan->taper_frames, frames = frames_taken(sim);
    if (sim->step % sim->frame_steps != 0 || frames % most != 0)
        return STATUS_OK;
    TRY(sketch_flush(&ring->sketch, sim, error));
    forget_before(ring, sim, frames - most);
    return STATUS_OK;
}

/* Sets one frequency's taper, the field's error there, and the panels' estimates. `room` holds the
 * sketch's frames, and three times its judged columns. */
static void try_frequency(const Attempt *fit, const CaponBand *band, int f, double complex *room)
{
    const Sketch *sketch = &fit->ring->sketch;
    const int64_t columns = judged_columns(sketch), length = band->length, start = fit->held_out;
    double complex *spectra = room, *residuals = room + columns, *tails = room + 2 * columns;
    double complex *weights = room + 3 * columns;
    double complex *taper = fit->taper.weights + f * length;
    const double complex turn = cexp(2 * PI * I * frame_frequency(fit->sim, f));

    capon_filter(band, frame_frequency(fit->sim, f), weights);
    memset(residuals, 0, (size_t)columns * sizeof *residuals);
    frames_weigh(sketch_frames(sketch, sketch->first_frame + start, FITTED_COLUMNS), length,
                 weights, columns, residuals);
    double complex phase = 1, left = 1, lifetime = 0;
    for (int64_t n = 0; n < length; n++, phase *= turn) {
        lifetime += taper[n] = left;
        left -= weights[n] * conj(phase);
    }

    phase = 1;
    for (int64_t n = 0; n < start + length; n++, phase *= turn)
        weights[n] = n < start ? phase : phase * taper[n - start];
    memset(tails, 0, (size_t)columns * sizeof *tails);
    frames_weigh(sketch_frames(sketch, sketch->first_frame + start, FITTED_COLUMNS), length,
                 weights + start, columns, tails);
    for (int64_t c = 0; c < columns; c++)
        spectra[c] = fit->ring->sums[f * columns + c] + tails[c];
    frames_weigh(sketch_frames(sketch, sketch->first_frame, FITTED_COLUMNS), start, weights,
                 columns, spectra);

    /* The residual goes on adding to the series for as long as it lives. The filter cannot tell a
     * shorter time than its own length. Near a resonance it is the area of the taper, but only for
     * the resonance's own part of the residual, whose share of the tail is the same everywhere. */
    const double seen = fmax(cabs(lifetime), (double)length),
                 field_residual = columns_rms(residuals, TRIED_COLUMNS);
    /* In so far as the filter has not explained the tail, it may last as long as the energy does.
     */
    const double unexplained = fmin(seen * field_residual / columns_rms(tails, TRIED_COLUMNS), 1);
    const double lasting =
        fmax(seen, unexplained * fit->sim->outlook.lifetime / (double)fit->sim->frame_steps);
    const double missing = lasting * field_residual;
    const double error = missing / columns_rms(spectra, TRIED_COLUMNS),
                 share = missing / columns_rms(tails, TRIED_COLUMNS);
    fit->taper.error[f] = isnan(error) ? INFINITY : error / FIELD_SLACK;
    const double complex gain = (1 - turn) * sketch_gain(sketch, round_turning(fit->sim, f));
    for (int64_t p = 0; p < sketch->panel_count; p++) {
        const Panel *panel = &sketch->panels[p];
        const int64_t first = panel->first - FITTED_COLUMNS;
        const double by = (double)fit->sim->frame_steps / cabs(gain * panel->trend->drive[f]);
        const double residual = columns_rms(residuals + first, panel->count);
        fit->estimates[f * sketch->panel_count + p] =
            (Estimate){by * columns_rms(spectra + first, panel->count),
                       by * clamp(share * columns_rms(tails + first, panel->count),
                                  (double)length * residual, lasting * residual)};
    }
}

static double panel_scale(const Attempt *fit, int64_t p, int f, double peak)
{
    const Sketch *sketch = &fit->ring->sketch;
    return trend_scale(sketch->panels[p].trend, sketch->panels[p].group, f,
                       fit->estimates[f * sketch->panel_count + p].size, peak);
}

/* The largest of the field's and the panels'. Until their peaks are known, the panels' are zero. */
static double frequency_error(const Attempt *fit, int f)
{
    const int64_t panels = fit->ring->sketch.panel_count;
    double error = fit->taper.error[f];
    for (int64_t p = 0; p < panels; p++)
        error = fmax(error, fit->estimates[f * panels + p].error /
                                panel_scale(fit, p, f, fit->ring->peaks[p]));
    return error;
}

/* Once every frequency has been tried: renews the peaks, and sets each frequency's whole error. */
static void judge_panels(const Attempt *fit, double limit, int *failed)
{
    const RingDown *ring = fit->ring;
    for (int64_t p = 0; p < ring->sketch.panel_count; p++) {
        ring->peaks[p] = 0;
        for (int f = 0; f < ring->count; f++)
            if (is_driven(ring, f))
                ring->peaks[p] = fmax(ring->peaks[p], panel_scale(fit, p, f, 0));
    }
    for (int f = 0; f < ring->count; f++) {
        fit->taper.error[f] = is_driven(ring, f) ? frequency_error(fit, f) : INFINITY;
        if (is_driven(ring, f) && fit->taper.error[f] > limit) {
            limit = fit->taper.error[f];
            *failed = f;
        }
    }
}

/* Tries the frequencies from `first` to before `end`, in the band that they share. Sets *failed to
 * the worst at which the error is over the limit, if it finds one, and then stops. */
static bool try_frequencies(const Attempt *fit, int first, int end, double limit, int *failed)
{
    const Sketch *sketch = &fit->ring->sketch;
    const size_t room = (size_t)(3 * judged_columns(sketch) + sketch->changes.rows);
    CaponBand band;
    double complex *rooms = malloc(((size_t)MIN(BATCH, end - first) * room + 1) * sizeof *rooms);
    const bool enough =
        capon_band_create(&band, sketch_frames(sketch, sketch->first_frame, 0), FITTED_COLUMNS,
                          fit->taper.length, frame_frequency(fit->sim, first),
                          frame_frequency(fit->sim, end - 1)) &&
        rooms;
    for (; first < end && enough && *failed < 0; first += BATCH) {
        const int count = MIN(BATCH, end - first);
#pragma omp parallel for if (count * fit->taper.length > 1000)
        for (int n = 0; n < count; n++)
            if (is_driven(fit->ring, first + n))
                try_frequency(fit, &band, first + n, rooms + (size_t)n * room);
        for (int f = first; f < first + count; f++)
            if (is_driven(fit->ring, f) && frequency_error(fit, f) > limit) {
                limit = frequency_error(fit, f);
                *failed = f;
            }
    }
    capon_band_destroy(&band);
    free(rooms);
    return enough;
}

/* Most fits fail, so the frequency at which the last one did is tried first. */
static bool try_all(const Attempt *fit, double limit, int *failed)
{
    const int count = fit->ring->count, hardest = fit->ring->hardest;
    const double width = CAPON_CYCLES / (double)fit->taper.length;
    bool enough = count == 1 || try_frequencies(fit, hardest, hardest + 1, limit, failed);
    for (int first = 0, end = 0; first < count && enough && *failed < 0; first = end) {
        while (end < count &&
               fabs(frame_frequency(fit->sim, end) - frame_frequency(fit->sim, first)) <= width)
            end++;
        enough = try_frequencies(fit, first, end, limit, failed);
    }
    if (enough && *failed < 0)
        judge_panels(fit, limit, failed);
    return enough;
}

static bool taper_allocate(Taper *taper, int count)
{
    taper->weights = calloc((size_t)(count * taper->length), sizeof *taper->weights);
    taper->error = calloc((size_t)count, sizeof *taper->error);
    return taper->weights && taper->error;
}

static void taper_destroy(Taper *taper)
{
    free(taper->weights);
    free(taper->error);
    *taper = (Taper){0};
}

/* Fits a taper to the sketch's frames. Leaves it in the ring if no error is over the limit. */
static bool fit_taper(RingDown *ring, const Simulation *sim, double limit)
{
    const Sketch *sketch = &ring->sketch;
    Attempt fit = {ring, sim, MAX(sketch->changes.rows / HELD_OUT, 1),
                   .estimates =
                       calloc((size_t)(ring->count * sketch->panel_count), sizeof(Estimate))};
    fit.taper.length = sketch->changes.rows - fit.held_out;
    int failed = -1;
    const bool enough =
        fit.estimates && taper_allocate(&fit.taper, ring->count) && try_all(&fit, limit, &failed);
    ring->hardest = failed < 0 ? ring->hardest : failed;
    bool driven = false;
    for (int f = 0; f < ring->count; f++)
        driven |= is_driven(ring, f);
    if (enough && failed < 0 && driven)
        ring->taper = fit.taper;
    else
        taper_destroy(&fit.taper);
    free(fit.estimates);
    return enough;
}

/* The first frame that holds no change from a source. A sum over steps reaches one further back.
 */
static int64_t first_quiet_frame(const RingDown *ring, const Simulation *sim)
{
    return divide_up(sim->quiet_step, sim->frame_steps) + (ring->sketch.readings > 1);
}

/* Fits the latest frames, up to `most` of them. A taper leaves no more error for being applied
 * later, so where the monitors have kept too few frames it starts with the earliest that they have.
 * The root decides, since the ranks' libraries may round differently. */
static Status adopt_taper(RingDown *ring, Simulation *sim, Monitors *monitors, int64_t most,
                          double limit, Error *error)
{
    const int64_t frames = frames_taken(sim),
                  first = MAX(first_quiet_frame(ring, sim), frames - most);
    Taper *taper = &ring->taper;
    TRY(sketch_flush(&ring->sketch, sim, error));
    if (frames - MAX(first, ring->sketch.first_frame) < LEAST_FRAMES)
        return STATUS_OK;
    forget_before(ring, sim, first);
    if (comm_rank(sim->comm) == 0 && !fit_taper(ring, sim, limit))
        return error_memory(error);
    comm_broadcast(sim->comm, &taper->length, sizeof taper->length);
    if (taper->length == 0)
        return STATUS_OK;
    if (!taper->weights && !taper_allocate(taper, ring->count))
        return error_memory(error);
    comm_broadcast(sim->comm, taper->weights,
                   (size_t)(ring->count * taper->length) * sizeof *taper->weights);
    comm_broadcast(sim->comm, taper->error, (size_t)ring->count * sizeof *taper->error);
    taper->first = frames - MIN(taper->length, sim->plan->kept_frames);
    sim->taper = taper;
    monitors_taper(monitors, sim);
    return STATUS_OK;
}

/* The monitors know the source's spectrum once they have been checked after its end. */
static bool can_fit(const RingDown *ring, const Simulation *sim)
{
    return ring->count > 0 && !sim->taper &&
           sim->step >= round_up(sim->quiet_step, sim->plan->window);
}

Status ring_down_try(RingDown *ring, Simulation *sim, Monitors *monitors, int64_t latest_step,
                     Error *error)
{
    const int64_t frames = frames_taken(sim), quiet = frames - first_quiet_frame(ring, sim);
    if (!can_fit(ring, sim) || sim->step % sim->frame_steps != 0 || frames < ring->next_fit ||
        quiet < LEAST_FRAMES)
        return STATUS_OK;
    const double spacing =
        (double)grid_cells(sim->stepped) > LARGE_GRID ? LARGE_GRID_SPACING : SMALL_GRID_SPACING;
    ring->next_fit = frames + (int64_t)ceil(spacing * (double)frames);
    const int64_t reach = sim->plan->kept_frames + latest_step / sim->frame_steps - frames;
    const int64_t most = MIN(reach, sim->plan->taper_frames);
    return adopt_taper(ring, sim, monitors, most, sim->scene->stop.tolerance, error);
}

Status ring_down_settle(RingDown *ring, Simulation *sim, Monitors *monitors, Error *error)
{
    return can_fit(ring, sim)
               ? adopt_taper(ring, sim, monitors, sim->plan->kept_frames, INFINITY, error)
               : STATUS_OK;
}

int64_t ring_down_columns(const RingDown *ring)
{
    return MAX(judged_columns(&ring->sketch), 0);
}

/* The sketch ends with the frames on which any taper was tried. */
Status ring_down_spectrum(RingDown *ring, const Simulation *sim, double complex *spectrum,
                          Error *error)
{
    Sketch *sketch = &ring->sketch;
    TRY(sketch_flush(sketch, sim, error));
    const int64_t length = sim->taper ? sim->taper->length : 0, columns = judged_columns(sketch);
    forget_before(ring, sim, sketch->first_frame + sketch->changes.rows - length);
    const double radians = 2 * PI * frame_frequency(sim, 0);
    memcpy(spectrum, ring->sums, (size_t)columns * sizeof *spectrum);
    for (int64_t n = 0; n < length; n++) {
        const double complex weight = sim->taper->weights[n] * cexp(I * radians * (double)n);
        frames_weigh(sketch_frames(sketch, sketch->first_frame + n, FITTED_COLUMNS), 1, &weight,
                     columns, spectrum);
    }
    const double complex gain =
        (1 - cexp(I * radians)) * sketch_gain(sketch, round_turning(sim, 0));
    for (int64_t c = 0; c < columns; c++)
        spectrum[c] *= (double)sim->frame_steps *
                       cexp(I * radians * (double)(sketch->first_frame + 1)) /
                       (gain * sketch->panels[0].trend->drive[0]);
    return STATUS_OK;
}

Status ring_down_checkpoint(RingDown *ring, Simulation *sim, Checkpoint *checkpoint, Error *error)
{
    Taper *taper = &ring->taper;
    if (ring->count == 0)
        return STATUS_OK;
    checkpoint_scope(checkpoint, "ring_down");
    CHECKPOINT_VALUE(checkpoint, "next_fit", ring->next_fit);
    CHECKPOINT_VALUE(checkpoint, "hardest", ring->hardest);
    CHECKPOINT_VALUE(checkpoint, "taper_first", taper->first);
    CHECKPOINT_VALUE(checkpoint, "taper_length", taper->length);
    CHECKPOINT_ARRAY(checkpoint, "sums", ring->sums, ring->count * judged_columns(&ring->sketch));
    CHECKPOINT_ARRAY(checkpoint, "peaks", ring->peaks, ring->sketch.panel_count);
    if (taper->length > 0) {
        if (!taper->weights && !taper_allocate(taper, ring->count))
            return error_memory(error);
        CHECKPOINT_ARRAY(checkpoint, "taper", taper->weights, ring->count * taper->length);
        CHECKPOINT_ARRAY(checkpoint, "taper_error", taper->error, ring->count);
        sim->taper = taper;
    }
    return sketch_checkpoint(&ring->sketch, sim, checkpoint, error);
}

void ring_down_destroy(RingDown *ring, Backend *backend)
{
    sketch_destroy(&ring->sketch, backend);
    taper_destroy(&ring->taper);
    free(ring->sums);
    free(ring->peaks);
    *ring = (RingDown){0};
}
