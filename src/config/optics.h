/* The file of a measured material: a table, or an entry of the refractiveindex.info database. */
#ifndef FDTD_CONFIG_OPTICS_H
#define FDTD_CONFIG_OPTICS_H

#include "input/reader.h"
#include "materials/materials.h"

/* The rows cover the band. The caller frees them, also after a failure. */
Optics read_optics(Reader *r, Setting *material);

/* What follows is shared with database.c. */

enum { MOST_COEFFICIENTS = 17 };

/* Data that give n, k or both. */
typedef struct {
    double (*rows)[3]; /* micrometres, n and k, in any order */
    int *lines;
    int count;
    int formula; /* the database's number, or zero for rows */
    double coefficients[MOST_COEFFICIENTS], range[2];
    int line;
    bool has_n, has_k;
} OpticalPart;

/* Fills one part or two. */
void database_read(Reader *r, const char *path, const char *text, OpticalPart parts[2]);
/* Not finite where the formula has no real n. */
double database_formula(const OpticalPart *part, double micrometres);

#endif
