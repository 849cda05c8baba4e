/* What the user asked for, checked and in SI units. Plain data. */
#ifndef FDTD_SCENE_H
#define FDTD_SCENE_H

#include "fdtd/core.h"
#include "fdtd/error.h"

enum { NAME_BYTES = 64 };
#define MOST_STEPS 1000000000000LL

typedef enum { FACE_PML, FACE_PEC, FACE_PMC, FACE_PERIODIC } Boundary;

enum { MATERIAL_PEC, MATERIAL_VACUUM, BUILT_IN_MATERIALS };

typedef struct {
    char name[NAME_BYTES];
    double eps, mu, sigma;
} Material;

typedef enum { SHAPE_BOX, SHAPE_SPHERE, SHAPE_CYLINDER } ShapeType;

typedef struct {
    ShapeType type;
    double low[3], high[3]; /* a box itself; the bounds of any other shape */
    double center[3], radius;
    double axis[3], half_height; /* of a cylinder; the axis has unit length */
} Shape;

typedef struct {
    Shape shape;
    int material;
    int line; /* of the config, here and below */
} Object;

typedef enum {
    WAVEFORM_PULSE,
    WAVEFORM_GAUSSIAN,
    WAVEFORM_RICKER,
    WAVEFORM_SINE,
    WAVEFORM_SAMPLES
} WaveformType;

typedef struct {
    WaveformType type;
    double frequency;
    double width;         /* of the envelope, or the length of a sine's ramp */
    double peak;          /* when the envelope is largest */
    double (*samples)[2]; /* time and value */
    int sample_count;
} Waveform;

/* A dipole. Its current moment is amplitude * waveform(t - delay). */
typedef struct {
    double position[3], direction[3];
    double amplitude, delay;
    Waveform waveform;
    int line;
} Source;

typedef enum { MONITOR_SNAPSHOT, MONITOR_PROBE, MONITOR_ENERGY, MONITOR_TYPES } MonitorType;

typedef struct {
    MonitorType type;
    char name[NAME_BYTES];
    double low[3], high[3]; /* a probe has both at its position */
    bool wanted[COMPONENTS];
    int stride[3];
    int64_t every;
    int line;
} Monitor;

typedef struct {
    double low, high;
    int points;
    bool by_wavelength; /* the points are evenly spaced in wavelength */
    int line;
} Band;

typedef struct {
    double low[3], high[3];
    double cell[3]; /* zero when it follows from cells_per_wavelength */
    double cells_per_wavelength;
    Boundary face[3][2];
    int pml_cells;
    int line;
} Domain;

/* With neither time nor steps, the run stops when its monitors have converged. */
typedef struct {
    double time, tolerance, max_time;
    int64_t steps;
    int line;
} Stop;

typedef enum { COPIES_AUTO, COPIES_TMA, COPIES_ASYNC } Copies;

enum { MOST_MARCH = 4096 };

typedef enum { SWEEP_AUTO, SWEEP_TILED, SWEEP_DIRECT } SweepType;

/* Choices that change speed and memory, never results. Zero leaves one to the back end. */
typedef struct {
    int tile[2], march, slab;
    Copies copies;
    SweepType sweep;
    int line;
} Tuning;

typedef struct {
    char name[NAME_BYTES];
    double value;
} Parameter;

typedef struct {
    char *path;
    char *text;           /* the file, unchanged */
    char *overrides;      /* the --set arguments, one to a line */
    uint64_t fingerprint; /* of the text, the overrides and every file that they name */
    double unit;          /* the file's unit of length, in metres */
    const char *unit_name;

    Band band;
    Domain domain;
    Stop stop;
    Tuning tuning;
    int order, solver_line;
    Precision precision;
    double courant;
    int background;

    Parameter *parameters;
    Material *materials;
    Object *objects;
    Source *sources;
    Monitor *monitors;
    int parameter_count, material_count, object_count, source_count, monitor_count;

    Warnings warnings;
} Scene;

void scene_destroy(Scene *scene);

/* Marks the materials that the background or an object uses. The caller frees the array. */
bool *scene_used_materials(const Scene *scene);
bool scene_is_lossy(const Scene *scene);

/* The band's frequencies rise with the index. */
double band_frequency(const Band *band, int index);
double band_centre(const Band *band);

bool domain_is_invariant(const Domain *domain, int axis);

/* The index that sets the wavelength at a frequency. A conductor, whose skin depth no grid is
 * meant to resolve, counts as if it had no conductivity. */
double material_index(const Material *material, double frequency);

/* Whether it can name a file in the output folder, and stands as plain text in XML. */
bool monitor_name_is_safe(const char *name);

/* Sets low and high of a sphere or a cylinder from its other members. */
void shape_bound(Shape *shape);

/* Gives the members that are zero the values that suit the band. */
void waveform_complete(Waveform *waveform, const Band *band);
/* Extends the band to what the waveform covers, if enough of it is stated to tell. */
void waveform_widen_band(const Waveform *waveform, Band *band);
double waveform_value(const Waveform *waveform, double time);
/* When it is over for good or, for a sine, steady. */
double waveform_settled(const Waveform *waveform);
/* Of its magnitude, roughly: the largest value, and the integral (for a sine, over a period). */
double waveform_largest(const Waveform *waveform);
double waveform_area(const Waveform *waveform);
/* Whether it carries a net charge. */
bool waveform_has_dc(const Waveform *waveform);
bool waveform_equal(const Waveform *a, const Waveform *b);

#endif
