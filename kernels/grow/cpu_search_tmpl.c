// A block of features' histograms are finished, and then searched. A child has offers only for the
// features that stay usable.
#include "kernels/grow/cpu.h"

// Only a walk with NaN on the right reads bin 0, which is the one that sparse bins mostly omit.
RB_INLINE bool reads_omitted_bin(const rb_growth *g, int64_t feature) {
    return g->histogram.bins.omitted_bins[feature] > 0 || g->splitter.kinds[feature].has_missing;
}

RB_INLINE void finish_block(const rb_growth *g, const rb_opening *opening,
                            const rb_feature_block *block) {
    if (g->is_staged) {
        for (int i = 0; i < block->count; i++) {
            rb_finish_feature(g, opening, block->usable[i], rb_alone());
        }
        return;
    }
    for (int i = 0; rb_fills_omitted(g) && i < block->count; i++) {
        if (reads_omitted_bin(g, block->usable[i])) {
            rb_fill_feature(g, opening, block->usable[i], rb_alone());
        }
    }
    for (int i = 0; opening->subtracts && i < block->count;) {
        const rb_range sums = rb_next_stretch(g, block, &i);
        rb_subtract(rb_table_at(g, opening->tables[1]) + sums.begin,
                    rb_table_at(g, opening->tables[0]) + sums.begin,
                    (int32_t)(sums.end - sums.begin), rb_alone());
    }
}

// The child's `search` is begun once for all its features: that takes as long as a short one does.
RB_INLINE void try_feature(const rb_growth *g, const rb_opening *opening, int32_t child,
                           int64_t feature, rb_search *search) {
    const bool is_tried = rb_is_drawn(g, &g->buds[child], feature);
    rb_offer offer = rb_no_offer();
    if (is_tried) {
        const int32_t *offsets = g->splitter.feature_offsets + feature;
        search->bins.data = rb_table_at(g, g->buds[child].table) + rb_sums_of(g, feature).begin;
        search->bins.count = offsets[1] - offsets[0];
        search->kind = g->splitter.kinds[feature];
        offer = rb_suits_quanta(search) ? RB_ISA(rb_search_quanta)(search)
                                        : RB_ISA(rb_search_on_cpu)(search, search->collected);
    }
    rb_note_offer(g, opening, child, feature, is_tried, offer);
}

RB_INLINE void try_block(const rb_growth *g, const rb_opening *opening,
                         const rb_feature_block *block, int worker) {
    const int32_t children[2] = {rb_searched_child(g, opening, 0),
                                 rb_searched_child(g, opening, 1)};
    finish_block(g, opening, block);
    rb_search searches[2];
    for (int side = 0; side < 2; side++) {
        if (children[side] >= 0) {
            searches[side] = rb_search_of(g, children[side], 0);
            rb_begin_search(&searches[side], rb_searcher(g->searchers, worker));
            memset(g->usable + children[side] * g->splitter.features + block->features.begin, false,
                   block->features.end - block->features.begin);
        }
    }
    for (int i = 0; i < block->count; i++) {
        const int64_t feature = block->usable[i];
        for (int side = 0; side < 2; side++) {
            if (children[side] >= 0) {
                try_feature(g, opening, children[side], feature, &searches[side]);
            }
        }
    }
}

void RB_ISA(rb_try_features)(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth g = *(const rb_growth *)growth;
    rb_for_each_block(&g, (rb_range){begin, end}, worker, try_block);
}
