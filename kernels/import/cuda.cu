#include "kernels/import/import.h"

#include "kernels/device/ragged.cuh"

namespace {

__global__ void pack_integers(rb_packing packing) {
    const int64_t columns = packing.from.columns;
    for (int64_t i = grid_thread(); i < packing.from.rows * columns; i += grid_stride()) {
        rb_pack_integer(&packing, i / columns, i % columns);
    }
}

__global__ void find_bad_bin(rb_row_wise bins, rb_fault *fault) {
    for (int64_t i = grid_thread(); i < bins.value_count; i += grid_stride()) {
        if (rb_is_bad_bin(&bins, i / bins.features, i % bins.features)) {
            rb_fault_note(fault, i);
            return;
        }
    }
}

__global__ void find_bad_slot(rb_row_wise bins, rb_fault *fault) {
    auto start = [&](int64_t row) { return rb_row_span(&bins, row).begin; };
    for_each_entry(bins.rows, bins.value_count, start, [&](int64_t row, int64_t i) {
        int64_t feature = rb_feature_of_slot(&bins, rb_stored_value(&bins, i));
        if (rb_is_bad_slot(&bins, i, feature, i == start(row))) {
            rb_fault_note(fault, i);
        }
    });
}

} // namespace

rowbin_status rb_pack_integers(rb_call *call, rb_packing packing) {
    Grid grid = grid_for(call, packing.from.rows * packing.from.columns);
    return launch(call, pack_integers, grid, packing);
}

rowbin_status rb_find_bad_value(rb_call *call, rb_row_wise bins, rb_fault *fault) {
    return bins.row_ptr
               ? launch(call, find_bad_slot, grid_for_entries(call, bins.value_count), bins, fault)
               : launch(call, find_bad_bin, grid_for(call, bins.value_count), bins, fault);
}
