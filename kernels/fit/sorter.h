// The backend interface: turning sampled rows into each feature's sorted keys.
//
// First every piece of the sample is counted. Then, for one group of features after another, every
// piece is gathered and the group is sorted. The two walks may cut the rows differently.
#pragma once

#include "kernels/call/fault.h"
#include "kernels/fit/sample.h"

RB_BEGIN_C

// Lasts until the call ends.
typedef struct rb_sorter rb_sorter;

rowbin_status rb_sorter_create(rb_call *call, int64_t rows, int64_t features, rb_sorter **sorter);

// Notes each CSR entry, by its position in the piece, whose column is out of range or has come
// before in its row. After such a fault the sorter is of no more use.
rowbin_status rb_sorter_count(rb_call *call, rb_sorter *sorter, const rb_piece *piece,
                              rb_fault *fault);

// Waits, and gives each feature's number of keys in host memory. If the input was rewritten, they
// may be any numbers.
rowbin_status rb_sorter_totals(rb_call *call, rb_sorter *sorter, int32_t *totals);

// Makes room for the most keys that any group, and any one feature, has.
rowbin_status rb_sorter_reserve(rb_call *call, rb_sorter *sorter, int key_bytes, int64_t group_keys,
                                int64_t feature_keys);

// A dense piece has only the group's columns.
rowbin_status rb_sorter_gather(rb_call *call, rb_sorter *sorter, const rb_piece *piece,
                               const rb_group *group);

// Waits, and leaves each feature's keys ascending in `group->keys`. Fails unless each has as many
// as were counted.
rowbin_status rb_sorter_sort(rb_call *call, rb_sorter *sorter, const rb_group *group);

RB_END_C
