// A caller's feature matrix, as fit and transform take it.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/call.h"

// Dense rows that lie in no matrix, and are made a piece at a time.
typedef struct rb_row_maker {
    // Writes `count` rows that are `step` apart, column by column, into the context's memory.
    rowbin_status (*make)(rb_call *call, struct rb_row_maker *self, int64_t first, int64_t step,
                          int64_t count, void *to);
} rb_row_maker;

typedef struct rb_features {
    int64_t rows, features;
    bool is_csr;
    rb_matrix dense;
    rb_vector row_ptr, columns, values; // CSR; all three on the host, or all on the device
    rb_row_maker *maker; // if not NULL, `dense` has no data, and its row stride is the step
} rb_features;

// Checks shapes, limits and the contents of row_ptr. Columns are for whoever reads them to check.
rowbin_status rb_read_features(rb_call *call, const rowbin_features *given, rb_features *features);

// Words the error for a CSR entry whose column is out of range, or else is repeated in its row.
rowbin_status rb_refuse_entry(rb_call *call, const rb_features *features, int64_t entry);
