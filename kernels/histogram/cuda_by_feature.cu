// Dense bins. A block takes a tile of features, and its table is [word][bin][feature]. With 8-bit
// ids a tile has 32, so each feature has a bank of shared memory to itself, and the lanes of a warp
// are always at 32 different ones: no two collide, however skewed the bins. Wider ids trade
// features for bins.
#include "kernels/histogram/histogram.h"

#include "kernels/histogram/cuda.cuh"

namespace {

constexpr int PLANE = 256 * WARP; // the table's cells
constexpr int QUAD = 4;           // a lane reads this many ids of a row at once
constexpr int LEAST_SHARE = 1024; // rows that are worth a block
constexpr int NODE_COST = 3072;   // rows that take as long as clearing and emptying the table

// The carries follow the first sum. Each later one is shifted by a few banks, to spare conflicts
// while the table is emptied.
constexpr int CARRIES = PLANE;
__host__ __device__ constexpr int plane_of(int sum) {
    return sum == 0 ? 0 : (sum + 1) * PLANE + sum * QUAD;
}

__host__ __device__ constexpr int table_words(int sums) {
    return (sums > 1 ? plane_of(sums - 1) : CARRIES) + PLANE;
}

// How a lane's four ids lie in a row: in one word, side by side, or wherever the wanted features
// do.
enum class Spacing { ALIGNED, ADJACENT, PICKED };

// Four ids of a row.
template <class IdType, Spacing SPACING> struct Quad {
    using Id = IdType;
    static constexpr int ID_BYTES = sizeof(Id), MOST_QUADS = WARP / QUAD / ID_BYTES; // in a tile
    static constexpr bool ALIGNED = SPACING == Spacing::ALIGNED,
                          PICKED = SPACING == Spacing::PICKED;
    uint32_t words[ID_BYTES];

    // Only the first `count` matter. `places` are for picked ids.
    __device__ void load(const Id *ids, const uint32_t (&places)[QUAD], int count) {
#pragma unroll
        for (int w = 0; w < ID_BYTES; w++) {
            words[w] = ALIGNED ? __ldg(reinterpret_cast<const uint32_t *>(ids) + w) : 0;
        }
#pragma unroll
        for (int i = 0; !ALIGNED && i < QUAD; i++) {
            words[i * ID_BYTES / 4] |= i < count ? uint32_t{__ldg(ids + (PICKED ? places[i] : i))}
                                                       << 8 * (i * ID_BYTES % 4)
                                                 : 0;
        }
    }

    // In bytes from a plane's start: the cell of the i-th id's bin in a column. With 8-bit ids
    // there are WARP columns, so a bin's size fits a byte and one dot product does it all.
    __device__ uint32_t cell_offset(int i, uint32_t column, int columns) const {
        constexpr uint32_t WORD = sizeof(uint32_t);
        const uint32_t pair = __byte_perm(words[0], words[ID_BYTES - 1], 0x10 + 0x22 * i);
        return ID_BYTES == 1 ? __dp4a(words[0], (WARP * WORD) << (8 * i), column * WORD)
                             : (pair * columns % PLANE + column) * WORD;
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
template <int CHANNELS, bool COUNTS, class Ids>
__device__ void add_quad(uint32_t *table, Tile tile, Ids ids, Quanta quanta, bool has_row) {
    uint32_t *cells[QUAD], carried[QUAD] = {};
#pragma unroll
    for (int turn = 0; turn < QUAD; turn++) {
        const int i = (turn + lane_id() / 8) % QUAD;
        const uint32_t column = (lane_id() * QUAD + i) & (tile.columns - 1);
        cells[turn] = reinterpret_cast<uint32_t *>(reinterpret_cast<char *>(table) +
                                                   ids.cell_offset(i, column, tile.columns));
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
            carried[turn] += add_wrapping(cells[turn] + plane_of(c), c, quanta[c]);
        }
        if (COUNTS) {
            atomicAdd(cells[turn] + plane_of(CHANNELS), has_row);
        }
    }
#pragma unroll
    for (int turn = 0; CHANNELS > 0 && turn < QUAD; turn++) {
        atomicAdd(cells[turn] + CARRIES, carried[turn]);
    }
}

// Each lane of a warp rounds the values of one row, and hands them to the lanes that read its ids.
template <int CHANNELS, bool COUNTS, class Ids>
__device__ void add_run(const rb_histogram &h, RowValues &values, Tile tile, int quads,
                        rb_node_run run, uint32_t *table) {
    const int first_feature = lane_id() % quads * QUAD;
    const int first_source = lane_id() / quads, sources_per_step = WARP / quads;
    uint32_t places[QUAD] = {};
    int id_count = Ids::PICKED ? 0 : tile.features - first_feature;
#pragma unroll
    for (int i = 0; Ids::PICKED && i < QUAD; i++) {
        const int turn = tile.turn_of(first_feature / QUAD, i);
        places[i] = __shfl_sync(ALL_LANES, tile.picked, turn);
        id_count += turn < tile.features;
    }
    // A quad past the row's end reads its start, into columns that nobody empties.
    const auto *first_id = static_cast<const typename Ids::Id *>(h.bins.values) +
                           (Ids::PICKED || id_count <= 0 ? 0 : tile.first + first_feature);
    const int length = static_cast<int>(run.end - run.begin);
    auto row_at = [&](int i) -> int32_t {
        return i < length ? rb_listed_row(&h, run.begin + i) : -1;
    };
    int32_t row = row_at(threadIdx.x);
    for (int done = threadIdx.x - lane_id(); done < length; done += ADDING_THREADS) {
        values.load(row);
        Ids ids[Ids::MOST_QUADS];
#pragma unroll
        for (int step = 0; step < Ids::MOST_QUADS && step < quads; step++) {
            const uint32_t source_row =
                __shfl_sync(ALL_LANES, max(row, 0), first_source + step * sources_per_step);
            ids[step].load(first_id + uint64_t{source_row} * static_cast<uint32_t>(h.bins.features),
                           places, id_count);
        }
        row = row_at(done + ADDING_THREADS + lane_id());
        const Quanta quanta = values.rounded();
#pragma unroll
        for (int step = 0; step < Ids::MOST_QUADS && step < quads; step++) {
            const int source = first_source + step * sources_per_step;
            add_quad<CHANNELS, COUNTS>(table, tile, ids[step], quanta.of_lane(source),
                                       done + source < length);
        }
    }
}

// Eight lanes take two sums of four bins: a balance between whole sectors of global memory, which
// want one feature, and conflicts in shared memory, which want many.
template <bool PICKED>
__device__ void empty_table(const rb_histogram &h, Pass pass, Tile tile, int64_t node,
                            const uint32_t *table) {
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
            const uint32_t *cell = table + bin * tile.columns + column;
            const uint32_t word = cell[plane_of(sum)];
            add_to_sum(sums + bin * h.width,
                       sum < pass.channels ? unwrapped(word, sum, cell[CARRIES]) : word);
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
template <int CHANNELS, bool COUNTS, class Ids>
__global__ void __launch_bounds__(ADDING_THREADS)
    add_by_feature(const __grid_constant__ rb_histogram h, int first_channel, int passes,
                   int columns) {
    extern __shared__ uint4 memory[];
    uint32_t *table = &memory->x;
    await_turn();
    const Pass pass = {first_channel + static_cast<int>(blockIdx.x % passes) * CHANNELS, CHANNELS,
                       COUNTS};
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
    for (rb_range left = share_of(h.list, share, shares, NODE_COST); left.begin < left.end;) {
        rb_node_run run =
            rb_node_run_from(&h.list, left.begin, rb_min(left.end, left.begin + MOST_RUN_ROWS));
        left.begin = run.end;
        run = rb_shifted(&h.list, run);
        __syncthreads();
        for (int i = threadIdx.x; i < table_words(CHANNELS + COUNTS) / 4; i += ADDING_THREADS) {
            memory[i] = {};
        }
        __syncthreads();
        // The commonest tile gets its own copy of the loop, which has no branch between steps.
        if (Ids::ALIGNED && tile.quads == Ids::MOST_QUADS) {
            add_run<CHANNELS, COUNTS, Ids>(h, values, tile, Ids::MOST_QUADS, run, table);
        } else {
            add_run<CHANNELS, COUNTS, Ids>(h, values, tile, tile.quads, run, table);
        }
        __syncthreads();
        empty_table<Ids::PICKED>(h, pass, tile, run.node, table);
    }
}

template <class Ids> auto kernel_for(Pass pass) {
    decltype(&add_by_feature<0, true, Ids>) kernels[][2] = {
        {nullptr, add_by_feature<0, true, Ids>},
        {add_by_feature<1, false, Ids>, add_by_feature<1, true, Ids>},
        {add_by_feature<2, false, Ids>, add_by_feature<2, true, Ids>}};
    return kernels[pass.channels][pass.counts];
}

auto kernel_for(const rb_row_wise &bins, Pass pass) {
    bool aligned = (reinterpret_cast<uintptr_t>(bins.values) | bins.features) % QUAD == 0;
    return bins.value_bytes == 2 ? kernel_for<Quad<uint16_t, Spacing::ADJACENT>>(pass)
           : aligned             ? kernel_for<Quad<uint8_t, Spacing::ALIGNED>>(pass)
                                 : kernel_for<Quad<uint8_t, Spacing::ADJACENT>>(pass);
}

auto picking_kernel_for(const rb_row_wise &bins, Pass pass) {
    return bins.value_bytes == 2 ? kernel_for<Quad<uint16_t, Spacing::PICKED>>(pass)
                                 : kernel_for<Quad<uint8_t, Spacing::PICKED>>(pass);
}

int table_bytes(int sums) { return table_words(sums) * sizeof(uint32_t); }

rowbin_status add_dense(rb_call *call, const rb_histogram &h, int columns) {
    const int64_t tiles = rb_ceil_div(h.bins.features, columns);
    int most_sums = MOST_PASS_SUMS;
    while (most_sums > 1 && table_bytes(most_sums) > call->device->shared_bytes) {
        most_sums--;
    }
    return for_each_pass(h, most_sums, h.channels, [&](Pass pass, int passes) {
        const Grid grid = {count_blocks(call, h, tiles * passes, LEAST_SHARE), ADDING_THREADS,
                           static_cast<size_t>(table_bytes(pass.sums()))};
        auto add_with = [&](auto kernel) {
            return launch(call, kernel, early(grid), h, pass.first, passes, columns);
        };
        const rowbin_status status = add_with(kernel_for(h.bins, pass));
        return status == ROWBIN_OK && h.features.data ? add_with(picking_kernel_for(h.bins, pass))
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
