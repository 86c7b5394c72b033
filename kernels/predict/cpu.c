// A thread takes a block of rows through all the trees: one at a time, or several if the rows are
// few.
#include "kernels/predict/cpu.h"

enum { MOST_TILE_FEATURES = 1024, ENTRIES_PER_TASK = 1 << 16, WALKS_PER_TASK = 1 << 14 };

typedef struct predicting {
    const rb_prediction *prediction;
    rb_tile_router *route_tile;
    rb_watch *watch;
} predicting;

static int64_t rows_per_task(const rb_prediction *p) {
    return rb_round_up(rb_ceil_div(WALKS_PER_TASK, p->stack.trees + 1), RB_TILE_ROWS);
}

int64_t rb_most_tile_features(const rb_device *device) { return MOST_TILE_FEATURES; }

size_t rb_tile_workspace_bytes(const rb_device *device, const rb_prediction *p) {
    int workers = rb_pool_workers(device->pool, p->bins.rows, rows_per_task(p));
    return workers * p->bins.features * sizeof(rb_tile_column);
}

static void pack_trees(void *job, int64_t begin, int64_t end, int worker) {
    const rb_prediction p = *(const rb_prediction *)job;
    for (int64_t tree = begin; tree < end; tree++) {
        for (int64_t place = 0; place < rb_place_count(&p.stack); place++) {
            rb_pack_place(&p.stack, &p.bins, p.packed, tree, place);
        }
    }
}

static void fill_tile(rb_row_wise bins, int64_t first_row, int rows, rb_tile_column *tile) {
    if (rows < RB_TILE_ROWS) {
        memset(tile, 0, bins.features * sizeof *tile);
    }
    for (int row = 0; row < rows && bins.row_ptr; row++) {
        rb_range rest = rb_row_span(&bins, first_row + row);
        for (int64_t feature = 0; feature < bins.features; feature++) {
            tile[feature][row] = (uint8_t)rb_next_bin(&bins, &rest, feature);
        }
    }
    for (int64_t feature = 0; feature < bins.features && !bins.row_ptr; feature++) {
        const uint8_t *column = (const uint8_t *)bins.values + first_row * bins.features + feature;
        for (int row = 0; row < rows; row++) {
            tile[feature][row] = column[row * bins.features];
        }
    }
}

typedef struct walk {
    int32_t tree, row; // from the first of each
} walk;

// Goes down a level at a time, so that the walks' loads overlap. `leaves` is [trees, rows].
RB_INLINE void walk_down(rb_stack stack, rb_row_wise bins, rb_range trees, int64_t first_row,
                         int rows, int32_t *restrict leaves) {
    const int32_t nodes = (int32_t)stack.nodes;
    walk walks[RB_TILE_ROWS];
    int count = 0;
    for (int32_t tree = 0; tree < trees.end - trees.begin; tree++) {
        for (int32_t row = 0; row < rows; row++, count++) {
            walks[count] = (walk){tree, row};
            leaves[count] = -nodes; // as for every place, the number of nodes less
        }
    }
    for (int kept = 0; nodes > 0 && count > 0; count = kept, kept = 0) {
        for (int i = 0; i < count; i++) {
            const walk w = walks[i];
            int32_t *leaf = &leaves[w.tree * rows + w.row];
            const int64_t place =
                rb_step_down(&stack, &bins, trees.begin + w.tree, *leaf + nodes, first_row + w.row);
            *leaf = (int32_t)(place - nodes);
            walks[kept] = w;
            kept += place < nodes;
        }
    }
}

// Dense bytes and splits of numbers, as most are, get a loop with no branches.
static void route_unpacked(const rb_prediction *p, rb_range trees, int64_t first_row, int rows,
                           int32_t *leaves) {
    rb_stack stack = p->stack;
    rb_row_wise bins = p->bins;
    if (bins.row_ptr || bins.value_bytes != 1 || stack.width != 1) {
        walk_down(stack, bins, trees, first_row, rows, leaves);
        return;
    }
    bins.row_ptr = NULL;
    stack.width = bins.value_bytes = 1;
    walk_down(stack, bins, trees, first_row, rows, leaves);
}

static void clear_sums(const rb_prediction *p, int64_t first_row, int rows) {
    for (int64_t column = 0; column < p->classes * p->outputs; column++) {
        for (int row = 0; row < rows; row++) {
            RB_AT(double, p->out, first_row + row, column) = 0;
        }
    }
}

static void deliver(const rb_prediction *p, int64_t tree, int64_t first_row, int rows,
                    const int32_t *leaves) {
    const rb_table out = p->out;
    if (p->wants_leaves) {
        for (int row = 0; row < rows; row++) {
            RB_AT(int32_t, out, first_row + row, tree) = leaves[row];
        }
        return;
    }
    const rb_stacked value = p->value;
    const int64_t class = p->classes > 1 ? tree % p->classes : 0;
    for (int64_t k = 0; k < p->outputs; k++) {
#pragma GCC unroll 4
        for (int row = 0; row < rows; row++) {
            RB_AT(double, out, first_row + row, class + k) +=
                RB_OF_TREE(double, value, tree, leaves[row], k);
        }
    }
}

static void predict_block(const predicting *job, int64_t first_row, int rows, int worker) {
    const rb_prediction *p = job->prediction;
    rb_tile_column *tile = NULL;
    if (p->packed.places) {
        tile = (rb_tile_column *)p->workspace + worker * p->bins.features;
        fill_tile(p->bins, first_row, rows, tile);
    }
    if (!p->wants_leaves && !p->adds) {
        clear_sums(p, first_row, rows);
    }
    int32_t leaves[RB_TILE_ROWS];
    const int at_once = tile ? 1 : RB_TILE_ROWS / rows;
    for (int64_t first = 0, turn = 1; first < p->stack.trees; first += at_once, turn++) {
        if (turn % 64 == 0 && rb_is_stopped(job->watch)) {
            return;
        }
        const rb_range trees = {first, rb_min(first + at_once, p->stack.trees)};
        if (tile) {
            job->route_tile(rb_packed_tree(p->packed, &p->stack, first), (int)p->stack.nodes,
                            (const rb_tile_column *)tile, rows, leaves);
        } else {
            route_unpacked(p, trees, first_row, rows, leaves);
        }
        for (int64_t tree = first; tree < trees.end; tree++) {
            deliver(p, tree, first_row, rows, leaves + (tree - first) * rows);
        }
    }
}

static void predict_rows(void *job, int64_t begin, int64_t end, int worker) {
    for (; begin < end; begin += RB_TILE_ROWS) {
        predict_block(job, begin, (int)rb_min(end - begin, RB_TILE_ROWS), worker);
    }
}

rowbin_status rb_predict(rb_call *call, const rb_prediction *p) {
    if (rb_fault_is_noted(p->fault)) {
        return ROWBIN_OK;
    }
    if (p->packed.places) {
        int64_t entries = rb_place_count(&p->stack) * rb_entries_per_node(&p->stack);
        RB_TRY(rb_parallel(call, p->stack.trees, rb_ceil_div(ENTRIES_PER_TASK, entries), pack_trees,
                           (void *)p));
    }
    if (p->adds) {
        rb_stop_watching(call);
    }
    predicting job = {p, RB_PICK_ISA(call, rb_route_tile), &call->watch};
    return rb_parallel(call, p->bins.rows, rows_per_task(p), predict_rows, &job);
}
