/* A mode enters the grid through a TF/SF boundary, as a plane wave does (update/tfsf.h), but on a
 * single plane. */
#include "modes/section.h"

#include <stdlib.h>

/* A sample's distance from the TF/SF boundary, in half cells. */
static int halves_along(const Section *s, int component, const int cell[3])
{
    const int w = s->aperture.axis[2];
    return 2 * (cell[w] - SLAB_CENTRE) + stagger(component, w);
}

/* Returns how many terms of a sample's curl cross the boundary, and lists them unless `listed` is
 * null. */
static int list_taps(const Section *s, int sign, int component, const int at[3], TfsfTap *listed)
{
    int cell[3], image;
    const int place = section_place(s, component, at, &image), w = s->aperture.axis[2];
    /* H is corrected just before the sweep. So its ghost cells are corrected too, and the
     * correction is divided by the share of H that the sweep keeps. */
    if (place < 0 || (component < 3 && grid_share(s->grid, component, at) == 0))
        return 0;
    section_cell(s, place, cell);
    cell[w] = at[w];
    const Rule *rule = model_rule(&s->model, component, cell);
    const double kept =
        component >= 3 && rule->keep[component % 3] > 0 ? rule->keep[component % 3] : 1;
    const double gain = image * rule->gain[component % 3] / kept;
    const int inside = sign * halves_along(s, component, cell) >= 0;
    CurlTap taps[CURL_TAPS];
    int count = 0;
    for (int n = gain == 0 ? -1 : curl_taps(&s->model, component, cell, taps) - 1; n >= 0; n--) {
        const int half = halves_along(s, taps[n].component, taps[n].cell);
        const int step = inside - (sign * half >= 0);
        const int other = step ? section_place(s, taps[n].component, taps[n].cell, &image) : -1;
        if (other >= 0 && listed)
            listed[count] = (TfsfTap){other, half, step * image * gain * taps[n].weight};
        count += other >= 0;
    }
    return count;
}

/* The samples around the boundary are numbered by component, then by cell. */
static void candidate_box(const Section *s, int size[3])
{
    size[0] = s->aperture.count[0] + 2 * GHOSTS;
    size[1] = s->aperture.count[1] + 2 * GHOSTS;
    size[2] = TFSF_HALVES + 1;
}

static TfsfTarget candidate(const Section *s, int64_t n)
{
    const Aperture *a = &s->aperture;
    int size[3], at[3];
    candidate_box(s, size);
    TfsfTarget target = {.component = (int)(n / box_volume(size))};
    cell_from_index(size, n % box_volume(size), at);
    target.cell[a->axis[0]] = a->low[0] - GHOSTS + at[0];
    target.cell[a->axis[1]] = a->low[1] - GHOSTS + at[1];
    target.cell[a->axis[2]] = SLAB_CENTRE - size[2] / 2 + at[2];
    return target;
}

/* Returns false if memory is out. */
static bool list_targets(ModeTfsf *tfsf, const Section *s, const ModePlane *plane)
{
    int size[3];
    candidate_box(s, size);
    const int64_t candidates = COMPONENTS * box_volume(size);
    const int sign = plane->port->sign;
    uint8_t *counts = calloc((size_t)candidates, sizeof *counts);
    if (!counts)
        return false;
    int64_t taps = 0, targets = 0;
#pragma omp parallel for schedule(dynamic, 1024) reduction(+ : taps, targets) if (candidates > 8192)
    for (int64_t n = 0; n < candidates; n++) {
        const TfsfTarget at = candidate(s, n);
        if (layout_contains(&s->model.layout, at.cell))
            counts[n] = (uint8_t)list_taps(s, sign, at.component, at.cell, NULL);
        taps += counts[n];
        targets += counts[n] > 0;
    }
    tfsf->taps = calloc((size_t)taps + 1, sizeof *tfsf->taps);
    tfsf->targets = calloc((size_t)targets + 1, sizeof *tfsf->targets);
    tfsf->start = calloc((size_t)targets + 1, sizeof *tfsf->start);
    const bool enough = tfsf->taps && tfsf->targets && tfsf->start;
    for (int64_t n = 0; n < candidates && enough; n++)
        if (counts[n] > 0) {
            tfsf->targets[tfsf->count] = candidate(s, n);
            tfsf->electric += tfsf->targets[tfsf->count].component < 3;
            tfsf->start[tfsf->count + 1] = tfsf->start[tfsf->count] + counts[n];
            tfsf->count++;
        }
    free(counts);
#pragma omp parallel for schedule(dynamic, 256) if (candidates > 8192)
    for (int64_t n = 0; n < tfsf->count; n++) {
        TfsfTarget *at = &tfsf->targets[n];
        list_taps(s, sign, at->component, at->cell, tfsf->taps + tfsf->start[n]);
        at->cell[s->aperture.axis[2]] += plane->tfsf - SLAB_CENTRE;
    }
    return enough;
}

Status mode_tfsf_create(ModeTfsf *tfsf, const Scene *scene, const Grid *grid,
                        const ModePlane *plane, Error *error)
{
    Section section;
    *tfsf = (ModeTfsf){0};
    Status status = section_create(&section, scene, grid, plane, true, error);
    section.aperture = plane->guide->aperture;
    if (status == STATUS_OK && !list_targets(tfsf, &section, plane))
        status = error_memory(error);
    section_destroy(&section);
    return status;
}

void mode_tfsf_destroy(ModeTfsf *tfsf)
{
    free(tfsf->targets);
    free(tfsf->start);
    free(tfsf->taps);
}
