// A thread walks a feature's bins in order, as the CPU does, which gives any sums the same bits.
#pragma once

#include "kernels/device/launch.cuh"
#include "kernels/splits/splits.h"

// A warp to a block, so that even a few searches spread over the multiprocessors. The kernel must
// loop with grid_stride(), and a thread's searcher is grid_thread().
inline Grid grid_of_searchers(rb_searchers searchers, int64_t items) {
    return {rb_ceil_div(rb_min(items, searchers.count), WARP), WARP};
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
