// One custom call from XLA, read into rowbin's terms.
//
// Arguments go by name, so that any may be left out. An array's name is an int64 attribute that
// holds its position among the operands followed by the results.
#pragma once

#include <stdbool.h>

#include "host/loader/report.h"
#include "host/xla/ffi.h"
#include "rowbin.h"

enum { XLA_MOST_ARRAYS = 12 };

typedef struct xla_call {
    const ffi_frame *frame;
    rowbin_array arrays[XLA_MOST_ARRAYS];
    int64_t array_count;
    const rowbin_api *api;
    const rowbin_context *context;
    void *stream;
    rowbin_error error;
} xla_call;

// Fills `arrays` from the frame, whose buffers are all on `device`.
rowbin_status xla_read_arrays(xla_call *call, rowbin_device device);

// The address of any of the frame's buffers that has elements, or NULL.
const void *xla_any_address(const ffi_frame *frame);

// Each gives NULL, zero or an empty list where the call has no such argument.
const rowbin_array *xla_array(const xla_call *call, const char *name);
int64_t xla_number(const xla_call *call, const char *name);
ffi_array xla_int32_list(const xla_call *call, const char *name);

bool xla_is_operation(const xla_call *call, const char *operation);

// Runs the operation that the call names.
rowbin_status xla_run(xla_call *call);
