#include "monitors/kinds.h"

#include <stdlib.h>

static const MonitorKind *const kinds[MONITOR_TYPES] = {[MONITOR_PROBE] = &probe_kind,
                                                        [MONITOR_SNAPSHOT] = &snapshot_kind,
                                                        [MONITOR_ENERGY] = &energy_kind};

int monitor_count(const Scene *scene, MonitorType type)
{
    int count = 0;
    for (int m = 0; m < scene->monitor_count; m++)
        count += scene->monitors[m].type == type;
    return count;
}

int monitor_field_count(const Monitor *monitor)
{
    int count = 0;
    for (int c = 0; c < COMPONENTS; c++)
        count += monitor->wanted[c];
    return count;
}

Status monitors_check(const Scene *scene, const Scenery *scenery, Error *error)
{
    EACH_MONITOR (probe, scene, MONITOR_PROBE) {
        if (scenery_is_metal(scenery, probe->low))
            return error_input(error, scene->path, probe->line,
                               "monitors: \"%s\" is inside metal, where there is no field; move it "
                               "out",
                               probe->name);
    }
    return STATUS_OK;
}

Needs monitors_needs(const Stage *stage, int64_t steps)
{
    Needs needs = {0, 0, 0};
    for (int m = 0; m < stage->scene->monitor_count; m++) {
        const Monitor *monitor = &stage->scene->monitors[m];
        if (kinds[monitor->type]->add_needs)
            kinds[monitor->type]->add_needs(&needs, stage, monitor, steps);
    }
    return needs;
}

Status monitors_create(Monitors *monitors, const Stage *stage, Error *error)
{
    for (int type = 0; type < MONITOR_TYPES; type++) {
        if (monitor_count(stage->scene, type) == 0)
            continue;
        monitors->recorder[type] = calloc(1, kinds[type]->recorder_bytes);
        if (!monitors->recorder[type])
            return error_memory(error);
        TRY(kinds[type]->create(monitors->recorder[type], stage, error));
    }
    return STATUS_OK;
}

Status monitors_observe(Monitors *monitors, const Stage *stage, Error *error)
{
    for (int type = 0; type < MONITOR_TYPES; type++)
        if (monitors->recorder[type])
            TRY(kinds[type]->observe(monitors->recorder[type], stage, error));
    return STATUS_OK;
}

Status monitors_assess(Monitors *monitors, const Stage *stage, double *residual, Error *error)
{
    *residual = NAN;
    for (int type = 0; type < MONITOR_TYPES; type++) {
        double own = NAN;
        if (monitors->recorder[type] && kinds[type]->assess)
            TRY(kinds[type]->assess(monitors->recorder[type], stage, &own, error));
        *residual = fmax(*residual, own);
    }
    return STATUS_OK;
}

/* Snapshots end first, so that no other thread is in HDF5 while the rest write. */
Status monitors_finish(Monitors *monitors, const Stage *stage, Error *error)
{
    _Static_assert(MONITOR_SNAPSHOT == 0, "snapshots finish first");
    for (int type = 0; type < MONITOR_TYPES; type++)
        if (monitors->recorder[type])
            TRY(kinds[type]->finish(monitors->recorder[type], stage, error));
    return STATUS_OK;
}

void monitors_destroy(Monitors *monitors)
{
    for (int type = 0; type < MONITOR_TYPES; type++) {
        if (monitors->recorder[type] && kinds[type]->destroy)
            kinds[type]->destroy(monitors->recorder[type]);
        free(monitors->recorder[type]);
        monitors->recorder[type] = NULL;
    }
}
