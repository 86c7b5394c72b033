// Holds three calls of the CUDA build against what the hardware can do with the same 1 GiB. Each
// result is checked before it is timed.
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "rowbin_loader.h"

enum { ROWS = 1 << 18, COLUMNS = 1024, HOT = 123456789, REPEATS = 15 };
static const int64_t COUNT = (int64_t)ROWS * COLUMNS;
static const size_t BYTES = sizeof(float) * ROWS * COLUMNS;

static const rowbin_api *api;
static rowbin_context *context;
static rowbin_metadata *metadata;
static rowbin_error error;
static float *values, *result; // pageable host memory
static rowbin_export *x, *mask;

static void require(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "ceilings: %s\n", otherwise);
        exit(1);
    }
}

static void check(rowbin_status status) { require(status == ROWBIN_OK, error.message); }

static void check_cuda(cudaError_t status) {
    require(status == cudaSuccess, cudaGetErrorString(status));
}

static void fill(void) {
    check(api->fill_is_max(context, &mask->array, HOT, NULL, 0, NULL, &error));
}

static void is_max(void) {
    rowbin_is_max_args args = {.size = sizeof args,
                               .x = &x->array,
                               .axes = (int32_t[]){1},
                               .axis_count = 1,
                               .mask = &mask->array};
    check(api->is_max(context, &args, NULL, &error));
}

static void set_label(void) {
    rowbin_array label = {values, {ROWBIN_DEVICE_CPU, 0}, 1, ROWBIN_FLOAT32, &COUNT, NULL, 0};
    check(api->metadata_set_label(metadata, &label, 0, NULL, &error));
}

static void device_memset(void) { check_cuda(cudaMemset(mask->array.data, 0, BYTES)); }

static void device_copy(void) {
    check_cuda(cudaMemcpy(mask->array.data, x->array.data, BYTES, cudaMemcpyDeviceToDevice));
}

static void pageable_copy(void) {
    check_cuda(cudaMemcpy(x->array.data, values, BYTES, cudaMemcpyHostToDevice));
}

static void fetch(const rowbin_export *array) {
    check(api->copy(context, result, array->array.data, BYTES, NULL, &error));
}

static void run_over_garbage(void (*work)(void)) {
    check_cuda(cudaMemset(mask->array.data, 0xa5, BYTES));
    work();
    fetch(mask);
}

static void verify_fill(void) {
    run_over_garbage(fill);
    for (int64_t i = 0; i < COUNT; i++) {
        require(result[i] == (i == HOT), "fill_is_max gave a wrong mask");
    }
}

static void verify_is_max(void) {
    run_over_garbage(is_max);
    for (int64_t row = 0; row < COUNT; row += COLUMNS) {
        int64_t winner = row;
        for (int64_t i = row; i < row + COLUMNS; i++) {
            winner = values[i] > values[winner] ? i : winner;
        }
        for (int64_t i = row; i < row + COLUMNS; i++) {
            require(result[i] == (i == winner), "is_max gave a wrong mask");
        }
    }
}

static void verify_label(void) {
    set_label();
    rowbin_export *label;
    check(api->metadata_get(metadata, ROWBIN_FIELD_LABEL, &label, &error));
    fetch(label);
    rowbin_release(label);
    for (int64_t i = 0; i < COUNT; i++) {
        require(result[i] == values[i], "metadata_set_label stored a wrong label");
    }
}

static int ascending(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

// Prints the median and the range of the times, in ms, and returns the median. Runs follow one
// another on the stream with no wait, after one to warm up.
static float measure(const char *name, void (*work)(void), int repeats) {
    cudaEvent_t ends[REPEATS + 1];
    for (int i = 0; i <= repeats; i++) {
        check_cuda(cudaEventCreate(&ends[i]));
        work();
        check_cuda(cudaEventRecord(ends[i], NULL));
    }
    check_cuda(cudaDeviceSynchronize());
    float times[REPEATS];
    for (int i = 0; i < repeats; i++) {
        check_cuda(cudaEventElapsedTime(&times[i], ends[i], ends[i + 1]));
        check_cuda(cudaEventDestroy(ends[i]));
    }
    check_cuda(cudaEventDestroy(ends[repeats]));
    qsort(times, repeats, sizeof *times, ascending);
    printf("%-32s %8.3f ms  (%.3f to %.3f in %d runs)\n", name, times[repeats / 2], times[0],
           times[repeats - 1], repeats);
    return times[repeats / 2];
}

static void compare(const char *name, void (*work)(void), const char *ceiling_name,
                    void (*ceiling)(void), int repeats) {
    float ours = measure(name, work, repeats), theirs = measure(ceiling_name, ceiling, repeats);
    printf("%-32s %8.3f\n\n", "ratio", ours / theirs);
}

static void set_up(void) {
    check(rowbin_load(&(rowbin_load_options){sizeof(rowbin_load_options), .backend = "cuda"}, &api,
                      &error));
    check(api->context_create(NULL, &context, &error));
    rowbin_context_info info = {.size = sizeof info};
    check(api->context_get_info(context, &info, &error));
    printf("%s, %d host threads\n\n", info.description, info.threads);

    const int64_t shape[] = {ROWS, COLUMNS};
    check(api->allocate(context, &ROWBIN_FLOAT32, 2, shape, &x, &error));
    check(api->allocate(context, &ROWBIN_FLOAT32, 2, shape, &mask, &error));
    rowbin_metadata_fields fields = {.size = sizeof fields, .rows = COUNT};
    check(api->metadata_create(context, &metadata, &error));
    check(api->metadata_init(metadata, &fields, NULL, &error));

    values = malloc(BYTES);
    result = malloc(BYTES);
    require(values && result, "out of host memory");
    uint64_t state = 1;
    for (int64_t i = 0; i < COUNT; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        values[i] = (float)(int32_t)(state >> 32);
    }
    pageable_copy();
}

int main(void) {
    set_up();
    verify_fill();
    compare("fill_is_max, 2^28 float32", fill, "cudaMemset", device_memset, REPEATS);
    verify_is_max();
    compare("is_max, [2^18, 1024] on axis 1", is_max, "cudaMemcpy on the device", device_copy,
            REPEATS);
    verify_label();
    compare("metadata_set_label, pageable", set_label, "cudaMemcpy, pageable", pageable_copy, 7);

    free(result);
    free(values);
    rowbin_release(mask);
    rowbin_release(x);
    api->metadata_destroy(metadata);
    api->context_destroy(context);
    return 0;
}
