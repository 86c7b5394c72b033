// The slots that let one host program manage memory on either build.
#include "kernels/device/device.h"
#include "plugin/context.h"
#include "plugin/export.h"
#include "plugin/slots.h"
#include "plugin/view.h"

rowbin_status rb_locate(const void *address, rowbin_device *device, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, address);
    RB_REQUIRE_GIVEN(error, device);
    return rb_device_locate(address, device, error);
}

static rowbin_status allocate(rb_call *call, const rowbin_array *wanted, rowbin_export **array) {
    rb_view view;
    rb_buffer *buffer;
    RB_TRY(rb_view_layout(wanted, "array", &view, call->error));
    RB_TRY(rb_buffer_create(call, view.count * rb_dtype_bytes(view.dtype), &buffer));
    // The host's block is fit for the default stream alone until that has caught up.
    RB_TRY(buffer->loan ? rb_synchronize(call) : ROWBIN_OK);
    RB_TRY(rb_export(buffer, view.dtype, view.rank, view.shape, NULL, array, call->error));
    (*array)->flags = 0;
    return ROWBIN_OK;
}

rowbin_status rb_allocate(const rowbin_context *context, const rowbin_dtype *dtype, int32_t ndim,
                          const int64_t *shape, rowbin_export **array, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, dtype);
    RB_REQUIRE_GIVEN(error, array);
    rb_call call;
    RB_TRY(rb_begin_compute(&call, context, NULL, error));
    rowbin_array wanted = {.ndim = ndim, .dtype = *dtype, .shape = shape};
    return rb_call_end(&call, allocate(&call, &wanted, array));
}

rowbin_status rb_copy_slot(const rowbin_context *context, void *to, const void *from,
                           uint64_t bytes, void *stream, rowbin_error *error) {
    RB_REQUIRE(error, bytes == 0 || (to && from), "%s is NULL", to ? "from" : "to");
    RB_REQUIRE(error, bytes <= RB_MAX_BYTES, "bytes is %" PRIu64 ", more than any memory", bytes);
    rb_call call;
    RB_TRY(rb_begin_compute(&call, context, stream, error));
    return rb_call_end(&call, rb_copy(&call, to, from, bytes));
}

rowbin_status rb_synchronize_slot(const rowbin_context *context, void *stream,
                                  rowbin_error *error) {
    rb_call call;
    RB_TRY(rb_begin_compute(&call, context, stream, error));
    return rb_call_end(&call, rb_synchronize(&call));
}
