// What the ranking slots share: planning, and then running, the order of each query.
#pragma once

#include "kernels/ndcg/ranked.h"
#include "plugin/compute.h"

// `sort->x` is already declared.
rowbin_status rb_plan_sort(rb_plan *plan, const rowbin_array *offsets, rb_segment_sort *sort);
rowbin_status rb_run_sort(rb_call *call, const rb_segment_sort *sort, uint32_t flags);

// The arguments that NDCG and LambdaRank both have.
typedef struct rb_judged {
    const rowbin_array *scores, *labels, *offsets;
    const double *gains;
    int64_t gain_count;
} rb_judged;

#define RB_JUDGED(args)                                                                            \
    ((rb_judged){(args).scores, (args).labels, (args).offsets, (args).gains, (args).gain_count})

rowbin_status rb_plan_ranked(rb_plan *plan, rb_judged given, rb_ranked *ranked);

// A checked call also needs `weights`, which may be empty, to be finite.
rowbin_status rb_run_ranked(rb_call *call, rb_ranked *ranked, rb_vector weights,
                            const char *weights_name, uint32_t flags);
