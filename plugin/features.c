#include "plugin/features.h"

#include "plugin/arguments.h"
#include "plugin/contents.h"
#include "plugin/element.h"
#include "plugin/view.h"

static rowbin_status read_dense(rb_call *call, const rowbin_features *given, rb_features *x) {
    RB_REQUIRE(call->error, !given->columns, "features has columns but no row_ptr");
    rb_view values;
    RB_TRY(rb_ingest_view(call, given->values, "features", &values));
    RB_TRY(rb_require_rank(&values, 2, call->error));
    *x = (rb_features){
        .rows = values.shape[0], .features = values.shape[1], .dense = rb_view_matrix(&values)};
    return ROWBIN_OK;
}

static rowbin_status read_csr(rb_call *call, const rowbin_features *given, rb_features *x) {
    rowbin_error *error = call->error;
    rb_view row_ptr, columns, values;
    RB_TRY(rb_ingest_view(call, given->row_ptr, "row_ptr", &row_ptr));
    RB_TRY(rb_ingest_view(call, given->columns, "columns", &columns));
    RB_TRY(rb_ingest_view(call, given->values, "values", &values));
    RB_TRY(rb_require_indices(&row_ptr, error));
    RB_TRY(rb_require_indices(&columns, error));
    RB_TRY(rb_require_rank(&row_ptr, 1, error));
    RB_TRY(rb_require_rank(&values, 1, error));
    RB_TRY(rb_require_shape(&columns, 1, values.shape, error));
    RB_REQUIRE(error, given->features >= 0, "features is %" PRId64, given->features);
    RB_REQUIRE_AS(ROWBIN_WRONG_DEVICE, error,
                  row_ptr.needs_upload == values.needs_upload &&
                      columns.needs_upload == values.needs_upload,
                  "row_ptr, columns and values must be all on the host or all on the device");
    *x = (rb_features){.rows = row_ptr.count - 1,
                       .features = given->features,
                       .is_csr = true,
                       .row_ptr = rb_view_vector(&row_ptr),
                       .columns = rb_view_vector(&columns),
                       .values = rb_view_vector(&values)};
    return ROWBIN_OK;
}

rowbin_status rb_read_features(rb_call *call, const rowbin_features *given, rb_features *x) {
    rowbin_features ours;
    RB_TRY(RB_READ_SIZED(call->error, &ours, given, "features"));
    RB_TRY(rb_check_flags(ours.flags, 0, call->error));
    RB_TRY(ours.row_ptr ? read_csr(call, &ours, x) : read_dense(call, &ours, x));
    RB_REQUIRE_WITHIN(call->error, "rows", x->rows, ROWBIN_MAX_ROWS);
    RB_REQUIRE_WITHIN(call->error, "features", x->features, ROWBIN_MAX_FEATURES);
    return x->is_csr ? rb_check_offsets(call, x->row_ptr, "row_ptr", x->values.length) : ROWBIN_OK;
}

rowbin_status rb_refuse_entry(rb_call *call, const rb_features *x, int64_t entry) {
    int64_t row;
    RB_TRY(rb_find_segment(call, x->row_ptr, entry, &row));
    rb_element column;
    RB_TRY(rb_fetch(call, x->columns, entry, &column));
    RB_REQUIRE(call->error, column.integer >= 0 && column.integer < x->features,
               "row %" PRId64 " has column %s, but there are %" PRId64 " features", row,
               column.text, x->features);
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT, "row %" PRId64 " has column %s twice", row,
                   column.text);
}
