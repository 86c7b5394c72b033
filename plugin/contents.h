// Checks on the contents of integer vectors, wherever they live. Each waits for the device.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/call.h"

// Every element must be from `low` to `high`, inclusive.
rowbin_status rb_check_range(rb_call *call, rb_vector vector, const char *name, int64_t low,
                             int64_t high);

// The elements must run from 0 to `total` and never fall.
rowbin_status rb_check_offsets(rb_call *call, rb_vector offsets, const char *name, int64_t total);
