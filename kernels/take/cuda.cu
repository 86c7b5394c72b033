#include "kernels/take/take.h"

#include <cub/device/device_scan.cuh>

#include "kernels/device/ragged.cuh"

namespace {

__global__ void list_lengths(rb_take take) {
    for (int64_t i = grid_thread(); i <= take.rows.length; i += grid_stride()) {
        take.starts[i] = i < take.rows.length ? rb_measure_row(&take, i) : 0;
    }
}

auto running_sum(int64_t *lengths, int64_t rows, cudaStream_t stream) {
    return [=](void *workspace, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(workspace, bytes, lengths,
                                             static_cast<uint32_t>(rows + 1), stream);
    };
}

__global__ void copy_sparse_rows(rb_take take, int64_t room, rb_destination to) {
    const int64_t rows = take.rows.length;
    for (int64_t i = grid_thread(); i <= rows; i += grid_stride()) {
        rb_put_row_start(&to, i, take.starts[i]);
    }
    auto start = [&](int64_t i) { return take.starts[i]; };
    for_each_entry(rows, rb_min(start(rows), room), start, [&](int64_t i, int64_t entry) {
        rb_put_value(&to, entry, rb_stored_value(&take.bins, take.sources[i] + entry - start(i)));
    });
}

// Copies in the widest words that rows are made of.
template <class Word> __global__ void copy_dense_rows(rb_take take, int64_t row_words, void *to) {
    for (int64_t i = grid_thread(); i < take.rows.length * row_words; i += grid_stride()) {
        int64_t source = rb_taken_row(&take, i / row_words) * row_words + i % row_words;
        static_cast<Word *>(to)[i] = static_cast<const Word *>(take.bins.values)[source];
    }
}

} // namespace

size_t rb_measuring_workspace_bytes(int64_t rows) {
    return cub_bytes(running_sum(nullptr, rows, nullptr));
}

rowbin_status rb_measure_rows(rb_call *call, const rb_take *take) {
    RB_TRY(launch(call, list_lengths, grid_for(call, take->rows.length + 1), *take));
    return run_cub(call, running_sum(take->starts, take->rows.length, stream_of(call)),
                   take->workspace);
}

rowbin_status rb_copy_sparse_rows(rb_call *call, const rb_take *take, int64_t room,
                                  rb_destination to) {
    return launch(call, copy_sparse_rows,
                  grid_for_entries(call, rb_max(room, take->rows.length + 1)), *take, room, to);
}

rowbin_status rb_copy_dense_rows(rb_call *call, const rb_take *take, rb_destination to) {
    const int64_t row_bytes = take->bins.features * take->bins.value_bytes;
    void *out = static_cast<char *>(to.values) + to.values_before * to.value_bytes;
    const uintptr_t bounds = row_bytes | reinterpret_cast<uintptr_t>(out) |
                             reinterpret_cast<uintptr_t>(take->bins.values);
    const int word = bounds % 16 == 0 ? 16 : bounds % 4 == 0 ? 4 : 1;
    auto kernel = word == 16  ? copy_dense_rows<uint4>
                  : word == 4 ? copy_dense_rows<uint32_t>
                              : copy_dense_rows<uint8_t>;
    return launch(call, kernel, grid_for(call, take->rows.length * row_bytes / word), *take,
                  row_bytes / word, out);
}
