// Random bins, beside a plain description of them for references to work from.
#pragma once

#include "tests/c/support/row_wise.h"

typedef struct binned_shape {
    int64_t rows, features;
    int64_t most_bins; // of a feature; the first has this many
    int value_bits;
    int row_ptr_bits; // 0 for the dense layout
    double density;   // of a typical sparse row; a few are empty or nearly full
    double skew;      // the share of entries that take their feature's last bin
} binned_shape;

// The first feature offset is seldom 0, and some features omit nothing.
typedef struct binned {
    binned_shape shape;
    rowbin_bins *bins;
    int64_t slots;
    int64_t *feature_offsets, *omitted_bins;
    // The stored entries, row by row.
    int64_t *row_ptr;
    int32_t *features, *bin_ids;
} binned;

// Remembered, as are the others.
const binned *random_binned(binned_shape shape);

// A small shape in one of the eleven layouts: the nine sparse width pairs, then the two dense.
enum { LAYOUTS = 11 };
binned_shape random_shape(int layout);

int64_t reference_bin(const binned *b, int64_t row, int64_t feature);

// Borrowed bins of that shape whose arrays hold any bits at all, or small wrong numbers.
// Those of the first may have no omitted bins.
const rowbin_bins *garbage_bins(binned_shape shape, int64_t slots);
const rowbin_bins *garbage_bins_with_omitted(binned_shape shape, int64_t slots);

// Indices as int32 or int64, with any stride.
const rowbin_array *random_index_layout(const int64_t *indices, int64_t count);
const rowbin_array *garbage_indices(int64_t count);
