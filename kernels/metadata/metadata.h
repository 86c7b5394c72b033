// The backend interface: storing metadata.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/fault.h"

RB_BEGIN_C

// Converts `source`, which is the rows from `first_row` on, into a column-major array of
// `out_rows` rows. A bad element is noted at its row-major position in the whole.
typedef struct rb_conversion {
    rb_matrix source;
    int64_t first_row;
    void *out;
    rb_dtype stored;
    int64_t out_rows;
    rb_fault *fault;
} rb_conversion;

rowbin_status rb_convert(rb_call *call, rb_conversion conversion);

typedef struct rb_query_means {
    const float *weight;
    const int32_t *boundaries;
    int64_t queries;
    float *out;
} rb_query_means;

rowbin_status rb_average_queries(rb_call *call, rb_query_means means);

RB_END_C
