#include "kernels/histogram/histogram.h"

enum { GRAIN = 1 << 18 };

typedef struct copying {
    rb_matrix from;
    float *to;
} copying;

static void copy_rows(void *job, int64_t begin, int64_t end, int worker) {
    const copying copy = *(const copying *)job;
    for (int64_t row = begin; row < end; row++) {
        copy.to[row] = rb_channel_value(copy.from, row, 0);
    }
}

rowbin_status rb_copy_channel(rb_call *call, rb_matrix from, float *to) {
    return rb_parallel(call, from.rows, GRAIN, copy_rows, &(copying){from, to});
}
