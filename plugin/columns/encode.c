// Columns as a matrix of the numbers that a binner sees in them.
#include "plugin/columns/matched.h"
#include "plugin/context.h"
#include "plugin/export.h"
#include "plugin/slots.h"

static rowbin_status encode(rb_call *call, const rowbin_binner *binner, const rowbin_columns *given,
                            rowbin_export **numbers) {
    rb_matched matched;
    rb_buffer *buffer;
    RB_TRY(rb_open_matched(call, binner, given, &matched));
    rb_batches *batches = matched.batches;
    const int64_t rows = batches->total_rows;
    RB_TRY(rb_host_buffer_create(call, rows * binner->features * sizeof(double), &buffer));
    for (const struct rb_held *mark = call->held; rb_next_batch(call, batches);
         rb_call_release_to(call, mark)) {
        RB_REQUIRE(call->error, batches->rows <= rows, "a stream needs total_rows to be encoded");
        RB_TRY(rb_match_batch(call, &matched));
        RB_TRY(rb_write_matched(call, &matched, (double *)buffer->data + batches->first_row, rows));
    }
    RB_TRY(batches->status);
    RB_TRY(rb_export(buffer, RB_FLOAT64, 2, (int64_t[]){rows, binner->features},
                     (int64_t[]){1, rb_max(rows, 1)}, numbers, call->error));
    (*numbers)->flags = 0;
    return ROWBIN_OK;
}

rowbin_status rb_binner_encode_columns(const rowbin_binner *binner, const rowbin_context *context,
                                       const rowbin_columns *columns, rowbin_export **numbers,
                                       rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, binner);
    RB_REQUIRE_GIVEN(error, numbers);
    rb_call call;
    RB_TRY(rb_begin_compute(&call, context, NULL, error));
    return rb_call_end(&call, encode(&call, binner, columns, numbers));
}
