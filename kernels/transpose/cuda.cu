#include "kernels/transpose/transpose.h"

#include "kernels/device/launch.cuh"

// A thread takes a row. Writes coalesce, and the cache keeps a warp's rows between its reads.
static __global__ void copy_rows(rb_row_wise bins, void *columns) {
    for (int64_t row = grid_thread(); row < bins.rows; row += grid_stride()) {
        for (int64_t feature = 0; feature < bins.features; feature++) {
            rb_store_bits(columns, bins.value_bytes, feature * bins.rows + row,
                          rb_stored_value(&bins, row * bins.features + feature));
        }
    }
}

rowbin_status rb_transpose(rb_call *call, const rb_row_wise *bins, void *columns) {
    return launch(call, copy_rows, grid_for(call, bins->rows), *bins, columns);
}
