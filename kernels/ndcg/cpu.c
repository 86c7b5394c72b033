#include "kernels/ndcg/cpu.h"

#include "kernels/ndcg/ndcg.h"

static void lay_out(void *ranked, int64_t begin, int64_t end, int worker) {
    for (int64_t place = begin; place < end; place++) {
        rb_lay_out_place(ranked, place);
    }
}

rowbin_status rb_lay_out_places(rb_call *call, const rb_ranked *ranked) {
    return rb_parallel(call, ranked->labels.length, 1 << 14, lay_out, (void *)ranked);
}

rowbin_status rb_find_infinite(rb_call *call, rb_vector vector, int64_t first, rb_fault *fault) {
    for (int64_t i = 0; i < vector.length; i++) {
        RB_TRY(rb_check_stop_at(call, i));
        if (!isfinite(rb_vector_real(vector, i))) {
            rb_fault_note(fault, first + i);
            break;
        }
    }
    return ROWBIN_OK;
}

typedef struct scoring {
    const rb_ranked *ranked;
    const rb_cutoffs *cutoffs;
} scoring;

static void find_ndcg(void *argument, int64_t begin, int64_t end, int worker) {
    const scoring *job = argument;
    int32_t counts[ROWBIN_MAX_GAINS];
    for (int64_t query = begin; query < end; query++) {
        rb_count_levels(job->ranked, rb_rows_of(&job->ranked->sort, query), counts);
        for (int cutoff = 0; cutoff < job->cutoffs->out.columns; cutoff++) {
            rb_put_ndcg(job->ranked, job->cutoffs, query, counts, cutoff);
        }
    }
}

rowbin_status rb_find_ndcg(rb_call *call, const rb_ranked *ranked, const rb_cutoffs *cutoffs) {
    return rb_parallel(call, ranked->sort.segments, rb_segments_holding(&ranked->sort, 1 << 14),
                       find_ndcg, &(scoring){ranked, cutoffs});
}

rowbin_status rb_average_ndcg(rb_call *call, const rb_cutoffs *cutoffs) {
    for (int cutoff = 0; cutoff < cutoffs->out.columns; cutoff++) {
        double sums[RB_LANES] = {0}, weights[RB_LANES] = {0};
        for (int64_t query = 0; query < cutoffs->out.rows; query++) {
            RB_TRY(rb_check_stop_at(call, query));
            const int lane = query % RB_LANES;
            rb_weigh_ndcg(cutoffs, query, cutoff, &sums[lane], &weights[lane]);
        }
        rb_put_mean(cutoffs, cutoff, rb_add_lanes(sums), rb_add_lanes(weights));
    }
    return ROWBIN_OK;
}
