// Every compute operation that Python, PyTorch and JAX can call.
#include "host/operations/entry.h"

#define ARGS rowbin_is_max_args
static rowbin_status is_max(const operation_call *call, const void *args, rowbin_error *error) {
    return call->api->is_max(call->context, args, call->stream, error);
}
OPERATION(IS_MAX, is_max, is_max, FIELD(x), LIST(axes, axis_count), FLAG(no_axes, ROWBIN_NO_AXES),
          FIELD(offsets), RESULT(mask), RESULT(index));
#undef ARGS

#define ARGS rowbin_lookup_args
static rowbin_status lookup(const operation_call *call, const void *args, rowbin_error *error) {
    return call->api->bins_lookup(call->bins, args, call->stream, error);
}
OPERATION(LOOKUP, lookup, bins_lookup, BINS, FIELD(rows), FIELD(features), FIELD(feature),
          RESULT(out));
#undef ARGS

#define ARGS rowbin_histogram_args
static rowbin_status histogram(const operation_call *call, const void *args, rowbin_error *error) {
    return call->api->bins_histogram(call->bins, args, call->stream, error);
}
OPERATION(HISTOGRAM, histogram, bins_histogram, BINS, FIELD(values), FIELD(rows),
          FIELD(node_offsets), FIELD(node_ids), FIELD(bound), FIELD(total_rows),
          FLAG(counts, ROWBIN_COUNTS), RESULT(out), FIELD(features), LIST(channels, channel_count));
#undef ARGS

#define ARGS rowbin_take_args
static rowbin_status take(const operation_call *call, const void *args, rowbin_error *error) {
    return call->api->bins_take_into(call->bins, args, call->stream, error);
}
OPERATION(TAKE, take, bins_take_into, BINS, FIELD(rows), RESULT(values),
          RESULT_AS(taken_row_ptr, row_ptr));
#undef ARGS

#define ARGS rowbin_best_first_args
static rowbin_status best_first(const operation_call *call, const void *args, rowbin_error *error) {
    return call->api->best_first(call->context, args, call->stream, error);
}
OPERATION(BEST_FIRST, best_first, best_first, FIELD(x), FIELD(offsets), RESULT(out));
#undef ARGS

#define ARGS rowbin_ndcg_args
static rowbin_status ndcg(const operation_call *call, const void *args, rowbin_error *error) {
    return call->api->ndcg(call->context, args, call->stream, error);
}
OPERATION(NDCG, ndcg, ndcg, FIELD(scores), FIELD(labels), FIELD(offsets), LIST(gains, gain_count),
          LIST(at, at_count), FIELD(query_weights), RESULT(out), RESULT(mean));
#undef ARGS

#define ARGS rowbin_lambdarank_args
static rowbin_status lambdarank(const operation_call *call, const void *args, rowbin_error *error) {
    return call->api->lambdarank(call->context, args, call->stream, error);
}
OPERATION(LAMBDARANK, lambdarank, lambdarank, FIELD(scores), FIELD(labels), FIELD(offsets),
          LIST(gains, gain_count), FIELD(weights), FIELD(truncation), FIELD(sigmoid),
          FLAG(no_norm, ROWBIN_NO_NORM), RESULT(gradients), RESULT(hessians));
#undef ARGS

#define ARGS rowbin_partition_args
static rowbin_status partition(const operation_call *call, const void *args, rowbin_error *error) {
    return call->api->bins_partition(call->bins, args, call->stream, error);
}
OPERATION(PARTITION, partition, bins_partition, BINS, FIELD(splits.feature),
          FIELD(splits.threshold), FIELD(splits.left_bins), FIELD(rows), FIELD(node_offsets),
          RESULT(out_rows), RESULT(out_offsets));
#undef ARGS

#define ARGS rowbin_predict_args
#define TREE_ROUTES(as)                                                                            \
    as(tree.feature), as(tree.threshold), as(tree.left_bins), as(tree.left), as(tree.right)
static rowbin_status predict(const operation_call *call, const void *args, rowbin_error *error) {
    return call->api->bins_predict(call->bins, args, call->stream, error);
}
OPERATION(PREDICT, predict, bins_predict, BINS, TREE_ROUTES(FIELD), FIELD(tree.value),
          FIELD(classes), RESULT(out));

static rowbin_status leaves(const operation_call *call, const void *args, rowbin_error *error) {
    return call->api->bins_leaves(call->bins, args, call->stream, error);
}
OPERATION(LEAVES, leaves, bins_leaves, BINS, TREE_ROUTES(FIELD), RESULT(out));
#undef ARGS

#define ARGS rowbin_best_splits_args
static rowbin_status best_splits(const operation_call *call, const void *args,
                                 rowbin_error *error) {
    return call->api->grower_best_splits(call->grower, args, call->stream, error);
}
OPERATION(BEST_SPLITS, best_splits, grower_best_splits, GROWER, FIELD(sums), FIELD(node_rows),
          FIELD(features), FIELD(bounds), RESULT(splits.feature), RESULT(splits.threshold),
          RESULT(splits.left_bins), RESULT(splits.gain), RESULT(splits.left_sums),
          RESULT(splits.right_sums), RESULT(splits.left_value), RESULT(splits.right_value),
          RESULT(splits.usable));
#undef ARGS

#define ARGS rowbin_grow_args
static rowbin_status grow(const operation_call *call, const void *args, rowbin_error *error) {
    return call->api->grower_grow(call->grower, call->bins, args, call->stream, error);
}
OPERATION(GROW, grow, grower_grow, GROWER, BINS, FIELD(gradients), FIELD(hessians), FIELD(rows),
          FIELD(features), FIELD(seed), FIELD(bound), FIELD(total_rows), FIELD(histogram_bytes),
          SUM_ACROSS(sum_across, sum_across_data), FIELD(scores), TREE_ROUTES(RESULT),
          RESULT(tree.gain), RESULT(tree.value), RESULT(tree.hessian), RESULT(tree.rows),
          RESULT(leaves));
#undef ARGS

// For the two slots that take their arguments one by one.
typedef struct loose_args {
    uint32_t size;
    uint32_t flags;
    const rowbin_array *values, *out, *index_array;
    int64_t index;
} loose_args;

#define ARGS loose_args
static rowbin_status histogram_bound(const operation_call *call, const void *args,
                                     rowbin_error *error) {
    const loose_args *loose = args;
    return call->api->histogram_bound(call->context, loose->values, loose->out, loose->flags,
                                      call->stream, error);
}
OPERATION(HISTOGRAM_BOUND, histogram_bound, histogram_bound, FIELD(values), RESULT(out));

static rowbin_status fill_is_max(const operation_call *call, const void *args,
                                 rowbin_error *error) {
    const loose_args *loose = args;
    return call->api->fill_is_max(call->context, loose->out, loose->index, loose->index_array,
                                  loose->flags, call->stream, error);
}
OPERATION(FILL_IS_MAX, fill_is_max, fill_is_max, FIELD(out), FIELD(index), FIELD(index_array));
#undef ARGS

const operation *const OPERATIONS[] = {
    &IS_MAX,      &LOOKUP,     &HISTOGRAM,   &TAKE,       &HISTOGRAM_BOUND,
    &FILL_IS_MAX, &BEST_FIRST, &NDCG,        &LAMBDARANK, &PARTITION,
    &PREDICT,     &LEAVES,     &BEST_SPLITS, &GROW,       NULL,
};
