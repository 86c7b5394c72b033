#include "plugin/bins/pass.h"

#include "kernels/device/device.h"
#include "kernels/transform/transform.h"
#include "plugin/element.h"

enum { SAMPLE_ENTRIES = 1 << 16, LEAST_SAMPLE_ROWS = 16 };

// A GPU needs large pieces to repay waiting for each. A CPU gains from marks that stay in cache.
static int64_t piece_entries(const rb_call *call) {
    const int64_t most = 1 << 23, per_thread = 1 << 18;
    return call->device->memory.type == ROWBIN_DEVICE_CPU
               ? rb_min(per_thread * rb_pool_threads(call->device->pool), most)
               : most;
}

// Room for any valid row and one entry more. A longer row is cut there, and is then sure to show a
// column that is repeated or out of range.
static int64_t piece_capacity(const rb_call *call, const rb_features *x) {
    int64_t entries = x->is_csr ? x->values.length : x->rows * x->features;
    return rb_min(rb_max(piece_entries(call), x->features + 1), entries);
}

static rowbin_status clear_tally(rb_call *call, rb_passes *passes) {
    if (!passes->tally) {
        RB_TRY(RB_SCRATCH(call, 1, &passes->tally));
    }
    RB_TRY(rb_set_bytes(call, passes->tally, 0, sizeof *passes->tally));
    return rb_set_bytes(call, &passes->tally->bad_entry, 0xff, sizeof(rb_fault));
}

static rowbin_status read_tally(rb_call *call, const rb_passes *passes, rb_tally *tally) {
    return rb_copy(call, tally, passes->tally, sizeof *tally);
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
    *stored = 0;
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
    rb_matrix rows = rb_matrix_slice(x->dense, first_row, piece_capacity(call, x) / x->features);
    passes->piece =
        (rb_entries){.rows = rows.rows, .count = rows.rows * x->features, .marks = passes->marks};
    return bin_rows(call, passes, rows, passes->marks, sizeof(rb_mark), &passes->piece_stored);
}

// ---- CSR input ----------------------------------------------------------------------------------

// As many whole rows as fit, and at least one.
static rowbin_status cut_csr_piece(rb_call *call, const rb_features *x, int64_t first_row,
                                   rb_entries *piece) {
    const int64_t capacity = piece_capacity(call, x);
    rb_vector row_ptr = rb_vector_slice(x->row_ptr, first_row, piece_entries(call) + 1);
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

// Refuses the first bad entry, of those noted already and the repeats that sorting shows.
static rowbin_status sort_piece(rb_call *call, rb_passes *passes) {
    if (!passes->sorted_marks) {
        RB_TRY(RB_SCRATCH(call, piece_capacity(call, &passes->x), &passes->sorted_columns));
        RB_TRY(RB_SCRATCH(call, piece_capacity(call, &passes->x), &passes->sorted_marks));
    }
    const struct rb_held *mark = call->held;
    rb_entries *piece = &passes->piece;
    RB_TRY(rb_sort_entries(call, passes->table, *piece, passes->sorted_columns,
                           passes->sorted_marks, &passes->tally->bad_entry));
    rb_call_release_to(call, mark);
    piece->columns = rb_vector_of(passes->sorted_columns, RB_INT32, piece->count);
    piece->marks = passes->sorted_marks;
    int64_t bad;
    RB_TRY(rb_fault_read(call, &passes->tally->bad_entry, &bad));
    return bad < 0 ? ROWBIN_OK : rb_refuse_entry(call, &passes->x, piece->first + bad);
}

// Feeds the piece and its values, and leaves what it finds in the tally.
static rowbin_status mark_entries(rb_call *call, rb_passes *passes, rb_vector values) {
    rb_entries *piece = &passes->piece;
    RB_TRY(rb_feed_vector(call, &passes->row_ptr_feed, piece->row_ptr, &piece->row_ptr));
    RB_TRY(rb_feed_vector(call, &passes->columns_feed, piece->columns, &piece->columns));
    RB_TRY(rb_feed_vector(call, &passes->values_feed, values, &values));
    RB_TRY(clear_tally(call, passes));
    return rb_mark_entries(call, passes->table, *piece, values, passes->tally);
}

static rowbin_status mark_csr_piece(rb_call *call, rb_passes *passes, int64_t first_row) {
    rb_entries *piece = &passes->piece;
    rb_tally tally;
    RB_TRY(cut_csr_piece(call, &passes->x, first_row, piece));
    piece->marks = passes->marks;
    RB_TRY(
        mark_entries(call, passes, rb_vector_slice(passes->x.values, piece->first, piece->count)));
    RB_TRY(read_tally(call, passes, &tally));
    passes->piece_stored = tally.gain + piece->rows * passes->table.filled_count;
    if ((int64_t)tally.bad_entry >= 0) {
        piece->count = (int64_t)tally.bad_entry; // a repeat may come before it
        return sort_piece(call, passes);
    }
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

// With no destination it only counts.
static rowbin_status run_pieces(rb_call *call, rb_passes *passes, const rb_destination *to,
                                int64_t room, int64_t *stored) {
    const rb_features *x = &passes->x;
    if (!passes->marks) {
        RB_TRY(RB_SCRATCH(call, piece_capacity(call, x), &passes->marks));
    }
    *stored = 0;
    for (int64_t row = 0; row < x->rows; row += passes->piece.rows) {
        if (passes->piece.rows < x->rows) {
            RB_TRY((x->is_csr ? mark_csr_piece : mark_dense_piece)(call, passes, row));
        }
        if (to && (!to->row_ptr || *stored + passes->piece_stored <= room)) {
            RB_TRY(place_piece(call, passes, *to, row, *stored));
        }
        *stored += passes->piece_stored;
    }
    return ROWBIN_OK;
}

rowbin_status rb_write_rows(rb_call *call, rb_passes *passes, rb_destination to, int64_t room,
                            int64_t *stored) {
    RB_TRY(to.row_ptr || passes->x.is_csr ? run_pieces(call, passes, &to, room, stored)
                                          : bin_directly(call, passes, &to, stored));
    return rb_synchronize(call);
}

// ---- Estimates ----------------------------------------------------------------------------------

// The least prime from `step` on, which cannot keep time with a short period in the data.
static int64_t prime_step(int64_t step) {
    for (int64_t divisor = 2; divisor * divisor <= step; divisor++) {
        if (step % divisor == 0) {
            step++;
            divisor = 1;
        }
    }
    return step;
}

static rowbin_status sample_rows(rb_call *call, rb_passes sample, int64_t step, int64_t *stored) {
    const int64_t rows = sample.x.rows;
    sample.x.rows = sample.x.dense.rows = rb_ceil_div(rows, step);
    sample.x.dense.row_stride *= step;
    RB_TRY(run_pieces(call, &sample, NULL, 0, stored));
    *stored = (int64_t)((double)*stored / sample.x.rows * rows);
    return ROWBIN_OK;
}

// The entries are in no row. What is wrong with them is left for the pass that follows to find.
static rowbin_status sample_entries(rb_call *call, rb_passes sample, int64_t step,
                                    int64_t *stored) {
    rb_vector columns = sample.x.columns, values = sample.x.values;
    columns.length = values.length = rb_ceil_div(values.length, step);
    columns.stride *= step;
    values.stride *= step;
    sample.piece = (rb_entries){.count = values.length, .is_csr = true, .columns = columns};
    rb_tally tally;
    RB_TRY(RB_SCRATCH(call, values.length, &sample.piece.marks));
    RB_TRY(mark_entries(call, &sample, values));
    RB_TRY(read_tally(call, &sample, &tally));
    double gain = (double)tally.gain / values.length * sample.x.values.length;
    *stored = rb_clamp((int64_t)gain + sample.x.rows * sample.table.filled_count, 0,
                       sample.x.rows * sample.x.features);
    return ROWBIN_OK;
}

rowbin_status rb_estimate_stored(rb_call *call, rb_passes *passes, int64_t *stored,
                                 bool *is_exact) {
    const rb_features *x = &passes->x;
    const int64_t step = x->is_csr
                             ? x->values.length / SAMPLE_ENTRIES
                             : x->rows / rb_max(SAMPLE_ENTRIES / x->features, LEAST_SAMPLE_ROWS);
    // The marks of one piece are kept, so counting CSR that small costs nothing.
    *is_exact = x->is_csr ? x->values.length <= piece_entries(call) : step < 2;
    if (*is_exact) {
        return run_pieces(call, passes, NULL, 0, stored);
    }
    const struct rb_held *mark = call->held;
    RB_TRY((x->is_csr ? sample_entries : sample_rows)(call, *passes, prime_step(step), stored));
    rb_call_release_to(call, mark);
    return ROWBIN_OK;
}
