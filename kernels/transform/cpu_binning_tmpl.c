#include "kernels/transform/cpu_binning.h"

#ifdef __AVX2__
#include <immintrin.h>

enum { RUN = RB_BOUNDS_PADDING };

// The first of the RUN bounds from `at` that is not below x. Those after it may be anything.
RB_INLINE int32_t search_run(const void *bounds, bool is_wide, int64_t at, double x) {
    uint32_t reached = 0;
    for (int i = 0; i < RUN; i += is_wide ? 4 : 8) {
        uint32_t some =
            is_wide
                ? _mm256_movemask_pd(_mm256_cmp_pd(_mm256_set1_pd(x),
                                                   _mm256_loadu_pd((const double *)bounds + at + i),
                                                   _CMP_NGT_UQ))
                : _mm256_movemask_ps(_mm256_cmp_ps(_mm256_set1_ps((float)x),
                                                   _mm256_loadu_ps((const float *)bounds + at + i),
                                                   _CMP_NGT_UQ));
        reached |= some << i;
    }
    return (int32_t)_tzcnt_u32(reached);
}
#else
enum { RUN = 1 };

RB_INLINE int32_t search_run(const void *bounds, bool is_wide, int64_t at, double x) { return 0; }
#endif

enum { BATCH = RB_TILE_ROWS };

// Numbers in the width of the table's bounds.
typedef union numbers {
    _Alignas(64) float narrow[BATCH];
    double wide[BATCH];
} numbers;

RB_INLINE double number(const void *numbers, bool is_wide, int64_t i) {
    return is_wide ? ((const double *)numbers)[i] : ((const float *)numbers)[i];
}

RB_INLINE const void *bounds_from(const void *bounds, bool is_wide, int64_t at) {
    return (const char *)bounds + at * (is_wide ? sizeof(double) : sizeof(float));
}

RB_INLINE void set_number(numbers *numbers, bool is_wide, int64_t i, double value) {
    if (is_wide) {
        numbers->wide[i] = value;
    } else {
        numbers->narrow[i] = (float)value;
    }
}

RB_INLINE void gather_as(rb_vector from, rb_dtype dtype, bool is_wide, numbers *to) {
    from.dtype = dtype;
    for (int64_t i = 0; i < from.length; i++) {
        set_number(to, is_wide, i, rb_vector_real(from, i));
    }
}

RB_INLINE void gather(rb_vector from, bool is_wide, numbers *to) {
    const rb_dtype native = is_wide ? RB_FLOAT64 : RB_FLOAT32;
    if (from.dtype == native) {
        gather_as(from, native, is_wide, to);
    } else {
        gather_as(from, from.dtype, is_wide, to);
    }
}

// ---- Dense input --------------------------------------------------------------------------------

// Many values of one feature. The bounds are cut into RUN parts, whose last bounds make a run of
// their own, so that two steps search 256 bounds.
RB_INLINE void rank_values(const void *bounds, bool is_wide, int32_t bound_count, const numbers *x,
                           int count, int32_t *ranks) {
    const int32_t part = (int32_t)rb_max(rb_ceil_div(bound_count, RUN), RUN);
    numbers lasts;
    for (int i = 0; i < RUN; i++) {
        int64_t last = rb_min((i + 1) * part, bound_count) - 1;
        set_number(&lasts, is_wide, i, number(bounds, is_wide, last));
    }
    if (bound_count <= RUN) {
        for (int i = 0; i < count; i++) {
            ranks[i] = search_run(bounds, is_wide, 0, number(x, is_wide, i));
        }
        return;
    }
    for (int i = 0; i < count; i++) {
        int32_t first = part * search_run(&lasts, is_wide, 0, number(x, is_wide, i));
        ranks[i] = first < bound_count - part ? first : bound_count - part;
    }
    for (int32_t left = part; left > RUN; left -= left / 2) {
        for (int i = 0; i < count; i++) {
            ranks[i] += rb_bounds_to_skip(bounds, is_wide, ranks[i], left, number(x, is_wide, i));
        }
    }
    for (int i = 0; i < count; i++) {
        ranks[i] += search_run(bounds, is_wide, ranks[i], number(x, is_wide, i));
    }
}

RB_INLINE void scatter(void *out, int bytes, int64_t at, int64_t stride, const int32_t *from,
                       int count) {
    for (int i = 0; i < count; i++) {
        rb_store_bits(out, bytes, at + i * stride, (uint32_t)from[i]);
    }
}

// Gives how many of the bins a sparse row stores.
RB_INLINE int bin_column(const rb_matrix_binning *job, bool is_wide, rb_matrix tile,
                         int64_t first_row, int64_t feature) {
    const rb_feature_rule rule = rb_rule_of(&job->table, feature);
    const int count = (int)tile.rows;
    numbers x;
    int32_t bins[BATCH];
    gather(rb_matrix_column(tile, feature), is_wide, &x);
    rank_values(bounds_from(job->table.bounds, is_wide, rule.first_bound), is_wide,
                rule.bound_count, &x, count, bins);
    int stored = 0;
    for (int i = 0; i < count; i++) {
        bins[i] = rb_bin_at(&job->table, &rule, bins[i], isnan(number(&x, is_wide, i)));
        stored += bins[i] != rule.omitted_bin;
    }
    const int64_t at = first_row * tile.columns + feature;
    if (job->bytes == 1) {
        scatter(job->out, 1, at, tile.columns, bins, count);
    } else if (job->bytes == 2) {
        scatter(job->out, 2, at, tile.columns, bins, count);
    } else {
        for (int i = 0; i < count; i++) {
            bins[i] = rb_mark_of(&rule, bins[i]);
        }
        scatter(job->out, sizeof(rb_mark), at, tile.columns, bins, count);
    }
    return stored;
}

void RB_ISA(rb_bin_tiles)(void *binning, int64_t begin, int64_t end, int worker) {
    const rb_matrix_binning *job = binning;
    const int64_t across = rb_ceil_div(job->x.columns, RB_TILE_FEATURES);
    int64_t stored = 0;
    for (int64_t i = begin; i < end; i++) {
        const int64_t row = i / across * RB_TILE_ROWS, first = i % across * RB_TILE_FEATURES;
        const rb_matrix tile = rb_matrix_slice(job->x, row, RB_TILE_ROWS);
        for (int64_t f = first; f < rb_min(first + RB_TILE_FEATURES, tile.columns); f++) {
            stored += job->table.is_wide ? bin_column(job, true, tile, row, f)
                                         : bin_column(job, false, tile, row, f);
        }
    }
    rb_add_to(&job->tally->gain, stored);
}

// ---- CSR input ----------------------------------------------------------------------------------

// Neighbouring entries have unrelated features, whose rules and bounds are seldom in cache and
// whose searches differ in length. So a batch advances together, a step at a time: its loads then
// overlap, and no branch depends on a feature.
typedef struct batch {
    int64_t first;
    int count;
    numbers x;
    const rb_feature_rule *rules[BATCH];
    int64_t at[BATCH];
} batch;

RB_INLINE bool find_rules(const rb_entry_binning *job, rb_dtype index, batch *batch) {
    const rb_bin_table table = job->table;
    int32_t *copies = job->entries.columns + batch->first;
    rb_vector columns = rb_vector_slice(job->piece.columns, batch->first, batch->count);
    columns.dtype = index;
    for (int i = 0; i < batch->count; i++) {
        int64_t column = rb_index_once(columns, i);
        if (column < 0 || column >= table.features) {
            rb_fault_note(&job->tally->bad_entry, batch->first + i);
            return false;
        }
        copies[i] = (int32_t)column;
        batch->rules[i] = rb_shared_rule(&table, column);
        __builtin_prefetch(batch->rules[i]);
    }
    return true;
}

// Leaves each search with one run to go, which is on its way to the cache.
RB_INLINE void narrow_batch(const void *bounds, bool is_wide, batch *batch) {
    int32_t left[BATCH], pending[BATCH], pending_count = 0;
    for (int i = 0; i < batch->count; i++) {
        batch->at[i] = batch->rules[i]->first_bound;
        left[i] = batch->rules[i]->bound_count;
        pending[pending_count] = i;
        pending_count += left[i] > RUN;
    }
    while (pending_count > 0) {
        for (int32_t p = 0; p < pending_count; p++) {
            int32_t i = pending[p];
            __builtin_prefetch(bounds_from(bounds, is_wide, batch->at[i] + (left[i] >> 1) - 1));
        }
        int32_t kept = 0;
        for (int32_t p = 0; p < pending_count; p++) {
            int32_t i = pending[p];
            batch->at[i] += rb_bounds_to_skip(bounds, is_wide, batch->at[i], left[i],
                                              number(&batch->x, is_wide, i));
            left[i] -= left[i] >> 1;
            pending[kept] = i;
            kept += left[i] > RUN;
        }
        pending_count = kept;
    }
    for (int i = 0; i < batch->count; i++) {
        __builtin_prefetch(bounds_from(bounds, is_wide, batch->at[i]));
        __builtin_prefetch(bounds_from(bounds, is_wide, batch->at[i] + RUN - 1));
    }
}

RB_INLINE void mark_batch(const rb_entry_binning *job, bool is_wide, batch *batch,
                          rb_tally *tally) {
    const rb_bin_table table = job->table;
    rb_mark *marks = job->entries.marks + batch->first;
    const int32_t *columns = job->entries.columns + batch->first;
    gather(rb_vector_slice(job->piece.values, batch->first, batch->count), is_wide, &batch->x);
    narrow_batch(table.bounds, is_wide, batch);
    for (int i = 0; i < batch->count; i++) {
        batch->at[i] +=
            search_run(table.bounds, is_wide, batch->at[i], number(&batch->x, is_wide, i));
    }
    for (int i = 0; i < batch->count; i++) {
        const rb_feature_rule rule = rb_own_rule(&table, batch->rules[i], columns[i]);
        int32_t bin = rb_bin_at(&table, &rule, (int32_t)(batch->at[i] - rule.first_bound),
                                isnan(number(&batch->x, is_wide, i)));
        rb_mark mark = rb_mark_of(&rule, bin);
        tally->gain += rb_gain_of(&rule, mark);
        marks[i] = mark;
    }
}

void RB_ISA(rb_bin_entries)(void *binning, int64_t begin, int64_t end, int worker) {
    const rb_entry_binning *job = binning;
    rb_tally tally = {0};
    batch batch;
    for (batch.first = begin; batch.first < end; batch.first += BATCH) {
        batch.count = (int)rb_min(BATCH, end - batch.first);
        if (!(job->piece.columns.dtype == RB_INT32 ? find_rules(job, RB_INT32, &batch)
                                                   : find_rules(job, RB_INT64, &batch))) {
            return;
        }
        if (job->table.is_wide) {
            mark_batch(job, true, &batch, &tally);
        } else {
            mark_batch(job, false, &batch, &tally);
        }
    }
    for (int64_t i = begin + 1; i < end; i++) {
        tally.descents += rb_descends_at(&job->entries, i);
    }
    rb_add_to(&job->tally->gain, tally.gain);
    rb_add_to(&job->tally->descents, tally.descents);
}
