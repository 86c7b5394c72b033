#include "tests/workload/steps.h"

enum { LEAVES = 7, WIDTH = 3 };

static rowbin_status create_grower(desk *desk, int32_t max_depth, rowbin_grower **grower) {
    rowbin_grower_options options = ROWBIN_GROWER_DEFAULTS;
    options.num_leaves = LEAVES;
    options.max_depth = max_depth;
    options.max_cat_threshold = WIDTH;
    options.min_data_per_group = 5;
    return desk->api->grower_create(CONTEXT, desk->world->binner, &options, desk->stream, grower,
                                    &desk->error);
}

void create_growers(world *world, desk *desk) {
    SUCCEED(desk, create_grower(desk, 4, &world->shallow_grower));
    SUCCEED(desk, create_grower(desk, 0, &world->deep_grower));
}

static rowbin_status create_and_destroy(desk *desk) {
    rowbin_grower *grower = NULL;
    rowbin_status status = create_grower(desk, 0, &grower);
    desk->api->grower_destroy(grower);
    return status;
}

static rowbin_status best_splits(desk *desk) {
    const rowbin_grower *grower = desk->world->deep_grower;
    rowbin_array sums = *in(desk, LABELS); // whole numbers from 0 to 4
    const int64_t shape[] = {NODES, desk->world->slots, 2};
    const int64_t strides[] = {3, desk->world->rows > 2 * desk->world->slots, 11};
    sums.ndim = 3;
    sums.shape = shape;
    sums.strides = strides;
    rowbin_array node_rows = *in(desk, ROW_LIST);
    node_rows.shape = shape;
    rowbin_best_splits_args args = {
        .size = sizeof args, .flags = checking(desk), .sums = &sums, .node_rows = &node_rows};
    rowbin_splits *splits = &args.splits;
    splits->feature = out(desk, ROWBIN_INT32, NODES, 0, 0);
    splits->threshold = out(desk, ROWBIN_INT32, NODES, 0, 0);
    splits->left_bins = out(desk, ROWBIN_INT32, NODES, WIDTH, 0);
    splits->gain = out(desk, ROWBIN_FLOAT64, NODES, 0, 0);
    splits->left_sums = out(desk, ROWBIN_FLOAT64, NODES, 2, 0);
    splits->right_sums = out(desk, ROWBIN_FLOAT64, NODES, 2, 0);
    splits->left_value = out(desk, ROWBIN_FLOAT64, NODES, 1, 0);
    splits->right_value = out(desk, ROWBIN_FLOAT64, NODES, 1, 0);
    splits->usable = out(desk, ROWBIN_BOOL, NODES, FEATURES, 0);
    TAKE_SCRATCH(&args, grower_best_splits, grower);
    return desk->api->grower_best_splits(grower, &args, STREAM_AND_ERROR);
}

static rowbin_status grow(desk *desk, const rowbin_grower *grower, const rowbin_bins *bins,
                          rowbin_grow_args *args) {
    rowbin_tree *tree = &args->tree;
    args->flags = checking(desk);
    tree->feature = out(desk, ROWBIN_INT32, LEAVES - 1, 0, 0);
    tree->threshold = out(desk, ROWBIN_INT32, LEAVES - 1, 0, 0);
    tree->left_bins = out(desk, ROWBIN_INT32, LEAVES - 1, WIDTH, 0);
    tree->left = out(desk, ROWBIN_INT32, LEAVES - 1, 0, 0);
    tree->right = out(desk, ROWBIN_INT32, LEAVES - 1, 0, 0);
    tree->gain = out(desk, ROWBIN_FLOAT64, LEAVES - 1, 0, 0);
    tree->value = out(desk, ROWBIN_FLOAT64, LEAVES, args->gradients->ndim > 1 ? CHANNELS : 0, 0);
    tree->hessian = out(desk, ROWBIN_FLOAT64, LEAVES, 0, 0);
    tree->rows = out(desk, ROWBIN_INT64, LEAVES, 0, 0);
    args->leaves = out(desk, ROWBIN_INT32, desk->world->rows, 0, 0);
    TAKE_SCRATCH(args, grower_grow, grower, bins);
    return desk->api->grower_grow(grower, bins, args, STREAM_AND_ERROR);
}

static rowbin_status grow_to_a_depth(desk *desk) {
    rowbin_array first_channel = *in(desk, GRADIENTS);
    first_channel.ndim = 1;
    first_channel.strides = &(int64_t){CHANNELS};
    return grow(desk, desk->world->shallow_grower, bins(desk),
                SIZED(rowbin_grow_args, .gradients = &first_channel, .hessians = in(desk, WEIGHTS),
                      .rows = in(desk, ROW_LIST)));
}

static rowbin_status grow_vectors_in_little_room(desk *desk) {
    return grow(desk, desk->world->deep_grower, bins(desk),
                SIZED(rowbin_grow_args, .gradients = in(desk, GRADIENTS), .histogram_bytes = 1));
}

// The first tree on dense bins also copies them by feature.
static rowbin_status grow_on_new_bins(desk *desk) {
    rowbin_bins *taken;
    rowbin_status status =
        desk->api->bins_take(bins(desk), in(desk, ROW_LIST), desk->stream, &taken, &desk->error);
    if (status == ROWBIN_OK) {
        status = grow(desk, desk->world->shallow_grower, taken,
                      SIZED(rowbin_grow_args, .gradients = in(desk, GRADIENTS)));
        desk->api->bins_destroy(taken);
    }
    return status;
}

const step GROWER_STEPS[] = {
    STEP(create_and_destroy, INGEST, 0),
    STEP(best_splits, COMPUTE, UNCHECKED | OWN_SCRATCH),
    STEP(grow_to_a_depth, COMPUTE, SPARSE | UNCHECKED | OWN_SCRATCH),
    STEP(grow_vectors_in_little_room, COMPUTE, SPARSE),
    STEP(grow_on_new_bins, INGEST, 0),
    {.run = NULL},
};
