#include "kernels/take/take.h"

enum { TASK_VALUES = 1 << 17, TASK_ROWS = 1 << 14, ROWS_AHEAD = 8 };

static void measure(void *job, int64_t begin, int64_t end, int worker) {
    const rb_take take = *(const rb_take *)job;
    for (int64_t i = begin; i < end; i++) {
        take.starts[i + 1] = rb_measure_row(&take, i);
    }
}

size_t rb_measuring_workspace_bytes(int64_t rows) { return 0; }

rowbin_status rb_measure_rows(rb_call *call, const rb_take *take) {
    RB_TRY(rb_parallel(call, take->rows.length, TASK_ROWS, measure, (void *)take));
    take->starts[0] = 0;
    for (int64_t i = 0; i < take->rows.length; i++) {
        take->starts[i + 1] += take->starts[i];
    }
    return ROWBIN_OK;
}

typedef struct copying {
    rb_take take;
    int64_t room;
    rb_destination to;
} copying;

RB_INLINE const char *source_of(const rb_take *take, int64_t i) {
    int64_t first = take->starts ? take->sources[i] : rb_taken_row(take, i) * take->bins.features;
    return (const char *)take->bins.values + first * take->bins.value_bytes;
}

RB_INLINE int64_t start_of(const copying *job, int64_t i) {
    return job->take.starts ? rb_min(job->take.starts[i], job->room) : i * job->take.bins.features;
}

static void copy(void *copying, int64_t begin, int64_t end, int worker) {
    const struct copying job = *(const struct copying *)copying;
    const int bytes = job.take.bins.value_bytes;
    for (int64_t i = begin; i < end; i++) {
        __builtin_prefetch(source_of(&job.take, rb_min(i + ROWS_AHEAD, end - 1)));
        int64_t start = start_of(&job, i), past = start_of(&job, i + 1);
        if (past > start) {
            memcpy((char *)job.to.values + (job.to.values_before + start) * bytes,
                   source_of(&job.take, i), (past - start) * bytes);
        }
        if (job.take.starts) {
            rb_put_row_start(&job.to, i + 1, job.take.starts[i + 1]);
        }
    }
}

rowbin_status rb_copy_sparse_rows(rb_call *call, const rb_take *take, int64_t room,
                                  rb_destination to) {
    const int64_t rows = take->rows.length;
    rb_put_row_start(&to, 0, 0);
    return rb_parallel(call, rows, rb_rows_holding(TASK_VALUES, rows, take->starts[rows]), copy,
                       &(copying){*take, room, to});
}

rowbin_status rb_copy_dense_rows(rb_call *call, const rb_take *take, rb_destination to) {
    return rb_parallel(call, take->rows.length,
                       rb_rows_holding(TASK_VALUES, 1, take->bins.features), copy,
                       &(copying){.take = *take, .to = to});
}
