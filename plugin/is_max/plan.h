// From checked arguments to the groups that kernels take.
#pragma once

#include "kernels/is_max/is_max.h"
#include "plugin/view.h"

typedef struct rb_is_max_request {
    rb_view x, mask, index;
    rb_vector offsets;
    bool has_mask, has_index, has_offsets;
    bool is_reduced[ROWBIN_MAX_RANK]; // by axis of x
} rb_is_max_request;

// Sets all but the scratch. In a size query the views have no data, and nor have the groups.
void rb_plan_groups(const rb_device *device, const rb_is_max_request *request, rb_groups *groups);

size_t rb_groups_scratch_bytes(const rb_groups *groups);
