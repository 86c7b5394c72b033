// Writing a whole mask, which is-max needs too.
#pragma once

#include "kernels/is_max/winner.h"
#include "plugin/view.h"

rb_mask rb_mask_of(const rb_view *view);

// Writes 1 at a logical index, unless that is -1, and 0 elsewhere. The view has elements.
rowbin_status rb_fill_view(rb_call *call, const rb_view *view, int64_t index);
