// The loops that add one node's rows on one thread.
#pragma once

#include "kernels/device/isa.h"
#include "kernels/histogram/histogram.h"

// The wanted features of dense bins, ascending.
typedef struct rb_wanted {
    const int32_t *features; // NULL for all
    int64_t count;
} rb_wanted;

// Adds the run's rows to `sums`, [slots, width], which no other thread is using, unless the
// watch stops it.
typedef void rb_run_adder(const rb_histogram *h, rb_wanted wanted, rb_node_run run, rb_sum *sums,
                          void *workspace, rb_watch *watch);

// Two channels of one slot.
typedef rb_sum rb_cell __attribute__((vector_size(16), aligned(8), may_alias));

enum { RB_BATCH_ROWS = 2048, RB_TILE_FEATURES = 4, RB_STRIP_TILES = 8 };

// The dense loop's workspace.
typedef struct rb_dense_batch {
    rb_cell addends[RB_BATCH_ROWS];
    // Each tile's bin ids, 16 bits apiece. The padding keeps the tiles in different cache sets.
    uint64_t ids[RB_STRIP_TILES][RB_BATCH_ROWS + 8];
    int32_t rows[2 * RB_BATCH_ROWS]; // then those that come next
    float values[RB_BATCH_ROWS][2];
    rb_cell table[];
} rb_dense_batch;

// Sums of two channels and no counts are cells already, and need no table beside them.
static inline bool rb_sums_are_cells(const rb_histogram *h) {
    return h->channels == 2 && h->width == 2;
}

static inline size_t rb_dense_batch_bytes(const rb_histogram *h) {
    const int64_t cells = rb_sums_are_cells(h) ? 0 : h->bins.slots;
    return rb_round_up((int64_t)(sizeof(rb_dense_batch) + cells * sizeof(rb_cell)), 64);
}

RB_DECLARE_PER_ISA(rb_run_adder, rb_add_dense_run);

// Needs no workspace, and adds to the node's totals too.
RB_DECLARE_PER_ISA(rb_run_adder, rb_add_sparse_run);

// Adds runs, on several threads at once.
typedef struct rb_adder {
    const rb_histogram *histogram;
    rb_wanted wanted;
    rb_run_adder *add_run;
    rb_watch *watch;
    char *workspaces; // one for each of those threads
} rb_adder;

size_t rb_adder_bytes(const rb_histogram *h, int64_t threads);
rb_adder rb_new_adder(rb_call *call, const rb_histogram *h, void *workspace);

// The run is of positions in the list's `rows`.
void rb_add_run(const rb_adder *adder, rb_node_run run, rb_sum *sums, int64_t worker);
