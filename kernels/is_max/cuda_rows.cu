// Is-max of groups whose elements lie closer together than the groups do.
#include "kernels/is_max/cuda_runs.cuh"

namespace {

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

// A round of loads for each thread, or two if they are only of single elements.
int row_team_bits(const rb_groups &groups) {
    int per_thread = IN_FLIGHT * rb_max(elements_per_load(groups), 2);
    return team_bits_for(rb_ceil_div(rb_reduced_axes(&groups)->length, per_thread));
}

} // namespace

// Parts are small enough for the last wave of blocks to matter little, and few enough for one block
// to compare.
int64_t rb_row_part_length(const rb_device *device, const rb_groups &groups) {
    constexpr int BLOCKS_PER_MULTIPROCESSOR = 128, MOST_PARTS = 1 << 14;
    int team_bits = row_team_bits(groups);
    int64_t teams =
        int64_t{device->multiprocessors} * BLOCKS_PER_MULTIPROCESSOR * BLOCK >> team_bits;
    int64_t parts = rb_min(rb_ceil_div(teams, groups.count), MOST_PARTS);
    int64_t round = IN_FLIGHT * elements_per_load(groups) << team_bits;
    int least_rounds = team_bits == BLOCK_BITS ? 2 : 16; // a run too short for a block stays whole
    return rb_max(rb_ceil_div(groups.length, parts * round), least_rounds) * round;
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
