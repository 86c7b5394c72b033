// What the CUDA build promises a host that uses CUDA itself: streams, graphs, devices and memory.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/c/support/fixture.h"
#include "tests/workload/workload.h"

#define CUDA(call) check_cuda(call, #call)

static void check_cuda(cudaError_t result, const char *call) {
    CHECK(result == cudaSuccess, "%s: %s", call, cudaGetErrorString(result));
}

enum { ROWS = 50000 };

static world *shared;
static desk *own;
static cudaStream_t stream, freeing; // neither waits for the default stream, nor that for them

static rowbin_status allocate_block(void *unused, rowbin_block *block, rowbin_error *reason) {
    // The pool would take all the memory there is before it refused.
    if (block->bytes > (uint64_t)1 << 40) {
        snprintf(reason->message, sizeof reason->message, "GPU 0 is smaller");
        return ROWBIN_OUT_OF_MEMORY;
    }
    CUDA(cudaMallocAsync(&block->address, block->bytes, block->stream));
    return ROWBIN_OK;
}

static void free_block(void *unused, const rowbin_block *block) {
    CUDA(cudaFreeAsync(block->address, block->is_scratch ? block->stream : freeing));
}

// With ROWBIN_TEST_ALLOCATOR set, the promises must hold for a host that brings its own.
static world *new_world(void) {
    const bool has_allocator = getenv("ROWBIN_TEST_ALLOCATOR");
    const rowbin_context_options options = {.size = sizeof options,
                                            .allocate_block = has_allocator ? allocate_block : NULL,
                                            .free_block = has_allocator ? free_block : NULL};
    return create_world_with(api, ROWS, &options);
}

static void open_world(void) {
    open_fixture();
    CHECK(on_gpu());
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CUDA(cudaStreamCreateWithFlags(&freeing, cudaStreamNonBlocking));
    shared = new_world();
    own = create_desk(shared, stream);
}

static void close_world(void) {
    if (own) {
        destroy_desk(own);
        destroy_world(shared);
    }
    close_fixture();
}

TestSuite(cuda, .init = open_world, .fini = close_world, .timeout = 900);

static void start(const step *step) {
    CHECK(start_step(own, step) == ROWBIN_OK, "%s: %s", step->name, own->error.message);
}

static void delay(void *unused) { usleep(5000); }

Test(cuda, both_builds_in_one_process_give_the_same_bits) {
    const rowbin_api *cpu;
    OK(rowbin_load(&(rowbin_load_options){.size = sizeof(rowbin_load_options), .backend = "cpu"},
                   &cpu, &error));
    world *cpu_world = create_world(cpu, ROWS, 0);
    desk *cpu_desk = create_desk(cpu_world, NULL);
    for (const step *step = all_steps(); step->run; step++) {
        CHECK(run_step(own, step) == run_step(cpu_desk, step), "%s", step->name);
    }
    destroy_desk(cpu_desk);
    destroy_world(cpu_world);
}

// The inputs are zeros until late work on the stream restores them.
Test(cuda, every_call_follows_the_earlier_work_of_its_stream) {
    void *inputs = shared->context_block->array.data, *saved;
    CUDA(cudaMalloc(&saved, shared->block_bytes));
    CUDA(cudaMemcpyAsync(saved, inputs, shared->block_bytes, cudaMemcpyDefault, stream));
    for (const step *step = all_steps(); step->run; step++) {
        uint64_t result = run_step(own, step);
        CUDA(cudaMemsetAsync(inputs, 0, shared->block_bytes, stream));
        CUDA(cudaStreamSynchronize(stream));
        CUDA(cudaLaunchHostFunc(stream, delay, NULL));
        CUDA(cudaMemcpyAsync(inputs, saved, shared->block_bytes, cudaMemcpyDefault, stream));
        start(step);
        CHECK(finish_step(own, step) == result, "%s", step->name);
        CUDA(cudaStreamSynchronize(stream));
    }
    CUDA(cudaFree(saved));
}

static _Atomic bool gate_is_open;

// It opens by itself in the end, so that a call that waits fails the test and does not hang it.
static void wait_at_gate(void *unused) {
    for (int naps = 0; !gate_is_open && naps < 100000; naps++) {
        usleep(100);
    }
    gate_is_open = true;
}

Test(cuda, an_unchecked_call_does_not_wait) {
    for (const step *step = all_steps(); step->run; step++) {
        if (step->variant & UNCHECKED) {
            uint64_t result = run_step(own, step);
            gate_is_open = false;
            CUDA(cudaLaunchHostFunc(stream, wait_at_gate, NULL));
            start(step);
            CHECK(!atomic_exchange(&gate_is_open, true), "%s", step->name);
            CHECK(finish_step(own, step) == result, "%s", step->name);
        }
    }
}

Test(cuda, encoding_columns_does_not_wait) {
    const step *step = all_steps();
    while (!strstr(step->name, "encode_columns")) {
        step++;
    }
    CUDA(cudaLaunchHostFunc(NULL, wait_at_gate, NULL));
    start(step);
    CHECK(!atomic_exchange(&gate_is_open, true));
    finish_step(own, step);
}

static void begin_capture(void) {
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

static void destroy_graph(void *graph) { cudaGraphExecDestroy(graph); }

static cudaGraphExec_t end_capture(const char *during) {
    cudaGraph_t graph;
    check_cuda(cudaStreamEndCapture(stream, &graph), during);
    cudaGraphExec_t launchable;
    CUDA(cudaGraphInstantiate(&launchable, graph, 0));
    CUDA(cudaGraphDestroy(graph));
    return remember(launchable, destroy_graph);
}

// Each capture is the first use of its kernels, or of the scratch pool.
Test(cuda, an_unchecked_call_can_be_captured_and_replayed) {
    for (const step *step = all_steps(); step->run; step++) {
        if (step->variant & UNCHECKED) {
            begin_capture();
            start(step);
            cudaGraphExec_t graph = end_capture(step->name);
            uint64_t result = run_step(own, step);
            for (int replay = 0; replay < 2; replay++) {
                CUDA(cudaGraphLaunch(graph, stream));
                CHECK(finish_step(own, step) == result, "%s", step->name);
            }
        }
    }
}

Test(cuda, a_call_that_must_wait_is_refused_and_the_capture_goes_on) {
    for (const step *step = all_steps(); step->run; step++) {
        if (step->kind != OTHER && !(step->variant & UNCHECKED)) {
            begin_capture();
            rowbin_status status = start_step(own, step);
            end_capture(step->name);
            CHECK(step->kind == NEVER_WAITS
                      ? status == ROWBIN_OK
                      : status == ROWBIN_WRONG_STATE && strstr(own->error.message, "capturing"),
                  "%s: status %d: %s", step->name, status, own->error.message);
        }
    }
}

// As when a garbage collector runs in the middle of a capture.
Test(cuda, last_releases_during_a_capture_leave_it_intact) {
    world *garbage = new_world();
    const step *step = all_steps();
    while (!(step->variant & UNCHECKED)) {
        step++;
    }
    begin_capture();
    start(step);
    destroy_world(garbage);
    cudaGraphExec_t graph = end_capture("releasing");
    uint64_t result = run_step(own, step);
    CUDA(cudaGraphLaunch(graph, stream));
    CHECK(finish_step(own, step) == result);
}

// Any use of the default stream would spoil this one.
Test(cuda, so_they_do_a_capture_on_a_blocking_stream) {
    world *garbage = new_world();
    CUDA(cudaStreamCreate(&stream));
    begin_capture();
    CUDA(cudaMemsetAsync(shared->context_block->array.data, 0, 1, stream));
    destroy_world(garbage);
    end_capture("releasing");
}

Test(cuda, calls_on_another_stream_leave_a_capture_intact) {
    desk *other = create_desk(shared, NULL);
    for (const step *step = all_steps(); step->run; step++) {
        begin_capture();
        uint64_t result = run_step(other, step);
        end_capture(step->name);
        CHECK(run_step(own, step) == result, "%s", step->name);
    }
    destroy_desk(other);
}

Test(cuda, the_last_release_waits_for_work_that_may_use_the_memory) {
    rowbin_export *array;
    OK(api->allocate(shared->context, &ROWBIN_UINT8, 1, &(int64_t){1000}, &array, &error));
    CUDA(cudaLaunchHostFunc(stream, delay, NULL));
    CUDA(cudaMemsetAsync(array->array.data, 0, 1000, stream));
    rowbin_release(array);
    CUDA(cudaStreamQuery(stream));
}

Test(cuda, without_a_pool_calls_work_and_a_capture_needs_scratch) {
    setenv("ROWBIN_NO_POOL", "1", true);
    world *poor = create_world(api, ROWS, 0);
    desk *other = create_desk(poor, stream);
    int refusals = 0;
    for (const step *step = all_steps(); step->run; step++) {
        const uint64_t result = run_step(own, step);
        CHECK(run_step(other, step) == result, "%s", step->name);
        if (step->variant & UNCHECKED) {
            begin_capture();
            const rowbin_status status = start_step(other, step);
            cudaGraphExec_t graph = end_capture(step->name);
            if (status == ROWBIN_OK) {
                CUDA(cudaGraphLaunch(graph, stream));
                CHECK(finish_step(other, step) == result, "%s", step->name);
            } else {
                CHECK(!(step->variant & OWN_SCRATCH) && status == ROWBIN_WRONG_STATE &&
                          strstr(other->error.message, "no memory pools"),
                      "%s: %s", step->name, other->error.message);
                refusals++;
            }
        }
    }
    CHECK(refusals > 0);
    destroy_desk(other);
    destroy_world(poor);
}

Test(cuda, a_cap_on_shared_memory_that_no_gpu_has_is_refused) {
    rowbin_context *other;
    setenv("ROWBIN_SHARED_BYTES", "64", true);
    REFUSED(api->context_create(NULL, &other, &error), ROWBIN_BAD_ARGUMENT,
            "ROWBIN_SHARED_BYTES is \"64\"");
}

// tests/faults/ checks the same on one GPU, by pretending that there is another.
Test(cuda, the_callers_device_stays_current) {
    int devices, current;
    CUDA(cudaGetDeviceCount(&devices));
    if (devices < 2) {
        cr_skip_test("this needs two GPUs");
    }
    for (const step *step = all_steps(); step->run; step++) {
        CUDA(cudaSetDevice(0));
        uint64_t result = run_step(own, step);
        CUDA(cudaSetDevice(1));
        CHECK(run_step(own, step) == result, "%s", step->name);
        CUDA(cudaGetDevice(&current));
        CHECK(current == 1, "%s", step->name);
    }
}

static void *driver_function(const char *name) {
    void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    CHECK(function, "%s", name);
    return function;
}

static void *run_steps_with_no_context(void *unused) {
    int (*get_context)(void **) = (int (*)(void **))driver_function("cuCtxGetCurrent");
    for (const step *step = all_steps(); step->run; step++) {
        void *current;
        run_step(own, step);
        CHECK(get_context(&current) == 0 && !current, "%s", step->name);
    }
    return NULL;
}

// Giving such a thread its GPU back must not make it a context there.
Test(cuda, a_thread_that_had_no_context_is_left_with_none) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run_steps_with_no_context, NULL) == 0);
    pthread_join(thread, NULL);
}

// Outside the suite, whose set-up uses the GPU.
Test(untouched_gpu, gets_no_context_from_a_question_about_an_address) {
    const rowbin_api *(*get_api)(uint32_t) = (rowbin_get_api_function *)dlsym(
        dlopen(built("lib/librowbin_cuda.so"), RTLD_NOW), "rowbin_get_api");
    rowbin_device where;
    OK(get_api(ROWBIN_ABI_VERSION)->locate(&where, &where, &error));
    CHECK(where.type == ROWBIN_DEVICE_CPU);
    int (*get_state)(int, unsigned *, int *) =
        (int (*)(int, unsigned *, int *))driver_function("cuDevicePrimaryCtxGetState");
    int is_active;
    CHECK(get_state(0, &(unsigned){0}, &is_active) == 0 && !is_active);
}

Test(cuda, after_running_out_of_memory_the_next_call_works) {
    rowbin_array scores = shared->in_context[WEIGHTS];
    scores.ndim = 2;
    scores.shape = (int64_t[]){ROWBIN_MAX_ROWS, 1000};
    scores.strides = (int64_t[]){0, 0};
    rowbin_metadata_fields fields = {
        .size = sizeof fields, .rows = ROWBIN_MAX_ROWS, .init_score = &scores};
    uint64_t metadata = digest_metadata(own, own->metadata);
    REFUSED(api->metadata_init(own->metadata, &fields, stream, &error), ROWBIN_OUT_OF_MEMORY,
            "GPU 0");
    CHECK(digest_metadata(own, own->metadata) == metadata);
    for (const step *step = all_steps(); step->run; step++) {
        run_step(own, step);
    }
}
