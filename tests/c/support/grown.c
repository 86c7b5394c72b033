#include "tests/c/support/grown.h"

#include <math.h>
#include <string.h>

#include "tests/c/support/random.h"

static void destroy_binner(void *binner) { api->binner_destroy(binner); }
static void destroy_bins(void *bins) { api->bins_destroy(bins); }
static void destroy_grower(void *grower) { api->grower_destroy(grower); }

static bool one_in(int count) { return random_between(1, count) == 1; }

// Every third feature is categorical, if any is. Few distinct values make for ties.
static tensor *random_matrix(const problem *p, bool has_categories) {
    tensor *x = compact_tensor(ON_HOST, ROWBIN_FLOAT32, SHAPE(p->rows, p->features));
    for (int64_t f = 0; f < p->features; f++) {
        const int64_t levels = one_in(3)                      ? random_between(1, 4)
                               : has_categories && f % 3 == 0 ? 14
                                                              : 400;
        const bool has_nan = one_in(2), has_zeros = one_in(2);
        for (int64_t row = 0; row < p->rows; row++) {
            double value = has_zeros && one_in(2) ? 0 : (double)random_between(0, levels);
            set(x, row * p->features + f, has_nan && one_in(8) ? NAN : value);
        }
    }
    return x;
}

static void bin_matrix(problem *p, bool has_categories) {
    const rowbin_features features = {.size = sizeof features,
                                      .values = sent(random_matrix(p, has_categories))};
    const rowbin_fit_options fit = {.size = sizeof fit,
                                    .max_bin = one_in(4) ? 300 : 40,
                                    .min_data_in_bin = 1,
                                    .categorical = (int32_t[]){0, 3, 6},
                                    .categorical_count =
                                        has_categories ? (p->features + 2) / 3 : 0};
    OK(api->binner_fit(context, &features, &fit, NULL, &p->binner, &error));
    remember(p->binner, destroy_binner);
    for (int sparse = 0; sparse < 2; sparse++) {
        const rowbin_transform_options layout = {
            .size = sizeof layout, .layout = sparse ? ROWBIN_LAYOUT_SPARSE : ROWBIN_LAYOUT_DENSE};
        OK(api->binner_transform(p->binner, context, &features, &layout, NULL, &p->bins[sparse],
                                 &error));
        remember(p->bins[sparse], destroy_bins);
    }
    p->ids = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(p->rows, p->features));
    OK(api->bins_to_dense(p->bins[0], sent(p->ids), NULL, &error));
    fetched(p->ids);
}

static void choose_options(problem *p, bool has_categories) {
    int32_t *monotone = test_memory(p->features * sizeof *monotone);
    for (int64_t f = 0; f < p->features; f++) {
        monotone[f] = has_categories && f % 3 == 0 ? 0 : (int32_t)random_between(-1, 1);
    }
    p->options =
        (rowbin_grower_options){.size = sizeof p->options,
                                .flags = one_in(3) ? ROWBIN_COUNTS : 0,
                                .num_leaves = (int32_t)random_between(2, 40),
                                .max_depth = one_in(2) ? (int32_t)random_between(1, 7) : 0,
                                .learning_rate = 0.3,
                                .min_data_in_leaf = random_between(0, 12),
                                .min_sum_hessian_in_leaf = one_in(3) ? 3 : 0,
                                .min_gain_to_split = one_in(4) ? 1 : 0,
                                .lambda_l1 = one_in(3) ? 0.7 : 0,
                                .lambda_l2 = one_in(2) ? 1.3 : 0,
                                .max_delta_step = one_in(4) ? 0.6 : 0,
                                .monotone_constraints = monotone,
                                .monotone_count = p->outputs == 1 && one_in(3) ? p->features : 0,
                                .max_cat_to_onehot = (int32_t)random_between(0, 6),
                                .max_cat_threshold = (int32_t)random_between(1, 9),
                                .cat_smooth = (double)random_between(1, 6),
                                .cat_l2 = (double)random_between(0, 3),
                                .min_data_per_group = random_between(0, 15)};
    renew_grower(p);
}

void renew_grower(problem *p) {
    rowbin_grower_info info = {.size = sizeof info};
    OK(api->grower_create(context, p->binner, &p->options, NULL, &p->grower, &error));
    OK(api->grower_get_info(remember(p->grower, destroy_grower), &info, &error));
    p->slots = info.slots;
    p->width = info.left_bins_width;
}

static const rowbin_array *first_column(const rowbin_array *matrix) {
    rowbin_array *column = memcpy(test_memory(sizeof *column), matrix, sizeof *column);
    column->ndim = 1;
    return column;
}

static void choose_values(problem *p) {
    const bool has_hessians = !one_in(3), shares = one_in(2), is_coarse = one_in(3);
    p->gradients = scattered_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(p->rows, p->outputs));
    p->hessians = scattered_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(p->rows, p->outputs));
    for (int64_t i = 0; i < p->rows * p->outputs; i++) {
        const double gradient = random_normal() + sin(get(p->ids, i / p->outputs * p->features));
        set(p->gradients, i, is_coarse ? copysign(1, gradient) : gradient);
        set(p->hessians, i,
            !has_hessians              ? 1
            : shares && i % p->outputs ? get(p->hessians, i - 1)
            : one_in(20)               ? 0
                                       : random_unit());
    }
    p->args.gradients = p->is_vector ? sent(p->gradients) : first_column(sent(p->gradients));
    if (has_hessians) {
        p->args.hessians =
            p->is_vector && !shares ? sent(p->hessians) : first_column(sent(p->hessians));
    }
}

static void choose_rows_and_features(problem *p) {
    if (one_in(3)) {
        p->list = scattered_tensor(IN_CONTEXT, ROWBIN_INT64, SHAPE(random_between(0, 2 * p->rows)));
        for (int64_t i = 0; i < p->list->count; i++) {
            set(p->list, i, (double)random_between(0, p->rows - 1));
        }
        p->args.rows = sent(p->list);
    }
    if (one_in(3)) {
        p->mask = scattered_tensor(IN_CONTEXT, ROWBIN_BOOL, SHAPE(p->features));
        for (int64_t f = 0; f < p->features; f++) {
            set(p->mask, f, !one_in(3));
        }
        p->args.features = sent(p->mask);
    }
}

problem *random_problem(int64_t rows) {
    problem *p = test_memory(sizeof *p);
    const bool has_categories = one_in(2);
    *p = (problem){.rows = rows,
                   .features = random_between(1, 9),
                   .is_vector = one_in(3),
                   .args.size = sizeof p->args};
    p->outputs = p->is_vector ? (int)random_between(1, 4) : 1;
    bin_matrix(p, has_categories);
    choose_options(p, has_categories);
    choose_values(p);
    choose_rows_and_features(p);
    return p;
}

grown blank_tree(const problem *p, int64_t rows, rowbin_grow_args *args) {
    const int64_t leaves = p->options.num_leaves, nodes = leaves - 1;
    rowbin_tree *tree = &args->tree;
    const struct {
        const rowbin_array **argument;
        rowbin_dtype dtype;
        int64_t shape[2];
    } arrays[] = {{&tree->feature, ROWBIN_INT32, {nodes}},
                  {&tree->threshold, ROWBIN_INT32, {nodes}},
                  {&tree->left_bins, ROWBIN_INT32, {nodes, p->width}},
                  {&tree->left, ROWBIN_INT32, {nodes}},
                  {&tree->right, ROWBIN_INT32, {nodes}},
                  {&tree->gain, ROWBIN_FLOAT64, {nodes}},
                  {&tree->value, ROWBIN_FLOAT64, {leaves, p->is_vector ? p->outputs : 0}},
                  {&tree->hessian, ROWBIN_FLOAT64, {leaves}},
                  {&tree->rows, ROWBIN_INT64, {leaves}},
                  {&args->leaves, ROWBIN_INT32, {rows}}};
    grown blank;
    for (int i = 0; i < GROWN_ARRAYS; i++) {
        blank.arrays[i] = scattered_tensor(IN_CONTEXT, arrays[i].dtype, arrays[i].shape[1] ? 2 : 1,
                                           arrays[i].shape);
        *arrays[i].argument = sent(blank.arrays[i]);
    }
    return blank;
}

grown fetched_tree(grown tree) {
    for (int i = 0; i < GROWN_ARRAYS; i++) {
        fetched(tree.arrays[i]);
    }
    return tree;
}

grown grow(const problem *p, const rowbin_bins *bins, rowbin_grow_args args) {
    grown tree = blank_tree(p, p->rows, &args);
    OK(api->grower_grow(p->grower, bins, &args, NULL, &error));
    return fetched_tree(tree);
}

int64_t leaf_count(grown tree) {
    int64_t leaves = 0;
    while (leaves < tree.arrays[ROWS]->count && get(tree.arrays[ROWS], leaves) > 0) {
        leaves++;
    }
    return leaves;
}

void check_same_tree(grown got, grown wanted, int arrays, const char *what) {
    for (int which = 0; which < arrays; which++) {
        const tensor *a = got.arrays[which], *b = wanted.arrays[which];
        for (int64_t i = 0; i < a->count; i++) {
            CHECK(memcmp(element(a, i), element(b, i), a->array.dtype.bits / 8) == 0,
                  "%s: element %" PRId64 " of array %d is %.17g, not %.17g", what, i, which,
                  get(a, i), get(b, i));
        }
    }
}
