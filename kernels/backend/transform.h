// The backend interface: binning a piece of the input, and placing it in rows.
#pragma once

#include "kernels/common/transform.h"

RB_BEGIN_C

// Writes compact rows: bin ids if `bytes` is 1 or 2, and marks if it is 4.
rowbin_status rb_bin_matrix(rb_call *call, rb_bin_table table, rb_matrix x, void *out, int bytes,
                            rb_tally *tally);

// Marks CSR entries, and notes each whose column is out of range.
rowbin_status rb_mark_entries(rb_call *call, rb_bin_table table, rb_entries entries,
                              rb_vector values, rb_tally *tally);

// Copies columns and marks with each row sorted, and notes each entry that repeats the column of
// an earlier one in its row.
rowbin_status rb_sort_entries(rb_call *call, rb_bin_table table, rb_entries entries,
                              int32_t *columns, rb_mark *marks, rb_fault *fault);

// Both take sorted rows. The dense layout takes only CSR.
rowbin_status rb_place_sparse(rb_call *call, rb_bin_table table, rb_entries entries,
                              rb_destination to);
rowbin_status rb_place_dense(rb_call *call, rb_bin_table table, rb_entries entries,
                             rb_destination to);

RB_END_C
