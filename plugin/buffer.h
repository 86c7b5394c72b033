// Counted memory, shared by an object and its exports.
#pragma once

#include <stdatomic.h>

#include "kernels/call/call.h"

typedef struct rb_buffer {
    void *data;
    size_t bytes;
    rowbin_device memory;
    struct rb_loan *loan; // if the memory is from the host's allocator
    _Atomic int64_t references;
} rb_buffer;

// Uninitialised, in the context's memory or the host's. The call holds the one reference, so a
// buffer is built aside and lasts only if an object retains it.
rowbin_status rb_buffer_create(rb_call *call, size_t bytes, rb_buffer **buffer);
rowbin_status rb_host_buffer_create(rb_call *call, size_t bytes, rb_buffer **buffer);

// The same in the context's memory, with a copy of `bytes` of host memory.
rowbin_status rb_buffer_copy(rb_call *call, const void *from, size_t bytes, rb_buffer **buffer);

// Keeps a buffer that an object has for as long as the call lasts.
rowbin_status rb_hold_buffer(rb_call *call, rb_buffer *buffer);

// A buffer of the host's where the device can read it: itself, or a copy that the call holds.
rowbin_status rb_buffer_send(rb_call *call, rb_buffer *on_host, rb_buffer **buffer);

// The same the other way, for `bytes` of the context's memory. `on_host` is a pointer's address.
rowbin_status rb_host_view(rb_call *call, const void *data, size_t bytes, void *on_host);

static inline bool rb_same_memory(rowbin_device a, rowbin_device b) {
    return a.type == b.type && a.id == b.id;
}

// Both accept NULL.
rb_buffer *rb_buffer_retain(rb_buffer *buffer);
void rb_buffer_release(rb_buffer *buffer);
