// Contexts, and the slots that allocate and copy.
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/c/support/random.h"
#include "tests/c/support/tensor.h"

SUITE(context);

static int threads_of(const rowbin_context_options *options) {
    rowbin_context *other;
    rowbin_context_info info = {.size = sizeof info};
    OK(api->context_create(options, &other, &error));
    OK(api->context_get_info(other, &info, &error));
    api->context_destroy(other);
    return info.threads;
}

Test(context, the_option_beats_the_variable_for_threads) {
    setenv("ROWBIN_NUM_THREADS", "3", true);
    CHECK(threads_of(NULL) == 3);
    rowbin_context_options options = {.size = sizeof options, .threads = 7, .device = -1};
    CHECK(threads_of(&options) == 7);
}

Test(context, bad_options_are_named) {
    rowbin_context *other;
    rowbin_context_options options = {.size = sizeof options, .threads = -2};
    REFUSED(api->context_create(&options, &other, &error), ROWBIN_BAD_ARGUMENT, "threads is -2");
    options = (rowbin_context_options){.size = sizeof options, .flags = ROWBIN_COUNTS};
    REFUSED(api->context_create(&options, &other, &error), ROWBIN_BAD_ARGUMENT, "flags has 0x4");
    options = (rowbin_context_options){0};
    REFUSED(api->context_create(&options, &other, &error), ROWBIN_BAD_ARGUMENT, "size is 0");
    setenv("ROWBIN_NUM_THREADS", "many", true);
    REFUSED(api->context_create(NULL, &other, &error), ROWBIN_BAD_ARGUMENT, "ROWBIN_NUM_THREADS",
            "many");
}

Test(context, an_allocation_is_writable_aligned_and_outlives_its_context) {
    rowbin_context *other;
    rowbin_export *array;
    OK(api->context_create(NULL, &other, &error));
    OK(api->allocate(other, &ROWBIN_INT16, SHAPE(2, 3), &array, &error));
    OK(api->copy(other, kept(array)->data, (int16_t[]){1, 2, 3, 4, 5, 6}, 12, NULL, &error));
    api->context_destroy(other);
    CHECK(array->flags == 0 && array->array.strides[0] == 3 && array->array.strides[1] == 1);
    CHECK_ELEMENTS(copy_of(&array->array), 1, 2, 3, 4, 5, 6);
}

Test(context, impossible_allocations_are_refused_and_the_next_works) {
    rowbin_export *array;
    REFUSED(api->allocate(context, &ROWBIN_INT8, SHAPE(3, -1), &array, &error), ROWBIN_BAD_ARGUMENT,
            "length -1 on axis 1");
    REFUSED(api->allocate(context, &ROWBIN_INT8, SHAPE(1LL << 40, 1LL << 40), &array, &error),
            ROWBIN_OVER_LIMIT, "2^56");
    REFUSED(api->allocate(context, &ROWBIN_INT8, SHAPE(1LL << 50), &array, &error),
            ROWBIN_OUT_OF_MEMORY, "1125899906842624 bytes");
    REFUSED(api->allocate(context, &(rowbin_dtype){5, 64, 1}, SHAPE(1), &array, &error),
            ROWBIN_BAD_TYPE, "code 5");
    OK(api->allocate(context, &ROWBIN_INT8, SHAPE(0), &array, &error));
    CHECK(kept(array)->data);
}

static rowbin_status round_trip(int64_t bytes) {
    uint8_t *original = test_memory(bytes), *returned = test_memory(bytes);
    for (int64_t i = 0; i < bytes; i++) {
        original[i] = (uint8_t)random_bits();
    }
    rowbin_export *array;
    rowbin_status status = api->allocate(context, &ROWBIN_UINT8, SHAPE(bytes), &array, &error);
    if (status == ROWBIN_OK) {
        OK(api->copy(context, kept(array)->data, original, bytes, NULL, &error));
        OK(api->copy(context, returned, array->array.data, bytes, NULL, &error));
        CHECK(memcmp(original, returned, bytes + 1) == 0, "%" PRId64 " bytes", bytes);
    }
    return status;
}

Test(context, copies_of_every_size_come_back_whole) {
    const int64_t sizes[] = {0, 1, 1 << 20, (1 << 20) + 1, (5 << 20) - 7, (70 << 20) + 13};
    for (int i = 0; i < COUNT(sizes); i++) {
        OK(round_trip(sizes[i]));
    }
}

Test(context, a_forked_child_works_on_the_cpu_and_is_told_why_not_on_a_gpu) {
    needs_processes();
    OK(round_trip(9 << 20));
    pid_t child = fork();
    if (child == 0) {
        rowbin_status status = round_trip(9 << 20);
        close_fixture();
        _exit(status);
    }
    int ending;
    CHECK(waitpid(child, &ending, 0) == child && WIFEXITED(ending));
    CHECK(WEXITSTATUS(ending) == (on_gpu() ? ROWBIN_WRONG_STATE : ROWBIN_OK));
    OK(round_trip(9 << 20));
}
