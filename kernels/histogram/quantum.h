// How histograms round: each value to a whole number of its channel's quantum, so that sums are
// integers, and each sum back to a float.
#pragma once

#include <float.h>

#include "kernels/arrays/dtype.h"

// No value rounds to more than 2^30 quanta. Kernels size their accumulators by this.
enum { RB_MOST_QUANTUM_BITS = 30 };

RB_INLINE bool rb_is_finite(float value) { return fabsf(value) <= FLT_MAX; }

RB_INLINE bool rb_is_valid_bound(float bound) { return bound >= 0 && rb_is_finite(bound); }

// The e of the least 2^e that is not below `bound`. Zero, whose values are all zero, gets 0.
RB_INLINE int rb_bound_exponent(float bound) {
    const uint64_t fraction = ((uint64_t)1 << 52) - 1;
    bool usable = bound > 0 && rb_is_finite(bound);
    return usable ? (int)((rb_double_bits(bound) + fraction) >> 52) - 1023 : 0;
}

RB_INLINE double rb_power_of_two(int exponent) {
    return rb_double_from_bits((uint64_t)(1023 + exponent) << 52);
}

// The nearest whole number, half to even, for a magnitude below 2^31. Adding 1.5 * 2^52 leaves it
// in the low bits.
RB_INLINE int32_t rb_nearest_whole(double x) { return (int32_t)rb_double_bits(x + 0x1.8p52); }

// A long sum would round twice on its way through float64. Cutting it to 53 bits first, with the
// last one set if any were lost, leaves the rounding to the last step alone.
RB_INLINE float rb_sum_as_float32(int64_t sum, double quantum) {
    const int64_t lost = (1 << 11) - 1, exact = (int64_t)1 << 53;
    if (sum > exact || sum < -exact) {
        sum = (sum & ~lost) | (sum & lost ? lost + 1 : 0);
    }
    return (float)((double)sum * quantum);
}
