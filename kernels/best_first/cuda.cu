// Every step gives a row one thread, which counts the rows that come before it. The launches depend
// only on the sizes: a merge that no segment is long enough to need returns at once.
#include "kernels/best_first/best_first.h"

#include <cub/device/device_scan.cuh>

#include "kernels/device/ragged.cuh"

namespace {

constexpr int RUN = 128;

// The workspace holds each row's segment, and then CUB's.
size_t segment_list_bytes(int64_t rows) { return rb_round_up(rows * sizeof(int32_t), 256); }

__device__ int32_t *segment_list(const rb_segment_sort &sort) {
    return static_cast<int32_t *>(sort.workspace);
}

struct Larger {
    __host__ __device__ int32_t operator()(int32_t a, int32_t b) const { return a > b ? a : b; }
};

auto running_max(int32_t *starts, int64_t segments, cudaStream_t stream) {
    return [=](void *workspace, size_t &bytes) {
        return cub::DeviceScan::InclusiveScan(workspace, bytes, starts, starts, Larger{},
                                              static_cast<uint32_t>(segments + 1), stream);
    };
}

// The side that holds a segment's ordered runs of `width`, such that its last merge ends in side 0.
__device__ int side_of(rb_range segment, int64_t width) {
    int side = 0;
    for (; width < segment.end - segment.begin; width *= 2) {
        side ^= 1;
    }
    return side;
}

__global__ void clamp_starts(const __grid_constant__ rb_segment_sort sort) {
    if (grid_thread() == 0) {
        *sort.longest = 0;
    }
    for (int64_t segment = grid_thread(); segment <= sort.segments; segment += grid_stride()) {
        sort.starts[segment] = rb_clamped_start(&sort, segment);
    }
}

__global__ void list_keys(const __grid_constant__ rb_segment_sort sort) {
    int longest = 0;
    auto start = [&](int64_t segment) { return sort.starts[segment]; };
    for_each_entry(sort.segments, sort.x.length, start, [&](int64_t segment, int64_t row) {
        const rb_range rows = rb_rows_of(&sort, segment);
        segment_list(sort)[row] = static_cast<int32_t>(segment);
        sort.sides[side_of(rows, RUN) ^ 1].keys[row] = rb_sort_key(&sort, row);
        longest = max(longest, static_cast<int>(rows.end - rows.begin));
    });
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        longest = max(longest, __shfl_xor_sync(ALL_LANES, longest, distance));
    }
    if (lane_id() == 0) {
        atomicMax(sort.longest, longest);
    }
}

__global__ void order_runs(const __grid_constant__ rb_segment_sort sort) {
    for (int64_t row = grid_thread(); row < sort.x.length; row += grid_stride()) {
        const rb_range rows = rb_rows_of(&sort, segment_list(sort)[row]);
        const int side = side_of(rows, RUN), own = static_cast<int>((row - rows.begin) % RUN);
        const int64_t first = row - own;
        const int count = static_cast<int>(rb_min(rows.end - first, RUN));
        const int64_t *keys = sort.sides[side ^ 1].keys + first, key = keys[own];
        int before = 0;
#pragma unroll 8
        for (int i = 0; i < own; i++) {
            before += keys[i] >= key;
        }
#pragma unroll 8
        for (int i = count - 1; i > own; i--) {
            before += keys[i] > key;
        }
        sort.sides[side].keys[first + before] = key;
        sort.sides[side].rows[first + before] = static_cast<int32_t>(row);
    }
}

__global__ void merge_runs(const __grid_constant__ rb_segment_sort sort, int64_t width) {
    if (width >= *sort.longest) {
        return;
    }
    for (int64_t place = grid_thread(); place < sort.x.length; place += grid_stride()) {
        const rb_range rows = rb_rows_of(&sort, segment_list(sort)[place]);
        if (width >= rows.end - rows.begin) {
            continue;
        }
        const int side = side_of(rows, width);
        const rb_sort_side from = sort.sides[side], to = sort.sides[side ^ 1];
        const int64_t within_pair = (place - rows.begin) & (2 * width - 1), key = from.keys[place];
        const bool is_left = within_pair < width;
        const int64_t pair = place - within_pair, other = is_left ? pair + width : pair;
        int64_t before = 0;
        for (int64_t count = rb_clamp(rows.end - other, 0, width); count > 0; count /= 2) {
            const int64_t rival = from.keys[other + before + count / 2];
            before += (is_left ? rival > key : rival >= key) ? (count + 1) / 2 : 0;
        }
        const int64_t merged = pair + (within_pair & (width - 1)) + before;
        to.keys[merged] = key;
        to.rows[merged] = from.rows[place];
    }
}

__global__ void put_positions(const __grid_constant__ rb_segment_sort sort,
                              const __grid_constant__ rb_positions to) {
    for (int64_t i = grid_thread(); i < to.out.rows * to.out.columns; i += grid_stride()) {
        rb_put_position(&sort, &to, i);
    }
}

} // namespace

size_t rb_segment_sort_workspace_bytes(int64_t rows, int64_t segments) {
    return segment_list_bytes(rows) + cub_bytes(running_max(nullptr, segments, nullptr));
}

rowbin_status rb_sort_segments(rb_call *call, const rb_segment_sort *sort) {
    const int64_t rows = sort->x.length;
    RB_TRY(launch(call, clamp_starts, grid_for(call, sort->segments + 1), *sort));
    RB_TRY(run_cub(call, running_max(sort->starts, sort->segments, stream_of(call)),
                   static_cast<char *>(sort->workspace) + segment_list_bytes(rows)));
    RB_TRY(launch(call, list_keys, grid_for_entries(call, rows), *sort));
    RB_TRY(launch(call, order_runs, grid_for(call, rows), *sort));
    // One wave of blocks, which is the quickest to find that it has nothing to do.
    const Grid wave = grid_for(call, rb_min(rows, 2048 * call->device->multiprocessors));
    for (int64_t width = RUN; width < rows; width *= 2) {
        RB_TRY(launch(call, merge_runs, wave, *sort, width));
    }
    return ROWBIN_OK;
}

rowbin_status rb_put_positions(rb_call *call, const rb_segment_sort *sort, rb_positions to) {
    return launch(call, put_positions, grid_for(call, to.out.rows * to.out.columns), *sort, to);
}
