/* Constants and small helpers for host and device. */
#ifndef FDTD_CORE_H
#define FDTD_CORE_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FDTD_VERSION "0.1.0"

/* CELL_FN marks code that both back ends compile. SETUP_FN is the same for code that is too
 * large to inline at every call. */
#ifdef __CUDACC__
#define CELL_FN static __host__ __device__ __forceinline__
#define SETUP_FN static __host__ __device__ __noinline__ __attribute__((unused))
#else
#define CELL_FN static inline __attribute__((always_inline, unused))
#define SETUP_FN static __attribute__((unused))
#endif

#define PI 3.14159265358979323846
#define LIGHT_SPEED 299792458.0
#define MU0 1.25663706127e-6 /* CODATA 2022 */
#define EPS0 (1 / (MU0 * LIGHT_SPEED * LIGHT_SPEED))
#define ETA0 (MU0 * LIGHT_SPEED)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum { FIELD_E, FIELD_H };

/* Components are numbered Ex, Ey, Ez, Hx, Hy, Hz. */
enum { COMPONENTS = 6 };

typedef enum { PRECISION_SINGLE, PRECISION_DOUBLE } Precision;

CELL_FN size_t precision_bytes(Precision precision)
{
    return precision == PRECISION_DOUBLE ? sizeof(double) : sizeof(float);
}

/* Writes into an array whose element type is known only at run time. */
CELL_FN void precision_store(Precision precision, void *array, int64_t index, double value)
{
    if (precision == PRECISION_DOUBLE)
        ((double *)array)[index] = value;
    else
        ((float *)array)[index] = (float)value;
}

CELL_FN int64_t divide_up(int64_t count, int64_t by)
{
    return (count + by - 1) / by;
}

CELL_FN int64_t round_up(int64_t count, int64_t to)
{
    return divide_up(count, to) * to;
}

CELL_FN double clamp(double x, double low, double high)
{
    return x < low ? low : x > high ? high : x;
}

CELL_FN double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* Scales v to unit length, unless it is zero, and returns the length that it had. */
CELL_FN double normalise(double v[3])
{
    const double length = sqrt(dot(v, v));
    for (int a = 0; a < 3 && length > 0; a++)
        v[a] /= length;
    return length;
}

/* Folds one word into a running hash (the SplitMix64 finaliser). Not for secrets. */
CELL_FN uint64_t hash_word(uint64_t hash, uint64_t word)
{
    uint64_t x = (hash ^ word) + 0x9e3779b97f4a7c15ULL;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

uint64_t hash_text(uint64_t hash, const char *text);

/* Seconds on a clock that never goes back. */
double clock_seconds(void);

double host_memory_bytes(void);

/* A new string, which the caller frees; null if memory is out. */
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "Ex" ... "Hz". */
const char *component_name(int component);

#endif
