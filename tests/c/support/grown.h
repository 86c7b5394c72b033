// Seeded problems for a grower, and trees in host memory.
#pragma once

#include "tests/c/support/tensor.h"

typedef struct problem {
    int64_t rows, features, slots, width; // `width` is that of left_bins
    int outputs;
    bool is_vector;
    rowbin_binner *binner;
    rowbin_bins *bins[2]; // dense, then sparse
    tensor *ids;          // int32 [rows, features]
    rowbin_grower_options options;
    rowbin_grower *grower;
    tensor *gradients, *hessians; // [rows, outputs], whatever the arguments make of them
    tensor *list, *mask;          // each may be NULL
    rowbin_grow_args args;        // with no outputs
} problem;

// Numbers, NaN and categories, under any options but feature_fraction_bynode. All is remembered.
problem *random_problem(int64_t rows);

// Makes the grower again, after a change to the options.
void renew_grower(problem *p);

enum {
    FEATURE,
    THRESHOLD,
    LEFT_BINS,
    LEFT,
    RIGHT,
    GAIN,
    VALUE,
    HESSIAN,
    ROWS,
    LEAVES,
    GROWN_ARRAYS
};

typedef struct grown {
    tensor *arrays[GROWN_ARRAYS];
} grown;

// Arrays with any strides, which `args` is set to write.
grown blank_tree(const problem *p, int64_t rows, rowbin_grow_args *args);
grown fetched_tree(grown tree);

grown grow(const problem *p, const rowbin_bins *bins, rowbin_grow_args args);

int64_t leaf_count(grown tree);

// The first `arrays` of them, bit for bit.
void check_same_tree(grown got, grown wanted, int arrays, const char *what);
