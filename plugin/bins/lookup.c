// The slots that read bins back: for chosen rows and features, or all of them.
#include "kernels/lookup/lookup.h"

#include "plugin/bins/bins.h"
#include "plugin/compute.h"
#include "plugin/contents.h"
#include "plugin/slots.h"

typedef struct lookup_job {
    const rowbin_bins *bins;
    const rowbin_lookup_args *given;
    rb_lookup lookup;
    bool checks;
} lookup_job;

static rowbin_status plan_features(rb_plan *plan, const rowbin_lookup_args *args,
                                   rb_lookup *lookup) {
    if (!args->features) {
        RB_REQUIRE(plan->error, args->feature >= 0 && args->feature < lookup->bins.features,
                   "feature is %" PRId64 ", but must be at least 0 and below %" PRId64,
                   args->feature, lookup->bins.features);
        lookup->feature = args->feature;
        return ROWBIN_OK;
    }
    rb_view features;
    bool is_one = args->features->ndim == 0;
    RB_TRY(rb_input(plan, args->features, "features",
                    is_one ? RB_ANY_SHAPE(RB_INDICES) : RB_FORM(RB_INDICES, lookup->rows.length),
                    &features));
    lookup->features = rb_view_vector(&features);
    lookup->features.stride *= !is_one;
    return ROWBIN_OK;
}

static rowbin_status plan_lookup(rb_plan *plan, void *argument) {
    lookup_job *job = argument;
    rb_lookup *lookup = &job->lookup;
    rowbin_lookup_args args;
    RB_READ_ARGS(plan, &args, job->given, ROWBIN_UNCHECKED);
    *lookup = (rb_lookup){.bins = job->bins->data, .rows.length = job->bins->data.rows};
    if (args.rows) {
        RB_TRY(rb_input_vector(plan, args.rows, "rows", RB_INDICES, RB_ANY, &lookup->rows));
    }
    rb_view out;
    RB_TRY(rb_output(plan, args.out, "out", RB_FORM(RB_ONLY(RB_INT32), lookup->rows.length), &out));
    lookup->out = (int32_t *)out.data;
    lookup->out_stride = out.strides[0];
    job->checks = (args.rows || args.features) && !(args.flags & ROWBIN_UNCHECKED);
    return plan_features(plan, &args, lookup);
}

static rowbin_status run_lookup(rb_call *call, void *argument) {
    lookup_job *job = argument;
    rb_lookup *lookup = &job->lookup;
    int64_t bad;
    RB_TRY(job->checks ? rb_fault_create(call, &lookup->fault) : ROWBIN_OK);
    RB_TRY(rb_look_up(call, lookup));
    RB_TRY(rb_fault_read(call, lookup->fault, &bad));
    // The kernel says only that an index was bad. A second look says which.
    if (bad >= 0 && lookup->rows.data) {
        RB_TRY(rb_check_range(call, lookup->rows, "rows", 0, lookup->bins.rows - 1));
    }
    if (bad >= 0 && lookup->features.data) {
        RB_TRY(rb_check_range(call, lookup->features, "features", 0, lookup->bins.features - 1));
    }
    RB_REQUIRE_UNCHANGED(call->error, bad < 0, "an index");
    return ROWBIN_OK;
}

rowbin_status rb_bins_lookup(const rowbin_bins *bins, const rowbin_lookup_args *args, void *stream,
                             rowbin_error *error) {
    static const rb_operation LOOKUP = {plan_lookup, run_lookup};
    return rb_compute_on(bins, &LOOKUP, &(lookup_job){.bins = bins, .given = args}, stream, error);
}

typedef struct dense_job {
    const rowbin_bins *bins;
    const rowbin_array *given;
    rb_view out;
} dense_job;

static rowbin_status plan_dense(rb_plan *plan, void *argument) {
    dense_job *job = argument;
    const rb_row_wise *bins = &job->bins->data;
    return rb_output(plan, job->given, "out",
                     RB_FORM(RB_ONLY(RB_INT32), bins->rows, bins->features), &job->out);
}

static rowbin_status run_dense(rb_call *call, void *argument) {
    const dense_job *job = argument;
    const rb_view *out = &job->out;
    return out->count == 0 ? ROWBIN_OK
                           : rb_look_up_all(call, &job->bins->data, (int32_t *)out->data,
                                            out->strides[0], out->strides[1]);
}

rowbin_status rb_bins_to_dense(const rowbin_bins *bins, const rowbin_array *out, void *stream,
                               rowbin_error *error) {
    static const rb_operation TO_DENSE = {plan_dense, run_dense};
    return rb_compute_on(bins, &TO_DENSE, &(dense_job){.bins = bins, .given = out}, stream, error);
}
