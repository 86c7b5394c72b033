// Query boundaries from any of the three forms that queries are given in.
#pragma once

#include "plugin/buffer.h"

// Makes int32 [queries + 1] in the context's memory, held by the call.
rowbin_status rb_find_boundaries(rb_call *call, const rowbin_array *given, int32_t form,
                                 int64_t rows, rb_buffer **boundaries, int64_t *queries);
