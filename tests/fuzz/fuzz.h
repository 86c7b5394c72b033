// What the fuzz targets share. Each has the CPU build linked in.
#pragma once

#include <stdbool.h>

#include "rowbin.h"
#include "tests/workload/ensure.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define MUST(call) ENSURE((call) == ROWBIN_OK, "%s", error.message)

extern const rowbin_api *api;
extern rowbin_error error;

// One of two that last as long as the process, each with one thread.
rowbin_context *fuzz_context(bool simd);

// Whether a call succeeded. A refusal must have described itself in `error`.
bool accepted(rowbin_status status);
