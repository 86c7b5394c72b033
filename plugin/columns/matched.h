// A batch as the matrix that a binner expects: its columns in the binner's order, and its values
// as the binner's categories.
#pragma once

#include "plugin/columns/batches.h"
#include "plugin/columns/lexicon.h"
#include "plugin/features.h"

typedef struct rb_matched {
    rb_row_maker maker;
    rb_features x; // the present batch, whose rows `maker` makes
    const rowbin_binner *binner;
    const rb_lexicon *lexicon;
    rb_batches *batches;
    rb_arrow_column *columns;
    int32_t **memories;   // of each feature's dictionary
    int64_t counted_rows; // a batch may be read more than once, but its values count once
} rb_matched;

// Opens the caller's batches, and clears the caller's counts.
rowbin_status rb_open_matched(rb_call *call, const rowbin_binner *binner,
                              const rowbin_columns *given, rb_matched *matched);

// Readies `x` for the present batch, with scratch that the call holds.
rowbin_status rb_match_batch(rb_call *call, rb_matched *matched);

// All of the batch as float64 in host memory, with columns that begin `stride` apart.
rowbin_status rb_write_matched(rb_call *call, rb_matched *matched, double *to, int64_t stride);
