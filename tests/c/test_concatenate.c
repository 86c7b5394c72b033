// Bins and metadata from the rows of others.
#include "tests/c/support/binned.h"
#include "tests/c/support/random.h"

SUITE(concatenate);

static rowbin_status join(const rowbin_bins *first, const rowbin_bins *second,
                          rowbin_transform_options options, rowbin_bins **bins) {
    options.size = sizeof options;
    *bins = NULL;
    return made_bins(api->bins_concatenate((const rowbin_bins *[]){first, second},
                                           1 + (second != NULL), &options, NULL, bins, &error),
                     bins);
}

static void check_repeats(const rowbin_bins *bins, const binned *b, int64_t times) {
    const int64_t rows = b->shape.rows, features = b->shape.features;
    tensor *out = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(times * rows, features));
    OK(api->bins_to_dense(bins, sent(out), NULL, &error));
    fetched(out);
    for (int64_t i = 0; i < out->count; i++) {
        CHECK(get(out, i) == (double)reference_bin(b, i / features % rows, i % features),
              "element %d", (int)i);
    }
}

Test(concatenate, bins_of_any_layouts_and_widths) {
    for (int layout = 0; layout < LAYOUTS; layout++) {
        const binned *b = random_binned(random_shape(layout));
        rowbin_bins *wide, *both, *dense;
        OK(join(b->bins, NULL, (rowbin_transform_options){.value_bits = 32, .row_ptr_bits = 64},
                &wide));
        CHECK(row_wise_data_of(wide).value_bits == 32 && row_wise_data_of(wide).row_ptr_bits == 64);
        OK(join(wide, b->bins, (rowbin_transform_options){0}, &both));
        check_repeats(both, b, 2);
        bool omits_all = true;
        for (int64_t f = 0; f < b->shape.features; f++) {
            omits_all &= b->omitted_bins[f] >= 0;
        }
        const rowbin_status status =
            join(both, wide, (rowbin_transform_options){.layout = ROWBIN_LAYOUT_DENSE}, &dense);
        if (omits_all) {
            OK(status);
            check_repeats(dense, b, 3);
        } else {
            REFUSED(status, ROWBIN_BAD_ARGUMENT, "no omitted bin");
        }
        forget_all();
    }
}

Test(concatenate, bins_of_other_features_are_refused) {
    binned_shape shape = {.rows = 3, .features = 4, .most_bins = 9, .value_bits = 8};
    const rowbin_bins *first = random_binned(shape)->bins;
    rowbin_bins *bins;
    shape.most_bins = 10;
    REFUSED(join(first, random_binned(shape)->bins, (rowbin_transform_options){0}, &bins),
            ROWBIN_BAD_ARGUMENT, "parts[1]", "one binner");
    shape.features = 5;
    REFUSED(join(first, random_binned(shape)->bins, (rowbin_transform_options){0}, &bins),
            ROWBIN_BAD_ARGUMENT, "5 features");
    REFUSED(api->bins_concatenate(&first, 0, NULL, NULL, &bins, &error), ROWBIN_BAD_ARGUMENT,
            "at least one");
}

static void destroy_metadata(void *metadata) { api->metadata_destroy(metadata); }

static const rowbin_metadata *metadata_of(rowbin_metadata_fields fields) {
    rowbin_metadata *metadata;
    fields.size = sizeof fields;
    OK(api->metadata_create(context, &metadata, &error));
    OK(api->metadata_init(remember(metadata, destroy_metadata), &fields, NULL, &error));
    return metadata;
}

#define LIST(...) VECTOR(IN_CONTEXT, ROWBIN_INT64, __VA_ARGS__)

// Queries of two rows, none and one, and init scores for two classes.
static const rowbin_metadata *example(const rowbin_array *query_weight) {
    return metadata_of((rowbin_metadata_fields){.rows = 3,
                                                .label = LIST(1, 2, 3),
                                                .weight = LIST(2, 4, 8),
                                                .queries = LIST(0, 2, 2, 3),
                                                .query_weight = query_weight,
                                                .init_score = LIST(1, 2, 3, 4, 5, 6)});
}

static const tensor *field_of(const rowbin_metadata *metadata, int32_t field) {
    rowbin_export *exported;
    OK(api->metadata_get(metadata, field, &exported, &error));
    return copy_of(kept(exported));
}

Test(concatenate, metadata_keeps_every_field) {
    const rowbin_metadata *parts[] = {metadata_of((rowbin_metadata_fields){0}), example(NULL),
                                      example(LIST(7, 8, 9))};
    rowbin_metadata *whole;
    OK(api->metadata_concatenate(parts, 3, NULL, &whole, &error));
    remember(whole, destroy_metadata);
    CHECK_ELEMENTS(field_of(whole, ROWBIN_FIELD_WEIGHT), 2, 4, 8, 2, 4, 8);
    CHECK_ELEMENTS(field_of(whole, ROWBIN_FIELD_QUERY_BOUNDARIES), 0, 2, 2, 3, 5, 5, 6);
    CHECK_ELEMENTS(field_of(whole, ROWBIN_FIELD_QUERY_WEIGHT), 3, 0, 8, 7, 8, 9);
    CHECK_ELEMENTS(field_of(whole, ROWBIN_FIELD_INIT_SCORE), 1, 4, 2, 5, 3, 6, 1, 4, 2, 5, 3, 6);
    parts[2] = metadata_of((rowbin_metadata_fields){.rows = 1, .label = LIST(1)});
    REFUSED(api->metadata_concatenate(parts, 3, NULL, &whole, &error), ROWBIN_BAD_ARGUMENT,
            "parts[2] lacks weight");
}

Test(concatenate, taken_metadata_keeps_queries_that_are_listed_together) {
    for (int is_given = 0; is_given < 2; is_given++) {
        const rowbin_metadata *metadata = example(is_given ? LIST(7, 8, 9) : NULL);
        rowbin_metadata *taken;
        OK(api->metadata_take(metadata, LIST(2, 1, 1), NULL, &taken, &error));
        remember(taken, destroy_metadata);
        CHECK_ELEMENTS(field_of(taken, ROWBIN_FIELD_LABEL), 3, 2, 2);
        CHECK_ELEMENTS(field_of(taken, ROWBIN_FIELD_QUERY_BOUNDARIES), 0, 1, 3);
        CHECK_ELEMENTS(field_of(taken, ROWBIN_FIELD_QUERY_WEIGHT), is_given ? 9 : 8,
                       is_given ? 7 : 4);
        CHECK_ELEMENTS(field_of(taken, ROWBIN_FIELD_INIT_SCORE), 3, 6, 2, 5, 2, 5);
        REFUSED(api->metadata_take(metadata, LIST(0, 2, 1), NULL, &taken, &error),
                ROWBIN_BAD_ARGUMENT, "rows[2] is 1", "together");
        REFUSED(api->metadata_take(metadata, LIST(3), NULL, &taken, &error), ROWBIN_BAD_ARGUMENT,
                "rows[0] is 3");
    }
}
