/* From a scene's materials and objects to the model that a back end steps. */
#ifndef FDTD_MODEL_MODEL_H
#define FDTD_MODEL_MODEL_H

#include "model/wires/wires.h"
#include "parallel/comm.h"
#include "update/sampling.h"

/* A lumped element's edges, and its size on the grid in metres. One in a wire has no edges. */
typedef struct {
    int64_t first, count;
    double length, area;
} LumpedPlace;

/* A fit compares the size that the config gives an object, a port or an element with its size on
 * the grid: in metres, on the user's axes. */
typedef struct {
    const char *what;
    int line;
    double asked[3], given[3];
    double moved; /* the farthest that any face moved */
} Fit;

enum { MOST_FITS = 40 };

/* For estimates of memory: about how many of each there will be. */
typedef struct {
    double curved_cells;            /* among the surface cells */
    double surface_cells, own_sets; /* the second are the sets that cells do not share */
    double coupled_edges, dispersive_edges;
    /* Cells with room for poles, their states, and those that are not all in one pole's medium. */
    double pole_cells, pole_states, drained_cells;
} Census;

/* The scene placed on the grid, in host memory, ready for assembly. Its size depends on the
 * objects, not on the number of cells. */
typedef struct {
    Geometry geometry;

    int64_t body_count, body_room, outline_count, pool_bytes;
    double *pole_updates; /* Geometry.pole_updates before they are rounded */
    int64_t pole_update_count;
    Fit fits[MOST_FITS]; /* all, or if there are more those that moved most */
    int64_t fit_count;   /* of all, kept or not */
    LumpedEdges lumped;  /* with no states */
    LumpedPlace *lumped_places;
    int design_count; /* of the scene's, which it assembles; none until designs_place */
    PlacedWires wires;
    ModeWindow *windows;
    int window_count;
    bool conducting, dispersive; /* whether any medium in use is */
    Census census;
    double tensor_cells; /* those in each list of TensorCells, together */
} Placement;

/* Warns of objects that are outside the domain, and refuses those that the grid would lose. The
 * warnings may be null. */
Status placement_create(Placement *placement, const Scene *scene, Warnings *warnings,
                        const Grid *grid, Error *error);
/* Adds to the census, which is otherwise empty. */
void placement_take_census(Placement *placement, const Scene *scene);
void census_divide(Census *census, int by);
void placement_destroy(Placement *placement);

/* Whether metal surrounds a position, in metres on the user's axes. */
bool placement_is_metal(const Placement *placement, const double position[3]);

/* Fills in all of the model but its fields. The memory is the back end's. A null partition is the
 * whole grid. */
Status model_assemble(Model *model, Backend *backend, const Placement *placement,
                      const Scene *scene, const Partition *partition, Error *error);

/* The same with a halo of so many planes. */
Status model_assemble_planes(Model *model, Backend *backend, const Placement *placement,
                             const Scene *scene, const Partition *partition, int halo,
                             Error *error);

/* Estimates of the device memory that assembly needs at its peak, and of what the model keeps
 * during the run besides its set indices. */
double model_assembly_bytes(const Placement *placement, const Scene *scene);
double model_bytes(const Placement *placement, Precision precision);

/* The taps of a list of requests, one after another: those of request n begin at start[n]. */
typedef struct {
    Tap *taps;
    int64_t *start;
} TapList;

Status taps_find(TapList *list, Backend *backend, const Model *model, const TapRequest *requests,
                 int64_t count, Error *error);
/* Gives every rank the taps of all. */
Status taps_merge(TapList *list, int64_t count, Comm *comm, Error *error);
void taps_destroy(TapList *list);

/* For a component and a position in metres, both on the user's axes. */
TapRequest tap_request(const Grid *grid, int component, const double position[3], bool current);

#endif
