// Splits that can be worked out by hand. tests/python has a reference for every option.
#include <math.h>

#include "tests/c/support/tensor.h"

SUITE(best_splits);

static rowbin_grower_options options = {
    .size = sizeof options, .max_cat_threshold = 3, .cat_smooth = 1};
static rowbin_best_splits_args args;
static rowbin_grower *grower;
static tensor *threshold, *left_bins, *gain, *left_value;

static void destroy_grower(void *made) { api->grower_destroy(made); }

static const rowbin_array *blank(tensor **kept, rowbin_dtype dtype, int64_t columns) {
    tensor *made = compact_tensor(IN_CONTEXT, dtype, columns ? 2 : 1, (int64_t[]){1, columns});
    return sent(kept ? *kept = made : made);
}

// One feature, fitted on `column`, and one node whose bins have these gradients and ten rows each.
static void pose(const rowbin_array *column, bool is_categorical, const double *gradients) {
    rowbin_array matrix = *column;
    matrix.ndim = 2;
    matrix.shape = (int64_t[]){column->shape[0], 1};
    matrix.strides = NULL;
    const rowbin_fit_options fit = {.size = sizeof fit,
                                    .min_data_in_bin = 1,
                                    .categorical = &(int32_t){0},
                                    .categorical_count = is_categorical};
    rowbin_binner *binner;
    rowbin_grower_info info = {.size = sizeof info};
    OK(api->binner_fit(context, &(rowbin_features){sizeof(rowbin_features), .values = &matrix},
                       &fit, NULL, &binner, &error));
    OK(api->grower_create(context, binner, &options, NULL, &grower, &error));
    api->binner_destroy(binner);
    OK(api->grower_get_info(remember(grower, destroy_grower), &info, &error));
    tensor *sums = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(1, info.slots, 2));
    for (int64_t i = 0; i < sums->count; i++) {
        set(sums, i, i % 2 ? 10 : gradients[i / 2]);
    }
    args = (rowbin_best_splits_args){
        .size = sizeof args,
        .sums = sent(sums),
        .node_rows = VECTOR(IN_CONTEXT, ROWBIN_INT64, 10.0 * info.slots),
        .splits = {blank(NULL, ROWBIN_INT32, 0), blank(&threshold, ROWBIN_INT32, 0),
                   blank(&left_bins, ROWBIN_INT32, info.left_bins_width),
                   blank(&gain, ROWBIN_FLOAT64, 0), blank(NULL, ROWBIN_FLOAT64, 2),
                   blank(NULL, ROWBIN_FLOAT64, 2), blank(&left_value, ROWBIN_FLOAT64, 1),
                   blank(NULL, ROWBIN_FLOAT64, 1), blank(NULL, ROWBIN_BOOL, 1)}};
}

static rowbin_status search(void) { return api->grower_best_splits(grower, &args, NULL, &error); }

#define NUMBERS(...)                                                                               \
    (pose(VECTOR(ON_HOST, ROWBIN_FLOAT32, 0, 1, 2, NAN), false, (double[]){__VA_ARGS__}), search())
#define CATEGORIES(...)                                                                            \
    (pose(VECTOR(ON_HOST, ROWBIN_FLOAT32, 0, 1, 2, 3, 4), true, (double[]){__VA_ARGS__}), search())

Test(best_splits, nan_goes_to_the_side_that_it_resembles) {
    OK(NUMBERS(-10, 10, 10, -10));
    CHECK_ELEMENTS(fetched(threshold), 0);
    CHECK_ELEMENTS(fetched(left_bins), 3);
    CHECK_ELEMENTS(fetched(gain), 40);
    OK(NUMBERS(-10, -10, 10, 10));
    CHECK_ELEMENTS(fetched(threshold), 1);
    CHECK_ELEMENTS(fetched(left_bins), -1);
    OK(NUMBERS(10, 10, 10, -30));
    CHECK_ELEMENTS(fetched(threshold), 2);
    CHECK_ELEMENTS(fetched(gain), 120);
}

Test(best_splits, the_highest_threshold_wins_a_tie_and_no_gain_is_no_split) {
    OK(NUMBERS(10, 0, -10, 0));
    CHECK_ELEMENTS(fetched(threshold), 1);
    OK(NUMBERS(5, 5, 5, 5));
    CHECK_ELEMENTS(fetched(threshold), -1);
    CHECK_ELEMENTS(fetched(gain), 0);
}

Test(best_splits, a_monotone_feature_refuses_the_wrong_way_and_bounds_clip) {
    options.monotone_count = 1;
    options.monotone_constraints = &(int32_t){1};
    OK(NUMBERS(-10, -10, 10, 10));
    CHECK_ELEMENTS(fetched(threshold), -1);
    OK(NUMBERS(10, 10, -10, -10));
    CHECK_ELEMENTS(fetched(left_value), -1);
    args.bounds =
        filled(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(1, 2)), (double[]){-0.5, 9});
    OK(search());
    CHECK_ELEMENTS(fetched(left_value), -0.5);
    CHECK_ELEMENTS(fetched(gain), 15 + 20);
}

Test(best_splits, categories_go_left_from_either_end_of_their_order_or_alone) {
    OK(CATEGORIES(10, 10, -20, 10, -20, 10));
    CHECK_ELEMENTS(fetched(left_bins), 2, 4, -1);
    OK(CATEGORIES(-10, 20, -10, -10, -10, 20));
    CHECK_ELEMENTS(fetched(left_bins), 1, 5, -1);
    CHECK_ELEMENTS(fetched(threshold), -1);
    options.max_cat_to_onehot = 6;
    OK(CATEGORIES(-10, 20, -10, -10, -10, 20));
    CHECK_ELEMENTS(fetched(left_bins), 1, -1, -1);
}

Test(best_splits, bad_input_is_named) {
    REFUSED(NUMBERS(1, 2, NAN, 4), ROWBIN_BAD_ARGUMENT, "sums[0, 2, 0] is NaN");
    OK(NUMBERS(1, 2, 3, 4));
    const rowbin_best_splits_args good = args;
    args.bounds = filled(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(1, 2)), (double[]){2, 1});
    REFUSED(search(), ROWBIN_BAD_ARGUMENT, "bounds[0] is [2, 1]");
    args = good;
    args.node_rows = VECTOR(IN_CONTEXT, ROWBIN_INT32, -3);
    REFUSED(search(), ROWBIN_BAD_ARGUMENT, "node_rows[0] is -3");
    args = good;
    args.sums =
        filled(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(1, 4, 2)), (double[8]){[3] = -1});
    REFUSED(search(), ROWBIN_BAD_ARGUMENT, "sums[0, 1, 1] is -1", "negative");
    args.sums = sent(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(1, 4, 3)));
    REFUSED(search(), ROWBIN_BAD_ARGUMENT, "3 channels", "exact_counts");
}
