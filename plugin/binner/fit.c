// Fitting a binner. The backend sorts the sample's values, a group of features at a time so that
// scratch stays bounded, and the host's threads cut each feature's sorted values into bins.
#include "plugin/binner/fit.h"

#include "kernels/arrays/row_wise.h"
#include "kernels/fit/sorter.h"
#include "kernels/names/characters.h"
#include "kernels/names/dictionary.h"
#include "plugin/binner/cut.h"
#include "plugin/binner/names.h"
#include "plugin/binner/options.h"
#include "plugin/context.h"
#include "plugin/pieces.h"
#include "plugin/slots.h"

typedef struct fit {
    rb_features x;
    rowbin_fit_options options;
    rb_pieces sample;
    rb_sorter *sorter;
    rb_group group;
    rb_watch *watch;
    uint8_t *is_categorical;
    // For each run, which is to say each feature that has keys: wide data has few. Its edges wait
    // in `loose_edges` until all features know their bin counts.
    int64_t runs;
    int32_t *run_features;
    int64_t *key_starts, *edge_starts;
    rb_cut *cuts;
    double *loose_edges;
    rb_category *tallies; // [threads, tally_length]
    int64_t tally_length;
} fit;

rowbin_status rb_mark_categorical(const rowbin_fit_options *options, int64_t features,
                                  uint8_t *is_categorical, rowbin_error *error) {
    rb_vector listed = rb_vector_of(options->categorical, RB_INT32, options->categorical_count);
    memset(is_categorical, false, features);
    for (int64_t i = 0; i < listed.length; i++) {
        int64_t f = rb_index_once(listed, i);
        RB_REQUIRE(error, f >= 0 && f < features,
                   "categorical[%" PRId64 "] is %" PRId64
                   ", but must be at least 0 and below %" PRId64,
                   i, f, features);
        is_categorical[f] = true;
    }
    return ROWBIN_OK;
}

static rowbin_status open_sample(rb_call *call, fit *fit) {
    fit->sample = rb_pieces_of(fit->x);
    const int64_t count = fit->sample.count = rb_sample_size(&fit->options, fit->x.rows);
    if (count < fit->x.rows) {
        int32_t *rows;
        RB_TRY(RB_HOST_SCRATCH(call, count, &rows));
        RB_TRY(rb_draw_rows(call, fit->options.seed, fit->x.rows, count, rows));
        fit->sample.rows = rows;
    }
    RB_TRY(rb_prefer_one_piece(call, &fit->sample));
    return rb_sorter_create(call, count, fit->x.features, &fit->sorter);
}

static rowbin_status count_keys(rb_call *call, fit *fit, int32_t *counts) {
    rb_fault *fault;
    RB_TRY(rb_fault_create(call, &fault));
    while (rb_next_piece(call, &fit->sample)) {
        int64_t bad;
        RB_TRY(rb_sorter_count(call, fit->sorter, &fit->sample.piece, fault));
        RB_TRY(rb_fault_read(call, fault, &bad));
        if (bad >= 0) {
            return rb_refuse_piece_entry(call, &fit->sample, bad);
        }
    }
    RB_TRY(fit->sample.status);
    RB_TRY(rb_sorter_totals(call, fit->sorter, counts));
    for (int64_t f = 0; f < fit->x.features; f++) {
        RB_TRY(rb_check_stop_at(call, f));
        RB_REQUIRE_UNCHANGED(call->error, counts[f] >= 0 && counts[f] <= fit->sample.count,
                             "features");
        fit->runs += counts[f] > 0;
    }
    return ROWBIN_OK;
}

// How many keys to sort at a time. Each group costs a pass over the sample, so aim for eight at
// most, within a bound on scratch. CSR keys are scattered one by one, which small groups keep in
// cache.
static int64_t group_size(int64_t keys, bool is_csr) {
    return rb_min(rb_clamp(keys / 8, is_csr ? 1 << 21 : 1 << 23, 1 << 25), keys);
}

// Finds each run's place among the keys and the edges, and makes room for them.
static rowbin_status make_room(rb_call *call, fit *fit, const int32_t *counts,
                               int64_t *group_keys) {
    const int64_t runs = fit->runs;
    int64_t most_keys = 0;
    RB_TRY(RB_HOST_SCRATCH(call, runs, &fit->run_features));
    RB_TRY(RB_HOST_SCRATCH(call, runs + 1, &fit->key_starts));
    RB_TRY(RB_HOST_SCRATCH(call, runs + 1, &fit->edge_starts));
    fit->key_starts[0] = fit->edge_starts[0] = 0;
    for (int32_t f = 0, run = 0; run < runs; f++) {
        RB_TRY(rb_check_stop_at(call, f));
        if (counts[f] == 0) {
            continue;
        }
        fit->run_features[run] = f;
        fit->key_starts[run + 1] = fit->key_starts[run] + counts[f];
        fit->edge_starts[run + 1] =
            fit->edge_starts[run] + rb_most_edges(counts[f], fit->is_categorical[f], &fit->options);
        fit->tally_length =
            rb_max(fit->tally_length, fit->is_categorical[f] * (2LL * counts[f] + 2));
        most_keys = rb_max(most_keys, counts[f]);
        run++;
    }
    *group_keys = rb_max(group_size(fit->key_starts[runs], fit->x.is_csr), most_keys);
    int key_bytes = rb_key_bytes(fit->x.is_csr ? fit->x.values.dtype : fit->x.dense.dtype);
    fit->group = (rb_group){.starts = fit->key_starts, .key_bytes = key_bytes};
    RB_TRY(RB_HOST_SCRATCH(call, runs, &fit->cuts));
    RB_TRY(RB_HOST_SCRATCH(call, fit->edge_starts[runs], &fit->loose_edges));
    RB_TRY(RB_HOST_SCRATCH(call, rb_pool_threads(call->device->pool) * fit->tally_length,
                           &fit->tallies));
    return rb_sorter_reserve(call, fit->sorter, key_bytes, *group_keys, most_keys);
}

static rb_cut cut_keys(const fit *fit, rb_keys keys, bool is_categorical, rb_category *tally,
                       double *edges) {
    bool others_are_nan = fit->x.is_csr && fit->options.flags & ROWBIN_ABSENT_IS_MISSING;
    rb_column column = rb_column_of(keys, fit->sample.count, others_are_nan);
    return is_categorical ? rb_cut_categorical(&column, &fit->options, tally, fit->watch, edges)
                          : rb_cut_numeric(&column, &fit->options, edges);
}

static void cut_runs(void *job, int64_t begin, int64_t end, int worker) {
    const fit *fit = job;
    for (int64_t run = begin; run < end; run++) {
        fit->cuts[run] = cut_keys(
            fit, rb_group_keys(&fit->group, run), fit->is_categorical[fit->run_features[run]],
            fit->tallies + worker * fit->tally_length, fit->loose_edges + fit->edge_starts[run]);
    }
}

static rowbin_status cut_group(rb_call *call, fit *fit) {
    rb_group *group = &fit->group;
    group->features = fit->sample.columns = (rb_range){fit->run_features[group->runs.begin],
                                                       fit->run_features[group->runs.end - 1] + 1};
    while (rb_next_piece(call, &fit->sample)) {
        RB_TRY(rb_sorter_gather(call, fit->sorter, &fit->sample.piece, group));
    }
    RB_TRY(fit->sample.status);
    RB_TRY(rb_sorter_sort(call, fit->sorter, group));
    return rb_for_runs(call, group, cut_runs, fit);
}

static rowbin_status cut_groups(rb_call *call, fit *fit, int64_t group_keys) {
    const struct rb_held *mark = call->held;
    RB_TRY(rb_host_scratch(call, group_keys * fit->group.key_bytes, &fit->group.keys));
    for (rb_range *runs = &fit->group.runs; runs->end < fit->runs;) {
        runs->begin = runs->end;
        while (runs->end < fit->runs && rb_group_offset(&fit->group, runs->end + 1) <= group_keys) {
            runs->end++;
        }
        RB_TRY(cut_group(call, fit));
    }
    rb_call_release_to(call, mark);
    return ROWBIN_OK;
}

// The bins of every feature that has no keys.
typedef struct blank {
    rb_cut cut;
    double edges[2];
} blank;

typedef struct packing {
    const fit *fit;
    blank blanks[2]; // numeric, then categorical
    int32_t *offsets;
    double *edges;
} packing;

static int64_t first_run_from(const fit *fit, int64_t feature) {
    int64_t run = 0;
    for (int64_t past = fit->runs; run < past;) {
        int64_t middle = (run + past) / 2;
        if (fit->run_features[middle] < feature) {
            run = middle + 1;
        } else {
            past = middle;
        }
    }
    return run;
}

static bool is_run_of(const fit *fit, int64_t run, int64_t feature) {
    return run < fit->runs && fit->run_features[run] == feature;
}

static void pack_edges(void *job, int64_t begin, int64_t end, int worker) {
    const packing *packing = job;
    const fit *fit = packing->fit;
    for (int64_t f = begin, run = first_run_from(fit, begin); f < end; f++) {
        const double *edges = is_run_of(fit, run, f)
                                  ? fit->loose_edges + fit->edge_starts[run++]
                                  : packing->blanks[fit->is_categorical[f]].edges;
        for (int32_t slot = packing->offsets[f]; slot < packing->offsets[f + 1]; slot++) {
            packing->edges[slot] = *edges++;
        }
    }
}

static rowbin_status refuse_categories(const rowbin_binner *draft, int64_t f, int64_t bins,
                                       rowbin_error *error) {
    const rowbin_strings columns = rb_names_of(draft).columns;
    const rb_span name = columns.count ? rb_string_at(columns, f) : rb_span_of("");
    return RB_FAIL(
        error, ROWBIN_OVER_LIMIT,
        "feature %" PRId64 "%s%s has %" PRId64
        " bins, over the limit of %d: max_categories keeps only its commonest categories",
        f, columns.count ? " " : "", columns.count ? RB_QUOTED(name) : "", bins, ROWBIN_MAX_BINS);
}

static rowbin_status add_bins(rb_call *call, const fit *fit, int32_t *omitted_bins,
                              rowbin_binner *draft) {
    packing job = {.fit = fit};
    for (int kind = 0; kind < 2; kind++) {
        uint32_t no_key;
        rb_category tally[2];
        job.blanks[kind].cut = cut_keys(fit, (rb_keys){&no_key, sizeof no_key, 0}, kind, tally,
                                        job.blanks[kind].edges);
    }
    RB_TRY(rb_add_part(call, draft, RB_FEATURE_OFFSETS, draft->features + 1, &job.offsets));
    int64_t slots = job.offsets[0] = 0;
    for (int64_t f = 0, run = 0; f < draft->features; f++) {
        RB_TRY(rb_check_stop_at(call, f));
        rb_cut cut =
            is_run_of(fit, run, f) ? fit->cuts[run++] : job.blanks[fit->is_categorical[f]].cut;
        if (cut.bins > ROWBIN_MAX_BINS) {
            return refuse_categories(draft, f, cut.bins, call->error);
        }
        slots += cut.bins;
        RB_REQUIRE_WITHIN(call->error, "slots", slots, ROWBIN_MAX_SLOTS);
        job.offsets[f + 1] = (int32_t)slots;
        omitted_bins[f] = cut.omitted_bin;
    }
    RB_TRY(rb_add_part(call, draft, RB_EDGES, slots, &job.edges));
    return rb_parallel(call, draft->features, rb_rows_holding(1 << 18, draft->features, slots),
                       pack_edges, &job);
}

rowbin_status rb_fit(rb_call *call, rb_features x, const rowbin_fit_options *options,
                     rowbin_binner **binner) {
    fit fit = {.x = x, .options = *options, .watch = &call->watch};
    RB_REQUIRE(call->error, fit.x.rows > 0 && fit.x.features > 0,
               "features has shape [%" PRId64 ", %" PRId64
               "], but a fit needs at least one row and one feature",
               fit.x.rows, fit.x.features);
    rowbin_binner draft = {.flags = fit.options.flags, .features = fit.x.features};
    RB_TRY(rb_add_part(call, &draft, RB_IS_CATEGORICAL, draft.features, &fit.is_categorical));
    RB_TRY(rb_mark_categorical(options, draft.features, fit.is_categorical, call->error));
    RB_TRY(rb_add_names(call, &draft, fit.options.names));

    int32_t *omitted_bins; // until they are known, their memory holds the counts of keys
    int64_t group_keys;
    RB_TRY(open_sample(call, &fit));
    RB_TRY(rb_add_part(call, &draft, RB_OMITTED_BINS, draft.features, &omitted_bins));
    RB_TRY(count_keys(call, &fit, omitted_bins));
    RB_TRY(make_room(call, &fit, omitted_bins, &group_keys));
    RB_TRY(cut_groups(call, &fit, group_keys));
    RB_TRY(add_bins(call, &fit, omitted_bins, &draft));
    return rb_publish_binner(call, &draft, binner);
}

static rowbin_status fit_binner(rb_call *call, const rowbin_features *features,
                                const rowbin_fit_options *given, rowbin_binner **binner) {
    rowbin_fit_options options;
    rb_features x;
    RB_TRY(rb_read_fit_options(given, &options, call->error));
    RB_TRY(rb_read_features(call, features, &x));
    return rb_fit(call, x, &options, binner);
}

rowbin_status rb_binner_fit(const rowbin_context *context, const rowbin_features *features,
                            const rowbin_fit_options *options, void *stream, rowbin_binner **binner,
                            rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, binner);
    rb_call call;
    RB_TRY(rb_begin_ingest(&call, context, stream, error));
    return rb_call_end(&call, fit_binner(&call, features, options, binner));
}
