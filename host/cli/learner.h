// LambdaMART through the plugin's table alone.
#pragma once

#include "host/cli/command.h"

// A staged file's arrays, in the context's memory.
typedef struct ranking_set {
    const rowbin_bins *bins;
    int64_t rows, queries;
    const rowbin_array *labels, *offsets, *weights, *query_weights; // all but offsets may be NULL
    const rowbin_array *scores; // float64; they start as the init scores
} ranking_set;

enum { TREE_ARRAYS = 9, CUTOFF_COUNT = 4 };

static const int32_t CUTOFFS[CUTOFF_COUNT] = {1, 3, 5, 10};

// Holds all that the functions below make, until learner_free.
typedef struct learner {
    const rowbin_api *api;
    const rowbin_context *context;
    rowbin_error *error;
    rowbin_grower *grower;
    rowbin_named_array forest[TREE_ARRAYS]; // the stack of trees, as a saved forest names it
    RB_LIST(rowbin_export *) held;
} learner;

rowbin_status open_set(learner *learner, const rb_staged *staged, const rb_dataset *dataset,
                       ranking_set *set);

// Grows the forest. Both of these add it to the set's scores.
rowbin_status train(learner *learner, const rowbin_binner *binner, const ranking_set *set,
                    const command_line *line);
rowbin_status predict(learner *learner, const ranking_set *set);

rowbin_status mean_ndcg(learner *learner, const ranking_set *set, double means[CUTOFF_COUNT]);

void learner_free(learner *learner);
