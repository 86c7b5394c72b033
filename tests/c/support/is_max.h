// Running is-max against a plain reference.
#pragma once

#include "tests/c/support/tensor.h"

// Fills a tensor with values that tie often or seldom, the dtype's extremes and NaNs among them.
tensor *with_random_values(tensor *t);

// Each runs is-max on `x`, and holds the outputs, their guards and `x` itself against the
// reference. Either output may be NULL, and the mask may be `x`. Bit a of `axes` reduces axis a.
void check_is_max(tensor *x, uint32_t axes, tensor *mask, tensor *index);
void check_segments(tensor *x, tensor *offsets, tensor *mask, tensor *index);

// A scattered int32 or int64 tensor with the shape that an index must have.
tensor *index_for(const tensor *x, uint32_t axes);
