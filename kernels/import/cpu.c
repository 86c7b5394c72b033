#include "kernels/import/import.h"

enum { TASK_VALUES = 1 << 16 };

RB_INLINE void pack_as(rb_packing packing, rb_dtype dtype, int bytes, int64_t begin, int64_t end) {
    packing.from.dtype = dtype;
    packing.bytes = bytes;
    const int64_t columns = packing.from.columns;
    for (int64_t row = begin / columns; row * columns < end; row++) {
        int64_t past = rb_min(end - row * columns, columns);
        for (int64_t column = rb_max(begin - row * columns, 0); column < past; column++) {
            rb_pack_integer(&packing, row, column);
        }
    }
}

// A saved state, whose values keep their unsigned type, has loops of its own.
static void pack_elements(void *job, int64_t begin, int64_t end, int worker) {
    rb_packing packing = *(const rb_packing *)job;
    if (packing.from.columns == 1) {
        packing.from = rb_matrix_transpose(packing.from);
    }
    switch (packing.from.dtype == rb_unsigned_dtype(packing.bytes) ? packing.bytes : 0) {
    case 1: pack_as(packing, RB_UINT8, 1, begin, end); break;
    case 2: pack_as(packing, RB_UINT16, 2, begin, end); break;
    case 4: pack_as(packing, RB_UINT32, 4, begin, end); break;
    default: pack_as(packing, packing.from.dtype, packing.bytes, begin, end); break;
    }
}

rowbin_status rb_pack_integers(rb_call *call, rb_packing packing) {
    return rb_parallel(call, packing.from.rows * packing.from.columns, TASK_VALUES, pack_elements,
                       &packing);
}

typedef struct search {
    rb_row_wise bins;
    rb_fault *fault;
    // Sparse only: the feature of every slot that is a multiple of 2^shift, to shorten searches.
    int32_t *landmarks;
    int shift;
} search;

RB_INLINE void check_dense_as(search search, int bytes, int64_t begin, int64_t end) {
    search.bins.value_bytes = bytes;
    for (int64_t row = begin; row < end; row++) {
        for (int64_t feature = 0; feature < search.bins.features; feature++) {
            if (rb_is_bad_bin(&search.bins, row, feature)) {
                rb_fault_note(search.fault, row * search.bins.features + feature);
                return;
            }
        }
    }
}

static void check_dense_rows(void *job, int64_t begin, int64_t end, int worker) {
    const search *search = job;
    if (search->bins.value_bytes == 1) {
        check_dense_as(*search, 1, begin, end);
    } else {
        check_dense_as(*search, 2, begin, end);
    }
}

RB_INLINE int64_t feature_of(const search *search, int64_t slot) {
    const int32_t *near = search->landmarks + (rb_min(slot, search->bins.slots) >> search->shift);
    rb_row_wise between = {.feature_offsets = search->bins.feature_offsets + near[0],
                           .features = near[1] - near[0] + 1};
    return near[0] + rb_feature_of_slot(&between, slot);
}

static void find_landmarks(void *job, int64_t begin, int64_t end, int worker) {
    const search *search = job;
    for (int64_t i = begin; i < end; i++) {
        search->landmarks[i] = (int32_t)rb_feature_of_slot(&search->bins, i << search->shift);
    }
}

static rowbin_status set_landmarks(rb_call *call, search *search) {
    const rb_row_wise *bins = &search->bins;
    while (bins->slots >> search->shift > rb_min(bins->features, bins->value_count)) {
        search->shift++;
    }
    int64_t count = (bins->slots >> search->shift) + 2;
    RB_TRY(RB_SCRATCH(call, count, &search->landmarks));
    return rb_parallel(call, count, TASK_VALUES, find_landmarks, search);
}

static void check_sparse_rows(void *job, int64_t begin, int64_t end, int worker) {
    const search search = *(const struct search *)job;
    for (int64_t row = begin; row < end; row++) {
        rb_range span = rb_row_span(&search.bins, row);
        for (int64_t i = span.begin; i < span.end; i++) {
            int64_t feature = feature_of(&search, rb_stored_value(&search.bins, i));
            if (rb_is_bad_slot(&search.bins, i, feature, i == span.begin)) {
                rb_fault_note(search.fault, i);
                return;
            }
        }
    }
}

rowbin_status rb_find_bad_value(rb_call *call, rb_row_wise bins, rb_fault *fault) {
    search job = {.bins = bins, .fault = fault};
    if (bins.row_ptr) {
        RB_TRY(set_landmarks(call, &job));
    }
    return rb_parallel(call, bins.rows, rb_rows_holding(TASK_VALUES, bins.rows, bins.value_count),
                       bins.row_ptr ? check_sparse_rows : check_dense_rows, &job);
}
