#include "host/files/stage.h"

static rowbin_array host_array(void *data, rowbin_dtype dtype, int32_t rank, const int64_t *shape) {
    return (rowbin_array){.data = data,
                          .device = {ROWBIN_DEVICE_CPU, 0},
                          .ndim = rank,
                          .dtype = dtype,
                          .shape = shape};
}

#define HOST_VECTOR(list, dtype) host_array((list).items, dtype, 1, &(list).count)

typedef struct matrix {
    rowbin_features features;
    rowbin_array values, row_ptr, columns;
    int64_t shape[2];
} matrix;

static const rowbin_features *describe(const rb_dataset *dataset, matrix *to) {
    *to = (matrix){.features = {.size = sizeof to->features, .values = &to->values},
                   .shape = {dataset->rows, dataset->features}};
    if (dataset->row_ptr.count == 0) {
        to->values = host_array(dataset->values.items, ROWBIN_FLOAT64, 2, to->shape);
        return &to->features;
    }
    to->values = dataset->values.items ? HOST_VECTOR(dataset->values, ROWBIN_FLOAT64)
                                       : HOST_VECTOR(dataset->narrow_values, ROWBIN_FLOAT32);
    to->row_ptr = HOST_VECTOR(dataset->row_ptr, ROWBIN_INT64);
    to->columns = HOST_VECTOR(dataset->columns, ROWBIN_INT32);
    to->features.row_ptr = &to->row_ptr;
    to->features.columns = &to->columns;
    to->features.features = dataset->features;
    return &to->features;
}

rowbin_status rb_stage_binner(rb_staged *staged, const rb_dataset *dataset,
                              const rb_file_options *options, rowbin_error *error) {
    RB_REQUIRE(error, dataset->features > 0,
               "the file has no features; if its fields were not told apart, pass --separator");
    rowbin_names names = {.size = sizeof names,
                          .columns = rb_strings_of(&dataset->column_names),
                          .categories = rb_strings_of(&dataset->category_names),
                          .first_category = dataset->first_category.items,
                          .classes = rb_strings_of(&dataset->class_names)};
    bool on_every_row = options->sample_rows.text && options->sample_rows.value == 0;
    rowbin_fit_options fit = {
        .size = sizeof fit,
        .flags = options->absent.value == RB_ABSENT_MISSING ? ROWBIN_ABSENT_IS_MISSING : 0,
        .max_bin = (int32_t)options->max_bin.value,
        .min_data_in_bin = (int32_t)options->min_data_in_bin.value,
        .sample_rows = on_every_row ? -1 : options->sample_rows.value,
        .seed = options->seed.value,
        .categorical = dataset->categorical.items,
        .categorical_count = dataset->categorical.count,
        .names = &names,
        .max_categories = options->max_categories.value};
    matrix matrix;
    return staged->api->binner_fit(staged->context, describe(dataset, &matrix), &fit, NULL,
                                   &staged->binner, error);
}

// The choices of a width are "auto", then doublings.
static int32_t bits_of(rb_option choice, int32_t narrowest) {
    return choice.value ? narrowest << (choice.value - 1) : 0;
}

static rowbin_status stage_bins(rb_staged *staged, const rb_dataset *dataset,
                                const rb_file_options *options, rowbin_error *error) {
    rowbin_transform_options transform = {.size = sizeof transform,
                                          .layout = (int32_t)options->layout.value,
                                          .value_bits = bits_of(options->value_bits, 8),
                                          .row_ptr_bits = bits_of(options->row_ptr_bits, 16)};
    matrix matrix;
    return staged->api->binner_transform(staged->binner, staged->context,
                                         describe(dataset, &matrix), &transform, NULL,
                                         &staged->bins, error);
}

rowbin_status rb_stage_metadata(rb_staged *staged, const rb_dataset *dataset, rowbin_error *error) {
    const int64_t init_shape[] = {dataset->rows, dataset->init_scores.count / dataset->rows};
    rowbin_array labels = HOST_VECTOR(dataset->labels, ROWBIN_FLOAT32);
    rowbin_array weights = HOST_VECTOR(dataset->weights, ROWBIN_FLOAT32);
    rowbin_array queries = HOST_VECTOR(dataset->query_starts, ROWBIN_INT64);
    rowbin_array init = host_array(dataset->init_scores.items, ROWBIN_FLOAT64, 2, init_shape);
    rowbin_metadata_fields fields = {.size = sizeof fields,
                                     .rows = dataset->rows,
                                     .label = dataset->labels.count ? &labels : NULL,
                                     .weight = dataset->weights.count ? &weights : NULL,
                                     .queries = dataset->query_starts.count ? &queries : NULL,
                                     .init_score = dataset->init_scores.count ? &init : NULL};
    RB_TRY(staged->api->metadata_create(staged->context, &staged->metadata, error));
    return staged->api->metadata_init(staged->metadata, &fields, NULL, error);
}

rowbin_status rb_read_for(const rb_staged *staged, const rb_read_request *request,
                          rb_dataset *dataset, rowbin_error *error) {
    rb_read_request reading = *request;
    rowbin_binner_info like = {.size = sizeof like};
    if (staged->binner) {
        RB_TRY(staged->api->binner_get_info(staged->binner, &like, error));
        reading.like = &like;
    }
    return rb_read_dataset(&reading, dataset, error);
}

rowbin_status rb_stage(rb_staged *staged, const rb_dataset *dataset, const rb_file_options *options,
                       rowbin_error *error) {
    if (!staged->binner) {
        RB_TRY(rb_stage_binner(staged, dataset, options, error));
    }
    RB_TRY(stage_bins(staged, dataset, options, error));
    return rb_stage_metadata(staged, dataset, error);
}

void rb_staged_destroy(rb_staged *staged) {
    staged->api->binner_destroy(staged->binner);
    staged->api->bins_destroy(staged->bins);
    staged->api->metadata_destroy(staged->metadata);
}
