#include "tests/workload/steps.h"

static rowbin_status histogram(desk *desk, rowbin_histogram_args *args, rowbin_dtype dtype,
                               int64_t nodes) {
    args->flags = ROWBIN_COUNTS | checking(desk);
    args->values = args->channels ? NULL : in(desk, GRADIENTS);
    args->out = out(desk, dtype, nodes, desk->world->slots, CHANNELS + 1);
    TAKE_SCRATCH(args, bins_histogram, bins(desk));
    return desk->api->bins_histogram(bins(desk), args, STREAM_AND_ERROR);
}

static rowbin_status histogram_of_all(desk *desk) {
    return histogram(desk, SIZED(rowbin_histogram_args), ROWBIN_FLOAT64, 1);
}

static rowbin_status histogram_of_list(desk *desk) {
    return histogram(desk,
                     SIZED(rowbin_histogram_args, .rows = in(desk, ROW_LIST),
                           .node_offsets = in(desk, NODE_OFFSETS)),
                     ROWBIN_FLOAT32, NODES);
}

static rowbin_status histogram_of_ids(desk *desk) {
    return histogram(desk, SIZED(rowbin_histogram_args, .node_ids = in(desk, NODE_IDS)),
                     ROWBIN_FLOAT64, NODES);
}

// Their strides differ, so they are copied.
static rowbin_status histogram_of_parts(desk *desk) {
    rowbin_array column = *in(desk, GRADIENTS);
    column.ndim = 1;
    column.strides = &(int64_t){CHANNELS};
    return histogram(desk,
                     SIZED(rowbin_histogram_args, .features = in(desk, FEW_FEATURES),
                           .channels = (const rowbin_array *[]){&column, in(desk, WEIGHTS)},
                           .channel_count = CHANNELS),
                     ROWBIN_FLOAT64, 1);
}

static rowbin_status bound(desk *desk) {
    return desk->api->histogram_bound(CONTEXT, in(desk, GRADIENTS),
                                      out(desk, ROWBIN_FLOAT32, CHANNELS, 0, 0), checking(desk),
                                      STREAM_AND_ERROR);
}

const step HISTOGRAM_STEPS[] = {
    STEP(histogram_of_all, COMPUTE, SPARSE | UNCHECKED | OWN_SCRATCH),
    STEP(histogram_of_list, COMPUTE, SPARSE | UNCHECKED | OWN_SCRATCH),
    STEP(histogram_of_ids, COMPUTE, SPARSE | UNCHECKED | OWN_SCRATCH),
    STEP(histogram_of_parts, COMPUTE, SPARSE | UNCHECKED | OWN_SCRATCH),
    STEP(bound, COMPUTE, UNCHECKED),
    {.run = NULL},
};
