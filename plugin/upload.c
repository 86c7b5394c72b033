#include "plugin/upload.h"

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
