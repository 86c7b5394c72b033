// Arrays as they cross the plugin boundary.
//
// These structs have DLPack 1.x's layout under rowbin's names, so a host needs no DLPack header.
// Convert with memcpy: casting one struct pointer to the other breaks strict aliasing.
#ifndef ROWBIN_ARRAY_H
#define ROWBIN_ARRAY_H

#include <stddef.h>
#include <stdint.h>

#define ROWBIN_MAX_RANK 32

enum {
    ROWBIN_DEVICE_CPU = 1,
    ROWBIN_DEVICE_CUDA = 2,
    ROWBIN_DEVICE_CUDA_HOST = 3,     // pinned; counts as host memory
    ROWBIN_DEVICE_CUDA_MANAGED = 13, // counts as device memory
};

// DLDevice
typedef struct rowbin_device {
    int32_t type;
    int32_t id;
} rowbin_device;

enum {
    ROWBIN_CODE_INT = 0,
    ROWBIN_CODE_UINT = 1,
    ROWBIN_CODE_FLOAT = 2,
    ROWBIN_CODE_BFLOAT = 4,
    ROWBIN_CODE_BOOL = 6,
};

// DLDataType
typedef struct rowbin_dtype {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
} rowbin_dtype;

static const rowbin_dtype ROWBIN_BOOL = {ROWBIN_CODE_BOOL, 8, 1}; // any non-zero byte is true
static const rowbin_dtype ROWBIN_INT8 = {ROWBIN_CODE_INT, 8, 1};
static const rowbin_dtype ROWBIN_INT16 = {ROWBIN_CODE_INT, 16, 1};
static const rowbin_dtype ROWBIN_INT32 = {ROWBIN_CODE_INT, 32, 1};
static const rowbin_dtype ROWBIN_INT64 = {ROWBIN_CODE_INT, 64, 1};
static const rowbin_dtype ROWBIN_UINT8 = {ROWBIN_CODE_UINT, 8, 1};
static const rowbin_dtype ROWBIN_UINT16 = {ROWBIN_CODE_UINT, 16, 1};
static const rowbin_dtype ROWBIN_UINT32 = {ROWBIN_CODE_UINT, 32, 1};
static const rowbin_dtype ROWBIN_UINT64 = {ROWBIN_CODE_UINT, 64, 1};
static const rowbin_dtype ROWBIN_FLOAT16 = {ROWBIN_CODE_FLOAT, 16, 1};
static const rowbin_dtype ROWBIN_BFLOAT16 = {ROWBIN_CODE_BFLOAT, 16, 1};
static const rowbin_dtype ROWBIN_FLOAT32 = {ROWBIN_CODE_FLOAT, 32, 1};
static const rowbin_dtype ROWBIN_FLOAT64 = {ROWBIN_CODE_FLOAT, 64, 1};

// DLTensor: a view that owns nothing. The first element is at data + byte_offset, and its address
// must be a multiple of the element size.
typedef struct rowbin_array {
    void *data; // may be NULL if there are no elements
    rowbin_device device;
    int32_t ndim;
    rowbin_dtype dtype;
    const int64_t *shape;
    const int64_t *strides; // in elements, of any sign; NULL means compact row-major
    uint64_t byte_offset;
} rowbin_array;

enum { ROWBIN_EXPORT_READ_ONLY = 1 };

// DLManagedTensorVersioned: an array that keeps its memory alive until its deleter is called,
// whatever becomes of the object and the context that it came from. It has no gaps, is 64-byte
// aligned, and has explicit strides and no byte offset. Writing to a read-only one is undefined.
typedef struct rowbin_export {
    uint32_t dlpack_major;
    uint32_t dlpack_minor;
    void *manager;
    // Call once, from any thread. The last release of device memory waits for the device, and
    // leaves any graph capture in progress intact.
    void (*deleter)(struct rowbin_export *self);
    uint64_t flags;
    rowbin_array array;
} rowbin_export;

// Calls the deleter. Accepts NULL.
static inline void rowbin_release(rowbin_export *exported) {
    if (exported) {
        exported->deleter(exported);
    }
}

#endif
