// How a kernel reports bad input: it notes the position, and the lowest one noted stands. The
// plugin then reads that element back and words the error, so both builds say the same.
#pragma once

#include "kernels/call/call.h"

RB_BEGIN_C

// One word in the context's memory.
typedef unsigned long long rb_fault;

// A new word, with nothing noted, that lasts until the call ends.
rowbin_status rb_fault_create(rb_call *call, rb_fault **fault);

// Waits for the call's work. The position is -1 if nothing was noted, and at once for NULL.
rowbin_status rb_fault_read(rb_call *call, const rb_fault *fault, int64_t *position);

// `fault` may be NULL, for an unchecked call.
RB_INLINE void rb_fault_note(rb_fault *fault, int64_t position) {
    if (!fault) {
        return;
    }
#ifdef __CUDA_ARCH__
    atomicMin(fault, (rb_fault)position);
#else
    rb_fault lowest = __atomic_load_n(fault, __ATOMIC_RELAXED);
    while ((rb_fault)position < lowest &&
           !__atomic_compare_exchange_n(fault, &lowest, (rb_fault)position, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
    }
#endif
}

// For work that comes after all that may note something. `fault` may be NULL.
RB_INLINE bool rb_fault_is_noted(const rb_fault *fault) { return fault && *fault != ~(rb_fault)0; }

RB_END_C
