#include "kernels/backend/import.h"

enum { TASK_VALUES = 1 << 16 };

static void pack_elements(void *job, int64_t begin, int64_t end, int worker) {
    const rb_packing packing = *(const rb_packing *)job;
    int64_t row = begin / packing.from.columns, column = begin % packing.from.columns;
    for (int64_t i = begin; i < end; i++) {
        rb_pack_integer(&packing, row, column);
        if (++column == packing.from.columns) {
            column = 0;
            row++;
        }
    }
}

rowbin_status rb_pack_integers(rb_call *call, rb_packing packing) {
    rb_pool_run(call->device->pool, packing.from.rows * packing.from.columns, TASK_VALUES,
                pack_elements, &packing);
    return ROWBIN_OK;
}

typedef struct search {
    rb_row_wise bins;
    rb_fault *fault;
} search;

static void check_dense_rows(void *job, int64_t begin, int64_t end, int worker) {
    const search search = *(const struct search *)job;
    for (int64_t row = begin; row < end; row++) {
        for (int64_t feature = 0; feature < search.bins.features; feature++) {
            if (rb_is_bad_bin(&search.bins, row, feature)) {
                rb_fault_note(search.fault, row * search.bins.features + feature);
                return;
            }
        }
    }
}

static void check_sparse_rows(void *job, int64_t begin, int64_t end, int worker) {
    const search search = *(const struct search *)job;
    for (int64_t row = begin; row < end; row++) {
        rb_span span = rb_row_span(&search.bins, row);
        for (int64_t i = span.begin; i < span.end; i++) {
            if (rb_is_bad_slot(&search.bins, i, i == span.begin)) {
                rb_fault_note(search.fault, i);
                return;
            }
        }
    }
}

rowbin_status rb_find_bad_value(rb_call *call, rb_row_wise bins, rb_fault *fault) {
    rb_pool_run(call->device->pool, bins.rows,
                rb_rows_holding(TASK_VALUES, bins.rows, bins.value_count),
                bins.row_ptr ? check_sparse_rows : check_dense_rows, &(search){bins, fault});
    return ROWBIN_OK;
}
