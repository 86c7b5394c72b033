// Tasks whose items are the features of each opening in turn, and whose job is an rb_growth.
#pragma once

#include "kernels/grow/growth.h"
#include "kernels/splits/cpu.h"

typedef struct rb_item {
    const rb_opening *opening;
    int64_t feature;
} rb_item;

static inline rb_item rb_item_at(const rb_growth *g, int64_t number) {
    return (rb_item){g->openings + number / g->splitter.features, number % g->splitter.features};
}

static inline void rb_next_item(const rb_growth *g, rb_item *item) {
    if (++item->feature == g->splitter.features) {
        *item = (rb_item){item->opening + 1, 0};
    }
}

RB_DECLARE_PER_ISA(rb_task, rb_try_features);
