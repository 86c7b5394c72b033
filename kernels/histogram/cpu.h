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

// Two channels of one slot, each above a few bits that count rows.
typedef rb_sum rb_cell __attribute__((vector_size(16)));

enum { RB_BATCH_ROWS = 2048, RB_STRIP_BYTES = 32 };

// The dense loop's workspace.
typedef struct rb_dense_batch {
    rb_cell addends[RB_BATCH_ROWS];
    uint8_t strips[RB_BATCH_ROWS][RB_STRIP_BYTES]; // some of each row's bin ids
    int32_t rows[2 * RB_BATCH_ROWS];               // then those that come next
    float values[RB_BATCH_ROWS][2];
    rb_cell table[];
} rb_dense_batch;

// With room for any bin id past any feature's first slot, the inner loop needs no check.
static inline size_t rb_dense_batch_bytes(const rb_row_wise *bins) {
    int64_t cells = rb_round_up(bins->slots, 4) + (1 << 8 * bins->value_bytes);
    return sizeof(rb_dense_batch) + cells * sizeof(rb_cell);
}

RB_DECLARE_PER_ISA(rb_run_adder, rb_add_dense_run);

// Needs no workspace, and adds to the node's totals too.
RB_DECLARE_PER_ISA(rb_run_adder, rb_add_sparse_run);
