// The rows that a fit keeps of batches that go by, as a column-major matrix.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/call.h"
#include "plugin/columns/column.h"

// The caller sets the first three and zeroes the rest, then gives `data` to free.
typedef struct rb_row_sample {
    const rowbin_fit_options *options;
    int64_t total_rows; // 0 if it is not known
    int64_t features;

    int64_t size; // once it is full
    int32_t *drawn;
    void *data;
    void *uploaded; // scratch that has the rows instead of `data`, or NULL
    bool is_wide;
    int64_t count, capacity;
} rb_row_sample;

rowbin_status rb_open_row_sample(rb_call *call, rb_row_sample *sample);

enum { RB_MOST_PICKS = 1 << 18 };

// Picks among `rows` of a batch, which follow those last offered, and makes room for them. If it
// reaches the most picks, it ends `rows` there. The batch began at the table's `first_row`.
rowbin_status rb_pick_rows(rb_call *call, rb_row_sample *sample, int64_t first_row,
                           bool needs_float64, rb_range *rows, rb_pick *picks, int64_t *count);

// Whether the sample is one piece for a device that cannot read the host's memory.
bool rb_goes_up_whole(const rb_call *call, const rb_row_sample *sample);

// For such a sample, if `picks` are all of it, in order, and the columns are neither coded nor
// text. The bus takes some values while others are picked. They go to scratch, which the call must
// hold until the fit ends, and `data` is freed.
rowbin_status rb_upload_picks(rb_call *call, rb_row_sample *sample, const rb_arrow_column *columns,
                              const rb_pick *picks);

// The sample as a matrix to fit on. Its columns may be gone from the host afterwards.
rowbin_status rb_finish_row_sample(rb_call *call, rb_row_sample *sample, rb_matrix *matrix);

static inline void *rb_sample_column(const rb_row_sample *sample, int64_t f) {
    return (char *)sample->data + f * sample->capacity * rb_real_bytes(sample->is_wide);
}
