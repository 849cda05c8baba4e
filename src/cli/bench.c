/* fdtd bench */
#include "cli/cli.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Each field is read once and written once in a step. */
enum { REALS_MOVED = 2 * 6 };

typedef struct {
    const char *title, *settings;
    int real_bytes;
    int pml_cells; /* on each face */
    const char *solver;
} Case;

#define SPHERE                                                                                 \
    "materials = ({ name = \"glass\"; eps = 2.25; });"                                         \
    "objects = ({ shape = \"sphere\"; center = [\"n/2\", \"n/2\", \"n/2\"]; radius = \"n/4\";" \
    "material = \"glass\"; });"

static const Case cases[] = {
    {"vacuum in a PEC box", "boundaries = { all = \"pec\"; };", sizeof(float), 0, ""},
    {"sphere and PML", SPHERE, sizeof(float), 10, ""},
    {"the same at order 2", SPHERE, sizeof(float), 10, "order = 2;"},
    {"the same in double", SPHERE, sizeof(double), 10, "precision = \"double\";"},
};

static FdtdStatus time_case(const Case *c, FdtdBackend backend, int size, double *rate,
                            FdtdError *error)
{
    char text[1024];
    snprintf(text, sizeof text,
             "params = { n = %d; }; stop = { steps = %d; }; band = { wavelengths = [15, 30]; };"
             "domain = { min = [0, 0, 0]; max = [\"n\", \"n\", \"n\"]; cell = 1; };"
             "sources = ({ type = \"dipole\"; position = [\"n/8\", \"n/2\", \"n/2\"]; direction = "
             "\"z\"; });"
             "solver = { symmetry = false; %s }; %s",
             size - 2 * c->pml_cells, backend == FDTD_BACKEND_CUDA ? 256 : 40, c->solver,
             c->settings);
    FdtdScene *scene;
    FdtdPlan *plan = NULL;
    FdtdSimulation *simulation = NULL;
    FdtdProgress progress;
    FdtdStatus status = fdtd_scene_parse(&scene, text, NULL, error);
    if (status == FDTD_OK)
        status = fdtd_plan_create(&plan, scene, error);
    if (status == FDTD_OK)
        status = fdtd_simulation_create(&simulation, plan, (FdtdDevice){.backend = backend}, error);
    if (status == FDTD_OK)
        status = fdtd_simulation_advance(simulation, INT64_MAX, &progress, error);
    if (status == FDTD_OK) {
        const FdtdPlanSummary summary = fdtd_plan_summary(plan);
        *rate = progress_rate(&summary, &progress);
    }
    fdtd_simulation_destroy(simulation);
    fdtd_plan_destroy(plan);
    fdtd_scene_destroy(scene);
    return status;
}

FdtdStatus command_bench(const Arguments *arguments, FdtdError *error)
{
    const FdtdListener listener = printing_listener(NULL);
    FdtdDeviceMeasure device;
    FdtdStatus status =
        fdtd_device_measure((FdtdDevice){.backend = arguments->backend}, &listener, &device, error);
    if (status != FDTD_OK)
        return status;
    int size = device.backend == FDTD_BACKEND_CUDA ? 512 : 256;
    while (size > 64 && 128 * pow(size, 3) > device.free_bytes)
        size -= 64;

    printf("Copy bandwidth: %.4g GB/s\n", device.bandwidth / 1e9);
    printf("%d^3 cells              Gcell-steps/s   limit   share\n", size);
    for (const Case *c = cases; c < cases + sizeof cases / sizeof *cases; c++) {
        double rate = 0;
        status = time_case(c, device.backend, size, &rate, error);
        if (status != FDTD_OK)
            return status;
        const double limit = device.bandwidth / 1e9 / (REALS_MOVED * c->real_bytes);
        printf("%-24s %13.3g %7.3g %6.0f%%\n", c->title, rate, limit, 100 * rate / limit);
    }
    printf("The limit is the bandwidth over %d bytes a cell (%d in double): each field read once "
           "and written once.\n",
           REALS_MOVED * 4, REALS_MOVED * 8);
    return FDTD_OK;
}
