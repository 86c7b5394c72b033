#include "kernels/lambdarank/lambdarank.h"

#include "plugin/element.h"
#include "plugin/ranking/queries.h"
#include "plugin/slots.h"

enum { DEFAULT_TRUNCATION = 30 };

typedef struct lambdarank_job {
    const rowbin_lambdarank_args *given;
    rowbin_lambdarank_args args;
    rb_lambdas lambdas;
} lambdarank_job;

static rowbin_status read_options(const rowbin_lambdarank_args *args, rb_lambdas *lambdas,
                                  rowbin_error *error) {
    RB_REQUIRE(error, args->truncation >= 0, "truncation is %" PRId64 ", but must be positive",
               args->truncation);
    RB_REQUIRE(error, args->sigmoid >= 0 && args->sigmoid <= 1e30,
               "sigmoid is %s, but must be positive and at most 1e30",
               rb_element_of(args->sigmoid).text);
    lambdas->truncation =
        args->truncation ? rb_min(args->truncation, ROWBIN_MAX_ROWS) : DEFAULT_TRUNCATION;
    lambdas->part_places =
        rb_max(rb_round_up(lambdas->truncation, RB_TILE_PLACES), RB_LEAST_PART_PLACES);
    lambdas->sigmoid = args->sigmoid > 0 ? args->sigmoid : 1;
    lambdas->normalises = !(args->flags & ROWBIN_NO_NORM);
    return ROWBIN_OK;
}

static rowbin_status plan_lambdarank(rb_plan *plan, void *argument) {
    lambdarank_job *job = argument;
    const rowbin_lambdarank_args *args = &job->args;
    rb_lambdas *lambdas = &job->lambdas;
    RB_READ_ARGS(plan, &job->args, job->given, ROWBIN_UNCHECKED | ROWBIN_NO_NORM);
    plan->given = args->scratch;
    RB_TRY(read_options(args, lambdas, plan->error));
    RB_TRY(rb_plan_ranked(plan, RB_JUDGED(*args), &lambdas->ranked));
    const int64_t rows = lambdas->ranked.labels.length;
    if (args->weights) {
        RB_TRY(rb_input_vector(plan, args->weights, "weights", RB_REALS, rows, &lambdas->weights));
    }
    const rb_form per_row = RB_FORM(RB_ONLY(RB_FLOAT32), rows);
    rb_view gradients, hessians;
    RB_TRY(rb_output(plan, args->gradients, "gradients", per_row, &gradients));
    RB_TRY(rb_output(plan, args->hessians, "hessians", per_row, &hessians));
    lambdas->gradients = rb_view_vector(&gradients);
    lambdas->hessians = rb_view_vector(&hessians);
    RB_RESERVE(plan, rows, &lambdas->sums);
    RB_RESERVE(plan, rows, &lambdas->leader_sums);
    RB_RESERVE(plan, rb_part_numbers(lambdas), &lambdas->pulls);
    RB_RESERVE(plan, lambdas->ranked.sort.segments, &lambdas->scales);
    return ROWBIN_OK;
}

static rowbin_status run_lambdarank(rb_call *call, void *argument) {
    lambdarank_job *job = argument;
    rb_lambdas *lambdas = &job->lambdas;
    RB_TRY(rb_run_ranked(call, &lambdas->ranked, lambdas->weights, "weights", job->args.flags));
    return rb_find_lambdas(call, lambdas);
}

static const rb_operation LAMBDARANK = {plan_lambdarank, run_lambdarank};

rowbin_status rb_lambdarank(const rowbin_context *context, const rowbin_lambdarank_args *args,
                            void *stream, rowbin_error *error) {
    return rb_compute(context, &LAMBDARANK, &(lambdarank_job){.given = args}, stream, error);
}

rowbin_status rb_lambdarank_scratch_bytes(const rowbin_context *context,
                                          const rowbin_lambdarank_args *args, uint64_t *bytes,
                                          rowbin_error *error) {
    return rb_scratch_bytes(context, &LAMBDARANK, &(lambdarank_job){.given = args}, bytes, error);
}
