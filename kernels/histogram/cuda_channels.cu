#include "kernels/histogram/histogram.h"

#include "kernels/device/launch.cuh"

static __global__ void copy_rows(rb_matrix from, float *to) {
    for (int64_t row = grid_thread(); row < from.rows; row += grid_stride()) {
        to[row] = rb_channel_value(from, row, 0);
    }
}

rowbin_status rb_copy_channel(rb_call *call, rb_matrix from, float *to) {
    return launch(call, copy_rows, grid_for(call, from.rows), from, to);
}
