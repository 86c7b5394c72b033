#include "plugin/bins/pass.h"

#include "kernels/device/device.h"

enum { SAMPLE_ENTRIES = 1 << 16, LEAST_SAMPLE_ROWS = 16, CLOSEST_STEP = 16 };

// A CPU gains from marks that stay in cache. A GPU needs large pieces to repay waiting for each,
// and has room for more dense entries, which come with no column or row start.
static int64_t piece_entries(const rb_call *call, const rb_features *x) {
    const int64_t most = 1 << 23, per_thread = 1 << 18;
    if (call->device->memory.type == ROWBIN_DEVICE_CPU) {
        return rb_min(per_thread * rb_pool_threads(call->device->pool), most);
    }
    return x->is_csr ? most : 3 * most;
}

// Takes scratch for any piece, in one allocation since large ones are slow on a GPU.
static rowbin_status make_room(rb_call *call, const rb_features *x, rb_entries *room) {
    const int64_t entries = x->is_csr ? x->values.length : x->rows * x->features;
    *room = (rb_entries){.rows = rb_min(piece_entries(call, x), x->rows),
                         .count = rb_min(rb_max(piece_entries(call, x), x->features + 1), entries),
                         .is_csr = x->is_csr};
    const int64_t count = rb_round_up(room->count, 32);
    RB_TRY(RB_SCRATCH(call, x->is_csr ? 2 * count + room->rows + 1 : count, &room->marks));
    if (x->is_csr) {
        room->columns = room->marks + count;
        room->row_starts = room->columns + count;
    }
    return ROWBIN_OK;
}

rowbin_status rb_clear_tally(rb_call *call, rb_passes *passes) {
    if (!passes->tally) {
        RB_TRY(RB_SCRATCH(call, 1, &passes->tally));
    }
    RB_TRY(rb_set_bytes(call, passes->tally, 0, sizeof *passes->tally));
    return rb_set_bytes(call, &passes->tally->bad_entry, 0xff, sizeof(rb_fault));
}

// ---- Dense input --------------------------------------------------------------------------------

static rowbin_status bin_piece(rb_call *call, rb_passes *passes, void *out, int bytes) {
    return rb_bin_matrix(call, passes->table, passes->pieces.piece.dense, out, bytes,
                         passes->tally);
}

rowbin_status rb_read_stored(rb_call *call, const rb_passes *passes, int64_t *stored) {
    return rb_copy(call, stored, &passes->tally->gain, sizeof *stored);
}

// They need no marks, so the pieces may have any size.
rowbin_status rb_add_dense_rows(rb_call *call, rb_passes *passes, void *values, int value_bytes) {
    rb_pieces *pieces = &passes->pieces;
    pieces->most_entries = 0;
    while (rb_next_piece(call, pieces)) {
        int64_t before = pieces->piece.first_row * pieces->x.features;
        RB_TRY(bin_piece(call, passes, (char *)values + before * value_bytes, value_bytes));
    }
    return pieces->status;
}

static rowbin_status mark_dense_piece(rb_call *call, rb_passes *passes) {
    passes->marked.count = passes->marked.rows * passes->table.features;
    RB_TRY(rb_clear_tally(call, passes));
    RB_TRY(bin_piece(call, passes, passes->marked.marks, sizeof(rb_mark)));
    return rb_read_stored(call, passes, &passes->marked_stored);
}

// ---- CSR input ----------------------------------------------------------------------------------

// Refuses the first bad entry, of those noted already and the repeats that sorting shows.
static rowbin_status sort_piece(rb_call *call, rb_passes *passes) {
    if (!passes->sorted_marks) {
        RB_TRY(RB_SCRATCH(call, passes->room.count, &passes->sorted_columns));
        RB_TRY(RB_SCRATCH(call, passes->room.count, &passes->sorted_marks));
    }
    const struct rb_held *mark = call->held;
    RB_TRY(rb_sort_entries(call, passes->table, passes->marked, passes->sorted_columns,
                           passes->sorted_marks, &passes->tally->bad_entry));
    rb_call_release_to(call, mark);
    passes->marked.columns = passes->sorted_columns;
    passes->marked.marks = passes->sorted_marks;
    int64_t bad;
    RB_TRY(rb_fault_read(call, &passes->tally->bad_entry, &bad));
    return bad < 0 ? ROWBIN_OK : rb_refuse_piece_entry(call, &passes->pieces, bad);
}

static rowbin_status mark_entries(rb_call *call, rb_passes *passes, rb_piece piece,
                                  rb_tally *tally) {
    passes->marked.count = piece.values.length;
    RB_TRY(rb_clear_tally(call, passes));
    RB_TRY(rb_mark_entries(call, passes->table, piece, passes->marked, passes->tally));
    return rb_copy(call, tally, passes->tally, sizeof *tally);
}

static rowbin_status mark_csr_piece(rb_call *call, rb_passes *passes) {
    rb_tally tally;
    RB_TRY(mark_entries(call, passes, passes->pieces.piece, &tally));
    RB_REQUIRE_UNCHANGED(call->error, tally.falls == 0, "row_ptr");
    passes->marked_stored = tally.gain + passes->marked.rows * passes->table.filled_count;
    if ((int64_t)tally.bad_entry >= 0) {
        passes->marked.count = (int64_t)tally.bad_entry; // a repeat may come before it
        return sort_piece(call, passes);
    }
    return tally.descents > 0 ? sort_piece(call, passes) : ROWBIN_OK;
}

// ---- Either -------------------------------------------------------------------------------------

static rowbin_status place_piece(rb_call *call, const rb_passes *passes, rb_destination to,
                                 int64_t stored_before) {
    const struct rb_held *mark = call->held;
    to.rows_before = passes->pieces.piece.first_row;
    to.values_before = to.row_ptr ? stored_before : to.rows_before * passes->table.features;
    RB_TRY(
        (to.row_ptr ? rb_place_sparse : rb_place_dense)(call, passes->table, passes->marked, to));
    rb_call_release_to(call, mark);
    return ROWBIN_OK;
}

// With no destination it only counts.
static rowbin_status run_pieces(rb_call *call, rb_passes *passes, const rb_destination *to,
                                int64_t room, int64_t *stored) {
    rb_pieces *pieces = &passes->pieces;
    if (!passes->room.marks) {
        RB_TRY(make_room(call, &pieces->x, &passes->room));
    }
    pieces->most_entries = piece_entries(call, &pieces->x);
    for (*stored = 0; rb_next_piece(call, pieces); *stored += passes->marked_stored) {
        if (passes->marked.rows < pieces->count) {
            passes->marked = passes->room;
            passes->marked.rows = pieces->piece.count;
            RB_TRY((pieces->x.is_csr ? mark_csr_piece : mark_dense_piece)(call, passes));
        }
        if (to && (!to->row_ptr || *stored + passes->marked_stored <= room)) {
            RB_TRY(place_piece(call, passes, *to, *stored));
        }
    }
    return pieces->status;
}

rowbin_status rb_write_rows(rb_call *call, rb_passes *passes, rb_destination to, int64_t room,
                            int64_t *stored) {
    if (to.row_ptr || passes->pieces.x.is_csr) {
        RB_TRY(run_pieces(call, passes, &to, room, stored));
        return rb_synchronize(call);
    }
    RB_TRY(rb_clear_tally(call, passes));
    RB_TRY(rb_add_dense_rows(call, passes, to.values, to.value_bytes));
    return rb_read_stored(call, passes, stored);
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

static rb_matrix every_nth_row(rb_matrix x, int64_t step) {
    x.rows = rb_ceil_div(x.rows, step);
    x.row_stride *= step;
    return x;
}

static rowbin_status sample_rows(rb_call *call, rb_passes sample, int64_t step, int64_t *stored) {
    const struct rb_held *mark = call->held;
    rb_features x = sample.pieces.x;
    const int64_t rows = x.rows;
    x.dense = every_nth_row(x.dense, step);
    x.rows = x.dense.rows;
    sample.pieces = rb_pieces_of(x);
    RB_TRY(run_pieces(call, &sample, NULL, 0, stored));
    *stored = (int64_t)((double)*stored / x.rows * rows);
    rb_call_release_to(call, mark);
    return ROWBIN_OK;
}

// The error goes by how many stored entries a sample meets. If they were few, a closer one follows.
static rowbin_status sample_dense(rb_call *call, rb_passes sample, int64_t step, int64_t *stored) {
    RB_TRY(sample_rows(call, sample, step, stored));
    const int64_t closer = prime_step(rb_max(*stored / SAMPLE_ENTRIES, CLOSEST_STEP));
    return 2 * closer < step ? sample_rows(call, sample, closer, stored) : ROWBIN_OK;
}

// Where the device can read them: as one row, which is never cut.
static rowbin_status every_nth_entry(rb_call *call, rb_vector *entries, int64_t step) {
    rb_pieces row = rb_pieces_of_matrix(
        rb_matrix_transpose(every_nth_row(rb_vector_as_column(*entries), step)));
    if (rb_next_piece(call, &row)) {
        *entries = rb_matrix_column(rb_matrix_transpose(row.piece.dense), 0);
    }
    return row.status;
}

// The entries are in no row. What is wrong with them is left for the pass that follows to find.
static rowbin_status sample_entries(rb_call *call, rb_passes sample, int64_t step,
                                    int64_t *stored) {
    const rb_features x = sample.pieces.x;
    rb_piece piece = {.is_csr = true, .columns = x.columns, .values = x.values};
    rb_tally tally;
    RB_TRY(every_nth_entry(call, &piece.columns, step));
    RB_TRY(every_nth_entry(call, &piece.values, step));
    RB_TRY(make_room(call, &(rb_features){.is_csr = true, .values = piece.values}, &sample.marked));
    RB_TRY(mark_entries(call, &sample, piece, &tally));
    double gain = (double)tally.gain / piece.values.length * x.values.length;
    *stored = rb_clamp((int64_t)gain + x.rows * sample.table.filled_count, 0, x.rows * x.features);
    return ROWBIN_OK;
}

rowbin_status rb_estimate_stored(rb_call *call, rb_passes *passes, int64_t *stored,
                                 bool *is_exact) {
    const rb_features *x = &passes->pieces.x;
    const int64_t step = x->is_csr
                             ? x->values.length / SAMPLE_ENTRIES
                             : x->rows / rb_max(SAMPLE_ENTRIES / x->features, LEAST_SAMPLE_ROWS);
    // The marks of one piece are kept, so counting CSR that small costs nothing.
    *is_exact = x->is_csr ? x->values.length <= piece_entries(call, x) : step < 2;
    if (*is_exact) {
        return run_pieces(call, passes, NULL, 0, stored);
    }
    const struct rb_held *mark = call->held;
    RB_TRY((x->is_csr ? sample_entries : sample_dense)(call, *passes, prime_step(step), stored));
    rb_call_release_to(call, mark);
    return ROWBIN_OK;
}
