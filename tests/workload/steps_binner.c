#include "tests/workload/steps.h"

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

const step BINNER_STEPS[] = {
    STEP(fit, INGEST, FROM_HOST | SPARSE),
    STEP(fit_on_sample, INGEST, FROM_HOST | SPARSE),
    STEP(sample_rows, INGEST, 0),
    STEP(from_edges, OTHER, 0),
    STEP(get_binner_state, OTHER, 0),
    STEP(restore_binner, OTHER, 0),
    STEP(transform_matrix, INGEST, FROM_HOST | SPARSE),
    STEP(transform_csr, INGEST, FROM_HOST | SPARSE),
    {.run = NULL},
};
