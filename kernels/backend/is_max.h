// The backend interface: finding the winner of each group. There is at least one group.
#pragma once

#include "kernels/common/call.h"
#include "kernels/common/groups.h"

RB_BEGIN_C

// Whether columns that are cut into parts write their zeros faster than a fill does.
extern const bool rb_clears_long_columns;

// The part length that suits this device, at least 1. It depends on no address.
int64_t rb_is_max_part_length(const rb_device *device, const rb_groups *groups);

rowbin_status rb_find_winners(rb_call *call, const rb_groups *groups);

RB_END_C
