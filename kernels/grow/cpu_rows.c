// The steps of growing that visit rows.
#include "kernels/grow/harvest.h"
#include "kernels/grow/round.h"

enum { TASK_VALUES = 1 << 16, TASK_TILES = 4, ROWS_AHEAD = 32, BLOCK_ROWS = 256 };

static int64_t rows_per_task(const rb_growth *g) { return TASK_VALUES / g->histogram.channels; }

static void pack_rows(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth g = *(const rb_growth *)growth;
    for (int64_t row = begin; row < end; row++) {
        if (g.channels.outputs == 1) {
            rb_pack_row(&g, (rb_channels){1, 1, false}, row);
        } else {
            rb_pack_row(&g, g.channels, row);
        }
    }
}

static void admit_features(void *g, int64_t begin, int64_t end, int worker) {
    for (int64_t feature = begin; feature < end; feature++) {
        rb_admit_feature(g, feature);
    }
}

rowbin_status rb_pack_gradients(rb_call *call, const rb_growth *g) {
    RB_TRY(rb_parallel(call, g->splitter.features, TASK_VALUES, admit_features, (void *)g));
    return rb_parallel(call, g->gradients.rows, rows_per_task(g), pack_rows, (void *)g);
}

static void list_rows(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth g = *(const rb_growth *)growth;
    for (int64_t position = begin; position < end; position++) {
        rb_list_row(&g, position);
    }
    for (int channel = 0; channel < g.histogram.channels; channel++) {
        const rb_scale scale = rb_scale_of(&g.histogram, channel);
        rb_sum sum = 0;
        for (int64_t position = begin; position < end; position++) {
            sum += rb_root_addend(&g, scale, position);
        }
        __atomic_fetch_add(&g.root[channel], sum, __ATOMIC_RELAXED);
    }
}

rowbin_status rb_list_root(rb_call *call, const rb_growth *g) {
    rb_count_root(g);
    return rb_parallel(call, g->rows.length, rows_per_task(g), list_rows, (void *)g);
}

// Bins whose layout the compiler knows to be dense with 8-bit ids, as most are.
RB_INLINE rb_row_wise as_bytes(rb_row_wise bins) {
    bins.row_ptr = NULL;
    bins.value_bytes = 1;
    return bins;
}

static bool are_bytes(const rb_row_wise *bins) { return !bins->row_ptr && bins->value_bytes == 1; }

// Each row is written to both ends of `sorted`, and only one end moves on, so nothing branches.
RB_INLINE int32_t sort_tile(rb_row_wise bins, rb_tile tile, const bool *goes_left,
                            int32_t *sorted) {
    int32_t left = 0;
    for (int32_t i = 0; i < tile.count; i++) {
        const int32_t row = tile.rows[i], bin = rb_bin_of(&bins, row, tile.feature);
        if (!bins.row_ptr && i + ROWS_AHEAD < tile.count) {
            __builtin_prefetch((const char *)bins.values +
                               (tile.rows[i + ROWS_AHEAD] * bins.features + tile.feature) *
                                   bins.value_bytes);
        }
        sorted[left] = sorted[RB_TILE_ROWS + i - left] = row;
        left += goes_left ? goes_left[bin] : rb_goes_left(tile.route, bin);
    }
    return left;
}

static void send_tiles(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth *g = growth;
    const rb_row_wise *bins = &g->histogram.bins;
    int32_t sorted[2 * RB_TILE_ROWS];
    for (int64_t number = begin; number < end; number++) {
        const rb_tile tile = rb_tile_at(g, number);
        bool goes_left[256];
        const bool has_table = are_bytes(bins) && tile.count > (int)sizeof goes_left;
        for (int bin = 0; has_table && bin < (int)sizeof goes_left; bin++) {
            goes_left[bin] = rb_goes_left(tile.route, bin);
        }
        const int32_t left = has_table ? sort_tile(as_bytes(*bins), tile, goes_left, sorted)
                                       : sort_tile(*bins, tile, NULL, sorted);
        const int32_t right = tile.count - left;
        memcpy(tile.start + __atomic_fetch_add(tile.sent_left, left, __ATOMIC_RELAXED), sorted,
               left * sizeof *sorted);
        memcpy(tile.end - __atomic_add_fetch(tile.sent_right, right, __ATOMIC_RELAXED),
               sorted + RB_TILE_ROWS, right * sizeof *sorted);
    }
}

rowbin_status rb_send_rows(rb_call *call, const rb_growth *g, int64_t openings) {
    return rb_parallel(call, g->tile_starts[g->progress->openings], TASK_TILES, send_tiles,
                       (void *)g);
}

// A block's rows go down together, so that none waits for its own last step.
RB_INLINE void place_block(const rb_growth *g, rb_row_wise bins, int64_t first, int count) {
    int32_t places[BLOCK_ROWS], moving[BLOCK_ROWS];
    for (int i = 0; i < count; i++) {
        places[i] = rb_top(g);
        moving[i] = i;
    }
    for (int active = rb_top(g) == 0 ? count : 0, still = 0; active > 0;
         active = still, still = 0) {
        for (int j = 0; j < active; j++) {
            const int32_t i = moving[j], next = rb_follow_branch(g, &bins, places[i], first + i);
            places[i] = next;
            moving[still] = i;
            still += next >= 0;
        }
    }
    for (int i = 0; i < count; i++) {
        rb_place_row(g, first + i, ~places[i]);
    }
}

static void place_rows(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth g = *(const rb_growth *)growth;
    for (; begin < end; begin += BLOCK_ROWS) {
        const int count = (int)rb_min(BLOCK_ROWS, end - begin);
        if (are_bytes(&g.histogram.bins)) {
            place_block(&g, as_bytes(g.histogram.bins), begin, count);
        } else {
            place_block(&g, g.histogram.bins, begin, count);
        }
    }
}

rowbin_status rb_place_rows(rb_call *call, const rb_growth *g) {
    return rb_parallel(call, g->histogram.bins.rows, 1 << 13, place_rows, (void *)g);
}
