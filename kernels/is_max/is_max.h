// An is-max call as kernels take it: groups of elements, with axes already ordered and merged.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/call.h"
#include "kernels/is_max/axes.h"
#include "kernels/is_max/winner.h"

typedef enum rb_regime {
    // A group's elements lie closer together than groups do. The first reduced axis is the
    // tightest in x, so a group is read in runs along it.
    RB_ROWS,
    // Neighbouring groups lie side by side, or nothing else fits. The reduced axes are in logical
    // order, so a step of the walk over them is a position.
    RB_COLUMNS,
    // x and the mask are compact [slabs, length, columns] with small slabs, so a tile of whole
    // slabs is one stretch of memory. The two kept axes are the columns and the slabs.
    RB_TILES,
    // `boundaries` cut the one reduced axis into groups.
    RB_SEGMENTS,
} rb_regime;

enum { RB_MOST_SLAB_BYTES = 512 }; // in x and in the mask

typedef struct rb_groups {
    rb_regime regime;
    const char *x;
    int x_bytes;
    rb_ordering ordering;
    rb_mask mask;
    bool clears; // whether the kernel writes the mask's zeros where and as it reads x
    // Columns only: the mask is compact [groups, length], and the kernel writes whole groups'
    // zeros. With neither, they are there already.
    bool clears_transposed;
    rb_index index;
    rb_vector boundaries;
    int64_t count, length; // of groups; of a group, or of the whole vector for segments
    // So that few groups still fill the device, `length` is cut into parts. If there is more than
    // one, each leaves its best in `scratch` for a second pass.
    int64_t parts, part_length;
    void *scratch;
    // At least one kept axis, then at least one reduced axis, whose `index` stride counts positions
    // within a group.
    int kept_rank, reduced_rank;
    rb_axis axes[ROWBIN_MAX_RANK + 1];
} rb_groups;

RB_INLINE const rb_axis *rb_reduced_axes(const rb_groups *groups) {
    return groups->axes + groups->kept_rank;
}

RB_INLINE rb_offsets rb_group_start(const rb_groups *groups, int64_t group) {
    return rb_walk(groups->axes, groups->kept_rank, group);
}

RB_INLINE rb_run rb_group_run(const rb_groups *groups, int64_t begin, int64_t end) {
    return rb_run_from(rb_reduced_axes(groups), groups->reduced_rank, begin, end);
}

// One for each part, unless the groups are segments.
RB_INLINE rb_candidate *rb_candidates_of(const rb_groups *groups, int64_t group) {
    return (rb_candidate *)groups->scratch + group * groups->parts;
}

// Writes the index and the 1 of the group at `start`, whose zeros are written.
RB_INLINE void rb_crown(const rb_groups *groups, rb_offsets start, int64_t position) {
    position = position < groups->length ? rb_max(position, -1) : -1; // if the input changed
    rb_store_index(groups->index, start.index, position);
    if (!groups->mask.data || position < 0) {
        return;
    }
    const rb_axis *axes = rb_reduced_axes(groups);
    RB_KEEP_ROLLED
    for (int axis = 0; axis < groups->reduced_rank; axis++) {
        int64_t steps = groups->reduced_rank == 1
                            ? position
                            : position / axes[axis].stride.index % axes[axis].length;
        start.mask += steps * axes[axis].stride.mask;
    }
    rb_put_one(groups->mask, start.mask);
}

RB_INLINE void rb_report_part(const rb_groups *groups, int64_t group, rb_offsets start,
                              int64_t part, rb_candidate best) {
    if (groups->parts > 1) {
        rb_candidates_of(groups, group)[part] = best;
    } else {
        rb_crown(groups, start, best.position);
    }
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

// Whether columns that are cut into parts write their zeros faster than a fill does.
extern const bool rb_clears_long_columns;

// The part length that suits this device, at least 1. It depends on no address.
int64_t rb_is_max_part_length(const rb_device *device, const rb_groups *groups);

// There is at least one group.
rowbin_status rb_find_winners(rb_call *call, const rb_groups *groups);

RB_END_C
