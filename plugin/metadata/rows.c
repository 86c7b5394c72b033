// Metadata from the rows of others: all the rows of several, or listed rows of one.
#include "kernels/device/device.h"
#include "plugin/arguments.h"
#include "plugin/context.h"
#include "plugin/integers.h"
#include "plugin/metadata/fields.h"
#include "plugin/slots.h"

static const int PER_ROW[] = {ROWBIN_FIELD_LABEL, ROWBIN_FIELD_WEIGHT, ROWBIN_FIELD_INIT_SCORE};

static int64_t columns_of(const rb_fields *fields, int field) {
    return field == ROWBIN_FIELD_INIT_SCORE ? fields->classes : 1;
}

static int bytes_of(const rb_fields *fields, int field) {
    return rb_dtype_bytes(rb_stored_field(fields, field).dtype);
}

static rowbin_status view_field(rb_call *call, const rb_fields *fields, int field, void *on_host) {
    return rb_host_view(call, fields->buffers[field]->data, fields->buffers[field]->bytes, on_host);
}

static rowbin_status publish(rb_call *call, const rowbin_context *context, rb_fields fields,
                             rowbin_metadata **metadata) {
    RB_TRY(rb_derive_query_weight(call, &fields));
    RB_TRY(rb_synchronize(call));
    RB_TRY(rb_metadata_create(context, metadata, call->error));
    for (int field = 0; field < RB_FIELDS; field++) {
        rb_buffer_retain(fields.buffers[field]);
    }
    (*metadata)->fields = fields;
    return ROWBIN_OK;
}

// ---- Concatenating ------------------------------------------------------------------------------

static rowbin_status check_alike(const rb_fields *part, const rb_fields *model, int64_t i,
                                 rowbin_error *error) {
    for (int field = 0; field < RB_FIELDS; field++) {
        RB_REQUIRE(error, !part->buffers[field] == !model->buffers[field],
                   "parts[%" PRId64 "] %s %s, unlike an earlier part", i,
                   part->buffers[field] ? "has" : "lacks", RB_FIELD_NAMES[field]);
    }
    RB_REQUIRE(error, part->classes == model->classes,
               "parts[%" PRId64 "] has init scores for %" PRId64
               " classes, but an earlier part for %" PRId64,
               i, part->classes, model->classes);
    return ROWBIN_OK;
}

static rowbin_status join_field(rb_call *call, const rb_fields *const *parts, int64_t count,
                                int field, rb_fields *whole) {
    const bool by_query = field == ROWBIN_FIELD_QUERY_WEIGHT;
    const int64_t columns = columns_of(whole, field), bytes = bytes_of(whole, field);
    RB_TRY(rb_buffer_create(call, (by_query ? whole->queries : whole->rows) * columns * bytes,
                            &whole->buffers[field]));
    char *to = whole->buffers[field]->data;
    for (int64_t column = 0; column < columns; column++) {
        for (int64_t i = 0; i < count; i++) {
            const int64_t share = (by_query ? parts[i]->queries : parts[i]->rows) * bytes;
            const char *from = parts[i]->buffers[field]->data;
            RB_TRY(share ? rb_copy(call, to, from + column * share, share) : ROWBIN_OK);
            to += share;
        }
    }
    return ROWBIN_OK;
}

static rowbin_status join_boundaries(rb_call *call, const rb_fields *const *parts, int64_t count,
                                     rb_fields *whole) {
    int32_t *joined;
    RB_TRY(RB_HOST_SCRATCH(call, whole->queries + 1, &joined));
    int32_t *last = joined;
    *last = 0;
    for (int64_t i = 0; i < count; last += parts[i++]->queries) {
        const int32_t *own;
        RB_TRY(view_field(call, parts[i], ROWBIN_FIELD_QUERY_BOUNDARIES, &own));
        for (int64_t query = 1; query <= parts[i]->queries; query++) {
            last[query] = *last + own[query];
        }
    }
    return rb_buffer_copy(call, joined, (whole->queries + 1) * sizeof *joined,
                          &whole->buffers[ROWBIN_FIELD_QUERY_BOUNDARIES]);
}

static rowbin_status concatenate(rb_call *call, const rowbin_metadata *const *given, int64_t count,
                                 rowbin_metadata **metadata) {
    const rb_fields **parts;
    RB_TRY(rb_host_scratch(call, count * sizeof(void *), &parts));
    rb_fields whole = {0};
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        const rowbin_metadata *part = given[i];
        RB_REQUIRE(call->error, part, "parts[%" PRId64 "] is NULL", i);
        RB_REQUIRE_AS(ROWBIN_WRONG_DEVICE, call->error,
                      rb_same_memory(part->context->device.memory, call->device->memory),
                      "parts[%" PRId64 "] is on another device than parts[0]", i);
        if (part->fields.rows == 0 && (kept > 0 || i + 1 < count)) {
            continue;
        }
        parts[kept++] = &part->fields;
        RB_TRY(check_alike(&part->fields, parts[0], i, call->error));
        whole.rows += part->fields.rows;
        whole.queries += part->fields.queries;
        whole.classes = part->fields.classes;
        whole.query_weight_is_given |= part->fields.query_weight_is_given;
        RB_REQUIRE_WITHIN(call->error, "rows", whole.rows, ROWBIN_MAX_ROWS);
        RB_REQUIRE_WITHIN(call->error, "queries", whole.queries, ROWBIN_MAX_ROWS);
    }
    for (int field = 0; kept > 0 && field < RB_FIELDS; field++) {
        if (parts[0]->buffers[field]) {
            RB_TRY(field == ROWBIN_FIELD_QUERY_BOUNDARIES
                       ? join_boundaries(call, parts, kept, &whole)
                       : join_field(call, parts, kept, field, &whole));
        }
    }
    return publish(call, given[0]->context, whole, metadata);
}

rowbin_status rb_metadata_concatenate(const rowbin_metadata *const *parts, int64_t count,
                                      void *stream, rowbin_metadata **metadata,
                                      rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, metadata);
    RB_TRY(rb_check_parts(parts, count, error));
    RB_REQUIRE(error, parts[0], "parts[0] is NULL");
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, parts[0]->context, stream, error));
    return rb_call_end(&call, concatenate(&call, parts, count, metadata));
}

// ---- Taking -------------------------------------------------------------------------------------

// A checked copy in host memory.
static rowbin_status read_rows(rb_call *call, const rowbin_array *given, int64_t limit,
                               int32_t **rows, int64_t *count) {
    rb_vector listed;
    RB_TRY(rb_read_row_numbers(call, given, limit, &listed));
    *count = listed.length;
    RB_TRY(RB_HOST_SCRATCH(call, listed.length, rows));
    return listed.length ? rb_download_int32(call, listed, "rows", 0, limit - 1, *rows) : ROWBIN_OK;
}

typedef struct gathering {
    const void *from;
    void *to;
    int bytes;
    const int32_t *places;
} gathering;

static void gather(void *gathering, int64_t begin, int64_t end, int worker) {
    const struct gathering job = *(const struct gathering *)gathering;
    for (int64_t i = begin; i < end; i++) {
        rb_store_bits(job.to, job.bytes, i, rb_load_bits(job.from, job.bytes, job.places[i]));
    }
}

static rowbin_status take_field(rb_call *call, const rb_fields *from, int field,
                                const int32_t *places, int64_t count, rb_fields *taken) {
    const int64_t columns = columns_of(from, field);
    const int bytes = bytes_of(from, field);
    const char *all;
    rb_buffer *chosen;
    RB_TRY(view_field(call, from, field, &all));
    RB_TRY(rb_host_buffer_create(call, count * columns * bytes, &chosen));
    for (int64_t column = 0; column < columns; column++) {
        gathering job = {all + column * from->rows * bytes,
                         (char *)chosen->data + column * count * bytes, bytes, places};
        RB_TRY(rb_parallel(call, count, 1 << 16, gather, &job));
    }
    return rb_buffer_send(call, chosen, &taken->buffers[field]);
}

static int32_t query_of(const int32_t *boundaries, int64_t queries, int32_t row) {
    int64_t query = 0;
    for (int64_t left = queries; left > 1; left -= left / 2) {
        query += boundaries[query + left / 2] <= row ? left / 2 : 0;
    }
    return (int32_t)query;
}

static rowbin_status take_queries(rb_call *call, const rb_fields *from, const int32_t *rows,
                                  rb_fields *taken) {
    const int32_t *boundaries;
    int32_t *queries, *starts;
    bool *is_taken;
    const int64_t most = rb_min(from->queries, taken->rows);
    RB_TRY(view_field(call, from, ROWBIN_FIELD_QUERY_BOUNDARIES, &boundaries));
    RB_TRY(RB_HOST_SCRATCH(call, most, &queries));
    RB_TRY(RB_HOST_SCRATCH(call, most + 1, &starts));
    RB_TRY(RB_HOST_SCRATCH(call, from->queries, &is_taken));
    memset(is_taken, false, from->queries);
    for (int32_t i = 0, query = -1; i < taken->rows; i++) {
        RB_TRY(rb_check_stop_at(call, i));
        if (query >= 0 && rows[i] >= boundaries[query] && rows[i] < boundaries[query + 1]) {
            continue;
        }
        query = query_of(boundaries, from->queries, rows[i]);
        RB_REQUIRE(call->error, !is_taken[query],
                   "rows[%" PRId32 "] is %" PRId32 ", which goes back to query %" PRId32
                   ": list each query's rows together",
                   i, rows[i], query);
        is_taken[query] = true;
        queries[taken->queries] = query;
        starts[taken->queries++] = i;
    }
    starts[taken->queries] = (int32_t)taken->rows;
    RB_TRY(rb_buffer_copy(call, starts, (taken->queries + 1) * sizeof *starts,
                          &taken->buffers[ROWBIN_FIELD_QUERY_BOUNDARIES]));
    return from->query_weight_is_given
               ? take_field(call, from, ROWBIN_FIELD_QUERY_WEIGHT, queries, taken->queries, taken)
               : ROWBIN_OK;
}

static rowbin_status take(rb_call *call, const rowbin_metadata *metadata, const rowbin_array *given,
                          rowbin_metadata **result) {
    const rb_fields *from = &metadata->fields;
    rb_fields taken = {.classes = from->classes,
                       .query_weight_is_given = from->query_weight_is_given};
    int32_t *rows;
    RB_TRY(read_rows(call, given, from->rows, &rows, &taken.rows));
    for (size_t i = 0; i < RB_COUNT(PER_ROW); i++) {
        if (from->buffers[PER_ROW[i]]) {
            RB_TRY(take_field(call, from, PER_ROW[i], rows, taken.rows, &taken));
        }
    }
    if (from->buffers[ROWBIN_FIELD_QUERY_BOUNDARIES]) {
        RB_TRY(take_queries(call, from, rows, &taken));
    }
    return publish(call, metadata->context, taken, result);
}

rowbin_status rb_metadata_take(const rowbin_metadata *metadata, const rowbin_array *rows,
                               void *stream, rowbin_metadata **taken, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, metadata);
    RB_REQUIRE_GIVEN(error, taken);
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, metadata->context, stream, error));
    return rb_call_end(&call, take(&call, metadata, rows, taken));
}
