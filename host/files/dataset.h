// What a file holds, in host memory and ready for the plugin.
#pragma once

#include "host/files/span.h"
#include "kernels/names/dictionary.h"

typedef RB_LIST(double) rb_doubles;

// All zero is an empty dataset. Lists that the file had nothing for stay empty.
typedef struct rb_dataset {
    int64_t rows, features;
    int64_t file_bytes;

    // CSR, or dense [rows, features] if `row_ptr` is empty. Values are float32 until one comes that
    // needs float64, which keeps a one-hot file within twice its size.
    RB_LIST(int64_t) row_ptr;
    RB_LIST(int32_t) columns;
    RB_LIST(float) narrow_values;
    rb_doubles values;

    RB_LIST(float) labels, weights;
    RB_LIST(int64_t) query_starts; // ends with `rows`
    rb_dictionary query_ids;       // as written; none if the queries came as sizes
    rb_doubles init_scores;        // [rows, classes]

    RB_LIST(int32_t) categorical;
    rb_name_list column_names, category_names, class_names;
    RB_LIST(int64_t) first_category;
} rb_dataset;

static inline int64_t rb_dataset_queries(const rb_dataset *dataset) {
    return rb_max(dataset->query_starts.count - 1, 0);
}

void rb_dataset_free(rb_dataset *dataset);
