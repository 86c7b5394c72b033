// The CPU's is-max tasks. The job of each is an rb_groups.
#pragma once

#include "kernels/call/pool.h"
#include "kernels/device/isa.h"
#include "kernels/is_max/is_max.h"

// Columns are taken in strips, whose leading keys stay in the first-level cache.
enum { STRIP_COLUMNS = 1024 };

static inline int64_t strips_across(const rb_groups *groups) {
    return rb_ceil_div(groups->axes[0].length, STRIP_COLUMNS);
}

static inline int64_t strip_count(const rb_groups *groups) {
    return groups->count / groups->axes[0].length * strips_across(groups);
}

RB_INLINE void put_ones(rb_mask mask, int bytes, int64_t first, int64_t next, int64_t stride,
                        int64_t count, const int64_t *positions) {
    mask.bytes = bytes;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        rb_put_one(mask, first + i * next + positions[i] * stride);
    }
}

// rb_crown for `count` groups that are `next` apart and not empty, in tight loops where it can.
static inline void crown_along(const rb_groups *restrict groups, rb_offsets start, rb_offsets next,
                               int64_t count, const int64_t *positions) {
    if (groups->reduced_rank > 1) {
        for (int64_t i = 0; i < count; i++) {
            rb_crown(groups, rb_advance(start, next, i), positions[i]);
        }
        return;
    }
    const rb_mask mask = groups->mask;
    const int64_t stride = rb_reduced_axes(groups)->stride.mask;
    switch (mask.data ? mask.bytes : 0) {
    case 1: put_ones(mask, 1, start.mask, next.mask, stride, count, positions); break;
    case 2: put_ones(mask, 2, start.mask, next.mask, stride, count, positions); break;
    case 4: put_ones(mask, 4, start.mask, next.mask, stride, count, positions); break;
    case 8: put_ones(mask, 8, start.mask, next.mask, stride, count, positions); break;
    default: break;
    }
    for (int64_t i = 0; groups->index.data && i < count; i++) {
        rb_store_index(groups->index, start.index + i * next.index, positions[i]);
    }
}

RB_DECLARE_PER_ISA(rb_task, rb_search_rows);    // items: each part of each group
RB_DECLARE_PER_ISA(rb_task, rb_search_columns); // each part of each strip
RB_DECLARE_PER_ISA(rb_task, rb_search_tiles);   // slabs
RB_DECLARE_PER_ISA(rb_task, rb_search_leads);   // segments
RB_DECLARE_PER_ISA(rb_task, rb_search_rests);   // parts of the vector
