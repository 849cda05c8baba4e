/* The fields at a point, in time and in frequency. */
#include "monitors/kinds.h"
#include "monitors/spectra.h"

typedef struct {
    Signals signals;
    Spectra spectra;
    double *residuals; /* of one probe */
} Probes;

static void add_needs(Needs *needs, const Stage *stage, const Monitor *monitor, int64_t steps)
{
    const double points = stage->scene->band.points;
    needs->host += COMPONENTS * sizeof(double) * (1.5 * (double)steps + 8 * points);
    needs->device += COMPONENTS * sizeof(Tap) * MOST_TAPS / 3.0;
    needs->disk +=
        (monitor_field_count(monitor) + 1.0) * sizeof(double) * ((double)steps + 2 * points);
}

static Status create(void *recorder, const Stage *stage, Error *error)
{
    Probes *probes = recorder;
    const int64_t columns = (int64_t)COMPONENTS * monitor_count(stage->scene, MONITOR_PROBE);
    TRY(spectra_create(&probes->spectra, stage, columns, error));
    probes->residuals = calloc((size_t)probes->spectra.count, sizeof(double));
    TapRequest *requests = probes->residuals ? calloc((size_t)columns, sizeof *requests) : NULL;
    if (!requests)
        return error_memory(error);
    TapRequest *next = requests;
    EACH_MONITOR (probe, stage->scene, MONITOR_PROBE) {
        for (int c = 0; c < COMPONENTS; c++)
            *next++ = tap_request(stage->grid, c, probe->low, false);
    }
    const Status status = signals_create(&probes->signals, stage, requests, columns, error);
    free(requests);
    return status;
}

static Status observe(void *recorder, const Stage *stage, Error *error)
{
    return signals_observe(&((Probes *)recorder)->signals, stage, error);
}

static Status assess(void *recorder, const Stage *stage, double *residual, Error *error)
{
    Probes *probes = recorder;
    TRY(signals_flush(&probes->signals, stage, error));
    spectra_update(&probes->spectra, stage, &probes->signals, stage->step - EXTRA_STEPS);
    for (int64_t point = 0; point < probes->spectra.columns / COMPONENTS; point++) {
        spectra_residuals(&probes->spectra, point, probes->residuals);
        for (int f = 0; f < probes->spectra.count; f++)
            *residual = fmax(*residual, probes->residuals[f]);
    }
    return STATUS_OK;
}

/* Sets `converged` for each frequency of each probe, and brings the spectra up to the last step. */
static void judge(Probes *probes, const Stage *stage, uint8_t *converged)
{
    Spectra *spectra = &probes->spectra;
    const int64_t last = stage->last_step;
    const int64_t window = MIN(stage->window, MAX(last - stage->quiet_step, 0) / 3);
    const bool assessed = spectra->summed_steps > last - EXTRA_STEPS && spectra->updates > 0;
    for (int back = 2; back >= 0 && !assessed; back--)
        spectra_update(spectra, stage, &probes->signals,
                       MAX(last - back * window, spectra->summed_steps - 1));
    for (int64_t point = 0; point < spectra->columns / COMPONENTS; point++) {
        spectra_residuals(spectra, point, probes->residuals);
        for (int f = 0; f < spectra->count; f++)
            *converged++ = spectra->driven[f] && window > 0 &&
                           (isnan(probes->residuals[f])
                                ? window == stage->window
                                : probes->residuals[f] <= stage->scene->stop.tolerance);
    }
    if (assessed)
        spectra_update(spectra, stage, &probes->signals, last);
}

static Status write_probe(const Probes *probes, const Stage *stage, const Monitor *probe,
                          int64_t point, const uint8_t *converged, double *buffer, Error *error)
{
    const Spectra *spectra = &probes->spectra;
    Archive archive;
    TRY(archive_begin(&archive, stage->folder, probe->name, error));
    for (int64_t step = 0; step <= stage->last_step; step++)
        buffer[step] = (double)step * stage->grid->dt;
    archive_axis(&archive, "t", buffer, stage->last_step + 1, "s");
    archive_axis(&archive, "f", spectra->frequency, spectra->count, "Hz");
    archive_array(&archive, "converged", ELEMENT_BYTE, converged, "f", NULL);
    for (int a = 0; a < 3; a++)
        archive_number(&archive, (char[]){(char)('x' + a), '\0'}, probe->low[a], "m");
    for (int c = 0; c < COMPONENTS; c++) {
        if (!probe->wanted[c])
            continue;
        const int64_t column = point * COMPONENTS + c;
        for (int64_t step = 0; step <= stage->last_step; step++)
            buffer[step] = stage_unit(stage, c) * signals_value(&probes->signals, step, column);
        archive_array(&archive, component_name(c), ELEMENT_DOUBLE, buffer, "t", component_units(c));
        for (int f = 0; f < spectra->count; f++)
            ((double complex *)buffer)[f] =
                stage_unit(stage, c) * spectra->at[0][column * spectra->count + f];
        archive_complex(&archive, component_name(c), buffer, "f", component_units(c));
    }
    return archive_commit(&archive, error);
}

static void warn_unconverged(const Probes *probes, const Stage *stage, const uint8_t *converged)
{
    const int count = probes->spectra.count;
    int weak = 0;
    for (int f = 0; f < count; f++)
        weak += !probes->spectra.driven[f];
    if (weak > 0 && stage->scene->source_count > 0)
        warnings_add(&stage->scene->warnings, stage->scene->path, stage->scene->sources[0].line,
                     "sources: the waveform is too weak to give a spectrum at %d of %d frequencies "
                     "(see `converged`); use the default pulse, or let it finish",
                     weak, count);
    EACH_MONITOR (probe, stage->scene, MONITOR_PROBE) {
        int unconverged = -weak;
        for (int f = 0; f < count; f++)
            unconverged += !*converged++;
        if (unconverged == 0)
            continue;
        warnings_add(&stage->scene->warnings, stage->scene->path, probe->line,
                     "monitors: the spectrum of \"%s\" had not converged at %d of %d frequencies "
                     "(see `converged` in each probe's file); run for longer",
                     probe->name, unconverged, count);
        return;
    }
}

static Status finish(void *recorder, const Stage *stage, Error *error)
{
    Probes *probes = recorder;
    TRY(signals_flush(&probes->signals, stage, error));
    const int64_t count = probes->spectra.count;
    uint8_t *converged = calloc((size_t)(probes->spectra.columns / COMPONENTS * count), 1);
    double *buffer = calloc((size_t)MAX(stage->last_step + 1, 2 * count), sizeof *buffer);
    Status status = converged && buffer ? STATUS_OK : error_memory(error);
    if (status == STATUS_OK) {
        judge(probes, stage, converged);
        warn_unconverged(probes, stage, converged);
    }
    int64_t point = 0;
    EACH_MONITOR (probe, stage->scene, MONITOR_PROBE) {
        if (status == STATUS_OK)
            status =
                write_probe(probes, stage, probe, point, converged + point * count, buffer, error);
        point++;
    }
    free(converged);
    free(buffer);
    return status;
}

static void destroy(void *recorder)
{
    Probes *probes = recorder;
    signals_destroy(&probes->signals);
    spectra_destroy(&probes->spectra);
    free(probes->residuals);
}

const MonitorKind probe_kind = {add_needs, sizeof(Probes), create, observe,
                                assess,    finish,         destroy};
