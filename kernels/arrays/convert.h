// How a number of any dtype becomes a stored one.
#pragma once

#include "kernels/arrays/dtype.h"

// Stores source[from] as out[to], whose dtype is float32, float64 or int64. False if a float is
// not finite once stored, or a number for int64 is not whole. uint64 keeps its bits.
RB_INLINE bool rb_convert_element(const void *source, rb_dtype dtype, int64_t from, void *out,
                                  rb_dtype stored, int64_t to) {
    if (stored == RB_INT64 && !rb_is_float(dtype)) {
        ((int64_t *)out)[to] = rb_load_integer(source, dtype, from);
        return true;
    }
    double real = rb_load_real(source, dtype, from);
    if (stored == RB_INT64) {
        bool whole = fabs(real) < 0x1p63 && real == trunc(real);
        ((int64_t *)out)[to] = whole ? (int64_t)real : 0;
        return whole;
    }
    if (stored == RB_FLOAT64) {
        ((double *)out)[to] = real;
        return fabs(real) < INFINITY;
    }
    // By way of float64, a 64-bit integer would be rounded twice.
    float rounded = dtype == RB_INT64    ? (float)((const int64_t *)source)[from]
                    : dtype == RB_UINT64 ? (float)((const uint64_t *)source)[from]
                                         : (float)real;
    ((float *)out)[to] = rounded;
    return fabsf(rounded) < INFINITY;
}

// A query's weight, from its rows' weights summed in row order.
RB_INLINE float rb_mean_weight(double sum, int64_t rows) {
    return rows > 0 ? (float)(sum / (double)rows) : 0.0f;
}
