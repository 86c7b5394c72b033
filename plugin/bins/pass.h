// Passes over a feature matrix. Each bins it piece by piece, through scratch of bounded size.
#pragma once

#include "kernels/common/transform.h"
#include "plugin/features.h"
#include "plugin/feed.h"

// The caller sets `x` and `table` and zeroes the rest, which the call then holds.
typedef struct rb_passes {
    rb_features x;
    rb_bin_table table;

    rb_feed row_ptr_feed, columns_feed, values_feed;
    rb_tally *tally;
    rb_mark *marks, *sorted_marks;
    int32_t *sorted_columns;
    rb_entries piece;     // the latest to be marked, which is kept if it is the only one
    int64_t piece_stored; // how many values its sparse rows store
} rb_passes;

// Checks the input, and counts the values that its sparse rows store. Writes its rows too, unless
// `to` is NULL.
rowbin_status rb_run_pass(rb_call *call, rb_passes *passes, const rb_destination *to,
                          int64_t *stored);
