// A feature's histograms are finished and searched while they are in the cache. A child has offers
// only for the features that stay usable.
#include "kernels/grow/cpu.h"

static void try_feature(const rb_growth *g, const rb_opening *opening, int32_t child,
                        int64_t feature, void *memory) {
    const bool is_tried = rb_is_drawn(g, &g->buds[child], feature);
    rb_offer offer = rb_no_offer();
    if (is_tried) {
        const rb_search search = rb_search_of(g, child, feature);
        offer = RB_ISA(rb_search_on_cpu)(&search, memory);
    }
    rb_note_offer(g, opening, child, feature, is_tried, offer);
}

RB_INLINE void try_block(const rb_growth *g, const rb_opening *opening,
                         const rb_feature_block *block, int worker) {
    const int32_t children[2] = {rb_searched_child(g, opening, 0),
                                 rb_searched_child(g, opening, 1)};
    for (int side = 0; side < 2; side++) {
        if (children[side] >= 0) {
            memset(g->usable + children[side] * g->splitter.features + block->features.begin, false,
                   block->features.end - block->features.begin);
        }
    }
    for (int i = 0; i < block->count; i++) {
        const int64_t feature = block->usable[i];
        if (rb_fills_omitted(g)) {
            rb_fill_feature(g, opening, feature, rb_alone());
        }
        rb_finish_feature(g, opening, feature, rb_alone());
        for (int side = 0; side < 2; side++) {
            if (children[side] >= 0) {
                try_feature(g, opening, children[side], feature, rb_searcher(g->searchers, worker));
            }
        }
    }
}

void RB_ISA(rb_try_features)(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth g = *(const rb_growth *)growth;
    rb_for_each_block(&g, (rb_range){begin, end}, worker, try_block);
}
