// A grow call: its arguments, and how it is to go about it.
#pragma once

#include "kernels/grow/growth.h"
#include "plugin/grower/grower.h"
#include "plugin/row_list.h"

// When the host learns how many buds a round opens. A GPU would stand idle while it asked.
typedef enum rb_asking {
    RB_ASKS_FIRST,
    RB_ASKS_MEANWHILE,
    RB_NEVER_ASKS, // each round opens a whole level, down to the greatest depth
} rb_asking;

typedef struct rb_grow_job {
    const rowbin_grower *grower;
    const rowbin_bins *bins;
    const rowbin_grow_args *given;
    rowbin_grow_args args;
    rb_view gradients, hessians;
    rb_row_choice choice;
    rb_growth growth;
    rb_asking asking;
    void *workspace; // rb_add_rows's and rb_open_small_buds's
} rb_grow_job;

static inline int64_t rb_memory_cap(const rb_grow_job *job) {
    const uint64_t given = job->args.histogram_bytes;
    return given ? rb_min((int64_t)(given / 2), RB_MAX_BYTES) * 2 : (int64_t)4 << 30;
}

// Of `root` and `default_bound`, which are cleared together.
static inline size_t rb_root_bytes(const rb_histogram *h) {
    return (h->width + 2) * sizeof(rb_sum) + h->channels * sizeof(float);
}

// The most buds that are opened at one depth.
static inline int64_t rb_level_width(const rb_tree_room *room, int64_t depth) {
    return rb_min(room->nodes, (int64_t)1 << rb_clamp(depth, 0, 31));
}

rowbin_status rb_plan_grow(rb_plan *plan, void *job);
