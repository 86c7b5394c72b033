#include "kernels/take/take.h"

enum { TASK_VALUES = 1 << 17, TASK_ROWS = 1 << 14, ROWS_AHEAD = 8 };

typedef struct measuring {
    rb_row_wise bins;
    rb_vector rows;
    int64_t *lengths;
} measuring;

static void measure(void *measuring, int64_t begin, int64_t end, int worker) {
    const struct measuring job = *(const struct measuring *)measuring;
    for (int64_t i = begin; i < end; i++) {
        rb_range span = rb_row_span(&job.bins, rb_vector_index(job.rows, i));
        job.lengths[i] = span.end - span.begin;
    }
}

rowbin_status rb_measure_rows(rb_call *call, rb_row_wise bins, rb_vector rows, int64_t *starts) {
    RB_TRY(
        rb_parallel(call, rows.length, TASK_ROWS, measure, &(measuring){bins, rows, starts + 1}));
    starts[0] = 0;
    for (int64_t i = 0; i < rows.length; i++) {
        starts[i + 1] += starts[i];
    }
    return ROWBIN_OK;
}

typedef struct copying {
    rb_row_wise bins;
    rb_vector rows;
    const int64_t *starts; // NULL if dense
    rb_destination to;
} copying;

RB_INLINE const char *source_of(const copying *job, int64_t i) {
    int64_t row = rb_vector_index(job->rows, i);
    int64_t first = job->starts ? rb_row_span(&job->bins, row).begin : row * job->bins.features;
    return (const char *)job->bins.values + first * job->bins.value_bytes;
}

RB_INLINE int64_t start_of(const copying *job, int64_t i) {
    return job->starts ? job->starts[i] : i * job->bins.features;
}

static void copy(void *copying, int64_t begin, int64_t end, int worker) {
    const struct copying job = *(const struct copying *)copying;
    const int bytes = job.bins.value_bytes;
    for (int64_t i = begin; i < end; i++) {
        __builtin_prefetch(source_of(&job, rb_min(i + ROWS_AHEAD, end - 1)));
        int64_t start = start_of(&job, i), past = start_of(&job, i + 1);
        memcpy((char *)job.to.values + (job.to.values_before + start) * bytes, source_of(&job, i),
               (past - start) * bytes);
        if (job.starts) {
            rb_put_row_start(&job.to, i + 1, past);
        }
    }
}

rowbin_status rb_copy_sparse_rows(rb_call *call, rb_row_wise bins, rb_vector rows,
                                  const int64_t *starts, int64_t count, rb_destination to) {
    return rb_parallel(call, rows.length, rb_rows_holding(TASK_VALUES, rows.length, count), copy,
                       &(copying){bins, rows, starts, to});
}

rowbin_status rb_copy_dense_rows(rb_call *call, rb_row_wise bins, rb_vector rows,
                                 rb_destination to) {
    return rb_parallel(call, rows.length, rb_rows_holding(TASK_VALUES, 1, bins.features), copy,
                       &(copying){bins, rows, NULL, to});
}
