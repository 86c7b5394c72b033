// The bins object. One is drafted on the stack, from buffers that the call holds, and published
// once it is whole.
#pragma once

#include "kernels/arrays/row_wise.h"
#include "plugin/bins/transposed.h"

struct rowbin_bins {
    rowbin_context *context;
    rb_row_wise data;
    // What keeps `data` alive; all NULL in borrowed bins.
    rb_buffer *values, *row_ptr, *feature_offsets, *omitted_bins;
    const char *null_array; // a borrowed array whose data is NULL, so that only sizes can be asked
    rb_transposed *transposed;
};

// For a compute call: refuses NULL, and bins that were borrowed without their data.
rowbin_status rb_require_readable(const rowbin_bins *bins, rowbin_error *error);
// For any other: refuses NULL, and borrowed bins.
rowbin_status rb_require_owned(const rowbin_bins *bins, rowbin_error *error);

// The narrowest widths that fit.
int rb_least_value_bytes(const rb_row_wise *data, bool is_sparse);
int rb_least_row_ptr_bytes(int64_t value_count);

// Gives a draft its features, from valid int32 in host memory. On the CPU it shares the buffers.
rowbin_status rb_draft_features(rb_call *call, rowbin_bins *draft, rb_buffer *feature_offsets,
                                rb_buffer *omitted_bins);

// Makes room for the rows, values and widths that the draft's `data` states.
rowbin_status rb_draft_rows(rb_call *call, rowbin_bins *draft, rb_destination *destination);

rowbin_status rb_publish_bins(const rowbin_context *context, const rowbin_bins *draft,
                              rowbin_bins **bins, rowbin_error *error);
