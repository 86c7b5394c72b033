// Every step runs again and again while another thread rewrites the inputs. A step may fail, or
// give any result, but must end, stay in bounds and leave objects that can be read.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rowbin_loader.h"
#include "tests/workload/workload.h"

// Enough rows for several tasks, and for is-max segments that are cut into parts.
enum { ROWS = 150000, TRIES = 6, HANG_SECONDS = 900 };

// cudaStreamPerThread, so that on a GPU the rewriting overlaps the kernels.
#define OWN_STREAM ((void *)2)

// What the inputs are turned into. The first two are valid, so that they pass the checks.
typedef enum edition { ORIGINAL, SKEWED, NOISE, EDITIONS } edition;

static const world *shared;
static char *editions[EDITIONS];
static _Atomic edition other_edition = SKEWED;
static _Atomic bool is_done;

static int64_t load(const rowbin_array *array, const char *block, int64_t i) {
    const void *data = block + array->byte_offset;
    if (array->dtype.bits == 8) {
        return ((const uint8_t *)data)[i];
    }
    return array->dtype.bits == 32 ? ((const int32_t *)data)[i] : ((const int64_t *)data)[i];
}

static void store(const rowbin_array *array, char *block, int64_t i, int64_t value) {
    memcpy(block + array->byte_offset + i * array->dtype.bits / 8, &value, array->dtype.bits / 8);
}

// Offsets give all to the last segment, and every other array holds one of its values throughout.
static void skew(char *block) {
    for (input which = 0; which < INPUT_COUNT; which++) {
        const rowbin_array *array = &shared->on_host[which];
        const int64_t count = array_bytes(array) * 8 / array->dtype.bits;
        bool are_offsets = which == QUERY_BOUNDARIES || which == NODE_OFFSETS;
        if (which == CSR_ROW_PTR || which == CSR_COLUMNS) {
            continue; // which only noise can change
        }
        int64_t value = 0;
        for (int64_t i = 0; i < count && value <= 0 && !are_offsets; i++) {
            value = load(array, block, i);
        }
        for (int64_t i = 0; i < count - are_offsets; i++) {
            store(array, block, i, value);
        }
    }
}

static void make_editions(void) {
    for (edition which = 0; which < EDITIONS; which++) {
        editions[which] = malloc(shared->block_bytes);
        ENSURE(editions[which], "out of memory");
        memcpy(editions[which], shared->host_block, shared->block_bytes);
    }
    skew(editions[SKEWED]);
    for (size_t i = 0; i < shared->block_bytes; i += 1 + i % 61) {
        editions[NOISE][i] = (char)(i * 2654435761U >> 13);
    }
}

static void put_in_place(edition which) {
    rowbin_error error;
    memcpy(shared->host_block, editions[which], shared->block_bytes);
    ENSURE(shared->api->copy(shared->context, shared->context_block->array.data, editions[which],
                             shared->block_bytes, OWN_STREAM, &error) == ROWBIN_OK,
           "%s", error.message);
}

static void *rewrite(void *unused) {
    while (!is_done) {
        put_in_place(other_edition);
        put_in_place(ORIGINAL);
    }
    return NULL;
}

// Says whether the step got the result that it gets in peace.
static bool try_step(desk *desk, const step *step, uint64_t result) {
    rowbin_status status = start_step(desk, step);
    ENSURE(status == ROWBIN_OK || status == ROWBIN_BAD_ARGUMENT || status == ROWBIN_OVER_LIMIT,
           "%s: status %d: %s", step->name, status, desk->error.message);
    return status == ROWBIN_OK && digest_step(desk, step) == result;
}

// An argument picks the steps whose names start with it.
int main(int argc, char **argv) {
    alarm(HANG_SECONDS);
    const rowbin_api *api;
    rowbin_error error;
    ENSURE(rowbin_load(NULL, &api, &error) == ROWBIN_OK, "%s", error.message);
    world *world = create_world(api, ROWS, 2);
    shared = world;
    make_editions();
    desk *desk = create_desk(world, OWN_STREAM);
    int runs = 0, disturbed = 0;
    for (const step *step = all_steps(); step->run; step++) {
        if (step->kind == OTHER || (argc > 1 && strstr(step->name, argv[1]) != step->name)) {
            continue;
        }
        const uint64_t result = run_step(desk, step);
        pthread_t rewriter;
        is_done = false;
        ENSURE(pthread_create(&rewriter, NULL, rewrite, NULL) == 0, "no thread");
        for (int i = 0; i < TRIES; i++, runs++) {
            other_edition = i % 3 == 2 ? NOISE : SKEWED;
            disturbed += !try_step(desk, step, result);
        }
        is_done = true;
        pthread_join(rewriter, NULL);
        SUCCEED(desk, init_metadata(desk, desk->metadata));
    }
    ENSURE(disturbed > runs / 20, "only %d of %d runs were disturbed", disturbed, runs);
    printf("%s build: %d runs under rewriting, %d of them disturbed\n", api->backend, runs,
           disturbed);
    destroy_desk(desk);
    destroy_world(world);
    for (edition which = 0; which < EDITIONS; which++) {
        free(editions[which]);
    }
    return 0;
}
