#include "plugin/bins/bin_table.h"

#include <stdlib.h>

#include "kernels/device/device.h"

// A table that is being written, in host memory.
typedef struct builder {
    const rowbin_binner_info *binner;
    rb_bin_table table;
    rb_feature_rule *rules;
    void *bounds;
    uint16_t *category_bins;
    int64_t bound_count;
    int64_t most_categories; // of one feature
    uint64_t *sorting;       // that many for each worker
} builder;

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

static void cut_features(void *job, int64_t begin, int64_t end, int worker) {
    const builder *builder = job;
    const rowbin_binner_info *binner = builder->binner;
    for (int64_t f = begin; f < end; f++) {
        rb_feature_rule *rule = &builder->rules[f];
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

// Gives each feature room for the most bounds that it can need.
static void begin_rules(builder *builder) {
    const rowbin_binner_info *binner = builder->binner;
    for (int64_t f = 0; f < binner->features; f++) {
        builder->rules[f] = (rb_feature_rule){.first_bound = builder->bound_count,
                                              .first_slot = binner->feature_offsets[f],
                                              .omitted_bin = binner->omitted_bins[f],
                                              .is_categorical = binner->is_categorical[f]};
        int64_t bins = binner->feature_offsets[f + 1] - binner->feature_offsets[f];
        builder->bound_count += binner->is_categorical[f] ? 2 * bins : bins;
        if (binner->is_categorical[f]) {
            builder->most_categories = rb_max(builder->most_categories, bins);
        }
    }
    builder->bound_count += RB_BOUNDS_PADDING;
}

static void list_filled(builder *builder, int32_t *filled) {
    for (int32_t f = 0; f < builder->table.features; f++) {
        builder->rules[f].filled_before = (int32_t)builder->table.filled_count;
        if (rb_is_filled(&builder->rules[f])) {
            filled[builder->table.filled_count++] = f;
        }
    }
    builder->table.filled = filled;
}

// Replaces the pointer at `pointer`, which is to host memory, with one that the device can read.
static rowbin_status send(rb_call *call, void *pointer, size_t bytes) {
    if (call->device->memory.type == ROWBIN_DEVICE_CPU) {
        return ROWBIN_OK;
    }
    void *on_host, *on_device;
    memcpy(&on_host, pointer, sizeof on_host);
    RB_TRY(rb_scratch(call, bytes, &on_device));
    memcpy(pointer, &on_device, sizeof on_device);
    return rb_copy(call, on_device, on_host, bytes);
}

rowbin_status rb_make_bin_table(rb_call *call, const rowbin_binner_info *binner, rb_dtype dtype,
                                rb_bin_table *table) {
    const int64_t features = binner->features;
    const int64_t grain = rb_rows_holding(1 << 16, features, binner->slots);
    const bool is_wide = dtype != RB_FLOAT32 && rb_dtype_bytes(dtype) > 2;
    builder builder = {.binner = binner};
    RB_TRY(RB_HOST_SCRATCH(call, features, &builder.rules));
    begin_rules(&builder);

    size_t bound_bytes = builder.bound_count * (is_wide ? sizeof(double) : sizeof(float));
    size_t category_bytes = builder.most_categories ? builder.bound_count * sizeof(uint16_t) : 0;
    int workers = rb_pool_workers(call->device->pool, features, grain);
    int32_t *filled;
    RB_TRY(rb_host_scratch(call, bound_bytes, &builder.bounds));
    RB_TRY(rb_host_scratch(call, category_bytes, &builder.category_bins));
    RB_TRY(RB_HOST_SCRATCH(call, workers * builder.most_categories, &builder.sorting));
    RB_TRY(RB_HOST_SCRATCH(call, features, &filled));
    builder.table = (rb_bin_table){.features = features,
                                   .rules = builder.rules,
                                   .bounds = builder.bounds,
                                   .is_wide = is_wide,
                                   .category_bins = builder.category_bins};
    RB_TRY(rb_parallel(call, features, grain, cut_features, &builder));
    list_filled(&builder, filled);

    *table = builder.table;
    RB_TRY(send(call, &table->rules, features * sizeof *table->rules));
    RB_TRY(send(call, &table->bounds, bound_bytes));
    RB_TRY(send(call, &table->category_bins, category_bytes));
    return send(call, &table->filled, table->filled_count * sizeof *filled);
}
