/* Objects whose loss no grid resolves: good conductors, and sheets. */
#ifndef FDTD_CONFIG_CONDUCTORS_H
#define FDTD_CONFIG_CONDUCTORS_H

#include "config/reader.h"

/* A conductor that is many skin depths thick becomes PEC with a surface resistance. A thinner
 * sheet, or one with a stated `resistance`, gets a material that has its conductance. */
void read_conductor(Reader *r, Catalogue *catalogue, Setting *item, Object *object);
/* The same for the background. */
void settle_background(Scene *scene);

#endif
