/* The sections `ports` and `lumped`. */
#ifndef FDTD_CONFIG_PORTS_H
#define FDTD_CONFIG_PORTS_H

#include "config/reader.h"

/* Before the sources. */
void read_ports_and_lumped(Reader *r, Setting *root);
/* After the monitors: adds the ports' own, and a copy of all for each further driven port. */
void add_port_monitors(Reader *r);

#endif
