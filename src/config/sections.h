/* The readers of the sections of a config. */
#ifndef FDTD_CONFIG_SECTIONS_H
#define FDTD_CONFIG_SECTIONS_H

#include "input/reader.h"

/* override.c */
void override_apply(Reader *r, config_setting_t *root, const char *override);

/* fingerprint.c. Once all is read, adds the settings to the fingerprint of the files they name. */
void fingerprint_settings(Reader *r, Setting *root);

/* The sections, in the order in which they are read. */
void read_sweep(Reader *r, Setting *setting);
void read_domain(Reader *r, Setting *root);
void read_ports_and_lumped(Reader *r, Setting *root);
void read_band_and_sources(Reader *r, Setting *root);
void read_materials_and_objects(Reader *r, Setting *root);
void read_monitors(Reader *r, Setting *root);

/* materials.c. The catalogue lists the scene's materials in order of name. */
typedef struct {
    int *sorted, count;
    int room; /* of the scene's materials */
} Catalogue;

Catalogue read_materials(Reader *r, Setting *list);
/* A library material joins the scene when it is first named. */
int value_material(Reader *r, Catalogue *catalogue, Setting *setting);
int material_append(Reader *r, Catalogue *catalogue, Material material);

/* mesh.c and voxels.c fill a solid from the file that an object names. A mesh is left in metres
 * about the file's origin. For voxels of continuous values, *graded gets their range. */
void read_mesh(Reader *r, Setting *object, Solid *solid);
void read_voxels(Reader *r, Catalogue *catalogue, Setting *object, Solid *solid, Material *graded);

#endif
