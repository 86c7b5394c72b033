// Contexts, and the calls made in one.
#pragma once

#include <stdatomic.h>

#include "kernels/call/call.h"

struct rowbin_context {
    rb_device device;
    _Atomic int64_t references; // the host's, and one for each object
};

// The reference is given up with rb_context_destroy.
rowbin_context *rb_context_retain(const rowbin_context *context);

// Each refuses a NULL context. If it succeeds, rb_call_end must follow.
rowbin_status rb_begin_compute(rb_call *call, const rowbin_context *context, void *stream,
                               rowbin_error *error);
rowbin_status rb_begin_ingest(rb_call *call, const rowbin_context *context, void *stream,
                              rowbin_error *error);
