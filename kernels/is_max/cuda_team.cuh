// Teams of threads that share a run of elements, so that short and long runs both fill the lanes.
#pragma once

#include "kernels/device/launch.cuh"
#include "kernels/is_max/winner.h"

constexpr int BLOCK_BITS = 8, BLOCK = 1 << BLOCK_BITS;
constexpr int VECTOR = sizeof(uint4);
constexpr int IN_FLIGHT = 4; // loads that a thread starts before it uses one

// The least team with a thread for each of `tasks`, as log2 of its size: up to a warp, or a block.
inline int team_bits_for(int64_t tasks) {
    int bits = 0;
    while (bits < 5 && 1 << bits < tasks) {
        bits++;
    }
    return tasks >= BLOCK ? BLOCK_BITS : bits;
}

inline Grid grid_of_teams(int64_t items, int team_bits) {
    return {rb_ceil_div(items, BLOCK >> team_bits), BLOCK};
}

// Every thread of a block must reach `sync` and `best` together.
struct Team {
    int bits, size, rank;

    __device__ explicit Team(int bits)
        : bits(bits), size(1 << bits), rank(threadIdx.x & (size - 1)) {}

    // A team has one item. In the last block some are past the end, and must only keep step.
    __device__ int64_t item() const { return grid_thread() >> bits; }

    __device__ void sync() const { size > WARP ? __syncthreads() : __syncwarp(); }

    // The team's first thread gets the answer, after all that the team has written.
    template <class Contender> __device__ Contender best(Contender mine) const {
        __syncwarp();
        mine = best_in_lanes(mine, min(size, WARP));
        if (size > WARP) {
            __shared__ Contender of_warp[BLOCK / WARP];
            __syncthreads();
            if (lane_id() == 0) {
                of_warp[threadIdx.x / WARP] = mine;
            }
            __syncthreads();
            if (rank < WARP) {
                mine = best_in_lanes(of_warp[rank % (BLOCK / WARP)], BLOCK / WARP);
            }
        }
        return mine;
    }

  private:
    template <class Contender>
    static __device__ Contender best_in_lanes(Contender mine, int lanes) {
#pragma unroll 1
        for (int gap = lanes / 2; gap > 0; gap /= 2) {
            auto [key, place] = mine;
            mine = rb_better(mine, Contender{__shfl_xor_sync(ALL_LANES, key, gap),
                                             __shfl_xor_sync(ALL_LANES, place, gap)});
        }
        return mine;
    }
};

// A stretch of memory as aligned vectors and the loose bytes on either side of them.
struct Stretch {
    int head, vectors, loose;

    __device__ Stretch(const void *start, int bytes)
        : head(min(bytes, static_cast<int>(-reinterpret_cast<uintptr_t>(start) % VECTOR))),
          vectors(static_cast<unsigned>(bytes - head) / VECTOR), loose(bytes - vectors * VECTOR) {}

    __device__ int vector_at(int i) const { return head + i * VECTOR; }
    __device__ int loose_at(int i) const { return i < head ? i : i + vectors * VECTOR; }
};

// No run is longer, so that its bytes fit an int.
constexpr int64_t LONGEST_RUN = 1 << 26;

template <class T>
__device__ void clear_spaced(Team team, char *first, int length, int64_t stride) {
    T *element = reinterpret_cast<T *>(first) + team.rank * stride;
#pragma unroll 1
    for (int i = team.rank; i < length; i += team.size, element += team.size * stride) {
        *element = 0;
    }
}

__device__ inline void clear_run(Team team, rb_mask mask, int64_t offset, int length,
                                 int64_t stride) {
    char *first = mask.data + offset * mask.bytes;
    if (stride != 1) {
        switch (mask.bytes) {
        case 1: return clear_spaced<uint8_t>(team, first, length, stride);
        case 2: return clear_spaced<uint16_t>(team, first, length, stride);
        case 4: return clear_spaced<uint32_t>(team, first, length, stride);
        default: return clear_spaced<uint64_t>(team, first, length, stride);
        }
    }
    Stretch stretch(first, length * mask.bytes);
#pragma unroll 1
    for (int i = team.rank; i < stretch.vectors; i += team.size) {
        *reinterpret_cast<uint4 *>(first + stretch.vector_at(i)) = {};
    }
#pragma unroll 1
    for (int i = team.rank * mask.bytes; i < stretch.loose; i += team.size * mask.bytes) {
        rb_store_bits(first + stretch.loose_at(i), mask.bytes, 0, 0);
    }
}
