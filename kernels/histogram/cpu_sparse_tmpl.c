// Sparse bins. There may be far more slots than a cache holds, so each entry's cell is visited just
// once, for all channels, and is asked for well before it is needed.
#include "kernels/histogram/cpu.h"

enum {
    MOST_WIDTH = ROWBIN_MAX_CHANNELS + 1,
    CACHED_SUMS = 1 << 16, // a table this small needs no prefetching
    ENTRIES_AHEAD = 64,
    ROWS_AHEAD = 8,
    WATCHED_ADDS = 1 << 18,
};

RB_INLINE void add_cell(rb_sum *restrict cell, const rb_sum *restrict addends, int width) {
    for (int channel = 0; channel + 1 < width; channel += 2) {
        *(rb_cell *)(cell + channel) += *(const rb_cell *)(addends + channel);
    }
    if (width % 2 == 1) {
        cell[width - 1] += addends[width - 1];
    }
}

// One row's work. While it is done, the cells of as many entries from `ahead` on are asked for.
typedef struct row_work {
    rb_range entries;
    int64_t ahead; // -1 for none
    rb_sum addends[MOST_WIDTH];
} row_work;

RB_INLINE void add_entries(const rb_row_wise *bins, int value_bytes, const row_work *restrict row,
                           bool prefetches, int width, rb_sum *restrict sums) {
    const void *values = bins->values;
    const uint64_t slots = bins->slots;
    const int64_t end = row->entries.end, lead = row->ahead - row->entries.begin;
    rb_sum held[4]; // in registers
    const rb_sum *addends =
        width > 4 ? row->addends : memcpy(held, row->addends, width * sizeof(rb_sum));
    for (int64_t entry = row->entries.begin; entry < end; entry++) {
        if (prefetches) {
            const rb_sum *cell = sums + rb_load_bits(values, value_bytes, entry + lead) * width;
            __builtin_prefetch(cell);
            if (width > 2) {
                __builtin_prefetch(cell + width - 1);
            }
        }
        uint64_t slot = rb_load_bits(values, value_bytes, entry);
        if (__builtin_expect(slot < slots, true)) {
            add_cell(sums + slot * width, addends, width);
        }
    }
}

RB_INLINE void add_row_as(const rb_row_wise *bins, int value_bytes, const row_work *row, int width,
                          rb_sum *sums) {
    if (value_bytes > 1 && row->ahead >= 0) {
        add_entries(bins, value_bytes, row, true, width, sums);
    } else {
        add_entries(bins, value_bytes, row, false, width, sums);
    }
}

RB_INLINE void add_row_of_width(const rb_row_wise *bins, const row_work *row, int width,
                                rb_sum *sums) {
    switch (bins->value_bytes) {
    case 1: add_row_as(bins, 1, row, width, sums); break;
    case 2: add_row_as(bins, 2, row, width, sums); break;
    default: add_row_as(bins, 4, row, width, sums); break;
    }
}

// A function of its own, so that the inner loops have the registers to themselves.
__attribute__((noinline)) static void add_row(const rb_row_wise *bins, const row_work *row,
                                              int width, rb_sum *sums) {
    switch (width) {
    case 1: add_row_of_width(bins, row, 1, sums); break;
    case 2: add_row_of_width(bins, row, 2, sums); break;
    case 3: add_row_of_width(bins, row, 3, sums); break;
    case 4: add_row_of_width(bins, row, 4, sums); break;
    default: add_row_of_width(bins, row, width, sums); break;
    }
}

// The rows of a list lie anywhere. Finding a row's entries takes its pointers, so those come first.
RB_INLINE void prefetch_rows(const rb_histogram *h, int64_t position, int64_t end) {
    const rb_row_wise *bins = &h->bins;
    if (h->list.rows.data && position + 2 * ROWS_AHEAD < end) {
        int64_t far = rb_listed_row(h, position + 2 * ROWS_AHEAD);
        rb_range near = rb_row_span(bins, rb_listed_row(h, position + ROWS_AHEAD));
        __builtin_prefetch((const char *)bins->row_ptr + far * bins->row_ptr_bytes);
        __builtin_prefetch((const float *)h->values.data + far * h->values.row_stride);
        __builtin_prefetch((const char *)bins->values + near.begin * bins->value_bytes);
        __builtin_prefetch((const char *)bins->values + near.end * bins->value_bytes);
    }
}

// Entries that are soon to be added: those that follow in memory, unless a list leads elsewhere.
RB_INLINE int64_t entries_ahead(const rb_histogram *h, rb_range entries, int64_t position,
                                int64_t end) {
    if (h->bins.slots * h->width <= CACHED_SUMS) {
        return -1;
    }
    int64_t length = entries.end - entries.begin, ahead = entries.begin + ENTRIES_AHEAD;
    if (h->list.rows.data && length < 8 * ENTRIES_AHEAD && position + 1 < end) {
        ahead = rb_row_span(&h->bins, rb_listed_row(h, position + 1)).begin;
    }
    return rb_min(ahead, h->bins.value_count - length);
}

void RB_ISA(rb_add_sparse_run)(const rb_histogram *h, rb_wanted wanted, rb_node_run run,
                               rb_sum *sums, void *workspace, rb_watch *watch) {
    rb_scale scales[ROWBIN_MAX_CHANNELS];
    rb_sum totals[MOST_WIDTH];
    row_work work;
    for (int channel = 0; channel < h->channels; channel++) {
        scales[channel] = rb_scale_of(h, channel);
        totals[channel] = 0;
    }
    work.addends[h->channels] = 1; // for counts
    totals[h->channels] = run.end - run.begin;
    for (int64_t position = run.begin, adds = 0; position < run.end; position++) {
        prefetch_rows(h, position, run.end);
        int64_t row = rb_listed_row(h, position);
        for (int channel = 0; channel < h->channels; channel++) {
            float value = rb_channel_value(h->values, row, channel);
            rb_check_value(h, scales[channel], row, value);
            work.addends[channel] = (rb_sum)rb_in_quanta(scales[channel], value);
            totals[channel] += work.addends[channel];
        }
        work.entries = rb_row_span(&h->bins, row);
        work.ahead = entries_ahead(h, work.entries, position, run.end);
        add_row(&h->bins, &work, h->width, sums);
        adds += (work.entries.end - work.entries.begin + 1) * h->width;
        if (adds > WATCHED_ADDS) {
            adds = 0;
            run.end = rb_is_stopped(watch) ? position : run.end;
        }
    }
    for (int channel = 0; channel < h->width; channel++) {
        __atomic_fetch_add(&h->totals[run.node * h->width + channel], totals[channel],
                           __ATOMIC_RELAXED);
    }
}
