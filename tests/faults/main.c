// Refuses each request for memory or a thread that each step makes, in turn: once, and then for
// good. The step must report it and leave no trace, or else get the right result all the same.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/faults/files.h"
#include "tests/faults/injector.h"

static const char *const RESOURCE_NAMES[RESOURCES] = {
    "host memory",   "threads",       "the allocator's blocks",
    "pinned memory", "device memory", "CUDA handles"};

static int64_t survived;

typedef struct holdings {
    int64_t of[RESOURCES];
} holdings;

static holdings present_holdings(void) {
    holdings now;
    for (resource kind = 0; kind < RESOURCES; kind++) {
        now.of[kind] = held(kind);
    }
    return now;
}

static void ensure_no_leak(holdings before, const char *trial) {
    for (resource kind = 0; kind < RESOURCES; kind++) {
        ENSURE(held(kind) == before.of[kind], "%s: leaked %" PRId64 " of %s", trial,
               held(kind) - before.of[kind], RESOURCE_NAMES[kind]);
    }
}

static void ensure_clean_failure(desk *desk, rowbin_status status, const char *trial) {
    ENSURE(status == ROWBIN_OUT_OF_MEMORY && desk->error.status == status && desk->error.message[0],
           "%s: status %d: %s", trial, status, desk->error.message);
    ENSURE(memcmp(&desk->made, &(products){0}, sizeof(products)) == 0,
           "%s: failed, but made something", trial);
}

static void fail_each_request(desk *desk, const step *step, bool persistent) {
    uint64_t result = run_step(desk, step), metadata = digest_metadata(desk, desk->metadata);
    holdings before = present_holdings();
    bool refused = true;
    for (int64_t spared = 0; refused; spared++) {
        char trial[200];
        snprintf(trial, sizeof trial, "%s, %" PRId64 " rows, request %" PRId64 "%s", step->name,
                 desk->world->rows, spared, persistent ? " and on" : "");
        arm(spared, persistent);
        rowbin_status status = start_step(desk, step);
        refused = disarm();
        ENSURE(has_callers_device(), "%s: changed the current device", trial);
        if (status == ROWBIN_OK) {
            survived += refused;
            ENSURE(finish_step(desk, step) == result, "%s: a wrong result", trial);
        } else {
            ENSURE(refused, "%s: %s", trial, desk->error.message);
            ensure_clean_failure(desk, status, trial);
        }
        ENSURE(step->kind != SETTER || digest_metadata(desk, desk->metadata) == metadata,
               "%s: changed the metadata", trial);
        ensure_no_leak(before, trial);
    }
}

static rowbin_status allocate_block(void *unused, rowbin_block *block, rowbin_error *error) {
    block->address = refuse(BLOCK) ? NULL : take_device_memory(block->bytes);
    count(BLOCK, block->address != NULL);
    return block->address ? ROWBIN_OK : ROWBIN_OUT_OF_MEMORY;
}

static void free_block(void *unused, const rowbin_block *block) {
    count(BLOCK, -1);
    free_device_memory(block->address);
}

static void fail_every_step(const rowbin_api *api, int64_t rows, const step *steps,
                            bool has_allocator) {
    const rowbin_context_options options = {.size = sizeof options,
                                            .threads = 3,
                                            .allocate_block = has_allocator ? allocate_block : NULL,
                                            .free_block = has_allocator ? free_block : NULL};
    world *world = create_world_with(api, rows, &options);
    desk *desk = create_desk(world, NULL);
    desk->on_stream_callback = select_callers_device;
    uint64_t objects = digest_world(desk);
    for (const step *step = steps; step->run; step++) {
        must_use_allocator = has_allocator && strcmp(step->name, "probe") != 0; // has no context
        fail_each_request(desk, step, false);
        fail_each_request(desk, step, true);
        ENSURE(digest_world(desk) == objects, "%s: changed an object", step->name);
    }
    destroy_desk(desk);
    destroy_world(world);
    must_use_allocator = false;
    ENSURE(has_callers_device(), "destroying changed the current device");
    ensure_no_leak((holdings){0}, "after everything was destroyed");
}

int main(void) {
    const rowbin_api *api = rowbin_get_api(ROWBIN_ABI_VERSION);
    fail_every_step(api, 200, all_steps(), false);
    fail_every_step(api, 200, all_steps(), true);
    fail_every_step(api, 50000, all_steps(), false); // enough for threads and for pinned transfers
    fail_every_step(api, 200, begin_file_steps(), false);
    end_file_steps();

    int64_t faults = 0;
    for (resource kind = 0; kind < RESOURCES; kind++) {
        bool is_used = kind <= BLOCK || strcmp(api->backend, "cuda") == 0;
        ENSURE((first_refusals(kind) > 0) == is_used, "%s: is it wrapped?", RESOURCE_NAMES[kind]);
        if (is_used) {
            printf("%8" PRId64 " refusals of %s\n", first_refusals(kind), RESOURCE_NAMES[kind]);
        }
        faults += first_refusals(kind);
    }
    printf("%s build: %" PRId64 " faults, %" PRId64 " reported and %" PRId64
           " worked around; no leak\n",
           api->backend, faults, faults - survived, survived);
    return 0;
}
