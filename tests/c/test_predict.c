// Predictions and leaves.
#include "tests/c/support/random.h"
#include "tests/c/support/stack.h"

SUITE(predict);

static rowbin_predict_args args_for(const rowbin_bins *bins, const stack *s, tensor *out,
                                    uint32_t flags) {
    rowbin_predict_args args = {
        .size = sizeof args, .flags = flags, .tree = sent_tree(s), .out = sent(out)};
    if (random_between(0, 1)) {
        OK(api->bins_predict_scratch_bytes(bins, &args, &args.scratch.bytes, &error));
        const rowbin_array *room =
            sent(compact_tensor(IN_CONTEXT, ROWBIN_UINT8, SHAPE((int64_t)args.scratch.bytes)));
        args.scratch.data = (char *)room->data + room->byte_offset;
    }
    return args;
}

static uint32_t any_checking(void) { return random_between(0, 1) ? ROWBIN_UNCHECKED : 0; }

static tensor *checked_leaves(const binned *b, const stack *s) {
    tensor *out = scattered_tensor(IN_CONTEXT, ROWBIN_INT32, s->feature->array.ndim,
                                   (int64_t[]){b->shape.rows, s->trees});
    const rowbin_predict_args args = args_for(b->bins, s, out, any_checking());
    OK(api->bins_leaves(b->bins, &args, NULL, &error));
    fetched(out);
    for (int64_t i = 0; i < out->count; i++) {
        CHECK(get(out, i) == reference_leaf(s, i % s->trees, b, i / s->trees), "at %" PRId64, i);
    }
    return out;
}

static void check_sums(const binned *b, const stack *s, const tensor *leaves) {
    const int64_t outputs = s->shape.outputs ? s->shape.outputs : 1;
    const int64_t classes = s->shape.outputs ? 1 : random_between(1, 3),
                  columns = classes * outputs;
    const bool adds = random_between(0, 1);
    const bool has_columns = s->shape.outputs || classes > 1 || random_between(0, 1);
    tensor *out = scattered_tensor(IN_CONTEXT, ROWBIN_FLOAT64, 1 + has_columns,
                                   (int64_t[]){b->shape.rows, columns});
    double *wanted = test_memory(out->count * sizeof *wanted);
    for (int64_t i = 0; i < out->count; i++) {
        set(out, i, random_normal());
        wanted[i] = adds ? get(out, i) : 0;
    }
    for (int64_t i = 0; i < leaves->count; i++) {
        const int64_t row = i / s->trees, tree = i % s->trees;
        const int64_t leaf = tree * (s->shape.nodes + 1) + (int64_t)get(leaves, i);
        for (int64_t k = 0; k < outputs; k++) {
            wanted[row * columns + tree % classes + k] += get(s->value, leaf * outputs + k);
        }
    }
    rowbin_predict_args args =
        args_for(b->bins, s, out, any_checking() | (adds ? ROWBIN_IN_PLACE : 0));
    args.classes = classes > 1 ? classes : random_between(0, 1);
    OK(api->bins_predict(b->bins, &args, NULL, &error));
    check_elements(__FILE__, __LINE__, fetched(out), out->count, wanted);
}

static void check_stack(const binned *b, stack_shape shape) {
    const stack s = random_stack(b, shape);
    check_sums(b, &s, checked_leaves(b, &s));
}

static stack_shape random_stack_shape(void) {
    static const int64_t trees[] = {NOT_STACKED, 0, 1, 3, 4, 7}, widths[] = {0, 1, 1, 5, 40};
    static const int64_t nodes[] = {0, 1, 2, 30, 63, 64, 255, 256, 300}, outputs[] = {0, 0, 1, 3};
    stack_shape shape = {.trees = RANDOM_OF(trees)};
    shape.nodes = RANDOM_OF(nodes);
    shape.width = RANDOM_OF(widths);
    shape.outputs = RANDOM_OF(outputs);
    shape.is_numeric = random_between(0, 1);
    return shape;
}

Test(predict, matches_the_reference_in_every_layout) {
    for (int round = 0; round < effort(3, 1) * LAYOUTS; round++) {
        const binned *b = random_binned(random_shape(round % LAYOUTS));
        for (int i = 0; i < effort(4, 2); i++) {
            check_stack(b, random_stack_shape());
        }
        forget_all();
    }
}

// 255 bins are the most that leave a byte for an absent entry.
Test(predict, matches_the_reference_where_bins_fill_a_byte) {
    static const int64_t nodes[] = {1, 6, 128, 254, 255, 256};
    for (int layout = 0; layout < 4; layout++) {
        const bool is_sparse = layout / 2;
        const binned *b = random_binned((binned_shape){effort(600, 200), 9, 255 + layout % 2,
                                                       8 << is_sparse, 32 * is_sparse, 0.5, 0.3});
        for (int i = 0; i < 2 * COUNT(nodes); i++) {
            check_stack(b, (stack_shape){3, nodes[i / 2], 3, .is_numeric = i % 2});
        }
        forget_all();
    }
}

Test(predict, matches_the_reference_at_the_extremes) {
    const int64_t many = effort(40000, 1500);
    check_stack(random_binned((binned_shape){0, 3, 9, 8, 0, 1, 0}),
                (stack_shape){2, 4, 1, 0, false});
    check_stack(random_binned((binned_shape){1, 3, 9, 8, 0, 1, 0}),
                (stack_shape){99, 30, 2, 0, false});
    for (int64_t features = 135; features < 1500; features *= 3) {
        check_stack(random_binned((binned_shape){70, features, 200, 8, 0, 1, 0}),
                    (stack_shape){40, 9, 1, 0, true});
    }
    const binned *tall = random_binned((binned_shape){many, 5, 99, 8, 0, 1, 0});
    check_stack(tall, (stack_shape){3, 20, 1, 0, true});
    // A GPU's largest blocks, with the largest trees that they keep in shared memory.
    check_stack(random_binned((binned_shape){effort(140000, 100), 3, 99, 8, 0, 1, 0}),
                (stack_shape){14, 255, 3, 0, false});
    check_stack(tall, (stack_shape){NOT_STACKED, 32767, 1, 0, false});
    check_stack(tall, (stack_shape){NOT_STACKED, effort(ROWBIN_MAX_LEAVES - 1, 9), 0, 0, false});
    check_stack(random_binned((binned_shape){50, 3, 9, 8, 0, 1, 0}),
                (stack_shape){2, 4, 1, ROWBIN_MAX_OUTPUTS, false});
}

#define INTEGERS(...) VECTOR(IN_CONTEXT, ROWBIN_INT32, __VA_ARGS__)

static const rowbin_array *column_of(double a, double b, double c) {
    return filled(compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(3, 1)), (double[]){a, b, c});
}

// For bins whose first feature has 4. The last node is unused, and may hold anything.
static rowbin_predict_args small_tree(tensor *out) {
    return (rowbin_predict_args){.size = sizeof(rowbin_predict_args),
                                 .flags = ROWBIN_IN_PLACE,
                                 .tree = {.feature = INTEGERS(0, 0, -1),
                                          .threshold = INTEGERS(1, 0, 99),
                                          .left_bins = column_of(3, -1, 99),
                                          .left = INTEGERS(1, ~0, 0),
                                          .right = INTEGERS(~1, ~3, 99),
                                          .value = VECTOR(IN_CONTEXT, ROWBIN_FLOAT64, 1, 1, 1, 1)},
                                 .out = filled(out, (double[]){1, 2, 3})};
}

#define REFUSED_WITH(field, wrong, status, ...)                                                    \
    do {                                                                                           \
        rowbin_predict_args args = good;                                                           \
        args.field = wrong;                                                                        \
        REFUSED(api->bins_predict(bins, &args, NULL, &error), ROWBIN_##status, __VA_ARGS__);       \
    } while (0)

Test(predict, a_bad_entry_is_named_and_nothing_is_added) {
    const rowbin_bins *bins = random_binned((binned_shape){3, 2, 4, 8, 0, 1, 0})->bins;
    tensor *out = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(3));
    const rowbin_predict_args good = small_tree(out);
    REFUSED_WITH(tree.feature, INTEGERS(0, 2, -1), BAD_ARGUMENT, "tree.feature[1] is 2",
                 "2 features");
    REFUSED_WITH(tree.feature, INTEGERS(0, 0, -2), BAD_ARGUMENT, "tree.feature[2] is -2");
    REFUSED_WITH(tree.threshold, INTEGERS(4, 0, 0), BAD_ARGUMENT, "tree.threshold[0] is 4",
                 "4 bins of feature 0");
    REFUSED_WITH(tree.threshold, INTEGERS(3, -2, 0), BAD_ARGUMENT, "tree.threshold[1] is -2");
    REFUSED_WITH(tree.left_bins, column_of(3, 4, 0), BAD_ARGUMENT, "tree.left_bins[1, 0] is 4");
    REFUSED_WITH(tree.left_bins, column_of(-2, 4, 0), BAD_ARGUMENT, "tree.left_bins[0, 0] is -2");
    REFUSED_WITH(tree.left, INTEGERS(1, 0, 0), BAD_ARGUMENT, "tree.left[1] is 0", "a later node");
    REFUSED_WITH(tree.left, INTEGERS(1, 1, 0), BAD_ARGUMENT, "tree.left[1] is 1", "a later node");
    REFUSED_WITH(tree.right, INTEGERS(2, ~0, 0), BAD_ARGUMENT, "tree.right[0] is 2", "unused");
    REFUSED_WITH(tree.right, INTEGERS(3, ~0, 0), BAD_ARGUMENT, "tree.right[0] is 3", "3 nodes");
    REFUSED_WITH(tree.right, INTEGERS(~0, ~4, 0), BAD_ARGUMENT, "leaf 4", "4 leaves");
    CHECK_ELEMENTS(fetched(out), 1, 2, 3);
    OK(api->bins_predict(bins, &good, NULL, &error));
    CHECK_ELEMENTS(fetched(out), 2, 3, 4);
}

Test(predict, a_bad_entry_of_a_stack_is_named_with_its_tree) {
    const binned *b = random_binned((binned_shape){300, 2, 4, 8, 0, 1, 0});
    const stack s = random_stack(b, (stack_shape){5, 7, 3, 0, false});
    set(s.feature, 3 * 7, 0);
    set(s.left_bins, 3 * 7 * 3 + 2, 77);
    set(s.feature, 4 * 7, 77);
    const rowbin_predict_args args =
        args_for(b->bins, &s, compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(300, 5)), 0);
    REFUSED(api->bins_leaves(b->bins, &args, NULL, &error), ROWBIN_BAD_ARGUMENT,
            "tree.left_bins[3, 0, 2] is 77");
}

static const rowbin_array *reals(int rank, const int64_t *shape) {
    return sent(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, rank, shape));
}

Test(predict, bad_arguments_are_named) {
    const rowbin_bins *bins = random_binned((binned_shape){3, 2, 4, 8, 0, 1, 0})->bins;
    rowbin_predict_args good = small_tree(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(3)));
    REFUSED_WITH(tree.feature, NULL, BAD_ARGUMENT, "tree.feature is NULL");
    REFUSED_WITH(tree.feature, reals(SHAPE(1, 1, 3)), BAD_ARGUMENT, "[trees, nodes]");
    REFUSED_WITH(tree.feature, reals(SHAPE(ROWBIN_MAX_LEAVES)), OVER_LIMIT, "131072 nodes");
    REFUSED_WITH(tree.threshold, reals(SHAPE(3)), BAD_TYPE, "tree.threshold is float64");
    REFUSED_WITH(tree.left_bins, INTEGERS(0, 0, 0), BAD_ARGUMENT, "tree.left_bins");
    REFUSED_WITH(tree.right, INTEGERS(0, 0), BAD_ARGUMENT, "tree.right", "[3]");
    REFUSED_WITH(tree.value, NULL, BAD_ARGUMENT, "tree.value is NULL");
    REFUSED_WITH(tree.value, reals(SHAPE(3)), BAD_ARGUMENT, "tree.value", "[4]");
    REFUSED_WITH(tree.value, reals(SHAPE(4, 0)), BAD_ARGUMENT, "no outputs");
    REFUSED_WITH(tree.value, reals(SHAPE(4, 128)), OVER_LIMIT, "128 outputs");
    REFUSED_WITH(classes, -1, BAD_ARGUMENT, "classes is -1");
    REFUSED_WITH(classes, 2, BAD_ARGUMENT, "out", "[3, 2]");
    REFUSED(api->bins_leaves(bins, &good, NULL, &error), ROWBIN_BAD_ARGUMENT, "flags");
    good.tree.value = reals(SHAPE(4, 2));
    REFUSED_WITH(classes, 2, BAD_ARGUMENT, "classes is 2", "vectors");
}

Test(predict, garbage_ends_at_a_leaf_and_stays_in_bounds) {
    for (int round = 0; round < effort(6, 2) * LAYOUTS; round++) {
        const binned *b = random_binned(random_shape(round % LAYOUTS));
        const rowbin_bins *bins = round % 2 ? b->bins : garbage_bins(b->shape, b->slots);
        stack_shape shape = random_stack_shape();
        shape.trees = 3;
        const stack s = random_stack(b, shape);
        spoil_stack(&s);
        tensor *out = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(b->shape.rows, 3));
        rowbin_predict_args args = args_for(bins, &s, out, 0);
        const rowbin_status status = api->bins_leaves(bins, &args, NULL, &error);
        CHECK(status == ROWBIN_BAD_ARGUMENT || (status == ROWBIN_OK && shape.nodes < 30));
        args.flags = ROWBIN_UNCHECKED;
        OK(api->bins_leaves(bins, &args, NULL, &error));
        fetched(out);
        for (int64_t i = 0; i < out->count; i++) {
            CHECK(get(out, i) >= 0 && get(out, i) <= (double)shape.nodes);
        }
        forget_all();
    }
}
