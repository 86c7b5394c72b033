// From the finished tree to the caller's arrays.
#pragma once

#include "kernels/grow/growth.h"

RB_INLINE void rb_write_node(const rb_growth *g, int64_t node) {
    const bool is_used = node < g->progress->nodes;
    rb_branch branch = {-1, -1, {-1, -1}, 0, is_used ? g->branches[node].bud : 0};
    const rb_bud *bud = &g->buds[branch.bud];
    if (is_used) {
        branch.feature = bud->feature;
        branch.threshold = bud->threshold;
        branch.listed = bud->listed;
        for (int side = 0; side < 2; side++) {
            const rb_bud *child = &g->buds[bud->children + side];
            branch.children[side] = child->node >= 0 ? child->node : ~child->leaf;
        }
        g->branches[node] = branch;
    }
    RB_AT(int32_t, g->routes.feature, node, 0) = branch.feature;
    RB_AT(int32_t, g->routes.threshold, node, 0) = branch.threshold;
    for (int64_t i = 0; i < g->routes.width; i++) {
        RB_AT(int32_t, g->routes.left_bins, node, i) =
            i < branch.listed ? rb_left_bins_of(g, branch.bud)[i] : -1;
    }
    RB_AT(int32_t, g->children[0], node, 0) = branch.children[0];
    RB_AT(int32_t, g->children[1], node, 0) = branch.children[1];
    RB_AT(double, g->gain, node, 0) = is_used ? bud->gain : 0;
}

// A leaf, and the node of the same number.
RB_INLINE void rb_write_entry(const rb_growth *g, int64_t leaf) {
    const bool is_used = leaf <= g->progress->nodes;
    const int32_t bud = is_used ? g->leaf_buds[leaf] : 0;
    for (int k = 0; k < g->channels.outputs; k++) {
        RB_AT(double, g->value, leaf, k) =
            is_used ? rb_figures_of(g, bud).value[k] * g->learning_rate : 0;
    }
    RB_AT(double, g->hessian, leaf, 0) =
        is_used ? rb_hessian_sum(g->channels, rb_figures_of(g, bud).sums) / g->channels.outputs : 0;
    RB_AT(int64_t, g->leaf_rows, leaf, 0) = is_used ? g->buds[bud].rows : 0;
    if (leaf + 1 < g->num_leaves) {
        rb_write_node(g, leaf);
    }
}

// Where rows start: a node, or ~leaf.
RB_INLINE int32_t rb_top(const rb_growth *g) { return g->progress->nodes > 0 ? 0 : ~0; }

RB_INLINE int32_t rb_follow_branch(const rb_growth *g, const rb_row_wise *bins, int32_t node,
                                   int64_t row) {
    const rb_branch *branch = &g->branches[node];
    const rb_route route = {branch->threshold, rb_left_bins_of(g, branch->bud), branch->listed, 1};
    return branch->children[!rb_goes_left(route, rb_routed_bin(g, bins, row, branch->feature))];
}

RB_INLINE void rb_place_row(const rb_growth *g, int64_t row, int32_t leaf) {
    if (g->leaves.data) {
        RB_AT(int32_t, g->leaves, row, 0) = leaf;
    }
    for (int k = 0; g->scores.data && k < g->channels.outputs; k++) {
        if (g->score_dtype == RB_FLOAT64) {
            RB_AT(double, g->scores, row, k) += RB_AT(double, g->value, leaf, k);
        } else {
            float *score = &RB_AT(float, g->scores, row, k);
            *score = (float)(*score + RB_AT(double, g->value, leaf, k));
        }
    }
}
