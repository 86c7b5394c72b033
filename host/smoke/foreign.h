// Calls into a plugin through libffi, knowing only the signatures in slots.h.
#pragma once

#include <stdbool.h>

#include "host/smoke/slots.h"
#include "rowbin.h"

enum { MAX_ARGUMENTS = 8 };

typedef union argument {
    const void *pointer;
    int32_t int32;
    int64_t int64;
} argument;

// Finds the table of a plugin that the loader has accepted.
bool open_table(const char *path);

// `arguments` leaves out the error.
rowbin_status call_foreign(slot which, const argument *arguments, rowbin_error *error);
