// What a set of rows is worth as a leaf, from its sums. All is in float64, in one order.
#pragma once

#include "kernels/arrays/dtype.h"

// The options that decide a split. They are LightGBM's.
typedef struct rb_criterion {
    double lambda_l1, lambda_l2, max_delta_step, min_gain_to_split;
    double min_data_in_leaf, min_sum_hessian_in_leaf;
    double cat_smooth, cat_l2, min_data_per_group;
    int32_t max_cat_to_onehot, max_cat_threshold;
} rb_criterion;

// How sums are laid out: each output's gradients, then each one's hessians or one that they share,
// then perhaps counts.
typedef struct rb_channels {
    int outputs, hessians;
    bool counts;
} rb_channels;

RB_INLINE int rb_width(rb_channels channels) {
    return channels.outputs + channels.hessians + channels.counts;
}

RB_INLINE int rb_hessian_channel(rb_channels channels, int output) {
    return channels.outputs + (channels.hessians > 1 ? output : 0);
}

// The values that monotone constraints leave a node.
typedef struct rb_bounds {
    double low, high;
} rb_bounds;

RB_INLINE rb_bounds rb_no_bounds(void) {
    rb_bounds all = {-INFINITY, INFINITY};
    return all;
}

RB_INLINE double rb_clip(double value, double low, double high) {
    return value < low ? low : value > high ? high : value;
}

typedef struct rb_worth {
    double value, score;
} rb_worth;

RB_INLINE double rb_score_of(double gradient, double weight, double value) {
    return -(2 * gradient * value + weight * (value * value));
}

RB_INLINE rb_worth rb_worth_of(const rb_criterion *criterion, double gradient, double hessian,
                               double l2, rb_bounds bounds) {
    const double size = fabs(gradient) - criterion->lambda_l1, step = criterion->max_delta_step;
    const double shrunk = copysign(size > 0 ? size : 0, gradient), weight = hessian + l2;
    double value = weight > 0 ? -shrunk / weight : 0;
    value = rb_clip(step > 0 ? rb_clip(value, -step, step) : value, bounds.low, bounds.high);
    rb_worth worth = {value, rb_score_of(shrunk, weight, value)};
    return worth;
}

// Summed over the outputs.
RB_INLINE double rb_hessian_sum(rb_channels channels, const double *sums) {
    double hessian = sums[channels.outputs];
    for (int output = 1; output < channels.outputs; output++) {
        hessian += sums[rb_hessian_channel(channels, output)];
    }
    return hessian;
}
