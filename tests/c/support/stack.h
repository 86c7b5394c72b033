// Random trees such as a user might build, and a plain reference that routes rows by them.
#pragma once

#include "tests/c/support/binned.h"

typedef struct stack_shape {
    int64_t trees; // or NOT_STACKED
    int64_t nodes, width;
    int64_t outputs; // 0 for leaves that are numbers
    bool is_numeric; // with only thresholds, which may take the last bin along
} stack_shape;

enum { NOT_STACKED = -1 };

typedef struct stack {
    stack_shape shape;
    int64_t trees;
    tensor *feature, *threshold, *left_bins, *left, *right, *value;
} stack;

// Arrays have any strides, and leaves any numbers. Some trees leave nodes unused.
stack random_stack(const binned *b, stack_shape shape);

// Overwrites some of the entries that route rows with small wrong numbers, or any bits at all.
void spoil_stack(const stack *s);

rowbin_tree sent_tree(const stack *s);

// `node` counts through all of the trees.
bool reference_goes_left(const stack *s, int64_t node, const binned *b, int64_t row);
int64_t reference_leaf(const stack *s, int64_t tree, const binned *b, int64_t row);
