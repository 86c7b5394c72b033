#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "rowbin.h"

// Describes a failure in `error`, which may be NULL, and returns `status`.
__attribute__((format(printf, 3, 4))) static inline rowbin_status
report(rowbin_error *error, rowbin_status status, const char *format, ...) {
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        error->status = status;
        vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
    }
    return status;
}
