// The search of a round's children. The host launches enough threads for the most
// openings that there can be, and each kernel reads how many there are.
#include "kernels/grow/cuda.cuh"
#include "kernels/grow/round.h"
#include "kernels/splits/cuda.cuh"

namespace {

// On a multiprocessor at once. With more, a search would spill its registers.
template <bool ALL_PLAIN> constexpr int SEARCHING_BLOCKS = ALL_PLAIN ? 10 : 8;
// For each multiprocessor: a few waves. Most rounds have far fewer items, and even an empty block
// takes time.
constexpr int MOST_WIDE_BLOCKS = 40;
constexpr int SEARCHED_SHARE = 8;            // bins for each member of a team
constexpr size_t MOST_HELD_BYTES = 32 << 10; // by a block; more would leave room for too few

// A team's sums come in another order, and only exact ones are the same in any.
__host__ __device__ bool sums_are_exact(const rb_growth &g, int64_t rows) {
    return rows <= int64_t{1} << (53 - g.histogram.bits);
}

__device__ rb_team searching_team(const rb_growth &g, rb_team team) {
    return sums_are_exact(g, g.buds[0].rows) ? team : rb_alone();
}

// `search(s)` makes the offer, if the feature is tried.
template <class Search>
__device__ void try_child(const rb_growth &g, const rb_opening &opening, int side, int64_t feature,
                          rb_team team, Search search) {
    const int32_t child = rb_searched_child(&g, &opening, side);
    if (child < 0) {
        return;
    }
    const bool is_tried = rb_is_tried(&g, &opening, child, feature);
    rb_offer offer = rb_no_offer();
    if (is_tried) {
        rb_search s = rb_search_of(&g, child, feature);
        s.team = team;
        __builtin_assume(s.bins.quanta != nullptr);
        offer = search(s);
    }
    if (rb_member(team) == 0) {
        rb_note_offer(&g, &opening, child, feature, is_tried, offer);
    }
}

__device__ rb_offer search_any(const rb_growth &g, const rb_search &s) {
    return search_on_gpu(s, rb_searcher(g.searchers, grid_thread()));
}

// A feature's histograms are finished and searched while they are in the cache. With ALL_PLAIN the
// kernel lacks the other searches, whose registers would leave room for fewer warps.
template <bool ALL_PLAIN>
__global__ void __launch_bounds__(SEARCHING_THREADS, SEARCHING_BLOCKS<ALL_PLAIN>)
    try_features(const __grid_constant__ rb_growth g, rb_team team) {
    await_turn();
    const rb_team searching = searching_team(g, team);
    for_each_feature(g, team, 0, [&](const rb_opening &opening, int64_t feature) {
        if (rb_is_usable(&g, &opening, feature)) {
            if (rb_fills_omitted(&g)) {
                rb_fill_feature(&g, &opening, feature, team);
                rb_team_wait(team);
            }
            rb_finish_feature(&g, &opening, feature, team);
            rb_team_wait(team);
        }
#pragma unroll 1
        for (int side = 0; side < 2 && rb_member(team) < searching.size; side++) {
            try_child(g, opening, side, feature, searching, [&](rb_search s) {
                s.bins.bin_stride = ALL_PLAIN ? 2 : s.bins.bin_stride;
                return ALL_PLAIN ? search_plainly(s) : search_any(g, s);
            });
        }
    });
}

// Dense features with many bins. The smaller child's histogram is whole as it comes, so a block
// takes a feature and each of its two warps a child.
template <class Visit> __device__ void for_each_wide_feature(const rb_growth &g, Visit visit) {
    static_assert(SEARCHING_THREADS == 2 * WARP);
    const uint32_t features = g.splitter.features, items = g.progress->openings * features;
    for (uint32_t item = blockIdx.x; item < items; item += gridDim.x) {
        const rb_opening opening = g.openings[item / features];
        visit(opening, item % features, static_cast<int>(threadIdx.x / WARP));
    }
}

__global__ void __launch_bounds__(SEARCHING_THREADS, SEARCHING_BLOCKS<false>)
    try_wide_features(const __grid_constant__ rb_growth g) {
    await_turn();
    for_each_wide_feature(g, [&](const rb_opening &opening, int64_t feature, int side) {
        if (side != opening.smaller && rb_is_usable(&g, &opening, feature)) {
            rb_subtract_feature(&g, &opening, feature, {WARP});
            __syncwarp();
        }
        try_child(g, opening, side, feature, {WARP},
                  [&](const rb_search &s) { return search_any(g, s); });
    });
}

using Bin = ulonglong2; // the gradients and hessians of a plain search, which one load brings

// Subtracts as rb_subtract_feature does, and keeps both children's bins.
__device__ void hold_feature(const rb_growth &g, const rb_opening &opening, int64_t feature,
                             Bin *held_smaller, Bin *held_larger) {
    constexpr int BATCH = 4;
    const int32_t *slots = g.splitter.feature_offsets + feature, count = slots[1] - slots[0];
    auto bins_in = [&](int32_t table) {
        return reinterpret_cast<Bin *>(g.tables) + table * g.splitter.slots + slots[0];
    };
    const Bin *smaller = bins_in(opening.tables[0]);
    Bin *larger = bins_in(max(opening.tables[1], 0)); // the root stands in for its sibling
    for (int32_t first = threadIdx.x; first < count; first += BATCH * SEARCHING_THREADS) {
        Bin parts[BATCH], rests[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            const int32_t bin = min(first + i * SEARCHING_THREADS, count - 1);
            parts[i] = smaller[bin];
            rests[i] = first + i * SEARCHING_THREADS < count ? larger[bin] : Bin{};
        }
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            if (const int32_t bin = first + i * SEARCHING_THREADS; bin < count) {
                if (opening.subtracts) {
                    rests[i] = {rests[i].x - parts[i].x, rests[i].y - parts[i].y};
                    larger[bin] = rests[i];
                }
                held_smaller[bin] = parts[i];
                held_larger[bin] = rests[i];
            }
        }
    }
}

// Wide features whose searches are all plain. Those are short enough to be slowed by waiting for
// one load after another, so the block first brings the bins to shared memory, all at once.
__global__ void __launch_bounds__(SEARCHING_THREADS, SEARCHING_BLOCKS<true>)
    try_held_features(const __grid_constant__ rb_growth g) {
    extern __shared__ Bin held[];
    await_turn();
    for_each_wide_feature(g, [&](const rb_opening &opening, int64_t feature, int side) {
        if (rb_is_usable(&g, &opening, feature)) {
            hold_feature(g, opening, feature, held, held + g.splitter.most_bins);
        }
        __syncthreads();
        try_child(g, opening, side, feature, {WARP}, [&](rb_search s) {
            s.bins.data = held + (side != opening.smaller) * g.splitter.most_bins;
            s.bins.bin_stride = 2;
            return search_plainly<4>(s); // so that 256 bins take two turns
        });
        __syncthreads();
    });
}

__global__ void __launch_bounds__(BIDDERS) accept_bids(const __grid_constant__ rb_growth g) {
    await_turn();
    const rb_team team = searching_team(g, {WARP});
    for (int32_t i = blockIdx.x; i < 2 * g.progress->openings; i += gridDim.x) {
        const rb_opening opening = g.openings[i / 2];
        const int32_t child = rb_searched_child(&g, &opening, i % 2);
        if (child >= 0) {
            const rb_bid bid = best_bid_of_block(rb_offers_of(&g, child), g.splitter.features);
            if (threadIdx.x < team.size) {
                rb_accept_bid(&g, &opening, child, bid, team, searcher_in_block(g.searchers));
            }
        }
    }
}

rowbin_status make_offers(rb_call *call, const rb_growth *g, int64_t items) {
    const rb_team team = team_for(g, SEARCHED_SHARE);
    const bool all_plain = rb_width(g->channels) == 2 && !g->splitter.has_categories;
    const bool is_wide = team.size == WARP && !g->histogram.bins.row_ptr && !g->is_staged &&
                         sums_are_exact(*g, g->rows.length) && items <= INT32_MAX;
    if (!is_wide && all_plain) {
        return launch(call, try_features<true>,
                      early(grid_for(call, items * team.size, SEARCHING_THREADS)), *g, team);
    }
    if (!is_wide) {
        return launch(call, try_features<false>,
                      early(grid_of_searchers(g->searchers, items, team)), *g, team);
    }
    const int64_t blocks = rb_min(items, MOST_WIDE_BLOCKS * call->device->multiprocessors);
    const size_t held_bytes = 2 * g->splitter.most_bins * sizeof(Bin);
    return all_plain && held_bytes <= MOST_HELD_BYTES
               ? launch(call, try_held_features, early({blocks, SEARCHING_THREADS, held_bytes}), *g)
               : launch(call, try_wide_features,
                        early(grid_of_searchers(g->searchers, 2 * blocks, team)), *g);
}

} // namespace

rowbin_status rb_search_children(rb_call *call, const rb_growth *g, int64_t openings) {
    RB_TRY(make_offers(call, g, openings * g->splitter.features));
    return launch(call, accept_bids, early(grid_of_nodes(g->searchers, 2 * openings)), *g);
}
