// A feature's histograms are finished and searched while they are in the cache.
#include "kernels/grow/cpu.h"

#include "kernels/grow/round.h"

static void try_feature(const rb_growth *g, rb_item item, int32_t child, void *memory) {
    const bool is_tried = rb_is_tried(g, item.opening, child, item.feature);
    rb_offer offer = rb_no_offer();
    if (is_tried) {
        const rb_search search = rb_search_of(g, child, item.feature);
        offer = RB_ISA(rb_search_on_cpu)(&search, memory);
    }
    rb_note_offer(g, item.opening, child, item.feature, is_tried, offer);
}

void RB_ISA(rb_try_features)(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth copy = *(const rb_growth *)growth, *g = &copy;
    for (rb_item item = rb_item_at(g, begin); begin < end; begin++, rb_next_item(g, &item)) {
        if (rb_is_usable(g, item.opening, item.feature)) {
            if (rb_fills_omitted(g)) {
                rb_fill_feature(g, item.opening, item.feature);
            }
            rb_finish_feature(g, item.opening, item.feature, 0, 1);
        }
        for (int side = 0; side < 2; side++) {
            const int32_t child = rb_searched_child(g, item.opening, side);
            if (child >= 0) {
                try_feature(g, item, child, rb_searcher(g->searchers, worker));
            }
        }
    }
}
