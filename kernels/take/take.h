// The backend interface: copying listed rows. There is at least one, and all are in range.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/arrays/row_wise.h"
#include "kernels/call/call.h"

RB_BEGIN_C

// Fills `starts` [rows.length + 1] with where each sparse row would start, from 0, in a copy.
rowbin_status rb_measure_rows(rb_call *call, rb_row_wise bins, rb_vector rows, int64_t *starts);

// `count` is the last of `starts`.
rowbin_status rb_copy_sparse_rows(rb_call *call, rb_row_wise bins, rb_vector rows,
                                  const int64_t *starts, int64_t count, rb_destination to);

rowbin_status rb_copy_dense_rows(rb_call *call, rb_row_wise bins, rb_vector rows,
                                 rb_destination to);

RB_END_C
