#include "kernels/lookup/lookup.h"

enum { GRAIN = 1 << 14 };

RB_INLINE void look_up_as(rb_lookup lookup, int value_bytes, int64_t begin, int64_t end) {
    lookup.bins.value_bytes = value_bytes;
    for (int64_t i = begin; i < end; i++) {
        rb_look_up_one(&lookup, i);
    }
}

static void look_up(void *job, int64_t begin, int64_t end, int worker) {
    const rb_lookup *lookup = job;
    switch (lookup->bins.value_bytes) {
    case 1: look_up_as(*lookup, 1, begin, end); break;
    case 2: look_up_as(*lookup, 2, begin, end); break;
    default: look_up_as(*lookup, 4, begin, end); break;
    }
}

rowbin_status rb_look_up(rb_call *call, const rb_lookup *lookup) {
    return rb_parallel(call, lookup->rows.length, GRAIN, look_up, (void *)lookup);
}

typedef struct expansion {
    rb_row_wise bins;
    int32_t *out;
    int64_t row_stride, feature_stride;
} expansion;

static void expand_dense(void *job, int64_t begin, int64_t end, int worker) {
    const expansion e = *(const expansion *)job;
    for (int64_t row = begin; row < end; row++) {
        for (int64_t feature = 0; feature < e.bins.features; feature++) {
            e.out[row * e.row_stride + feature * e.feature_stride] =
                rb_bin_of(&e.bins, row, feature);
        }
    }
}

static void expand_sparse(void *job, int64_t begin, int64_t end, int worker) {
    const expansion e = *(const expansion *)job;
    for (int64_t row = begin; row < end; row++) {
        rb_range rest = rb_row_span(&e.bins, row);
        for (int64_t feature = 0; feature < e.bins.features; feature++) {
            e.out[row * e.row_stride + feature * e.feature_stride] =
                rb_next_bin(&e.bins, &rest, feature);
        }
    }
}

rowbin_status rb_look_up_all(rb_call *call, const rb_row_wise *bins, int32_t *out,
                             int64_t row_stride, int64_t feature_stride) {
    return rb_parallel(call, bins->rows, rb_ceil_div(4 * GRAIN, rb_max(bins->features, 1)),
                       bins->row_ptr ? expand_sparse : expand_dense,
                       &(expansion){*bins, out, row_stride, feature_stride});
}
