#include "plugin/buffer.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/call/loan.h"
#include "kernels/device/device.h"

static void release_held(rb_call *call, void *buffer) { rb_buffer_release(buffer); }

static rowbin_status allocate_on_host(rb_call *call, rb_buffer *buffer) {
    buffer->memory = (rowbin_device){ROWBIN_DEVICE_CPU, 0};
    return rb_host_allocate(buffer->bytes, &buffer->data, call->error);
}

static rowbin_status allocate_in_context(rb_call *call, rb_buffer *buffer) {
    buffer->memory = call->device->memory;
    if (!call->device->allocator.allocate) {
        return rb_device_allocate(call, buffer->bytes, &buffer->data);
    }
    RB_TRY(rb_loan_take(call, buffer->bytes, false, &buffer->loan));
    buffer->data = buffer->loan->block.address;
    return ROWBIN_OK;
}

static rowbin_status create(rb_call *call, rowbin_status (*allocate)(rb_call *, rb_buffer *),
                            size_t bytes, rb_buffer **out) {
    rb_buffer *buffer = malloc(sizeof *buffer);
    RB_REQUIRE_ALLOCATED(call->error, buffer, sizeof *buffer);
    *buffer = (rb_buffer){.bytes = bytes, .references = 1};
    rowbin_status status = allocate(call, buffer);
    if (status != ROWBIN_OK) {
        free(buffer);
        return status;
    }
    RB_TRY(rb_call_hold(call, release_held, buffer));
    *out = buffer;
    return ROWBIN_OK;
}

rowbin_status rb_buffer_create(rb_call *call, size_t bytes, rb_buffer **buffer) {
    return create(call, allocate_in_context, bytes, buffer);
}

rowbin_status rb_host_buffer_create(rb_call *call, size_t bytes, rb_buffer **buffer) {
    return create(call, allocate_on_host, bytes, buffer);
}

rowbin_status rb_buffer_copy(rb_call *call, const void *from, size_t bytes, rb_buffer **buffer) {
    RB_TRY(rb_buffer_create(call, bytes, buffer));
    return rb_copy(call, (*buffer)->data, from, bytes);
}

rowbin_status rb_hold_buffer(rb_call *call, rb_buffer *buffer) {
    return rb_call_hold(call, release_held, rb_buffer_retain(buffer));
}

rowbin_status rb_buffer_send(rb_call *call, rb_buffer *on_host, rb_buffer **buffer) {
    if (call->device->memory.type == ROWBIN_DEVICE_CPU && !call->device->allocator.allocate) {
        *buffer = on_host;
        return ROWBIN_OK;
    }
    return rb_buffer_copy(call, on_host->data, on_host->bytes, buffer);
}

rowbin_status rb_host_view(rb_call *call, const void *data, size_t bytes, void *on_host) {
    if (rb_uploads(call->device)) {
        void *copy;
        RB_TRY(rb_host_scratch(call, bytes, &copy));
        RB_TRY(bytes ? rb_copy(call, copy, data, bytes) : ROWBIN_OK);
        data = copy;
    }
    memcpy(on_host, &data, sizeof data);
    return ROWBIN_OK;
}

rb_buffer *rb_buffer_retain(rb_buffer *buffer) {
    if (buffer) {
        buffer->references++;
    }
    return buffer;
}

void rb_buffer_release(rb_buffer *buffer) {
    if (!buffer || --buffer->references > 0) {
        return;
    }
    if (buffer->loan) {
        rb_loan_return(buffer->loan);
    } else if (buffer->memory.type == ROWBIN_DEVICE_CPU) {
        free(buffer->data);
    } else {
        rb_device_free(buffer->memory, buffer->data);
    }
    free(buffer);
}
