// The steps that visit buds. One block does that in each of them.
#include "kernels/device/device.h"
#include "kernels/device/warp.cuh"
#include "kernels/grow/cuda.cuh"
#include "kernels/grow/harvest.h"
#include "kernels/grow/level.h"
#include "kernels/grow/round.h"

namespace {

constexpr int THREADS = 512, MOST_SHARED_LEAVES = 512;
constexpr int SCANNED = 8 * WARP; // leaves that a warp looks at in one go

__global__ void plant(const __grid_constant__ rb_growth g) {
    await_turn();
    rb_plant(&g);
    Routing(g).forks[0] = {};
}

// One thread chooses, and each of its steps waits for the last, so its heaps are in shared memory
// if they fit.
__device__ void choose_in_order(const rb_growth &g) {
    __shared__ rb_waiting heaps[2][MOST_SHARED_LEAVES];
    const bool heaps_fit = g.room.nodes < MOST_SHARED_LEAVES;
    for (int32_t i = threadIdx.x; heaps_fit && i < g.progress->waiting; i += THREADS) {
        heaps[0][i] = g.heap[i];
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        rb_choose(&g, heaps_fit ? heaps[0] : g.heap, heaps_fit ? heaps[1] : g.guesses);
    }
    __syncthreads();
    for (int32_t i = threadIdx.x; heaps_fit && i < g.progress->waiting; i += THREADS) {
        g.heap[i] = heaps[0][i];
    }
}

__global__ void __launch_bounds__(THREADS) choose(const __grid_constant__ rb_growth g) {
    await_turn();
    if (!rb_choose_level(&g)) {
        choose_in_order(g);
    }
    __syncthreads();
    Fork *forks = Routing(g).forks;
    for (int32_t i = threadIdx.x; i < g.progress->openings; i += THREADS) {
        const int32_t number = g.openings[i].bud;
        const rb_bud &bud = g.buds[number];
        const int32_t left_bin = bud.listed > 1 ? Fork::SEVERAL : *rb_left_bins_of(&g, number);
        forks[number] = {bud.children, bud.feature, bud.threshold, left_bin};
        forks[bud.children] = forks[bud.children + 1] = {};
    }
}

// Not by rb_is_usable, since the first block is still working out `is_searched`.
__device__ void clear_builds(const rb_growth &g, rb_team team) {
    for_each_feature(g, team, 1, [&](const rb_opening &opening, int64_t feature) {
        if (g.usable[opening.bud * g.splitter.features + feature]) {
            rb_clear_feature(&g, &opening, feature, team);
        }
    });
}

// The rest of the GPU would only wait for the first block, so the others clear the builds' tables.
__global__ void __launch_bounds__(THREADS)
    make_children(const __grid_constant__ rb_growth g, int64_t builds, rb_team team) {
    await_turn();
    if (blockIdx.x > 0) {
        return clear_builds(g, team);
    }
    rb_bear_all_children(&g, builds);
    const Routing routing(g);
    for (int32_t i = threadIdx.x; i < 2 * g.progress->openings; i += THREADS) {
        const rb_opening &opening = g.openings[i / 2];
        const int larger = i % 2 != opening.smaller;
        const bool is_built = opening.is_searched && larger < rb_build_count(&opening);
        routing.builds[i] = is_built ? opening.first_build + larger : -1;
        if (is_built) {
            routing.ends[opening.first_build + larger] =
                rb_list_start(&g, &g.buds[opening.children + i % 2]);
        }
    }
}

// Best-first order over a tree that was grown by level. A heap would take one thread microseconds a
// node, so the block first turns gains into small ranks, and then a warp finds the best leaf by
// looking at them all. The opened buds go by the number of their pair of children.
class Ordering {
  public:
    // The compiler reads gains two at a time, so a spare one follows them.
    static constexpr size_t PAIR_BYTES = 12, LEAF_BYTES = 4, SPARE_BYTES = sizeof(double);

    __device__ Ordering(const rb_growth &g, double *memory)
        : g(g), pairs(g.progress->buds / 2), gains(memory),
          sides(reinterpret_cast<uint2 *>(memory)),
          ranks(reinterpret_cast<uint32_t *>(memory + pairs + 1)), waiting(ranks + pairs) {}

    __device__ void run() const {
        rank_gains();
        if (threadIdx.x < WARP) {
            split_leaves();
        }
        __syncthreads();
        for (int32_t pair = threadIdx.x; pair < pairs; pair += THREADS) {
            const rb_bud &right = g.buds[2 * pair + 2];
            if (right.leaf > 0) {
                g.buds[right.parent].node = right.leaf - 1;
                g.branches[right.leaf - 1].bud = right.parent;
            }
        }
    }

  private:
    // An entry has an opened bud's rank in its upper half, and its pair in the lower.
    static constexpr uint32_t UNOPENED = 0xffffffff, LOWER = 0xffff;

    const rb_growth &g;
    int32_t pairs;
    double *gains;
    uint2 *sides;              // each pair's entries, in place of the gains
    uint32_t *ranks, *waiting; // the second has each leaf's entry

    __device__ uint32_t entry_of(int32_t bud) const {
        const int32_t children = g.buds[bud].children;
        return children ? ranks[children / 2] << 16 | children / 2 : UNOPENED;
    }

    __device__ void rank_gains() const {
        for (int32_t pair = threadIdx.x; pair < pairs; pair += THREADS) {
            gains[pair] = g.buds[g.buds[2 * pair + 1].parent].gain;
        }
        __syncthreads();
        for (int32_t pair = threadIdx.x; pair < pairs; pair += THREADS) {
            const double gain = gains[pair];
            uint32_t higher = 0;
#pragma unroll 8
            for (int32_t other = 0; other < pairs; other++) {
                higher += gains[other] > gain;
            }
            ranks[pair] = higher;
        }
        __syncthreads();
        for (int32_t pair = threadIdx.x; pair < pairs; pair += THREADS) {
            sides[pair] = {entry_of(2 * pair + 1), entry_of(2 * pair + 2)};
        }
        for (int32_t leaf = threadIdx.x; leaf < rb_round_up(g.room.nodes + 1, SCANNED);
             leaf += THREADS) {
            waiting[leaf] = leaf == 0 ? entry_of(0) : UNOPENED;
        }
        __syncthreads();
    }

    // Its rank and its number.
    __device__ uint32_t best_leaf(int32_t leaves) const {
        uint32_t best = UNOPENED;
        for (int32_t first = 0; first < leaves; first += SCANNED) {
#pragma unroll
            for (int32_t i = 0; i < SCANNED; i += WARP) {
                const uint32_t leaf = first + i + lane_id();
                best = min(best, (waiting[leaf] & ~LOWER) | leaf);
            }
        }
        return cg::reduce(this_warp(), best, cg::less<uint32_t>());
    }

    __device__ void split_leaves() const {
        int32_t node = 0;
        if (lane_id() == 0) {
            g.buds[0].leaf = g.leaf_buds[0] = 0;
        }
        for (; node < g.room.nodes; node++) {
            const uint32_t best = best_leaf(node + 1);
            if (best >= (UNOPENED & ~LOWER)) {
                break;
            }
            const int32_t leaf = best & LOWER, pair = waiting[leaf] & LOWER;
            const uint2 children = sides[pair];
            __syncwarp();
            if (lane_id() < 2) {
                const int32_t number = lane_id() ? node + 1 : leaf, bud = 2 * pair + 1 + lane_id();
                waiting[number] = lane_id() ? children.y : children.x;
                g.buds[bud].leaf = number;
                g.leaf_buds[number] = bud;
            }
            __syncwarp();
        }
        g.progress->nodes = node;
    }
};

__global__ void __launch_bounds__(THREADS)
    write_tree(const __grid_constant__ rb_growth g, int64_t most_pairs) {
    extern __shared__ double memory[];
    await_turn();
    const bool is_ordered_here = g.progress->goes_by_level && g.progress->buds / 2 <= most_pairs;
    if (is_ordered_here) {
        Ordering(g, memory).run();
    } else if (threadIdx.x == 0) {
        rb_progress progress = *g.progress;
        rb_extend_tree(&g, &progress, g.heap);
        g.progress->nodes = progress.nodes;
    }
    __syncthreads();
    for (int64_t leaf = threadIdx.x; leaf < g.num_leaves; leaf += THREADS) {
        rb_write_entry(&g, leaf);
    }
    for (int32_t bud = threadIdx.x; bud < g.progress->buds; bud += THREADS) {
        int32_t in_tree = bud;
        while (g.buds[in_tree].leaf < 0) {
            in_tree = g.buds[in_tree].parent;
        }
        Routing(g).leaves[bud] = g.buds[in_tree].leaf;
    }
}

} // namespace

rowbin_status rb_start_tree(rb_call *call, const rb_growth *g) {
    const size_t table_bytes = g->splitter.slots * rb_width(g->channels) * sizeof(rb_sum);
    RB_TRY(g->is_staged ? ROWBIN_OK : rb_set_bytes(call, g->tables, 0, table_bytes));
    return launch(call, plant, early({1, 1}), *g);
}

// No bud is too small for a round, which opens many.
size_t rb_small_buds_workspace_bytes(const rb_device *device, const rb_growth *g) { return 0; }

rowbin_status rb_open_small_buds(rb_call *call, const rb_growth *g, void *workspace) {
    return ROWBIN_OK;
}

rowbin_status rb_choose_openings(rb_call *call, const rb_growth *g) {
    return launch(call, choose, early({1, THREADS}), *g);
}

rowbin_status rb_make_children(rb_call *call, const rb_growth *g, int64_t builds) {
    const rb_team team = team_for(g, 1);
    const int64_t cleared = g->is_staged ? 0 : builds * g->splitter.features;
    const int64_t one_wave = 2 * call->device->multiprocessors;
    const int64_t blocks = rb_min(1 + rb_ceil_div(cleared * team.size, THREADS), one_wave);
    RB_TRY(launch(call, make_children, early({blocks, THREADS}), *g, builds, team));
    return builds > 0 ? rb_list_build_rows(call, g) : ROWBIN_OK;
}

rowbin_status rb_write_tree(rb_call *call, const rb_growth *g) {
    const int64_t fixed_bytes =
        rb_round_up(g->room.nodes + 1, SCANNED) * Ordering::LEAF_BYTES + Ordering::SPARE_BYTES;
    const int64_t spare = call->device->shared_bytes - fixed_bytes;
    const int64_t most_pairs =
        spare < 0 ? -1 : rb_min(spare / Ordering::PAIR_BYTES, g->room.buds / 2);
    const size_t bytes = spare < 0 ? 0 : fixed_bytes + most_pairs * Ordering::PAIR_BYTES;
    return launch(call, write_tree, early({1, THREADS, bytes}), *g, most_pairs);
}
