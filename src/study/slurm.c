/* The array job of a sweep. Users' text appears only within single quotes. */
#include "study/study.h"

#include <stdlib.h>
#include <string.h>

/* Slurm's default limit is indices up to 1000. */
enum { MOST_TASKS = 1000 };

static void quote(FILE *out, const char *before, const char *text)
{
    fprintf(out, " %s'", before);
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fputc(*text, out);
    fputc('\'', out);
}

static void write_script(FILE *out, const Study *study, const char *program, const char *config,
                         const char *folder)
{
    static const char *const backends[] = {
        [FDTD_BACKEND_AUTO] = "auto", [FDTD_BACKEND_CUDA] = "cuda", [FDTD_BACKEND_CPU] = "cpu"};
    const int64_t tasks = MIN(study->count, study->jobs > 0 ? study->jobs : MOST_TASKS);
    fprintf(
        out,
        "#!/bin/bash\n#SBATCH --job-name=fdtd\n#SBATCH --array=0-%lld\n%s#SBATCH "
        "--signal=B:USR1@300\n"
        "#SBATCH --requeue\n#SBATCH --open-mode=append\n"
        "# Give sbatch any --partition, --time or --cpus-per-task. A task always has the same\n"
        "# points, so --array=3,7 runs just those two again. The last to end writes sweep.h5.\n\n"
        "export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}\n"
        "trap 'warned=yes; kill -USR1 $worker' USR1\ntrap 'kill -TERM $worker' TERM\n",
        (long long)tasks - 1,
        study->options.backend == FDTD_BACKEND_CUDA ? "#SBATCH --gres=gpu:1\n" : "");
    /* The program's path is then one within the container. */
    const char *container = getenv("APPTAINER_CONTAINER");
    if (container)
        quote(out,
              study->options.backend == FDTD_BACKEND_CUDA ? "apptainer exec --nv "
                                                          : "apptainer exec ",
              container);
    quote(out, "", program);
    quote(out, "sweep ", config);
    quote(out, "-o ", folder);
    for (int n = 0; n < study->scene->override_count; n++)
        quote(out, "--set=", study->scene->overrides[n]);
    fprintf(
        out,
        " \\\n    --backend %s --checkpoint-every %g \\\n"
        "    --index $SLURM_ARRAY_TASK_ID --stride %lld &\n"
        "worker=$!\n\n"
        "# A signal ends the wait before it ends the worker.\n"
        "while wait $worker; status=$?; kill -0 $worker 2>/dev/null; do :; done\n"
        "wait $worker 2>/dev/null; again=$?\n[ $again = 127 ] || status=$again\n"
        "if [ -n \"$warned\" ] && [ $status -ge 75 ]; then\n"
        "    scontrol requeue \"${SLURM_ARRAY_JOB_ID}_${SLURM_ARRAY_TASK_ID}\"\nfi\nexit $status\n",
        backends[study->options.backend], study->options.checkpoint_seconds, (long long)tasks);
}

Status study_write_job(const Study *study, const char *program, Error *error)
{
    const char *path = study->scene->path;
    char *here = realpath(".", NULL);
    char *config = path[0] == '/' ? strdup(path) : here ? text_format("%s/%s", here, path) : NULL;
    char *text = NULL, *folder = realpath(study->folder.path, NULL);
    size_t length;
    FILE *out = folder && config ? open_memstream(&text, &length) : NULL;
    if (out)
        write_script(out, study, program, config, folder);
    const Status status = out && fclose(out) == 0
                              ? file_write(folder, "sweep", ".slurm", text, error)
                              : error_memory(error);
    free(text);
    free(folder);
    free(config);
    free(here);
    return status;
}
