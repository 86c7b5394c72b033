#include "plugin/pieces.h"

#include "kernels/device/device.h"
#include "plugin/buffer.h"
#include "plugin/element.h"
#include "plugin/upload.h"

rb_pieces rb_pieces_of(rb_features x) {
    return (rb_pieces){.x = x, .count = x.rows, .columns = {0, x.features}};
}

rb_pieces rb_pieces_of_matrix(rb_matrix x) {
    return rb_pieces_of((rb_features){.rows = x.rows, .features = x.columns, .dense = x});
}

// All rows as they lie in the caller's memory.
static rb_piece source_of(const rb_pieces *pieces) {
    const rb_features *x = &pieces->x;
    return (rb_piece){0,          pieces->count, pieces->rows, x->is_csr, x->dense,
                      x->row_ptr, x->columns,    x->values,    0};
}

static rb_matrix only_columns(rb_matrix x, rb_range columns) {
    return rb_matrix_transpose(
        rb_matrix_slice(rb_matrix_transpose(x), columns.begin, columns.end - columns.begin));
}

static rowbin_status make_room(rb_call *call, rb_room *room, int64_t bytes) {
    if (room->data && bytes <= room->bytes) {
        return ROWBIN_OK;
    }
    // Doubling bounds the total when pieces of uneven size keep outgrowing the scratch.
    room->bytes = rb_max(bytes, rb_min(2 * room->bytes, call->device->piece_bytes));
    return rb_scratch(call, room->bytes, &room->data);
}

// Replaces `x` with its `count` listed or first rows, where the device can read them.
static rowbin_status bring(rb_call *call, rb_room *room, const int32_t *rows, int64_t count,
                           rb_matrix *x) {
    rb_matrix from = *x;
    from.rows = x->rows = count;
    if (!from.needs_upload) {
        return ROWBIN_OK;
    }
    // Column-major input stays so, since packing in memory order is the fast way.
    bool turn = !rows && from.columns > 1 && rb_abs(from.row_stride) < rb_abs(from.column_stride);
    from = turn ? rb_matrix_transpose(from) : from;
    RB_TRY(make_room(call, room, from.rows * from.columns * rb_dtype_bytes(from.dtype)));
    rb_matrix packed = {room->data, from.dtype, false, from.rows, from.columns, from.columns, 1};
    *x = turn ? rb_matrix_transpose(packed) : packed;
    return rb_upload_rows(call, room->data, from, rows, from.rows);
}

static rowbin_status bring_vector(rb_call *call, rb_room *room, rb_vector from, rb_vector *to) {
    rb_matrix column = rb_vector_as_column(from);
    RB_TRY(bring(call, room, NULL, from.length, &column));
    *to = rb_matrix_column(column, 0);
    return ROWBIN_OK;
}

// ---- Dense input --------------------------------------------------------------------------------

static rowbin_status cut_dense(rb_call *call, rb_pieces *pieces, int64_t most_entries) {
    rb_piece *piece = &pieces->piece;
    const int64_t first = piece->first_row, left = pieces->count - first;
    rb_matrix x = only_columns(pieces->x.dense, pieces->columns);
    piece->count = rb_clamp(most_entries / rb_max(x.columns, 1), 1, left);
    piece->dense = pieces->rows ? x : rb_matrix_slice(x, first, left);
    return bring(call, &pieces->values_room, pieces->rows ? pieces->rows + first : NULL,
                 rb_min(piece->count + pieces->overlap, left), &piece->dense);
}

// A CPU bins each piece while it is still in cache.
int64_t rb_made_piece_bytes(const rb_call *call) {
    return rb_uploads(call->device) ? call->device->piece_bytes
                                    : rb_pool_threads(call->device->pool) * ((int64_t)1 << 20);
}

// Made rows come with all their columns, and are never listed.
static rowbin_status cut_made(rb_call *call, rb_pieces *pieces) {
    const rb_features *x = &pieces->x;
    rb_piece *piece = &pieces->piece;
    const int64_t first = pieces->next_row, step = x->dense.row_stride;
    const int64_t most = pieces->most_entries ? pieces->most_entries : INT64_MAX;
    const int64_t fitting = rb_made_piece_bytes(call) / rb_dtype_bytes(x->dense.dtype);
    const int64_t rows = rb_clamp(rb_min(most, fitting) / x->features, 1, pieces->count - first);
    RB_TRY(
        make_room(call, &pieces->values_room, rows * x->features * rb_dtype_bytes(x->dense.dtype)));
    void *data = pieces->values_room.data;
    *piece = (rb_piece){.first_row = first,
                        .count = rows,
                        .dense = {data, x->dense.dtype, false, rows, x->features, 1, rows}};
    return x->maker->make(call, x->maker, first * step, step, rows, data);
}

// ---- CSR input ----------------------------------------------------------------------------------

// Room for any valid row and one entry more.
static int64_t csr_capacity(const rb_pieces *pieces, int64_t most_entries) {
    return rb_max(most_entries, pieces->x.features + 1);
}

static rowbin_status fetch_start(rb_call *call, const rb_features *x, int64_t row, int64_t least,
                                 int64_t *start) {
    rb_element element;
    RB_TRY(rb_fetch(call, x->row_ptr, row, &element));
    *start = rb_clamp(element.integer, least, x->values.length);
    return ROWBIN_OK;
}

// As many whole rows as fit, and at least one.
static rowbin_status cut_csr(rb_call *call, rb_pieces *pieces, int64_t most_entries) {
    const rb_features *x = &pieces->x;
    rb_piece *piece = &pieces->piece;
    const int64_t first = piece->first_row, capacity = csr_capacity(pieces, most_entries);
    const rb_vector row_ptr = rb_vector_slice(x->row_ptr, first, most_entries + 1);
    int64_t rows = row_ptr.length - 1, begin, end;
    RB_TRY(fetch_start(call, x, first, 0, &begin));
    RB_TRY(fetch_start(call, x, first + rows, begin, &end));
    if (end - begin > capacity) {
        RB_TRY(rb_find_segment(call, row_ptr, begin + capacity, &rows));
        rows = rb_max(rows, 1);
        RB_TRY(fetch_start(call, x, first + rows, begin, &end));
    }
    const int64_t entries = rb_min(end - begin, capacity);
    piece->count = rows;
    piece->first_entry = begin;
    RB_TRY(bring_vector(call, &pieces->row_ptr_room, rb_vector_slice(row_ptr, 0, rows + 1),
                        &piece->row_ptr));
    RB_TRY(bring_vector(call, &pieces->columns_room, rb_vector_slice(x->columns, begin, entries),
                        &piece->columns));
    return bring_vector(call, &pieces->values_room, rb_vector_slice(x->values, begin, entries),
                        &piece->values);
}

// ---- Listed rows of CSR input, which are packed on their way up ---------------------------------

// The last of the piece's rows that starts at or before a packed position.
static int64_t row_at(const rb_pieces *pieces, int64_t position) {
    int64_t row = 0;
    for (int64_t past = pieces->piece.count; past - row > 1;) {
        int64_t middle = (row + past) / 2;
        *(pieces->packed_row_ptr[middle] <= position ? &row : &past) = middle;
    }
    return row;
}

// The caller's entry for a packed position in row `i`. The rest of that row is in bounds after it.
static int64_t entry_at(const rb_pieces *pieces, int64_t i, int64_t position) {
    const rb_piece source = source_of(pieces);
    const int64_t *packed = pieces->packed_row_ptr + i;
    int64_t begin = rb_piece_entries(&source, pieces->piece.first_row + i).begin;
    return rb_min(begin, source.values.length - (packed[1] - packed[0])) + position - packed[0];
}

typedef struct packing {
    const rb_pieces *pieces;
    rb_vector from;
} packing;

static void pack_entries(void *job, void *to, size_t offset, size_t piece_bytes) {
    const packing *packing = job;
    const int64_t *packed = packing->pieces->packed_row_ptr;
    const int bytes = rb_dtype_bytes(packing->from.dtype);
    const int64_t begin = (int64_t)offset / bytes, end = begin + (int64_t)piece_bytes / bytes;
    for (int64_t at = begin, i = row_at(packing->pieces, begin); at < end; at = packed[++i]) {
        rb_vector run = rb_vector_slice(packing->from, entry_at(packing->pieces, i, at),
                                        rb_min(packed[i + 1], end) - at);
        rb_pack_run((char *)to + (at - begin) * bytes, run.data, bytes, run.length, run.stride);
    }
}

static rowbin_status bring_entries(rb_call *call, const rb_pieces *pieces, rb_room *room,
                                   rb_vector from, rb_vector *to) {
    const int64_t entries = pieces->packed_row_ptr[pieces->piece.count];
    RB_TRY(make_room(call, room, entries * rb_dtype_bytes(from.dtype)));
    *to = rb_vector_of(room->data, from.dtype, entries);
    return rb_upload(call, room->data, entries * rb_dtype_bytes(from.dtype), pack_entries,
                     &(packing){pieces, from});
}

static rowbin_status cut_listed_csr(rb_call *call, rb_pieces *pieces, int64_t most_entries) {
    const rb_piece source = source_of(pieces);
    rb_piece *piece = &pieces->piece;
    const int64_t capacity = csr_capacity(pieces, most_entries);
    const int64_t most_rows = rb_min(most_entries, pieces->count - piece->first_row);
    if (!pieces->packed_row_ptr) {
        RB_TRY(RB_HOST_SCRATCH(call, most_rows + 1, &pieces->packed_row_ptr));
    }
    int64_t *packed = pieces->packed_row_ptr;
    for (packed[0] = 0; piece->count < most_rows; piece->count++) {
        rb_range row = rb_piece_entries(&source, piece->first_row + piece->count);
        packed[piece->count + 1] = packed[piece->count] + rb_min(row.end - row.begin, capacity);
        if (packed[piece->count + 1] > capacity) {
            break;
        }
    }
    RB_TRY(bring_vector(call, &pieces->row_ptr_room,
                        (rb_vector){packed, RB_INT64, true, piece->count + 1, 1}, &piece->row_ptr));
    RB_TRY(bring_entries(call, pieces, &pieces->columns_room, source.columns, &piece->columns));
    return bring_entries(call, pieces, &pieces->values_room, source.values, &piece->values);
}

rowbin_status rb_refuse_piece_entry(rb_call *call, const rb_pieces *pieces, int64_t position) {
    return rb_refuse_entry(call, &pieces->x,
                           pieces->packed_row_ptr
                               ? entry_at(pieces, row_at(pieces, position), position)
                               : pieces->piece.first_entry + position);
}

// ---- Any input ----------------------------------------------------------------------------------

static bool needs_upload(const rb_features *x) {
    return x->is_csr ? x->values.needs_upload : x->dense.needs_upload;
}

static int entry_bytes(const rb_features *x) {
    return x->is_csr ? rb_dtype_bytes(x->columns.dtype) + rb_dtype_bytes(x->values.dtype)
                     : rb_dtype_bytes(x->dense.dtype);
}

rowbin_status rb_prefer_one_piece(rb_call *call, rb_pieces *pieces) {
    const rb_features *x = &pieces->x;
    const rb_device *device = call->device;
    const int64_t per_row = x->is_csr ? rb_ceil_div(x->values.length, x->rows) + 1 : x->features;
    const double bytes = (double)pieces->count * (double)per_row * entry_bytes(x);
    const int64_t most = device->always_uploads ? 2 * device->piece_bytes : (int64_t)4 << 30;
    const bool knows_room = !device->allocator.allocate; // a host may have a budget of its own
    if (needs_upload(x) && knows_room && bytes > (double)device->piece_bytes &&
        bytes <= (double)most) {
        int64_t free_bytes;
        RB_TRY(rb_count_free_bytes(call, &free_bytes));
        // Listed CSR rows may be longer than most. A piece takes only the room that it fills.
        pieces->piece_bytes = 4 * (int64_t)bytes <= free_bytes ? (int64_t)(1.25 * bytes) : 0;
    }
    return ROWBIN_OK;
}

static rowbin_status use_in_place(rb_call *call, rb_pieces *pieces) {
    pieces->whole = source_of(pieces);
    if (!pieces->rows) {
        return ROWBIN_OK;
    }
    int32_t *rows;
    RB_TRY(RB_SCRATCH(call, pieces->count, &rows));
    pieces->whole.rows = rows;
    return rb_copy(call, rows, pieces->rows, pieces->count * sizeof *rows);
}

static rowbin_status cut_piece(rb_call *call, rb_pieces *pieces) {
    const rb_features *x = &pieces->x;
    rb_piece *piece = &pieces->piece;
    RB_TRY(rb_check_stop(call));
    if (x->maker) {
        return cut_made(call, pieces);
    }
    int64_t most_entries = pieces->most_entries;
    if (needs_upload(x)) {
        int64_t fitting = rb_max(pieces->piece_bytes, call->device->piece_bytes) / entry_bytes(x);
        most_entries = most_entries ? rb_min(most_entries, fitting) : fitting;
    }
    if (most_entries == 0 && pieces->whole.count == 0) {
        RB_TRY(use_in_place(call, pieces));
    }
    if (pieces->whole.count > 0) {
        *piece = pieces->whole;
        piece->dense = x->is_csr ? piece->dense : only_columns(piece->dense, pieces->columns);
        return ROWBIN_OK;
    }
    *piece = (rb_piece){.first_row = pieces->next_row, .is_csr = x->is_csr};
    RB_TRY((!x->is_csr     ? cut_dense
            : pieces->rows ? cut_listed_csr
                           : cut_csr)(call, pieces, most_entries));
    if (piece->count == pieces->count && (x->is_csr || piece->dense.columns == x->features)) {
        pieces->whole = *piece;
    }
    return ROWBIN_OK;
}

bool rb_next_piece(rb_call *call, rb_pieces *pieces) {
    if (pieces->next_row == pieces->count) {
        pieces->next_row = 0;
        return false;
    }
    pieces->status = cut_piece(call, pieces);
    pieces->next_row += pieces->piece.count;
    return pieces->status == ROWBIN_OK;
}
