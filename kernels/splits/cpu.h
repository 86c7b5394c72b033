// What best_splits and grow share on the CPU.
#pragma once

#include "kernels/device/isa.h"
#include "kernels/splits/splits.h"

// Enough to repay waking a thread.
static inline int64_t rb_features_per_task(const rb_splitter *splitter) {
    enum { TASK_BINS = 1 << 11 };
    return rb_ceil_div(TASK_BINS * splitter->features, splitter->slots);
}

// Gives what rb_search_feature does.
typedef rb_offer rb_searching(const rb_search *search, void *memory);
RB_DECLARE_PER_ISA(rb_searching, rb_search_on_cpu);

RB_DECLARE_PER_ISA(rb_task, rb_make_offers); // the job is an rb_splitting
