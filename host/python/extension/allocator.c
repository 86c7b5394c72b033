// A runtime's allocator as a context's, through DLPack's exchange table.
//
// Exports are released on threads that must never wait for the GIL, so none of this takes it.
#include "host/python/extension/binding.h"

#include <stdio.h>

#include "host/python/extension/dlpack.h"

typedef struct lender {
    const exchange_api *exchange;
    rowbin_device device;
    const rowbin_api *api;
    rowbin_context *waiter; // unlike the borrower, it runs no signal handlers
} lender;

// The runtime orders a block's uses by the stream that is current when it is allocated.
static void *current_stream(const lender *self) {
    void *stream = NULL;
    if (self->device.type == ROWBIN_DEVICE_CUDA) {
        self->exchange->current_stream(self->device.type, self->device.id, &stream);
    }
    return stream;
}

static rowbin_status wait_for(const lender *self, void *stream, rowbin_error *error) {
    return self->api->synchronize(self->waiter, stream, error);
}

static void quote(void *listener, const char *kind, const char *message) {
    rowbin_error *error = listener;
    snprintf(error->message, sizeof error->message, "%s", message);
}

static rowbin_status allocate_block(void *data, rowbin_block *block, rowbin_error *error) {
    const lender *self = data;
    void *theirs = current_stream(self);
    // A wait refuses a capture, which the runtime would not know to keep the block for.
    rowbin_status status =
        theirs == block->stream ? ROWBIN_OK : wait_for(self, block->stream, error);
    if (status != ROWBIN_OK) {
        return status;
    }
    rowbin_array like = {.device = self->device,
                         .ndim = 1,
                         .dtype = ROWBIN_UINT8,
                         .shape = &(int64_t){(int64_t)block->bytes}};
    rowbin_export *tensor;
    if (self->exchange->allocate(&like, &tensor, error, quote) != 0) {
        return ROWBIN_OUT_OF_MEMORY;
    }
    status = theirs == block->stream ? ROWBIN_OK : wait_for(self, theirs, error);
    if (status != ROWBIN_OK || !tensor->array.data) { // as a tracer's tensors have none
        tensor->deleter(tensor);
        return status;
    }
    block->address = (char *)tensor->array.data + tensor->array.byte_offset;
    block->tag = tensor;
    return ROWBIN_OK;
}

static void free_block(void *data, const rowbin_block *block) {
    if (block->is_scratch && block->stream != current_stream(data)) {
        wait_for(data, block->stream, NULL);
    }
    rowbin_export *tensor = block->tag;
    tensor->deleter(tensor);
}

PyObject *use_allocator(PyObject *capsule, const rowbin_api *api, rowbin_context_options *options) {
    const bool on_gpu = strcmp(api->backend, "cuda") == 0;
    lender found = {
        .device = {on_gpu ? ROWBIN_DEVICE_CUDA : ROWBIN_DEVICE_CPU, on_gpu ? options->device : 0},
        .api = api};
    if (!as_exchange(capsule, (void *)&found.exchange)) {
        return NULL;
    }
    // Failing sets an exception, so it must happen here, under the GIL, or never.
    void *stream;
    if (on_gpu &&
        found.exchange->current_stream(found.device.type, found.device.id, &stream) != 0) {
        return NULL;
    }
    const rowbin_context_options plain = {
        .size = sizeof plain, .device = options->device, .threads = 1};
    CALL(api->context_create(&plain, &found.waiter, &error));
    lender *kept = malloc(sizeof *kept);
    if (!kept) {
        api->context_destroy(found.waiter);
        return PyErr_NoMemory();
    }
    *kept = found;
    options->allocate_block = allocate_block;
    options->free_block = free_block;
    options->allocator_data = kept;
    return capsule;
}
