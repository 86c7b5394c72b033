// An adapter for libnd4j hosts: from a shapeInfo buffer to a rowbin array. It needs no plugin.
//
// For rank r the buffer holds r, r extents, r strides in elements, flags, and two words that the
// strides make redundant.
#ifndef ROWBIN_SHAPE_INFO_H
#define ROWBIN_SHAPE_INFO_H

#include <inttypes.h>
#include <stdio.h>

#include "rowbin.h"

// The parts of the flags word.
#define ROWBIN_SHAPE_INFO_EMPTY INT64_C(0x8)
#define ROWBIN_SHAPE_INFO_DTYPE INT64_C(0xff800)
#define ROWBIN_SHAPE_INFO_UNSIGNED INT64_C(0x800000)
#define ROWBIN_SHAPE_INFO_IGNORED INT64_C(0x3ffe200000) // extras, views and copying

// The dtype that the flags name. It has no bits if they describe no dense array of numbers.
static inline rowbin_dtype rowbin_shape_info_dtype(int64_t flags) {
    const rowbin_dtype none = {0, 0, 0};
    switch (flags & ~(ROWBIN_SHAPE_INFO_EMPTY | ROWBIN_SHAPE_INFO_IGNORED)) {
    case 0x800: return ROWBIN_BFLOAT16;
    case 0x1000: return ROWBIN_FLOAT16;
    case 0x2000: return ROWBIN_FLOAT32;
    case 0x4000: return ROWBIN_FLOAT64;
    case 0x8000: return ROWBIN_INT8;
    case 0x10000: return ROWBIN_INT16;
    case 0x20000: return ROWBIN_INT32;
    case 0x40000: return ROWBIN_INT64;
    case 0x80000: return ROWBIN_BOOL;
    case 0x8000 | ROWBIN_SHAPE_INFO_UNSIGNED: return ROWBIN_UINT8;
    case 0x10000 | ROWBIN_SHAPE_INFO_UNSIGNED: return ROWBIN_UINT16;
    case 0x20000 | ROWBIN_SHAPE_INFO_UNSIGNED: return ROWBIN_UINT32;
    case 0x40000 | ROWBIN_SHAPE_INFO_UNSIGNED: return ROWBIN_UINT64;
    default: return none;
    }
}

// For this header's own use.
#define ROWBIN_SHAPE_INFO_REQUIRE(condition, failure, ...)                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            if (error) {                                                                           \
                error->status = (failure);                                                         \
                snprintf(error->message, sizeof error->message, __VA_ARGS__);                      \
            }                                                                                      \
            return (failure);                                                                      \
        }                                                                                          \
    } while (0)

// `shape_info` is in host memory, and must outlive `array`, whose shape and strides point into it.
// The buffer does not say where the elements are: `data` is the first, a view's offset included,
// and `device` is whose memory that is. `error` may be NULL.
static inline rowbin_status rowbin_array_from_shape_info(const int64_t *shape_info, void *data,
                                                         rowbin_device device, rowbin_array *array,
                                                         rowbin_error *error) {
    ROWBIN_SHAPE_INFO_REQUIRE(shape_info && array, ROWBIN_BAD_ARGUMENT, "%s is NULL",
                              shape_info ? "array" : "shape_info");
    const int64_t rank = shape_info[0];
    ROWBIN_SHAPE_INFO_REQUIRE(
        rank >= 0 && rank <= ROWBIN_MAX_RANK, rank < 0 ? ROWBIN_BAD_ARGUMENT : ROWBIN_OVER_LIMIT,
        "shape_info[0] is %" PRId64 ", but a rank must be from 0 to %d", rank, ROWBIN_MAX_RANK);

    // Newer versions give rank 0 the room of rank 1.
    const int padded = rank == 0 && !(shape_info[1] & ROWBIN_SHAPE_INFO_DTYPE);
    const int64_t flags_at = padded ? 3 : 2 * rank + 1, flags = shape_info[flags_at];
    const rowbin_dtype dtype = rowbin_shape_info_dtype(flags);
    ROWBIN_SHAPE_INFO_REQUIRE(dtype.bits > 0, ROWBIN_BAD_TYPE,
                              "shape_info[%" PRId64 "] has flags 0x%" PRIx64
                              ", but must describe a dense array of bools, integers or floats",
                              flags_at, (uint64_t)flags);

    int has_elements = 1;
    for (int64_t word = 1; word <= rank; word++) {
        ROWBIN_SHAPE_INFO_REQUIRE(shape_info[word] >= 0, ROWBIN_BAD_ARGUMENT,
                                  "shape_info[%" PRId64 "] is %" PRId64
                                  ", but an extent cannot be negative",
                                  word, shape_info[word]);
        has_elements = has_elements && shape_info[word] > 0;
    }
    rowbin_array result = {
        data, device, (int32_t)rank, dtype, shape_info + 1, shape_info + 1 + rank, 0};
    if (has_elements && (flags & ROWBIN_SHAPE_INFO_EMPTY)) {
        static const int64_t zero = 0;
        result.ndim = 1;
        result.shape = result.strides = &zero;
    }
    *array = result;
    return ROWBIN_OK;
}

#undef ROWBIN_SHAPE_INFO_REQUIRE

#endif
