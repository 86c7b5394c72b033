#include "kernels/best_first/cpu.h"

size_t rb_segment_sort_workspace_bytes(int64_t rows, int64_t segments) { return 0; }

rowbin_status rb_sort_segments(rb_call *call, const rb_segment_sort *sort) {
    int64_t start = 0, longest = 0;
    for (int64_t segment = 0; segment <= sort->segments; segment++) {
        RB_TRY(rb_check_stop_at(call, segment));
        const int64_t next = rb_max(rb_clamped_start(sort, segment), start);
        longest = rb_max(longest, next - start);
        start = next;
        sort->starts[segment] = (int32_t)start;
    }
    *sort->longest = (int32_t)longest;
    return rb_parallel(call, sort->segments, rb_segments_holding(sort, 1 << 13),
                       RB_PICK_ISA(call, rb_sort_each_segment), &(rb_sorting){sort, &call->watch});
}

typedef struct putting {
    rb_segment_sort sort;
    rb_positions to;
} putting;

static void put_positions(void *argument, int64_t begin, int64_t end, int worker) {
    const putting job = *(const putting *)argument;
    for (int64_t i = begin; i < end; i++) {
        rb_put_position(&job.sort, &job.to, i);
    }
}

rowbin_status rb_put_positions(rb_call *call, const rb_segment_sort *sort, rb_positions to) {
    return rb_parallel(call, to.out.rows * to.out.columns, 1 << 16, put_positions,
                       &(putting){*sort, to});
}
