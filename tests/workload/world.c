#include <math.h>
#include <stdlib.h>

#include "tests/c/support/random.h"
#include "tests/workload/workload.h"

// Takes the next part of the block. No columns means a vector.
static void *add_input(world *world, input which, rowbin_dtype dtype, int64_t length,
                       int64_t columns) {
    world->shapes[which][0] = length;
    world->shapes[which][1] = columns;
    world->on_host[which] = (rowbin_array){.data = world->host_block,
                                           .device = {ROWBIN_DEVICE_CPU, 0},
                                           .ndim = columns ? 2 : 1,
                                           .dtype = dtype,
                                           .shape = world->shapes[which],
                                           .byte_offset = world->block_bytes};
    world->block_bytes += (length * (columns ? columns : 1) * dtype.bits / 8 + 63) / 64 * 64;
    return world->host_block + world->on_host[which].byte_offset;
}

static void add_features(world *world) {
    int64_t rows = world->rows, entries = 0;
    float *matrix = add_input(world, MATRIX, ROWBIN_FLOAT32, rows, FEATURES);
    double *values = add_input(world, CSR_VALUES, ROWBIN_FLOAT64, rows * FEATURES, 0);
    int32_t *columns = add_input(world, CSR_COLUMNS, ROWBIN_INT32, rows * FEATURES, 0);
    int64_t *row_ptr = add_input(world, CSR_ROW_PTR, ROWBIN_INT64, rows + 1, 0);
    for (int64_t row = 0; row < rows; row++) {
        for (int i = 0; i < FEATURES; i++) {
            int feature = row % 7 ? i : FEATURES - 1 - i; // some rows are unsorted
            float value = feature == FEATURES - 1 ? (float)random_between(1, 9)
                                                  : (float)random_between(-500, 500) / 8;
            if (random_between(0, 2) == 0) {
                values[entries] = matrix[row * FEATURES + feature] =
                    random_between(0, 30) ? value : NAN;
                columns[entries++] = feature;
            }
        }
        row_ptr[row + 1] = entries;
    }
    world->shapes[CSR_VALUES][0] = world->shapes[CSR_COLUMNS][0] = entries;
}

static void add_row_inputs(world *world) {
    int64_t rows = world->rows;
    double *labels = add_input(world, LABELS, ROWBIN_FLOAT64, rows, 0);
    float *weights = add_input(world, WEIGHTS, ROWBIN_FLOAT32, rows, 0);
    float *gradients = add_input(world, GRADIENTS, ROWBIN_FLOAT32, rows, CHANNELS);
    int64_t *query_ids = add_input(world, QUERY_IDS, ROWBIN_INT64, rows, 0);
    int32_t *row_list = add_input(world, ROW_LIST, ROWBIN_INT32, rows, 0);
    int32_t *node_ids = add_input(world, NODE_IDS, ROWBIN_INT32, rows, 0);
    int32_t *features = add_input(world, FEATURE_LIST, ROWBIN_INT32, rows, 0);
    for (int64_t row = 0; row < rows; row++) {
        labels[row] = (double)random_between(0, 4);
        weights[row] = (float)random_unit();
        for (int channel = 0; channel < CHANNELS; channel++) {
            gradients[row * CHANNELS + channel] = (float)random_normal();
        }
        query_ids[row] = (row / 7) ^ 5; // distinct, but not rising
        row_list[row] = (int32_t)random_between(0, rows - 1);
        node_ids[row] = (int32_t)random_between(-1, NODES - 1);
        features[row] = (int32_t)random_between(0, FEATURES - 1);
    }
    int32_t *boundaries =
        add_input(world, QUERY_BOUNDARIES, ROWBIN_INT32, rows / QUERY_ROWS + 1, 0);
    for (int query = 0; query <= rows / QUERY_ROWS; query++) {
        boundaries[query] = query * QUERY_ROWS;
    }
    int64_t *node_offsets = add_input(world, NODE_OFFSETS, ROWBIN_INT64, NODES + 1, 0);
    for (int node = 0; node <= NODES; node++) {
        node_offsets[node] = rows * node / NODES;
    }
    bool *few = add_input(world, FEW_FEATURES, ROWBIN_BOOL, FEATURES, 0);
    few[1] = few[FEATURES - 1] = true;
    *(int64_t *)add_input(world, ONE_INDEX, ROWBIN_INT64, 1, 0) = rows / 3;
}

static void add_stack(world *world) {
    int32_t *feature = add_input(world, STACK_FEATURE, ROWBIN_INT32, TREES, NODES);
    int32_t *threshold = add_input(world, STACK_THRESHOLD, ROWBIN_INT32, TREES, NODES);
    int32_t *left_bins = add_input(world, STACK_LEFT_BINS, ROWBIN_INT32, TREES, NODES);
    int32_t *left = add_input(world, STACK_LEFT, ROWBIN_INT32, TREES, NODES);
    int32_t *right = add_input(world, STACK_RIGHT, ROWBIN_INT32, TREES, NODES);
    double *value = add_input(world, STACK_VALUE, ROWBIN_FLOAT64, TREES, NODES + 1);
    world->on_host[STACK_LEFT_BINS].ndim = 3;
    world->shapes[STACK_LEFT_BINS][2] = 1;
    for (int i = 0; i < TREES * NODES; i++) {
        const int node = i % NODES;
        feature[i] = (i + FEATURES - 1) % FEATURES;
        threshold[i] = i % 3;
        left_bins[i] = i < NODES ? 4 : -1;
        left[i] = ~node;
        right[i] = node + 1 < NODES ? node + 1 : ~NODES;
    }
    for (int i = 0; i < TREES * (NODES + 1); i++) {
        value[i] = random_normal();
    }
}

static void copy_inputs(world *world, desk *desk) {
    const rowbin_api *api = world->api;
    SUCCEED(desk,
            api->allocate(world->context, &ROWBIN_UINT8, 1, &(int64_t){(int64_t)world->block_bytes},
                          &world->context_block, &desk->error));
    const rowbin_array *block = &world->context_block->array;
    SUCCEED(desk, api->copy(world->context, block->data, world->host_block, world->block_bytes,
                            NULL, &desk->error));
    for (int i = 0; i < INPUT_COUNT; i++) {
        world->in_context[i] = world->on_host[i];
        world->in_context[i].data = block->data;
        world->in_context[i].device = block->device;
    }
}

static void build_objects(world *world, desk *desk) {
    const rowbin_api *api = world->api;
    rowbin_error *error = &desk->error;
    SUCCEED(desk, api->metadata_create(world->context, &world->metadata, error));
    SUCCEED(desk, init_metadata(desk, world->metadata));
    SUCCEED(desk, api->metadata_get_state(world->metadata, &world->metadata_state, error));
    SUCCEED(desk, fit(desk));
    world->binner = desk->made.binner;
    SUCCEED(desk, api->binner_get_state(world->binner, &world->binner_state, error));
    for (int sparse = 0; sparse < 2; sparse++) {
        desk->variant = sparse ? SPARSE : 0;
        SUCCEED(desk, transform_matrix(desk));
        world->bins[sparse] = desk->made.bins;
        world->data[sparse].size = sizeof *world->data;
        SUCCEED(desk,
                api->bins_get_row_wise_data(world->bins[sparse], &world->data[sparse], error));
        SUCCEED(desk, api->bins_get_state(world->bins[sparse], &world->bins_states[sparse], error));
    }
    world->slots = world->data[0].slots;
    create_growers(world, desk);
}

world *create_world_with(const rowbin_api *api, int64_t rows,
                         const rowbin_context_options *options) {
    enum { MOST_BYTES_A_ROW = 256, MOST_OTHER_BYTES = 64 << 10 };
    const size_t room = rows * MOST_BYTES_A_ROW + MOST_OTHER_BYTES;
    world *world = calloc(1, sizeof *world);
    ENSURE(world, "out of memory");
    *world = (struct world){.api = api, .rows = rows, .host_block = calloc(room, 1)};
    ENSURE(world->host_block, "out of memory");
    random_seed(rows);
    add_features(world);
    add_row_inputs(world);
    add_stack(world);
    ENSURE(world->block_bytes <= room, "the world has too little room for inputs");

    desk builder = {.world = world, .api = api};
    SUCCEED(&builder, api->context_create(options, &world->context, &builder.error));
    copy_inputs(world, &builder);
    build_objects(world, &builder);
    return world;
}

world *create_world(const rowbin_api *api, int64_t rows, int threads) {
    const rowbin_context_options options = {.size = sizeof options, .threads = threads};
    return create_world_with(api, rows, &options);
}

// The context goes first, since objects and exports must outlive it.
void destroy_world(world *world) {
    const rowbin_api *api = world->api;
    api->context_destroy(world->context);
    api->metadata_destroy(world->metadata);
    api->binner_destroy(world->binner);
    api->grower_destroy(world->shallow_grower);
    api->grower_destroy(world->deep_grower);
    world->metadata_state->release(world->metadata_state);
    world->binner_state->release(world->binner_state);
    for (int sparse = 0; sparse < 2; sparse++) {
        api->bins_destroy(world->bins[sparse]);
        world->bins_states[sparse]->release(world->bins_states[sparse]);
        rowbin_release(world->data[sparse].values);
        rowbin_release(world->data[sparse].row_ptr);
        rowbin_release(world->data[sparse].feature_offsets);
        rowbin_release(world->data[sparse].omitted_bins);
    }
    rowbin_release(world->context_block);
    free(world->host_block);
    free(world);
}
