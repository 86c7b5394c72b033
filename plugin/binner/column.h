// One feature's sampled values, sorted, and how to find one's way in them. Bins are found by
// searching, so the work grows with the number of bins rather than with the number of rows.
//
// A level is a run of equal values, in which float64 neighbours count as equal. It stands for its
// largest member.
#pragma once

#include "kernels/fit/sample.h"

// LightGBM's threshold: no value of this magnitude or less is told from zero.
#define RB_ZERO_BOUND ((double)1e-35f)

typedef struct rb_column {
    rb_keys negatives, positives;
    int64_t rows, zeros, nans;
} rb_column;

// Splits a feature's keys. Those of `rows` that gave no key are NaN or zero, as the flag says.
rb_column rb_column_of(rb_keys keys, int64_t rows, bool others_are_nan);

// How many values are at most `bound`.
int64_t rb_count_up_to(rb_keys keys, double bound);

RB_INLINE uint64_t rb_key_at(rb_keys keys, int64_t i) {
    return keys.bytes == 4 ? ((const uint32_t *)keys.data)[i] : ((const uint64_t *)keys.data)[i];
}

RB_INLINE double rb_value_at(rb_keys keys, int64_t i) {
    return rb_value_of(rb_key_at(keys, i), keys.bytes);
}

// Whether there is a key at `other` that is as good as equal to key `i`.
RB_INLINE bool rb_joins(rb_keys keys, int64_t i, int64_t other) {
    uint64_t slack = keys.bytes == 8;
    return other >= 0 && other < keys.count &&
           rb_key_at(keys, other) - rb_key_at(keys, i) + slack <= 2 * slack;
}

// The last position in key i's level, going up (`direction` 1) or down (-1). Steps double while
// they stay in the level, and then halve.
RB_INLINE int64_t rb_level_limit(rb_keys keys, int64_t i, int64_t direction) {
    while (rb_joins(keys, i, i + direction)) {
        int64_t step = direction;
        for (; rb_joins(keys, i, i + step); step *= 2) {
            i += step;
        }
        while ((step /= 2) != 0) {
            i += rb_joins(keys, i, i + step) ? step : 0;
        }
    }
    return i;
}

RB_INLINE int64_t rb_level_begin(rb_keys keys, int64_t i) { return rb_level_limit(keys, i, -1); }
RB_INLINE int64_t rb_level_end(rb_keys keys, int64_t i) { return rb_level_limit(keys, i, 1) + 1; }

RB_INLINE double rb_level_value(rb_keys keys, int64_t i) {
    return rb_value_at(keys, rb_level_end(keys, i) - 1);
}
