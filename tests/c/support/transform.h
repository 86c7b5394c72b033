// Binners that no fit need give, matrices for them, and the transform written plainly.
#pragma once

#include "tests/c/support/row_wise.h"

typedef struct plain_binner {
    int64_t features;
    bool absent_is_missing;
    double *feature_offsets, *edges, *is_categorical, *omitted_bins;
    rowbin_binner *made;
} plain_binner;

// Numeric features with these numbers of bins. The edges are 0.5, 1.5 and so on, so that a whole
// number is its own bin, and bin 0 is omitted.
plain_binner counting_binner(int64_t features, const int64_t *bins);
plain_binner even_binner(int64_t features, int64_t bins_each);

// Numeric and categorical features of up to `most_bins`, some with a missing bin, with edges that
// float32 cannot hold. A share of them omit a random bin, and the others that of an absent entry.
plain_binner random_binner(int64_t features, int64_t most_bins, double odd_share);

// The same, but most features are as a fit leaves those that have no entries.
plain_binner wide_binner(int64_t features, int64_t most_bins, double odd_share);

void destroy_binner(void *binner); // for remember

// A matrix whose rows are sorted.
typedef struct plain_matrix {
    int64_t rows, features, count;
    double *row_ptr, *columns, *values;
    rowbin_dtype dtype; // holds each value exactly
} plain_matrix;

// With no entries, and room for all.
plain_matrix blank_matrix(int64_t rows, int64_t features, rowbin_dtype dtype);

// A number like `value` that the dtype of a tensor of one element holds exactly.
double held_by(tensor *one, double value);

// Values on, beside and between the edges, with zeros, infinities and NaN where `dtype` has them.
plain_matrix random_matrix(const plain_binner *binner, int64_t rows, double density,
                           rowbin_dtype dtype);

// Each has random strides. `shuffled` is the share of rows that are put out of order.
rowbin_features as_dense(const plain_matrix *x, const plain_binner *binner, place where);
rowbin_features as_csr(const plain_matrix *x, place where, double shuffled);

int64_t plain_bin_among(const double *edges, int64_t bins, bool is_categorical, double x);

plain_rows plain_transform(const plain_binner *binner, const plain_matrix *x, bool is_sparse);

enum { AUTO = ROWBIN_LAYOUT_AUTO, SPARSE = ROWBIN_LAYOUT_SPARSE, DENSE = ROWBIN_LAYOUT_DENSE };

// The transform under test. The bins are remembered.
rowbin_status transform(rowbin_bins **bins, const plain_binner *binner, rowbin_features x,
                        int layout, int value_bits, int row_ptr_bits);
