#include "kernels/is_max/fill.h"

#include "kernels/is_max/cuda_team.cuh"

namespace {

constexpr int STORES = 8; // by a thread
constexpr int SECTOR = 32, LINE = 128;

// Memory must read a sector that is written only in part. A few such reads among streaming writes
// slow them all, so where runs end inside sectors, the lines at their ends get a pass of their own.
enum class Pass { WHOLE, ENDS, MIDDLES };

// Each run is cut into pieces, one for a team.
struct Cut {
    Pass pass;
    int64_t pieces;
    int piece_length;

    // The piece's part of a run of `length` elements of `bytes` that starts at `address`.
    __device__ rb_range span(int64_t piece, uintptr_t address, int64_t length, int bytes) const {
        rb_range range = {0, length};
        if (pass != Pass::WHOLE) {
            int shift = __ffs(bytes) - 1;
            range.begin += -address % LINE >> shift;
            range.end -= (address + length * bytes) % LINE >> shift;
        }
        if (pass == Pass::ENDS) {
            return piece == 0 ? rb_range{0, range.begin} : rb_range{range.end, length};
        }
        int64_t begin = range.begin + piece * piece_length;
        return {begin, rb_clamp(range.end, begin, begin + piece_length)};
    }
};

// With gaps between the elements, every sector is written in part, which is quicker in the cache.
__device__ void fetch_sectors(Team team, const char *first, int length, int64_t step_bytes,
                              int per_sector) {
#pragma unroll 1
    for (int i = team.rank * per_sector; i < length; i += team.size * per_sector) {
        asm volatile("prefetch.global.L2 [%0];" ::"l"(first + i * step_bytes));
    }
}

// The axes nest, so only the piece whose ends lie on either side of `offset` can hold the 1.
__global__ __launch_bounds__(BLOCK) void fill_mask(const __grid_constant__ rb_fill fill,
                                                   int64_t offset, Cut cut, int64_t items,
                                                   int team_bits, int per_sector) {
    const Team team(team_bits);
    const int64_t item = team.item(), stride = fill.axes[0].stride.mask;
    const int64_t run = fill.rank == 1 ? 0 : cut.pieces == 1 ? item : item / cut.pieces;
    int64_t start = fill.rank == 1 ? 0 : rb_walk(fill.axes + 1, fill.rank - 1, run).mask;
    auto address = reinterpret_cast<uintptr_t>(fill.mask.data + start * fill.mask.bytes);
    rb_range span =
        cut.span(item - run * cut.pieces, address, fill.axes[0].length, fill.mask.bytes);
    const int length = item < items ? span.end - span.begin : 0;
    start += span.begin * stride;
    if (stride > 1) {
        fetch_sectors(team, fill.mask.data + start * fill.mask.bytes, length,
                      stride * fill.mask.bytes, per_sector);
    }
    clear_run(team, fill.mask, start, length, stride);
    team.sync();
    if (team.rank == 0 && length > 0 && offset >= start &&
        offset <= start + (length - 1) * stride) {
        rb_put_one(fill.mask, offset);
    }
}

__global__ void mark_indexed(const __grid_constant__ rb_fill fill, rb_vector index) {
    rb_mark_step(&fill, rb_vector_index(index, 0));
}

// Whether runs may end inside sectors, in a mask that is worth a second launch.
bool has_ragged_runs(const rb_fill &fill) {
    int64_t length = fill.axes[0].length, steps = length;
    for (int axis = 1; axis < fill.rank; axis++) {
        steps |= fill.axes[axis].stride.mask;
    }
    uintptr_t places = reinterpret_cast<uintptr_t>(fill.mask.data) | steps * fill.mask.bytes;
    return fill.axes[0].stride.mask == 1 && length * fill.mask.bytes >= 4 * LINE &&
           fill.count * fill.mask.bytes >= 8 << 20 && places % SECTOR != 0;
}

rowbin_status run_pass(rb_call *call, const rb_fill &fill, int64_t offset, Cut cut,
                       int64_t threads) {
    int64_t items = fill.count / fill.axes[0].length * cut.pieces;
    int team_bits = team_bits_for(threads);
    int per_sector = rb_max(SECTOR / rb_max(fill.axes[0].stride.mask * fill.mask.bytes, 1), 1);
    return launch(call, fill_mask, grid_of_teams(items, team_bits), fill, offset, cut, items,
                  team_bits, per_sector);
}

} // namespace

rowbin_status rb_fill_mask(rb_call *call, const rb_fill *fill, int64_t offset) {
    bool ragged = has_ragged_runs(*fill);
    if (ragged) {
        RB_TRY(run_pass(call, *fill, offset, {Pass::ENDS, 2, 0}, LINE / VECTOR));
    }
    const rb_axis &run = fill->axes[0];
    int per_store = run.stride.mask == 1 ? VECTOR / fill->mask.bytes : 1;
    int piece_length = BLOCK * STORES * per_store;
    Cut cut = {ragged ? Pass::MIDDLES : Pass::WHOLE, rb_ceil_div(run.length, piece_length),
               piece_length};
    // A team writes at least a line at once, if the run has one.
    int64_t stores = rb_ceil_div(run.length, per_store);
    return run_pass(call, *fill, offset, cut,
                    rb_max(rb_ceil_div(stores, STORES), rb_min(stores, LINE / VECTOR)));
}

rowbin_status rb_mark_indexed(rb_call *call, const rb_fill *fill, rb_vector index) {
    return launch(call, mark_indexed, {1, 1}, *fill, index);
}
