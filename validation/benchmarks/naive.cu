/* One thread to a cell, and no shared memory. */
#include "plain_step.h"

#include <chrono>
#include <stdlib.h>

template <int FIELD> __global__ void half_step(real *fields, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < n && j < n)
        plain_cell(fields, n, FIELD, i, j, blockIdx.z);
}

static double run(real *fields, int n, int steps)
{
    const dim3 threads(64, 4), blocks(divide_up(n, 64), divide_up(n, 4), n);
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < steps; step++) {
        half_step<FIELD_H><<<blocks, threads>>>(fields, n);
        half_step<FIELD_E><<<blocks, threads>>>(fields, n);
    }
    cudaDeviceSynchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main(int count, char **words)
{
    const int n = count > 1 ? atoi(words[1]) : 512;
    real *fields, value = 1;
    if (cudaMalloc(&fields, plain_count(n) * sizeof(real)) != cudaSuccess)
        return 1;
    cudaMemset(fields, 0, plain_count(n) * sizeof(real));
    cudaMemcpy(fields + plain_middle(n), &value, sizeof value, cudaMemcpyHostToDevice);
    run(fields, n, CHECK_STEPS);
    cudaMemcpy(&value, fields + plain_middle(n) + 1, sizeof value, cudaMemcpyDeviceToHost);
    plain_report(n, run(fields, n, TIMED_STEPS), value);
    return cudaGetLastError() != cudaSuccess;
}
