// Sending every row down a stack of trees. Many rows of small bins are copied into tiles of bytes
// and go down packed trees. Any others go down the caller's trees as they lie.
#pragma once

#include "kernels/predict/packed.h"

typedef struct rb_prediction {
    rb_row_wise bins;
    rb_stack stack;
    bool wants_leaves;
    bool adds;                // to what `out` holds
    rb_stacked value;         // float64 [trees, leaves, outputs]
    int64_t classes, outputs; // one of which is 1
    rb_table out;             // int32 [rows, trees], or float64 [rows, classes * outputs]
    rb_packed packed;         // room for it, or NULL
    void *workspace;
    const rb_fault *fault; // if anything is noted there, `out` is left alone
} rb_prediction;

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

// Below RB_HAS_SET.
int64_t rb_most_tile_features(const rb_device *device);

// For a prediction with packed trees.
size_t rb_tile_workspace_bytes(const rb_device *device, const rb_prediction *prediction);

rowbin_status rb_predict(rb_call *call, const rb_prediction *prediction);

RB_END_C
