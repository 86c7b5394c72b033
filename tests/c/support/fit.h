// LightGBM's rules for finding bins, written plainly, and awkward values to try them on.
#pragma once

#include "tests/c/support/transform.h"

typedef struct plain_bins {
    int64_t count, missing_bin, omitted_bin;
    double *edges;
} plain_bins;

// `options` must give max_bin and min_data_in_bin.
plain_bins plain_fit(const double *values, int64_t rows, bool is_categorical,
                     const rowbin_fit_options *options);

// Ties, neighbouring numbers, heavy values, zeros, infinities and NaN, as far as `dtype` has them.
double *awkward_column(int64_t rows, rowbin_dtype dtype);

// Leaves out most values that equal `absent`, and all of them if that is NaN.
plain_matrix matrix_of_columns(double *const *columns, int64_t rows, int64_t features,
                               rowbin_dtype dtype, double absent);

// Remembers a binner, and gives its contents.
rowbin_binner_info kept_binner(rowbin_binner *binner);
rowbin_binner_info fitted(rowbin_features x, rowbin_fit_options options);

plain_bins bins_of_feature(rowbin_binner_info binner, int64_t feature);

// Edges are compared bit for bit.
void check_same_bins(plain_bins got, plain_bins wanted, const char *what);
void check_same_binner(rowbin_binner_info got, rowbin_binner_info wanted);

#define CHECK_BINS(binner, feature, missing, omitted, ...)                                         \
    check_same_bins(                                                                               \
        bins_of_feature(binner, feature),                                                          \
        (plain_bins){COUNT(((double[]){__VA_ARGS__})), missing, omitted, (double[]){__VA_ARGS__}}, \
        #__VA_ARGS__)
