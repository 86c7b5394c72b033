#include "kernels/partition/partition.h"

#include <cub/device/device_scan.cuh>

#include "kernels/device/launch.cuh"

namespace {

static_assert(RB_MARKS_PER_WORD == WARP, "a warp makes a word");

__device__ __forceinline__ bool goes_right(const rb_partition &p, int64_t position) {
    const int64_t node = rb_node_at(&p.list, position, 0);
    const int64_t feature = rb_feature_at(&p.splits, &p.bins, 0, node);
    if (feature < 0) {
        return false;
    }
    const int64_t row = rb_row_at(p.list.rows, position, p.bins.rows, nullptr);
    return !rb_goes_left(rb_route_at(&p.splits, 0, node), rb_bin_of(&p.bins, row, feature));
}

__global__ void mark_rows(rb_partition p) {
    for (int64_t i = grid_thread(); i < rb_mark_words(&p) * WARP; i += grid_stride()) {
        const uint32_t marks = __ballot_sync(ALL_LANES, i < p.list.rows.length && goes_right(p, i));
        if (lane_id() == 0) {
            p.marks[i / WARP] = marks;
            p.counts[i / WARP] = rb_count_marks(marks);
        }
    }
}

auto running_count(const rb_partition *p, cudaStream_t stream) {
    return [=](void *workspace, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(workspace, bytes, p->counts,
                                             static_cast<uint32_t>(rb_mark_words(p)), stream);
    };
}

__global__ void place_rows(rb_partition p) {
    for (int64_t i = grid_thread(); i < p.list.rows.length; i += grid_stride()) {
        const rb_destinations to = rb_destinations_at(&p, rb_node_at(&p.list, i, 0), i);
        RB_AT(int32_t, p.out_rows, rb_is_marked(&p, i) ? to.right : to.left, 0) =
            static_cast<int32_t>(rb_row_at(p.list.rows, i, p.bins.rows, p.fault));
    }
    for (int64_t i = grid_thread(); i <= 2 * p.list.nodes; i += grid_stride()) {
        rb_store_child_offset(&p, i);
    }
}

} // namespace

size_t rb_partition_workspace_bytes(const rb_partition *p) {
    return cub_bytes(running_count(p, nullptr));
}

rowbin_status rb_partition_rows(rb_call *call, const rb_partition *p) {
    RB_TRY(launch(call, mark_rows, grid_for(call, rb_mark_words(p) * WARP), *p));
    RB_TRY(run_cub(call, running_count(p, stream_of(call)), p->workspace));
    return launch(call, place_rows,
                  grid_for(call, rb_max(p->list.rows.length, 2 * p->list.nodes + 1)), *p);
}
