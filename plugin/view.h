// A caller's array once it has been checked. Every array argument becomes one of these first.
#pragma once

#include "kernels/arrays/matrix.h"
#include "kernels/call/call.h"
#include "kernels/trees/route.h"

// No array spans more, which leaves sums and products of sizes room in 64 bits.
#define RB_MAX_BYTES ((int64_t)1 << 56)

typedef struct rb_view {
    const char *name; // the argument's, for errors
    char *data;       // the first element
    rb_dtype dtype;
    bool needs_upload;
    int rank;
    int64_t count;
    int64_t shape[ROWBIN_MAX_RANK], strides[ROWBIN_MAX_RANK];
} rb_view;

// Reads the dtype, shape and strides alone. So do the next three in a call for `sizes_only`.
rowbin_status rb_view_layout(const rowbin_array *array, const char *name, rb_view *view,
                             rowbin_error *error);

// An array in host memory or the context's; in a call with no device, in host memory.
rowbin_status rb_ingest_view(rb_call *call, const rowbin_array *array, const char *name,
                             rb_view *view);

// An array in the context's memory.
rowbin_status rb_compute_view(rb_call *call, const rowbin_array *array, const char *name,
                              rb_view *view);

// The same, with no two elements at one address.
rowbin_status rb_output_view(rb_call *call, const rowbin_array *array, const char *name,
                             rb_view *view);

// A set of dtypes.
typedef uint32_t rb_dtypes;
#define RB_ONLY(dtype) ((rb_dtypes)1 << (dtype))
#define RB_INDICES (RB_ONLY(RB_INT32) | RB_ONLY(RB_INT64))
#define RB_REALS (RB_ONLY(RB_FLOAT32) | RB_ONLY(RB_FLOAT64))
#define RB_INTEGERS (RB_ONLY(RB_UINT64 + 1) - RB_ONLY(RB_INT8))
#define RB_ANY_DTYPE UINT32_MAX

static inline rb_dtypes rb_integers_of(int bytes) {
    return (RB_ONLY(RB_INT8) | RB_ONLY(RB_UINT8)) << __builtin_ctz(bytes);
}

rowbin_status rb_require_rank(const rb_view *view, int rank, rowbin_error *error);
rowbin_status rb_require_shape(const rb_view *view, int rank, const int64_t *shape,
                               rowbin_error *error);
rowbin_status rb_require_dtypes(const rb_view *view, rb_dtypes dtypes, rowbin_error *error);
rowbin_status rb_require_dtype(const rb_view *view, rb_dtype dtype, rowbin_error *error);
rowbin_status rb_require_integers(const rb_view *view, rowbin_error *error);
rowbin_status rb_require_indices(const rb_view *view, rowbin_error *error); // int32 or int64

// The addresses that a view of at least one element lies between.
rb_range rb_view_bytes(const rb_view *view);
bool rb_view_is_compact(const rb_view *view); // row-major, with no gaps

// For a view of rank 1, or of one element.
rb_vector rb_view_vector(const rb_view *view);
// For a view of rank 2; rank 1 gives one column.
rb_matrix rb_view_matrix(const rb_view *view);

// The same, for kernels that take splits and trees.
rb_table rb_view_table(const rb_view *view);

const char *rb_dtype_name(rb_dtype dtype);
rowbin_dtype rb_public_dtype(rb_dtype dtype);

typedef struct rb_text {
    char text[160];
} rb_text;

rb_text rb_shape_text(const rb_view *view); // such as "[3, 4]"
