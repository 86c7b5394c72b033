// The histogram slot. A checked call enqueues all of its work and only then looks for a fault:
// kernels stay in bounds whatever they read, so good input costs one wait and no extra pass.
#include "kernels/device/device.h"
#include "plugin/bins/bins.h"
#include "plugin/histogram/channels.h"
#include "plugin/row_list.h"
#include "plugin/slots.h"

typedef struct histogram_job {
    const rowbin_bins *bins;
    const rowbin_histogram_args *given;
    rowbin_histogram_args args;
    rb_histogram histogram;
    rb_row_choice choice;
    rb_view values, out;
    rb_channel_list *channels; // apart from the job, being too large to clear for every call
    float *default_bound;
    void *workspace;
} histogram_job;

static rowbin_status input_values(rb_plan *plan, histogram_job *job) {
    const rowbin_histogram_args *args = &job->args;
    rb_histogram *h = &job->histogram;
    if (args->channels || args->channel_count) {
        RB_REQUIRE(plan->error, !args->values, "values and channels are both given: pass one");
        h->channels = (int)args->channel_count;
        return rb_input_channels(plan, args->channels, args->channel_count, h->bins.rows,
                                 job->channels);
    }
    RB_TRY(rb_input_values(plan, args->values, "values", &job->values));
    h->values = rb_view_matrix(&job->values);
    RB_REQUIRE(plan->error, h->values.rows == h->bins.rows,
               "values has %" PRId64 " rows, but the bins have %" PRId64, h->values.rows,
               h->bins.rows);
    h->channels = (int)h->values.columns;
    return ROWBIN_OK;
}

static rowbin_status plan_values(rb_plan *plan, histogram_job *job) {
    rb_histogram *h = &job->histogram;
    RB_TRY(input_values(plan, job));
    h->width = h->channels + (job->args.flags & ROWBIN_COUNTS ? 1 : 0);
    if (job->args.bound) {
        RB_TRY(rb_input_vector(plan, job->args.bound, "bound", RB_ONLY(RB_FLOAT32), h->channels,
                               &h->bound));
    } else {
        RB_RESERVE(plan, h->channels, &job->default_bound);
    }
    return rb_choose_bits(job->args.total_rows, h->bins.rows, &h->bits, plan->error);
}

static rowbin_status plan_histogram(rb_plan *plan, void *argument) {
    histogram_job *job = argument;
    const rowbin_histogram_args *args = &job->args;
    rb_histogram *h = &job->histogram;
    rb_view *out = &job->out;
    RB_READ_ARGS(plan, &job->args, job->given, ROWBIN_COUNTS | ROWBIN_UNCHECKED);
    plan->given = args->scratch;
    h->bins = job->bins->data;
    RB_TRY(rb_output(plan, args->out, "out", RB_FORM(RB_REALS, RB_ANY, RB_ANY, RB_ANY), out));
    RB_REQUIRE_WITHIN(plan->error, "nodes", out->shape[0], ROWBIN_MAX_ROWS);
    RB_TRY(plan_values(plan, job));
    if (args->features) {
        RB_TRY(rb_input_vector(plan, args->features, "features", RB_ONLY(RB_BOOL), h->bins.features,
                               &h->features));
    }
    job->choice = (rb_row_choice){args->rows, args->node_offsets, args->node_ids,
                                  .row_count = h->bins.rows, .id_count = out->shape[0]};
    RB_TRY(rb_plan_row_list(plan, &job->choice));
    h->list = job->choice.list;
    RB_TRY(
        rb_require_shape(out, 3, (int64_t[]){h->list.nodes, h->bins.slots, h->width}, plan->error));

    rb_reserve(plan, rb_adding_workspace_bytes(plan->call->device, h), &job->workspace);
    if (h->bins.row_ptr) {
        RB_RESERVE(plan, h->list.nodes * h->width, &h->totals);
    }
    if (out->dtype == RB_FLOAT64 && rb_view_is_compact(out)) {
        h->sums = (rb_sum *)out->data; // and each is converted where it lies
    } else {
        RB_RESERVE(plan, out->count, &h->sums);
    }
    return ROWBIN_OK;
}

static rowbin_status add_up(rb_call *call, const histogram_job *job) {
    const rb_histogram *h = &job->histogram;
    RB_TRY(rb_set_bytes(call, h->sums, 0, job->out.count * sizeof(rb_sum)));
    if (h->bins.rows == 0 || h->list.rows.length == 0 || h->list.nodes == 0) {
        return ROWBIN_OK;
    }
    if (h->totals) {
        RB_TRY(rb_set_bytes(call, h->totals, 0, h->list.nodes * h->width * sizeof(rb_sum)));
    }
    RB_TRY(rb_add_rows(call, h, job->workspace));
    return h->totals ? rb_fill_omitted(call, h) : ROWBIN_OK;
}

static rowbin_status check_contents(rb_call *call, const histogram_job *job) {
    const rb_histogram *h = &job->histogram;
    int64_t fault;
    RB_TRY(rb_fault_read(call, h->fault, &fault));
    if (fault >= RB_BAD_BOUND) {
        return job->args.channels ? rb_refuse_channels(call, job->channels, h->bound, fault)
                                  : rb_refuse_values(call, &job->values, h->bound, fault);
    }
    bool lists_absent_rows = h->bins.rows == 0 && h->list.rows.length > 0; // so nothing ran
    return fault >= 0 || lists_absent_rows ? rb_refuse_row_list(call, &job->choice) : ROWBIN_OK;
}

static rowbin_status run_histogram(rb_call *call, void *argument) {
    histogram_job *job = argument;
    rb_histogram *h = &job->histogram;
    RB_TRY(job->args.flags & ROWBIN_UNCHECKED ? ROWBIN_OK : rb_fault_create(call, &h->fault));
    RB_TRY(job->args.channels ? rb_join_channels(call, job->channels, &h->values) : ROWBIN_OK);
    if (job->default_bound) {
        h->bound = rb_vector_of(job->default_bound, RB_FLOAT32, h->channels);
        RB_TRY(rb_find_bound(call, h->values, job->default_bound, 1, h->fault));
    }
    RB_TRY(rb_make_row_list(call, &job->choice, h->fault));
    h->list = job->choice.list;
    RB_TRY(add_up(call, job));
    const int64_t *strides = job->out.strides;
    rb_histogram_out out = {job->out.data, job->out.dtype, strides[0], strides[1], strides[2]};
    RB_TRY(rb_store_sums(call, h, out));
    return h->fault ? check_contents(call, job) : ROWBIN_OK;
}

static const rb_operation HISTOGRAM = {plan_histogram, run_histogram};

rowbin_status rb_bins_histogram(const rowbin_bins *bins, const rowbin_histogram_args *args,
                                void *stream, rowbin_error *error) {
    rb_channel_list channels;
    histogram_job job = {.bins = bins, .given = args, .channels = &channels};
    return rb_compute_on(bins, &HISTOGRAM, &job, stream, error);
}

rowbin_status rb_bins_histogram_scratch_bytes(const rowbin_bins *bins,
                                              const rowbin_histogram_args *args, uint64_t *bytes,
                                              rowbin_error *error) {
    rb_channel_list channels;
    histogram_job job = {.bins = bins, .given = args, .channels = &channels};
    return rb_scratch_bytes_on(bins, &HISTOGRAM, &job, bytes, error);
}
