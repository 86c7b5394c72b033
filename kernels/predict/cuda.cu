// A thread takes one row through all the trees.
#include "kernels/predict/predict.h"

#include <cuda_pipeline.h>

#include "kernels/device/launch.cuh"

namespace {

constexpr int MOST_THREADS = 1024, LEAST_THREADS = 64;

// Each step down waits for two loads, so a row goes down this many trees side by side.
constexpr int TREES_AT_ONCE = 4;

using Places = unsigned[TREES_AT_ONCE];
using Tops = const uint2 *[TREES_AT_ONCE];

// Every `step`th tree from `first`. Past the end of the stack, the first stands in.
struct Group {
    int64_t first, step, end;

    __device__ bool has(int i) const { return first + i * step < end; }
    __device__ int64_t tree(int i) const { return has(i) ? first + i * step : first; }
    __device__ Group next() const { return {first + TREES_AT_ONCE * step, step, end}; }
};

// A walker takes a row from the tops of a group's trees to its leaves. Each kind adds `descend`.
struct Walker {
    const rb_prediction &p;

    __device__ void expect(Group group) {}
    __device__ double value(Group group, int i, int32_t leaf) const {
        return RB_OF_TREE(double, p.value, group.tree(i), leaf, 0);
    }
};

// Calls use(group, i, leaf) for the trees of this group and the later ones, in order.
template <class Kind, class Use>
__device__ __forceinline__ void for_each_leaf(Kind &walker, Group group, bool has_row, Use use) {
    for (walker.expect(group); group.has(0); group = group.next()) {
        Places places = {};
        walker.descend(group, places);
#pragma unroll
        for (int i = 0; i < TREES_AT_ONCE; i++) {
            if (has_row && group.has(i)) {
                use(group, i, static_cast<int32_t>(places[i] - walker.p.stack.nodes));
            }
        }
    }
}

// A thread past the last row only keeps its block company.
template <class Kind> __device__ __forceinline__ void deliver(Kind walker, int64_t row) {
    const rb_prediction &p = walker.p;
    const bool has_row = row < p.bins.rows;
    const Group all = {0, 1, p.stack.trees};
    if (p.wants_leaves) {
        for_each_leaf(walker, all, has_row, [&](Group group, int i, int32_t leaf) {
            RB_AT(int32_t, p.out, row, group.tree(i)) = leaf;
        });
    } else if (p.outputs == 1) {
        for (int64_t column = 0; column < p.classes; column++) {
            double sum = has_row && p.adds ? RB_AT(double, p.out, row, column) : 0;
            for_each_leaf(
                walker, {column, p.classes, p.stack.trees}, has_row,
                [&](Group group, int i, int32_t leaf) { sum += walker.value(group, i, leaf); });
            if (has_row) {
                RB_AT(double, p.out, row, column) = sum;
            }
        }
    } else {
        for (int64_t k = 0; k < p.outputs && has_row && !p.adds; k++) {
            RB_AT(double, p.out, row, k) = 0;
        }
        for_each_leaf(walker, all, has_row, [&](Group group, int i, int32_t leaf) {
            for (int64_t k = 0; k < p.outputs; k++) {
                RB_AT(double, p.out, row, k) += RB_OF_TREE(double, p.value, group.tree(i), leaf, k);
            }
        });
    }
}

struct UnpackedWalker : Walker {
    int64_t row;

    __device__ void descend(Group group, Places &places) const {
        for (int i = 0; i < TREES_AT_ONCE && group.has(i); i++) {
            while (places[i] < p.stack.nodes) {
                places[i] = rb_step_down(&p.stack, &p.bins, group.tree(i), places[i], row);
            }
        }
    }
};

__global__ void predict_unpacked(const __grid_constant__ rb_prediction p) {
    if (rb_fault_is_noted(p.fault)) {
        return;
    }
    for (int64_t row = grid_thread(); row < p.bins.rows; row += grid_stride()) {
        deliver(UnpackedWalker{{p}, row}, row);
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

// Each node names its feature by where that lies in a tile. One that has a set keeps its own place
// where its span would be.
__global__ void pack_trees(rb_prediction p) {
    const int64_t places = rb_place_count(&p.stack);
    for (int64_t i = grid_thread(); i < p.stack.trees * places; i += grid_stride()) {
        rb_pack_place(&p.stack, &p.bins, p.packed, i / places, i % places);
        rb_packed_node &node = p.packed.places[i];
        node.feature = (node.feature & RB_HAS_SET) | tile_offset(0, node.feature & ~RB_HAS_SET);
        if (node.feature & RB_HAS_SET) {
            node.low = i % places % 256;
            node.span = i % places / 256;
        }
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

__device__ const uint2 *packed_top(const rb_prediction &p, int64_t tree) {
    return reinterpret_cast<const uint2 *>(rb_packed_tree(p.packed, &p.stack, tree).places);
}

__device__ unsigned child_of(uint2 node, bool is_left) {
    return __byte_perm(node.x, 0, is_left ? 0x4410 : 0x4432);
}

// A leaf leads to itself, so all take steps until the last has arrived. A node is read as two
// words, where the compiler would make a load for each field.
__device__ __forceinline__ void descend_packed(const rb_prediction &p, const uint8_t *row,
                                               Group group, const Tops &tops, Places &places) {
    for (unsigned first_place = 0; first_place < static_cast<unsigned>(p.stack.nodes);) {
        uint2 nodes[TREES_AT_ONCE]; // `next`, and then `feature`, `low` and `span`
        unsigned bins[TREES_AT_ONCE], any = 0;
#pragma unroll
        for (int i = 0; i < TREES_AT_ONCE; i++) {
            nodes[i] = tops[i][places[i]];
            any |= nodes[i].y;
        }
#pragma unroll
        for (int i = 0; i < TREES_AT_ONCE; i++) {
            bins[i] = row[nodes[i].y & (RB_HAS_SET - 1)];
            const bool is_in_span = (bins[i] - (nodes[i].y >> 16)) << 24 <= nodes[i].y;
            places[i] = child_of(nodes[i], is_in_span);
        }
        if (any & RB_HAS_SET) {
#pragma unroll
            for (int i = 0; i < TREES_AT_ONCE; i++) {
                if (nodes[i].y & RB_HAS_SET) {
                    const rb_byte_set *sets =
                        rb_packed_tree(p.packed, &p.stack, group.tree(i)).sets;
                    places[i] =
                        child_of(nodes[i], rb_is_in_set(sets + nodes[i].y / 65536, bins[i]));
                }
            }
        }
        first_place = UINT_MAX;
#pragma unroll
        for (unsigned place : places) {
            first_place = min(first_place, place);
        }
    }
}

// For trees that are too large to stage.
struct PackedWalker : Walker {
    const uint8_t *row;

    __device__ void descend(Group group, Places &places) const {
        Tops tops;
#pragma unroll
        for (int i = 0; i < TREES_AT_ONCE; i++) {
            tops[i] = packed_top(p, group.tree(i));
        }
        descend_packed(p, row, group, tops, places);
    }
};

// Lanes at different nodes would each cost a line of the cache, so the block holds a group in
// shared memory while the next one arrives. Room of a fixed size spares each step a multiplication.
constexpr int STAGED_LEAVES = MOST_THREADS / TREES_AT_ONCE;

struct StagedTree {
    uint2 places[2 * STAGED_LEAVES];
    double values[STAGED_LEAVES];
};
using Stage = StagedTree[2][TREES_AT_ONCE];

struct StagedWalker : Walker {
    const uint8_t *row;
    Stage &stage;
    int half = 0; // that has the current group

    // Each quarter of the block brings a tree.
    __device__ void expect(Group group) {
        const int threads = blockDim.x / TREES_AT_ONCE, i = threadIdx.x / threads;
        const int leaf = threadIdx.x % threads, nodes = static_cast<int>(p.stack.nodes);
        const uint2 *from = packed_top(p, group.tree(i));
        StagedTree &to = stage[!half][i];
        if (group.has(0) && leaf <= nodes) {
            __pipeline_memcpy_async(to.places + nodes + leaf, from + nodes + leaf, sizeof(uint2));
            if (leaf < nodes) {
                __pipeline_memcpy_async(to.places + leaf, from + leaf, sizeof(uint2));
            }
            if (!p.wants_leaves && p.outputs == 1) {
                __pipeline_memcpy_async(to.values + leaf,
                                        &RB_OF_TREE(double, p.value, group.tree(i), leaf, 0),
                                        sizeof(double));
            }
        }
        __pipeline_commit();
    }

    __device__ void descend(Group group, Places &places) {
        __pipeline_wait_prior(0);
        __syncthreads();
        half = !half;
        expect(group.next());
        Tops tops;
#pragma unroll
        for (int i = 0; i < TREES_AT_ONCE; i++) {
            tops[i] = stage[half][i].places;
        }
        descend_packed(p, row, group, tops, places);
    }

    __device__ double value(Group group, int i, int32_t leaf) const {
        return stage[half][i].values[leaf];
    }
};

template <bool STAGED>
__global__ void __launch_bounds__(MOST_THREADS)
    predict_packed(const __grid_constant__ rb_prediction p) {
    extern __shared__ uint2 memory[];
    if (rb_fault_is_noted(p.fault)) {
        return;
    }
    uint8_t *tile = reinterpret_cast<uint8_t *>(memory) + (STAGED ? sizeof(Stage) : 0) +
                    (threadIdx.x - lane_id()) * tile_row_bytes(p.bins.features);
    fill_tile(p.bins, grid_thread() - lane_id(), tile);
    __syncwarp();
    const uint8_t *row = tile + tile_offset(lane_id(), 0);
    if constexpr (STAGED) {
        deliver(StagedWalker{{p}, row, *reinterpret_cast<Stage *>(memory)}, grid_thread());
    } else {
        deliver(PackedWalker{{p}, row}, grid_thread());
    }
}

// The rest is for the trees.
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
    // Large blocks, since warps that start together share the cost of fetching trees.
    const int row_bytes = tile_row_bytes(p->bins.features);
    int threads = MOST_THREADS;
    while (threads * row_bytes > block_bytes(call->device) ||
           (threads > LEAST_THREADS && p->bins.rows < threads * call->device->multiprocessors)) {
        threads /= 2;
    }
    const int64_t with_stage = threads * row_bytes + sizeof(Stage);
    const bool is_staged =
        with_stage <= call->device->shared_bytes && p->stack.nodes < threads / TREES_AT_ONCE;
    const Grid grid = {rb_ceil_div(p->bins.rows, threads), threads,
                       static_cast<size_t>(is_staged ? with_stage : threads * row_bytes)};
    return launch(call, is_staged ? predict_packed<true> : predict_packed<false>, grid, *p);
}
