/* Saves the round of each port that a symmetry takes to an earlier one. Reciprocity saves no more:
 * it never gives a port's own reflection, and a symmetry that does gives its whole column of S. */
#include "recording/image.h"
#include "simulation/plan.h"

#include <stdlib.h>

/* In the smallest cells: places that are this close are the same. */
#define SAME_PLACE 1e-5
/* Of their size: modes that differ by less are the same. */
#define SAME_MODE 1e-3
/* Counterparts are looked for among every pair of monitors, and so only among so many. */
enum { MOST_MAPPED_MONITORS = 2000 };

bool images_maps_grid(const Symmetry *symmetry, const Grid *grid)
{
    const Symmetry on_grid = symmetry_on_grid(symmetry, grid);
    bool same = true;
    for (int a = 0; a < 3; a++) {
        const Axis *own = &grid->axis[a], *other = &grid->axis[on_grid.to[a]];
        const int nodes[2][4] = {{own->first, own->pml[0], own->pml[1], own->last},
                                 {other->first, other->pml[0], other->pml[1], other->last}};
        const bool turned = on_grid.sign[a] < 0;
        same &= own->high - own->low == other->high - other->low;
        for (int n = 0; n < 4; n++)
            same &= nodes[0][n] - own->low ==
                    (turned ? other->high - nodes[1][3 - n] : nodes[1][n] - other->low);
        for (int n = 0; n <= own->high - own->low && same; n++)
            same = fabs(axis_position(own, own->low + n) -
                        (turned ? axis_length(other) - axis_position(other, other->high - n)
                                : axis_position(other, other->low + n))) < SAME_PLACE;
    }
    return same;
}

/* The place among a guide's samples of the image of another's sample of E across it, or -1. */
static int place_image(const Symmetry *on_grid, const Grid *grid, const Aperture *from, int place,
                       const Aperture *onto, int *sign)
{
    const int local = place / from->cells, within = place % from->cells;
    double own[3] = {0, 0, 0}, index[3];
    own[from->axis[0]] = from->low[0] + within % from->count[0] + (local == 0 ? 0.5 : 0);
    own[from->axis[1]] = from->low[1] + (int)(within / from->count[0]) + (local == 1 ? 0.5 : 0);
    symmetry_index(on_grid, grid, own, index);
    const int other = symmetry_component(on_grid, from->axis[local], sign) == onto->axis[1];
    const int p = (int)floor(index[onto->axis[0]]) - onto->low[0],
              q = (int)floor(index[onto->axis[1]]) - onto->low[1];
    return p < 0 || p >= onto->count[0] || q < 0 || q >= onto->count[1]
               ? -1
               : other * onto->cells + q * onto->count[0] + p;
}

int images_mode_sign(const Plan *plan, const Symmetry *symmetry, const ModePlane *from,
                     const ModePlane *onto)
{
    const Symmetry on_grid = symmetry_on_grid(symmetry, &plan->grid);
    const Aperture *a = &from->guide->aperture, *b = &onto->guide->aperture;
    double tfsf[3] = {from->tfsf, from->tfsf, from->tfsf}, index[3];
    symmetry_index(&on_grid, &plan->grid, tfsf, index);
    double complex *own = calloc(COMPONENTS * (size_t)(a->cells + b->cells), sizeof *own);
    if (!own)
        return 0;
    double complex *other = own + (ptrdiff_t)COMPONENTS * a->cells;
    double size = 0, overlap = 0;
    const int last = scene_frequencies(&plan->scene) - 1;
    for (int n = 0; n <= 2; n++) {
        const double f = scene_frequency(&plan->scene, n * last / 2);
        const Mode modes[2] = {mode_at(from->guide, f), mode_at(onto->guide, f)};
        mode_stored(&modes[0], 1, own);
        mode_stored(&modes[1], 1, other);
        for (int place = 0; place < 2 * b->cells; place++)
            size += creal(other[place] * conj(other[place]));
        for (int place = 0, sign; place < 2 * a->cells; place++) {
            const int there = place_image(&on_grid, &plan->grid, a, place, b, &sign);
            size += creal(own[place] * conj(own[place]));
            overlap += there < 0 ? 0 : 2 * sign * creal(own[place] * conj(other[there]));
        }
    }
    free(own);
    const bool same =
        index[b->axis[2]] == onto->tfsf && size - fabs(overlap) < SAME_MODE * SAME_MODE * size;
    return !same ? 0 : overlap > 0 ? 1 : -1;
}

/* The sign that the waves of a port take in going to another, or 0 if that is not its image. */
static int port_sign(const Plan *plan, const Symmetry *symmetry, int from, int onto)
{
    const Port *own = &plan->scene.ports[from], *other = &plan->scene.ports[onto];
    if (own->type != other->type || port_is_turned(own) || port_is_turned(other) ||
        symmetry->to[own->axis] != other->axis ||
        !symmetry_maps_box(symmetry, &plan->scene.domain, (const double *[]){own->low, own->high},
                           (const double *[]){other->low, other->high},
                           SAME_PLACE * plan->grid.unit))
        return 0;
    const int sign = own->sign * symmetry->sign[own->axis] * other->sign;
    if (own->type == PORT_LUMPED)
        return own->impedance == other->impedance ? sign : 0;
    return sign > 0
               ? images_mode_sign(plan, symmetry, &plan->port_modes[from], &plan->port_modes[onto])
               : 0;
}

static bool map_ports(const Plan *plan, Image *image)
{
    const int count = plan->scene.port_count;
    for (int p = 0; p < count; p++) {
        PortImage *own = &image->ports[p];
        *own = (PortImage){-1, 0};
        while (own->sign == 0 && ++own->port < count)
            own->sign = port_sign(plan, &image->symmetry, p, own->port);
        if (own->sign == 0)
            return false;
        for (const PortImage *earlier = image->ports; earlier < own; earlier++)
            if (earlier->port == own->port)
                return false;
    }
    return true;
}

/* Most monitors that have a counterpart are their own, so the search starts there. */
static bool map_monitors(const Plan *plan, Image *image)
{
    const int count = plan->scene.monitor_count;
    bool found = count <= MOST_MAPPED_MONITORS;
    for (int p = 0; p < plan->scene.port_count && count > 0; p++) {
        const Port *own = &plan->scene.ports[p], *other = &plan->scene.ports[image->ports[p].port];
        found &= own->phase == other->phase || !own->driven || !other->driven;
    }
    for (int m = 0; m < count && found; m++) {
        const MonitorType *type = plan->monitors[m].monitor.type;
        found = false;
        for (int n = 0; n < count && !found && type->recorder->maps; n++) {
            const MonitorPlan *other = &plan->monitors[image->monitors[m] = (m + n) % count];
            found = other->monitor.type == type &&
                    type->recorder->maps(plan, image, &plan->monitors[m], other);
        }
    }
    return found;
}

/* The earlier drive that is stepped, and whose port is the image of this drive's; or -1. */
static int earlier_drive(const Plan *plan, const Image *image, int drive)
{
    const int port = image->ports[plan->sources[drive].port].port;
    for (int other = 0; other < drive; other++)
        if (plan->sources[other].port == port && !plan->drives[other].image)
            return other;
    return -1;
}

/* The first drive that a symmetry may stand for. Those of echoes have no monitors but the ports'.
 */
static int first_served(const Plan *plan, Image *image)
{
    if (!images_maps_grid(&image->symmetry, &plan->grid) || !map_ports(plan, image))
        return plan->drive_count;
    bool useful = false;
    for (int drive = 1; drive < plan->drive_count; drive++)
        useful |= earlier_drive(plan, image, drive) >= 0;
    if (!useful ||
        !scene_has_symmetry(&plan->scene, &image->symmetry, SAME_PLACE * plan->grid.unit))
        return plan->drive_count;
    return map_monitors(plan, image) ? 1 : scene_drives(&plan->scene);
}

Status images_plan(Plan *plan, Error *error)
{
    const Scene *scene = &plan->scene;
    plan->drive_count = scene_drives(scene) > 0 ? plan->rounds : 1;
    plan->drives = calloc((size_t)plan->drive_count, sizeof *plan->drives);
    if (!plan->drives)
        return error_memory(error);
    const int symmetries = plan->drive_count > 1 && scene->use_symmetry ? SYMMETRIES : 0;
    int first[SYMMETRIES];
    for (int n = 1; n < symmetries; n++) {
        Image *image = &plan->images[n];
        *image = (Image){symmetry_numbered(n), calloc((size_t)scene->port_count, sizeof(PortImage)),
                         calloc((size_t)scene->monitor_count + 1, sizeof(int))};
        if (!image->ports || !image->monitors)
            return error_memory(error);
        first[n] = first_served(plan, image);
    }
    for (int d = 1, round = 0; d < plan->drive_count; d++) {
        Drive *drive = &plan->drives[d];
        for (int n = 1; n < symmetries && !drive->image; n++) {
            const int original = d < first[n] ? -1 : earlier_drive(plan, &plan->images[n], d);
            if (original >= 0)
                *drive = (Drive){plan->drives[original].round, &plan->images[n]};
        }
        drive->round = drive->image ? drive->round : ++round;
        plan->rounds = round + 1;
    }
    return STATUS_OK;
}

void images_destroy(Plan *plan)
{
    for (Image *image = plan->images; image < plan->images + SYMMETRIES; image++) {
        free(image->ports);
        free(image->monitors);
    }
    free(plan->drives);
}
