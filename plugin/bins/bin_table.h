// A binner in the form that kernels search.
#pragma once

#include "kernels/transform/transform.h"
#include "plugin/bins/bins.h"

// The table for input of one dtype, and a draft of bins that has the binner's features and no rows.
// Both are in the context's memory. The binner keeps them, so only its first call makes them.
rowbin_status rb_get_bin_table(rb_call *call, const rowbin_binner *binner, rb_dtype dtype,
                               rb_bin_table *table, rowbin_bins *draft);
