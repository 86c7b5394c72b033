#include "plugin/binner/pieces.h"

#include "kernels/device/device.h"
#include "plugin/feed.h"

enum { MOST_CSR_ROWS = 1 << 21 }; // in one piece

static rb_matrix only_columns(rb_matrix x, rb_range columns) {
    return rb_matrix_transpose(
        rb_matrix_slice(rb_matrix_transpose(x), columns.begin, columns.end - columns.begin));
}

// The sample as it lies in the caller's memory.
static rb_sample in_place(const rb_pieces *pieces) {
    const rb_features *x = pieces->x;
    return (rb_sample){x->is_csr, x->dense, x->row_ptr,   x->columns,
                       x->values, 0,        pieces->rows, pieces->count};
}

static rowbin_status open_in_place(rb_call *call, rb_pieces *pieces) {
    pieces->whole = in_place(pieces);
    if (pieces->rows) {
        int32_t *rows;
        RB_TRY(RB_SCRATCH(call, pieces->count, &rows));
        RB_TRY(rb_copy(call, rows, pieces->rows, pieces->count * sizeof *rows));
        pieces->whole.rows = rows;
    }
    return ROWBIN_OK;
}

// ---- Dense uploads ------------------------------------------------------------------------------

static rowbin_status open_dense(rb_call *call, rb_pieces *pieces) {
    rb_matrix x = pieces->x->dense;
    pieces->most_values = rb_min(rb_feed_rows(x), pieces->count) * x.columns;
    return rb_scratch(call, pieces->most_values * rb_dtype_bytes(x.dtype), &pieces->values);
}

static rowbin_status upload_dense(rb_call *call, const rb_pieces *pieces, int64_t first,
                                  rb_range features, rb_sample *piece) {
    rb_matrix x = only_columns(pieces->x->dense, features);
    int64_t count = rb_min(pieces->most_values / x.columns, pieces->count - first);
    *piece = (rb_sample){.dense = {pieces->values, x.dtype, false, count, x.columns, x.columns, 1},
                         .count = count};
    return pieces->rows ? rb_upload_rows(call, pieces->values, x, pieces->rows + first, count)
                        : rb_upload_rows(call, pieces->values, rb_matrix_slice(x, first, count),
                                         NULL, count);
}

// ---- CSR uploads --------------------------------------------------------------------------------

static rowbin_status open_csr(rb_call *call, rb_pieces *pieces) {
    const rb_sample sample = in_place(pieces);
    int64_t longest = 0;
    RB_TRY(RB_HOST_SCRATCH(call, sample.count + 1, &pieces->packed_row_ptr));
    int64_t *packed = pieces->packed_row_ptr;
    packed[0] = 0;
    for (int64_t i = 0; i < sample.count; i++) {
        rb_range entries = rb_sampled_entries(&sample, i);
        packed[i + 1] = packed[i] + entries.end - entries.begin;
        longest = rb_max(longest, entries.end - entries.begin);
    }
    int column_bytes = rb_dtype_bytes(sample.columns.dtype);
    int value_bytes = rb_dtype_bytes(sample.values.dtype);
    pieces->most_values =
        rb_clamp(RB_FEED_BYTES / (column_bytes + value_bytes), longest, packed[sample.count]);
    pieces->most_rows = rb_min(sample.count, MOST_CSR_ROWS);
    RB_TRY(RB_SCRATCH(call, pieces->most_rows + 1, &pieces->row_ptr));
    RB_TRY(rb_scratch(call, pieces->most_values * column_bytes, &pieces->columns));
    return rb_scratch(call, pieces->most_values * value_bytes, &pieces->values);
}

// The last sampled row that starts at or before a packed position; `count` past the end.
static int64_t row_at(const rb_pieces *pieces, int64_t position) {
    int64_t row = 0;
    for (int64_t past = pieces->count + 1; past - row > 1;) {
        int64_t middle = (row + past) / 2;
        *(pieces->packed_row_ptr[middle] <= position ? &row : &past) = middle;
    }
    return row;
}

typedef struct packing {
    const rb_pieces *pieces;
    rb_vector from;
    int64_t first_entry;
} packing;

static void pack_entries(void *job, void *piece, size_t offset, size_t piece_bytes) {
    const packing *packing = job;
    const rb_sample sample = in_place(packing->pieces);
    const int64_t *packed = packing->pieces->packed_row_ptr;
    const int bytes = rb_dtype_bytes(packing->from.dtype);
    int64_t begin = packing->first_entry + (int64_t)offset / bytes;
    int64_t end = begin + (int64_t)piece_bytes / bytes;
    for (int64_t at = begin, i = row_at(packing->pieces, begin); at < end; at = packed[++i]) {
        int64_t entry = rb_sampled_entries(&sample, i).begin + at - packed[i];
        rb_vector run = rb_vector_slice(packing->from, entry, rb_min(packed[i + 1], end) - at);
        rb_pack_run((char *)piece + (at - begin) * bytes, run.data, bytes, run.length, run.stride);
    }
}

static rowbin_status upload_entries(rb_call *call, const rb_pieces *pieces, rb_vector from,
                                    rb_range entries, void *to, rb_vector *uploaded) {
    *uploaded = rb_vector_of(to, from.dtype, entries.end - entries.begin);
    return rb_upload(call, to, uploaded->length * rb_dtype_bytes(from.dtype), pack_entries,
                     &(packing){pieces, from, entries.begin});
}

static rowbin_status upload_csr(rb_call *call, const rb_pieces *pieces, int64_t first,
                                rb_sample *piece) {
    const int64_t *packed = pieces->packed_row_ptr + first;
    int64_t count =
        rb_min(row_at(pieces, packed[0] + pieces->most_values) - first, pieces->most_rows);
    rb_range entries = {packed[0], packed[count]};
    *piece = (rb_sample){.is_csr = true,
                         .row_ptr = rb_vector_of(pieces->row_ptr, RB_INT64, count + 1),
                         .first_entry = entries.begin,
                         .count = count};
    RB_TRY(rb_copy(call, pieces->row_ptr, packed, (count + 1) * sizeof *packed));
    RB_TRY(upload_entries(call, pieces, pieces->x->columns, entries, pieces->columns,
                          &piece->columns));
    return upload_entries(call, pieces, pieces->x->values, entries, pieces->values, &piece->values);
}

int64_t rb_entry_of(const rb_pieces *pieces, int64_t position) {
    if (!pieces->packed_row_ptr) {
        return position;
    }
    const rb_sample sample = in_place(pieces);
    int64_t i = row_at(pieces, position);
    return rb_sampled_entries(&sample, i).begin + position - pieces->packed_row_ptr[i];
}

// ---- Either -------------------------------------------------------------------------------------

rowbin_status rb_pieces_open(rb_call *call, const rb_features *x, const int32_t *rows,
                             int64_t count, rb_pieces *pieces) {
    *pieces = (rb_pieces){.x = x, .rows = rows, .count = count};
    if (!(x->is_csr ? x->values.needs_upload : x->dense.needs_upload)) {
        return open_in_place(call, pieces);
    }
    return x->is_csr ? open_csr(call, pieces) : open_dense(call, pieces);
}

rowbin_status rb_piece_at(rb_call *call, rb_pieces *pieces, int64_t first, rb_range features,
                          rb_sample *piece) {
    if (pieces->whole.count > 0) {
        *piece = pieces->whole;
        if (!piece->is_csr) {
            piece->dense = only_columns(piece->dense, features);
        }
        return ROWBIN_OK;
    }
    RB_TRY(pieces->x->is_csr ? upload_csr(call, pieces, first, piece)
                             : upload_dense(call, pieces, first, features, piece));
    if (piece->count == pieces->count &&
        (piece->is_csr || piece->dense.columns == pieces->x->features)) {
        pieces->whole = *piece;
    }
    return ROWBIN_OK;
}
