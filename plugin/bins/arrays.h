// A caller's row-wise arrays, as import and borrow take them.
#pragma once

#include "plugin/view.h"

typedef struct rb_row_wise_views {
    rowbin_row_wise_arrays given;
    rb_view values, row_ptr, feature_offsets, omitted_bins; // those that are given
    int64_t rows, features;
} rb_row_wise_views;

typedef rowbin_status rb_viewer(rb_call *call, const rowbin_array *array, const char *name,
                                rb_view *view);

// Checks that they are integers whose shapes agree and are within the limits.
rowbin_status rb_read_row_wise(rb_call *call, const rowbin_row_wise_arrays *arrays, rb_viewer *view,
                               rb_row_wise_views *views);
