#pragma once

#include "kernels/best_first/cpu.h"
#include "kernels/ndcg/ranked.h"

RB_INLINE void rb_count_levels(const rb_ranked *ranked, rb_range rows, int32_t *counts) {
    memset(counts, 0, ranked->level_count * sizeof *counts);
    for (int64_t place = rows.begin; place < rows.end; place++) {
        counts[ranked->levels[place]]++;
    }
}

// Overwrites the lanes.
RB_INLINE double rb_add_lanes(double *lanes) {
#pragma GCC unroll 5
    for (int half = RB_LANES / 2; half > 0; half /= 2) {
        for (int lane = 0; lane < half; lane++) {
            lanes[lane] += lanes[lane + half];
        }
    }
    return lanes[0];
}
