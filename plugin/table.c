// The plugin's one export.
#include "kernels/backend/device.h"
#include "plugin/slots.h"

// A slot whose function is not linked in is NULL.
#pragma weak rb_metadata_create
#pragma weak rb_metadata_destroy
#pragma weak rb_metadata_init
#pragma weak rb_metadata_set_label
#pragma weak rb_metadata_set_weights
#pragma weak rb_metadata_set_query
#pragma weak rb_metadata_set_init_score
#pragma weak rb_metadata_get
#pragma weak rb_metadata_get_info
#pragma weak rb_metadata_get_state
#pragma weak rb_metadata_from_state
#pragma weak rb_binner_fit
#pragma weak rb_binner_sample_rows
#pragma weak rb_binner_from_edges
#pragma weak rb_binner_destroy
#pragma weak rb_binner_get_info
#pragma weak rb_binner_get_state
#pragma weak rb_binner_from_state
#pragma weak rb_binner_transform
#pragma weak rb_bins_import
#pragma weak rb_bins_borrow
#pragma weak rb_bins_destroy
#pragma weak rb_bins_get_row_wise_data
#pragma weak rb_bins_get_state
#pragma weak rb_bins_from_state
#pragma weak rb_bins_take
#pragma weak rb_bins_lookup
#pragma weak rb_bins_to_dense
#pragma weak rb_bins_histogram
#pragma weak rb_histogram_bound
#pragma weak rb_bins_histogram_scratch_bytes
#pragma weak rb_fill_is_max
#pragma weak rb_is_max
#pragma weak rb_is_max_scratch_bytes

static const rowbin_api API = {
    .size = sizeof API,
    .version = ROWBIN_ABI_VERSION,
    .backend = rb_backend_name,
    .release = ROWBIN_RELEASE,
    .probe = rb_probe,
    .context_create = rb_context_create,
    .context_destroy = rb_context_destroy,
    .context_get_info = rb_context_get_info,
    .locate = rb_locate,
    .allocate = rb_allocate,
    .copy = rb_copy_slot,
    .synchronize = rb_synchronize_slot,
    .metadata_create = rb_metadata_create,
    .metadata_destroy = rb_metadata_destroy,
    .metadata_init = rb_metadata_init,
    .metadata_set_label = rb_metadata_set_label,
    .metadata_set_weights = rb_metadata_set_weights,
    .metadata_set_query = rb_metadata_set_query,
    .metadata_set_init_score = rb_metadata_set_init_score,
    .metadata_get = rb_metadata_get,
    .metadata_get_info = rb_metadata_get_info,
    .metadata_get_state = rb_metadata_get_state,
    .metadata_from_state = rb_metadata_from_state,
    .binner_fit = rb_binner_fit,
    .binner_sample_rows = rb_binner_sample_rows,
    .binner_from_edges = rb_binner_from_edges,
    .binner_destroy = rb_binner_destroy,
    .binner_get_info = rb_binner_get_info,
    .binner_get_state = rb_binner_get_state,
    .binner_from_state = rb_binner_from_state,
    .binner_transform = rb_binner_transform,
    .bins_import = rb_bins_import,
    .bins_borrow = rb_bins_borrow,
    .bins_destroy = rb_bins_destroy,
    .bins_get_row_wise_data = rb_bins_get_row_wise_data,
    .bins_get_state = rb_bins_get_state,
    .bins_from_state = rb_bins_from_state,
    .bins_take = rb_bins_take,
    .bins_lookup = rb_bins_lookup,
    .bins_to_dense = rb_bins_to_dense,
    .bins_histogram = rb_bins_histogram,
    .histogram_bound = rb_histogram_bound,
    .bins_histogram_scratch_bytes = rb_bins_histogram_scratch_bytes,
    .fill_is_max = rb_fill_is_max,
    .is_max = rb_is_max,
    .is_max_scratch_bytes = rb_is_max_scratch_bytes,
};

const rowbin_api *rowbin_get_api(uint32_t version) {
    return version >> 16 == ROWBIN_ABI_MAJOR ? &API : NULL;
}
