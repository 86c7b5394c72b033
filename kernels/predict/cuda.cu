// A thread takes one row through all the trees.
#include "kernels/predict/predict.h"

#include "kernels/device/launch.cuh"

namespace {

constexpr int MOST_THREADS = 1024, LEAST_THREADS = 64;

// Each step down waits for two loads, so a row goes down this many trees side by side.
constexpr int TREES_AT_ONCE = 4;

using Trees = int64_t[TREES_AT_ONCE];
using Places = unsigned[TREES_AT_ONCE];

// Calls use(tree, leaf) for every `step`th tree from `first`, in order. descend(trees, places)
// takes the row from the trees' tops to its leaves.
template <class Descend, class Use>
__device__ __forceinline__ void for_each_leaf(const rb_stack &stack, int64_t first, int64_t step,
                                              Descend descend, Use use) {
    for (; first < stack.trees; first += TREES_AT_ONCE * step) {
        Trees trees;
        Places places = {};
#pragma unroll
        for (int i = 0; i < TREES_AT_ONCE; i++) {
            trees[i] = first + i * step < stack.trees ? first + i * step : first;
        }
        descend(trees, places);
#pragma unroll
        for (int i = 0; i < TREES_AT_ONCE; i++) {
            if (first + i * step < stack.trees) {
                use(trees[i], static_cast<int32_t>(places[i] - stack.nodes));
            }
        }
    }
}

template <class Descend>
__device__ __forceinline__ void deliver(const rb_prediction &p, int64_t row, Descend descend) {
    if (p.wants_leaves) {
        for_each_leaf(p.stack, 0, 1, descend,
                      [&](int64_t tree, int32_t leaf) { RB_AT(int32_t, p.out, row, tree) = leaf; });
    } else if (p.outputs == 1) {
        for (int64_t column = 0; column < p.classes; column++) {
            double sum = p.adds ? RB_AT(double, p.out, row, column) : 0;
            for_each_leaf(p.stack, column, p.classes, descend, [&](int64_t tree, int32_t leaf) {
                sum += RB_OF_TREE(double, p.value, tree, leaf, 0);
            });
            RB_AT(double, p.out, row, column) = sum;
        }
    } else {
        for (int64_t k = 0; k < p.outputs && !p.adds; k++) {
            RB_AT(double, p.out, row, k) = 0;
        }
        for_each_leaf(p.stack, 0, 1, descend, [&](int64_t tree, int32_t leaf) {
            for (int64_t k = 0; k < p.outputs; k++) {
                RB_AT(double, p.out, row, k) += RB_OF_TREE(double, p.value, tree, leaf, k);
            }
        });
    }
}

__global__ void predict_unpacked(rb_prediction p) {
    if (rb_fault_is_noted(p.fault)) {
        return;
    }
    for (int64_t row = grid_thread(); row < p.bins.rows; row += grid_stride()) {
        deliver(p, row, [&](const Trees &trees, Places &places) {
            for (int i = 0; i < TREES_AT_ONCE && (i == 0 || trees[i] != trees[0]); i++) {
                while (places[i] < p.stack.nodes) {
                    places[i] = rb_step_down(&p.stack, &p.bins, trees[i], places[i], row);
                }
            }
        });
    }
}

// Each warp has a tile of its rows in shared memory, [features / 4, lanes, 4]. So each lane reads
// from a bank of its own, whatever features the lanes want.
__host__ __device__ int tile_row_bytes(int64_t features) {
    return static_cast<int>(rb_round_up(features, 4));
}

__device__ unsigned tile_offset(unsigned lane, unsigned feature) {
    return feature / 4 * (4 * WARP) + lane * 4 + feature % 4;
}

// Each node names its feature by where that lies in a tile.
__global__ void pack_trees(rb_prediction p) {
    const int64_t places = rb_place_count(&p.stack);
    for (int64_t i = grid_thread(); i < p.stack.trees * places; i += grid_stride()) {
        rb_pack_place(&p.stack, &p.bins, p.packed, i / places, i % places);
        uint16_t &feature = p.packed.places[i].feature;
        feature = (feature & RB_HAS_SET) | tile_offset(0, feature & ~RB_HAS_SET);
    }
}

// A warp's rows, in units of one id or of four.
template <class Unit>
__device__ __forceinline__ void copy_rows(const uint8_t *from, int rows, int features,
                                          uint8_t *tile) {
    for (int row = lane_id() / 4; row < rows; row += WARP / 4) {
#pragma unroll 4
        for (int feature = lane_id() % 4 * sizeof(Unit); feature < features;
             feature += 4 * sizeof(Unit)) {
            *reinterpret_cast<Unit *>(tile + tile_offset(row, feature)) =
                __ldg(reinterpret_cast<const Unit *>(from + row * features + feature));
        }
    }
}

__device__ __forceinline__ void fill_tile(const rb_row_wise &bins, int64_t first_row,
                                          uint8_t *tile) {
    const int rows = static_cast<int>(rb_min(bins.rows - first_row, WARP));
    const int features = static_cast<int>(bins.features), lane = lane_id();
    if (!bins.row_ptr) {
        const uint8_t *values = static_cast<const uint8_t *>(bins.values) + first_row * features;
        if ((reinterpret_cast<uintptr_t>(values) | features) % 4 == 0) {
            copy_rows<uint32_t>(values, rows, features, tile);
        } else {
            copy_rows<uint8_t>(values, rows, features, tile);
        }
    } else if (lane < rows) {
        rb_range rest = rb_row_span(&bins, first_row + lane);
        for (int feature = 0; feature < features; feature++) {
            tile[tile_offset(lane, feature)] =
                static_cast<uint8_t>(rb_next_bin(&bins, &rest, feature));
        }
    }
}

// A leaf leads to itself, so all take steps until the last has arrived. A node is read as two
// words, where the compiler would make a load for each field.
__device__ __forceinline__ void descend(const rb_prediction &p, const uint8_t *row,
                                        const Trees &trees, Places &places) {
    const uint2 *tops[TREES_AT_ONCE];
#pragma unroll
    for (int i = 0; i < TREES_AT_ONCE; i++) {
        tops[i] =
            reinterpret_cast<const uint2 *>(rb_packed_tree(p.packed, &p.stack, trees[i]).places);
    }
    for (unsigned first_place = 0; first_place < static_cast<unsigned>(p.stack.nodes);) {
        uint2 nodes[TREES_AT_ONCE]; // `next`, and then `feature`, `low` and `span`
        unsigned bins[TREES_AT_ONCE], any = 0;
        bool is_left[TREES_AT_ONCE];
#pragma unroll
        for (int i = 0; i < TREES_AT_ONCE; i++) {
            nodes[i] = __ldg(tops[i] + places[i]);
        }
#pragma unroll
        for (int i = 0; i < TREES_AT_ONCE; i++) {
            any |= nodes[i].y;
            bins[i] = row[nodes[i].y & (RB_HAS_SET - 1)];
            is_left[i] = (bins[i] - (nodes[i].y >> 16)) << 24 <= nodes[i].y; // rb_is_in_span
        }
        if (any & RB_HAS_SET) {
#pragma unroll
            for (int i = 0; i < TREES_AT_ONCE; i++) {
                if (nodes[i].y & RB_HAS_SET) {
                    is_left[i] = rb_is_in_set(
                        rb_packed_tree(p.packed, &p.stack, trees[i]).sets + places[i], bins[i]);
                }
            }
        }
        first_place = UINT_MAX;
#pragma unroll
        for (int i = 0; i < TREES_AT_ONCE; i++) {
            places[i] = __byte_perm(nodes[i].x, 0, is_left[i] ? 0x4410 : 0x4432);
            first_place = min(first_place, places[i]);
        }
    }
}

__global__ void __launch_bounds__(MOST_THREADS)
    predict_packed(const __grid_constant__ rb_prediction p) {
    extern __shared__ uint8_t tiles[];
    if (rb_fault_is_noted(p.fault)) {
        return;
    }
    const int lane = lane_id();
    uint8_t *tile = tiles + (threadIdx.x - lane) * tile_row_bytes(p.bins.features);
    const uint8_t *mine = tile + tile_offset(lane, 0);
    for (int64_t first = grid_thread() - lane; first < p.bins.rows; first += grid_stride()) {
        fill_tile(p.bins, first, tile);
        __syncwarp();
        if (first + lane < p.bins.rows) {
            deliver(p, first + lane,
                    [&](const Trees &trees, Places &places) { descend(p, mine, trees, places); });
        }
        __syncwarp();
    }
}

// The rest is left to the cache, for the trees.
int block_bytes(const rb_device *device) { return device->shared_bytes / 3 * 2; }

} // namespace

int64_t rb_most_tile_features(const rb_device *device) {
    return rb_min(block_bytes(device) / LEAST_THREADS, RB_HAS_SET / WARP) / 4 * 4;
}

size_t rb_tile_workspace_bytes(const rb_device *device, const rb_prediction *p) { return 0; }

rowbin_status rb_predict(rb_call *call, const rb_prediction *p) {
    if (!p->packed.places) {
        return launch(call, predict_unpacked, grid_for(call, p->bins.rows), *p);
    }
    RB_TRY(
        launch(call, pack_trees, grid_for(call, p->stack.trees * rb_place_count(&p->stack)), *p));
    // Large blocks, since warps that start together want the same trees in the cache.
    const int row_bytes = tile_row_bytes(p->bins.features);
    int threads = MOST_THREADS;
    while (threads * row_bytes > block_bytes(call->device) ||
           (threads > LEAST_THREADS && p->bins.rows < threads * call->device->multiprocessors)) {
        threads /= 2;
    }
    const Grid grid = {rb_ceil_div(p->bins.rows, threads), threads,
                       static_cast<size_t>(threads * row_bytes)};
    return launch(call, predict_packed, grid, *p);
}
