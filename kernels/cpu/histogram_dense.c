// Dense bins. The limit is the first-level cache, so cells are made small and few are live at once:
// two channels and the count share 16 bytes, which one vector add updates, and a batch of rows is
// walked a few features at a time.
#include "kernels/cpu/histogram.h"

// Each lane sums a channel above COUNT_BITS bits that count rows.
typedef rb_sum cell __attribute__((vector_size(16)));

enum {
    COUNT_BITS = 16,
    MOST_ROWS = (1 << COUNT_BITS) - 1, // between two emptyings of the table
    BATCH_ROWS = 2048,
    TILE_FEATURES = 4,
    ROWS_AHEAD = 16,
};

typedef struct batch {
    cell addends[BATCH_ROWS];
    const uint8_t *rows[BATCH_ROWS];
} batch;

// With room for any bin id past any feature's first slot, the inner loop needs no check.
static int64_t table_cells(const rb_row_wise *bins) {
    return bins->slots + (1 << 8 * bins->value_bytes);
}

size_t rb_dense_workspace_bytes(const rb_histogram *h) {
    return sizeof(batch) + rb_round_up(table_cells(&h->bins) * (int64_t)sizeof(cell), 64);
}

RB_INLINE rb_sum addend_of(const rb_histogram *h, rb_scale scale, int64_t row) {
    int64_t quanta = rb_quanta(h, scale, row, rb_value_at(h->values, row, scale.channel));
    return ((rb_sum)quanta << COUNT_BITS) + 1;
}

static void read_batch(const rb_histogram *shared, const rb_scale scales[2], int64_t begin,
                       int64_t count, batch *restrict batch) {
    const rb_histogram h = *shared;
    const rb_scale first = scales[0], second = scales[1];
    const int64_t row_bytes = h.bins.features * h.bins.value_bytes;
    for (int64_t i = 0; i < count; i++) {
        int64_t row = rb_listed_row(&h, begin + i);
        batch->rows[i] = (const uint8_t *)h.bins.values + row * row_bytes;
        __builtin_prefetch(batch->rows[i], 0, 2);
        batch->addends[i] = (cell){addend_of(&h, first, row), addend_of(&h, second, row)};
    }
}

RB_INLINE void add_tile(const rb_row_wise *bins, int value_bytes, const batch *batch, int64_t count,
                        int64_t first, int features, cell *table) {
    cell *cells[TILE_FEATURES];
    for (int f = 0; f < features; f++) {
        cells[f] = table + rb_feature_slots(bins, first + f).begin;
    }
    for (int64_t i = 0; i < count; i++) {
        const uint8_t *row = batch->rows[i] + first * value_bytes;
        cell addend = batch->addends[i];
        for (int f = 0; f < features; f++) {
            cells[f][rb_load_bits(row, value_bytes, f)] += addend;
        }
    }
}

RB_INLINE void add_batch(const rb_row_wise *bins, int value_bytes, const batch *batch,
                         int64_t count, cell *table) {
    int64_t feature = 0;
    for (; feature + TILE_FEATURES <= bins->features; feature += TILE_FEATURES) {
        add_tile(bins, value_bytes, batch, count, feature, TILE_FEATURES, table);
    }
    for (; feature < bins->features; feature++) {
        add_tile(bins, value_bytes, batch, count, feature, 1, table);
    }
}

static void unpack_table(const rb_histogram *h, int first, const cell *table, rb_sum *sums) {
    const int64_t width = h->width, slots = h->bins.slots;
    const bool has_second = first + 1 < h->channels, counts = first == 0 && width > h->channels;
    for (int64_t slot = 0; slot < slots; slot++, sums += width) {
        sums[first] += (int64_t)table[slot][0] >> COUNT_BITS;
        if (has_second) {
            sums[first + 1] += (int64_t)table[slot][1] >> COUNT_BITS;
        }
        if (counts) {
            sums[width - 1] += table[slot][0] & MOST_ROWS;
        }
    }
}

// Channel `first` and the next, or the same again if it is the last.
static void add_channel_pair(const rb_histogram *h, int first, int64_t begin, int64_t end,
                             rb_sum *sums, batch *batch) {
    rb_scale scales[2] = {rb_scale_of(h, first),
                          rb_scale_of(h, (int)rb_min(first + 1, h->channels - 1))};
    cell *table = memset(batch + 1, 0, h->bins.slots * sizeof(cell));
    for (; begin < end; begin += BATCH_ROWS) {
        int64_t count = rb_min(BATCH_ROWS, end - begin);
        read_batch(h, scales, begin, count, batch);
        if (h->bins.value_bytes == 1) {
            add_batch(&h->bins, 1, batch, count, table);
        } else {
            add_batch(&h->bins, 2, batch, count, table);
        }
    }
    unpack_table(h, first, table, sums);
}

void rb_add_dense_run(const rb_histogram *h, rb_run run, rb_sum *sums, void *workspace) {
    for (int64_t begin = run.begin; begin < run.end; begin += MOST_ROWS) {
        for (int first = 0; first < h->channels; first += 2) {
            add_channel_pair(h, first, begin, rb_min(begin + MOST_ROWS, run.end), sums, workspace);
        }
    }
}
