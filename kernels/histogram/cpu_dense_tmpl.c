// Dense bins. The limit is the first-level cache, so cells are made small and few are live at once:
// two channels and the count share 16 bytes, which one vector add updates, and a batch of rows is
// walked a few features at a time.
#include "kernels/histogram/cpu.h"

enum {
    COUNT_BITS = 16,
    MOST_ROWS = (1 << COUNT_BITS) - 1, // between two emptyings of the table
    TILE_FEATURES = 4,
    GROUP_ROWS = RB_STRIP_BYTES / TILE_FEATURES, // as many as a strip has tiles
};

static void gather_values(const rb_histogram *h, const rb_scale scales[2], int64_t count,
                          rb_dense_batch *restrict batch) {
    const rb_matrix values = h->values;
    const int64_t first = scales[0].channel, second = scales[1].channel;
    for (int64_t i = 0; i < count; i++) {
        batch->values[i][0] = rb_channel_value(values, batch->rows[i], first);
        batch->values[i][1] = rb_channel_value(values, batch->rows[i], second);
    }
}

// Free of branches, so that it becomes vector code. Says whether every value was good.
static bool round_values(const rb_scale scales[2], int64_t count, rb_dense_batch *restrict batch) {
    rb_sum *addends = (rb_sum *)batch->addends;
    int bad = 0;
    for (int64_t i = 0; i < count; i++) {
        for (int c = 0; c < 2; c++) {
            float value = batch->values[i][c];
            bad |= !rb_is_within(scales[c], value);
            addends[2 * i + c] = ((rb_sum)rb_in_quanta(scales[c], value) << COUNT_BITS) + 1;
        }
    }
    return !bad;
}

// The batch's rows and as many again, with row 0 for any past the end.
static void list_rows(const rb_histogram *h, int64_t begin, int64_t end,
                      rb_dense_batch *restrict batch) {
    int64_t count = rb_min(end - begin, RB_COUNT(batch->rows));
    for (int64_t i = 0; i < count; i++) {
        batch->rows[i] = (int32_t)rb_listed_row(h, begin + i);
    }
    int64_t wanted = rb_min(2 * rb_round_up(count, GROUP_ROWS), RB_COUNT(batch->rows));
    memset(batch->rows + count, 0, (wanted - count) * sizeof(int32_t));
}

// Rows that add nothing fill up the last group.
static void read_values(const rb_histogram *h, const rb_scale scales[2], int64_t count,
                        rb_dense_batch *restrict batch) {
    memset(batch->addends + count, 0, (rb_round_up(count, GROUP_ROWS) - count) * sizeof(rb_cell));
    gather_values(h, scales, count, batch);
    bool all_good = round_values(scales, count, batch);
    for (int64_t i = 0; !all_good && i < count; i++) {
        for (int c = 0; c < 2; c++) {
            rb_check_value(h, scales[c], batch->rows[i], batch->values[i][c]);
        }
    }
}

// Whatever the rows' places and length, the inner loop then reads one small array in order.
static void gather_strips(const rb_row_wise *bins, int64_t first_feature, int64_t count,
                          rb_dense_batch *restrict batch) {
    const int64_t row_bytes = bins->features * bins->value_bytes;
    const int64_t skipped = first_feature * bins->value_bytes;
    const uint8_t *ids = (const uint8_t *)bins->values + skipped;
    const int64_t bytes = bins->rows * row_bytes - skipped;
    for (int64_t i = 0; i < count; i++) {
        int64_t at = batch->rows[i] * row_bytes;
        if (at + RB_STRIP_BYTES <= bytes) {
            memcpy(batch->strips[i], ids + at, RB_STRIP_BYTES);
        } else {
            memcpy(batch->strips[i], ids + at, bytes - at);
        }
    }
}

// The same for a strip of features that lie apart.
RB_INLINE void pick_strips(const rb_row_wise *bins, int value_bytes, const int32_t *features,
                           int feature_count, int64_t count, rb_dense_batch *restrict batch) {
    for (int64_t i = 0; i < count; i++) {
        const char *ids =
            (const char *)bins->values + batch->rows[i] * bins->features * value_bytes;
#pragma GCC unroll 4
        for (int f = 0; f < feature_count; f++) {
            memcpy(batch->strips[i] + f * value_bytes, ids + (int64_t)features[f] * value_bytes,
                   value_bytes);
        }
    }
}

static int64_t feature_at(rb_wanted wanted, int64_t i) {
    return wanted.features ? wanted.features[i] : i;
}

// What the next gather will read. Asking for it a little at a time hides its latency behind adds.
typedef struct upcoming {
    const int32_t *rows;
    const char *ids, *values;
    int64_t row_bytes, value_row_bytes;
} upcoming;

RB_INLINE void prefetch_row(const upcoming *next, int64_t i) {
    const char *ids = next->ids + next->rows[i] * next->row_bytes;
    __builtin_prefetch(ids, 0, 2);
    __builtin_prefetch(ids + RB_STRIP_BYTES - 1, 0, 2);
    __builtin_prefetch(next->values + next->rows[i] * next->value_row_bytes, 0, 2);
}

// `place` is the first feature's within the strips.
RB_INLINE void add_tile(const rb_row_wise *bins, int value_bytes, rb_wanted added, int64_t first,
                        int place, int features, int64_t count, const upcoming *next,
                        rb_dense_batch *batch) {
    rb_cell *cells[TILE_FEATURES];
    for (int f = 0; f < features; f++) {
        cells[f] = batch->table + rb_feature_slots(bins, feature_at(added, first + f)).begin;
        __asm__("" : "+r"(cells[f])); // or the compiler adds the two terms again for every cell
    }
    for (int64_t group = 0; group < count; group += GROUP_ROWS) {
        prefetch_row(next, group + place / TILE_FEATURES);
        const uint8_t *ids =
            (const uint8_t *)batch->strips + group * RB_STRIP_BYTES + place * value_bytes;
        const rb_cell *addends = batch->addends + group;
        __asm__("" : "+r"(ids), "+r"(addends));
#pragma GCC unroll 8
        for (int i = 0; i < GROUP_ROWS; i++) {
            const rb_cell addend = addends[i];
            rb_cell *chosen[TILE_FEATURES];
            for (int f = 0; f < features; f++) {
                chosen[f] = cells[f] + rb_load_bits(ids + i * RB_STRIP_BYTES, value_bytes, f);
            }
            for (int f = 0; f < features; f++) {
                *chosen[f] += addend;
            }
        }
    }
}

RB_INLINE void add_batch(const rb_histogram *h, int value_bytes, rb_wanted added, int channel,
                         rb_dense_batch *batch, int64_t count) {
    const rb_row_wise *bins = &h->bins;
    const int strip_features = RB_STRIP_BYTES / value_bytes;
    for (int64_t first = 0; first < added.count; first += strip_features) {
        const int features = (int)rb_min(strip_features, added.count - first);
        if (added.features) {
            pick_strips(bins, value_bytes, added.features + first, features, count, batch);
        } else {
            gather_strips(bins, first, count, batch);
        }
        bool is_last = first + strip_features >= added.count;
        upcoming next = {batch->rows + (is_last ? count : 0),
                         (const char *)bins->values +
                             feature_at(added, is_last ? 0 : first + strip_features) * value_bytes,
                         rb_matrix_column(h->values, channel).data, bins->features * value_bytes,
                         is_last ? h->values.row_stride * (int64_t)sizeof(float) : 0};
        int f = 0;
        for (; f + TILE_FEATURES <= features; f += TILE_FEATURES) {
            add_tile(bins, value_bytes, added, first + f, f, TILE_FEATURES, count, &next, batch);
        }
        for (; f < features; f++) {
            add_tile(bins, value_bytes, added, first + f, f, 1, count, &next, batch);
        }
    }
}

// Slots are cleared and unpacked in stretches: all in one, or a feature's in each.
static int64_t stretch_count(rb_wanted wanted) { return wanted.features ? wanted.count : 1; }

static rb_range stretch_of(const rb_row_wise *bins, rb_wanted wanted, int64_t i) {
    return wanted.features ? rb_feature_slots(bins, wanted.features[i])
                           : (rb_range){0, bins->slots};
}

static void unpack_table(const rb_histogram *h, int first, rb_range slots, const rb_cell *table,
                         rb_sum *sums) {
    const int64_t width = h->width;
    const bool has_second = first + 1 < h->channels, counts = first == 0 && width > h->channels;
    sums += slots.begin * width;
    for (int64_t slot = slots.begin; slot < slots.end; slot++, sums += width) {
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
static void add_channel_pair(const rb_histogram *h, rb_wanted wanted, int first, int64_t begin,
                             int64_t end, rb_sum *sums, rb_dense_batch *batch, rb_watch *watch) {
    rb_scale scales[2] = {rb_scale_of(h, first),
                          rb_scale_of(h, (int)rb_min(first + 1, h->channels - 1))};
    const rb_wanted added =
        rb_is_worth_picking(h, wanted.count) ? wanted : (rb_wanted){NULL, h->bins.features};
    for (int64_t i = 0; i < stretch_count(added); i++) {
        const rb_range slots = stretch_of(&h->bins, added, i);
        memset(batch->table + slots.begin, 0, (slots.end - slots.begin) * sizeof(rb_cell));
    }
    for (; begin < end && !rb_is_stopped(watch); begin += RB_BATCH_ROWS) {
        int64_t count = rb_min(RB_BATCH_ROWS, end - begin);
        list_rows(h, begin, end, batch);
        read_values(h, scales, count, batch);
        if (h->bins.value_bytes == 1) {
            add_batch(h, 1, added, first, batch, count);
        } else {
            add_batch(h, 2, added, first, batch, count);
        }
    }
    for (int64_t i = 0; i < stretch_count(wanted); i++) {
        unpack_table(h, first, stretch_of(&h->bins, wanted, i), batch->table, sums);
    }
}

void RB_ISA(rb_add_dense_run)(const rb_histogram *h, rb_wanted wanted, rb_node_run run,
                              rb_sum *sums, void *workspace, rb_watch *watch) {
    for (int64_t begin = run.begin; begin < run.end; begin += MOST_ROWS) {
        for (int first = 0; first < h->channels && !rb_is_stopped(watch); first += 2) {
            add_channel_pair(h, wanted, first, begin, rb_min(begin + MOST_ROWS, run.end), sums,
                             workspace, watch);
        }
    }
}
