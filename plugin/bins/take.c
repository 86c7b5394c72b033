// Bins from listed rows of others.
#include "kernels/take/take.h"

#include "kernels/device/device.h"
#include "plugin/bins/bins.h"
#include "plugin/contents.h"
#include "plugin/context.h"
#include "plugin/integers.h"
#include "plugin/pieces.h"
#include "plugin/slots.h"
#include "plugin/view.h"

enum { PIECE_ROWS = 1 << 22 };

static rowbin_status take_sparse(rb_call *call, rb_take take, const rb_destination *to,
                                 int64_t room, int64_t *count) {
    RB_TRY(RB_SCRATCH(call, take.rows.length + 1, &take.sources));
    RB_TRY(RB_SCRATCH(call, take.rows.length + 1, &take.starts));
    RB_TRY(rb_measure_rows(call, &take));
    RB_TRY(rb_copy(call, count, take.starts + take.rows.length, sizeof *count));
    if (!to->values) {
        return ROWBIN_OK;
    }
    RB_REQUIRE_UNCHANGED(call->error, *count <= room, "rows");
    return rb_copy_sparse_rows(call, &take, *count, *to);
}

// Moves `to` past the rows, and copies them if it has values, with room for `total`.
static rowbin_status run_pass(rb_call *call, const rb_row_wise *data, rb_vector rows, int64_t total,
                              rb_destination *to) {
    rb_pieces pieces = rb_pieces_of_matrix(rb_vector_as_column(rows));
    pieces.most_entries = PIECE_ROWS;
    while (rb_next_piece(call, &pieces)) {
        const struct rb_held *mark = call->held;
        const rb_vector piece = rb_matrix_column(pieces.piece.dense, 0);
        const rb_take take = {.bins = *data, .rows = piece};
        int64_t count = piece.length * data->features;
        RB_TRY(data->row_ptr ? take_sparse(call, take, to, total - to->values_before, &count)
                             : rb_copy_dense_rows(call, &take, *to));
        to->rows_before += piece.length;
        to->values_before += count;
        rb_call_release_to(call, mark);
    }
    RB_TRY(pieces.status);
    return rb_synchronize(call);
}

static rowbin_status take(rb_call *call, const rowbin_bins *bins, const rowbin_array *given,
                          rowbin_bins **taken) {
    rb_vector rows;
    RB_TRY(rb_read_row_numbers(call, given, bins->data.rows, &rows));
    rowbin_bins draft = *bins; // which shares the arrays that describe the features
    rb_row_wise *data = &draft.data;
    rb_destination to = {0};
    data->rows = rows.length;
    data->value_count = rows.length * data->features;
    if (data->row_ptr) {
        RB_TRY(run_pass(call, &bins->data, rows, 0, &to));
        data->value_count = to.values_before;
        data->row_ptr_bytes =
            (int)rb_max(data->row_ptr_bytes, rb_least_row_ptr_bytes(data->value_count));
    }
    RB_TRY(rb_draft_rows(call, &draft, &to));
    RB_TRY(run_pass(call, &bins->data, rows, data->value_count, &to));
    RB_REQUIRE_UNCHANGED(call->error, to.values_before == data->value_count, "rows");
    return rb_publish_bins(bins->context, &draft, taken, call->error);
}

rowbin_status rb_bins_take(const rowbin_bins *bins, const rowbin_array *rows, void *stream,
                           rowbin_bins **taken, rowbin_error *error) {
    RB_TRY(rb_require_owned(bins, error));
    RB_REQUIRE_GIVEN(error, taken);
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, bins->context, stream, error));
    return rb_call_end(&call, take(&call, bins, rows, taken));
}
