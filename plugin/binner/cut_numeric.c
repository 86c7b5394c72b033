// Negative and positive values are cut apart, each side with its share of the bins.
#include "plugin/binner/binner.h"
#include "plugin/binner/cut.h"

typedef struct side {
    rb_keys keys;
    double *bounds;
    int64_t cuts;
} side;

// nextafter toward +inf, for a number that is not zero.
static double next_up(double x) {
    return x == INFINITY ? x : rb_double_from_bits(rb_double_bits(x) + (x > 0 ? 1 : -1));
}

// Cuts before the level that starts at `at`, unless that bound is as good as the last.
RB_INLINE bool cut_before(side *side, int64_t at) {
    double bound = next_up((rb_value_at(side->keys, at - 1) + rb_level_value(side->keys, at)) / 2);
    if (side->cuts > 0 && bound <= next_up(side->bounds[side->cuts - 1])) {
        return false;
    }
    side->bounds[side->cuts++] = bound;
    return true;
}

RB_INLINE bool has_more_levels(rb_keys keys, int64_t levels) {
    int64_t at = 0;
    for (; levels > 0 && keys.count - at > levels; levels--) {
        at = rb_level_end(keys, at);
    }
    return keys.count - at > levels;
}

// With a bin to spare for each level, cuts wherever a bin has its least number of rows.
RB_INLINE void cut_few_levels(side *side, int64_t least_rows) {
    for (int64_t last = least_rows - 1; last < side->keys.count;) {
        int64_t end = rb_level_end(side->keys, last);
        last = end < side->keys.count && cut_before(side, end) ? end + least_rows - 1 : end;
    }
}

// The first level of at least `rows` from position `from` on; empty and at the end if there is
// none.
RB_INLINE rb_range next_heavy_level(rb_keys keys, int64_t from, int64_t rows) {
    while (from + rows <= keys.count) {
        int64_t probe = from + rows - 1;
        rb_range level = {rb_level_begin(keys, probe), rb_level_end(keys, probe)};
        if (level.end - level.begin >= rows) {
            return level;
        }
        from = level.end;
    }
    return (rb_range){keys.count, keys.count};
}

// A level that fills an average bin is heavy, and ends a bin. The light ones share what bins are
// left, evenly as far as ties allow.
RB_INLINE void cut_many_levels(side *side, int64_t bins) {
    const rb_keys keys = side->keys;
    const int64_t heavy_rows = rb_ceil_div(keys.count, bins);
    int64_t light_rows = keys.count, light_bins = bins;
    rb_range heavy = next_heavy_level(keys, 0, heavy_rows);
    for (rb_range level = heavy; level.begin < keys.count; light_bins--) {
        light_rows -= level.end - level.begin;
        level = next_heavy_level(keys, level.end, heavy_rows);
    }
    double target = (double)light_rows / (double)light_bins;
    for (int64_t begin = 0, end; --bins > 0; begin = end) {
        int64_t light_run = heavy.begin - begin;
        if (light_run > 0 && (double)light_run >= target / 2) {
            bool fills_bin = (double)light_run >= target;
            end = fills_bin ? rb_level_end(keys, begin + (int64_t)ceil(target) - 1) : heavy.begin;
            light_rows -= end - begin;
            target = (double)light_rows / (double)--light_bins;
        } else {
            end = heavy.end;
            light_rows -= light_run;
            heavy = next_heavy_level(keys, end, heavy_rows);
        }
        if (end == keys.count) {
            return;
        }
        cut_before(side, end);
    }
}

RB_INLINE int64_t cut_side_as(side side, int key_bytes, int64_t bins, int64_t least_rows) {
    side.keys.bytes = key_bytes;
    if (has_more_levels(side.keys, bins)) {
        cut_many_levels(&side, rb_clamp(side.keys.count / least_rows, 1, bins));
    } else {
        cut_few_levels(&side, least_rows);
    }
    return side.cuts;
}

// Returns the number of bounds written, which is below `bins`.
static int64_t cut_side(rb_keys keys, int64_t bins, int64_t least_rows, double *bounds) {
    return keys.bytes == 4 ? cut_side_as((side){keys, bounds, 0}, 4, bins, least_rows)
                           : cut_side_as((side){keys, bounds, 0}, 8, bins, least_rows);
}

// The rows in levels up to `bound`.
static int64_t rows_up_to(rb_keys keys, double bound) {
    int64_t count = rb_count_up_to(keys, bound);
    return count < keys.count ? rb_level_begin(keys, count) : count;
}

// A dominant bin other than zero's or NaN's would hold the middle of the larger side.
static int32_t omitted_bin(const rb_column *column, const double *bounds) {
    rb_keys keys =
        column->negatives.count > column->positives.count ? column->negatives : column->positives;
    if (!rb_dominates(keys.count, column)) {
        return rb_bin_holding(bounds, 0);
    }
    int32_t bin = rb_bin_holding(bounds, rb_level_value(keys, keys.count / 2));
    int64_t rows = rows_up_to(keys, bounds[bin]) - (bin ? rows_up_to(keys, bounds[bin - 1]) : 0);
    return rb_dominates(rows, column) ? bin : rb_bin_holding(bounds, 0);
}

rb_cut rb_cut_numeric(const rb_column *column, const rowbin_fit_options *options, double *edges) {
    const int64_t negatives = column->negatives.count, positives = column->positives.count;
    const int64_t budget = options->max_bin - (column->nans > 0) - 1; // less NaN's and zero's bins
    int64_t bins = 0;
    if (negatives > 0 && budget > 0) {
        double share = (double)negatives / (double)(negatives + positives) * (double)budget;
        bins =
            cut_side(column->negatives, rb_max((int64_t)share, 1), options->min_data_in_bin, edges);
        edges[bins++] = -RB_ZERO_BOUND;
    }
    if (positives > 0 && budget > bins) {
        edges[bins] = RB_ZERO_BOUND;
        bins += 1 + cut_side(column->positives, budget - bins, options->min_data_in_bin,
                             edges + bins + 1);
    }
    edges[bins++] = INFINITY;
    if (column->nans > 0) {
        edges[bins++] = NAN;
        if (options->flags & ROWBIN_ABSENT_IS_MISSING || rb_dominates(column->nans, column)) {
            return (rb_cut){bins, (int32_t)bins - 1};
        }
    }
    return (rb_cut){bins, omitted_bin(column, edges)};
}
