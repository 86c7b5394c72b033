// The backend interface: writing a mask with at most one 1.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/call.h"
#include "kernels/is_max/axes.h"
#include "kernels/is_max/winner.h"

RB_BEGIN_C

// A mask of at least one element and one axis. Only the `mask` strides count.
typedef struct rb_fill {
    rb_mask mask;
    int64_t count;
    int rank;
    rb_axis axes[ROWBIN_MAX_RANK];
} rb_fill;

// Writes 1 at `offset`, unless that is -1, and 0 elsewhere. The strides are positive and rising.
rowbin_status rb_fill_mask(rb_call *call, const rb_fill *fill, int64_t offset);

// Writes only the 1, as many steps along the axes as the one element of `index` says.
rowbin_status rb_mark_indexed(rb_call *call, const rb_fill *fill, rb_vector index);

// Its rule: an index out of range marks nothing.
RB_INLINE void rb_mark_step(const rb_fill *fill, int64_t step) {
    if (step >= 0 && step < fill->count) {
        rb_put_one(fill->mask, rb_walk(fill->axes, fill->rank, step).mask);
    }
}

RB_END_C
