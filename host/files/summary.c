#include "host/files/summary.h"

#include <math.h>

static int compare_int32(const void *a, const void *b) {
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
    qsort(sizes, count, sizeof *sizes, compare_int32);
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

// With far fewer entries than features, only the features that have some get a tally.
typedef struct census {
    RB_LIST(int32_t) used; // rising; NULL if every feature has a tally
    tally *tallies;
    int64_t count;
} census;

static rowbin_status open_census(const rb_dataset *dataset, census *census, rowbin_error *error) {
    int64_t entries = dataset->columns.count;
    census->count = dataset->features;
    if (dataset->row_ptr.count > 0 && entries < dataset->features / 4) {
        RB_RESIZE(census->used, entries, error);
        int32_t *used = memcpy(census->used.items, dataset->columns.items, entries * sizeof *used);
        qsort(used, entries, sizeof *used, compare_int32);
        census->count = 0;
        for (int64_t i = 0; i < entries; i++) {
            if (i == 0 || used[i] != used[census->count - 1]) {
                used[census->count++] = used[i];
            }
        }
    }
    census->tallies = calloc(census->count + 1, sizeof(tally));
    RB_REQUIRE_ALLOCATED(error, census->tallies, census->count * sizeof(tally));
    return ROWBIN_OK;
}

static void count_values(const rb_dataset *dataset, const census *census) {
    const double *values = dataset->values.items;
    const int32_t *used = census->used.items;
    for (int64_t i = 0, next = 0; i < dataset->values.count + dataset->narrow_values.count; i++) {
        int32_t feature = dataset->row_ptr.count ? dataset->columns.items[i] : (int32_t)next;
        int64_t place =
            used ? (int32_t *)bsearch(&feature, used, census->count, sizeof *used, compare_int32) -
                       used
                 : feature;
        count_value(&census->tallies[place], values ? values[i] : dataset->narrow_values.items[i]);
        next = next + 1 < dataset->features ? next + 1 : 0;
    }
}

static void summarize_features(const rb_dataset *dataset, const census *census,
                               bool absent_is_missing, rb_summary *summary) {
    rb_feature_list *empty = absent_is_missing ? &summary->mostly_missing : &summary->constant;
    int64_t next = 0;
    for (int64_t i = 0; i < census->count; i++) {
        int64_t f = census->used.items ? census->used.items[i] : i;
        rb_list_features(empty, next, f);
        next = f + 1;
        tally tally = census->tallies[i];
        int64_t absent = dataset->rows - tally.present - tally.missing;
        int64_t missing = tally.missing + (absent_is_missing ? absent : 0);
        if (absent > 0 && !absent_is_missing) {
            count_value(&tally, 0);
        }
        if (2 * missing > dataset->rows) {
            rb_list_features(&summary->mostly_missing, f, next);
        } else if (missing == 0 && !tally.varies) {
            rb_list_features(&summary->constant, f, next);
        }
    }
    rb_list_features(empty, next, dataset->features);
}

rowbin_status rb_summarize(const rb_dataset *dataset, bool absent_is_missing, rb_summary *summary,
                           rowbin_error *error) {
    *summary = (rb_summary){0};
    RB_TRY(summarize_queries(dataset, summary, error));
    summarize_labels(dataset, summary);
    census census = {0};
    rowbin_status status = open_census(dataset, &census, error);
    if (status == ROWBIN_OK) {
        count_values(dataset, &census);
        summarize_features(dataset, &census, absent_is_missing, summary);
    }
    free(census.used.items);
    free(census.tallies);
    return status;
}
