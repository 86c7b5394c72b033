#include "tests/workload/arrow.h"
#include "tests/workload/steps.h"

// In these steps SPARSE also means that the row count is not known.
typedef enum use { FIT, TRANSFORM, ENCODE, TRANSFORM_AFRESH } use;

static const void *host_data(const desk *desk, input which) {
    const rowbin_array *array = &desk->world->on_host[which];
    return (const char *)array->data + array->byte_offset;
}

static rowbin_status use_table(desk *desk, use use, const arrow *table) {
    const int64_t rows = table->array.length;
    slicer slices = slices_of(table, rows / 3 + 1);
    slices.on_callback = desk->on_stream_callback;
    const rowbin_columns *columns = AS_STREAM(slices, layout(desk) ? 0 : rows);
    const rowbin_transform_options *options =
        SIZED(rowbin_transform_options,
              .layout = layout(desk) ? ROWBIN_LAYOUT_SPARSE : ROWBIN_LAYOUT_DENSE);
    const rowbin_api *api = desk->api;
    rowbin_binner *own = NULL;
    rowbin_status status = ROWBIN_OK;
    if (use == FIT || use == TRANSFORM_AFRESH) {
        const rowbin_fit_options *fit = SIZED(rowbin_fit_options, .sample_rows = 100,
                                              .categorical = &(int32_t){2}, .categorical_count = 1);
        status = api->binner_fit_columns(CONTEXT, use == FIT ? columns : AS_BATCH(table), fit,
                                         desk->stream, use == FIT ? &desk->made.binner : &own,
                                         &desk->error);
    }
    if (use == ENCODE) {
        status = api->binner_encode_columns(desk->world->binner, CONTEXT, columns,
                                            desk->made.exports, &desk->error);
    } else if (use != FIT && status == ROWBIN_OK) {
        status =
            api->binner_transform_columns(own ? own : desk->world->binner, CONTEXT, columns,
                                          options, desk->stream, &desk->made.bins, &desk->error);
    }
    api->binner_destroy(own);
    ENSURE(slices.lent == 0, "%d batches or schemas were not released", (int)slices.lent);
    return status;
}

// The columns are the bytes of other inputs, so they are rewritten when those are.
static rowbin_status use_columns(desk *desk, use use) {
    const int64_t rows = desk->world->rows;
    const float *numbers = host_data(desk, MATRIX);
    const void *ids = host_data(desk, NODE_IDS), *queries = host_data(desk, QUERY_IDS);
    const uint8_t *valid = (const uint8_t *)numbers + 2;
    static const int32_t offsets[257] = {[254] = 1, [255] = 2, [256] = 4}; // for any byte as a code
    return use_table(
        desk, use,
        BATCH(rows, COLUMN("a", "f", rows, NULL, numbers),
              COLUMN("b", "f", rows, valid, numbers + rows), COLUMN("c", "c", rows, NULL, ids),
              COLUMN("d", "tdD", rows, NULL, queries), COLUMN("e", "b", rows, NULL, valid),
              with_dictionary(COLUMN("f", "C", rows, valid, ids),
                              COLUMN("", "u", 256, NULL, offsets, "12xy"))));
}

static rowbin_status fit_columns(desk *desk) { return use_columns(desk, FIT); }
static rowbin_status transform_columns(desk *desk) { return use_columns(desk, TRANSFORM); }
static rowbin_status transform_columns_afresh(desk *desk) {
    return use_columns(desk, TRANSFORM_AFRESH);
}
static rowbin_status encode_columns(desk *desk) { return use_columns(desk, ENCODE); }

static rowbin_status concatenate_bins(desk *desk) {
    const rowbin_bins *parts[] = {desk->world->bins[0], desk->world->bins[1]};
    const rowbin_transform_options *options =
        SIZED(rowbin_transform_options,
              .layout = layout(desk) ? ROWBIN_LAYOUT_SPARSE : ROWBIN_LAYOUT_DENSE);
    return desk->api->bins_concatenate(parts, 2, options, desk->stream, &desk->made.bins,
                                       &desk->error);
}

static rowbin_status concatenate_metadata(desk *desk) {
    const rowbin_metadata *parts[] = {desk->world->metadata, desk->world->metadata};
    return desk->api->metadata_concatenate(parts, 2, desk->stream, &desk->made.metadata,
                                           &desk->error);
}

// The query boundaries, less the last, list each query's first row.
static rowbin_status take_metadata(desk *desk) {
    rowbin_array rows = *in(desk, QUERY_BOUNDARIES);
    rows.shape = (int64_t[]){rows.shape[0] - 1};
    return desk->api->metadata_take(desk->world->metadata, &rows, desk->stream,
                                    &desk->made.metadata, &desk->error);
}

const step COLUMN_STEPS[] = {
    STEP(fit_columns, INGEST, SPARSE),        STEP(transform_columns, INGEST, SPARSE),
    STEP(transform_columns_afresh, OTHER, 0), STEP(encode_columns, OTHER, 0),
    STEP(concatenate_bins, INGEST, SPARSE),   STEP(concatenate_metadata, INGEST, 0),
    STEP(take_metadata, INGEST, FROM_HOST),   {.run = NULL},
};
