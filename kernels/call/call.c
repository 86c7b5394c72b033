#include "kernels/call/call.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "kernels/call/loan.h"
#include "kernels/device/device.h"

struct rb_held {
    struct rb_held *earlier;
    rb_releaser *release;
    void *resource;
};

rowbin_status rb_call_begin(rb_call *call, const rb_device *device, void *stream,
                            rowbin_error *error) {
    *call = (rb_call){.device = device, .stream = stream, .error = error};
    if (device) {
        call->watch = rb_watch_start(device->should_stop, device->should_stop_data, error);
        RB_TRY(rb_device_enter(call));
    }
    fegetenv(&call->callers_rounding);
    fesetenv(FE_DFL_ENV);
    return ROWBIN_OK;
}

rowbin_status rb_call_end(rb_call *call, rowbin_status status) {
    rb_call_release_to(call, NULL);
    fesetenv(&call->callers_rounding);
    if (call->device) {
        rb_device_leave(call);
    }
    return status;
}

rowbin_status rb_call_resume(rb_call *call) {
    fesetenv(FE_DFL_ENV);
    return call->device ? rb_device_resume(call) : ROWBIN_OK;
}

rowbin_status rb_parallel(rb_call *call, int64_t count, int64_t grain, rb_task *task, void *job) {
    return rb_pool_run(call->device->pool, &call->watch, count, grain, task, job);
}

typedef struct handling {
    char *data;
    rb_piece_handler *handle;
    void *job;
} handling;

static void handle_piece(void *job, int64_t begin, int64_t end, int worker) {
    const handling *handling = job;
    handling->handle(handling->job, handling->data + begin, begin, end - begin);
}

rowbin_status rb_handle_pieces(rb_call *call, void *data, size_t bytes, size_t piece_bytes,
                               rb_piece_handler *handle, void *job) {
    return rb_parallel(call, (int64_t)bytes, (int64_t)piece_bytes, handle_piece,
                       &(handling){data, handle, job});
}

rowbin_status rb_call_hold(rb_call *call, rb_releaser *release, void *resource) {
    struct rb_held *held = malloc(sizeof *held);
    if (!held) {
        release(call, resource);
    }
    RB_REQUIRE_ALLOCATED(call->error, held, sizeof *held);
    *held = (struct rb_held){call->held, release, resource};
    call->held = held;
    return ROWBIN_OK;
}

void rb_call_release_to(rb_call *call, const struct rb_held *mark) {
    while (call->held != mark) {
        struct rb_held *held = call->held;
        call->held = held->earlier;
        held->release(call, held->resource);
        free(held);
    }
}

rowbin_status rb_host_allocate(size_t bytes, void **data, rowbin_error *error) {
    // Faulting in small pages can cost more than the work that fills them.
    const size_t huge_page = (size_t)2 << 20;
    bool large = bytes >= 2 * huge_page;
    bool allocated = posix_memalign(data, large ? huge_page : 64, bytes ? bytes : 1) == 0;
    RB_REQUIRE_ALLOCATED(error, allocated, bytes);
    if (large) {
        madvise(*data, bytes, MADV_HUGEPAGE);
    }
    return ROWBIN_OK;
}

static void free_host(rb_call *call, void *data) { free(data); }

static void free_device(rb_call *call, void *data) { rb_device_free(call->device->memory, data); }

rowbin_status rb_host_scratch(rb_call *call, size_t bytes, void *pointer) {
    void *data;
    RB_TRY(rb_host_allocate(bytes, &data, call->error));
    memcpy(pointer, &data, sizeof data);
    return rb_call_hold(call, free_host, data);
}

static void return_loan(rb_call *call, void *loan) { rb_loan_return(loan); }

rowbin_status rb_scratch(rb_call *call, size_t bytes, void *pointer) {
    if (call->device->allocator.allocate) {
        rb_loan *loan;
        RB_TRY(rb_loan_take(call, bytes, true, &loan));
        memcpy(pointer, &loan->block.address, sizeof(void *));
        return rb_call_hold(call, return_loan, loan);
    }
    bool pooled = !call->may_wait || bytes <= (size_t)4 << 20;
    void *data;
    RB_TRY(pooled ? rb_device_borrow(call, bytes, &data) : rb_device_allocate(call, bytes, &data));
    memcpy(pointer, &data, sizeof data);
    return rb_call_hold(call, pooled ? rb_device_give_back : free_device, data);
}
