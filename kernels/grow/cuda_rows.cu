// Sending rows down the growing tree, and listing those whose histograms are wanted.
#include "kernels/grow/cuda.cuh"
#include "kernels/grow/harvest.h"

namespace {

// A block counts this many of a round's buds or builds by itself. Any more are so many that
// threads seldom meet at their counts in global memory.
constexpr int TALLIED = 2048, THREADS = 512;

__device__ void clear_tallies(unsigned *tallies, int32_t count) {
    for (int32_t i = threadIdx.x; i < min(count, TALLIED); i += THREADS) {
        tallies[i] = 0;
    }
    __syncthreads();
}

// The caller's list again, since the root's is soon written over.
__device__ int32_t row_at(const rb_growth &g, uint32_t position) {
    return static_cast<int32_t>(rb_row_at(g.rows, position, g.histogram.bins.rows, nullptr));
}

__device__ bool goes_left(const rb_growth &g, int32_t bud, Fork fork, int32_t bin) {
    if (fork.left_bin != Fork::SEVERAL) {
        return rb_goes_left({fork.threshold, &fork.left_bin, 1, 1}, bin);
    }
    const int32_t *left_bins = rb_left_bins_of(&g, bud); // which ascend
    for (int32_t count = g.buds[bud].listed; count > 1; count -= count / 2) {
        left_bins += left_bins[count / 2] <= bin ? count / 2 : 0;
    }
    return rb_goes_left({fork.threshold, left_bins, 1, 1}, bin);
}

// Moves the rows of opened buds to their children, and counts them. Most bins are BYTE_COLUMNS, and
// with that known their loads go out together.
template <class Bud, bool BYTE_COLUMNS>
__global__ void __launch_bounds__(THREADS) send_rows(const __grid_constant__ rb_growth g) {
    __shared__ unsigned tallies[TALLIED];
    await_turn();
    const rb_row_wise &bins = g.histogram.bins;
    const Routing routing(g);
    Bud *resting = static_cast<Bud *>(routing.resting);
    const int32_t new_buds = 2 * g.progress->openings, first_new = g.progress->buds - new_buds;
    const uint32_t length = new_buds > 0 ? g.rows.length : 0;
    auto sent_to = [&](int32_t i) { return g.sent + i % 2 * g.room.openings + i / 2; };
    clear_tallies(tallies, new_buds);
    for (uint32_t first = blockIdx.x * THREADS * AT_ONCE + threadIdx.x; first < length;
         first += gridDim.x * THREADS * AT_ONCE) {
        int32_t buds[AT_ONCE], found[AT_ONCE];
        Fork forks[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            buds[i] = first + i * THREADS < length ? resting[first + i * THREADS] : first_new;
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            forks[i] = routing.forks[buds[i]];
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            const uint32_t position = first + i * THREADS;
            found[i] = !forks[i].children ? 0
                       : BYTE_COLUMNS
                           ? __ldg(static_cast<const uint8_t *>(g.columns) +
                                   forks[i].feature * bins.rows + position)
                           : rb_routed_bin(&g, &bins, row_at(g, position), forks[i].feature);
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            if (forks[i].children) {
                const int32_t child =
                    forks[i].children + !goes_left(g, buds[i], forks[i], found[i]);
                resting[first + i * THREADS] = static_cast<Bud>(child);
                if (child - first_new < TALLIED) {
                    atomicAdd(&tallies[child - first_new], 1);
                } else {
                    atomicAdd(sent_to(child - first_new), 1);
                }
            }
        }
    }
    __syncthreads();
    for (int32_t i = threadIdx.x; i < min(new_buds, TALLIED); i += THREADS) {
        if (tallies[i] > 0) {
            atomicAdd(sent_to(i), tallies[i]);
        }
    }
}

constexpr int LISTED_AT_ONCE = 16;

// A block takes a tile of rows, and one atomic add claims a build's places for all of them. So a
// list is nearly in order, which is all that the cache needs, and sums do not depend on it.
template <class Bud>
__global__ void __launch_bounds__(THREADS) list_build_rows(const __grid_constant__ rb_growth g) {
    __shared__ unsigned tallies[TALLIED];
    await_turn();
    const Routing routing(g);
    const int32_t builds = g.progress->builds,
                  first_new = g.progress->buds - 2 * g.progress->openings;
    const uint32_t length = builds > 0 ? g.rows.length : 0;
    const uint32_t first =
        (blockIdx.x * THREADS + threadIdx.x - lane_id()) * LISTED_AT_ONCE + lane_id();
    int32_t build_of[LISTED_AT_ONCE];
    unsigned places[LISTED_AT_ONCE];
#pragma unroll
    for (int i = 0; i < LISTED_AT_ONCE; i++) {
        const uint32_t position = first + i * WARP;
        build_of[i] = position < length
                          ? static_cast<const Bud *>(routing.resting)[position] - first_new
                          : -1;
    }
#pragma unroll
    for (int32_t &build : build_of) {
        build = build >= 0 ? routing.builds[build] : -1;
    }
    clear_tallies(tallies, builds);
#pragma unroll
    for (int i = 0; i < LISTED_AT_ONCE; i++) {
        const int32_t build = build_of[i];
        places[i] = build < 0         ? 0
                    : build < TALLIED ? atomicAdd(&tallies[build], 1)
                                      : atomicAdd(&routing.ends[build], 1);
    }
    __syncthreads();
    for (int32_t build = threadIdx.x; build < min(builds, TALLIED); build += THREADS) {
        if (tallies[build] > 0) {
            tallies[build] = atomicAdd(&routing.ends[build], tallies[build]);
        }
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < LISTED_AT_ONCE; i++) {
        if (const int32_t build = build_of[i]; build >= 0) {
            g.lists[places[i] + (build < TALLIED ? tallies[build] : 0)] =
                row_at(g, first + i * WARP);
        }
    }
}

// If every row was listed, each rests in its leaf or below it.
template <class Bud> __global__ void place_resting_rows(const __grid_constant__ rb_growth g) {
    await_turn();
    const Routing routing(g);
    for (int64_t row = grid_thread(); row < g.histogram.bins.rows; row += grid_stride()) {
        rb_place_row(&g, row, routing.leaves[static_cast<const Bud *>(routing.resting)[row]]);
    }
}

__global__ void place_all_rows(const __grid_constant__ rb_growth g) {
    await_turn();
    for (int64_t row = grid_thread(); row < g.histogram.bins.rows; row += grid_stride()) {
        int32_t place = rb_top(&g);
        while (place >= 0) {
            place = rb_follow_branch(&g, &g.histogram.bins, place, row);
        }
        rb_place_row(&g, row, ~place);
    }
}

} // namespace

size_t rb_routing_bytes(const rb_growth *g) { return Routing::bytes(*g); }

rowbin_status rb_send_rows(rb_call *call, const rb_growth *g, int64_t openings) {
    const bool byte_columns = g->columns && g->histogram.bins.value_bytes == 1 && !g->rows.data;
    return with_bud_type(g, [&](auto bud) {
        return launch_counters(
            call, byte_columns ? send_rows<decltype(bud), true> : send_rows<decltype(bud), false>,
            g->rows.length, THREADS, g);
    });
}

rowbin_status rb_list_build_rows(rb_call *call, const rb_growth *g) {
    const Grid grid = {rb_ceil_div(g->rows.length, THREADS * LISTED_AT_ONCE), THREADS};
    return with_bud_type(
        g, [&](auto bud) { return launch(call, list_build_rows<decltype(bud)>, early(grid), *g); });
}

rowbin_status rb_place_rows(rb_call *call, const rb_growth *g) {
    const bool all_rest = !g->rows.data && g->rows.length == g->histogram.bins.rows;
    return with_bud_type(g, [&](auto bud) {
        return launch(call, all_rest ? place_resting_rows<decltype(bud)> : place_all_rows,
                      early(grid_for(call, g->histogram.bins.rows)), *g);
    });
}
