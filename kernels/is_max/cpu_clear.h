// Writing a mask's zeros on the CPU.
#pragma once

#include "kernels/is_max/winner.h"

RB_INLINE void clear_spaced(char *first, int bytes, int64_t length, int64_t stride) {
    for (int64_t i = 0; i < length; i++) {
        rb_store_bits(first, bytes, i * stride, 0);
    }
}

static inline void clear_run(rb_mask mask, int64_t offset, int64_t length, int64_t stride) {
    char *first = mask.data + offset * mask.bytes;
    if (stride == 1) {
        memset(first, 0, length * mask.bytes);
        return;
    }
    switch (mask.bytes) {
    case 1: clear_spaced(first, 1, length, stride); break;
    case 2: clear_spaced(first, 2, length, stride); break;
    case 4: clear_spaced(first, 4, length, stride); break;
    default: clear_spaced(first, 8, length, stride); break;
    }
}

// For a run of a few KiB between reads. A core waits for only so many lines at once, and gets the
// most from memory if those that will be cleared `ahead` bytes on are among them.
RB_INLINE void clear_run_early(rb_mask mask, int64_t offset, int64_t length, int64_t stride,
                               int64_t ahead) {
    for (int64_t byte = 0; stride == 1 && byte < length * mask.bytes; byte += 64) {
        __builtin_prefetch(mask.data + offset * mask.bytes + ahead + byte, 1);
    }
    clear_run(mask, offset, length, stride);
}
