/* Parses the file, and reads the settings that concern the whole run. */
#include "config/sections.h"
#include "core/c_locale.h"
#include "input/text.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void read_units(Reader *r, Setting *root)
{
    static const char *const names[] = {"m", "cm", "mm", "um", "nm", "um", "um"};
    static const double metres[] = {1, 1e-2, 1e-3, 1e-6, 1e-9, 1e-6, 1e-6};
    /* The micro sign and the Greek letter look alike. */
    const int unit = read_choice(r, root, "units", "m cm mm um nm \u00b5m \u03bcm", 0);
    r->scene->unit = metres[unit];
    r->scene->unit_name = names[unit];
}

/* Below this, stopping needs a tolerance near the rounding of single precision. */
#define LEAST_SINGLE_ACCURACY 5e-4
#define LEAST_ACCURACY 1e-9

static void read_accuracy(Reader *r, Setting *root, Setting *solver)
{
    /* By the dimensions. The last grid is then a few thousand times the work of the first. */
    static const double usual_most[] = {64, 64, 16, 6};
    int dimensions = 0;
    for (int a = 0; a < 3; a++)
        dimensions += !domain_is_invariant(&r->scene->domain, a);
    Accuracy *accuracy = &r->scene->accuracy;
    *accuracy =
        (Accuracy){read_number(r, root, "accuracy", POSITIVE, 0),
                   read_number(r, solver, "max_refinement", POSITIVE, usual_most[dimensions]),
                   setting_line(member(root, "accuracy")), 0};
    if (member(root, "accuracy") && (accuracy->error < LEAST_ACCURACY || accuracy->error >= 1))
        reader_fail(r, member(root, "accuracy"),
                    "it is a part of each dataset's peak; use one from %g to below 1, such as 1e-3",
                    LEAST_ACCURACY);
    if (accuracy->most_refinement < 2 || accuracy->most_refinement > MOST_REFINEMENT)
        reader_fail(r, member(solver, "max_refinement"),
                    "it is the factor by which accuracy may shrink the cells; use one from 2 to %d",
                    MOST_REFINEMENT);
}

static void read_solver(Reader *r, Setting *root)
{
    Scene *scene = r->scene;
    Setting *solver = read_group(r, member(root, "solver"),
                                 "order precision courant implicit max_refinement symmetry");
    read_accuracy(r, root, solver);
    const double order = read_number(r, solver, "order", ANY_NUMBER, 4);
    if (order != 2 && order != 4)
        reader_fail(r, member(solver, "order"), "%g is not an order; use 4, or 2 for Yee's", order);
    scene->order = order == 2 ? 2 : 4;
    const bool exacting =
        scene->accuracy.error > 0 && scene->accuracy.error < LEAST_SINGLE_ACCURACY;
    const int precision = read_choice(r, solver, "precision", "single double 20-bit",
                                      exacting ? PRECISION_DOUBLE : PRECISION_SINGLE);
    scene->narrow = precision > PRECISION_DOUBLE;
    scene->precision = scene->narrow ? PRECISION_SINGLE : precision;
    scene->courant = read_number(r, solver, "courant", POSITIVE, USUAL_COURANT);
    scene->implicit = read_choice(r, solver, "implicit", "auto always never", IMPLICIT_AUTO);
    scene->use_symmetry = read_flag(r, solver, "symmetry", true);
    scene->solver_line = setting_line(member(solver, "courant"));
}

static void read_stop(Reader *r, Setting *root)
{
    Setting *stop =
        read_group(r, member(root, "stop"), "time steps tolerance max_time extrapolate");
    read_exclusive(r, stop, "time", "steps");
    static const char *const automatic[] = {"tolerance", "max_time", "extrapolate"};
    for (int n = 0; n < 2 * COUNT_OF(automatic); n++)
        read_exclusive(r, stop, n % 2 ? "time" : "steps", automatic[n / 2]);
    r->scene->stop = (Stop){.time = read_number(r, stop, "time", POSITIVE, 0),
                            .steps = read_whole(r, stop, "steps", 1, MOST_STEPS, 0),
                            .tolerance = read_number(r, stop, "tolerance", POSITIVE, 1e-4),
                            .max_time = read_number(r, stop, "max_time", POSITIVE, 0),
                            .extrapolate = read_flag(r, stop, "extrapolate", true),
                            .line = setting_line(stop)};
    if (r->scene->stop.tolerance >= 1)
        reader_fail(r, member(stop, "tolerance"), "it is a relative error; use one below 1");
}

static void read_tuning(Reader *r, Setting *root)
{
    Setting *group =
        read_group(r, member(root, "tuning"), "tile march along ahead slab copies sweep rounds");
    Tuning *tuning = &r->scene->tuning;
    for (int n = 0; n < 2 && member(group, "tile"); n++)
        tuning->tile[n] =
            (int)value_whole(r, value_item(r, member(group, "tile"), n, 2, false), 1, 4096);
    tuning->march = (int)read_whole(r, group, "march", 1, MOST_MARCH, 0);
    tuning->along = read_choice(r, group, "along", "auto y z", 0);
    tuning->ahead = (int)read_whole(r, group, "ahead", 1, 2, 0);
    tuning->slab = (int)read_whole(r, group, "slab", 1, 1 << 20, 0);
    tuning->copies = read_choice(r, group, "copies", "auto tma async", COPIES_AUTO);
    tuning->rounds = (int)read_whole(r, group, "rounds", 1, 64, 0);
    /* The other keys describe one sweep or the other. */
    const int implied = tuning->along || tuning->ahead              ? SWEEP_DIRECT
                        : list_length(group) > (tuning->rounds > 0) ? SWEEP_TILED
                                                                    : SWEEP_AUTO;
    tuning->sweep = read_choice(r, group, "sweep", "auto tiled direct", implied);
    tuning->line = setting_line(group);
    if (r->scene->narrow && tuning->sweep == SWEEP_DIRECT)
        reader_fail(r, member(group, "sweep") ? member(group, "sweep") : group,
                    "only the tiled sweep steps fields of 20 bits; remove the keys that ask for "
                    "the direct one, or use single precision");
}

static Status parse(config_t *parsed, const Scene *scene, Error *error)
{
    char *prepared;
    Status status = text_prepare(scene->path, scene->text, &prepared, error);
    if (status == STATUS_OK && !config_read_string(parsed, prepared)) {
        const bool twice = strstr(config_error_text(parsed), "duplicate");
        status = error_input(error, scene->path, config_error_line(parsed), "%s; %s",
                             config_error_text(parsed),
                             twice ? "this key is set already, so remove one of the two"
                                   : "write key = value; with words and expressions in double "
                                     "quotes, and commas between the items of a list");
    }
    free(prepared);
    return status;
}

static Status remember_input(Scene *scene, const char *const *overrides, int count, Error *error)
{
    scene->overrides = (char **)calloc((size_t)count + 1, sizeof *scene->overrides);
    if (!scene->overrides || !scene->text)
        return error_memory(error);
    for (int n = 0; n < count; scene->override_count = ++n) {
        scene->overrides[n] = strdup(overrides[n]);
        if (!scene->overrides[n])
            return error_memory(error);
    }
    return STATUS_OK;
}

static Status read_scene(Scene *scene, Error *error)
{
    config_t parsed;
    config_init(&parsed);
    Reader r = {.scene = scene, .status = parse(&parsed, scene, error), .error = error};
    for (int n = 0; n < scene->override_count && r.status == STATUS_OK; n++)
        override_apply(&r, config_root_setting(&parsed), scene->overrides[n]);
    /* libconfig has left the thread in the global locale. */
    c_locale_enter();
    Setting *root = read_group(&r, config_root_setting(&parsed),
                               "units params band domain boundaries solver stop materials "
                               "background objects lumped ports sources monitors tuning sweep "
                               "accuracy objective");
    read_units(&r, root);
    expressions_open(&r, member(root, "params"));
    read_sweep(&r, member(root, "sweep"));
    read_domain(&r, root);
    read_solver(&r, root);
    read_stop(&r, root);
    read_tuning(&r, root);
    read_ports_and_lumped(&r, root);
    read_band_and_sources(&r, root);
    read_materials_and_objects(&r, root);
    read_monitors(&r, root);
    read_objective(&r, root);
    fingerprint_settings(&r, root);
    expressions_close(&r);
    config_destroy(&parsed);
    return r.status;
}

static Status load(Scene *scene, const char *text, const char *const *overrides, int count,
                   Error *error)
{
    /* muparser and assimp keep state of their own. */
    static pthread_mutex_t parsers = PTHREAD_MUTEX_INITIALIZER;
    if (text)
        scene->text = strdup(text);
    else
        TRY(text_read(scene->path, &scene->text, error));
    TRY(remember_input(scene, overrides, count, error));
    pthread_mutex_lock(&parsers);
    const locale_t locale = c_locale_enter();
    const Status status = read_scene(scene, error);
    c_locale_leave(locale);
    pthread_mutex_unlock(&parsers);
    return status;
}

Status fdtd_scene_load(Scene **scene, const char *path, const char *text,
                       const char *const *overrides, int override_count, Error *error)
{
    Scene *own = calloc(1, sizeof *own);
    if (own)
        own->path = strdup(path);
    const Status status =
        own && own->path ? load(own, text, overrides, override_count, error) : error_memory(error);
    *scene = status == STATUS_OK ? own : NULL;
    if (!*scene)
        fdtd_scene_destroy(own);
    return status;
}

Status fdtd_scene_parse(Scene **scene, const char *text, const char *folder, Error *error)
{
    char *path = folder && folder[0] ? text_format("%s/<text>", folder) : strdup("<text>");
    *scene = NULL;
    const Status status =
        path ? fdtd_scene_load(scene, path, text, NULL, 0, error) : error_memory(error);
    free(path);
    return status;
}
