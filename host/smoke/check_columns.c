// Arrow columns, and objects made of the rows of others.
#include <math.h>

#include "host/smoke/arrays.h"

static void forget_schema(rowbin_arrow_schema *schema) {}
static void forget_array(rowbin_arrow_array *array) {}

// One column of text: b, a, b and a null.
static const rowbin_columns *example_columns(void) {
    static const uint8_t valid[] = {7};
    static const int32_t offsets[] = {0, 1, 2, 3, 3};
    static const void *buffers[] = {valid, offsets, "bab"}, *no_nulls[] = {NULL};
    static rowbin_arrow_schema type = {"u", "letter", .release = forget_schema}, *types[] = {&type};
    static rowbin_arrow_array column = {4, 1, 0, 3, 0, buffers, .release = forget_array},
                              *children[] = {&column};
    static const rowbin_arrow_schema schema = {"+s", .n_children = 1, .children = types,
                                               .release = forget_schema};
    static const rowbin_arrow_array batch = {4, 0,        0,        1,
                                             1, no_nulls, children, .release = forget_array};
    static const rowbin_columns columns = {sizeof columns, .schema = &schema, .batch = &batch};
    return &columns;
}

static const rowbin_binner *fitted(void) {
    rowbin_binner *binner = NULL;
    CALL(binner_fit_columns, context, example_columns(),
         SIZED(rowbin_fit_options, .min_data_in_bin = 1), NULL, &binner);
    return keep(binner, SLOT_binner_destroy);
}

static const rowbin_bins *binned(int32_t layout) {
    rowbin_bins *bins = NULL;
    CALL(binner_transform_columns, fitted(), context, example_columns(),
         SIZED(rowbin_transform_options, .layout = layout), NULL, &bins);
    return keep(bins, SLOT_bins_destroy);
}

static const rowbin_array *bin_ids(const rowbin_bins *bins, int64_t rows) {
    const rowbin_array *out = SHAPED(blank(ROWBIN_INT32, rows), rows, 1);
    CALL(bins_to_dense, bins, out, NULL);
    return out;
}

CHECK_SLOT(binner_fit_columns, "PSspPe") {
    rowbin_binner_info info = {.size = sizeof info};
    CALL(binner_get_info, fitted(), &info);
    EXPECT(info.slots == 3 && info.names->categories.count == 2);
    EXPECT_VALUES(info.edges, double, -1, 1, 0);
    EXPECT_VALUES(info.names->categories.bytes, uint8_t, 'a', 'b');
}

CHECK_SLOT(binner_transform_columns, "PPSspPe") {
    EXPECT_ARRAY(bin_ids(binned(ROWBIN_LAYOUT_AUTO), 4), int32_t, 1, 2, 1, 0);
}

CHECK_SLOT(binner_encode_columns, "PPSPe") {
    rowbin_export *numbers = NULL;
    CALL(binner_encode_columns, fitted(), context, example_columns(), &numbers);
    const double *values = keep_export(numbers)->data;
    EXPECT(values[0] == 1 && values[1] == 0 && values[2] == 1 && isnan(values[3]));
}

CHECK_SLOT(bins_concatenate, "PlspPe") {
    const rowbin_bins *parts[] = {binned(ROWBIN_LAYOUT_DENSE), binned(ROWBIN_LAYOUT_SPARSE)};
    rowbin_bins *bins = NULL;
    CALL(bins_concatenate, parts, (int64_t)2, SIZED(rowbin_transform_options, .value_bits = 16),
         NULL, &bins);
    EXPECT_ARRAY(bin_ids(keep(bins, SLOT_bins_destroy), 8), int32_t, 1, 2, 1, 0, 1, 2, 1, 0);
}

static const rowbin_metadata *two_queries(void) {
    rowbin_metadata *metadata = NULL;
    CALL(metadata_create, context, &metadata);
    CALL(metadata_init, keep(metadata, SLOT_metadata_destroy),
         SIZED(rowbin_metadata_fields, .rows = 3, .label = HOST(float, 5, 6, 7),
               .queries = HOST(int32_t, 0, 2, 3)),
         NULL);
    return metadata;
}

static const rowbin_array *stored_field(const rowbin_metadata *metadata, const char *name) {
    rowbin_state *state = NULL;
    CALL(metadata_get_state, metadata, &state);
    return named(keep_state(state), name);
}

CHECK_SLOT(metadata_concatenate, "PlpPe") {
    const rowbin_metadata *parts[] = {two_queries(), two_queries()};
    rowbin_metadata *whole = NULL;
    CALL(metadata_concatenate, parts, (int64_t)2, NULL, &whole);
    EXPECT_ARRAY(stored_field(keep(whole, SLOT_metadata_destroy), "label"), float, 5, 6, 7, 5, 6,
                 7);
    EXPECT_ARRAY(stored_field(whole, "query_boundaries"), int32_t, 0, 2, 3, 5, 6);
}

CHECK_SLOT(metadata_take, "PApPe") {
    rowbin_metadata *taken = NULL;
    CALL(metadata_take, two_queries(), HOST(int32_t, 2, 1, 0), NULL, &taken);
    EXPECT_ARRAY(stored_field(keep(taken, SLOT_metadata_destroy), "label"), float, 7, 6, 5);
    EXPECT_ARRAY(stored_field(taken, "query_boundaries"), int32_t, 0, 1, 3);
    REFUSE(metadata_take, two_queries(), HOST(int32_t, 0, 2, 1), NULL, &taken);
}
