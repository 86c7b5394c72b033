// Where a feature's bins begin and end: LightGBM's rules, which docs/binning.md spells out.
#pragma once

#include "plugin/binner/column.h"

typedef struct rb_cut {
    int64_t bins;
    int32_t omitted_bin;
} rb_cut;

// A category and its rows, as a key that sorts the most frequent first and then by id.
typedef uint64_t rb_category;

// The most edges that a cut of so many keys writes.
static inline int64_t rb_most_edges(int64_t keys, bool is_categorical,
                                    const rowbin_fit_options *options) {
    return rb_min(rb_min(keys + 2, keys / options->min_data_in_bin + 4),
                  is_categorical ? ROWBIN_MAX_BINS : options->max_bin);
}

rb_cut rb_cut_numeric(const rb_column *column, const rowbin_fit_options *options, double *edges);

// `scratch` has room for twice one more than the column's keys. Bins over the limit are only
// counted. Once the watch is stopped, the cut means nothing.
rb_cut rb_cut_categorical(const rb_column *column, const rowbin_fit_options *options,
                          rb_category *scratch, rb_watch *watch, double *edges);

// A bin that holds so many rows is omitted in place of zero's.
static inline bool rb_dominates(int64_t rows, const rb_column *column) {
    return (double)rows / (double)column->rows >= 0.7;
}
