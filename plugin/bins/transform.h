// Bins from a binner and a feature matrix.
#pragma once

#include "plugin/bins/bins.h"
#include "plugin/bins/layout.h"
#include "plugin/features.h"

// `x` has the binner's features. `stored` is how many values the rows have if they are sparse.
rowbin_status rb_transform(rb_call *call, const rowbin_binner *binner, rb_features x,
                           rb_request wanted, rowbin_bins *draft, int64_t *stored);
