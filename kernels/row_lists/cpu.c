#include "kernels/row_lists/row_lists.h"

enum { GRAIN = 1 << 16 };

static void copy_offsets(void *copy, int64_t begin, int64_t end, int worker) {
    for (int64_t i = begin; i < end; i++) {
        rb_copy_offset(copy, i);
    }
}

rowbin_status rb_copy_offsets(rb_call *call, rb_offset_copy copy) {
    return rb_parallel(call, copy.from.length, GRAIN, copy_offsets, &copy);
}

// Grouping is a counting sort. Each piece of the rows has a cursor of its own for every node.
typedef struct sorting {
    rb_grouping grouping;
    int64_t piece_rows;
    rb_watch *watch;
} sorting;

static int64_t cursors_per_piece(int64_t nodes) { return rb_round_up(nodes, 16); } // cache lines

static int64_t piece_count(const rb_device *device, int64_t rows, int64_t nodes) {
    return rb_pool_workers(device->pool, rows, rb_max(GRAIN, nodes));
}

static uint32_t *cursors_of(const rb_grouping *grouping, int64_t piece) {
    return (uint32_t *)grouping->workspace + piece * cursors_per_piece(grouping->nodes);
}

size_t rb_grouping_workspace_bytes(const rb_device *device, int64_t rows, int64_t nodes) {
    return piece_count(device, rows, nodes) * cursors_per_piece(nodes) * sizeof(int32_t);
}

RB_INLINE void advance_cursors(const sorting *sort, int64_t begin, int64_t end, bool place) {
    const rb_grouping g = sort->grouping;
    uint32_t *cursors = cursors_of(&g, begin / sort->piece_rows);
    for (; begin < end && !rb_is_stopped(sort->watch); begin += GRAIN) {
        for (int64_t row = begin; row < rb_min(begin + GRAIN, end); row++) {
            int64_t node = rb_node_of(&g, row);
            if (node >= 0) {
                uint32_t position = cursors[node]++;
                if (place && position < g.node_ids.length) { // the ids may have changed
                    g.rows[position] = (int32_t)row;
                }
            }
        }
    }
}

static void count_rows(void *job, int64_t begin, int64_t end, int worker) {
    advance_cursors(job, begin, end, false);
}

static void place_rows(void *job, int64_t begin, int64_t end, int worker) {
    advance_cursors(job, begin, end, true);
}

static void turn_counts_into_starts(const rb_grouping *grouping, int64_t pieces) {
    uint32_t position = 0;
    for (int64_t node = 0; node < grouping->nodes; node++) {
        grouping->offsets[node] = position;
        for (int64_t piece = 0; piece < pieces; piece++) {
            uint32_t *cursor = &cursors_of(grouping, piece)[node], count = *cursor;
            *cursor = position;
            position += count;
        }
    }
    grouping->offsets[grouping->nodes] = position;
}

rowbin_status rb_group_rows(rb_call *call, const rb_grouping *grouping) {
    int64_t rows = grouping->node_ids.length;
    int64_t pieces = piece_count(call->device, rows, grouping->nodes);
    sorting sort = {*grouping, rb_max(rb_ceil_div(rows, pieces), 1), &call->watch};
    memset(grouping->workspace, 0,
           rb_grouping_workspace_bytes(call->device, rows, grouping->nodes));
    RB_TRY(rb_parallel(call, rows, sort.piece_rows, count_rows, &sort));
    turn_counts_into_starts(grouping, pieces);
    return rb_parallel(call, rows, sort.piece_rows, place_rows, &sort);
}
