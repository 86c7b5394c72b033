// The is_max slot and its size query: what arguments they take, and the order of the work.
#include "kernels/is_max/is_max.h"

#include "plugin/compute.h"
#include "plugin/contents.h"
#include "plugin/is_max/fill.h"
#include "plugin/is_max/plan.h"
#include "plugin/slots.h"

typedef struct is_max_job {
    const rowbin_is_max_args *given;
    bool checks;
    rb_is_max_request request;
    rb_groups groups;
} is_max_job;

static rowbin_status read_axes(const rowbin_is_max_args *args, rb_is_max_request *request,
                               rowbin_error *error) {
    RB_REQUIRE(error, args->axis_count >= 0, "axis_count is %" PRId64, args->axis_count);
    RB_REQUIRE(error, args->axes || args->axis_count == 0,
               "axes is NULL, but axis_count is %" PRId64, args->axis_count);
    bool has_axes = args->axis_count > 0, no_axes = args->flags & ROWBIN_NO_AXES;
    RB_REQUIRE(error, has_axes + no_axes + request->has_offsets <= 1,
               "only one of axes, offsets and ROWBIN_NO_AXES may be given");
    int rank = (int)rb_max(request->x.rank, 1); // as in NumPy, a scalar has an axis to reduce
    for (int axis = 0; axis < rank; axis++) {
        request->is_reduced[axis] = !has_axes && !no_axes;
    }
    for (int64_t i = 0; i < args->axis_count; i++) {
        int32_t given = args->axes[i];
        RB_REQUIRE(error, given >= -rank && given < rank,
                   "axes[%" PRId64 "] is %" PRId32 ", but x has shape %s, with axes from %d to %d",
                   i, given, rb_shape_text(&request->x).text, -rank, rank - 1);
        int axis = given < 0 ? given + rank : given;
        RB_REQUIRE(error, !request->is_reduced[axis],
                   "axes[%" PRId64 "] is %" PRId32 ", which repeats axis %d", i, given, axis);
        request->is_reduced[axis] = true;
    }
    return ROWBIN_OK;
}

static rowbin_status check_index_layout(const rb_is_max_request *request, rowbin_error *error) {
    const rb_view *x = &request->x, *index = &request->index;
    int64_t shape[ROWBIN_MAX_RANK], positions = 1;
    int rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        bool reduced = request->is_reduced[axis];
        positions *= reduced ? x->shape[axis] : 1;
        if (!reduced || index->rank == x->rank) {
            shape[rank++] = reduced ? 1 : x->shape[axis];
        }
    }
    if (request->has_offsets) {
        rank = 1;
        shape[0] = request->offsets.length - 1;
    }
    RB_REQUIRE_AS(ROWBIN_BAD_TYPE, error, index->dtype == RB_INT64 || positions - 1 <= INT32_MAX,
                  "index is int32, but must be int64 to hold positions up to %" PRId64,
                  positions - 1);
    return rb_require_shape(index, rank, shape, error);
}

static rowbin_status plan_is_max(rb_plan *plan, void *argument) {
    is_max_job *job = argument;
    rb_is_max_request *request = &job->request;
    const rb_view *x = &request->x;
    rowbin_is_max_args args;
    RB_READ_ARGS(plan, &args, job->given, ROWBIN_UNCHECKED | ROWBIN_NO_AXES);
    plan->given = args.scratch;
    job->checks = args.offsets && !(args.flags & ROWBIN_UNCHECKED);
    request->has_mask = args.mask;
    request->has_index = args.index;
    request->has_offsets = args.offsets;
    RB_TRY(rb_input(plan, args.x, "x", RB_ANY_SHAPE(RB_ANY_DTYPE), &request->x));
    RB_TRY(read_axes(&args, request, plan->error));
    if (args.offsets) {
        RB_REQUIRE(plan->error, x->rank == 1,
                   "x has shape %s, but must have rank 1 to take offsets", rb_shape_text(x).text);
        RB_TRY(rb_input_offsets(plan, args.offsets, "offsets", x->count, &request->offsets));
    }
    RB_REQUIRE(plan->error, args.mask || args.index, "mask and index are both NULL");
    if (args.mask) {
        RB_TRY(rb_output_like(plan, args.mask, "mask", x, &request->mask));
    }
    if (args.index) {
        RB_TRY(rb_output(plan, args.index, "index", RB_ANY_SHAPE(RB_INDICES), &request->index));
        RB_TRY(check_index_layout(request, plan->error));
    }
    rb_plan_groups(plan->call->device, request, &job->groups);
    rb_reserve(plan, rb_groups_scratch_bytes(&job->groups), &job->groups.scratch);
    return ROWBIN_OK;
}

static rowbin_status run_is_max(rb_call *call, void *argument) {
    const is_max_job *job = argument;
    const rb_groups *groups = &job->groups;
    if (job->checks) {
        RB_TRY(rb_check_offsets(call, groups->boundaries, "offsets", job->request.x.count));
    }
    if (groups->count == 0 || (!groups->mask.data && !groups->index.data)) {
        return ROWBIN_OK;
    }
    if (groups->mask.data && !groups->clears && !groups->clears_transposed) {
        RB_TRY(rb_fill_view(call, &job->request.mask, -1));
    }
    return rb_find_winners(call, groups);
}

static const rb_operation IS_MAX = {plan_is_max, run_is_max};

rowbin_status rb_is_max(const rowbin_context *context, const rowbin_is_max_args *args, void *stream,
                        rowbin_error *error) {
    return rb_compute(context, &IS_MAX, &(is_max_job){.given = args}, stream, error);
}

rowbin_status rb_is_max_scratch_bytes(const rowbin_context *context, const rowbin_is_max_args *args,
                                      uint64_t *bytes, rowbin_error *error) {
    return rb_scratch_bytes(context, &IS_MAX, &(is_max_job){.given = args}, bytes, error);
}
