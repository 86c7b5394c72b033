// Walking the rows of an input in pieces that the device can read. What it can read already is used
// where it is. Host input for a GPU goes up in pieces of bounded size, through the same scratch:
//
//     rb_pieces pieces = rb_pieces_of_matrix(x);
//     while (rb_next_piece(call, &pieces)) {
//         ... pieces.piece, which is valid until the next
//     }
//     RB_TRY(pieces.status);
//
// After its end a walk can be made again, and an input that fits in one piece goes up only once.
#pragma once

#include "kernels/arrays/piece.h"
#include "plugin/features.h"

typedef struct rb_room {
    void *data;
    int64_t bytes;
} rb_room;

typedef struct rb_pieces {
    rb_features x;
    // These may be set before the first walk, and the last two before any.
    const int32_t *rows;  // in host memory: the rows to walk; NULL means every row
    int64_t count;        // of rows to walk
    int overlap;          // how many of the next piece's rows a dense piece has too
    rb_range columns;     // that a dense piece has
    int64_t most_entries; // in a piece of unlisted rows, unless one row has more; 0 means any

    rb_piece piece;
    rowbin_status status;

    // The walk's own. Unless a room is lent to it, it takes scratch as needed, which the call
    // holds.
    int64_t next_row;
    int64_t piece_bytes; // of an upload, if not the device's
    rb_piece whole;      // its count is 0 until one piece has held everything
    rb_room row_ptr_room, columns_room, values_room;
    int64_t *packed_row_ptr; // in host memory: the piece's listed CSR rows, back to back
} rb_pieces;

rb_pieces rb_pieces_of(rb_features x);
rb_pieces rb_pieces_of_matrix(rb_matrix x);

// For rows that will be walked many times, before the first. If the device has ample room for them,
// they go up as one piece, and so only once.
rowbin_status rb_prefer_one_piece(rb_call *call, rb_pieces *pieces);

// The most in a piece of rows that a maker makes, unless one row has more.
int64_t rb_made_piece_bytes(const rb_call *call);

// False at the end, or on a failure, which is left in `status`. A CSR row that is longer than any
// valid one may be cut short, but then still shows a column that is repeated or out of range.
bool rb_next_piece(rb_call *call, rb_pieces *pieces);

// rb_refuse_entry for a position in the present piece's `columns`.
rowbin_status rb_refuse_piece_entry(rb_call *call, const rb_pieces *pieces, int64_t position);
