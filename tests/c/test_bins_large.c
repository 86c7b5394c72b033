// Inputs of several pieces, and counts past 32 bits. Arrays overlap themselves to stay small.
#include <stdlib.h>

#include "tests/c/support/random.h"
#include "tests/c/support/transform.h"

SUITE(bins_large);

enum { FEATURES = 24, BINS = 5 };

// Enough for several pieces, which are larger on a GPU.
static int64_t many_rows(int64_t for_gpu) { return effort(on_gpu() ? for_gpu : 70000, 2000); }

static rowbin_bins *bins;

static const void *host_copy(const rowbin_export *exported) {
    return element(copy_of(&exported->array), 0);
}

// Row r holds the bins from `sequence[r]` on, and bin 0 is omitted.
static void check_sliding_rows(const double *sequence, int64_t rows, bool is_sparse) {
    const rowbin_row_wise_data data = row_wise_data_of(bins);
    CHECK(data.rows == rows && data.is_sparse == is_sparse && data.value_bits == 8);
    const uint8_t *values = host_copy(data.values);
    const tensor *row_ptr = is_sparse ? copy_of(&data.row_ptr->array) : NULL;
    int64_t at = 0;
    for (int64_t row = 0; row < rows; row++) {
        for (int f = 0; f < FEATURES; f++) {
            int bin = (int)sequence[row + f];
            if (!is_sparse || bin != 0) {
                CHECK(values[at++] == (is_sparse ? f * BINS + bin : bin), "Row %" PRId64, row);
            }
        }
        CHECK(!is_sparse || get(row_ptr, row + 1) == at, "Row %" PRId64, row);
    }
    CHECK(data.value_count == at);
}

// A matrix, of float64 in host memory, whose row r starts at element r of a random sequence.
static tensor *sliding_matrix(int64_t rows) {
    tensor *x =
        strided_tensor(ON_HOST, ROWBIN_FLOAT64, SHAPE(rows, FEATURES), (int64_t[]){1, 1}, 0);
    double *sequence = element(x, 0);
    for (int64_t i = 0; i < rows + FEATURES - 1; i++) {
        sequence[i] = random_between(0, BINS - 1);
    }
    return x;
}

Test(bins_large, dense_host_input_of_several_pieces) {
    const int64_t rows = many_rows(720000); // 132 MiB once it is packed
    plain_binner binner = even_binner(FEATURES, BINS);
    tensor *x = sliding_matrix(rows);
    for (int layout = SPARSE; layout <= DENSE; layout++) {
        OK(transform(&bins, &binner, (rowbin_features){.values = &x->array}, layout, 0, 0));
        check_sliding_rows(element(x, 0), rows, layout == SPARSE);
    }
}

Test(bins_large, csr_of_several_pieces) {
    const int64_t rows = many_rows(370000), count = rows * FEATURES;
    plain_binner binner = even_binner(FEATURES, BINS);
    const double *sequence = element(sliding_matrix(rows), 0);
    for (place where = ON_HOST; where <= (on_gpu() ? IN_CONTEXT : ON_HOST); where++) {
        tensor *row_ptr = compact_tensor(where, ROWBIN_INT32, SHAPE(rows + 1));
        tensor *columns = compact_tensor(where, ROWBIN_INT32, SHAPE(count));
        tensor *values = compact_tensor(where, ROWBIN_UINT8, SHAPE(count));
        int32_t *column = element(columns, 0);
        uint8_t *value = element(values, 0);
        for (int64_t row = 0; row <= rows; row++) {
            set(row_ptr, row, row * FEATURES);
        }
        for (int64_t i = 0; i < count; i++) {
            bool is_reversed = i / FEATURES > rows - 10;
            column[i] = is_reversed ? FEATURES - 1 - i % FEATURES : i % FEATURES;
            value[i] = (uint8_t)sequence[i / FEATURES + column[i]];
        }
        rowbin_features x = {0, 0, sent(values), sent(row_ptr), sent(columns), FEATURES};
        for (int layout = SPARSE; layout <= DENSE; layout++) {
            OK(transform(&bins, &binner, x, layout, 0, 0));
            check_sliding_rows(sequence, rows, layout == SPARSE);
        }
        column[count - 1] = 7;
        sent(columns);
        REFUSED(transform(&bins, &binner, x, DENSE, 0, 0), ROWBIN_BAD_ARGUMENT,
                formatted("row %" PRId64 " has column 7 twice", rows - 1));
    }
}

static const rowbin_array *repeated(rowbin_dtype dtype, int64_t count, double value) {
    tensor *t = strided_tensor(IN_CONTEXT, dtype, SHAPE(count), (int64_t[]){0}, 0);
    set(t, 0, value);
    return sent(t);
}

Test(bins_large, a_row_longer_than_any_piece_is_refused) {
    const int64_t count = (int64_t)1 << effort(33, 10);
    plain_binner binner = even_binner(FEATURES, BINS);
    rowbin_features x = {.values = repeated(ROWBIN_FLOAT32, count, 1),
                         .row_ptr = VECTOR(IN_CONTEXT, ROWBIN_INT64, 0, 0, count),
                         .columns = repeated(ROWBIN_INT32, count, 3),
                         .features = FEATURES};
    REFUSED(transform(&bins, &binner, x, AUTO, 0, 0), ROWBIN_BAD_ARGUMENT,
            "row 1 has column 3 twice");
}

// Every row stores bin 1 of each of 128 features. Checks the rows at each end, and around 2^32.
static void check_full_rows(int64_t rows) {
    const rowbin_row_wise_data data = row_wise_data_of(bins);
    CHECK(data.value_count == rows * 128 && data.value_bits == 8 && data.row_ptr_bits == 64);
    const int64_t checked[] = {0, (1 << 24) + 1, (1 << 25) - 1, 1 << 25, rows - 1};
    for (int64_t i = 0; i < COUNT(checked); i++) {
        uint64_t span[2];
        uint8_t slots[128];
        const uint64_t *row_ptr = data.row_ptr->array.data;
        OK(api->copy(context, span, row_ptr + checked[i], sizeof span, NULL, &error));
        CHECK(span[0] == (uint64_t)checked[i] * 128 && span[1] == span[0] + 128);
        const uint8_t *values = data.values->array.data;
        OK(api->copy(context, slots, values + span[0], sizeof slots, NULL, &error));
        for (int f = 0; f < 128; f++) {
            CHECK(slots[f] == 2 * f + 1);
        }
    }
}

Test(bins_large, more_than_2_to_the_32_stored_values) {
    if (!getenv("ROWBIN_TEST_HUGE") && !(on_gpu() && effort(1, 0))) {
        cr_skip_test("needs 5 GiB: set ROWBIN_TEST_HUGE");
    }
    const int64_t rows = (1 << 25) + 3;
    plain_binner binner = even_binner(128, 2);
    tensor *ones = strided_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(rows, 128), (int64_t[2]){0}, 0);
    set(ones, 0, 1);
    OK(transform(&bins, &binner, (rowbin_features){.values = sent(ones)}, SPARSE, 0, 0));
    check_full_rows(rows);
    forget_all();

    binner = even_binner(128, 2);
    ones = strided_tensor(ON_HOST, ROWBIN_FLOAT32, SHAPE(1, 128), (int64_t[2]){0}, 0);
    set(ones, 0, 1);
    OK(transform(&bins, &binner, (rowbin_features){.values = sent(ones)}, SPARSE, 0, 0));
    OK(made_bins(api->bins_take(bins, repeated(ROWBIN_INT32, rows, 0), NULL, &bins, &error),
                 &bins));
    check_full_rows(rows);
}
