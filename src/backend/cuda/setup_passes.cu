#include "backend/cuda/cuda.cuh"
#include "physics/cuts.h"
#include "physics/edge_list.h"
#include "physics/flats.h"
#include "physics/links.h"

SETUP_PASSES(CUDA_PASS_KERNEL)

void cuda_setup_pass(Cuda *cuda, Pass pass, const void *arguments, int64_t count)
{
    switch (pass) {
        SETUP_PASSES(CUDA_PASS_CASE)
    default:
        break;
    }
}
