// Objects as named arrays: giving them out, and finding them again.
#pragma once

#include "plugin/export.h"

typedef struct rb_state_entry {
    const char *name;  // a literal
    rb_buffer *buffer; // NULL leaves the entry out
    rb_dtype dtype;
    int rank;
    int64_t shape[2];
} rb_state_entry;

// An int64 of rank 0 in host memory, for a version or a count.
rowbin_status rb_state_number(rb_call *call, const char *name, int64_t value,
                              rb_state_entry *entry);

rowbin_status rb_state_create(const rb_state_entry *entries, size_t count, rowbin_state **state,
                              rowbin_error *error);

typedef struct rb_saved {
    const rowbin_named_array *arrays;
    int64_t count;
} rb_saved;

// Checks the list, and that the number under `version_name` is from 1 to `newest`.
rowbin_status rb_saved_open(rb_call *call, const rowbin_named_array *arrays, int64_t count,
                            const char *version_name, int64_t newest, rb_saved *saved);

// NULL if there is no such array.
const rowbin_array *rb_saved_find(rb_saved saved, const char *name);

rowbin_status rb_saved_require(rb_saved saved, const char *name, const rowbin_array **array,
                               rowbin_error *error);
rowbin_status rb_saved_number(rb_call *call, rb_saved saved, const char *name, int64_t *value);
