#include "kernels/stack/stack.h"

#include "kernels/device/launch.cuh"

static __global__ void check_nodes(rb_stack_check check) {
    const int64_t nodes = check.stack.nodes;
    for (int64_t i = grid_thread(); i < check.stack.trees * nodes; i += grid_stride()) {
        rb_check_node(&check, i / nodes, i % nodes);
    }
}

rowbin_status rb_check_stack(rb_call *call, const rb_stack_check *check) {
    const rb_stack &stack = check->stack;
    return launch(call, check_nodes, grid_for(call, stack.trees * stack.nodes), *check);
}
