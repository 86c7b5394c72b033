// Bins from arrays that were binned elsewhere.
#include "kernels/import/import.h"

#include "kernels/device/device.h"
#include "plugin/bins/arrays.h"
#include "plugin/bins/bins.h"
#include "plugin/contents.h"
#include "plugin/context.h"
#include "plugin/element.h"
#include "plugin/integers.h"
#include "plugin/slots.h"

static rowbin_status check_feature(const rb_row_wise *host, int64_t f, rowbin_error *error) {
    int64_t bins = rb_bin_count(host, f);
    RB_REQUIRE(error, bins >= 0,
               "feature_offsets[%" PRId64 "] is %" PRId32 " after %" PRId32 ", but must never fall",
               f + 1, host->feature_offsets[f + 1], host->feature_offsets[f]);
    RB_REQUIRE_AS(ROWBIN_OVER_LIMIT, error, bins <= ROWBIN_MAX_BINS,
                  "feature_offsets gives feature %" PRId64 " %" PRId64
                  " bins, over the limit of %d",
                  f, bins, ROWBIN_MAX_BINS);
    RB_REQUIRE(error, host->omitted_bins[f] < bins,
               "omitted_bins[%" PRId64 "] is %" PRId32 ", but that feature has %" PRId64 " bins", f,
               host->omitted_bins[f], bins);
    return ROWBIN_OK;
}

// Gives the draft its features, and `host` the same in host memory.
static rowbin_status read_features(rb_call *call, const rb_row_wise_views *views, rb_row_wise *host,
                                   rowbin_bins *draft) {
    rb_element slots;
    RB_TRY(rb_fetch(call, rb_view_vector(&views->feature_offsets), views->features, &slots));
    RB_REQUIRE_WITHIN(call->error, "slots", slots.integer, ROWBIN_MAX_SLOTS);
    rb_buffer *feature_offsets, *omitted_bins;
    RB_TRY(rb_host_buffer_create(call, (views->features + 1) * sizeof(int32_t), &feature_offsets));
    RB_TRY(rb_host_buffer_create(call, views->features * sizeof(int32_t), &omitted_bins));
    int32_t *offsets = feature_offsets->data, *omitted = omitted_bins->data;
    RB_TRY(rb_download_int32(call, rb_view_vector(&views->feature_offsets), "feature_offsets", 0,
                             ROWBIN_MAX_SLOTS, offsets));
    if (views->given.omitted_bins) {
        RB_TRY(rb_download_int32(call, rb_view_vector(&views->omitted_bins), "omitted_bins", -1,
                                 ROWBIN_MAX_BINS - 1, omitted));
    } else {
        memset(omitted, 0xff, views->features * sizeof *omitted);
    }
    *host = (rb_row_wise){
        .feature_offsets = offsets, .omitted_bins = omitted, .features = views->features};
    for (int64_t f = 0; f < views->features; f++) {
        RB_TRY(rb_check_stop_at(call, f));
        RB_TRY(check_feature(host, f, call->error));
    }
    return rb_draft_features(call, draft, feature_offsets, omitted_bins);
}

static rowbin_status refuse_bin(rb_call *call, const rb_row_wise_views *views,
                                const rb_row_wise *host, int64_t position) {
    int64_t row = position / host->features, feature = position % host->features;
    rb_element bin;
    RB_TRY(rb_fetch(call, rb_matrix_column(rb_view_matrix(&views->values), feature), row, &bin));
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                   "values[%" PRId64 ", %" PRId64 "] is %s, but feature %" PRId64 " has %" PRId64
                   " bins",
                   row, feature, bin.text, feature, rb_bin_count(host, feature));
}

static rowbin_status refuse_slot(rb_call *call, const rb_row_wise_views *views,
                                 const rb_row_wise *host, int64_t i) {
    rb_element slot, before;
    int64_t row;
    RB_TRY(rb_fetch(call, rb_view_vector(&views->values), i, &slot));
    RB_TRY(rb_fetch(call, rb_view_vector(&views->values), rb_max(i - 1, 0), &before));
    RB_TRY(rb_find_segment(call, rb_view_vector(&views->row_ptr), i, &row));
#define THE_VALUE "values[%" PRId64 "], in row %" PRId64 ", is %s"
    int32_t first = host->feature_offsets[0], past = host->feature_offsets[host->features];
    RB_REQUIRE(call->error, slot.integer >= first && slot.integer < past,
               THE_VALUE ", but a slot must be at least %" PRId32 " and below %" PRId32, i, row,
               slot.text, first, past);
    int64_t feature = rb_feature_of_slot(host, slot.integer);
    RB_REQUIRE(call->error,
               slot.integer - host->feature_offsets[feature] != host->omitted_bins[feature],
               THE_VALUE ", the omitted bin of feature %" PRId64 ", which may not be stored", i,
               row, slot.text, feature);
    RB_REQUIRE(call->error, rb_feature_of_slot(host, before.integer) != feature,
               THE_VALUE " after %s, so the row has feature %" PRId64 " twice", i, row, slot.text,
               before.text, feature);
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                   THE_VALUE " after %s, but slots must be ascending: sort each row", i, row,
                   slot.text, before.text);
#undef THE_VALUE
}

// A width that the layout lacks becomes the narrowest that fits.
static void choose_widths(const rb_row_wise_views *views, rb_row_wise *data) {
    bool is_sparse = views->given.row_ptr;
    int given = rb_dtype_bytes(views->values.dtype);
    data->value_bytes =
        given <= (is_sparse ? 4 : 2) ? given : rb_least_value_bytes(data, is_sparse);
    if (is_sparse) {
        given = rb_dtype_bytes(views->row_ptr.dtype);
        data->row_ptr_bytes = given >= 2 ? given : rb_least_row_ptr_bytes(data->value_count);
    }
}

static rowbin_status copy_rows(rb_call *call, const rb_row_wise_views *views,
                               const rb_row_wise *host, rowbin_bins *draft) {
    rb_destination to;
    rb_fault *fault;
    RB_TRY(rb_draft_rows(call, draft, &to));
    RB_TRY(rb_fault_create(call, &fault));
    if (to.row_ptr) {
        RB_TRY(rb_pack_matrix(call, rb_view_matrix(&views->row_ptr),
                              (rb_packing){.to = to.row_ptr, .bytes = to.row_ptr_bytes}));
        // The caller's was checked, but may have changed since.
        rb_vector copy =
            rb_vector_of(to.row_ptr, rb_unsigned_dtype(to.row_ptr_bytes), views->rows + 1);
        RB_TRY(rb_check_offsets(call, copy, "row_ptr", views->values.count));
    }
    RB_TRY(rb_pack_matrix(
        call, rb_view_matrix(&views->values),
        (rb_packing){.low = to.row_ptr ? host->feature_offsets[0] : 0,
                     .high = (to.row_ptr ? draft->data.slots : draft->data.max_bins) - 1,
                     .to = to.values,
                     .bytes = to.value_bytes,
                     .fault = fault}));
    if (host->features > 0) {
        RB_TRY(rb_find_bad_value(call, draft->data, fault));
    }
    int64_t bad;
    RB_TRY(rb_fault_read(call, fault, &bad));
    return bad < 0 ? ROWBIN_OK : (to.row_ptr ? refuse_slot : refuse_bin)(call, views, host, bad);
}

static rowbin_status import(rb_call *call, const rowbin_context *context,
                            const rowbin_row_wise_arrays *arrays, rowbin_bins **bins) {
    rb_row_wise_views views;
    rb_row_wise host;
    RB_TRY(rb_read_row_wise(call, arrays, rb_ingest_view, &views));
    rowbin_bins draft = {.data = {.rows = views.rows, .value_count = views.values.count}};
    RB_TRY(read_features(call, &views, &host, &draft));
    if (views.given.row_ptr) {
        RB_TRY(
            rb_check_offsets(call, rb_view_vector(&views.row_ptr), "row_ptr", views.values.count));
    }
    choose_widths(&views, &draft.data);
    RB_TRY(copy_rows(call, &views, &host, &draft));
    return rb_publish_bins(context, &draft, bins, call->error);
}

rowbin_status rb_bins_import(const rowbin_context *context, const rowbin_row_wise_arrays *arrays,
                             void *stream, rowbin_bins **bins, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, bins);
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, context, stream, error));
    return rb_call_end(&call, import(&call, context, arrays, bins));
}
