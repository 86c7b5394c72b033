// The sampled rows, in pieces that the device can read. Input that it can read already is one piece
// and stays where it is. Host input for a GPU goes up in pieces of bounded size, and a sample that
// fits in one goes up only once.
#pragma once

#include "kernels/fit/sample.h"
#include "plugin/features.h"

typedef struct rb_pieces {
    const rb_features *x;
    const int32_t *rows; // in host memory; NULL means every row
    int64_t count;
    rb_sample whole; // its count is 0 until the device can read all of the sample
    // For uploads: scratch, and how much it holds.
    void *values, *columns;
    int64_t *row_ptr;
    int64_t most_values, most_rows;
    int64_t *packed_row_ptr; // [count + 1], in host memory: the sampled CSR rows back to back
} rb_pieces;

rowbin_status rb_pieces_open(rb_call *call, const rb_features *x, const int32_t *rows,
                             int64_t count, rb_pieces *pieces);

// The piece that starts at sampled row `first`, valid until the next. If dense, it has only the
// columns of `features`.
rowbin_status rb_piece_at(rb_call *call, rb_pieces *pieces, int64_t first, rb_range features,
                          rb_sample *piece);

// The caller's CSR entry that a position in the pieces' row_ptr stands for.
int64_t rb_entry_of(const rb_pieces *pieces, int64_t position);
