// The 13 element types, and how to read one element of each.
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/arrays/inline.h"

typedef enum rb_dtype {
    RB_BOOL,
    RB_INT8,
    RB_INT16,
    RB_INT32,
    RB_INT64,
    RB_UINT8,
    RB_UINT16,
    RB_UINT32,
    RB_UINT64,
    RB_FLOAT16,
    RB_BFLOAT16,
    RB_FLOAT32,
    RB_FLOAT64,
} rb_dtype;

RB_INLINE bool rb_is_float(rb_dtype dtype) { return dtype >= RB_FLOAT16; }
RB_INLINE bool rb_is_integer(rb_dtype dtype) { return dtype >= RB_INT8 && dtype <= RB_UINT64; }

RB_INLINE int rb_dtype_bytes(rb_dtype dtype) {
    switch (dtype) {
    case RB_BOOL:
    case RB_INT8:
    case RB_UINT8: return 1;
    case RB_INT16:
    case RB_UINT16:
    case RB_FLOAT16:
    case RB_BFLOAT16: return 2;
    case RB_INT32:
    case RB_UINT32:
    case RB_FLOAT32: return 4;
    default: return 8;
    }
}

RB_INLINE rb_dtype rb_unsigned_dtype(int bytes) {
    return bytes == 1 ? RB_UINT8 : bytes == 2 ? RB_UINT16 : bytes == 4 ? RB_UINT32 : RB_UINT64;
}

RB_INLINE float rb_float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

RB_INLINE uint32_t rb_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

RB_INLINE double rb_double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

RB_INLINE uint64_t rb_double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

RB_INLINE float rb_widen_bfloat16(uint16_t bits) {
    return rb_float_from_bits((uint32_t)bits << 16);
}

RB_INLINE float rb_widen_float16(uint16_t bits) {
    uint32_t sign = (uint32_t)(bits & 0x8000) << 16, magnitude = (uint32_t)(bits & 0x7fff) << 13;
    if ((bits & 0x7c00) == 0x7c00) {
        return rb_float_from_bits(sign | 0x7f800000 | magnitude);
    }
    return rb_float_from_bits(sign | magnitude) * 0x1p112f; // rebiases denormals too
}

// Element `i` of a bool or integer array. uint64 wraps, so past INT64_MAX it reads as negative.
RB_INLINE int64_t rb_load_integer(const void *data, rb_dtype dtype, int64_t i) {
    switch (dtype) {
    case RB_BOOL: return ((const uint8_t *)data)[i] != 0;
    case RB_INT8: return ((const int8_t *)data)[i];
    case RB_INT16: return ((const int16_t *)data)[i];
    case RB_INT32: return ((const int32_t *)data)[i];
    case RB_UINT8: return ((const uint8_t *)data)[i];
    case RB_UINT16: return ((const uint16_t *)data)[i];
    case RB_UINT32: return ((const uint32_t *)data)[i];
    default: return ((const int64_t *)data)[i];
    }
}

// Element `i` of any array: exact, except that 64-bit integers round to nearest.
RB_INLINE double rb_load_real(const void *data, rb_dtype dtype, int64_t i) {
    switch (dtype) {
    case RB_FLOAT32: return ((const float *)data)[i];
    case RB_FLOAT64: return ((const double *)data)[i];
    case RB_FLOAT16: return rb_widen_float16(((const uint16_t *)data)[i]);
    case RB_BFLOAT16: return rb_widen_bfloat16(((const uint16_t *)data)[i]);
    case RB_UINT64: return (double)((const uint64_t *)data)[i];
    default: return (double)rb_load_integer(data, dtype, i);
    }
}

// Stores the low `bytes` bytes of `value` as element `i`.
RB_INLINE void rb_store_bits(void *data, int bytes, int64_t i, uint64_t value) {
    switch (bytes) {
    case 1: ((uint8_t *)data)[i] = (uint8_t)value; break;
    case 2: ((uint16_t *)data)[i] = (uint16_t)value; break;
    case 4: ((uint32_t *)data)[i] = (uint32_t)value; break;
    default: ((uint64_t *)data)[i] = value; break;
    }
}

RB_INLINE uint64_t rb_load_bits(const void *data, int bytes, int64_t i) {
    return (uint64_t)rb_load_integer(data, rb_unsigned_dtype(bytes), i);
}
