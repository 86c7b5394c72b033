#include "plugin/is_max/plan.h"

#include "kernels/is_max/is_max.h"
#include "kernels/is_max/segments.h"
#include "plugin/is_max/fill.h"
#include "plugin/is_max/layout.h"

enum {
    SHORTEST_RUN = 16,      // of several in a group; shorter ones cost more to find than to read
    LONGEST_TILED = 128,    // longer groups are better shared among threads
    FEW_ELEMENTS = 1 << 16, // for which a second pass costs more than any order of stores
    CACHE_LINE = 64,
};

static rb_axis axis_of(const rb_is_max_request *request, int axis, int64_t index_stride) {
    int64_t mask_stride = request->has_mask ? request->mask.strides[axis] : 0;
    return (rb_axis){request->x.shape[axis], {request->x.strides[axis], mask_stride, index_stride}};
}

// Groups may be taken in any order, so they are taken in memory's.
static rb_offsets list_kept_axes(const rb_is_max_request *request, rb_groups *groups) {
    const rb_view *index = &request->index;
    bool index_has_every_axis = request->has_index && index->rank == request->x.rank;
    int rank = 0;
    groups->count = 1;
    for (int axis = 0; axis < request->x.rank; axis++) {
        if (!request->is_reduced[axis]) {
            int64_t stride =
                request->has_index ? index->strides[index_has_every_axis ? axis : rank] : 0;
            groups->axes[rank++] = axis_of(request, axis, stride);
            groups->count *= request->x.shape[axis];
        }
    }
    rb_offsets first = rb_order_axes(groups->axes, rank);
    groups->kept_rank = rb_merge_axes(groups->axes, rank);
    return first;
}

static void list_reduced_axes(const rb_is_max_request *request, rb_groups *groups) {
    rb_axis *axes = groups->axes + groups->kept_rank;
    int rank = 0;
    groups->length = 1;
    for (int axis = request->x.rank - 1; axis >= 0; axis--) {
        if (request->is_reduced[axis]) {
            axes[rank++] = axis_of(request, axis, groups->length);
            groups->length *= request->x.shape[axis];
        }
    }
    groups->reduced_rank = rb_merge_axes(axes, groups->length > 0 ? rank : 0);
}

static bool steps_by(const rb_groups *groups, rb_axis axis, int64_t stride) {
    return axis.length == 1 ||
           (axis.stride.x == stride && (groups->mask.bytes == 0 || axis.stride.mask == stride));
}

// If the groups suit tiles, gives them the two kept axes that tiles have.
static bool arrange_as_tiles(rb_groups *groups) {
    if (groups->kept_rank > 2 || groups->reduced_rank > 1 || groups->length > LONGEST_TILED) {
        return false;
    }
    rb_axis slabs = groups->axes[groups->kept_rank - 1], reduced = *rb_reduced_axes(groups);
    rb_axis columns = groups->kept_rank == 2 ? groups->axes[0] : (rb_axis){.length = 1};
    int64_t slab = columns.length * reduced.length;
    bool suits = slab * rb_max(groups->x_bytes, groups->mask.bytes) <= RB_MOST_SLAB_BYTES &&
                 steps_by(groups, columns, 1) && steps_by(groups, reduced, columns.length) &&
                 steps_by(groups, slabs, slab);
    if (suits) {
        groups->kept_rank = 2;
        groups->axes[0] = columns;
        groups->axes[1] = slabs;
        groups->axes[2] = reduced;
    }
    return suits;
}

// The groups suit rows if a reduced axis is long enough and tighter than every kept one. If so,
// this puts the tightest such first.
static bool arrange_as_rows(rb_groups *groups) {
    rb_axis *axes = groups->axes + groups->kept_rank, *tightest = NULL;
    for (int axis = 0; axis < groups->reduced_rank; axis++) {
        bool long_enough = groups->reduced_rank == 1 || axes[axis].length >= SHORTEST_RUN;
        if (long_enough &&
            rb_spacing(axes[axis]) <= rb_spacing(tightest ? *tightest : groups->axes[0])) {
            tightest = &axes[axis];
        }
    }
    if (tightest) {
        rb_axis run = *tightest;
        *tightest = axes[0];
        axes[0] = run;
    }
    return tightest;
}

static rb_regime choose_regime(rb_groups *groups) {
    if (groups->length == 0) {
        return RB_ROWS;
    }
    return arrange_as_tiles(groups) ? RB_TILES : arrange_as_rows(groups) ? RB_ROWS : RB_COLUMNS;
}

// A kernel writes zeros in the order that it reads.
static bool clears_efficiently(const rb_groups *groups) {
    if (groups->regime == RB_COLUMNS && groups->parts > 1 && !rb_clears_long_columns) {
        return false;
    }
    rb_axis along = groups->regime == RB_COLUMNS ? groups->axes[0] : *rb_reduced_axes(groups);
    return groups->regime == RB_TILES ||
           (along.stride.mask == 1 && along.length * groups->mask.bytes >= CACHE_LINE);
}

// Short groups have many 1s, which are cheap only while their zeros are in the cache.
static bool mask_suits_transposing(const rb_groups *groups) {
    bool suits = groups->regime == RB_COLUMNS && groups->reduced_rank == 1 && groups->parts == 1 &&
                 groups->length <= LONGEST_TILED && rb_reduced_axes(groups)->stride.mask == 1;
    int64_t step = groups->length;
    for (int axis = 0; suits && axis < groups->kept_rank; axis++) {
        suits = groups->axes[axis].stride.mask == step;
        step *= groups->axes[axis].length;
    }
    return suits;
}

// Otherwise a fill goes first, which in place would wipe the input.
static bool kernel_should_clear(const rb_is_max_request *request, const rb_groups *groups) {
    return clears_efficiently(groups) || request->x.count <= FEW_ELEMENTS ||
           request->mask.data == request->x.data;
}

static char *address(const rb_view *view, int64_t offset) {
    return view->data && view->count > 0 ? view->data + offset * rb_dtype_bytes(view->dtype) : NULL;
}

static void attach_arrays(const rb_is_max_request *request, rb_offsets first, rb_groups *groups) {
    groups->x = address(&request->x, first.x);
    groups->x_bytes = rb_dtype_bytes(request->x.dtype);
    groups->ordering = rb_ordering_of(request->x.dtype);
    if (request->has_mask) {
        groups->mask = rb_mask_of(&request->mask);
        groups->mask.data = address(&request->mask, first.mask);
    }
    if (request->has_index) {
        groups->index.data = address(&request->index, first.index);
        groups->index.bytes = rb_dtype_bytes(request->index.dtype);
    }
}

static void list_segments(const rb_is_max_request *request, rb_groups *groups) {
    groups->boundaries = request->offsets;
    groups->count = request->offsets.length - 1;
    groups->axes[0] =
        (rb_axis){groups->count, {.index = request->has_index ? request->index.strides[0] : 0}};
}

void rb_plan_groups(const rb_device *device, const rb_is_max_request *request, rb_groups *groups) {
    *groups = (rb_groups){0};
    attach_arrays(request, list_kept_axes(request, groups), groups);
    list_reduced_axes(request, groups);
    if (request->has_offsets) {
        list_segments(request, groups);
    }
    if (groups->count == 0) {
        return;
    }
    groups->regime = request->has_offsets ? RB_SEGMENTS : choose_regime(groups);
    groups->part_length = rb_is_max_part_length(device, groups);
    groups->parts = rb_max(rb_ceil_div(groups->length, groups->part_length), 1);
    groups->clears = groups->mask.data && kernel_should_clear(request, groups);
    groups->clears_transposed = !groups->clears && mask_suits_transposing(groups);
}

size_t rb_groups_scratch_bytes(const rb_groups *groups) {
    if (groups->parts <= 1) {
        return 0;
    }
    return groups->regime == RB_SEGMENTS ? groups->parts * sizeof(rb_relay)
                                         : groups->parts * groups->count * sizeof(rb_candidate);
}
