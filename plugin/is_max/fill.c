// The fill_is_max slot.
#include "plugin/is_max/fill.h"

#include "kernels/is_max/fill.h"
#include "plugin/arguments.h"
#include "plugin/context.h"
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

static rowbin_status fill_at(rb_call *call, const rb_view *out, int64_t index) {
    if (out->count == 0) {
        return ROWBIN_OK;
    }
    RB_REQUIRE(call->error, index >= -1 && index < out->count,
               "index is %" PRId64 ", but must be below out's %" PRId64
               " elements, or -1 for no winner",
               index, out->count);
    return rb_fill_view(call, out, index);
}

static rowbin_status fill_at_array(rb_call *call, const rb_view *out, const rowbin_array *array,
                                   bool unchecked) {
    rb_view index;
    RB_TRY(rb_compute_view(call, array, "index", &index));
    RB_TRY(rb_require_indices(&index, call->error));
    RB_REQUIRE(call->error, index.count == 1, "index has shape %s, but must have one element",
               rb_shape_text(&index).text);
    RB_TRY(rb_require_apart(out, &index, call->error));
    if (out->count == 0) {
        return ROWBIN_OK;
    }
    if (!unchecked) {
        rb_element element;
        RB_TRY(rb_fetch(call, rb_view_vector(&index), 0, &element));
        return fill_at(call, out, element.integer);
    }
    RB_TRY(rb_fill_view(call, out, -1));
    rb_fill fill;
    in_logical_order(out, &fill);
    return rb_mark_indexed(call, &fill, rb_view_vector(&index));
}

static rowbin_status fill_is_max(rb_call *call, const rowbin_array *array, int64_t index,
                                 const rowbin_array *index_array, uint32_t flags) {
    RB_TRY(rb_check_flags(flags, ROWBIN_UNCHECKED, call->error));
    rb_view out;
    RB_TRY(rb_output_view(call, array, "out", &out));
    return index_array ? fill_at_array(call, &out, index_array, flags & ROWBIN_UNCHECKED)
                       : fill_at(call, &out, index);
}

rowbin_status rb_fill_is_max(const rowbin_context *context, const rowbin_array *out, int64_t index,
                             const rowbin_array *index_array, uint32_t flags, void *stream,
                             rowbin_error *error) {
    rb_call call;
    RB_TRY(rb_begin_compute(&call, context, stream, error));
    return rb_call_end(&call, fill_is_max(&call, out, index, index_array, flags));
}
