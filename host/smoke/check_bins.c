// Binners, bins and histograms, all on the example's matrix.
#include <math.h>

#include "host/smoke/arrays.h"
#include "host/smoke/example.h"

#define OFFSETS 0, 4, 6
#define ROW_PTR 0, 1, 2, 3, 4, 6, 7
#define SLOT_VALUES 1, 2, 3, 1, 2, 5, 3
#define BIN_IDS 1, 0, 2, 0, 3, 0, 1, 0, 2, 1, 3, 0

static rowbin_features example_features(void) {
    return (rowbin_features){.size = sizeof(rowbin_features),
                             .values =
                                 SHAPED(HOST(float, 1, 0, 2, 0, 3, 0, 1, 0, 2, 5, 3, 0), 6, 2)};
}

// ---- Binners ------------------------------------------------------------------------------------

static rowbin_binner *new_binner(void) {
    rowbin_edges edges = {.size = sizeof edges,
                          .features = 2,
                          .offsets = (int64_t[]){0, 3, 4},
                          .edges = (double[]){0.5, 1.5, 2.5, 4}};
    rowbin_binner *binner = NULL;
    CALL(binner_from_edges, &edges, &binner);
    return binner;
}

const rowbin_binner *example_binner(void) { return keep(new_binner(), SLOT_binner_destroy); }

static const double *edges_of(const rowbin_binner *binner) {
    rowbin_binner_info info = {.size = sizeof info};
    CALL(binner_get_info, binner, &info);
    EXPECT(info.features == 2 && info.slots == 6);
    EXPECT_VALUES(info.feature_offsets, int32_t, OFFSETS);
    EXPECT_VALUES(info.missing_bins, int32_t, -1, -1);
    EXPECT_VALUES(info.omitted_bins, int32_t, 0, 0);
    return info.edges;
}

static void expect_example_binner(const rowbin_binner *binner) {
    EXPECT_VALUES(edges_of(binner), double, 0.5, 1.5, 2.5, INFINITY, 4, INFINITY);
}

static const rowbin_state *state_of_binner(const rowbin_binner *binner) {
    rowbin_state *state = NULL;
    CALL(binner_get_state, binner, &state);
    return keep_state(state);
}

CHECK_SLOT(binner_fit, "PSspPe") {
    rowbin_features features = example_features();
    rowbin_binner *binner = NULL;
    CALL(binner_fit, context, &features, SIZED(rowbin_fit_options, .min_data_in_bin = 1), NULL,
         &binner);
    const double zero = 1e-35F; // where LightGBM ends zero's bin
    EXPECT_VALUES(edges_of(keep(binner, SLOT_binner_destroy)), double, zero, nextafter(1.5, 2),
                  nextafter(2.5, 3), INFINITY, zero, INFINITY);
    REFUSE(binner_fit, context, &features, SIZED(rowbin_fit_options, .max_bin = -1), NULL, &binner);
}

CHECK_SLOT(binner_sample_rows, "lspPe") {
    const rowbin_fit_options *options = SIZED(rowbin_fit_options, .sample_rows = 3);
    int32_t rows[3] = {0};
    int64_t count = 0;
    CALL(binner_sample_rows, (int64_t)1000, options, rows, &count);
    EXPECT(count == 3 && 0 <= rows[0] && rows[0] < rows[1] && rows[1] < rows[2] && rows[2] < 1000);
    CALL(binner_sample_rows, (int64_t)3, options, rows, &count);
    EXPECT_VALUES(rows, int32_t, 0, 1, 2);
}

CHECK_SLOT(binner_from_edges, "SPe") {
    expect_example_binner(example_binner());
    rowbin_edges falling = {.size = sizeof falling,
                            .features = 1,
                            .offsets = (int64_t[]){0, 2},
                            .edges = (double[]){2, 1}};
    REFUSE(binner_from_edges, &falling, &(rowbin_binner *){NULL});
}

CHECK_SLOT(binner_destroy, "p") {
    rowbin_binner *binner = new_binner();
    const rowbin_state *state = state_of_binner(binner);
    CALL(binner_destroy, binner);
    CALL(binner_destroy, NULL);
    EXPECT_ARRAY(named(state, "binner_edges"), double, 0.5, 1.5, 2.5, INFINITY, 4, INFINITY);
}

CHECK_SLOT(binner_get_info, "POe") { expect_example_binner(example_binner()); }

CHECK_SLOT(binner_get_state, "PPe") {
    EXPECT_ARRAY(named(state_of_binner(example_binner()), "binner_edges"), double, 0.5, 1.5, 2.5,
                 INFINITY, 4, INFINITY);
}

CHECK_SLOT(binner_from_state, "PlPe") {
    const rowbin_state *state = state_of_binner(example_binner());
    rowbin_binner *binner = NULL;
    CALL(binner_from_state, state->arrays, state->count, &binner);
    expect_example_binner(keep(binner, SLOT_binner_destroy));
}

// ---- Bins ---------------------------------------------------------------------------------------

static rowbin_row_wise_arrays example_arrays(void) {
    return (rowbin_row_wise_arrays){.size = sizeof(rowbin_row_wise_arrays),
                                    .values = STORED(uint8_t, SLOT_VALUES),
                                    .row_ptr = STORED(uint16_t, ROW_PTR),
                                    .feature_offsets = STORED(int32_t, OFFSETS),
                                    .omitted_bins = STORED(int32_t, 0, 0)};
}

static rowbin_bins *new_bins(void) {
    rowbin_row_wise_arrays arrays = example_arrays();
    rowbin_bins *bins = NULL;
    CALL(bins_import, context, &arrays, NULL, &bins);
    return bins;
}

const rowbin_bins *example_bins(void) { return keep(new_bins(), SLOT_bins_destroy); }

static rowbin_row_wise_data data_of(const rowbin_bins *bins) {
    rowbin_row_wise_data data = {.size = sizeof data};
    CALL(bins_get_row_wise_data, bins, &data);
    keep_export(data.values);
    if (data.is_sparse) {
        keep_export(data.row_ptr);
    }
    EXPECT_ARRAY(keep_export(data.feature_offsets), int32_t, OFFSETS);
    EXPECT_ARRAY(keep_export(data.omitted_bins), int32_t, 0, 0);
    return data;
}

static void expect_example_data(rowbin_row_wise_data data) {
    EXPECT(data.is_sparse && data.value_bits == 8 && data.row_ptr_bits == 16);
    EXPECT(data.rows == 6 && data.features == 2 && data.value_count == 7 && data.slots == 6);
    EXPECT_ARRAY(&data.values->array, uint8_t, SLOT_VALUES);
    EXPECT_ARRAY(&data.row_ptr->array, uint16_t, ROW_PTR);
}

static void expect_example_ids(const rowbin_bins *bins) {
    const rowbin_array *ids = SHAPED(blank(ROWBIN_INT32, 12), 6, 2);
    CALL(bins_to_dense, bins, ids, NULL);
    EXPECT_ARRAY(ids, int32_t, BIN_IDS);
}

static const rowbin_state *example_bins_state(void) {
    rowbin_state *state = NULL;
    CALL(bins_get_state, example_bins(), &state);
    return keep_state(state);
}

static rowbin_row_wise_data transformed(int32_t layout) {
    rowbin_features features = example_features();
    rowbin_bins *bins = NULL;
    CALL(binner_transform, example_binner(), context, &features,
         SIZED(rowbin_transform_options, .layout = layout), NULL, &bins);
    return data_of(keep(bins, SLOT_bins_destroy));
}

CHECK_SLOT(binner_transform, "PPSspPe") {
    expect_example_data(transformed(ROWBIN_LAYOUT_SPARSE));
    rowbin_row_wise_data dense = transformed(ROWBIN_LAYOUT_AUTO);
    EXPECT(!dense.is_sparse && !dense.row_ptr);
    EXPECT_ARRAY(&dense.values->array, uint8_t, BIN_IDS);
}

CHECK_SLOT(bins_import, "PSpPe") {
    expect_example_data(data_of(example_bins()));
    rowbin_row_wise_arrays arrays = example_arrays();
    arrays.values = HOST(uint8_t, 1, 2, 3, 1, 2, 6, 3);
    REFUSE(bins_import, context, &arrays, NULL, &(rowbin_bins *){NULL});
}

CHECK_SLOT(bins_borrow, "PSPe") {
    rowbin_row_wise_arrays arrays = example_arrays();
    arrays.slots = 6;
    arrays.max_bins = 4;
    rowbin_bins *bins = NULL;
    CALL(bins_borrow, context, &arrays, &bins);
    expect_example_ids(keep(bins, SLOT_bins_destroy));
}

CHECK_SLOT(bins_destroy, "p") {
    rowbin_bins *bins = new_bins();
    rowbin_row_wise_data data = data_of(bins);
    CALL(bins_destroy, bins);
    CALL(bins_destroy, NULL);
    expect_example_data(data);
}

CHECK_SLOT(bins_get_row_wise_data, "POe") { expect_example_data(data_of(example_bins())); }

CHECK_SLOT(bins_get_state, "PPe") {
    EXPECT_ARRAY(named(example_bins_state(), "values"), uint8_t, SLOT_VALUES);
}

CHECK_SLOT(bins_from_state, "PPlpPe") {
    const rowbin_state *state = example_bins_state();
    rowbin_bins *bins = NULL;
    CALL(bins_from_state, context, state->arrays, state->count, NULL, &bins);
    expect_example_data(data_of(keep(bins, SLOT_bins_destroy)));
}

CHECK_SLOT(bins_take, "PApPe") {
    rowbin_bins *taken = NULL;
    CALL(bins_take, example_bins(), HOST(int64_t, 4, 0, 4), NULL, &taken);
    rowbin_row_wise_data data = data_of(keep(taken, SLOT_bins_destroy));
    EXPECT(data.is_sparse);
    EXPECT_ARRAY(&data.values->array, uint8_t, 2, 5, 1, 2, 5);
    EXPECT_ARRAY(&data.row_ptr->array, uint16_t, 0, 2, 3, 5);
    REFUSE(bins_take, example_bins(), HOST(int64_t, 6), NULL, &taken);
}

static rowbin_take_args example_take(void) {
    return (rowbin_take_args){.size = sizeof(rowbin_take_args),
                              .rows = STORED(int64_t, 4, 0, 4),
                              .values = blank(ROWBIN_UINT8, 6),
                              .row_ptr = blank(ROWBIN_INT32, 4)};
}

static void expect_example_take(const rowbin_take_args *args) {
    CALL(bins_take_into, example_bins(), args, NULL);
    EXPECT_ARRAY(args->values, uint8_t, 2, 5, 1, 2, 5, 0);
    EXPECT_ARRAY(args->row_ptr, int32_t, 0, 2, 3, 5);
}

CHECK_SLOT(bins_take_into, "PSpe") {
    rowbin_take_args args = example_take();
    expect_example_take(&args);
    args.values = blank(ROWBIN_UINT8, 4);
    REFUSE(bins_take_into, example_bins(), &args, NULL);
}

CHECK_SLOT(bins_take_into_scratch_bytes, "PSPe") {
    rowbin_take_args args = example_take();
    uint64_t bytes = UINT64_MAX;
    CALL(bins_take_into_scratch_bytes, example_bins(), &args, &bytes);
    args.scratch = scratch_of(bytes);
    expect_example_take(&args);
}

CHECK_SLOT(bins_lookup, "PSpe") {
    rowbin_lookup_args args = {.size = sizeof args,
                               .rows = STORED(int32_t, 4, 5, 2),
                               .features = STORED(int32_t, 1, 1, 0),
                               .out = blank(ROWBIN_INT32, 3)};
    CALL(bins_lookup, example_bins(), &args, NULL);
    EXPECT_ARRAY(args.out, int32_t, 1, 0, 3);
    args.rows = STORED(int32_t, 4, 6, 2);
    REFUSE(bins_lookup, example_bins(), &args, NULL);
}

CHECK_SLOT(bins_to_dense, "PApe") { expect_example_ids(example_bins()); }

// ---- Histograms ---------------------------------------------------------------------------------

static rowbin_histogram_args example_histogram(void) {
    return (rowbin_histogram_args){.size = sizeof(rowbin_histogram_args),
                                   .values = STORED(float, 1, 2, 4, 8, -0.5F, 32),
                                   .node_ids = STORED(int32_t, 0, 0, 1, 0, 1, -1),
                                   .out = SHAPED(blank(ROWBIN_FLOAT64, 12), 2, 6, 1)};
}

static void expect_example_histogram(const rowbin_histogram_args *args) {
    CALL(bins_histogram, example_bins(), args, NULL);
    EXPECT_ARRAY(args->out, double, 0, 9, 2, 0, 11, 0, 0, 0, -0.5, 4, 4, -0.5);
}

CHECK_SLOT(bins_histogram, "PSpe") {
    rowbin_histogram_args args = example_histogram();
    expect_example_histogram(&args);
    args.bound = STORED(float, 4);
    REFUSE(bins_histogram, example_bins(), &args, NULL);
}

CHECK_SLOT(histogram_bound, "PAAfpe") {
    const rowbin_array *bound = blank(ROWBIN_FLOAT32, 2);
    CALL(histogram_bound, context, SHAPED(STORED(float, 1, -7, -3, 2), 2, 2), bound, 0, NULL);
    EXPECT_ARRAY(bound, float, 3, 7);
    REFUSE(histogram_bound, context, SHAPED(STORED(float, 1, INFINITY), 1, 2), bound, 0, NULL);
}

CHECK_SLOT(bins_histogram_scratch_bytes, "PSPe") {
    rowbin_histogram_args args = example_histogram();
    uint64_t bytes = UINT64_MAX;
    CALL(bins_histogram_scratch_bytes, example_bins(), &args, &bytes);
    args.scratch = scratch_of(bytes);
    expect_example_histogram(&args);
}
