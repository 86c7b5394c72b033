// Opening buds: their children, and the children's histograms and splits.
#pragma once

#include "kernels/grow/root.h"

// ---- Children -----------------------------------------------------------------------------------

RB_INLINE bool rb_has_rows_to_split(const rb_growth *g, const rb_bud *bud) {
    return bud->rows >= 2 && (double)bud->rows >= 2 * g->splitter.criterion.min_data_in_leaf;
}

// The mean of the two values divides the bounds of a monotone feature's children.
RB_INLINE rb_bounds rb_child_bounds(const rb_growth *g, int32_t parent, int side) {
    const rb_bud *bud = &g->buds[parent];
    const int monotone = g->splitter.kinds[bud->feature].monotone;
    rb_bounds bounds = bud->bounds;
    if (monotone != 0) {
        const double *values = rb_figures_of(g, parent).side_values;
        *((monotone > 0) == (side == 0) ? &bounds.high : &bounds.low) = (values[0] + values[1]) / 2;
    }
    return bounds;
}

// By now the count of rows that went left is that of all processes.
RB_INLINE void rb_bear_children(const rb_growth *g, int32_t i) {
    rb_opening *opening = &g->openings[i];
    const rb_bud parent = g->buds[opening->bud];
    const rb_figures parents = rb_figures_of(g, opening->bud);
    const int32_t right_count = (int32_t)g->sent[g->room.openings + i];
    const int32_t left_count = parent.count - right_count;
    const int64_t left_rows = (int64_t)g->sent[i];
    opening->smaller = parent.rows - left_rows < left_rows;
    for (int side = 0; side < 2; side++) {
        rb_bud child =
            rb_new_bud(opening->bud, parent.begin + side * left_count,
                       side ? right_count : left_count, side ? parent.rows - left_rows : left_rows,
                       rb_mix(parent.path + side + 1), parent.depth + 1);
        child.bounds = rb_child_bounds(g, opening->bud, side);
        child.table = opening->tables[side != opening->smaller];
        if (child.table >= 0) {
            g->uses[child.table].bud = opening->children + side;
            opening->is_searched |= rb_has_rows_to_split(g, &child);
        }
        g->buds[opening->children + side] = child;
        g->keys[opening->children + side] = -INFINITY;
        const rb_figures figures = rb_figures_of(g, opening->children + side);
        for (int channel = 0; channel < rb_width(g->channels); channel++) {
            const double left = parents.left_sums[channel];
            figures.sums[channel] = side ? parents.sums[channel] - left : left;
        }
        for (int k = 0; k < g->channels.outputs; k++) {
            figures.value[k] = parents.side_values[side * g->channels.outputs + k];
        }
    }
}

// How many of an opening's histograms are added up from rows.
RB_INLINE int rb_build_count(const rb_opening *opening) {
    return opening->tables[0] < 0 ? 0 : opening->subtracts || opening->bud < 0 ? 1 : 2;
}

// Leaves each build's number of rows where its end offset will be.
RB_INLINE void rb_list_builds(const rb_growth *g, int32_t i) {
    const rb_opening *opening = &g->openings[i];
    for (int larger = 0; larger < rb_build_count(opening); larger++) {
        const rb_bud *child = &g->buds[opening->children + (opening->smaller ^ larger)];
        const int32_t build = opening->first_build + larger;
        g->build_offsets[build + 1] = opening->is_searched ? child->count : 0;
        g->build_shifts[build] = rb_list_start(g, child);
        g->build_tables[build] = child->table;
    }
}

// Turns those into offsets, with empty builds up to `builds`.
RB_INLINE void rb_join_builds(const rb_growth *g, int64_t builds) {
    const int32_t real = g->progress->builds;
    int32_t rows = 0;
    for (int32_t first = 0; first < builds; first += rb_block_size()) {
        const int32_t build = first + rb_block_thread();
        const int32_t count = build < real ? g->build_offsets[build + 1] : 0;
        const int32_t offset = rb_block_claim(&rows, count);
        if (build < real) {
            g->build_shifts[build] -= offset;
        }
        if (build < builds) {
            g->build_offsets[build + 1] = offset + count;
        }
    }
}

// For a block.
RB_INLINE void rb_bear_all_children(const rb_growth *g, int64_t builds) {
    for (int32_t i = rb_block_thread(); i < g->progress->openings; i += rb_block_size()) {
        rb_bear_children(g, i);
        rb_list_builds(g, i);
    }
    rb_block_wait();
    rb_join_builds(g, builds);
}

// ---- Histograms: each step is for one feature of one opening ------------------------------------

// A feature that is not usable costs nothing, and its slots may hold anything.
RB_INLINE bool rb_is_usable(const rb_growth *g, const rb_opening *opening, int64_t feature) {
    return opening->is_searched &&
           (opening->bud < 0 ? g->mask : g->usable + opening->bud * g->splitter.features)[feature];
}

RB_INLINE rb_range rb_sums_of(const rb_growth *g, int64_t feature) {
    const int32_t *offsets = g->splitter.feature_offsets + feature;
    const int64_t width = rb_width(g->channels);
    rb_range sums = {offsets[0] * width, offsets[1] * width};
    return sums;
}

RB_INLINE void rb_clear_feature(const rb_growth *g, const rb_opening *opening, int64_t feature,
                                rb_team team) {
    const rb_range sums = rb_sums_of(g, feature);
    for (int larger = 0; larger < rb_build_count(opening); larger++) {
        rb_sum *table = rb_table_at(g, opening->tables[larger]);
        for (int64_t i = sums.begin + rb_member(team); i < sums.end; i += rb_team_size(team)) {
            table[i] = 0;
        }
    }
}

RB_INLINE bool rb_fills_omitted(const rb_growth *g) {
    return g->histogram.bins.row_ptr && !g->is_staged;
}

RB_INLINE void rb_fill_feature(const rb_growth *g, const rb_opening *opening, int64_t feature,
                               rb_team team) {
    const int width = rb_width(g->channels);
    const rb_range sums = rb_sums_of(g, feature);
    const int64_t omitted = sums.begin + g->histogram.bins.omitted_bins[feature] * (int64_t)width;
    for (int larger = 0; larger < rb_build_count(opening); larger++) {
        rb_sum *table = rb_table_at(g, opening->tables[larger]);
        for (int channel = 0; omitted >= sums.begin && omitted < sums.end && channel < width;
             channel++) {
            rb_sum stored = 0;
            for (int64_t i = sums.begin + rb_member(team) * width + channel; i < sums.end;
                 i += rb_team_size(team) * width) {
                stored += table[i];
            }
            RB_ADD_UP(team, stored);
            if (rb_member(team) == 0) {
                table[omitted + channel] =
                    g->histogram.totals[(opening->first_build + larger) * width + channel] - stored;
            }
        }
    }
}

// A GPU thread loads a batch before it stores any, or it would wait for each load in turn.
RB_INLINE void rb_subtract(rb_sum *__restrict__ from, const rb_sum *__restrict__ part,
                           int32_t count, rb_team team) {
    enum { BATCH = RB_ON_GPU(8, 1) };
    const int step = rb_team_size(team);
    for (int32_t first = rb_member(team); first < count; first += BATCH * step) {
        rb_sum rest[BATCH];
        for (int32_t k = 0, i = first; k < BATCH; k++, i += step) {
            rest[k] = i < count ? from[i] - part[i] : 0;
        }
        for (int32_t k = 0, i = first; k < BATCH; k++, i += step) {
            if (i < count) {
                from[i] = rest[k];
            }
        }
    }
}

// The larger child's table was the parent's.
RB_INLINE void rb_subtract_feature(const rb_growth *g, const rb_opening *opening, int64_t feature,
                                   rb_team team) {
    const rb_range sums = rb_sums_of(g, feature);
    if (opening->subtracts) {
        rb_subtract(rb_table_at(g, opening->tables[1]) + sums.begin,
                    rb_table_at(g, opening->tables[0]) + sums.begin,
                    (int32_t)(sums.end - sums.begin), team);
    }
}

RB_INLINE void rb_finish_feature(const rb_growth *g, const rb_opening *opening, int64_t feature,
                                 rb_team team) {
    const rb_range sums = rb_sums_of(g, feature);
    for (int larger = 0; g->is_staged && larger < rb_build_count(opening); larger++) {
        const rb_sum *staged = rb_node_sums(&g->histogram, opening->first_build + larger);
        rb_sum *table = rb_table_at(g, opening->tables[larger]);
        for (int64_t i = sums.begin + rb_member(team); i < sums.end; i += rb_team_size(team)) {
            table[i] = staged[i];
        }
    }
    rb_subtract_feature(g, opening, feature, team);
}

// ---- Splits -------------------------------------------------------------------------------------

// A bud draws the features that come first in a shuffle of the unmasked ones. The shuffle is a
// Feistel network that its path keys, repeated until it lands among them.
RB_INLINE bool rb_is_drawn(const rb_growth *g, const rb_bud *bud, int64_t feature) {
    if (g->feature_fraction == 1) {
        return true;
    }
    const uint64_t count = g->progress->unmasked;
    uint64_t place = g->ranks ? g->ranks[feature] : feature;
    int half = 2;
    while (count > (uint64_t)1 << 2 * half) {
        half++;
    }
    do {
        for (uint64_t turn = 0; turn < 6; turn++) {
            const uint64_t low = place & (((uint64_t)1 << half) - 1);
            place = low << half |
                    ((place >> half) ^ rb_mix(bud->path ^ (low << 3 | turn)) >> (64 - half));
        }
    } while (place >= count);
    return place == 0 || (double)place < floor(g->feature_fraction * (double)count + 0.5);
}

// One of an opening's children if it is worth searching, else -1.
RB_INLINE int32_t rb_searched_child(const rb_growth *g, const rb_opening *opening, int side) {
    const int32_t child = opening->children + side;
    const bool exists = opening->is_searched && (opening->bud >= 0 || side == 0);
    return exists && rb_has_rows_to_split(g, &g->buds[child]) ? child : -1;
}

RB_INLINE rb_offer *rb_offers_of(const rb_growth *g, int32_t bud) {
    return g->offers + g->buds[bud].table * g->splitter.features;
}

RB_INLINE rb_search rb_search_of(const rb_growth *g, int32_t number, int64_t feature) {
    const rb_bud *bud = &g->buds[number];
    const int32_t *offsets = g->splitter.feature_offsets + feature;
    const rb_bin_sums bins = {rb_table_at(g, bud->table) + rb_sums_of(g, feature).begin, g->quanta,
                              rb_width(g->channels), 1, offsets[1] - offsets[0]};
    return rb_new_search(&g->splitter, g->channels, bins, feature, rb_figures_of(g, number).sums,
                         bud->rows, bud->bounds);
}

RB_INLINE bool rb_is_tried(const rb_growth *g, const rb_opening *opening, int32_t child,
                           int64_t feature) {
    return rb_is_usable(g, opening, feature) && rb_is_drawn(g, &g->buds[child], feature);
}

// A feature that was tried and offered no split is not usable below.
RB_INLINE void rb_note_offer(const rb_growth *g, const rb_opening *opening, int32_t child,
                             int64_t feature, bool was_tried, rb_offer offer) {
    rb_offers_of(g, child)[feature] = offer;
    g->usable[child * g->splitter.features + feature] =
        was_tried ? offer.walk != RB_NO_SPLIT : rb_is_usable(g, opening, feature);
}

RB_INLINE void rb_accept_bid(const rb_growth *g, const rb_opening *opening, int32_t number,
                             rb_bid bid, rb_team team, void *memory) {
    if (bid.feature < 0) {
        return;
    }
    const rb_offer offer = rb_offers_of(g, number)[bid.feature];
    const rb_figures figures = rb_figures_of(g, number);
    rb_search search = rb_search_of(g, number, bid.feature);
    rb_bud *bud = &g->buds[number];
    int32_t *left_bins = rb_left_bins_of(g, number);
    search.team = team;
    rb_retrace(&search, offer, memory);
    if (rb_member(team) > 0) {
        return;
    }
    bud->gain = offer.gain;
    g->keys[number] = opening->bud < 0 ? offer.gain : fmin(offer.gain, g->keys[opening->bud]);
    bud->feature = (int32_t)bid.feature;
    bud->threshold = rb_list_left_bins(&search, offer, left_bins, 1);
    while (bud->listed < g->splitter.left_bins_width && left_bins[bud->listed] >= 0) {
        bud->listed++;
    }
    for (int channel = 0; channel < rb_width(g->channels); channel++) {
        figures.left_sums[channel] = rb_side_sum(&search, false, channel);
    }
    for (int i = 0; i < 2 * g->channels.outputs; i++) {
        figures.side_values[i] =
            rb_side_value(&search, offer, i >= g->channels.outputs, i % g->channels.outputs);
    }
}
