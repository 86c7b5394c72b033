#include "plugin/integers.h"

#include "kernels/device/device.h"
#include "plugin/contents.h"
#include "plugin/pieces.h"
#include "plugin/view.h"

rowbin_status rb_pack_matrix(rb_call *call, rb_matrix from, rb_packing packing) {
    const struct rb_held *mark = call->held;
    rb_pieces pieces = rb_pieces_of_matrix(from);
    while (from.columns > 0 && rb_next_piece(call, &pieces)) {
        packing.from = pieces.piece.dense;
        packing.first = pieces.piece.first_row * packing.from.columns;
        RB_TRY(rb_pack_integers(call, packing));
    }
    rb_call_release_to(call, mark);
    return pieces.status;
}

// The first check sees them before they are narrowed, and the second as they are kept.
rowbin_status rb_download_int32(rb_call *call, rb_vector from, const char *name, int64_t low,
                                int64_t high, int32_t *to) {
    RB_TRY(rb_check_range(call, from, name, low, high));
    int32_t *packed;
    RB_TRY(RB_SCRATCH(call, from.length, &packed));
    RB_TRY(rb_pack_matrix(call, rb_vector_as_column(from),
                          (rb_packing){.to = packed, .bytes = sizeof *packed}));
    RB_TRY(rb_check_range(call, rb_vector_of(packed, RB_INT32, from.length), name, low, high));
    return rb_copy(call, to, packed, from.length * sizeof *to);
}

rowbin_status rb_read_row_numbers(rb_call *call, const rowbin_array *given, int64_t limit,
                                  rb_vector *rows) {
    rb_view view;
    RB_TRY(rb_ingest_view(call, given, "rows", &view));
    RB_TRY(rb_require_indices(&view, call->error));
    RB_TRY(rb_require_rank(&view, 1, call->error));
    RB_REQUIRE_WITHIN(call->error, "rows", view.count, ROWBIN_MAX_ROWS);
    *rows = rb_view_vector(&view);
    return rb_check_range(call, *rows, "rows", 0, limit - 1);
}
