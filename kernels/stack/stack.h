// A caller's trees: what makes one bad, and how to go down one whatever it holds.
#pragma once

#include "kernels/call/fault.h"
#include "kernels/lookup/lookup.h"
#include "kernels/trees/route.h"

// One array of every tree. The strides are in elements.
typedef struct rb_stacked {
    rb_table first;
    int64_t tree_stride;
} rb_stacked;

#define RB_OF_TREE(type, stacked, tree, row, column)                                               \
    (((type *)(stacked)                                                                            \
          .first.data)[(tree) * (stacked).tree_stride + (row) * (stacked).first.row_stride +       \
                       (column) * (stacked).first.column_stride])

// Splits are a stack of one, whose nodes have no children.
typedef struct rb_stack {
    int64_t trees, nodes, width;
    bool has_children;
    rb_stacked feature, threshold, left_bins, left, right;
} rb_stack;

// For an entry that is checked and then used, in memory that may be rewritten.
RB_INLINE int64_t rb_entry_once(const rb_stacked *array, int64_t tree, int64_t node) {
    return rb_index_once(rb_vector_of(&RB_OF_TREE(int32_t, *array, tree, node, 0), RB_INT32, 1), 0);
}

// A node's feature, or -1 if it is unused or bad.
RB_INLINE int64_t rb_feature_at(const rb_stack *stack, const rb_row_wise *bins, int64_t tree,
                                int64_t node) {
    int64_t feature = rb_entry_once(&stack->feature, tree, node);
    return (uint64_t)feature < (uint64_t)bins->features ? feature : -1;
}

RB_INLINE rb_route rb_route_at(const rb_stack *stack, int64_t tree, int64_t node) {
    rb_route route = {RB_OF_TREE(int32_t, stack->threshold, tree, node, 0),
                      stack->width > 0 ? &RB_OF_TREE(int32_t, stack->left_bins, tree, node, 0)
                                       : NULL,
                      stack->width, stack->left_bins.first.column_stride};
    return route;
}

// ---- Places: a tree's nodes are numbered first, and then its leaves -----------------------------

// A child's place, or -1 unless it is a later node or a leaf.
RB_INLINE int64_t rb_place_of(int64_t child, int64_t parent, int64_t nodes) {
    int64_t place = child < 0 ? nodes + ~child : child;
    return place > parent && child < nodes && place <= 2 * nodes ? place : -1;
}

// Leaf 0 stands in for a bad child, so every step leads to a later place.
RB_INLINE int64_t rb_child_place(const rb_stack *stack, int64_t tree, int64_t node, bool is_left) {
    int64_t left = rb_entry_once(&stack->left, tree, node);
    int64_t right = rb_entry_once(&stack->right, tree, node);
    int64_t place = rb_place_of(is_left ? left : right, node, stack->nodes);
    return place < 0 ? stack->nodes : place;
}

// Where a row goes from a node. An unused node leads to leaf 0.
RB_INLINE int64_t rb_step_down(const rb_stack *stack, const rb_row_wise *bins, int64_t tree,
                               int64_t node, int64_t row) {
    int64_t feature = rb_feature_at(stack, bins, tree, node);
    if (feature < 0) {
        return stack->nodes;
    }
    bool is_left = rb_goes_left(rb_route_at(stack, tree, node), rb_bin_of(bins, row, feature));
    return rb_child_place(stack, tree, node, is_left);
}

// ---- Checking -----------------------------------------------------------------------------------

// A node's entries, in the order in which they are checked. Each of its left bins is one.
enum { RB_FEATURE_ENTRY, RB_THRESHOLD_ENTRY, RB_LEFT_ENTRY, RB_RIGHT_ENTRY, RB_FIRST_BIN_ENTRY };

// The position that is noted for a bad entry is this, plus its number among all of the stack's.
#define RB_BAD_ENTRY ((int64_t)1 << 60)

RB_INLINE int64_t rb_entries_per_node(const rb_stack *stack) {
    return RB_FIRST_BIN_ENTRY + stack->width;
}

RB_INLINE bool rb_is_good_child(const rb_stack *stack, const rb_stacked *side, int64_t tree,
                                int64_t node) {
    int64_t place = rb_place_of(rb_entry_once(side, tree, node), node, stack->nodes);
    return place >= stack->nodes ||
           (place >= 0 && RB_OF_TREE(int32_t, stack->feature, tree, place, 0) != -1);
}

// A node's first bad entry, or -1. Of an unused node only the feature is read.
RB_INLINE int64_t rb_first_bad_entry(const rb_stack *stack, const rb_row_wise *bins, int64_t tree,
                                     int64_t node) {
    const int64_t feature = rb_entry_once(&stack->feature, tree, node);
    if (feature < 0 || feature >= bins->features) {
        return feature == -1 ? -1 : RB_FEATURE_ENTRY;
    }
    const int64_t bin_count = rb_bin_count(bins, feature);
    const rb_route route = rb_route_at(stack, tree, node);
    if (route.threshold < -1 || route.threshold >= bin_count) {
        return RB_THRESHOLD_ENTRY;
    }
    if (stack->has_children && !rb_is_good_child(stack, &stack->left, tree, node)) {
        return RB_LEFT_ENTRY;
    }
    if (stack->has_children && !rb_is_good_child(stack, &stack->right, tree, node)) {
        return RB_RIGHT_ENTRY;
    }
    for (int64_t i = 0; i < route.width; i++) {
        int32_t bin = route.left_bins[i * route.stride];
        if (bin < -1 || bin >= bin_count) {
            return RB_FIRST_BIN_ENTRY + i;
        }
    }
    return -1;
}

typedef struct rb_stack_check {
    rb_stack stack;
    rb_row_wise bins;
    rb_fault *fault;
} rb_stack_check;

RB_INLINE void rb_check_node(const rb_stack_check *check, int64_t tree, int64_t node) {
    const rb_stack *stack = &check->stack;
    int64_t entry = rb_first_bad_entry(stack, &check->bins, tree, node);
    if (entry >= 0) {
        int64_t before = (tree * stack->nodes + node) * rb_entries_per_node(stack);
        rb_fault_note(check->fault, RB_BAD_ENTRY + before + entry);
    }
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

rowbin_status rb_check_stack(rb_call *call, const rb_stack_check *check);

RB_END_C
