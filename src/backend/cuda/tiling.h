/* How the GPU's sweep cuts up the grid, and where a block keeps things in shared memory. */
#ifndef FDTD_BACKEND_CUDA_TILING_H
#define FDTD_BACKEND_CUDA_TILING_H

#include "backend/parts.h"

/* The registers of an SM allow this many threads of the sweep. */
#ifndef MOST_THREADS
#define MOST_THREADS 384
#endif

/* Cells of halo at each end of a row, and planes of E and of H that are staged at once. */
enum { WARP = 32, ROW_HALO = 4, E_STAGES = 3, H_STAGES = 2 };

/* The first materials have their coefficients in shared memory. Cells of any other are all odd. */
enum { MOST_BULKS = 256, BULK_REALS = 16 };

/* The planes through which threads pass values to the rows next to them. There are two sets. */
enum { PASSED_HX, PASSED_HZ, PASSED_EX, PASSED_EZ, PASSED_H, PASSED_PLANES = PASSED_H + 3 };

/* Sizes and places in shared memory are in vectors of GPU_VECTOR_BYTES. */
typedef struct {
    int width, height, march; /* the cells that a block owns */
    int row, rows;            /* the same with their halo: one vector to a thread */
    int plane, e_plane;       /* E is staged with a row more on each side at order 4 */
    int e_ring, e_stage, h_ring, h_stage, passed, passed_set, psi, bulks;
    int bulk_count;
    int threads, shared_bytes;
} Tiling;

typedef struct {
    int multiprocessors, shared_bytes;
} Card;

/* Follows the scene's tuning where it is set, and refuses a tile that the card cannot hold. */
Status tiling_choose(Tiling *tiling, const Card *card, const Scene *scene, const int size[3],
                     int slab, Error *error);

#endif
