#include "tests/workload/steps.h"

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

const step BINS_STEPS[] = {
    STEP(import, INGEST, SPARSE),
    STEP(get_row_wise_data, OTHER, SPARSE),
    STEP(get_bins_state, OTHER, SPARSE),
    STEP(restore_bins, INGEST, SPARSE),
    STEP(take, INGEST, FROM_HOST | SPARSE),
    STEP(take_into, COMPUTE, SPARSE | UNCHECKED | OWN_SCRATCH),
    STEP(lookup, COMPUTE, SPARSE | UNCHECKED),
    STEP(borrow_to_dense, NEVER_WAITS, SPARSE | UNCHECKED),
    {.run = NULL},
};
