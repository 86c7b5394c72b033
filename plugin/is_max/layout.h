// Ordering and merging axes, so that kernels see the longest runs that a layout has.
#pragma once

#include "kernels/is_max/axes.h"

// Turns round the axes that run backwards in x, then puts the tightest first. Returns the offsets
// of the element that the walk now starts from.
rb_offsets rb_order_axes(rb_axis *axes, int rank);

// How far apart an axis puts x's elements. A broadcast axis counts as the widest.
int64_t rb_spacing(rb_axis axis);

// Drops axes of length 1, and merges neighbours that step through all three arrays as one axis
// would. The walk stays the same. Returns the new rank, which is at least 1.
int rb_merge_axes(rb_axis *axes, int rank);
