#include "host/files/summary.h"

#include <math.h>

static int compare_sizes(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

static rowbin_status summarize_queries(const rb_dataset *dataset, rb_summary *summary,
                                       rowbin_error *error) {
    int64_t count = rb_dataset_queries(dataset);
    if (count == 0) {
        return ROWBIN_OK;
    }
    int32_t *sizes = malloc(count * sizeof *sizes);
    RB_REQUIRE_ALLOCATED(error, sizes, count * sizeof *sizes);
    for (int64_t i = 0; i < count; i++) {
        sizes[i] = (int32_t)(dataset->query_starts.items[i + 1] - dataset->query_starts.items[i]);
    }
    qsort(sizes, count, sizeof *sizes, compare_sizes);
    summary->smallest_query = sizes[0];
    summary->median_query = sizes[(count - 1) / 2];
    summary->largest_query = sizes[count - 1];
    free(sizes);
    return ROWBIN_OK;
}

// False if the list has no room for another label.
static bool count_label(rb_summary *summary, float label) {
    rb_label_count *at = summary->labels, *end = at + summary->distinct_labels;
    while (at < end && at->label < label) {
        at++;
    }
    if (at == end || at->label != label) {
        if (summary->distinct_labels == RB_LISTED_LABELS) {
            return false;
        }
        memmove(at + 1, at, (end - at) * sizeof *at);
        *at = (rb_label_count){label, 0};
        summary->distinct_labels++;
    }
    at->rows++;
    return true;
}

static void summarize_labels(const rb_dataset *dataset, rb_summary *summary) {
    bool are_few = true;
    double sum = 0;
    for (int64_t row = 0; row < dataset->labels.count; row++) {
        float label = dataset->labels.items[row];
        summary->least_label = row ? fminf(summary->least_label, label) : label;
        summary->greatest_label = row ? fmaxf(summary->greatest_label, label) : label;
        sum += label;
        are_few = are_few && count_label(summary, label);
    }
    summary->mean_label = sum / (double)dataset->rows;
    summary->distinct_labels *= are_few;
}

typedef struct tally {
    double first; // of the values that are not missing
    int32_t present;
    uint32_t missing : 31, varies : 1;
} tally;

static inline void count_value(tally *tally, double value) {
    if (isnan(value)) {
        tally->missing++;
    } else if (tally->present++ == 0) {
        tally->first = value;
    } else if (!tally->varies && value != tally->first) {
        tally->varies = true;
    }
}

static void count_values(const rb_dataset *dataset, tally *tallies) {
    const double *values = dataset->values.items;
    for (int64_t i = 0; i < dataset->narrow_values.count; i++) {
        count_value(&tallies[dataset->columns.items[i]], dataset->narrow_values.items[i]);
    }
    for (int64_t i = 0, next = 0; i < dataset->values.count; i++) {
        count_value(&tallies[dataset->row_ptr.count ? dataset->columns.items[i] : next], values[i]);
        next = next + 1 < dataset->features ? next + 1 : 0;
    }
}

rowbin_status rb_summarize(const rb_dataset *dataset, bool absent_is_missing, rb_summary *summary,
                           rowbin_error *error) {
    *summary = (rb_summary){0};
    RB_TRY(summarize_queries(dataset, summary, error));
    summarize_labels(dataset, summary);
    tally *tallies = calloc(dataset->features + 1, sizeof *tallies);
    RB_REQUIRE_ALLOCATED(error, tallies, dataset->features * sizeof *tallies);
    count_values(dataset, tallies);
    for (int64_t f = 0; f < dataset->features; f++) {
        tally tally = tallies[f];
        int64_t absent = dataset->rows - tally.present - tally.missing;
        int64_t missing = tally.missing + (absent_is_missing ? absent : 0);
        if (absent > 0 && !absent_is_missing) {
            count_value(&tally, 0);
        }
        if (2 * missing > dataset->rows) {
            rb_list_feature(&summary->mostly_missing, f);
        } else if (missing == 0 && !tally.varies) {
            rb_list_feature(&summary->constant, f);
        }
    }
    free(tallies);
    return ROWBIN_OK;
}
