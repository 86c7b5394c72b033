// Bins over arrays that stay the caller's.
#include "plugin/bins/arrays.h"
#include "plugin/bins/bins.h"
#include "plugin/context.h"
#include "plugin/slots.h"

// A runtime that is tracing knows shapes and dtypes, but has no memory yet.
static rowbin_status view_compact(rb_call *call, const rowbin_array *array, const char *name,
                                  rb_view *view) {
    call->sizes_only = array && !array->data;
    RB_TRY(rb_compute_view(call, array, name, view));
    RB_REQUIRE(call->error, rb_view_is_compact(view),
               "%s is not compact and row-major: pass a copy that is, or use bins_import", name);
    return ROWBIN_OK;
}

static rowbin_status require_bytes(const rb_view *view, int least, int most, rowbin_error *error) {
    int bytes = rb_dtype_bytes(view->dtype);
    RB_REQUIRE_AS(ROWBIN_BAD_TYPE, error, bytes >= least && bytes <= most,
                  "%s is %s, but must have %d to %d bits", view->name, rb_dtype_name(view->dtype),
                  8 * least, 8 * most);
    return ROWBIN_OK;
}

static rowbin_status check_borrowed(const rb_row_wise_views *views, rowbin_error *error) {
    const rowbin_row_wise_arrays *given = &views->given;
    const rb_dtypes words = RB_ONLY(RB_INT32) | RB_ONLY(RB_UINT32);
    RB_TRY(rb_require_dtypes(&views->feature_offsets, words, error));
    if (given->omitted_bins) {
        RB_TRY(rb_require_dtypes(&views->omitted_bins, words, error));
    }
    RB_TRY(require_bytes(&views->values, 1, given->row_ptr ? 4 : 2, error));
    if (given->row_ptr) {
        RB_TRY(require_bytes(&views->row_ptr, 2, 8, error));
    }
    RB_REQUIRE(error, given->slots >= 0 && given->max_bins >= 0,
               "slots is %" PRId64 " and max_bins is %" PRId64 ", but neither may be negative",
               given->slots, given->max_bins);
    RB_REQUIRE_WITHIN(error, "slots", given->slots, ROWBIN_MAX_SLOTS);
    RB_REQUIRE_WITHIN(error, "bins of one feature", given->max_bins, ROWBIN_MAX_BINS);
    return ROWBIN_OK;
}

// Never NULL, since that is how kernels tell the layouts apart.
static const void *address_of(const rb_view *view, rowbin_bins *draft) {
    static const _Alignas(64) char NOWHERE[1];
    if (!view->data && view->count > 0) {
        draft->null_array = view->name;
    }
    return view->data ? view->data : NOWHERE;
}

rowbin_status rb_bins_borrow(const rowbin_context *context, const rowbin_row_wise_arrays *arrays,
                             rowbin_bins **bins, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, context);
    RB_REQUIRE_GIVEN(error, bins);
    rb_call call = {.device = &context->device, .error = error}; // not begun: it touches no device
    rb_row_wise_views views;
    RB_TRY(rb_read_row_wise(&call, arrays, view_compact, &views));
    RB_TRY(check_borrowed(&views, error));
    rowbin_bins draft = {.data = {.value_bytes = rb_dtype_bytes(views.values.dtype),
                                  .value_count = views.values.count,
                                  .rows = views.rows,
                                  .features = views.features,
                                  .slots = views.given.slots,
                                  .max_bins = views.given.max_bins}};
    draft.data.feature_offsets = address_of(&views.feature_offsets, &draft);
    if (views.given.omitted_bins) {
        draft.data.omitted_bins = address_of(&views.omitted_bins, &draft);
    }
    if (views.given.row_ptr) {
        draft.data.row_ptr = address_of(&views.row_ptr, &draft);
        draft.data.row_ptr_bytes = rb_dtype_bytes(views.row_ptr.dtype);
    }
    draft.data.values = address_of(&views.values, &draft);
    return rb_publish_bins(context, &draft, bins, error);
}
