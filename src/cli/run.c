/* fdtd run */
#include "cli/cli.h"
#include "fdtd/config.h"
#include "fdtd/output.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    Scene *scene;
    Plan plan;
    Backend *backend;
    char *output;
    Folder folder;
} Job;

/* sim.cfg gives sim.out, and any other name keeps its ending, so that no two share a folder. */
static char *default_output(const char *config)
{
    const int length = (int)strlen(config);
    const bool usual = length > 4 && strcasecmp(config + length - 4, ".cfg") == 0;
    return text_format("%.*s.out", usual ? length - 4 : length, config);
}

static Status simulate(Job *job, const Arguments *arguments, size_t *warned, Error *error)
{
    const RunOptions options = {job->folder.path, arguments->started, progress_seconds(),
                                print_progress};
    Progress progress;
    const Status status = solver_run(&job->plan, job->backend, &options, &progress, error);
    clear_progress();
    print_warnings(&job->scene->warnings, warned);
    TRY(status);
    printf("%s after %lld steps in %.3g s, at %.3g Gcell-steps/s. Results are in %s\n",
           progress.reason == STOP_CONVERGED ? "Converged" : "Finished",
           (long long)progress.all_steps, progress.step_seconds,
           progress_rate(&job->plan, &progress), job->output);
    return STATUS_OK;
}

static Status perform(Job *job, const Arguments *arguments, Error *error)
{
    TRY(config_load(&job->scene, arguments->config, NULL, arguments->overrides,
                    arguments->override_count, error));
    TRY(plan_create(&job->plan, job->scene, error));
    job->output = arguments->output ? strdup(arguments->output) : default_output(arguments->config);
    if (!job->output)
        return error_memory(error);
    if (!arguments->force && folder_is_finished(job->output, job->scene)) {
        printf("Already done: %s holds the finished results of this input. Use --force to run it "
               "again.\n",
               job->output);
        return STATUS_OK;
    }
    size_t warned = 0;
    print_grid(&job->plan);
    print_warnings(&job->scene->warnings, &warned);
    TRY(open_backend(&job->backend, arguments->backend, job->scene->precision, error));
    TRY(plan_fit(&job->plan, job->backend, error));
    TRY(plan_fit_disk(&job->plan, job->output, error));
    TRY(folder_open(&job->folder, job->output, job->scene, arguments->force, error));
    if (job->folder.moved_to)
        printf("The results of a different input were moved to %s\n", job->folder.moved_to);
    return simulate(job, arguments, &warned, error);
}

Status command_run(const Arguments *arguments, Error *error)
{
    Job job = {0};
    const Status status = perform(&job, arguments, error);
    folder_close(&job.folder);
    free(job.output);
    backend_destroy(job.backend);
    plan_destroy(&job.plan);
    scene_destroy(job.scene);
    return status;
}
