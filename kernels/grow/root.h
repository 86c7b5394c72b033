// From the caller's gradients and rows to the root.
#pragma once

#include "kernels/grow/growth.h"

// The channels are each output's gradient, and then the hessians.
RB_INLINE float rb_given_value(const rb_growth *g, int64_t row, int channel) {
    const int output = channel - g->channels.outputs;
    const rb_matrix given = output < 0 ? g->gradients : g->hessians;
    return given.data ? rb_channel_value(given, row, output < 0 ? channel : output) : 1;
}

RB_INLINE void rb_pack_value(const rb_growth *g, int64_t row, int channel, float value) {
    if (!rb_is_finite(value) || (channel >= g->channels.outputs && value < 0)) {
        rb_note_bad_value(g->histogram.fault, row, channel);
    }
    g->values[row * g->histogram.channels + channel] = value;
}

RB_INLINE void rb_admit_feature(const rb_growth *g, int64_t feature) {
    const rb_row_wise *bins = &g->histogram.bins;
    g->mask[feature] = !g->features.data || rb_vector_integer(g->features, feature);
    if (bins->feature_offsets[feature] != g->splitter.feature_offsets[feature] ||
        bins->feature_offsets[feature + 1] != g->splitter.feature_offsets[feature + 1] ||
        bins->omitted_bins[feature] < 0) {
        rb_fault_note(g->histogram.fault, RB_OTHER_BINS + feature);
    }
}

RB_INLINE void rb_list_row(const rb_growth *g, int64_t position) {
    g->lists[position] =
        (int32_t)rb_row_at(g->rows, position, g->histogram.bins.rows, g->histogram.fault);
}

// What a listed row adds to a channel of the root.
RB_INLINE rb_sum rb_root_addend(const rb_growth *g, rb_scale scale, int64_t position) {
    const int64_t row = g->lists[position];
    const float value = g->values[row * g->histogram.channels + scale.channel];
    rb_check_value(&g->histogram, scale, row, value);
    return (rb_sum)rb_in_quanta(scale, value);
}

// For one thread of rb_list_root.
RB_INLINE void rb_count_root(const rb_growth *g) {
    const int width = rb_width(g->channels);
    for (int channel = 0; channel < g->histogram.channels; channel++) {
        rb_check_bound(&g->histogram, channel);
    }
    g->root[width] = g->root[width - !!g->channels.counts] = g->rows.length;
}

RB_INLINE rb_bud rb_new_bud(int32_t parent, int32_t begin, int32_t count, int64_t rows,
                            uint64_t path, int32_t depth) {
    rb_bud bud = {begin,  count, rows, path, rb_no_bounds(), 0, -1, -1, 0, depth, -1,
                  parent, 0,     -1,   -1};
    return bud;
}

RB_INLINE void rb_plant(const rb_growth *g) {
    const rb_criterion *criterion = &g->splitter.criterion;
    const int width = rb_width(g->channels);
    const rb_figures figures = rb_figures_of(g, 0);
    for (int channel = 0; channel < width; channel++) {
        g->quanta[channel] = rb_quantum_of(&g->histogram, channel);
        figures.sums[channel] = (double)(int64_t)g->root[channel] * g->quanta[channel];
    }
    for (int k = 0; k < g->channels.outputs; k++) {
        figures.value[k] = rb_worth_of(criterion, figures.sums[k],
                                       figures.sums[rb_hessian_channel(g->channels, k)],
                                       criterion->lambda_l2, rb_no_bounds())
                               .value;
    }
    g->buds[0] =
        rb_new_bud(-1, 0, (int32_t)g->rows.length, (int64_t)g->root[width], rb_mix(g->seed), 0);
    g->buds[0].table = 0;
    g->keys[0] = -INFINITY;

    const rb_opening opening = {-1, 0, {0, -1}, 0, false, true, 0};
    const rb_table_use use = {0, 0};
    rb_progress progress;
    memset(&progress, 0, sizeof progress);
    progress.openings = progress.builds = progress.buds = progress.used_tables = 1;
    progress.unmasked = g->ranks ? 0 : (int32_t)g->splitter.features;
    progress.goes_by_level = g->room.openings > 1;
    for (int64_t feature = 0; g->ranks && feature < g->splitter.features; feature++) {
        g->ranks[feature] = progress.unmasked;
        progress.unmasked += g->mask[feature];
    }
    *g->progress = progress;
    g->openings[0] = opening;
    g->uses[0] = use;
    g->build_offsets[0] = g->build_tables[0] = 0;
    g->build_offsets[1] = (int32_t)g->rows.length;
    g->build_shifts[0] = 0;
}
