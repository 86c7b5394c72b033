// Dense 8-bit bins. A block takes 32 features, and its table is [word][bin][feature], so each
// feature has a bank of shared memory to itself. The lanes of a warp are always at 32 different
// features, which means that no two collide, however skewed the bins.
#include "kernels/backend/histogram.h"

#include "kernels/cuda/histogram.cuh"

namespace {

constexpr int BINS = 256, COLUMNS = WARP, PLANE = BINS * COLUMNS;
constexpr int QUAD = 4, MOST_QUADS = COLUMNS / QUAD; // a lane reads four bin ids at once

// One word sums the quanta and may wrap; the other sums their upper halves, which says how often it
// did. Neither add waits for a result, but the table must be emptied this often.
constexpr int MOST_ROWS = 1 << 16;

__device__ int64_t joined(uint32_t wrapped, uint32_t upper) {
    return int64_t{static_cast<int32_t>(upper)} * 65536 + (wrapped - (upper << 16));
}

// Each channel is shifted by a few banks, to spare conflicts while the table is emptied.
__host__ __device__ constexpr int plane_at(int word) { return word * PLANE + word / 2 * QUAD; }

// A block's features. If there are few, a warp takes more rows at once and repeats the columns.
struct Tile {
    int64_t first;
    int features, quads; // a power of two

    __device__ Tile(const rb_row_wise &bins, int64_t tile)
        : first(tile * COLUMNS), features(rb_min(bins.features - first, COLUMNS)), quads(1) {
        while (quads * QUAD < features) {
            quads *= 2;
        }
    }
};

// The first `count` ids, then zeros.
template <bool ALIGNED> __device__ uint32_t load_quad(const uint8_t *ids, int count) {
    if (ALIGNED) {
        return count > 0 ? __ldg(reinterpret_cast<const uint32_t *>(ids)) : 0;
    }
    uint32_t quad = 0;
#pragma unroll
    for (int i = 0; i < QUAD; i++) {
        quad |= i < count ? __ldg(ids + i) << 8 * i : 0;
    }
    return quad;
}

// Lanes that are eight apart have the same four columns, and take them in different turns.
template <int WORDS>
__device__ void add_quad(uint32_t *table, uint32_t quad, const uint32_t (&addends)[WORDS]) {
#pragma unroll
    for (int turn = 0; turn < QUAD; turn++) {
        int i = (turn + lane_id() / MOST_QUADS) % QUAD;
        uint32_t bin = __byte_perm(quad, 0, 0x4440 + i);
        uint32_t *cell = table + bin * COLUMNS + (lane_id() % MOST_QUADS * QUAD + i);
#pragma unroll
        for (int word = 0; word < WORDS; word++) {
            atomicAdd(cell + plane_at(word), addends[word]);
        }
    }
}

// Each lane of a warp rounds the values of one row, and hands them to the lanes that read its bins.
template <int WORDS, bool ALIGNED>
__device__ void add_run(const rb_histogram &h, RowValues &values, Tile tile, rb_run run,
                        uint32_t *table) {
    const int first_feature = lane_id() % tile.quads * QUAD;
    const int first_source = lane_id() / tile.quads, sources_per_step = WARP / tile.quads;
    const uint8_t *ids = static_cast<const uint8_t *>(h.bins.values) + tile.first + first_feature;
    const int length = static_cast<int>(run.end - run.begin);
    for (int done = threadIdx.x - lane_id(); done < length; done += ADDING_THREADS) {
        int32_t row =
            done + lane_id() < length ? rb_listed_row(&h, run.begin + done + lane_id()) : -1;
        values.load(row);
        uint32_t quads[MOST_QUADS];
#pragma unroll
        for (int step = 0; step < MOST_QUADS; step++) {
            uint32_t source_row =
                __shfl_sync(ALL_LANES, max(row, 0), first_source + step * sources_per_step);
            quads[step] = load_quad<ALIGNED>(ids + uint64_t{source_row} *
                                                       static_cast<uint32_t>(h.bins.features),
                                             step < tile.quads ? tile.features - first_feature : 0);
        }
        const int32_t quanta[] = {values.quanta(0), values.quanta(1)};
#pragma unroll
        for (int step = 0; step < MOST_QUADS; step++) {
            if (step == tile.quads) {
                break;
            }
            int source = first_source + step * sources_per_step;
            uint32_t addends[WORDS];
            addends[WORDS - 1] = done + source < length; // the count, if WORDS is odd
#pragma unroll
            for (int c = 0; c < WORDS / 2; c++) {
                int32_t whole = __shfl_sync(ALL_LANES, quanta[c], source);
                addends[2 * c] = whole;
                addends[2 * c + 1] = whole >> 16;
            }
            add_quad(table, quads[step], addends);
        }
    }
}

// Eight lanes take two sums of four bins: a balance between whole sectors of global memory, which
// want one feature, and conflicts in shared memory, which want many.
__device__ void empty_table(const rb_histogram &h, Pass pass, Tile tile, int64_t node,
                            uint32_t *table) {
    const int column = threadIdx.x / 8 % COLUMNS, feature = column % (tile.quads * QUAD);
    if (feature >= tile.features) {
        return;
    }
    const rb_span slots = rb_feature_slots(&h.bins, tile.first + feature);
    const int bins = static_cast<int>(rb_min(slots.end - slots.begin, BINS));
    for (int sum = threadIdx.x % 2; sum < pass.sums(); sum += 2) {
        rb_sum *sums = rb_node_sums(&h, node) + slots.begin * h.width + pass.place(h, sum);
        for (int bin = threadIdx.x / 2 % 4 + threadIdx.x / 256 * 4; bin < bins; bin += 16) {
            uint32_t *word = table + plane_at(2 * sum) + bin * COLUMNS + column;
            uint32_t low = take_word(word);
            add_to_sum(sums + bin * h.width,
                       sum < pass.channels ? joined(low, take_word(word + PLANE)) : low);
        }
    }
}

// Neighbouring blocks take the tiles of one share, so that they read each row at about one time.
template <int WORDS, bool ALIGNED>
__global__ void __launch_bounds__(ADDING_THREADS)
    add_by_feature(const __grid_constant__ rb_histogram h, int first_channel, Shares shares,
                   int tiles) {
    extern __shared__ uint32_t table[];
    const Pass pass = {first_channel, WORDS / 2, WORDS % 2 == 1};
    const Tile tile(h.bins, blockIdx.x % tiles);
    RowValues values(h, pass);
    clear_words(table, plane_at(WORDS - 1) + PLANE);
    for (rb_span left = shares.positions(h, blockIdx.x / tiles); left.begin < left.end;) {
        rb_run run = rb_run_from(&h.list, left.begin, rb_min(left.end, left.begin + MOST_ROWS));
        __syncthreads();
        add_run<WORDS, ALIGNED>(h, values, tile, run, table);
        __syncthreads();
        empty_table(h, pass, tile, run.node, table);
        left.begin = run.end;
    }
}

template <bool ALIGNED> auto kernel_for(int words) {
    decltype(&add_by_feature<1, ALIGNED>) kernels[] = {
        add_by_feature<1, ALIGNED>, add_by_feature<2, ALIGNED>, add_by_feature<3, ALIGNED>,
        add_by_feature<4, ALIGNED>, add_by_feature<5, ALIGNED>};
    return kernels[words - 1];
}

size_t table_bytes(int words) { return (plane_at(words - 1) + PLANE) * sizeof(uint32_t); }

} // namespace

rowbin_status rb_add_by_feature(rb_call *call, const rb_histogram &h) {
    constexpr int NODE_COST = 1024;
    const int tiles = static_cast<int>(rb_ceil_div(h.bins.features, COLUMNS));
    const Shares shares = share_out(call, h, tiles, NODE_COST);
    const bool aligned = (reinterpret_cast<uintptr_t>(h.bins.values) | h.bins.features) % QUAD == 0;
    int most_words = 2 * PASS_CHANNELS + 1;
    while (most_words > 2 &&
           table_bytes(most_words) > static_cast<size_t>(call->device->shared_bytes)) {
        most_words--;
    }
    return for_each_pass(h, most_words, [&](Pass pass) {
        int words = pass.words();
        return launch(call, aligned ? kernel_for<true>(words) : kernel_for<false>(words),
                      {shares.count * tiles, ADDING_THREADS, table_bytes(words)}, h, pass.first,
                      shares, tiles);
    });
}

size_t rb_adding_workspace_bytes(const rb_device *device, const rb_histogram *h) { return 0; }

rowbin_status rb_add_rows(rb_call *call, const rb_histogram *h, void *workspace) {
    bool has_byte_ids = !h->bins.row_ptr && h->bins.value_bytes == 1 && h->bins.features > 0;
    return has_byte_ids ? rb_add_by_feature(call, *h) : rb_add_by_slot(call, *h);
}
