#include "plugin/ranking/queries.h"
#include "plugin/slots.h"

typedef struct best_first_job {
    const rowbin_best_first_args *given;
    rowbin_best_first_args args;
    rb_segment_sort sort;
    rb_positions to;
} best_first_job;

static rowbin_status plan_best_first(rb_plan *plan, void *argument) {
    best_first_job *job = argument;
    const rowbin_best_first_args *args = &job->args;
    RB_READ_ARGS(plan, &job->args, job->given, ROWBIN_UNCHECKED);
    plan->given = args->scratch;
    RB_TRY(rb_input_vector(plan, args->x, "x", RB_ANY_DTYPE, RB_ANY, &job->sort.x));
    RB_TRY(rb_plan_sort(plan, args->offsets, &job->sort));
    const bool is_top = args->out && args->out->ndim == 2;
    rb_view out;
    RB_TRY(rb_output(plan, args->out, "out",
                     is_top ? RB_FORM(RB_INDICES, job->sort.segments, RB_ANY)
                            : RB_FORM(RB_INDICES, job->sort.x.length),
                     &out));
    job->to = (rb_positions){rb_view_matrix(&out), is_top};
    return ROWBIN_OK;
}

static rowbin_status run_best_first(rb_call *call, void *argument) {
    const best_first_job *job = argument;
    RB_TRY(rb_run_sort(call, &job->sort, job->args.flags));
    return rb_put_positions(call, &job->sort, job->to);
}

static const rb_operation BEST_FIRST = {plan_best_first, run_best_first};

rowbin_status rb_best_first(const rowbin_context *context, const rowbin_best_first_args *args,
                            void *stream, rowbin_error *error) {
    return rb_compute(context, &BEST_FIRST, &(best_first_job){.given = args}, stream, error);
}

rowbin_status rb_best_first_scratch_bytes(const rowbin_context *context,
                                          const rowbin_best_first_args *args, uint64_t *bytes,
                                          rowbin_error *error) {
    return rb_scratch_bytes(context, &BEST_FIRST, &(best_first_job){.given = args}, bytes, error);
}
