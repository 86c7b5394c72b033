// Sparse bins. There may be far more slots than a cache holds, so each entry's cell is visited just
// once, for all channels, and is asked for well before it is needed.
#include "kernels/cpu/histogram.h"

enum { MOST_WIDTH = ROWBIN_MAX_CHANNELS + 1, ENTRIES_AHEAD = 24 };

RB_INLINE void add_cell(rb_sum *restrict cell, const rb_sum *restrict addends, int width) {
    for (int channel = 0; channel < width; channel++) {
        cell[channel] += addends[channel];
    }
}

RB_INLINE void add_entries(const rb_row_wise *bins, int value_bytes, rb_span span,
                           const rb_sum *restrict addends, int width, rb_sum *restrict sums) {
    const int64_t last = bins->value_count - 1;
    for (int64_t entry = span.begin; entry < span.end; entry++) {
        uint64_t slot = rb_load_bits(bins->values, value_bytes, entry);
        if (value_bytes == 4) {
            uint64_t ahead = rb_load_bits(bins->values, 4, rb_min(entry + ENTRIES_AHEAD, last));
            __builtin_prefetch(sums + ahead * width, 1);
        }
        if (slot < (uint64_t)bins->slots) {
            add_cell(sums + slot * width, addends, width);
        }
    }
}

RB_INLINE void add_run(const rb_histogram h, int width, rb_run run, rb_sum *sums) {
    rb_scale scales[ROWBIN_MAX_CHANNELS];
    rb_sum addends[MOST_WIDTH], totals[MOST_WIDTH];
    for (int channel = 0; channel < width; channel++) {
        totals[channel] = 0;
        addends[channel] = 1; // which the count keeps
    }
    for (int channel = 0; channel < h.channels; channel++) {
        scales[channel] = rb_scale_of(&h, channel);
    }
    for (int64_t position = run.begin; position < run.end; position++) {
        int64_t row = rb_listed_row(&h, position);
        for (int channel = 0; channel < h.channels; channel++) {
            float value = rb_value_at(h.values, row, channel);
            addends[channel] = (rb_sum)rb_quanta(&h, scales[channel], row, value);
        }
        add_cell(totals, addends, width);
        rb_span span = rb_row_span(&h.bins, row);
        switch (h.bins.value_bytes) {
        case 1: add_entries(&h.bins, 1, span, addends, width, sums); break;
        case 2: add_entries(&h.bins, 2, span, addends, width, sums); break;
        default: add_entries(&h.bins, 4, span, addends, width, sums); break;
        }
    }
    for (int channel = 0; channel < width; channel++) {
        __atomic_fetch_add(&h.totals[run.node * width + channel], totals[channel],
                           __ATOMIC_RELAXED);
    }
}

void RB_ISA(rb_add_sparse_run)(const rb_histogram *h, rb_run run, rb_sum *sums, void *workspace) {
    switch (h->width) {
    case 1: add_run(*h, 1, run, sums); break;
    case 2: add_run(*h, 2, run, sums); break;
    case 3: add_run(*h, 3, run, sums); break;
    case 4: add_run(*h, 4, run, sums); break;
    default: add_run(*h, h->width, run, sums); break;
    }
}
