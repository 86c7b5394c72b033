// Packing strided host memory on its way to the device.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/call.h"

// Copies a matrix in host memory to `to` in the context's, row-major and compact. `rows`, if not
// NULL, lists in host memory the `count` rows to copy; otherwise they are the first `count`.
// As with rb_upload, the stream has them before its later work.
rowbin_status rb_upload_rows(rb_call *call, void *to, rb_matrix matrix, const int32_t *rows,
                             int64_t count);

// Within host memory, copies `count` elements that are `stride` apart to compact ones.
void rb_pack_run(void *to, const void *from, int bytes, int64_t count, int64_t stride);
