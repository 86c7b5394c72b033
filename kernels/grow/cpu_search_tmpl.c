// A feature's histograms are finished and searched while they are in the cache.
#include "kernels/grow/cpu.h"

#include "kernels/grow/round.h"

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
                rb_try_feature(g, item.opening, child, item.feature,
                               rb_searcher(g->searchers, worker));
            }
        }
    }
}
