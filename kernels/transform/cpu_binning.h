// The loops that search bounds.
#pragma once

#include "kernels/device/isa.h"
#include "kernels/transform/transform.h"

// A matrix is binned in tiles, a feature at a time, so that the bounds in use stay in the L1 cache.
enum { RB_TILE_ROWS = 256, RB_TILE_FEATURES = 32 };

typedef struct rb_matrix_binning {
    rb_bin_table table;
    rb_matrix x;
    void *out;
    int bytes;
    rb_tally *tally;
} rb_matrix_binning;

typedef struct rb_entry_binning {
    rb_bin_table table;
    rb_piece piece;
    rb_entries entries;
    rb_tally *tally;
} rb_entry_binning;

RB_DECLARE_PER_ISA(rb_task, rb_bin_tiles); // numbered row-major
RB_DECLARE_PER_ISA(rb_task, rb_bin_entries);

RB_INLINE void rb_add_to(int64_t *total, int64_t amount) {
    __atomic_fetch_add(total, amount, __ATOMIC_RELAXED);
}
