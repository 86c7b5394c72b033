// Every operation of a plugin as a list of steps over one seeded data set, each with a digest of
// its result. The fault, thread and stream tests run these under their own conditions, and expect
// the digests of an undisturbed run.
#pragma once

#include <stdbool.h>

#include "rowbin.h"
#include "tests/workload/ensure.h"

#define SUCCEED(desk, call) ENSURE((call) == ROWBIN_OK, "%s", (desk)->error.message)

enum { FEATURES = 6, CHANNELS = 2, NODES = 4, TREES = 3, QUERY_ROWS = 10 };

typedef enum input {
    LABELS,
    WEIGHTS,
    QUERY_IDS,
    QUERY_BOUNDARIES,
    MATRIX, // the last feature is categorical
    CSR_VALUES,
    CSR_ROW_PTR,
    CSR_COLUMNS,
    GRADIENTS,
    ROW_LIST,
    NODE_OFFSETS,
    NODE_IDS,
    FEATURE_LIST,
    ONE_INDEX,
    FEW_FEATURES,  // a mask
    STACK_FEATURE, // TREES of NODES each
    STACK_THRESHOLD,
    STACK_LEFT_BINS,
    STACK_LEFT,
    STACK_RIGHT,
    STACK_VALUE,
    INPUT_COUNT
} input;

// What every caller shares and only reads.
typedef struct world {
    const rowbin_api *api;
    rowbin_context *context;
    int64_t rows, slots;
    // All the inputs lie in one block of host memory, and again in one of the context's.
    char *host_block;
    rowbin_export *context_block;
    size_t block_bytes;
    int64_t shapes[INPUT_COUNT][3];
    rowbin_array on_host[INPUT_COUNT], in_context[INPUT_COUNT];
    rowbin_metadata *metadata;
    rowbin_binner *binner;
    rowbin_bins *bins[2]; // dense, then sparse
    rowbin_row_wise_data data[2];
    rowbin_grower *shallow_grower, *deep_grower; // with and without a max_depth
    rowbin_state *metadata_state, *binner_state, *bins_states[2];
} world;

// `rows` is a multiple of QUERY_ROWS.
world *create_world(const rowbin_api *api, int64_t rows, int threads);
world *create_world_with(const rowbin_api *api, int64_t rows,
                         const rowbin_context_options *options);
void destroy_world(world *world);

// The ways in which a step can differ from another of the same operation.
enum { FROM_HOST = 1, SPARSE = 2, UNCHECKED = 4, OWN_SCRATCH = 8, VARIANTS = 16 };

// What a step has made.
typedef struct products {
    rowbin_context *context;
    rowbin_metadata *metadata;
    rowbin_binner *binner;
    rowbin_bins *bins;
    rowbin_state *state;
    rowbin_export *exports[4];
} products;

typedef struct output {
    rowbin_array array;
    int64_t shape[3];
} output;

enum { MOST_OUTPUTS = 24 };

// What one caller has to itself.
typedef struct desk {
    const world *world;
    const rowbin_api *api;
    void *stream;
    rowbin_error error;
    int variant;
    void (*on_stream_callback)(void); // run by a stream's producer; may be NULL
    rowbin_metadata *metadata;        // for setters
    rowbin_export *output_memory, *scratch_memory;
    output outputs[MOST_OUTPUTS]; // the parts of output_memory that the step wrote
    int64_t output_count, output_bytes;
    products made;
} desk;

desk *create_desk(const world *world, void *stream);
void destroy_desk(desk *desk);

// A checked COMPUTE step waits for its stream. One that NEVER_WAITS has nothing to check.
typedef enum step_kind { OTHER, INGEST, SETTER, COMPUTE, NEVER_WAITS } step_kind;

typedef struct step {
    char name[96];
    step_kind kind;
    int variant;
    rowbin_status (*run)(desk *desk);
} step;

#define STEP(run, kind, variant)                                                                   \
    { #run, kind, variant, run }

enum { MOST_STEPS = 512 };

// Ends with one that has no `run`.
const step *all_steps(void);

// Calls nothing but the step's slots.
rowbin_status start_step(desk *desk, const step *step);

// Gives the digest of the step's result, and releases what it made.
uint64_t digest_step(desk *desk, const step *step);

// The same, and puts the desk back as it was.
uint64_t finish_step(desk *desk, const step *step);

// Both of those, for a step that must succeed.
uint64_t run_step(desk *desk, const step *step);

uint64_t digest_metadata(desk *desk, const rowbin_metadata *metadata);
uint64_t digest_world(desk *desk);

// For the files of this folder.
int64_t array_bytes(const rowbin_array *array);
rowbin_status init_metadata(desk *desk, rowbin_metadata *metadata);
rowbin_status fit(desk *desk);
void create_growers(world *world, desk *desk);
rowbin_status transform_matrix(desk *desk);
