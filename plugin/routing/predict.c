// The slots that send every row down trees: for the sum of its leaves' values, or for the leaves.
#include "kernels/predict/predict.h"

#include "plugin/bins/bins.h"
#include "plugin/routing/stack.h"
#include "plugin/slots.h"

typedef enum purpose { SUMS, LEAVES, EITHER } purpose;

typedef struct predict_job {
    const rowbin_bins *bins;
    const rowbin_predict_args *given;
    purpose purpose;
    bool checks;
    rb_stack_input input;
    rb_prediction prediction;
} predict_job;

// Without `has_columns`, `columns` is 1 and has no axis.
static rowbin_status plan_out(rb_plan *plan, const rowbin_array *array, rb_dtype dtype,
                              bool has_columns, int64_t columns, rb_prediction *p) {
    const rb_form form = {RB_ONLY(dtype), has_columns ? 2 : 1, (int64_t[]){p->bins.rows, columns}};
    return rb_output_table(plan, array, "out", form, &p->out);
}

static rowbin_status plan_sums(rb_plan *plan, const rowbin_predict_args *args, predict_job *job) {
    rb_prediction *p = &job->prediction;
    const rowbin_array *value = args->tree.value;
    const bool are_vectors = value && value->ndim > args->tree.feature->ndim;
    const rb_form form = {RB_ONLY(RB_FLOAT64), are_vectors ? 2 : 1,
                          (int64_t[]){p->stack.nodes + 1, RB_ANY}};
    RB_TRY(rb_input_stacked(plan, &job->input, value, "tree.value", form, &p->value));
    p->outputs = are_vectors ? value->shape[value->ndim - 1] : 1;
    p->classes = args->classes ? args->classes : 1;
    p->adds = args->flags & ROWBIN_IN_PLACE;
    RB_REQUIRE(plan->error, p->outputs > 0, "tree.value has no outputs");
    RB_REQUIRE_WITHIN(plan->error, "outputs", p->outputs, ROWBIN_MAX_OUTPUTS);
    RB_REQUIRE(plan->error, p->classes > 0, "classes is %" PRId64 ", but must be at least 1",
               p->classes);
    RB_REQUIRE_WITHIN(plan->error, "classes", p->classes, ROWBIN_MAX_ROWS);
    RB_REQUIRE(plan->error, p->classes == 1 || !are_vectors,
               "classes is %" PRId64 ", but must be 1 for trees whose leaves are vectors",
               p->classes);
    const bool has_columns = are_vectors || p->classes > 1 || (args->out && args->out->ndim > 1);
    return plan_out(plan, args->out, RB_FLOAT64, has_columns, p->classes * p->outputs, p);
}

// Packing must be repaid by the rows, and copying a row into a tile by the trees.
static bool is_worth_packing(const rb_device *device, const rb_row_wise *bins,
                             const rb_stack *stack) {
    enum { LEAST_ROWS = 16, FEATURES_PER_TREE = 32, MOST_NODES_IN_ALL = 1 << 24 };
    const bool are_bytes =
        bins->row_ptr ? bins->max_bins <= RB_ABSENT_BYTE : bins->value_bytes == 1;
    return are_bytes && bins->features > 0 && bins->features <= rb_most_tile_features(device) &&
           stack->nodes > 0 && stack->nodes <= RB_MOST_PACKED_NODES &&
           stack->trees * stack->nodes <= MOST_NODES_IN_ALL &&
           bins->rows >= LEAST_ROWS + stack->nodes / 2 &&
           bins->features <= FEATURES_PER_TREE * stack->trees;
}

static rowbin_status plan_prediction(rb_plan *plan, void *argument) {
    predict_job *job = argument;
    rb_prediction *p = &job->prediction;
    rowbin_predict_args args;
    RB_READ_ARGS(plan, &args, job->given,
                 ROWBIN_UNCHECKED | (job->purpose == LEAVES ? 0 : ROWBIN_IN_PLACE));
    plan->given = args.scratch;
    job->checks = !(args.flags & ROWBIN_UNCHECKED);
    RB_TRY(rb_input_trees(plan, &args.tree, &job->input));
    const rb_stack *stack = &job->input.stack;
    *p = (rb_prediction){
        .bins = job->bins->data, .stack = *stack, .wants_leaves = job->purpose == LEAVES};
    if (is_worth_packing(plan->call->device, &p->bins, stack)) {
        RB_RESERVE(plan, stack->trees * rb_place_count(stack), &p->packed.places);
        RB_RESERVE(plan, stack->trees * stack->nodes, &p->packed.sets);
        rb_reserve(plan, rb_tile_workspace_bytes(plan->call->device, p), &p->workspace);
    }
    if (job->purpose == LEAVES) {
        return plan_out(plan, args.out, RB_INT32, job->input.is_stacked, stack->trees, p);
    }
    return job->purpose == SUMS ? plan_sums(plan, &args, job) : ROWBIN_OK;
}

static rowbin_status run_prediction(rb_call *call, void *argument) {
    predict_job *job = argument;
    rb_prediction *p = &job->prediction;
    rb_fault *fault = NULL;
    if (job->checks) {
        RB_TRY(rb_fault_create(call, &fault));
        RB_TRY(rb_check_stack(call, &(rb_stack_check){p->stack, p->bins, fault}));
    }
    p->fault = fault;
    RB_TRY(rb_predict(call, p));
    int64_t bad;
    RB_TRY(rb_fault_read(call, fault, &bad));
    return bad < 0 ? ROWBIN_OK : rb_refuse_stack(call, &job->input, &p->bins, bad);
}

static const rb_operation PREDICT = {plan_prediction, run_prediction};

rowbin_status rb_bins_predict(const rowbin_bins *bins, const rowbin_predict_args *args,
                              void *stream, rowbin_error *error) {
    predict_job job = {.bins = bins, .given = args, .purpose = SUMS};
    return rb_compute_on(bins, &PREDICT, &job, stream, error);
}

rowbin_status rb_bins_leaves(const rowbin_bins *bins, const rowbin_predict_args *args, void *stream,
                             rowbin_error *error) {
    predict_job job = {.bins = bins, .given = args, .purpose = LEAVES};
    return rb_compute_on(bins, &PREDICT, &job, stream, error);
}

rowbin_status rb_bins_predict_scratch_bytes(const rowbin_bins *bins,
                                            const rowbin_predict_args *args, uint64_t *bytes,
                                            rowbin_error *error) {
    predict_job job = {.bins = bins, .given = args, .purpose = EITHER};
    return rb_scratch_bytes_on(bins, &PREDICT, &job, bytes, error);
}
