// A binner in the form that kernels search.
#pragma once

#include "kernels/transform/transform.h"

// The table for input of one dtype, in the context's memory until the call ends. `feature_offsets`
// are the binner's, in that memory too.
rowbin_status rb_make_bin_table(rb_call *call, const rowbin_binner *binner,
                                const int32_t *feature_offsets, rb_dtype dtype,
                                rb_bin_table *table);
