// A caller's splits or trees as arguments: their shapes, and the errors for their contents.
#pragma once

#include "kernels/stack/stack.h"
#include "plugin/compute.h"

typedef struct rb_stack_input {
    rb_stack stack;
    bool is_stacked; // so that every array has an axis of trees
} rb_stack_input;

rowbin_status rb_input_splits(rb_plan *plan, const rowbin_splits *splits, int64_t nodes,
                              rb_stack_input *input);

// All that routes rows.
rowbin_status rb_input_trees(rb_plan *plan, const rowbin_tree *tree, rb_stack_input *input);

// One more array of those trees. `form` is that of one tree's.
rowbin_status rb_input_stacked(rb_plan *plan, const rb_stack_input *input,
                               const rowbin_array *array, const char *name, rb_form form,
                               rb_stacked *stacked);

// The error for a fault from RB_BAD_ENTRY on.
rowbin_status rb_refuse_stack(rb_call *call, const rb_stack_input *input, const rb_row_wise *bins,
                              int64_t fault);
