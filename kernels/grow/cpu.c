// Sharing out the steps of a round. The loops over rows have files of their own.
#include "kernels/grow/cpu.h"

#include "kernels/grow/harvest.h"
#include "kernels/grow/level.h"

RB_INLINE void clear_block(const rb_growth *g, const rb_opening *opening,
                           const rb_feature_block *block, int worker) {
    for (int i = 0; i < block->count;) {
        const rb_range sums = rb_next_stretch(g, block, &i);
        for (int larger = 0; larger < rb_build_count(opening); larger++) {
            memset(rb_table_at(g, opening->tables[larger]) + sums.begin, 0,
                   (sums.end - sums.begin) * sizeof(rb_sum));
        }
    }
}

void rb_clear_features(void *g, int64_t begin, int64_t end, int worker) {
    rb_for_each_block(g, (rb_range){begin, end}, worker, clear_block);
}

static rowbin_status clear_builds(rb_call *call, const rb_growth *g) {
    return rb_parallel(call, g->is_staged ? 0 : g->progress->openings * g->splitter.features,
                       32 * rb_features_per_task(&g->splitter), rb_clear_features, (void *)g);
}

rowbin_status rb_start_tree(rb_call *call, const rb_growth *g) {
    rb_plant(g);
    return clear_builds(call, g);
}

rowbin_status rb_choose_openings(rb_call *call, const rb_growth *g) {
    if (!rb_choose_level(g)) {
        rb_choose(g, g->heap, g->guesses);
    }
    return ROWBIN_OK;
}

rowbin_status rb_make_children(rb_call *call, const rb_growth *g, int64_t builds) {
    rb_bear_all_children(g, builds);
    return builds > 0 ? clear_builds(call, g) : ROWBIN_OK;
}

static rb_bid best_bid(const rb_growth *g, int32_t child) {
    const int64_t features = g->splitter.features;
    const rb_offer *offers = rb_offers_of(g, child);
    rb_bid best = {-INFINITY, -1};
    rb_feature_block block = {0};
    for (int64_t first = 0; first < features; first = block.features.end) {
        rb_list_usable(g->usable + child * features, (rb_range){first, features}, &block);
        for (int i = 0; i < block.count; i++) {
            best = rb_higher_bid(best, (rb_bid){offers[block.usable[i]].gain, block.usable[i]});
        }
    }
    return best;
}

void rb_accept_bids(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth *g = growth;
    for (int64_t i = begin; i < end; i++) {
        const int32_t child = rb_searched_child(g, &g->openings[i / 2], (int)(i % 2));
        if (child >= 0) {
            rb_accept_bid(g, &g->openings[i / 2], child, best_bid(g, child), rb_alone(),
                          rb_searcher(g->searchers, worker));
        }
    }
}

rowbin_status rb_search_children(rb_call *call, const rb_growth *g, int64_t openings) {
    const int64_t features = g->splitter.features, grain = rb_features_per_task(&g->splitter);
    RB_TRY(rb_parallel(call, g->progress->openings * features, grain,
                       RB_PICK_ISA(call, rb_try_features), (void *)g));
    return rb_parallel(call, 2 * g->progress->openings, rb_ceil_div(1 << 16, features),
                       rb_accept_bids, (void *)g);
}

static void write_entries(void *g, int64_t begin, int64_t end, int worker) {
    for (int64_t leaf = begin; leaf < end; leaf++) {
        rb_write_entry(g, leaf);
    }
}

rowbin_status rb_write_tree(rb_call *call, const rb_growth *g) {
    rb_extend_tree(g, g->progress, g->heap);
    return rb_parallel(call, g->num_leaves, 1 << 12, write_entries, (void *)g);
}
