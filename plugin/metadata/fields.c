#include "plugin/metadata/fields.h"

#include <stdio.h>

#include "kernels/metadata/metadata.h"
#include "plugin/element.h"
#include "plugin/metadata/boundaries.h"
#include "plugin/pieces.h"
#include "plugin/upload.h"

const char *const RB_FIELD_NAMES[RB_FIELDS] = {
    [ROWBIN_FIELD_LABEL] = "label",
    [ROWBIN_FIELD_WEIGHT] = "weight",
    [ROWBIN_FIELD_QUERY_BOUNDARIES] = "query_boundaries",
    [ROWBIN_FIELD_QUERY_WEIGHT] = "query_weight",
    [ROWBIN_FIELD_INIT_SCORE] = "init_score",
};

rb_state_entry rb_stored_field(const rb_fields *fields, int field) {
    const char *name = RB_FIELD_NAMES[field];
    rb_buffer *buffer = fields->buffers[field];
    switch (field) {
    case ROWBIN_FIELD_QUERY_BOUNDARIES:
        return (rb_state_entry){name, buffer, RB_INT32, 1, {fields->queries + 1}};
    case ROWBIN_FIELD_QUERY_WEIGHT:
        return (rb_state_entry){name, buffer, RB_FLOAT32, 1, {fields->queries}};
    case ROWBIN_FIELD_INIT_SCORE:
        return (rb_state_entry){name, buffer, RB_FLOAT64, 2, {fields->classes, fields->rows}};
    default: return (rb_state_entry){name, buffer, RB_FLOAT32, 1, {fields->rows}};
    }
}

rowbin_status rb_column_view(rb_call *call, const rowbin_array *array, const char *name,
                             rb_view *view) {
    RB_TRY(rb_ingest_view(call, array, name, view));
    if (view->rank == 2 && view->shape[1] == 1) {
        view->rank = 1;
    }
    return rb_require_rank(view, 1, call->error);
}

static rowbin_status refuse_element(rb_call *call, int field, rb_matrix source, int64_t position) {
    int64_t row = position / source.columns, column = position % source.columns;
    rb_element value;
    RB_TRY(rb_fetch(call, rb_matrix_column(source, column), row, &value));
    char of_class[32] = "";
    if (source.columns > 1) {
        snprintf(of_class, sizeof of_class, ", class %" PRId64, column);
    }
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT, "%s at %s %" PRId64 "%s is %s, but must %s",
                   RB_FIELD_NAMES[field], field == ROWBIN_FIELD_QUERY_WEIGHT ? "query" : "row", row,
                   of_class, value.text, isfinite(value.real) ? "fit float32" : "be finite");
}

static rowbin_status store_floats(rb_call *call, rb_fields *fields, int field, rb_matrix source) {
    rb_dtype stored = rb_stored_field(fields, field).dtype;
    rb_buffer **buffer = &fields->buffers[field];
    RB_TRY(rb_buffer_create(call, source.rows * source.columns * rb_dtype_bytes(stored), buffer));

    const struct rb_held *mark = call->held;
    rb_conversion piece = {.out = (*buffer)->data, .stored = stored, .out_rows = source.rows};
    RB_TRY(rb_fault_create(call, &piece.fault));
    rb_matrix input = source;
    if (input.needs_upload && input.dtype == stored && input.row_stride == 1) {
        // Already as it is stored, so it goes straight to its place and is only checked there.
        RB_TRY(rb_upload_rows(call, piece.out, rb_matrix_transpose(input), NULL, input.columns));
        input = (rb_matrix){piece.out, stored, false, input.rows, input.columns, 1, input.rows};
    }
    rb_pieces pieces = rb_pieces_of_matrix(input);
    while (rb_next_piece(call, &pieces)) {
        piece.source = pieces.piece.dense;
        piece.first_row = pieces.piece.first_row;
        RB_TRY(rb_convert(call, piece));
    }
    RB_TRY(pieces.status);
    int64_t bad;
    RB_TRY(rb_fault_read(call, piece.fault, &bad));
    rb_call_release_to(call, mark);
    return bad < 0 ? ROWBIN_OK : refuse_element(call, field, source, bad);
}

static rowbin_status build_vector(rb_call *call, rb_fields *fields, int field,
                                  const rowbin_array *array, int64_t length, const char *units) {
    fields->buffers[field] = NULL;
    if (!array) {
        return ROWBIN_OK;
    }
    rb_view view;
    RB_TRY(rb_column_view(call, array, RB_FIELD_NAMES[field], &view));
    RB_REQUIRE(call->error, view.count == length,
               "%s has %" PRId64 " values, but there are %" PRId64 " %s", view.name, view.count,
               length, units);
    return store_floats(call, fields, field, rb_view_matrix(&view));
}

rowbin_status rb_build_per_row(rb_call *call, rb_fields *fields, int field,
                               const rowbin_array *array) {
    return build_vector(call, fields, field, array, fields->rows, "rows");
}

rowbin_status rb_build_init_score(rb_call *call, rb_fields *fields, const rowbin_array *array) {
    fields->buffers[ROWBIN_FIELD_INIT_SCORE] = NULL;
    fields->classes = 0;
    if (!array) {
        return ROWBIN_OK;
    }
    rb_view view;
    RB_TRY(rb_ingest_view(call, array, "init_score", &view));
    rb_matrix scores = rb_view_matrix(&view);
    int64_t rows = fields->rows;
    if (view.rank == 1 && rows > 0 && view.count % rows == 0) {
        scores.rows = rows;
        scores.columns = view.count / rows;
        scores.column_stride = rows * scores.row_stride;
    }
    RB_REQUIRE(call->error,
               (view.rank == 1 || view.rank == 2) && scores.rows == rows && scores.columns > 0,
               "init_score has shape %s, but must be [rows], [rows, classes] or flat and "
               "class-major, for %" PRId64 " rows",
               rb_shape_text(&view).text, rows);
    RB_REQUIRE_WITHIN(call->error, "classes", scores.columns, INT32_MAX);
    fields->classes = scores.columns;
    return store_floats(call, fields, ROWBIN_FIELD_INIT_SCORE, scores);
}

rowbin_status rb_build_queries(rb_call *call, rb_fields *fields, const rowbin_array *queries,
                               int32_t form, const rowbin_array *weight) {
    RB_REQUIRE(call->error, queries || !weight, "query_weight is given without queries");
    rb_buffer **boundaries = &fields->buffers[ROWBIN_FIELD_QUERY_BOUNDARIES];
    *boundaries = NULL;
    fields->queries = 0;
    if (queries) {
        RB_TRY(rb_find_boundaries(call, queries, form, fields->rows, boundaries, &fields->queries));
    }
    fields->query_weight_is_given = weight != NULL;
    return build_vector(call, fields, ROWBIN_FIELD_QUERY_WEIGHT, weight, fields->queries,
                        "queries");
}

rowbin_status rb_derive_query_weight(rb_call *call, rb_fields *fields) {
    if (fields->query_weight_is_given) {
        return ROWBIN_OK;
    }
    const rb_buffer *weight = fields->buffers[ROWBIN_FIELD_WEIGHT];
    const rb_buffer *boundaries = fields->buffers[ROWBIN_FIELD_QUERY_BOUNDARIES];
    rb_buffer **means = &fields->buffers[ROWBIN_FIELD_QUERY_WEIGHT];
    *means = NULL;
    if (!weight || !boundaries) {
        return ROWBIN_OK;
    }
    RB_TRY(rb_buffer_create(call, fields->queries * sizeof(float), means));
    return rb_average_queries(
        call, (rb_query_means){weight->data, boundaries->data, fields->queries, (*means)->data});
}
