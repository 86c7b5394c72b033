// What every test starts with: the build that ROWBIN_BACKEND names, and a context in it.
#pragma once

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdbool.h>

#include "rowbin_loader.h"

extern const rowbin_api *api;
extern rowbin_context *context;
extern rowbin_device context_memory;
extern rowbin_error error;

void open_fixture(void);
void close_fixture(void);

// All tests have one timeout: Criterion leaks when a shorter one starts beside a longer one.
#define SUITE(name) TestSuite(name, .init = open_fixture, .fini = close_fixture, .timeout = 900)

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))

// As cr_assert, but cheap enough for inner loops, and known to the analyser not to return.
#define CHECK(condition, ...)                                                                      \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_test(__FILE__, __LINE__, #condition, " " __VA_ARGS__);                            \
        }                                                                                          \
    } while (0)

_Noreturn void fail_test(const char *file, int line, const char *condition, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#define OK(call) CHECK((call) == ROWBIN_OK, "%s", error.message)

// The call must fail with `status`, and its message must hold each of the strings that follow.
#define REFUSED(call, status, ...)                                                                 \
    check_refused(__FILE__, __LINE__, call, status, (const char *[]){__VA_ARGS__, NULL})

void check_refused(const char *file, int line, rowbin_status got, rowbin_status wanted,
                   const char *const *parts);

bool on_gpu(void);

// `full`, or `brief` if ROWBIN_TEST_BRIEF is set, as it is under tools that slow kernels down.
int64_t effort(int64_t full, int64_t brief);

// For a test that starts a process. compute-sanitizer can hang on that, so a brief run skips it.
void needs_processes(void);

// Calls `release(resource)` when the test ends or calls forget_all, latest first.
void *remember(void *resource, void (*release)(void *));
void forget_all(void);

// Zeroed, and remembered.
void *test_memory(size_t bytes);
const char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

// A path within the build folder.
const char *built(const char *path);

// A path within the folder of public data: ROWBIN_TEST_DATA, else ../shared/data. If the file is
// not there, the test is skipped.
const char *public_data(const char *path);

// Runs a shell command, and gives its standard output and exit status.
const char *run_command(const char *command, int *status);
