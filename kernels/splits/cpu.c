#include "kernels/splits/cpu.h"

int64_t rb_searcher_count(const rb_device *device, int64_t items, size_t bytes) {
    return rb_pool_threads(device->pool);
}

static void total_nodes(void *job, int64_t begin, int64_t end, int worker) {
    for (int64_t node = begin; node < end; node++) {
        rb_total_node(job, node);
    }
}

static void write_splits(void *splitting, int64_t begin, int64_t end, int worker) {
    const rb_splitting *job = splitting;
    const int64_t features = job->splitter.features;
    for (int64_t node = begin; node < end; node++) {
        rb_write_split(job, node, rb_best_bid(job->offers + node * features, features, 0, 1),
                       rb_searcher(job->searchers, worker));
    }
}

rowbin_status rb_find_splits(rb_call *call, const rb_splitting *job) {
    const int64_t features = job->splitter.features, grain = rb_features_per_task(&job->splitter);
    const int64_t nodes_per_task = rb_ceil_div(64 * grain, features);
    RB_TRY(rb_parallel(call, job->nodes, nodes_per_task, total_nodes, (void *)job));
    RB_TRY(rb_parallel(call, job->nodes * features, grain, RB_PICK_ISA(call, rb_make_offers),
                       (void *)job));
    return rb_parallel(call, job->nodes, nodes_per_task, write_splits, (void *)job);
}
