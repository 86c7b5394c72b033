// What grow takes, and how much room it needs.
#include "plugin/grower/grow.h"

#include "plugin/bins/bins.h"
#include "plugin/context.h"
#include "plugin/histogram/values.h"

enum {
    GUESSES_PER_NODE = 4,
    GUESSES_PER_THREAD = 32,
    DEEPEST_WORTH_BLIND = 12, // past it, most levels are empty and asking costs less
};

static rowbin_status check_bins(const rb_grow_job *job, rowbin_error *error) {
    const rb_row_wise *bins = &job->bins->data;
    const rb_splitter *splitter = &job->grower->splitter;
    const rowbin_device theirs = job->bins->context->device.memory;
    RB_REQUIRE_AS(ROWBIN_WRONG_DEVICE, error, theirs.id == job->grower->context->device.memory.id,
                  "the bins are on cuda:%" PRId32 ", but the grower is on cuda:%" PRId32, theirs.id,
                  job->grower->context->device.memory.id);
    RB_REQUIRE(error, bins->omitted_bins,
               "omitted_bins is NULL, but in a tree every row needs a bin");
    RB_REQUIRE(error, bins->features == splitter->features && bins->slots == splitter->slots,
               "the bins have %" PRId64 " features and %" PRId64
               " slots, but the grower's binner has %" PRId64 " and %" PRId64
               ": they come from another binner",
               bins->features, bins->slots, splitter->features, splitter->slots);
    return ROWBIN_OK;
}

// [length], with an axis of outputs if the gradients have one.
static rb_form per_output(const rb_grow_job *job, rb_dtypes dtypes, int64_t shape[2]) {
    shape[1] = job->growth.channels.outputs;
    return (rb_form){dtypes, job->gradients.rank, shape};
}

static rowbin_status plan_values(rb_plan *plan, rb_grow_job *job) {
    const rowbin_grow_args *args = &job->args;
    rb_growth *g = &job->growth;
    rb_histogram *h = &g->histogram;
    const int64_t rows = h->bins.rows;
    RB_TRY(rb_input_values(plan, args->gradients, "gradients", &job->gradients));
    g->gradients = rb_view_matrix(&job->gradients);
    RB_REQUIRE(plan->error, g->gradients.rows == rows,
               "gradients has %" PRId64 " rows, but the bins have %" PRId64, g->gradients.rows,
               rows);
    RB_TRY(rb_check_outputs(job->grower, g->gradients.columns, plan->error));
    const int outputs = (int)g->gradients.columns;
    const bool is_shared = !args->hessians || args->hessians->ndim == 1;
    // A bound may round each output's copy of a shared hessian in its own way.
    g->channels = (rb_channels){outputs, is_shared && !args->bound ? 1 : outputs,
                                job->grower->options.flags & ROWBIN_COUNTS};
    if (args->hessians) {
        const rb_dtypes float32 = RB_ONLY(RB_FLOAT32);
        RB_TRY(rb_input(plan, args->hessians, "hessians",
                        is_shared ? RB_FORM(float32, rows)
                                  : per_output(job, float32, (int64_t[2]){rows}),
                        &job->hessians));
        g->hessians = rb_view_matrix(&job->hessians);
        g->hessians.column_stride *= !is_shared;
    }
    h->channels = outputs + g->channels.hessians;
    h->width = rb_width(g->channels);
    h->values = (rb_matrix){.dtype = RB_FLOAT32,
                            .rows = rows,
                            .columns = h->channels,
                            .row_stride = h->channels,
                            .column_stride = 1};
    if (args->bound) {
        RB_TRY(rb_input_vector(plan, args->bound, "bound", RB_ONLY(RB_FLOAT32), h->channels,
                               &h->bound));
    }
    RB_REQUIRE(plan->error, !args->sum_across || (args->bound && args->total_rows),
               "sum_across needs bound and total_rows, so that all shards round alike");
    return rb_choose_bits(args->total_rows, rows, &h->bits, plan->error);
}

static rowbin_status plan_choices(rb_plan *plan, rb_grow_job *job) {
    rb_growth *g = &job->growth;
    job->choice = (rb_row_choice){.rows = job->args.rows, .row_count = g->histogram.bins.rows};
    RB_TRY(rb_plan_row_list(plan, &job->choice));
    g->rows = job->choice.list.rows;
    RB_REQUIRE(plan->error, g->rows.length == 0 || g->histogram.bins.rows > 0,
               "rows lists %" PRId64 " rows, but the bins have none", g->rows.length);
    return job->args.features
               ? rb_input_vector(plan, job->args.features, "features", RB_ONLY(RB_BOOL),
                                 g->splitter.features, &g->features)
               : ROWBIN_OK;
}

static rowbin_status plan_results(rb_plan *plan, rb_grow_job *job) {
    const rowbin_tree *tree = &job->args.tree;
    rb_growth *g = &job->growth;
    const rb_dtypes int32 = RB_ONLY(RB_INT32), float64 = RB_ONLY(RB_FLOAT64);
    const int64_t leaves = g->num_leaves, nodes = leaves - 1, rows = g->histogram.bins.rows;
    RB_TRY(rb_output_routes(plan, job->grower, tree->feature, tree->threshold, tree->left_bins,
                            nodes, &g->routes));
    RB_TRY(rb_output_table(plan, tree->left, "left", RB_FORM(int32, nodes), &g->children[0]));
    RB_TRY(rb_output_table(plan, tree->right, "right", RB_FORM(int32, nodes), &g->children[1]));
    RB_TRY(rb_output_table(plan, tree->gain, "gain", RB_FORM(float64, nodes), &g->gain));
    RB_TRY(rb_output_table(plan, tree->value, "value",
                           per_output(job, float64, (int64_t[2]){leaves}), &g->value));
    RB_TRY(rb_output_table(plan, tree->hessian, "hessian", RB_FORM(float64, leaves), &g->hessian));
    RB_TRY(rb_output_table(plan, tree->rows, "tree.rows", RB_FORM(RB_ONLY(RB_INT64), leaves),
                           &g->leaf_rows));
    if (job->args.leaves) {
        RB_TRY(rb_output_table(plan, job->args.leaves, "leaves", RB_FORM(int32, rows), &g->leaves));
    }
    if (job->args.scores) {
        rb_view scores;
        RB_TRY(rb_output(plan, job->args.scores, "scores",
                         per_output(job, RB_REALS, (int64_t[2]){rows}), &scores));
        g->scores = rb_view_table(&scores);
        g->score_dtype = scores.dtype;
    }
    return ROWBIN_OK;
}

// Without free guessing a round opens one bud, and threads guess only at small ones.
static void choose_room(const rb_device *device, rb_grow_job *job) {
    const rowbin_grower_options *options = &job->grower->options;
    const rowbin_grow_args *args = &job->args;
    rb_growth *g = &job->growth;
    rb_tree_room *room = &g->room;
    const int64_t depth = options->max_depth ? options->max_depth : INT32_MAX;
    const int64_t rows = g->is_staged ? INT32_MAX : rb_max(g->rows.length, 2);
    room->nodes =
        (int32_t)rb_min(rb_min(options->num_leaves, rows), (int64_t)1 << rb_min(depth, 31)) - 1;
    room->depth = (int32_t)rb_min(depth, room->nodes);

    const bool guesses = rb_guesses_freely(device, g);
    const int64_t small_guesses =
        rb_min(room->nodes, GUESSES_PER_THREAD * (rb_pool_threads(device->pool) - 1));
    const int64_t table_bytes =
        g->splitter.slots * g->histogram.width * sizeof(rb_sum) * (g->is_staged ? 2 : 1) +
        g->splitter.features * sizeof(rb_offer);
    const int64_t cap = rb_memory_cap(job);
    const int64_t wanted =
        guesses ? 2 * rb_level_width(room, room->depth - 2) : room->nodes + 1 + small_guesses;
    room->openings = guesses ? (int32_t)rb_level_width(room, room->depth - 1) : 1;
    room->tables = (int32_t)rb_clamp(cap / table_bytes, 2, wanted);

    int64_t by_level = 0;
    for (int64_t level = 0; level < room->depth; level++) {
        by_level += rb_level_width(room, level);
    }
    const int64_t bud_bytes = sizeof(rb_bud) + rb_figure_count(g->channels) * sizeof(double) +
                              g->splitter.features + g->splitter.left_bins_width * sizeof(int32_t);
    const int64_t usual =
        guesses ? rb_min(by_level, GUESSES_PER_NODE * room->nodes) : small_guesses;
    const bool runs_ahead = guesses && !g->is_staged && room->tables == wanted;
    const bool is_blind = runs_ahead && options->max_depth &&
                          by_level - usual <= rb_min(cap / bud_bytes, INT32_MAX / 4) / 2 &&
                          (args->flags & ROWBIN_UNCHECKED || room->depth <= DEEPEST_WORTH_BLIND);
    job->asking = is_blind ? RB_NEVER_ASKS : runs_ahead ? RB_ASKS_MEANWHILE : RB_ASKS_FIRST;
    room->buds = (int32_t)(1 + 2 * (room->nodes + (is_blind ? by_level : usual)));
}

static void reserve(rb_plan *plan, rb_grow_job *job) {
    rb_growth *g = &job->growth;
    rb_histogram *h = &g->histogram;
    const rb_tree_room room = g->room;
    const int64_t features = g->splitter.features, builds = rb_min(2 * room.openings, room.tables);
    RB_RESERVE(plan, 1, &g->progress);
    RB_RESERVE(plan, h->bins.rows * h->channels, &g->values);
    RB_RESERVE(plan, h->width, &g->quanta);
    rb_reserve(plan, rb_root_bytes(h), &g->root);
    RB_RESERVE(plan, features, &g->mask);
    if (g->feature_fraction < 1 && job->args.features) {
        RB_RESERVE(plan, features, &g->ranks);
    }
    RB_RESERVE(plan, 2 * g->rows.length, &g->lists);
    rb_reserve(plan, rb_routing_bytes(g), &g->routing);

    RB_RESERVE(plan, room.buds, &g->buds);
    RB_RESERVE(plan, room.buds, &g->keys);
    RB_RESERVE(plan, room.buds * rb_figure_count(g->channels), &g->figures);
    RB_RESERVE(plan, room.buds * g->routes.width, &g->left_bins);
    RB_RESERVE(plan, room.buds * features, &g->usable);
    RB_RESERVE(plan, room.nodes + 1, &g->heap);
    RB_RESERVE(plan, room.buds / 2 + 1, &g->guesses);
    RB_RESERVE(plan, room.nodes + 1, &g->leaf_buds);
    RB_RESERVE(plan, room.nodes, &g->branches);

    RB_RESERVE(plan, room.openings, &g->openings);
    RB_RESERVE(plan, 2 * room.openings, &g->sent);
    RB_RESERVE(plan, builds + 1, &g->build_offsets);
    RB_RESERVE(plan, builds, &g->build_tables);
    RB_RESERVE(plan, builds, &g->build_shifts);
    rb_reserve_searchers(plan, job->grower, g->channels, builds * features, &g->searchers);

    RB_RESERVE(plan, room.tables * g->splitter.slots * h->width, &g->tables);
    RB_RESERVE(plan, room.tables, &g->uses);
    RB_RESERVE(plan, room.tables, &g->free_tables);
    RB_RESERVE(plan, room.tables * features, &g->offers);
    if (g->is_staged) {
        RB_RESERVE(plan, builds * g->splitter.slots * h->width, &h->sums);
    }
    if (h->bins.row_ptr) {
        RB_RESERVE(plan, builds * h->width, &h->totals);
    }
    const rb_device *device = plan->call->device;
    h->list = (rb_row_list){.rows.length = g->rows.length, .nodes = builds};
    rb_reserve(plan,
               rb_max((int64_t)rb_adding_workspace_bytes(device, h),
                      (int64_t)rb_small_buds_workspace_bytes(device, g)),
               &job->workspace);
}

rowbin_status rb_plan_grow(rb_plan *plan, void *argument) {
    rb_grow_job *job = argument;
    const rowbin_grower_options *options = &job->grower->options;
    RB_READ_ARGS(plan, &job->args, job->given, ROWBIN_UNCHECKED);
    plan->given = job->args.scratch;
    job->growth = (rb_growth){.splitter = job->grower->splitter,
                              .learning_rate = options->learning_rate,
                              .feature_fraction = options->feature_fraction_bynode,
                              .seed = job->args.seed,
                              .histogram.bins = job->bins->data,
                              .is_staged = job->args.sum_across,
                              .num_leaves = options->num_leaves};
    RB_TRY(check_bins(job, plan->error));
    RB_TRY(plan_values(plan, job));
    RB_TRY(plan_choices(plan, job));
    RB_TRY(plan_results(plan, job));
    choose_room(plan->call->device, job);
    reserve(plan, job);
    return ROWBIN_OK;
}
