// A warp takes a query, or a part of one, at a time.
#pragma once

#include "kernels/device/launch.cuh"
#include "kernels/ndcg/ranked.h"

static_assert(RB_LANES == WARP);

constexpr int WARPS_OF_QUERIES = 4; // in a block

inline Grid grid_of_warps(const rb_call *call, int64_t items) {
    return grid_for(call, items * WARP, WARPS_OF_QUERIES * WARP);
}

__device__ inline int64_t grid_warp() { return grid_thread() / WARP; }
__device__ inline int64_t grid_warps() { return grid_stride() / WARP; }

// Every lane gets the sum.
__device__ inline double add_lanes(double value) {
#pragma unroll
    for (int half = WARP / 2; half > 0; half /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, half);
    }
    return value;
}

// How many of the rows have each level. The counts last until this warp asks again.
__device__ inline const int32_t *count_levels(const rb_ranked &ranked, rb_range rows) {
    __shared__ int32_t of_warps[WARPS_OF_QUERIES][ROWBIN_MAX_GAINS];
    int32_t *counts = of_warps[threadIdx.x / WARP];
    __syncwarp();
    for (int level = lane_id(); level < ranked.level_count; level += WARP) {
        counts[level] = 0;
    }
    __syncwarp();
#pragma unroll 8
    for (int64_t place = rows.begin + lane_id(); place < rows.end; place += WARP) {
        atomicAdd(&counts[__ldg(ranked.levels + place)], 1);
    }
    __syncwarp();
    return counts;
}
