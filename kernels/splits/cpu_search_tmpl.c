// A plain search first lists the sides that meet the limits, so that their gains, which take two
// divisions each, become vector code.
#include "kernels/splits/cpu.h"

enum { LISTED_SIDES = 256 };

RB_INLINE void walk_in_lists(rb_search search, int walk, rb_offer *best) {
    const rb_splitter splitter = *search.splitter; // which no store can change
    const double totals[2] = {search.totals[0], search.totals[1]};
    double side[2] = {0, 0}, rows = 0, sums[2][LISTED_SIDES], gains[LISTED_SIDES];
    int32_t steps[LISTED_SIDES];
    search.splitter = &splitter;
    search.totals = totals;
    const rb_search s = rb_as_plain(search, side);
    for (int32_t step = 0, end = rb_step_count(&s, walk); step < end;) {
        int count = 0;
        for (const int64_t last = rb_min(end, step + LISTED_SIDES); step < last; step++) {
            const bool is_split = rb_take_step(&s, walk, step, &rows);
            sums[0][count] = side[0];
            sums[1][count] = side[1];
            steps[count] = step + 1;
            count += is_split;
        }
        for (int i = 0; i < count; i++) {
            gains[i] = rb_split_gain(&s, walk, (const double[]){sums[0][i], sums[1][i]});
        }
        for (int i = 0; i < count; i++) {
            rb_consider(best, gains[i], walk, steps[i]);
        }
    }
}

rb_offer RB_ISA(rb_search_on_cpu)(const rb_search *search, void *memory) {
    if (!rb_is_plain(search)) {
        return rb_search_feature(*search, memory);
    }
    rb_offer best = rb_least_offer(search);
    walk_in_lists(*search, RB_DOWN, &best);
    if (rb_last_walk(search) == RB_UP) {
        walk_in_lists(*search, RB_UP, &best);
    }
    return rb_final_offer(best);
}

void RB_ISA(rb_make_offers)(void *splitting, int64_t begin, int64_t end, int worker) {
    const rb_splitting *job = splitting;
    for (int64_t item = begin; item < end; item++) {
        rb_search search;
        rb_file_offer(job, item,
                      rb_prepare_item(job, item, &search)
                          ? RB_ISA(rb_search_on_cpu)(&search, rb_searcher(job->searchers, worker))
                          : rb_no_offer());
    }
}
