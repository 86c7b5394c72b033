// Bins as arrays: the row-wise export, and the state.
#include "plugin/state.h"

#include "plugin/arguments.h"
#include "plugin/bins/bins.h"
#include "plugin/context.h"
#include "plugin/slots.h"

enum { STATE_VERSION = 1 };
enum { VALUES, ROW_PTR, FEATURE_OFFSETS, OMITTED_BINS, ARRAY_COUNT };

static const char VERSION_NAME[] = "bins_version";
static const char *const NAMES[] = {"values", "row_ptr", "feature_offsets", "omitted_bins"};

static void list_arrays(const rowbin_bins *bins, rb_state_entry arrays[ARRAY_COUNT]) {
    const rb_row_wise *data = &bins->data;
    rb_dtype value = rb_unsigned_dtype(data->value_bytes);
    rb_dtype pointer = rb_unsigned_dtype(data->row_ptr_bytes);
    arrays[VALUES] =
        data->row_ptr
            ? (rb_state_entry){NAMES[VALUES], bins->values, value, 1, {data->value_count}}
            : (rb_state_entry){NAMES[VALUES], bins->values, value, 2, {data->rows, data->features}};
    arrays[ROW_PTR] = (rb_state_entry){NAMES[ROW_PTR], bins->row_ptr, pointer, 1, {data->rows + 1}};
    arrays[FEATURE_OFFSETS] = (rb_state_entry){
        NAMES[FEATURE_OFFSETS], bins->feature_offsets, RB_INT32, 1, {data->features + 1}};
    arrays[OMITTED_BINS] =
        (rb_state_entry){NAMES[OMITTED_BINS], bins->omitted_bins, RB_INT32, 1, {data->features}};
}

// On failure the caller releases the exports that were made.
static rowbin_status export_all(const rowbin_bins *bins, rowbin_export *exports[ARRAY_COUNT],
                                rowbin_row_wise_data *theirs, rowbin_error *error) {
    rb_state_entry arrays[ARRAY_COUNT];
    list_arrays(bins, arrays);
    for (int i = 0; i < ARRAY_COUNT; i++) {
        if (arrays[i].buffer) {
            RB_TRY(rb_export(arrays[i].buffer, arrays[i].dtype, arrays[i].rank, arrays[i].shape,
                             NULL, &exports[i], error));
        }
    }
    const rb_row_wise *data = &bins->data;
    rowbin_row_wise_data ours = {.is_sparse = data->row_ptr != NULL,
                                 .value_bits = 8 * data->value_bytes,
                                 .row_ptr_bits = 8 * data->row_ptr_bytes,
                                 .value_count = data->value_count,
                                 .rows = data->rows,
                                 .features = data->features,
                                 .slots = data->slots,
                                 .max_bins = data->max_bins,
                                 .values = exports[VALUES],
                                 .row_ptr = exports[ROW_PTR],
                                 .feature_offsets = exports[FEATURE_OFFSETS],
                                 .omitted_bins = exports[OMITTED_BINS]};
    return rb_write_sized(theirs, &ours, sizeof ours, "data", error);
}

rowbin_status rb_bins_get_row_wise_data(const rowbin_bins *bins, rowbin_row_wise_data *data,
                                        rowbin_error *error) {
    RB_TRY(rb_require_owned(bins, error));
    rowbin_export *exports[ARRAY_COUNT] = {0};
    rowbin_status status = export_all(bins, exports, data, error);
    for (int i = 0; i < ARRAY_COUNT; i++) {
        size_t end = offsetof(rowbin_row_wise_data, values) + (i + 1) * sizeof(rowbin_export *);
        if (status != ROWBIN_OK || data->size < end) { // a short struct has no place for it
            rowbin_release(exports[i]);
        }
    }
    return status;
}

static rowbin_status get_state(rb_call *call, const rowbin_bins *bins, rowbin_state **state) {
    rb_state_entry entries[1 + ARRAY_COUNT];
    RB_TRY(rb_state_number(call, VERSION_NAME, STATE_VERSION, entries));
    list_arrays(bins, entries + 1);
    return rb_state_create(entries, RB_COUNT(entries), state, call->error);
}

rowbin_status rb_bins_get_state(const rowbin_bins *bins, rowbin_state **state,
                                rowbin_error *error) {
    RB_TRY(rb_require_owned(bins, error));
    rb_call call;
    RB_TRY(rb_call_begin(&call, NULL, NULL, error));
    return rb_call_end(&call, get_state(&call, bins, state));
}

static rowbin_status find_arrays(rb_call *call, const rowbin_named_array *arrays, int64_t count,
                                 rowbin_row_wise_arrays *found) {
    rb_saved saved;
    RB_TRY(rb_saved_open(call, arrays, count, VERSION_NAME, STATE_VERSION, &saved));
    found->row_ptr = rb_saved_find(saved, NAMES[ROW_PTR]);
    RB_TRY(rb_saved_require(saved, NAMES[VALUES], &found->values, call->error));
    RB_TRY(rb_saved_require(saved, NAMES[FEATURE_OFFSETS], &found->feature_offsets, call->error));
    return rb_saved_require(saved, NAMES[OMITTED_BINS], &found->omitted_bins, call->error);
}

rowbin_status rb_bins_from_state(const rowbin_context *context, const rowbin_named_array *arrays,
                                 int64_t count, void *stream, rowbin_bins **bins,
                                 rowbin_error *error) {
    rowbin_row_wise_arrays found = {.size = sizeof found};
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, context, stream, error));
    RB_TRY(rb_call_end(&call, find_arrays(&call, arrays, count, &found)));
    return rb_bins_import(context, &found, stream, bins, error);
}
