// Staged data as a list of named arrays: their digest, and a safetensors file of them.
#pragma once

#include "host/files/request.h"

#define RB_STAGED_FORMAT_VERSION 1

// Compact row-major arrays with distinct names, in host memory or the context's.
typedef struct rb_arrays {
    const rowbin_api *api;
    const rowbin_context *context;
    const rowbin_named_array *items;
    int64_t count;
    rb_watch *watch; // may be NULL
} rb_arrays;

// In hexadecimal. Neither depends on the build or on the order of the list. Names have their own,
// so that a table has one digest with a header and without.
typedef struct rb_digests {
    char data[17], names[17];
} rb_digests;

rowbin_status rb_digest(rb_arrays arrays, rb_digests *digests, rowbin_error *error);

// Replaces `path` only once the whole file is on disk, and leaves nothing behind if it fails or
// is cancelled. Gives the digests that it recorded.
rowbin_status rb_save(rb_arrays arrays, const char *path, rb_digests *digests, rowbin_error *error);

int64_t rb_array_bytes(const rowbin_array *array);
