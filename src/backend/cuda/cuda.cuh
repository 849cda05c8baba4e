/* The CUDA back end. All work goes in order on one stream; only fetches use a second. */
#ifndef FDTD_BACKEND_CUDA_CUH
#define FDTD_BACKEND_CUDA_CUH

#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern "C" {
#include "backend/cuda/tiling.h"
}

struct Fence {
    cudaEvent_t event;
    Fence *next;
};

struct Cuda {
    Backend base;
    Card card;
    bool has_tma;
    cudaStream_t stream, fetch_stream;
    Fence *fences;
    void *sweep; /* from malloc */
};

/* Keeps the first failure in the back end. Yields whether the call succeeded. */
#define CUDA_TRY(cuda, call) cuda_check(cuda, call, #call)
bool cuda_check(Cuda *cuda, cudaError_t result, const char *call);

/* The files that define these are compiled once for each precision. */
typedef void CudaPassFunction(Cuda *cuda, Pass pass, const void *arguments, int64_t count);
CudaPassFunction cuda_setup_pass, cuda_field_pass_single, cuda_field_pass_double;
void *cuda_sweep_create_single(Cuda *cuda, const SweepSetup *setup);
void *cuda_sweep_create_double(Cuda *cuda, const SweepSetup *setup);
void *cuda_sweep_single(Cuda *cuda);
void *cuda_sweep_double(Cuda *cuda);

enum { PASS_THREADS = 128 };

#define CUDA_PASS_KERNEL(name, Arguments)                                                    \
    static __global__ void __launch_bounds__(PASS_THREADS)                                   \
        name##_kernel(const __grid_constant__ Arguments arguments, int64_t count)            \
    {                                                                                        \
        const int64_t index = (int64_t)blockIdx.x * PASS_THREADS + threadIdx.x;              \
        if (index < count)                                                                   \
            name(&arguments, index);                                                         \
    }

#define CUDA_PASS_CASE(name, Arguments)                                                      \
    case PASS_##name:                                                                        \
        name##_kernel<<<(unsigned)divide_up(count, PASS_THREADS), PASS_THREADS, 0,           \
                        cuda->stream>>>(*(const Arguments *)arguments, count);               \
        cuda_check(cuda, cudaGetLastError(), #name);                                         \
        break;

#endif
