// Which bin a value takes, and whether a sparse row stores it.
#pragma once

#include "kernels/arrays/piece.h"
#include "kernels/arrays/row_wise.h"
#include "kernels/call/fault.h"

// How many bounds past the last of a table may be read, and ignored.
enum { RB_BOUNDS_PADDING = 16 };

// A feature cuts the number line at bounds that never fall and end with +inf. A value belongs to
// the first bound that is not below it, which stands for a bin.
typedef struct rb_feature_rule {
    int64_t first_bound;
    int32_t bound_count;
    int32_t feature, first_slot; // of the first feature that has the rule
    int32_t filled_before;       // how many earlier features are filled
    uint16_t nan_bin, absent_bin, omitted_bin;
    bool is_categorical;
} rb_feature_rule;

typedef struct rb_bin_table {
    int64_t features;
    const rb_feature_rule *rules;
    // In wide data most features are blank, and blank neighbours then share a rule.
    const int32_t *rule_numbers; // by feature; NULL if each has its own
    const int32_t *feature_offsets;
    // float64 if `is_wide`. Else the input fits float32, and so do the bounds: each is rounded
    // down, which changes no comparison.
    const void *bounds;
    bool is_wide;
    const uint16_t *category_bins; // by bound; a numeric feature's bins simply count up
    const int32_t *filled;         // the features that are filled, ascending
    int64_t filled_count;
} rb_bin_table;

RB_INLINE const rb_feature_rule *rb_shared_rule(const rb_bin_table *table, int64_t feature) {
    return &table->rules[table->rule_numbers ? table->rule_numbers[feature] : feature];
}

// With the feature's own first slot.
RB_INLINE rb_feature_rule rb_own_rule(const rb_bin_table *table, const rb_feature_rule *shared,
                                      int64_t feature) {
    rb_feature_rule rule = *shared;
    if (table->rule_numbers) {
        rule.first_slot = table->feature_offsets[feature];
    }
    return rule;
}

RB_INLINE rb_feature_rule rb_rule_of(const rb_bin_table *table, int64_t feature) {
    return rb_own_rule(table, rb_shared_rule(table, feature), feature);
}

// A sparse row gets an entry for a filled feature even where the input has none.
RB_INLINE bool rb_is_filled(const rb_feature_rule *rule) {
    return rule->absent_bin != rule->omitted_bin;
}

// A step of the search, where x's bound is among the `count` from `at`: how many to pass over so
// that it is among the next count - count / 2. NaN passes over none.
RB_INLINE int32_t rb_bounds_to_skip(const void *bounds, bool is_wide, int64_t at, int32_t count,
                                    double x) {
    int32_t half = count >> 1;
    bool is_below = is_wide ? ((const double *)bounds)[at + half - 1] < x
                            : ((const float *)bounds)[at + half - 1] < (float)x;
    return half & -(int32_t)is_below;
}

// Which of the `count` bounds from `at` is x's.
RB_INLINE int32_t rb_rank_among(const void *bounds, bool is_wide, int64_t at, int32_t count,
                                double x) {
    int32_t rank = 0;
    for (; count > 1; count -= count >> 1) {
        rank += rb_bounds_to_skip(bounds, is_wide, at + rank, count, x);
    }
    return rank;
}

// The bin of a value that belongs to the feature's bound number `rank`.
RB_INLINE int32_t rb_bin_at(const rb_bin_table *table, const rb_feature_rule *rule, int32_t rank,
                            bool is_nan) {
    int32_t bin = rule->is_categorical ? table->category_bins[rule->first_bound + rank] : rank;
    return is_nan ? rule->nan_bin : bin;
}

RB_INLINE int32_t rb_find_bin(const rb_bin_table *table, bool is_wide, const rb_feature_rule *rule,
                              double x) {
    int32_t rank = rb_rank_among(table->bounds, is_wide, rule->first_bound, rule->bound_count, x);
    return rb_bin_at(table, rule, rank, isnan(x));
}

// A bin on its way to a sparse row: its slot, or the slot's complement if it is omitted.
typedef int32_t rb_mark;

RB_INLINE rb_mark rb_mark_of(const rb_feature_rule *rule, int32_t bin) {
    return (rule->first_slot + bin) ^ -(int32_t)(bin == rule->omitted_bin);
}

// A piece of the input, with a mark for each entry. It is all in scratch, so that the steps after
// marking read nothing that the caller can rewrite.
typedef struct rb_entries {
    int64_t rows, count;
    rb_mark *marks;
    bool is_csr; // else each row has every feature, and there is nothing below
    int32_t *row_starts, *columns;
} rb_entries;

RB_INLINE void rb_copy_row_start(const rb_piece *piece, const rb_entries *entries, int64_t row) {
    entries->row_starts[row] = (int32_t)(row == 0               ? 0
                                         : row == entries->rows ? entries->count
                                                                : rb_piece_row_start(piece, row));
}

RB_INLINE int64_t rb_first_entry(const rb_bin_table *table, const rb_entries *entries,
                                 int64_t row) {
    return entries->is_csr ? rb_min(entries->row_starts[row], entries->count)
                           : row * table->features;
}

// How many features the piece's rows are filled in with.
RB_INLINE int64_t rb_fills_per_row(const rb_bin_table *table, const rb_entries *entries) {
    return entries->is_csr ? table->filled_count : 0;
}

// How many more values a CSR row stores with an entry than without it: -1, 0 or 1.
RB_INLINE int32_t rb_gain_of(const rb_feature_rule *rule, rb_mark mark) {
    return (mark >= 0) - rb_is_filled(rule);
}

// The same for any entry that has its mark.
RB_INLINE int32_t rb_entry_gain(const rb_bin_table *table, const rb_entries *entries, int64_t i) {
    return rb_fills_per_row(table, entries) == 0
               ? entries->marks[i] >= 0
               : rb_gain_of(rb_shared_rule(table, entries->columns[i]), entries->marks[i]);
}

// Rows are sorted, with no repeat, if the columns descend only where a row starts. Counting both
// kinds of place tells that with no need to know an entry's row.
RB_INLINE bool rb_descends_at(const rb_entries *entries, int64_t i) {
    return i > 0 && entries->columns[i] <= entries->columns[i - 1];
}

RB_INLINE bool rb_descends_into_row(const rb_entries *entries, int64_t row) {
    int64_t first = entries->row_starts[row];
    return first < entries->row_starts[row + 1] && rb_descends_at(entries, first);
}

RB_INLINE bool rb_row_ends_early(const rb_entries *entries, int64_t row) {
    return entries->row_starts[row + 1] < entries->row_starts[row];
}

// A dense row is made from CSR by writing every feature's absent bin, and then each entry's.
RB_INLINE void rb_put_absent_bin(const rb_bin_table *table, const rb_destination *to, int64_t row,
                                 int64_t feature) {
    rb_put_value(to, row * table->features + feature, rb_shared_rule(table, feature)->absent_bin);
}

RB_INLINE void rb_put_entry_bin(const rb_bin_table *table, const rb_entries *entries,
                                const rb_destination *to, int64_t row, int64_t i) {
    int64_t feature = entries->columns[i];
    int32_t slot = entries->marks[i] < 0 ? ~entries->marks[i] : entries->marks[i];
    rb_put_value(to, row * table->features + feature, slot - table->feature_offsets[feature]);
}

// What binning a piece adds up, in the context's memory.
typedef struct rb_tally {
    int64_t gain;     // values that sparse rows store, less rb_fills_per_row for each row
    int64_t descents; // within rows
    int64_t falls;    // of the row starts, which only a rewritten row_ptr has
    rb_fault bad_entry;
} rb_tally;

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

// Writes compact rows: bin ids if `bytes` is 1 or 2, and marks if it is 4.
rowbin_status rb_bin_matrix(rb_call *call, rb_bin_table table, rb_matrix x, void *out, int bytes,
                            rb_tally *tally);

// Fills in `entries` from a CSR piece of unlisted rows, and notes each entry whose column is out of
// range. Those before it have their columns.
rowbin_status rb_mark_entries(rb_call *call, rb_bin_table table, rb_piece piece, rb_entries entries,
                              rb_tally *tally);

// Copies columns and marks with each row sorted, and notes each entry that repeats the column of
// an earlier one in its row.
rowbin_status rb_sort_entries(rb_call *call, rb_bin_table table, rb_entries entries,
                              int32_t *columns, rb_mark *marks, rb_fault *fault);

// Both take sorted rows. The dense layout takes only CSR.
rowbin_status rb_place_sparse(rb_call *call, rb_bin_table table, rb_entries entries,
                              rb_destination to);
rowbin_status rb_place_dense(rb_call *call, rb_bin_table table, rb_entries entries,
                             rb_destination to);

RB_END_C
