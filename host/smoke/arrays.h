// Small arrays from literals, and comparisons with known answers.
#pragma once

#include "host/smoke/harness.h"

#define DTYPE(type)                                                                                \
    _Generic((type)0, uint8_t                                                                      \
             : ROWBIN_UINT8, uint16_t                                                              \
             : ROWBIN_UINT16, int32_t                                                              \
             : ROWBIN_INT32, int64_t                                                               \
             : ROWBIN_INT64, float                                                                 \
             : ROWBIN_FLOAT32, double                                                              \
             : ROWBIN_FLOAT64)

// A vector in host memory, or in the context's.
#define HOST(type, ...)                                                                            \
    host_vector(DTYPE(type), (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))
#define STORED(type, ...) stored(HOST(type, __VA_ARGS__))

const rowbin_array *host_vector(rowbin_dtype dtype, const void *elements, size_t bytes);
const rowbin_array *stored(const rowbin_array *vector);

// A vector in the context's memory that holds no answer yet.
const rowbin_array *blank(rowbin_dtype dtype, int64_t length);

#define SHAPED(vector, ...)                                                                        \
    shaped(vector, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__})
const rowbin_array *shaped(const rowbin_array *vector, int32_t rank, const int64_t *shape);

// The dtype and the elements, in memory order, must be just these.
#define EXPECT_ARRAY(array, type, ...) expect_array(#array, array, HOST(type, __VA_ARGS__))
void expect_array(const char *name, const rowbin_array *array, const rowbin_array *answer);

// The same for a bare pointer into host memory.
#define EXPECT_VALUES(pointer, type, ...) expect_values(#pointer, pointer, HOST(type, __VA_ARGS__))
void expect_values(const char *name, const void *values, const rowbin_array *answer);

const rowbin_array *named(const rowbin_state *state, const char *name);

// Scratch of just this size.
rowbin_scratch scratch_of(uint64_t bytes);
