#include "kernels/ndcg/cuda.cuh"
#include "kernels/ndcg/ndcg.h"

namespace {

__global__ void lay_out(const __grid_constant__ rb_ranked ranked) {
    for (int64_t place = grid_thread(); place < ranked.labels.length; place += grid_stride()) {
        rb_lay_out_place(&ranked, place);
    }
}

__global__ void find_infinite(rb_vector vector, int64_t first, rb_fault *fault) {
    for (int64_t i = grid_thread(); i < vector.length; i += grid_stride()) {
        if (!isfinite(rb_vector_real(vector, i))) {
            rb_fault_note(fault, first + i);
            return;
        }
    }
}

// A lane takes a cutoff.
__global__ void find_ndcg(const __grid_constant__ rb_ranked ranked,
                          const __grid_constant__ rb_cutoffs cutoffs) {
    for (int64_t query = grid_warp(); query < ranked.sort.segments; query += grid_warps()) {
        const int32_t *counts = count_levels(ranked, rb_rows_of(&ranked.sort, query));
        if (lane_id() < cutoffs.out.columns) {
            rb_put_ndcg(&ranked, &cutoffs, query, counts, lane_id());
        }
    }
}

// A block of one warp takes a cutoff.
__global__ void average(const __grid_constant__ rb_cutoffs cutoffs) {
    double sum = 0, weights = 0;
    for (int64_t query = lane_id(); query < cutoffs.out.rows; query += WARP) {
        rb_weigh_ndcg(&cutoffs, query, blockIdx.x, &sum, &weights);
    }
    sum = add_lanes(sum);
    weights = add_lanes(weights);
    if (lane_id() == 0) {
        rb_put_mean(&cutoffs, blockIdx.x, sum, weights);
    }
}

} // namespace

rowbin_status rb_lay_out_places(rb_call *call, const rb_ranked *ranked) {
    return launch(call, lay_out, grid_for(call, ranked->labels.length), *ranked);
}

rowbin_status rb_find_infinite(rb_call *call, rb_vector vector, int64_t first, rb_fault *fault) {
    return launch(call, find_infinite, grid_for(call, vector.length), vector, first, fault);
}

rowbin_status rb_find_ndcg(rb_call *call, const rb_ranked *ranked, const rb_cutoffs *cutoffs) {
    return launch(call, find_ndcg, grid_of_warps(call, ranked->sort.segments), *ranked, *cutoffs);
}

rowbin_status rb_average_ndcg(rb_call *call, const rb_cutoffs *cutoffs) {
    return launch(call, average, {cutoffs->out.columns, WARP}, *cutoffs);
}
