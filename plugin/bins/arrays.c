#include "plugin/bins/arrays.h"

#include "plugin/arguments.h"

static rowbin_status read_integers(rb_call *call, rb_viewer *viewer, const rowbin_array *array,
                                   const char *name, int rank, rb_view *view) {
    RB_TRY(viewer(call, array, name, view));
    RB_TRY(rb_require_integers(view, call->error));
    return rb_require_rank(view, rank, call->error);
}

static rowbin_status read_features(rb_call *call, rb_viewer *view, rb_row_wise_views *views) {
    const rowbin_row_wise_arrays *given = &views->given;
    RB_TRY(read_integers(call, view, given->feature_offsets, "feature_offsets", 1,
                         &views->feature_offsets));
    views->features = views->feature_offsets.count - 1;
    RB_REQUIRE(call->error, views->features >= 0,
               "feature_offsets is empty, but must be one longer than the number of features");
    RB_REQUIRE_WITHIN(call->error, "features", views->features, ROWBIN_MAX_FEATURES);
    if (!given->omitted_bins) {
        return ROWBIN_OK;
    }
    RB_TRY(read_integers(call, view, given->omitted_bins, "omitted_bins", 1, &views->omitted_bins));
    return rb_require_shape(&views->omitted_bins, 1, &views->features, call->error);
}

static rowbin_status read_sparse_rows(rb_call *call, rb_viewer *view, rb_row_wise_views *views) {
    RB_TRY(read_integers(call, view, views->given.values, "values", 1, &views->values));
    RB_TRY(read_integers(call, view, views->given.row_ptr, "row_ptr", 1, &views->row_ptr));
    views->rows = views->row_ptr.count - 1;
    RB_REQUIRE(call->error, views->rows >= 0,
               "row_ptr is empty, but must be one longer than the number of rows");
    return ROWBIN_OK;
}

static rowbin_status read_dense_rows(rb_call *call, rb_viewer *view, rb_row_wise_views *views) {
    RB_TRY(read_integers(call, view, views->given.values, "values", 2, &views->values));
    views->rows = views->values.shape[0];
    return rb_require_shape(&views->values, 2, (int64_t[]){views->rows, views->features},
                            call->error);
}

rowbin_status rb_read_row_wise(rb_call *call, const rowbin_row_wise_arrays *arrays, rb_viewer *view,
                               rb_row_wise_views *views) {
    RB_TRY(RB_READ_SIZED(call->error, &views->given, arrays, "arrays"));
    RB_TRY(rb_check_flags(views->given.flags, 0, call->error));
    RB_TRY(read_features(call, view, views));
    RB_TRY((views->given.row_ptr ? read_sparse_rows : read_dense_rows)(call, view, views));
    RB_REQUIRE_WITHIN(call->error, "rows", views->rows, ROWBIN_MAX_ROWS);
    return ROWBIN_OK;
}
