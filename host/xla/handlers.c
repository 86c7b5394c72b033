// What librowbin_xla.so exports: an XLA FFI handler for each platform, and the way to give them the
// contexts that they run on.
#include <inttypes.h>

#include "host/xla/call.h"

enum { MOST_GPUS = 64 };

// Written before the handlers are registered, and only read after.
static const rowbin_api *cpu_api, *cuda_api;
static const rowbin_context *cpu_context, *cuda_contexts[MOST_GPUS];

// Serves a CUDA ordinal, or the CPU if it is negative, from a context that is never destroyed.
// False if the ordinal is too large.
bool rowbin_xla_attach(int32_t ordinal, const rowbin_api *api, const rowbin_context *context) {
    if (ordinal < 0) {
        cpu_api = api;
        cpu_context = context;
    } else if (ordinal < MOST_GPUS) {
        cuda_api = api;
        cuda_contexts[ordinal] = context;
    }
    return ordinal < MOST_GPUS;
}

// XLA calls a handler once at registration, with no buffers, to ask what it is.
static bool answered_handshake(const ffi_frame *frame) {
    if (!frame->extensions || frame->extensions->type != FFI_EXTENSION_METADATA) {
        return false;
    }
    ffi_metadata *metadata = ((ffi_metadata_extension *)frame->extensions)->metadata;
    metadata->version = (ffi_version){sizeof(ffi_version), NULL, FFI_MAJOR, FFI_MINOR};
    metadata->traits = 0; // not for command buffers, which cannot hold a pool's allocations
    return true;
}

static int32_t code_of(rowbin_status status) {
    switch (status) {
    case ROWBIN_WRONG_STATE: return FFI_FAILED_PRECONDITION;
    case ROWBIN_UNSUPPORTED: return FFI_UNIMPLEMENTED;
    case ROWBIN_OUT_OF_MEMORY: return FFI_RESOURCE_EXHAUSTED;
    case ROWBIN_DEVICE_FAILURE: return FFI_INTERNAL;
    default: return FFI_INVALID_ARGUMENT;
    }
}

static ffi_error *outcome(const ffi_frame *frame, rowbin_status status, const rowbin_error *error) {
    if (status == ROWBIN_OK) {
        return NULL;
    }
    ffi_error_args args = {sizeof args, NULL, error->message, code_of(status)};
    return frame->api->create_error(&args);
}

// Older versions of XLA do not say which GPU a call is for, but its buffers do.
static rowbin_status run_on_own_gpu(const ffi_frame *frame, operation_call *call,
                                    rowbin_error *error) {
    const void *address = xla_any_address(frame);
    if (!address) {
        return ROWBIN_OK; // nothing to read or to write
    }
    rowbin_device device;
    rowbin_status status = call->api->locate(address, &device, error);
    if (status != ROWBIN_OK) {
        return status;
    }
    call->context = (uint32_t)device.id < MOST_GPUS ? cuda_contexts[device.id] : NULL;
    if (!call->context) {
        return RB_FAIL(error, ROWBIN_WRONG_DEVICE, "rowbin has no context on cuda:%" PRId32,
                       device.id);
    }
    return xla_run(frame, device, call, error);
}

ffi_error *rowbin_xla_cpu(const ffi_frame *frame) {
    if (answered_handshake(frame)) {
        return NULL;
    }
    operation_call call = {.api = cpu_api, .context = cpu_context};
    rowbin_error error;
    rowbin_status status = xla_run(frame, (rowbin_device){ROWBIN_DEVICE_CPU, 0}, &call, &error);
    return outcome(frame, status, &error);
}

ffi_error *rowbin_xla_cuda(const ffi_frame *frame) {
    if (answered_handshake(frame)) {
        return NULL;
    }
    ffi_stream_args stream = {.size = sizeof stream, .execution = frame->execution};
    ffi_error *failure = frame->api->get_stream(&stream);
    if (failure) {
        return failure;
    }
    operation_call call = {.api = cuda_api, .stream = stream.stream};
    rowbin_error error;
    return outcome(frame, run_on_own_gpu(frame, &call, &error), &error);
}
