// Numbers as categories, and the names that spell them.
#pragma once

#include <math.h>

#include "kernels/call/text.h"
#include "kernels/names/span.h"

// `rest` is what rounding a 64-bit integer to `value` lost. Equal numbers have equal bytes.
typedef struct rb_number {
    double value, rest;
} rb_number;

static inline rb_number rb_number_of(double value) { return (rb_number){value + 0.0, 0}; }

static inline rb_number rb_whole_number(__int128 whole) {
    const bool is_exact = whole > -(1LL << 53) && whole < 1LL << 53;
    const double value = is_exact ? (double)(int64_t)whole : (double)whole;
    return (rb_number){value, is_exact ? 0 : (double)(whole - (__int128)value)};
}

// Whether it can be its own category, with no name.
static inline bool rb_is_id(double value) {
    return value >= 0 && value <= INT32_MAX && value == (int32_t)value;
}

// Reads a decimal number with a point, inf, true or false, in any letter case.
bool rb_read_name(rb_span name, rb_number *number);

// Such as 007, whose zeros say that it is a code rather than a number.
bool rb_is_padded(rb_span name);

// A whole number of 64 bits in full, and any other with the fewest digits.
rb_digits rb_spell(rb_number number, bool is_float32);
