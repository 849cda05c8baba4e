/* A type of list: cells with state of their own, which a pass steps after the sweep. Each is one
 * file in this folder, and one row of the table in lists.c. */
#ifndef FDTD_MODEL_LISTS_TYPE_H
#define FDTD_MODEL_LISTS_TYPE_H

#include "assembly/surface_cells.h"
#include "model/lists/lists.h"
#include "model/response.h"

enum { MOST_STATE_ARRAYS = 3 };

/* A sample's frequency response (model/response.h), to which each list adds its part. */
typedef struct {
    int component;
    uint32_t tag;
    const Rule *rule;
    double complex q; /* a delay of one step */
    /* What the lists subtract from the curl, for a field of 1 a step before. */
    double complex current;
    ResponseRow *row; /* null unless a list updates the sample in place of the sweep */
    int64_t offset;   /* of the sample */
    int64_t edge;     /* its index among the coupled edges, if it has a row */
} Response;

typedef struct {
    /* Lists its items, once the surface cells are measured and tagged. May be null. */
    void (*assemble)(Assembly *as, Backend *backend, const Placement *placement);
    /* About what it will take on the device. May be null, as may `respond`. */
    double (*bytes)(const Placement *placement, double real_bytes);
    /* Describes its arrays of states, and returns how many. Common code then allocates them, clears
     * them between rounds, saves them in checkpoints and exchanges them among ranks. */
    int (*states)(Model *model, size_t real_bytes, StateArray arrays[MOST_STATE_ARRAYS]);
    /* Steps it for one part of the fields, real or imaginary. May be null. */
    void (*step)(const Model *model, Backend *backend, CircuitDrive drive);
    /* Adds the frequency response of that step, for the solvers of modes and plane waves. */
    void (*respond)(Response *response, const Model *model);
    /* Adds its items' energy to the totals. May be null. */
    void (*sum_energy)(const EnergySumPass *pass, Backend *backend);
    /* For a list that acts on H, in place of `step`: before the sweep and the sources. Returns
     * whether it changes the fields on any rank. */
    bool (*prepare)(const Model *model, Backend *backend);
    /* For a list that reads the final E of a step, with the whole halo. May be null. */
    void (*follow)(const Model *model, Backend *backend, CircuitDrive drive);
} ListType;

extern const ListType wide_sample_list, lumped_list, pole_list, coupled_edge_list,
    dispersive_edge_list, skin_face_list, tensor_list, subcell_list, implicit_line_list;

/* Each calls the matching function of every type, in the order of a step. */
void lists_assemble(Assembly *as, Backend *backend, const Placement *placement);
double lists_bytes(const Placement *placement, Precision precision);
void lists_allocate_states(Model *model, Backend *backend);
void lists_respond(Response *response, const Model *model);

/* For a list that is filled after the others. */
void list_allocate_states(const ListType *type, Model *model, Backend *backend);

/* For a pass that is run twice, to count items and their states and then to list them. count_items
 * returns the number of items, which the caller allocates before list_items. */
int64_t count_items(Assembly *as, Backend *backend, Pass pass, int64_t count, int64_t *states);
void list_items(Assembly *as, Backend *backend, Pass pass, int64_t count);

/* tensors.c: lists its cells, from the rest of the model. */
void tensors_assemble(Model *model, Backend *backend, const Placement *placement,
                      const Scene *scene);

/* poles.c: lists the segments that have poles, once the cells have their coefficient sets. */
void poles_place_states(Assembly *as, Backend *backend);
/* The current of a medium's poles in the step after a field of 1. */
double complex poles_current(const Model *model, const Medium *medium, double complex q);
/* lumped.c: the current in a step for a mean field of 1, where q is a delay of one step. */
double complex circuit_admittance(const Circuit *circuit, double complex q);
/* skin_faces.c: what a chain's inductances carry, for a current of 1 a step before. */
double complex skin_carried(const SkinChain *chain, int finish, double complex q);
void row_add(ResponseRow *row, int64_t edge, double complex weight);

#endif
