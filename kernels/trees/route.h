// Splits and trees as kernels take them, and the one rule that routes a row.
#pragma once

#include "kernels/arrays/inline.h"

// A caller's array of rank 1 or 2, to read or to write. Strides are in elements.
typedef struct rb_table {
    void *data;
    int64_t row_stride, column_stride;
} rb_table;

#define RB_AT(type, table, row, column)                                                            \
    (((type *)(table).data)[(row) * (table).row_stride + (column) * (table).column_stride])

// What routing needs of some splits: int32 [nodes], [nodes] and [nodes, width].
typedef struct rb_routes {
    rb_table feature, threshold, left_bins;
    int64_t width;
} rb_routes;

// One split's test of a bin.
typedef struct rb_route {
    int32_t threshold;
    const int32_t *left_bins;
    int64_t width, stride;
} rb_route;

// A bin of -1, which an absent entry may have, goes right.
RB_INLINE bool rb_goes_left(rb_route route, int32_t bin) {
    bool goes_left = bin <= route.threshold;
    for (int64_t i = 0; i < route.width; i++) {
        goes_left |= route.left_bins[i * route.stride] == bin;
    }
    return goes_left && bin >= 0;
}
