// The ways in which a call is told which rows make which node, and the list that they come to.
#pragma once

#include "kernels/row_lists/row_lists.h"
#include "plugin/compute.h"

typedef struct rb_row_choice {
    // Set by the caller. With none of the arrays, all rows make one node.
    const rowbin_array *rows, *node_offsets, *node_ids;
    int64_t row_count; // of the bins
    int64_t id_count;  // of the nodes, if they are given as ids
    // The list's sizes are known once it is planned, and its contents once it is made.
    rb_row_list list;
    rb_offset_copy offsets;
    rb_grouping grouping;
} rb_row_choice;

rowbin_status rb_plan_row_list(rb_plan *plan, rb_row_choice *choice);

// Notes RB_BAD_INDEX for bad offsets or ids. Whoever reads the rows notes it for those.
rowbin_status rb_make_row_list(rb_call *call, rb_row_choice *choice, rb_fault *fault);

// The error for that fault: a second look says which index it was.
rowbin_status rb_refuse_row_list(rb_call *call, const rb_row_choice *choice);
