// Reading one element back from wherever it lives, mostly to quote it in an error.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/call.h"

typedef struct rb_element {
    double real;
    int64_t integer; // 0 for a float dtype
    char text[32];   // the shortest that reads back the same
} rb_element;

// Waits for the call's work if the vector is on a GPU.
rowbin_status rb_fetch(rb_call *call, rb_vector vector, int64_t i, rb_element *element);

rb_element rb_element_of(double value);

// The last of the segments between valid `offsets` that does not start after `position`.
rowbin_status rb_find_segment(rb_call *call, rb_vector offsets, int64_t position, int64_t *segment);
