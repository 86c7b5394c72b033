// A thread takes a block of rows through all the trees, one tree at a time.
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

// Goes down a level at a time, so that the rows' loads overlap.
static void route_unpacked(const rb_prediction *p, int64_t tree, int64_t first_row, int rows,
                           int32_t *restrict leaves) {
    const int32_t nodes = (int32_t)p->stack.nodes;
    int32_t walking[RB_TILE_ROWS];
    for (int row = 0; row < rows; row++) {
        walking[row] = row;
        leaves[row] = -nodes; // as for every place, the number of nodes less
    }
    for (int count = nodes > 0 ? rows : 0, kept = 0; count > 0; count = kept, kept = 0) {
        for (int i = 0; i < count; i++) {
            const int32_t row = walking[i];
            int64_t place =
                rb_step_down(&p->stack, &p->bins, tree, leaves[row] + nodes, first_row + row);
            leaves[row] = (int32_t)(place - nodes);
            walking[kept] = row;
            kept += place < nodes;
        }
    }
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
    for (int64_t tree = 0; tree < p->stack.trees; tree++) {
        if (tree % 64 == 63 && rb_is_stopped(job->watch)) {
            return;
        }
        if (tile) {
            job->route_tile(rb_packed_tree(p->packed, &p->stack, tree), (int)p->stack.nodes,
                            (const rb_tile_column *)tile, rows, leaves);
        } else {
            route_unpacked(p, tree, first_row, rows, leaves);
        }
        deliver(p, tree, first_row, rows, leaves);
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
