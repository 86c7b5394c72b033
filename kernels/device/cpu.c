// The CPU as a device: its memory is the host's, and work is done by the time a call returns.
#include "kernels/device/device.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char rb_backend_name[] = "cpu";

// The last large scratch, for the next call. malloc would hand it to the system, whose fresh pages
// can add half to a small tree's time.
static _Atomic(void *) spare_scratch;
enum { LEAST_KEPT = 4 << 20, MOST_KEPT = 256 << 20 };

rowbin_status rb_device_open(rb_device *device, int ordinal, rowbin_error *error) {
    device->memory = (rowbin_device){ROWBIN_DEVICE_CPU, 0};
    snprintf(device->description, sizeof device->description, "CPU%s",
             device->avx2 ? " with AVX2" : "");
    return ROWBIN_OK;
}

void rb_device_close(rb_device *device) { free(atomic_exchange(&spare_scratch, NULL)); }

rowbin_status rb_device_locate(const void *address, rowbin_device *device, rowbin_error *error) {
    *device = (rowbin_device){ROWBIN_DEVICE_CPU, 0};
    return ROWBIN_OK;
}

rowbin_status rb_device_enter(rb_call *call) { return ROWBIN_OK; }

rowbin_status rb_device_resume(rb_call *call) { return ROWBIN_OK; }

void rb_device_leave(rb_call *call) {}

rowbin_status rb_device_echo(rb_call *call, int32_t value, int32_t *out) {
    *out = value;
    return ROWBIN_OK;
}

rowbin_status rb_device_allocate(rb_call *call, size_t bytes, void **data) {
    return rb_host_allocate(bytes, data, call->error);
}

void rb_device_free(rowbin_device memory, void *data) { free(data); }

rowbin_status rb_device_borrow(rb_call *call, size_t bytes, void **data) {
    void *spare = bytes >= LEAST_KEPT ? atomic_exchange(&spare_scratch, NULL) : NULL;
    if (spare && malloc_usable_size(spare) >= bytes) {
        *data = spare;
        return ROWBIN_OK;
    }
    free(spare);
    return rb_host_allocate(bytes, data, call->error);
}

void rb_device_give_back(rb_call *call, void *data) {
    const size_t bytes = malloc_usable_size(data);
    free(bytes >= LEAST_KEPT && bytes <= MOST_KEPT ? atomic_exchange(&spare_scratch, data) : data);
}

void rb_device_when_idle(rowbin_device memory, void (*action)(void *), void *argument) {
    action(argument);
}

rowbin_status rb_synchronize(rb_call *call) { return ROWBIN_OK; }

bool rb_is_capturing(rb_call *call) { return false; }

rowbin_status rb_mark_create(rb_call *call, void **mark) {
    *mark = NULL;
    return ROWBIN_OK;
}

bool rb_mark_is_passed(void *mark) { return true; }

rowbin_status rb_copy_at_mark(rb_call *call, void *mark, void *to, const void *from, size_t bytes) {
    return rb_copy(call, to, from, bytes);
}

void rb_mark_destroy(rowbin_device memory, void *mark) {}

rowbin_status rb_count_free_bytes(rb_call *call, int64_t *bytes) {
    *bytes = INT64_MAX;
    return ROWBIN_OK;
}

rowbin_status rb_upload(rb_call *call, void *to, size_t bytes, rb_piece_handler *fill, void *job) {
    return rb_handle_pieces(call, to, bytes, 2 << 20, fill, job);
}

static void copy_piece(void *from, void *piece, size_t offset, size_t bytes) {
    memcpy(piece, (const char *)from + offset, bytes);
}

rowbin_status rb_copy(rb_call *call, void *to, const void *from, size_t bytes) {
    return rb_upload(call, to, bytes, copy_piece, (void *)from);
}

rowbin_status rb_start_copy(rb_call *call, void *to, const void *from, size_t bytes) {
    return rb_copy(call, to, from, bytes);
}

static void set_piece(void *value, void *piece, size_t offset, size_t bytes) {
    memset(piece, *(const int *)value, bytes);
}

rowbin_status rb_set_bytes(rb_call *call, void *to, int value, size_t bytes) {
    return rb_upload(call, to, bytes, set_piece, &value);
}
