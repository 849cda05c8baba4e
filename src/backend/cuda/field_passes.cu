#include "backend/cuda/cuda.cuh"
#include "physics/corrections.h"
#include "physics/energy.h"
#include "physics/seam.h"
#include "physics/transform.h"

FIELD_PASSES(CUDA_PASS_KERNEL)

void TYPED(cuda_field_pass)(Cuda *cuda, Pass pass, const void *arguments, int64_t count)
{
    switch (pass) {
        FIELD_PASSES(CUDA_PASS_CASE)
    default:
        break;
    }
}
