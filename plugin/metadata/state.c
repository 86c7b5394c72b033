// Metadata as named arrays.
#include "plugin/context.h"
#include "plugin/metadata/fields.h"
#include "plugin/slots.h"

enum { VERSION = 1 };

static rowbin_status list_state(rb_call *call, const rb_fields *fields, rowbin_state **state) {
    rb_state_entry entries[3 + RB_FIELDS];
    RB_TRY(rb_state_number(call, "metadata_version", VERSION, &entries[0]));
    RB_TRY(rb_state_number(call, "metadata_rows", fields->rows, &entries[1]));
    RB_TRY(
        rb_state_number(call, "query_weight_is_given", fields->query_weight_is_given, &entries[2]));
    for (int field = 0; field < RB_FIELDS; field++) {
        entries[3 + field] = rb_stored_field(fields, field);
    }
    return rb_state_create(entries, RB_COUNT(entries), state, call->error);
}

rowbin_status rb_metadata_get_state(const rowbin_metadata *metadata, rowbin_state **state,
                                    rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, metadata);
    rb_call call;
    RB_TRY(rb_call_begin(&call, NULL, NULL, error));
    return rb_call_end(&call, list_state(&call, &metadata->fields, state));
}

static rowbin_status restore(rb_call *call, const rowbin_named_array *arrays, int64_t count,
                             rowbin_metadata *metadata) {
    rb_saved saved;
    RB_TRY(rb_saved_open(call, arrays, count, "metadata_version", VERSION, &saved));
    rowbin_metadata_fields fields = {.size = sizeof fields,
                                     .label = rb_saved_find(saved, "label"),
                                     .weight = rb_saved_find(saved, "weight"),
                                     .queries = rb_saved_find(saved, "query_boundaries")};
    int64_t is_given;
    RB_TRY(rb_saved_number(call, saved, "metadata_rows", &fields.rows));
    RB_TRY(rb_saved_number(call, saved, "query_weight_is_given", &is_given));
    if (is_given) {
        RB_TRY(rb_saved_require(saved, "query_weight", &fields.query_weight, call->error));
    }

    const rowbin_array *by_class = rb_saved_find(saved, "init_score");
    rowbin_array by_row;
    int64_t shape[2], strides[2];
    if (by_class) {
        rb_view view;
        RB_TRY(rb_view_layout(by_class, "init_score", &view, call->error));
        RB_TRY(rb_require_rank(&view, 2, call->error));
        RB_TRY(rb_require_shape(&view, 2, (int64_t[]){view.shape[0], fields.rows}, call->error));
        for (int axis = 0; axis < 2; axis++) {
            shape[axis] = view.shape[1 - axis];
            strides[axis] = view.strides[1 - axis];
        }
        by_row = *by_class;
        by_row.shape = shape;
        by_row.strides = strides;
        fields.init_score = &by_row;
    }
    return rb_metadata_init(metadata, &fields, call->stream, call->error);
}

rowbin_status rb_metadata_from_state(const rowbin_context *context,
                                     const rowbin_named_array *arrays, int64_t count, void *stream,
                                     rowbin_metadata **metadata, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, metadata);
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, context, stream, error));
    rowbin_metadata *restored = NULL;
    rowbin_status status = rb_metadata_create(context, &restored, error);
    if (status == ROWBIN_OK) {
        status = restore(&call, arrays, count, restored);
    }
    if (status == ROWBIN_OK) {
        *metadata = restored;
    } else {
        rb_metadata_destroy(restored);
    }
    return rb_call_end(&call, status);
}
