// Threads that take a step together, so that a rule which a GPU shares out is still written once.
// On the CPU a team and a block are each one thread, and all of this compiles to nothing.
#pragma once

#include "kernels/arrays/inline.h"

#ifdef __CUDA_ARCH__
#define RB_ON_GPU(gpu, cpu) (gpu)
#else
#define RB_ON_GPU(gpu, cpu) (cpu)
#endif

// ---- A team: neighbouring lanes of a warp, a power of two of them -------------------------------

typedef struct rb_team {
    int size;
} rb_team;

RB_INLINE rb_team rb_alone(void) {
    rb_team one = {1};
    return one;
}

RB_INLINE int rb_team_size(rb_team team) { return RB_ON_GPU(team.size, 1); }

RB_INLINE int rb_member(rb_team team) { return RB_ON_GPU(threadIdx.x & (team.size - 1), 0); }

RB_INLINE unsigned rb_team_lanes(rb_team team) {
    return ~0U >> (32 - team.size) << RB_ON_GPU(threadIdx.x % 32 - rb_member(team), 0);
}

// What any member has written, all can read after this.
RB_INLINE void rb_team_wait(rb_team team) { RB_ON_GPU(__syncwarp(rb_team_lanes(team)), (void)0); }

// What the member has whose number differs from this one's by the bit `gap`. Over every gap below
// the size, that brings all members' values together in each of them.
#define RB_OF_PARTNER(team, value, gap)                                                            \
    RB_ON_GPU(__shfl_xor_sync(rb_team_lanes(team), value, gap), value)

// Only exact sums are the same for teams of any size.
#define RB_ADD_UP(team, variable)                                                                  \
    for (int gap = 1; gap < rb_team_size(team); gap *= 2) {                                        \
        (variable) += RB_OF_PARTNER(team, variable, gap);                                          \
    }

// The sum over this member and those before it.
RB_INLINE double rb_running_sum(rb_team team, double value) {
    for (int gap = 1; gap < rb_team_size(team); gap *= 2) {
        const double earlier = RB_ON_GPU(__shfl_up_sync(rb_team_lanes(team), value, gap), 0);
        value += rb_member(team) >= gap ? earlier : 0;
    }
    return value;
}

// ---- A block, of whole warps. Every thread of it must reach each of these -----------------------

RB_INLINE int32_t rb_block_size(void) { return RB_ON_GPU(blockDim.x, 1); }

RB_INLINE int32_t rb_block_thread(void) { return RB_ON_GPU(threadIdx.x, 0); }

RB_INLINE void rb_block_wait(void) { RB_ON_GPU(__syncthreads(), (void)0); }

RB_INLINE int32_t rb_block_count(bool is_counted) {
    return RB_ON_GPU(__syncthreads_count(is_counted), is_counted);
}

// Adds every thread's value to `total`, and gives what that was when this thread's turn came.
RB_INLINE int32_t rb_block_claim(int32_t *total, int32_t value) {
    int32_t before = *total;
#ifdef __CUDA_ARCH__
    __shared__ int32_t of_warp[32];
    const int lane = threadIdx.x % 32;
    auto running_sum = [lane](int32_t sum) {
        for (int gap = 1; gap < 32; gap *= 2) {
            const int32_t earlier = __shfl_up_sync(~0U, sum, gap);
            sum += lane >= gap ? earlier : 0;
        }
        return sum;
    };
    const int32_t in_warp = running_sum(value);
    __syncthreads();
    if (lane == 31) {
        of_warp[threadIdx.x / 32] = in_warp;
    }
    __syncthreads();
    const int32_t own = lane < blockDim.x / 32 ? of_warp[lane] : 0, in_block = running_sum(own);
    before += __shfl_sync(~0U, in_block - own, threadIdx.x / 32) + in_warp - value;
    value = __shfl_sync(~0U, in_block, 31);
#endif
    *total += value;
    return before;
}
