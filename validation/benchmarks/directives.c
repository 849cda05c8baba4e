/* The same loops under OpenACC. */
#include "plain_step.h"

#include <omp.h>
#include <openacc.h>
#include <stdlib.h>

#define HALF_STEP(field)                                                                     \
    _Pragma("acc parallel loop gang collapse(2) vector_length(128) deviceptr(fields)") for ( \
        int k = 0; k < n; k++) for (int j = 0; j < n; j++)                                   \
    {                                                                                        \
        _Pragma("acc loop vector") for (int i = 0; i < n; i++)                               \
            plain_cell(fields, n, field, i, j, k);                                           \
    }

static double run(real *fields, int n, int steps)
{
    const double start = omp_get_wtime();
    for (int step = 0; step < steps; step++) {
        HALF_STEP(FIELD_H)
        HALF_STEP(FIELD_E)
    }
    return omp_get_wtime() - start;
}

int main(int count, char **words)
{
    const int n = count > 1 ? (int)strtol(words[1], NULL, 10) : 512;
    const ptrdiff_t size = plain_count(n), middle = plain_middle(n);
    acc_init(acc_device_nvidia);
    real *fields = acc_malloc((size_t)size * sizeof(real)), value = 0;
    if (!fields)
        return 1;
#pragma acc parallel loop deviceptr(fields)
    for (ptrdiff_t at = 0; at < size; at++)
        fields[at] = at == middle ? 1 : 0;
    run(fields, n, CHECK_STEPS);
    acc_memcpy_from_device(&value, fields + middle + 1, sizeof value);
    plain_report(n, run(fields, n, TIMED_STEPS), value);
    return 0;
}
