#include "kernels/lambdarank/cpu.h"

static void join_parts(void *argument, int64_t begin, int64_t end, int worker) {
    const rb_lambdas *job = argument;
    int32_t counts[ROWBIN_MAX_GAINS];
    for (int64_t query = begin; query < end; query++) {
        const rb_range rows = rb_rows_of(&job->ranked.sort, query);
        if (rows.begin == rows.end) {
            continue;
        }
        for (int64_t leader = 0; leader < rb_leaders_in(job, rows); leader++) {
            rb_join_leader(job, rows, leader);
        }
        rb_count_levels(&job->ranked, rows, counts);
        rb_find_scale(job, query, counts);
    }
}

static void put_lambdas(void *job, int64_t begin, int64_t end, int worker) {
    for (int64_t number = begin; number < end; number++) {
        const rb_query_part part = rb_part_numbered(job, number);
        for (int64_t place = part.places.begin; place < part.places.end; place++) {
            rb_put_lambda(job, &part, place);
        }
    }
}

rowbin_status rb_find_lambdas(rb_call *call, const rb_lambdas *job) {
    const rb_segment_sort *sort = &job->ranked.sort;
    RB_TRY(rb_parallel(call, rb_part_numbers(job), rb_segments_holding(sort, 1 << 9),
                       RB_PICK_ISA(call, rb_sum_pairs), &(rb_pairing){job, &call->watch}));
    const int64_t grain = rb_segments_holding(sort, 1 << 14);
    RB_TRY(rb_parallel(call, sort->segments, grain, join_parts, (void *)job));
    return rb_parallel(call, rb_part_numbers(job), grain, put_lambdas, (void *)job);
}
