// Is-max where a team reads along a group: rows and segments. It writes the group's zeros while
// other teams read, so the traffic is that of a copy.
#include "kernels/common/segments.h"
#include "kernels/cuda/is_max.cuh"

namespace {

// The best of this thread's share of a run.
template <class T>
__device__ Leader<T> scan_run(Team team, const T *x, int length, int64_t stride,
                              const rb_ordering &ordering) {
    constexpr int SIZE = sizeof(T), N = VECTOR / SIZE;
    Stretch stretch(x, length * SIZE);
    int vectors = stride == 1 ? stretch.vectors : 0, head = stretch.head / SIZE;
    int loose = length - vectors * N;
    auto loose_step = [&](int i) { return i < head ? i : i + vectors * N; };

    const auto *packs = reinterpret_cast<const Pack<T, N> *>(x + head);
    auto best = Leader<T>::from(team.rank < vectors ? head + team.rank * N : NO_STEP);
    read_packs<Pack<T, N>, IN_FLIGHT>(
        team.rank, vectors, team.size, [&](int i) { return packs + static_cast<unsigned>(i); },
        [&](Pack<T, N> pack, int i) {
#pragma unroll
            for (int k = 0; k < N; k++) {
                best.challenge(pack.key(k, ordering), head + i * N + k);
            }
        });
    read_packs<Pack<T, 1>, IN_FLIGHT>(
        team.rank, loose, team.size, [&](int i) { return x + loose_step(i) * stride; },
        [&](Pack<T, 1> pack, int i) {
            best = rb_better(best, {pack.key(0, ordering), loose_step(i)});
        });
    return best;
}

// The best of this thread's share of a run, whose zeros it writes too. In place, it clears just the
// elements that it has read.
template <class T>
__device__ rb_candidate search_run(Team team, const rb_groups &groups, rb_offsets start,
                                   int length) {
    const rb_offsets &stride = rb_reduced_axes(&groups)->stride;
    const T *x = reinterpret_cast<const T *>(groups.x) + start.x;
    Leader<T> best = scan_run(team, x, length, stride.x, groups.ordering);
    if (groups.clears) {
        clear_run(team, groups.mask, start.mask, length, stride.mask);
    }
    return best.step == NO_STEP ? rb_nobody()
                                : rb_candidate{best.key, start.index + best.step * stride.index};
}

// A team takes one part of one group. The loop over runs costs registers, so most groups go
// without.
template <class T, bool ONE_RUN>
__global__
__launch_bounds__(BLOCK, ONE_RUN ? 4 : 3) void search_rows(const __grid_constant__ rb_groups groups,
                                                           int team_bits) {
    const Team team(team_bits);
    const int64_t group = groups.parts > 1 ? team.item() / groups.parts : team.item();
    const int part = team.item() - group * groups.parts;
    const bool exists = group < groups.count;
    const rb_offsets start = rb_group_start(&groups, group), origin = {start.x, start.mask, 0};
    int64_t at = part * groups.part_length;
    const int64_t end = exists ? rb_min(at + groups.part_length, groups.length) : at;
    rb_candidate best = rb_nobody();
    do {
        rb_run run =
            rb_run_from(rb_reduced_axes(&groups), ONE_RUN ? 1 : groups.reduced_rank, at, end);
        best = rb_better(best,
                         search_run<T>(team, groups, rb_advance(origin, run.start, 1), run.length));
        at += run.length;
    } while (!ONE_RUN && at < end);
    best = team.best(best);
    if (exists && team.rank == 0) {
        rb_report_part(&groups, group, start, part, best);
    }
}

template <class T> __device__ rb_candidate search_span(const rb_groups &groups, rb_span span) {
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
            rb_span span = rb_segment_span(&groups, segment);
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
__global__ __launch_bounds__(BLOCK, 5) void search_leads(const __grid_constant__ rb_groups groups,
                                                         int team_bits, int longest_for_team) {
    __shared__ rb_span of_block;
    const Team team(team_bits);
    const rb_span span = rb_segment_span(&groups, rb_min(team.item(), groups.count - 1));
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
    rb_span rest = rb_rest_in(&groups, blockIdx.x, &segment);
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
        Team(BLOCK_BITS).best(rb_best_relayed(&groups, segment, threadIdx.x, BLOCK));
    if (threadIdx.x == 0) {
        rb_crown(&groups, rb_group_start(&groups, segment), best.position);
    }
}

int elements_per_load(const rb_groups &groups) {
    return rb_reduced_axes(&groups)->stride.x == 1 ? VECTOR / groups.x_bytes : 1;
}

// A round of loads for each thread, or two if they are only of single elements.
int row_team_bits(const rb_groups &groups) {
    int per_thread = IN_FLIGHT * rb_max(elements_per_load(groups), 2);
    return team_bits_for(rb_ceil_div(rb_reduced_axes(&groups)->length, per_thread));
}

} // namespace

// Parts are small enough for the last wave of blocks to matter little, and few enough for one block
// to compare.
int64_t rb_row_part_length(const rb_device *device, const rb_groups &groups) {
    constexpr int BLOCKS_PER_MULTIPROCESSOR = 128, MOST_PARTS = 1 << 14, LEAST_ROUNDS = 2;
    int team_bits = row_team_bits(groups);
    int64_t teams =
        int64_t{device->multiprocessors} * BLOCKS_PER_MULTIPROCESSOR * BLOCK >> team_bits;
    int64_t parts = rb_min(rb_ceil_div(teams, groups.count), MOST_PARTS);
    int64_t round = IN_FLIGHT * elements_per_load(groups) << team_bits;
    return rb_max(rb_ceil_div(groups.length, parts * round), LEAST_ROUNDS) * round;
}

rowbin_status rb_search_rows(rb_call *call, const rb_groups &groups) {
    int team_bits = row_team_bits(groups);
    auto kernel = for_size(groups.x_bytes, [&](auto t) {
        using T = decltype(t);
        return groups.reduced_rank == 1 ? search_rows<T, true> : search_rows<T, false>;
    });
    return launch(call, kernel, grid_of_teams(groups.count * groups.parts, team_bits), groups,
                  team_bits);
}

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
