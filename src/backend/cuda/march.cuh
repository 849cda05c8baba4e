/* The kernel of the sweep. A block owns a tile of x and y and marches it along z, taking both fields
 * one whole step on. At order 4, as plane p of E arrives it finishes
 *
 *     e at p - 1,   H at p - 2,   h at p - 3,   E at p - 3.
 *
 * At order 2 there is no filter, and H and E are both finished at p - 1. A thread has one vector of
 * a row. Its neighbours along z are in its registers, those along x come by shuffle, and those along
 * y through shared memory. See docs/kernels.md. */
#ifndef FDTD_BACKEND_CUDA_MARCH_CUH
#define FDTD_BACKEND_CUDA_MARCH_CUH

#include "backend/cuda/absorber.cuh"
#include "backend/cuda/cells.cuh"

namespace {

/* The vectors of a tile are dealt out row after row. Warps overlap at both ends, so that every
 * thread that `speaks` for its vector has the neighbours that it needs in its own warp. */
struct Seat {
    int slot, x, y;
    bool speaks, inside, owns;
};

DEVICE Seat take_seat(const SweepArguments &s, const Tiling &t, const int corner[2], int halo_rows)
{
    constexpr int LAP = ROW_HALO / LANES;
    const int lane = (int)threadIdx.x % WARP;
    const int dealt = (int)threadIdx.x / WARP * (WARP - 2 * LAP) + lane;
    Seat seat;
    seat.slot = min(dealt, t.plane - 1);
    const int column = seat.slot % t.row, row = seat.slot / t.row;
    seat.x = corner[0] + column * LANES;
    seat.y = corner[1] + row;
    seat.speaks = lane >= LAP && lane < WARP - LAP && dealt < t.plane;
    seat.inside = seat.x >= 0 && seat.x < s.layout.size[0] && seat.y >= 0 && seat.y < s.layout.size[1];
    seat.owns = seat.speaks && seat.inside && column >= LAP && column < t.row - LAP &&
                row >= halo_rows && row < t.rows - halo_rows;
    return seat;
}

DEVICE void read_vectors(Vector to[3], const Vector *from, int plane)
{
    UNROLLED (c, 3)
        to[c] = from[c * plane];
}

/* Follows a vector's words from plane to plane, and reads them only where they change. */
struct Tracker {
    uint32_t changes;
    Summary summary;

    __device__ void move_to(const SweepArguments &s, const Tables &tables, bool inside, int z,
                            int lowest)
    {
        const bool starting = z == lowest;
        changes >>= 1;
        if ((starting || z % CHANGE_PLANES == 0) && inside && z >= 0 && z <= s.layout.size[2])
            changes = __ldg(s.changes + z / CHANGE_PLANES * (s.layout.stride_z / LANES) +
                            tables.in_plane / LANES) >> z % CHANGE_PLANES | starting;
        if (__builtin_expect(!(changes & 5), 1))
            return;
        if (changes & 4 && z + 2 < s.layout.size[2])
            prefetch(words_at(s, tables, z + 2 - lowest));
        if (changes & 1)
            summary = z < s.layout.size[2] ? summarise(s, tables, z - lowest) : 0;
    }
};

template <int ORDER, class Staging>
__global__ void __launch_bounds__(MOST_THREADS, 1)
    march(const __grid_constant__ SweepArguments s)
{
    /* How far H and E are behind the plane that arrives; the second is also the halo along z. */
    constexpr int WIDE = ORDER == 4, H_LAG = 1 + WIDE, E_LAG = 1 + 2 * WIDE;
    extern __shared__ __align__(128) unsigned char shared_bytes[];
    Vector *const shared = reinterpret_cast<Vector *>(shared_bytes);
#ifdef FIXED
    Tiling t = s.tiling;
    if (WIDE && LANES == 4) {
        t.width = 64, t.height = 16, t.row = 18, t.rows = 20, t.plane = 360, t.e_plane = 396;
        t.e_ring = 8, t.e_stage = 1192, t.h_ring = 8 + 3 * 1192, t.h_stage = 1080;
        t.passed = t.h_ring + 2160 + 18, t.passed_set = 7 * 360 + 18, t.psi = t.passed + 2 * t.passed_set;
        t.bulks = t.psi + 1536;
    }
#else
    const Tiling &t = s.tiling;
#endif

    const int tiles = (s.layout.size[0] + t.width - 1) / t.width;
    const int corner[2] = {(int)blockIdx.x % tiles * t.width - ROW_HALO,
                           (int)blockIdx.x / tiles * t.height - H_LAG};
    const int first = s.first_plane + (int)blockIdx.y * t.march, lowest = first - H_LAG;
    const int end = min(first + t.march, s.end_plane), stages = end - first + 2 * E_LAG;
    const Seat seat = take_seat(s, t, corner, H_LAG);

    const Staging staging(s, shared);
    const auto e_ring = [&](unsigned stage) { return shared + t.e_ring + stage % E_STAGES * t.e_stage; };
    const auto h_ring = [&](unsigned stage) { return shared + t.h_ring + stage % H_STAGES * t.h_stage; };
    const auto request = [&](int stage) {
        const int p = first - E_LAG + stage;
        const Box box[2] = {
            {stage < stages, {corner[0], corner[1] - WIDE, p}, t.e_plane, e_ring(stage)},
            {stage < stages && stage >= E_LAG, {corner[0], corner[1], p - H_LAG}, t.plane, h_ring(stage)}};
        staging.request(s, stage, box);
    };
    request(0);
    for (int n = (int)threadIdx.x; n < t.bulk_count * BULK_REALS / LANES; n += (int)blockDim.x)
        copy_once(shared + t.bulks + n, reinterpret_cast<const real *>(s.bulks) + n * LANES);
    copies_end_group();
    request(1);
    copies_end_group();

    const Tables tables = {reinterpret_cast<const Bulk *>(shared + t.bulks),
                           s.words + lowest * s.layout.stride_z,
                           (uint32_t)OFFSET(s.layout, 0, seat.x, seat.y, 0)};
    const Absorber absorber = {seat.x, seat.y, seat.inside && in_layer(s.layer[0], seat.x),
                               seat.inside && in_layer(s.layer[1], seat.y),
                               shared + t.psi + threadIdx.x};
    const bool absorbs = absorber.in_x || absorber.in_y;
    #ifdef FIXED
    const int seats = WIDE && LANES == 4 ? 384 : t.threads;
#else
    const int seats = t.threads;
#endif
    Tracker tracker = {0, 0};
    tracker.move_to(s, tables, seat.inside, lowest, lowest);
    copies_wait();
    __syncthreads();

    /* A number after a name counts the planes behind p. */
    Summary summary2 = 0, summary3 = 0;
    Vector E1[3] = {}, E2[3] = {}, E3[3] = {}, e2[3] = {}, H3[3] = {}, H4[3] = {}, h4[2] = {};
#ifdef UNROLL2
#pragma unroll 2
#else
#pragma unroll 1
#endif
    for (int stage = 0; stage < stages; stage++) {
        const int p = first - E_LAG + stage;
        Vector *const passing = shared + t.passed + (stage & 1) * t.passed_set + seat.slot;
        const Vector *const passed = shared + t.passed + (~stage & 1) * t.passed_set + seat.slot;
        const Vector *const staged0 = e_ring(stage) + WIDE * t.row + seat.slot;
        const Vector *const staged1 = e_ring(stage + E_STAGES - 1) + WIDE * t.row + seat.slot;
        const Summary summary1 = tracker.summary;

        staging.await(stage);
        Vector E0[3], e1[3], H2[3], h3[3];
        read_vectors(E0, staged0, t.e_plane);
        UNROLLED (c, 3)
            e1[c] = E0[c];
        if (WIDE) {
#ifndef KEEP_E1
            read_vectors(E1, staged1, t.e_plane);
#endif
            filter_vector<FIELD_E>(e1, s, tables, summary1, E2, E1, E0, staged1, t.e_plane, t.row);
            if (seat.speaks) {
                passing[PASSED_EX * t.plane] = e1[0];
                passing[PASSED_EZ * t.plane] = e1[2];
            }
        }
        {
            const Vector *const ex = WIDE ? passed + PASSED_EX * t.plane : staged1;
            const Vector *const ez = WIDE ? passed + PASSED_EZ * t.plane : staged1 + 2 * t.e_plane;
#ifndef KEEP_E2
            e2[0] = *ex;
            e2[2] = *ez;
#endif
            Vector old[3], slope[3][2] = {{shifted<1>(e2[1]) - e2[1], shifted<1>(e2[2]) - e2[2]},
                                          {ez[t.row] - e2[2], ex[t.row] - e2[0]},
                                          {e1[0] - e2[0], e1[1] - e2[1]}};
            const int z = p - H_LAG;
            const bool owns = seat.owns && z >= first && z < end;
            if (__builtin_expect(absorbs || in_layer(s.layer[2], z), 0) && seat.inside) {
                copies_wait();
                if (z >= max(lowest, 0) && z < s.layout.size[2])
                    absorber.apply<FIELD_H>(slope, s, seats, z, owns);
                if (z + 1 >= max(lowest, 0) && z + 1 < min(end + WIDE, s.layout.size[2]))
                    absorber.request<FIELD_H>(s, seats, z + 1);
            }
            copies_end_group();
            read_vectors(old, h_ring(stage) + seat.slot, t.plane);
            update_vector<FIELD_H>(H2, s, tables, WIDE ? summary2 : summary1, old, slope);
            if (owns)
                store_vectors<FIELD_H>(s, tables, z, H2);
        }
        UNROLLED (c, 3) {
            h3[c] = H2[c];
            if (WIDE && seat.speaks)
                passing[(PASSED_H + c) * t.plane] = H2[c];
        }
        if (WIDE) {
#ifndef KEEP_H3
            read_vectors(H3, passed + PASSED_H * t.plane, t.plane);
#endif
            filter_vector<FIELD_H>(h3, s, tables, summary3, H4, H3, H2, passed + PASSED_H * t.plane,
                                   t.plane, t.row);
        }
        if (seat.speaks) {
            passing[PASSED_HX * t.plane] = h3[0];
            passing[PASSED_HZ * t.plane] = h3[2];
        }
#if !defined(KEEP_E1) && !defined(HOLD_E1)
        /* Reading this again costs less than the registers that would keep it. */
        read_vectors(E1, staged1, t.e_plane);
#else
        if (!WIDE)
            read_vectors(E1, staged1, t.e_plane);
#endif
        copies_wait();
        __syncthreads();
        request(stage + 2);

        const Vector *const hx = passing + PASSED_HX * t.plane, *hz = passing + PASSED_HZ * t.plane;
        Vector E[3], slope[3][2] = {{h3[1] - shifted<-1>(h3[1]), h3[2] - shifted<-1>(h3[2])},
                                    {h3[2] - hz[-t.row], h3[0] - hx[-t.row]},
                                    {h3[0] - h4[0], h3[1] - h4[1]}};
        const int z = p - E_LAG;
        if (seat.owns && z >= first - 1) {
            if (__builtin_expect(absorbs || in_layer(s.layer[2], z), 0)) {
                if (z >= first)
                    absorber.apply<FIELD_E>(slope, s, seats, z, true);
                if (z + 1 < end)
                    absorber.request<FIELD_E>(s, seats, z + 1);
            }
            update_vector<FIELD_E>(E, s, tables, WIDE ? summary3 : summary1, WIDE ? E3 : E1, slope);
            if (z >= first)
                store_vectors<FIELD_E>(s, tables, z, E);
        }
        copies_end_group();

        UNROLLED (c, 3) {
            E3[c] = E2[c];
            E2[c] = E1[c];
            E1[c] = E0[c];
            e2[c] = e1[c];
            H4[c] = H3[c];
            H3[c] = H2[c];
            h4[c % 2] = h3[c % 2];
        }
        summary3 = summary2;
        summary2 = summary1;
        if (p > lowest)
            tracker.move_to(s, tables, seat.inside, p, lowest);
    }
}

} // namespace

#endif
