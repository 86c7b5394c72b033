// The steps of growing that visit rows.
#include "kernels/device/launch.cuh"
#include "kernels/grow/harvest.h"
#include "kernels/grow/round.h"

namespace {

__global__ void pack_gradients(const __grid_constant__ rb_growth g) {
    for (int64_t feature = grid_thread(); feature < g.splitter.features; feature += grid_stride()) {
        rb_admit_feature(&g, feature);
    }
    for (int64_t row = grid_thread(); row < g.gradients.rows; row += grid_stride()) {
        rb_pack_row(&g, g.channels, row);
    }
}

__global__ void list_root(const __grid_constant__ rb_growth g) {
    if (grid_thread() == 0) {
        rb_count_root(&g);
    }
    for (int64_t position = grid_thread(); position < g.rows.length; position += grid_stride()) {
        rb_list_row(&g, position);
    }
    for (int channel = 0; channel < g.histogram.channels; channel++) {
        const rb_scale scale = rb_scale_of(&g.histogram, channel);
        rb_sum sum = 0;
        for (int64_t position = grid_thread(); position < g.rows.length;
             position += grid_stride()) {
            sum += rb_root_addend(&g, scale, position);
        }
        for (int gap = WARP / 2; gap > 0; gap /= 2) {
            sum += __shfl_xor_sync(ALL_LANES, sum, gap);
        }
        if (lane_id() == 0 && sum != 0) {
            atomicAdd(g.root + channel, sum);
        }
    }
}

constexpr int SENDERS = 512, SENDER_WARPS = SENDERS / WARP, TURNS = RB_TILE_ROWS / SENDERS;

// A block takes a tile, and each of its warps a stretch of that. One atomic add a side claims the
// tile's places, so its rows stay together and in order.
__global__ void __launch_bounds__(SENDERS) send_rows(const __grid_constant__ rb_growth g) {
    __shared__ int32_t lefts_of_warp[SENDER_WARPS], *targets[2];
    const int warp = threadIdx.x / WARP, first = warp * WARP * TURNS + lane_id();
    for (int32_t number = blockIdx.x; number < g.tile_starts[g.progress->openings];
         number += gridDim.x) {
        const rb_tile tile = rb_tile_at(&g, number);
        int32_t rows[TURNS], bins[TURNS], lefts = 0;
        unsigned votes[TURNS];
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++) {
            rows[turn] = first + turn * WARP < tile.count ? tile.rows[first + turn * WARP] : -1;
        }
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++) {
            bins[turn] =
                rows[turn] >= 0 ? rb_bin_of(&g.histogram.bins, rows[turn], tile.feature) : -1;
        }
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++) {
            votes[turn] = __ballot_sync(ALL_LANES, rb_goes_left(tile.route, bins[turn]));
            lefts += __popc(votes[turn]);
        }
        __syncthreads();
        if (lane_id() == 0) {
            lefts_of_warp[warp] = lefts;
        }
        __syncthreads();
        int32_t before = 0, all = 0;
        for (int other = 0; other < SENDER_WARPS; other++) {
            before += other < warp ? lefts_of_warp[other] : 0;
            all += lefts_of_warp[other];
        }
        if (threadIdx.x == 0) {
            targets[0] = tile.start + atomicAdd(tile.sent_left, all);
        } else if (threadIdx.x == WARP) {
            targets[1] =
                tile.end - atomicAdd(tile.sent_right, tile.count - all) - (tile.count - all);
        }
        __syncthreads();
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++) {
            const int32_t earlier = before + __popc(votes[turn] & ((1U << lane_id()) - 1));
            if (votes[turn] >> lane_id() & 1) {
                targets[0][earlier] = rows[turn];
            } else if (rows[turn] >= 0) {
                targets[1][first + turn * WARP - earlier] = rows[turn];
            }
            before += __popc(votes[turn]);
        }
    }
}

__global__ void place_rows(const __grid_constant__ rb_growth g) {
    for (int64_t row = grid_thread(); row < g.histogram.bins.rows; row += grid_stride()) {
        int32_t place = rb_top(&g);
        while (place >= 0) {
            place = rb_follow_branch(&g, &g.histogram.bins, place, row);
        }
        rb_place_row(&g, row, ~place);
    }
}

} // namespace

rowbin_status rb_pack_gradients(rb_call *call, const rb_growth *g) {
    return launch(call, pack_gradients,
                  grid_for(call, rb_max(g->gradients.rows, g->splitter.features)), *g);
}

rowbin_status rb_list_root(rb_call *call, const rb_growth *g) {
    return launch(call, list_root, grid_for(call, g->rows.length / 32 + 1), *g);
}

rowbin_status rb_send_rows(rb_call *call, const rb_growth *g, int64_t openings) {
    const int64_t tiles = g->rows.length / RB_TILE_ROWS + openings;
    return launch(call, send_rows, grid_for(call, tiles * SENDERS, SENDERS), *g);
}

rowbin_status rb_place_rows(rb_call *call, const rb_growth *g) {
    return launch(call, place_rows, grid_for(call, g->histogram.bins.rows), *g);
}
