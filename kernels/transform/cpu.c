#include "kernels/transform/transform.h"

#include "kernels/transform/cpu_binning.h"

enum { TASK_ENTRIES = 1 << 16 };

// ---- Binning ------------------------------------------------------------------------------------

rowbin_status rb_bin_matrix(rb_call *call, rb_bin_table table, rb_matrix x, void *out, int bytes,
                            rb_tally *tally) {
    int64_t tiles = rb_ceil_div(x.rows, RB_TILE_ROWS) * rb_ceil_div(x.columns, RB_TILE_FEATURES);
    return rb_parallel(call, tiles, rb_rows_holding(TASK_ENTRIES, tiles, x.rows * x.columns),
                       RB_PICK_ISA(call, rb_bin_tiles),
                       &(rb_matrix_binning){table, x, out, bytes, tally});
}

static void copy_row_starts(void *binning, int64_t begin, int64_t end, int worker) {
    const rb_entry_binning job = *(const rb_entry_binning *)binning;
    for (int64_t row = begin; row < end; row++) {
        rb_copy_row_start(&job.piece, &job.entries, row);
    }
}

static void check_row_starts(void *binning, int64_t begin, int64_t end, int worker) {
    const rb_entry_binning *job = binning;
    int64_t descents = 0, falls = 0;
    for (int64_t row = begin; row < end; row++) {
        descents += rb_descends_into_row(&job->entries, row);
        falls += rb_row_ends_early(&job->entries, row);
    }
    rb_add_to(&job->tally->descents, -descents);
    rb_add_to(&job->tally->falls, falls);
}

rowbin_status rb_mark_entries(rb_call *call, rb_bin_table table, rb_piece piece, rb_entries entries,
                              rb_tally *tally) {
    rb_entry_binning job = {table, piece, entries, tally};
    RB_TRY(rb_parallel(call, entries.count, TASK_ENTRIES, RB_PICK_ISA(call, rb_bin_entries), &job));
    for (int64_t i = TASK_ENTRIES; i < entries.count; i += TASK_ENTRIES) {
        tally->descents += rb_descends_at(&entries, i); // between two tasks
    }
    RB_TRY(rb_parallel(call, entries.rows + 1, TASK_ENTRIES, copy_row_starts, &job));
    return rb_parallel(call, entries.rows, TASK_ENTRIES / 4, check_row_starts, &job);
}

// ---- Sorting ------------------------------------------------------------------------------------

typedef struct sorting {
    rb_bin_table table;
    rb_entries entries;
    int32_t *columns;
    rb_mark *marks;
    rb_fault *fault;
    rb_watch *watch;
    uint64_t *keys, *spare; // by entry: its column, then its position
} sorting;

// Merges two sorted halves with no branch on the keys, which would be mispredicted half the time.
static void merge(const uint64_t *from, int64_t half, int64_t count, uint64_t *to) {
    int64_t left = 0, right = half;
    while (left < half && right < count) {
        bool takes_right = from[right] < from[left];
        *to++ = takes_right ? from[right] : from[left];
        right += takes_right;
        left += !takes_right;
    }
    for (int64_t i = left < half ? left : right, end = left < half ? half : count; i < end; i++) {
        *to++ = from[i];
    }
}

// Gives whichever of the two arrays ends up sorted, unless the watch is stopped.
static const uint64_t *sort_keys(uint64_t *keys, uint64_t *spare, int64_t count, rb_watch *watch) {
    for (int64_t run = 1; run < count && !(count > TASK_ENTRIES && rb_is_stopped(watch));
         run *= 2) {
        for (int64_t i = 0; i < count; i += 2 * run) {
            merge(keys + i, rb_min(run, count - i), rb_min(2 * run, count - i), spare + i);
        }
        uint64_t *merged = spare;
        spare = keys;
        keys = merged;
    }
    return keys;
}

static void sort_rows(void *sorting, int64_t begin, int64_t end, int worker) {
    const struct sorting job = *(const struct sorting *)sorting;
    for (int64_t row = begin; row < end; row++) {
        int64_t first = rb_first_entry(&job.table, &job.entries, row);
        int64_t count = rb_first_entry(&job.table, &job.entries, row + 1) - first;
        for (int64_t i = first; i < first + count; i++) {
            job.keys[i] = (uint64_t)job.entries.columns[i] << 32 | (uint64_t)i;
        }
        const uint64_t *sorted = sort_keys(job.keys + first, job.spare + first, count, job.watch);
        for (int64_t i = 0; i < count; i++) {
            job.columns[first + i] = (int32_t)(sorted[i] >> 32);
            job.marks[first + i] = job.entries.marks[(uint32_t)sorted[i]];
            if (i > 0 && sorted[i] >> 32 == sorted[i - 1] >> 32) {
                rb_fault_note(job.fault, (uint32_t)sorted[i]);
            }
        }
    }
}

rowbin_status rb_sort_entries(rb_call *call, rb_bin_table table, rb_entries entries,
                              int32_t *columns, rb_mark *marks, rb_fault *fault) {
    sorting job = {table, entries, columns, marks, fault, &call->watch, NULL, NULL};
    RB_TRY(RB_SCRATCH(call, entries.count, &job.keys));
    RB_TRY(RB_SCRATCH(call, entries.count, &job.spare));
    return rb_parallel(call, entries.rows,
                       rb_rows_holding(TASK_ENTRIES, entries.rows, entries.count), sort_rows, &job);
}

// ---- Placing ------------------------------------------------------------------------------------

typedef struct placing {
    rb_bin_table table;
    rb_entries entries;
    rb_destination to;
    int64_t task_rows;
    int64_t *task_starts; // [tasks + 1], in values
} placing;

static void count_stored(void *placing, int64_t begin, int64_t end, int worker) {
    const struct placing job = *(const struct placing *)placing;
    int64_t stored = (end - begin) * rb_fills_per_row(&job.table, &job.entries);
    int64_t past = rb_first_entry(&job.table, &job.entries, end);
    for (int64_t i = rb_first_entry(&job.table, &job.entries, begin); i < past; i++) {
        stored += rb_entry_gain(&job.table, &job.entries, i);
    }
    job.task_starts[begin / job.task_rows + 1] = stored;
}

// Every mark is written, and the next overwrites one that is omitted. Gives where the row ends.
RB_INLINE int64_t compact_row(const placing *job, rb_range row, int64_t at, int64_t task_end) {
    for (int64_t i = row.begin; i < row.end && at < task_end; i++) {
        rb_mark mark = job->entries.marks[i];
        rb_put_value(&job->to, at, mark);
        at += mark >= 0;
    }
    return at;
}

// The same for a row that is merged with the filled features.
RB_INLINE int64_t fill_row(const placing *job, rb_range row, int64_t at) {
    const rb_bin_table *table = &job->table;
    int64_t filled = 0;
    for (int64_t i = row.begin;; i++) {
        const rb_feature_rule *rule =
            i < row.end ? rb_shared_rule(table, job->entries.columns[i]) : NULL;
        for (; filled < (rule ? rule->filled_before : table->filled_count); filled++) {
            const rb_feature_rule *absent = rb_shared_rule(table, table->filled[filled]);
            rb_put_value(&job->to, at++, rb_mark_of(absent, absent->absent_bin));
        }
        if (!rule) {
            return at;
        }
        filled += rb_is_filled(rule);
        if (job->entries.marks[i] >= 0) {
            rb_put_value(&job->to, at++, job->entries.marks[i]);
        }
    }
}

RB_INLINE void place_rows_as(placing job, int value_bytes, int64_t begin, int64_t end) {
    job.to.value_bytes = value_bytes;
    const int64_t *starts = &job.task_starts[begin / job.task_rows];
    for (int64_t row = begin, at = starts[0]; row < end; row++) {
        rb_range span = {rb_first_entry(&job.table, &job.entries, row),
                         rb_first_entry(&job.table, &job.entries, row + 1)};
        at = rb_fills_per_row(&job.table, &job.entries) ? fill_row(&job, span, at)
                                                        : compact_row(&job, span, at, starts[1]);
        rb_put_row_start(&job.to, row + 1, at);
    }
}

static void place_sparse_rows(void *placing, int64_t begin, int64_t end, int worker) {
    const struct placing *job = placing;
    switch (job->to.value_bytes) {
    case 1: place_rows_as(*job, 1, begin, end); break;
    case 2: place_rows_as(*job, 2, begin, end); break;
    default: place_rows_as(*job, 4, begin, end); break;
    }
}

rowbin_status rb_place_sparse(rb_call *call, rb_bin_table table, rb_entries entries,
                              rb_destination to) {
    int64_t work = entries.count + entries.rows * rb_fills_per_row(&table, &entries);
    placing job = {table, entries, to, rb_rows_holding(TASK_ENTRIES, entries.rows, work), NULL};
    int64_t tasks = rb_ceil_div(entries.rows, job.task_rows);
    RB_TRY(RB_SCRATCH(call, tasks + 1, &job.task_starts));
    RB_TRY(rb_parallel(call, entries.rows, job.task_rows, count_stored, &job));
    job.task_starts[0] = 0;
    for (int64_t task = 0; task < tasks; task++) {
        job.task_starts[task + 1] += job.task_starts[task];
    }
    return rb_parallel(call, entries.rows, job.task_rows, place_sparse_rows, &job);
}

static void place_dense_rows(void *placing, int64_t begin, int64_t end, int worker) {
    const struct placing job = *(const struct placing *)placing;
    for (int64_t row = begin; row < end; row++) {
        for (int64_t feature = 0; feature < job.table.features; feature++) {
            rb_put_absent_bin(&job.table, &job.to, row, feature);
        }
        int64_t past = rb_first_entry(&job.table, &job.entries, row + 1);
        for (int64_t i = rb_first_entry(&job.table, &job.entries, row); i < past; i++) {
            rb_put_entry_bin(&job.table, &job.entries, &job.to, row, i);
        }
    }
}

rowbin_status rb_place_dense(rb_call *call, rb_bin_table table, rb_entries entries,
                             rb_destination to) {
    return rb_parallel(call, entries.rows, rb_ceil_div(TASK_ENTRIES, table.features),
                       place_dense_rows, &(placing){.table = table, .entries = entries, .to = to});
}
