// The binner as an object: given edges, names, and state.
#include <math.h>

#include "tests/c/support/fit.h"
#include "tests/c/support/random.h"

SUITE(binner);

static const int64_t FIRST_CATEGORY[] = {0, 0, 3};
static const int64_t COLUMN_OFFSETS[] = {0, 4, 10}, CATEGORY_OFFSETS[] = {0, 3, 3, 7};
static const int64_t CLASS_OFFSETS[] = {0, 2, 5};
static const rowbin_names NAMES = {.size = sizeof NAMES,
                                   .columns = {2, COLUMN_OFFSETS, "masscaf\xc3\xa9s"},
                                   .categories = {3, CATEGORY_OFFSETS, "red\xf0\x9f\x90\xa7"},
                                   .first_category = FIRST_CATEGORY,
                                   .classes = {2, CLASS_OFFSETS, "noyes"}};

static rowbin_status try_edges(rowbin_edges edges, rowbin_binner_info *info) {
    rowbin_binner *binner;
    edges.size = sizeof edges;
    rowbin_status status = api->binner_from_edges(&edges, &binner, &error);
    if (status == ROWBIN_OK) {
        *info = kept_binner(binner);
    }
    return status;
}

#define ONE_FEATURE(...)                                                                           \
    (rowbin_edges) {                                                                               \
        .features = 1, .offsets = (int64_t[]){0, COUNT(((double[]){__VA_ARGS__}))},                \
        .edges = (double[]) {                                                                      \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

Test(binner, given_edges_are_completed_and_omit_the_bin_of_an_absent_entry) {
    rowbin_binner_info binner;
    rowbin_edges edges = {.features = 3,
                          .offsets = (int64_t[]){0, 3, 3, 6},
                          .edges = (double[]){-INFINITY, -1, 0, 2, INFINITY, INFINITY},
                          .has_missing = (uint8_t[]){0, 0, 9}};
    OK(try_edges(edges, &binner));
    CHECK_BINS(binner, 0, -1, 2, -INFINITY, -1, 0, INFINITY);
    CHECK_BINS(binner, 1, -1, 0, INFINITY);
    CHECK_BINS(binner, 2, 3, 0, 2, INFINITY, INFINITY, NAN);
    CHECK(binner.flags == 0 && binner.names->columns.count == 0 && !binner.names->first_category);

    edges.flags = ROWBIN_ABSENT_IS_MISSING;
    OK(try_edges(edges, &binner));
    CHECK_BINS(binner, 0, 4, 4, -INFINITY, -1, 0, INFINITY, NAN);
    CHECK_BINS(binner, 1, 1, 1, INFINITY, NAN);
    CHECK(binner.flags == ROWBIN_ABSENT_IS_MISSING);
}

Test(binner, bad_edges_are_refused) {
    rowbin_binner_info binner;
    REFUSED(try_edges(ONE_FEATURE(1, 3, 2.5), &binner), ROWBIN_BAD_ARGUMENT,
            "edge 2 of feature 0 is 2.5 after 3");
    REFUSED(try_edges(ONE_FEATURE(-0.0, 0), &binner), ROWBIN_BAD_ARGUMENT, "must rise");
    REFUSED(try_edges(ONE_FEATURE(1, NAN), &binner), ROWBIN_BAD_ARGUMENT, "edge 1", "NaN");

    rowbin_edges edges = {.edges = test_numbers(ROWBIN_MAX_BINS)};
    REFUSED(try_edges(edges, &binner), ROWBIN_BAD_ARGUMENT, "features is 0");
    edges.features = ROWBIN_MAX_FEATURES + 1;
    REFUSED(try_edges(edges, &binner), ROWBIN_OVER_LIMIT, "134217729 features");
    edges.features = 2;
    REFUSED(try_edges(edges, &binner), ROWBIN_BAD_ARGUMENT, "offsets is NULL");
    edges.offsets = (int64_t[]){0, 2, 1};
    REFUSED(try_edges(edges, &binner), ROWBIN_BAD_ARGUMENT, "offsets[1] is 2");
    edges.offsets = (int64_t[]){0, 0, 1LL << 31};
    REFUSED(try_edges(edges, &binner), ROWBIN_OVER_LIMIT, "2147483648 slots");
    edges.offsets = (int64_t[]){0, 0, ROWBIN_MAX_BINS};
    REFUSED(try_edges(edges, &binner), ROWBIN_OVER_LIMIT, "feature 1 has 65537 bins");
}

// A numeric feature with a missing bin, and a categorical one.
static rowbin_status fit_with_names(const rowbin_names *names, rowbin_binner **binner) {
    rowbin_features x = {.size = sizeof x,
                         .values = filled(compact_tensor(ON_HOST, ROWBIN_FLOAT64, SHAPE(3, 2)),
                                          (double[]){-1, 2, NAN, 2, 4, 0})};
    rowbin_fit_options options = {.size = sizeof options,
                                  .flags = ROWBIN_ABSENT_IS_MISSING,
                                  .categorical = (int32_t[]){1},
                                  .categorical_count = 1,
                                  .names = names};
    return api->binner_fit(context, &x, &options, NULL, binner, &error);
}

Test(binner, bad_names_are_refused) {
    rowbin_binner *binner;
    rowbin_names names = NAMES;
    names.columns.count = 1;
    REFUSED(fit_with_names(&names, &binner), ROWBIN_BAD_ARGUMENT, "1 column names for 2 features");
    names = NAMES;
    names.first_category = NULL;
    REFUSED(fit_with_names(&names, &binner), ROWBIN_BAD_ARGUMENT, "no first_category");
    names.first_category = (int64_t[]){0, 0, 4};
    REFUSED(fit_with_names(&names, &binner), ROWBIN_BAD_ARGUMENT, "first_category[2] is 4");
    names.first_category = (int64_t[]){0, 1, 3};
    REFUSED(fit_with_names(&names, &binner), ROWBIN_BAD_ARGUMENT,
            "feature 1 has category 2, but only 2 category names");
    names = NAMES;
    names.classes.offsets = (int64_t[]){0, 6, 5};
    REFUSED(fit_with_names(&names, &binner), ROWBIN_BAD_ARGUMENT, "class_name_offsets[1] is 6");

    // Cut short, a stray continuation, overlong, a surrogate, past U+10FFFF, and no lead byte.
    const char *texts[] = {"a\xc3\xa9xy",    "a\x80xyz",           "\xc0\x80xyz",
                           "no\xed\xa0\x80", "no\xf4\x90\x80\x80", "no\xffxy"};
    for (int i = 0; i < COUNT(texts); i++) {
        names.classes = (rowbin_strings){2, (int64_t[]){0, 2, (int64_t)strlen(texts[i])}, texts[i]};
        REFUSED(fit_with_names(&names, &binner), ROWBIN_BAD_ARGUMENT, "class name", "not UTF-8");
    }
}

typedef struct saved {
    int64_t count;
    rowbin_named_array arrays[16];
    tensor *tensors[16];
} saved;

// Copies with random strides, taken after the binner is gone.
static saved saved_binner(void) {
    rowbin_binner *binner;
    rowbin_state *state;
    OK(fit_with_names(&NAMES, &binner));
    OK(api->binner_get_state(binner, &state, &error));
    api->binner_destroy(binner);
    saved copy = {.count = state->count};
    for (int64_t i = 0; i < state->count; i++) {
        const tensor *from = copy_of(&state->arrays[i].array);
        tensor *to = scattered_tensor(ON_HOST, from->array.dtype, from->array.ndim, from->shape);
        for (int64_t k = 0; k < to->count; k++) {
            set(to, k, get(from, k));
        }
        copy.tensors[i] = to;
        copy.arrays[i] = (rowbin_named_array){formatted("%s", state->arrays[i].name), to->array};
    }
    state->release(state);
    return copy;
}

static int64_t index_of(const saved *state, const char *name) {
    for (int64_t i = 0; i < state->count; i++) {
        if (strcmp(state->arrays[i].name, name) == 0) {
            return i;
        }
    }
    fail_test(__FILE__, __LINE__, "found", " %s", name);
}

static rowbin_status restore(const saved *state, rowbin_binner **binner) {
    return api->binner_from_state(state->arrays, state->count, binner, &error);
}

static void check_same_strings(rowbin_strings got, rowbin_strings wanted) {
    CHECK(got.count == wanted.count);
    CHECK(memcmp(got.offsets, wanted.offsets, (got.count + 1) * sizeof(int64_t)) == 0);
    CHECK(memcmp(got.bytes, wanted.bytes, got.offsets[got.count]) == 0);
}

Test(binner, state_has_the_documented_arrays_and_restores_bins_and_names) {
    const double z = 1e-35f;
    saved state = saved_binner();
    CHECK(state.count == 13);
    CHECK_ELEMENTS(state.tensors[index_of(&state, "binner_version")], 1);
    CHECK_ELEMENTS(state.tensors[index_of(&state, "binner_absent_is_missing")], 1);
    CHECK_ELEMENTS(state.tensors[index_of(&state, "binner_feature_offsets")], 0, 4, 7);
    CHECK_ELEMENTS(state.tensors[index_of(&state, "binner_edges")], -z, z, INFINITY, NAN, -1, 2, 0);
    CHECK_ELEMENTS(state.tensors[index_of(&state, "binner_is_categorical")], 0, 1);
    CHECK_ELEMENTS(state.tensors[index_of(&state, "binner_omitted_bins")], 3, 0);
    CHECK_ELEMENTS(state.tensors[index_of(&state, "binner_column_name_offsets")], 0, 4, 10);
    CHECK_ELEMENTS(state.tensors[index_of(&state, "binner_class_names")], 'n', 'o', 'y', 'e', 's');
    CHECK_ELEMENTS(state.tensors[index_of(&state, "binner_first_category")], 0, 0, 3);

    rowbin_binner *original, *restored;
    state.arrays[state.count++] = (rowbin_named_array){.name = "label"};
    OK(fit_with_names(&NAMES, &original));
    OK(restore(&state, &restored));
    rowbin_binner_info binner = kept_binner(restored);
    check_same_binner(binner, kept_binner(original));
    check_same_strings(binner.names->columns, NAMES.columns);
    check_same_strings(binner.names->categories, NAMES.categories);
    check_same_strings(binner.names->classes, NAMES.classes);
    CHECK(memcmp(binner.names->first_category, FIRST_CATEGORY, sizeof FIRST_CATEGORY) == 0);
}

Test(binner, a_state_with_a_wrong_value_is_refused) {
    static const struct {
        const char *array;
        int64_t at;
        double value;
        const char *message;
    } CASES[] = {
        {"binner_absent_is_missing", 0, 2, "binner_absent_is_missing is 2"},
        {"binner_feature_offsets", 0, 1, "binner_feature_offsets[0] is 1"},
        {"binner_feature_offsets", 1, 0, "feature 0 has no bins"},
        {"binner_feature_offsets", 2, 8, "must run from 0 to 7"},
        {"binner_edges", 0, NAN, "edge 0 of feature 0 is NaN"},
        {"binner_edges", 1, -5, "edge 1 of feature 0 is -5"},
        {"binner_edges", 2, 9, "last edge of feature 0 is 9"},
        {"binner_edges", 4, 1, "bin 0 of feature 1 has category 1"},
        {"binner_edges", 5, 0.5, "bin 1 of feature 1 has category 0.5"},
        {"binner_edges", 5, 0x1p31, "bin 1 of feature 1 has category 2147483648"},
        {"binner_edges", 5, 0, "feature 1 has category 0 twice"},
        {"binner_edges", 5, 3, "only 3 category names"},
        {"binner_is_categorical", 1, 2, "binner_is_categorical[1] is 2"},
        {"binner_omitted_bins", 0, -1, "binner_omitted_bins[0] is -1"},
        {"binner_omitted_bins", 1, 3, "binner_omitted_bins[1] is 3"},
        {"binner_category_name_offsets", 3, 8, "binner_category_name_offsets[3] is 8"},
        {"binner_category_names", 4, 'a', "category name 2 is not UTF-8"},
        {"binner_first_category", 1, -1, "first_category[1] is -1"},
    };
    rowbin_binner *binner;
    for (int i = 0; i < COUNT(CASES); i++) {
        saved state = saved_binner();
        set(state.tensors[index_of(&state, CASES[i].array)], CASES[i].at, CASES[i].value);
        REFUSED(restore(&state, &binner), ROWBIN_BAD_ARGUMENT, CASES[i].message);
    }
    saved state = saved_binner();
    set(state.tensors[index_of(&state, "binner_version")], 0, 2);
    REFUSED(restore(&state, &binner), ROWBIN_UNSUPPORTED, "binner_version is 2", "upgrade");
}

Test(binner, a_state_with_an_array_missing_or_misshapen_is_refused_before_it_is_copied) {
    const saved whole = saved_binner();
    rowbin_binner *binner;
    for (int64_t i = 0; i < whole.count; i++) {
        const char *name = whole.arrays[i].name;
        saved state = whole;
        state.arrays[i].name = "other";
        REFUSED(restore(&state, &binner), ROWBIN_BAD_ARGUMENT, name + strlen("binner_"));

        state = whole;
        rowbin_array *array = &state.arrays[i].array;
        array->dtype = (rowbin_dtype){ROWBIN_CODE_BOOL, 8, 1};
        REFUSED(restore(&state, &binner), ROWBIN_BAD_TYPE, name);

        state = whole;
        array->ndim = 1;
        array->shape = (int64_t[]){1LL << 50};
        array->strides = (int64_t[]){0};
        rowbin_status status = restore(&state, &binner);
        CHECK(status == ROWBIN_BAD_ARGUMENT || status == ROWBIN_OVER_LIMIT, "%s", error.message);
    }
    saved state = whole;
    rowbin_array *edges = &state.arrays[index_of(&state, "binner_edges")].array;
    edges->shape = (int64_t[]){INT32_MAX};
    edges->strides = (int64_t[]){0};
    set(state.tensors[index_of(&state, "binner_feature_offsets")], 2, INT32_MAX);
    REFUSED(restore(&state, &binner), ROWBIN_OVER_LIMIT, "feature 1 has 2147483643 bins");
}
