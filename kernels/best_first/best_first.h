// A stable sort of each segment, best first. Short runs are ordered by counting who beats whom, and
// then merged two by two, from one side of the scratch to the other.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/call.h"
#include "kernels/is_max/winner.h"

typedef struct rb_sort_side {
    int64_t *keys; // [rows]
    int32_t *rows; // [rows]
} rb_sort_side;

typedef struct rb_segment_sort {
    rb_vector x, offsets;
    rb_ordering ordering;
    int64_t segments; // 0 only if there are no rows
    // Scratch. `starts` runs from 0 to the rows and never falls, whatever `offsets` holds.
    int32_t *starts;       // [segments + 1]
    int32_t *longest;      // one word: the most rows in a segment
    rb_sort_side sides[2]; // the result is sides[0].rows
    void *workspace;
} rb_segment_sort;

// For `starts`, before they are made to rise.
RB_INLINE int32_t rb_clamped_start(const rb_segment_sort *sort, int64_t segment) {
    const int64_t rows = sort->x.length, given = rb_index_once(sort->offsets, segment);
    return (int32_t)(segment == 0                ? 0
                     : segment == sort->segments ? rows
                                                 : rb_clamp(given, 0, rows));
}

RB_INLINE rb_range rb_rows_of(const rb_segment_sort *sort, int64_t segment) {
    rb_range rows = {sort->starts[segment], sort->starts[segment + 1]};
    return rows;
}

// For a row that exists.
RB_INLINE int64_t rb_segment_holding(const rb_segment_sort *sort, int64_t row) {
    int64_t first = 0;
    for (int64_t count = sort->segments; count > 1; count -= count / 2) {
        first += sort->starts[first + count / 2] <= row ? count / 2 : 0;
    }
    return first;
}

RB_INLINE int64_t rb_sort_key(const rb_segment_sort *sort, int64_t row) {
    const int bytes = rb_dtype_bytes(sort->x.dtype);
    const uint64_t bits = rb_load_bits(sort->x.data, bytes, row * sort->x.stride);
    return (int64_t)rb_key(bits << (64 - 8 * bytes), sort->ordering);
}

// Where the order is wanted: as one column, or if `is_top` with a row for each segment.
typedef struct rb_positions {
    rb_matrix out;
    bool is_top;
} rb_positions;

RB_INLINE void rb_put_position(const rb_segment_sort *sort, const rb_positions *to, int64_t i) {
    int64_t row = i, column = 0, place = i, end = i + 1;
    if (to->is_top) {
        row = i / to->out.columns;
        column = i % to->out.columns;
        place = sort->starts[row] + column;
        end = sort->starts[row + 1];
    }
    const rb_index out = {(char *)to->out.data, rb_dtype_bytes(to->out.dtype)};
    rb_store_index(out, rb_matrix_offset(to->out, row, column),
                   place < end ? sort->sides[0].rows[place] : -1);
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

size_t rb_segment_sort_workspace_bytes(int64_t rows, int64_t segments);
rowbin_status rb_sort_segments(rb_call *call, const rb_segment_sort *sort);
rowbin_status rb_put_positions(rb_call *call, const rb_segment_sort *sort, rb_positions to);

RB_END_C
