// Sparse bins, and dense ones with thousands a feature. A warp cuts its rows into chunks of a few
// entries and lays them end to end, a lane to a chunk, so few lanes idle whatever the rows'
// lengths. If the slots fit in shared memory, each has a line of the table. If not, a line goes to
// the first slot that asks for it, which hot slots are the likeliest to do, and the rest go to
// global memory.
#include "kernels/device/warp.cuh"
#include "kernels/histogram/cuda.cuh"

namespace {

constexpr uint32_t NO_SLOT = 0xffffffff;
constexpr int LONG_ROW = 2048; // more entries than this are shared out among the block's warps
constexpr int CHUNK = 4;       // entries: enough to repay finding their row

struct Chunk {
    uint32_t slots[CHUNK]; // unchecked; NO_SLOT past the row's end
    Quanta quanta;
};

// The chunks of a warp's rows, a row from each lane. An empty row has one too, so that counting the
// rows that start by a chunk gives the lane that knows about it.
template <class Value> class WarpChunks {
  public:
    uint32_t count;

    __device__ WarpChunks(const rb_histogram &h, rb_range span, Quanta quanta)
        : h(h), quanta(quanta) {
        const uint32_t length = static_cast<uint32_t>(span.end - span.begin);
        const uint32_t own = max((length + CHUNK - 1) / CHUNK, 1U);
        start = cg::exclusive_scan(this_warp(), own);
        count = __shfl_sync(ALL_LANES, start + own, WARP - 1);
        origin = reinterpret_cast<uintptr_t>(h.bins.values) +
                 (span.begin - int64_t{start} * CHUNK) * sizeof(Value);
        end = start * CHUNK + length;
    }

    // This lane's of the 32 chunks from `first` on.
    __device__ Chunk load(uint32_t first) const {
        unsigned start_bit = start - first < WARP ? 1U << (start - first) : 0;
        unsigned starts = cg::reduce(this_warp(), start_bit, cg::bit_or<unsigned>());
        int owner = __popc(__ballot_sync(ALL_LANES, start < first)) +
                    __popc(starts << (WARP - 1 - lane_id())) - 1;
        uint32_t place = first + lane_id();
        const Value *values =
            reinterpret_cast<const Value *>(__shfl_sync(ALL_LANES, origin, owner)) +
            int64_t{place} * CHUNK;
        int32_t left = static_cast<int32_t>(__shfl_sync(ALL_LANES, end, owner) - place * CHUNK);
        Chunk chunk;
        chunk.quanta = quanta.of_lane(owner);
#pragma unroll
        for (int i = 0; i < CHUNK; i++) {
            chunk.slots[i] = i < left ? __ldg(values + i) : NO_SLOT;
        }
        if (sizeof(Value) == 2 && !h.bins.row_ptr) {
#pragma unroll
            for (int i = 0; i < CHUNK; i++) {
                const int64_t feature = h.bins.features - left + i;
                chunk.slots[i] = i < left && rb_is_wanted(&h, feature)
                                     ? chunk.slots[i] + __ldg(h.bins.feature_offsets + feature)
                                     : NO_SLOT;
            }
        }
        return chunk;
    }

  private:
    const rb_histogram &h;
    Quanta quanta;
    uint32_t start, end; // among the warp's: this row's first chunk, and the end of its entries
    uintptr_t origin;    // where chunk 0 would be in memory if all chunks were this row's
};

// Bank conflicts are the cost, so `carries` is touched only when a sum wraps.
struct Line {
    uint32_t sums[PASS_CHANNELS], carries;

    // Says what to add to `carries`.
    __device__ uint32_t add(Quanta quanta) {
        uint32_t carried = 0;
#pragma unroll
        for (int c = 0; c < PASS_CHANNELS; c++) {
            carried += add_wrapping(&sums[c], c, quanta[c]);
        }
        return carried;
    }

    __device__ int64_t sum(int c) const { return unwrapped(sums[c], c, carries); }
};

// The lines, and a spare one for each lane, which takes what has no other and saves a branch.
template <bool IS_CACHE> class Table {
  public:
    static constexpr int line_bytes(Pass pass) {
        return sizeof(Line) + (pass.counts + IS_CACHE) * sizeof(uint32_t);
    }

    __device__ Table(uint32_t *memory, int size, Pass pass, uint32_t slots)
        : lines(reinterpret_cast<Line *>(memory)),
          counts(reinterpret_cast<uint32_t *>(lines + size + WARP)),
          owners(counts + (pass.counts ? size + WARP : 0)), size(size), slots(slots), pass(pass) {
        for (int line = threadIdx.x; line < size; line += ADDING_THREADS) {
            clear(line);
            if (IS_CACHE) {
                owners[line] = NO_SLOT;
            }
        }
    }

    // Leaves in the chunk the slots that got no line, and NO_SLOT for the others.
    __device__ void add(Chunk &chunk) const {
        uint32_t chosen[CHUNK], carried[CHUNK];
#pragma unroll
        for (int i = 0; i < CHUNK; i++) {
            chosen[i] = claim(chunk.slots[i]);
            carried[i] = lines[chosen[i]].add(chunk.quanta);
        }
#pragma unroll
        for (int i = 0; i < CHUNK; i++) {
            if (carried[i] != 0) {
                atomicAdd(&lines[chosen[i]].carries, carried[i]);
            }
        }
        if (pass.counts) {
#pragma unroll
            for (uint32_t line : chosen) {
                atomicAdd(&counts[line], 1);
            }
        }
    }

    // Two lanes take a line, so that its sums reach global memory together.
    __device__ void empty_into(const rb_histogram &h, rb_sum *sums) const {
        const int c = threadIdx.x % 2;
        for (int line = threadIdx.x / 2; line < size; line += ADDING_THREADS / 2) {
            uint32_t slot = IS_CACHE ? owners[line] : spread(line);
            if (slot < slots) {
                rb_sum *cell = sums + int64_t{slot} * h.width;
                add_to_sum(cell + pass.first + c, lines[line].sum(c));
                add_to_sum(cell + h.channels, pass.counts && c == 0 ? counts[line] : 0);
            }
            __syncwarp();
            if (c == 0) {
                clear(line);
            }
        }
    }

  private:
    Line *lines;
    uint32_t *counts, *owners;
    uint32_t size, slots; // `size` is a multiple of a warp
    Pass pass;

    __device__ void clear(int line) const {
        lines[line] = {};
        if (pass.counts) {
            counts[line] = 0;
        }
    }

    // Its own inverse. Features of two bins store only every second slot, but should use all banks.
    static __device__ uint32_t spread(uint32_t slot) { return slot ^ (slot / WARP % WARP); }

    __device__ uint32_t claim(uint32_t &slot) const {
        const uint32_t spare = size + lane_id();
        if (!IS_CACHE) {
            return spread(min(slot, spare));
        }
        uint32_t line = __umulhi(slot * 0x9e3779b1, size);
        uint32_t owner = slot < slots ? atomicCAS(&owners[line], NO_SLOT, slot) : NO_SLOT;
        bool missed = owner != slot && owner != NO_SLOT;
        line = missed || slot >= slots ? spare : line;
        slot = missed ? slot : NO_SLOT;
        return line;
    }
};

// Global memory takes about as long for two sums of a sector as for one, so two lanes work together
// to add both channels of one entry, and then both of the other.
__device__ void add_globally(const rb_histogram &h, Pass pass, uint32_t slot, Quanta quanta,
                             rb_sum *sums) {
    const int side = lane_id() % 2;
    uint32_t others_slot = __shfl_xor_sync(ALL_LANES, slot, 1);
    int32_t others_quanta = __shfl_xor_sync(ALL_LANES, side ? quanta[0] : quanta[1], 1);
#pragma unroll
    for (int turn = 0; turn < 2; turn++) {
        uint32_t to = turn == side ? slot : others_slot;
        if (to != NO_SLOT) {
            add_to_sum(sums + int64_t{to} * h.width + pass.first + side,
                       turn == side ? quanta[turn] : others_quanta);
        }
    }
    if (pass.counts && slot != NO_SLOT) {
        add_to_sum(sums + int64_t{slot} * h.width + h.channels, 1);
    }
}

template <class Value, bool IS_CACHE> struct Adder {
    const rb_histogram &h;
    Pass pass;
    Table<IS_CACHE> table;
    RowValues values;

    __device__ rb_range entries_of(int32_t row) const {
        if (row < 0) {
            return {0, 0};
        }
        if (!h.bins.row_ptr) {
            return {row * h.bins.features, (row + 1) * h.bins.features};
        }
        rb_range span = rb_row_span(&h.bins, row);
        return {span.begin, rb_min(span.end, span.begin + h.bins.features)};
    }

    // The warp takes 32 chunks out of every `parts` times as many.
    __device__ void add_chunks(const WarpChunks<Value> &chunks, int part, int parts,
                               rb_sum *sums) const {
        for (uint32_t first = part * WARP; first < chunks.count; first += parts * WARP) {
            Chunk chunk = chunks.load(first);
            table.add(chunk);
#pragma unroll
            for (int i = 0; IS_CACHE && i < CHUNK; i++) {
                add_globally(h, pass, chunk.slots[i], chunk.quanta, sums);
            }
        }
    }

    __device__ void add_totals(rb_node_run run, const int64_t (&totals)[PASS_CHANNELS]) const {
        rb_sum *node_totals = h.totals + run.node * h.width;
#pragma unroll
        for (int c = 0; c < PASS_CHANNELS; c++) {
            int64_t total = cg::reduce(this_warp(), totals[c], cg::plus<int64_t>());
            add_to_sum(node_totals + pass.first + c, lane_id() == 0 ? total : 0);
        }
        if (pass.counts && threadIdx.x == 0) {
            add_to_sum(node_totals + h.channels, run.end - run.begin);
        }
    }

    // Short rows go to one warp each, as few at a time as keeps all warps busy. Of each long row
    // every warp takes a part. Says whether this lane saw a long one.
    __device__ bool add_rows(rb_node_run run, bool long_ones) {
        const uint32_t warp = threadIdx.x / WARP,
                       length = static_cast<uint32_t>(run.end - run.begin);
        const uint32_t at_once =
            long_ones ? WARP : min((length + ADDING_WARPS - 1) / ADDING_WARPS, WARP);
        const uint32_t step = long_ones ? WARP : at_once * ADDING_WARPS;
        int64_t totals[PASS_CHANNELS] = {};
        bool saw_long = false;
        for (uint32_t done = long_ones ? 0 : warp * at_once; done < length; done += step) {
            bool has_row = lane_id() < at_once && done + lane_id() < length;
            int32_t row = has_row ? rb_listed_row(&h, run.begin + done + lane_id()) : -1;
            values.load(row);
            rb_range span = entries_of(row);
            Quanta quanta = values.rounded();
            bool is_long = span.end - span.begin > LONG_ROW;
            saw_long |= is_long;
            totals[0] += quanta[0];
            totals[1] += quanta[1];
            add_chunks({h, is_long == long_ones ? span : rb_range{}, quanta}, long_ones ? warp : 0,
                       long_ones ? ADDING_WARPS : 1, rb_node_sums(&h, run.node));
        }
        if (h.totals && !long_ones) {
            add_totals(run, totals);
        }
        return saw_long;
    }
};

template <class Value, bool IS_CACHE>
__global__ void __launch_bounds__(ADDING_THREADS)
    add_by_slot(const __grid_constant__ rb_histogram h, Pass pass, int64_t node_cost, int lines) {
    extern __shared__ uint32_t words[];
    await_turn();
    Adder<Value, IS_CACHE> adder = {
        h, pass, {words, lines, pass, static_cast<uint32_t>(h.bins.slots)}, {h, pass}};
    for (rb_range left = share_of(h.list, blockIdx.x, gridDim.x, node_cost);
         left.begin < left.end;) {
        rb_node_run run =
            rb_node_run_from(&h.list, left.begin, rb_min(left.end, left.begin + MOST_RUN_ROWS));
        __syncthreads();
        bool long_ones = false; // a second round, only if there were any
        while (__syncthreads_or(adder.add_rows(rb_shifted(&h.list, run), long_ones)) &&
               !long_ones) {
            long_ones = true;
        }
        adder.table.empty_into(h, rb_node_sums(&h, run.node));
        left.begin = run.end;
    }
}

template <bool IS_CACHE> auto kernel_for(int value_bytes) {
    return value_bytes == 1   ? add_by_slot<uint8_t, false>
           : value_bytes == 2 ? add_by_slot<uint16_t, IS_CACHE>
                              : add_by_slot<uint32_t, IS_CACHE>;
}

// Adds that miss the second-level cache are four times slower. With more shares, those that run at
// one time cover fewer nodes.
int64_t waves_to_stay_cached(const rb_histogram &h) {
    constexpr int64_t CACHED_SUMS = 3 << 20;
    return rb_clamp(h.list.nodes * h.bins.slots * h.width / CACHED_SUMS, 1, h.list.nodes);
}

} // namespace

rowbin_status rb_add_by_slot(rb_call *call, const rb_histogram &h) {
    const int room = call->device->shared_bytes;
    const int64_t reach = h.bins.value_bytes == 1 ? rb_min(h.bins.slots, 256) : h.bins.slots;
    const int64_t all_lines = rb_round_up(reach, WARP);
    return for_each_pass(h, MOST_PASS_SUMS, 1, [&](Pass pass, int count) {
        bool is_cache = (all_lines + WARP) * Table<false>::line_bytes(pass) > room;
        size_t line_bytes =
            is_cache ? Table<true>::line_bytes(pass) : Table<false>::line_bytes(pass);
        int lines = static_cast<int>(is_cache ? room / line_bytes / WARP * WARP - WARP : all_lines);
        int64_t node_cost = rb_ceil_div(8192 + lines, rb_mean_row_length(&h.bins));
        int64_t blocks =
            count_blocks(call, h, 1, node_cost, is_cache ? waves_to_stay_cached(h) : 1);
        auto kernel =
            is_cache ? kernel_for<true>(h.bins.value_bytes) : kernel_for<false>(h.bins.value_bytes);
        return launch(call, kernel, early({blocks, ADDING_THREADS, (lines + WARP) * line_bytes}), h,
                      pass, node_cost, lines);
    });
}
