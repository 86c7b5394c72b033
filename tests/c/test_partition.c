#include "tests/c/support/random.h"
#include "tests/c/support/stack.h"

SUITE(partition);

// A tree's nodes serve as splits.
static rowbin_partition_args args_for(const stack *s, tensor *out_rows, tensor *out_offsets) {
    const rowbin_tree tree = sent_tree(s);
    return (rowbin_partition_args){.size = sizeof(rowbin_partition_args),
                                   .splits = {.feature = tree.feature,
                                              .threshold = tree.threshold,
                                              .left_bins = tree.left_bins},
                                   .out_rows = sent(out_rows),
                                   .out_offsets = sent(out_offsets)};
}

static int64_t *random_offsets(int64_t nodes, int64_t listed) {
    int64_t *offsets = test_memory((nodes + 1) * sizeof *offsets);
    for (int64_t node = 1; node <= nodes; node++) {
        const int64_t rest = listed - offsets[node - 1], most = 2 * rest / (nodes - node + 2);
        const int64_t length = random_between(0, 3) ? random_between(0, most + (most < rest)) : 0;
        offsets[node] = node < nodes ? offsets[node - 1] + length : listed;
    }
    return offsets;
}

enum { EVERY_ROW = -1 };

static void check_partition(const binned *b, int64_t listed, int64_t nodes) {
    const int64_t count = listed == EVERY_ROW ? b->shape.rows : listed;
    int64_t *rows = test_memory(count * sizeof *rows);
    for (int64_t i = 0; i < count; i++) {
        rows[i] = listed == EVERY_ROW ? i : random_between(0, b->shape.rows - 1);
    }
    const int64_t *offsets = random_offsets(nodes, count);
    const stack s =
        random_stack(b, (stack_shape){NOT_STACKED, nodes, .width = random_between(0, 6)});
    tensor *out_rows = scattered_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(count));
    tensor *out_offsets = scattered_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(2 * nodes + 1));
    rowbin_partition_args args = args_for(&s, out_rows, out_offsets);
    args.flags = random_between(0, 1) ? ROWBIN_UNCHECKED : 0;
    args.rows = listed == EVERY_ROW ? NULL : random_index_layout(rows, count);
    args.node_offsets = nodes == 1 ? NULL : random_index_layout(offsets, nodes + 1);
    OK(api->bins_partition(b->bins, &args, NULL, &error));
    fetched(out_rows);
    fetched(out_offsets);
    int64_t placed = 0;
    for (int64_t child = 0; child < 2 * nodes; child++) {
        const int64_t node = child / 2;
        CHECK(get(out_offsets, child) == placed, "child %" PRId64, child);
        for (int64_t i = offsets[node]; i < offsets[node + 1]; i++) {
            bool goes_left = get(s.feature, node) < 0 || reference_goes_left(&s, node, b, rows[i]);
            if (goes_left == (child % 2 == 0)) {
                CHECK(get(out_rows, placed++) == rows[i], "child %" PRId64, child);
            }
        }
    }
    CHECK(placed == count && get(out_offsets, 2 * nodes) == count);
}

Test(partition, matches_the_reference_in_every_layout) {
    for (int round = 0; round < effort(4, 1) * LAYOUTS; round++) {
        const binned *b = random_binned(random_shape(round % LAYOUTS));
        check_partition(b, EVERY_ROW, 1);
        check_partition(b, 32 * random_between(0, 3), 1);
        check_partition(b, random_between(0, 1000), random_between(2, 40));
        forget_all();
    }
}

Test(partition, matches_the_reference_at_the_extremes) {
    const int64_t many = effort(70000, 3000);
    const binned *b = random_binned((binned_shape){many, 5, 200, 8, 0, 1, 0});
    check_partition(b, EVERY_ROW, 1);
    check_partition(b, 2 * many, 3);
    check_partition(b, many, many / 3);
    check_partition(b, 5, 300);
    check_partition(b, 0, 0);
    check_partition(random_binned((binned_shape){0, 3, 9, 8, 16, 0.5, 0}), EVERY_ROW, 1);
}

#define INTEGERS(...) VECTOR(IN_CONTEXT, ROWBIN_INT32, __VA_ARGS__)

#define REFUSED_WITH(field, wrong, ...)                                                            \
    do {                                                                                           \
        rowbin_partition_args args = good;                                                         \
        args.field = wrong;                                                                        \
        REFUSED(api->bins_partition(bins, &args, NULL, &error), ROWBIN_BAD_ARGUMENT, __VA_ARGS__); \
    } while (0)

Test(partition, bad_arguments_are_named) {
    const rowbin_bins *bins = random_binned((binned_shape){3, 2, 4, 8, 16, 0.5, 0})->bins;
    tensor *left_bins = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(2, 2));
    const rowbin_partition_args good = {
        .size = sizeof good,
        .splits = {.feature = INTEGERS(-1, 0),
                   .threshold = INTEGERS(-1, 2),
                   .left_bins = filled(left_bins, (double[]){9, 9, 3, -1})},
        .rows = INTEGERS(2, 0, 1),
        .node_offsets = INTEGERS(0, 1, 3),
        .out_rows = INTEGERS(0, 0, 0),
        .out_offsets = INTEGERS(0, 0, 0, 0, 0)};
    OK(api->bins_partition(bins, &good, NULL, &error));
    REFUSED_WITH(splits.feature, INTEGERS(-1, 2), "splits.feature[1] is 2");
    REFUSED_WITH(splits.feature, INTEGERS(0, 0), "splits.left_bins[0, 0] is 9", "4 bins");
    REFUSED_WITH(splits.threshold, INTEGERS(0, 4), "splits.threshold[1] is 4");
    REFUSED_WITH(splits.threshold, NULL, "splits.threshold is NULL");
    REFUSED_WITH(rows, INTEGERS(3, 0, 1), "rows[0] is 3", "below 3");
    REFUSED_WITH(rows, NULL, "node_offsets is given without rows");
    REFUSED_WITH(node_offsets, INTEGERS(0, 1, 2), "node_offsets[2] is 2", "0 to 3");
    REFUSED_WITH(node_offsets, INTEGERS(0), "node_offsets has one element");
    REFUSED_WITH(node_offsets, NULL, "splits.feature", "[1]");
    REFUSED_WITH(out_rows, good.rows, "out_rows overlaps rows");
    REFUSED_WITH(out_offsets, INTEGERS(0, 0, 0), "out_offsets", "[5]");
    bins = random_binned((binned_shape){0, 2, 4, 8, 16, 0.5, 0})->bins;
    REFUSED_WITH(flags, ROWBIN_UNCHECKED, "rows lists 3 rows, but the bins have none");
}

// Guards catch a stray write here, and the sanitizers a stray read.
Test(partition, garbage_stays_in_bounds) {
    for (int round = 0; round < effort(6, 2) * LAYOUTS; round++) {
        const binned *b = random_binned(random_shape(round % LAYOUTS));
        const int64_t nodes = random_between(1, 20), count = random_between(1, 400);
        const stack s = random_stack(b, (stack_shape){NOT_STACKED, nodes, .width = 2});
        spoil_stack(&s);
        tensor *out_rows = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(count));
        tensor *out_offsets = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(2 * nodes + 1));
        rowbin_partition_args args = args_for(&s, out_rows, out_offsets);
        args.flags = ROWBIN_UNCHECKED;
        args.rows = garbage_indices(count);
        args.node_offsets = garbage_indices(nodes + 1);
        OK(api->bins_partition(round % 2 ? b->bins : garbage_bins(b->shape, b->slots), &args, NULL,
                               &error));
        fetched(out_rows);
        fetched(out_offsets);
        forget_all();
    }
}
