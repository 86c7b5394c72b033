// `rowbin rank`: read, train, save and report. learner.c has the training loop.
#include <math.h>

#include "host/cli/learner.h"
#include "host/cli/output.h"

enum { FOREST_VERSION = 1 };

typedef struct result {
    ranking_set set; // of no rows if there is no such file
    double ndcg[CUTOFF_COUNT];
} result;

typedef struct ranker {
    const command_line *line;
    learner learner;
    rb_staged *training, test;
    result of_training, of_test;
    rb_doubles scores;
} ranker;

// ---- Reading ------------------------------------------------------------------------------------

static rowbin_status check_dataset(const rb_dataset *dataset, rowbin_error *error) {
    RB_REQUIRE(error, dataset->class_names.offsets.count == 0,
               "the labels are text, but must be grades from 0 to 30; --label names their column");
    RB_REQUIRE(error, dataset->init_scores.count <= dataset->rows,
               "a row has %" PRId64 " init scores, but a ranker takes one",
               dataset->init_scores.count / dataset->rows);
    for (int64_t row = 0; row < dataset->weights.count; row++) {
        RB_REQUIRE(error, dataset->weights.items[row] >= 0,
                   "weights[%" PRId64 "] is %g, but must not be negative", row,
                   dataset->weights.items[row]);
    }
    return ROWBIN_OK;
}

// A first NDCG checks the labels, so that a bad test file is refused before the training.
static rowbin_status stage_set(ranker *ranker, rb_staged *staged, rb_dataset *dataset,
                               result *result, rowbin_error *error) {
    RB_TRY(check_dataset(dataset, error));
    RB_TRY(ensure_queries(ranker->line, dataset, error));
    RB_TRY(rb_stage(staged, dataset, &ranker->line->options, error));
    RB_TRY(open_set(&ranker->learner, staged, dataset, &result->set));
    return result->set.labels ? mean_ndcg(&ranker->learner, &result->set, result->ndcg) : ROWBIN_OK;
}

static rowbin_status read_set(ranker *ranker, rb_read_request request, rb_staged *staged,
                              rb_dataset *dataset, result *result, rowbin_error *error) {
    RB_TRY(rb_read_for(staged, &request, dataset, error));
    const rowbin_status status = stage_set(ranker, staged, dataset, result, error);
    rb_dataset_free(dataset);
    if (status == ROWBIN_OK) {
        return ROWBIN_OK;
    }
    const rowbin_error cause = *error;
    return RB_FAIL(error, status, "%s: %s", request.name, cause.message);
}

static rowbin_status read_sets(ranker *ranker, rb_dataset *dataset, rowbin_error *error) {
    const command_line *line = ranker->line;
    rb_read_request request = request_for(line, line->file);
    RB_TRY(read_set(ranker, request, ranker->training, dataset, &ranker->of_training, error));
    RB_REQUIRE(error, ranker->of_training.set.labels, "%s has no labels to learn from",
               request.name);
    if (!line->test) {
        return ROWBIN_OK;
    }
    const rb_file_options options = without_side_files(line->options);
    request = request_for(line, line->test);
    request.options = &options;
    ranker->test.binner = ranker->training->binner;
    const rowbin_status status =
        read_set(ranker, request, &ranker->test, dataset, &ranker->of_test, error);
    ranker->test.binner = NULL; // it was only lent
    return status;
}

// ---- Saving -------------------------------------------------------------------------------------

static rowbin_status save_forest(const learner *learner, const rowbin_state *binner,
                                 const char *path, rowbin_error *error) {
    const rowbin_device host = {ROWBIN_DEVICE_CPU, 0};
    const rowbin_named_array own[] = {
        {"forest_version", {&(int64_t){FOREST_VERSION}, host, .dtype = ROWBIN_INT64}},
        {"forest_classes", {&(int64_t){1}, host, .dtype = ROWBIN_INT64}},
        {"forest_init_score", {&(double){0}, host, 1, ROWBIN_FLOAT64, .shape = &(int64_t){1}}},
    };
    const int64_t count = binner->count + TREE_ARRAYS + (int64_t)RB_COUNT(own);
    rowbin_named_array all[count];
    void *next = mempcpy(all, binner->arrays, binner->count * sizeof *all);
    memcpy(mempcpy(next, own, sizeof own), learner->forest, sizeof learner->forest);
    return save_arrays((rb_arrays){learner->api, learner->context, all, count, NULL}, path,
                       &(rb_digests){0}, error);
}

static rowbin_status save_results(ranker *ranker, rowbin_error *error) {
    const command_line *line = ranker->line;
    const learner *learner = &ranker->learner;
    if (line->output) {
        rowbin_state *binner;
        RB_TRY(learner->api->binner_get_state(ranker->training->binner, &binner, error));
        const rowbin_status status = save_forest(learner, binner, line->output, error);
        binner->release(binner);
        RB_TRY(status);
        note(line, "wrote %s", line->output);
    }
    if (line->scores_out) {
        const ranking_set *set = line->test ? &ranker->of_test.set : &ranker->of_training.set;
        RB_RESIZE(ranker->scores, set->rows, error);
        RB_TRY(learner->api->copy(learner->context, ranker->scores.items, set->scores->data,
                                  set->rows * sizeof(double), NULL, error));
        RB_TRY(save_scores(&ranker->scores, line->scores_out, error));
        note(line, "wrote %s", line->scores_out);
    }
    return ROWBIN_OK;
}

// ---- Reporting ----------------------------------------------------------------------------------

// There is none without labels, or if the weights add up to 0.
static bool has_ndcg(const result *result) { return result->set.labels && !isnan(result->ndcg[0]); }

static void print_row(const char *name, const result *result) {
    printf("%-5s %10" PRId64 " %9" PRId64, name, result->set.rows, result->set.queries);
    for (int i = 0; i < CUTOFF_COUNT && has_ndcg(result); i++) {
        printf(" %8.4f", result->ndcg[i]);
    }
    putchar('\n');
}

static void print_table(const ranker *ranker) {
    puts("            rows   queries   NDCG@1   NDCG@3   NDCG@5  NDCG@10");
    print_row("train", &ranker->of_training);
    if (ranker->line->test) {
        print_row("test", &ranker->of_test);
    }
}

static void print_member(const char *name, const result *result) {
    printf(",\n  \"%s\": {\"rows\": %" PRId64 ", \"queries\": %" PRId64, name, result->set.rows,
           result->set.queries);
    for (int i = 0; i < CUTOFF_COUNT; i++) {
        printf(", \"ndcg@%d\": %s", CUTOFFS[i],
               has_ndcg(result) ? rb_shortest(result->ndcg[i], false).text : "null");
    }
    putchar('}');
}

static void print_object(const ranker *ranker) {
    printf("{\n  \"trees\": %d", ranker->line->training.trees);
    print_member("train", &ranker->of_training);
    if (ranker->line->test) {
        print_member("test", &ranker->of_test);
    }
    puts("\n}");
}

// If the first tree has no split, the scores keep their order and so no later one has any.
static rowbin_status note_training(const ranker *ranker, double seconds, rowbin_error *error) {
    const learner *learner = &ranker->learner;
    const int32_t trees = ranker->line->training.trees;
    int32_t feature = 0;
    note(ranker->line, "grew %d trees in %.1f ms", trees, seconds * 1e3);
    if (trees > 0) {
        RB_TRY(learner->api->copy(learner->context, &feature, learner->forest[0].array.data,
                                  sizeof feature, NULL, error));
    }
    if (feature < 0) {
        note(ranker->line, "no split was found: a query's labels must differ, and each side must "
                           "meet --min-data-in-leaf and --min-sum-hessian-in-leaf");
    }
    return ROWBIN_OK;
}

// ---- The command --------------------------------------------------------------------------------

static rowbin_status learn(ranker *ranker, rb_dataset *dataset, rowbin_error *error) {
    learner *learner = &ranker->learner;
    result *training = &ranker->of_training, *test = &ranker->of_test;
    RB_TRY(read_sets(ranker, dataset, error));
    const double start = seconds_now();
    RB_TRY(train(learner, ranker->training->binner, &training->set, ranker->line));
    RB_TRY(note_training(ranker, seconds_now() - start, error));
    RB_TRY(mean_ndcg(learner, &training->set, training->ndcg));
    RB_TRY(test->set.bins ? predict(learner, &test->set) : ROWBIN_OK);
    RB_TRY(test->set.labels ? mean_ndcg(learner, &test->set, test->ndcg) : ROWBIN_OK);
    RB_TRY(save_results(ranker, error));
    (ranker->line->json ? print_object : print_table)(ranker);
    return ROWBIN_OK;
}

static rowbin_status rank(const command_line *line, rb_staged *staged, rb_dataset *dataset,
                          rowbin_error *error) {
    RB_REQUIRE_AS(ROWBIN_UNSUPPORTED, error, staged->api->version >= ROWBIN_ABI_VERSION,
                  "the plugin is of release %s, which cannot grow trees", staged->api->release);
    ranker ranker = {.line = line,
                     .learner = {.api = staged->api, .context = staged->context, .error = error},
                     .training = staged,
                     .test = {.api = staged->api, .context = staged->context}};
    const rowbin_status status = learn(&ranker, dataset, error);
    free(ranker.scores.items);
    learner_free(&ranker.learner);
    rb_staged_destroy(&ranker.test);
    return status;
}

rowbin_status run_rank(const command_line *line, rowbin_error *error) {
    RB_TRY(check_outputs(line, error));
    return with_backend(line, rank, error);
}
