// The sample that a fit reads, and the keys that its values are sorted as.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/arrays/row_wise.h"
#include "kernels/call/call.h"

RB_BEGIN_C

// Sampled rows, where the device can read them. Each stored CSR entry gives a key, and so does each
// dense element that is not zero.
typedef struct rb_sample {
    bool is_csr;
    rb_matrix dense;
    rb_vector row_ptr, columns, values;
    int64_t first_entry; // the row_ptr value at which `columns` and `values` begin
    const int32_t *rows; // NULL means the first `count`
    int64_t count;
} rb_sample;

RB_INLINE int64_t rb_sampled_row(const rb_sample *sample, int64_t i) {
    return sample->rows ? sample->rows[i] : i;
}

// Where sampled row `i` lies in `columns` and `values`.
RB_INLINE rb_range rb_sampled_entries(const rb_sample *sample, int64_t i) {
    int64_t row = rb_sampled_row(sample, i);
    rb_range entries = {rb_vector_index(sample->row_ptr, row) - sample->first_entry,
                        rb_vector_index(sample->row_ptr, row + 1) - sample->first_entry};
    return entries;
}

// A key is a float32, or a float64 if that cannot hold the dtype, as an unsigned integer of the
// same order. NaN comes last.
RB_INLINE int rb_key_bytes(rb_dtype dtype) {
    return dtype == RB_FLOAT32 || rb_dtype_bytes(dtype) <= 2 ? 4 : 8;
}

RB_INLINE uint64_t rb_key_of(double value, int key_bytes) {
    if (key_bytes == 4) {
        uint32_t bits = rb_float_bits((float)value);
        return value != value ? UINT32_MAX : bits ^ (-(bits >> 31) | 0x80000000);
    }
    uint64_t bits = rb_double_bits(value);
    return value != value ? UINT64_MAX : bits ^ (-(bits >> 63) | 0x8000000000000000);
}

RB_INLINE double rb_value_of(uint64_t key, int key_bytes) {
    if (key_bytes == 4) {
        return rb_float_from_bits((uint32_t)(key ^ (((key >> 31) - 1) | 0x80000000)));
    }
    return rb_double_from_bits(key ^ (((key >> 63) - 1) | 0x8000000000000000));
}

// Consecutive features whose keys are sorted together. Its pointers are into host memory.
typedef struct rb_group {
    rb_range features;
    const int64_t *starts; // for every feature, how many keys come before its own
    void *keys;
    int key_bytes;
} rb_group;

// Where a feature's keys begin among the group's.
RB_INLINE int64_t rb_group_offset(const rb_group *group, int64_t feature) {
    return group->starts[feature] - group->starts[group->features.begin];
}

typedef struct rb_keys {
    void *data;
    int bytes;
    int64_t count;
} rb_keys;

RB_INLINE rb_keys rb_group_keys(const rb_group *group, int64_t feature) {
    rb_keys keys = {(char *)group->keys + rb_group_offset(group, feature) * group->key_bytes,
                    group->key_bytes, group->starts[feature + 1] - group->starts[feature]};
    return keys;
}

// Runs a task on ranges of the group's features that hold about equally many keys.
rowbin_status rb_for_features(rb_call *call, const rb_group *group, rb_task *task, void *job);

RB_END_C
