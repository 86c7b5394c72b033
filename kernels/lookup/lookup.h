// Which bin a row has for a feature.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/arrays/row_wise.h"
#include "kernels/call/fault.h"

typedef struct rb_lookup {
    rb_row_wise bins;
    rb_vector rows;     // with NULL data, every row; its length is the lookup's either way
    rb_vector features; // with NULL data, `feature`
    int64_t feature;
    int32_t *out;
    int64_t out_stride;
    rb_fault *fault; // notes any row or feature that is out of range
} rb_lookup;

// The bin of `feature` in a sparse row, given the row's entries from that feature's first slot on.
RB_INLINE int32_t rb_leading_bin(const rb_row_wise *bins, rb_range rest, int64_t feature) {
    if (rest.begin < rest.end) {
        int64_t slot = rb_stored_value(bins, rest.begin);
        if (slot < bins->feature_offsets[feature + 1]) {
            return (int32_t)(slot - bins->feature_offsets[feature]);
        }
    }
    return rb_omitted_bin(bins, feature);
}

// The same for each feature in turn. Entries and features both ascend, so this needs no search.
RB_INLINE int32_t rb_next_bin(const rb_row_wise *bins, rb_range *rest, int64_t feature) {
    int32_t bin = rb_leading_bin(bins, *rest, feature);
    rest->begin += bin != rb_omitted_bin(bins, feature);
    return bin;
}

RB_INLINE int32_t rb_bin_of(const rb_row_wise *bins, int64_t row, int64_t feature) {
    if (!bins->row_ptr) {
        return (int32_t)rb_stored_value(bins, row * bins->features + feature);
    }
    rb_range rest = rb_row_span(bins, row);
    int64_t first_slot = bins->feature_offsets[feature];
    for (int64_t count = rest.end - rest.begin; count > 0; count /= 2) {
        bool below = rb_stored_value(bins, rest.begin + count / 2) < first_slot;
        rest.begin += below ? (count + 1) / 2 : 0;
    }
    return rb_leading_bin(bins, rest, feature);
}

RB_INLINE void rb_look_up_one(const rb_lookup *lookup, int64_t i) {
    int64_t row = lookup->rows.data ? rb_index_once(lookup->rows, i) : i;
    int64_t feature = lookup->features.data ? rb_index_once(lookup->features, i) : lookup->feature;
    if (row < 0 || row >= lookup->bins.rows || feature < 0 || feature >= lookup->bins.features) {
        rb_fault_note(lookup->fault, i);
        return;
    }
    lookup->out[i * lookup->out_stride] = rb_bin_of(&lookup->bins, row, feature);
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

rowbin_status rb_look_up(rb_call *call, const rb_lookup *lookup);

// Every feature of every row.
rowbin_status rb_look_up_all(rb_call *call, const rb_row_wise *bins, int32_t *out,
                             int64_t row_stride, int64_t feature_stride);

RB_END_C
