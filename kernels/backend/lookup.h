// The backend interface: reading bins back by row and feature.
#pragma once

#include "kernels/common/lookup.h"

RB_BEGIN_C

rowbin_status rb_look_up(rb_call *call, const rb_lookup *lookup);

// Every feature of every row.
rowbin_status rb_look_up_all(rb_call *call, const rb_row_wise *bins, int32_t *out,
                             int64_t row_stride, int64_t feature_stride);

RB_END_C
