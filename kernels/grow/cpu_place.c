// Each row's leaf. A leaf's list names the rows that grew the tree, so only the others walk it.
#include "kernels/grow/harvest.h"

enum { TASK_ROWS = 1 << 15, BLOCK_ROWS = 256 };

// For each row, ~leaf, or else the node that it has yet to pass. The values are no longer needed,
// and make room.
static int32_t *places_of(const rb_growth *g) { return (int32_t *)g->values; }

static void start_at_top(void *g, int64_t begin, int64_t end, int worker) {
    int32_t *places = places_of(g);
    const int32_t top = rb_top(g);
    for (int64_t row = begin; row < end; row++) {
        places[row] = top;
    }
}

// The items are positions in the lists. A leaf that was opened on a guess has left its rows to the
// buds below it.
static void read_lists(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth *g = growth;
    int32_t *places = places_of(g);
    for (const rb_bud *bud = g->buds; bud < g->buds + g->progress->buds; bud++) {
        const int64_t start = rb_max(begin - bud->begin, 0);
        const int64_t stop = bud->children ? 0 : rb_min(end - bud->begin, bud->count);
        const rb_bud *in_tree = bud;
        while (start < stop && in_tree->leaf < 0) {
            in_tree = &g->buds[in_tree->parent];
        }
        const int32_t *rows = g->lists + rb_list_start(g, bud), place = ~in_tree->leaf;
        for (int64_t i = start; i < stop; i++) {
            __atomic_store_n(&places[rows[i]], place, __ATOMIC_RELAXED); // a row may be repeated
        }
    }
}

// A block's rows go down together, so that none waits for its own last step.
RB_INLINE void walk_block(const rb_growth *g, rb_row_wise bins, int64_t first, int count) {
    int32_t *places = places_of(g) + first, moving[BLOCK_ROWS] = {0};
    int active = 0;
    for (int i = 0; i < count; i++) {
        moving[active] = i;
        active += places[i] >= 0;
    }
    for (int still = 0; active > 0; active = still, still = 0) {
        for (int j = 0; j < active; j++) {
            const int32_t i = moving[j], next = rb_follow_branch(g, &bins, places[i], first + i);
            places[i] = next;
            moving[still] = i;
            still += next >= 0;
        }
    }
}

static void walk_tree(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth g = *(const rb_growth *)growth;
    rb_row_wise bytes = g.histogram.bins; // whose layout the compiler knows
    bytes.value_bytes = 1;
    for (; begin < end; begin += BLOCK_ROWS) {
        const int count = (int)rb_min(BLOCK_ROWS, end - begin);
        if (g.columns && g.histogram.bins.value_bytes == 1) {
            walk_block(&g, bytes, begin, count);
        } else {
            walk_block(&g, g.histogram.bins, begin, count);
        }
    }
}

RB_INLINE void write_places(rb_growth g, int outputs, int64_t begin, int64_t end) {
    g.channels.outputs = outputs;
    for (int64_t row = begin; row < end; row++) {
        rb_place_row(&g, row, ~places_of(&g)[row]);
    }
}

static void place_rows(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth *g = growth;
    if (g->channels.outputs == 1) {
        write_places(*g, 1, begin, end);
    } else {
        write_places(*g, g->channels.outputs, begin, end);
    }
}

rowbin_status rb_place_rows(rb_call *call, const rb_growth *g) {
    const int64_t rows = g->histogram.bins.rows;
    const bool walks = g->rows.data || g->rows.length < rows;
    RB_TRY(walks ? rb_parallel(call, rows, TASK_ROWS, start_at_top, (void *)g) : ROWBIN_OK);
    RB_TRY(rb_parallel(call, g->rows.length, TASK_ROWS, read_lists, (void *)g));
    RB_TRY(walks ? rb_parallel(call, rows, TASK_ROWS / 8, walk_tree, (void *)g) : ROWBIN_OK);
    return rb_parallel(call, rows, rb_ceil_div(TASK_ROWS, g->channels.outputs), place_rows,
                       (void *)g);
}
