// The choice of layout and widths for new bins.
#pragma once

#include "kernels/arrays/row_wise.h"
#include "kernels/call/error.h"

// What the caller asks for. A width of 0 is left to us.
typedef struct rb_request {
    int32_t layout;
    int value_bytes, row_ptr_bytes;
} rb_request;

rowbin_status rb_read_request(const rowbin_transform_options *given, rb_request *wanted,
                              rowbin_error *error);

// Refuses values that are too narrow, unless the choice is ours and the dense layout fits them.
rowbin_status rb_fit_value_width(const rb_row_wise *data, rb_request *wanted, rowbin_error *error);
rowbin_status rb_check_row_ptr_width(rb_request wanted, int64_t stored, rowbin_error *error);

// The layout and widths for rows that store this many values if they are sparse.
rb_row_wise rb_plan_layout(rb_row_wise data, rb_request wanted, int64_t stored);

int64_t rb_bytes_of(rb_row_wise data);
