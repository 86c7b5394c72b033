#include "host/cli/training_options.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "host/files/span.h"

#define FIELD(member)                                                                              \
    offsetof(training_options, member), _Generic(((training_options *)NULL)->member, int32_t       \
                                                 : WHOLE_32, int64_t                               \
                                                 : WHOLE_64, double                                \
                                                 : REAL)

const training_spec TRAINING_SPECS[] = {
    {"trees", "how many to grow (100)", FIELD(trees), 0, INT32_MAX},
    {"learning-rate", "scales each tree (0.1)", FIELD(grower.learning_rate), DBL_MIN, DBL_MAX},
    {"num-leaves", "the most leaves a tree (31)", FIELD(grower.num_leaves), 2, ROWBIN_MAX_LEAVES},
    {"max-depth", "the most splits above a leaf (no limit)", FIELD(grower.max_depth), 1, INT32_MAX},
    {"min-data-in-leaf", "the fewest rows a leaf (20)", FIELD(grower.min_data_in_leaf), 0,
     INT32_MAX},
    {"min-sum-hessian-in-leaf", "the least hessian a leaf (0.001)",
     FIELD(grower.min_sum_hessian_in_leaf), 0, DBL_MAX},
    {"min-gain-to-split", "a split must gain more (0)", FIELD(grower.min_gain_to_split), 0,
     DBL_MAX},
    {"lambda-l1", "L1 penalty on leaf values (0)", FIELD(grower.lambda_l1), 0, DBL_MAX},
    {"lambda-l2", "L2 penalty on leaf values (0)", FIELD(grower.lambda_l2), 0, DBL_MAX},
    {"max-delta-step", "the largest leaf value, before scaling (no limit)",
     FIELD(grower.max_delta_step), 0, DBL_MAX},
    {"truncation", "pairs count if one row ranks this high (30)", FIELD(truncation), 1, INT32_MAX},
};

training_options default_training(void) {
    return (training_options){.trees = 100, .grower = ROWBIN_GROWER_DEFAULTS};
}

rowbin_status set_training_option(training_options *options, int which, const char *text,
                                  rowbin_error *error) {
    const training_spec *spec = &TRAINING_SPECS[which];
    RB_REQUIRE(error, !options->is_given[which], "--%s is given twice", spec->name);
    options->is_given[which] = true;
    char *end;
    const double number = strtod(text, &end);
    const bool fits = *text && !*end && number >= spec->least && number <= spec->most;
    void *field = (char *)options + spec->offset;
    if (spec->kind == REAL) {
        RB_REQUIRE(error, fits, "--%s is %s, but must be a number %s, such as 0.5", spec->name,
                   RB_SHOWN(rb_span_of(text)), spec->least > 0 ? "above 0" : "of 0 or more");
        *(double *)field = number;
        return ROWBIN_OK;
    }
    // 1.000 may be meant as a thousand.
    RB_REQUIRE(error, fits && !strchr(text, '.') && number == floor(number),
               "--%s is %s, but must be a whole number from %.0f to %.0f", spec->name,
               RB_SHOWN(rb_span_of(text)), spec->least, spec->most);
    if (spec->kind == WHOLE_32) {
        *(int32_t *)field = (int32_t)number;
    } else {
        *(int64_t *)field = (int64_t)number;
    }
    return ROWBIN_OK;
}
