#include "kernels/backend/fill.h"

#include "kernels/cuda/team.cuh"

namespace {

constexpr int STORES = 4; // by a thread

// A team clears one piece of one run. The axes nest, so only the piece whose ends lie on either
// side of `offset` can hold the 1.
__global__ __launch_bounds__(BLOCK) void fill_mask(const __grid_constant__ rb_fill fill,
                                                   int64_t offset, int64_t items, int64_t pieces,
                                                   int piece_length, int team_bits) {
    const Team team(team_bits);
    const rb_axis &run = fill.axes[0];
    int64_t item = team.item(), number = fill.rank == 1 ? 0 : pieces == 1 ? item : item / pieces;
    int64_t along = (item - number * pieces) * piece_length, start = along * run.stride.mask;
    if (fill.rank > 1) {
        start += rb_walk(fill.axes + 1, fill.rank - 1, number).mask;
    }
    int length = item < items ? rb_min(piece_length, run.length - along) : 0;
    clear_run(team, fill.mask, start, length, run.stride.mask);
    team.sync();
    int64_t last = start + (length - 1) * run.stride.mask;
    if (team.rank == 0 && length > 0 && start <= offset && offset <= last) {
        rb_mark(fill.mask, offset);
    }
}

__global__ void mark_indexed(const __grid_constant__ rb_fill fill, rb_vector index) {
    rb_mark_step(&fill, rb_vector_index(index, 0));
}

} // namespace

rowbin_status rb_fill_mask(rb_call *call, const rb_fill *fill, int64_t offset) {
    const rb_axis &run = fill->axes[0];
    int per_store = run.stride.mask == 1 ? VECTOR / fill->mask.bytes : 1;
    int team_bits = team_bits_for(rb_ceil_div(run.length, per_store * STORES));
    int piece_length = BLOCK * STORES * per_store;
    int64_t pieces = rb_ceil_div(run.length, piece_length);
    int64_t items = fill->count / run.length * pieces;
    return launch(call, fill_mask, grid_of_teams(items, team_bits), *fill, offset, items, pieces,
                  piece_length, team_bits);
}

rowbin_status rb_mark_indexed(rb_call *call, const rb_fill *fill, rb_vector index) {
    return launch(call, mark_indexed, {1, 1}, *fill, index);
}
