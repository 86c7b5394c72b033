#include "tests/workload/steps.h"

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

const step CONTEXT_STEPS[] = {
    STEP(probe, OTHER, 0),
    STEP(create_context, OTHER, 0),
    STEP(allocate, OTHER, 0),
    STEP(copy_in_new_context, INGEST, 0),
    {.run = NULL},
};
