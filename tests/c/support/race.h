// Calls during which another thread rewrites one input as fast as it can.
#pragma once

#include "tests/c/support/tensor.h"

typedef double formula(int64_t i);
typedef rowbin_status attempt(const void *input);

// Element i is value(i), and the tensor is sent.
tensor *following(tensor *t, formula *value);
tensor *vector_of(place where, rowbin_dtype dtype, int64_t count, formula *value);

// Makes attempts while `target` goes back and forth between its valid contents and the other ones.
void race(attempt *attempt, const void *input, tensor *target, formula *other);
