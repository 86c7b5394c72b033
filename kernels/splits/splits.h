// The best split of each node of a caller's histogram.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/fault.h"
#include "kernels/splits/search.h"
#include "kernels/trees/route.h"

// Memory for `count` searches at once.
typedef struct rb_searchers {
    char *memory;
    size_t bytes; // of each
    int64_t count;
} rb_searchers;

RB_INLINE void *rb_searcher(rb_searchers searchers, int64_t which) {
    return searchers.memory + which * searchers.bytes;
}

typedef struct rb_splitting {
    rb_splitter splitter;
    rb_channels channels;
    int64_t nodes;
    const double *sums;
    int64_t node_stride, slot_stride, channel_stride;
    rb_vector node_rows;
    rb_table mask, bounds; // each may have NULL data
    // Written.
    rb_routes routes;
    rb_table gain, side_sums[2], side_values[2], usable;
    // Scratch.
    double *totals;   // [nodes, width]
    rb_offer *offers; // [nodes, features]
    rb_searchers searchers;
    rb_fault *fault;
} rb_splitting;

// The positions of faults: that of a bad sum in row-major order, or one of these plus the node.
#define RB_BAD_NODE_ROWS ((int64_t)1 << 60)
#define RB_BAD_BOUNDS ((int64_t)1 << 61)

RB_INLINE bool rb_is_unmasked(const rb_splitting *job, int64_t node, int64_t feature) {
    return !job->mask.data || RB_AT(uint8_t, job->mask, node, feature);
}

RB_INLINE rb_search rb_search_at(const rb_splitting *job, int64_t node, int64_t feature) {
    const int32_t *offsets = job->splitter.feature_offsets + feature;
    const rb_bin_sums bins = {job->sums + node * job->node_stride + offsets[0] * job->slot_stride,
                              NULL, job->slot_stride, job->channel_stride, offsets[1] - offsets[0]};
    rb_bounds bounds = rb_no_bounds();
    if (job->bounds.data) {
        bounds.low = RB_AT(double, job->bounds, node, 0);
        bounds.high = RB_AT(double, job->bounds, node, 1);
    }
    return rb_new_search(&job->splitter, job->channels, bins, feature,
                         job->totals + node * rb_width(job->channels),
                         rb_vector_index(job->node_rows, node), bounds);
}

// The three steps, each for one item.

RB_INLINE void rb_total_node(const rb_splitting *job, int64_t node) {
    int64_t feature = 0;
    while (feature + 1 < job->splitter.features && !rb_is_unmasked(job, node, feature)) {
        feature++;
    }
    const rb_search search = rb_search_at(job, node, feature);
    for (int channel = 0; channel < rb_width(job->channels); channel++) {
        double total = 0;
        for (int32_t bin = 0; bin < search.bins.count; bin++) {
            total += rb_bin_sum(search.bins, bin, channel);
        }
        job->totals[node * rb_width(job->channels) + channel] = total;
    }
    if (search.rows < 0) {
        rb_fault_note(job->fault, RB_BAD_NODE_ROWS + node);
    }
    if (!(search.bounds.low <= search.bounds.high)) {
        rb_fault_note(job->fault, RB_BAD_BOUNDS + node);
    }
}

RB_INLINE void rb_check_sums(const rb_splitting *job, int64_t first_slot, rb_bin_sums bins) {
    const int width = rb_width(job->channels);
    for (int32_t bin = 0; bin < bins.count; bin++) {
        for (int channel = 0; channel < width; channel++) {
            const double sum = rb_bin_sum(bins, bin, channel);
            if (!(fabs(sum) < INFINITY) || (channel >= job->channels.outputs && sum < 0)) {
                rb_fault_note(job->fault, (first_slot + bin) * width + channel);
            }
        }
    }
}

// The items are the features of each node in turn. Says whether this one is to be searched.
RB_INLINE bool rb_prepare_item(const rb_splitting *job, int64_t item, rb_search *search) {
    const int64_t node = item / job->splitter.features, feature = item % job->splitter.features;
    if (!rb_is_unmasked(job, node, feature)) {
        return false;
    }
    *search = rb_search_at(job, node, feature);
    if (job->fault) {
        rb_check_sums(job, node * job->splitter.slots + job->splitter.feature_offsets[feature],
                      search->bins);
    }
    return true;
}

RB_INLINE void rb_file_offer(const rb_splitting *job, int64_t item, rb_offer offer) {
    job->offers[item] = offer;
    RB_AT(uint8_t, job->usable, item / job->splitter.features, item % job->splitter.features) =
        offer.walk != RB_NO_SPLIT;
}

RB_INLINE void rb_write_split(const rb_splitting *job, int64_t node, rb_bid bid, void *memory) {
    const bool splits = bid.feature >= 0;
    const int64_t feature = splits ? bid.feature : 0;
    const rb_offer offer =
        splits ? job->offers[node * job->splitter.features + feature] : rb_no_offer();
    rb_search search = rb_search_at(job, node, feature);
    rb_retrace(&search, offer, memory);
    RB_AT(int32_t, job->routes.feature, node, 0) = (int32_t)bid.feature;
    RB_AT(int32_t, job->routes.threshold, node, 0) =
        rb_list_left_bins(&search, offer, &RB_AT(int32_t, job->routes.left_bins, node, 0),
                          job->routes.left_bins.column_stride);
    RB_AT(double, job->gain, node, 0) = splits ? offer.gain : 0;
    for (int side = 0; side < 2; side++) {
        for (int channel = 0; channel < rb_width(job->channels); channel++) {
            RB_AT(double, job->side_sums[side], node, channel) =
                splits ? rb_side_sum(&search, side, channel) : 0;
        }
        for (int output = 0; output < job->channels.outputs; output++) {
            RB_AT(double, job->side_values[side], node, output) =
                splits ? rb_side_value(&search, offer, side, output) : 0;
        }
    }
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

// How many threads, each with `bytes` of memory, work at once on `items` searches.
int64_t rb_searcher_count(const rb_device *device, int64_t items, size_t bytes);

// There is at least one node.
rowbin_status rb_find_splits(rb_call *call, const rb_splitting *job);

RB_END_C
