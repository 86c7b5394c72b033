// The histogram slots. A checked call enqueues all of its work and only then looks for a fault:
// kernels stay in bounds whatever they read, so good input costs one wait and no extra pass.
#include <stdio.h>

#include "kernels/contents/contents.h"
#include "kernels/device/device.h"
#include "plugin/arguments.h"
#include "plugin/bins/bins.h"
#include "plugin/contents.h"
#include "plugin/context.h"
#include "plugin/element.h"
#include "plugin/histogram/plan.h"
#include "plugin/slots.h"

// `bound` is read only if the value is finite.
static rowbin_status refuse_value(rb_call *call, const rb_view *values, rb_vector bound,
                                  int64_t fault) {
    int64_t row = (fault - RB_BAD_VALUE) / ROWBIN_MAX_CHANNELS;
    int channel = (int)((fault - RB_BAD_VALUE) % ROWBIN_MAX_CHANNELS);
    char column[16] = "";
    if (values->rank == 2) {
        snprintf(column, sizeof column, ", %d", channel);
    }
    rb_element value, limit;
    RB_TRY(rb_fetch(call, rb_matrix_column(rb_view_matrix(values), channel), row, &value));
    RB_REQUIRE(call->error, isfinite(value.real) && bound.data,
               "values[%" PRId64 "%s] is %s, but must be finite", row, column, value.text);
    RB_TRY(rb_fetch(call, bound, channel, &limit));
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                   "values[%" PRId64 "%s] is %s, but its magnitude must not exceed bound[%d], "
                   "which is %s",
                   row, column, value.text, channel, limit.text);
}

static rowbin_status refuse_bound(rb_call *call, rb_vector bound, int64_t channel) {
    rb_element limit;
    RB_TRY(rb_fetch(call, bound, channel, &limit));
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                   "bound[%" PRId64 "] is %s, but must be finite and not negative", channel,
                   limit.text);
}

// The kernels say only that an index was bad. A second look says which.
static rowbin_status refuse_indices(rb_call *call, const rb_histogram_plan *plan) {
    const rb_histogram *h = &plan->histogram;
    if (plan->args.node_ids) {
        return rb_check_range(call, plan->node_ids, "node_ids", -1, h->list.nodes - 1);
    }
    if (plan->args.node_offsets) {
        RB_TRY(rb_check_offsets(call, h->list.offsets, "node_offsets", h->list.rows.length));
    }
    return rb_check_range(call, h->list.rows, "rows", 0, h->bins.rows - 1);
}

static rowbin_status check_contents(rb_call *call, const rb_histogram_plan *plan) {
    const rb_histogram *h = &plan->histogram;
    if (plan->args.node_offsets) {
        rb_index_rule rule = {0, h->list.rows.length, true, true, true};
        RB_TRY(rb_find_bad_index(call, h->list.offsets, rule, RB_BAD_INDEX, h->fault));
    }
    int64_t fault;
    RB_TRY(rb_fault_read(call, h->fault, &fault));
    if (fault >= RB_BAD_VALUE) {
        return refuse_value(call, &plan->values, h->bound, fault);
    }
    if (fault >= RB_BAD_BOUND) {
        return refuse_bound(call, h->bound, fault - RB_BAD_BOUND);
    }
    bool lists_absent_rows = h->bins.rows == 0 && h->list.rows.length > 0; // so nothing ran
    return fault >= 0 || lists_absent_rows ? refuse_indices(call, plan) : ROWBIN_OK;
}

static rowbin_status use_default_bound(rb_call *call, rb_histogram *h, float *bound) {
    h->bound = rb_vector_of(bound, RB_FLOAT32, h->channels);
    return rb_find_bound(call, h->values, bound, 1, h->fault);
}

static rowbin_status list_rows_by_node(rb_call *call, rb_histogram_plan *plan, char *scratch) {
    rb_row_list *list = &plan->histogram.list;
    rb_grouping grouping = {.node_ids = plan->node_ids,
                            .nodes = list->nodes,
                            .rows = (int32_t *)(scratch + plan->scratch.rows),
                            .offsets = (int32_t *)(scratch + plan->scratch.offsets),
                            .workspace = scratch + plan->scratch.workspace,
                            .fault = plan->histogram.fault};
    list->rows = rb_vector_of(grouping.rows, RB_INT32, plan->node_ids.length);
    list->offsets = rb_vector_of(grouping.offsets, RB_INT32, list->nodes + 1);
    return rb_group_rows(call, &grouping);
}

static rowbin_status add_up(rb_call *call, rb_histogram_plan *plan, char *scratch) {
    rb_histogram *h = &plan->histogram;
    h->sums = (rb_sum *)(plan->sums_in_out ? plan->out.data : scratch + plan->scratch.sums);
    RB_TRY(rb_set_bytes(call, h->sums, 0, plan->out.count * sizeof(rb_sum)));
    if (h->bins.rows == 0 || h->list.rows.length == 0 || h->list.nodes == 0) {
        return ROWBIN_OK;
    }
    if (h->bins.row_ptr) {
        h->totals = (rb_sum *)(scratch + plan->scratch.totals);
        RB_TRY(rb_set_bytes(call, h->totals, 0, h->list.nodes * h->width * sizeof(rb_sum)));
    }
    RB_TRY(rb_add_rows(call, h, scratch + plan->scratch.workspace));
    return h->bins.row_ptr ? rb_fill_omitted(call, h) : ROWBIN_OK;
}

static rowbin_status histogram(rb_call *call, const rowbin_bins *bins,
                               const rowbin_histogram_args *args) {
    rb_histogram_plan plan;
    RB_TRY(rb_plan_histogram(call, &bins->data, args, false, &plan));
    rb_histogram *h = &plan.histogram;
    void *memory;
    RB_TRY(rb_take_scratch(call, plan.args.scratch, plan.scratch.end, &memory));
    char none, *scratch = memory ? memory : &none;
    if (!(plan.args.flags & ROWBIN_UNCHECKED)) {
        RB_TRY(rb_fault_create(call, &h->fault));
    }
    if (!plan.args.bound) {
        RB_TRY(use_default_bound(call, h, (float *)(scratch + plan.scratch.bound)));
    }
    if (plan.args.node_ids) {
        RB_TRY(list_rows_by_node(call, &plan, scratch));
    }
    RB_TRY(add_up(call, &plan, scratch));
    const int64_t *strides = plan.out.strides;
    rb_histogram_out out = {plan.out.data, plan.out.dtype, strides[0], strides[1], strides[2]};
    RB_TRY(rb_store_sums(call, h, out));
    return h->fault ? check_contents(call, &plan) : ROWBIN_OK;
}

rowbin_status rb_bins_histogram(const rowbin_bins *bins, const rowbin_histogram_args *args,
                                void *stream, rowbin_error *error) {
    RB_TRY(rb_require_readable(bins, error));
    rb_call call;
    RB_TRY(rb_begin_compute(&call, bins->context, stream, error));
    return rb_call_end(&call, histogram(&call, bins, args));
}

rowbin_status rb_bins_histogram_scratch_bytes(const rowbin_bins *bins,
                                              const rowbin_histogram_args *args, uint64_t *bytes,
                                              rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, bins);
    RB_REQUIRE_GIVEN(error, bytes);
    rb_call query = {.device = &bins->context->device, .error = error}; // never begun: no work
    rb_histogram_plan plan;
    RB_TRY(rb_plan_histogram(&query, &bins->data, args, true, &plan));
    *bytes = plan.scratch.end;
    return ROWBIN_OK;
}

static rowbin_status find_bound(rb_call *call, const rowbin_array *given_values,
                                const rowbin_array *given_out, uint32_t flags) {
    RB_TRY(rb_check_flags(flags, ROWBIN_UNCHECKED, call->error));
    rb_view values, out;
    RB_TRY(rb_compute_view(call, given_values, "values", &values));
    RB_TRY(rb_require_values(&values, call->error));
    rb_matrix matrix = rb_view_matrix(&values);
    RB_TRY(rb_output_view(call, given_out, "out", &out));
    RB_TRY(rb_require_dtype(&out, RB_FLOAT32, call->error));
    RB_TRY(rb_require_shape(&out, 1, &matrix.columns, call->error));
    RB_TRY(rb_require_apart(&out, &values, call->error));
    rb_fault *fault = NULL;
    RB_TRY(flags & ROWBIN_UNCHECKED ? ROWBIN_OK : rb_fault_create(call, &fault));
    RB_TRY(rb_find_bound(call, matrix, (float *)out.data, out.strides[0], fault));
    int64_t bad = -1;
    RB_TRY(fault ? rb_fault_read(call, fault, &bad) : ROWBIN_OK);
    return bad < 0 ? ROWBIN_OK : refuse_value(call, &values, (rb_vector){0}, bad);
}

rowbin_status rb_histogram_bound(const rowbin_context *context, const rowbin_array *values,
                                 const rowbin_array *out, uint32_t flags, void *stream,
                                 rowbin_error *error) {
    rb_call call;
    RB_TRY(rb_begin_compute(&call, context, stream, error));
    return rb_call_end(&call, find_bound(&call, values, out, flags));
}
