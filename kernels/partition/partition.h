// Splitting each node's rows in two, in order. One bit for each position in the list says whether
// its row goes right, and a running count of those bits then says where every row belongs.
#pragma once

#include "kernels/row_lists/row_lists.h"
#include "kernels/stack/stack.h"

enum { RB_MARKS_PER_WORD = 32 };

typedef struct rb_partition {
    rb_row_wise bins;
    rb_row_list list;
    rb_stack splits;
    rb_table out_rows, out_offsets;
    uint32_t *marks;  // [words]
    uint32_t *counts; // [words]: of the marks in each word, and then in all before it
    void *workspace;
    rb_fault *fault;
} rb_partition;

// The end of the list has a position too.
RB_INLINE int64_t rb_mark_words(const rb_partition *p) {
    return p->list.rows.length / RB_MARKS_PER_WORD + 1;
}

RB_INLINE int rb_count_marks(uint32_t word) {
#ifdef __CUDA_ARCH__
    return __popc(word);
#else
    return __builtin_popcount(word);
#endif
}

RB_INLINE bool rb_is_marked(const rb_partition *p, int64_t position) {
    return p->marks[(uint64_t)position / RB_MARKS_PER_WORD] >>
               (uint64_t)position % RB_MARKS_PER_WORD &
           1;
}

RB_INLINE int64_t rb_marks_before(const rb_partition *p, int64_t position) {
    const int64_t word = position / RB_MARKS_PER_WORD;
    const uint32_t earlier = (1U << position % RB_MARKS_PER_WORD) - 1;
    return (int64_t)p->counts[word] + rb_count_marks(p->marks[word] & earlier);
}

RB_INLINE int64_t rb_node_start(const rb_row_list *list, int64_t node) {
    return list->offsets ? list->offsets[node] : node * list->rows.length;
}

// Where the row at a position of a node belongs if it goes left, and if it goes right. Whatever the
// offsets hold, the one that it takes is within the list.
typedef struct rb_destinations {
    int64_t left, right;
} rb_destinations;

RB_INLINE rb_destinations rb_destinations_at(const rb_partition *p, int64_t node,
                                             int64_t position) {
    const int64_t begin = rb_min(rb_node_start(&p->list, node), position);
    const int64_t end = rb_max(rb_node_start(&p->list, node + 1), position);
    const int64_t before = rb_marks_before(p, position);
    rb_destinations to = {position - (before - rb_marks_before(p, begin)),
                          end - (rb_marks_before(p, end) - before)};
    return to;
}

// `i` is from 0 to twice the nodes.
RB_INLINE void rb_store_child_offset(const rb_partition *p, int64_t i) {
    const int64_t begin = rb_node_start(&p->list, i / 2);
    RB_AT(int32_t, p->out_offsets, i, 0) =
        (int32_t)(i % 2 ? rb_destinations_at(p, i / 2, begin).right : begin);
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

size_t rb_partition_workspace_bytes(const rb_partition *partition);

// The list is empty unless it has a node and the bins have a row.
rowbin_status rb_partition_rows(rb_call *call, const rb_partition *partition);

RB_END_C
