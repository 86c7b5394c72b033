// The operations. Add one here and it is failed at every allocation, raced and captured.
#include <stdio.h>

#include "tests/workload/workload.h"

#define SIZED(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})
#define CONTEXT (desk->world->context)
#define STREAM_AND_ERROR desk->stream, &desk->error

static const rowbin_array *in(const desk *desk, input which) {
    return &(desk->variant & FROM_HOST ? desk->world->on_host : desk->world->in_context)[which];
}

static int layout(const desk *desk) { return (desk->variant & SPARSE) != 0; }
static const rowbin_bins *bins(const desk *desk) { return desk->world->bins[layout(desk)]; }
static uint32_t checking(const desk *desk) {
    return desk->variant & UNCHECKED ? ROWBIN_UNCHECKED : 0;
}

// The step's next output, which follows the others in memory. Lengths of 0 are left out.
static const rowbin_array *out(desk *desk, rowbin_dtype dtype, int64_t first, int64_t second,
                               int64_t third) {
    ENSURE(desk->output_count < MOST_OUTPUTS, "too many outputs");
    const rowbin_array *memory = &desk->output_memory->array;
    output *next = &desk->outputs[desk->output_count++];
    *next = (output){{.data = (char *)memory->data + desk->output_bytes,
                      .device = memory->device,
                      .ndim = (first > 0) + (second > 0) + (third > 0),
                      .dtype = dtype,
                      .shape = next->shape},
                     {first, second, third}};
    desk->output_bytes += (array_bytes(&next->array) + 63) / 64 * 64;
    ENSURE(desk->output_bytes <= memory->shape[0], "the desk has too little room for outputs");
    return &next->array;
}

static rowbin_scratch scratch(const desk *desk, uint64_t bytes) {
    const rowbin_array *memory = &desk->scratch_memory->array;
    ENSURE(bytes <= (uint64_t)memory->shape[0], "the desk has too little scratch");
    return (rowbin_scratch){memory->data, bytes};
}

// In the variant that has its own, gives `args` the scratch that SLOT_scratch_bytes asks for.
#define TAKE_SCRATCH(args, slot, ...)                                                              \
    do {                                                                                           \
        if (desk->variant & OWN_SCRATCH) {                                                         \
            uint64_t bytes;                                                                        \
            SUCCEED(desk,                                                                          \
                    desk->api->slot##_scratch_bytes(__VA_ARGS__, args, &bytes, &desk->error));     \
            (args)->scratch = scratch(desk, bytes);                                                \
        }                                                                                          \
    } while (0)

// ---- Contexts -----------------------------------------------------------------------------------

static rowbin_status probe(desk *desk) { return desk->api->probe(0, &desk->error); }

static rowbin_status create_context(desk *desk) {
    return desk->api->context_create(SIZED(rowbin_context_options, .threads = 4),
                                     &desk->made.context, &desk->error);
}

static rowbin_status allocate(desk *desk) {
    return desk->api->allocate(CONTEXT, &ROWBIN_INT8, 1, &desk->world->rows, desk->made.exports,
                               &desk->error);
}

// A context's first large copy sets up its pinned buffers.
static rowbin_status copy_in_new_context(desk *desk) {
    rowbin_status status = create_context(desk);
    if (status == ROWBIN_OK) {
        const rowbin_array *matrix = &desk->world->on_host[MATRIX];
        int64_t rows = desk->world->rows;
        status =
            desk->api->copy(desk->made.context, out(desk, ROWBIN_FLOAT32, rows, FEATURES, 0)->data,
                            (char *)matrix->data + matrix->byte_offset,
                            rows * FEATURES * sizeof(float), STREAM_AND_ERROR);
        desk->api->context_destroy(desk->made.context);
        desk->made.context = NULL;
    }
    return status;
}

// ---- Metadata -----------------------------------------------------------------------------------

static rowbin_status create_metadata(desk *desk) {
    return desk->api->metadata_create(CONTEXT, &desk->made.metadata, &desk->error);
}

rowbin_status init_metadata(desk *desk, rowbin_metadata *metadata) {
    const rowbin_metadata_fields *fields =
        SIZED(rowbin_metadata_fields, .rows = desk->world->rows, .label = in(desk, LABELS),
              .weight = in(desk, WEIGHTS), .queries = in(desk, QUERY_BOUNDARIES),
              .init_score = in(desk, GRADIENTS));
    return desk->api->metadata_init(metadata, fields, STREAM_AND_ERROR);
}

static rowbin_status init_again(desk *desk) {
    const rowbin_metadata_fields *fields =
        SIZED(rowbin_metadata_fields, .rows = desk->world->rows, .label = in(desk, WEIGHTS),
              .weight = in(desk, LABELS), .queries = in(desk, QUERY_IDS),
              .query_form = ROWBIN_QUERY_AS_IDS, .init_score = in(desk, LABELS));
    return desk->api->metadata_init(desk->metadata, fields, STREAM_AND_ERROR);
}

static rowbin_status set_label(desk *desk) {
    return desk->api->metadata_set_label(desk->metadata, in(desk, WEIGHTS), 0, STREAM_AND_ERROR);
}

static rowbin_status set_weights(desk *desk) {
    return desk->api->metadata_set_weights(desk->metadata, in(desk, LABELS), 0, STREAM_AND_ERROR);
}

static rowbin_status set_weights_in_place(desk *desk) {
    return desk->api->metadata_set_weights(desk->metadata, in(desk, LABELS), ROWBIN_IN_PLACE,
                                           STREAM_AND_ERROR);
}

static rowbin_status set_query(desk *desk) {
    return desk->api->metadata_set_query(desk->metadata, in(desk, QUERY_IDS), ROWBIN_QUERY_AS_IDS,
                                         NULL, 0, STREAM_AND_ERROR);
}

static rowbin_status set_init_score(desk *desk) {
    return desk->api->metadata_set_init_score(desk->metadata, in(desk, LABELS), 0,
                                              STREAM_AND_ERROR);
}

static rowbin_status get_label(desk *desk) {
    return desk->api->metadata_get(desk->world->metadata, ROWBIN_FIELD_LABEL, desk->made.exports,
                                   &desk->error);
}

static rowbin_status get_metadata_state(desk *desk) {
    return desk->api->metadata_get_state(desk->world->metadata, &desk->made.state, &desk->error);
}

static rowbin_status restore_metadata(desk *desk) {
    const rowbin_state *state = desk->world->metadata_state;
    return desk->api->metadata_from_state(CONTEXT, state->arrays, state->count, desk->stream,
                                          &desk->made.metadata, &desk->error);
}

// ---- Binners ------------------------------------------------------------------------------------

static rowbin_features features(const desk *desk, bool csr) {
    return csr ? *SIZED(rowbin_features, .values = in(desk, CSR_VALUES),
                        .row_ptr = in(desk, CSR_ROW_PTR), .columns = in(desk, CSR_COLUMNS),
                        .features = FEATURES)
               : *SIZED(rowbin_features, .values = in(desk, MATRIX));
}

static rowbin_status fit_on(desk *desk, int64_t sample_rows) {
    rowbin_features matrix = features(desk, desk->variant & SPARSE);
    const rowbin_names *names =
        SIZED(rowbin_names, .columns = {FEATURES, (int64_t[]){0, 1, 2, 3, 4, 5, 6}, "abcdef"});
    const rowbin_fit_options *options =
        SIZED(rowbin_fit_options, .sample_rows = sample_rows,
              .categorical = &(int32_t){FEATURES - 1}, .categorical_count = 1, .names = names);
    return desk->api->binner_fit(CONTEXT, &matrix, options, desk->stream, &desk->made.binner,
                                 &desk->error);
}

rowbin_status fit(desk *desk) { return fit_on(desk, -1); }
static rowbin_status fit_on_sample(desk *desk) { return fit_on(desk, 100); }

static rowbin_status sample_rows(desk *desk) {
    int32_t rows[100];
    int64_t count;
    rowbin_status status = desk->api->binner_sample_rows(
        desk->world->rows, SIZED(rowbin_fit_options, .sample_rows = 100), rows, &count,
        &desk->error);
    return status != ROWBIN_OK
               ? status
               : desk->api->copy(CONTEXT, out(desk, ROWBIN_INT32, count, 0, 0)->data, rows,
                                 count * sizeof *rows, STREAM_AND_ERROR);
}

static rowbin_status from_edges(desk *desk) {
    const rowbin_edges *edges = SIZED(rowbin_edges, .features = 2, .offsets = (int64_t[]){0, 2, 3},
                                      .edges = (double[]){-1, 1, 0});
    return desk->api->binner_from_edges(edges, &desk->made.binner, &desk->error);
}

static rowbin_status get_binner_state(desk *desk) {
    return desk->api->binner_get_state(desk->world->binner, &desk->made.state, &desk->error);
}

static rowbin_status restore_binner(desk *desk) {
    const rowbin_state *state = desk->world->binner_state;
    return desk->api->binner_from_state(state->arrays, state->count, &desk->made.binner,
                                        &desk->error);
}

static rowbin_status transform(desk *desk, bool csr) {
    rowbin_features matrix = features(desk, csr);
    const rowbin_transform_options *options =
        SIZED(rowbin_transform_options,
              .layout = layout(desk) ? ROWBIN_LAYOUT_SPARSE : ROWBIN_LAYOUT_DENSE);
    return desk->api->binner_transform(desk->world->binner, CONTEXT, &matrix, options, desk->stream,
                                       &desk->made.bins, &desk->error);
}

rowbin_status transform_matrix(desk *desk) { return transform(desk, false); }
static rowbin_status transform_csr(desk *desk) { return transform(desk, true); }

// ---- Bins ---------------------------------------------------------------------------------------

static rowbin_row_wise_arrays row_wise_arrays(const desk *desk) {
    const rowbin_row_wise_data *data = &desk->world->data[layout(desk)];
    return *SIZED(rowbin_row_wise_arrays, .values = &data->values->array,
                  .row_ptr = data->row_ptr ? &data->row_ptr->array : NULL,
                  .feature_offsets = &data->feature_offsets->array,
                  .omitted_bins = &data->omitted_bins->array);
}

static rowbin_status import(desk *desk) {
    rowbin_row_wise_arrays arrays = row_wise_arrays(desk);
    return desk->api->bins_import(CONTEXT, &arrays, desk->stream, &desk->made.bins, &desk->error);
}

static rowbin_status get_row_wise_data(desk *desk) {
    rowbin_row_wise_data data = {.size = sizeof data};
    rowbin_status status = desk->api->bins_get_row_wise_data(bins(desk), &data, &desk->error);
    desk->made =
        (products){.exports = {data.values, data.row_ptr, data.feature_offsets, data.omitted_bins}};
    return status;
}

static rowbin_status get_bins_state(desk *desk) {
    return desk->api->bins_get_state(bins(desk), &desk->made.state, &desk->error);
}

static rowbin_status restore_bins(desk *desk) {
    const rowbin_state *state = desk->world->bins_states[layout(desk)];
    return desk->api->bins_from_state(CONTEXT, state->arrays, state->count, desk->stream,
                                      &desk->made.bins, &desk->error);
}

static rowbin_status take(desk *desk) {
    return desk->api->bins_take(bins(desk), in(desk, ROW_LIST), desk->stream, &desk->made.bins,
                                &desk->error);
}

static rowbin_status take_into(desk *desk) {
    const rowbin_row_wise_data *data = &desk->world->data[layout(desk)];
    const rowbin_dtype stored = data->values->array.dtype;
    const int64_t rows = desk->world->rows;
    rowbin_take_args args = {
        .size = sizeof args, .flags = checking(desk), .rows = in(desk, ROW_LIST)};
    if (data->is_sparse) {
        args.row_ptr = out(desk, ROWBIN_INT64, rows + 1, 0, 0);
        args.values = out(desk, stored, rows * FEATURES, 0, 0);
    } else {
        args.values = out(desk, stored, rows, FEATURES, 0);
    }
    TAKE_SCRATCH(&args, bins_take_into, bins(desk));
    return desk->api->bins_take_into(bins(desk), &args, STREAM_AND_ERROR);
}

static rowbin_status lookup(desk *desk) {
    const rowbin_lookup_args *args =
        SIZED(rowbin_lookup_args, .flags = checking(desk), .rows = in(desk, ROW_LIST),
              .features = in(desk, FEATURE_LIST),
              .out = out(desk, ROWBIN_INT32, desk->world->rows, 0, 0));
    return desk->api->bins_lookup(bins(desk), args, STREAM_AND_ERROR);
}

static rowbin_status borrow_to_dense(desk *desk) {
    rowbin_row_wise_arrays arrays = row_wise_arrays(desk);
    arrays.slots = desk->world->slots;
    arrays.max_bins = desk->world->data[0].max_bins;
    rowbin_bins *borrowed;
    rowbin_status status = desk->api->bins_borrow(CONTEXT, &arrays, &borrowed, &desk->error);
    if (status == ROWBIN_OK) {
        status = desk->api->bins_to_dense(
            borrowed, out(desk, ROWBIN_INT32, desk->world->rows, FEATURES, 0), STREAM_AND_ERROR);
        desk->api->bins_destroy(borrowed);
    }
    return status;
}

// ---- Histograms ---------------------------------------------------------------------------------

static rowbin_status histogram(desk *desk, rowbin_histogram_args *args, rowbin_dtype dtype,
                               int64_t nodes) {
    args->flags = ROWBIN_COUNTS | checking(desk);
    args->values = in(desk, GRADIENTS);
    args->out = out(desk, dtype, nodes, desk->world->slots, CHANNELS + 1);
    TAKE_SCRATCH(args, bins_histogram, bins(desk));
    return desk->api->bins_histogram(bins(desk), args, STREAM_AND_ERROR);
}

static rowbin_status histogram_of_all(desk *desk) {
    return histogram(desk, SIZED(rowbin_histogram_args), ROWBIN_FLOAT64, 1);
}

static rowbin_status histogram_of_list(desk *desk) {
    return histogram(desk,
                     SIZED(rowbin_histogram_args, .rows = in(desk, ROW_LIST),
                           .node_offsets = in(desk, NODE_OFFSETS)),
                     ROWBIN_FLOAT32, NODES);
}

static rowbin_status histogram_of_ids(desk *desk) {
    return histogram(desk, SIZED(rowbin_histogram_args, .node_ids = in(desk, NODE_IDS)),
                     ROWBIN_FLOAT64, NODES);
}

static rowbin_status bound(desk *desk) {
    return desk->api->histogram_bound(CONTEXT, in(desk, GRADIENTS),
                                      out(desk, ROWBIN_FLOAT32, CHANNELS, 0, 0), checking(desk),
                                      STREAM_AND_ERROR);
}

// ---- Is-max -------------------------------------------------------------------------------------

static rowbin_status fill(desk *desk) {
    return desk->api->fill_is_max(CONTEXT,
                                  out(desk, ROWBIN_FLOAT64, desk->world->rows, FEATURES, 0), 0,
                                  in(desk, ONE_INDEX), checking(desk), STREAM_AND_ERROR);
}

static rowbin_status is_max(desk *desk, rowbin_is_max_args *args) {
    args->flags = checking(desk);
    TAKE_SCRATCH(args, is_max, CONTEXT);
    return desk->api->is_max(CONTEXT, args, STREAM_AND_ERROR);
}

static rowbin_status is_max_along(desk *desk, const int32_t *axis) {
    return is_max(desk, SIZED(rowbin_is_max_args, .x = in(desk, MATRIX), .axes = axis,
                              .axis_count = axis != NULL,
                              .mask = out(desk, ROWBIN_FLOAT32, desk->world->rows, FEATURES, 0)));
}

static rowbin_status is_max_of_all(desk *desk) { return is_max_along(desk, NULL); }
static rowbin_status is_max_of_columns(desk *desk) { return is_max_along(desk, &(int32_t){0}); }
static rowbin_status is_max_of_rows(desk *desk) { return is_max_along(desk, &(int32_t){1}); }

static rowbin_status is_max_of_queries(desk *desk) {
    return is_max(desk,
                  SIZED(rowbin_is_max_args, .x = in(desk, LABELS),
                        .offsets = in(desk, QUERY_BOUNDARIES),
                        .index = out(desk, ROWBIN_INT64, desk->world->rows / QUERY_ROWS, 0, 0)));
}

static rowbin_status is_max_of_nodes(desk *desk) {
    return is_max(desk, SIZED(rowbin_is_max_args, .x = in(desk, LABELS),
                              .offsets = in(desk, NODE_OFFSETS),
                              .mask = out(desk, ROWBIN_UINT8, desk->world->rows, 0, 0)));
}

// ---- The list -----------------------------------------------------------------------------------

// Here `variant` has every way in which the operation varies.
static const step OPERATIONS[] = {
    STEP(probe, OTHER, 0),
    STEP(create_context, OTHER, 0),
    STEP(allocate, OTHER, 0),
    STEP(copy_in_new_context, INGEST, 0),
    STEP(create_metadata, OTHER, 0),
    STEP(init_again, SETTER, FROM_HOST),
    STEP(set_label, SETTER, FROM_HOST),
    STEP(set_weights, SETTER, FROM_HOST),
    STEP(set_weights_in_place, SETTER, FROM_HOST),
    STEP(set_query, SETTER, FROM_HOST),
    STEP(set_init_score, SETTER, FROM_HOST),
    STEP(get_label, OTHER, 0),
    STEP(get_metadata_state, OTHER, 0),
    STEP(restore_metadata, INGEST, 0),
    STEP(fit, INGEST, FROM_HOST | SPARSE),
    STEP(fit_on_sample, INGEST, FROM_HOST | SPARSE),
    STEP(sample_rows, INGEST, 0),
    STEP(from_edges, OTHER, 0),
    STEP(get_binner_state, OTHER, 0),
    STEP(restore_binner, OTHER, 0),
    STEP(transform_matrix, INGEST, FROM_HOST | SPARSE),
    STEP(transform_csr, INGEST, FROM_HOST | SPARSE),
    STEP(import, INGEST, SPARSE),
    STEP(get_row_wise_data, OTHER, SPARSE),
    STEP(get_bins_state, OTHER, SPARSE),
    STEP(restore_bins, INGEST, SPARSE),
    STEP(take, INGEST, FROM_HOST | SPARSE),
    STEP(take_into, COMPUTE, SPARSE | UNCHECKED | OWN_SCRATCH),
    STEP(lookup, COMPUTE, SPARSE | UNCHECKED),
    STEP(borrow_to_dense, NEVER_WAITS, SPARSE | UNCHECKED),
    STEP(histogram_of_all, COMPUTE, SPARSE | UNCHECKED | OWN_SCRATCH),
    STEP(histogram_of_list, COMPUTE, SPARSE | UNCHECKED | OWN_SCRATCH),
    STEP(histogram_of_ids, COMPUTE, SPARSE | UNCHECKED | OWN_SCRATCH),
    STEP(bound, COMPUTE, UNCHECKED),
    STEP(fill, COMPUTE, UNCHECKED),
    STEP(is_max_of_all, NEVER_WAITS, UNCHECKED | OWN_SCRATCH),
    STEP(is_max_of_columns, NEVER_WAITS, UNCHECKED | OWN_SCRATCH),
    STEP(is_max_of_rows, NEVER_WAITS, UNCHECKED | OWN_SCRATCH),
    STEP(is_max_of_nodes, COMPUTE, UNCHECKED | OWN_SCRATCH),
    STEP(is_max_of_queries, COMPUTE, UNCHECKED | OWN_SCRATCH),
};

enum { OPERATION_COUNT = sizeof OPERATIONS / sizeof *OPERATIONS };

const step *all_steps(void) {
    static step steps[MOST_STEPS + 1];
    for (int i = 0, count = 0; i < OPERATION_COUNT; i++) {
        for (int variant = 0; variant < VARIANTS; variant++) {
            if ((variant & ~OPERATIONS[i].variant) == 0) {
                ENSURE(count < MOST_STEPS, "too many steps");
                step *step = &steps[count++];
                *step = OPERATIONS[i];
                step->variant = variant;
                snprintf(step->name, sizeof step->name, "%.40s%s%s%s%s", OPERATIONS[i].name,
                         variant & FROM_HOST ? ", from the host" : "",
                         variant & SPARSE ? ", sparse" : "",
                         variant & UNCHECKED ? ", unchecked" : "",
                         variant & OWN_SCRATCH ? ", own scratch" : "");
            }
        }
    }
    return steps;
}
