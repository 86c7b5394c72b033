#include "plugin/bins/transposed.h"

#include "kernels/device/device.h"
#include "kernels/transpose/transpose.h"
#include "plugin/bins/bins.h"

static rowbin_status make(rb_call *call, const rb_row_wise *bins, rb_transposed *transposed) {
    rb_buffer *columns;
    RB_TRY(rb_buffer_create(call, bins->value_count * bins->value_bytes, &columns));
    RB_TRY(rb_transpose(call, bins, columns->data));
    RB_TRY(rb_mark_create(call, &transposed->made));
    transposed->columns = rb_buffer_retain(columns);
    return ROWBIN_OK;
}

const void *rb_columns_of(rb_call *call, const rowbin_bins *bins, int64_t most_bytes) {
    const rb_row_wise *data = &bins->data;
    rb_transposed *transposed = bins->transposed;
    const rb_buffer *columns = transposed->columns;
    if (columns) { // perhaps still being written on another stream
        return rb_mark_is_passed(transposed->made) ? columns->data : NULL;
    }
    const bool is_borrowed = !bins->values; // and so may change
    if (is_borrowed || data->row_ptr || data->value_count * data->value_bytes > most_bytes ||
        rb_is_capturing(call) || atomic_exchange(&transposed->is_claimed, true)) {
        return NULL;
    }
    rowbin_error *callers = call->error;
    call->error = NULL;
    const rowbin_status status = make(call, data, transposed);
    call->error = callers;
    transposed->is_claimed = status != ROWBIN_CANCELLED;
    columns = transposed->columns;
    return status == ROWBIN_OK ? columns->data : NULL;
}

void rb_transposed_release(rb_transposed *transposed) {
    rb_buffer *columns = transposed->columns;
    if (columns) {
        rb_mark_destroy(columns->memory, transposed->made);
        rb_buffer_release(columns);
    }
}
