// Another thread rewrites an input during a call. The call may fail, but an object that it makes
// must be valid, which is judged by restoring it from its state.
#include <math.h>
#include <string.h>

#include "tests/c/support/race.h"
#include "tests/c/support/random.h"
#include "tests/c/support/transform.h"

SUITE(ingest_rewritten);

enum { ROWS = 2000, FEATURES = 8, ENTRIES = ROWS * FEATURES / 2 };

static place last_place(void) { return on_gpu() ? IN_CONTEXT : ON_HOST; }

static double zero(int64_t i) { return 0; }
static double one(int64_t i) { return 1; }
static double minus_one(int64_t i) { return -1; }
static double counting(int64_t i) { return (double)i; }
static double noise(int64_t i) { return i % 7 ? random_normal() : NAN; }
static double half_rows(int64_t row) { return (double)row * FEATURES / 2; }
static double low_columns(int64_t i) { return (double)(i % (FEATURES / 2)); }
static double high_columns(int64_t i) { return FEATURES - 1 - low_columns(i); }
static double one_long_row(int64_t row) { return row > 0 ? ENTRIES : 0; }
// Most are as they were, so that a check can pass before a bad one is met.
static double stray_column(int64_t i) { return i == ENTRIES / 2 ? 1 << 30 : low_columns(i); }
static double stray_row(int64_t row) { return row == ROWS / 2 ? 1 << 30 : half_rows(row); }
static double falling_row(int64_t row) { return row == ROWS / 2 ? 1 : half_rows(row); }

// ---- Objects ------------------------------------------------------------------------------------

static rowbin_status checked_binner(rowbin_status status, rowbin_binner **binner) {
    if (status == ROWBIN_OK) {
        rowbin_state *state;
        OK(api->binner_get_state(*binner, &state, &error));
        api->binner_destroy(*binner);
        OK(api->binner_from_state(state->arrays, state->count, binner, &error));
        api->binner_destroy(*binner);
        state->release(state);
    }
    return status;
}

static rowbin_status checked_bins(rowbin_status status, rowbin_bins **bins) {
    if (status == ROWBIN_OK) {
        rowbin_state *state;
        OK(api->bins_get_state(*bins, &state, &error));
        api->bins_destroy(*bins);
        OK(api->bins_from_state(context, state->arrays, state->count, NULL, bins, &error));
        api->bins_destroy(*bins);
        state->release(state);
    }
    return status;
}

// ---- Features -----------------------------------------------------------------------------------

static rowbin_fit_options fit_options = {.size = sizeof fit_options};
static rowbin_transform_options transform_options = {.size = sizeof transform_options};
static plain_binner given_binner;

static rowbin_status try_fit(const void *x) {
    rowbin_binner *binner;
    return checked_binner(api->binner_fit(context, x, &fit_options, NULL, &binner, &error),
                          &binner);
}

static rowbin_status try_transform(const void *x) {
    rowbin_bins *bins;
    return checked_bins(api->binner_transform(given_binner.made, context, x, &transform_options,
                                              NULL, &bins, &error),
                        &bins);
}

static void race_dense(attempt *attempt, int64_t rows) {
    for (place where = ON_HOST; where <= last_place(); where++) {
        tensor *x = following(compact_tensor(where, ROWBIN_FLOAT32, SHAPE(rows, FEATURES)), zero);
        race(attempt, &(rowbin_features){sizeof(rowbin_features), .values = &x->array}, x, noise);
    }
}

static void race_csr(attempt *attempt) {
    for (place where = ON_HOST; where <= last_place(); where++) {
        tensor *row_ptr = vector_of(where, ROWBIN_INT32, ROWS + 1, half_rows);
        tensor *columns = vector_of(where, ROWBIN_INT32, ENTRIES, low_columns);
        tensor *values = vector_of(where, ROWBIN_FLOAT32, ENTRIES, noise);
        const rowbin_features x = {sizeof x,        0,       &values->array, &row_ptr->array,
                                   &columns->array, FEATURES};
        race(attempt, &x, columns, high_columns);
        race(attempt, &x, columns, stray_column);
        race(attempt, &x, row_ptr, one_long_row);
        race(attempt, &x, row_ptr, stray_row);
        race(attempt, &x, row_ptr, falling_row);
    }
}

Test(ingest_rewritten, dense_fit) { race_dense(try_fit, ROWS); }

Test(ingest_rewritten, csr_fit) { race_csr(try_fit); }

Test(ingest_rewritten, sampled_csr_fit) {
    fit_options.sample_rows = ROWS - 10;
    race_csr(try_fit);
}

Test(ingest_rewritten, dense_transform) {
    given_binner = even_binner(FEATURES, 4);
    transform_options.layout = SPARSE;
    race_dense(try_transform, 20000); // so many that the values to store are estimated
}

Test(ingest_rewritten, csr_transform) {
    given_binner = random_binner(FEATURES, 20, 1); // with features that absent entries fill
    for (transform_options.layout = SPARSE; transform_options.layout <= DENSE;
         transform_options.layout++) {
        race_csr(try_transform);
    }
}

// ---- Import -------------------------------------------------------------------------------------

static rowbin_status try_import(const void *arrays) {
    rowbin_bins *bins;
    return checked_bins(api->bins_import(context, arrays, NULL, &bins, &error), &bins);
}

static double stray_omitted(int64_t i) { return i == ROWS / 2 ? -1000 : -1; }
static double stray_first(int64_t i) { return i == 0 ? -1000 : (double)i; }

Test(ingest_rewritten, import) {
    for (place where = ON_HOST; where <= last_place(); where++) {
        tensor *values = vector_of(where, ROWBIN_INT32, ENTRIES, low_columns);
        tensor *row_ptr = vector_of(where, ROWBIN_INT32, ROWS + 1, half_rows);
        tensor *offsets = vector_of(where, ROWBIN_INT32, ROWS, counting);
        tensor *omitted = vector_of(where, ROWBIN_INT32, ROWS - 1, minus_one);
        const rowbin_row_wise_arrays arrays = {
            sizeof arrays, .values = &values->array, .row_ptr = &row_ptr->array,
            .feature_offsets = &offsets->array, .omitted_bins = &omitted->array};
        race(try_import, &arrays, values, stray_column);
        race(try_import, &arrays, row_ptr, stray_row);
        race(try_import, &arrays, offsets, stray_first);
        race(try_import, &arrays, omitted, stray_omitted);
    }
}

// ---- Lists in host memory -----------------------------------------------------------------------

static rowbin_status try_edges(const void *edges) {
    rowbin_binner *binner;
    return checked_binner(api->binner_from_edges(edges, &binner, &error), &binner);
}

static double infinite(int64_t i) { return INFINITY; }
static double letter(int64_t i) { return 'a'; }
static double stray_byte(int64_t i) { return i == ROWS / 2 ? 0xff : 'a'; }
static double stray_count(int64_t i) { return i == ROWS / 2 ? 1 << 30 : (double)i; }

Test(ingest_rewritten, edges) {
    tensor *offsets = vector_of(ON_HOST, ROWBIN_INT64, ROWS + 1, counting);
    tensor *bounds = vector_of(ON_HOST, ROWBIN_FLOAT64, ROWS, infinite);
    tensor *has_missing = vector_of(ON_HOST, ROWBIN_UINT8, ROWS, zero);
    const rowbin_edges edges = {sizeof edges, .features = ROWS, .offsets = element(offsets, 0),
                                .edges = element(bounds, 0),
                                .has_missing = element(has_missing, 0)};
    race(try_edges, &edges, offsets, stray_count);
    race(try_edges, &edges, bounds, one);
    race(try_edges, &edges, bounds, noise);
    race(try_edges, &edges, has_missing, one);
}

Test(ingest_rewritten, names_and_categorical_features) {
    tensor *offsets = vector_of(ON_HOST, ROWBIN_INT64, ROWS + 1, counting);
    tensor *bytes = vector_of(ON_HOST, ROWBIN_UINT8, ROWS, letter);
    tensor *listed = vector_of(ON_HOST, ROWBIN_INT32, ENTRIES, low_columns);
    const rowbin_names names = {sizeof names,
                                .classes = {ROWS, element(offsets, 0), element(bytes, 0)}};
    fit_options.names = &names;
    fit_options.categorical = element(listed, 0);
    fit_options.categorical_count = ENTRIES;
    const rowbin_features x = {
        sizeof x, .values = sent(
                      following(compact_tensor(ON_HOST, ROWBIN_FLOAT32, SHAPE(2, FEATURES)), one))};
    race(try_fit, &x, offsets, stray_count);
    race(try_fit, &x, bytes, stray_byte);
    race(try_fit, &x, listed, stray_column);
    fit_options.names = NULL;
}

enum { STATE_ARRAYS = 6 };

static rowbin_status try_binner_state(const void *arrays) {
    rowbin_binner *binner;
    return checked_binner(api->binner_from_state(arrays, STATE_ARRAYS, &binner, &error), &binner);
}

static double pairs(int64_t i) { return 2 * (double)i; }
static double late_start(int64_t i) { return i == 0 ? 1 : pairs(i); }

Test(ingest_rewritten, binner_state) {
    tensor *offsets = vector_of(ON_HOST, ROWBIN_INT32, ROWS + 1, pairs);
    const rowbin_named_array arrays[STATE_ARRAYS] = {
        {"binner_version", *VECTOR(ON_HOST, ROWBIN_INT64, 1)},
        {"binner_absent_is_missing", *VECTOR(ON_HOST, ROWBIN_INT64, 0)},
        {"binner_feature_offsets", offsets->array},
        {"binner_edges", vector_of(ON_HOST, ROWBIN_FLOAT64, 2 * ROWS, infinite)->array},
        {"binner_is_categorical", vector_of(ON_HOST, ROWBIN_UINT8, ROWS, zero)->array},
        {"binner_omitted_bins", vector_of(ON_HOST, ROWBIN_INT32, ROWS, zero)->array}};
    race(try_binner_state, arrays, offsets, late_start);
}
