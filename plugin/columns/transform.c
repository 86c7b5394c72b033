// Bins from batches of columns. Only the last batch settles the layout and the widths, so each is
// binned as it comes and the parts are joined at the end.
#include "plugin/bins/transform.h"

#include "kernels/device/device.h"
#include "plugin/bins/bin_table.h"
#include "plugin/bins/concatenate.h"
#include "plugin/bins/pass.h"
#include "plugin/columns/matched.h"
#include "plugin/context.h"
#include "plugin/slots.h"

// Small parts are joined as they add up to this, or 64 MB. An allocator gives so large a block
// back to the system when it is freed, so the last join needs little more memory than its result.
static int64_t large_bytes(const rb_call *call) { return call->device->piece_bytes / 2; }

typedef struct output {
    const rowbin_context *context;
    rb_request wanted;
    RB_LIST(rb_bins_part) parts;
    int64_t large_parts, small_bytes;
    bool has_room; // the one part is dense, and has a place for every row to come
} output;

static void release_parts(rb_call *call, void *resource) {
    const output *out = resource;
    for (int64_t i = 0; i < out->parts.count; i++) {
        rb_bins_destroy(out->parts.items[i].bins);
    }
    free(out->parts.items);
}

static rowbin_status add_part(rb_call *call, output *out, const rowbin_bins *draft,
                              int64_t stored) {
    RB_PUSH(out->parts, ((rb_bins_part){.stored = stored, .is_spent = true}), call->error);
    return rb_publish_bins(out->context, draft, &out->parts.items[out->parts.count - 1].bins,
                           call->error);
}

static rowbin_status join_small_parts(rb_call *call, output *out) {
    rb_bins_part *small = out->parts.items + out->large_parts;
    const int64_t count = out->parts.count - out->large_parts;
    int64_t stored = 0;
    for (int64_t i = 0; i < count; i++) {
        stored += small[i].stored;
    }
    if (count > 1) {
        rowbin_bins draft;
        RB_TRY(rb_concatenate(call, small, count, out->wanted, &draft));
        out->parts.count = out->large_parts;
        RB_TRY(add_part(call, out, &draft, stored));
    }
    out->large_parts++;
    out->small_bytes = 0;
    return ROWBIN_OK;
}

// Dense rows have their places whatever follows, so later batches can go straight there.
static rowbin_status make_room(rb_call *call, output *out, rowbin_bins *draft, int64_t total_rows) {
    const rb_row_wise first = draft->data;
    rb_destination to;
    draft->data.rows = total_rows;
    draft->data.value_count = total_rows * first.features;
    RB_TRY(rb_draft_rows(call, draft, &to));
    out->has_room = true;
    return rb_copy(call, to.values, first.values, first.value_count * first.value_bytes);
}

// The remaining batches share their scratch, so that the host waits for none of them.
static rowbin_status fill_room(rb_call *call, rb_matched *matched, rb_bins_part *whole) {
    const rb_row_wise *data = &whole->bins->data;
    const int64_t row_bytes = data->features * (int64_t)sizeof(double);
    const int64_t rows_left = data->rows - matched->batches->rows;
    rb_room room = {.bytes = rb_clamp(rb_made_piece_bytes(call), row_bytes, rows_left * row_bytes)};
    rb_passes passes = {0};
    RB_TRY(rb_scratch(call, room.bytes, &room.data));
    RB_TRY(rb_clear_tally(call, &passes));
    for (const struct rb_held *mark = call->held; rb_next_batch(call, matched->batches);
         rb_call_release_to(call, mark)) {
        const int64_t before = matched->batches->first_row * data->features * data->value_bytes;
        rowbin_bins no_rows;
        RB_TRY(rb_match_batch(call, matched));
        RB_TRY(rb_get_bin_table(call, matched->binner, matched->x.dense.dtype, &passes.table,
                                &no_rows));
        passes.pieces = rb_pieces_of(matched->x);
        passes.pieces.values_room = room;
        RB_TRY(rb_add_dense_rows(call, &passes, (char *)whole->bins->values->data + before,
                                 data->value_bytes));
    }
    RB_TRY(matched->batches->status);
    int64_t stored;
    RB_TRY(rb_read_stored(call, &passes, &stored));
    whole->stored += stored;
    return ROWBIN_OK;
}

static rowbin_status add_batch(rb_call *call, const rb_matched *matched, output *out) {
    rowbin_bins draft;
    int64_t stored;
    RB_TRY(rb_transform(call, matched->binner, matched->x, out->wanted, &draft, &stored));
    const int64_t total_rows = matched->batches->total_rows;
    if (out->parts.count == 0 && !draft.data.row_ptr && total_rows > draft.data.rows) {
        RB_TRY(make_room(call, out, &draft, total_rows));
    }
    RB_TRY(add_part(call, out, &draft, stored));
    out->small_bytes += rb_bytes_of(draft.data);
    return out->small_bytes >= large_bytes(call) ? join_small_parts(call, out) : ROWBIN_OK;
}

static rowbin_status transform(rb_call *call, const rowbin_binner *binner,
                               const rowbin_columns *given, output *out, rowbin_bins **bins) {
    rb_matched matched;
    RB_TRY(rb_call_hold(call, release_parts, out));
    RB_TRY(rb_open_matched(call, binner, given, &matched));
    for (const struct rb_held *mark = call->held;
         !out->has_room && rb_next_batch(call, matched.batches); rb_call_release_to(call, mark)) {
        RB_TRY(rb_match_batch(call, &matched));
        RB_TRY(matched.x.rows > 0 ? add_batch(call, &matched, out) : ROWBIN_OK);
    }
    RB_TRY(out->has_room ? fill_room(call, &matched, out->parts.items) : matched.batches->status);
    rowbin_bins draft;
    int64_t stored;
    const rb_features no_rows = {.features = binner->features,
                                 .dense = {.dtype = RB_FLOAT64, .columns = binner->features}};
    RB_TRY(out->parts.count > 0
               ? rb_concatenate(call, out->parts.items, out->parts.count, out->wanted, &draft)
               : rb_transform(call, binner, no_rows, out->wanted, &draft, &stored));
    return rb_publish_bins(out->context, &draft, bins, call->error);
}

rowbin_status rb_binner_transform_columns(const rowbin_binner *binner,
                                          const rowbin_context *context,
                                          const rowbin_columns *columns,
                                          const rowbin_transform_options *options, void *stream,
                                          rowbin_bins **bins, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, bins);
    RB_REQUIRE_GIVEN(error, binner);
    output out = {.context = context};
    RB_TRY(rb_read_request(options, &out.wanted, error));
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, context, stream, error));
    return rb_call_end(&call, transform(&call, binner, columns, &out, bins));
}
