#include "kernels/metadata/metadata.h"

#include "kernels/arrays/convert.h"
#include "kernels/device/launch.cuh"

// A thread a row, so that the column-major stores are coalesced.
static __global__ void convert(rb_conversion c) {
    for (int64_t i = grid_thread(); i < c.source.rows; i += grid_stride()) {
        int64_t row = c.first_row + i;
        for (int64_t column = 0; column < c.source.columns; column++) {
            if (!rb_convert_element(c.source.data, c.source.dtype,
                                    rb_matrix_offset(c.source, i, column), c.out, c.stored,
                                    column * c.out_rows + row)) {
                rb_fault_note(c.fault, row * c.source.columns + column);
                return;
            }
        }
    }
}

rowbin_status rb_convert(rb_call *call, rb_conversion conversion) {
    return launch(call, convert, grid_for(call, conversion.source.rows), conversion);
}

// A warp a query. It loads together, but adds in row order to round exactly as the CPU does.
static __global__ void average_queries(rb_query_means means) {
    for (int64_t query = grid_thread() / WARP; query < means.queries;
         query += grid_stride() / WARP) {
        int64_t first = means.boundaries[query], past = means.boundaries[query + 1];
        double sum = 0;
        for (int64_t row = first; row < past; row += WARP) {
            float mine = row + lane_id() < past ? means.weight[row + lane_id()] : 0.0f;
#pragma unroll
            for (int lane = 0; lane < WARP; lane++) {
                sum += __shfl_sync(ALL_LANES, mine, lane);
            }
        }
        if (lane_id() == 0) {
            means.out[query] = rb_mean_weight(sum, past - first);
        }
    }
}

rowbin_status rb_average_queries(rb_call *call, rb_query_means means) {
    return launch(call, average_queries, grid_for(call, means.queries * WARP), means);
}
