/* The OpenMP back end. */
#ifndef FDTD_BACKEND_CPU_H
#define FDTD_BACKEND_CPU_H

#include "backend/parts.h"

/* The sweep works in place. Each thread takes a share of the rows or of the planes. */
typedef struct {
    Layout layout;
    void *fields;
    const uint32_t *words;
    const void *kinds;
    const Segment *segments; /* one for each CPU_LANES cells, at the cells' offset / CPU_LANES */
    Layer layer[3];
    double courant[3];
    int order;
    int threads, split_axis;
    int block_rows; /* rows that stay in cache while the sweep marches along z */
    void *scratch;  /* for each thread, filtered rows: [field][2 planes][3][block_rows + 1] */
} CpuSweep;

CELL_FN ptrdiff_t cpu_scratch_elements(const CpuSweep *sweep)
{
    return (2 * 2 * 3 * (sweep->block_rows + 1) + 1) * sweep->layout.stride_y + CPU_LANES;
}

/* sweep.c is compiled for each precision and each instruction set. */
typedef void CpuSweepFunction(const CpuSweep *sweep);
CpuSweepFunction cpu_sweep_base_single, cpu_sweep_avx2_single, cpu_sweep_avx512_single;
CpuSweepFunction cpu_sweep_base_double, cpu_sweep_avx2_double, cpu_sweep_avx512_double;

typedef void CpuPassFunction(Pass pass, const void *arguments, int64_t count);
CpuPassFunction cpu_setup_pass, cpu_field_pass_single, cpu_field_pass_double;

/* Subnormal numbers fill the space ahead of every wavefront, and cost a hundred cycles each. They
 * are flushed to zero, as on the GPU. Returns the mode to restore. */
#ifdef __x86_64__
CELL_FN uint64_t cpu_flush_subnormals(void)
{
    const unsigned mode = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(mode | 0x8040);
    return mode;
}

CELL_FN void cpu_restore_mode(uint64_t mode)
{
    __builtin_ia32_ldmxcsr((unsigned)mode);
}
#else
CELL_FN uint64_t cpu_flush_subnormals(void)
{
    return 0;
}

CELL_FN void cpu_restore_mode(uint64_t mode)
{
    (void)mode;
}
#endif

/* The case of a switch that runs one pass. Short loops are not worth waking the threads for. */
#define CPU_PASS_CASE(name, Arguments)                                                 \
    case PASS_##name:                                                                  \
        _Pragma("omp parallel if (count > cpu_serial_count(pass))")                    \
        {                                                                              \
            const uint64_t mode = cpu_flush_subnormals();                              \
            _Pragma("omp for schedule(dynamic, MIN(count / 256 + 1, 2048)) nowait")    \
            for (int64_t index = 0; index < count; index++)                            \
                name((const Arguments *)arguments, index);                             \
            cpu_restore_mode(mode);                                                    \
        }                                                                              \
        break;

CELL_FN int64_t cpu_serial_count(Pass pass)
{
    return pass == PASS_tally_squares || pass == PASS_tally_energy || pass == PASS_find_taps ? 16
                                                                                             : 2048;
}

#endif
