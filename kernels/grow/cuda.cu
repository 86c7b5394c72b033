// The steps of a round that visit histograms. The host launches enough threads for the most
// openings that there can be, and each kernel reads how many there are.
#include "kernels/grow/round.h"
#include "kernels/splits/cuda.cuh"

namespace {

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
    for_each_feature(g, team, [&](const rb_opening &opening, int64_t feature) {
        if (rb_is_usable(&g, &opening, feature)) {
            rb_clear_feature(&g, &opening, feature, team);
        }
    });
}

// A team's sums come in another order, and only exact ones are the same in any.
__device__ rb_team searching_team(const rb_growth &g, rb_team team) {
    return g.buds[0].rows <= int64_t{1} << (53 - g.histogram.bits) ? team : rb_alone();
}

// A feature's histograms are finished and searched while they are in the cache. With ALL_PLAIN the
// kernel lacks the other searches, whose registers would halve the warps that run at once.
template <bool ALL_PLAIN>
__global__ void __launch_bounds__(SEARCHING_THREADS, ALL_PLAIN ? 12 : 8)
    try_features(const __grid_constant__ rb_growth g, rb_team team) {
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
            const int32_t child = rb_searched_child(&g, &opening, side);
            if (child < 0) {
                continue;
            }
            const bool is_tried = rb_is_tried(&g, &opening, child, feature);
            rb_offer offer = rb_no_offer();
            if (is_tried) {
                rb_search search = rb_search_of(&g, child, feature);
                search.team = searching;
                __builtin_assume(search.bins.quanta != nullptr);
                offer = ALL_PLAIN ? search_plainly(search)
                                  : search_on_gpu(search, rb_searcher(g.searchers, grid_thread()));
            }
            if (rb_member(team) == 0) {
                rb_note_offer(&g, &opening, child, feature, is_tried, offer);
            }
        }
    });
}

__global__ void __launch_bounds__(BIDDERS) accept_bids(const __grid_constant__ rb_growth g) {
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

} // namespace

rowbin_status rb_clear_builds(rb_call *call, const rb_growth *g, int64_t openings) {
    const rb_team team = team_for(g, 1);
    return launch(call, clear_features, grid_for(call, openings * g->splitter.features * team.size),
                  *g, team);
}

rowbin_status rb_search_children(rb_call *call, const rb_growth *g, int64_t openings) {
    const rb_team team = team_for(g, STEPS_AT_ONCE);
    const int64_t items = openings * g->splitter.features;
    if (rb_width(g->channels) == 2 && !g->splitter.has_categories) {
        RB_TRY(launch(call, try_features<true>,
                      grid_for(call, items * team.size, SEARCHING_THREADS), *g, team));
    } else {
        RB_TRY(launch(call, try_features<false>, grid_of_searchers(g->searchers, items, team), *g,
                      team));
    }
    return launch(call, accept_bids, grid_of_nodes(g->searchers, 2 * openings), *g);
}
