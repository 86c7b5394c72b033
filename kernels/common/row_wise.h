// Binned rows, as kernels read them. abi/rowbin.h describes the two layouts.
#pragma once

#include "kernels/common/dtype.h"

// Borrowed bins are never validated, so a compute kernel may trust the sizes here but must keep
// whatever it reads from the arrays within bounds.
typedef struct rb_row_wise {
    const void *values;
    const void *row_ptr; // NULL if dense
    const int32_t *feature_offsets, *omitted_bins;
    int value_bytes, row_ptr_bytes;
    int64_t value_count, rows, features, slots, max_bins;
} rb_row_wise;

typedef struct rb_span {
    int64_t begin, end;
} rb_span;

// Where a sparse row's entries lie in `values`.
RB_INLINE rb_span rb_row_span(const rb_row_wise *bins, int64_t row) {
    int64_t begin = (int64_t)rb_load_bits(bins->row_ptr, bins->row_ptr_bytes, row);
    int64_t end = (int64_t)rb_load_bits(bins->row_ptr, bins->row_ptr_bytes, row + 1);
    begin = rb_clamp(begin, 0, bins->value_count);
    rb_span span = {begin, rb_clamp(end, begin, bins->value_count)};
    return span;
}
