// The histogram_bound slot.
#include "plugin/histogram/values.h"
#include "plugin/slots.h"

typedef struct bound_job {
    const rowbin_array *given_values, *given_out;
    uint32_t flags;
    rb_view values, out;
} bound_job;

static rowbin_status plan_bound(rb_plan *plan, void *argument) {
    bound_job *job = argument;
    RB_TRY(rb_check_flags(job->flags, ROWBIN_UNCHECKED, plan->error));
    RB_TRY(rb_input_values(plan, job->given_values, "values", &job->values));
    return rb_output(plan, job->given_out, "out",
                     RB_FORM(RB_ONLY(RB_FLOAT32), rb_view_matrix(&job->values).columns), &job->out);
}

static rowbin_status run_bound(rb_call *call, void *argument) {
    const bound_job *job = argument;
    rb_fault *fault = NULL;
    int64_t bad;
    RB_TRY(job->flags & ROWBIN_UNCHECKED ? ROWBIN_OK : rb_fault_create(call, &fault));
    RB_TRY(rb_find_bound(call, rb_view_matrix(&job->values), (float *)job->out.data,
                         job->out.strides[0], fault));
    RB_TRY(rb_fault_read(call, fault, &bad));
    return bad < 0 ? ROWBIN_OK : rb_refuse_values(call, &job->values, (rb_vector){0}, bad);
}

rowbin_status rb_histogram_bound(const rowbin_context *context, const rowbin_array *values,
                                 const rowbin_array *out, uint32_t flags, void *stream,
                                 rowbin_error *error) {
    static const rb_operation BOUND = {plan_bound, run_bound};
    bound_job job = {.given_values = values, .given_out = out, .flags = flags};
    return rb_compute(context, &BOUND, &job, stream, error);
}
