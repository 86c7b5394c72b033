// The steps of a round, as tasks whose job is an rb_growth.
#pragma once

#include "kernels/grow/round.h"
#include "kernels/splits/cpu.h"

// Some neighbouring features, with the usable ones listed. Deep in a tree on sparse bins few are,
// and a list spares a hard guess at each.
typedef struct rb_feature_block {
    rb_range features;
    int count;
    int32_t usable[256];
} rb_feature_block;

// Takes as many of the features as a block holds.
static inline void rb_list_usable(const uint8_t *flags, rb_range features,
                                  rb_feature_block *block) {
    const int64_t end = rb_min(features.end, features.begin + (int64_t)RB_COUNT(block->usable));
    int count = 0;
#pragma GCC unroll 4
    for (int64_t feature = features.begin; feature < end; feature++) {
        block->usable[count] = (int32_t)feature;
        count += flags[feature] != 0;
    }
    block->features = (rb_range){features.begin, end};
    block->count = count;
}

// The sums of the block's usable features from the `i`th on, up to a wide gap. To go through a
// short one is quicker than to stop for it.
RB_INLINE rb_range rb_next_stretch(const rb_growth *g, const rb_feature_block *block, int *i) {
    enum { SHORT_GAP = 256, LONG_ENOUGH = 1 << 20 };
    rb_range sums = rb_sums_of(g, block->usable[*i]);
    while (++*i < block->count && sums.end - sums.begin < LONG_ENOUGH &&
           rb_sums_of(g, block->usable[*i]).begin - sums.end < SHORT_GAP) {
        sums.end = rb_sums_of(g, block->usable[*i]).end;
    }
    return sums;
}

typedef void rb_block_handler(const rb_growth *g, const rb_opening *opening,
                              const rb_feature_block *block, int worker);

// Passes over openings that are not searched.
RB_INLINE void rb_for_each_block(const rb_growth *g, rb_range items, int worker,
                                 rb_block_handler *handle) {
    const int64_t features = g->splitter.features;
    for (int64_t i = items.begin / features; i * features < items.end; i++) {
        const rb_opening *opening = &g->openings[i];
        const uint8_t *flags = opening->bud < 0 ? g->mask : g->usable + opening->bud * features;
        rb_range rest = {rb_max(items.begin - i * features, 0),
                         rb_min(items.end - i * features, features)};
        for (rb_feature_block block = {0}; opening->is_searched && rest.begin < rest.end;
             rest.begin = block.features.end) {
            rb_list_usable(flags, rest, &block);
            handle(g, opening, &block, worker);
        }
    }
}

// The items are the features of each opening in turn.
rb_task rb_clear_features;
RB_DECLARE_PER_ISA(rb_task, rb_try_features);

// The items are the two children of each.
rb_task rb_accept_bids;

// The first opening's rows, on this thread.
void rb_send_alone(const rb_growth *g);
