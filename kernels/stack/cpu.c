#include "kernels/stack/stack.h"

enum { ENTRIES_PER_TASK = 1 << 17 };

static void check_nodes(void *job, int64_t begin, int64_t end, int worker) {
    const rb_stack_check check = *(const rb_stack_check *)job;
    const int64_t nodes = check.stack.nodes;
    for (int64_t tree = begin / nodes; tree * nodes < end; tree++) {
        const int64_t first = tree * nodes;
        for (int64_t node = rb_max(begin - first, 0); node < rb_min(end - first, nodes); node++) {
            rb_check_node(&check, tree, node);
        }
    }
}

rowbin_status rb_check_stack(rb_call *call, const rb_stack_check *check) {
    const rb_stack *stack = &check->stack;
    return rb_parallel(call, stack->trees * stack->nodes,
                       rb_ceil_div(ENTRIES_PER_TASK, rb_entries_per_node(stack)), check_nodes,
                       (void *)check);
}
