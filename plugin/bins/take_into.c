// Listed rows into arrays of a fixed size, which compilers can trace and graphs can hold.
#include "kernels/device/device.h"
#include "kernels/take/take.h"
#include "plugin/bins/bins.h"
#include "plugin/compute.h"
#include "plugin/contents.h"
#include "plugin/slots.h"

typedef struct take_job {
    const rowbin_bins *bins;
    const rowbin_take_args *given;
    rowbin_take_args args;
    rb_take take;
    rb_view values, row_ptr;
} take_job;

static rowbin_status compact_output(rb_plan *plan, const rowbin_array *array, const char *name,
                                    rb_form form, rb_view *view) {
    RB_TRY(rb_output(plan, array, name, form, view));
    RB_REQUIRE(plan->error, rb_view_is_compact(view), "%s must be compact and row-major", name);
    return ROWBIN_OK;
}

static rowbin_status plan_take(rb_plan *plan, void *argument) {
    take_job *job = argument;
    const rowbin_take_args *args = &job->args;
    rb_take *take = &job->take;
    RB_READ_ARGS(plan, &job->args, job->given, ROWBIN_UNCHECKED);
    plan->given = args->scratch;
    take->bins = job->bins->data;
    RB_TRY(rb_input_vector(plan, args->rows, "rows", RB_INDICES, RB_ANY, &take->rows));
    const int64_t rows = take->rows.length;
    RB_REQUIRE_WITHIN(plan->error, "rows", rows, ROWBIN_MAX_ROWS);
    RB_REQUIRE(plan->error, rows == 0 || take->bins.rows > 0,
               "rows lists %" PRId64 " rows, but the bins have none", rows);
    const rb_dtypes stored = rb_integers_of(take->bins.value_bytes);
    if (!take->bins.row_ptr) {
        RB_REQUIRE(plan->error, !args->row_ptr, "row_ptr is given, but the bins are dense");
        return compact_output(plan, args->values, "values",
                              RB_FORM(stored, rows, take->bins.features), &job->values);
    }
    RB_RESERVE(plan, rows + 1, &take->sources);
    RB_RESERVE(plan, rows + 1, &take->starts);
    rb_reserve(plan, rb_measuring_workspace_bytes(rows), &take->workspace);
    RB_TRY(compact_output(plan, args->row_ptr, "row_ptr",
                          RB_FORM(RB_INTEGERS & ~rb_integers_of(1), rows + 1), &job->row_ptr));
    return args->values
               ? compact_output(plan, args->values, "values", RB_FORM(stored, RB_ANY), &job->values)
               : ROWBIN_OK;
}

static rowbin_status check_room(rb_call *call, const take_job *job) {
    int64_t needed;
    RB_TRY(rb_copy(call, &needed, job->take.starts + job->take.rows.length, sizeof needed));
    RB_REQUIRE(call->error, !job->args.values || needed <= job->values.count,
               "values has room for %" PRId64 ", but the rows hold %" PRId64 " values",
               job->values.count, needed);
    const rb_dtype dtype = job->row_ptr.dtype;
    const int bits = 8 * rb_dtype_bytes(dtype) - (dtype < RB_UINT8);
    RB_REQUIRE_AS(ROWBIN_BAD_TYPE, call->error, bits >= 63 || needed >> bits == 0,
                  "row_ptr is %s, but must be wide enough for %" PRId64 " values",
                  rb_dtype_name(dtype), needed);
    return ROWBIN_OK;
}

static rowbin_status run_take(rb_call *call, void *argument) {
    take_job *job = argument;
    rb_take *take = &job->take;
    const bool checks = !(job->args.flags & ROWBIN_UNCHECKED);
    const rb_destination to = {.values = job->values.data,
                               .row_ptr = job->row_ptr.data,
                               .value_bytes = take->bins.value_bytes,
                               .row_ptr_bytes = rb_dtype_bytes(job->row_ptr.dtype)};
    RB_TRY(checks ? rb_check_range(call, take->rows, "rows", 0, take->bins.rows - 1) : ROWBIN_OK);
    if (!take->bins.row_ptr) {
        return job->values.count > 0 ? rb_copy_dense_rows(call, take, to) : ROWBIN_OK;
    }
    RB_TRY(rb_measure_rows(call, take));
    RB_TRY(checks ? check_room(call, job) : ROWBIN_OK);
    RB_TRY(rb_set_bytes(call, to.values, 0, job->values.count * to.value_bytes));
    return rb_copy_sparse_rows(call, take, job->values.count, to);
}

static const rb_operation TAKE = {plan_take, run_take};

rowbin_status rb_bins_take_into(const rowbin_bins *bins, const rowbin_take_args *args, void *stream,
                                rowbin_error *error) {
    return rb_compute_on(bins, &TAKE, &(take_job){.bins = bins, .given = args}, stream, error);
}

rowbin_status rb_bins_take_into_scratch_bytes(const rowbin_bins *bins, const rowbin_take_args *args,
                                              uint64_t *bytes, rowbin_error *error) {
    return rb_scratch_bytes_on(bins, &TAKE, &(take_job){.bins = bins, .given = args}, bytes, error);
}
