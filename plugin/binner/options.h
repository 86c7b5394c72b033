// The options of a fit, and the rows that they sample.
#pragma once

#include "kernels/call/call.h"

// Checks the caller's options, which may be NULL, and fills in the defaults.
rowbin_status rb_read_fit_options(const rowbin_fit_options *given, rowbin_fit_options *options,
                                  rowbin_error *error);

int64_t rb_sample_size(const rowbin_fit_options *options, int64_t total_rows);

// Lists `count` of `total_rows` rows, ascending.
rowbin_status rb_draw_rows(rb_call *call, uint64_t seed, int64_t total_rows, int64_t count,
                           int32_t *rows);

// For rows whose number is not known: which of the sample's `count` places a row takes over, or -1.
int64_t rb_reservoir_place(uint64_t seed, int64_t row, int64_t count);
