// Growers, on one feature whose two bins have two rows each.
#include "host/smoke/arrays.h"

static rowbin_binner *two_bins(void) {
    rowbin_binner *binner = NULL;
    CALL(binner_from_edges,
         SIZED(rowbin_edges, .features = 1, .offsets = (int64_t[]){0, 1}, .edges = (double[]){0.5}),
         &binner);
    return keep(binner, SLOT_binner_destroy);
}

static rowbin_grower *new_grower(void) {
    rowbin_grower *grower = NULL;
    CALL(grower_create, context, two_bins(),
         SIZED(rowbin_grower_options, .num_leaves = 2, .learning_rate = 0.5), NULL, &grower);
    return grower;
}

static const rowbin_grower *example_grower(void) { return keep(new_grower(), SLOT_grower_destroy); }

static void expect_example_info(void) {
    rowbin_grower_info info = {.size = sizeof info};
    CALL(grower_get_info, example_grower(), &info);
    EXPECT(info.num_leaves == 2 && info.left_bins_width == 1 && info.features == 1 &&
           info.slots == 2);
}

CHECK_SLOT(grower_create, "PPspPe") {
    expect_example_info();
    rowbin_grower *grower = NULL;
    REFUSE(grower_create, context, two_bins(), SIZED(rowbin_grower_options, .num_leaves = 1), NULL,
           &grower);
}

CHECK_SLOT(grower_destroy, "p") {
    CALL(grower_destroy, new_grower());
    CALL(grower_destroy, NULL);
}

CHECK_SLOT(grower_get_info, "POe") { expect_example_info(); }

static rowbin_best_splits_args example_search(void) {
    return (rowbin_best_splits_args){
        .size = sizeof(rowbin_best_splits_args),
        .sums = SHAPED(STORED(double, -4, 2, 8, 2), 1, 2, 2),
        .node_rows = STORED(int64_t, 4),
        .splits = {blank(ROWBIN_INT32, 1), blank(ROWBIN_INT32, 1),
                   SHAPED(blank(ROWBIN_INT32, 1), 1, 1), blank(ROWBIN_FLOAT64, 1),
                   SHAPED(blank(ROWBIN_FLOAT64, 2), 1, 2), SHAPED(blank(ROWBIN_FLOAT64, 2), 1, 2),
                   SHAPED(blank(ROWBIN_FLOAT64, 1), 1, 1), SHAPED(blank(ROWBIN_FLOAT64, 1), 1, 1),
                   SHAPED(blank(ROWBIN_BOOL, 1), 1, 1)}};
}

static void expect_example_split(const rowbin_best_splits_args *args) {
    CALL(grower_best_splits, example_grower(), args, NULL);
    EXPECT_ARRAY(args->splits.threshold, int32_t, 0);
    EXPECT_ARRAY(args->splits.gain, double, 8 + 32 - 4);
    EXPECT_ARRAY(args->splits.right_sums, double, 8, 2);
    EXPECT_ARRAY(args->splits.left_value, double, 2);
}

CHECK_SLOT(grower_best_splits, "PSpe") {
    rowbin_best_splits_args args = example_search();
    expect_example_split(&args);
    args.node_rows = STORED(int64_t, -4);
    REFUSE(grower_best_splits, example_grower(), &args, NULL);
}

CHECK_SLOT(grower_best_splits_scratch_bytes, "PSPe") {
    rowbin_best_splits_args args = example_search();
    uint64_t bytes = UINT64_MAX;
    CALL(grower_best_splits_scratch_bytes, example_grower(), &args, &bytes);
    args.scratch = scratch_of(bytes);
    expect_example_split(&args);
}

static const rowbin_bins *example_bins(void) {
    rowbin_bins *bins = NULL;
    CALL(binner_transform, two_bins(), context,
         SIZED(rowbin_features, .values = SHAPED(HOST(float, 0, 1, 1, 0), 4, 1)), NULL, NULL,
         &bins);
    return keep(bins, SLOT_bins_destroy);
}

static rowbin_grow_args example_growth(void) {
    return (rowbin_grow_args){.size = sizeof(rowbin_grow_args),
                              .gradients = STORED(float, -1, 3, 5, -3),
                              .tree = {blank(ROWBIN_INT32, 1), blank(ROWBIN_INT32, 1),
                                       SHAPED(blank(ROWBIN_INT32, 1), 1, 1), blank(ROWBIN_INT32, 1),
                                       blank(ROWBIN_INT32, 1), blank(ROWBIN_FLOAT64, 1),
                                       blank(ROWBIN_FLOAT64, 2), blank(ROWBIN_FLOAT64, 2),
                                       blank(ROWBIN_INT64, 2)},
                              .leaves = blank(ROWBIN_INT32, 4),
                              .scores = STORED(float, 10, 20, 30, 40)};
}

static void expect_example_tree(const rowbin_grow_args *args) {
    CALL(grower_grow, example_grower(), example_bins(), args, NULL);
    EXPECT_ARRAY(args->tree.right, int32_t, ~1);
    EXPECT_ARRAY(args->tree.value, double, 1, -2);
    EXPECT_ARRAY(args->leaves, int32_t, 0, 1, 1, 0);
    EXPECT_ARRAY(args->scores, float, 11, 18, 28, 41);
}

CHECK_SLOT(grower_grow, "PPSpe") {
    rowbin_grow_args args = example_growth();
    expect_example_tree(&args);
    args.hessians = STORED(float, 1, 1, -1, 1);
    REFUSE(grower_grow, example_grower(), example_bins(), &args, NULL);
}

CHECK_SLOT(grower_grow_scratch_bytes, "PPSPe") {
    rowbin_grow_args args = example_growth();
    uint64_t bytes = UINT64_MAX;
    CALL(grower_grow_scratch_bytes, example_grower(), example_bins(), &args, &bytes);
    args.scratch = scratch_of(bytes);
    expect_example_tree(&args);
}
