// What the two kernels that add rows have in common. A block fills a multiprocessor, takes a share
// of the row list, and adds each node's part of it into a table in shared memory, which it then
// empties into the sums.
#pragma once

#include "kernels/device/launch.cuh"
#include "kernels/histogram/histogram.h"

constexpr int ADDING_THREADS = 1024, ADDING_WARPS = ADDING_THREADS / WARP;
constexpr int PASS_CHANNELS = 2, MOST_PASS_SUMS = PASS_CHANNELS + 1;

// A table is emptied this often, before its words can lose a sum.
constexpr int MOST_RUN_ROWS = 1 << 16;

// The channels that a block adds.
struct Pass {
    int first, channels;
    bool counts;

    __host__ __device__ int sums() const { return channels + counts; }
    // Where one of the pass's sums lies among a slot's.
    __device__ int place(const rb_histogram &h, int sum) const {
        return sum < channels ? first + sum : h.channels;
    }
};

// Calls `add(pass, count)` for passes of at most `most_sums` that cover the channels and the
// counts. `count` passes like that one follow each other, and no more than `most_together`.
template <class Add>
rowbin_status for_each_pass(const rb_histogram &h, int most_sums, int most_together, Add add) {
    for (int first = 0; first < h.width;) {
        const int left = h.channels - first;
        const int channels = min(min(left, most_sums), PASS_CHANNELS);
        const bool counts = channels == left && h.width > h.channels && channels < most_sums;
        const int count = counts ? 1 : min(left / channels, most_together);
        const Pass pass = {first, channels, counts};
        RB_TRY(add(pass, count));
        first += count * pass.sums();
    }
    return ROWBIN_OK;
}

// The positions that one of `shares` stretches of the list has. Empty nodes at its end are free.
__device__ inline rb_range share_of(rb_row_list list, int64_t share, int64_t shares,
                                    int64_t node_cost) {
    list.nodes = rb_node_at(&list, rb_listed_count(&list) - 1, 0) + 1;
    return {rb_share_start(&list, share, shares, node_cost),
            rb_share_start(&list, share + 1, shares, node_cost)};
}

// Each share takes `per_share` blocks, and is worth starting only for about `least_rows`.
inline int64_t count_blocks(const rb_call *call, const rb_histogram &h, int64_t per_share,
                            int64_t least_rows, int64_t least_waves = 1) {
    int64_t multiprocessors = call->device->multiprocessors;
    int64_t waves = rb_min(rb_ceil_div(8 * per_share, multiprocessors), 8); // so few are left idle
    waves = rb_clamp(least_waves, waves, 1024);
    int64_t worthwhile = rb_ceil_div(h.list.rows.length, least_rows) + h.list.nodes - 1;
    return rb_clamp(waves * multiprocessors, per_share, worthwhile * per_share);
}

// A row's values in a pass; zero in a channel that the pass lacks.
struct Quanta {
    int32_t channels[PASS_CHANNELS];

    __device__ int32_t operator[](int c) const { return channels[c]; }
    __device__ Quanta of_lane(int lane) const {
        return {
            {__shfl_sync(ALL_LANES, channels[0], lane), __shfl_sync(ALL_LANES, channels[1], lane)}};
    }
};

// Reads and rounds a row's values in two steps, so that other loads can be issued between them.
class RowValues {
  public:
    __device__ RowValues(const rb_histogram &h, Pass pass) : h(h), channels(pass.channels) {
#pragma unroll
        for (int c = 0; c < PASS_CHANNELS; c++) {
            scales[c] = c < channels ? rb_scale_of(&h, pass.first + c) : rb_scale{};
        }
        const float *first = static_cast<const float *>(h.values.data) + pass.first;
        const bool are_paired = channels == 2 && h.values.column_stride == 1 &&
                                h.values.row_stride % 2 == 0 &&
                                reinterpret_cast<uintptr_t>(first) % sizeof(float2) == 0;
        pairs = are_paired ? reinterpret_cast<const float2 *>(first) : nullptr;
    }

    // A row of -1 gives zeros.
    __device__ void load(int32_t listed_row) {
        row = listed_row;
        if (pairs && row >= 0) {
            const float2 pair = pairs[row * (h.values.row_stride / 2)];
            values[0] = pair.x;
            values[1] = pair.y;
            return;
        }
#pragma unroll
        for (int c = 0; c < PASS_CHANNELS; c++) {
            values[c] =
                c < channels && row >= 0 ? rb_channel_value(h.values, row, scales[c].channel) : 0;
        }
    }

    __device__ Quanta rounded() const {
        Quanta quanta = {};
#pragma unroll
        for (int c = 0; c < PASS_CHANNELS; c++) {
            if (c < channels && row >= 0) {
                rb_check_value(&h, scales[c], row, values[c]);
                quanta.channels[c] = rb_in_quanta(scales[c], values[c]);
            }
        }
        return quanta;
    }

  private:
    const rb_histogram &h;
    int channels;
    rb_scale scales[PASS_CHANNELS];
    const float2 *pairs; // if one load can bring both values
    int32_t row;
    float values[PASS_CHANNELS];
};

// Shared memory adds only 32-bit words, and its adds set the pace. So each channel has one word,
// which wraps, and they share another with 16 bits for the carries of each. This adds to channel
// c's word, and says what to add to the carries.
__device__ inline uint32_t add_wrapping(uint32_t *word, int c, int32_t addend) {
    const int64_t sum = atomicAdd(word, addend) + int64_t{addend};
    return static_cast<uint32_t>(sum >> 32) << 16 * c;
}

__device__ inline int64_t unwrapped(uint32_t word, int c, uint32_t carries) {
    const int16_t times = static_cast<int16_t>(c == 0 ? carries : (carries + 0x8000) >> 16);
    return word + times * (int64_t{1} << 32);
}

__device__ inline void add_to_sum(rb_sum *sum, int64_t addend) {
    if (addend != 0) {
        atomicAdd(sum, static_cast<rb_sum>(addend));
    }
}

rowbin_status rb_add_by_slot(rb_call *call, const rb_histogram &h);
