#include "tests/workload/steps.h"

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

const step METADATA_STEPS[] = {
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
    {.run = NULL},
};
