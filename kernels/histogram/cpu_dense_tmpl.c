// Dense bins. The limits are the first-level cache and its ports. So two channels share a cell,
// which one vector add updates; a batch of rows is walked a tile of four features at a time, so
// that few cells are live; and a row's bin ids for a tile are first packed into a word, which is
// one load.
#include "kernels/histogram/cpu.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum {
    COUNT_BITS = 16,                   // below each channel of a table's cells
    MOST_ROWS = (1 << COUNT_BITS) - 1, // between two emptyings of the table
    STRIP_FEATURES = RB_STRIP_TILES * RB_TILE_FEATURES,
    GROUP_ROWS = 4,
    SAMPLED_ROWS = 64,
    CLOSE_BYTES = 80,
};

// One walk over some rows, for two channels.
typedef struct pass {
    const rb_histogram *histogram;
    rb_wanted added;
    rb_scale scales[2];
    rb_cell *cells; // [slots]: the sums themselves, or the batch's table
    rb_dense_batch *batch;
} pass;

static int64_t feature_at(rb_wanted wanted, int64_t i) {
    return wanted.features ? wanted.features[i] : i;
}

// ---- A batch's rows and values ------------------------------------------------------------------

// Free of branches, so that it becomes vector code. Says whether every row exists.
static bool copy_rows(const int32_t *from, int64_t count, uint32_t limit, int32_t *restrict rows) {
    memcpy(rows, from, count * sizeof *rows);
    uint32_t largest = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = (uint32_t)rows[i] > largest ? (uint32_t)rows[i] : largest;
    }
    return largest < limit;
}

// The batch's rows and as many again, with row 0 for any past the end.
static void list_rows(const rb_histogram *h, int64_t begin, int64_t end, int32_t *restrict rows) {
    const rb_vector list = h->list.rows;
    const int64_t count = rb_min(end - begin, 2 * RB_BATCH_ROWS);
    if (!list.data) {
        for (int32_t i = 0; i < count; i++) {
            rows[i] = (int32_t)begin + i;
        }
    } else if (list.dtype != RB_INT32 || list.stride != 1 ||
               !copy_rows((const int32_t *)list.data + begin, count, h->bins.rows, rows)) {
        for (int64_t i = 0; i < count; i++) {
            rows[i] = (int32_t)rb_listed_row(h, begin + i);
        }
    }
    const int64_t wanted = 2 * rb_min(rb_round_up(count, GROUP_ROWS), RB_BATCH_ROWS);
    memset(rows + count, 0, (wanted - count) * sizeof *rows);
}

static void gather_values(const pass *p, int64_t count, rb_dense_batch *restrict batch) {
    const rb_matrix values = p->histogram->values;
    const float *first = rb_matrix_column(values, p->scales[0].channel).data;
    const float *second = rb_matrix_column(values, p->scales[1].channel).data;
    if (second == first + 1) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++) {
            memcpy(batch->values[i], first + batch->rows[i] * values.row_stride, 2 * sizeof *first);
        }
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        batch->values[i][0] = first[batch->rows[i] * values.row_stride];
        batch->values[i][1] = second[batch->rows[i] * values.row_stride];
    }
}

// Also vector code. Says whether every value was good.
RB_INLINE bool round_values(const pass *p, bool counts, int64_t count,
                            rb_dense_batch *restrict batch) {
    const rb_scale scales[2] = {p->scales[0], p->scales[1]};
    rb_sum *addends = (rb_sum *)batch->addends;
    int bad = 0;
    for (int64_t i = 0; i < count; i++) {
        for (int c = 0; c < 2; c++) {
            const float value = batch->values[i][c];
            const rb_sum quanta = (rb_sum)rb_in_quanta(scales[c], value);
            bad |= !rb_is_within(scales[c], value);
            addends[2 * i + c] = counts ? (quanta << COUNT_BITS) + 1 : quanta;
        }
    }
    return !bad;
}

// Rows that add nothing fill up the last group.
static void read_values(const pass *p, int64_t count) {
    rb_dense_batch *batch = p->batch;
    memset(batch->addends + count, 0, (rb_round_up(count, GROUP_ROWS) - count) * sizeof(rb_cell));
    gather_values(p, count, batch);
    const bool all_good = rb_sums_are_cells(p->histogram) ? round_values(p, false, count, batch)
                                                          : round_values(p, true, count, batch);
    for (int64_t i = 0; !all_good && i < count; i++) {
        for (int c = 0; c < 2; c++) {
            rb_check_value(p->histogram, p->scales[c], batch->rows[i], batch->values[i][c]);
        }
    }
}

// ---- A strip's bin ids --------------------------------------------------------------------------

// The features whose ids are packed together.
typedef struct strip {
    int count;
    int32_t features[STRIP_FEATURES];
    uint16_t last_bins[STRIP_FEATURES]; // which stand in for any id that is higher
    rb_cell *cells[STRIP_FEATURES];
    rb_cell unused; // for a feature that has no slots or is not wanted
} strip;

static void lay_out_strip(const pass *p, int64_t first, strip *s) {
    *s = (strip){.count = (int)rb_min(STRIP_FEATURES, p->added.count - first)};
    for (int f = 0; f < s->count; f++) {
        s->features[f] = (int32_t)feature_at(p->added, first + f);
        const rb_range slots = rb_feature_slots(&p->histogram->bins, s->features[f]);
        const bool is_used = slots.end > slots.begin && rb_is_wanted(p->histogram, s->features[f]);
        s->last_bins[f] = is_used ? (uint16_t)rb_min(slots.end - slots.begin - 1, UINT16_MAX) : 0;
        s->cells[f] = is_used ? p->cells + slots.begin : &s->unused;
    }
}

// Ids that have the room are packed as their cells' offsets in bytes.
RB_INLINE int id_factor(int value_bytes) { return value_bytes == 1 ? sizeof(rb_cell) : 1; }

RB_INLINE void pack_row(const strip *s, int value_bytes, const void *row, int64_t i,
                        rb_dense_batch *restrict batch) {
    for (int first = 0; first < s->count; first += RB_TILE_FEATURES) {
        uint64_t word = 0;
#pragma GCC unroll 4
        for (int f = 0; f < RB_TILE_FEATURES; f++) {
            const int64_t id = (int64_t)rb_load_bits(row, value_bytes, s->features[first + f]);
            word |= (uint64_t)rb_min(id, s->last_bins[first + f]) << 16 * f;
        }
        batch->ids[first / RB_TILE_FEATURES][i] = word * id_factor(value_bytes);
    }
}

// The same for a group of rows and neighbouring features. It reads as far as a whole strip would.
RB_INLINE void pack_group(const strip *s, int value_bytes, const char *rows[GROUP_ROWS], int64_t i,
                          rb_dense_batch *restrict batch) {
#ifdef __AVX2__
    for (int first = 0; first < s->count; first += 16) {
        const __m256i last_bins = _mm256_loadu_si256((const void *)(s->last_bins + first));
        __m256i words[GROUP_ROWS];
#pragma GCC unroll 4
        for (int r = 0; r < GROUP_ROWS; r++) {
            const void *from = rows[r] + (int64_t)(s->features[0] + first) * value_bytes;
            const __m256i ids =
                _mm256_min_epu16(value_bytes == 1 ? _mm256_cvtepu8_epi16(_mm_loadu_si128(from))
                                                  : _mm256_loadu_si256(from),
                                 last_bins);
            words[r] =
                value_bytes == 1 ? _mm256_slli_epi16(ids, __builtin_ctz(sizeof(rb_cell))) : ids;
        }
#pragma GCC unroll 2
        for (int odd = 0; odd < 2; odd++) { // a transposition, from rows to tiles
            const __m256i a = odd ? _mm256_unpackhi_epi64(words[0], words[1])
                                  : _mm256_unpacklo_epi64(words[0], words[1]);
            const __m256i b = odd ? _mm256_unpackhi_epi64(words[2], words[3])
                                  : _mm256_unpacklo_epi64(words[2], words[3]);
            const int tile = first / RB_TILE_FEATURES + odd;
            _mm256_storeu_si256((void *)&batch->ids[tile][i],
                                _mm256_permute2x128_si256(a, b, 0x20));
            _mm256_storeu_si256((void *)&batch->ids[tile + 2][i],
                                _mm256_permute2x128_si256(a, b, 0x31));
        }
    }
#else
    for (int r = 0; r < GROUP_ROWS; r++) {
        uint16_t ids[STRIP_FEATURES];
        for (int f = 0; f < STRIP_FEATURES; f++) {
            const uint16_t id =
                (uint16_t)rb_load_bits(rows[r], value_bytes, s->features[0] + (int64_t)f);
            ids[f] = (id < s->last_bins[f] ? id : s->last_bins[f]) * id_factor(value_bytes);
        }
        for (int tile = 0; tile < RB_STRIP_TILES; tile++) {
            memcpy(&batch->ids[tile][i + r], ids + tile * RB_TILE_FEATURES, sizeof(uint64_t));
        }
    }
#endif
}

RB_INLINE void pack_strip(const pass *p, const strip *s, int value_bytes, int64_t count) {
    const rb_row_wise bins = p->histogram->bins;
    rb_dense_batch *batch = p->batch;
    // The rows that a whole strip can be read from, without running past the end of the bins.
    const int64_t whole_rows =
        p->added.features
            ? 0
            : bins.rows + 1 - rb_ceil_div(s->features[0] + STRIP_FEATURES, bins.features);
    for (int64_t i = 0; i < count; i += GROUP_ROWS) {
        const char *rows[GROUP_ROWS];
        bool are_whole = true;
#pragma GCC unroll 4
        for (int r = 0; r < GROUP_ROWS; r++) {
            rows[r] = (const char *)bins.values + batch->rows[i + r] * bins.features * value_bytes;
            are_whole &= batch->rows[i + r] < whole_rows;
        }
        if (are_whole) {
            pack_group(s, value_bytes, rows, i, batch);
            continue;
        }
#pragma GCC unroll 4
        for (int r = 0; r < GROUP_ROWS; r++) {
            pack_row(s, value_bytes, rows[r], i + r, batch);
        }
    }
}

// ---- Adding -------------------------------------------------------------------------------------

// What the next strip will read. Asking for it a little at a time hides its latency behind adds.
typedef struct upcoming {
    const int32_t *rows;
    const char *ids, *values;
    int64_t row_bytes, last_id, value_row_bytes;
    uint32_t place, step; // in 256ths of a row
} upcoming;

static upcoming upcoming_after(const pass *p, int64_t first, int tiles, int64_t count) {
    const rb_histogram *h = p->histogram;
    const bool is_last = first + STRIP_FEATURES >= p->added.count;
    const int64_t begin = is_last ? 0 : first + STRIP_FEATURES, bytes = h->bins.value_bytes;
    const int64_t low = feature_at(p->added, begin);
    const int64_t high = feature_at(p->added, rb_min(begin + STRIP_FEATURES, p->added.count) - 1);
    const int32_t *rows = p->batch->rows + (is_last ? count : 0);
    const int64_t span = rb_abs(rows[rb_min(count, SAMPLED_ROWS) - 1] - rows[0]);
    // The processor itself runs ahead through rows that are close together.
    const bool are_close = span * h->bins.features * bytes < SAMPLED_ROWS * CLOSE_BYTES;
    return (upcoming){.rows = rows,
                      .ids = (const char *)h->bins.values + low * bytes,
                      .values = rb_matrix_column(h->values, p->scales[0].channel).data,
                      .row_bytes = h->bins.features * bytes,
                      .last_id = (high - low) * bytes,
                      .value_row_bytes =
                          is_last ? h->values.row_stride * (int64_t)sizeof(float) : 0,
                      .step = are_close ? 0 : 256 * GROUP_ROWS / tiles};
}

RB_INLINE void prefetch_next(upcoming *next) {
    const int64_t row = next->rows[next->place / 256];
    __builtin_prefetch(next->ids + row * next->row_bytes, 0, 2);
    __builtin_prefetch(next->ids + row * next->row_bytes + next->last_id, 0, 2);
    __builtin_prefetch(next->values + row * next->value_row_bytes, 0, 2);
    next->place += next->step;
}

RB_INLINE void add_tile(const strip *s, int value_bytes, int tile, int features, int64_t count,
                        upcoming *next, rb_dense_batch *batch) {
    char *cells[RB_TILE_FEATURES];
    for (int f = 0; f < features; f++) {
        cells[f] = (char *)s->cells[tile * RB_TILE_FEATURES + f];
    }
    const uint64_t *ids = batch->ids[tile];
    for (int64_t group = 0; group < count; group += GROUP_ROWS) {
        if (next->step > 0) {
            prefetch_next(next);
        }
#pragma GCC unroll 4
        for (int r = 0; r < GROUP_ROWS; r++) {
            const rb_cell addend = batch->addends[group + r];
            const uint64_t word = ids[group + r];
#pragma GCC unroll 4
            for (int f = 0; f < features; f++) {
                uint64_t offset =
                    (uint16_t)(word >> 16 * f) * (sizeof(rb_cell) / id_factor(value_bytes));
                const rb_cell sum = *(const rb_cell *)(cells[f] + offset) + addend;
                __asm__("" : "+r"(offset)); // or the compiler spends an add on sharing the address
                *(rb_cell *)(cells[f] + offset) = sum;
            }
        }
    }
}

RB_INLINE void add_batch(const pass *p, int value_bytes, int64_t count) {
    for (int64_t first = 0; first < p->added.count; first += STRIP_FEATURES) {
        strip s;
        lay_out_strip(p, first, &s);
        pack_strip(p, &s, value_bytes, count);
        const int tiles = (int)rb_ceil_div(s.count, RB_TILE_FEATURES);
        upcoming next = upcoming_after(p, first, tiles, count);
        for (int tile = 0; tile < tiles; tile++) {
            switch (s.count - tile * RB_TILE_FEATURES) {
            case 1: add_tile(&s, value_bytes, tile, 1, count, &next, p->batch); break;
            case 2: add_tile(&s, value_bytes, tile, 2, count, &next, p->batch); break;
            case 3: add_tile(&s, value_bytes, tile, 3, count, &next, p->batch); break;
            default: add_tile(&s, value_bytes, tile, 4, count, &next, p->batch); break;
            }
        }
    }
}

static void add_rows(const pass *p, int64_t begin, int64_t end, rb_watch *watch) {
    for (; begin < end && !rb_is_stopped(watch); begin += RB_BATCH_ROWS) {
        const int64_t count = rb_min(RB_BATCH_ROWS, end - begin);
        list_rows(p->histogram, begin, end, p->batch->rows);
        read_values(p, count);
        if (p->histogram->bins.value_bytes == 1) {
            add_batch(p, 1, count);
        } else {
            add_batch(p, 2, count);
        }
    }
}

// ---- Sums that are not cells --------------------------------------------------------------------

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

static void add_through_table(const pass *p, rb_wanted wanted, int64_t begin, int64_t end,
                              rb_sum *sums, rb_watch *watch) {
    const rb_histogram *h = p->histogram;
    for (int64_t i = 0; i < stretch_count(wanted); i++) {
        const rb_range slots = stretch_of(&h->bins, wanted, i);
        memset(p->cells + slots.begin, 0, (slots.end - slots.begin) * sizeof(rb_cell));
    }
    add_rows(p, begin, end, watch);
    for (int64_t i = 0; i < stretch_count(wanted); i++) {
        unpack_table(h, p->scales[0].channel, stretch_of(&h->bins, wanted, i), p->cells, sums);
    }
}

// For channel `first` and the next, or the same again if it is the last.
static pass new_pass(const rb_histogram *h, rb_wanted wanted, int first, rb_cell *cells,
                     rb_dense_batch *batch) {
    return (pass){h,
                  rb_is_worth_picking(h, wanted.count) ? wanted
                                                       : (rb_wanted){NULL, h->bins.features},
                  {rb_scale_of(h, first), rb_scale_of(h, (int)rb_min(first + 1, h->channels - 1))},
                  cells,
                  batch};
}

void RB_ISA(rb_add_dense_run)(const rb_histogram *h, rb_wanted wanted, rb_node_run run,
                              rb_sum *sums, void *workspace, rb_watch *watch) {
    rb_dense_batch *batch = workspace;
    if (rb_sums_are_cells(h)) {
        const pass p = new_pass(h, wanted, 0, (rb_cell *)sums, batch);
        add_rows(&p, run.begin, run.end, watch);
        return;
    }
    for (int64_t begin = run.begin; begin < run.end; begin += MOST_ROWS) {
        for (int first = 0; first < h->channels && !rb_is_stopped(watch); first += 2) {
            const pass p = new_pass(h, wanted, first, batch->table, batch);
            add_through_table(&p, wanted, begin, rb_min(begin + MOST_ROWS, run.end), sums, watch);
        }
    }
}
