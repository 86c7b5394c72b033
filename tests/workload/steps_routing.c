#include "tests/workload/steps.h"

static rowbin_status send_down(desk *desk, bool wants_leaves) {
    const int64_t rows = desk->world->rows;
    rowbin_predict_args args = {.size = sizeof args,
                                .flags = checking(desk),
                                .tree = {.feature = in(desk, STACK_FEATURE),
                                         .threshold = in(desk, STACK_THRESHOLD),
                                         .left_bins = in(desk, STACK_LEFT_BINS),
                                         .left = in(desk, STACK_LEFT),
                                         .right = in(desk, STACK_RIGHT),
                                         .value = in(desk, STACK_VALUE)},
                                .classes = 2,
                                .out = wants_leaves ? out(desk, ROWBIN_INT32, rows, TREES, 0)
                                                    : out(desk, ROWBIN_FLOAT64, rows, 2, 0)};
    TAKE_SCRATCH(&args, bins_predict, bins(desk));
    return (wants_leaves ? desk->api->bins_leaves : desk->api->bins_predict)(bins(desk), &args,
                                                                             STREAM_AND_ERROR);
}

static rowbin_status predict(desk *desk) { return send_down(desk, false); }
static rowbin_status leaves(desk *desk) { return send_down(desk, true); }

// The first tree's part of one of the stack's arrays.
static rowbin_array first_of(const desk *desk, input which) {
    rowbin_array first = *in(desk, which);
    first.ndim--;
    first.shape++;
    return first;
}

static rowbin_status partition(desk *desk) {
    const rowbin_array feature = first_of(desk, STACK_FEATURE);
    const rowbin_array threshold = first_of(desk, STACK_THRESHOLD);
    const rowbin_array left_bins = first_of(desk, STACK_LEFT_BINS);
    rowbin_partition_args args = {
        .size = sizeof args,
        .flags = checking(desk),
        .splits = {.feature = &feature, .threshold = &threshold, .left_bins = &left_bins},
        .rows = in(desk, ROW_LIST),
        .node_offsets = in(desk, NODE_OFFSETS)};
    args.out_rows = out(desk, ROWBIN_INT32, desk->world->rows, 0, 0);
    args.out_offsets = out(desk, ROWBIN_INT32, 2 * NODES + 1, 0, 0);
    TAKE_SCRATCH(&args, bins_partition, bins(desk));
    return desk->api->bins_partition(bins(desk), &args, STREAM_AND_ERROR);
}

const step ROUTING_STEPS[] = {
    STEP(predict, COMPUTE, SPARSE | UNCHECKED | OWN_SCRATCH),
    STEP(leaves, COMPUTE, SPARSE | UNCHECKED),
    STEP(partition, COMPUTE, SPARSE | UNCHECKED | OWN_SCRATCH),
    {.run = NULL},
};
