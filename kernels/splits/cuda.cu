#include "kernels/splits/cuda.cuh"

namespace {

__global__ void total_nodes(const __grid_constant__ rb_splitting job) {
    for (int64_t node = grid_thread(); node < job.nodes; node += grid_stride()) {
        rb_total_node(&job, node);
    }
}

__global__ void make_offers(const __grid_constant__ rb_splitting job) {
    const int64_t items = job.nodes * job.splitter.features;
    for (int64_t item = grid_thread(); item < items; item += grid_stride()) {
        rb_search search;
        rb_file_offer(&job, item,
                      rb_prepare_item(&job, item, &search)
                          ? search_on_gpu(search, rb_searcher(job.searchers, grid_thread()))
                          : rb_no_offer());
    }
}

__global__ void __launch_bounds__(BIDDERS) write_splits(const __grid_constant__ rb_splitting job) {
    const int64_t features = job.splitter.features;
    for (int64_t node = blockIdx.x; node < job.nodes; node += gridDim.x) {
        const rb_bid bid = best_bid_of_block(job.offers + node * features, features);
        if (threadIdx.x == 0) {
            rb_write_split(&job, node, bid, searcher_in_block(job.searchers));
        }
    }
}

} // namespace

int64_t rb_searcher_count(const rb_device *device, int64_t items, size_t bytes) {
    constexpr size_t MOST_BYTES = 64 << 20;
    const int64_t most = rb_min(device->multiprocessors * 1024, MOST_BYTES / bytes);
    return rb_round_up(rb_clamp(items * WARP, 1, most), SEARCHING_THREADS);
}

rowbin_status rb_find_splits(rb_call *call, const rb_splitting *job) {
    RB_TRY(launch(call, total_nodes, grid_for(call, job->nodes, WARP), *job));
    RB_TRY(launch(
        call, make_offers,
        grid_of_searchers(job->searchers, job->nodes * job->splitter.features, rb_alone()), *job));
    return launch(call, write_splits, grid_of_nodes(job->searchers, job->nodes), *job);
}
