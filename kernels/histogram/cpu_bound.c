// What a histogram may need before it can add: a bound, and a row list made from node ids.
#include "kernels/histogram/histogram.h"

enum { GRAIN = 1 << 16, CACHED_VALUES = 4096 };

typedef struct bound_search {
    rb_matrix values;
    rb_fault *fault;
    uint32_t largest[ROWBIN_MAX_CHANNELS];
} bound_search;

static void raise_to(uint32_t *shared, uint32_t value) {
    uint32_t seen = __atomic_load_n(shared, __ATOMIC_RELAXED);
    while (value > seen && !__atomic_compare_exchange_n(shared, &seen, value, true,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

// A channel at a time, over few enough rows that the next channel finds them in the cache.
static void search_rows(void *job, int64_t begin, int64_t end, int worker) {
    bound_search *search = job;
    const rb_matrix values = search->values;
    const int64_t step = CACHED_VALUES / values.columns;
    for (; begin < end; begin += step) {
        for (int64_t channel = 0; channel < values.columns; channel++) {
            uint32_t largest = 0;
            for (int64_t row = begin; row < rb_min(begin + step, end); row++) {
                uint32_t bits = rb_magnitude_bits(values, row, channel, search->fault);
                largest = bits > largest ? bits : largest;
            }
            raise_to(&search->largest[channel], largest);
        }
    }
}

rowbin_status rb_find_bound(rb_call *call, rb_matrix values, float *bound, int64_t stride,
                            rb_fault *fault) {
    bound_search search = {.values = values, .fault = fault};
    RB_TRY(rb_parallel(call, values.rows, GRAIN / values.columns, search_rows, &search));
    for (int64_t channel = 0; channel < values.columns; channel++) {
        bound[channel * stride] = rb_float_from_bits(search.largest[channel]);
    }
    return ROWBIN_OK;
}

// Grouping is a counting sort. Each piece of the rows has a cursor of its own for every node.
typedef struct sorting {
    rb_grouping grouping;
    int64_t piece_rows;
} sorting;

static int64_t cursors_per_piece(int64_t nodes) { return rb_round_up(nodes, 16); } // cache lines

static int64_t piece_count(const rb_device *device, int64_t rows, int64_t nodes) {
    return rb_pool_workers(device->pool, rows, rb_max(GRAIN, nodes));
}

static int32_t *cursors_of(const rb_grouping *grouping, int64_t piece) {
    return (int32_t *)grouping->workspace + piece * cursors_per_piece(grouping->nodes);
}

size_t rb_grouping_workspace_bytes(const rb_device *device, int64_t rows, int64_t nodes) {
    return piece_count(device, rows, nodes) * cursors_per_piece(nodes) * sizeof(int32_t);
}

RB_INLINE void advance_cursors(const sorting *sort, int64_t begin, int64_t end, bool place) {
    const rb_grouping g = sort->grouping;
    int32_t *cursors = cursors_of(&g, begin / sort->piece_rows);
    for (int64_t row = begin; row < end; row++) {
        int64_t node = rb_node_of(g.node_ids, row, g.nodes, g.fault);
        if (node >= 0) {
            int32_t position = cursors[node]++;
            if (place) {
                g.rows[position] = (int32_t)row;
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
    int32_t position = 0;
    for (int64_t node = 0; node < grouping->nodes; node++) {
        grouping->offsets[node] = position;
        for (int64_t piece = 0; piece < pieces; piece++) {
            int32_t *cursor = &cursors_of(grouping, piece)[node], count = *cursor;
            *cursor = position;
            position += count;
        }
    }
    grouping->offsets[grouping->nodes] = position;
}

rowbin_status rb_group_rows(rb_call *call, const rb_grouping *grouping) {
    int64_t rows = grouping->node_ids.length;
    int64_t pieces = piece_count(call->device, rows, grouping->nodes);
    sorting sort = {*grouping, rb_max(rb_ceil_div(rows, pieces), 1)};
    memset(grouping->workspace, 0,
           rb_grouping_workspace_bytes(call->device, rows, grouping->nodes));
    RB_TRY(rb_parallel(call, rows, sort.piece_rows, count_rows, &sort));
    turn_counts_into_starts(grouping, pieces);
    return rb_parallel(call, rows, sort.piece_rows, place_rows, &sort);
}
