// The CPU's is-max tasks. The job of each is an rb_groups.
#pragma once

#include "kernels/common/groups.h"
#include "kernels/common/pool.h"
#include "kernels/cpu/isa.h"

// Columns are taken in strips, whose leading keys stay in the first-level cache.
enum { STRIP_COLUMNS = 1024 };

static inline int64_t strips_across(const rb_groups *groups) {
    return rb_ceil_div(groups->axes[0].length, STRIP_COLUMNS);
}

static inline int64_t strip_count(const rb_groups *groups) {
    return groups->count / groups->axes[0].length * strips_across(groups);
}

RB_DECLARE_PER_ISA(rb_task, rb_search_rows);    // items: each part of each group
RB_DECLARE_PER_ISA(rb_task, rb_search_columns); // each part of each strip
RB_DECLARE_PER_ISA(rb_task, rb_search_tiles);   // slabs
RB_DECLARE_PER_ISA(rb_task, rb_search_leads);   // segments
RB_DECLARE_PER_ISA(rb_task, rb_search_rests);   // parts of the vector
