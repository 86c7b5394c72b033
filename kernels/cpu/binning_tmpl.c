#include "kernels/cpu/binning.h"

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

RB_INLINE int64_t search(const void *bounds, bool is_wide, int64_t at, int32_t count, double x) {
    at = rb_narrow_bounds(bounds, is_wide, at, count, RUN, x);
    return at + search_run(bounds, is_wide, at, x);
}

// Numbers in the width of the table's bounds.
typedef union numbers {
    _Alignas(64) float narrow[RB_TILE_ROWS];
    double wide[RB_TILE_ROWS];
} numbers;

RB_INLINE double number(const void *numbers, bool is_wide, int64_t i) {
    return is_wide ? ((const double *)numbers)[i] : ((const float *)numbers)[i];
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
    } else if (part == RUN) {
        for (int i = 0; i < count; i++) {
            int32_t at = RUN * search_run(&lasts, is_wide, 0, number(x, is_wide, i));
            ranks[i] = at + search_run(bounds, is_wide, at, number(x, is_wide, i));
        }
    } else {
        for (int i = 0; i < count; i++) {
            int32_t at = part * search_run(&lasts, is_wide, 0, number(x, is_wide, i));
            ranks[i] = (int32_t)search(bounds, is_wide, rb_min(at, bound_count - part), part,
                                       number(x, is_wide, i));
        }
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
    const rb_feature_rule rule = job->table.rules[feature];
    const int count = (int)tile.rows;
    numbers x;
    int32_t bins[RB_TILE_ROWS];
    gather(rb_matrix_column(tile, feature), is_wide, &x);
    rank_values((const char *)job->table.bounds + rule.first_bound * (is_wide ? 8 : 4), is_wide,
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

// Neighbouring entries have unrelated features, whose rules and bounds are seldom in cache. So a
// batch goes in stages, each of which fetches ahead for the next.
RB_INLINE bool bin_batch(const rb_entry_binning *job, bool is_wide, int64_t first, int count,
                         rb_tally *tally) {
    const rb_bin_table table = job->table;
    const rb_entries entries = job->entries;
    const rb_feature_rule *rules[RB_TILE_ROWS];
    for (int i = 0; i < count; i++) {
        int64_t column = rb_vector_index(entries.columns, first + i);
        if (column < 0 || column >= table.features) {
            rb_fault_note(&job->tally->bad_entry, first + i);
            return false;
        }
        tally->descents += rb_descends_at(&entries, first + i);
        rules[i] = &table.rules[column];
        __builtin_prefetch(rules[i]);
    }
    numbers x;
    gather(rb_vector_slice(job->values, first, count), is_wide, &x);
    for (int i = 0; i < count; i++) {
        __builtin_prefetch((const char *)table.bounds + rules[i]->first_bound * (is_wide ? 8 : 4));
    }
    for (int i = 0; i < count; i++) {
        const rb_feature_rule *rule = rules[i];
        double value = number(&x, is_wide, i);
        int64_t at = search(table.bounds, is_wide, rule->first_bound, rule->bound_count, value);
        int32_t bin = rb_bin_at(&table, rule, (int32_t)(at - rule->first_bound), isnan(value));
        rb_mark mark = rb_mark_of(rule, bin);
        entries.marks[first + i] = mark;
        tally->gain += rb_gain_of(rule, mark);
    }
    return true;
}

void RB_ISA(rb_bin_entries)(void *binning, int64_t begin, int64_t end, int worker) {
    const rb_entry_binning *job = binning;
    rb_tally tally = {0};
    for (int64_t first = begin; first < end; first += RB_TILE_ROWS) {
        int count = (int)rb_min(RB_TILE_ROWS, end - first);
        if (!(job->table.is_wide ? bin_batch(job, true, first, count, &tally)
                                 : bin_batch(job, false, first, count, &tally))) {
            return;
        }
    }
    rb_add_to(&job->tally->gain, tally.gain);
    rb_add_to(&job->tally->descents, tally.descents);
}
