// The bins object.
#pragma once

#include "kernels/common/row_wise.h"
#include "plugin/buffer.h"

struct rowbin_bins {
    rowbin_context *context;
    rb_row_wise data;
    // What keeps `data` alive; all NULL in borrowed bins.
    rb_buffer *values, *row_ptr, *feature_offsets, *omitted_bins;
};
