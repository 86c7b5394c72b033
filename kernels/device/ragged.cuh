// Rows of uneven length, shared out by entry, so that one huge row costs no more than many small.
#pragma once

#include "kernels/device/launch.cuh"

constexpr int ENTRIES_PER_LANE = 16;

inline Grid grid_for_entries(const rb_call *call, int64_t entries) {
    return grid_for(call, rb_ceil_div(entries, ENTRIES_PER_LANE));
}

// The last place after `low` and up to `high` whose rising key is not above `wanted`, else `low`.
template <class Key>
__device__ int64_t last_not_above(int64_t wanted, int64_t low, int64_t high, Key key) {
    while (low < high) {
        int64_t middle = (low + high + 1) / 2;
        if (key(middle) <= wanted) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

// Calls visit(row, entry) for every entry, where start(row) is a row's first. A warp finds the rows
// of a run of entries once, which leaves each entry a short search.
template <class Start, class Visit>
__device__ void for_each_entry(int64_t rows, int64_t entries, Start start, Visit visit) {
    for (int64_t begin = (grid_thread() - lane_id()) * ENTRIES_PER_LANE; begin < entries;
         begin += grid_stride() * ENTRIES_PER_LANE) {
        int64_t end = rb_min(begin + WARP * ENTRIES_PER_LANE, entries);
        int64_t found = last_not_above(lane_id() == 0 ? begin : end - 1, 0, rows - 1, start);
        int64_t row = __shfl_sync(ALL_LANES, found, 0), last = __shfl_sync(ALL_LANES, found, 1);
        for (int64_t entry = begin + lane_id(); entry < end; entry += WARP) {
            row = last_not_above(entry, row, last, start);
            visit(row, entry);
        }
    }
}
