// A histogram's values as one array for each channel, and the matrix that they come to.
#pragma once

#include "plugin/histogram/values.h"

typedef struct rb_channel_list {
    int count;
    int64_t rows;
    float *copy; // [count, rows], unless they make a matrix as they lie
    struct rb_channel {
        char name[16];
        char *data;
        int64_t stride;
    } each[ROWBIN_MAX_CHANNELS];
} rb_channel_list;

rowbin_status rb_input_channels(rb_plan *plan, const rowbin_array *const *arrays, int64_t count,
                                int64_t rows, rb_channel_list *channels);

rowbin_status rb_join_channels(rb_call *call, const rb_channel_list *channels, rb_matrix *values);

// As rb_refuse_values.
rowbin_status rb_refuse_channels(rb_call *call, const rb_channel_list *channels, rb_vector bound,
                                 int64_t fault);
