#include "kernels/backend/fill.h"
#include "kernels/backend/is_max.h"

static rowbin_status unwritten(rb_call *call) {
    return RB_FAIL(call->error, ROWBIN_UNSUPPORTED, "the CUDA build has no is-max kernels yet");
}

rowbin_status rb_fill_mask(rb_call *call, const rb_fill *, int64_t) { return unwritten(call); }
rowbin_status rb_mark_indexed(rb_call *call, const rb_fill *, rb_vector) { return unwritten(call); }
rowbin_status rb_find_winners(rb_call *call, const rb_groups *) { return unwritten(call); }
int64_t rb_is_max_part_length(const rb_device *, const rb_groups *) { return INT32_MAX; }
