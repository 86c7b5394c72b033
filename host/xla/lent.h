// Objects that Python lends for good, such as growers. A program names one by a key and not by its
// address, so that it is the same program in every process and on every device.
#pragma once

#include <stdbool.h>

#include "rowbin.h"

// Exported. False if there is no memory.
bool rowbin_xla_lend(int64_t key, const rowbin_context *context, const void *object);

const void *xla_lent(int64_t key, const rowbin_context *context); // or NULL
