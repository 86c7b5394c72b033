// Lending a buffer to the host as a DLPack tensor.
#pragma once

#include "kernels/arrays/dtype.h"
#include "plugin/buffer.h"

// A read-only export that retains `buffer`. NULL strides mean row-major.
rowbin_status rb_export(rb_buffer *buffer, rb_dtype dtype, int rank, const int64_t *shape,
                        const int64_t *strides, rowbin_export **exported, rowbin_error *error);
