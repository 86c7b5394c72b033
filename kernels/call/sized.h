// Structs that start with their own size, so that either side may be the newer one.
#pragma once

#include "kernels/call/error.h"

// Copies the caller's sized struct into ours, zeroing what it lacks. NULL gives all defaults.
rowbin_status rb_read_sized(void *ours, size_t size, const void *theirs, const char *name,
                            rowbin_error *error);

#define RB_READ_OPTIONS(error, ours, theirs)                                                       \
    rb_read_sized(ours, sizeof *(ours), theirs, "options", error)

// The same for a struct that must be given.
#define RB_READ_SIZED(error, ours, theirs, name)                                                   \
    ((theirs) ? rb_read_sized(ours, sizeof *(ours), theirs, name, error)                           \
              : RB_FAIL(error, ROWBIN_BAD_ARGUMENT, "%s is NULL", name))

// Fills the caller's sized struct from ours, up to the size that it states.
rowbin_status rb_write_sized(void *theirs, const void *ours, size_t size, const char *name,
                             rowbin_error *error);
