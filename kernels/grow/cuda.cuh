// What the kernels of a growing tree share.
#pragma once

#include "kernels/device/launch.cuh"
#include "kernels/grow/growth.h"

// What a row needs to know of its bud, in one load.
struct alignas(16) Fork {
    static constexpr int32_t SEVERAL = -2;

    int32_t children; // 0 if it is not opened
    int32_t feature, threshold;
    int32_t left_bin; // its one listed bin, or -1 for none, or SEVERAL
};

// Each listed row has the number of the bud where it rests, and a round passes over them in their
// own order: a gather through each bud's list would touch a line of memory a row.
struct Routing {
    Fork *forks;     // [buds]
    int32_t *leaves; // [buds]: the leaf of the finished tree that each is or lies under
    int32_t *builds; // [2 * openings]: that of each new bud whose rows are wanted, else -1
    unsigned *ends;  // [2 * openings]: how far each build's list has come
    void *resting;   // [listed rows]

    __host__ __device__ explicit Routing(const rb_growth &g)
        : forks(static_cast<Fork *>(g.routing)),
          leaves(reinterpret_cast<int32_t *>(forks + g.room.buds)), builds(leaves + g.room.buds),
          ends(reinterpret_cast<unsigned *>(builds + 2 * g.room.openings)),
          resting(ends + 2 * g.room.openings) {}

    // 16 bits a row, if they will do, leave more of them in the cache.
    __host__ __device__ static int bud_bytes(const rb_growth &g) {
        return g.room.buds <= 1 << 16 ? 2 : 4;
    }

    static size_t bytes(const rb_growth &g) {
        return g.room.buds * (sizeof(Fork) + sizeof(int32_t)) +
               g.room.openings * (4 * sizeof(int32_t)) + g.rows.length * bud_bytes(g);
    }
};

// Calls `use` with a value of the type that holds a bud's number.
template <class Use> rowbin_status with_bud_type(const rb_growth *g, Use use) {
    return Routing::bud_bytes(*g) == 2 ? use(uint16_t{}) : use(int32_t{});
}

constexpr int AT_ONCE = 4; // loads that a thread has under way

// No more blocks than run at once, since each ends by adding up what it has counted.
inline rowbin_status launch_counters(rb_call *call, void (*kernel)(rb_growth), int64_t items,
                                     int threads, const rb_growth *g) {
    int resident;
    RB_CUDA(call, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, threads, 0));
    const int64_t blocks = rb_clamp(rb_ceil_div(items, threads * AT_ONCE), 1,
                                    call->device->multiprocessors * resident);
    return launch(call, kernel, early({blocks, threads}), *g);
}

// A team takes each feature of each opening. The blocks before `first_block` take none.
template <class Visit>
__device__ void for_each_feature(const rb_growth &g, rb_team team, int first_block, Visit visit) {
    const uint32_t features = g.splitter.features, openings = g.progress->openings;
    const uint32_t first = ((blockIdx.x - first_block) * blockDim.x + threadIdx.x) / team.size;
    const uint32_t teams = (gridDim.x - first_block) * blockDim.x / team.size;
    for (uint32_t i = first / features, feature = first % features; i < openings;) {
        visit(g.openings[i], feature);
        feature += teams;
        i += feature / features;
        feature %= features;
    }
}

// As many members as leaves each about `share` of a feature's bins.
inline rb_team team_for(const rb_growth *g, int share) {
    rb_team team = rb_alone();
    while (team.size < WARP && share * team.size * g->splitter.features < g->splitter.slots) {
        team.size *= 2;
    }
    return team;
}

// After the builds are known.
rowbin_status rb_list_build_rows(rb_call *call, const rb_growth *g);
