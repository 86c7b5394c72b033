#include "kernels/lambdarank/pair.h"
#include "kernels/ndcg/cuda.cuh"

namespace {

__device__ rb_entrant entrant_at(const rb_ranked &ranked, rb_range rows, int64_t place) {
    return {ranked.scores[rows.begin + place], ranked.gains[ranked.levels[rows.begin + place]],
            ranked.discounts[place]};
}

// add_lanes for both at once. The lower half of the lanes get the gradient, and the others the
// hessian.
__device__ double add_halves(rb_lambda own) {
    const bool is_lower = lane_id() < WARP / 2;
    double sum = (is_lower ? own.gradient : own.hessian) +
                 __shfl_xor_sync(ALL_LANES, is_lower ? own.hessian : own.gradient, WARP / 2);
#pragma unroll
    for (int half = WARP / 4; half > 0; half /= 2) {
        sum += __shfl_xor_sync(ALL_LANES, sum, half);
    }
    return sum;
}

// A lane keeps every 32nd place of the tile in registers, and the leaders pass by. Only the first
// lane of each half touches the leaders' sums.
template <int ROUNDS>
__device__ void sum_tile(const rb_lambdas &job, const rb_query_part &part, int64_t first, int count,
                         double &pulls) {
    rb_entrant followers[ROUNDS];
    rb_lambda sums[ROUNDS] = {};
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        const int i = round * WARP + lane_id();
        followers[round] = entrant_at(job.ranked, part.rows, first + min(i, count - 1));
        followers[round].discount = i < count ? followers[round].discount : RB_DISCOUNT_OF_NOBODY;
    }
    const bool softens = rb_softens(&job, part.rows), keeps_sum = lane_id() % (WARP / 2) == 0;
    const int leaders = static_cast<int>(rb_min(rb_leaders_in(&job, part.rows), first + count - 1));
    rb_lambda *leader_sums = job.leader_sums + part.rows.begin + part.places.begin;
    for (int place = 0; place < leaders; place++) {
        const rb_entrant leader = entrant_at(job.ranked, part.rows, place);
        double &kept = lane_id() == 0 ? leader_sums[place].gradient : leader_sums[place].hessian;
        const double so_far = keeps_sum ? kept : 0;
        rb_reals odds[ROUNDS];
#pragma unroll
        for (int round = 0; round < ROUNDS; round++) {
            odds[round] = rb_odds_of(leader, followers[round], job.sigmoid);
        }
        rb_lambda own = {};
#pragma unroll
        for (int round = 0; round < ROUNDS; round++) {
            const rb_pair pair = rb_pair_of(leader, followers[round], odds[round], softens);
            sums[round].gradient += pair.pull;
            sums[round].hessian += pair.curve;
            own.gradient -= pair.pull;
            own.hessian += pair.curve;
            pulls += fabs(pair.pull);
        }
        if (const double sum = add_halves(own); keeps_sum) {
            kept = so_far + sum;
        }
    }
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        if (const int i = round * WARP + lane_id(); i < count) {
            job.sums[part.rows.begin + first + i] = sums[round];
        }
    }
}

// With no more rounds than the tile needs, and no branch between them.
template <int ROUNDS = RB_TILE_PLACES / WARP>
__device__ void sum_tile_from(const rb_lambdas &job, const rb_query_part &part, int64_t first,
                              double &pulls) {
    const int count = static_cast<int>(rb_min(part.places.end - first, RB_TILE_PLACES));
    if (count > (ROUNDS - 1) * WARP) {
        sum_tile<ROUNDS>(job, part, first, count, pulls);
    } else if constexpr (ROUNDS > 1) {
        sum_tile_from<ROUNDS - 1>(job, part, first, pulls);
    }
}

// Parts differ so much that each warp is a block. The last are the longest, and so they go first.
__global__ void __launch_bounds__(WARP)
    sum_pairs(const __grid_constant__ rb_lambdas job, int64_t numbers) {
    for (int64_t number = numbers - 1 - blockIdx.x; number >= 0; number -= gridDim.x) {
        const rb_query_part part = rb_part_numbered(&job, number);
        if (part.places.begin == part.places.end) {
            continue;
        }
        for (int64_t leader = lane_id(); leader < rb_leaders_in(&job, part.rows); leader += WARP) {
            job.leader_sums[part.rows.begin + part.places.begin + leader] = {};
        }
        __syncwarp();
        double pulls = 0;
        for (int64_t first = part.places.begin; first < part.places.end; first += RB_TILE_PLACES) {
            sum_tile_from(job, part, first, pulls);
        }
        pulls = add_lanes(pulls);
        if (lane_id() == 0) {
            job.pulls[number] = pulls;
        }
    }
}

__global__ void join_parts(const __grid_constant__ rb_lambdas job) {
    for (int64_t query = grid_warp(); query < job.ranked.sort.segments; query += grid_warps()) {
        const rb_range rows = rb_rows_of(&job.ranked.sort, query);
        for (int64_t leader = lane_id(); leader < rb_leaders_in(&job, rows); leader += WARP) {
            rb_join_leader(&job, rows, leader);
        }
        const int32_t *counts = count_levels(job.ranked, rows);
        if (lane_id() == 0 && rows.begin < rows.end) {
            rb_find_scale(&job, query, counts);
        }
    }
}

__global__ void put_lambdas(const __grid_constant__ rb_lambdas job, int64_t numbers) {
    for (int64_t number = grid_warp(); number < numbers; number += grid_warps()) {
        const rb_query_part part = rb_part_numbered(&job, number);
        for (int64_t place = part.places.begin + lane_id(); place < part.places.end;
             place += WARP) {
            rb_put_lambda(&job, &part, place);
        }
    }
}

} // namespace

rowbin_status rb_find_lambdas(rb_call *call, const rb_lambdas *job) {
    const int64_t numbers = rb_part_numbers(job);
    RB_TRY(launch(call, sum_pairs, grid_for(call, numbers * WARP, WARP), *job, numbers));
    RB_TRY(launch(call, join_parts, grid_of_warps(call, job->ranked.sort.segments), *job));
    return launch(call, put_lambdas, grid_of_warps(call, numbers), *job, numbers);
}
