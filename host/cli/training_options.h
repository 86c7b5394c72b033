// The options of `rowbin rank` that shape its trees. One table serves the parser and the help.
#pragma once

#include "kernels/call/error.h"

enum { TRAINING_OPTIONS = 11 };

typedef struct training_options {
    int32_t trees;
    int64_t truncation;
    rowbin_grower_options grower;
    bool is_given[TRAINING_OPTIONS];
} training_options;

typedef struct training_spec {
    const char *name, *help;
    size_t offset;
    enum { WHOLE_32, WHOLE_64, REAL } kind;
    double least, most;
} training_spec;

extern const training_spec TRAINING_SPECS[TRAINING_OPTIONS];

training_options default_training(void); // LightGBM's
rowbin_status set_training_option(training_options *options, int which, const char *text,
                                  rowbin_error *error);
