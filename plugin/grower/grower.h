// The grower object, and what the slots that use one have in common.
#pragma once

#include "kernels/splits/splits.h"
#include "plugin/buffer.h"
#include "plugin/compute.h"

struct rowbin_grower {
    rowbin_context *context;
    rowbin_grower_options options; // with the defaults filled in, and no constraints
    bool is_monotone;
    rb_splitter splitter;
    rb_buffer *feature_offsets, *kinds;
};

// Refuses more outputs than the grower can split.
rowbin_status rb_check_outputs(const rowbin_grower *grower, int64_t outputs, rowbin_error *error);

// For up to `items` searches.
void rb_reserve_searchers(rb_plan *plan, const rowbin_grower *grower, rb_channels channels,
                          int64_t items, rb_searchers *searchers);

// The three arrays that begin both splits and trees.
rowbin_status rb_output_routes(rb_plan *plan, const rowbin_grower *grower,
                               const rowbin_array *feature, const rowbin_array *threshold,
                               const rowbin_array *left_bins, int64_t nodes, rb_routes *routes);
