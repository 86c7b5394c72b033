// The binner object. One is drafted on the stack, from buffers that the call holds, and published
// once it is whole.
#pragma once

#include "kernels/arrays/matrix.h"
#include "plugin/buffer.h"

// All that a binner stores. Each list of names is its offsets, then its bytes.
typedef enum rb_part {
    RB_FEATURE_OFFSETS,
    RB_EDGES,
    RB_IS_CATEGORICAL,
    RB_OMITTED_BINS,
    RB_COLUMN_NAME_OFFSETS, // from here on, parts are optional
    RB_COLUMN_NAMES,
    RB_CLASS_NAME_OFFSETS,
    RB_CLASS_NAMES,
    RB_CATEGORY_NAME_OFFSETS,
    RB_CATEGORY_NAMES,
    RB_FIRST_CATEGORY,
    RB_PARTS,
} rb_part;

extern const struct rb_part_format {
    const char *name; // in a state
    rb_dtype dtype;
} RB_PART_FORMATS[RB_PARTS];

// What a call has worked out from a binner, and left with it for later calls. It heads a struct of
// its kind, never changes, and goes when the binner does.
typedef struct rb_memo {
    enum rb_memo_kind { RB_NARROW_TABLE, RB_WIDE_TABLE, RB_LEXICON } kind;
    rowbin_device memory;
    rb_allocator allocator; // so that no context is handed another allocator's memory
    void (*destroy)(struct rb_memo *memo);
    struct rb_memo *earlier;
} rb_memo;

struct rowbin_binner {
    uint32_t flags;
    int64_t features;
    rb_buffer *parts[RB_PARTS];
    // Derived when it is published.
    rb_buffer *missing_bins;
    rowbin_names names;
    rb_memo *memos;
};

// Both are for any thread. Two that miss a memo at once each leave their own. The one recalled has
// the kind, memory and allocator of `wanted`.
const void *rb_recall(const rowbin_binner *binner, const rb_memo *wanted);
void rb_leave_memo(const rowbin_binner *binner, rb_memo *memo);

// Gives a draft a part of `length` elements, yet to be written. `data` is the address of a pointer.
rowbin_status rb_add_part(rb_call *call, rowbin_binner *draft, rb_part part, int64_t length,
                          void *data);

// NULL and 0 for a part that the binner lacks.
const void *rb_part_data(const rowbin_binner *binner, rb_part part);
int64_t rb_part_length(const rowbin_binner *binner, rb_part part);

rowbin_status rb_publish_binner(rb_call *call, const rowbin_binner *draft, rowbin_binner **binner);

// Upper bounds must rise, except that +inf may repeat.
rowbin_status rb_check_bounds(const double *bounds, int64_t count, int64_t feature,
                              rowbin_error *error);

static inline rowbin_status rb_check_bin_count(int64_t bins, int64_t feature, rowbin_error *error) {
    RB_REQUIRE_AS(ROWBIN_OVER_LIMIT, error, bins <= ROWBIN_MAX_BINS,
                  "feature %" PRId64 " has %" PRId64 " bins, over the limit of %d", feature, bins,
                  ROWBIN_MAX_BINS);
    return ROWBIN_OK;
}

// The bin that holds a number, among bounds that end with +inf.
static inline int32_t rb_bin_holding(const double *bounds, double value) {
    int32_t bin = 0;
    while (bounds[bin] < value) {
        bin++;
    }
    return bin;
}
