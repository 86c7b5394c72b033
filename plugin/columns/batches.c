#include "plugin/columns/batches.h"

#include <errno.h>

#include "plugin/arguments.h"

static void release_batch(rb_batches *batches) {
    if (batches->streamed_batch.release) {
        batches->streamed_batch.release(&batches->streamed_batch);
    }
    batches->streamed_batch.release = NULL;
}

static void release_schema(rb_batches *batches) {
    if (batches->streamed_schema.release) {
        batches->streamed_schema.release(&batches->streamed_schema);
    }
    batches->streamed_schema.release = NULL;
}

static void close_batches(rb_call *call, void *batches) {
    release_batch(batches);
    release_schema(batches);
    (void)rb_call_resume(call); // the call's other releases follow
}

rowbin_status rb_open_batches(rb_call *call, const rowbin_columns *theirs, rb_batches **batches) {
    rowbin_error *error = call->error;
    rowbin_columns given;
    RB_TRY(RB_READ_SIZED(error, &given, theirs, "columns"));
    RB_TRY(rb_check_flags(given.flags, ROWBIN_SCHEMA_PER_BATCH, error));
    const rowbin_arrow_stream *stream = given.batches;
    RB_REQUIRE(error, stream ? !given.schema && !given.batch : given.schema && given.batch,
               "columns must have a batch and its schema, or else a stream of batches");
    RB_REQUIRE(error, !stream || (stream->release && stream->get_schema && stream->get_next),
               "the stream has been released, or lacks a callback");
    RB_REQUIRE(error, given.total_rows >= 0, "total_rows is %" PRId64 ", but must not be negative",
               given.total_rows);
    const int64_t total_rows = given.total_rows || stream ? given.total_rows : given.batch->length;
    RB_REQUIRE_WITHIN(error, "rows", total_rows, ROWBIN_MAX_ROWS);
    RB_TRY(RB_HOST_SCRATCH(call, 1, batches));
    rb_batches *walk = *batches;
    *walk = (rb_batches){.given = given,
                         .total_rows = rb_max(total_rows, 0),
                         .schema = stream ? &walk->streamed_schema : given.schema,
                         .batch = stream ? &walk->streamed_batch : given.batch};
    return rb_call_hold(call, close_batches, walk);
}

static rowbin_status pass_on(rowbin_arrow_stream *stream, int code, rowbin_error *error) {
    const char *text = stream->get_last_error ? stream->get_last_error(stream) : NULL;
    return RB_FAIL(error, code == ENOMEM ? ROWBIN_OUT_OF_MEMORY : ROWBIN_BAD_ARGUMENT,
                   "the stream failed: %s", text ? text : strerror(code));
}

// What a failed callback has written is not ours to release.
static rowbin_status fetch(rb_batches *batches, bool *has_batch, rowbin_error *error) {
    rowbin_arrow_stream *stream = batches->given.batches;
    rowbin_arrow_array batch = {0};
    rowbin_arrow_schema schema = {0};
    release_batch(batches);
    int code = stream->get_next(stream, &batch);
    if (code) {
        return pass_on(stream, code, error);
    }
    batches->streamed_batch = batch;
    *has_batch = batch.release;
    if (*has_batch && (batches->count == 0 || batches->given.flags & ROWBIN_SCHEMA_PER_BATCH)) {
        release_schema(batches);
        code = stream->get_schema(stream, &schema);
        if (code) {
            return pass_on(stream, code, error);
        }
        batches->streamed_schema = schema;
    }
    return ROWBIN_OK;
}

static rowbin_status check_batch(rb_batches *batches, rowbin_error *error) {
    const rowbin_arrow_schema *schema = batches->schema;
    const rowbin_arrow_array *batch = batches->batch;
    RB_REQUIRE(error, schema->release && schema->format, "the schema has been released");
    RB_REQUIRE_AS(ROWBIN_BAD_TYPE, error, !strcmp(schema->format, "+s"),
                  "the batches have the Arrow type %s, but must be structs of columns",
                  RB_QUOTED(rb_span_of(schema->format)));
    RB_TRY(rb_check_arrow_array(batch, 1, "a batch", &batches->valid_rows, error));
    RB_REQUIRE(error, batch->n_children == schema->n_children && schema->n_children >= 0,
               "a batch has %" PRId64 " columns, but its schema has %" PRId64, batch->n_children,
               schema->n_children);
    RB_REQUIRE_WITHIN(error, "columns", schema->n_children, ROWBIN_MAX_FEATURES);
    for (int64_t c = 0; c < schema->n_children; c++) {
        RB_REQUIRE(error, schema->children && schema->children[c] && batch->children,
                   "column %" PRId64 " is NULL", c);
    }
    const int64_t past = batches->first_row + batch->length;
    RB_REQUIRE_WITHIN(error, "rows", past, ROWBIN_MAX_ROWS);
    RB_REQUIRE(error, !batches->total_rows || past <= batches->total_rows,
               "total_rows is %" PRId64 ", but the batches hold at least %" PRId64,
               batches->total_rows, past);
    batches->rows = batch->length;
    return ROWBIN_OK;
}

static rowbin_status advance(rb_call *call, rb_batches *batches, bool *has_batch) {
    batches->first_row += batches->rows;
    batches->rows = 0;
    *has_batch = batches->count == 0;
    RB_TRY(rb_check_stop(call));
    if (batches->given.batches) {
        const rowbin_status fetched = fetch(batches, has_batch, call->error);
        RB_TRY(rb_call_resume(call)); // after a failure too, for the tidying
        RB_TRY(fetched);
    }
    if (*has_batch) {
        batches->count++;
        return check_batch(batches, call->error);
    }
    RB_REQUIRE(call->error, batches->first_row >= batches->total_rows,
               "total_rows is %" PRId64 ", but the batches hold %" PRId64, batches->total_rows,
               batches->first_row);
    return ROWBIN_OK;
}

bool rb_next_batch(rb_call *call, rb_batches *batches) {
    bool has_batch;
    batches->status = advance(call, batches, &has_batch);
    return batches->status == ROWBIN_OK && has_batch;
}

rowbin_status rb_batch_column(const rb_batches *batches, int64_t c, rb_arrow_column *column,
                              rowbin_error *error) {
    RB_TRY(rb_open_column(batches->schema, batches->batch, c, column, error));
    column->first_row = batches->first_row;
    column->valid_rows = batches->valid_rows;
    return ROWBIN_OK;
}
