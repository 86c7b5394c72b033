#include "plugin/bins/bins.h"

#include <stdlib.h>

#include "kernels/device/device.h"
#include "plugin/context.h"
#include "plugin/slots.h"

rowbin_status rb_require_readable(const rowbin_bins *bins, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, bins);
    RB_REQUIRE_AS(ROWBIN_WRONG_STATE, error, !bins->null_array,
                  "bins were borrowed with NULL data in %s, so they serve size queries only",
                  bins->null_array);
    return ROWBIN_OK;
}

rowbin_status rb_require_owned(const rowbin_bins *bins, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, bins);
    RB_REQUIRE_AS(ROWBIN_WRONG_STATE, error, bins->values,
                  "borrowed bins serve compute calls only: use bins_import for a checked copy");
    return ROWBIN_OK;
}

int rb_least_value_bytes(const rb_row_wise *data, bool is_sparse) {
    int64_t distinct = is_sparse ? data->slots : data->max_bins;
    return distinct <= 1 << 8 ? 1 : distinct <= 1 << 16 ? 2 : 4;
}

int rb_least_row_ptr_bytes(int64_t value_count) {
    return value_count <= UINT16_MAX ? 2 : value_count <= UINT32_MAX ? 4 : 8;
}

rowbin_status rb_draft_features(rb_call *call, rowbin_bins *draft, rb_buffer *feature_offsets,
                                rb_buffer *omitted_bins) {
    RB_TRY(rb_buffer_send(call, feature_offsets, &draft->feature_offsets));
    RB_TRY(rb_buffer_send(call, omitted_bins, &draft->omitted_bins));
    const int32_t *offsets = feature_offsets->data;
    const int64_t features = (int64_t)(omitted_bins->bytes / sizeof(int32_t));
    rb_row_wise *data = &draft->data;
    data->feature_offsets = draft->feature_offsets->data;
    data->omitted_bins = draft->omitted_bins->data;
    data->features = features;
    data->slots = offsets[features];
    data->max_bins = 0;
    for (int64_t f = 0; f < features; f++) {
        RB_TRY(rb_check_stop_at(call, f));
        data->max_bins = rb_max(data->max_bins, offsets[f + 1] - offsets[f]);
    }
    return ROWBIN_OK;
}

rowbin_status rb_draft_rows(rb_call *call, rowbin_bins *draft, rb_destination *destination) {
    rb_row_wise *data = &draft->data;
    RB_TRY(rb_buffer_create(call, data->value_count * data->value_bytes, &draft->values));
    *destination = (rb_destination){.values = draft->values->data,
                                    .value_bytes = data->value_bytes,
                                    .row_ptr_bytes = data->row_ptr_bytes};
    draft->row_ptr = NULL;
    if (data->row_ptr_bytes) {
        RB_TRY(rb_buffer_create(call, (data->rows + 1) * data->row_ptr_bytes, &draft->row_ptr));
        destination->row_ptr = draft->row_ptr->data;
        RB_TRY(rb_set_bytes(call, destination->row_ptr, 0, data->row_ptr_bytes));
    }
    data->values = destination->values;
    data->row_ptr = destination->row_ptr;
    return ROWBIN_OK;
}

rowbin_status rb_publish_bins(const rowbin_context *context, const rowbin_bins *draft,
                              rowbin_bins **bins, rowbin_error *error) {
    rowbin_bins *made = calloc(1, sizeof *made + sizeof(rb_transposed));
    RB_REQUIRE_ALLOCATED(error, made, sizeof *made);
    *made = *draft;
    made->transposed = (rb_transposed *)(made + 1);
    made->context = rb_context_retain(context);
    rb_buffer_retain(made->values);
    rb_buffer_retain(made->row_ptr);
    rb_buffer_retain(made->feature_offsets);
    rb_buffer_retain(made->omitted_bins);
    *bins = made;
    return ROWBIN_OK;
}

void rb_bins_destroy(rowbin_bins *bins) {
    if (!bins) {
        return;
    }
    rb_transposed_release(bins->transposed);
    rb_buffer_release(bins->values);
    rb_buffer_release(bins->row_ptr);
    rb_buffer_release(bins->feature_offsets);
    rb_buffer_release(bins->omitted_bins);
    rb_context_destroy(bins->context);
    free(bins);
}
