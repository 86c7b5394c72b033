// Bins from the rows of others, whatever their layouts and widths.
#pragma once

#include "plugin/bins/bins.h"
#include "plugin/bins/layout.h"

typedef struct rb_bins_part {
    rowbin_bins *bins;
    int64_t stored; // how many values its rows have if they are sparse
    bool is_spent;  // then it is destroyed, and `bins` cleared, as soon as it has been copied
} rb_bins_part;

// The parts have the same features. A lone part that needs no change lends the draft its buffers.
rowbin_status rb_concatenate(rb_call *call, rb_bins_part *parts, int64_t count, rb_request wanted,
                             rowbin_bins *draft);
