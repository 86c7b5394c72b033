#include "kernels/contents/contents.h"

typedef struct search {
    rb_vector vector;
    rb_index_rule rule;
    int64_t first;
    rb_fault *fault;
} search;

RB_INLINE void scan_as(search search, rb_dtype dtype, int64_t begin, int64_t end) {
    search.vector.dtype = dtype;
    for (int64_t i = begin; i < end; i++) {
        if (rb_breaks_rule(search.vector, i, search.rule)) {
            rb_fault_note(search.fault, search.first + i);
            return;
        }
    }
}

static void scan(void *job, int64_t begin, int64_t end, int worker) {
    const search *search = job;
    switch (search->vector.dtype) {
    case RB_INT32: scan_as(*search, RB_INT32, begin, end); break;
    case RB_INT64: scan_as(*search, RB_INT64, begin, end); break;
    default: scan_as(*search, search->vector.dtype, begin, end); break;
    }
}

rowbin_status rb_find_bad_index(rb_call *call, rb_vector vector, rb_index_rule rule, int64_t first,
                                rb_fault *fault) {
    return rb_parallel(call, vector.length, 1 << 17, scan, &(search){vector, rule, first, fault});
}
