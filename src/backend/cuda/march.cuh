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

#include "backend/cuda/staging.cuh"

namespace {

/* The vectors of a tile are dealt out row after row. Warps overlap at both ends, so that every
 * thread that `speaks` for its vector has the neighbours that it needs in its own warp. */
struct Seat {
    int slot, x, y;
    uint32_t in_plane;
    bool speaks, inside, owns;
};

DEVICE Seat take_seat(const SweepArguments &s, const int corner[2], int halo_rows)
{
    constexpr int LAP = ROW_HALO / LANES;
    const Tiling &t = s.tiling;
    const int lane = (int)threadIdx.x % WARP;
    const int dealt = (int)threadIdx.x / WARP * (WARP - 2 * LAP) + lane;
    Seat seat;
    seat.slot = min(dealt, t.plane - 1);
    const int column = seat.slot % t.row, row = seat.slot / t.row;
    seat.x = corner[0] + column * LANES;
    seat.y = corner[1] + row;
    seat.in_plane = (uint32_t)OFFSET(s.layout, 0, seat.x, seat.y, 0);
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

template <int ORDER, class Staging>
__global__ void __launch_bounds__(MOST_THREADS, 1)
    march(const __grid_constant__ SweepArguments s)
{
    /* How far H and E are behind the plane that arrives; the second is also the halo along z. */
    constexpr int WIDE = ORDER == 4, H_LAG = 1 + WIDE, E_LAG = 1 + 2 * WIDE;
    extern __shared__ __align__(128) unsigned char shared_bytes[];
    Vector *const shared = reinterpret_cast<Vector *>(shared_bytes);
    const Tiling &t = s.tiling;

    const int tiles = (s.layout.size[0] + t.width - 1) / t.width;
    const int corner[2] = {(int)blockIdx.x % tiles * t.width - ROW_HALO,
                           (int)blockIdx.x / tiles * t.height - H_LAG};
    const int first = s.first_plane + (int)blockIdx.y * t.march;
    const int end = min(first + t.march, s.end_plane), stages = end - first + 2 * E_LAG;
    const Seat seat = take_seat(s, corner, H_LAG);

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
    request(1);

    const auto in_grid = [&](int z) { return seat.inside && z >= 0 && z < s.layout.size[2]; };
    const auto segment_at = [&](int z) -> uint32_t {
        return in_grid(z) ? __ldg(s.segments + z * (s.layout.stride_z / LANES) + seat.in_plane / LANES) : 0;
    };
    /* A number after a name, or an index of `segment`, counts the planes behind p. */
    uint32_t segment[E_LAG + 1] = {segment_at(first - E_LAG)};
    Vector E2[3] = {}, E3[3] = {}, e2[3] = {}, H4[3] = {}, h4[2] = {};

#pragma unroll 1
    for (int stage = 0; stage < stages; stage++) {
        const int p = first - E_LAG + stage;
        const auto place = [&](int lag) { return Place{{seat.x, seat.y, p - lag}, seat.in_plane, segment[lag]}; };
        const uint32_t next_segment = segment_at(p + 1);
        /* Reading a word now leaves its neighbours in the cache for when they are needed. */
        const uint32_t word = any_odd(segment[0]) ? __ldg(words_at(s, place(0)) + __ffs(segment[0]) - 1) : 0;
        Vector *const passing = shared + t.passed + (stage & 1) * t.passed_set + seat.slot;
        const Vector *const passed = shared + t.passed + (~stage & 1) * t.passed_set + seat.slot;
        const Vector *const staged0 = e_ring(stage) + WIDE * t.row + seat.slot;
        const Vector *const staged1 = e_ring(stage + E_STAGES - 1) + WIDE * t.row + seat.slot;

        staging.await(stage);
        Vector E1[3], e1[3], H2[3], H3[3], h3[3];
        read_vectors(e1, staged0, t.e_plane);
        if (WIDE) {
            const Vector E0[3] = {e1[0], e1[1], e1[2]};
            read_vectors(E1, staged1, t.e_plane);
            filter_vector<FIELD_E>(e1, s, place(WIDE), E2, E1, E0, staged1, t.e_plane);
            if (seat.speaks) {
                passing[PASSED_EX * t.plane] = e1[0];
                passing[PASSED_EZ * t.plane] = e1[2];
            }
        }
        {
            const Vector *const ex = WIDE ? passed + PASSED_EX * t.plane : staged1;
            const Vector *const ez = WIDE ? passed + PASSED_EZ * t.plane : staged1 + 2 * t.e_plane;
            e2[0] = *ex;
            e2[2] = *ez;
            Vector old[3], slope[3][2] = {{shifted<1>(e2[1]) - e2[1], shifted<1>(e2[2]) - e2[2]},
                                          {ez[t.row] - e2[2], ex[t.row] - e2[0]},
                                          {e1[0] - e2[0], e1[1] - e2[1]}};
            read_vectors(old, h_ring(stage) + seat.slot, t.plane);
            const int z = p - H_LAG;
            update_vector<FIELD_H>(H2, s, place(H_LAG), old, slope, in_grid(z) && stage >= E_LAG,
                                   seat.owns && z >= first && z < end);
        }
        UNROLLED (c, 3) {
            h3[c] = H2[c];
            if (WIDE && seat.speaks)
                passing[(PASSED_H + c) * t.plane] = H2[c];
        }
        if (WIDE) {
            read_vectors(H3, passed + PASSED_H * t.plane, t.plane);
            filter_vector<FIELD_H>(h3, s, place(E_LAG), H4, H3, H2, passed + PASSED_H * t.plane, t.plane);
        }
        if (seat.speaks) {
            passing[PASSED_HX * t.plane] = h3[0];
            passing[PASSED_HZ * t.plane] = h3[2];
        }
        /* Reading this again costs less than the registers that would keep it. */
        read_vectors(E1, staged1, t.e_plane);
        __syncthreads();
        request(stage + 2);

        if (stage >= 2 * E_LAG) {
            const Vector *const hx = passing + PASSED_HX * t.plane, *hz = passing + PASSED_HZ * t.plane;
            Vector E[3], slope[3][2] = {{h3[1] - shifted<-1>(h3[1]), h3[2] - shifted<-1>(h3[2])},
                                        {h3[2] - hz[-t.row], h3[0] - hx[-t.row]},
                                        {h3[0] - h4[0], h3[1] - h4[1]}};
            if (seat.owns)
                update_vector<FIELD_E>(E, s, place(E_LAG), WIDE ? E3 : E1, slope, true, true);
        }
        UNROLLED (c, 3) {
            E3[c] = E2[c];
            E2[c] = E1[c];
            H4[c] = H3[c];
            h4[c % 2] = h3[c % 2];
        }
        e2[1] = e1[1];
        if (word)
            prefetch(s.kinds + word);
        UNROLLED (lag, E_LAG)
            segment[E_LAG - lag] = segment[E_LAG - lag - 1];
        segment[0] = next_segment;
    }
}

} // namespace

#endif
