#include "plugin/bins/bin_table.h"

#include <stdlib.h>

#include "kernels/device/device.h"
#include "plugin/binner/binner.h"
#include "plugin/slots.h"

enum { RULES, RULE_NUMBERS, BOUNDS, CATEGORY_BINS, FILLED, ARRAYS };

typedef struct kept_table {
    rb_memo memo;
    rb_bin_table table;
    rb_buffer *arrays[ARRAYS];
    rowbin_bins no_rows;
} kept_table;

// A table that is being written, in host memory.
typedef struct builder {
    const rowbin_binner_info *binner;
    rb_bin_table table;
    rb_buffer *arrays[ARRAYS];
    rb_feature_rule *rules;
    int64_t rule_count;
    int32_t *rule_numbers;
    void *bounds;
    uint16_t *category_bins;
    int64_t bound_count;
    int64_t most_categories; // of one feature
    uint64_t *sorting;       // that many for each worker
} builder;

// `pointer` is the address of a pointer of any type.
static rowbin_status add_array(rb_call *call, builder *builder, int which, size_t bytes,
                               void *pointer) {
    RB_TRY(rb_host_buffer_create(call, bytes, &builder->arrays[which]));
    memcpy(pointer, &builder->arrays[which]->data, sizeof(void *));
    return ROWBIN_OK;
}

static float round_down(double value) {
    float nearest = (float)value;
    uint32_t bits = rb_float_bits(nearest), step_down = 2 * (bits >> 31) - 1;
    return rb_float_from_bits(bits + (step_down & -(uint32_t)(nearest > value)));
}

static void put_bound(const builder *builder, int64_t at, double bound) {
    if (builder->table.is_wide) {
        ((double *)builder->bounds)[at] = bound;
    } else {
        ((float *)builder->bounds)[at] = round_down(bound);
    }
}

static void append_interval(const builder *builder, rb_feature_rule *rule, double bound, int bin) {
    int64_t at = rule->first_bound + rule->bound_count++;
    put_bound(builder, at, bound);
    builder->category_bins[at] = (uint16_t)bin;
}

static int compare_keys(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

// A category is the interval of values that truncate to it, and the gaps between them are bin 0.
static void cut_categories(const builder *builder, rb_feature_rule *rule, int bins,
                           uint64_t *sorted) {
    const double *categories = builder->binner->edges + rule->first_slot;
    for (int bin = 1; bin < bins; bin++) {
        sorted[bin - 1] = (uint64_t)categories[bin] * ROWBIN_MAX_BINS + bin;
    }
    qsort(sorted, bins - 1, sizeof *sorted, compare_keys);
    double reached = -INFINITY;
    for (int i = 0; i < bins - 1; i++) {
        int bin = (int)(sorted[i] % ROWBIN_MAX_BINS);
        double below = categories[bin] == 0 ? -1 : nextafter(categories[bin], 0);
        if (below > reached) {
            append_interval(builder, rule, below, 0);
        }
        reached = nextafter(categories[bin] + 1, 0);
        append_interval(builder, rule, reached, bin);
    }
    append_interval(builder, rule, INFINITY, 0);
}

static void cut_rules(void *job, int64_t begin, int64_t end, int worker) {
    const builder *builder = job;
    const rowbin_binner_info *binner = builder->binner;
    for (int64_t number = begin; number < end; number++) {
        rb_feature_rule *rule = &builder->rules[number];
        const int64_t f = rule->feature;
        int bins = binner->feature_offsets[f + 1] - rule->first_slot;
        int missing_bin = binner->missing_bins[f];
        if (rule->is_categorical) {
            cut_categories(builder, rule, bins,
                           builder->sorting + worker * builder->most_categories);
        } else {
            rule->bound_count = bins - (missing_bin >= 0);
            for (int i = 0; i < rule->bound_count; i++) {
                put_bound(builder, rule->first_bound + i, binner->edges[rule->first_slot + i]);
            }
        }
        int zero_bin = rb_find_bin(&builder->table, builder->table.is_wide, rule, 0);
        rule->nan_bin = missing_bin >= 0 ? missing_bin : zero_bin;
        rule->absent_bin = binner->flags & ROWBIN_ABSENT_IS_MISSING ? rule->nan_bin : zero_bin;
    }
}

// The bins of a blank feature, else 0. It has one bin for all numbers, and at most an omitted one
// for absent entries.
RB_INLINE int blank_bins(const rowbin_binner_info *binner, int64_t f) {
    int bins = binner->feature_offsets[f + 1] - binner->feature_offsets[f];
    bool omits_absent = bins == 2 && binner->flags & ROWBIN_ABSENT_IS_MISSING &&
                        binner->missing_bins[f] == 1 && binner->omitted_bins[f] == 1;
    return bins == 1 || omits_absent ? bins : 0;
}

RB_INLINE bool repeats_blank(const rowbin_binner_info *binner, int64_t f) {
    return f > 0 && blank_bins(binner, f) > 0 && blank_bins(binner, f) == blank_bins(binner, f - 1);
}

// Sharing costs each entry a further load, so it must at least halve the rules.
static rowbin_status count_rules(rb_call *call, builder *builder) {
    const rowbin_binner_info binner = *builder->binner;
    int64_t repeats = 0;
    for (int64_t f = 0; f < binner.features; f++) {
        RB_TRY(rb_check_stop_at(call, f));
        repeats += repeats_blank(&binner, f);
    }
    const bool shares = 2 * repeats >= binner.features;
    builder->rule_count = binner.features - (shares ? repeats : 0);
    RB_TRY(add_array(call, builder, RULES, builder->rule_count * sizeof *builder->rules,
                     &builder->rules));
    return shares ? add_array(call, builder, RULE_NUMBERS, binner.features * sizeof(int32_t),
                              &builder->rule_numbers)
                  : ROWBIN_OK;
}

// Gives the rule room for the most bounds that it can need.
static rb_feature_rule begin_rule(builder *builder, int32_t f) {
    const rowbin_binner_info *binner = builder->binner;
    rb_feature_rule rule = {.first_bound = builder->bound_count,
                            .feature = f,
                            .first_slot = binner->feature_offsets[f],
                            .omitted_bin = binner->omitted_bins[f],
                            .is_categorical = binner->is_categorical[f]};
    int64_t bins = binner->feature_offsets[f + 1] - rule.first_slot;
    builder->bound_count += rule.is_categorical ? 2 * bins : bins;
    if (rule.is_categorical) {
        builder->most_categories = rb_max(builder->most_categories, bins);
    }
    return rule;
}

static rowbin_status begin_rules(rb_call *call, builder *builder) {
    const rowbin_binner_info binner = *builder->binner;
    int32_t *numbers = builder->rule_numbers;
    for (int32_t f = 0, number = -1; f < binner.features; f++) {
        RB_TRY(rb_check_stop_at(call, f));
        if (!numbers || !repeats_blank(&binner, f)) {
            builder->rules[++number] = begin_rule(builder, f);
        }
        if (numbers) {
            numbers[f] = number;
        }
    }
    builder->bound_count += RB_BOUNDS_PADDING;
    return ROWBIN_OK;
}

// No blank feature is filled, so each filled one has a rule to itself.
static rowbin_status list_filled(rb_call *call, builder *builder) {
    for (int64_t number = 0; number < builder->rule_count; number++) {
        RB_TRY(rb_check_stop_at(call, number));
        rb_feature_rule *rule = &builder->rules[number];
        rule->filled_before = (int32_t)builder->table.filled_count;
        builder->table.filled_count += rb_is_filled(rule);
    }
    int32_t *filled;
    RB_TRY(add_array(call, builder, FILLED, builder->table.filled_count * sizeof *filled, &filled));
    for (int64_t number = 0; number < builder->rule_count; number++) {
        RB_TRY(rb_check_stop_at(call, number));
        if (rb_is_filled(&builder->rules[number])) {
            *filled++ = builder->rules[number].feature;
        }
    }
    return ROWBIN_OK;
}

// Moves the arrays to where the device can read them.
static rowbin_status send(rb_call *call, const builder *builder, kept_table *kept) {
    const void *data[ARRAYS] = {0};
    for (int i = 0; i < ARRAYS; i++) {
        if (builder->arrays[i] && builder->arrays[i]->bytes > 0) {
            RB_TRY(rb_buffer_send(call, builder->arrays[i], &kept->arrays[i]));
            data[i] = kept->arrays[i]->data;
        }
    }
    kept->table = builder->table;
    kept->table.feature_offsets = kept->no_rows.data.feature_offsets;
    kept->table.rules = data[RULES];
    kept->table.rule_numbers = data[RULE_NUMBERS];
    kept->table.bounds = data[BOUNDS];
    kept->table.category_bins = data[CATEGORY_BINS];
    kept->table.filled = data[FILLED];
    return ROWBIN_OK;
}

static rowbin_status build(rb_call *call, const rowbin_binner *binner, bool is_wide,
                           kept_table *kept) {
    RB_TRY(rb_draft_features(call, &kept->no_rows, binner->parts[RB_FEATURE_OFFSETS],
                             binner->parts[RB_OMITTED_BINS]));
    rowbin_binner_info info = {.size = sizeof info};
    builder builder = {.binner = &info};
    RB_TRY(rb_binner_get_info(binner, &info, call->error));
    RB_TRY(count_rules(call, &builder));
    RB_TRY(begin_rules(call, &builder));

    const int64_t rules = builder.rule_count;
    const int64_t grain = rb_rows_holding(1 << 16, rules, builder.bound_count);
    size_t bound_bytes = builder.bound_count * (is_wide ? sizeof(double) : sizeof(float));
    size_t category_bytes = builder.most_categories ? builder.bound_count * sizeof(uint16_t) : 0;
    int workers = rb_pool_workers(call->device->pool, rules, grain);
    RB_TRY(add_array(call, &builder, BOUNDS, bound_bytes, &builder.bounds));
    RB_TRY(add_array(call, &builder, CATEGORY_BINS, category_bytes, &builder.category_bins));
    RB_TRY(RB_HOST_SCRATCH(call, workers * builder.most_categories, &builder.sorting));
    builder.table = (rb_bin_table){.features = info.features,
                                   .rules = builder.rules,
                                   .rule_numbers = builder.rule_numbers,
                                   .feature_offsets = info.feature_offsets,
                                   .bounds = builder.bounds,
                                   .is_wide = is_wide,
                                   .category_bins = builder.category_bins};
    RB_TRY(rb_parallel(call, rules, grain, cut_rules, &builder));
    RB_TRY(list_filled(call, &builder));
    return send(call, &builder, kept);
}

static void destroy_table(rb_memo *memo) {
    kept_table *kept = (kept_table *)memo;
    for (int i = 0; i < ARRAYS; i++) {
        rb_buffer_release(kept->arrays[i]);
    }
    rb_buffer_release(kept->no_rows.feature_offsets);
    rb_buffer_release(kept->no_rows.omitted_bins);
    free(kept);
}

static rowbin_status keep(rb_call *call, const rowbin_binner *binner, const rb_memo *memo,
                          const kept_table **kept) {
    const struct rb_held *mark = call->held;
    kept_table draft = {.memo = *memo};
    RB_TRY(build(call, binner, memo->kind == RB_WIDE_TABLE, &draft));
    kept_table *made = malloc(sizeof *made);
    RB_REQUIRE_ALLOCATED(call->error, made, sizeof *made);
    *made = draft;
    for (int i = 0; i < ARRAYS; i++) {
        rb_buffer_retain(made->arrays[i]);
    }
    rb_buffer_retain(made->no_rows.feature_offsets);
    rb_buffer_retain(made->no_rows.omitted_bins);
    rb_leave_memo(binner, &made->memo);
    rb_call_release_to(call, mark);
    *kept = made;
    return ROWBIN_OK;
}

rowbin_status rb_get_bin_table(rb_call *call, const rowbin_binner *binner, rb_dtype dtype,
                               rb_bin_table *table, rowbin_bins *draft) {
    const bool is_wide = dtype != RB_FLOAT32 && rb_dtype_bytes(dtype) > 2;
    const rb_memo memo = {is_wide ? RB_WIDE_TABLE : RB_NARROW_TABLE, call->device->memory,
                          call->device->allocator, destroy_table, NULL};
    const kept_table *kept = rb_recall(binner, &memo);
    if (!kept) {
        RB_TRY(keep(call, binner, &memo, &kept));
    }
    *table = kept->table;
    *draft = kept->no_rows;
    return ROWBIN_OK;
}
