#include "kernels/ndcg/ndcg.h"

#include "plugin/ranking/queries.h"
#include "plugin/slots.h"

typedef struct ndcg_job {
    const rowbin_ndcg_args *given;
    rowbin_ndcg_args args;
    rb_ranked ranked;
    rb_vector weights, mean;
    rb_matrix out;
} ndcg_job;

static rowbin_status check_cutoffs(const rowbin_ndcg_args *args, rowbin_error *error) {
    RB_REQUIRE(error, args->at_count > 0 && args->at, "at lists no cutoffs");
    for (int64_t i = 0; i < args->at_count; i++) {
        RB_REQUIRE(error, args->at[i] > 0, "at[%" PRId64 "] is %" PRId32 ", but must be at least 1",
                   i, args->at[i]);
    }
    return ROWBIN_OK;
}

static rowbin_status plan_ndcg(rb_plan *plan, void *argument) {
    ndcg_job *job = argument;
    const rowbin_ndcg_args *args = &job->args;
    RB_READ_ARGS(plan, &job->args, job->given, ROWBIN_UNCHECKED);
    plan->given = args->scratch;
    RB_TRY(rb_plan_ranked(plan, RB_JUDGED(*args), &job->ranked));
    RB_TRY(check_cutoffs(args, plan->error));
    const int64_t queries = job->ranked.sort.segments;
    if (args->query_weights) {
        RB_TRY(rb_input_vector(plan, args->query_weights, "query_weights", RB_REALS, queries,
                               &job->weights));
    }
    const rb_dtypes float64 = RB_ONLY(RB_FLOAT64);
    rb_view view;
    RB_TRY(rb_output(plan, args->out, "out", RB_FORM(float64, queries, args->at_count), &view));
    job->out = rb_view_matrix(&view);
    if (args->mean) {
        RB_TRY(rb_output(plan, args->mean, "mean", RB_FORM(float64, args->at_count), &view));
        job->mean = rb_view_vector(&view);
    }
    return ROWBIN_OK;
}

static rowbin_status run_ndcg(rb_call *call, void *argument) {
    ndcg_job *job = argument;
    const rowbin_ndcg_args *args = &job->args;
    RB_TRY(rb_run_ranked(call, &job->ranked, job->weights, "query_weights", args->flags));
    for (int64_t first = 0; first < args->at_count; first += RB_LANES) {
        const int64_t skipped = job->out.rows > 0 ? first : 0; // an empty array has no address
        rb_cutoffs cutoffs = {.out = job->out, .weights = job->weights};
        cutoffs.out.data = rb_matrix_column(job->out, skipped).data;
        cutoffs.out.columns = rb_min(args->at_count - first, RB_LANES);
        memcpy(cutoffs.at, args->at + first, cutoffs.out.columns * sizeof *cutoffs.at);
        RB_TRY(rb_find_ndcg(call, &job->ranked, &cutoffs));
        if (args->mean) {
            cutoffs.mean = rb_vector_slice(job->mean, first, RB_LANES);
            RB_TRY(rb_average_ndcg(call, &cutoffs));
        }
    }
    return ROWBIN_OK;
}

static const rb_operation NDCG = {plan_ndcg, run_ndcg};

rowbin_status rb_ndcg(const rowbin_context *context, const rowbin_ndcg_args *args, void *stream,
                      rowbin_error *error) {
    return rb_compute(context, &NDCG, &(ndcg_job){.given = args}, stream, error);
}

rowbin_status rb_ndcg_scratch_bytes(const rowbin_context *context, const rowbin_ndcg_args *args,
                                    uint64_t *bytes, rowbin_error *error) {
    return rb_scratch_bytes(context, &NDCG, &(ndcg_job){.given = args}, bytes, error);
}
