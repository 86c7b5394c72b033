// Fitting a binner. The backend sorts the sample's values, a group of features at a time so that
// scratch stays bounded, and the host's threads cut each feature's sorted values into bins.
#include "kernels/fit/sorter.h"
#include "plugin/binner/cut.h"
#include "plugin/binner/names.h"
#include "plugin/binner/options.h"
#include "plugin/binner/pieces.h"
#include "plugin/contents.h"
#include "plugin/context.h"
#include "plugin/slots.h"

typedef struct fit {
    rb_features x;
    rowbin_fit_options options;
    rb_pieces sample;
    rb_sorter *sorter;
    rb_group group;
    // For each feature. Its edges wait in `loose_edges` until all features know their bin counts.
    uint8_t *is_categorical;
    int64_t *key_starts, *edge_starts;
    rb_cut *cuts;
    double *loose_edges;
    rb_category *tallies; // [threads, tally_length]
    int64_t tally_length;
} fit;

static rowbin_status mark_categorical(rb_call *call, fit *fit, rowbin_binner *draft) {
    rb_vector listed =
        rb_vector_of(fit->options.categorical, RB_INT32, fit->options.categorical_count);
    rb_call on_host = {.error = call->error};
    RB_TRY(rb_check_range(&on_host, listed, "categorical", 0, draft->features - 1));
    RB_TRY(rb_add_part(call, draft, RB_IS_CATEGORICAL, draft->features, &fit->is_categorical));
    memset(fit->is_categorical, false, draft->features);
    for (int64_t i = 0; i < listed.length; i++) {
        fit->is_categorical[fit->options.categorical[i]] = true;
    }
    return ROWBIN_OK;
}

static rowbin_status open_sample(rb_call *call, fit *fit) {
    int64_t count = rb_sample_size(&fit->options, fit->x.rows);
    int32_t *rows = NULL;
    if (count < fit->x.rows) {
        RB_TRY(RB_HOST_SCRATCH(call, count, &rows));
        rb_draw_rows(fit->options.seed, fit->x.rows, count, rows);
    }
    RB_TRY(rb_pieces_open(call, &fit->x, rows, count, &fit->sample));
    return rb_sorter_create(call, count, fit->x.features, &fit->sorter);
}

static rowbin_status count_keys(rb_call *call, fit *fit, int32_t *counts) {
    rb_fault *fault;
    int64_t bad;
    rb_sample piece;
    RB_TRY(rb_fault_create(call, &fault));
    for (int64_t first = 0; first < fit->sample.count; first += piece.count) {
        RB_TRY(rb_piece_at(call, &fit->sample, first, (rb_range){0, fit->x.features}, &piece));
        RB_TRY(rb_sorter_count(call, fit->sorter, &piece, fault));
    }
    RB_TRY(rb_fault_read(call, fault, &bad));
    return bad >= 0 ? rb_refuse_entry(call, &fit->x, rb_entry_of(&fit->sample, bad))
                    : rb_sorter_totals(call, fit->sorter, counts);
}

// How many keys to sort at a time. Each group costs a pass over the sample, so aim for eight at
// most, within a bound on scratch. CSR keys are scattered one by one, which small groups keep in
// cache.
static int64_t group_size(int64_t keys, bool is_csr) {
    return rb_min(rb_clamp(keys / 8, is_csr ? 1 << 21 : 1 << 23, 1 << 25), keys);
}

// Finds each feature's place among the keys and the edges, and makes room for them.
static rowbin_status make_room(rb_call *call, fit *fit, const int32_t *counts,
                               int64_t *group_keys) {
    const int64_t features = fit->x.features;
    int64_t most_keys = 0;
    RB_TRY(RB_HOST_SCRATCH(call, features + 1, &fit->key_starts));
    RB_TRY(RB_HOST_SCRATCH(call, features + 1, &fit->edge_starts));
    fit->key_starts[0] = fit->edge_starts[0] = 0;
    for (int64_t f = 0; f < features; f++) {
        fit->key_starts[f + 1] = fit->key_starts[f] + counts[f];
        fit->edge_starts[f + 1] =
            fit->edge_starts[f] + rb_most_edges(counts[f], fit->is_categorical[f], &fit->options);
        fit->tally_length = rb_max(fit->tally_length, fit->is_categorical[f] * (counts[f] + 1LL));
        most_keys = rb_max(most_keys, counts[f]);
    }
    *group_keys = rb_max(group_size(fit->key_starts[features], fit->x.is_csr), most_keys);
    int key_bytes = rb_key_bytes(fit->x.is_csr ? fit->x.values.dtype : fit->x.dense.dtype);
    fit->group = (rb_group){.starts = fit->key_starts, .key_bytes = key_bytes};
    RB_TRY(RB_HOST_SCRATCH(call, features, &fit->cuts));
    RB_TRY(RB_HOST_SCRATCH(call, fit->edge_starts[features], &fit->loose_edges));
    RB_TRY(RB_HOST_SCRATCH(call, rb_pool_threads(call->device->pool) * fit->tally_length,
                           &fit->tallies));
    return rb_sorter_reserve(call, fit->sorter, key_bytes, *group_keys, most_keys);
}

static void cut_features(void *job, int64_t begin, int64_t end, int worker) {
    const fit *fit = job;
    const rb_group *group = &fit->group;
    bool others_are_nan = fit->x.is_csr && fit->options.flags & ROWBIN_ABSENT_IS_MISSING;
    for (int64_t f = begin; f < end; f++) {
        rb_column column = rb_column_of(rb_group_keys(group, f), fit->sample.count, others_are_nan);
        double *edges = fit->loose_edges + fit->edge_starts[f];
        fit->cuts[f] = fit->is_categorical[f]
                           ? rb_cut_categorical(&column, &fit->options,
                                                fit->tallies + worker * fit->tally_length, edges)
                           : rb_cut_numeric(&column, &fit->options, edges);
    }
}

static rowbin_status cut_group(rb_call *call, fit *fit) {
    rb_sample piece;
    for (int64_t first = 0; first < fit->sample.count; first += piece.count) {
        RB_TRY(rb_piece_at(call, &fit->sample, first, fit->group.features, &piece));
        RB_TRY(rb_sorter_gather(call, fit->sorter, &piece, &fit->group));
    }
    RB_TRY(rb_sorter_sort(call, fit->sorter, &fit->group));
    RB_TRY(rb_for_features(call, &fit->group, cut_features, fit));
    return ROWBIN_OK;
}

static rowbin_status cut_groups(rb_call *call, fit *fit, int64_t group_keys) {
    const struct rb_held *mark = call->held;
    RB_TRY(rb_host_scratch(call, group_keys * fit->group.key_bytes, &fit->group.keys));
    for (rb_range *features = &fit->group.features; features->end < fit->x.features;) {
        features->begin = features->end;
        while (features->end < fit->x.features &&
               rb_group_offset(&fit->group, features->end + 1) <= group_keys) {
            features->end++;
        }
        RB_TRY(cut_group(call, fit));
    }
    rb_call_release_to(call, mark);
    return ROWBIN_OK;
}

typedef struct packing {
    const fit *fit;
    const int32_t *offsets;
    double *edges;
} packing;

static void pack_edges(void *job, int64_t begin, int64_t end, int worker) {
    const packing *packing = job;
    const fit *fit = packing->fit;
    for (int64_t f = begin; f < end; f++) {
        memcpy(packing->edges + packing->offsets[f], fit->loose_edges + fit->edge_starts[f],
               fit->cuts[f].bins * sizeof(double));
    }
}

static rowbin_status add_bins(rb_call *call, const fit *fit, rowbin_binner *draft) {
    int32_t *offsets, *omitted_bins;
    double *edges;
    RB_TRY(rb_add_part(call, draft, RB_FEATURE_OFFSETS, draft->features + 1, &offsets));
    RB_TRY(rb_add_part(call, draft, RB_OMITTED_BINS, draft->features, &omitted_bins));
    offsets[0] = 0;
    for (int64_t f = 0; f < draft->features; f++) {
        RB_TRY(rb_check_bin_count(fit->cuts[f].bins, f, call->error));
        RB_REQUIRE_WITHIN(call->error, "slots", offsets[f] + fit->cuts[f].bins, ROWBIN_MAX_SLOTS);
        offsets[f + 1] = (int32_t)(offsets[f] + fit->cuts[f].bins);
        omitted_bins[f] = fit->cuts[f].omitted_bin;
    }
    RB_TRY(rb_add_part(call, draft, RB_EDGES, offsets[draft->features], &edges));
    return rb_parallel(call, draft->features, 2048, pack_edges, &(packing){fit, offsets, edges});
}

static rowbin_status fit_binner(rb_call *call, const rowbin_features *features,
                                const rowbin_fit_options *options, rowbin_binner **binner) {
    fit fit = {0};
    RB_TRY(rb_read_fit_options(options, &fit.options, call->error));
    RB_TRY(rb_read_features(call, features, &fit.x));
    RB_REQUIRE(call->error, fit.x.rows > 0 && fit.x.features > 0,
               "features has shape [%" PRId64 ", %" PRId64
               "], but a fit needs at least one row and one feature",
               fit.x.rows, fit.x.features);
    rowbin_binner draft = {.flags = fit.options.flags, .features = fit.x.features};
    RB_TRY(mark_categorical(call, &fit, &draft));
    RB_TRY(rb_add_names(call, &draft, fit.options.names));

    int32_t *counts;
    int64_t group_keys;
    RB_TRY(open_sample(call, &fit));
    RB_TRY(RB_HOST_SCRATCH(call, fit.x.features, &counts));
    RB_TRY(count_keys(call, &fit, counts));
    RB_TRY(make_room(call, &fit, counts, &group_keys));
    RB_TRY(cut_groups(call, &fit, group_keys));
    RB_TRY(add_bins(call, &fit, &draft));
    return rb_publish_binner(call, &draft, binner);
}

rowbin_status rb_binner_fit(const rowbin_context *context, const rowbin_features *features,
                            const rowbin_fit_options *options, void *stream, rowbin_binner **binner,
                            rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, binner);
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, context, stream, error));
    return rb_call_end(&call, fit_binner(&call, features, options, binner));
}
