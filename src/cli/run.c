/* fdtd run */
#include "cli/cli.h"
#include "fdtd/config.h"
#include "fdtd/output.h"

#include <signal.h>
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
char *output_folder(const Arguments *arguments, const char *ending)
{
    const char *config = arguments->config;
    const int length = (int)strlen(config);
    const bool usual = length > 4 && strcasecmp(config + length - 4, ".cfg") == 0;
    return arguments->output ? strdup(arguments->output)
                             : text_format("%.*s%s", usual ? length - 4 : length, config, ending);
}

static atomic_bool interrupted;

static void interrupt(int number)
{
    (void)number;
    interrupted = true;
}

const atomic_bool *catch_interruptions(void)
{
    const int numbers[] = {SIGTERM, SIGUSR1, SIGINT};
    for (int n = 0; n < COUNT_OF(numbers); n++) {
        const struct sigaction action = {.sa_handler = interrupt,
                                         .sa_flags = SA_RESTART |
                                                     (numbers[n] == SIGINT ? SA_RESETHAND : 0)};
        sigaction(numbers[n], &action, NULL);
    }
    return &interrupted;
}

static Status simulate(Job *job, const Arguments *arguments, size_t *warned, Error *error)
{
    const RunOptions options = {job->folder.path,
                                arguments->started,
                                progress_seconds(),
                                print_progress,
                                arguments->checkpoint_seconds,
                                &interrupted};
    Progress progress;
    const Status status = solver_run(&job->plan, job->backend, &options, &progress, error);
    clear_progress();
    if (progress.resumed_step > 0)
        printf("Went on from the checkpoint at step %lld\n", (long long)progress.resumed_step);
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
    job->output = output_folder(arguments, ".out");
    if (!job->output)
        return error_memory(error);
    if (!arguments->force && folder_is_finished(job->output, job->scene->fingerprint)) {
        printf("Already done: %s holds the finished results of this input. Use --force to run it "
               "again.\n",
               job->output);
        return STATUS_OK;
    }
    size_t warned = 0;
    print_grid(&job->plan);
    print_warnings(&job->scene->warnings, &warned);
    catch_interruptions();
    TRY(open_backend(&job->backend, arguments->backend, job->scene->precision, error));
    TRY(plan_fit(&job->plan, job->backend, error));
    TRY(plan_fit_disk(&job->plan, job->output, error));
    TRY(folder_open(&job->folder, job->output, job->scene, arguments->force, error));
    print_moved(&job->folder);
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
