#pragma once

#include "kernels/best_first/best_first.h"
#include "kernels/device/isa.h"

typedef struct rb_sorting {
    const rb_segment_sort *sort;
    rb_watch *watch;
} rb_sorting;

RB_DECLARE_PER_ISA(rb_task, rb_sort_each_segment);

// How many segments make a task of about `rows`. A few long ones may lie among many short.
RB_INLINE int64_t rb_segments_holding(const rb_segment_sort *sort, int64_t rows) {
    return rb_clamp(rows * sort->segments / (sort->x.length + 1), 1, 256);
}
