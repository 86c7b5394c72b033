// From the caller's gradients and rows to the root. The loops over one output have no branches, so
// that they become vector code, and leave it to the general ones to say which value was bad.
#include "kernels/grow/root.h"

enum { TASK_VALUES = 1 << 16 };

static int64_t rows_per_task(const rb_growth *g) { return TASK_VALUES / g->histogram.channels; }

// Says whether every value was good.
RB_INLINE bool pack_pairs(const float *gradients, const float *hessians, int64_t begin, int64_t end,
                          float *restrict values) {
    int bad = 0;
    for (int64_t row = begin; row < end; row++) {
        const float gradient = gradients[row], hessian = hessians ? hessians[row] : 1;
        bad |= !rb_is_finite(gradient);
        bad |= !rb_is_finite(hessian) || hessian < 0;
        values[2 * row] = gradient;
        values[2 * row + 1] = hessian;
    }
    return !bad;
}

static void pack_rows(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth g = *(const rb_growth *)growth;
    const bool are_compact = g.channels.outputs == 1 && g.gradients.row_stride == 1 &&
                             (!g.hessians.data || g.hessians.row_stride == 1);
    if (are_compact && pack_pairs(g.gradients.data, g.hessians.data, begin, end, g.values)) {
        return;
    }
    for (int64_t row = begin; row < end; row++) {
        for (int channel = 0; channel < g.histogram.channels; channel++) {
            rb_pack_value(&g, row, channel, rb_given_value(&g, row, channel));
        }
    }
}

static void admit_features(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth g = *(const rb_growth *)growth;
    for (int64_t feature = begin; feature < end; feature++) {
        rb_admit_feature(&g, feature);
    }
}

rowbin_status rb_pack_gradients(rb_call *call, const rb_growth *g) {
    RB_TRY(rb_parallel(call, g->splitter.features, TASK_VALUES, admit_features, (void *)g));
    RB_TRY(rb_parallel(call, g->gradients.rows, rows_per_task(g), pack_rows, (void *)g));
    return g->default_bound ? rb_find_bound(call, g->histogram.values, g->default_bound, 1, NULL)
                            : ROWBIN_OK;
}

// Adds to the root, and says so, if every value was good.
static bool total_pairs(const rb_growth *g, int64_t begin, int64_t end) {
    const rb_scale scales[2] = {rb_scale_of(&g->histogram, 0), rb_scale_of(&g->histogram, 1)};
    rb_sum sums[2] = {0, 0};
    int bad = 0;
    for (int64_t row = begin; row < end; row++) {
        for (int c = 0; c < 2; c++) {
            bad |= !rb_is_within(scales[c], g->values[2 * row + c]);
            sums[c] += (rb_sum)rb_in_quanta(scales[c], g->values[2 * row + c]);
        }
    }
    for (int c = 0; !bad && c < 2; c++) {
        __atomic_fetch_add(&g->root[c], sums[c], __ATOMIC_RELAXED);
    }
    return !bad;
}

static void list_rows(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth g = *(const rb_growth *)growth;
    for (int64_t position = begin; position < end; position++) {
        rb_list_row(&g, position);
    }
    if (!g.rows.data && g.histogram.channels == 2 && total_pairs(&g, begin, end)) {
        return;
    }
    for (int channel = 0; channel < g.histogram.channels; channel++) {
        const rb_scale scale = rb_scale_of(&g.histogram, channel);
        rb_sum sum = 0;
        for (int64_t position = begin; position < end; position++) {
            sum += rb_root_addend(&g, scale, position);
        }
        __atomic_fetch_add(&g.root[channel], sum, __ATOMIC_RELAXED);
    }
}

rowbin_status rb_list_root(rb_call *call, const rb_growth *g) {
    rb_count_root(g);
    return rb_parallel(call, g->rows.length, rows_per_task(g), list_rows, (void *)g);
}
