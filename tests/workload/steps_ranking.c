#include "tests/workload/steps.h"

static const rowbin_array *per_row(desk *desk, rowbin_dtype dtype) {
    return out(desk, dtype, desk->world->rows, 0, 0);
}

static rowbin_status best_first(desk *desk, input offsets, const rowbin_array *positions) {
    rowbin_best_first_args *args =
        SIZED(rowbin_best_first_args, .flags = checking(desk), .x = in(desk, WEIGHTS),
              .offsets = in(desk, offsets), .out = positions);
    TAKE_SCRATCH(args, best_first, CONTEXT);
    return desk->api->best_first(CONTEXT, args, STREAM_AND_ERROR);
}

static rowbin_status order_long_segments(desk *desk) {
    return best_first(desk, NODE_OFFSETS, per_row(desk, ROWBIN_INT32));
}

static rowbin_status top_of_queries(desk *desk) {
    return best_first(desk, QUERY_BOUNDARIES,
                      out(desk, ROWBIN_INT64, desk->world->rows / QUERY_ROWS, 3, 0));
}

static rowbin_status ndcg(desk *desk) {
    static const int32_t at[] = {1, 5, 100};
    rowbin_ndcg_args *args = SIZED(
        rowbin_ndcg_args, .flags = checking(desk), .scores = in(desk, WEIGHTS),
        .labels = in(desk, LABELS), .offsets = in(desk, QUERY_BOUNDARIES), .at = at, .at_count = 3,
        .out = out(desk, ROWBIN_FLOAT64, desk->world->rows / QUERY_ROWS, 3, 0));
    args->mean = out(desk, ROWBIN_FLOAT64, 3, 0, 0);
    TAKE_SCRATCH(args, ndcg, CONTEXT);
    return desk->api->ndcg(CONTEXT, args, STREAM_AND_ERROR);
}

static rowbin_status lambdarank(desk *desk, input offsets) {
    rowbin_lambdarank_args *args = SIZED(
        rowbin_lambdarank_args, .flags = checking(desk), .scores = in(desk, WEIGHTS),
        .labels = in(desk, LABELS), .offsets = in(desk, offsets), .weights = in(desk, WEIGHTS),
        .truncation = 4, .gradients = per_row(desk, ROWBIN_FLOAT32));
    args->hessians = per_row(desk, ROWBIN_FLOAT32);
    TAKE_SCRATCH(args, lambdarank, CONTEXT);
    return desk->api->lambdarank(CONTEXT, args, STREAM_AND_ERROR);
}

static rowbin_status lambdas_of_queries(desk *desk) { return lambdarank(desk, QUERY_BOUNDARIES); }
static rowbin_status lambdas_of_long_queries(desk *desk) { return lambdarank(desk, NODE_OFFSETS); }

const step RANKING_STEPS[] = {
    STEP(order_long_segments, COMPUTE, UNCHECKED),
    STEP(top_of_queries, COMPUTE, OWN_SCRATCH),
    STEP(ndcg, COMPUTE, UNCHECKED | OWN_SCRATCH),
    STEP(lambdas_of_queries, COMPUTE, UNCHECKED | OWN_SCRATCH),
    STEP(lambdas_of_long_queries, COMPUTE, UNCHECKED),
    {.run = NULL},
};
