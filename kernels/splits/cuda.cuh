// What best_splits and grow share on a GPU.
#pragma once

#include "kernels/device/launch.cuh"
#include "kernels/splits/splits.h"

// Small blocks, so that even a few searches spread over the multiprocessors. The kernel must loop
// with grid_stride() / team, and a team's searcher is grid_thread() / team.
inline Grid grid_of_searchers(rb_searchers searchers, int64_t items, int team) {
    const int threads = team > 1 ? 2 * WARP : WARP;
    return {rb_ceil_div(rb_min(items, searchers.count) * team, threads), threads};
}

// A power of two of lanes share a plain search: each takes a stretch of the walk, from the sums of
// the stretches before it. Only exact sums are the same in that order, so others need a team of 1.
// The team's first lane gets the answer.
__device__ inline rb_offer search_in_team(const rb_search &search, int team, void *memory) {
    const int member = lane_id() % team;
    const unsigned members = (ALL_LANES >> (WARP - team)) << (lane_id() - member);
    if (!rb_is_plain(&search)) {
        return member == 0 ? rb_search_feature(search, memory) : rb_no_offer();
    }
    double side[2];
    const rb_search s = rb_as_plain(search, side);
    rb_offer best = rb_least_offer(&s);
    for (int walk = RB_DOWN; walk <= rb_last_walk(&s); walk++) {
        const int32_t steps = rb_step_count(&s, walk), length = (steps + team - 1) / team;
        const int32_t first = member * length;
        double rows = 0;
        rb_empty_side(&s);
        for (int32_t step = max(first - length, 0); step < min(first, steps); step++) {
            rb_take_step(&s, walk, step, &rows);
        }
        for (int gap = 1; gap < team; gap *= 2) {
            const double earlier[] = {__shfl_up_sync(members, side[0], gap, team),
                                      __shfl_up_sync(members, side[1], gap, team),
                                      __shfl_up_sync(members, rows, gap, team)};
            if (member >= gap) {
                side[0] += earlier[0];
                side[1] += earlier[1];
                rows += earlier[2];
            }
        }
        rb_offer mine = rb_least_offer(&s);
        rb_walk_numbers(&s, walk, first, min(first + length, steps), rows, &mine);
        for (int gap = 1; gap < team; gap *= 2) {
            rb_consider(&mine, __shfl_down_sync(members, mine.gain, gap, team), walk,
                        __shfl_down_sync(members, mine.steps, gap, team));
        }
        rb_consider(&best, mine.gain, walk, mine.steps);
    }
    return rb_final_offer(best);
}

constexpr int BIDDERS = 256;

// A block for each node, whose searcher is its block's number.
inline Grid grid_of_nodes(rb_searchers searchers, int64_t nodes) {
    return {rb_min(nodes, searchers.count), BIDDERS};
}

// The block's first thread gets the answer.
__device__ inline rb_bid best_bid_of_block(const rb_offer *offers, int64_t features) {
    __shared__ rb_bid bids[BIDDERS];
    __syncthreads();
    bids[threadIdx.x] = rb_best_bid(offers, features, threadIdx.x, BIDDERS);
    for (int gap = BIDDERS / 2; gap > 0; gap /= 2) {
        __syncthreads();
        if (threadIdx.x < gap) {
            bids[threadIdx.x] = rb_higher_bid(bids[threadIdx.x], bids[threadIdx.x + gap]);
        }
    }
    return bids[threadIdx.x];
}
