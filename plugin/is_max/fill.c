// The fill_is_max slot.
#include "plugin/is_max/fill.h"

#include "kernels/is_max/fill.h"
#include "plugin/compute.h"
#include "plugin/element.h"
#include "plugin/is_max/layout.h"
#include "plugin/slots.h"

rb_mask rb_mask_of(const rb_view *view) {
    return (rb_mask){view->data, rb_dtype_bytes(view->dtype), rb_bits_of_one(view->dtype)};
}

// The mask stands in for x, whose strides decide the order of axes.
static void in_logical_order(const rb_view *view, rb_fill *fill) {
    fill->mask = rb_mask_of(view);
    fill->count = view->count;
    for (int axis = 0; axis < view->rank; axis++) {
        fill->axes[view->rank - 1 - axis] =
            (rb_axis){view->shape[axis], {.x = view->strides[axis], .mask = view->strides[axis]}};
    }
    fill->rank = rb_merge_axes(fill->axes, view->rank);
}

// Zeros may be written in any order, so a permuted or reversed array becomes one run.
rowbin_status rb_fill_view(rb_call *call, const rb_view *view, int64_t index) {
    rb_fill fill;
    in_logical_order(view, &fill);
    int64_t offset = index < 0 ? 0 : rb_walk(fill.axes, fill.rank, index).mask;
    int64_t lowest = rb_order_axes(fill.axes, fill.rank).mask;
    fill.mask.data += lowest * fill.mask.bytes;
    fill.rank = rb_merge_axes(fill.axes, fill.rank);
    return rb_fill_mask(call, &fill, index < 0 ? -1 : offset - lowest);
}

typedef struct fill_job {
    const rowbin_array *given_out, *given_index;
    int64_t position;
    uint32_t flags;
    rb_view out, index;
} fill_job;

static rowbin_status plan_fill(rb_plan *plan, void *argument) {
    fill_job *job = argument;
    RB_TRY(rb_check_flags(job->flags, ROWBIN_UNCHECKED, plan->error));
    RB_TRY(rb_output(plan, job->given_out, "out", RB_ANY_SHAPE(RB_ANY_DTYPE), &job->out));
    if (job->given_index) {
        RB_TRY(rb_input(plan, job->given_index, "index", RB_ANY_SHAPE(RB_INDICES), &job->index));
        RB_REQUIRE(plan->error, job->index.count == 1,
                   "index has shape %s, but must have one element",
                   rb_shape_text(&job->index).text);
    }
    return ROWBIN_OK;
}

static rowbin_status run_fill(rb_call *call, void *argument) {
    const fill_job *job = argument;
    const rb_view *out = &job->out;
    if (out->count == 0) {
        return ROWBIN_OK;
    }
    if (job->given_index && job->flags & ROWBIN_UNCHECKED) {
        RB_TRY(rb_fill_view(call, out, -1));
        rb_fill fill;
        in_logical_order(out, &fill);
        return rb_mark_indexed(call, &fill, rb_view_vector(&job->index));
    }
    rb_element index = {.integer = job->position};
    RB_TRY(job->given_index ? rb_fetch(call, rb_view_vector(&job->index), 0, &index) : ROWBIN_OK);
    RB_REQUIRE(call->error, index.integer >= -1 && index.integer < out->count,
               "index is %" PRId64 ", but must be below out's %" PRId64
               " elements, or -1 for no winner",
               index.integer, out->count);
    return rb_fill_view(call, out, index.integer);
}

rowbin_status rb_fill_is_max(const rowbin_context *context, const rowbin_array *out, int64_t index,
                             const rowbin_array *index_array, uint32_t flags, void *stream,
                             rowbin_error *error) {
    static const rb_operation FILL = {plan_fill, run_fill};
    fill_job job = {out, index_array, .position = index, .flags = flags};
    return rb_compute(context, &FILL, &job, stream, error);
}
