// A histogram call once its arguments have been checked: what to add up, and in what memory.
#pragma once

#include "kernels/histogram/histogram.h"
#include "plugin/view.h"

// Byte offsets into the call's scratch.
typedef struct rb_histogram_scratch {
    size_t bound, rows, offsets, workspace, totals, sums, end;
} rb_histogram_scratch;

typedef struct rb_histogram_plan {
    rowbin_histogram_args args;
    rb_histogram histogram; // less whatever lives in scratch
    rb_view values, out;
    rb_vector node_ids;
    bool sums_in_out; // the output is laid out as the sums are, so they need no scratch
    rb_histogram_scratch scratch;
} rb_histogram_plan;

// With `layout_only`, the arrays' addresses and devices are neither read nor set.
rowbin_status rb_plan_histogram(rb_call *call, const rb_row_wise *bins,
                                const rowbin_histogram_args *given, bool layout_only,
                                rb_histogram_plan *plan);

// Float32 [rows, channels] or [rows], within the limits.
rowbin_status rb_require_values(const rb_view *values, rowbin_error *error);
