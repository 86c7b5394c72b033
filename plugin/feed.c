#include "plugin/feed.h"

#include "kernels/device/device.h"

typedef struct packing {
    rb_matrix matrix;
    const int32_t *rows;
} packing;

RB_INLINE void gather(void *to, const void *from, int bytes, int64_t count, int64_t stride) {
    for (int64_t i = 0; i < count; i++) {
        rb_store_bits(to, bytes, i, rb_load_bits(from, bytes, i * stride));
    }
}

void rb_pack_run(void *to, const void *from, int bytes, int64_t count, int64_t stride) {
    switch (stride == 1 ? 0 : bytes) {
    case 0: memcpy(to, from, count * bytes); break;
    case 1: gather(to, from, 1, count, stride); break;
    case 2: gather(to, from, 2, count, stride); break;
    case 4: gather(to, from, 4, count, stride); break;
    default: gather(to, from, 8, count, stride); break;
    }
}

static void pack_piece(void *job, void *piece, size_t offset, size_t piece_bytes) {
    const packing *packing = job;
    const rb_matrix matrix = packing->matrix;
    const int bytes = rb_dtype_bytes(matrix.dtype);
    int64_t first = (int64_t)offset / bytes, count = (int64_t)piece_bytes / bytes;
    int64_t row = first / matrix.columns, column = first % matrix.columns;
    for (int64_t done = 0; done < count; row++, column = 0) {
        int64_t run = rb_min(matrix.columns - column, count - done);
        int64_t start = rb_matrix_offset(matrix, packing->rows ? packing->rows[row] : row, column);
        rb_pack_run((char *)piece + done * bytes, (const char *)matrix.data + start * bytes, bytes,
                    run, matrix.column_stride);
        done += run;
    }
}

rowbin_status rb_upload_rows(rb_call *call, void *to, rb_matrix matrix, const int32_t *rows,
                             int64_t count) {
    size_t bytes = count * matrix.columns * rb_dtype_bytes(matrix.dtype);
    if (matrix.columns == 1) {
        matrix.column_stride = matrix.row_stride;
    }
    if (!rows && matrix.row_stride == matrix.columns * matrix.column_stride) {
        if (matrix.column_stride == 1) {
            return rb_copy(call, to, matrix.data, bytes);
        }
        matrix.columns *= count; // evenly spaced throughout: one long run
    }
    return rb_upload(call, to, bytes, pack_piece, &(packing){matrix, rows});
}

int64_t rb_feed_rows(rb_matrix matrix) {
    int64_t row_bytes = rb_max(matrix.columns, 1) * rb_dtype_bytes(matrix.dtype);
    return rb_max(matrix.needs_upload ? RB_FEED_BYTES / row_bytes : matrix.rows, 1);
}

rowbin_status rb_feed_matrix(rb_call *call, rb_feed *feed, rb_matrix matrix, rb_matrix *fed) {
    if (!matrix.needs_upload) {
        *fed = matrix;
        return ROWBIN_OK;
    }
    size_t bytes = matrix.rows * matrix.columns * rb_dtype_bytes(matrix.dtype);
    if (!feed->scratch || bytes > feed->bytes) {
        // Doubling bounds the total when pieces of uneven size keep outgrowing the scratch.
        feed->bytes = rb_max((int64_t)bytes, rb_min(2 * (int64_t)feed->bytes, RB_FEED_BYTES));
        RB_TRY(rb_scratch(call, feed->bytes, &feed->scratch));
    }
    // Column-major input stays so, since packing in memory order is the fast way.
    bool turn = matrix.columns > 1 && rb_abs(matrix.row_stride) < rb_abs(matrix.column_stride);
    rb_matrix source = turn ? rb_matrix_transpose(matrix) : matrix;
    RB_TRY(rb_upload_rows(call, feed->scratch, source, NULL, source.rows));
    rb_matrix packed = {feed->scratch,  source.dtype,   false, source.rows,
                        source.columns, source.columns, 1};
    *fed = turn ? rb_matrix_transpose(packed) : packed;
    return ROWBIN_OK;
}

rowbin_status rb_feed_vector(rb_call *call, rb_feed *feed, rb_vector vector, rb_vector *fed) {
    rb_matrix column;
    RB_TRY(rb_feed_matrix(call, feed, rb_vector_as_column(vector), &column));
    *fed = rb_matrix_column(column, 0);
    return ROWBIN_OK;
}
