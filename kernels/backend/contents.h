// The backend interface: checking row lists, ids and offsets.
#pragma once

#include "kernels/common/contents.h"
#include "kernels/common/fault.h"

RB_BEGIN_C

// Notes `first + i` for each element i that breaks the rule.
rowbin_status rb_find_bad_index(rb_call *call, rb_vector vector, rb_index_rule rule, int64_t first,
                                rb_fault *fault);

RB_END_C
