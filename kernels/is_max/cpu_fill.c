#include "kernels/is_max/fill.h"

#include "kernels/is_max/cpu_clear.h"

enum { TASK_BYTES = 1 << 20 };

static void clear_steps(void *job, int64_t begin, int64_t end, int worker) {
    const rb_fill *fill = job;
    for (rb_run run; begin < end; begin += run.length) {
        run = rb_run_from(fill->axes, fill->rank, begin, end);
        clear_run(fill->mask, run.start.mask, run.length, fill->axes[0].stride.mask);
    }
}

rowbin_status rb_fill_mask(rb_call *call, const rb_fill *fill, int64_t offset) {
    RB_TRY(
        rb_parallel(call, fill->count, TASK_BYTES / fill->mask.bytes, clear_steps, (void *)fill));
    if (offset >= 0) {
        rb_put_one(fill->mask, offset);
    }
    return ROWBIN_OK;
}

rowbin_status rb_mark_indexed(rb_call *call, const rb_fill *fill, rb_vector index) {
    rb_mark_step(fill, rb_vector_index(index, 0));
    return ROWBIN_OK;
}
