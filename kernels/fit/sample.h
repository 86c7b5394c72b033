// The keys that the values of a fit's sample are sorted as. Each stored CSR entry gives a key, and
// so does each dense element that is not zero.
#pragma once

#include "kernels/arrays/piece.h"
#include "kernels/call/call.h"

RB_BEGIN_C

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

// Consecutive features whose keys are sorted together. Those that have keys each have a run of
// them, and runs are numbered across all groups. Its pointers are into host memory.
typedef struct rb_group {
    rb_range features, runs;
    const int64_t *starts; // for every run, how many keys come before its own
    void *keys;
    int key_bytes;
} rb_group;

// Where a run begins among the group's keys.
RB_INLINE int64_t rb_group_offset(const rb_group *group, int64_t run) {
    return group->starts[run] - group->starts[group->runs.begin];
}

typedef struct rb_keys {
    void *data;
    int bytes;
    int64_t count;
} rb_keys;

RB_INLINE rb_keys rb_group_keys(const rb_group *group, int64_t run) {
    rb_keys keys = {(char *)group->keys + rb_group_offset(group, run) * group->key_bytes,
                    group->key_bytes, group->starts[run + 1] - group->starts[run]};
    return keys;
}

// Runs a task on ranges of the group's runs that hold about equally many keys.
rowbin_status rb_for_runs(rb_call *call, const rb_group *group, rb_task *task, void *job);

RB_END_C
