// The values that a histogram adds: what they must be, how finely they are rounded, and the errors.
#pragma once

#include "kernels/histogram/histogram.h"
#include "plugin/compute.h"

// Float32 [rows, channels] or [rows], within the limits.
rowbin_status rb_input_values(rb_plan *plan, const rowbin_array *array, const char *name,
                              rb_view *values);

// As many bits as leave a sum of `total_rows` values, or if that is 0 of `rows`, exact in float64.
rowbin_status rb_choose_bits(int64_t total_rows, int64_t rows, int *bits, rowbin_error *error);

// The error for a fault from RB_BAD_BOUND on. `bound` may be empty if a value was not finite.
rowbin_status rb_refuse_values(rb_call *call, const rb_view *values, rb_vector bound,
                               int64_t fault);
