// Copying listed rows. Each pass reads the list once, so it may change under them.
#pragma once

#include "kernels/row_lists/row_lists.h"

typedef struct rb_take {
    rb_row_wise bins; // which have a row, unless the list is empty
    rb_vector rows;
    rb_fault *fault;
    // For sparse bins: where each row starts in the bins, and from 0 in the copy. [rows + 1] each.
    int64_t *sources, *starts;
    void *workspace;
} rb_take;

RB_INLINE int64_t rb_taken_row(const rb_take *take, int64_t i) {
    return rb_row_at(take->rows, i, take->bins.rows, take->fault);
}

// Notes where sparse row i comes from, and gives its length.
RB_INLINE int64_t rb_measure_row(const rb_take *take, int64_t i) {
    rb_range span = rb_row_span(&take->bins, rb_taken_row(take, i));
    take->sources[i] = span.begin;
    return span.end - span.begin;
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

// Fills `sources` and `starts`.
size_t rb_measuring_workspace_bytes(int64_t rows);
rowbin_status rb_measure_rows(rb_call *call, const rb_take *take);

// Writes all of `row_ptr`, and the values that fit in `room`.
rowbin_status rb_copy_sparse_rows(rb_call *call, const rb_take *take, int64_t room,
                                  rb_destination to);

rowbin_status rb_copy_dense_rows(rb_call *call, const rb_take *take, rb_destination to);

RB_END_C
