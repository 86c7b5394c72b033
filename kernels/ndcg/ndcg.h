// NDCG at a few cutoffs, and its mean over the queries.
#pragma once

#include "kernels/ndcg/ranked.h"

typedef struct rb_cutoffs {
    int32_t at[RB_LANES];
    rb_matrix out;     // [queries, cutoffs]
    rb_vector weights; // with no data if all are 1
    rb_vector mean;    // with no data if it is not wanted
} rb_cutoffs;

RB_INLINE void rb_put_ndcg(const rb_ranked *ranked, const rb_cutoffs *cutoffs, int64_t query,
                           const int32_t *counts, int cutoff) {
    const rb_range rows = rb_rows_of(&ranked->sort, query);
    const int64_t places = rb_min(cutoffs->at[cutoff], rows.end - rows.begin);
    const double ideal = rb_ideal_dcg(ranked, counts, places);
    double sum = 0;
    for (int64_t place = 0; place < places; place++) {
        sum += ranked->gains[ranked->levels[rows.begin + place]] * ranked->discounts[place];
    }
    double *out = (double *)cutoffs->out.data;
    out[rb_matrix_offset(cutoffs->out, query, cutoff)] = ideal > 0 ? sum / ideal : 1;
}

// One query's terms of a mean.
RB_INLINE void rb_weigh_ndcg(const rb_cutoffs *cutoffs, int64_t query, int cutoff, double *sum,
                             double *weights) {
    const double weight = cutoffs->weights.data ? rb_vector_real(cutoffs->weights, query) : 1;
    *sum += weight * rb_matrix_real(cutoffs->out, query, cutoff);
    *weights += weight;
}

RB_INLINE void rb_put_mean(const rb_cutoffs *cutoffs, int cutoff, double sum, double weights) {
    const double nan = rb_double_from_bits(0x7ff8000000000000); // 0 / 0 has other bits on a GPU
    ((double *)cutoffs->mean.data)[cutoff * cutoffs->mean.stride] =
        weights != 0 ? sum / weights : nan;
}

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

rowbin_status rb_find_ndcg(rb_call *call, const rb_ranked *ranked, const rb_cutoffs *cutoffs);
rowbin_status rb_average_ndcg(rb_call *call, const rb_cutoffs *cutoffs);

RB_END_C
