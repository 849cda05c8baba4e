/* The sections `ports` and `lumped`. */
#ifndef FDTD_CONFIG_PORTS_H
#define FDTD_CONFIG_PORTS_H

#include "config/reader.h"

/* Before the sources. */
void read_ports_and_lumped(Reader *r, Setting *root);
/* The keys of a mode, which ports, sources and monitors share. */
#define MODE_KEYS "position min max direction mode polarization"
/* If it `listens`, its direction is by default that of the one axis on which min and max agree. */
Port read_mode(Reader *r, Setting *item, bool listens);
/* The frequencies at which a mode's profile is written, unless its monitor says. */
enum { USUAL_PROFILES = 3 };
/* After the monitors: adds the ports' own, and a copy of all for each further driven port. */
void add_port_monitors(Reader *r);

#endif
