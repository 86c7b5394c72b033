// Checks on arguments that are not arrays: sized structs and flags.
#pragma once

#include "kernels/call/sized.h"

rowbin_status rb_check_flags(uint32_t flags, uint32_t allowed, rowbin_error *error);

// A list of one or more objects.
rowbin_status rb_check_parts(const void *parts, int64_t count, rowbin_error *error);
