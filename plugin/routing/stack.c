#include "plugin/routing/stack.h"

#include <stdio.h>

#include "plugin/contents.h"
#include "plugin/element.h"

// By entry.
static const char *const SPLITS_NAMES[] = {
    "splits.feature", "splits.threshold", [RB_FIRST_BIN_ENTRY] = "splits.left_bins"};
static const char *const TREE_NAMES[] = {"tree.feature", "tree.threshold", "tree.left",
                                         "tree.right", "tree.left_bins"};

static const char *name_of(const rb_stack *stack, int64_t entry) {
    return (stack->has_children ? TREE_NAMES : SPLITS_NAMES)[rb_min(entry, RB_FIRST_BIN_ENTRY)];
}

// ---- Shapes -------------------------------------------------------------------------------------

rowbin_status rb_input_stacked(rb_plan *plan, const rb_stack_input *input,
                               const rowbin_array *array, const char *name, rb_form form,
                               rb_stacked *stacked) {
    const bool has_columns = form.rank > 1;
    const int64_t lengths[] = {input->stack.trees, form.lengths[0], form.lengths[has_columns]};
    const int first = input->is_stacked;
    rb_view view;
    RB_TRY(rb_input(plan, array, name, (rb_form){form.dtypes, first + form.rank, lengths + !first},
                    &view));
    *stacked =
        (rb_stacked){{view.data, view.strides[first], has_columns ? view.strides[first + 1] : 0},
                     first ? view.strides[0] : 0};
    return ROWBIN_OK;
}

static rowbin_status input_entries(rb_plan *plan, const rb_stack_input *input,
                                   const rowbin_array *array, int entry, rb_stacked *stacked) {
    const rb_stack *stack = &input->stack;
    const rb_form form = {RB_ONLY(RB_INT32), entry == RB_FIRST_BIN_ENTRY ? 2 : 1,
                          (int64_t[]){stack->nodes, RB_ANY}};
    return rb_input_stacked(plan, input, array, name_of(stack, entry), form, stacked);
}

static rowbin_status input_routes(rb_plan *plan, const rowbin_array *feature,
                                  const rowbin_array *threshold, const rowbin_array *left_bins,
                                  rb_stack_input *input) {
    rb_stack *stack = &input->stack;
    RB_TRY(input_entries(plan, input, feature, RB_FEATURE_ENTRY, &stack->feature));
    RB_TRY(input_entries(plan, input, threshold, RB_THRESHOLD_ENTRY, &stack->threshold));
    RB_TRY(input_entries(plan, input, left_bins, RB_FIRST_BIN_ENTRY, &stack->left_bins));
    stack->width = left_bins->shape[left_bins->ndim - 1];
    RB_REQUIRE_WITHIN(plan->error, "left bins of one node", stack->width, ROWBIN_MAX_BINS);
    return ROWBIN_OK;
}

rowbin_status rb_input_splits(rb_plan *plan, const rowbin_splits *splits, int64_t nodes,
                              rb_stack_input *input) {
    *input = (rb_stack_input){.stack = {.trees = 1, .nodes = nodes}};
    return input_routes(plan, splits->feature, splits->threshold, splits->left_bins, input);
}

rowbin_status rb_input_trees(rb_plan *plan, const rowbin_tree *tree, rb_stack_input *input) {
    rb_view feature;
    RB_TRY(rb_view_layout(tree->feature, TREE_NAMES[RB_FEATURE_ENTRY], &feature, plan->error));
    RB_REQUIRE(plan->error, feature.rank == 1 || feature.rank == 2,
               "%s has shape %s, but must be [nodes], or [trees, nodes] for a stack", feature.name,
               rb_shape_text(&feature).text);
    rb_stack *stack = &input->stack;
    input->is_stacked = feature.rank == 2;
    *stack = (rb_stack){.trees = input->is_stacked ? feature.shape[0] : 1,
                        .nodes = feature.shape[feature.rank - 1],
                        .has_children = true};
    RB_REQUIRE_WITHIN(plan->error, "trees", stack->trees, ROWBIN_MAX_ROWS);
    RB_REQUIRE_WITHIN(plan->error, "nodes of one tree", stack->nodes, ROWBIN_MAX_LEAVES - 1);
    RB_TRY(input_routes(plan, tree->feature, tree->threshold, tree->left_bins, input));
    RB_TRY(input_entries(plan, input, tree->left, RB_LEFT_ENTRY, &stack->left));
    return input_entries(plan, input, tree->right, RB_RIGHT_ENTRY, &stack->right);
}

// ---- Contents -----------------------------------------------------------------------------------

static rowbin_status fetch(rb_call *call, const int32_t *address, int64_t *value) {
    rb_element element;
    RB_TRY(rb_fetch(call, rb_vector_of(address, RB_INT32, 1), 0, &element));
    *value = element.integer;
    return ROWBIN_OK;
}

typedef struct culprit {
    int64_t tree, node, entry, value;
    rb_text quoted; // such as "tree.left[3] is 2"
} culprit;

static rowbin_status find_culprit(rb_call *call, const rb_stack_input *input, int64_t number,
                                  culprit *bad) {
    const rb_stack *stack = &input->stack;
    const int64_t entries = rb_entries_per_node(stack);
    bad->tree = number / entries / stack->nodes;
    bad->node = number / entries % stack->nodes;
    bad->entry = number % entries;
    const int64_t column = rb_max(bad->entry - RB_FIRST_BIN_ENTRY, 0);
    const rb_stacked *arrays[] = {&stack->feature, &stack->threshold, &stack->left, &stack->right,
                                  &stack->left_bins};
    RB_TRY(fetch(call,
                 &RB_OF_TREE(int32_t, *arrays[bad->entry - column], bad->tree, bad->node, column),
                 &bad->value));
    char before[24] = "", after[24] = "";
    if (input->is_stacked) {
        snprintf(before, sizeof before, "%" PRId64 ", ", bad->tree);
    }
    if (bad->entry >= RB_FIRST_BIN_ENTRY) {
        snprintf(after, sizeof after, ", %" PRId64, column);
    }
    snprintf(bad->quoted.text, sizeof bad->quoted.text, "%s[%s%" PRId64 "%s] is %" PRId64,
             name_of(stack, bad->entry), before, bad->node, after, bad->value);
    return ROWBIN_OK;
}

static rowbin_status refuse_child(rb_call *call, const culprit *bad, int64_t nodes) {
    const char *quoted = bad->quoted.text;
    RB_REQUIRE(call->error, ~bad->value <= nodes,
               "%s, which is leaf %" PRId64 ", but the tree has %" PRId64 " leaves", quoted,
               ~bad->value, nodes + 1);
    RB_REQUIRE(call->error, bad->value < nodes, "%s, but the tree has %" PRId64 " nodes", quoted,
               nodes);
    RB_REQUIRE(call->error, bad->value < 0 || bad->value > bad->node,
               "%s, but a child must be a later node, or ~leaf", quoted);
    RB_REQUIRE(call->error, bad->value < 0, "%s, but that node is unused: its feature is -1",
               quoted);
    return RB_REFUSE_CHANGE(call->error, "an input");
}

static rowbin_status refuse_bin(rb_call *call, const culprit *bad, const rb_row_wise *bins,
                                int64_t feature) {
    int64_t begin, end;
    RB_TRY(fetch(call, &bins->feature_offsets[feature], &begin));
    RB_TRY(fetch(call, &bins->feature_offsets[feature + 1], &end));
    RB_REQUIRE(call->error, bad->value >= -1 && bad->value < end - begin,
               "%s, but must be -1 or one of the %" PRId64 " bins of feature %" PRId64,
               bad->quoted.text, end - begin, feature);
    return RB_REFUSE_CHANGE(call->error, "an input");
}

rowbin_status rb_refuse_stack(rb_call *call, const rb_stack_input *input, const rb_row_wise *bins,
                              int64_t fault) {
    culprit bad;
    RB_TRY(find_culprit(call, input, fault - RB_BAD_ENTRY, &bad));
    if (bad.entry == RB_LEFT_ENTRY || bad.entry == RB_RIGHT_ENTRY) {
        return refuse_child(call, &bad, input->stack.nodes);
    }
    if (bad.entry == RB_FEATURE_ENTRY) {
        RB_REQUIRE(call->error, bad.value >= -1 && bad.value < bins->features,
                   "%s, but must be -1 or one of the bins' %" PRId64 " features", bad.quoted.text,
                   bins->features);
        return RB_REFUSE_CHANGE(call->error, "an input");
    }
    int64_t feature;
    RB_TRY(
        fetch(call, &RB_OF_TREE(int32_t, input->stack.feature, bad.tree, bad.node, 0), &feature));
    return feature >= 0 && feature < bins->features ? refuse_bin(call, &bad, bins, feature)
                                                    : RB_REFUSE_CHANGE(call->error, "an input");
}
