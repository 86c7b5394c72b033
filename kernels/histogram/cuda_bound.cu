// What a histogram may need before it can add: a bound, and a row list made from node ids.
#include "kernels/histogram/histogram.h"

#include <cub/block/block_scan.cuh>

#include "kernels/device/device.h"
#include "kernels/device/launch.cuh"

namespace {

__global__ void clear_bound(float *bound, int64_t stride) { bound[threadIdx.x * stride] = 0; }

// The block's size is a multiple of the channels, so that each thread keeps to one.
__global__ void raise_bound(rb_matrix values, float *bound, int64_t stride, rb_fault *fault) {
    __shared__ uint32_t largest[ROWBIN_MAX_CHANNELS];
    const int channels = static_cast<int>(values.columns), channel = threadIdx.x % channels;
    if (threadIdx.x < channels) {
        largest[channel] = 0;
    }
    __syncthreads();
    uint32_t bits = 0;
    const int64_t step = grid_stride() / channels;
    for (int64_t row = grid_thread() / channels; row < values.rows; row += step) {
        bits = max(bits, rb_magnitude_bits(values, row, channel, fault));
    }
    atomicMax(&largest[channel], bits);
    __syncthreads();
    if (threadIdx.x < channels) {
        atomicMax(reinterpret_cast<uint32_t *>(bound + channel * stride), largest[channel]);
    }
}

// Grouping is a counting sort: one pass over the ids advances a cursor for each node from zero, and
// a second advances them from where each node starts, placing the rows.
constexpr int SORT_THREADS = 512, IDS_PER_THREAD = 8, SORT_TILE = SORT_THREADS * IDS_PER_THREAD;
constexpr int FEW_NODES = 4096;

__device__ int32_t *cursors_of(const rb_grouping &g) { return static_cast<int32_t *>(g.workspace); }

// Few nodes, whose cursors every thread would fight over: a block counts a tile of rows in shared
// memory, and advances each cursor once. It sorts the tile there too, so that it writes whole runs.
__global__ void __launch_bounds__(SORT_THREADS) advance_by_tile(rb_grouping g, bool place) {
    extern __shared__ int32_t starts[]; // counts at first; then where each node starts in `sorted`
    int32_t *shifts = starts + g.nodes; // from there to the list
    int32_t &kept = shifts[g.nodes];
    __shared__ ushort2 sorted[SORT_TILE]; // a node, and a row within the tile
    for (int node = threadIdx.x; node < g.nodes; node += SORT_THREADS) {
        starts[node] = 0;
    }
    if (threadIdx.x == 0) {
        kept = 0;
    }
    const int64_t first = int64_t{blockIdx.x} * SORT_TILE;
    int32_t nodes[IDS_PER_THREAD], ranks[IDS_PER_THREAD];
#pragma unroll
    for (int i = 0; i < IDS_PER_THREAD; i++) {
        int64_t row = first + i * SORT_THREADS + threadIdx.x;
        nodes[i] = row < g.node_ids.length ? rb_node_of(g.node_ids, row, g.nodes, g.fault) : -1;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < IDS_PER_THREAD; i++) {
        ranks[i] = nodes[i] >= 0 ? atomicAdd(&starts[nodes[i]], 1) : 0;
    }
    __syncthreads();
    for (int node = threadIdx.x; node < g.nodes; node += SORT_THREADS) {
        if (int32_t count = starts[node]) {
            starts[node] = atomicAdd(&kept, count);
            shifts[node] = atomicAdd(cursors_of(g) + node, count) - starts[node];
        }
    }
    if (!place) {
        return;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < IDS_PER_THREAD; i++) {
        if (nodes[i] >= 0) {
            sorted[starts[nodes[i]] + ranks[i]] =
                make_ushort2(nodes[i], i * SORT_THREADS + threadIdx.x);
        }
    }
    __syncthreads();
    for (int i = threadIdx.x; i < kept; i += SORT_THREADS) {
        g.rows[shifts[sorted[i].x] + i] = static_cast<int32_t>(first + sorted[i].y);
    }
}

// Many nodes: only the lanes of a warp that share one advance its cursor together.
__global__ void advance_by_warp(rb_grouping g, bool place) {
    for (int64_t row = grid_thread(); row - lane_id() < g.node_ids.length; row += grid_stride()) {
        int32_t node = row < g.node_ids.length ? rb_node_of(g.node_ids, row, g.nodes, g.fault) : -1;
        unsigned peers = __match_any_sync(ALL_LANES, node);
        int32_t rank = __popc(peers & ((1U << lane_id()) - 1)), start = 0;
        if (node >= 0 && rank == 0) {
            start = atomicAdd(cursors_of(g) + node, __popc(peers));
        }
        start = __shfl_sync(ALL_LANES, start, __ffs(peers) - 1);
        if (place && node >= 0) {
            g.rows[start + rank] = static_cast<int32_t>(row);
        }
    }
}

rowbin_status advance_cursors(rb_call *call, const rb_grouping &g, bool place) {
    if (g.nodes > FEW_NODES) {
        return launch(call, advance_by_warp, grid_for(call, g.node_ids.length), g, place);
    }
    Grid grid = {rb_ceil_div(g.node_ids.length, SORT_TILE), SORT_THREADS,
                 (2 * g.nodes + 1) * sizeof(int32_t)};
    return launch(call, advance_by_tile, grid, g, place);
}

constexpr int SCAN_THREADS = 1024;

__global__ void __launch_bounds__(SCAN_THREADS) turn_counts_into_starts(rb_grouping g) {
    using Scan = cub::BlockScan<int32_t, SCAN_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage storage;
    int32_t *cursors = cursors_of(g), before = 0;
    for (int64_t node = threadIdx.x; node - threadIdx.x < g.nodes; node += SCAN_THREADS) {
        int32_t start, total;
        Scan(storage).ExclusiveSum(node < g.nodes ? cursors[node] : 0, start, total);
        if (node < g.nodes) {
            cursors[node] = g.offsets[node] = before + start;
        }
        before += total;
        __syncthreads();
    }
    if (threadIdx.x == 0) {
        g.offsets[g.nodes] = before;
    }
}

} // namespace

rowbin_status rb_find_bound(rb_call *call, rb_matrix values, float *bound, int64_t stride,
                            rb_fault *fault) {
    const int channels = static_cast<int>(values.columns);
    RB_TRY(launch(call, clear_bound, {1, channels}, bound, stride));
    Grid grid = grid_for(call, rb_ceil_div(values.rows * channels, 16), 512 / channels * channels);
    return launch(call, raise_bound, grid, values, bound, stride, fault);
}

size_t rb_grouping_workspace_bytes(const rb_device *device, int64_t rows, int64_t nodes) {
    return nodes * sizeof(int32_t);
}

rowbin_status rb_group_rows(rb_call *call, const rb_grouping *grouping) {
    RB_TRY(rb_set_bytes(call, grouping->workspace, 0, grouping->nodes * sizeof(int32_t)));
    RB_TRY(advance_cursors(call, *grouping, false));
    RB_TRY(launch(call, turn_counts_into_starts, {1, SCAN_THREADS}, *grouping));
    return advance_cursors(call, *grouping, true);
}
