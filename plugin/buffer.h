// Counted memory, shared by an object and its exports.
#pragma once

#include <stdatomic.h>

#include "kernels/call/call.h"

typedef struct rb_buffer {
    void *data;
    size_t bytes;
    rowbin_device memory;
    _Atomic int64_t references;
} rb_buffer;

// Uninitialised, in the context's memory or the host's. The call holds the one reference, so a
// buffer is built aside and lasts only if an object retains it.
rowbin_status rb_buffer_create(rb_call *call, size_t bytes, rb_buffer **buffer);
rowbin_status rb_host_buffer_create(rb_call *call, size_t bytes, rb_buffer **buffer);

// The same in the context's memory, with a copy of `bytes` of host memory.
rowbin_status rb_buffer_copy(rb_call *call, const void *from, size_t bytes, rb_buffer **buffer);

// Both accept NULL.
rb_buffer *rb_buffer_retain(rb_buffer *buffer);
void rb_buffer_release(rb_buffer *buffer);
