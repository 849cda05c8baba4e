/* The section `monitors`. */
#include "config/ports.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MOST_MONITORS = 10000, MOST_ANGLES = 10000, MOST_PROFILES = 1000 };

/* A name becomes a file's, also where letter case does not count. */
static void read_name(Reader *r, Setting *group, Monitor *monitor)
{
    Setting *setting = read_required(r, group, "name");
    const char *name = value_text(r, setting);
    if (!monitor_name_is_safe(name))
        reader_fail(r, setting,
                    "\"%.80s\" cannot name a file; use up to %d letters, digits, _ and -, starting "
                    "with a letter",
                    name, NAME_BYTES - 1);
    if (words_find("run config checkpoint sweep sparams", name) >= 0)
        reader_fail(r, setting, "\"%s\" names one of fdtd's own files; choose another name", name);
    for (const Monitor *other = r->scene->monitors; other < monitor; other++)
        if (strcasecmp(other->name, name) == 0)
            reader_fail(r, setting, "the monitor on line %d is \"%s\" too; rename one", other->line,
                        other->name);
    snprintf(monitor->name, NAME_BYTES, "%s", name);
}

static void read_fields(Reader *r, Setting *group, Monitor *monitor)
{
    Setting *fields = member(group, "fields");
    const bool listed = fields && config_setting_is_list(fields);
    if (listed && list_length(fields) == 0)
        reader_fail(r, fields, "the list is empty; name a field, or leave the key out for all six");
    for (int c = 0; c < COMPONENTS; c++)
        monitor->wanted[c] = !fields;
    for (int n = 0; n < (listed ? list_length(fields) : fields != NULL); n++)
        monitor
            ->wanted[value_choice(r, listed ? list_item(fields, n) : fields, "Ex Ey Ez Hx Hy Hz")] =
            true;
}

static void read_region(Reader *r, Setting *group, Monitor *monitor)
{
    const Domain *domain = &r->scene->domain;
    memcpy(monitor->low, domain->low, sizeof monitor->low);
    memcpy(monitor->high, domain->high, sizeof monitor->high);
    monitor->boxed = member(group, "min") || member(group, "max");
    read_box(r, group, monitor->type == MONITOR_FLUX, monitor->low, monitor->high);
    check_in_domain(r, member(group, "min"), monitor->low, true);
    check_in_domain(r, member(group, "max"), monitor->high, true);
    Setting *stride = member(group, "stride");
    for (int a = 0; a < 3; a++)
        monitor->stride[a] =
            stride ? (int)value_whole(r, value_item(r, stride, a, 3, true), 1, 1 << 20) : 1;
}

static Angles read_angles(Reader *r, Setting *item, const char *key, Angles usual)
{
    Setting *setting = member(item, key);
    Angles angles = usual;
    if (setting && config_setting_is_group(setting)) {
        read_group(r, setting, "min max points");
        angles = (Angles){read_number(r, setting, "min", ANY_NUMBER, usual.first),
                          read_number(r, setting, "max", ANY_NUMBER, usual.last),
                          (int)read_whole(r, setting, "points", 1, MOST_ANGLES, usual.count)};
    } else if (setting) {
        angles.first = angles.last = value_number(r, setting, ANY_NUMBER);
        angles.count = 1;
    }
    if (fmax(fabs(angles.first), fabs(angles.last)) > 2 * PI + 0.01)
        reader_fail(r, setting,
                    "angles are in radians, up to 2 pi; write degrees as \"90 * pi / 180\"");
    return angles;
}

/* By default every five degrees, and in 2D every degree of the plane. */
static void read_directions(Reader *r, Setting *item, Monitor *monitor)
{
    const Domain *domain = &r->scene->domain;
    Angles theta = {0, PI, 37}, phi = {0, 2 * PI, 73};
    if (domain_is_invariant(domain, 2)) {
        theta = (Angles){PI / 2, PI / 2, 1};
        phi.count = 361;
    } else if (domain_is_invariant(domain, 0) || domain_is_invariant(domain, 1)) {
        const double first = domain_is_invariant(domain, 0) ? PI / 2 : 0;
        theta.count = 181;
        phi = (Angles){first, first + PI, 2};
    }
    monitor->theta = read_angles(r, item, "theta", theta);
    monitor->phi = read_angles(r, item, "phi", phi);
}

static void read_monitor(Reader *r, Setting *item, Monitor *monitor)
{
    static const char *const keys[MONITOR_TYPES] = {
        [MONITOR_SNAPSHOT] = "type name fields every min max stride",
        [MONITOR_PROBE] = "type name position fields",
        [MONITOR_ENERGY] = "type name every",
        [MONITOR_RESONANCES] = "type name position fields",
        [MONITOR_FIELD] = "type name fields min max stride",
        [MONITOR_FLUX] = "type name min max",
        [MONITOR_CROSS_SECTION] = "type name min max",
        [MONITOR_DIFFRACTION] = "type name",
        [MONITOR_FAR_FIELD] = "type name min max theta phi",
        [MONITOR_MODE] = ("type name " MODE_KEYS " profiles")};
    const char *const types =
        "snapshot probe energy resonances field flux cross_section diffraction far_field mode";
    monitor->type =
        MONITOR_SNAPSHOT + read_variant(r, item, "type", types, keys + MONITOR_SNAPSHOT);
    monitor->line = setting_line(item);
    read_name(r, item, monitor);
    read_fields(r, item, monitor);
    monitor->every = read_whole(r, item, "every", 1, MOST_STEPS, 20);
    read_region(r, item, monitor);
    if (monitor->type == MONITOR_MODE) {
        monitor->plane = read_mode(r, item, true);
        monitor->profiles = (int)read_whole(r, item, "profiles", 0, MOST_PROFILES, USUAL_PROFILES);
    }
    if (monitor->type == MONITOR_FAR_FIELD)
        read_directions(r, item, monitor);
    if (monitor->type == MONITOR_PROBE || monitor->type == MONITOR_RESONANCES) {
        read_point(r, item, "position", monitor->low);
        check_in_domain(r, member(item, "position"), monitor->low, true);
        memcpy(monitor->high, monitor->low, sizeof monitor->high);
    }
}

void read_monitors(Reader *r, Setting *root)
{
    Scene *scene = r->scene;
    Setting *list = read_list(r, root, "monitors");
    if (list_length(list) > MOST_MONITORS)
        reader_fail(r, list, "there are more than the limit of %d; use a snapshot", MOST_MONITORS);
    scene->monitors = reader_allocate(r, list_length(list), sizeof *scene->monitors);
    for (int m = 0; m < list_length(list) && r->status == STATUS_OK; m++)
        read_monitor(r, list_item(list, m), &scene->monitors[scene->monitor_count++]);
}
