#include "tests/workload/steps.h"

static rowbin_status fill(desk *desk) {
    return desk->api->fill_is_max(CONTEXT,
                                  out(desk, ROWBIN_FLOAT64, desk->world->rows, FEATURES, 0), 0,
                                  in(desk, ONE_INDEX), checking(desk), STREAM_AND_ERROR);
}

static rowbin_status is_max(desk *desk, rowbin_is_max_args *args) {
    args->flags = checking(desk);
    TAKE_SCRATCH(args, is_max, CONTEXT);
    return desk->api->is_max(CONTEXT, args, STREAM_AND_ERROR);
}

static rowbin_status is_max_along(desk *desk, const int32_t *axis) {
    return is_max(desk, SIZED(rowbin_is_max_args, .x = in(desk, MATRIX), .axes = axis,
                              .axis_count = axis != NULL,
                              .mask = out(desk, ROWBIN_FLOAT32, desk->world->rows, FEATURES, 0)));
}

static rowbin_status is_max_of_all(desk *desk) { return is_max_along(desk, NULL); }
static rowbin_status is_max_of_columns(desk *desk) { return is_max_along(desk, &(int32_t){0}); }
static rowbin_status is_max_of_rows(desk *desk) { return is_max_along(desk, &(int32_t){1}); }

static rowbin_status is_max_of_queries(desk *desk) {
    return is_max(desk,
                  SIZED(rowbin_is_max_args, .x = in(desk, LABELS),
                        .offsets = in(desk, QUERY_BOUNDARIES),
                        .index = out(desk, ROWBIN_INT64, desk->world->rows / QUERY_ROWS, 0, 0)));
}

static rowbin_status is_max_of_nodes(desk *desk) {
    return is_max(desk, SIZED(rowbin_is_max_args, .x = in(desk, LABELS),
                              .offsets = in(desk, NODE_OFFSETS),
                              .mask = out(desk, ROWBIN_UINT8, desk->world->rows, 0, 0)));
}

const step IS_MAX_STEPS[] = {
    STEP(fill, COMPUTE, UNCHECKED),
    STEP(is_max_of_all, NEVER_WAITS, UNCHECKED | OWN_SCRATCH),
    STEP(is_max_of_columns, NEVER_WAITS, UNCHECKED | OWN_SCRATCH),
    STEP(is_max_of_rows, NEVER_WAITS, UNCHECKED | OWN_SCRATCH),
    STEP(is_max_of_nodes, COMPUTE, UNCHECKED | OWN_SCRATCH),
    STEP(is_max_of_queries, COMPUTE, UNCHECKED | OWN_SCRATCH),
    {.run = NULL},
};
