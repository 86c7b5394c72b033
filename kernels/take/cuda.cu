#include "kernels/take/take.h"

#include <cub/device/device_scan.cuh>

#include "kernels/device/ragged.cuh"

namespace {

__global__ void list_lengths(rb_row_wise bins, rb_vector rows, int64_t *lengths) {
    for (int64_t i = grid_thread(); i <= rows.length; i += grid_stride()) {
        rb_range span = i < rows.length ? rb_row_span(&bins, rb_vector_index(rows, i)) : rb_range{};
        lengths[i] = span.end - span.begin;
    }
}

__global__ void copy_sparse_rows(rb_row_wise bins, rb_vector rows, const int64_t *starts,
                                 int64_t count, rb_destination to) {
    for (int64_t i = grid_thread() + 1; i <= rows.length; i += grid_stride()) {
        rb_put_row_start(&to, i, starts[i]);
    }
    auto start = [&](int64_t i) { return starts[i]; };
    for_each_entry(rows.length, count, start, [&](int64_t i, int64_t entry) {
        int64_t source = rb_row_span(&bins, rb_vector_index(rows, i)).begin;
        rb_put_value(&to, entry, rb_stored_value(&bins, source + entry - starts[i]));
    });
}

// Copies in the widest words that rows are made of.
template <class Word>
__global__ void copy_dense_rows(const void *from, int64_t row_words, rb_vector rows, void *to) {
    for (int64_t i = grid_thread(); i < rows.length * row_words; i += grid_stride()) {
        int64_t source = rb_vector_index(rows, i / row_words) * row_words + i % row_words;
        static_cast<Word *>(to)[i] = static_cast<const Word *>(from)[source];
    }
}

} // namespace

rowbin_status rb_measure_rows(rb_call *call, rb_row_wise bins, rb_vector rows, int64_t *starts) {
    const int sums = static_cast<int>(rows.length + 1);
    RB_TRY(launch(call, list_lengths, grid_for(call, sums), bins, rows, starts));
    return run_cub(call, [&](void *scratch, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(scratch, bytes, starts, sums, stream_of(call));
    });
}

rowbin_status rb_copy_sparse_rows(rb_call *call, rb_row_wise bins, rb_vector rows,
                                  const int64_t *starts, int64_t count, rb_destination to) {
    return launch(call, copy_sparse_rows, grid_for_entries(call, rb_max(count, rows.length)), bins,
                  rows, starts, count, to);
}

rowbin_status rb_copy_dense_rows(rb_call *call, rb_row_wise bins, rb_vector rows,
                                 rb_destination to) {
    const int64_t row_bytes = bins.features * bins.value_bytes;
    const int word = row_bytes % 16 == 0 ? 16 : row_bytes % 4 == 0 ? 4 : 1;
    auto kernel = word == 16  ? copy_dense_rows<uint4>
                  : word == 4 ? copy_dense_rows<uint32_t>
                              : copy_dense_rows<uint8_t>;
    void *out = static_cast<char *>(to.values) + to.values_before * to.value_bytes;
    return launch(call, kernel, grid_for(call, rows.length * row_bytes / word), bins.values,
                  row_bytes / word, rows, out);
}
