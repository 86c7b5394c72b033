#include <math.h>

#include "host/smoke/arrays.h"

static rowbin_metadata *new_metadata(void) {
    rowbin_metadata *metadata = NULL;
    CALL(metadata_create, context, &metadata);
    return metadata;
}

// Four rows in two queries.
static rowbin_metadata *filled_in(rowbin_metadata *metadata) {
    rowbin_metadata_fields fields = {.size = sizeof fields,
                                     .rows = 4,
                                     .label = HOST(double, 0, 2, 1, 0.5),
                                     .weight = HOST(int32_t, 1, 2, 3, 4),
                                     .queries = HOST(int64_t, 9, 9, 9, 7),
                                     .query_form = ROWBIN_QUERY_AS_IDS};
    CALL(metadata_init, metadata, &fields, NULL);
    return metadata;
}

static rowbin_metadata *example(void) {
    return filled_in(keep(new_metadata(), SLOT_metadata_destroy));
}

static rowbin_export *export_of(const rowbin_metadata *metadata, int32_t which) {
    rowbin_export *exported = NULL;
    CALL(metadata_get, metadata, which, &exported);
    return exported;
}

static const rowbin_array *field(const rowbin_metadata *metadata, int32_t which) {
    return keep_export(export_of(metadata, which));
}

static void expect_example(const rowbin_metadata *metadata) {
    EXPECT_ARRAY(field(metadata, ROWBIN_FIELD_LABEL), float, 0, 2, 1, 0.5F);
    EXPECT_ARRAY(field(metadata, ROWBIN_FIELD_WEIGHT), float, 1, 2, 3, 4);
    EXPECT_ARRAY(field(metadata, ROWBIN_FIELD_QUERY_BOUNDARIES), int32_t, 0, 3, 4);
    EXPECT_ARRAY(field(metadata, ROWBIN_FIELD_QUERY_WEIGHT), float, 2, 4);
    EXPECT(!export_of(metadata, ROWBIN_FIELD_INIT_SCORE));
}

static const rowbin_state *example_state(void) {
    rowbin_state *state = NULL;
    CALL(metadata_get_state, example(), &state);
    return keep_state(state);
}

CHECK_SLOT(metadata_create, "PPe") {
    EXPECT(!export_of(keep(new_metadata(), SLOT_metadata_destroy), ROWBIN_FIELD_LABEL));
}

CHECK_SLOT(metadata_destroy, "p") {
    rowbin_metadata *metadata = filled_in(new_metadata());
    const rowbin_array *label = field(metadata, ROWBIN_FIELD_LABEL);
    CALL(metadata_destroy, metadata);
    CALL(metadata_destroy, NULL);
    EXPECT_ARRAY(label, float, 0, 2, 1, 0.5F);
}

CHECK_SLOT(metadata_init, "PSpe") {
    rowbin_metadata *metadata = example();
    REFUSE(metadata_init, metadata,
           SIZED(rowbin_metadata_fields, .rows = 2, .label = HOST(float, 1)), NULL);
    expect_example(metadata);
}

CHECK_SLOT(metadata_set_label, "Pafpe") {
    rowbin_metadata *metadata = example();
    const rowbin_array *label = field(metadata, ROWBIN_FIELD_LABEL);
    CALL(metadata_set_label, metadata, STORED(int64_t, 4, 3, 2, 1), ROWBIN_IN_PLACE, NULL);
    REFUSE(metadata_set_label, metadata, HOST(float, 0, 0, NAN, 0), ROWBIN_IN_PLACE, NULL);
    EXPECT_ARRAY(label, float, 4, 3, 2, 1);
}

CHECK_SLOT(metadata_set_weights, "Pafpe") {
    rowbin_metadata *metadata = example();
    CALL(metadata_set_weights, metadata, HOST(double, 1, 1, 7, -1), 0, NULL);
    REFUSE(metadata_set_weights, metadata, HOST(double, 1, 1, 1, 1e300), 0, NULL);
    EXPECT_ARRAY(field(metadata, ROWBIN_FIELD_WEIGHT), float, 1, 1, 7, -1);
    EXPECT_ARRAY(field(metadata, ROWBIN_FIELD_QUERY_WEIGHT), float, 3, -1);
}

CHECK_SLOT(metadata_set_query, "Paiafpe") {
    rowbin_metadata *metadata = example();
    CALL(metadata_set_query, metadata, HOST(int32_t, 1, 0, 3), ROWBIN_QUERY_AS_SIZES,
         HOST(float, 5, 6, 7), 0, NULL);
    REFUSE(metadata_set_query, metadata, HOST(int32_t, 1, 2, 1, 1), ROWBIN_QUERY_AS_IDS, NULL, 0,
           NULL);
    EXPECT_ARRAY(field(metadata, ROWBIN_FIELD_QUERY_BOUNDARIES), int32_t, 0, 1, 1, 4);
    EXPECT_ARRAY(field(metadata, ROWBIN_FIELD_QUERY_WEIGHT), float, 5, 6, 7);
}

CHECK_SLOT(metadata_set_init_score, "Pafpe") {
    rowbin_metadata *metadata = example();
    CALL(metadata_set_init_score, metadata, SHAPED(HOST(float, 1, 2, 3, 4, 5, 6, 7, 8), 4, 2), 0,
         NULL);
    REFUSE(metadata_set_init_score, metadata, HOST(float, 1, 2, 3, 4, 5), 0, NULL);
    EXPECT_ARRAY(field(metadata, ROWBIN_FIELD_INIT_SCORE), double, 1, 3, 5, 7, 2, 4, 6, 8);
}

CHECK_SLOT(metadata_get, "PiPe") { expect_example(example()); }

CHECK_SLOT(metadata_get_info, "POe") {
    rowbin_metadata_info info = {.size = sizeof info};
    CALL(metadata_get_info, example(), &info);
    EXPECT(info.rows == 4 && info.queries == 2 && info.classes == 0);
}

CHECK_SLOT(metadata_get_state, "PPe") {
    EXPECT_ARRAY(named(example_state(), "label"), float, 0, 2, 1, 0.5F);
}

CHECK_SLOT(metadata_from_state, "PPlpPe") {
    const rowbin_state *state = example_state();
    rowbin_metadata *metadata = NULL;
    CALL(metadata_from_state, context, state->arrays, state->count, NULL, &metadata);
    expect_example(keep(metadata, SLOT_metadata_destroy));
}
