// Axes that step through is-max's three arrays at once. A list of them starts with the fastest.
#pragma once

#include "kernels/arrays/inline.h"

#ifdef __CUDA_ARCH__
#define RB_KEEP_ROLLED _Pragma("unroll 1")
#else
#define RB_KEEP_ROLLED
#endif

// In elements: where something lies in each array, or how far one step moves.
typedef struct rb_offsets {
    int64_t x, mask, index;
} rb_offsets;

typedef struct rb_axis {
    int64_t length;
    rb_offsets stride;
} rb_axis;

RB_INLINE rb_offsets rb_advance(rb_offsets from, rb_offsets stride, int64_t steps) {
    rb_offsets to = {from.x + steps * stride.x, from.mask + steps * stride.mask,
                     from.index + steps * stride.index};
    return to;
}

// Where a walk over at least one axis is after `steps`. The slowest axis takes no division.
RB_INLINE rb_offsets rb_walk(const rb_axis *axes, int rank, int64_t steps) {
    rb_offsets at = {0, 0, 0};
    RB_KEEP_ROLLED
    for (int axis = 0; axis < rank - 1; axis++) {
        int64_t laps = (int64_t)((uint64_t)steps / (uint64_t)axes[axis].length);
        at = rb_advance(at, axes[axis].stride, steps - laps * axes[axis].length);
        steps = laps;
    }
    return rb_advance(at, axes[rank - 1].stride, steps);
}

// A stretch of the fastest axis.
typedef struct rb_run {
    rb_offsets start;
    int64_t length;
} rb_run;

// The run from step `begin` of a walk up to step `end`, or to the end of the axis if that is
// sooner.
RB_INLINE rb_run rb_run_from(const rb_axis *axes, int rank, int64_t begin, int64_t end) {
    int64_t along = rank > 1 ? begin % axes[0].length : begin;
    rb_run run = {rb_walk(axes, rank, begin), rb_min(end - begin, axes[0].length - along)};
    return run;
}
