// More than 2^32 elements, and a full GPU. `make test-huge` runs these.
#include <stdlib.h>
#include <string.h>

#include "tests/c/support/row_wise.h"
#include "tests/c/support/tensor.h"
#include "tests/workload/workload.h"

static void open_if_asked(void) {
    if (!getenv("ROWBIN_TEST_HUGE")) {
        cr_skip_test("ROWBIN_TEST_HUGE is not set");
    }
    open_fixture();
}

TestSuite(huge, .init = open_if_asked, .fini = close_fixture, .timeout = 900);

static const rowbin_array *allocated(rowbin_dtype dtype, int rank, const int64_t *shape) {
    rowbin_export *array;
    OK(api->allocate(context, &dtype, rank, shape, &array, &error));
    return kept(array);
}

static void poke(const rowbin_array *bytes, int64_t position, uint8_t value) {
    OK(api->copy(context, (char *)bytes->data + position, &value, 1, NULL, &error));
}

enum { SIDE = 65600, PIECE_ROWS = 1025 }; // SIDE * SIDE is a little over 2^32

// Row r of the square must be 0 but for a 1 in column winners[r], unless that is -1.
static void check_mask(const rowbin_array *square, const int64_t *winners) {
    uint8_t *piece = test_memory(PIECE_ROWS * SIDE), *zeros = test_memory(SIDE);
    for (int64_t row = 0; row < SIDE; row++) {
        uint8_t *line = piece + row % PIECE_ROWS * SIDE;
        if (line == piece) {
            OK(api->copy(context, piece, (char *)square->data + row * SIDE, PIECE_ROWS * SIDE, NULL,
                         &error));
        }
        if (winners[row] >= 0) {
            line[winners[row]]--;
        }
        CHECK(memcmp(line, zeros, SIDE) == 0, "Row %" PRId64, row);
    }
}

static void check_one_winner(const rowbin_array *square, int64_t winner) {
    int64_t *winners = memset(test_memory(SIDE * sizeof *winners), -1, SIDE * sizeof *winners);
    winners[winner / SIDE] = winner % SIDE;
    check_mask(square, winners);
}

Test(huge, fill_and_is_max) {
    const int64_t first = (1LL << 32) + 12345, tie = first + 2 * SIDE + 1;
    const rowbin_array *x = allocated(ROWBIN_UINT8, SHAPE(SIDE, SIDE));
    poke(x, (int64_t)SIDE * SIDE - 1, 9);
    OK(api->fill_is_max(context, x, first, NULL, 0, NULL, &error));
    check_one_winner(x, first);

    poke(x, 5, 1);
    poke(x, first, 7);
    poke(x, tie, 7);
    const rowbin_array *mask = allocated(ROWBIN_BOOL, SHAPE(SIDE, SIDE));
    rowbin_is_max_args args = {
        .size = sizeof args, .x = x, .mask = mask, .index = allocated(ROWBIN_INT64, 0, NULL)};
    OK(api->is_max(context, &args, NULL, &error));
    CHECK_ELEMENTS(copy_of(args.index), first);
    check_one_winner(mask, first);

    int64_t *winners = test_memory(SIDE * sizeof *winners);
    winners[0] = 5;
    winners[first / SIDE] = first % SIDE;
    winners[tie / SIDE] = tie % SIDE;
    args = (rowbin_is_max_args){
        .size = sizeof args, .x = x, .axes = &(int32_t){1}, .axis_count = 1, .mask = mask};
    OK(api->is_max(context, &args, NULL, &error));
    check_mask(mask, winners);

    args.axes = &(int32_t){0};
    args.mask = NULL;
    args.index = allocated(ROWBIN_INT32, SHAPE(SIDE));
    OK(api->is_max(context, &args, NULL, &error));
    tensor *rows = copy_of(args.index);
    for (int64_t column = 0; column < SIDE; column++) {
        int64_t row = column == first % SIDE ? first / SIDE : column == tie % SIDE ? tie / SIDE : 0;
        CHECK(get(rows, column) == row, "Column %" PRId64, column);
    }

    rowbin_array flat = {x->data, x->device, 1, x->dtype, &(int64_t){(int64_t)SIDE * SIDE},
                         NULL,    0};
    args =
        (rowbin_is_max_args){.size = sizeof args,
                             .x = &flat,
                             .offsets = VECTOR(IN_CONTEXT, ROWBIN_INT64, 0, first + 1, *flat.shape),
                             .index = allocated(ROWBIN_INT64, SHAPE(2))};
    OK(api->is_max(context, &args, NULL, &error));
    CHECK_ELEMENTS(copy_of(args.index), first, tie);
}

// Every entry of this matrix is stored. Its rows are overlapping windows on one vector.
enum { ROWS = 60000000, COLUMNS = 72, BINS = 3, PERIOD = 35, ROWS_A_PIECE = 1000000 };

_Static_assert(1LL * ROWS * COLUMNS > 1LL << 32, "too few values");

static uint8_t bin_at(int64_t row, int64_t column) { return (row + column) % 7 < 3 ? 1 : 2; }
static float gradient_at(int64_t row) { return (float)(row % 5) - 1; }

static rowbin_bins *huge_bins(void) {
    int64_t offsets[COLUMNS + 1] = {0};
    double edges[COLUMNS][2];
    for (int column = 0; column < COLUMNS; column++) {
        offsets[column + 1] = 2 * (column + 1);
        memcpy(edges[column], (double[]){0.5, 1.5}, sizeof *edges);
    }
    rowbin_binner *binner;
    OK(api->binner_from_edges(
        &(rowbin_edges){
            .size = sizeof(rowbin_edges), .features = COLUMNS, .offsets = offsets, .edges = *edges},
        &binner, &error));
    tensor *matrix =
        strided_tensor(IN_CONTEXT, ROWBIN_UINT8, SHAPE(ROWS, COLUMNS), (int64_t[]){1, 1}, 0);
    uint8_t *vector = element(matrix, 0);
    for (int64_t i = 0; i < ROWS + COLUMNS - 1; i++) {
        vector[i] = bin_at(i, 0);
    }
    rowbin_features features = {.size = sizeof features, .values = sent(matrix)};
    rowbin_transform_options options = {.size = sizeof options, .layout = ROWBIN_LAYOUT_SPARSE};
    rowbin_bins *bins;
    OK(api->binner_transform(binner, context, &features, &options, NULL, &bins, &error));
    api->binner_destroy(binner);
    return remember_bins(bins);
}

static void check_export(const rowbin_bins *bins) {
    rowbin_row_wise_data data = {.size = sizeof data};
    OK(api->bins_get_row_wise_data(bins, &data, &error));
    rowbin_release(data.feature_offsets);
    rowbin_release(data.omitted_bins);
    const uint8_t *values = kept(data.values)->data;
    const uint64_t *row_ptr = kept(data.row_ptr)->data;
    CHECK(data.value_count == (int64_t)ROWS * COLUMNS);
    CHECK(data.value_bits == 8 && data.row_ptr_bits == 64);

    uint8_t slots[PERIOD][COLUMNS], *piece = test_memory(ROWS_A_PIECE * COLUMNS);
    uint64_t *ends = test_memory(ROWS_A_PIECE * sizeof *ends);
    for (int i = 0; i < PERIOD * COLUMNS; i++) {
        slots[i / COLUMNS][i % COLUMNS] = i % COLUMNS * BINS + bin_at(i / COLUMNS, i % COLUMNS);
    }
    for (int64_t first = 0; first < ROWS; first += ROWS_A_PIECE) {
        OK(api->copy(context, piece, values + first * COLUMNS, ROWS_A_PIECE * COLUMNS, NULL,
                     &error));
        OK(api->copy(context, ends, row_ptr + first + 1, ROWS_A_PIECE * sizeof *ends, NULL,
                     &error));
        for (int64_t i = 0, row = first; i < ROWS_A_PIECE; i++, row++) {
            CHECK((int64_t)ends[i] == (row + 1) * COLUMNS &&
                      memcmp(piece + i * COLUMNS, slots[row % PERIOD], COLUMNS) == 0,
                  "Row %" PRId64, row);
        }
    }
}

// Sums the rows from `first` on, by a list unless they are all.
static void check_sums(const rowbin_bins *bins, const rowbin_array *gradients, int64_t first) {
    rowbin_histogram_args args = {.size = sizeof args,
                                  .flags = ROWBIN_COUNTS,
                                  .values = gradients,
                                  .out = allocated(ROWBIN_FLOAT64, SHAPE(1, COLUMNS * BINS, 2))};
    if (first > 0) {
        tensor *rows = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(ROWS - first));
        for (int64_t i = 0; i < rows->count; i++) {
            set(rows, i, (double)(first + i));
        }
        args.rows = sent(rows);
    }
    OK(api->bins_histogram(bins, &args, NULL, &error));
    double sums[COLUMNS][BINS][2] = {0};
    for (int64_t row = first; row < first + PERIOD; row++) {
        int64_t alike = (ROWS - row + PERIOD - 1) / PERIOD;
        for (int column = 0; column < COLUMNS; column++) {
            sums[column][bin_at(row, column)][0] += (double)alike * gradient_at(row);
            sums[column][bin_at(row, column)][1] += (double)alike;
        }
    }
    check_elements(__FILE__, __LINE__, copy_of(args.out), COLUMNS * BINS * 2, (double *)sums);
}

Test(huge, bins_are_exported_summed_looked_up_and_taken) {
    const rowbin_bins *bins = huge_bins();
    check_export(bins);

    tensor *gradients = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(ROWS));
    float *gradient = element(gradients, 0);
    for (int64_t row = 0; row < ROWS; row++) {
        gradient[row] = gradient_at(row);
    }
    check_sums(bins, sent(gradients), 0);
    check_sums(bins, &gradients->array, ROWS - ROWS_A_PIECE);

    const rowbin_array *last_rows = VECTOR(IN_CONTEXT, ROWBIN_INT32, ROWS - 1, ROWS - 4);
    rowbin_lookup_args args = {.size = sizeof args,
                               .rows = last_rows,
                               .feature = 70,
                               .out = allocated(ROWBIN_INT32, SHAPE(2))};
    OK(api->bins_lookup(bins, &args, NULL, &error));
    CHECK_ELEMENTS(copy_of(args.out), bin_at(ROWS - 1, 70), bin_at(ROWS - 4, 70));

    rowbin_bins *taken;
    OK(api->bins_take(bins, last_rows, NULL, &taken, &error));
    args.rows = NULL;
    args.feature = 69;
    OK(api->bins_lookup(remember_bins(taken), &args, NULL, &error));
    CHECK_ELEMENTS(copy_of(args.out), bin_at(ROWS - 1, 69), bin_at(ROWS - 4, 69));
}

static void take_all_memory(void) {
    for (int64_t bytes = 1LL << 40; bytes >= 256; bytes /= 2) {
        rowbin_export *array;
        while (api->allocate(context, &ROWBIN_UINT8, 1, &bytes, &array, &error) == ROWBIN_OK) {
            kept(array);
        }
        CHECK(error.status == ROWBIN_OUT_OF_MEMORY, "%s", error.message);
    }
}

Test(huge, on_a_full_gpu_calls_fail_cleanly_and_work_once_there_is_room) {
    if (!on_gpu()) {
        cr_skip_test("this needs a GPU");
    }
    world *world = create_world(api, 50000, 0);
    desk *desk = create_desk(world, NULL);
    uint64_t results[MOST_STEPS] = {0};
    const step *steps = all_steps();
    for (int i = 0; steps[i].run; i++) {
        results[i] = run_step(desk, &steps[i]);
    }
    take_all_memory();
    int refused = 0;
    for (int i = 0; steps[i].run; i++) {
        if (steps[i].kind == SETTER) {
            continue; // finishing one needs memory too
        }
        rowbin_status status = start_step(desk, &steps[i]);
        refused += status != ROWBIN_OK;
        CHECK(status == ROWBIN_OK ? finish_step(desk, &steps[i]) == results[i]
                                  : status == ROWBIN_OUT_OF_MEMORY,
              "%s: %s", steps[i].name, desk->error.message);
    }
    CHECK(refused > 0);
    forget_all();
    for (int i = 0; steps[i].run; i++) {
        CHECK(run_step(desk, &steps[i]) == results[i], "%s", steps[i].name);
    }
    destroy_desk(desk);
    destroy_world(world);
}
