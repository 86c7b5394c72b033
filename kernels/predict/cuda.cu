// A thread takes one row through all the trees.
#include "kernels/predict/predict.h"

#include "kernels/device/launch.cuh"

namespace {

constexpr int MOST_THREADS = 512, LEAST_THREADS = 64;
constexpr int BLOCKS_PER_MULTIPROCESSOR = 3;

// `leaf_in(tree)` is the row's leaf.
template <class Leaf>
__device__ __forceinline__ void deliver(const rb_prediction &p, int64_t row, Leaf leaf_in) {
    const int64_t trees = p.stack.trees;
    if (p.wants_leaves) {
        for (int64_t tree = 0; tree < trees; tree++) {
            RB_AT(int32_t, p.out, row, tree) = leaf_in(tree);
        }
    } else if (p.outputs == 1) {
        for (int64_t column = 0; column < p.classes; column++) {
            double sum = p.adds ? RB_AT(double, p.out, row, column) : 0;
            for (int64_t tree = column; tree < trees; tree += p.classes) {
                const int leaf = leaf_in(tree);
                sum += RB_OF_TREE(double, p.value, tree, leaf, 0);
            }
            RB_AT(double, p.out, row, column) = sum;
        }
    } else {
        for (int64_t k = 0; k < p.outputs && !p.adds; k++) {
            RB_AT(double, p.out, row, k) = 0;
        }
        for (int64_t tree = 0; tree < trees; tree++) {
            const int leaf = leaf_in(tree);
            for (int64_t k = 0; k < p.outputs; k++) {
                RB_AT(double, p.out, row, k) += RB_OF_TREE(double, p.value, tree, leaf, k);
            }
        }
    }
}

__global__ void predict_unpacked(rb_prediction p) {
    if (rb_fault_is_noted(p.fault)) {
        return;
    }
    for (int64_t row = grid_thread(); row < p.bins.rows; row += grid_stride()) {
        deliver(p, row, [&](int64_t tree) {
            int64_t place = 0;
            while (place < p.stack.nodes) {
                place = rb_step_down(&p.stack, &p.bins, tree, place, row);
            }
            return static_cast<int>(place - p.stack.nodes);
        });
    }
}

__global__ void pack_trees(rb_prediction p) {
    const int64_t places = rb_place_count(&p.stack);
    for (int64_t i = grid_thread(); i < p.stack.trees * places; i += grid_stride()) {
        rb_pack_place(&p.stack, &p.bins, p.packed, i / places, i % places);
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

__device__ __forceinline__ void fill_tile(const rb_row_wise &bins, int64_t first_row,
                                          uint8_t *tile) {
    const int rows = static_cast<int>(rb_min(bins.rows - first_row, WARP));
    const int features = static_cast<int>(bins.features), lane = lane_id();
    if (!bins.row_ptr) {
        const uint8_t *values = static_cast<const uint8_t *>(bins.values) + first_row * features;
        for (int row = lane / 4; row < rows; row += WARP / 4) {
            for (int feature = lane % 4; feature < features; feature += 4) {
                tile[tile_offset(row, feature)] = values[row * features + feature];
            }
        }
    } else if (lane < rows) {
        rb_range rest = rb_row_span(&bins, first_row + lane);
        for (int feature = 0; feature < features; feature++) {
            tile[tile_offset(lane, feature)] =
                static_cast<uint8_t>(rb_next_bin(&bins, &rest, feature));
        }
    }
}

__device__ __forceinline__ int walk(rb_packed tree, unsigned nodes, const uint8_t *row) {
    unsigned place = 0;
    while (place < nodes) {
        // One load, where the compiler would make one for each field.
        const uint2 words = __ldg(reinterpret_cast<const uint2 *>(&tree.places[place]));
        rb_packed_node node;
        memcpy(&node, &words, sizeof node);
        const uint8_t bin = row[tile_offset(0, node.feature & (RB_HAS_SET - 1))];
        const bool is_left = node.feature & RB_HAS_SET ? rb_is_in_set(&tree.sets[place], bin)
                                                       : rb_is_in_span(node, bin);
        place = is_left ? node.next[0] : node.next[1];
    }
    return static_cast<int>(place - nodes);
}

__global__ void __launch_bounds__(MOST_THREADS) predict_packed(rb_prediction p) {
    extern __shared__ uint8_t tiles[];
    if (rb_fault_is_noted(p.fault)) {
        return;
    }
    const int lane = lane_id();
    uint8_t *tile = tiles + (threadIdx.x - lane) * tile_row_bytes(p.bins.features);
    const uint8_t *mine = tile + tile_offset(lane, 0);
    const unsigned nodes = static_cast<unsigned>(p.stack.nodes);
    for (int64_t first = grid_thread() - lane; first < p.bins.rows; first += grid_stride()) {
        fill_tile(p.bins, first, tile);
        __syncwarp();
        if (first + lane < p.bins.rows) {
            deliver(p, first + lane, [&](int64_t tree) {
                return walk(rb_packed_tree(p.packed, &p.stack, tree), nodes, mine);
            });
        }
        __syncwarp();
    }
}

int block_bytes(const rb_device *device) {
    return device->shared_bytes / BLOCKS_PER_MULTIPROCESSOR;
}

} // namespace

int64_t rb_most_tile_features(const rb_device *device) {
    return block_bytes(device) / LEAST_THREADS / 4 * 4;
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
    while (threads * row_bytes > block_bytes(call->device)) {
        threads /= 2;
    }
    const Grid grid = {rb_ceil_div(p->bins.rows, threads), threads,
                       static_cast<size_t>(threads * row_bytes)};
    return launch(call, predict_packed, grid, *p);
}
