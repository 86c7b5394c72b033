// The backend interface: the steps of a histogram, in the order in which they run. Each notes bad
// contents as kernels/common/histogram.h says, and stays in bounds despite them.
#pragma once

#include "kernels/common/histogram.h"

RB_BEGIN_C

// Each channel's largest finite magnitude.
rowbin_status rb_find_bound(rb_call *call, rb_matrix values, float *bound, int64_t stride,
                            rb_fault *fault);

// Node ids, and room to list their rows node by node. Within a node they come in any order.
typedef struct rb_grouping {
    rb_vector node_ids;
    int64_t nodes;
    int32_t *rows;    // as long as node_ids
    int32_t *offsets; // [nodes + 1]
    void *workspace;
    rb_fault *fault;
} rb_grouping;

size_t rb_grouping_workspace_bytes(const rb_device *device, int64_t rows, int64_t nodes);
rowbin_status rb_group_rows(rb_call *call, const rb_grouping *grouping);

// Adds the listed rows to `sums` and `totals`, which start at zero. The bins and the list each
// have a row. The workspace's size depends on the histogram's sizes alone.
size_t rb_adding_workspace_bytes(const rb_device *device, const rb_histogram *h);
rowbin_status rb_add_rows(rb_call *call, const rb_histogram *h, void *workspace);

// For sparse bins.
rowbin_status rb_fill_omitted(rb_call *call, const rb_histogram *h);

// Also checks the bound.
rowbin_status rb_store_sums(rb_call *call, const rb_histogram *h, rb_histogram_out out);

RB_END_C
