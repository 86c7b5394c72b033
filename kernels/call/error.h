// Errors as values. A function that can fail returns a status and describes the failure once.
#pragma once

#include <inttypes.h>

#include "kernels/arrays/inline.h"
#include "rowbin.h"

RB_BEGIN_C

// `error` may be NULL.
void rb_describe(rowbin_error *error, rowbin_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

// A macro, so that compilers can see that the result is not ROWBIN_OK.
#define RB_FAIL(error, status, ...) (rb_describe(error, status, __VA_ARGS__), (status))

#define RB_TRY(expression)                                                                         \
    do {                                                                                           \
        rowbin_status status_ = (expression);                                                      \
        if (status_ != ROWBIN_OK) {                                                                \
            return status_;                                                                        \
        }                                                                                          \
    } while (0)

#define RB_REQUIRE_AS(status, error, condition, ...)                                               \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            return RB_FAIL(error, status, __VA_ARGS__);                                            \
        }                                                                                          \
    } while (0)

#define RB_REQUIRE(...) RB_REQUIRE_AS(ROWBIN_BAD_ARGUMENT, __VA_ARGS__)

#define RB_REQUIRE_GIVEN(error, pointer) RB_REQUIRE(error, pointer, "%s is NULL", #pointer)

// For what must hold unless another thread has rewritten an input since it was last read.
#define RB_REQUIRE_UNCHANGED(error, condition, name)                                               \
    RB_TRY((condition) ? ROWBIN_OK : RB_REFUSE_CHANGE(error, name))
#define RB_REFUSE_CHANGE(error, name)                                                              \
    RB_FAIL(error, ROWBIN_BAD_ARGUMENT, "%s changed during the call", name)

#define RB_REQUIRE_WITHIN(error, what, value, limit)                                               \
    RB_REQUIRE_AS(ROWBIN_OVER_LIMIT, error, (value) <= (limit),                                    \
                  "%" PRId64 " %s are over the limit of %" PRId64, (int64_t)(value), what,         \
                  (int64_t)(limit))

#define RB_REQUIRE_ALLOCATED(error, pointer, bytes)                                                \
    RB_REQUIRE_AS(ROWBIN_OUT_OF_MEMORY, error, pointer, "out of host memory for %zu bytes",        \
                  (size_t)(bytes))

RB_END_C
