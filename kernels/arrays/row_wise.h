// Binned rows, as kernels read them. abi/rowbin.h describes the two layouts.
#pragma once

#include "kernels/arrays/dtype.h"

// Borrowed bins are never validated, so a compute kernel may trust the sizes here but must keep
// whatever it reads from the arrays within bounds.
typedef struct rb_row_wise {
    const void *values;
    const void *row_ptr; // NULL if dense
    const int32_t *feature_offsets;
    const int32_t *omitted_bins; // may be NULL in borrowed bins: see rb_omitted_bin
    int value_bytes, row_ptr_bytes;
    int64_t value_count, rows, features, slots, max_bins;
} rb_row_wise;

// Where a sparse row's entries lie in `values`.
RB_INLINE rb_range rb_row_span(const rb_row_wise *bins, int64_t row) {
    int64_t begin = (int64_t)rb_load_bits(bins->row_ptr, bins->row_ptr_bytes, row);
    int64_t end = (int64_t)rb_load_bits(bins->row_ptr, bins->row_ptr_bytes, row + 1);
    begin = rb_clamp(begin, 0, bins->value_count);
    rb_range span = {begin, rb_clamp(end, begin, bins->value_count)};
    return span;
}

// The feature that owns a slot: the last whose offset is not above it. There must be a feature.
RB_INLINE int64_t rb_feature_of_slot(const rb_row_wise *bins, int64_t slot) {
    int64_t feature = 0;
    for (int64_t left = bins->features; left > 1; left -= left / 2) {
        feature += left / 2 & -(int64_t)(bins->feature_offsets[feature + left / 2] <= slot);
    }
    return feature;
}

RB_INLINE int64_t rb_bin_count(const rb_row_wise *bins, int64_t feature) {
    return (int64_t)bins->feature_offsets[feature + 1] - bins->feature_offsets[feature];
}

// -1 if an absent entry counts nowhere.
RB_INLINE int32_t rb_omitted_bin(const rb_row_wise *bins, int64_t feature) {
    return bins->omitted_bins ? bins->omitted_bins[feature] : -1;
}

RB_INLINE int64_t rb_stored_value(const rb_row_wise *bins, int64_t i) {
    return (int64_t)rb_load_bits(bins->values, bins->value_bytes, i);
}

// Where the next rows go in bins that are being made.
typedef struct rb_destination {
    void *values;
    void *row_ptr; // NULL if dense
    int value_bytes, row_ptr_bytes;
    int64_t rows_before, values_before;
} rb_destination;

// Both count from the first of the next rows.
RB_INLINE void rb_put_value(const rb_destination *to, int64_t i, int64_t value) {
    rb_store_bits(to->values, to->value_bytes, to->values_before + i, value);
}

RB_INLINE void rb_put_row_start(const rb_destination *to, int64_t row, int64_t start) {
    rb_store_bits(to->row_ptr, to->row_ptr_bytes, to->rows_before + row, to->values_before + start);
}

// How many rows hold about `wanted` values, if `rows` of them hold `values`. At least 1.
RB_INLINE int64_t rb_rows_holding(int64_t wanted, int64_t rows, int64_t values) {
    return rb_max(wanted / (values / rb_max(rows, 1) + 1), 1);
}
