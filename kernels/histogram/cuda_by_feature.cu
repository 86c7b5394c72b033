// Dense bins. A block takes a tile of features, and its table is [word][bin][feature]. With 8-bit
// ids a tile has 32, so each feature has a bank of shared memory to itself, and the lanes of a warp
// are always at 32 different ones: no two collide, however skewed the bins. Wider ids trade
// features for bins.
#include "kernels/histogram/histogram.h"

#include "kernels/histogram/cuda.cuh"

namespace {

constexpr int PLANE = 256 * WARP; // the table's cells
constexpr int QUAD = 4;           // a lane reads this many ids of a row at once
constexpr int NODE_COST = 1024;   // rows that take as long as emptying the table

// One word sums the quanta and may wrap; the other sums their upper halves, which says how often it
// did. That is more adds than carrying would take, but none of them waits for a result.
__device__ int64_t joined(uint32_t wrapped, uint32_t upper) {
    return int64_t{static_cast<int32_t>(upper)} * 65536 + (wrapped - (upper << 16));
}

// Each channel is shifted by a few banks, to spare conflicts while the table is emptied.
__host__ __device__ constexpr int plane_at(int word) { return word * PLANE + word / 2 * QUAD; }

// How a lane's four ids lie in a row: in one word, side by side, or wherever the wanted features
// do.
enum class Spacing { ALIGNED, ADJACENT, PICKED };

// Four ids of a row, of which the first `count` are read and the others are zero.
template <class Id, Spacing SPACING> struct Quad {
    static constexpr int ID_BYTES = sizeof(Id);
    static constexpr bool ALIGNED = SPACING == Spacing::ALIGNED,
                          PICKED = SPACING == Spacing::PICKED;
    uint32_t words[ID_BYTES];

    // `places` count from `first`, and are for picked ids.
    __device__ void load(const void *values, int64_t first, const uint32_t (&places)[QUAD],
                         int count) {
        const Id *ids = static_cast<const Id *>(values) + first;
#pragma unroll
        for (int w = 0; w < ID_BYTES; w++) {
            words[w] =
                ALIGNED && count > 0 ? __ldg(reinterpret_cast<const uint32_t *>(ids) + w) : 0;
        }
#pragma unroll
        for (int i = 0; !ALIGNED && i < QUAD; i++) {
            words[i * ID_BYTES / 4] |= i < count ? uint32_t{__ldg(ids + (PICKED ? places[i] : i))}
                                                       << 8 * (i * ID_BYTES % 4)
                                                 : 0;
        }
    }

    // With anything above the id's own bits if it has 16.
    __device__ uint32_t operator[](int i) const {
        return ID_BYTES == 1 ? __byte_perm(words[0], 0, 0x4440 + i)
                             : __byte_perm(words[0], words[ID_BYTES - 1], 0x10 + 0x22 * i);
    }
};

// A block's features. If they are few, a warp takes more rows at once and repeats the columns.
struct Tile {
    int64_t first;
    int columns, features, quads; // `columns` and `quads` are powers of two
    uint32_t picked = 0;          // if they are picked, lane i holds the tile's i-th feature

    // Out of `count` features.
    __device__ Tile(int64_t count, int64_t tile, int columns)
        : first(tile * columns), columns(columns), features(rb_min(count - first, columns)),
          quads(1) {
        while (quads * QUAD < features) {
            quads *= 2;
        }
    }

    // Makes `first` count among the wanted features. Each warp looks for itself.
    __device__ void pick(const rb_histogram &h) {
        int64_t seen = 0;
        for (int64_t start = 0; start < h.bins.features && seen < first + features; start += WARP) {
            const int64_t feature = start + lane_id(), to_pass = first + lane_id() - seen;
            const unsigned wanted =
                __ballot_sync(ALL_LANES, feature < h.bins.features && rb_is_wanted(&h, feature));
            if (to_pass >= 0 && to_pass < __popc(wanted)) {
                picked =
                    static_cast<uint32_t>(start) + __fns(wanted, 0, static_cast<int>(to_pass) + 1);
            }
            seen += __popc(wanted);
        }
    }

    // Which picked feature is the i-th id of a quad. Those that are loaded together are neighbours.
    __device__ int turn_of(int quad, int i) const { return i * quads + quad; }
};

// Lanes that are eight apart have the same four columns, and take them in different turns.
template <int WORDS, class Ids>
__device__ void add_quad(uint32_t *table, Tile tile, Ids ids, Quanta quanta, bool has_row) {
#pragma unroll
    for (int turn = 0; turn < QUAD; turn++) {
        int i = (turn + lane_id() / 8) % QUAD;
        uint32_t bin_start = ids[i] * tile.columns % PLANE;
        uint32_t *cell = table + bin_start + ((lane_id() * QUAD + i) & (tile.columns - 1));
#pragma unroll
        for (int c = 0; c < WORDS / 2; c++) {
            atomicAdd(cell + plane_at(2 * c), quanta[c]);
            atomicAdd(cell + plane_at(2 * c + 1), quanta[c] >> 16);
        }
        if (WORDS % 2 == 1) {
            atomicAdd(cell + plane_at(WORDS - 1), has_row);
        }
    }
}

// Each lane of a warp rounds the values of one row, and hands them to the lanes that read its ids.
template <int WORDS, class Ids>
__device__ void add_run(const rb_histogram &h, RowValues &values, Tile tile, rb_node_run run,
                        uint32_t *table) {
    constexpr int MOST_STEPS = WARP / QUAD / Ids::ID_BYTES;
    const int first_feature = lane_id() % tile.quads * QUAD;
    const int first_source = lane_id() / tile.quads, sources_per_step = WARP / tile.quads;
    uint32_t places[QUAD] = {};
    int id_count = Ids::PICKED ? 0 : tile.features - first_feature;
#pragma unroll
    for (int i = 0; Ids::PICKED && i < QUAD; i++) {
        const int turn = tile.turn_of(first_feature / QUAD, i);
        places[i] = __shfl_sync(ALL_LANES, tile.picked, turn);
        id_count += turn < tile.features;
    }
    const int length = static_cast<int>(run.end - run.begin);
    auto row_at = [&](int i) -> int32_t {
        return i < length ? rb_listed_row(&h, run.begin + i) : -1;
    };
    int32_t row = row_at(threadIdx.x);
    for (int done = threadIdx.x - lane_id(); done < length; done += ADDING_THREADS) {
        values.load(row);
        Ids ids[MOST_STEPS];
#pragma unroll
        for (int step = 0; step < MOST_STEPS; step++) {
            uint32_t source_row =
                __shfl_sync(ALL_LANES, max(row, 0), first_source + step * sources_per_step);
            int64_t row_start = uint64_t{source_row} * static_cast<uint32_t>(h.bins.features);
            ids[step].load(h.bins.values,
                           row_start + (Ids::PICKED ? 0 : tile.first + first_feature), places,
                           step < tile.quads ? id_count : 0);
        }
        row = row_at(done + ADDING_THREADS + lane_id());
        const Quanta quanta = values.rounded();
#pragma unroll
        for (int step = 0; step < MOST_STEPS && step < tile.quads; step++) {
            int source = first_source + step * sources_per_step;
            add_quad<WORDS>(table, tile, ids[step], quanta.of_lane(source), done + source < length);
        }
    }
}

__device__ uint32_t take_word(uint32_t *word) {
    uint32_t value = *word;
    *word = 0;
    return value;
}

// Eight lanes take two sums of four bins: a balance between whole sectors of global memory, which
// want one feature, and conflicts in shared memory, which want many.
template <bool PICKED>
__device__ void empty_table(const rb_histogram &h, Pass pass, Tile tile, int64_t node,
                            uint32_t *table) {
    const int team = threadIdx.x / 8, column = team % tile.columns;
    const int id = column % (tile.quads * QUAD);
    const int turn = PICKED ? tile.turn_of(id / QUAD, id % QUAD) : id;
    const int64_t feature = PICKED ? __shfl_sync(ALL_LANES, tile.picked, turn) : tile.first + turn;
    if (turn >= tile.features || !rb_is_wanted(&h, feature)) {
        return;
    }
    const rb_range slots = rb_feature_slots(&h.bins, feature);
    const int bins = static_cast<int>(rb_min(slots.end - slots.begin, PLANE / tile.columns));
    const int first_bin = team / tile.columns * 4 + threadIdx.x / 2 % 4;
    for (int sum = threadIdx.x % 2; sum < pass.sums(); sum += 2) {
        rb_sum *sums = rb_node_sums(&h, node) + slots.begin * h.width + pass.place(h, sum);
        for (int bin = first_bin; bin < bins; bin += ADDING_THREADS / 2 / tile.columns) {
            uint32_t *word = table + plane_at(2 * sum) + bin * tile.columns + column;
            uint32_t low = take_word(word);
            add_to_sum(sums + bin * h.width,
                       sum < pass.channels ? joined(low, take_word(word + PLANE)) : low);
        }
    }
}

// The same in all threads of a block, even if the mask is being rewritten.
__device__ int64_t count_wanted(const rb_histogram &h) {
    int64_t count = 0;
    for (int64_t start = 0; start < h.bins.features; start += ADDING_THREADS) {
        const int64_t feature = start + threadIdx.x;
        count += __syncthreads_count(feature < h.bins.features && rb_is_wanted(&h, feature));
    }
    return count;
}

// Neighbouring blocks take the passes and tiles of one share of the list, so that they read each
// row at about one time. Only the device can read a mask, so with one the kernels that pick and
// that do not are both launched, and one ends at once.
template <int WORDS, class Ids>
__global__ void __launch_bounds__(ADDING_THREADS)
    add_by_feature(const __grid_constant__ rb_histogram h, int first_channel, int passes,
                   int columns) {
    extern __shared__ uint32_t table[];
    await_turn();
    const Pass pass = {first_channel + static_cast<int>(blockIdx.x % passes) * (WORDS / 2),
                       WORDS / 2, WORDS % 2 == 1};
    const int64_t wanted = h.features.data ? count_wanted(h) : h.bins.features;
    if (rb_is_worth_picking(&h, wanted) != Ids::PICKED) {
        return;
    }
    const int64_t features = Ids::PICKED ? wanted : h.bins.features;
    columns = Ids::ID_BYTES == 1 ? WARP : columns;
    const uint32_t tiles = rb_max(rb_ceil_div(features, columns), 1); // even none checks the values
    const uint32_t share = blockIdx.x / passes / tiles, shares = gridDim.x / passes / tiles;
    if (share >= shares) {
        return;
    }
    Tile tile(features, blockIdx.x / passes % tiles, columns);
    if (Ids::PICKED) {
        tile.pick(h);
    }
    RowValues values(h, pass);
    for (int i = threadIdx.x; i < plane_at(WORDS - 1) + PLANE; i += ADDING_THREADS) {
        table[i] = 0;
    }
    for (rb_range left = share_of(h.list, share, shares, NODE_COST); left.begin < left.end;) {
        rb_node_run run =
            rb_node_run_from(&h.list, left.begin, rb_min(left.end, left.begin + MOST_RUN_ROWS));
        __syncthreads();
        add_run<WORDS, Ids>(h, values, tile, rb_shifted(&h.list, run), table);
        __syncthreads();
        empty_table<Ids::PICKED>(h, pass, tile, run.node, table);
        left.begin = run.end;
    }
}

template <class Ids> auto kernel_for(int words) {
    decltype(&add_by_feature<1, Ids>) kernels[] = {add_by_feature<1, Ids>, add_by_feature<2, Ids>,
                                                   add_by_feature<3, Ids>, add_by_feature<4, Ids>,
                                                   add_by_feature<5, Ids>};
    return kernels[words - 1];
}

auto kernel_for(const rb_row_wise &bins, int words) {
    bool aligned = (reinterpret_cast<uintptr_t>(bins.values) | bins.features) % QUAD == 0;
    return bins.value_bytes == 2 ? kernel_for<Quad<uint16_t, Spacing::ADJACENT>>(words)
           : aligned             ? kernel_for<Quad<uint8_t, Spacing::ALIGNED>>(words)
                                 : kernel_for<Quad<uint8_t, Spacing::ADJACENT>>(words);
}

auto picking_kernel_for(const rb_row_wise &bins, int words) {
    return bins.value_bytes == 2 ? kernel_for<Quad<uint16_t, Spacing::PICKED>>(words)
                                 : kernel_for<Quad<uint8_t, Spacing::PICKED>>(words);
}

int table_bytes(int words) { return (plane_at(words - 1) + PLANE) * sizeof(uint32_t); }

rowbin_status add_dense(rb_call *call, const rb_histogram &h, int columns) {
    const int64_t tiles = rb_ceil_div(h.bins.features, columns);
    int most_words = MOST_PASS_WORDS;
    while (most_words > 2 && table_bytes(most_words) > call->device->shared_bytes) {
        most_words--;
    }
    return for_each_pass(h, most_words, h.channels, [&](Pass pass, int passes) {
        const Grid grid = {count_blocks(call, h, tiles * passes, NODE_COST), ADDING_THREADS,
                           static_cast<size_t>(table_bytes(pass.words()))};
        auto add_with = [&](auto kernel) {
            return launch(call, kernel, early(grid), h, pass.first, passes, columns);
        };
        const rowbin_status status = add_with(kernel_for(h.bins, pass.words()));
        return status == ROWBIN_OK && h.features.data
                   ? add_with(picking_kernel_for(h.bins, pass.words()))
                   : status;
    });
}

} // namespace

size_t rb_adding_workspace_bytes(const rb_device *device, const rb_histogram *h) { return 0; }

rowbin_status rb_add_rows(rb_call *call, const rb_histogram *h, void *workspace) {
    int columns = WARP / h->bins.value_bytes;
    while (h->bins.value_bytes > 1 && columns * h->bins.max_bins > PLANE) {
        columns /= 2;
    }
    if (h->bins.row_ptr || columns < QUAD) {
        return rb_add_by_slot(call, *h);
    }
    return h->bins.features > 0 ? add_dense(call, *h, columns) : ROWBIN_OK;
}
