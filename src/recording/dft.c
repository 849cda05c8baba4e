/* The recorder of running DFTs. Frames (update/dft.h) are taken only as often as keeps the sources'
 * highest frequency from aliasing. For a pulse they hold the change since the last frame, and the
 * sums are divided by the transform of that difference. A static field that remains, such as a
 * charge's, then counts as lasting for ever instead of being cut off. For a sine the frames hold
 * the field, and the sums start again in each window, under a taper. */
#include "recording/dft.h"
#include "model/lists/lists.h"
#include "recording/image.h"

#include <stdlib.h>
#include <string.h>

/* A monitor's convergence is judged by at most this many samples, and this many values over all
 * frequencies. */
enum { MOST_PICKS = 1024, MOST_PICKED = 1 << 20 };

/* Errors are relative to the scattered field, or to this fraction of the incident one if that is
 * more. */
#define FAINTEST_SCATTERING 1e-3

struct DftRecorder {
    Recording *recordings;
    int count;
    int64_t every, span; /* steps between frames, and between checks of convergence */
    int taken;           /* frames that are not yet in the sums */
    bool fresh;
    void *phases, *device_phases; /* Dft.phases */
    double complex *reference;    /* the waveform's sums */
};

void recording_add(Recording *recording, int component, Points points)
{
    Dft *t = &recording->dft;
    recording->patches[t->patch_count++] = (Patch){points, t->samples, component};
    t->samples += box_volume(points.count);
}

void recording_destroy(Recording *r)
{
    for (int n = 0; n < 2 * MOST_PAIRS; n++)
        free(r->pairs[n / 2].weight[n % 2]);
    distribution_destroy(&r->distribution);
    trend_destroy(&r->trend);
    free(r->baseline);
    free(r->picked);
    free(r->drive);
    free(r->converged);
    free(r->driven);
}

static void add_needs(Needs *needs, const Plan *plan, const MonitorPlan *own, int64_t steps)
{
    (void)steps;
    const Monitor *monitor = &own->monitor;
    Recording r = {.plan = own, .monitor = monitor};
    monitor->type->patches(&r, plan);
    const double samples = (double)r.dft.samples, count = scene_frequencies(&plan->scene);
    /* Values in its results at each frequency: a field's samples, or a pattern's directions. */
    const double written =
        r.given_whole ? samples : 5.0 * monitor->theta.count * monitor->phi.count;
    needs->distributed += samples * ((double)precision_bytes(plan->scene.precision) *
                                         (2 * count + (FRAMES + 1) * grid_parts(&plan->grid)) +
                                     sizeof(Complex));
    needs->host += (2 * samples + written * count / 2) * sizeof(Complex);
    needs->disk += written * count * sizeof(Complex);
    recording_destroy(&r);
}

static Status recording_create(Recording *r, const Simulation *sim, Error *error)
{
    Backend *backend = sim->backend;
    Dft *t = &r->dft;
    const size_t bytes = precision_bytes(backend->precision);
    const int count = scene_frequencies(sim->scene);
    if (!r->monitor->type->patches(r, sim->plan))
        return error_memory(error);
    t->patches = backend_copy(backend, r->patches, t->patch_count, sizeof *r->patches);
    for (int n = 0; n < t->patch_count; n++)
        distribution_add_points(&r->distribution, &r->patches[n].points, sim->grid,
                                &sim->model.layout);
    t->selection = distribution_select(&r->distribution, backend);
    const int64_t held = t->selection.held;
    t->parts = grid_parts(sim->grid);
    t->frequencies = count;
    t->frames = backend_allocate(backend, (int64_t)FRAMES * t->parts * held, bytes);
    t->last = scene_is_steady(sim->scene) ? NULL
                                          : backend_allocate_state(backend, t->parts * held, bytes);
    t->sums = backend_allocate(backend, 2 * round_up(MAX(held, 1), SUM_TILE) * count, bytes);
    t->pick_count = MIN(t->samples, MAX(MIN(MOST_PICKS, MOST_PICKED / count), COMPONENTS));
    t->picked = backend_allocate(backend, MAX(held, t->pick_count * count), sizeof(Complex));
    r->baseline = calloc((size_t)(t->pick_count * count) + 1, sizeof *r->baseline);
    r->picked = calloc((size_t)(t->pick_count * count) + 1, sizeof *r->picked);
    r->drive = calloc((size_t)count, sizeof *r->drive);
    r->converged = calloc((size_t)count, sizeof *r->converged);
    r->driven = calloc((size_t)count, sizeof *r->driven);
    return r->baseline && r->picked && r->drive && r->converged && r->driven ? STATUS_OK
                                                                             : error_memory(error);
}

static Status create(void *state, const Simulation *sim, Error *error)
{
    DftRecorder *recorder = state;
    const Scene *scene = sim->scene;
    const size_t count = (size_t)scene_frequencies(scene);
    size_t monitors = 0;
    const MonitorPlan *all = sim->excitation.monitors, *end = all + sim->excitation.monitor_count;
    for (const MonitorPlan *m = all; m < end; m++)
        monitors += m->monitor.type->recorder == &dft_recorder;
    recorder->recordings = calloc(monitors + 1, sizeof *recorder->recordings);
    recorder->phases = calloc(FRAMES * count, sizeof(Complex));
    recorder->reference = calloc(count, sizeof *recorder->reference);
    recorder->device_phases =
        backend_allocate(sim->backend, (int64_t)(FRAMES * count), sizeof(Complex));
    if (!recorder->recordings || !recorder->phases || !recorder->reference)
        return error_memory(error);
    for (const MonitorPlan *m = all; m < end; m++) {
        if (m->monitor.type->recorder != &dft_recorder)
            continue;
        Recording *recording = &recorder->recordings[recorder->count++];
        recording->recorder = recorder;
        recording->plan = m;
        recording->monitor = &m->monitor;
        TRY(recording_create(recording, sim, error));
    }
    return STATUS_OK;
}

static const Patch *patch_of(const Recording *r, int64_t sample)
{
    const Patch *patch = r->patches + r->dft.patch_count - 1;
    while (patch->before > sample)
        patch--;
    return patch;
}

static double complex incident_at(const Recording *r, const Simulation *sim, const Phasors *phasors,
                                  int64_t sample)
{
    const Patch *patch = patch_of(r, sample);
    double index[3];
    points_at(&patch->points, sample - patch->before, index);
    return phasors_at(phasors, sim->grid, patch->component, index);
}

Status recording_incident(const Recording *recording, const Simulation *sim, int f,
                          double complex *values, double *angle, Error *error)
{
    Phasors phasors;
    TRY(phasors_create(&phasors, sim, f, error));
#pragma omp parallel for if (recording->dft.samples > 4096)
    for (int64_t n = 0; n < recording->dft.samples; n++)
        values[n] = incident_at(recording, sim, &phasors, n);
    if (angle)
        *angle = phasors.travels ? phasors.angle : NAN;
    free(phasors.values);
    return STATUS_OK;
}

static Status recording_begin(Recording *r, const Simulation *sim, Error *error)
{
    Dft *t = &r->dft;
    t->first = sim->excitation.first_frequency;
    t->end = sim->excitation.end_frequency;
    trend_destroy(&r->trend);
    TRY(trend_create(&r->trend, sim, MAX(t->pick_count, 1), MAX(t->pick_count, 1), error));
    if (r->scattered)
        r->trend.least_size = FAINTEST_SCATTERING * sqrt((double)t->pick_count);
    for (int f = 0; f < r->trend.count && r->scattered; f++) {
        Phasors phasors;
        TRY(phasors_create(&phasors, sim, t->first + f, error));
        for (int64_t pick = 0; pick < t->pick_count; pick++)
            r->baseline[pick * r->trend.count + f] =
                incident_at(r, sim, &phasors, dft_pick(t, pick));
        free(phasors.values);
    }
    return STATUS_OK;
}

static Status begin(void *state, const Simulation *sim, Error *error)
{
    DftRecorder *recorder = state;
    const bool steady = scene_is_steady(sim->scene);
    const double highest = scene_frequency(sim->scene, sim->excitation.end_frequency - 1);
    const double rate = steady ? 2 * (highest + sim->scene->band.high)
                               : highest + fmax(sim->excitation.launch.top, 1.2 * highest);
    recorder->every = (int64_t)fmax(1, floor(1 / (rate * sim->grid->dt)));
    recorder->span = steady || sim->plan->automatic ? sim->plan->window : trend_closing_span(sim);
    recorder->taken = 0;
    recorder->fresh = true;
    memset(recorder->reference, 0,
           (size_t)scene_frequencies(sim->scene) * sizeof *recorder->reference);
    for (int n = 0; n < recorder->count; n++)
        TRY(recording_begin(&recorder->recordings[n], sim, error));
    return STATUS_OK;
}

/* The phases of frames that have not been taken are set to zero. */
static void upload_phases(const DftRecorder *recorder, const Simulation *sim)
{
    Backend *backend = sim->backend;
    const int64_t count =
        2LL * FRAMES * (sim->excitation.end_frequency - sim->excitation.first_frequency);
    for (int64_t n = 0; n < count; n++)
        if (n / 2 % FRAMES >= recorder->taken)
            precision_store(backend->precision, recorder->phases, n, 0);
    backend_upload(backend, recorder->device_phases, recorder->phases,
                   (size_t)count * precision_bytes(backend->precision));
}

static void add_taken(DftRecorder *recorder, const Simulation *sim)
{
    upload_phases(recorder, sim);
    for (Recording *r = recorder->recordings; r < recorder->recordings + recorder->count; r++) {
        r->dft.phases = recorder->device_phases;
        r->dft.fresh = recorder->fresh;
        backend_run(sim->backend, PASS_add_frames, &r->dft, r->distribution.held);
    }
    recorder->taken = 0;
    recorder->fresh = false;
}

static void take_frames(DftRecorder *recorder, const Simulation *sim, double taper)
{
    const Precision precision = sim->backend->precision;
    for (int f = sim->excitation.first_frequency; f < sim->excitation.end_frequency; f++) {
        const double phase = 2 * PI * scene_frequency(sim->scene, f) * sim->grid->dt;
        const int64_t place =
            (int64_t)(f - sim->excitation.first_frequency) * FRAMES + recorder->taken;
        const double complex weight =
            (double)recorder->every * taper * cexp(I * phase * (double)sim->step) /
            (scene_is_steady(sim->scene) ? 1 : 1 - cexp(I * phase * (double)recorder->every));
        precision_store(precision, recorder->phases, 2 * place, creal(weight));
        precision_store(precision, recorder->phases, 2 * place + 1, cimag(weight));
    }
    halo_complete(sim->halo);
    for (const Recording *r = recorder->recordings; r < recorder->recordings + recorder->count; r++)
        for (int part = 0; part < r->dft.parts; part++) {
            Dft t = r->dft;
            const size_t frame_bytes = (size_t)r->distribution.held * precision_bytes(precision);
            t.model = model_part(&sim->model, precision, part);
            t.frame = (char *)t.frames + (size_t)(recorder->taken * t.parts + part) * frame_bytes;
            t.last = t.last ? (char *)t.last + (size_t)part * frame_bytes : NULL;
            backend_run(sim->backend, PASS_take_frame, &t, r->distribution.held);
        }
    if (++recorder->taken == FRAMES)
        add_taken(recorder, sim);
}

/* What the sums of a component are multiplied by to give its phasor: that divides by the source's
 * spectrum, and corrects H for being stored half a step early. */
static double complex normaliser(const Recording *r, const Simulation *sim, int component, int f)
{
    const double phase = PI * scene_frequency(sim->scene, f) * sim->grid->dt;
    return (component < 3 ? 1 : cexp(-I * phase)) / r->drive[f];
}

/* Reads back the picks. A change over less than a whole span would understate the error of
 * stopping, so only a whole one is judged. */
static Status look(DftRecorder *recorder, const Simulation *sim, bool whole_span, Error *error)
{
    add_taken(recorder, sim);
    for (Recording *r = recorder->recordings; r < recorder->recordings + recorder->count; r++) {
        const Dft *t = &r->dft;
        const int count = r->trend.count;
        backend_run(sim->backend, PASS_pick_sum, t, t->pick_count * count);
        backend_download(sim->backend, r->picked, t->picked,
                         (size_t)(t->pick_count * count) * sizeof *r->picked);
        TRY(backend_status(sim->backend, error));
        comm_merge(sim->comm, r->picked, (size_t)(t->pick_count * count) * sizeof *r->picked);
        double complex *newest = trend_advance(&r->trend);
        for (int f = 0; f < count; f++) {
            r->drive[t->first + f] = trend_drive(&r->trend, sim, f, recorder->reference[f]);
            const double complex by[2] = {normaliser(r, sim, 0, t->first + f),
                                          normaliser(r, sim, 3, t->first + f)};
            for (int64_t pick = 0; pick < t->pick_count; pick++)
                newest[pick * count + f] = r->picked[f * t->pick_count + pick] *
                                               by[patch_of(r, dft_pick(t, pick))->component / 3] -
                                           r->baseline[pick * count + f];
        }
        if (whole_span)
            trend_judge(&r->trend, sim, sim->step, recorder->span);
    }
    return STATUS_OK;
}

static Status observe(void *state, const Simulation *sim, Error *error)
{
    DftRecorder *recorder = state;
    const bool steady = scene_is_steady(sim->scene);
    const int64_t step = sim->step, span = MAX(recorder->span, 1);
    const int64_t left =
        sim->plan->automatic ? span - 1 - (step - 1) % span : (sim->last_step - step) % span;
    if (step > sim->last_step)
        return STATUS_OK;
    if (steady && left == span - 1) {
        recorder->fresh = true;
        recorder->reference[0] = 0;
    }
    const double taper = steady ? pow(sin(PI * (double)left / (double)span), 4) : 1;
    const double time = (double)step * sim->grid->dt;
    const double value = taper * waveform_value(reference_waveform(&sim->excitation), time);
    for (int f = sim->excitation.first_frequency; f < sim->excitation.end_frequency && value != 0;
         f++)
        recorder->reference[f - sim->excitation.first_frequency] +=
            value * cexp(2 * PI * I * scene_frequency(sim->scene, f) * time);
    if (step % recorder->every == 0)
        take_frames(recorder, sim, taper);
    const bool near_end =
        sim->plan->automatic || steady || sim->last_step - step <= trend_closing_steps(sim);
    return (left == 0 && near_end) || step == sim->last_step ? look(recorder, sim, left == 0, error)
                                                             : STATUS_OK;
}

static Status assess(void *state, const Simulation *sim, double *residual, Error *error)
{
    (void)error;
    const DftRecorder *recorder = state;
    for (int n = 0; n < recorder->count; n++)
        *residual = fmax(*residual, trend_residual(&recorder->recordings[n].trend, sim));
    return STATUS_OK;
}

static bool collect_sums(const Recording *r, const Simulation *sim, int f, double complex *values)
{
    Dft t = r->dft;
    t.first = f;
    t.pick_count = 0;
    backend_run(sim->backend, PASS_pick_sum, &t, r->distribution.held);
    return distribution_collect(&r->distribution, sim->comm, sim->backend, sizeof *values, t.picked,
                                values);
}

/* Within a round, some frames are not yet in the sums. Adding them early would change the rounding
 * of the final result, so they are summed separately and added to what was read. */
static bool add_pending_frames(const Recording *r, const Simulation *sim, int f,
                               double complex *values)
{
    const size_t bytes = precision_bytes(sim->backend->precision);
    Recording apart = *r;
    Dft *t = &apart.dft;
    t->phases = (char *)r->recorder->device_phases + (size_t)(f - t->first) * 2 * FRAMES * bytes;
    t->sums = backend_allocate(sim->backend, 2 * round_up(t->samples, SUM_TILE), bytes);
    t->fresh = true;
    t->first = 0;
    t->end = t->frequencies = 1;
    backend_run(sim->backend, PASS_add_frames, t, r->distribution.held);
    double complex *pending = calloc((size_t)t->samples + 1, sizeof *pending);
    const bool enough = pending && collect_sums(&apart, sim, 0, pending);
    for (int64_t n = 0; n < t->samples && enough; n++)
        values[n] = (r->recorder->fresh ? 0 : values[n]) + pending[n];
    free(pending);
    backend_release(sim->backend, t->sums);
    return enough;
}

Status recording_read(const Recording *recording, const Simulation *sim, int f,
                      double complex *values, Error *error)
{
    if (recording->original)
        return recording_read_image(recording, sim, f, values, error);
    comm_broadcast(sim->comm, (int[]){recording->plan->number, f}, 2 * sizeof(int));
    const bool stepping = !sim->ended && f >= recording->dft.first && f < recording->dft.end;
    if (!collect_sums(recording, sim, f, values) ||
        (stepping && !add_pending_frames(recording, sim, f, values)))
        return error_memory(error);
    for (const Patch *patch = recording->patches;
         patch < recording->patches + recording->dft.patch_count; patch++) {
        const double complex by = normaliser(recording, sim, patch->component, f);
        for (int64_t n = 0; n < box_volume(patch->points.count); n++)
            values[patch->before + n] *= by;
    }
    return backend_status(sim->backend, error);
}

/* The other ranks' side of recording_read. The root broadcasts each recording and frequency that it
 * wants, and -1 when it has finished. */
static Status serve(void *state, const Simulation *sim, Error *error)
{
    const DftRecorder *recorder = state;
    for (;;) {
        int wanted[2] = {-1, -1};
        comm_broadcast(sim->comm, wanted, sizeof wanted);
        if (wanted[0] < 0)
            return backend_status(sim->backend, error);
        if (!collect_sums(&recorder->recordings[wanted[0]], sim, wanted[1], NULL))
            return error_memory(error);
    }
}

static Status conclude(void *state, const Simulation *sim, Error *error)
{
    const DftRecorder *recorder = state;
    const int first = sim->excitation.first_frequency;
    if (!sim->ended)
        upload_phases(recorder, sim);
    for (Recording *r = recorder->recordings; r < recorder->recordings + recorder->count; r++) {
        for (int f = 0; f < r->trend.count; f++) {
            if (!sim->ended)
                r->drive[first + f] = trend_drive(&r->trend, sim, f, recorder->reference[f]);
            r->converged[first + f] = trend_has_converged(&r->trend, sim, 0, f);
            r->driven[first + f] = r->trend.driven[f];
        }
        if (r->monitor->type->conclude && comm_rank(sim->comm) == 0)
            TRY(r->monitor->type->conclude(r, sim, error));
    }
    return serve(state, sim, error);
}

/* Warns once for all monitors. A port's warning is given with the S matrix instead. */
static Status finish(void *state, const Simulation *sim, Error *error)
{
    (void)error;
    const DftRecorder *recorder = state;
    for (const Recording *r = recorder->recordings; r < recorder->recordings + recorder->count; r++)
        if (r->plan->port < 0 && warn_unconverged(sim, r->monitor, r->converged, r->driven))
            break;
    return STATUS_OK;
}

static Status result(void *state, const Simulation *sim, const MonitorPlan *monitor,
                     Results *results, Error *error)
{
    const Recording *all = ((const DftRecorder *)state)->recordings;
    Recording own = all[monitor->number], *r = &own;
    if (sim->excitation.image) {
        own.original = &all[monitor_original(sim, monitor)];
        own.converged = own.original->converged;
        own.monitor = &monitor->monitor;
    }
    double complex *room = calloc(2 * (size_t)r->dft.samples + 1, sizeof *room);
    if (!room)
        return error_memory(error);
    results_frequencies(results, sim->scene, r->converged);
    const Status status = r->monitor->type->result(r, sim, results, room, error);
    free(room);
    return status;
}

/* Where this rank's sums, in their tiles, lie among those that one rank alone would have. The
 * padding of the last tile is mapped past the end, so it is not saved. */
static Distribution distribution_of_sums(const Recording *r, int ranks)
{
    const int64_t rows = 2LL * r->dft.frequencies;
    Distribution sums = {.whole = rows * round_up(r->dft.samples, SUM_TILE)};
    const Selection own = {r->distribution.pieces, r->distribution.count, r->distribution.held};
    for (int64_t tile = 0; tile < own.held && ranks > 1; tile += SUM_TILE) {
        int64_t sample[SUM_TILE];
        for (int n = 0; n < SUM_TILE; n++)
            sample[n] = selection_map(&own, tile + n, false);
        for (int64_t n = 0; n < rows * SUM_TILE; n++) {
            const int64_t at = sample[n % SUM_TILE];
            distribution_add(&sums,
                             at < 0
                                 ? sums.whole + n
                                 : (at / SUM_TILE * rows + n / SUM_TILE) * SUM_TILE + at % SUM_TILE,
                             1, at >= 0);
        }
    }
    return sums;
}

static Status save_or_restore(void *state, const Simulation *sim, Checkpoint *checkpoint,
                              Error *error)
{
    (void)error;
    DftRecorder *recorder = state;
    const size_t count = (size_t)scene_frequencies(sim->scene),
                 bytes = precision_bytes(sim->backend->precision);
    checkpoint_scope(checkpoint, "fourier");
    CHECKPOINT_VALUE(checkpoint, "taken", recorder->taken);
    CHECKPOINT_VALUE(checkpoint, "fresh", recorder->fresh);
    CHECKPOINT_ARRAY(checkpoint, "reference", recorder->reference, count);
    checkpoint_bytes(checkpoint, "phases", recorder->phases, 2 * count * FRAMES * bytes);
    for (Recording *r = recorder->recordings; r < recorder->recordings + recorder->count; r++) {
        const Dft *t = &r->dft;
        Distribution sums = distribution_of_sums(r, comm_size(sim->comm));
        checkpoint_scope(checkpoint, "fourier_%d", r->plan->number);
        checkpoint_distributed(checkpoint, "frames", t->frames, bytes, &r->distribution,
                               (int64_t)recorder->taken * t->parts);
        checkpoint_distributed(checkpoint, "last", t->last, bytes, &r->distribution,
                               t->last ? t->parts : 0);
        checkpoint_distributed(checkpoint, "sums", t->sums, bytes, &sums, 1);
        distribution_destroy(&sums);
        trend_checkpoint(&r->trend, checkpoint);
        CHECKPOINT_ARRAY(checkpoint, "drive", r->drive, count);
        CHECKPOINT_ARRAY(checkpoint, "converged", r->converged, count);
        CHECKPOINT_ARRAY(checkpoint, "driven", r->driven, count);
    }
    return STATUS_OK;
}

static void destroy(void *state)
{
    DftRecorder *recorder = state;
    for (int n = 0; n < recorder->count; n++)
        recording_destroy(&recorder->recordings[n]);
    free(recorder->recordings);
    free(recorder->phases);
    free(recorder->reference);
}

const Recorder dft_recorder = {.add_needs = add_needs,
                               .maps = monitor_maps_patches,
                               .state_bytes = sizeof(DftRecorder),
                               .create = create,
                               .begin = begin,
                               .observe = observe,
                               .assess = assess,
                               .conclude = conclude,
                               .finish = finish,
                               .result = result,
                               .serve = serve,
                               .checkpoint = save_or_restore,
                               .destroy = destroy};
