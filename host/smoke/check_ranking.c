#include <math.h>

#include "host/smoke/arrays.h"

static rowbin_best_first_args to_order(void) {
    return *SIZED(rowbin_best_first_args, .x = STORED(float, 1, 5, 5, 2, NAN),
                  .offsets = STORED(int32_t, 0, 3, 3, 5), .out = blank(ROWBIN_INT32, 5));
}

static void expect_order(const rowbin_best_first_args *args) {
    CALL(best_first, context, args, NULL);
    EXPECT_ARRAY(args->out, int32_t, 1, 2, 0, 4, 3);
}

CHECK_SLOT(best_first, "PSpe") {
    rowbin_best_first_args args = to_order();
    expect_order(&args);
    args.out = SHAPED(blank(ROWBIN_INT64, 6), 3, 2);
    CALL(best_first, context, &args, NULL);
    EXPECT_ARRAY(args.out, int64_t, 1, 2, -1, -1, 4, 3);
    args.offsets = STORED(int32_t, 0, 3, 2, 5);
    REFUSE(best_first, context, &args, NULL);
}

CHECK_SLOT(best_first_scratch_bytes, "PSPe") {
    rowbin_best_first_args args = to_order();
    uint64_t bytes = UINT64_MAX;
    CALL(best_first_scratch_bytes, context, &args, &bytes);
    args.scratch = scratch_of(bytes);
    expect_order(&args);
}

// The first query's one good row is third, where the discount is a half. The second has none.
static rowbin_ndcg_args to_score(void) {
    static const int32_t at[] = {2, 3};
    return *SIZED(rowbin_ndcg_args, .scores = STORED(double, 3, 1, 2, 0),
                  .labels = STORED(float, 0, 2, 0, 0), .offsets = STORED(int64_t, 0, 3, 4),
                  .at = at, .at_count = 2, .query_weights = STORED(float, 3, 1),
                  .out = SHAPED(blank(ROWBIN_FLOAT64, 4), 2, 2), .mean = blank(ROWBIN_FLOAT64, 2));
}

static void expect_ndcg(const rowbin_ndcg_args *args) {
    CALL(ndcg, context, args, NULL);
    EXPECT_ARRAY(args->out, double, 0, 0.5, 1, 1);
    EXPECT_ARRAY(args->mean, double, 0.25, 0.625);
}

CHECK_SLOT(ndcg, "PSpe") {
    rowbin_ndcg_args args = to_score();
    expect_ndcg(&args);
    args.labels = STORED(float, 0, 2, 0.5F, 0);
    REFUSE(ndcg, context, &args, NULL);
}

CHECK_SLOT(ndcg_scratch_bytes, "PSPe") {
    rowbin_ndcg_args args = to_score();
    uint64_t bytes = UINT64_MAX;
    CALL(ndcg_scratch_bytes, context, &args, &bytes);
    args.scratch = scratch_of(bytes);
    expect_ndcg(&args);
}

// One pair counts: the tied first and third rows, whose swap would gain an NDCG of a half.
static rowbin_lambdarank_args to_pair(void) {
    return *SIZED(rowbin_lambdarank_args, .flags = ROWBIN_NO_NORM, .scores = STORED(float, 7, 7, 7),
                  .labels = STORED(int32_t, 0, 0, 1), .offsets = STORED(int32_t, 0, 3),
                  .weights = STORED(float, 1, 1, 2), .truncation = 1,
                  .gradients = blank(ROWBIN_FLOAT32, 3), .hessians = blank(ROWBIN_FLOAT32, 3));
}

static void expect_lambdas(const rowbin_lambdarank_args *args) {
    CALL(lambdarank, context, args, NULL);
    EXPECT_ARRAY(args->gradients, float, 0.25F, 0, -0.5F);
    EXPECT_ARRAY(args->hessians, float, 0.125F, 0, 0.25F);
}

CHECK_SLOT(lambdarank, "PSpe") {
    rowbin_lambdarank_args args = to_pair();
    expect_lambdas(&args);
    args.scores = STORED(float, 7, INFINITY, 7);
    REFUSE(lambdarank, context, &args, NULL);
}

CHECK_SLOT(lambdarank_scratch_bytes, "PSPe") {
    rowbin_lambdarank_args args = to_pair();
    uint64_t bytes = UINT64_MAX;
    CALL(lambdarank_scratch_bytes, context, &args, &bytes);
    args.scratch = scratch_of(bytes);
    expect_lambdas(&args);
}
