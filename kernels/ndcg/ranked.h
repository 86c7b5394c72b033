// Queries laid out by score, which NDCG and LambdaRank both start from. Everything is float64, and
// every sum has one order, so that both builds give the same bits.
#pragma once

#include "kernels/best_first/best_first.h"
#include "kernels/call/fault.h"

typedef struct rb_ranked {
    rb_segment_sort sort; // of the scores
    rb_vector labels;
    rb_fault *fault; // a bad score is noted as its row, and a bad label as that plus the rows
    // Scratch: each row's score and label, best first within its query, and each place's discount.
    double *scores;
    uint8_t *levels;
    double *discounts;
    int level_count;
    double gains[ROWBIN_MAX_GAINS];
} rb_ranked;

// For x of at least 1. The two builds' own log2 round differently.
RB_INLINE double rb_log2(double x) {
    const uint64_t exponent = (rb_double_bits(x) - rb_double_bits(M_SQRT1_2)) >> 52;
    const double near_one = rb_double_from_bits(rb_double_bits(x) - (exponent << 52));
    const double z = (near_one - 1) / (near_one + 1);
    double series = 0; // of atanh(z) / z
    for (int odd = 21; odd > 0; odd -= 2) {
        series = series * (z * z) + 1.0 / odd;
    }
    return (double)exponent + 2 * M_LOG2E * z * series;
}

RB_INLINE void rb_lay_out_place(const rb_ranked *ranked, int64_t place) {
    const int64_t row = ranked->sort.sides[0].rows[place];
    const double score = rb_vector_real(ranked->sort.x, row);
    const double label = rb_vector_real(ranked->labels, row);
    const int level = label >= 0 && label < ranked->level_count ? (int)label : 0;
    ranked->scores[place] = score;
    ranked->levels[place] = (uint8_t)level;
    if (!(fabs(score) < INFINITY)) {
        rb_fault_note(ranked->fault, row);
    } else if (label != level) {
        rb_fault_note(ranked->fault, ranked->labels.length + row);
    }
    if (place < *ranked->sort.longest) {
        ranked->discounts[place] = 1 / rb_log2((double)place + 2);
    }
}

// Of the first `places` in the best order, where counts[level] rows have each level.
RB_INLINE double rb_ideal_dcg(const rb_ranked *ranked, const int32_t *counts, int64_t places) {
    double sum = 0;
    int64_t place = 0;
    for (int level = ranked->level_count - 1; level >= 0 && place < places; level--) {
        for (const int64_t end = rb_min(place + counts[level], places); place < end; place++) {
            sum += ranked->gains[level] * ranked->discounts[place];
        }
    }
    return sum;
}

// A sum that a GPU shares out is kept in this many lanes, term i in lane i % RB_LANES. Then the
// upper half of the lanes is added to the lower, until one is left.
enum { RB_LANES = 32 };

// ---- The backend --------------------------------------------------------------------------------

RB_BEGIN_C

// After the sort.
rowbin_status rb_lay_out_places(rb_call *call, const rb_ranked *ranked);

// Notes `first + i` for each element i that is not finite.
rowbin_status rb_find_infinite(rb_call *call, rb_vector vector, int64_t first, rb_fault *fault);

RB_END_C
