// The part of XLA's foreign function interface that rowbin uses, declared under its own names so
// that building needs no JAX. tests/runtimes/xla_layout.h holds it against jaxlib's header.
//
// A struct that XLA makes is declared only as far as the last field that is read.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The oldest version that has all of this. XLA refuses a handler that claims a newer one than its
// own, and accepts older ones for as long as it supports them.
enum { FFI_MAJOR = 0, FFI_MINOR = 1 };

enum { FFI_EXTENSION_METADATA = 1 };
enum { FFI_ATTRIBUTE_ARRAY = 1, FFI_ATTRIBUTE_SCALAR = 3, FFI_ATTRIBUTE_STRING = 4 };

enum {
    FFI_INVALID_ARGUMENT = 3,
    FFI_RESOURCE_EXHAUSTED = 8,
    FFI_FAILED_PRECONDITION = 9,
    FFI_UNIMPLEMENTED = 12,
    FFI_INTERNAL = 13,
};

enum {
    FFI_PRED = 1,
    FFI_S8 = 2,
    FFI_S16 = 3,
    FFI_S32 = 4,
    FFI_S64 = 5,
    FFI_U8 = 6,
    FFI_U16 = 7,
    FFI_U32 = 8,
    FFI_U64 = 9,
    FFI_F16 = 10,
    FFI_F32 = 11,
    FFI_F64 = 12,
    FFI_BF16 = 16,
};

typedef struct ffi_error ffi_error;

typedef struct ffi_extension {
    size_t size;
    int32_t type;
    struct ffi_extension *next;
} ffi_extension;

typedef struct ffi_version {
    size_t size;
    ffi_extension *extensions;
    int32_t major;
    int32_t minor;
} ffi_version;

typedef struct ffi_metadata {
    size_t size;
    ffi_version version;
    uint32_t traits;
} ffi_metadata;

typedef struct ffi_metadata_extension {
    ffi_extension base;
    ffi_metadata *metadata;
} ffi_metadata_extension;

typedef struct ffi_error_args {
    size_t size;
    ffi_extension *extensions;
    const char *message;
    int32_t code;
} ffi_error_args;

typedef struct ffi_stream_args {
    size_t size;
    ffi_extension *extensions;
    void *execution;
    void *stream;
} ffi_stream_args;

typedef struct ffi_api {
    size_t size;
    ffi_extension *extensions;
    ffi_version version;
    const void *internal;
    ffi_error *(*create_error)(ffi_error_args *args);
    void (*unused[3])(void);
    ffi_error *(*get_stream)(ffi_stream_args *args);
} ffi_api;

// Compact and row-major.
typedef struct ffi_buffer {
    size_t size;
    ffi_extension *extensions;
    int32_t dtype;
    void *data;
    int64_t rank;
    const int64_t *shape;
} ffi_buffer;

typedef struct ffi_buffers {
    size_t size;
    ffi_extension *extensions;
    int64_t count;
    const int32_t *types;
    const ffi_buffer *const *items;
} ffi_buffers;

typedef struct ffi_string {
    const char *text; // not terminated
    size_t length;
} ffi_string;

typedef struct ffi_scalar {
    int32_t dtype;
    const void *value;
} ffi_scalar;

typedef struct ffi_array {
    int32_t dtype;
    size_t length;
    const void *values;
} ffi_array;

typedef struct ffi_attributes {
    size_t size;
    ffi_extension *extensions;
    int64_t count;
    const int32_t *types;
    const ffi_string *const *names;
    const void *const *items;
} ffi_attributes;

typedef struct ffi_frame {
    size_t size;
    ffi_extension *extensions;
    const ffi_api *api;
    void *execution;
    int32_t stage;
    ffi_buffers operands;
    ffi_buffers results;
    ffi_attributes attributes;
} ffi_frame;
