#include "plugin/is_max/layout.h"

int64_t rb_spacing(rb_axis axis) { return axis.stride.x ? rb_abs(axis.stride.x) : INT64_MAX; }

rb_offsets rb_order_axes(rb_axis *axes, int rank) {
    rb_offsets first = {0};
    for (int i = 0; i < rank; i++) {
        rb_axis axis = axes[i];
        if (axis.stride.x < 0) {
            first = rb_advance(first, axis.stride, axis.length - 1);
            axis.stride = rb_advance((rb_offsets){0}, axis.stride, -1);
        }
        int place = i;
        for (; place > 0 && rb_spacing(axes[place - 1]) > rb_spacing(axis); place--) {
            axes[place] = axes[place - 1];
        }
        axes[place] = axis;
    }
    return first;
}

static bool continues(rb_axis fast, rb_axis slow) {
    rb_offsets next = rb_advance((rb_offsets){0}, fast.stride, fast.length);
    return next.x == slow.stride.x && next.mask == slow.stride.mask &&
           next.index == slow.stride.index;
}

int rb_merge_axes(rb_axis *axes, int rank) {
    int merged = 0;
    for (int i = 0; i < rank; i++) {
        if (merged > 0 && continues(axes[merged - 1], axes[i])) {
            axes[merged - 1].length *= axes[i].length;
        } else if (axes[i].length != 1) {
            axes[merged++] = axes[i];
        }
    }
    if (merged == 0) {
        axes[merged++] = (rb_axis){.length = 1};
    }
    return merged;
}
