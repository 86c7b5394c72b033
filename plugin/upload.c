#include "plugin/upload.h"

#include "kernels/device/device.h"

enum { ROWS_AHEAD = 12, LINE = 64, LINES_AHEAD = 4 }; // for prefetching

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

static const char *element_at(const packing *packing, int64_t row, int64_t column) {
    const rb_matrix *matrix = &packing->matrix;
    return (const char *)matrix->data +
           rb_matrix_offset(*matrix, packing->rows ? packing->rows[row] : row, column) *
               rb_dtype_bytes(matrix->dtype);
}

// Listed rows lie where the processor cannot foresee.
static void prefetch_row(const packing *packing, int64_t row) {
    const rb_matrix *matrix = &packing->matrix;
    const int64_t bytes = matrix->columns * rb_dtype_bytes(matrix->dtype);
    const char *first = element_at(packing, row, 0);
    for (int64_t at = 0; at < rb_min(bytes, LINES_AHEAD * LINE); at += LINE) {
        __builtin_prefetch(first + at);
    }
    __builtin_prefetch(first + bytes - 1);
}

static void pack_piece(void *job, void *piece, size_t offset, size_t piece_bytes) {
    const packing *packing = job;
    const rb_matrix matrix = packing->matrix;
    const int bytes = rb_dtype_bytes(matrix.dtype);
    const int64_t first = (int64_t)offset / bytes, count = (int64_t)piece_bytes / bytes;
    const int64_t last_row = (first + count - 1) / matrix.columns;
    int64_t row = first / matrix.columns, column = first % matrix.columns;
    for (int64_t done = 0, run; done < count; done += run, row++, column = 0) {
        if (packing->rows && matrix.column_stride == 1) {
            prefetch_row(packing, rb_min(row + ROWS_AHEAD, last_row));
        }
        run = rb_min(matrix.columns - column, count - done);
        rb_pack_run((char *)piece + done * bytes, element_at(packing, row, column), bytes, run,
                    matrix.column_stride);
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
            return rb_start_copy(call, to, matrix.data, bytes);
        }
        matrix.columns *= count; // evenly spaced throughout: one long run
    }
    return rb_upload(call, to, bytes, pack_piece, &(packing){matrix, rows});
}
