// The most frequent categories get a bin each, after bin 0, which takes everything else.
#include "kernels/fit/radix_sort.h"
#include "plugin/binner/cut.h"

static int32_t id_of(rb_category category) { return (int32_t)(uint32_t)category; }
static int64_t rows_of(rb_category category) { return (int64_t)(~category >> 32); }

typedef struct tally {
    rb_category *categories;
    int64_t count, missing_rows;
    rb_watch *watch;
} tally;

// Values must come in ascending order.
static void add_value(tally *tally, double value, int64_t rows) {
    if (value <= -1 || value >= 0x1p31) {
        tally->missing_rows += rows;
        return;
    }
    if (tally->count == 0 || id_of(tally->categories[tally->count - 1]) != (int32_t)value) {
        tally->categories[tally->count++] =
            (rb_category)UINT32_MAX << 32 | (uint32_t)(int32_t)value;
    }
    tally->categories[tally->count - 1] -= (rb_category)rows << 32;
}

static void add_levels(tally *tally, rb_keys keys) {
    for (int64_t begin = 0, end; begin < keys.count; begin = end) {
        end = rb_level_end(keys, begin);
        add_value(tally, rb_value_at(keys, end - 1), end - begin);
        if (begin >> 16 != end >> 16 && rb_is_stopped(tally->watch)) {
            return;
        }
    }
}

static tally count_categories(const rb_column *column, rb_category *scratch, rb_watch *watch) {
    tally tally = {.categories = scratch, .missing_rows = column->nans, .watch = watch};
    add_levels(&tally, column->negatives);
    // LightGBM lists zero, seen or not, if there are values on both sides of it.
    if (column->zeros > 0 || (column->negatives.count > 0 && column->positives.count > 0)) {
        add_value(&tally, 0, column->zeros);
    }
    add_levels(&tally, column->positives);
    rb_radix_sort(scratch, scratch + tally.count, sizeof *scratch, tally.count, watch);
    tally.count = tally.missing_rows < column->rows && !rb_is_stopped(watch) ? tally.count : 0;
    return tally;
}

// How many of the categories get a bin.
static int64_t admit(const tally *tally, int64_t rows, const rowbin_fit_options *options) {
    const int64_t wanted_rows =
        (int64_t)((double)((float)(rows - tally->missing_rows) * 0.99f) + 0.5);
    const int64_t wanted_bins = rb_min(options->max_bin, tally->count + (tally->missing_rows > 0));
    int64_t admitted = 0, covered = 0;
    while (admitted < rb_min(tally->count, options->max_categories) &&
           (covered < wanted_rows || 1 + admitted < wanted_bins) &&
           (admitted < 2 || rows_of(tally->categories[admitted]) >= options->min_data_in_bin)) {
        covered += rows_of(tally->categories[admitted++]);
    }
    return admitted;
}

rb_cut rb_cut_categorical(const rb_column *column, const rowbin_fit_options *options,
                          rb_category *scratch, rb_watch *watch, double *edges) {
    tally tally = count_categories(column, scratch, watch);
    rb_cut cut = {.bins = 1 + admit(&tally, column->rows, options)};
    int64_t other_rows = column->rows;
    edges[0] = -1;
    for (int32_t bin = 1; bin < rb_min(cut.bins, ROWBIN_MAX_BINS); bin++) {
        rb_category category = tally.categories[bin - 1];
        edges[bin] = id_of(category);
        other_rows -= rows_of(category);
        cut.omitted_bin = id_of(category) == 0 ? bin : cut.omitted_bin;
    }
    if (options->flags & ROWBIN_ABSENT_IS_MISSING || rb_dominates(other_rows, column)) {
        cut.omitted_bin = 0;
    } else if (rb_dominates(rows_of(tally.categories[0]), column)) {
        cut.omitted_bin = 1;
    }
    return cut;
}
