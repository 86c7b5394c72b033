// Lists of rows, cut into nodes: how kernels walk them, and how they are made from node ids.
#pragma once

#include "kernels/arrays/row_wise.h"
#include "kernels/contents/contents.h"

// The position that is noted for a bad row, offset or node id.
#define RB_BAD_INDEX 0

// The contents are unchecked, but the offsets are the call's own and so hold still.
typedef struct rb_row_list {
    rb_vector rows;         // with NULL data, the numbers below its length
    const int32_t *offsets; // [nodes + 1]; if NULL, all of `rows` is one node
    int64_t nodes;
    // [nodes], or NULL. A growing tree's nodes lie anywhere in `rows`: this far past their offsets.
    const int64_t *shifts;
} rb_row_list;

// The row at a position of a list, out of `count`. Row 0, which must exist, stands in for a bad
// one.
RB_INLINE int64_t rb_row_at(rb_vector rows, int64_t position, int64_t count, rb_fault *fault) {
    if (!rows.data) {
        return position;
    }
    int64_t row = rb_index_once(rows, position);
    if ((uint64_t)row >= (uint64_t)count) {
        rb_fault_note(fault, RB_BAD_INDEX);
        return 0;
    }
    return row;
}

// How much of the list the nodes cover. A list made from node ids has an unused tail.
RB_INLINE int64_t rb_listed_count(const rb_row_list *list) {
    return list->offsets ? list->offsets[list->nodes] : list->rows.length;
}

// The last node that starts by `point`, on a line where each row takes 1 and each node `node_cost`.
RB_INLINE int64_t rb_node_at(const rb_row_list *list, int64_t point, int64_t node_cost) {
    int64_t node = 0;
    for (int64_t count = list->nodes; count > 1; count -= count / 2) {
        int64_t later = node + count / 2;
        node = list->offsets[later] <= point - later * node_cost ? later : node;
    }
    return node;
}

// Where one of `shares` equally costly stretches of the list begins. Beginning and ending a node
// costs as much as `node_cost` rows, or else whoever got the smallest nodes would finish last.
RB_INLINE int64_t rb_share_start(const rb_row_list *list, int64_t share, int64_t shares,
                                 int64_t node_cost) {
    int64_t listed = rb_listed_count(list), cost = listed + (list->nodes - 1) * node_cost;
    int64_t point = cost / shares * share + cost % shares * share / shares;
    if (!list->offsets) {
        return point;
    }
    int64_t node = rb_node_at(list, point, node_cost);
    return rb_clamp(rb_min(point - node * node_cost, list->offsets[node + 1]), 0, listed);
}

// Positions in the list that belong to one node.
typedef struct rb_node_run {
    int64_t node, begin, end;
} rb_node_run;

// The longest run from `begin` that stops by `limit`. It is never empty, whatever the offsets hold.
RB_INLINE rb_node_run rb_node_run_from(const rb_row_list *list, int64_t begin, int64_t limit) {
    rb_node_run run = {0, begin, limit};
    if (list->offsets) {
        run.node = rb_node_at(list, begin, 0);
        run.end = rb_clamp(list->offsets[run.node + 1], begin + 1, limit);
    }
    return run;
}

// The same run, as positions in the list's `rows`.
RB_INLINE rb_node_run rb_shifted(const rb_row_list *list, rb_node_run run) {
    if (list->shifts) {
        run.begin += list->shifts[run.node];
        run.end += list->shifts[run.node];
    }
    return run;
}

// A caller's offsets on their way to being a list's.
typedef struct rb_offset_copy {
    rb_vector from;
    int64_t listed;
    int32_t *to;
    rb_fault *fault;
} rb_offset_copy;

RB_INLINE void rb_copy_offset(const rb_offset_copy *copy, int64_t i) {
    const rb_index_rule rule = {0, copy->listed, true, true, true};
    if (rb_breaks_rule(copy->from, i, rule)) {
        rb_fault_note(copy->fault, RB_BAD_INDEX);
    }
    copy->to[i] = (int32_t)rb_clamp(rb_vector_index(copy->from, i), 0, copy->listed);
}

// Node ids, and room to list their rows node by node. Within a node rows keep their order.
typedef struct rb_grouping {
    rb_vector node_ids;
    int64_t nodes;
    int32_t *rows;    // as long as node_ids
    int32_t *offsets; // [nodes + 1]
    void *workspace;
    rb_fault *fault;
} rb_grouping;

// A row's node, or -1 to skip it.
RB_INLINE int64_t rb_node_of(const rb_grouping *grouping, int64_t row) {
    int64_t node = rb_index_once(grouping->node_ids, row);
    if (node < -1 || node >= grouping->nodes) {
        rb_fault_note(grouping->fault, RB_BAD_INDEX);
        return -1;
    }
    return node;
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

rowbin_status rb_copy_offsets(rb_call *call, rb_offset_copy copy);

size_t rb_grouping_workspace_bytes(const rb_device *device, int64_t rows, int64_t nodes);
rowbin_status rb_group_rows(rb_call *call, const rb_grouping *grouping);

RB_END_C
