// What makes an imported value bad.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/arrays/row_wise.h"
#include "kernels/call/fault.h"

// Integers on their way to a compact array of another width.
typedef struct rb_packing {
    rb_matrix from;
    int64_t low, high; // inclusive
    void *to;
    int bytes;
    int64_t first; // where `from` begins in `to`
    rb_fault *fault;
} rb_packing;

RB_INLINE void rb_pack_integer(const rb_packing *packing, int64_t row, int64_t column) {
    const rb_matrix from = packing->from;
    int64_t value = rb_load_integer(from.data, from.dtype, rb_matrix_offset(from, row, column));
    int64_t position = packing->first + row * from.columns + column;
    if (value < packing->low || value > packing->high) {
        rb_fault_note(packing->fault, position);
    }
    rb_store_bits(packing->to, packing->bytes, position, value);
}

RB_INLINE bool rb_is_bad_bin(const rb_row_wise *bins, int64_t row, int64_t feature) {
    return rb_stored_value(bins, row * bins->features + feature) >= rb_bin_count(bins, feature);
}

// Whether a sparse value is its feature's omitted bin, or its feature does not come after that of
// the value before it in its row.
RB_INLINE bool rb_is_bad_slot(const rb_row_wise *bins, int64_t i, int64_t feature,
                              bool starts_row) {
    int64_t first_slot = bins->feature_offsets[feature];
    return rb_stored_value(bins, i) - first_slot == bins->omitted_bins[feature] ||
           (!starts_row && rb_stored_value(bins, i - 1) >= first_slot);
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

// Packs every element, and notes the position of each that is out of range.
rowbin_status rb_pack_integers(rb_call *call, rb_packing packing);

// Notes the position of each bad bin or slot. The other arrays are valid, and there is a feature.
rowbin_status rb_find_bad_value(rb_call *call, rb_row_wise bins, rb_fault *fault);

RB_END_C
