// The steps of a round that visit buds and histograms. The host launches enough threads for the
// most openings that there can be, and each kernel reads how many there are.
#include "kernels/grow/harvest.h"
#include "kernels/grow/order.h"
#include "kernels/grow/round.h"
#include "kernels/splits/cuda.cuh"

namespace {

__global__ void plant(const __grid_constant__ rb_growth g) { rb_plant(&g); }

constexpr int JUDGES = 512, MOST_SHARED_LEAVES = 512;

// One thread chooses, and each of its steps waits for the last, so its heaps are in shared memory
// if they fit.
template <bool HEAPS_FIT>
__global__ void __launch_bounds__(JUDGES) choose(const __grid_constant__ rb_growth g) {
    __shared__ rb_waiting heaps[2][HEAPS_FIT ? MOST_SHARED_LEAVES : 1];
    __shared__ double keys[RB_FEW_BUDS];
    const rb_progress before = *g.progress;
    for (int32_t i = threadIdx.x; HEAPS_FIT && i < before.waiting; i += JUDGES) {
        heaps[0][i] = g.heap[i];
    }
    if (before.goes_by_level) {
        for (int32_t bud = threadIdx.x; bud < before.buds; bud += JUDGES) {
            keys[bud] = g.keys[bud];
        }
        __syncthreads();
        for (int32_t bud = rb_first_new_bud(&before) + threadIdx.x; bud < before.buds;
             bud += JUDGES) {
            rb_judge_reach(&g, keys, bud);
        }
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        rb_choose(&g, HEAPS_FIT ? heaps[0] : g.heap, HEAPS_FIT ? heaps[1] : g.guesses);
    }
    __syncthreads();
    for (int32_t i = threadIdx.x; HEAPS_FIT && i < g.progress->waiting; i += JUDGES) {
        g.heap[i] = heaps[0][i];
    }
}

constexpr int PARENT_THREADS = 256;

__global__ void __launch_bounds__(PARENT_THREADS)
    make_children(const __grid_constant__ rb_growth g, int64_t builds) {
    for (int32_t i = threadIdx.x; i < g.progress->openings; i += PARENT_THREADS) {
        rb_bear_children(&g, i);
        rb_list_builds(&g, i);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        rb_join_builds(&g, builds);
    }
}

enum class Step { CLEAR, FILL, FINISH };

// A team of lanes takes each usable feature of each opening.
template <Step STEP> __global__ void visit_features(const __grid_constant__ rb_growth g, int team) {
    const int64_t features = g.splitter.features, items = g.progress->openings * features;
    for (int64_t item = grid_thread() / team; item < items; item += grid_stride() / team) {
        const rb_opening opening = g.openings[item / features];
        const int64_t feature = item % features;
        if (!rb_is_usable(&g, &opening, feature)) {
            continue;
        }
        switch (STEP) {
        case Step::CLEAR: rb_clear_feature(&g, &opening, feature, threadIdx.x % team, team); break;
        case Step::FILL: rb_fill_feature(&g, &opening, feature); break;
        case Step::FINISH:
            rb_finish_feature(&g, &opening, feature, threadIdx.x % team, team);
            break;
        }
    }
}

template <Step STEP> rowbin_status visit(rb_call *call, const rb_growth *g, int64_t openings) {
    const int64_t mean_sums = g->splitter.slots * rb_width(g->channels) / g->splitter.features;
    int team = 1;
    while (STEP != Step::FILL && team < 256 && 4 * team <= mean_sums) {
        team *= 2;
    }
    return launch(call, visit_features<STEP>,
                  grid_for(call, openings * g->splitter.features * team), *g, team);
}

__global__ void try_features(const __grid_constant__ rb_growth g, int team) {
    const int64_t features = g.splitter.features, items = 2 * g.progress->openings * features;
    void *memory = rb_searcher(g.searchers, grid_thread() / team);
    for (int64_t item = grid_thread() / team; item < items; item += grid_stride() / team) {
        const int64_t feature = item % features, side = item / features;
        const rb_opening *opening = &g.openings[side / 2];
        const int32_t child = rb_searched_child(&g, opening, side % 2);
        if (child < 0) {
            continue;
        }
        const bool is_tried = rb_is_tried(&g, opening, child, feature);
        const bool is_exact = g.buds[0].rows <= int64_t{1} << (53 - g.histogram.bits);
        const bool leads = threadIdx.x % team == 0;
        rb_offer offer = rb_no_offer();
        if (is_tried && (is_exact || leads)) {
            offer = search_in_team(rb_search_of(&g, child, feature), is_exact ? team : 1, memory);
        }
        if (leads) {
            rb_note_offer(&g, opening, child, feature, is_tried, offer);
        }
    }
}

// Each lane of a team should have a few bins.
int search_team(const rb_growth *g) {
    int team = 1;
    while (team < WARP && rb_width(g->channels) == 2 &&
           8 * team * g->splitter.features < g->splitter.slots) {
        team *= 2;
    }
    return team;
}

__global__ void __launch_bounds__(BIDDERS) accept_bids(const __grid_constant__ rb_growth g) {
    for (int32_t i = blockIdx.x; i < 2 * g.progress->openings; i += gridDim.x) {
        const int32_t child = rb_searched_child(&g, &g.openings[i / 2], i % 2);
        if (child >= 0) {
            const rb_bid bid = best_bid_of_block(rb_offers_of(&g, child), g.splitter.features);
            if (threadIdx.x == 0) {
                rb_accept_bid(&g, &g.openings[i / 2], child, bid,
                              rb_searcher(g.searchers, blockIdx.x));
            }
        }
    }
}

__global__ void write_tree(const __grid_constant__ rb_growth g) {
    for (int64_t leaf = grid_thread(); leaf < g.num_leaves; leaf += grid_stride()) {
        rb_write_entry(&g, leaf);
    }
}

} // namespace

rowbin_status rb_start_tree(rb_call *call, const rb_growth *g) {
    return launch(call, plant, {1, 1}, *g);
}

rowbin_status rb_choose_openings(rb_call *call, const rb_growth *g) {
    return launch(call, g->room.nodes < MOST_SHARED_LEAVES ? choose<true> : choose<false>,
                  {1, JUDGES}, *g);
}

rowbin_status rb_make_children(rb_call *call, const rb_growth *g, int64_t builds) {
    return launch(call, make_children, {1, PARENT_THREADS}, *g, builds);
}

rowbin_status rb_clear_builds(rb_call *call, const rb_growth *g, int64_t openings) {
    return visit<Step::CLEAR>(call, g, openings);
}

rowbin_status rb_search_children(rb_call *call, const rb_growth *g, int64_t openings) {
    RB_TRY(rb_fills_omitted(g) ? visit<Step::FILL>(call, g, openings) : ROWBIN_OK);
    RB_TRY(visit<Step::FINISH>(call, g, openings));
    const int team = search_team(g);
    RB_TRY(launch(call, try_features,
                  grid_of_searchers(g->searchers, 2 * openings * g->splitter.features, team), *g,
                  team));
    return launch(call, accept_bids, grid_of_nodes(g->searchers, 2 * openings), *g);
}

rowbin_status rb_write_tree(rb_call *call, const rb_growth *g) {
    return launch(call, write_tree, grid_for(call, g->num_leaves), *g);
}
