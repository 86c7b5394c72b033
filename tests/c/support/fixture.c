#include "tests/c/support/fixture.h"

#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const rowbin_api *api;
rowbin_context *context;
rowbin_device context_memory;
rowbin_error error;

static struct memory {
    struct memory *earlier;
    void *resource;
    void (*release)(void *);
} * memories;

void open_fixture(void) {
    OK(rowbin_load(NULL, &api, &error));
    OK(api->context_create(NULL, &context, &error));
    rowbin_context_info info = {.size = sizeof info};
    OK(api->context_get_info(context, &info, &error));
    context_memory = info.device;
}

void close_fixture(void) {
    forget_all();
    if (api) {
        api->context_destroy(context);
    }
}

void fail_test(const char *file, int line, const char *condition, const char *format, ...) {
    char detail[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    cr_assert_fail("%s:%d: %s is false.%s", file, line, condition, detail);
    abort();
}

void check_refused(const char *file, int line, rowbin_status got, rowbin_status wanted,
                   const char *const *parts) {
    if (got != wanted || error.status != wanted) {
        fail_test(file, line, "refused", " Status %d, not %d: %s", got, wanted, error.message);
    }
    for (; *parts; parts++) {
        if (!strstr(error.message, *parts)) {
            fail_test(file, line, "named", " No \"%s\" in: %s", *parts, error.message);
        }
    }
    error = (rowbin_error){0};
}

bool on_gpu(void) { return context_memory.type == ROWBIN_DEVICE_CUDA; }

int64_t effort(int64_t full, int64_t brief) { return getenv("ROWBIN_TEST_BRIEF") ? brief : full; }

void needs_processes(void) {
    if (effort(false, true)) {
        cr_skip_test("a brief run starts no processes");
    }
}

void *remember(void *resource, void (*release)(void *)) {
    struct memory *memory = malloc(sizeof *memory);
    CHECK(memory && resource);
    *memory = (struct memory){memories, resource, release};
    memories = memory;
    return resource;
}

void forget_all(void) {
    while (memories) {
        struct memory *memory = memories;
        memories = memory->earlier;
        memory->release(memory->resource);
        free(memory);
    }
}

void *test_memory(size_t bytes) { return remember(calloc(bytes + 1, 1), free); }

const char *formatted(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    CHECK(length >= 0);
    return remember(text, free);
}

const char *built(const char *path) {
    char *suite = remember(realpath("/proc/self/exe", NULL), free);
    return formatted("%s/%s", dirname(dirname(suite)), path);
}

const char *public_data(const char *path) {
    const char *folder = getenv("ROWBIN_TEST_DATA");
    const char *whole = formatted("%s/%s", folder ? folder : "../shared/data", path);
    if (access(whole, R_OK) != 0) {
        cr_skip_test("%s is not here", whole);
    }
    return whole;
}

const char *run_command(const char *command, int *status) {
    needs_processes();
    char *output = NULL;
    size_t capacity = 0;
    FILE *pipe = popen(command, "r");
    CHECK(pipe, "%s", command);
    bool printed = getdelim(&output, &capacity, '\0', pipe) > 0;
    int ending = pclose(pipe);
    *status = WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending);
    remember(output, free);
    return printed ? output : "";
}
