// Is-max: each regime's first pass, and the second pass for groups that were cut into parts.
#include "kernels/is_max/is_max.h"

#include "kernels/is_max/cuda.cuh"

static __global__
__launch_bounds__(BLOCK) void crown_groups(const __grid_constant__ rb_groups groups,
                                           int team_bits) {
    const Team team(team_bits);
    const int64_t group = team.item();
    const bool exists = group < groups.count;
    rb_candidate best = rb_nobody();
    read_packs<rb_candidate, 2 * IN_FLIGHT>(
        team.rank, exists ? groups.parts : 0, team.size,
        [&](int part) { return rb_candidates_of(&groups, group) + part; },
        [&](rb_candidate candidate, int) { best = rb_better(best, candidate); });
    best = team.best(best);
    if (exists && team.rank == 0) {
        rb_crown(&groups, rb_group_start(&groups, group), best.position);
    }
}

// Blocks would write narrow strips at far-apart times.
const bool rb_clears_long_columns = false;

static int64_t ideal_part_length(const rb_device *device, const rb_groups *groups) {
    switch (groups->regime) {
    case RB_ROWS: return rb_row_part_length(device, *groups);
    case RB_COLUMNS: return rb_column_part_length(device, *groups);
    case RB_SEGMENTS: return rb_segment_part_length(device, *groups);
    default: return groups->length;
    }
}

int64_t rb_is_max_part_length(const rb_device *device, const rb_groups *groups) {
    return rb_min(ideal_part_length(device, groups), LONGEST_RUN);
}

rowbin_status rb_find_winners(rb_call *call, const rb_groups *groups) {
    switch (groups->regime) {
    case RB_TILES: return rb_search_tiles(call, *groups);
    case RB_SEGMENTS: return rb_search_segments(call, *groups);
    case RB_ROWS: RB_TRY(rb_search_rows(call, *groups)); break;
    case RB_COLUMNS: RB_TRY(rb_search_columns(call, *groups)); break;
    }
    int team_bits = team_bits_for(groups->parts / 2);
    return groups->parts == 1 ? ROWBIN_OK
                              : launch(call, crown_groups, grid_of_teams(groups->count, team_bits),
                                       *groups, team_bits);
}
