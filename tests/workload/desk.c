// Running a step, and digesting its result.
#include <stdlib.h>
#include <string.h>

#include "tests/workload/workload.h"

static rowbin_export *allocate_bytes(desk *desk, int64_t bytes) {
    rowbin_export *memory;
    SUCCEED(desk, desk->api->allocate(desk->world->context, &ROWBIN_UINT8, 1, &bytes, &memory,
                                      &desk->error));
    return memory;
}

desk *create_desk(const world *world, void *stream) {
    desk *desk = malloc(sizeof *desk);
    ENSURE(desk, "out of memory");
    *desk = (struct desk){.world = world, .api = world->api, .stream = stream};
    int64_t most_elements = world->rows * FEATURES + NODES * world->slots * (CHANNELS + 1);
    desk->output_memory = allocate_bytes(desk, most_elements * 8);
    desk->scratch_memory = allocate_bytes(desk, most_elements * 8 + (16 << 20));
    SUCCEED(desk, desk->api->metadata_create(world->context, &desk->metadata, &desk->error));
    SUCCEED(desk, init_metadata(desk, desk->metadata));
    return desk;
}

void destroy_desk(desk *desk) {
    desk->api->metadata_destroy(desk->metadata);
    rowbin_release(desk->output_memory);
    rowbin_release(desk->scratch_memory);
    free(desk);
}

static uint64_t mix(uint64_t digest, uint64_t word) {
    digest = (digest ^ word) * 0x9e3779b97f4a7c15 + 1;
    return digest ^ digest >> 29;
}

int64_t array_bytes(const rowbin_array *array) {
    int64_t bytes = array->dtype.bits / 8;
    for (int axis = 0; axis < array->ndim; axis++) {
        bytes *= array->shape[axis];
    }
    return bytes;
}

// With `spoil`, it then overwrites the array, so that a later step cannot pass by doing nothing.
static uint64_t digest_array(desk *desk, const rowbin_array *array, bool spoil) {
    uint64_t bytes = array_bytes(array), digest = array->dtype.code;
    for (int axis = 0; axis < array->ndim; axis++) {
        digest = mix(digest, array->shape[axis]);
    }
    uint64_t *words = calloc(bytes / 8 + 1, 8);
    ENSURE(words, "out of memory");
    const rowbin_context *context = desk->world->context;
    SUCCEED(desk, desk->api->copy(context, words, array->data, bytes, desk->stream, &desk->error));
    for (uint64_t i = 0; i <= bytes / 8; i++) {
        digest = mix(digest, words[i]);
    }
    if (spoil) {
        memset(words, 0x5a, bytes);
        SUCCEED(desk,
                desk->api->copy(context, array->data, words, bytes, desk->stream, &desk->error));
    }
    free(words);
    return digest;
}

// Releases the state.
static uint64_t digest_state(desk *desk, rowbin_state *state) {
    uint64_t digest = 0;
    for (int64_t i = 0; i < state->count; i++) {
        digest = mix(digest, digest_array(desk, &state->arrays[i].array, false));
    }
    state->release(state);
    return digest;
}

uint64_t digest_metadata(desk *desk, const rowbin_metadata *metadata) {
    rowbin_state *state;
    SUCCEED(desk, desk->api->metadata_get_state(metadata, &state, &desk->error));
    uint64_t digest = digest_state(desk, state);
    rowbin_export *derived;
    SUCCEED(desk,
            desk->api->metadata_get(metadata, ROWBIN_FIELD_QUERY_WEIGHT, &derived, &desk->error));
    digest = mix(digest, derived ? digest_array(desk, &derived->array, false) : 0);
    rowbin_release(derived);
    return digest;
}

static uint64_t digest_binner(desk *desk, const rowbin_binner *binner) {
    rowbin_state *state;
    SUCCEED(desk, desk->api->binner_get_state(binner, &state, &desk->error));
    return digest_state(desk, state);
}

static uint64_t digest_bins(desk *desk, const rowbin_bins *bins) {
    rowbin_state *state;
    SUCCEED(desk, desk->api->bins_get_state(bins, &state, &desk->error));
    return digest_state(desk, state);
}

uint64_t digest_world(desk *desk) {
    const world *world = desk->world;
    uint64_t digest = digest_metadata(desk, world->metadata);
    digest = mix(digest, digest_binner(desk, world->binner));
    digest = mix(digest, digest_bins(desk, world->bins[0]));
    return mix(digest, digest_bins(desk, world->bins[1]));
}

// Releases the products.
static uint64_t digest_products(desk *desk) {
    products made = desk->made;
    desk->made = (products){0};
    desk->api->context_destroy(made.context);
    uint64_t digest = made.state ? digest_state(desk, made.state) : 0;
    digest = mix(digest, made.metadata ? digest_metadata(desk, made.metadata) : 0);
    digest = mix(digest, made.binner ? digest_binner(desk, made.binner) : 0);
    digest = mix(digest, made.bins ? digest_bins(desk, made.bins) : 0);
    desk->api->metadata_destroy(made.metadata);
    desk->api->binner_destroy(made.binner);
    desk->api->bins_destroy(made.bins);
    for (size_t i = 0; i < sizeof made.exports / sizeof *made.exports; i++) {
        if (made.exports[i] && made.exports[i]->flags == ROWBIN_EXPORT_READ_ONLY) {
            digest = mix(digest, digest_array(desk, &made.exports[i]->array, false));
        }
        rowbin_release(made.exports[i]);
    }
    return digest;
}

rowbin_status start_step(desk *desk, const step *step) {
    desk->variant = step->variant;
    desk->output_count = desk->output_bytes = 0;
    desk->error = (rowbin_error){0};
    return step->run(desk);
}

uint64_t digest_step(desk *desk, const step *step) {
    uint64_t digest = digest_products(desk);
    for (int64_t i = 0; i < desk->output_count; i++) {
        digest = mix(digest, digest_array(desk, &desk->outputs[i].array, true));
    }
    return step->kind == SETTER ? mix(digest, digest_metadata(desk, desk->metadata)) : digest;
}

uint64_t finish_step(desk *desk, const step *step) {
    uint64_t digest = digest_step(desk, step);
    if (step->kind == SETTER) {
        SUCCEED(desk, init_metadata(desk, desk->metadata));
    }
    return digest;
}

uint64_t run_step(desk *desk, const step *step) {
    ENSURE(start_step(desk, step) == ROWBIN_OK, "%s: %s", step->name, desk->error.message);
    return finish_step(desk, step);
}
