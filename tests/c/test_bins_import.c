// Import, borrow, export, state and take: bins that need no binner.
#include <math.h>
#include <string.h>

#include "tests/c/support/random.h"
#include "tests/c/support/row_wise.h"

SUITE(bins_import);

static rowbin_bins *bins;

static rowbin_status import(rowbin_row_wise_arrays arrays) {
    arrays.size = sizeof arrays;
    bins = NULL;
    return made_bins(api->bins_import(context, &arrays, NULL, &bins, &error), &bins);
}

static rowbin_status take(const rowbin_bins *from, const rowbin_array *rows) {
    bins = NULL;
    return made_bins(api->bins_take(from, rows, NULL, &bins, &error), &bins);
}

// At most 127 slots, so that every integer dtype holds them. Sparse features may have no bins.
static plain_rows random_rows(int64_t rows, int64_t features, bool is_sparse) {
    plain_rows plain = {.rows = rows,
                        .features = features,
                        .feature_offsets = test_numbers(features + 1),
                        .omitted_bins = test_numbers(features),
                        .values = test_numbers(rows * features),
                        .row_ptr = is_sparse ? test_numbers(rows + 1) : NULL};
    double *offsets = plain.feature_offsets;
    offsets[0] = random_between(0, 3);
    for (int64_t f = 0; f < features; f++) {
        int64_t count = random_between(!is_sparse, 124 / features);
        offsets[f + 1] = offsets[f] + count;
        plain.omitted_bins[f] = random_between(-1, count - 1);
    }
    for (int64_t row = 0; row < rows; row++) {
        double density = random_unit() * 2 - 0.5;
        for (int64_t f = 0; f < features; f++) {
            double bin = floor(random_unit() * (offsets[f + 1] - offsets[f]));
            if (!is_sparse) {
                plain.values[plain.value_count++] = bin;
            } else if (offsets[f + 1] > offsets[f] && bin != plain.omitted_bins[f] &&
                       random_unit() < density) {
                plain.values[plain.value_count++] = offsets[f] + bin;
            }
        }
        if (is_sparse) {
            plain.row_ptr[row + 1] = plain.value_count;
        }
    }
    return plain;
}

static const rowbin_array *scattered(int bits, bool is_signed, int rank, const int64_t *shape,
                                     const double *values) {
    rowbin_dtype dtype = {is_signed ? ROWBIN_CODE_INT : ROWBIN_CODE_UINT, bits, 1};
    return filled(scattered_tensor((place)random_between(0, 1), dtype, rank, shape), values);
}

static rowbin_row_wise_arrays arrays_of(const plain_rows *plain, int value_bits, int row_ptr_bits) {
    const int64_t features = plain->features;
    const bool sign = random_between(0, 1);
    rowbin_row_wise_arrays arrays = {
        .feature_offsets =
            scattered(8 << random_between(0, 3), sign, SHAPE(features + 1), plain->feature_offsets),
        .omitted_bins =
            scattered(8 << random_between(0, 3), true, SHAPE(features), plain->omitted_bins)};
    if (plain->row_ptr) {
        arrays.values = scattered(value_bits, sign, SHAPE(plain->value_count), plain->values);
        arrays.row_ptr = scattered(row_ptr_bits, sign, SHAPE(plain->rows + 1), plain->row_ptr);
    } else {
        arrays.values = scattered(value_bits, sign, SHAPE(plain->rows, features), plain->values);
    }
    return arrays;
}

// Calls `check` with `bins` imported in each of the nine width pairs and the two dense widths.
static void in_every_width(void (*check)(const plain_rows *, int value_bits, int row_ptr_bits)) {
    static const int64_t ROWS[] = {0, 1, 5, 300, 900}, FEATURES[] = {0, 1, 4, 16, 31};
    for (int64_t round = 0; round < effort(8, 1); round++) {
        for (int value_bits = 8; value_bits <= 32; value_bits *= 2) {
            for (int bits = value_bits == 32 ? 16 : 0; bits <= 64; bits = bits ? 2 * bits : 16) {
                plain_rows plain = round == 0
                                       ? random_rows(200, 8, bits)
                                       : random_rows(RANDOM_OF(ROWS), RANDOM_OF(FEATURES), bits);
                OK(import(arrays_of(&plain, value_bits, bits)));
                check(&plain, value_bits, bits);
                forget_all();
            }
        }
    }
}

// ---- Import -------------------------------------------------------------------------------------

static void check_imported(const plain_rows *plain, int value_bits, int row_ptr_bits) {
    check_row_wise(bins, plain, value_bits, row_ptr_bits);
}

Test(bins_import, keeps_contents_and_widths) { in_every_width(check_imported); }

Test(bins_import, narrows_a_width_that_the_layout_lacks) {
    plain_rows sparse = random_rows(10, 5, true), dense = random_rows(10, 5, false);
    OK(import(arrays_of(&sparse, 64, 8)));
    check_row_wise(bins, &sparse, 8, 16);
    OK(import(arrays_of(&dense, 32, 0)));
    check_row_wise(bins, &dense, 8, 0);
}

// What LightGBM holds for the rows (0, -1), (1, 0), (2, 0) and (0, 3).
static rowbin_row_wise_arrays lightgbm_example(place where) {
    return (rowbin_row_wise_arrays){.size = sizeof(rowbin_row_wise_arrays),
                                    .values = VECTOR(where, ROWBIN_UINT8, 3, 1, 2, 5),
                                    .row_ptr = VECTOR(where, ROWBIN_UINT16, 0, 1, 2, 3, 4),
                                    .feature_offsets = VECTOR(where, ROWBIN_INT32, 1, 3, 6),
                                    .omitted_bins = VECTOR(where, ROWBIN_INT32, -1, 1),
                                    .slots = 6,
                                    .max_bins = 3};
}

Test(bins_import, omits_nothing_by_default) {
    rowbin_row_wise_arrays arrays = lightgbm_example(ON_HOST);
    arrays.omitted_bins = NULL;
    OK(import(arrays));
    CHECK_ELEMENTS(copy_of(&row_wise_data_of(bins).omitted_bins->array), -1, -1);
}

#define REFUSED_WITH(field, array, status, ...)                                                    \
    do {                                                                                           \
        rowbin_row_wise_arrays changed = good;                                                     \
        changed.field = array;                                                                     \
        REFUSED(attempt(changed), status, __VA_ARGS__);                                            \
    } while (0)

#define INTEGERS(...) VECTOR(where, ROWBIN_INT64, __VA_ARGS__)

Test(bins_import, refuses_bad_sparse_rows) {
    rowbin_status (*attempt)(rowbin_row_wise_arrays) = import;
    const rowbin_status bad = ROWBIN_BAD_ARGUMENT;
    for (place where = ON_HOST; where <= IN_CONTEXT; where++) {
        rowbin_row_wise_arrays good = lightgbm_example(where);
        good.row_ptr = INTEGERS(0, 1, 1, 3, 4);
        good.values = INTEGERS(5, 1, 3, 2);
        OK(import(good));
        REFUSED_WITH(values, INTEGERS(5, 0, 3, 9), bad, "values[1], in row 2, is 0", "at least 1");
        REFUSED_WITH(values, INTEGERS(5, 1, 3, 6), bad, "values[3], in row 3, is 6", "below 6");
        REFUSED_WITH(values, INTEGERS(5, 1, 259, 2), bad, "values[2], in row 2, is 259");
        REFUSED_WITH(values, INTEGERS(-1, 1, 3, 2), bad, "values[0], in row 0, is -1");
        REFUSED_WITH(values, INTEGERS(5, 1, 4, 9), bad, "values[2]", "omitted bin of feature 1");
        REFUSED_WITH(values, INTEGERS(5, 1, 2, 2), bad, "values[2]", "feature 0 twice");
        REFUSED_WITH(values, INTEGERS(5, 3, 3, 2), bad, "values[2]", "feature 1 twice");
        REFUSED_WITH(values, INTEGERS(5, 3, 1, 2), bad, "is 1 after 3", "ascending");
        REFUSED_WITH(values, VECTOR(where, ROWBIN_FLOAT32, 5, 1, 3, 2), ROWBIN_BAD_TYPE, "values");
        REFUSED_WITH(values, NULL, bad, "values is NULL");
        REFUSED_WITH(row_ptr, INTEGERS(1, 4), bad, "row_ptr[0] is 1");
        REFUSED_WITH(row_ptr, INTEGERS(0, 3), bad, "row_ptr[1] is 3");
        REFUSED_WITH(row_ptr, INTEGERS(0, 3, 2, 4), bad, "row_ptr[2] is 2 after 3");
        REFUSED_WITH(row_ptr, sent(compact_tensor(where, ROWBIN_INT32, SHAPE(0))), bad, "empty");
        REFUSED_WITH(row_ptr, NULL, bad, "values", "rank 2");
        REFUSED_WITH(feature_offsets, INTEGERS(1, 7, 6), bad, "feature_offsets[2] is 6 after 7");
        REFUSED_WITH(feature_offsets, INTEGERS(-1, 3, 6), bad, "feature_offsets[0] is -1");
        REFUSED_WITH(feature_offsets, INTEGERS(1, 3, 0x1p31), ROWBIN_OVER_LIMIT,
                     "2147483648 slots");
        REFUSED_WITH(feature_offsets, INTEGERS(1, 3, 65540), ROWBIN_OVER_LIMIT, "65537 bins");
        REFUSED_WITH(omitted_bins, INTEGERS(2, 1), bad, "omitted_bins[0] is 2", "2 bins");
        REFUSED_WITH(omitted_bins, INTEGERS(0, -2), bad, "omitted_bins[1] is -2");
        REFUSED_WITH(omitted_bins, INTEGERS(0), bad, "omitted_bins has shape [1]");
        REFUSED_WITH(flags, 1, bad, "flags");
        good.omitted_bins = NULL;
        REFUSED_WITH(feature_offsets, INTEGERS(0), bad, "values[0], in row 0, is 5");
    }
}

Test(bins_import, refuses_bad_dense_rows) {
    for (place where = ON_HOST; where <= IN_CONTEXT; where++) {
        tensor *values = scattered_tensor(where, ROWBIN_INT32, SHAPE(2, 2));
        rowbin_row_wise_arrays arrays = {.values = filled(values, (double[]){1, 2, 2, 256}),
                                         .feature_offsets = INTEGERS(0, 2, 5)};
        REFUSED(import(arrays), ROWBIN_BAD_ARGUMENT, "values[1, 0] is 2", "feature 0 has 2 bins");
        filled(values, (double[]){1, 2, 0, 256});
        REFUSED(import(arrays), ROWBIN_BAD_ARGUMENT, "values[1, 1] is 256");
        arrays.feature_offsets = INTEGERS(0, 2);
        REFUSED(import(arrays), ROWBIN_BAD_ARGUMENT, "must have shape [2, 1]");
    }
}

// ---- Exports and state --------------------------------------------------------------------------

Test(bins_import, exports_outlive_their_bins_and_context) {
    rowbin_context *own;
    rowbin_row_wise_arrays arrays = lightgbm_example(ON_HOST);
    rowbin_state *state;
    OK(api->context_create(NULL, &own, &error));
    OK(api->bins_import(own, &arrays, NULL, &bins, &error));
    api->context_destroy(own);
    rowbin_row_wise_data data = row_wise_data_of(bins);
    OK(api->bins_get_state(bins, &state, &error));
    api->bins_destroy(bins);
    CHECK_ELEMENTS(copy_of(&data.values->array), 3, 1, 2, 5);
    CHECK_ELEMENTS(copy_of(&data.row_ptr->array), 0, 1, 2, 3, 4);
    CHECK_ELEMENTS(copy_of(&data.feature_offsets->array), 1, 3, 6);
    CHECK_ELEMENTS(copy_of(&data.omitted_bins->array), -1, 1);
    CHECK(state->arrays[1].array.data == data.values->array.data, "Neither is a copy");
    state->release(state);
}

Test(bins_import, fills_a_short_struct_up_to_its_size) {
    OK(import(lightgbm_example(ON_HOST)));
    rowbin_row_wise_data data = {.size = offsetof(rowbin_row_wise_data, row_ptr)};
    OK(api->bins_get_row_wise_data(bins, &data, &error));
    CHECK_ELEMENTS(copy_of(kept(data.values)), 3, 1, 2, 5);
    CHECK(!data.row_ptr && !data.omitted_bins);
    REFUSED(api->bins_get_row_wise_data(bins, NULL, &error), ROWBIN_BAD_ARGUMENT, "data is NULL");
}

static void check_state(const plain_rows *plain, int value_bits, int row_ptr_bits) {
    rowbin_state *state;
    rowbin_bins *again;
    OK(api->bins_get_state(bins, &state, &error));
    CHECK(state->count == (plain->row_ptr ? 5 : 4));
    OK(api->bins_from_state(context, state->arrays, state->count, NULL, &again, &error));
    state->release(state);
    check_row_wise(again, plain, value_bits, row_ptr_bits);
    api->bins_destroy(again);
}

Test(bins_import, state_gives_the_same_bins) { in_every_width(check_state); }

Test(bins_import, state_is_found_by_name_and_checked) {
    const rowbin_row_wise_arrays good = lightgbm_example(ON_HOST);
    rowbin_named_array state[] = {{"label", *good.values},
                                  {"omitted_bins", *good.omitted_bins},
                                  {"feature_offsets", *good.feature_offsets},
                                  {"row_ptr", *good.row_ptr},
                                  {"bins_version", *VECTOR(ON_HOST, ROWBIN_INT64, 1)},
                                  {"values", *good.values}};
    OK(api->bins_from_state(context, state, 6, NULL, &bins, &error));
    api->bins_destroy(bins);
    REFUSED(api->bins_from_state(context, state, 5, NULL, &bins, &error), ROWBIN_BAD_ARGUMENT,
            "no array named values");
    state[5].array = *VECTOR(ON_HOST, ROWBIN_UINT8, 3, 1, 2, 6);
    REFUSED(api->bins_from_state(context, state, 6, NULL, &bins, &error), ROWBIN_BAD_ARGUMENT,
            "values[3]");
    state[4].array = *VECTOR(ON_HOST, ROWBIN_INT64, 2);
    REFUSED(api->bins_from_state(context, state, 6, NULL, &bins, &error), ROWBIN_UNSUPPORTED,
            "bins_version is 2");
}

// ---- Borrow -------------------------------------------------------------------------------------

static rowbin_status borrow(rowbin_row_wise_arrays arrays) {
    bins = NULL;
    return made_bins(api->bins_borrow(context, &arrays, &bins, &error), &bins);
}

Test(bins_import, borrowed_bins_serve_compute_calls_only) {
    rowbin_row_wise_data data = {.size = sizeof data};
    rowbin_state *state;
    OK(borrow(lightgbm_example(IN_CONTEXT)));
    REFUSED(api->bins_get_row_wise_data(bins, &data, &error), ROWBIN_WRONG_STATE, "borrowed");
    REFUSED(api->bins_get_state(bins, &state, &error), ROWBIN_WRONG_STATE, "borrowed");
    REFUSED(take(bins, VECTOR(ON_HOST, ROWBIN_INT32, 0)), ROWBIN_WRONG_STATE, "borrowed");
}

Test(bins_import, borrow_takes_unsigned_offsets_and_omits_nothing_by_default) {
    rowbin_row_wise_arrays arrays = lightgbm_example(IN_CONTEXT);
    arrays.feature_offsets = VECTOR(IN_CONTEXT, ROWBIN_UINT32, 1, 3, 6);
    arrays.omitted_bins = NULL;
    OK(borrow(arrays));
    tensor *dense = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(4, 2));
    OK(api->bins_to_dense(bins, sent(dense), NULL, &error));
    CHECK_ELEMENTS(fetched(dense), -1, 0, 0, -1, 1, -1, -1, 2);
    tensor *sums = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(1, 6, 1));
    const rowbin_histogram_args args = {.size = sizeof args,
                                        .values = VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 1, 2, 4, 8),
                                        .out = sent(sums)};
    OK(api->bins_histogram(bins, &args, NULL, &error));
    CHECK_ELEMENTS(fetched(sums), 0, 2, 4, 1, 0, 8);
}

Test(bins_import, bins_borrowed_without_data_tell_scratch_sizes) {
    rowbin_row_wise_arrays arrays = lightgbm_example(IN_CONTEXT);
    rowbin_histogram_args args = {
        .size = sizeof args,
        .values = VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 1, 2, 3, 4),
        .out = sent(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(1, 6, 1)))};
    uint64_t with_data, without;
    OK(borrow(arrays));
    OK(api->bins_histogram_scratch_bytes(bins, &args, &with_data, &error));

    const rowbin_array **given[] = {&arrays.values, &arrays.row_ptr, &arrays.feature_offsets,
                                    &arrays.omitted_bins};
    rowbin_array traced[4];
    for (int64_t i = 0; i < COUNT(given); i++) {
        traced[i] = **given[i];
        traced[i].data = NULL;
        *given[i] = &traced[i];
    }
    OK(borrow(arrays));
    OK(api->bins_histogram_scratch_bytes(bins, &args, &without, &error));
    CHECK(without == with_data);
    REFUSED(api->bins_histogram(bins, &args, NULL, &error), ROWBIN_WRONG_STATE, "NULL data");
}

Test(bins_import, borrow_refuses_what_kernels_cannot_read) {
    rowbin_status (*attempt)(rowbin_row_wise_arrays) = borrow;
    const place where = IN_CONTEXT;
    const rowbin_row_wise_arrays good = lightgbm_example(where);
    tensor *spaced = strided_tensor(where, ROWBIN_UINT8, SHAPE(4), (int64_t[]){2}, 0);
    REFUSED_WITH(values, sent(spaced), ROWBIN_BAD_ARGUMENT, "values is not compact");
    REFUSED_WITH(values, INTEGERS(3, 1, 2, 5), ROWBIN_BAD_TYPE, "values is int64");
    REFUSED_WITH(row_ptr, VECTOR(where, ROWBIN_UINT8, 0, 4), ROWBIN_BAD_TYPE, "row_ptr is uint8");
    REFUSED_WITH(feature_offsets, INTEGERS(1, 3, 6), ROWBIN_BAD_TYPE, "must be int32 or uint32");
    REFUSED_WITH(omitted_bins, INTEGERS(-1, 1), ROWBIN_BAD_TYPE, "omitted_bins is int64");
    REFUSED_WITH(slots, -1, ROWBIN_BAD_ARGUMENT, "slots is -1");
    REFUSED_WITH(max_bins, 65537, ROWBIN_OVER_LIMIT, "65537");
    if (on_gpu()) {
        REFUSED(borrow(lightgbm_example(ON_HOST)), ROWBIN_WRONG_DEVICE, "host memory");
    }
}

// ---- Take ---------------------------------------------------------------------------------------

static plain_rows plain_take(const plain_rows *from, int64_t count, const double *rows) {
    plain_rows taken = *from;
    taken.rows = count;
    taken.value_count = 0;
    taken.values = test_numbers(count * from->features);
    taken.row_ptr = from->row_ptr ? test_numbers(count + 1) : NULL;
    for (int64_t i = 0; i < count; i++) {
        int64_t row = (int64_t)rows[i];
        int64_t begin = from->row_ptr ? (int64_t)from->row_ptr[row] : row * from->features;
        int64_t end = from->row_ptr ? (int64_t)from->row_ptr[row + 1] : begin + from->features;
        memcpy(taken.values + taken.value_count, from->values + begin,
               (end - begin) * sizeof(double));
        taken.value_count += end - begin;
        if (from->row_ptr) {
            taken.row_ptr[i + 1] = taken.value_count;
        }
    }
    return taken;
}

static void check_take(const plain_rows *plain, int value_bits, int row_ptr_bits) {
    int64_t count = random_between(0, 2 * plain->rows);
    double *rows = test_numbers(count);
    for (int64_t i = 0; i < count; i++) {
        rows[i] = random_between(0, plain->rows - 1);
    }
    plain_rows wanted = plain_take(plain, count, rows);
    OK(take(bins, scattered(32 << random_between(0, 1), true, SHAPE(count), rows)));
    check_row_wise(bins, &wanted, value_bits, row_ptr_bits);
}

Test(bins_import, take_copies_rows_in_order_with_repeats) { in_every_width(check_take); }

Test(bins_import, take_widens_row_ptr_when_it_must) {
    OK(import(lightgbm_example(ON_HOST)));
    const rowbin_bins *from = bins;
    for (int64_t count = 65535; count <= 65536; count++) {
        OK(take(from, scattered(32, true, SHAPE(count), test_numbers(count))));
        rowbin_row_wise_data data = row_wise_data_of(bins);
        CHECK(data.row_ptr_bits == (count == 65535 ? 16 : 32));
        CHECK(get(copy_of(&data.row_ptr->array), count) == count);
    }
}

Test(bins_import, take_refuses_bad_rows) {
    OK(import(lightgbm_example(ON_HOST)));
    const rowbin_bins *from = bins;
    for (place where = ON_HOST; where <= IN_CONTEXT; where++) {
        REFUSED(take(from, INTEGERS(0, 4)), ROWBIN_BAD_ARGUMENT, "rows[1] is 4");
        REFUSED(take(from, INTEGERS(-1)), ROWBIN_BAD_ARGUMENT, "rows[0] is -1");
        REFUSED(take(from, VECTOR(where, ROWBIN_FLOAT32, 0)), ROWBIN_BAD_TYPE, "rows is float32");
    }
    REFUSED(take(from, NULL), ROWBIN_BAD_ARGUMENT, "rows is NULL");
    REFUSED(take(NULL, NULL), ROWBIN_BAD_ARGUMENT, "bins is NULL");
}
