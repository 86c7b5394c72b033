#include "host/cli/learner.h"

#include "host/files/save.h"

// ---- Arrays -------------------------------------------------------------------------------------

// Room for one more export, which is NULL until a slot fills it.
static rowbin_status next_export(learner *learner, rowbin_export ***place) {
    RB_PUSH(learner->held, NULL, learner->error);
    *place = &learner->held.items[learner->held.count - 1];
    return ROWBIN_OK;
}

static rowbin_status allocate(learner *learner, rowbin_dtype dtype, int32_t rank,
                              const int64_t *shape, const rowbin_array **array) {
    rowbin_export **made;
    RB_TRY(next_export(learner, &made));
    RB_TRY(learner->api->allocate(learner->context, &dtype, rank, shape, made, learner->error));
    *array = &(*made)->array;
    return ROWBIN_OK;
}

static rowbin_status get_field(learner *learner, const rb_staged *staged, int32_t field,
                               const rowbin_array **array) {
    rowbin_export **got;
    RB_TRY(next_export(learner, &got));
    RB_TRY(learner->api->metadata_get(staged->metadata, field, got, learner->error));
    *array = *got ? &(*got)->array : NULL;
    return ROWBIN_OK;
}

rowbin_status open_set(learner *learner, const rb_staged *staged, const rb_dataset *dataset,
                       ranking_set *set) {
    *set = (ranking_set){
        .bins = staged->bins, .rows = dataset->rows, .queries = rb_dataset_queries(dataset)};
    RB_TRY(get_field(learner, staged, ROWBIN_FIELD_LABEL, &set->labels));
    RB_TRY(get_field(learner, staged, ROWBIN_FIELD_QUERY_BOUNDARIES, &set->offsets));
    RB_TRY(get_field(learner, staged, ROWBIN_FIELD_WEIGHT, &set->weights));
    RB_TRY(get_field(learner, staged, ROWBIN_FIELD_QUERY_WEIGHT, &set->query_weights));
    RB_TRY(allocate(learner, ROWBIN_FLOAT64, 1, &set->rows, &set->scores));
    double *zeros = calloc(set->rows, sizeof *zeros);
    RB_REQUIRE_ALLOCATED(learner->error, zeros, set->rows * sizeof *zeros);
    const double *first = dataset->init_scores.count ? dataset->init_scores.items : zeros;
    rowbin_status status = learner->api->copy(learner->context, set->scores->data, first,
                                              set->rows * sizeof *first, NULL, learner->error);
    free(zeros);
    return status;
}

void learner_free(learner *learner) {
    for (int64_t i = 0; i < learner->held.count; i++) {
        rowbin_release(learner->held.items[i]);
    }
    free(learner->held.items);
    learner->api->grower_destroy(learner->grower);
}

// ---- The stack of trees -------------------------------------------------------------------------

static rowbin_status allocate_forest(learner *learner, int64_t trees) {
    rowbin_grower_info info = {.size = sizeof info};
    RB_TRY(learner->api->grower_get_info(learner->grower, &info, learner->error));
    const int64_t leaves = info.num_leaves, nodes = leaves - 1;
    const struct {
        const char *name;
        rowbin_dtype dtype;
        int64_t shape[3];
    } parts[TREE_ARRAYS] = {
        {"tree_feature", ROWBIN_INT32, {trees, nodes}},
        {"tree_threshold", ROWBIN_INT32, {trees, nodes}},
        {"tree_left_bins", ROWBIN_INT32, {trees, nodes, info.left_bins_width}},
        {"tree_left", ROWBIN_INT32, {trees, nodes}},
        {"tree_right", ROWBIN_INT32, {trees, nodes}},
        {"tree_gain", ROWBIN_FLOAT64, {trees, nodes}},
        {"tree_value", ROWBIN_FLOAT64, {trees, leaves}},
        {"tree_hessian", ROWBIN_FLOAT64, {trees, leaves}},
        {"tree_rows", ROWBIN_INT64, {trees, leaves}},
    };
    for (int i = 0; i < TREE_ARRAYS; i++) {
        const rowbin_array *array;
        RB_TRY(
            allocate(learner, parts[i].dtype, parts[i].shape[2] ? 3 : 2, parts[i].shape, &array));
        learner->forest[i] = (rowbin_named_array){parts[i].name, *array};
    }
    return ROWBIN_OK;
}

static rowbin_tree tree_of(const rowbin_named_array *parts) {
    return (rowbin_tree){&parts[0].array, &parts[1].array, &parts[2].array,
                         &parts[3].array, &parts[4].array, &parts[5].array,
                         &parts[6].array, &parts[7].array, &parts[8].array};
}

// Points `parts` at one tree of the stack.
static void select_tree(const learner *learner, int64_t tree, rowbin_named_array *parts) {
    for (int i = 0; i < TREE_ARRAYS; i++) {
        rowbin_array *array = &parts[i].array;
        *array = learner->forest[i].array;
        array->ndim--;
        array->shape++;
        array->strides++;
        array->byte_offset = tree * rb_array_bytes(array);
    }
}

// ---- Training -----------------------------------------------------------------------------------

// One piece serves both steps of every round.
static rowbin_status share_scratch(learner *learner, const rowbin_bins *bins,
                                   rowbin_lambdarank_args *lambdas, rowbin_grow_args *growth) {
    const rowbin_api *api = learner->api;
    uint64_t for_lambdas, for_growth;
    RB_TRY(api->lambdarank_scratch_bytes(learner->context, lambdas, &for_lambdas, learner->error));
    RB_TRY(
        api->grower_grow_scratch_bytes(learner->grower, bins, growth, &for_growth, learner->error));
    const int64_t bytes = rb_max((int64_t)for_lambdas, (int64_t)for_growth);
    const rowbin_array *scratch;
    RB_TRY(allocate(learner, ROWBIN_UINT8, 1, &bytes, &scratch));
    lambdas->scratch = growth->scratch = (rowbin_scratch){scratch->data, bytes};
    return ROWBIN_OK;
}

rowbin_status train(learner *learner, const rowbin_binner *binner, const ranking_set *set,
                    const command_line *line) {
    const rowbin_api *api = learner->api;
    const training_options *options = &line->training;
    rowbin_error *error = learner->error;
    const rowbin_array *gradients, *hessians;
    RB_TRY(api->grower_create(learner->context, binner, &options->grower, NULL, &learner->grower,
                              error));
    RB_TRY(allocate(learner, ROWBIN_FLOAT32, 1, &set->rows, &gradients));
    RB_TRY(allocate(learner, ROWBIN_FLOAT32, 1, &set->rows, &hessians));
    RB_TRY(allocate_forest(learner, options->trees));

    rowbin_named_array tree[TREE_ARRAYS];
    select_tree(learner, 0, tree);
    rowbin_lambdarank_args lambdas = {.size = sizeof lambdas,
                                      .scores = set->scores,
                                      .labels = set->labels,
                                      .offsets = set->offsets,
                                      .weights = set->weights,
                                      .truncation = options->truncation,
                                      .gradients = gradients,
                                      .hessians = hessians};
    rowbin_grow_args growth = {.size = sizeof growth,
                               .gradients = gradients,
                               .hessians = hessians,
                               .tree = tree_of(tree),
                               .scores = set->scores};
    RB_TRY(share_scratch(learner, set->bins, &lambdas, &growth));

    for (int64_t i = 0; i < options->trees; i++) {
        show_trees_grown(line, i, options->trees);
        select_tree(learner, i, tree);
        RB_TRY(api->lambdarank(learner->context, &lambdas, NULL, error));
        RB_TRY(api->grower_grow(learner->grower, set->bins, &growth, NULL, error));
    }
    return api->synchronize(learner->context, NULL, error);
}

// ---- Scoring ------------------------------------------------------------------------------------

rowbin_status predict(learner *learner, const ranking_set *set) {
    const rowbin_predict_args args = {.size = sizeof args,
                                      .flags = ROWBIN_IN_PLACE,
                                      .tree = tree_of(learner->forest),
                                      .out = set->scores};
    return learner->api->bins_predict(set->bins, &args, NULL, learner->error);
}

rowbin_status mean_ndcg(learner *learner, const ranking_set *set, double means[CUTOFF_COUNT]) {
    const int64_t shape[] = {set->queries, CUTOFF_COUNT};
    rowbin_ndcg_args args = {.size = sizeof args,
                             .scores = set->scores,
                             .labels = set->labels,
                             .offsets = set->offsets,
                             .at = CUTOFFS,
                             .at_count = CUTOFF_COUNT,
                             .query_weights = set->query_weights};
    RB_TRY(allocate(learner, ROWBIN_FLOAT64, 2, shape, &args.out));
    RB_TRY(allocate(learner, ROWBIN_FLOAT64, 1, &shape[1], &args.mean));
    RB_TRY(learner->api->ndcg(learner->context, &args, NULL, learner->error));
    return learner->api->copy(learner->context, means, args.mean->data,
                              CUTOFF_COUNT * sizeof *means, NULL, learner->error);
}
