#include "kernels/transpose/transpose.h"

enum { BLOCK_ROWS = 256, TASK_VALUES = 1 << 18 }; // a block's lines stay in the first cache

typedef struct transposition {
    rb_row_wise bins;
    void *columns;
} transposition;

RB_INLINE void copy_block(transposition t, int bytes, int64_t begin, int64_t end) {
    for (int64_t feature = 0; feature < t.bins.features; feature++) {
        for (int64_t row = begin; row < end; row++) {
            rb_store_bits(t.columns, bytes, feature * t.bins.rows + row,
                          rb_load_bits(t.bins.values, bytes, row * t.bins.features + feature));
        }
    }
}

static void copy_rows(void *job, int64_t begin, int64_t end, int worker) {
    const transposition t = *(const transposition *)job;
    for (; begin < end; begin += BLOCK_ROWS) {
        if (t.bins.value_bytes == 1) {
            copy_block(t, 1, begin, rb_min(begin + BLOCK_ROWS, end));
        } else {
            copy_block(t, 2, begin, rb_min(begin + BLOCK_ROWS, end));
        }
    }
}

rowbin_status rb_transpose(rb_call *call, const rb_row_wise *bins, void *columns) {
    const int64_t grain = rb_round_up(TASK_VALUES / rb_max(bins->features, 1) + 1, BLOCK_ROWS);
    return rb_parallel(call, bins->rows, grain, copy_rows, &(transposition){*bins, columns});
}
