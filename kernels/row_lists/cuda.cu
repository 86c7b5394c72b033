// Grouping is a radix sort of row numbers by node id, which is stable and reads the ids once.
#include "kernels/row_lists/row_lists.h"

#include <cub/device/device_radix_sort.cuh>

#include "kernels/device/launch.cuh"

namespace {

__global__ void copy_offsets(rb_offset_copy copy) {
    for (int64_t i = grid_thread(); i < copy.from.length; i += grid_stride()) {
        rb_copy_offset(&copy, i);
    }
}

// Skipped rows get the key after the last node's.
__global__ void list_keys(rb_grouping g, uint32_t *keys, int32_t *rows) {
    for (int64_t row = grid_thread(); row < g.node_ids.length; row += grid_stride()) {
        int64_t node = rb_node_of(&g, row);
        keys[row] = static_cast<uint32_t>(node < 0 ? g.nodes : node);
        rows[row] = static_cast<int32_t>(row);
    }
}

__global__ void find_starts(rb_grouping g, const uint32_t *keys) {
    for (int64_t node = grid_thread(); node <= g.nodes; node += grid_stride()) {
        int64_t start = 0;
        for (int64_t count = g.node_ids.length; count > 0; count /= 2) {
            start += keys[start + count / 2] < node ? (count + 1) / 2 : 0;
        }
        g.offsets[node] = static_cast<int32_t>(start);
    }
}

// The workspace: three arrays as long as the ids, and then CUB's.
struct Sort {
    int64_t count, nodes;
    char *workspace = nullptr;

    size_t array_bytes() const { return rb_round_up(count * sizeof(uint32_t), 256); }
    template <class T> T *array(int which) const {
        return workspace ? reinterpret_cast<T *>(workspace + which * array_bytes()) : nullptr;
    }

    auto into(int32_t *rows, cudaStream_t stream) const {
        return [*this, rows, stream](void *temporary, size_t &bytes) {
            return cub::DeviceRadixSort::SortPairs(
                temporary, bytes, array<uint32_t>(0), array<uint32_t>(1), array<int32_t>(2), rows,
                static_cast<uint32_t>(count), 0, 64 - __builtin_clzll(nodes | 1), stream);
        };
    }
};

} // namespace

rowbin_status rb_copy_offsets(rb_call *call, rb_offset_copy copy) {
    return launch(call, copy_offsets, grid_for(call, copy.from.length), copy);
}

size_t rb_grouping_workspace_bytes(const rb_device *device, int64_t rows, int64_t nodes) {
    const Sort sort = {rows, nodes};
    return 3 * sort.array_bytes() + cub_bytes(sort.into(nullptr, nullptr));
}

rowbin_status rb_group_rows(rb_call *call, const rb_grouping *grouping) {
    const rb_grouping &g = *grouping;
    const Sort sort = {g.node_ids.length, g.nodes, static_cast<char *>(g.workspace)};
    RB_TRY(launch(call, list_keys, grid_for(call, sort.count), g, sort.array<uint32_t>(0),
                  sort.array<int32_t>(2)));
    RB_TRY(run_cub(call, sort.into(g.rows, stream_of(call)), sort.array<char>(3)));
    return launch(call, find_starts, grid_for(call, g.nodes + 1), g, sort.array<uint32_t>(1));
}
