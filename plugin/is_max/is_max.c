// The is_max slot and its size query: what arguments they take, and the order of the work.
#include "kernels/is_max/is_max.h"

#include "plugin/arguments.h"
#include "plugin/contents.h"
#include "plugin/context.h"
#include "plugin/is_max/fill.h"
#include "plugin/is_max/plan.h"
#include "plugin/slots.h"

typedef rowbin_status view_reader(rb_call *call, const rowbin_array *array, const char *name,
                                  rb_view *view);

static rowbin_status layout_alone(rb_call *call, const rowbin_array *array, const char *name,
                                  rb_view *view) {
    return rb_view_layout(array, name, view, call->error);
}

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

static rowbin_status check_offsets_layout(const rb_is_max_request *request, rowbin_error *error) {
    RB_REQUIRE(error, request->x.rank == 1, "x has shape %s, but must have rank 1 to take offsets",
               rb_shape_text(&request->x).text);
    RB_TRY(rb_require_indices(&request->offsets, error));
    RB_TRY(rb_require_rank(&request->offsets, 1, error));
    RB_REQUIRE(error, request->offsets.count > 0,
               "offsets is empty, but must run from 0 to %" PRId64, request->x.count);
    return ROWBIN_OK;
}

static rowbin_status check_index_layout(const rb_is_max_request *request, rowbin_error *error) {
    const rb_view *x = &request->x, *index = &request->index;
    RB_TRY(rb_require_indices(index, error));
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
        shape[0] = request->offsets.count - 1;
    }
    RB_REQUIRE_AS(ROWBIN_BAD_TYPE, error, index->dtype == RB_INT64 || positions - 1 <= INT32_MAX,
                  "index is int32, but must be int64 to hold positions up to %" PRId64,
                  positions - 1);
    return rb_require_shape(index, rank, shape, error);
}

static rowbin_status read_request(rb_call *call, const rowbin_is_max_args *args,
                                  view_reader *read_input, view_reader *read_output,
                                  rb_is_max_request *request) {
    RB_TRY(rb_check_flags(args->flags, ROWBIN_UNCHECKED | ROWBIN_NO_AXES, call->error));
    request->has_mask = args->mask;
    request->has_index = args->index;
    request->has_offsets = args->offsets;
    RB_TRY(read_input(call, args->x, "x", &request->x));
    RB_TRY(read_axes(args, request, call->error));
    if (request->has_offsets) {
        RB_TRY(read_input(call, args->offsets, "offsets", &request->offsets));
        RB_TRY(check_offsets_layout(request, call->error));
    }
    RB_REQUIRE(call->error, args->mask || args->index, "mask and index are both NULL");
    if (request->has_mask) {
        RB_TRY(read_output(call, args->mask, "mask", &request->mask));
        RB_TRY(rb_require_shape(&request->mask, request->x.rank, request->x.shape, call->error));
    }
    if (request->has_index) {
        RB_TRY(read_output(call, args->index, "index", &request->index));
        RB_TRY(check_index_layout(request, call->error));
    }
    return ROWBIN_OK;
}

// The shapes are known to be equal.
static bool same_view(const rb_view *a, const rb_view *b) {
    return a->data == b->data && rb_dtype_bytes(a->dtype) == rb_dtype_bytes(b->dtype) &&
           memcmp(a->strides, b->strides, a->rank * sizeof *a->strides) == 0;
}

static rowbin_status check_overlaps(const rb_is_max_request *request, rowbin_error *error) {
    if (request->has_mask && !same_view(&request->mask, &request->x)) {
        RB_TRY(rb_require_apart(&request->mask, &request->x, error));
    }
    if (request->has_index) {
        RB_TRY(rb_require_apart(&request->index, &request->x, error));
    }
    if (request->has_mask && request->has_index) {
        RB_TRY(rb_require_apart(&request->index, &request->mask, error));
    }
    if (request->has_mask && request->has_offsets) {
        RB_TRY(rb_require_apart(&request->mask, &request->offsets, error));
    }
    if (request->has_index && request->has_offsets) {
        RB_TRY(rb_require_apart(&request->index, &request->offsets, error));
    }
    return ROWBIN_OK;
}

static rowbin_status is_max(rb_call *call, const rowbin_is_max_args *given) {
    rowbin_is_max_args args;
    RB_TRY(RB_READ_SIZED(call->error, &args, given, "args"));
    rb_is_max_request request;
    RB_TRY(read_request(call, &args, rb_compute_view, rb_output_view, &request));
    RB_TRY(check_overlaps(&request, call->error));
    rb_groups groups;
    rb_plan_groups(call->device, &request, &groups);
    if (request.has_offsets && !(args.flags & ROWBIN_UNCHECKED)) {
        RB_TRY(rb_check_offsets(call, groups.boundaries, "offsets", request.x.count));
    }
    if (groups.count == 0) {
        return ROWBIN_OK;
    }
    RB_TRY(rb_take_scratch(call, args.scratch, rb_groups_scratch_bytes(&groups), &groups.scratch));
    if (groups.mask.data && !groups.clears && !groups.clears_transposed) {
        RB_TRY(rb_fill_view(call, &request.mask, -1));
    }
    return rb_find_winners(call, &groups);
}

rowbin_status rb_is_max(const rowbin_context *context, const rowbin_is_max_args *args, void *stream,
                        rowbin_error *error) {
    rb_call call;
    RB_TRY(rb_begin_compute(&call, context, stream, error));
    return rb_call_end(&call, is_max(&call, args));
}

rowbin_status rb_is_max_scratch_bytes(const rowbin_context *context,
                                      const rowbin_is_max_args *given, uint64_t *bytes,
                                      rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, context);
    RB_REQUIRE_GIVEN(error, bytes);
    rowbin_is_max_args args;
    RB_TRY(RB_READ_SIZED(error, &args, given, "args"));
    rb_is_max_request request;
    RB_TRY(read_request(&(rb_call){.error = error}, &args, layout_alone, layout_alone, &request));
    rb_groups groups;
    rb_plan_groups(&context->device, &request, &groups);
    *bytes = rb_groups_scratch_bytes(&groups);
    return ROWBIN_OK;
}
