// What makes an element of an integer vector bad.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/fault.h"

typedef struct rb_index_rule {
    int64_t low, high; // inclusive
    // Offsets also never fall, start at `low` and end at `high`. A piece may hold neither end.
    bool are_offsets, holds_start, holds_end;
} rb_index_rule;

RB_INLINE bool rb_breaks_rule(rb_vector vector, int64_t i, rb_index_rule rule) {
    int64_t value = rb_vector_integer(vector, i);
    if (value < rule.low || value > rule.high || (value < 0 && vector.dtype == RB_UINT64)) {
        return true;
    }
    if (!rule.are_offsets) {
        return false;
    }
    bool fell_or_started_late =
        i > 0 ? value < rb_vector_integer(vector, i - 1) : rule.holds_start && value != rule.low;
    return fell_or_started_late || (rule.holds_end && i == vector.length - 1 && value != rule.high);
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

// Notes `first + i` for each element i that breaks the rule.
rowbin_status rb_find_bad_index(rb_call *call, rb_vector vector, rb_index_rule rule, int64_t first,
                                rb_fault *fault);

RB_END_C
