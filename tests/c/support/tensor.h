// Arrays for tests. A tensor has guard bytes around and between its elements, and a mirror in host
// memory, which is what tests write and read. Tensors are remembered: see forget_all.
#pragma once

#include "tests/c/support/fixture.h"

typedef enum place { ON_HOST, IN_CONTEXT } place;

typedef struct tensor {
    rowbin_array array;
    int64_t shape[ROWBIN_MAX_RANK], strides[ROWBIN_MAX_RANK];
    int64_t count;
    uint8_t *mirror; // the whole allocation; the first element is at array.byte_offset
    size_t bytes;
} tensor;

extern const rowbin_dtype EVERY_DTYPE[13];

// Stands for a rank and a shape.
#define SHAPE(...) (int)COUNT(((int64_t[]){__VA_ARGS__})), ((const int64_t[]){__VA_ARGS__})

// Row-major and 64-byte aligned. Until they are set, elements hold the guard byte.
tensor *compact_tensor(place where, rowbin_dtype dtype, int rank, const int64_t *shape);
// `misalign` counts elements past a 64-byte boundary.
tensor *strided_tensor(place where, rowbin_dtype dtype, int rank, const int64_t *shape,
                       const int64_t *strides, int misalign);
// Axes in a random order in memory, some reversed or with gaps, at a random alignment.
tensor *scattered_tensor(place where, rowbin_dtype dtype, int rank, const int64_t *shape);

// Sets every element, in row-major order, and sends the tensor.
const rowbin_array *filled(tensor *t, const double *values);

#define VECTOR(where, dtype, ...)                                                                  \
    filled(compact_tensor(where, dtype, SHAPE(COUNT(((double[]){__VA_ARGS__})))),                  \
           (const double[]){__VA_ARGS__})

// Elements of the mirror, by logical row-major index. Numbers must fit an integer dtype, and are
// cut toward zero for the 16-bit floats.
void *element(const tensor *t, int64_t i);
double get(const tensor *t, int64_t i);
void set(tensor *t, int64_t i, double value);

// Copies the mirror to where the tensor lives, and gives the array to pass.
const rowbin_array *sent(tensor *t);
// Copies it back, and fails the test if a guard byte has changed.
tensor *fetched(tensor *t);

// A host copy of an array that rowbin made.
tensor *copy_of(const rowbin_array *array);
// Remembers an export, and gives its array.
const rowbin_array *kept(rowbin_export *exported);

bool same_dtype(rowbin_dtype a, rowbin_dtype b);

#define CHECK_ELEMENTS(t, ...)                                                                     \
    check_elements(__FILE__, __LINE__, t, COUNT(((double[]){__VA_ARGS__})),                        \
                   (const double[]){__VA_ARGS__})

void check_elements(const char *file, int line, const tensor *t, int64_t count,
                    const double *wanted);
