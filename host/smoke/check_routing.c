// Partitions and predictions, on the example's bins.
#include "host/smoke/arrays.h"
#include "host/smoke/example.h"

// Rows 0 and 3 reach leaf 2, row 4 leaf 0, and the others leaf 1.
static rowbin_predict_args example_prediction(rowbin_dtype dtype) {
    return (rowbin_predict_args){.size = sizeof(rowbin_predict_args),
                                 .tree = {.feature = STORED(int32_t, 0, 1),
                                          .threshold = STORED(int32_t, 1, -1),
                                          .left_bins = SHAPED(STORED(int32_t, -1, 1), 2, 1),
                                          .left = STORED(int32_t, ~2, ~0),
                                          .right = STORED(int32_t, 1, ~1),
                                          .value = STORED(double, 0.5, -2, 8)},
                                 .out = blank(dtype, 6)};
}

static void expect_example_prediction(const rowbin_predict_args *args) {
    CALL(bins_predict, example_bins(), args, NULL);
    EXPECT_ARRAY(args->out, double, 8, -2, -2, 8, 0.5, -2);
}

CHECK_SLOT(bins_predict, "PSpe") {
    rowbin_predict_args args = example_prediction(ROWBIN_FLOAT64);
    expect_example_prediction(&args);
    args.tree.right = STORED(int32_t, 1, 0);
    REFUSE(bins_predict, example_bins(), &args, NULL);
}

CHECK_SLOT(bins_leaves, "PSpe") {
    rowbin_predict_args args = example_prediction(ROWBIN_INT32);
    CALL(bins_leaves, example_bins(), &args, NULL);
    EXPECT_ARRAY(args.out, int32_t, 2, 1, 1, 2, 0, 1);
    args.tree.feature = STORED(int32_t, 0, 2);
    REFUSE(bins_leaves, example_bins(), &args, NULL);
}

CHECK_SLOT(bins_predict_scratch_bytes, "PSPe") {
    rowbin_predict_args args = example_prediction(ROWBIN_FLOAT64);
    uint64_t bytes = UINT64_MAX;
    CALL(bins_predict_scratch_bytes, example_bins(), &args, &bytes);
    args.scratch = scratch_of(bytes);
    expect_example_prediction(&args);
}

static rowbin_partition_args example_partition(void) {
    return (rowbin_partition_args){.size = sizeof(rowbin_partition_args),
                                   .splits = {.feature = STORED(int32_t, 0, -1),
                                              .threshold = STORED(int32_t, 1, -1),
                                              .left_bins = SHAPED(STORED(int32_t, 3, -1), 2, 1)},
                                   .rows = STORED(int32_t, 4, 5, 1, 0, 3, 2),
                                   .node_offsets = STORED(int32_t, 0, 4, 6),
                                   .out_rows = blank(ROWBIN_INT32, 6),
                                   .out_offsets = blank(ROWBIN_INT32, 5)};
}

static void expect_example_partition(const rowbin_partition_args *args) {
    CALL(bins_partition, example_bins(), args, NULL);
    EXPECT_ARRAY(args->out_rows, int32_t, 5, 0, 4, 1, 3, 2);
    EXPECT_ARRAY(args->out_offsets, int32_t, 0, 2, 4, 6, 6);
}

CHECK_SLOT(bins_partition, "PSpe") {
    rowbin_partition_args args = example_partition();
    expect_example_partition(&args);
    args.splits.threshold = STORED(int32_t, 4, -1);
    REFUSE(bins_partition, example_bins(), &args, NULL);
}

CHECK_SLOT(bins_partition_scratch_bytes, "PSPe") {
    rowbin_partition_args args = example_partition();
    uint64_t bytes = UINT64_MAX;
    CALL(bins_partition_scratch_bytes, example_bins(), &args, &bytes);
    args.scratch = scratch_of(bytes);
    expect_example_partition(&args);
}
