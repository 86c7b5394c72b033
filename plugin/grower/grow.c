// The grower_grow slot: the order of the work. kernels/grow/growth.h describes a round.
#include "plugin/grower/grow.h"

#include <stdio.h>

#include "kernels/device/device.h"
#include "plugin/bins/bins.h"
#include "plugin/contents.h"
#include "plugin/element.h"
#include "plugin/histogram/values.h"
#include "plugin/slots.h"

static rowbin_status sum_across(rb_call *call, const rb_grow_job *job, rb_sum *sums,
                                int64_t count) {
    const rowbin_array array = {.data = sums,
                                .device = call->device->memory,
                                .ndim = 1,
                                .dtype = ROWBIN_INT64,
                                .shape = &count};
    if (job->args.sum_across) {
        const bool failed = job->args.sum_across(job->args.sum_across_data, &array, call->stream);
        fesetenv(FE_DFL_ENV); // whatever the host has done to it
        RB_REQUIRE_AS(ROWBIN_CANCELLED, call->error, !failed, "sum_across failed");
    }
    return ROWBIN_OK;
}

static rowbin_status refuse_bins(rb_call *call, const rb_row_wise *bins, int64_t feature) {
    rb_element omitted;
    RB_TRY(rb_fetch(call, rb_vector_of(bins->omitted_bins, RB_INT32, bins->features), feature,
                    &omitted));
    RB_REQUIRE(call->error, omitted.integer >= 0,
               "omitted_bins[%" PRId64 "] is %s, but in a tree every row needs a bin", feature,
               omitted.text);
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                   "feature %" PRId64
                   " has other slots in the bins than in the grower's binner: they "
                   "come from another binner",
                   feature);
}

static rowbin_status refuse(rb_call *call, const rb_grow_job *job, int64_t fault) {
    const rb_growth *g = &job->growth;
    rb_vector bound = g->histogram.bound;
    if (fault < RB_BAD_BOUND) {
        return fault < RB_OTHER_BINS ? rb_refuse_row_list(call, &job->choice)
                                     : refuse_bins(call, &g->histogram.bins, fault - RB_OTHER_BINS);
    }
    const int64_t row = (fault - RB_BAD_VALUE) / ROWBIN_MAX_CHANNELS;
    const int64_t channel = (fault - RB_BAD_VALUE) % ROWBIN_MAX_CHANNELS;
    if (fault < RB_BAD_VALUE || channel < g->channels.outputs) {
        return rb_refuse_values(call, &job->gradients, bound, fault);
    }
    rb_element value, limit;
    RB_TRY(rb_fetch(call, rb_matrix_column(g->histogram.values, channel), row, &value));
    RB_TRY(rb_fetch(call, bound, channel, &limit));
    char column[24] = "";
    if (job->hessians.rank == 2) {
        snprintf(column, sizeof column, ", %" PRId64, channel - g->channels.outputs);
    }
    RB_REQUIRE(call->error, isfinite(value.real) && value.real >= 0,
               "hessians[%" PRId64 "%s] is %s, but must be finite and not negative", row, column,
               value.text);
    return RB_FAIL(call->error, ROWBIN_BAD_ARGUMENT,
                   "hessians[%" PRId64 "%s] is %s, but must not exceed bound[%" PRId64
                   "], which is %s",
                   row, column, value.text, channel, limit.text);
}

// All that can be wrong with the contents shows here, before any result is written.
static rowbin_status read_input(rb_call *call, rb_grow_job *job) {
    rb_growth *g = &job->growth;
    rb_histogram *h = &g->histogram;
    RB_TRY(job->args.flags & ROWBIN_UNCHECKED ? ROWBIN_OK : rb_fault_create(call, &h->fault));
    h->values.data = g->values;
    rb_sum *bad_shards = g->root + h->width + 1;
    if (!job->args.bound) {
        g->default_bound = (float *)(bad_shards + 1);
        h->bound = rb_vector_of(g->default_bound, RB_FLOAT32, h->channels);
    }
    RB_TRY(rb_set_bytes(call, g->root, 0, rb_root_bytes(h)));
    RB_TRY(rb_pack_gradients(call, g));
    RB_TRY(rb_list_root(call, g));
    int64_t fault, others = 0;
    RB_TRY(rb_fault_read(call, h->fault, &fault));
    RB_TRY(fault >= 0 ? rb_set_bytes(call, bad_shards, 1, 1) : ROWBIN_OK);
    RB_TRY(sum_across(call, job, g->root, h->width + 2));
    RB_TRY(fault >= 0 ? refuse(call, job, fault) : ROWBIN_OK);
    RB_TRY(g->is_staged ? rb_copy(call, &others, bad_shards, sizeof others) : ROWBIN_OK);
    RB_REQUIRE(call->error, others == 0, "the input of another shard was refused");
    h->fault = NULL;
    return ROWBIN_OK;
}

// Adds up the histograms of the round's builds, and finds the children's splits.
static rowbin_status search(rb_call *call, rb_grow_job *job, int64_t openings, int64_t builds) {
    rb_growth *g = &job->growth;
    rb_histogram *h = &g->histogram;
    const int64_t sums = builds * h->bins.slots * h->width;
    h->list.nodes = builds;
    RB_TRY(g->is_staged ? rb_set_bytes(call, h->sums, 0, sums * sizeof(rb_sum)) : ROWBIN_OK);
    RB_TRY(h->totals ? rb_set_bytes(call, h->totals, 0, builds * h->width * sizeof(rb_sum))
                     : ROWBIN_OK);
    RB_TRY(g->rows.length > 0 ? rb_add_rows(call, h, job->workspace) : ROWBIN_OK);
    RB_TRY(g->is_staged && h->totals ? rb_fill_omitted(call, h) : ROWBIN_OK);
    RB_TRY(sum_across(call, job, h->sums, sums));
    return rb_search_children(call, g, openings);
}

static rowbin_status search_root(rb_call *call, rb_grow_job *job) {
    rb_growth *g = &job->growth;
    rb_histogram *h = &g->histogram;
    const rb_vector lists = rb_vector_of(g->lists, RB_INT32, g->rows.length);
    h->list = (rb_row_list){job->args.rows ? lists : g->rows, g->build_offsets, 1, g->build_shifts};
    if (job->args.features) {
        h->features = rb_vector_of(g->mask, RB_BOOL, g->splitter.features);
    }
    if (!g->is_staged) {
        h->sums = g->tables;
        h->tables = g->build_tables;
    }
    RB_TRY(rb_start_tree(call, g));
    RB_TRY(search(call, job, 1, 1));
    h->list.rows = lists;
    return ROWBIN_OK;
}

static rowbin_status open_buds(rb_call *call, rb_grow_job *job, int64_t openings, int64_t builds) {
    const rb_growth *g = &job->growth;
    RB_TRY(rb_send_rows(call, g, openings));
    RB_TRY(sum_across(call, job, g->sent, openings));
    RB_TRY(rb_make_children(call, g, builds));
    return builds > 0 ? search(call, job, openings, builds) : ROWBIN_OK;
}

// Each of the three ways to take a round says whether the tree may need another.
typedef rowbin_status round_taker(rb_call *call, rb_grow_job *job, int32_t round, bool *goes_on);

static rowbin_status ask_first(rb_call *call, rb_grow_job *job, int32_t round, bool *goes_on) {
    rb_progress progress;
    RB_TRY(rb_copy(call, &progress, job->growth.progress, sizeof progress));
    *goes_on = progress.openings > 0;
    return *goes_on ? open_buds(call, job, progress.openings, progress.builds) : ROWBIN_OK;
}

static void destroy_mark(rb_call *call, void *mark) { rb_mark_destroy(call->device->memory, mark); }

// The round is enqueued at the largest size that it can have, and runs while the answer comes. That
// is not worth waiting for before the tree could be whole.
static rowbin_status ask_meanwhile(rb_call *call, rb_grow_job *job, int32_t round, bool *goes_on) {
    const rb_growth *g = &job->growth;
    const int64_t most = rb_min(rb_level_width(&g->room, round), g->room.openings);
    const int64_t most_builds = rb_min(2 * most, g->room.tables);
    if (rb_level_width(&g->room, round) < g->room.nodes) {
        return open_buds(call, job, most, most_builds);
    }
    const struct rb_held *held = call->held;
    void *chosen;
    RB_TRY(rb_mark_create(call, &chosen));
    RB_TRY(rb_call_hold(call, destroy_mark, chosen));
    RB_TRY(open_buds(call, job, most, most_builds));
    int32_t openings;
    RB_TRY(rb_copy_at_mark(call, chosen, &openings, &g->progress->openings, sizeof openings));
    rb_call_release_to(call, held);
    *goes_on = openings > 0;
    return ROWBIN_OK;
}

static rowbin_status never_ask(rb_call *call, rb_grow_job *job, int32_t round, bool *goes_on) {
    const int64_t most = rb_level_width(&job->growth.room, round);
    *goes_on = round + 1 < job->growth.room.depth;
    return open_buds(call, job, most, *goes_on ? most : 0);
}

static round_taker *const TAKE_ROUND[] = {
    [RB_ASKS_FIRST] = ask_first, [RB_ASKS_MEANWHILE] = ask_meanwhile, [RB_NEVER_ASKS] = never_ask};

static rowbin_status run_grow(rb_call *call, void *argument) {
    rb_grow_job *job = argument;
    rb_growth *g = &job->growth;
    if (g->is_staged) {
        rb_stop_watching(call); // or the other shards would wait for this one
    }
    if (job->asking != RB_NEVER_ASKS && rb_is_capturing(call)) {
        RB_TRY(rb_synchronize(call)); // which refuses a capture before it can be spoiled
    }
    RB_TRY(read_input(call, job));
    g->columns = rb_columns_of(call, job->bins, rb_memory_cap(job));
    RB_TRY(search_root(call, job));
    bool goes_on = true;
    for (int32_t round = 0; goes_on; round++) {
        RB_TRY(rb_open_small_buds(call, g, job->workspace));
        RB_TRY(rb_choose_openings(call, g));
        RB_TRY(TAKE_ROUND[job->asking](call, job, round, &goes_on));
    }
    RB_TRY(rb_write_tree(call, g));
    if (g->scores.data) {
        rb_stop_watching(call);
    }
    return g->leaves.data || g->scores.data ? rb_place_rows(call, g) : ROWBIN_OK;
}

static const rb_operation GROW = {rb_plan_grow, run_grow};

rowbin_status rb_grower_grow(const rowbin_grower *grower, const rowbin_bins *bins,
                             const rowbin_grow_args *args, void *stream, rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, grower);
    rb_grow_job job = {.grower = grower, .bins = bins, .given = args};
    return rb_compute_on(bins, &GROW, &job, stream, error);
}

rowbin_status rb_grower_grow_scratch_bytes(const rowbin_grower *grower, const rowbin_bins *bins,
                                           const rowbin_grow_args *args, uint64_t *bytes,
                                           rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, grower);
    rb_grow_job job = {.grower = grower, .bins = bins, .given = args};
    return rb_scratch_bytes_on(bins, &GROW, &job, bytes, error);
}
