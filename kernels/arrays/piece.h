// Some rows of a dense or CSR matrix, where the device can read them. They may be the caller's own
// memory, which another thread can rewrite: what was checked in one reading may not hold in the
// next.
#pragma once

#include "kernels/arrays/matrix.h"

typedef struct rb_piece {
    int64_t first_row, count; // among all the rows that are walked
    const int32_t *rows;      // which rows of the arrays below; NULL means the first `count`
    bool is_csr;
    rb_matrix dense;
    rb_vector row_ptr, columns, values;
    int64_t first_entry; // the row_ptr value at which `columns` and `values` begin
} rb_piece;

RB_INLINE int64_t rb_piece_row(const rb_piece *piece, int64_t i) {
    return piece->rows ? piece->rows[i] : i;
}

// Where a row of the arrays starts: within `columns` and `values`, whatever row_ptr holds.
RB_INLINE int64_t rb_piece_row_start(const rb_piece *piece, int64_t row) {
    const int64_t first = piece->first_entry;
    return rb_clamp(rb_index_once(piece->row_ptr, row), first, first + piece->columns.length) -
           first;
}

// Where the piece's row `i` lies in `columns` and `values`.
RB_INLINE rb_range rb_piece_entries(const rb_piece *piece, int64_t i) {
    int64_t row = rb_piece_row(piece, i), begin = rb_piece_row_start(piece, row);
    rb_range entries = {begin, rb_max(rb_piece_row_start(piece, row + 1), begin)};
    return entries;
}
