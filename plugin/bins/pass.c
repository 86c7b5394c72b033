#include "plugin/bins/pass.h"

#include "kernels/backend/device.h"
#include "kernels/backend/transform.h"
#include "plugin/element.h"

enum { PIECE_ENTRIES = 1 << 23 };

// Room for any valid row and one entry more. A longer row is cut there, and is then sure to show a
// column that is repeated or out of range.
static int64_t piece_capacity(const rb_features *x) {
    int64_t entries = x->is_csr ? x->values.length : x->rows * x->features;
    return rb_min(rb_max(PIECE_ENTRIES, x->features + 1), entries);
}

static rowbin_status clear_tally(rb_call *call, rb_passes *passes) {
    if (!passes->tally) {
        RB_TRY(RB_SCRATCH(call, 1, &passes->tally));
    }
    RB_TRY(rb_set_bytes(call, passes->tally, 0, sizeof *passes->tally));
    return rb_set_bytes(call, &passes->tally->bad_entry, 0xff, sizeof(rb_fault));
}

static rowbin_status read_tally(rb_call *call, const rb_passes *passes, rb_tally *tally) {
    RB_TRY(rb_copy(call, tally, passes->tally, sizeof *tally));
    int64_t bad = (int64_t)tally->bad_entry;
    return bad < 0 ? ROWBIN_OK : rb_refuse_entry(call, &passes->x, passes->piece.first + bad);
}

// ---- Dense input --------------------------------------------------------------------------------

static rowbin_status bin_rows(rb_call *call, rb_passes *passes, rb_matrix rows, void *out,
                              int bytes, int64_t *stored) {
    rb_tally tally;
    RB_TRY(rb_feed_matrix(call, &passes->values_feed, rows, &rows));
    RB_TRY(clear_tally(call, passes));
    RB_TRY(rb_bin_matrix(call, passes->table, rows, out, bytes, passes->tally));
    RB_TRY(read_tally(call, passes, &tally));
    *stored = tally.gain;
    return ROWBIN_OK;
}

// Dense input needs no marks on its way to the dense layout.
static rowbin_status bin_directly(rb_call *call, rb_passes *passes, const rb_destination *to,
                                  int64_t *stored) {
    const rb_matrix x = passes->x.dense;
    for (int64_t first = 0, step = rb_feed_rows(x), more; first < x.rows; first += step) {
        char *out = (char *)to->values + first * x.columns * to->value_bytes;
        RB_TRY(
            bin_rows(call, passes, rb_matrix_slice(x, first, step), out, to->value_bytes, &more));
        *stored += more;
    }
    return ROWBIN_OK;
}

static rowbin_status mark_dense_piece(rb_call *call, rb_passes *passes, int64_t first_row) {
    const rb_features *x = &passes->x;
    rb_matrix rows = rb_matrix_slice(x->dense, first_row, piece_capacity(x) / x->features);
    passes->piece =
        (rb_entries){.rows = rows.rows, .count = rows.rows * x->features, .marks = passes->marks};
    return bin_rows(call, passes, rows, passes->marks, sizeof(rb_mark), &passes->piece_stored);
}

// ---- CSR input ----------------------------------------------------------------------------------

// As many whole rows as fit, and at least one.
static rowbin_status cut_csr_piece(rb_call *call, const rb_features *x, int64_t first_row,
                                   rb_entries *piece) {
    const int64_t capacity = piece_capacity(x);
    rb_vector row_ptr = rb_vector_slice(x->row_ptr, first_row, PIECE_ENTRIES + 1);
    int64_t rows = row_ptr.length - 1;
    rb_element begin, end;
    RB_TRY(rb_fetch(call, row_ptr, 0, &begin));
    RB_TRY(rb_fetch(call, row_ptr, rows, &end));
    if (end.integer - begin.integer > capacity) {
        RB_TRY(rb_find_segment(call, row_ptr, begin.integer + capacity, &rows));
        rows = rb_max(rows, 1);
        RB_TRY(rb_fetch(call, row_ptr, rows, &end));
    }
    int64_t count = rb_min(end.integer - begin.integer, capacity);
    *piece = (rb_entries){.rows = rows,
                          .count = count,
                          .is_csr = true,
                          .row_ptr = rb_vector_slice(row_ptr, 0, rows + 1),
                          .columns = rb_vector_slice(x->columns, begin.integer, count),
                          .first = begin.integer};
    return ROWBIN_OK;
}

static rowbin_status sort_piece(rb_call *call, rb_passes *passes) {
    if (!passes->sorted_marks) {
        RB_TRY(RB_SCRATCH(call, piece_capacity(&passes->x), &passes->sorted_columns));
        RB_TRY(RB_SCRATCH(call, piece_capacity(&passes->x), &passes->sorted_marks));
    }
    const struct rb_held *mark = call->held;
    rb_entries *piece = &passes->piece;
    RB_TRY(rb_sort_entries(call, passes->table, *piece, passes->sorted_columns,
                           passes->sorted_marks, &passes->tally->bad_entry));
    rb_call_release_to(call, mark);
    piece->columns = rb_vector_of(passes->sorted_columns, RB_INT32, piece->count);
    piece->marks = passes->sorted_marks;
    return read_tally(call, passes, &(rb_tally){0});
}

static rowbin_status mark_csr_piece(rb_call *call, rb_passes *passes, int64_t first_row) {
    rb_entries *piece = &passes->piece;
    RB_TRY(cut_csr_piece(call, &passes->x, first_row, piece));
    piece->marks = passes->marks;
    rb_vector values = rb_vector_slice(passes->x.values, piece->first, piece->count);
    RB_TRY(rb_feed_vector(call, &passes->row_ptr_feed, piece->row_ptr, &piece->row_ptr));
    RB_TRY(rb_feed_vector(call, &passes->columns_feed, piece->columns, &piece->columns));
    RB_TRY(rb_feed_vector(call, &passes->values_feed, values, &values));

    rb_tally tally;
    RB_TRY(clear_tally(call, passes));
    RB_TRY(rb_mark_entries(call, passes->table, *piece, values, passes->tally));
    RB_TRY(read_tally(call, passes, &tally));
    passes->piece_stored = tally.gain + piece->rows * passes->table.filled_count;
    return tally.descents > 0 ? sort_piece(call, passes) : ROWBIN_OK;
}

// ---- Either -------------------------------------------------------------------------------------

static rowbin_status place_piece(rb_call *call, const rb_passes *passes, rb_destination to,
                                 int64_t rows_before, int64_t stored_before) {
    const struct rb_held *mark = call->held;
    to.rows_before = rows_before;
    to.values_before = to.row_ptr ? stored_before : rows_before * passes->x.features;
    RB_TRY((to.row_ptr ? rb_place_sparse : rb_place_dense)(call, passes->table, passes->piece, to));
    rb_call_release_to(call, mark);
    return ROWBIN_OK;
}

rowbin_status rb_run_pass(rb_call *call, rb_passes *passes, const rb_destination *to,
                          int64_t *stored) {
    const rb_features *x = &passes->x;
    *stored = 0;
    if (to && !to->row_ptr && !x->is_csr) {
        return bin_directly(call, passes, to, stored);
    }
    if (!passes->marks) {
        RB_TRY(RB_SCRATCH(call, piece_capacity(x), &passes->marks));
    }
    for (int64_t row = 0; row < x->rows; row += passes->piece.rows) {
        if (passes->piece.rows < x->rows) {
            RB_TRY((x->is_csr ? mark_csr_piece : mark_dense_piece)(call, passes, row));
        }
        if (to) {
            RB_TRY(place_piece(call, passes, *to, row, *stored));
        }
        *stored += passes->piece_stored;
    }
    return ROWBIN_OK;
}
