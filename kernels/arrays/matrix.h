// Checked input of rank 1 and 2, as kernels take it. Strides are in elements.
#pragma once

#include "kernels/arrays/dtype.h"

typedef struct rb_vector {
    const void *data;
    rb_dtype dtype;
    bool needs_upload; // host memory that the device cannot read; never so in a kernel's argument
    int64_t length, stride;
} rb_vector;

typedef struct rb_matrix {
    const void *data;
    rb_dtype dtype;
    bool needs_upload;
    int64_t rows, columns, row_stride, column_stride;
} rb_matrix;

// Compact elements in the context's memory.
RB_INLINE rb_vector rb_vector_of(const void *data, rb_dtype dtype, int64_t length) {
    rb_vector vector = {data, dtype, false, length, 1};
    return vector;
}

RB_INLINE int64_t rb_vector_integer(rb_vector vector, int64_t i) {
    return rb_load_integer(vector.data, vector.dtype, i * vector.stride);
}

// For row lists, offsets and node ids, which are int32 or int64.
RB_INLINE int64_t rb_vector_index(rb_vector vector, int64_t i) {
    return vector.dtype == RB_INT32 ? ((const int32_t *)vector.data)[i * vector.stride]
                                    : ((const int64_t *)vector.data)[i * vector.stride];
}

// The same from memory that may be rewritten, for an index that is checked and then used: the
// compiler cannot load it a second time.
RB_INLINE int64_t rb_index_once(rb_vector vector, int64_t i) {
    int64_t index = rb_vector_index(vector, i);
#ifndef __CUDA_ARCH__
    __asm__("" : "+r"(index));
#endif
    return index;
}

RB_INLINE double rb_vector_real(rb_vector vector, int64_t i) {
    return rb_load_real(vector.data, vector.dtype, i * vector.stride);
}

RB_INLINE int64_t rb_matrix_offset(rb_matrix matrix, int64_t row, int64_t column) {
    return row * matrix.row_stride + column * matrix.column_stride;
}

RB_INLINE double rb_matrix_real(rb_matrix matrix, int64_t row, int64_t column) {
    return rb_load_real(matrix.data, matrix.dtype, rb_matrix_offset(matrix, row, column));
}

// Up to `count` elements, starting at `first`.
RB_INLINE rb_vector rb_vector_slice(rb_vector vector, int64_t first, int64_t count) {
    if (first > 0) {
        vector.data =
            (const char *)vector.data + first * vector.stride * rb_dtype_bytes(vector.dtype);
    }
    vector.length = rb_min(count, vector.length - first);
    return vector;
}

// Up to `count` rows, starting at `first`.
RB_INLINE rb_matrix rb_matrix_slice(rb_matrix matrix, int64_t first, int64_t count) {
    if (first > 0) {
        matrix.data =
            (const char *)matrix.data + first * matrix.row_stride * rb_dtype_bytes(matrix.dtype);
    }
    matrix.rows = rb_min(count, matrix.rows - first);
    return matrix;
}

RB_INLINE rb_matrix rb_matrix_transpose(rb_matrix m) {
    rb_matrix turned = {m.data, m.dtype,         m.needs_upload, m.columns,
                        m.rows, m.column_stride, m.row_stride};
    return turned;
}

RB_INLINE rb_vector rb_matrix_column(rb_matrix m, int64_t column) {
    rb_vector vector = {rb_matrix_slice(rb_matrix_transpose(m), column, 1).data, m.dtype,
                        m.needs_upload, m.rows, m.row_stride};
    return vector;
}

RB_INLINE rb_matrix rb_vector_as_column(rb_vector v) {
    rb_matrix matrix = {v.data, v.dtype, v.needs_upload, v.length, 1, v.stride, 1};
    return matrix;
}
