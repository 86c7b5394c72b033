// Sparse bins, and dense ones that are too wide for a bank a feature. A warp lays the entries of
// its rows end to end and takes them 32 at a time, so no lane idles whatever the rows' lengths.
// If the slots fit in shared memory, each has a line of the table. If not, a line goes to the first
// slot that asks for it, which hot slots are the likeliest to do, and the rest go to global memory.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "kernels/cuda/histogram.cuh"

namespace {

namespace cg = cooperative_groups;

constexpr uint32_t NO_SLOT = 0xffffffff;
constexpr int LONG_ROW = 2048; // more entries than this are shared out among the block's warps
constexpr int WINDOWS = 4;     // of 32 entries, loaded before the first is added

__device__ auto this_warp() { return cg::tiled_partition<WARP>(cg::this_thread_block()); }

// What the lanes that take a row's entries need to know about it.
struct alignas(16) StagedRow {
    int64_t shift; // from a place among the warp's entries to one in the bins
    int32_t quanta[PASS_CHANNELS];
};

// [word][line], and then each line's slot if it is a cache.
template <bool IS_CACHE> struct Table {
    uint32_t *words;
    int lines;
    Pass pass;

    __device__ uint32_t *owners() const { return words + pass.words() * lines; }

    __device__ void clear() const {
        clear_words(words, pass.words() * lines);
        for (int line = threadIdx.x; IS_CACHE && line < lines; line += ADDING_THREADS) {
            owners()[line] = NO_SLOT;
        }
    }

    // Its own inverse. Features of two bins store only every second slot, but should use all banks.
    static __device__ uint32_t spread(uint32_t slot) { return slot ^ (slot / WARP % WARP); }

    // -1 if the slot has no line.
    __device__ int claim(uint32_t slot) const {
        if (slot == NO_SLOT) {
            return -1;
        }
        if (!IS_CACHE) {
            return spread(slot);
        }
        int line = __umulhi(slot * 0x9e3779b1, lines);
        uint32_t owner = atomicCAS(owners() + line, NO_SLOT, slot);
        return owner == slot || owner == NO_SLOT ? line : -1;
    }

    // One word sums the quanta, and the other counts the times that it overflows, up or down.
    __device__ void add(int line, const int32_t (&quanta)[PASS_CHANNELS]) const {
        uint32_t before[PASS_CHANNELS];
#pragma unroll
        for (int c = 0; c < PASS_CHANNELS; c++) {
            before[c] = c < pass.channels ? atomicAdd(words + 2 * c * lines + line, quanta[c]) : 0;
        }
        if (pass.counts) {
            atomicAdd(words + 2 * pass.channels * lines + line, 1);
        }
#pragma unroll
        for (int c = 0; c < PASS_CHANNELS; c++) {
            uint32_t after = before[c] + quanta[c];
            if (static_cast<int32_t>((before[c] ^ after) & (quanta[c] ^ after)) < 0) {
                atomicAdd(words + (2 * c + 1) * lines + line, quanta[c] < 0 ? -1 : 1);
            }
        }
    }

    __device__ void empty_into(const rb_histogram &h, rb_sum *sums) const {
        for (int line = threadIdx.x / 2; line < lines; line += ADDING_THREADS / 2) {
            int64_t slot = IS_CACHE ? owners()[line] : spread(line);
            for (int sum = threadIdx.x % 2; sum < pass.sums(); sum += 2) {
                uint32_t *word = words + 2 * sum * lines + line;
                int64_t value = static_cast<int32_t>(take_word(word));
                if (sum < pass.channels) {
                    value += static_cast<int64_t>(uint64_t{take_word(word + lines)} << 32);
                }
                add_to_sum(sums + slot * h.width + pass.place(h, sum), value);
            }
        }
    }
};

// Global memory takes the same time for one sum or several in a sector, so two lanes work together
// to add both channels of one entry, and then both of the other.
__device__ void add_globally(const rb_histogram &h, Pass pass, uint32_t slot,
                             const int32_t (&quanta)[PASS_CHANNELS], rb_sum *sums) {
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
    Table<IS_CACHE> table;
    StagedRow *staged; // the warp's
    RowValues values;

    __device__ rb_span entries_of(int32_t row) const {
        if (row < 0) {
            return {0, 0};
        }
        if (!h.bins.row_ptr) {
            return {row * h.bins.features, (row + 1) * h.bins.features};
        }
        rb_span span = rb_row_span(&h.bins, row);
        return {span.begin, rb_min(span.end, span.begin + h.bins.features)};
    }

    // Each lane brings a row's entries, of which this warp takes every `parts`th batch.
    __device__ void add_entries(rb_span span, int part, int parts, rb_sum *sums) {
        const uint32_t length = static_cast<uint32_t>(span.end - span.begin);
        uint32_t start = length;
#pragma unroll
        for (int distance = 1; distance < WARP; distance *= 2) {
            uint32_t earlier = __shfl_up_sync(ALL_LANES, start, distance);
            start += lane_id() >= distance ? earlier : 0;
        }
        start -= length;
        const int64_t total = __shfl_sync(ALL_LANES, int64_t{start} + length, WARP - 1);
        const unsigned up_to_lane = (2U << lane_id()) - 1;
        const int rank = __popc(__ballot_sync(ALL_LANES, length > 0) & up_to_lane) - 1;
        __syncwarp();
        if (length > 0) {
            staged[rank] = {span.begin - start, {values.quanta(0), values.quanta(1)}};
        } else {
            start = 0xffffffff;
        }
        __syncwarp();
        for (int64_t batch = part * WINDOWS * WARP; batch < total;
             batch += parts * WINDOWS * WARP) {
            const int count = static_cast<int>(rb_min(total - batch, WINDOWS * WARP));
            int rows_before =
                __popc(__ballot_sync(ALL_LANES, start < static_cast<uint32_t>(batch)));
            StagedRow rows[WINDOWS];
            uint32_t slots[WINDOWS];
#pragma unroll
            for (int w = 0; w < WINDOWS; w++) {
                uint32_t window = static_cast<uint32_t>(batch) + w * WARP,
                         place = window + lane_id();
                unsigned start_bit =
                    length > 0 && start - window < WARP ? 1U << (start - window) : 0;
                unsigned starts = cg::reduce(this_warp(), start_bit, cg::bit_or<unsigned>());
                int row = rows_before + __popc(starts & up_to_lane) - 1;
                rows_before += __popc(starts);
                rows[w] = staged[row];
                slots[w] = NO_SLOT;
                if (w * WARP + lane_id() < count) {
                    slots[w] =
                        __ldg(static_cast<const Value *>(h.bins.values) + rows[w].shift + place);
                    if (sizeof(Value) == 2 && !h.bins.row_ptr) {
                        slots[w] += __ldg(h.bins.feature_offsets +
                                          (place - row * static_cast<uint32_t>(h.bins.features)));
                    }
                }
            }
#pragma unroll
            for (int w = 0; w < WINDOWS; w++) {
                uint32_t slot = slots[w] < static_cast<uint32_t>(h.bins.slots) ? slots[w] : NO_SLOT;
                int line = table.claim(slot);
                if (line >= 0) {
                    table.add(line, rows[w].quanta);
                }
                if (IS_CACHE) {
                    add_globally(h, table.pass, line >= 0 ? NO_SLOT : slot, rows[w].quanta, sums);
                }
            }
        }
    }

    __device__ void add_totals(rb_run run, const int64_t (&totals)[PASS_CHANNELS]) const {
        rb_sum *node_totals = h.totals + run.node * h.width;
#pragma unroll
        for (int c = 0; c < PASS_CHANNELS; c++) {
            int64_t total = cg::reduce(this_warp(), totals[c], cg::plus<int64_t>());
            add_to_sum(node_totals + table.pass.first + c, lane_id() == 0 ? total : 0);
        }
        if (table.pass.counts && threadIdx.x == 0) {
            add_to_sum(node_totals + h.channels, run.end - run.begin);
        }
    }

    // Short rows go to one warp each, as few at a time as keeps all warps busy. Then, only if there
    // were any, every warp takes a part of each long row. Says whether this lane saw one.
    __device__ bool add_rows(rb_run run, bool long_ones) {
        const int warp = threadIdx.x / WARP;
        const int at_once =
            long_ones
                ? WARP
                : static_cast<int>(rb_min(rb_ceil_div(run.end - run.begin, ADDING_WARPS), WARP));
        const int64_t step = long_ones ? WARP : at_once * ADDING_WARPS;
        int64_t totals[PASS_CHANNELS] = {};
        bool saw_long = false;
        for (int64_t first = run.begin + (long_ones ? 0 : warp * at_once); first < run.end;
             first += step) {
            bool has_row = lane_id() < at_once && first + lane_id() < run.end;
            int32_t row = has_row ? rb_listed_row(&h, first + lane_id()) : -1;
            values.load(row);
            rb_span span = entries_of(row);
            bool is_long = span.end - span.begin > LONG_ROW;
            saw_long |= is_long;
            totals[0] += values.quanta(0);
            totals[1] += values.quanta(1);
            add_entries(is_long == long_ones ? span : rb_span{}, long_ones ? warp : 0,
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
    add_by_slot(const __grid_constant__ rb_histogram h, Pass pass, Shares shares, int lines) {
    __shared__ StagedRow staged[ADDING_WARPS][WARP];
    extern __shared__ uint32_t words[];
    Adder<Value, IS_CACHE> adder = {h, {words, lines, pass}, staged[threadIdx.x / WARP], {h, pass}};
    adder.table.clear();
    for (rb_span left = shares.positions(h, blockIdx.x); left.begin < left.end;) {
        rb_run run = rb_run_from(&h.list, left.begin, left.end);
        __syncthreads();
        for (bool long_ones = false;
             __syncthreads_or(adder.add_rows(run, long_ones)) && !long_ones;) {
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

} // namespace

rowbin_status rb_add_by_slot(rb_call *call, const rb_histogram &h) {
    const int64_t room =
        (call->device->shared_bytes - ADDING_THREADS * sizeof(StagedRow)) / sizeof(uint32_t);
    const int64_t reach = h.bins.value_bytes == 1 ? rb_min(h.bins.slots, 256) : h.bins.slots;
    const int64_t all_lines = rb_round_up(reach, WARP);
    return for_each_pass(h, 2 * PASS_CHANNELS + 1, [&](Pass pass) {
        int words = pass.words();
        bool is_cache = all_lines * words > room;
        words += is_cache;
        int lines = static_cast<int>(is_cache ? room / words : all_lines);
        int64_t node_cost = rb_ceil_div(8192 + lines, rb_mean_row_length(&h.bins));
        Shares shares = share_out(call, h, 1, node_cost);
        auto kernel =
            is_cache ? kernel_for<true>(h.bins.value_bytes) : kernel_for<false>(h.bins.value_bytes);
        return launch(call, kernel,
                      {shares.count, ADDING_THREADS, lines * words * sizeof(uint32_t)}, h, pass,
                      shares, lines);
    });
}
