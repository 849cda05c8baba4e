#include "config/ports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_PORTS = 256, MOST_LUMPED = 100000, MOST_PORT_MONITORS = 100000, MOST_MODE = 100 };

/* Returns its axis, and sets *sign to the way along it. */
static int read_axis(Reader *r, Setting *item, int *sign)
{
    double direction[3] = {0, 0, 0};
    read_direction(r, item, "direction", direction);
    const int axis = fabs(direction[0]) == 1 ? 0 : fabs(direction[1]) == 1 ? 1 : 2;
    if (fabs(direction[axis]) != 1)
        reader_fail(r, member(item, "direction"),
                    "it must lie along x, y or z; use one such as \"z\"");
    *sign = direction[axis] < 0 ? -1 : 1;
    return axis;
}

static Lumped read_place(Reader *r, Setting *item, int *sign)
{
    Lumped lumped = {.port = -1, .line = setting_line(item)};
    read_box(r, item, true, lumped.low, lumped.high);
    check_in_domain(r, member(item, "min"), lumped.low, false);
    check_in_domain(r, member(item, "max"), lumped.high, false);
    const int a = lumped.axis = read_axis(r, item, sign);
    if (lumped.low[a] == lumped.high[a] && !domain_is_invariant(&r->scene->domain, a))
        reader_fail(r, item,
                    "it has no length along %c, its direction; put min on one conductor and max on "
                    "the other",
                    'x' + a);
    return lumped;
}

static void read_lumped(Reader *r, Setting *item)
{
    int sign;
    read_group(r, item, "min max direction resistance inductance capacitance circuit");
    Lumped lumped = read_place(r, item, &sign);
    lumped.resistance = read_number(r, item, "resistance", POSITIVE, 0);
    lumped.inductance = read_number(r, item, "inductance", POSITIVE, 0);
    lumped.capacitance = read_number(r, item, "capacitance", POSITIVE, 0);
    const int parts = (lumped.resistance > 0) + (lumped.inductance > 0) + (lumped.capacitance > 0);
    if (parts == 0)
        reader_fail(r, item, "it has no value; give a resistance, an inductance or a capacitance");
    if (parts > 1 && !member(item, "circuit"))
        reader_fail(r, item, "say how its parts are joined: circuit = \"series\" or \"parallel\"");
    lumped.series = read_choice(r, item, "circuit", "parallel series", 0);
    r->scene->lumped[r->scene->lumped_count++] = lumped;
}

/* -1 unless the box is flat on just one axis that the scene has. */
static int flat_axis(const Domain *domain, const Port *port)
{
    int axis = -1, count = 0;
    for (int a = 0; a < 3; a++)
        if (port->low[a] == port->high[a] && !domain_is_invariant(domain, a)) {
            axis = a;
            count++;
        }
    return count == 1 ? axis : -1;
}

/* A position is a point in the plane, or its one coordinate along the direction. */
static void read_plane(Reader *r, Setting *item, Port *port)
{
    Setting *position = member(item, "position");
    double point[3] = {port->low[0], port->low[1], port->low[2]};
    if (config_setting_is_aggregate(position))
        read_point(r, item, "position", point);
    else
        point[port->axis] = read_length(r, item, "position", ANY_NUMBER, REQUIRED);
    check_in_domain(r, position, point, false);
    port->low[port->axis] = port->high[port->axis] = point[port->axis];
}

static void read_polarization(Reader *r, Setting *item, Port *port)
{
    read_direction(r, item, "polarization", port->polarization);
    if (fabs(port->polarization[port->axis]) > 0.02)
        reader_fail(r, member(item, "polarization"),
                    "it is partly along %c, as the guide is; give the direction of E across that",
                    'x' + port->axis);
}

Port read_mode(Reader *r, Setting *item, bool listens)
{
    const Domain *domain = &r->scene->domain;
    Port port = {.type = PORT_MODE, .sign = 1, .line = setting_line(item)};
    memcpy(port.low, domain->low, sizeof port.low);
    memcpy(port.high, domain->high, sizeof port.high);
    read_exclusive(r, item, "position", "min");
    read_exclusive(r, item, "position", "max");
    read_box(r, item, false, port.low, port.high);
    check_in_domain(r, member(item, "min"), port.low, true);
    check_in_domain(r, member(item, "max"), port.high, true);
    /* What lies past a mirror is its image. */
    for (int a = 0; a < 3; a++) {
        const bool across = port.low[a] < port.high[a];
        port.low[a] = across ? fmax(port.low[a], domain->low[a]) : port.low[a];
        port.high[a] = across ? fmin(port.high[a], domain->high[a]) : port.high[a];
    }
    check_in_domain(r, member(item, "min"), port.low, false);
    check_in_domain(r, member(item, "max"), port.high, false);
    port.axis = flat_axis(domain, &port);
    if (port.axis < 0 || !listens || member(item, "direction"))
        port.axis = read_axis(r, item, &port.sign);
    if (domain_is_invariant(domain, port.axis))
        reader_fail(r, member(item, "direction"),
                    "the domain has no length along %c; give the axis along which the guide runs",
                    'x' + port.axis);
    if (member(item, "position"))
        read_plane(r, item, &port);
    if (flat_axis(domain, &port) != port.axis)
        reader_fail(r, item,
                    "it is no plane across %c, its direction; give a position, or a min and a max "
                    "that are equal on that axis alone",
                    'x' + port.axis);
    port.mode = (int)read_whole(r, item, "mode", 1, MOST_MODE, 1);
    if (member(item, "polarization"))
        read_polarization(r, item, &port);
    return port;
}

static bool read_flag(Reader *r, Setting *item, const char *key, bool fallback)
{
    Setting *setting = member(item, key);
    if (setting && config_setting_type(setting) == CONFIG_TYPE_BOOL)
        return config_setting_get_bool(setting);
    return setting ? value_whole(r, setting, 0, 1) : fallback;
}

static void read_port(Reader *r, Setting *item, bool listening)
{
    static const char *const keys[] = {"type min max direction impedance drive",
                                       "type " MODE_KEYS " drive"};
    Scene *scene = r->scene;
    Port port = read_variant(r, item, "type", "lumped mode", keys) == PORT_MODE
                    ? read_mode(r, item, false)
                    : (Port){.type = PORT_LUMPED, .line = setting_line(item)};
    port.driven = read_flag(r, item, "drive", !listening);
    if (port.driven && listening)
        reader_fail(
            r, member(item, "drive"),
            "with sources in the scene, ports only listen; remove the sources, or this key");
    if (port.type == PORT_MODE) {
        scene->ports[scene->port_count++] = port;
        return;
    }
    Lumped lumped = read_place(r, item, &port.sign);
    port.axis = lumped.axis;
    memcpy(port.low, lumped.low, sizeof port.low);
    memcpy(port.high, lumped.high, sizeof port.high);
    lumped.resistance = port.impedance = read_number(r, item, "impedance", POSITIVE, 50);
    lumped.port = scene->port_count;
    scene->lumped[scene->lumped_count++] = lumped;
    scene->ports[scene->port_count++] = port;
}

void read_ports_and_lumped(Reader *r, Setting *root)
{
    Scene *scene = r->scene;
    Setting *ports = read_list(r, root, "ports"), *lumped = read_list(r, root, "lumped");
    const bool listening = list_length(read_list(r, root, "sources")) > 0;
    if (list_length(ports) > MOST_PORTS)
        reader_fail(r, ports, "there are more than the limit of %d; use fewer", MOST_PORTS);
    if (list_length(lumped) > MOST_LUMPED)
        reader_fail(r, lumped, "there are more than the limit of %d; use fewer", MOST_LUMPED);
    scene->ports = reader_allocate(r, list_length(ports), sizeof *scene->ports);
    scene->lumped =
        reader_allocate(r, list_length(ports) + list_length(lumped), sizeof *scene->lumped);
    for (int n = 0; n < list_length(ports) && r->status == STATUS_OK; n++)
        read_port(r, list_item(ports, n), listening);
    for (int n = 0; n < list_length(lumped) && r->status == STATUS_OK; n++)
        read_lumped(r, list_item(lumped, n));
    if (scene->port_count > 0 && !listening && scene_drives(scene) == 0)
        reader_fail(r, ports, "nothing is driven; set drive = true on a port, or add a source");
}

/* NAME becomes NAME_port2. */
static void rename_copy(Reader *r, Monitor *copy, int port, int originals)
{
    const Scene *scene = r->scene;
    char name[2 * NAME_BYTES];
    snprintf(name, sizeof name, "%s_port%d", copy->name, port + 1);
    bool taken = strlen(name) >= NAME_BYTES;
    for (int m = 0; m < originals; m++)
        taken |= strcasecmp(scene->monitors[m].name, name) == 0;
    if (taken && r->status == STATUS_OK)
        r->status =
            error_input(r->error, scene->path, copy->line,
                        "monitors: with port %d driven this one writes \"%s\", which is too "
                        "long or is another's name; rename it",
                        port + 1, name);
    memcpy(copy->name, name, NAME_BYTES - 1);
}

/* In the first round it writes the port's mode. */
static Monitor monitor_of_port(Reader *r, int port, int round, int stated)
{
    const Scene *scene = r->scene;
    Monitor own = {MONITOR_PORT_MODE, .port = port, .profiles = USUAL_PROFILES,
                   .line = scene->ports[port].line};
    if (round == 0)
        snprintf(own.name, NAME_BYTES, "port%d_mode", port + 1);
    for (int m = 0; m < stated && r->status == STATUS_OK; m++)
        if (strcasecmp(scene->monitors[m].name, own.name) == 0)
            r->status = error_input(
                r->error, scene->path, scene->monitors[m].line,
                "monitors: \"%s\" names the file of a port; choose another name", own.name);
    return own;
}

void add_port_monitors(Reader *r)
{
    Scene *scene = r->scene;
    if (scene->port_count == 0 || r->status != STATUS_OK)
        return;
    const int stated = scene->monitor_count, rounds = MAX(scene_drives(scene), 1);
    if (stated * rounds > MOST_PORT_MONITORS)
        r->status =
            error_input(r->error, scene->path, scene->monitors[0].line,
                        "monitors: each is written for each driven port, and that makes more "
                        "than the limit of %d; use fewer",
                        MOST_PORT_MONITORS);
    Monitor *all = reader_allocate(r, rounds * (stated + scene->port_count + 1), sizeof *all);
    Monitor *next = all;
    for (int round = 0; round < rounds && r->status == STATUS_OK; round++) {
        for (int m = 0; m < stated; m++) {
            *next++ = scene->monitors[m];
            if (round > 0)
                rename_copy(r, next - 1, scene_driven_port(scene, round), stated);
        }
        for (int p = 0; p < scene->port_count; p++)
            if (scene->ports[p].type == PORT_MODE)
                *next++ = monitor_of_port(r, p, round, stated);
        *next = (Monitor){MONITOR_PORTS, .line = scene->ports[0].line};
        snprintf(next++->name, NAME_BYTES, "%s", round + 1 == rounds ? "sparams" : "");
    }
    free(scene->monitors);
    scene->monitors = all;
    scene->monitor_count = (int)(next - all);
}
