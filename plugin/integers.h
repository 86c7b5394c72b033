// Taking in a caller's integers.
#pragma once

#include "kernels/import/import.h"

// Fills in the packing's source, a piece at a time.
rowbin_status rb_pack_matrix(rb_call *call, rb_matrix from, rb_packing packing);

// A vector's elements as int32 in host memory. They must be from `low` to `high`.
rowbin_status rb_download_int32(rb_call *call, rb_vector from, const char *name, int64_t low,
                                int64_t high, int32_t *to);

// The argument `rows`: a list of row numbers below `limit`, checked where it lies.
rowbin_status rb_read_row_numbers(rb_call *call, const rowbin_array *given, int64_t limit,
                                  rb_vector *rows);
