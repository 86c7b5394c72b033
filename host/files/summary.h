// What a person checks first about a dataset.
#pragma once

#include "host/files/dataset.h"

enum { RB_LISTED_LABELS = 10, RB_LISTED_FEATURES = 8 };

typedef struct rb_feature_list {
    int64_t count;
    int32_t first[RB_LISTED_FEATURES];
} rb_feature_list;

static inline void rb_list_features(rb_feature_list *list, int64_t begin, int64_t end) {
    for (; begin < end && list->count < RB_LISTED_FEATURES; begin++) {
        list->first[list->count++] = (int32_t)begin;
    }
    list->count += end - begin;
}

typedef struct rb_label_count {
    float label;
    int64_t rows;
} rb_label_count;

typedef struct rb_summary {
    int64_t smallest_query, median_query, largest_query;
    float least_label, greatest_label;
    double mean_label;
    int distinct_labels;                     // 0 if there are too many to list
    rb_label_count labels[RB_LISTED_LABELS]; // rising
    rb_feature_list constant, mostly_missing;
} rb_summary;

rowbin_status rb_summarize(const rb_dataset *dataset, bool absent_is_missing, rb_summary *summary,
                           rowbin_error *error);
