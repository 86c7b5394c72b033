#pragma once

#include "kernels/device/isa.h"
#include "kernels/splits/splits.h"

// Enough to repay waking a thread.
static inline int64_t rb_features_per_task(const rb_splitter *splitter) {
    enum { TASK_BINS = 1 << 11 };
    return rb_ceil_div(TASK_BINS * splitter->features, splitter->slots);
}

RB_DECLARE_PER_ISA(rb_task, rb_make_offers); // the job is an rb_splitting
