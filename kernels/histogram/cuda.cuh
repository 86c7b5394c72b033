// What the two kernels that add rows have in common. A block fills a multiprocessor, takes a share
// of the row list, and adds each node's part of it into a table in shared memory, which it then
// empties into the sums. Shared memory adds only 32-bit words, so each kernel has its
// way to hold a wider sum.
#pragma once

#include "kernels/device/launch.cuh"
#include "kernels/histogram/histogram.h"

constexpr int ADDING_THREADS = 1024, ADDING_WARPS = ADDING_THREADS / WARP;
constexpr int PASS_CHANNELS = 2, MOST_PASS_WORDS = 2 * PASS_CHANNELS + 1;

// A table is emptied this often, before its words can lose a sum.
constexpr int MOST_RUN_ROWS = 1 << 16;

// The channels that one launch adds.
struct Pass {
    int first, channels;
    bool counts;

    __host__ __device__ int words() const { return 2 * channels + counts; }
    __host__ __device__ int sums() const { return channels + counts; }
    // Where one of the pass's sums lies among a slot's.
    __device__ int place(const rb_histogram &h, int sum) const {
        return sum < channels ? first + sum : h.channels;
    }
};

// Calls `add(pass)` for passes of at most `most_words` that cover the channels and the counts.
template <class Add> rowbin_status for_each_pass(const rb_histogram &h, int most_words, Add add) {
    for (int first = 0; first < h.width;) {
        int channels =
            static_cast<int>(rb_min(rb_min(h.channels - first, most_words / 2), PASS_CHANNELS));
        bool counts =
            first + channels == h.width - 1 && h.width > h.channels && 2 * channels < most_words;
        Pass pass = {first, channels, counts};
        RB_TRY(add(pass));
        first += pass.sums();
    }
    return ROWBIN_OK;
}

// How the row list is cut up among blocks.
struct Shares {
    int64_t count, node_cost;

    __device__ rb_range positions(const rb_histogram &h, int64_t share) const {
        return {rb_share_start(&h.list, share, count, node_cost),
                rb_share_start(&h.list, share + 1, count, node_cost)};
    }
};

// Each share takes `blocks` blocks, and is worth starting only for about a node's cost in rows.
inline Shares share_out(const rb_call *call, const rb_histogram &h, int64_t blocks,
                        int64_t node_cost, int64_t least_waves = 1) {
    int64_t multiprocessors = call->device->multiprocessors;
    int64_t waves = rb_min(rb_ceil_div(8 * blocks, multiprocessors), 8); // so few are left idle
    waves = rb_clamp(least_waves, waves, 1024);
    int64_t worthwhile = rb_ceil_div(h.list.rows.length, node_cost) + h.list.nodes - 1;
    return {rb_clamp(waves * multiprocessors / blocks, 1, worthwhile), node_cost};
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
    }

    // A row of -1 gives zeros.
    __device__ void load(int32_t listed_row) {
        row = listed_row;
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
    int32_t row;
    float values[PASS_CHANNELS];
};

__device__ inline void add_to_sum(rb_sum *sum, int64_t addend) {
    if (addend != 0) {
        atomicAdd(sum, static_cast<rb_sum>(addend));
    }
}

rowbin_status rb_add_by_slot(rb_call *call, const rb_histogram &h);
