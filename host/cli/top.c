// `rowbin top`: the best row of each query, found by is_max in the context's memory.
#include "host/cli/command.h"
#include "host/files/side_files.h"

typedef struct ranking {
    rb_doubles scores;
    RB_LIST(int64_t) best;
    rowbin_export *values, *boundaries, *winners;
} ranking;

static rowbin_status find_best_rows(const rb_staged *staged, const rb_dataset *dataset,
                                    ranking *ranking, rowbin_error *error) {
    const rowbin_api *api = staged->api;
    if (ranking->scores.items) {
        RB_TRY(api->allocate(staged->context, &ROWBIN_FLOAT64, 1, &dataset->rows, &ranking->values,
                             error));
        RB_TRY(api->copy(staged->context, ranking->values->array.data, ranking->scores.items,
                         dataset->rows * sizeof(double), NULL, error));
    } else {
        RB_TRY(api->metadata_get(staged->metadata, ROWBIN_FIELD_LABEL, &ranking->values, error));
    }
    RB_TRY(api->metadata_get(staged->metadata, ROWBIN_FIELD_QUERY_BOUNDARIES, &ranking->boundaries,
                             error));
    RB_RESIZE(ranking->best, rb_dataset_queries(dataset), error);
    RB_TRY(api->allocate(staged->context, &ROWBIN_INT64, 1, &ranking->best.count, &ranking->winners,
                         error));
    rowbin_is_max_args args = {.size = sizeof args,
                               .x = &ranking->values->array,
                               .offsets = &ranking->boundaries->array,
                               .index = &ranking->winners->array};
    RB_TRY(api->is_max(staged->context, &args, NULL, error));
    return api->copy(staged->context, ranking->best.items, ranking->winners->array.data,
                     ranking->best.count * sizeof(int64_t), NULL, error);
}

// A spreadsheet would run a name such as =A1 as a formula, and take a quote as its own.
static void print_name(rb_span name) {
    bool is_number = name.begin < name.end && *name.begin == '-';
    for (const char *at = name.begin + 1; is_number && at < name.end; at++) {
        is_number = rb_is_digit(*at);
    }
    if (name.begin < name.end && strchr("=+-@\"", *name.begin) && !is_number) {
        putchar('\'');
    }
    rb_print_text(stdout, name);
}

static void print_best_row(const rb_dataset *dataset, const ranking *ranking, int64_t query) {
    rowbin_strings classes = rb_strings_of(&dataset->class_names);
    int64_t row = ranking->best.items[query];
    if (dataset->query_ids.count > 0) {
        print_name(rb_dictionary_name(&dataset->query_ids, query));
    } else {
        printf("%" PRId64, query);
    }
    printf("\t%" PRId64 "\t", row);
    if (row >= 0 && classes.count > 0) {
        print_name(rb_string_at(classes, (int64_t)dataset->labels.items[row]));
    } else if (row >= 0 && dataset->labels.count > 0) {
        print_number(dataset->labels.items[row], true);
    }
    fputs(ranking->scores.items ? "\t" : "", stdout);
    if (row >= 0 && ranking->scores.items) {
        print_number(ranking->scores.items[row], false);
    }
    putchar('\n');
}

rowbin_status ensure_queries(const command_line *line, rb_dataset *dataset, rowbin_error *error) {
    if (dataset->query_starts.count == 0) {
        note(line, "all rows make one query, as there is no qid:, --query or query file");
        RB_PUSH(dataset->query_starts, 0, error);
        RB_PUSH(dataset->query_starts, dataset->rows, error);
    }
    return ROWBIN_OK;
}

static rowbin_status rank(const command_line *line, rb_staged *staged, rb_dataset *dataset,
                          ranking *ranking, rowbin_error *error) {
    rb_read_request request = request_for(line, line->file);
    RB_TRY(rb_read_dataset(&request, dataset, error));
    if (line->scores) {
        request = request_for(line, line->scores);
        RB_TRY(rb_read_scores(&request, dataset->rows, &ranking->scores, error));
    }
    RB_REQUIRE(error,
               line->scores || (dataset->labels.count && !dataset->class_names.offsets.count),
               "%s has no numeric labels to rank by; pass --label or --scores", request.name);
    RB_TRY(ensure_queries(line, dataset, error));
    RB_TRY(rb_stage_metadata(staged, dataset, error));
    RB_TRY(find_best_rows(staged, dataset, ranking, error));
    printf("query\trow\tlabel%s\n", line->scores ? "\tscore" : "");
    for (int64_t query = 0; query < ranking->best.count; query++) {
        print_best_row(dataset, ranking, query);
    }
    return ROWBIN_OK;
}

static rowbin_status top(const command_line *line, rb_staged *staged, rb_dataset *dataset,
                         rowbin_error *error) {
    ranking ranking = {0};
    rowbin_status status = rank(line, staged, dataset, &ranking, error);
    free(ranking.scores.items);
    free(ranking.best.items);
    rowbin_release(ranking.values);
    rowbin_release(ranking.boundaries);
    rowbin_release(ranking.winners);
    return status;
}

rowbin_status run_top(const command_line *line, rowbin_error *error) {
    return with_backend(line, top, error);
}
