/* fdtd check */
#include "cli/cli.h"
#include "fdtd/config.h"
#include "fdtd/materials.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_MATERIALS_SHOWN = 20 };

static Status print_materials(const Plan *plan, Error *error)
{
    const Scene *scene = plan->scene;
    bool *used = scene_used_materials(scene);
    if (!used)
        return error_memory(error);
    double coarsest = 0;
    for (int a = 0; a < 3; a++)
        coarsest = fmax(coarsest, plan->grid.axis[a].invariant ? 0 : plan->grid.axis[a].step);
    printf("Resolution, up to %.6g Hz:\n", scene->band.high);
    int count = 0;
    for (int m = MATERIAL_VACUUM; m < scene->material_count; m++) {
        if (used[m] && count++ < MOST_MATERIALS_SHOWN)
            printf("  %s: %.3g cells per wavelength\n", scene->materials[m].name,
                   material_wavelength(&scene->materials[m], &scene->band, false) / coarsest);
    }
    if (count > MOST_MATERIALS_SHOWN)
        printf("  and %d more materials\n", count - MOST_MATERIALS_SHOWN);
    free(used);
    return STATUS_OK;
}

static Status describe(Scene **scene, Plan *plan, const Arguments *arguments, Error *error)
{
    TRY(config_load(scene, arguments->config, NULL, arguments->overrides, arguments->override_count,
                    error));
    TRY(plan_create(plan, *scene, error));
    print_grid(plan);
    TRY(print_materials(plan, error));
    const Needs gpu = plan_needs(plan, BACKEND_CUDA), cpu = plan_needs(plan, BACKEND_CPU);
    printf("Memory: %.4g GB on a GPU, or %.4g GB on the CPU\n", gpu.device / 1e9, cpu.device / 1e9);
    printf("Disk: %s %.3g GB\n", plan->automatic ? "at least" : "about", cpu.disk / 1e9);
    size_t warned = 0;
    print_warnings(&(*scene)->warnings, &warned);
    return STATUS_OK;
}

Status command_check(const Arguments *arguments, Error *error)
{
    Scene *scene = NULL;
    Plan plan = {0};
    const Status status = describe(&scene, &plan, arguments, error);
    plan_destroy(&plan);
    scene_destroy(scene);
    return status;
}
