// One custom call from XLA, read into rowbin's terms.
//
// The string attribute "operation" names an entry of host/operations/table.c, and each of the
// others one of its fields. Flags and integers are int64, and lists are arrays. An array goes as
// its position among the operands followed by the results, and a list of them as two int32: the
// first one's position, and their count. A grower goes as the key that it was lent under.
#pragma once

#include "host/operations/operation.h"
#include "host/xla/ffi.h"
#include "kernels/call/error.h"

// The address of any of the frame's buffers that has elements, or NULL.
const void *xla_any_address(const ffi_frame *frame);

// Fills in the fields of `call` from a frame whose buffers are all on `device`, and runs it.
rowbin_status xla_run(const ffi_frame *frame, rowbin_device device, operation_call *call,
                      rowbin_error *error);
