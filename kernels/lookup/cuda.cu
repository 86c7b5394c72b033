#include "kernels/lookup/lookup.h"

#include "kernels/device/launch.cuh"

static __global__ void look_up(rb_lookup lookup) {
    for (int64_t i = grid_thread(); i < lookup.rows.length; i += grid_stride()) {
        rb_look_up_one(&lookup, i);
    }
}

static __global__ void look_up_all(rb_row_wise bins, int32_t *out, int64_t row_stride,
                                   int64_t feature_stride) {
    for (int64_t i = grid_thread(); i < bins.rows * bins.features; i += grid_stride()) {
        int64_t row = i / bins.features, feature = i % bins.features;
        out[row * row_stride + feature * feature_stride] = rb_bin_of(&bins, row, feature);
    }
}

rowbin_status rb_look_up(rb_call *call, const rb_lookup *lookup) {
    return launch(call, look_up, grid_for(call, lookup->rows.length), *lookup);
}

rowbin_status rb_look_up_all(rb_call *call, const rb_row_wise *bins, int32_t *out,
                             int64_t row_stride, int64_t feature_stride) {
    return launch(call, look_up_all, grid_for(call, bins->rows * bins->features), *bins, out,
                  row_stride, feature_stride);
}
