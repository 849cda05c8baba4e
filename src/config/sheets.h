/* Lossy sheets: flat objects that have a `resistance`, or are a thin piece of a conductor. */
#ifndef FDTD_CONFIG_SHEETS_H
#define FDTD_CONFIG_SHEETS_H

#include "config/reader.h"

/* If the object is one, gives it a material that has the sheet's conductance at its thickness. */
void read_sheet(Reader *r, Catalogue *catalogue, Setting *item, Object *object);

#endif
