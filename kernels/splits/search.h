// Finding the best split of one feature at one node. A search walks over the feature's bins and
// collects them on one side. It says only which walk and how far, and rb_retrace finds the rest.
#pragma once

#include "kernels/device/team.h"
#include "kernels/splits/score.h"

typedef struct rb_feature_kind {
    bool is_categorical, has_missing;
    int16_t monotone;
} rb_feature_kind;

// A grower, as kernels take it.
typedef struct rb_splitter {
    rb_criterion criterion;
    const int32_t *feature_offsets;
    const rb_feature_kind *kinds;
    int64_t features, slots;
    bool has_categories;
    int32_t most_bins, left_bins_width;
    int32_t most_ranked; // categories that a walk from one end can take
} rb_splitter;

// One feature's bins: float64 sums, or whole numbers of each channel's quantum.
typedef struct rb_bin_sums {
    const void *data;
    const double *quanta; // NULL for float64
    int64_t bin_stride, channel_stride;
    int32_t count;
} rb_bin_sums;

RB_INLINE double rb_bin_sum(rb_bin_sums bins, int32_t bin, int channel) {
    const int64_t at = bin * bins.bin_stride + channel * bins.channel_stride;
    return bins.quanta ? (double)((const long long *)bins.data)[at] * bins.quanta[channel]
                       : ((const double *)bins.data)[at];
}

typedef enum rb_walk_kind {
    RB_NO_SPLIT,
    RB_DOWN,  // collects the right side, from the highest number down; NaN stays left
    RB_UP,    // collects the left side from bin 0 up
    RB_ALONE, // one category: `steps` is its bin
    RB_FRONT, // categories in the order of their ratios
    RB_BACK,
} rb_walk_kind;

typedef struct rb_offer {
    double gain;
    int32_t walk, steps;
} rb_offer;

typedef struct rb_ranked_bin {
    double ratio;
    int64_t bin;
} rb_ranked_bin;

// One thread's memory: the sums of a side, and the categories of a walk and of its part in one.
RB_INLINE size_t rb_search_bytes(const rb_splitter *splitter, rb_channels channels) {
    return rb_round_up(rb_width(channels), 2) * sizeof(double) +
           2 * (size_t)splitter->most_ranked * sizeof(rb_ranked_bin);
}

typedef struct rb_search {
    const rb_splitter *splitter;
    rb_channels channels;
    rb_bin_sums bins;
    rb_feature_kind kind;
    // The node's.
    const double *totals;
    double rows;
    rb_bounds bounds;
    rb_team team; // whose members all get the answer. Only exact sums allow more than one
    // The rest is set by rb_begin_search.
    double hessian, rows_per_hessian, score;
    double *collected;
    rb_ranked_bin *ranked;
    rb_range taken; // by rb_retrace
} rb_search;

RB_INLINE rb_search rb_new_search(const rb_splitter *splitter, rb_channels channels,
                                  rb_bin_sums bins, int64_t feature, const double *totals,
                                  int64_t rows, rb_bounds bounds) {
    rb_search search = {splitter, channels,
                        bins,     splitter->kinds[feature],
                        totals,   (double)rows,
                        bounds,   rb_alone(),
                        0,        0,
                        0,        NULL,
                        NULL,     {0, 0}};
    return search;
}

RB_INLINE void rb_begin_search(rb_search *s, void *memory) {
    const rb_criterion *criterion = &s->splitter->criterion;
    s->collected = (double *)memory;
    s->ranked = (rb_ranked_bin *)(s->collected + rb_round_up(rb_width(s->channels), 2));
    s->hessian = rb_hessian_sum(s->channels, s->totals);
    s->rows_per_hessian = s->rows / s->hessian;
    s->score = 0;
    for (int k = 0; k < s->channels.outputs; k++) {
        s->score +=
            rb_worth_of(criterion, s->totals[k], s->totals[rb_hessian_channel(s->channels, k)],
                        criterion->lambda_l2, rb_no_bounds())
                .score;
    }
}

// ---- Collecting a side --------------------------------------------------------------------------

RB_INLINE double rb_rows_in_bin(const rb_search *s, int32_t bin) {
    if (s->channels.counts) {
        return rb_bin_sum(s->bins, bin, rb_width(s->channels) - 1);
    }
    double hessian = rb_bin_sum(s->bins, bin, s->channels.outputs);
    for (int k = 1; k < s->channels.outputs; k++) {
        hessian += rb_bin_sum(s->bins, bin, rb_hessian_channel(s->channels, k));
    }
    return floor(hessian * s->rows_per_hessian + 0.5);
}

RB_INLINE void rb_empty_side(const rb_search *s) {
    for (int channel = 0; channel < rb_width(s->channels); channel++) {
        s->collected[channel] = 0;
    }
}

// Says whether the bin held anything.
RB_INLINE bool rb_collect(const rb_search *s, int32_t bin) {
    bool any = false;
    for (int channel = 0; channel < rb_width(s->channels); channel++) {
        const double sum = rb_bin_sum(s->bins, bin, channel);
        s->collected[channel] += sum;
        any |= sum != 0;
    }
    return any;
}

// Whether both sides are large enough, if the collected one has `rows`.
RB_INLINE bool rb_meets_limits(const rb_search *s, double rows) {
    const rb_criterion *criterion = &s->splitter->criterion;
    const double hessian = rb_hessian_sum(s->channels, s->collected), rest = s->hessian - hessian;
    const double least = (hessian < rest ? hessian : rest) / s->channels.outputs;
    return (rows >= criterion->min_data_in_leaf) & (s->rows - rows >= criterion->min_data_in_leaf) &
           (least > 0) & (least >= criterion->min_sum_hessian_in_leaf);
}

RB_INLINE double rb_l2_of(const rb_criterion *criterion, int walk) {
    return walk >= RB_FRONT ? criterion->lambda_l2 + criterion->cat_l2 : criterion->lambda_l2;
}

// The gain of the split that has `side` on the collected side, or -inf if it goes the wrong way.
RB_INLINE double rb_split_gain(const rb_search *s, int walk, const double *side) {
    const rb_criterion *criterion = &s->splitter->criterion;
    const double l2 = rb_l2_of(criterion, walk);
    double score = 0, rest_score = 0, rise = 0;
    for (int k = 0; k < s->channels.outputs; k++) {
        const int h = rb_hessian_channel(s->channels, k);
        rb_worth own = rb_worth_of(criterion, side[k], side[h], l2, s->bounds);
        rb_worth rest =
            rb_worth_of(criterion, s->totals[k] - side[k], s->totals[h] - side[h], l2, s->bounds);
        score += own.score;
        rest_score += rest.score;
        rise = walk == RB_DOWN ? own.value - rest.value : rest.value - own.value;
    }
    return rise * s->kind.monotone >= 0 ? score + rest_score - s->score : -INFINITY;
}

// Of equal gains the first stands.
RB_INLINE void rb_consider(rb_offer *best, double gain, int walk, int32_t steps) {
    if (gain > best->gain) {
        best->gain = gain;
        best->walk = walk;
        best->steps = steps;
    }
}

RB_INLINE void rb_weigh(const rb_search *s, int walk, int32_t steps, rb_offer *best) {
    rb_consider(best, rb_split_gain(s, walk, s->collected), walk, steps);
}

// ---- Numbers ------------------------------------------------------------------------------------

// With two bins there is one split, whichever of them is NaN's.
RB_INLINE bool rb_has_nan_choice(const rb_search *s) {
    return s->kind.has_missing && s->bins.count > 2;
}

// The bin that a walk over numbers takes at a step, which counts from 0.
RB_INLINE int32_t rb_bin_in_order(const rb_search *s, int walk, int32_t step) {
    return walk == RB_DOWN ? s->bins.count - 1 - rb_has_nan_choice(s) - step : step;
}

// The same for any walk, also over ranked categories.
RB_INLINE int32_t rb_walked_bin(const rb_search *s, int walk, int32_t step) {
    return walk >= RB_FRONT ? (int32_t)s->ranked[step].bin : rb_bin_in_order(s, walk, step);
}

RB_INLINE int rb_last_walk(const rb_search *s) { return rb_has_nan_choice(s) ? RB_UP : RB_DOWN; }

RB_INLINE int32_t rb_step_count(const rb_search *s, int walk) {
    return s->bins.count - 1 - (walk == RB_DOWN && rb_has_nan_choice(s));
}

// Says whether the step makes a split to weigh. An empty bin would only repeat the one before.
RB_INLINE bool rb_take_step(const rb_search *s, int walk, int32_t step, double *rows) {
    const int32_t bin = rb_walked_bin(s, walk, step);
    const bool held_any = rb_collect(s, bin);
    *rows += rb_rows_in_bin(s, bin);
    return held_any & rb_meets_limits(s, *rows);
}

// Each member takes a stretch of the walk, from the sums of the stretches before it.
RB_INLINE void rb_walk_numbers(const rb_search *s, int walk, rb_offer *best) {
    const int32_t steps = rb_step_count(s, walk), size = rb_team_size(s->team);
    const int32_t length = (steps + size - 1) / size, first = rb_member(s->team) * length;
    double rows = 0;
    rb_empty_side(s);
    for (int32_t step = first > 0 ? first - length : 0; step < first && step < steps; step++) {
        rb_take_step(s, walk, step, &rows);
    }
    rows = rb_running_sum(s->team, rows);
    for (int channel = 0; channel < rb_width(s->channels); channel++) {
        s->collected[channel] = rb_running_sum(s->team, s->collected[channel]);
    }
    for (int32_t step = first; step < first + length && step < steps; step++) {
        if (rb_take_step(s, walk, step, &rows)) {
            rb_weigh(s, walk, step + 1, best);
        }
    }
}

// ---- Categories ---------------------------------------------------------------------------------

RB_INLINE void rb_try_each_alone(const rb_search *s, rb_offer *best) {
    for (int32_t bin = 1 + rb_member(s->team); bin < s->bins.count; bin += rb_team_size(s->team)) {
        rb_empty_side(s);
        if (rb_collect(s, bin) && rb_meets_limits(s, rb_rows_in_bin(s, bin))) {
            rb_weigh(s, RB_ALONE, bin, best);
        }
    }
}

// Gives every member the first `count` of all their lists together. This one's has `length`.
RB_INLINE void rb_merge_ranked(const rb_search *s, int walk, const rb_ranked_bin *own,
                               int32_t length, int32_t count) {
    const rb_ranked_bin none = {INFINITY, -1};
    for (int32_t place = 0, next = 0; place < count; place++) {
        const rb_ranked_bin head = next < length ? own[next] : none;
        rb_ranked_bin first = head;
        for (int gap = 1; gap < rb_team_size(s->team); gap *= 2) {
            const rb_ranked_bin other = {RB_OF_PARTNER(s->team, first.ratio, gap),
                                         RB_OF_PARTNER(s->team, first.bin, gap)};
            const bool is_met_first = (other.bin < first.bin) == (walk == RB_FRONT);
            const bool wins =
                other.ratio < first.ratio || (other.ratio == first.ratio && is_met_first);
            first = first.bin < 0 || (other.bin >= 0 && wins) ? other : first;
        }
        next += first.bin == head.bin;
        s->ranked[place] = first;
    }
}

// Lists the categories that a walk may take, and gives their number. Only one end of the stable
// order is needed, so each is inserted into a short list.
RB_INLINE int32_t rb_rank_categories(const rb_search *s, int walk) {
    const double smooth = s->splitter->criterion.cat_smooth;
    const int32_t room = s->splitter->most_ranked;
    rb_ranked_bin *own = s->ranked + room;
    int32_t eligible = 0;
    for (int32_t i = 1 + rb_member(s->team); i < s->bins.count; i += rb_team_size(s->team)) {
        const int32_t bin = walk == RB_FRONT ? i : s->bins.count - i;
        if (rb_rows_in_bin(s, bin) >= smooth) {
            double ratio = rb_bin_sum(s->bins, bin, 0) / (rb_bin_sum(s->bins, bin, 1) + smooth);
            const rb_ranked_bin next = {walk == RB_FRONT ? ratio : -ratio, bin};
            int32_t place = eligible < room ? eligible : room;
            for (; place > 0 && own[place - 1].ratio > next.ratio; place--) {
                if (place < room) {
                    own[place] = own[place - 1];
                }
            }
            if (place < room) {
                own[place] = next;
            }
            eligible++;
        }
    }
    const int32_t length = (int32_t)rb_min(room, eligible);
    RB_ADD_UP(s->team, eligible);
    const int32_t count = (int32_t)rb_min(room, (eligible + 1) / 2);
    rb_merge_ranked(s, walk, own, length, count);
    return count;
}

RB_INLINE void rb_walk_categories(const rb_search *s, rb_walk_kind walk, rb_offer *best) {
    const double group = s->splitter->criterion.min_data_per_group;
    const int32_t steps = rb_rank_categories(s, walk);
    double rows = 0, rows_at_last_try = 0;
    rb_empty_side(s);
    for (int32_t step = 0; step < steps; step++) {
        const int32_t bin = rb_walked_bin(s, walk, step);
        rb_collect(s, bin);
        rows += rb_rows_in_bin(s, bin);
        if (rb_meets_limits(s, rows) && rows - rows_at_last_try >= group &&
            s->rows - rows >= group) {
            rows_at_last_try = rows;
            rb_weigh(s, walk, step + 1, best);
        }
    }
}

// ---- A feature ----------------------------------------------------------------------------------

RB_INLINE rb_offer rb_no_offer(void) {
    rb_offer none = {-INFINITY, RB_NO_SPLIT, 0};
    return none;
}

// What a split must beat.
RB_INLINE rb_offer rb_least_offer(const rb_search *s) {
    rb_offer least = {s->splitter->criterion.min_gain_to_split, RB_NO_SPLIT, 0};
    return least;
}

RB_INLINE rb_offer rb_final_offer(rb_offer best) {
    return best.walk == RB_NO_SPLIT ? rb_no_offer() : best;
}

// Of equal gains, that of the earlier walk and step stands.
RB_INLINE rb_offer rb_offer_of_team(rb_team team, rb_offer best) {
    for (int gap = 1; gap < rb_team_size(team); gap *= 2) {
        const rb_offer other = {RB_OF_PARTNER(team, best.gain, gap),
                                RB_OF_PARTNER(team, best.walk, gap),
                                RB_OF_PARTNER(team, best.steps, gap)};
        const bool is_earlier =
            other.walk == best.walk ? other.steps < best.steps : other.walk < best.walk;
        best = other.gain > best.gain || (other.gain == best.gain && is_earlier) ? other : best;
    }
    return rb_final_offer(best);
}

RB_INLINE rb_offer rb_search_feature(rb_search s, void *memory) {
    rb_offer best = rb_least_offer(&s);
    double side[32]; // each step rewrites it, and a GPU caches writes only to a thread's own memory
    rb_begin_search(&s, memory);
    s.collected = rb_width(s.channels) <= (int)RB_COUNT(side) ? side : s.collected;
    if (!s.kind.is_categorical) {
        for (int walk = RB_DOWN; walk <= rb_last_walk(&s); walk++) {
            rb_walk_numbers(&s, walk, &best);
        }
    } else if (s.bins.count <= s.splitter->criterion.max_cat_to_onehot || s.channels.outputs > 1) {
        rb_try_each_alone(&s, &best);
    } else {
        for (int walk = RB_FRONT; walk <= RB_BACK; walk++) {
            rb_walk_categories(&s, (rb_walk_kind)walk, &best);
        }
    }
    return rb_offer_of_team(s.team, best);
}

// Most searches are of numbers with one output and no counts. Each build has a faster way through
// the same steps for those.
RB_INLINE bool rb_is_plain(const rb_search *s) {
    return rb_width(s->channels) == 2 && !s->kind.is_categorical;
}

// Such a search, begun, in which the compiler knows the channels and keeps `side` in registers.
RB_INLINE rb_search rb_as_plain(rb_search s, double side[2]) {
    const rb_channels plain = {1, 1, false};
    s.channels = plain;
    rb_begin_search(&s, side);
    return s;
}

// Nothing shrinks or clips a value, and the sums are quanta, which cannot overflow one.
RB_INLINE bool rb_is_free(const rb_search *s) {
    const rb_criterion *criterion = &s->splitter->criterion;
    return s->bins.quanta && criterion->lambda_l1 == 0 && criterion->max_delta_step == 0 &&
           s->kind.monotone == 0 && s->bounds.low == -INFINITY && s->bounds.high == INFINITY;
}

// What rb_split_gain then comes to for one output, if the sides meet the limits.
RB_INLINE double rb_free_gain(const rb_search *s) {
    const double l2 = s->splitter->criterion.lambda_l2, *side = s->collected;
    const double weight = side[1] + l2;
    const double rest = s->totals[0] - side[0], rest_weight = s->totals[1] - side[1] + l2;
    return rb_score_of(side[0], weight, -side[0] / weight) +
           rb_score_of(rest, rest_weight, -rest / rest_weight) - s->score;
}

// Of two features' offers, the lower feature wins a tie.
typedef struct rb_bid {
    double gain;
    int64_t feature; // -1 for none
} rb_bid;

RB_INLINE rb_bid rb_higher_bid(rb_bid a, rb_bid b) {
    return a.gain > b.gain || (a.gain == b.gain && a.feature < b.feature) ? a : b;
}

// The best among every `step`th of a node's offers, from its `first`.
RB_INLINE rb_bid rb_best_bid(const rb_offer *offers, int64_t features, int64_t first,
                             int64_t step) {
    rb_bid best = {-INFINITY, -1};
    for (int64_t feature = first; feature < features; feature += step) {
        const rb_bid bid = {offers[feature].gain, feature};
        best = rb_higher_bid(best, bid);
    }
    return best;
}

// ---- The split that an offer stands for ---------------------------------------------------------

// Leaves the left side's sums in `collected`, and the walk's steps in `taken`.
RB_INLINE void rb_retrace(rb_search *s, rb_offer offer, void *memory) {
    rb_begin_search(s, memory);
    s->taken.begin = offer.walk == RB_ALONE ? offer.steps : 0;
    s->taken.end = offer.steps + (offer.walk == RB_ALONE);
    if (offer.walk >= RB_FRONT) { // fewer if the sums have changed since the search
        s->taken.end = rb_min(offer.steps, rb_rank_categories(s, offer.walk));
    }
    for (int channel = 0; channel < rb_width(s->channels); channel++) {
        double sum = 0;
        for (int64_t step = s->taken.begin + rb_member(s->team); step < s->taken.end;
             step += rb_team_size(s->team)) {
            sum += rb_bin_sum(s->bins, rb_walked_bin(s, offer.walk, (int32_t)step), channel);
        }
        RB_ADD_UP(s->team, sum);
        s->collected[channel] = offer.walk == RB_DOWN ? s->totals[channel] - sum : sum;
    }
}

// The rest come after rb_retrace. This one also gives the threshold.
RB_INLINE int32_t rb_list_left_bins(const rb_search *s, rb_offer offer, int32_t *left_bins,
                                    int64_t stride) {
    int32_t listed = 0;
    for (; s->kind.is_categorical && s->taken.begin + listed < s->taken.end; listed++) {
        const int32_t bin = rb_walked_bin(s, offer.walk, (int32_t)s->taken.begin + listed);
        int32_t place = listed;
        for (; place > 0 && left_bins[(place - 1) * stride] > bin; place--) {
            left_bins[place * stride] = left_bins[(place - 1) * stride];
        }
        left_bins[place * stride] = bin;
    }
    if (offer.walk == RB_DOWN && rb_has_nan_choice(s)) {
        left_bins[listed++ * stride] = s->bins.count - 1;
    }
    for (; listed < s->splitter->left_bins_width; listed++) {
        left_bins[listed * stride] = -1;
    }
    return offer.walk == RB_DOWN ? rb_walked_bin(s, RB_DOWN, offer.steps)
           : offer.walk == RB_UP ? offer.steps - 1
                                 : -1;
}

RB_INLINE double rb_side_sum(const rb_search *s, bool right, int channel) {
    return right ? s->totals[channel] - s->collected[channel] : s->collected[channel];
}

RB_INLINE double rb_side_value(const rb_search *s, rb_offer offer, bool right, int output) {
    const rb_criterion *criterion = &s->splitter->criterion;
    return rb_worth_of(criterion, rb_side_sum(s, right, output),
                       rb_side_sum(s, right, rb_hessian_channel(s->channels, output)),
                       rb_l2_of(criterion, offer.walk), s->bounds)
        .value;
}
