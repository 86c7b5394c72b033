#include "kernels/call/error.h"

#include <stdarg.h>
#include <stdio.h>

void rb_describe(rowbin_error *error, rowbin_status status, const char *format, ...) {
    if (!error) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}
