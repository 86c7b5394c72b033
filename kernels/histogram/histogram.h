// A histogram as kernels take it, and the rules that both builds follow to make one.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/arrays/row_wise.h"
#include "kernels/call/fault.h"
#include "kernels/histogram/quantum.h"

// A whole number of quanta in two's complement. Unsigned, so that bad contents may wrap it.
typedef unsigned long long rb_sum;

// The rows to add up. The vectors' contents are unchecked.
typedef struct rb_row_list {
    rb_vector rows;    // with NULL data, the numbers below its length
    rb_vector offsets; // [nodes + 1]; with NULL data, all of `rows` is one node
    int64_t nodes;
} rb_row_list;

typedef struct rb_histogram {
    rb_row_wise bins;
    rb_row_list list;
    rb_matrix values; // float32 [rows, channels]
    rb_vector bound;  // float32 [channels]
    int bits;         // a channel's bound, raised to a power of two, is 2^bits quanta
    int channels;
    int width;      // the channels, and one more for counts
    rb_sum *sums;   // [nodes, slots, width]
    rb_sum *totals; // [nodes, width], over each node's rows; for sparse bins only
    rb_fault *fault;
} rb_histogram;

// Where the result goes: [nodes, slots, width] of float64 or float32.
typedef struct rb_histogram_out {
    void *data;
    rb_dtype dtype;
    int64_t node_stride, slot_stride, channel_stride;
} rb_histogram_out;

// ---- Faults: one word serves every check, so that a call waits once -----------------------------

// The lowest stands. Any position below RB_BAD_BOUND means a bad row, offset or node id.
#define RB_BAD_INDEX 0
#define RB_BAD_BOUND ((int64_t)1 << 60) // plus the channel
#define RB_BAD_VALUE ((int64_t)1 << 61) // plus row * ROWBIN_MAX_CHANNELS + channel

RB_INLINE void rb_note_bad_value(rb_fault *fault, int64_t row, int64_t channel) {
    rb_fault_note(fault, RB_BAD_VALUE + row * ROWBIN_MAX_CHANNELS + channel);
}

// ---- Rows ---------------------------------------------------------------------------------------

// How much of the list the nodes cover. A list made from node ids has an unused tail.
RB_INLINE int64_t rb_listed_count(const rb_row_list *list) {
    if (!list->offsets.data) {
        return list->rows.length;
    }
    int64_t end = list->nodes > 0 ? rb_vector_index(list->offsets, list->nodes) : 0;
    return rb_clamp(end, 0, list->rows.length);
}

// The last node that starts by `point`, on a line where each row takes 1 and each node `node_cost`.
RB_INLINE int64_t rb_node_at(const rb_row_list *list, int64_t point, int64_t node_cost) {
    int64_t node = 0;
    for (int64_t count = list->nodes; count > 1; count -= count / 2) {
        int64_t later = node + count / 2;
        node = rb_vector_index(list->offsets, later) <= point - later * node_cost ? later : node;
    }
    return node;
}

// Where one of `shares` equally costly stretches of the list begins. Beginning and ending a node
// costs as much as `node_cost` rows, or else whoever got the smallest nodes would finish last.
RB_INLINE int64_t rb_share_start(const rb_row_list *list, int64_t share, int64_t shares,
                                 int64_t node_cost) {
    int64_t listed = rb_listed_count(list), cost = listed + (list->nodes - 1) * node_cost;
    int64_t point = cost / shares * share + cost % shares * share / shares;
    if (!list->offsets.data) {
        return point;
    }
    int64_t node = rb_node_at(list, point, node_cost);
    int64_t node_end = rb_vector_index(list->offsets, node + 1);
    return rb_clamp(rb_min(point - node * node_cost, node_end), 0, listed);
}

// Positions in the list that belong to one node.
typedef struct rb_node_run {
    int64_t node, begin, end;
} rb_node_run;

// The longest run from `begin` that stops by `limit`. It is never empty, whatever the offsets hold.
RB_INLINE rb_node_run rb_node_run_from(const rb_row_list *list, int64_t begin, int64_t limit) {
    rb_node_run run = {0, begin, limit};
    if (list->offsets.data) {
        run.node = rb_node_at(list, begin, 0);
        run.end = rb_clamp(rb_vector_index(list->offsets, run.node + 1), begin + 1, limit);
    }
    return run;
}

// The row at a position of the list. Row 0 stands in for a bad one: kernels run only if it exists.
RB_INLINE int64_t rb_listed_row(const rb_histogram *h, int64_t position) {
    if (!h->list.rows.data) {
        return position;
    }
    int64_t row = rb_vector_index(h->list.rows, position);
    if ((uint64_t)row >= (uint64_t)h->bins.rows) {
        rb_fault_note(h->fault, RB_BAD_INDEX);
        return 0;
    }
    return row;
}

RB_INLINE int64_t rb_mean_row_length(const rb_row_wise *bins) {
    return bins->value_count / rb_max(bins->rows, 1) + 1;
}

// A row's node, or -1 to skip it.
RB_INLINE int64_t rb_node_of(rb_vector node_ids, int64_t row, int64_t nodes, rb_fault *fault) {
    int64_t node = rb_vector_index(node_ids, row);
    if (node < -1 || node >= nodes) {
        rb_fault_note(fault, RB_BAD_INDEX);
        return -1;
    }
    return node;
}

// ---- Values -------------------------------------------------------------------------------------

RB_INLINE float rb_channel_value(rb_matrix values, int64_t row, int64_t channel) {
    return ((const float *)values.data)[rb_matrix_offset(values, row, channel)];
}

// A value's part in the default bound. The bits of magnitudes order as the magnitudes do.
RB_INLINE uint32_t rb_magnitude_bits(rb_matrix values, int64_t row, int64_t channel,
                                     rb_fault *fault) {
    float value = rb_channel_value(values, row, channel);
    if (!rb_is_finite(value)) {
        rb_note_bad_value(fault, row, channel);
        return 0;
    }
    return rb_float_bits(fabsf(value));
}

RB_INLINE float rb_bound_of(const rb_histogram *h, int channel) {
    return ((const float *)h->bound.data)[channel * h->bound.stride];
}

RB_INLINE void rb_check_bound(const rb_histogram *h, int channel) {
    if (!rb_is_valid_bound(rb_bound_of(h, channel))) {
        rb_fault_note(h->fault, RB_BAD_BOUND + channel);
    }
}

typedef struct rb_scale {
    int channel;
    float bound;
    double quanta_per_unit;
} rb_scale;

RB_INLINE rb_scale rb_scale_of(const rb_histogram *h, int channel) {
    float bound = rb_bound_of(h, channel);
    rb_scale scale = {channel, bound, rb_power_of_two(h->bits - rb_bound_exponent(bound))};
    return scale;
}

RB_INLINE bool rb_is_within(rb_scale scale, float value) { return fabsf(value) <= scale.bound; }

RB_INLINE int32_t rb_in_quanta(rb_scale scale, float value) {
    return rb_nearest_whole(value * scale.quanta_per_unit);
}

RB_INLINE void rb_check_value(const rb_histogram *h, rb_scale scale, int64_t row, float value) {
    if (!rb_is_within(scale, value)) {
        rb_note_bad_value(h->fault, row, scale.channel);
    }
}

// ---- Sums ---------------------------------------------------------------------------------------

RB_INLINE rb_sum *rb_node_sums(const rb_histogram *h, int64_t node) {
    return h->sums + node * h->bins.slots * h->width;
}

RB_INLINE rb_range rb_feature_slots(const rb_row_wise *bins, int64_t feature) {
    int64_t begin = rb_clamp(bins->feature_offsets[feature], 0, bins->slots);
    rb_range slots = {begin, rb_clamp(bins->feature_offsets[feature + 1], begin, bins->slots)};
    return slots;
}

// The slot that takes whatever a node's total has over the feature's other slots, or -1.
RB_INLINE int64_t rb_omitted_slot(const rb_row_wise *bins, int64_t feature, rb_range slots) {
    int64_t bin = bins->omitted_bins[feature];
    return bin >= 0 && bin < slots.end - slots.begin ? slots.begin + bin : -1;
}

RB_INLINE double rb_quantum_of(const rb_histogram *h, int channel) {
    bool is_count = channel == h->channels;
    return is_count ? 1 : rb_power_of_two(rb_bound_exponent(rb_bound_of(h, channel)) - h->bits);
}

// Stores bits, since a compact float64 result takes the place of its own sums.
RB_INLINE void rb_store_sum(rb_histogram_out out, int64_t node, int64_t slot, int channel,
                            rb_sum sum, double quantum) {
    int64_t at = node * out.node_stride + slot * out.slot_stride + channel * out.channel_stride;
    if (out.dtype == RB_FLOAT64) {
        ((rb_sum *)out.data)[at] = rb_double_bits((double)(int64_t)sum * quantum);
    } else {
        ((float *)out.data)[at] = rb_sum_as_float32((int64_t)sum, quantum);
    }
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

// The steps, in the order in which they run. Each notes bad contents, and stays in bounds.

// Each channel's largest finite magnitude.
rowbin_status rb_find_bound(rb_call *call, rb_matrix values, float *bound, int64_t stride,
                            rb_fault *fault);

// Node ids, and room to list their rows node by node. Within a node they come in any order.
typedef struct rb_grouping {
    rb_vector node_ids;
    int64_t nodes;
    int32_t *rows;    // as long as node_ids
    int32_t *offsets; // [nodes + 1]
    void *workspace;
    rb_fault *fault;
} rb_grouping;

size_t rb_grouping_workspace_bytes(const rb_device *device, int64_t rows, int64_t nodes);
rowbin_status rb_group_rows(rb_call *call, const rb_grouping *grouping);

// Adds the listed rows to `sums` and `totals`, which start at zero. The bins and the list each
// have a row. The workspace's size depends on the histogram's sizes alone.
size_t rb_adding_workspace_bytes(const rb_device *device, const rb_histogram *h);
rowbin_status rb_add_rows(rb_call *call, const rb_histogram *h, void *workspace);

// For sparse bins.
rowbin_status rb_fill_omitted(rb_call *call, const rb_histogram *h);

// Also checks the bound.
rowbin_status rb_store_sums(rb_call *call, const rb_histogram *h, rb_histogram_out out);

RB_END_C
