/* The mirrors and turns of a box, and whether a scene has them. */
#ifndef FDTD_SCENE_SYMMETRY_H
#define FDTD_SCENE_SYMMETRY_H

#include "scene/scene.h"

/* About the centre of the domain, it takes axis a to sign[a] times axis to[a]. */
typedef struct {
    int to[3], sign[3];
} Symmetry;

/* Those of a cube. Number 0 leaves all as it is. */
enum { SYMMETRIES = 48 };
Symmetry symmetry_numbered(int number);

/* The component that one of E or H goes to, and the sign that it takes. */
int symmetry_component(const Symmetry *symmetry, int component, int *sign);

/* Whether it takes one box onto another, to within `slack` metres. What lies outside the domain
 * does not count. */
bool symmetry_maps_box(const Symmetry *symmetry, const Domain *domain, const double *const from[2],
                       const double *const onto[2], double slack);

/* Whether it takes the domain, its faces and the materials onto themselves, and each object and
 * lumped element onto one that is drawn alike. False too if memory is out. */
bool scene_has_symmetry(const Scene *scene, const Symmetry *symmetry, double slack);

#endif
