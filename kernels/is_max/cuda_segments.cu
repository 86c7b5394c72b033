// Is-max of the segments of a vector, whose lengths the host does not know.
#include "kernels/is_max/cuda_runs.cuh"
#include "kernels/is_max/segments.h"

namespace {

template <class T> __device__ rb_candidate search_span(const rb_groups &groups, rb_range span) {
    const Team block(BLOCK_BITS);
    rb_offsets start = rb_walk(groups.axes + 1, 1, span.begin);
    return block.best(search_run<T>(block, groups, start, span.end - span.begin));
}

__device__ void clear_span(Team team, const rb_groups &groups, int64_t begin, int length) {
    int64_t stride = groups.axes[1].stride.mask;
    if (groups.clears) {
        clear_run(team, groups.mask, begin * stride, length, stride);
    }
}

// The whole block takes each of its segments that was too long for a team.
template <class T>
__device__ __noinline__ void search_outliers(const rb_groups &groups, int team_bits,
                                             bool is_outlier) {
    __shared__ bool outliers[BLOCK];
    outliers[threadIdx.x] = is_outlier;
    __syncthreads();
    for (int thread = 0; thread < BLOCK; thread += 1 << team_bits) {
        if (outliers[thread]) {
            int64_t segment = (int64_t{blockIdx.x} * BLOCK + thread) >> team_bits;
            rb_range span = rb_segment_span(&groups, segment);
            rb_candidate best = search_span<T>(groups, rb_lead_of(&groups, span));
            if (threadIdx.x == 0) {
                rb_report_lead(&groups, segment, span, best);
            }
        }
    }
}

// A team, whose size suits the mean, reads one segment. The block's segments adjoin, so it writes
// their zeros as one run unless there is an outlier among them.
template <class T>
__global__ __launch_bounds__(BLOCK, 4) void search_leads(const __grid_constant__ rb_groups groups,
                                                         int team_bits, int longest_for_team) {
    __shared__ rb_range of_block;
    const Team team(team_bits);
    const rb_range span = rb_segment_span(&groups, rb_min(team.item(), groups.count - 1));
    const bool exists = team.item() < groups.count;
    const bool is_outlier = exists && span.end - span.begin > longest_for_team;
    const int length = exists && !is_outlier ? span.end - span.begin : 0;
    if (threadIdx.x == 0) {
        of_block.begin = span.begin;
    } else if (threadIdx.x == BLOCK - 1) {
        of_block.end = span.end;
    }
    const int64_t stride = groups.axes[1].stride.x;
    const T *x = reinterpret_cast<const T *>(groups.x) + span.begin * stride;
    const int step = team.best(scan_run(team, x, length, stride, groups.ordering)).step;

    const bool has_outliers = __syncthreads_or(is_outlier);
    if (has_outliers) {
        clear_span(team, groups, span.begin, length);
    } else {
        clear_span(Team(BLOCK_BITS), groups, of_block.begin,
                   rb_max(of_block.end - of_block.begin, 0));
    }
    __syncthreads();
    if (exists && !is_outlier && team.rank == 0) {
        rb_crown(&groups, rb_walk(groups.axes, 1, team.item()), length ? span.begin + step : -1);
    }
    if (has_outliers) {
        search_outliers<T>(groups, team_bits, is_outlier);
    }
}

template <class T>
__global__ __launch_bounds__(BLOCK, 4) void search_rests(const __grid_constant__ rb_groups groups) {
    int64_t segment;
    rb_range rest = rb_rest_in(&groups, blockIdx.x, &segment);
    rb_candidate best = search_span<T>(groups, rest);
    if (threadIdx.x == 0) {
        rb_relays(&groups)[blockIdx.x].segment = segment;
        rb_relays(&groups)[blockIdx.x].rest = best;
    }
}

__global__
__launch_bounds__(BLOCK) void crown_long_segments(const __grid_constant__ rb_groups groups) {
    int64_t segment = rb_relays(&groups)[blockIdx.x].segment;
    if (segment < 0) {
        return;
    }
    rb_candidate best =
        Team(BLOCK_BITS).best(rb_best_relayed(&groups, blockIdx.x, threadIdx.x, BLOCK));
    if (threadIdx.x == 0) {
        rb_crown(&groups, rb_group_start(&groups, segment), best.position);
    }
}

} // namespace

// Each part costs a binary search, whether or not a long segment runs into it.
int64_t rb_segment_part_length(const rb_device *device, const rb_groups &groups) {
    return rb_max(rb_ceil_div(groups.length, 8 * device->multiprocessors), 1 << 14);
}

rowbin_status rb_search_segments(rb_call *call, const rb_groups &groups) {
    constexpr int MOST_ROUNDS = 16;
    int per_thread = IN_FLIGHT * elements_per_load(groups);
    int team_bits = team_bits_for(groups.length / groups.count / per_thread);
    int longest_for_team = rb_min(MOST_ROUNDS * per_thread << team_bits, groups.part_length);
    RB_TRY(launch(call, for_size(groups.x_bytes, [](auto t) { return search_leads<decltype(t)>; }),
                  grid_of_teams(groups.count, team_bits), groups, team_bits, longest_for_team));
    if (groups.parts == 1) {
        return ROWBIN_OK;
    }
    RB_TRY(launch(call, for_size(groups.x_bytes, [](auto t) { return search_rests<decltype(t)>; }),
                  {groups.parts, BLOCK}, groups));
    return launch(call, crown_long_segments, {groups.parts, BLOCK}, groups);
}
