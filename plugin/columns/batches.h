// Walking the batches of a caller's table:
//
//     rb_batches *batches;
//     RB_TRY(rb_open_batches(call, columns, &batches));
//     while (rb_next_batch(call, batches)) {
//         ... batches->schema and batches->batch, which are valid until the next
//     }
//     RB_TRY(batches->status);
#pragma once

#include "kernels/call/call.h"
#include "plugin/columns/column.h"

typedef struct rb_batches {
    rowbin_columns given;
    int64_t total_rows; // 0 if it is not known

    const rowbin_arrow_schema *schema; // a struct, with as many children as the batch has
    const rowbin_arrow_array *batch;
    int64_t first_row, rows;
    rowbin_status status;

    // The walk's own.
    int64_t count;
    rb_bitmap valid_rows;
    rowbin_arrow_schema streamed_schema;
    rowbin_arrow_array streamed_batch;
} rb_batches;

// The call holds the walk, and with it whatever the stream has handed over.
rowbin_status rb_open_batches(rb_call *call, const rowbin_columns *given, rb_batches **batches);

// False at the end, or on a failure, which is left in `status`. At the end `first_row` counts all.
bool rb_next_batch(rb_call *call, rb_batches *batches);

rowbin_status rb_batch_column(const rb_batches *batches, int64_t c, rb_arrow_column *column,
                              rowbin_error *error);
