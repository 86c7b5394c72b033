// A histogram as kernels take it, and the rules that both builds follow to make one.
#pragma once

#include "kernels/histogram/quantum.h"
#include "kernels/row_lists/row_lists.h"

// A whole number of quanta in two's complement. Unsigned, so that bad contents may wrap it.
typedef unsigned long long rb_sum;

typedef struct rb_histogram {
    rb_row_wise bins;
    rb_row_list list;
    rb_matrix values; // float32 [rows, channels]
    rb_vector bound;  // float32 [channels]
    int bits;         // a channel's bound, raised to a power of two, is 2^bits quanta
    int channels;
    int width;             // the channels, and one more for counts
    rb_sum *sums;          // [nodes, slots, width]
    const int32_t *tables; // [nodes], or NULL: each node's place in `sums`, if not its own
    rb_sum *totals;        // [nodes, width], over each node's rows; for sparse bins only
    rb_fault *fault;
    rb_vector features; // bool [features]: those that are wanted. With NULL data, all
} rb_histogram;

// Where the result goes: [nodes, slots, width] of float64 or float32.
typedef struct rb_histogram_out {
    void *data;
    rb_dtype dtype;
    int64_t node_stride, slot_stride, channel_stride;
} rb_histogram_out;

// ---- Faults: one word serves every check, so that a call waits once -----------------------------

// The lowest stands. These come after RB_BAD_INDEX.
#define RB_BAD_BOUND ((int64_t)1 << 60) // plus the channel
#define RB_BAD_VALUE ((int64_t)1 << 61) // plus row * ROWBIN_MAX_CHANNELS + channel

RB_INLINE void rb_note_bad_value(rb_fault *fault, int64_t row, int64_t channel) {
    rb_fault_note(fault, RB_BAD_VALUE + row * ROWBIN_MAX_CHANNELS + channel);
}

// ---- Rows ---------------------------------------------------------------------------------------

RB_INLINE int64_t rb_listed_row(const rb_histogram *h, int64_t position) {
    return rb_row_at(h->list.rows, position, h->bins.rows, h->fault);
}

RB_INLINE int64_t rb_mean_row_length(const rb_row_wise *bins) {
    return bins->value_count / rb_max(bins->rows, 1) + 1;
}

// ---- Features -----------------------------------------------------------------------------------

RB_INLINE bool rb_is_wanted(const rb_histogram *h, int64_t feature) {
    return !h->features.data || ((const uint8_t *)h->features.data)[feature * h->features.stride];
}

// Picking bin ids out of dense rows costs more than reading them all. So if most are wanted, all
// are added up, and the sums of the others are dropped.
RB_INLINE bool rb_is_worth_picking(const rb_histogram *h, int64_t wanted) {
    return 2 * wanted <= h->bins.features;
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
    return h->sums + (h->tables ? h->tables[node] : node) * h->bins.slots * h->width;
}

RB_INLINE rb_range rb_feature_slots(const rb_row_wise *bins, int64_t feature) {
    int64_t begin = rb_clamp(bins->feature_offsets[feature], 0, bins->slots);
    rb_range slots = {begin, rb_clamp(bins->feature_offsets[feature + 1], begin, bins->slots)};
    return slots;
}

// The slot that takes whatever a node's total has over the feature's other slots, or -1.
RB_INLINE int64_t rb_omitted_slot(const rb_row_wise *bins, int64_t feature, rb_range slots) {
    int64_t bin = rb_omitted_bin(bins, feature);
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

// Of one column.
rowbin_status rb_copy_channel(rb_call *call, rb_matrix from, float *to);

// Each channel's largest finite magnitude.
rowbin_status rb_find_bound(rb_call *call, rb_matrix values, float *bound, int64_t stride,
                            rb_fault *fault);

// Adds the listed rows to `sums` and `totals`, which start at zero. The bins and the list each
// have a row. The workspace's size depends on the histogram's sizes alone. For dense bins it adds
// nothing to the slots of unwanted features.
size_t rb_adding_workspace_bytes(const rb_device *device, const rb_histogram *h);
rowbin_status rb_add_rows(rb_call *call, const rb_histogram *h, void *workspace);

// For sparse bins. Also clears the slots of unwanted features.
rowbin_status rb_fill_omitted(rb_call *call, const rb_histogram *h);

// Also checks the bound.
rowbin_status rb_store_sums(rb_call *call, const rb_histogram *h, rb_histogram_out out);

RB_END_C
