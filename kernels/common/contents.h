// What makes an element of an integer vector bad.
#pragma once

#include "kernels/common/matrix.h"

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
