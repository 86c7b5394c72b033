#include "kernels/contents/contents.h"

#include "kernels/device/launch.cuh"

static __global__ void find_bad_index(rb_vector vector, rb_index_rule rule, int64_t first,
                                      rb_fault *fault) {
    for (int64_t i = grid_thread(); i < vector.length; i += grid_stride()) {
        if (rb_breaks_rule(vector, i, rule)) {
            rb_fault_note(fault, first + i);
            return;
        }
    }
}

rowbin_status rb_find_bad_index(rb_call *call, rb_vector vector, rb_index_rule rule, int64_t first,
                                rb_fault *fault) {
    return launch(call, find_bad_index, grid_for(call, vector.length), vector, rule, first, fault);
}
