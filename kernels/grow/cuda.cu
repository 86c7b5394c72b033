// The steps of a round that visit histograms. The host launches enough threads for the most
// openings that there can be, and each kernel reads how many there are.
#include "kernels/grow/round.h"
#include "kernels/splits/cuda.cuh"

namespace {

// On a multiprocessor at once. With more, a search would spill its registers.
template <bool ALL_PLAIN> constexpr int SEARCHING_BLOCKS = ALL_PLAIN ? 10 : 8;

// A team takes each feature of each opening.
template <class Visit>
__device__ void for_each_feature(const rb_growth &g, rb_team team, Visit visit) {
    const uint32_t features = g.splitter.features, openings = g.progress->openings;
    const uint32_t first = grid_thread() / team.size, teams = gridDim.x * blockDim.x / team.size;
    for (uint32_t i = first / features, feature = first % features; i < openings;) {
        visit(g.openings[i], feature);
        feature += teams;
        i += feature / features;
        feature %= features;
    }
}

// As many members as leaves each about `share` of a feature's bins.
rb_team team_for(const rb_growth *g, int share) {
    rb_team team = rb_alone();
    while (team.size < WARP && share * team.size * g->splitter.features < g->splitter.slots) {
        team.size *= 2;
    }
    return team;
}

__global__ void clear_features(const __grid_constant__ rb_growth g, rb_team team) {
    await_turn();
    for_each_feature(g, team, [&](const rb_opening &opening, int64_t feature) {
        if (rb_is_usable(&g, &opening, feature)) {
            rb_clear_feature(&g, &opening, feature, team);
        }
    });
}

// A team's sums come in another order, and only exact ones are the same in any.
__host__ __device__ bool sums_are_exact(const rb_growth &g, int64_t rows) {
    return rows <= int64_t{1} << (53 - g.histogram.bits);
}

__device__ rb_team searching_team(const rb_growth &g, rb_team team) {
    return sums_are_exact(g, g.buds[0].rows) ? team : rb_alone();
}

// In a table of two channels, one load brings a whole bin.
__device__ rb_offer search_table_plainly(rb_search s) {
    s.bins.data = __builtin_assume_aligned(s.bins.data, 2 * sizeof(rb_sum));
    s.bins.bin_stride = 2;
    return search_plainly(s);
}

// With ALL_PLAIN a kernel lacks the other searches, whose registers would leave room for fewer
// warps.
template <bool ALL_PLAIN>
__device__ void try_child(const rb_growth &g, const rb_opening &opening, int side, int64_t feature,
                          rb_team team) {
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
        offer = ALL_PLAIN ? search_table_plainly(s)
                          : search_on_gpu(s, rb_searcher(g.searchers, grid_thread()));
    }
    if (rb_member(team) == 0) {
        rb_note_offer(&g, &opening, child, feature, is_tried, offer);
    }
}

// A feature's histograms are finished and searched while they are in the cache.
template <bool ALL_PLAIN>
__global__ void __launch_bounds__(SEARCHING_THREADS, SEARCHING_BLOCKS<ALL_PLAIN>)
    try_features(const __grid_constant__ rb_growth g, rb_team team) {
    await_turn();
    const rb_team searching = searching_team(g, team);
    for_each_feature(g, team, [&](const rb_opening &opening, int64_t feature) {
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
            try_child<ALL_PLAIN>(g, opening, side, feature, searching);
        }
    });
}

// Dense features with many bins. The smaller child's histogram is whole as it comes, so a block
// takes a feature and each of its two warps a child.
template <bool ALL_PLAIN>
__global__ void __launch_bounds__(SEARCHING_THREADS, SEARCHING_BLOCKS<ALL_PLAIN>)
    try_wide_features(const __grid_constant__ rb_growth g) {
    await_turn();
    static_assert(SEARCHING_THREADS == 2 * WARP);
    constexpr rb_team warp = {WARP};
    const int side = threadIdx.x / WARP;
    const uint32_t features = g.splitter.features, items = g.progress->openings * features;
    for (uint32_t item = blockIdx.x; item < items; item += gridDim.x) {
        const rb_opening &opening = g.openings[item / features];
        if (side != opening.smaller && rb_is_usable(&g, &opening, item % features)) {
            rb_subtract_feature(&g, &opening, item % features, warp);
            rb_team_wait(warp);
        }
        try_child<ALL_PLAIN>(g, opening, side, item % features, warp);
    }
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

template <bool ALL_PLAIN>
rowbin_status make_offers(rb_call *call, const rb_growth *g, int64_t items) {
    const rb_team team = team_for(g, 2 * STEPS_AT_ONCE);
    const bool is_wide = team.size == WARP && !g->histogram.bins.row_ptr && !g->is_staged &&
                         sums_are_exact(*g, g->rows.length) && items <= INT32_MAX;
    const int64_t teams = is_wide ? 2 * items : items;
    Grid grid = early(ALL_PLAIN ? grid_for(call, teams * team.size, SEARCHING_THREADS)
                                : grid_of_searchers(g->searchers, teams, team));
    if (!is_wide) {
        return launch(call, try_features<ALL_PLAIN>, grid, *g, team);
    }
    // A few waves: most rounds have far fewer items, and even an empty block takes time.
    grid.blocks =
        rb_min(grid.blocks, 4 * SEARCHING_BLOCKS<ALL_PLAIN> * call->device->multiprocessors);
    return launch(call, try_wide_features<ALL_PLAIN>, grid, *g);
}

} // namespace

rowbin_status rb_clear_builds(rb_call *call, const rb_growth *g, int64_t openings) {
    const rb_team team = team_for(g, 1);
    return launch(call, clear_features,
                  early(grid_for(call, openings * g->splitter.features * team.size)), *g, team);
}

rowbin_status rb_search_children(rb_call *call, const rb_growth *g, int64_t openings) {
    const bool all_plain = rb_width(g->channels) == 2 && !g->splitter.has_categories;
    RB_TRY((all_plain ? make_offers<true> : make_offers<false>)(call, g,
                                                                openings * g->splitter.features));
    return launch(call, accept_bids, early(grid_of_nodes(g->searchers, 2 * openings)), *g);
}
