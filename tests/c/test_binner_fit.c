#include <math.h>

#include "tests/c/support/fit.h"
#include "tests/c/support/random.h"

SUITE(binner_fit);

static const double Z = 1e-35f;

static place anywhere(void) { return random_between(0, 1) ? ON_HOST : IN_CONTEXT; }

static rowbin_features dense(const rowbin_array *values) {
    return (rowbin_features){.size = sizeof(rowbin_features), .values = values};
}

static rowbin_features csr(const rowbin_array *row_ptr, const rowbin_array *columns,
                           const rowbin_array *values, int64_t features) {
    return (rowbin_features){sizeof(rowbin_features), 0, values, row_ptr, columns, features};
}

#define COLUMN(...)                                                                                \
    dense(filled(                                                                                  \
        compact_tensor(anywhere(), ROWBIN_FLOAT64, SHAPE(COUNT(((double[]){__VA_ARGS__})), 1)),    \
        (const double[]){__VA_ARGS__}))

static rowbin_status try_fit(rowbin_features x, rowbin_fit_options options) {
    rowbin_binner *binner = NULL;
    options.size = sizeof options;
    rowbin_status status = api->binner_fit(context, &x, &options, NULL, &binner, &error);
    CHECK((status == ROWBIN_OK) == (binner != NULL));
    api->binner_destroy(binner);
    return status;
}

static const int32_t *sampled_rows(int64_t total, rowbin_fit_options options, int64_t *count) {
    options.size = sizeof options;
    OK(api->binner_sample_rows(total, &options, NULL, count, &error));
    int32_t *rows = test_memory(*count * sizeof *rows);
    OK(api->binner_sample_rows(total, &options, rows, count, &error));
    return rows;
}

Test(binner_fit, small_columns_get_the_bins_worked_out_on_paper) {
    // https://github.com/lightgbm-org/LightGBM/issues/5191
    rowbin_fit_options options = {.max_bin = 3, .min_data_in_bin = 1};
    CHECK_BINS(fitted(COLUMN(1, 2, 3, 4, 5, 6), options), 0, -1, 0, Z, 3.5000000000000004,
               INFINITY);

    const rowbin_fit_options defaults = {0};
    CHECK_BINS(fitted(COLUMN(0, 0), defaults), 0, -1, 0, INFINITY);
    CHECK_BINS(fitted(COLUMN(7), defaults), 0, -1, 1, Z, INFINITY);
    CHECK_BINS(fitted(COLUMN(NAN, NAN), defaults), 0, 1, 1, INFINITY, NAN);
    CHECK_BINS(fitted(COLUMN(-1, 1, NAN), defaults), 0, 3, 1, -Z, Z, INFINITY, NAN);
    CHECK_BINS(fitted(COLUMN(1, 1, 1, INFINITY), defaults), 0, -1, 1, Z, INFINITY, INFINITY);

    options = (rowbin_fit_options){.categorical = (int32_t[]){0}, .categorical_count = 1};
    CHECK_BINS(fitted(COLUMN(5, 5.9, 5, 2, 2, 2, 0, 0, 0, 0, 9, -4, NAN), options), 0, 0, 1, -1, 0,
               2, 5);
    CHECK_BINS(fitted(COLUMN(-4, NAN, INFINITY), options), 0, 0, 0, -1);
}

// Fits one random matrix in both forms, and holds each against the reference on the sampled rows.
static void check_random_fit(int64_t rows, int64_t features, rowbin_dtype dtype) {
    static const int32_t MAX_BINS[] = {2, 3, 4, 5, 16, 63, 255, 255, 1000, ROWBIN_MAX_BINS};
    static const int32_t LEAST_ROWS[] = {1, 2, 3, 3, 10, 50};
    int32_t *categorical = test_memory(features * sizeof *categorical);
    bool *is_categorical = test_memory(features);
    const plain_binner form = {.absent_is_missing = random_between(0, 2) == 0};
    rowbin_fit_options options = {.flags = form.absent_is_missing ? ROWBIN_ABSENT_IS_MISSING : 0,
                                  .max_bin = RANDOM_OF(MAX_BINS),
                                  .min_data_in_bin = RANDOM_OF(LEAST_ROWS),
                                  .sample_rows =
                                      random_between(0, 2) ? -1 : random_between(1, rows),
                                  .seed = random_bits(),
                                  .categorical = categorical};
    double **columns = test_memory(features * sizeof *columns);
    for (int32_t f = 0; f < features; f++) {
        columns[f] = awkward_column(rows, dtype);
        is_categorical[f] = random_between(0, 3) == 0;
        categorical[options.categorical_count] = f;
        options.categorical_count += is_categorical[f];
    }
    plain_matrix x =
        matrix_of_columns(columns, rows, features, dtype, form.absent_is_missing ? NAN : 0);
    rowbin_binner_info binner = fitted(as_dense(&x, &form, anywhere()), options);
    check_same_binner(fitted(as_csr(&x, anywhere(), 0.3 * random_between(0, 1)), options), binner);

    int64_t count;
    const int32_t *sample = sampled_rows(rows, options, &count);
    for (int64_t f = 0; f < features; f++) {
        for (int64_t i = 0; i < count; i++) {
            columns[f][i] = columns[f][sample[i]];
        }
        CHECK(binner.is_categorical[f] == is_categorical[f]);
        check_same_bins(bins_of_feature(binner, f),
                        plain_fit(columns[f], count, is_categorical[f], &options),
                        formatted("feature %" PRId64 " of %" PRId64 " rows", f, rows));
    }
    forget_all();
}

Test(binner_fit, awkward_columns_match_the_reference_in_any_form_place_and_dtype) {
    static const int64_t ROWS[] = {1, 2, 3, 7, 10, 20, 33, 100, 257, 400, 1000, 5000};
    for (int64_t round = 0; round < effort(260, 6); round++) {
        rowbin_dtype dtype = round % 2 ? EVERY_DTYPE[round / 2 % 13] : ROWBIN_FLOAT64;
        check_random_fit(RANDOM_OF(ROWS), random_between(1, 40), dtype);
    }
    check_random_fit(effort(70000, 3000), 3, ROWBIN_FLOAT32);
    check_random_fit(12, effort(9000, 2000), ROWBIN_FLOAT32);
}

// More than one upload holds, and more keys than one group does.
Test(binner_fit, a_large_matrix_gets_the_bins_of_its_columns_fitted_alone) {
    const int64_t rows = effort(1100000, 500), features = 16, count = rows * features;
    double *values = test_numbers(count);
    int32_t *columns = test_memory(count * sizeof *columns);
    int64_t *row_ptr = test_memory((rows + 1) * sizeof *row_ptr);
    for (int64_t i = 0; i < count; i++) {
        columns[i] = (int32_t)(i % features);
        values[i] = (double)random_between(-100, 100 * columns[i] + i / 1000);
        row_ptr[i / features + 1] = i + 1;
    }
    for (int64_t first = 0; first < count; first += 3 * features) { // unsorted, but the same row
        values[first] = values[first + 9];
        columns[first] = 9;
        columns[first + 9] = 0;
    }
    const rowbin_device host = {ROWBIN_DEVICE_CPU, 0};
    const rowbin_array matrix = {values, host, 2, ROWBIN_FLOAT64, (int64_t[]){rows, features},
                                 NULL,   0};
    const rowbin_features sparse =
        csr(&(rowbin_array){row_ptr, host, 1, ROWBIN_INT64, (int64_t[]){rows + 1}, NULL, 0},
            &(rowbin_array){columns, host, 1, ROWBIN_INT32, &count, NULL, 0},
            &(rowbin_array){values, host, 1, ROWBIN_FLOAT64, &count, NULL, 0}, features);

    const rowbin_fit_options options = {.sample_rows = rows - 7};
    rowbin_binner_info binner = fitted(dense(&matrix), options);
    check_same_binner(fitted(sparse, options), binner);
    rowbin_export *copy;
    OK(api->allocate(context, &ROWBIN_FLOAT64, SHAPE(rows, features), &copy, &error));
    OK(api->copy(context, kept(copy)->data, values, count * sizeof *values, NULL, &error));
    check_same_binner(fitted(dense(&copy->array), options), binner);
    for (int64_t f = 0; f < features; f += 5) {
        rowbin_array column = {
            values + f, host, 2, ROWBIN_FLOAT64, (int64_t[]){rows, 1}, (int64_t[]){features, 1}, 0};
        check_same_bins(bins_of_feature(binner, f),
                        bins_of_feature(fitted(dense(&column), options), 0), "alone");
    }
    columns[count - 1] = 3;
    REFUSED(try_fit(sparse, (rowbin_fit_options){.sample_rows = -1}), ROWBIN_BAD_ARGUMENT,
            formatted("row %" PRId64 " has column 3 twice", rows - 1));
}

Test(binner_fit, samples_are_ascending_seeded_and_give_every_row_the_same_chance) {
    int64_t count;
    const int64_t totals[] = {0, 1, 199999, 200000, 200001, 300000, 10500000, ROWBIN_MAX_ROWS};
    for (int t = 0; t < COUNT(totals); t++) {
        const int32_t *rows = sampled_rows(totals[t], (rowbin_fit_options){0}, &count);
        CHECK(count == (totals[t] < 200000 ? totals[t] : 200000));
        for (int64_t i = 0; i < count; i++) {
            CHECK(rows[i] > (i ? rows[i - 1] : -1) && rows[i] < totals[t]);
        }
    }
    enum { TOTAL = 17, DRAWS = 20000 };
    for (int64_t size = 1; size < TOTAL; size += 5) {
        double drawn[TOTAL] = {0};
        for (uint64_t seed = 0; seed < DRAWS; seed++) {
            const int32_t *rows = sampled_rows(
                TOTAL, (rowbin_fit_options){.sample_rows = size, .seed = seed}, &count);
            for (int64_t i = 0; i < count; i++) {
                drawn[rows[i]]++;
            }
        }
        for (int row = 0; row < TOTAL; row++) {
            CHECK(fabs(drawn[row] / DRAWS - (double)size / TOTAL) < 0.015, "row %d", row);
        }
    }
    // Stored digests and fits on several machines rely on the sample staying what it is.
    const int32_t *rows =
        sampled_rows(1000, (rowbin_fit_options){.sample_rows = 3, .seed = 7}, &count);
    CHECK(rows[0] == 99 && rows[1] == 504 && rows[2] == 683, "%d %d %d", rows[0], rows[1], rows[2]);
}

Test(binner_fit, the_first_bad_column_among_the_sampled_rows_is_named) {
    const rowbin_fit_options all = {0}, one = {.sample_rows = 1, .seed = 1};
    int64_t count;
    CHECK(sampled_rows(4, one, &count)[0] == 3);
    for (place where = ON_HOST; where <= IN_CONTEXT; where++) {
        rowbin_features x = csr(VECTOR(where, ROWBIN_INT32, 0, 2, 2, 6, 8),
                                VECTOR(where, ROWBIN_INT64, 1, 0, 2, 1, 2, 9, 0, -1),
                                VECTOR(where, ROWBIN_FLOAT32, 1, 2, 0, 4, 0, 6, 7, 8), 3);
        REFUSED(try_fit(x, all), ROWBIN_BAD_ARGUMENT, "row 2 has column 2 twice");
        REFUSED(try_fit(x, one), ROWBIN_BAD_ARGUMENT, "row 3 has column -1", "3 features");
        x.columns = VECTOR(where, ROWBIN_INT64, 1, 0, 2, 0x1p32, 2, 2, 0, 1);
        REFUSED(try_fit(x, all), ROWBIN_BAD_ARGUMENT, "row 2 has column 4294967296");
        OK(try_fit(x, one));

        tensor *long_row = compact_tensor(where, ROWBIN_INT32, SHAPE(500));
        for (int64_t i = 0; i < 500; i++) {
            set(long_row, i, i == 301 ? 495 : i == 400 ? 499 : 499 - (double)i);
        }
        x = csr(VECTOR(where, ROWBIN_INT64, 0, 500), sent(long_row), sent(long_row), 500);
        REFUSED(try_fit(x, all), ROWBIN_BAD_ARGUMENT, "row 0 has column 495 twice");
    }
}

Test(binner_fit, bad_options_and_sizes_past_the_limits_are_refused) {
    const rowbin_features x = COLUMN(1, 2, 3);
    const rowbin_fit_options defaults = {0};
    REFUSED(try_fit(x, (rowbin_fit_options){.max_bin = 1}), ROWBIN_BAD_ARGUMENT, "max_bin is 1");
    REFUSED(try_fit(x, (rowbin_fit_options){.max_bin = 65537}), ROWBIN_OVER_LIMIT, "65537",
            "65536");
    REFUSED(try_fit(x, (rowbin_fit_options){.min_data_in_bin = -1}), ROWBIN_BAD_ARGUMENT,
            "min_data_in_bin is -1");
    REFUSED(try_fit(x, (rowbin_fit_options){.flags = ROWBIN_COUNTS}), ROWBIN_BAD_ARGUMENT, "0x4");
    REFUSED(try_fit(x, (rowbin_fit_options){.categorical_count = 1}), ROWBIN_BAD_ARGUMENT,
            "categorical is NULL");
    REFUSED(
        try_fit(x, (rowbin_fit_options){.categorical = (int32_t[]){0, 1}, .categorical_count = 2}),
        ROWBIN_BAD_ARGUMENT, "categorical[1] is 1");

    rowbin_array repeated = *x.values; // one element, standing for any number
    repeated.strides = (int64_t[]){0, 0};
    repeated.shape = (int64_t[]){0, 4};
    REFUSED(try_fit(dense(&repeated), defaults), ROWBIN_BAD_ARGUMENT, "[0, 4]", "at least one row");
    repeated.shape = (int64_t[]){4, 0};
    REFUSED(try_fit(dense(&repeated), defaults), ROWBIN_BAD_ARGUMENT, "[4, 0]");
    repeated.shape = (int64_t[]){2, ROWBIN_MAX_FEATURES + 1};
    REFUSED(try_fit(dense(&repeated), defaults), ROWBIN_OVER_LIMIT, "134217729 features");
    repeated.shape = (int64_t[]){ROWBIN_MAX_ROWS + 1LL, 2};
    REFUSED(try_fit(dense(&repeated), defaults), ROWBIN_OVER_LIMIT, "2147483648 rows");
    repeated.shape = (int64_t[]){ROWBIN_MAX_ROWS, 2};
    CHECK_BINS(fitted(dense(&repeated), (rowbin_fit_options){.sample_rows = 99}), 1, -1, 1, Z,
               INFINITY);

    int64_t count;
    REFUSED(api->binner_sample_rows(-1, NULL, NULL, &count, &error), ROWBIN_BAD_ARGUMENT,
            "total_rows is -1");
    REFUSED(api->binner_sample_rows(1LL << 31, NULL, NULL, &count, &error), ROWBIN_OVER_LIMIT,
            "2147483648 rows");
}

Test(binner_fit, a_feature_may_reach_the_limit_on_bins_but_not_pass_it) {
    tensor *ids = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(70000, 1));
    for (int64_t i = 0; i < ids->count; i++) {
        set(ids, i, (double)i);
    }
    rowbin_fit_options options = {.max_bin = ROWBIN_MAX_BINS, .min_data_in_bin = 1};
    CHECK(fitted(dense(sent(ids)), options).slots == ROWBIN_MAX_BINS);
    options.categorical = (int32_t[]){0};
    options.categorical_count = 1;
    REFUSED(try_fit(dense(&ids->array), options), ROWBIN_OVER_LIMIT, "feature 0 has 69301 bins",
            "65536");
}
