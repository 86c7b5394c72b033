#include "kernels/metadata/metadata.h"

#include "kernels/arrays/convert.h"

// Has no early exit, so that it vectorises when the types and the stride are constants.
RB_INLINE bool convert_run(rb_vector run, rb_dtype dtype, int64_t stride, void *out,
                           rb_dtype stored) {
    int all_good = true;
    for (int64_t i = 0; i < run.length; i++) {
        all_good &= rb_convert_element(run.data, dtype, i * stride, out, stored, i);
    }
    return all_good;
}

RB_INLINE bool convert_run_to(rb_vector run, void *out, rb_dtype stored) {
    if (run.stride == 1 && run.dtype == RB_FLOAT32) {
        return convert_run(run, RB_FLOAT32, 1, out, stored);
    }
    if (run.stride == 1 && run.dtype == RB_FLOAT64) {
        return convert_run(run, RB_FLOAT64, 1, out, stored);
    }
    return convert_run(run, run.dtype, run.stride, out, stored);
}

static void convert_rows(void *job, int64_t begin, int64_t end, int worker) {
    const rb_conversion *c = job;
    rb_matrix rows = rb_matrix_slice(c->source, begin, end - begin);
    int64_t first = c->first_row + begin;
    for (int64_t column = 0; column < rows.columns; column++) {
        rb_vector run = rb_matrix_column(rows, column);
        void *out = (char *)c->out + (column * c->out_rows + first) * rb_dtype_bytes(c->stored);
        if (c->stored == RB_FLOAT32 ? convert_run_to(run, out, RB_FLOAT32)
                                    : convert_run_to(run, out, c->stored)) {
            continue;
        }
        int64_t bad = 0;
        while (bad + 1 < run.length &&
               rb_convert_element(run.data, run.dtype, bad * run.stride, out, c->stored, bad)) {
            bad++;
        }
        rb_fault_note(c->fault, (first + bad) * rows.columns + column);
    }
}

rowbin_status rb_convert(rb_call *call, rb_conversion conversion) {
    int64_t grain = rb_ceil_div(1 << 17, conversion.source.columns);
    return rb_parallel(call, conversion.source.rows, grain, convert_rows, &conversion);
}

static void average_queries(void *job, int64_t begin, int64_t end, int worker) {
    const rb_query_means *means = job;
    for (int64_t query = begin; query < end; query++) {
        int64_t first = means->boundaries[query], past = means->boundaries[query + 1];
        double sum = 0;
        for (int64_t row = first; row < past; row++) {
            sum += means->weight[row];
        }
        means->out[query] = rb_mean_weight(sum, past - first);
    }
}

rowbin_status rb_average_queries(rb_call *call, rb_query_means means) {
    return rb_parallel(call, means.queries, 1024, average_queries, &means);
}
