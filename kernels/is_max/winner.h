// Who wins. Every element maps to a signed key, and the lowest position with the greatest key wins,
// so a kernel depends on the size of its elements and not on their dtype.
#pragma once

#include "kernels/arrays/dtype.h"

// How a dtype's bits become a key. Both they and these masks sit at the top of a word.
typedef struct rb_ordering {
    uint64_t value;   // the bits that hold the value: all but a float's sign
    uint64_t flip;    // the top bit of an unsigned integer
    uint64_t negates; // a float's sign, which makes -0 and +0 one key
    uint64_t highest; // values above it share the greatest key: NaNs, and a bool's non-zero bytes
} rb_ordering;

RB_INLINE rb_ordering rb_ordering_of(rb_dtype dtype) {
    const uint64_t top = (uint64_t)1 << 63;
    rb_ordering ordering = {UINT64_MAX, 0, 0, UINT64_MAX};
    if (rb_is_float(dtype)) {
        int exponent_bits = dtype == RB_FLOAT16 ? 5 : dtype == RB_FLOAT64 ? 11 : 8;
        ordering.value = ~top;
        ordering.negates = top;
        ordering.highest = top - (top >> exponent_bits); // infinity
    } else if (dtype == RB_BOOL) {
        ordering.highest = 0;
    } else if (dtype >= RB_UINT8) {
        ordering.flip = top;
    }
    return ordering;
}

// Cast the result to the signed type. A GPU picks the word: it is twice as fast with 32 bits.
#ifdef __cplusplus
template <class rb_word>
#else
typedef uint64_t rb_word;
#endif
RB_INLINE rb_word rb_key(rb_word bits, rb_ordering ordering) {
    const int unused = 64 - 8 * sizeof bits;
    rb_word value =
        (bits & (rb_word)(ordering.value >> unused)) ^ (rb_word)(ordering.flip >> unused);
    rb_word negated = -value, greatest = (rb_word)-1 / 2;
    rb_word number = bits & (rb_word)(ordering.negates >> unused) ? negated : value;
    return value > (rb_word)(ordering.highest >> unused) ? greatest : number;
}

typedef struct rb_candidate {
    int64_t key;
    int64_t position;
} rb_candidate;

// Loses to every element, and is the winner of an empty group.
RB_INLINE rb_candidate rb_nobody(void) {
    rb_candidate nobody = {INT64_MIN, -1};
    return nobody;
}

RB_INLINE rb_candidate rb_better(rb_candidate a, rb_candidate b) {
    bool a_wins = a.key > b.key || (a.key == b.key && (uint64_t)a.position < (uint64_t)b.position);
    return a_wins ? a : b;
}

// The mask that marks winners.
typedef struct rb_mask {
    char *data; // NULL if none is wanted
    int bytes;  // of an element
    uint64_t one;
} rb_mask;

RB_INLINE uint64_t rb_bits_of_one(rb_dtype dtype) {
    switch (dtype) {
    case RB_FLOAT16: return 0x3c00;
    case RB_BFLOAT16: return 0x3f80;
    case RB_FLOAT32: return rb_float_bits(1);
    case RB_FLOAT64: return rb_double_bits(1);
    default: return 1;
    }
}

RB_INLINE void rb_put_one(rb_mask mask, int64_t offset) {
    rb_store_bits(mask.data, mask.bytes, offset, mask.one);
}

// The winners' positions, as int32 or int64.
typedef struct rb_index {
    char *data; // NULL if none are wanted
    int bytes;
} rb_index;

RB_INLINE void rb_store_index(rb_index index, int64_t offset, int64_t position) {
    if (index.data && index.bytes == 4) {
        ((int32_t *)index.data)[offset] = (int32_t)position;
    } else if (index.data) {
        ((int64_t *)index.data)[offset] = position;
    }
}
