// Metadata: every field, from host memory and from the context's.
#include <fenv.h>
#include <math.h>

#include "tests/c/support/random.h"
#include "tests/c/support/tensor.h"

SUITE(metadata);

#define FLOATS(...) VECTOR(where, ROWBIN_FLOAT64, __VA_ARGS__)
#define INTEGERS(...) VECTOR(where, ROWBIN_INT64, __VA_ARGS__)
#define EACH_PLACE for (place where = ON_HOST; where <= IN_CONTEXT; where++)

static void destroy(void *metadata) { api->metadata_destroy(metadata); }

static rowbin_metadata *with_fields(rowbin_metadata_fields fields) {
    rowbin_metadata *metadata;
    fields.size = sizeof fields;
    OK(api->metadata_create(context, &metadata, &error));
    OK(api->metadata_init(remember(metadata, destroy), &fields, NULL, &error));
    return metadata;
}

static rowbin_metadata *with_rows(int64_t rows) {
    return with_fields((rowbin_metadata_fields){.rows = rows});
}

static const rowbin_array *exported(const rowbin_metadata *metadata, int field) {
    rowbin_export *array;
    OK(api->metadata_get(metadata, field, &array, &error));
    CHECK(!array || array->flags == ROWBIN_EXPORT_READ_ONLY);
    return array ? kept(array) : NULL;
}

static tensor *stored(const rowbin_metadata *metadata, int field) {
    return copy_of(exported(metadata, field));
}

static rowbin_status set_label(rowbin_metadata *metadata, const rowbin_array *label) {
    return api->metadata_set_label(metadata, label, 0, NULL, &error);
}

static rowbin_status set_weights(rowbin_metadata *metadata, const rowbin_array *weight) {
    return api->metadata_set_weights(metadata, weight, 0, NULL, &error);
}

static rowbin_status set_scores(rowbin_metadata *metadata, const rowbin_array *scores) {
    return api->metadata_set_init_score(metadata, scores, 0, NULL, &error);
}

static rowbin_status set_query(rowbin_metadata *metadata, int form, const rowbin_array *queries) {
    return api->metadata_set_query(metadata, queries, form, NULL, 0, NULL, &error);
}

static rowbin_metadata *with_everything(place where) {
    return with_fields((rowbin_metadata_fields){.rows = 3,
                                                .label = FLOATS(1, 0, 2),
                                                .weight = FLOATS(1, 3, -5),
                                                .queries = INTEGERS(0, 2, 3),
                                                .init_score = FLOATS(1, 2, 3, 4, 5, 6)});
}

static void check_everything(const rowbin_metadata *metadata) {
    CHECK_ELEMENTS(stored(metadata, ROWBIN_FIELD_LABEL), 1, 0, 2);
    CHECK_ELEMENTS(stored(metadata, ROWBIN_FIELD_WEIGHT), 1, 3, -5);
    CHECK_ELEMENTS(stored(metadata, ROWBIN_FIELD_QUERY_BOUNDARIES), 0, 2, 3);
    CHECK_ELEMENTS(stored(metadata, ROWBIN_FIELD_QUERY_WEIGHT), 2, -5);
    CHECK_ELEMENTS(stored(metadata, ROWBIN_FIELD_INIT_SCORE), 1, 4, 2, 5, 3, 6);
    rowbin_metadata_info info = {.size = sizeof info};
    OK(api->metadata_get_info(metadata, &info, &error));
    CHECK(info.rows == 3 && info.queries == 2 && info.classes == 2);
}

Test(metadata, init_replaces_all_five_and_clears_the_rest) {
    EACH_PLACE {
        rowbin_metadata *metadata = with_everything(where);
        check_everything(metadata);
        const rowbin_array *old_label = exported(metadata, ROWBIN_FIELD_LABEL);
        rowbin_metadata_fields fewer = {.size = sizeof fewer, .rows = 1, .label = FLOATS(7)};
        OK(api->metadata_init(metadata, &fewer, NULL, &error));
        CHECK_ELEMENTS(stored(metadata, ROWBIN_FIELD_LABEL), 7);
        CHECK_ELEMENTS(copy_of(old_label), 1, 0, 2);
        for (int field = ROWBIN_FIELD_WEIGHT; field <= ROWBIN_FIELD_INIT_SCORE; field++) {
            CHECK(!exported(metadata, field));
        }
    }
}

Test(metadata, any_dtype_and_strides_are_stored_alike) {
    for (int round = 0; round < effort(104, 26); round++) {
        int64_t rows = random_between(0, round < 26 ? 70 : 3000), classes = random_between(1, 4);
        place where = round % 2;
        rowbin_dtype dtype = EVERY_DTYPE[round % 13];
        tensor *label = scattered_tensor(where, dtype, SHAPE(rows));
        tensor *scores = scattered_tensor(where, dtype, SHAPE(rows, classes));
        for (int64_t i = 0; i < rows * classes; i++) {
            set(scores, i, 100 * random_unit());
            set(label, i / classes, 100 * random_unit());
        }
        rowbin_metadata *metadata = with_fields((rowbin_metadata_fields){
            .rows = rows, .label = sent(label), .init_score = sent(scores)});
        tensor *labels = stored(metadata, ROWBIN_FIELD_LABEL);
        tensor *stored_scores = stored(metadata, ROWBIN_FIELD_INIT_SCORE);
        CHECK(same_dtype(labels->array.dtype, ROWBIN_FLOAT32) && labels->count == rows);
        CHECK(stored_scores->shape[1] == classes && stored_scores->strides[0] == 1);
        for (int64_t i = 0; i < rows * classes; i++) {
            CHECK(get(labels, i / classes) == (float)get(label, i / classes), "round %d", round);
            CHECK(get(stored_scores, i) == get(scores, i), "round %d", round);
        }
        forget_all();
    }
}

Test(metadata, numbers_round_once_to_nearest_whatever_the_callers_mode) {
    EACH_PLACE {
        tensor *wide = compact_tensor(where, ROWBIN_INT64, SHAPE(1));
        *(int64_t *)element(wide, 0) = (1LL << 60) + (1LL << 36) + 1;
        rowbin_metadata *metadata = with_rows(1);
        fesetround(FE_DOWNWARD);
        OK(set_label(metadata, sent(wide)));
        CHECK(fegetround() == FE_DOWNWARD);
        fesetround(FE_TONEAREST);
        CHECK_ELEMENTS(stored(metadata, ROWBIN_FIELD_LABEL), 0x1p60 + 0x1p37);
        OK(set_label(metadata, FLOATS(0x1p-149)));
        CHECK_ELEMENTS(stored(metadata, ROWBIN_FIELD_LABEL), 0x1p-149);
        OK(set_label(metadata, VECTOR(where, ROWBIN_FLOAT16, -0x1p-24)));
        CHECK_ELEMENTS(stored(metadata, ROWBIN_FIELD_LABEL), -0x1p-24);
    }
}

Test(metadata, bad_values_are_named_and_change_nothing) {
    const int bad = ROWBIN_BAD_ARGUMENT;
    EACH_PLACE {
        rowbin_metadata *m = with_everything(where);
        REFUSED(set_label(m, FLOATS(1, NAN, NAN)), bad, "label at row 1 is NaN", "finite");
        REFUSED(set_label(m, FLOATS(1, 2, 1e39)), bad, "label at row 2 is 1e+39", "float32");
        REFUSED(set_label(m, VECTOR(where, ROWBIN_FLOAT16, 1, INFINITY, 1)), bad, "row 1 is inf");
        REFUSED(set_label(m, FLOATS(1, 2)), bad, "label has 2 values", "3 rows");
        REFUSED(set_weights(m, FLOATS(-INFINITY, 1, 1)), bad, "weight at row 0 is -inf");
        REFUSED(set_scores(m, FLOATS(1, 2, 3, 4, 5, NAN)), bad, "init_score at row 2, class 1");
        REFUSED(set_scores(m, FLOATS(1, 2, 3, 4)), bad, "init_score has shape [4]", "3 rows");
        REFUSED(api->metadata_set_query(m, INTEGERS(0, 1, 3), 0, FLOATS(1, NAN), 0, NULL, &error),
                bad, "query_weight at query 1 is NaN");
        REFUSED(api->metadata_set_query(m, INTEGERS(0, 3), 0, FLOATS(1, 2), 0, NULL, &error), bad,
                "query_weight has 2 values", "1 queries");
        REFUSED(api->metadata_set_query(m, NULL, 0, FLOATS(1), 0, NULL, &error), bad, "without");
        rowbin_metadata_fields fields = {
            .size = sizeof fields, .rows = 1, .label = FLOATS(9), .init_score = FLOATS(NAN)};
        REFUSED(api->metadata_init(m, &fields, NULL, &error), bad, "init_score at row 0 is NaN");
        check_everything(m);
    }
}

Test(metadata, bad_queries_are_named_and_change_nothing) {
    enum { BOUNDARIES = ROWBIN_QUERY_AS_BOUNDARIES, SIZES, IDS, BAD = ROWBIN_BAD_ARGUMENT };
    EACH_PLACE {
        rowbin_metadata *m = with_everything(where);
        REFUSED(set_query(m, BOUNDARIES, INTEGERS(1, 3)), BAD, "query_boundaries[0] is 1");
        REFUSED(set_query(m, BOUNDARIES, INTEGERS(0, 2)), BAD, "[1] is 2", "0 to 3 rows");
        REFUSED(set_query(m, BOUNDARIES, INTEGERS(0, 2, 1, 3)), BAD, "[2] is 1", "never fall");
        REFUSED(set_query(m, BOUNDARIES, FLOATS(0, 1.5, 3)), BAD, "[1] is 1.5", "whole");
        REFUSED(set_query(m, SIZES, INTEGERS(5, -2)), BAD, "query_sizes[0] is 5");
        REFUSED(set_query(m, SIZES, INTEGERS(1, -2, 4)), BAD, "query_sizes[1] is -2");
        REFUSED(set_query(m, SIZES, INTEGERS(1, 1)), BAD, "add up to 2", "3 rows");
        REFUSED(set_query(m, SIZES, INTEGERS(0x1p31 - 1, 0x1p31 - 1, 5)), BAD, "2147483647");
        REFUSED(set_query(m, IDS, INTEGERS(5, 9, 5)), BAD, "query_ids[2] is 5", "sort the rows");
        REFUSED(set_query(m, IDS, INTEGERS(5, 9)), BAD, "query_ids has 2 values");
        REFUSED(set_query(m, 3, INTEGERS(0, 3)), BAD, "query_form is 3");
        check_everything(m);
    }
}

Test(metadata, ids_and_sizes_give_boundaries) {
    EACH_PLACE {
        rowbin_metadata *m = with_rows(4);
        REFUSED(set_query(m, ROWBIN_QUERY_AS_SIZES, INTEGERS(7, 7, 9, 9)), ROWBIN_BAD_ARGUMENT,
                "add up to 4 rows");
        OK(set_query(m, ROWBIN_QUERY_AS_IDS, INTEGERS(7, 7, 9, 9)));
        CHECK_ELEMENTS(stored(m, ROWBIN_FIELD_QUERY_BOUNDARIES), 0, 2, 4);
        OK(set_query(m, ROWBIN_QUERY_AS_IDS, INTEGERS(0x1p32 + 2, 0x1p32 + 1, 1, -1)));
        CHECK_ELEMENTS(stored(m, ROWBIN_FIELD_QUERY_BOUNDARIES), 0, 1, 2, 3, 4);
        OK(set_query(m, ROWBIN_QUERY_AS_SIZES, FLOATS(1, 0, 3)));
        CHECK_ELEMENTS(stored(m, ROWBIN_FIELD_QUERY_BOUNDARIES), 0, 1, 1, 4);
    }
}

Test(metadata, query_weights_follow_weights_and_queries_unless_given) {
    EACH_PLACE {
        rowbin_metadata *m = with_rows(3);
        OK(set_query(m, ROWBIN_QUERY_AS_SIZES, INTEGERS(2, 0, 1)));
        CHECK(!exported(m, ROWBIN_FIELD_QUERY_WEIGHT));
        OK(set_weights(m, FLOATS(1, 3, 5)));
        CHECK_ELEMENTS(stored(m, ROWBIN_FIELD_QUERY_WEIGHT), 2, 0, 5);
        OK(api->metadata_set_query(m, INTEGERS(0, 3), 0, FLOATS(8), 0, NULL, &error));
        OK(set_weights(m, FLOATS(0x1p30, 3, -0x1p30)));
        CHECK_ELEMENTS(stored(m, ROWBIN_FIELD_QUERY_WEIGHT), 8);
        OK(set_query(m, ROWBIN_QUERY_AS_SIZES, INTEGERS(3)));
        CHECK_ELEMENTS(stored(m, ROWBIN_FIELD_QUERY_WEIGHT), 1);
        OK(set_weights(m, NULL));
        CHECK(!exported(m, ROWBIN_FIELD_QUERY_WEIGHT) && !exported(m, ROWBIN_FIELD_WEIGHT));
    }
}

Test(metadata, many_queries_by_id_get_their_means_summed_in_row_order) {
    int64_t rows = effort((1 << 20) + 5000, 5000), queries = 0;
    int64_t *starts = test_memory((rows + 1) * sizeof *starts);
    tensor *ids = compact_tensor(IN_CONTEXT, ROWBIN_UINT64, SHAPE(rows));
    tensor *weight = compact_tensor(ON_HOST, ROWBIN_FLOAT32, SHAPE(rows));
    for (uint64_t row = 0, id = 0; row < (uint64_t)rows; row++) {
        if (row == 0 || random_between(0, 90) == 0) {
            id = random_bits();
            starts[queries++] = (int64_t)row;
        }
        *(uint64_t *)element(ids, (int64_t)row) = id;
        set(weight, (int64_t)row, ldexp(random_normal(), (int)random_between(-60, 60)));
    }
    starts[queries] = rows;
    rowbin_metadata *m = with_fields((rowbin_metadata_fields){.rows = rows,
                                                              .weight = sent(weight),
                                                              .queries = sent(ids),
                                                              .query_form = ROWBIN_QUERY_AS_IDS});
    tensor *boundaries = stored(m, ROWBIN_FIELD_QUERY_BOUNDARIES);
    tensor *means = stored(m, ROWBIN_FIELD_QUERY_WEIGHT);
    CHECK(means->count == queries);
    for (int64_t query = 0; query < queries; query++) {
        double sum = 0;
        for (int64_t row = starts[query]; row < starts[query + 1]; row++) {
            sum += get(weight, row);
        }
        CHECK(get(boundaries, query + 1) == starts[query + 1]);
        CHECK(get(means, query) == (float)(sum / (double)(starts[query + 1] - starts[query])));
    }
}

Test(metadata, init_scores_are_stored_class_major_and_may_grow) {
    EACH_PLACE {
        rowbin_metadata *m = with_rows(2);
        OK(set_scores(m, FLOATS(1e300, 2)));
        CHECK_ELEMENTS(stored(m, ROWBIN_FIELD_INIT_SCORE), 1e300, 2);
        OK(set_scores(m, filled(compact_tensor(where, ROWBIN_INT8, SHAPE(2, 3)),
                                (double[]){1, 2, 3, 4, 5, 6})));
        const double *memory = element(stored(m, ROWBIN_FIELD_INIT_SCORE), 0);
        for (int i = 0; i < 6; i++) {
            CHECK(memory[i] == ((double[]){1, 4, 2, 5, 3, 6})[i]);
        }
    }
}

Test(metadata, in_place_keeps_addresses_and_refuses_another_size) {
    const uint32_t in_place = ROWBIN_IN_PLACE;
    EACH_PLACE {
        rowbin_metadata *m = with_everything(where);
        const rowbin_array *label = exported(m, ROWBIN_FIELD_LABEL);
        const rowbin_array *means = exported(m, ROWBIN_FIELD_QUERY_WEIGHT);
        REFUSED(api->metadata_set_label(m, FLOATS(5, 5, NAN), in_place, NULL, &error),
                ROWBIN_BAD_ARGUMENT, "row 2");
        REFUSED(api->metadata_set_label(m, NULL, in_place, NULL, &error), ROWBIN_BAD_ARGUMENT,
                "cleared");
        REFUSED(api->metadata_set_init_score(m, FLOATS(1, 2, 3), in_place, NULL, &error),
                ROWBIN_BAD_ARGUMENT, "from 2 to 1 classes");
        REFUSED(api->metadata_set_query(m, INTEGERS(0, 3), 0, NULL, in_place, NULL, &error),
                ROWBIN_BAD_ARGUMENT, "from 2 to 1 queries");
        REFUSED(api->metadata_set_label(with_rows(1), FLOATS(1), in_place, NULL, &error),
                ROWBIN_WRONG_STATE, "label is not set");
        check_everything(m);

        rowbin_array reversed = *label;
        reversed.byte_offset = 2 * sizeof(float);
        reversed.strides = (int64_t[]){-1};
        OK(api->metadata_set_label(m, &reversed, in_place, NULL, &error));
        CHECK_ELEMENTS(copy_of(label), 2, 0, 1);
        OK(api->metadata_set_weights(m, FLOATS(2, 4, 8), in_place, NULL, &error));
        CHECK_ELEMENTS(copy_of(means), 3, 8);
        OK(api->metadata_set_query(m, INTEGERS(0, 1, 3), 0, NULL, in_place, NULL, &error));
        CHECK_ELEMENTS(copy_of(means), 2, 6);
        CHECK(exported(m, ROWBIN_FIELD_LABEL)->data == label->data);
    }
}

Test(metadata, host_input_longer_than_one_upload_piece_is_stored_and_checked_to_its_end) {
    int64_t rows = effort((16 << 20) + 1001, 300001);
    tensor *label = compact_tensor(ON_HOST, ROWBIN_FLOAT64, SHAPE(rows));
    double *values = element(label, 0);
    for (int64_t row = 0; row < rows; row++) {
        values[row] = (double)(row % 1000003);
    }
    rowbin_metadata *m = with_fields((rowbin_metadata_fields){.rows = rows, .label = sent(label)});
    values[rows - 2] = NAN;
    REFUSED(set_label(m, sent(label)), ROWBIN_BAD_ARGUMENT, formatted("row %" PRId64, rows - 2));
    REFUSED(set_scores(m, sent(label)), ROWBIN_BAD_ARGUMENT, formatted("row %" PRId64, rows - 2));
    const float *kept_labels = element(stored(m, ROWBIN_FIELD_LABEL), 0);
    for (int64_t row = 0; row < rows; row++) {
        CHECK(kept_labels[row] == (float)(row % 1000003), "row %" PRId64, row);
    }
}

static rowbin_metadata *through_state(const rowbin_metadata *metadata) {
    rowbin_state *state;
    rowbin_metadata *restored;
    OK(api->metadata_get_state(metadata, &state, &error));
    OK(api->metadata_from_state(context, state->arrays, state->count, NULL, &restored, &error));
    state->release(state);
    return remember(restored, destroy);
}

Test(metadata, state_restores_fields_and_whether_query_weights_were_given) {
    place where = ON_HOST;
    rowbin_metadata *m = through_state(with_everything(where));
    check_everything(m);
    OK(set_weights(m, FLOATS(1, 1, 4)));
    CHECK_ELEMENTS(stored(m, ROWBIN_FIELD_QUERY_WEIGHT), 1, 4);
    OK(api->metadata_set_query(m, INTEGERS(0, 3), 0, FLOATS(8), 0, NULL, &error));
    m = through_state(m);
    OK(set_weights(m, FLOATS(1, 1, 1)));
    CHECK_ELEMENTS(stored(m, ROWBIN_FIELD_QUERY_WEIGHT), 8);
}

Test(metadata, a_newer_or_incomplete_state_is_refused) {
    place where = IN_CONTEXT;
    rowbin_metadata *m;
    rowbin_named_array arrays[] = {{"metadata_version", *INTEGERS(2)}};
    REFUSED(api->metadata_from_state(context, arrays, 1, NULL, &m, &error), ROWBIN_UNSUPPORTED,
            "metadata_version is 2", "upgrade");
    arrays[0].array = *INTEGERS(1);
    REFUSED(api->metadata_from_state(context, arrays, 1, NULL, &m, &error), ROWBIN_BAD_ARGUMENT,
            "metadata_rows");
}
