// The grower_best_splits slot.
#include "plugin/element.h"
#include "plugin/grower/grower.h"
#include "plugin/slots.h"

typedef struct splits_job {
    const rowbin_grower *grower;
    const rowbin_best_splits_args *given;
    bool checks;
    rb_splitting splitting;
} splits_job;

static rowbin_status plan_sums(rb_plan *plan, const rowbin_grower *grower,
                               const rowbin_array *array, rb_splitting *job) {
    rb_view sums;
    RB_TRY(rb_input(plan, array, "sums",
                    RB_FORM(RB_ONLY(RB_FLOAT64), RB_ANY, job->splitter.slots, RB_ANY), &sums));
    const bool counts = grower->options.flags & ROWBIN_COUNTS;
    const int64_t outputs = (sums.shape[2] - counts) / 2;
    RB_REQUIRE(plan->error, outputs > 0 && 2 * outputs + counts == sums.shape[2],
               "sums has %" PRId64 " channels, but must have gradients, as many hessians, and %s",
               sums.shape[2],
               counts ? "counts for exact_counts" : "no counts without exact_counts");
    RB_TRY(rb_check_outputs(grower, outputs, plan->error));
    RB_REQUIRE_WITHIN(plan->error, "nodes", sums.shape[0], ROWBIN_MAX_ROWS);
    job->channels = (rb_channels){(int)outputs, (int)outputs, counts};
    job->nodes = sums.shape[0];
    job->sums = (const double *)sums.data;
    job->node_stride = sums.strides[0];
    job->slot_stride = sums.strides[1];
    job->channel_stride = sums.strides[2];
    return ROWBIN_OK;
}

static rowbin_status plan_limits(rb_plan *plan, const rowbin_best_splits_args *args,
                                 rb_splitting *job) {
    const int64_t features = job->splitter.features;
    rb_view view;
    if (args->features && args->features->ndim == 1) {
        RB_TRY(
            rb_input(plan, args->features, "features", RB_FORM(RB_ONLY(RB_BOOL), features), &view));
        job->mask = (rb_table){view.data, 0, view.strides[0]};
    } else if (args->features) {
        RB_TRY(rb_input(plan, args->features, "features",
                        RB_FORM(RB_ONLY(RB_BOOL), job->nodes, features), &view));
        job->mask = rb_view_table(&view);
    }
    if (args->bounds) {
        RB_TRY(rb_input(plan, args->bounds, "bounds", RB_FORM(RB_ONLY(RB_FLOAT64), job->nodes, 2),
                        &view));
        job->bounds = rb_view_table(&view);
    }
    return rb_input_vector(plan, args->node_rows, "node_rows", RB_INDICES, job->nodes,
                           &job->node_rows);
}

static rowbin_status plan_results(rb_plan *plan, const rowbin_grower *grower,
                                  const rowbin_splits *out, rb_splitting *job) {
    const rb_dtypes float64 = RB_ONLY(RB_FLOAT64);
    const rb_form sums = RB_FORM(float64, job->nodes, rb_width(job->channels));
    const rb_form values = RB_FORM(float64, job->nodes, job->channels.outputs);
    RB_TRY(rb_output_routes(plan, grower, out->feature, out->threshold, out->left_bins, job->nodes,
                            &job->routes));
    RB_TRY(rb_output_table(plan, out->gain, "gain", RB_FORM(float64, job->nodes), &job->gain));
    RB_TRY(rb_output_table(plan, out->left_sums, "left_sums", sums, &job->side_sums[0]));
    RB_TRY(rb_output_table(plan, out->right_sums, "right_sums", sums, &job->side_sums[1]));
    RB_TRY(rb_output_table(plan, out->left_value, "left_value", values, &job->side_values[0]));
    RB_TRY(rb_output_table(plan, out->right_value, "right_value", values, &job->side_values[1]));
    return rb_output_table(plan, out->usable, "usable",
                           RB_FORM(RB_ONLY(RB_BOOL), job->nodes, job->splitter.features),
                           &job->usable);
}

static rowbin_status plan_splits(rb_plan *plan, void *argument) {
    splits_job *slot = argument;
    rb_splitting *job = &slot->splitting;
    rowbin_best_splits_args args;
    RB_READ_ARGS(plan, &args, slot->given, ROWBIN_UNCHECKED);
    plan->given = args.scratch;
    slot->checks = !(args.flags & ROWBIN_UNCHECKED);
    job->splitter = slot->grower->splitter;
    RB_TRY(plan_sums(plan, slot->grower, args.sums, job));
    RB_TRY(plan_limits(plan, &args, job));
    RB_TRY(plan_results(plan, slot->grower, &args.splits, job));
    const int64_t items = job->nodes * job->splitter.features;
    RB_RESERVE(plan, job->nodes * rb_width(job->channels), &job->totals);
    RB_RESERVE(plan, items, &job->offers);
    rb_reserve_searchers(plan, slot->grower, job->channels, items, &job->searchers);
    return ROWBIN_OK;
}

static rowbin_status fetch_real(rb_call *call, const double *address, rb_element *element) {
    return rb_fetch(call, rb_vector_of(address, RB_FLOAT64, 1), 0, element);
}

static rowbin_status refuse(rb_call *call, const rb_splitting *job, int64_t fault) {
    rb_element value, high;
    if (fault >= RB_BAD_BOUNDS) {
        const int64_t node = fault - RB_BAD_BOUNDS;
        RB_TRY(fetch_real(call, &RB_AT(double, job->bounds, node, 0), &value));
        RB_TRY(fetch_real(call, &RB_AT(double, job->bounds, node, 1), &high));
        return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                       "bounds[%" PRId64 "] is [%s, %s], but must run from low to high", node,
                       value.text, high.text);
    }
    if (fault >= RB_BAD_NODE_ROWS) {
        RB_TRY(rb_fetch(call, job->node_rows, fault - RB_BAD_NODE_ROWS, &value));
        return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                       "node_rows[%" PRId64 "] is %s, but must not be negative",
                       fault - RB_BAD_NODE_ROWS, value.text);
    }
    const int64_t width = rb_width(job->channels), channel = fault % width;
    const int64_t slot = fault / width % job->splitter.slots,
                  node = fault / width / job->splitter.slots;
    RB_TRY(fetch_real(call,
                      job->sums + node * job->node_stride + slot * job->slot_stride +
                          channel * job->channel_stride,
                      &value));
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                   "sums[%" PRId64 ", %" PRId64 ", %" PRId64 "] is %s, but %s", node, slot, channel,
                   value.text,
                   isfinite(value.real) ? "hessians and counts must not be negative"
                                        : "must be finite");
}

static rowbin_status run_splits(rb_call *call, void *argument) {
    splits_job *slot = argument;
    rb_splitting *job = &slot->splitting;
    int64_t fault;
    RB_TRY(slot->checks ? rb_fault_create(call, &job->fault) : ROWBIN_OK);
    RB_TRY(job->nodes > 0 ? rb_find_splits(call, job) : ROWBIN_OK);
    RB_TRY(rb_fault_read(call, job->fault, &fault));
    return fault < 0 ? ROWBIN_OK : refuse(call, job, fault);
}

static const rb_operation BEST_SPLITS = {plan_splits, run_splits};

rowbin_status rb_grower_best_splits(const rowbin_grower *grower,
                                    const rowbin_best_splits_args *args, void *stream,
                                    rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, grower);
    splits_job job = {.grower = grower, .given = args};
    return rb_compute(grower->context, &BEST_SPLITS, &job, stream, error);
}

rowbin_status rb_grower_best_splits_scratch_bytes(const rowbin_grower *grower,
                                                  const rowbin_best_splits_args *args,
                                                  uint64_t *bytes, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, grower);
    splits_job job = {.grower = grower, .given = args};
    return rb_scratch_bytes(grower->context, &BEST_SPLITS, &job, bytes, error);
}
