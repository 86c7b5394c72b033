// Row-wise data in plain host arrays, to hold bins against. All of it is remembered.
#pragma once

#include "tests/c/support/tensor.h"

typedef struct plain_rows {
    int64_t rows, features, value_count;
    double *feature_offsets, *omitted_bins;
    double *values;
    double *row_ptr; // NULL if dense
} plain_rows;

double *test_numbers(int64_t count);
rowbin_dtype unsigned_dtype(int bits);

rowbin_bins *remember_bins(rowbin_bins *bins);
// Passes on the status of a call that makes bins, which must have left NULL alone if it failed.
rowbin_status made_bins(rowbin_status status, rowbin_bins *const *bins);
// The exports are remembered.
rowbin_row_wise_data row_wise_data_of(const rowbin_bins *bins);

// Every array and count must match, in exactly these widths.
void check_row_wise(const rowbin_bins *bins, const plain_rows *wanted, int value_bits,
                    int row_ptr_bits);
