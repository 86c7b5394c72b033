// What best_splits and grow share on the CPU.
#pragma once

#include "kernels/device/isa.h"
#include "kernels/histogram/quantum.h"
#include "kernels/splits/splits.h"

// Enough to repay waking a thread.
static inline int64_t rb_features_per_task(const rb_splitter *splitter) {
    enum { TASK_BINS = 1 << 11 };
    return rb_ceil_div(TASK_BINS * splitter->features, splitter->slots);
}

// Gives what rb_search_feature does.
typedef rb_offer rb_searching(const rb_search *search, void *memory);
RB_DECLARE_PER_ISA(rb_searching, rb_search_on_cpu);

// The same for a search that is begun, if it suits: with a compact table of quanta, and few enough
// rows for every sum to be below 2^51.
typedef rb_offer rb_quanta_searching(const rb_search *search);
RB_DECLARE_PER_ISA(rb_quanta_searching, rb_search_quanta);

static inline bool rb_suits_quanta(const rb_search *s) {
    return s->bins.quanta && s->channels.outputs == 1 && !s->kind.is_categorical &&
           s->rows < 1 << (51 - RB_MOST_QUANTUM_BITS);
}

RB_DECLARE_PER_ISA(rb_task, rb_make_offers); // the job is an rb_splitting
