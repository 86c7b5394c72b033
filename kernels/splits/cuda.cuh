// What best_splits and grow share on a GPU.
#pragma once

#include "kernels/device/launch.cuh"
#include "kernels/splits/splits.h"

constexpr int SEARCHING_THREADS = 2 * WARP; // few, so that even a few searches spread out

// The kernel must loop with grid_stride() / team.size, and a thread's searcher is grid_thread().
inline Grid grid_of_searchers(rb_searchers searchers, int64_t items, rb_team team) {
    return {rb_ceil_div(rb_min(items * team.size, searchers.count), SEARCHING_THREADS),
            SEARCHING_THREADS};
}

// A member holds a few steps of a plain walk in registers, so their loads go out together and no
// bin is read twice.
template <int STEPS_AT_ONCE, bool IS_FREE>
__device__ void walk_plainly(const rb_search &s, int walk, rb_offer &best) {
    const int32_t steps = rb_step_count(&s, walk);
    const unsigned lanes = rb_team_lanes(s.team);
    double so_far[3] = {}; // gradients, hessians and rows
    for (int32_t done = 0; done < steps; done += STEPS_AT_ONCE * s.team.size) {
        const int32_t first = done + STEPS_AT_ONCE * rb_member(s.team);
        double bins[STEPS_AT_ONCE][3], own[3] = {};
#pragma unroll
        for (int i = 0; i < STEPS_AT_ONCE; i++) {
            const int32_t bin = rb_bin_in_order(&s, walk, min(first + i, steps - 1));
            const double sums[] = {rb_bin_sum(s.bins, bin, 0), rb_bin_sum(s.bins, bin, 1),
                                   rb_rows_in_bin(&s, bin)};
#pragma unroll
            for (int c = 0; c < 3; c++) {
                bins[i][c] = first + i < steps ? sums[c] : 0;
                own[c] += bins[i][c];
            }
        }
#pragma unroll
        for (int c = 0; c < 3; c++) {
            so_far[c] += s.team.size > 1 ? rb_running_sum(s.team, own[c]) - own[c] : 0;
        }
#pragma unroll
        for (int i = 0; i < STEPS_AT_ONCE; i++) {
            s.collected[0] = so_far[0] += bins[i][0];
            s.collected[1] = so_far[1] += bins[i][1];
            so_far[2] += bins[i][2];
            if (((bins[i][0] != 0) | (bins[i][1] != 0)) & rb_meets_limits(&s, so_far[2])) {
                const double gain =
                    IS_FREE ? rb_free_gain(&s) : rb_split_gain(&s, walk, s.collected);
                rb_consider(&best, gain, walk, first + i + 1);
            }
        }
#pragma unroll
        for (double &sum : so_far) {
            sum = __shfl_sync(lanes, sum, s.team.size - 1, s.team.size);
        }
    }
}

// For a search that rb_is_plain. A copy of the totals can stay in registers.
template <int STEPS_AT_ONCE = 3> __device__ rb_offer search_plainly(rb_search search) {
    double side[2];
    const double totals[] = {search.totals[0], search.totals[1]};
    search.totals = totals;
    const rb_search s = rb_as_plain(search, side);
    rb_offer best = rb_least_offer(&s);
#pragma unroll 1
    for (int walk = RB_DOWN; walk <= rb_last_walk(&s); walk++) {
        if (rb_is_free(&s)) {
            walk_plainly<STEPS_AT_ONCE, true>(s, walk, best);
        } else {
            walk_plainly<STEPS_AT_ONCE, false>(s, walk, best);
        }
    }
    return rb_offer_of_team(s.team, best);
}

__device__ inline rb_offer search_on_gpu(const rb_search &search, void *memory) {
    return rb_is_plain(&search) ? search_plainly(search) : rb_search_feature(search, memory);
}

constexpr int BIDDERS = 256;

// A block for each node. Its first warp has searchers.
inline Grid grid_of_nodes(rb_searchers searchers, int64_t nodes) {
    return {rb_min(nodes, searchers.count / WARP), BIDDERS};
}

__device__ inline void *searcher_in_block(rb_searchers searchers) {
    return rb_searcher(searchers, blockIdx.x * WARP + threadIdx.x);
}

__device__ inline rb_bid best_bid_of_warp(rb_bid bid) {
    for (int gap = 1; gap < WARP; gap *= 2) {
        bid = rb_higher_bid(bid, {__shfl_xor_sync(ALL_LANES, bid.gain, gap),
                                  __shfl_xor_sync(ALL_LANES, bid.feature, gap)});
    }
    return bid;
}

__device__ inline rb_bid best_bid_of_block(const rb_offer *offers, int64_t features) {
    __shared__ rb_bid bids[BIDDERS / WARP];
    const rb_bid bid = best_bid_of_warp(rb_best_bid(offers, features, threadIdx.x, BIDDERS));
    __syncthreads();
    if (lane_id() == 0) {
        bids[threadIdx.x / WARP] = bid;
    }
    __syncthreads();
    return best_bid_of_warp(bids[lane_id() % (BIDDERS / WARP)]);
}
