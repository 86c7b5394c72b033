// Dense bins, copied so that each feature's ids lie together.
#pragma once

#include "kernels/arrays/row_wise.h"
#include "kernels/call/call.h"

RB_BEGIN_C

// `columns` is [features, rows], with the bins' own width of id.
rowbin_status rb_transpose(rb_call *call, const rb_row_wise *bins, void *columns);

RB_END_C
