// The parts of DLPack that abi/rowbin_array.h leaves out, under our own names.
#pragma once

#include "rowbin_array.h"

enum { EXPORT_IS_COPIED = 2 }; // beside ROWBIN_EXPORT_READ_ONLY

// DLManagedTensor: the tensor from before version 1.0, which has no flags.
typedef struct legacy_tensor {
    rowbin_array array;
    void *manager;
    void (*deleter)(struct legacy_tensor *self);
} legacy_tensor;

// DLPackExchangeAPI: a runtime's C functions, which order no streams. Each returns 0, or else has
// set a Python exception.
typedef struct exchange_api {
    uint32_t dlpack_major;
    uint32_t dlpack_minor;
    const struct exchange_api *older_api; // or NULL. Only the fields so far are in every version
    // This one needs no GIL, and calls `fail` in place of setting an exception.
    int (*allocate)(rowbin_array *like, rowbin_export **made, void *listener,
                    void (*fail)(void *listener, const char *kind, const char *message));
    int (*export_tensor)(void *tensor, rowbin_export **exported);
    void *import_tensor;
    void *describe_tensor;
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} exchange_api;

#define EXCHANGE_CAPSULE "dlpack_exchange_api"

// An "O&" converter into the exchange table of version 1, which a newer one may lead to.
int as_exchange(PyObject *capsule, void *to);
