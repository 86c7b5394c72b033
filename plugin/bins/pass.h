// Passes over a feature matrix. Each bins it piece by piece, through scratch of bounded size.
#pragma once

#include "kernels/transform/transform.h"
#include "plugin/pieces.h"

// The caller sets `pieces` and `table` and zeroes the rest, which the call then holds.
typedef struct rb_passes {
    rb_pieces pieces;
    rb_bin_table table;

    rb_tally *tally;
    rb_entries room; // for the largest piece
    rb_mark *sorted_marks;
    int32_t *sorted_columns;
    rb_entries marked;     // the latest piece, which is kept if it is the only one
    int64_t marked_stored; // how many values its sparse rows store
} rb_passes;

// About how many values the input's sparse rows store, judged by an even sample of it. A small
// input is counted exactly.
rowbin_status rb_estimate_stored(rb_call *call, rb_passes *passes, int64_t *stored, bool *is_exact);

// Checks the input, counts the values that its sparse rows store, and writes its rows. Sparse rows
// that would take more than `room` values are left unwritten.
rowbin_status rb_write_rows(rb_call *call, rb_passes *passes, rb_destination to, int64_t room,
                            int64_t *stored);

// The same in steps, for dense rows from any number of dense inputs. Only the last step waits, so
// the host packs each piece while those before it go up and are binned.
rowbin_status rb_clear_tally(rb_call *call, rb_passes *passes);
rowbin_status rb_add_dense_rows(rb_call *call, rb_passes *passes, void *values, int value_bytes);
rowbin_status rb_read_stored(rb_call *call, const rb_passes *passes, int64_t *stored);
