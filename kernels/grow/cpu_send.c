// Sending an opened bud's rows to its children. A tile is sorted aside, and then takes its places.
#include "kernels/grow/cpu.h"

enum { TILE_ROWS = 4096, TASK_TILES = 2, ROWS_AHEAD = 48, BLOCK_ROWS = 16 };

// For each opening, how many tiles those before it have.
size_t rb_routing_bytes(const rb_growth *g) { return g->room.openings * sizeof(int32_t); }

// Some of an opened bud's rows. They go to the same stretch of the other list: the left ones from
// its start and the right ones from its end, in whatever order the tiles come. Sums do not depend
// on it.
typedef struct rb_tile {
    const int32_t *rows;
    int32_t count;
    int32_t feature;
    rb_route route;
    int32_t *start, *end; // of that stretch
    rb_sum *sent_left, *sent_right;
} rb_tile;

static rb_tile tile_of(const rb_growth *g, int32_t i, int64_t first) {
    const rb_bud *bud = &g->buds[g->openings[i].bud];
    int32_t *start = g->lists + (bud->depth + 1) % 2 * g->rows.length + bud->begin;
    return (rb_tile){g->lists + rb_list_start(g, bud) + first,
                     (int32_t)rb_min(TILE_ROWS, bud->count - first),
                     bud->feature,
                     {bud->threshold, rb_left_bins_of(g, g->openings[i].bud), bud->listed, 1},
                     start,
                     start + bud->count,
                     g->sent + i,
                     g->sent + g->room.openings + i};
}

// The left rows from the start, and the right ones from the middle.
typedef struct sorted_tile {
    int32_t rows[2 * TILE_ROWS];
} sorted_tile;

// The row is written to both sides, and only one moves on, so nothing branches.
RB_INLINE void sort_row(sorted_tile *sorted, int64_t i, int32_t row, bool goes_left,
                        int64_t *left) {
    sorted->rows[*left] = sorted->rows[TILE_ROWS + i - *left] = row;
    *left += goes_left;
}

// A column of 8-bit ids, as most are: a table answers for any kind of split.
static int64_t sort_by_bytes(const uint8_t *column, rb_tile tile, sorted_tile *sorted) {
    bool goes_left[UINT8_MAX + 1] = {false};
    memset(goes_left, true, rb_min(tile.route.threshold + 1, sizeof goes_left));
    for (int64_t i = 0; i < tile.route.width; i++) {
        goes_left[(uint8_t)tile.route.left_bins[i]] = true;
    }
    int64_t left = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < tile.count; i++) {
        sort_row(sorted, i, tile.rows[i], goes_left[column[tile.rows[i]]], &left);
    }
    return left;
}

// Any other dense bins, by feature or by row. `stride` is in ids.
RB_INLINE int64_t sort_by_ids(const char *ids, int value_bytes, int64_t stride, rb_tile tile,
                              sorted_tile *sorted) {
    int64_t left = 0;
    for (int64_t i = 0; i < tile.count; i++) {
        __builtin_prefetch(ids + tile.rows[rb_min(i + ROWS_AHEAD, tile.count - 1)] * stride *
                                     value_bytes);
        const int32_t bin = (int32_t)rb_load_bits(ids, value_bytes, tile.rows[i] * stride);
        sort_row(sorted, i, tile.rows[i], rb_goes_left(tile.route, bin), &left);
    }
    return left;
}

// Sparse rows are bisected a block at a time, in step, so that no search waits for its own loads
// and all end together. Nothing branches on an entry.
RB_INLINE int64_t sort_by_search(rb_row_wise bins, int value_bytes, rb_tile tile,
                                 sorted_tile *sorted) {
    const int64_t first_slot = bins.feature_offsets[tile.feature];
    const int64_t end_slot = bins.feature_offsets[tile.feature + 1];
    const int64_t omitted = bins.omitted_bins[tile.feature];
    int64_t left = 0;
    bins.value_bytes = value_bytes;
    for (int64_t first = 0; first < tile.count; first += BLOCK_ROWS) {
        const int count = (int)rb_min(BLOCK_ROWS, tile.count - first);
        // Each narrows down to its row's last entry below `end_slot`, if there is one.
        int64_t entries[BLOCK_ROWS], lengths[BLOCK_ROWS], longest = 0;
        for (int i = 0; i < count; i++) {
            const rb_range span = rb_row_span(&bins, tile.rows[first + i]);
            lengths[i] = span.end - span.begin;
            entries[i] = lengths[i] > 0 ? span.begin : 0;
            longest = rb_max(longest, lengths[i]);
        }
        for (; longest > 1; longest -= longest / 2) {
#pragma GCC unroll 1
            for (int i = 0; i < count; i++) {
                const int64_t half = lengths[i] >> 1;
                entries[i] +=
                    half & -(int64_t)(rb_stored_value(&bins, entries[i] + half) < end_slot);
                lengths[i] -= half;
            }
        }
        for (int i = 0; i < count; i++) {
            const int64_t slot = lengths[i] > 0 ? rb_stored_value(&bins, entries[i]) : end_slot;
            const int64_t is_stored = (slot >= first_slot) & (slot < end_slot);
            const int64_t bin = omitted + ((slot - first_slot - omitted) & -is_stored);
            sort_row(sorted, first + i, tile.rows[first + i],
                     rb_goes_left(tile.route, (int32_t)bin), &left);
        }
    }
    return left;
}

// Gives how many go left.
static int64_t sort_tile(const rb_growth *g, rb_tile tile, sorted_tile *sorted) {
    const rb_row_wise *bins = &g->histogram.bins;
    if (bins->row_ptr) {
        return bins->value_bytes == 1   ? sort_by_search(*bins, 1, tile, sorted)
               : bins->value_bytes == 2 ? sort_by_search(*bins, 2, tile, sorted)
                                        : sort_by_search(*bins, 4, tile, sorted);
    }
    const int64_t stride = g->columns ? 1 : bins->features;
    const char *ids = (const char *)(g->columns ? g->columns : bins->values) +
                      tile.feature * (g->columns ? bins->rows : 1) * bins->value_bytes;
    return bins->value_bytes == 2 ? sort_by_ids(ids, 2, stride, tile, sorted)
           : stride == 1          ? sort_by_bytes((const uint8_t *)ids, tile, sorted)
                                  : sort_by_ids(ids, 1, stride, tile, sorted);
}

static void send_tile(const rb_growth *g, rb_tile tile) {
    sorted_tile sorted;
    const int64_t left = sort_tile(g, tile, &sorted), right = tile.count - left;
    memcpy(tile.start + __atomic_fetch_add(tile.sent_left, left, __ATOMIC_RELAXED), sorted.rows,
           left * sizeof(int32_t));
    memcpy(tile.end - __atomic_add_fetch(tile.sent_right, right, __ATOMIC_RELAXED),
           sorted.rows + TILE_ROWS, right * sizeof(int32_t));
}

void rb_send_alone(const rb_growth *g) {
    for (int64_t first = 0; first < g->buds[g->openings[0].bud].count; first += TILE_ROWS) {
        send_tile(g, tile_of(g, 0, first));
    }
}

static void send_tiles(void *growth, int64_t begin, int64_t end, int worker) {
    const rb_growth *g = growth;
    const int32_t *tile_starts = g->routing;
    for (int64_t number = begin; number < end; number++) {
        int32_t i = 0;
        for (int32_t count = g->progress->openings; count > 1; count -= count / 2) {
            i += tile_starts[i + count / 2] <= number ? count / 2 : 0;
        }
        send_tile(g, tile_of(g, i, (number - tile_starts[i]) * TILE_ROWS));
    }
}

rowbin_status rb_send_rows(rb_call *call, const rb_growth *g, int64_t openings) {
    int32_t *tile_starts = g->routing, tiles = 0;
    for (int32_t i = 0; i < g->progress->openings; i++) {
        tile_starts[i] = tiles;
        tiles += (int32_t)rb_ceil_div(g->buds[g->openings[i].bud].count, TILE_ROWS);
    }
    return rb_parallel(call, tiles, TASK_TILES, send_tiles, (void *)g);
}
