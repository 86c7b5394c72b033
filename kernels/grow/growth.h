// A tree while it grows. All of it lies in the context's memory, so a GPU needs no word from the
// host.
//
// A bud is a node whose best split is known. Each round opens some buds: it partitions their rows,
// adds up the smaller child's histogram, subtracts it from the parent's, and searches both
// children. Buds may be opened on a guess. Only those that best-first order reaches become the
// tree.
#pragma once

#include "kernels/histogram/histogram.h"
#include "kernels/lookup/lookup.h"
#include "kernels/splits/splits.h"

typedef struct rb_bud {
    int32_t begin, count; // its rows in this process, in the list for its depth
    int64_t rows;         // in all processes
    uint64_t path;        // a hash of the seed and the way from the root
    rb_bounds bounds;
    double gain;
    int32_t feature;           // -1 for no split
    int32_t threshold, listed; // how many left bins there are
    int32_t depth;
    int32_t table;      // that holds its histogram, or -1
    int32_t parent;     // -1 for the root
    int32_t children;   // the left one, which the right follows; 0 until it is opened
    int32_t leaf, node; // its numbers in the tree; `node` is -1 unless it is split there
} rb_bud;

// A bud that this round opens. The first round has one with no bud, whose only child is the root.
typedef struct rb_opening {
    int32_t bud, children;
    int32_t tables[2];   // the smaller child's and the larger's, or -1 if neither can be split
    int32_t first_build; // the smaller child's place among the histograms that are added up
    bool subtracts;      // or else the larger child's is the next
    bool is_searched;
    int32_t smaller; // 0 for the left, 1 for the right
} rb_opening;

// A leaf that has a split to offer.
typedef struct __attribute__((aligned(16))) rb_waiting {
    double gain;
    int32_t leaf, bud;
} rb_waiting;

typedef struct rb_progress {
    int32_t openings, builds; // of this round; no openings means that the tree is whole
    int32_t round, nodes, buds, waiting;
    int32_t free_tables, used_tables, next_victim;
    int32_t unmasked;   // features
    bool goes_by_level; // each round so far has opened every bud that was in reach
    double bar;         // keys below it are out of reach
} rb_progress;

typedef struct rb_table_use {
    int32_t bud;
    int32_t round; // the last that needed it
} rb_table_use;

// A node of the finished tree.
typedef struct rb_branch {
    int32_t feature, threshold;
    int32_t children[2];
    int32_t listed, bud;
} rb_branch;

// What a round and a tree have room for.
typedef struct rb_tree_room {
    int32_t nodes, depth; // at most
    int32_t openings, tables, buds;
} rb_tree_room;

typedef struct rb_growth {
    rb_splitter splitter;
    rb_channels channels;
    rb_tree_room room;
    double learning_rate, feature_fraction;
    uint64_t seed;
    // Its values are the gradients and hessians side by side, and its list holds this round's
    // builds.
    rb_histogram histogram;
    bool is_staged; // builds are summed across processes in `histogram.sums`, and not in their
                    // tables

    const void *columns; // dense bins as [features, rows], or NULL

    // The caller's.
    rb_matrix gradients, hessians; // the second may have NULL data
    rb_vector rows, features;      // likewise both
    rb_routes routes;
    rb_table children[2], gain, value, hessian, leaf_rows;
    rb_table leaves, scores; // likewise both
    rb_dtype score_dtype;
    int32_t num_leaves;

    // Scratch.
    rb_progress *progress;
    float *values;
    double *quanta;       // [width]
    rb_sum *root;         // [width + 2]: its sums, its rows, and whether any input was bad
    float *default_bound; // [channels], just after `root`; NULL if the caller gave a bound
    uint8_t *mask;        // [features]
    int32_t *ranks;       // [features]: how many unmasked ones come before each; NULL if unneeded
    int32_t *lists;     // [2, listed rows]: each depth's rows are in the other list than the last's
    rb_bud *buds;       // and for each:
    double *figures;    //   see rb_figures_of
    double *keys;       //   the least gain on the way to its split, or -inf if it has none
    int32_t *left_bins; //   [left_bins_width]
    uint8_t *usable;    //   [features]
    rb_waiting *heap;   // the tree's leaves, the next to be split first
    rb_waiting *guesses;  // a heap of buds to look ahead with
    int32_t *leaf_buds;   // [nodes + 1]
    rb_branch *branches;  // [nodes]
    rb_opening *openings; // and for each:
    rb_sum *sent;         //   [2, openings]: how many of its rows have gone left, and right
    int32_t *build_offsets, *build_tables;
    int64_t *build_shifts;
    rb_sum *tables; // and for each:
    rb_table_use *uses;
    int32_t *free_tables;
    rb_offer *offers; //   [features]
    rb_searchers searchers;
    void *routing; // the backend's own
} rb_growth;

// The position of the fault for bins of another binner, plus the feature. A bad row's is lower, and
// those of bad bounds and values are higher.
#define RB_OTHER_BINS ((int64_t)1 << 59)

typedef struct rb_figures {
    double *sums, *value;            // the bud's own
    double *left_sums, *side_values; // its split's; the values are [2, outputs]
} rb_figures;

RB_INLINE int64_t rb_figure_count(rb_channels channels) {
    return 2 * rb_width(channels) + 3 * channels.outputs;
}

RB_INLINE rb_figures rb_figures_of(const rb_growth *g, int64_t bud) {
    const int width = rb_width(g->channels), outputs = g->channels.outputs;
    double *first = g->figures + bud * rb_figure_count(g->channels);
    rb_figures figures = {first, first + width, first + width + outputs,
                          first + 2 * width + outputs};
    return figures;
}

RB_INLINE int32_t *rb_left_bins_of(const rb_growth *g, int64_t bud) {
    return g->left_bins + bud * g->splitter.left_bins_width;
}

RB_INLINE int64_t rb_list_start(const rb_growth *g, const rb_bud *bud) {
    return bud->depth % 2 * g->rows.length + bud->begin;
}

RB_INLINE rb_sum *rb_table_at(const rb_growth *g, int64_t table) {
    return g->tables + table * g->splitter.slots * rb_width(g->channels);
}

// rb_bin_of, from the columns if there are any. `bins` are the growth's.
RB_INLINE int32_t rb_routed_bin(const rb_growth *g, const rb_row_wise *bins, int64_t row,
                                int64_t feature) {
    return g->columns
               ? (int32_t)rb_load_bits(g->columns, bins->value_bytes, feature * bins->rows + row)
               : rb_bin_of(bins, row, feature);
}

// A GPU needs many buds a round to be kept busy, and shards want few exchanges.
static inline bool rb_guesses_freely(const rb_device *device, const rb_growth *g) {
    return g->is_staged || rb_uploads(device);
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

size_t rb_routing_bytes(const rb_growth *g);
size_t rb_small_buds_workspace_bytes(const rb_device *device, const rb_growth *g);

// The steps, in the order in which they run. `openings` is at least as many as the round has, and
// `builds` likewise.

// Fills `values` and `mask`, raises `default_bound` from zero, and compares the bins' features with
// the grower's.
rowbin_status rb_pack_gradients(rb_call *call, const rb_growth *g);
// Fills the root's list, and adds its rows to `root`, which starts at zero.
rowbin_status rb_list_root(rb_call *call, const rb_growth *g);
// Unless builds are staged, this and rb_make_children clear the usable features in their tables.
rowbin_status rb_start_tree(rb_call *call, const rb_growth *g);

// May open any number of buds that are not worth a round.
rowbin_status rb_open_small_buds(rb_call *call, const rb_growth *g, void *workspace);
rowbin_status rb_choose_openings(rb_call *call, const rb_growth *g);
rowbin_status rb_send_rows(rb_call *call, const rb_growth *g, int64_t openings);
// By its end the rows of each build are in its list.
rowbin_status rb_make_children(rb_call *call, const rb_growth *g, int64_t builds);
// After rb_add_rows.
rowbin_status rb_search_children(rb_call *call, const rb_growth *g, int64_t openings);

// Completes the best-first order first.
rowbin_status rb_write_tree(rb_call *call, const rb_growth *g);
rowbin_status rb_place_rows(rb_call *call, const rb_growth *g);

RB_END_C
