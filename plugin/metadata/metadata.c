// The metadata object: its life, its setters and its getters.
#include <stdlib.h>

#include "kernels/device/device.h"
#include "plugin/arguments.h"
#include "plugin/context.h"
#include "plugin/export.h"
#include "plugin/metadata/fields.h"
#include "plugin/slots.h"

rowbin_status rb_metadata_create(const rowbin_context *context, rowbin_metadata **metadata,
                                 rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, context);
    RB_REQUIRE_GIVEN(error, metadata);
    rowbin_metadata *created = malloc(sizeof *created);
    RB_REQUIRE_ALLOCATED(error, created, sizeof *created);
    *created = (rowbin_metadata){.context = rb_context_retain(context)};
    *metadata = created;
    return ROWBIN_OK;
}

void rb_metadata_destroy(rowbin_metadata *metadata) {
    if (!metadata) {
        return;
    }
    for (int field = 0; field < RB_FIELDS; field++) {
        rb_buffer_release(metadata->fields.buffers[field]);
    }
    rb_context_destroy(metadata->context);
    free(metadata);
}

// In place, each new buffer is copied over an old one of its size and not kept.
static rowbin_status commit(rb_call *call, rowbin_metadata *metadata, rb_fields next,
                            bool in_place) {
    rb_buffer *const *old = metadata->fields.buffers;
    RB_TRY(rb_synchronize(call));
    rb_stop_watching(call);
    for (int field = 0; in_place && field < RB_FIELDS; field++) {
        const rb_buffer *built = next.buffers[field];
        if (old[field] && built && built != old[field] && built->bytes == old[field]->bytes) {
            RB_TRY(rb_copy(call, old[field]->data, built->data, built->bytes));
            next.buffers[field] = old[field];
        }
    }
    for (int field = 0; field < RB_FIELDS; field++) {
        rb_buffer_retain(next.buffers[field]);
        rb_buffer_release(old[field]);
    }
    metadata->fields = next;
    return ROWBIN_OK;
}

static rowbin_status init(rb_call *call, rowbin_metadata *metadata,
                          const rowbin_metadata_fields *fields) {
    rowbin_metadata_fields given;
    RB_TRY(RB_READ_SIZED(call->error, &given, fields, "fields"));
    RB_REQUIRE(call->error, given.rows >= 0, "rows is %" PRId64 ", but must not be negative",
               given.rows);
    RB_REQUIRE_WITHIN(call->error, "rows", given.rows, ROWBIN_MAX_ROWS);
    rb_fields next = {.rows = given.rows};
    RB_TRY(rb_build_per_row(call, &next, ROWBIN_FIELD_LABEL, given.label));
    RB_TRY(rb_build_per_row(call, &next, ROWBIN_FIELD_WEIGHT, given.weight));
    RB_TRY(rb_build_queries(call, &next, given.queries, given.query_form, given.query_weight));
    RB_TRY(rb_derive_query_weight(call, &next));
    RB_TRY(rb_build_init_score(call, &next, given.init_score));
    return commit(call, metadata, next, false);
}

rowbin_status rb_metadata_init(rowbin_metadata *metadata, const rowbin_metadata_fields *fields,
                               void *stream, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, metadata);
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, metadata->context, stream, error));
    return rb_call_end(&call, init(&call, metadata, fields));
}

// What a setter was given.
typedef struct change {
    int field;
    const rowbin_array *array;
    uint32_t flags;
    int32_t query_form;
    const rowbin_array *query_weight;
} change;

static rowbin_status build(rb_call *call, rb_fields *next, change change) {
    switch (change.field) {
    case ROWBIN_FIELD_LABEL: return rb_build_per_row(call, next, change.field, change.array);
    case ROWBIN_FIELD_INIT_SCORE: return rb_build_init_score(call, next, change.array);
    case ROWBIN_FIELD_WEIGHT:
        RB_TRY(rb_build_per_row(call, next, change.field, change.array));
        return rb_derive_query_weight(call, next);
    default:
        RB_TRY(rb_build_queries(call, next, change.array, change.query_form, change.query_weight));
        return rb_derive_query_weight(call, next);
    }
}

static rowbin_status check_fits_in_place(const rb_fields *old, const rb_fields *next, int field,
                                         rowbin_error *error) {
    const char *name = RB_FIELD_NAMES[field];
    RB_REQUIRE(error, next->buffers[field], "%s cannot be cleared in place", name);
    RB_REQUIRE_AS(ROWBIN_WRONG_STATE, error, old->buffers[field],
                  "%s is not set, so it cannot be replaced in place", name);
    RB_REQUIRE(error, next->queries == old->queries,
               "%s cannot go from %" PRId64 " to %" PRId64 " queries in place", name, old->queries,
               next->queries);
    RB_REQUIRE(error, next->classes == old->classes,
               "%s cannot go from %" PRId64 " to %" PRId64 " classes in place", name, old->classes,
               next->classes);
    return ROWBIN_OK;
}

static rowbin_status apply(rb_call *call, rowbin_metadata *metadata, change change) {
    RB_TRY(rb_check_flags(change.flags, ROWBIN_IN_PLACE, call->error));
    bool in_place = change.flags & ROWBIN_IN_PLACE;
    rb_fields next = metadata->fields;
    RB_TRY(build(call, &next, change));
    if (in_place) {
        RB_TRY(check_fits_in_place(&metadata->fields, &next, change.field, call->error));
    }
    return commit(call, metadata, next, in_place);
}

static rowbin_status set(rowbin_metadata *metadata, change change, void *stream,
                         rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, metadata);
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, metadata->context, stream, error));
    return rb_call_end(&call, apply(&call, metadata, change));
}

rowbin_status rb_metadata_set_label(rowbin_metadata *metadata, const rowbin_array *label,
                                    uint32_t flags, void *stream, rowbin_error *error) {
    return set(metadata, (change){ROWBIN_FIELD_LABEL, label, .flags = flags}, stream, error);
}

rowbin_status rb_metadata_set_weights(rowbin_metadata *metadata, const rowbin_array *weight,
                                      uint32_t flags, void *stream, rowbin_error *error) {
    return set(metadata, (change){ROWBIN_FIELD_WEIGHT, weight, .flags = flags}, stream, error);
}

rowbin_status rb_metadata_set_query(rowbin_metadata *metadata, const rowbin_array *queries,
                                    int32_t query_form, const rowbin_array *query_weight,
                                    uint32_t flags, void *stream, rowbin_error *error) {
    change change = {ROWBIN_FIELD_QUERY_BOUNDARIES, queries, flags, query_form, query_weight};
    return set(metadata, change, stream, error);
}

rowbin_status rb_metadata_set_init_score(rowbin_metadata *metadata, const rowbin_array *init_score,
                                         uint32_t flags, void *stream, rowbin_error *error) {
    change change = {ROWBIN_FIELD_INIT_SCORE, init_score, .flags = flags};
    return set(metadata, change, stream, error);
}

rowbin_status rb_metadata_get(const rowbin_metadata *metadata, int32_t field, rowbin_export **array,
                              rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, metadata);
    RB_REQUIRE_GIVEN(error, array);
    RB_REQUIRE(error, field >= 0 && field < RB_FIELDS,
               "field is %" PRId32 ", which is no ROWBIN_FIELD_ constant", field);
    rb_state_entry stored = rb_stored_field(&metadata->fields, field);
    if (!stored.buffer) {
        *array = NULL;
        return ROWBIN_OK;
    }
    if (stored.rank == 1) {
        return rb_export(stored.buffer, stored.dtype, 1, stored.shape, NULL, array, error);
    }
    int64_t classes = stored.shape[0], rows = stored.shape[1];
    return rb_export(stored.buffer, stored.dtype, 2, (int64_t[]){rows, classes},
                     (int64_t[]){1, rb_max(rows, 1)}, array, error);
}

rowbin_status rb_metadata_get_info(const rowbin_metadata *metadata, rowbin_metadata_info *info,
                                   rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, metadata);
    const rb_fields *fields = &metadata->fields;
    rowbin_metadata_info ours = {
        .classes = (int32_t)fields->classes, .rows = fields->rows, .queries = fields->queries};
    return rb_write_sized(info, &ours, sizeof ours, "info", error);
}
