// Sorting marked entries, and placing them in rows. All work is shared out by entry, so the lengths
// of the rows do not matter.
#include "kernels/transform/transform.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "kernels/device/ragged.cuh"

namespace {

template <class Visit>
__device__ void for_each_entry(const rb_bin_table &table, const rb_entries &entries, Visit visit) {
    auto start = [&](int64_t row) { return rb_first_entry(&table, &entries, row); };
    ::for_each_entry(entries.rows, entries.count, start, visit);
}

// ---- Sorting ------------------------------------------------------------------------------------

int bits_to_count(int64_t count) { return 64 - __builtin_clzll(count); }

__global__ void make_keys(rb_bin_table table, rb_entries entries, int column_bits, uint64_t *keys,
                          int32_t *origins) {
    for_each_entry(table, entries, [&](int64_t row, int64_t i) {
        keys[i] = row << column_bits | entries.columns[i];
        origins[i] = static_cast<int32_t>(i);
    });
}

// The sort is stable, so of two equal keys the later one is the repeat.
__global__ void gather_sorted(rb_entries entries, const uint64_t *keys, const int32_t *origins,
                              int32_t *columns, rb_mark *marks, rb_fault *fault) {
    for (int64_t i = grid_thread(); i < entries.count; i += grid_stride()) {
        const int32_t origin = origins[i];
        if (i > 0 && keys[i] == keys[i - 1]) {
            rb_fault_note(fault, origin);
        }
        columns[i] = entries.columns[origin];
        marks[i] = entries.marks[origin];
    }
}

// ---- The sparse layout --------------------------------------------------------------------------
// A value's place is the sum of the gains before it, plus the filled features of the earlier rows,
// plus those that come before it in its own.

// A gain is -1, 0 or 1, so those of 32 entries make two words, and only the words are summed.
struct Gains {
    uint32_t *ups, *downs;
    int32_t *sums; // each word's, and then the sum of those before it
    int64_t words; // with a place for the entry past the last

    __device__ int32_t before(int64_t i) const {
        const uint32_t earlier = (1u << i % WARP) - 1;
        return sums[i / WARP] + __popc(ups[i / WARP] & earlier) - __popc(downs[i / WARP] & earlier);
    }
};

struct Placing {
    rb_bin_table table;
    rb_entries entries;
    rb_destination to;
    Gains gains;
};

constexpr int WORDS_AT_ONCE = 8; // a lane's loads in flight
constexpr int PLACED_BITS = 8;   // of a word, by one thread

template <bool HAS_FILLS> __global__ void list_gains(Placing job) {
    for (int64_t first = grid_thread() / WARP * WORDS_AT_ONCE; first < job.gains.words;
         first += grid_stride() / WARP * WORDS_AT_ONCE) {
        int gains[WORDS_AT_ONCE];
#pragma unroll
        for (int k = 0; k < WORDS_AT_ONCE; k++) {
            const int64_t i = (first + k) * WARP + lane_id();
            gains[k] = i >= job.entries.count ? 0
                       : HAS_FILLS            ? rb_entry_gain(&job.table, &job.entries, i)
                                              : job.entries.marks[i] >= 0;
        }
        uint32_t ups = 0, downs = 0;
#pragma unroll
        for (int k = 0; k < WORDS_AT_ONCE; k++) {
            const uint32_t up = __ballot_sync(ALL_LANES, gains[k] > 0);
            const uint32_t down = HAS_FILLS ? __ballot_sync(ALL_LANES, gains[k] < 0) : 0;
            ups = k == lane_id() ? up : ups;
            downs = k == lane_id() ? down : downs;
        }
        if (const int64_t word = first + lane_id();
            lane_id() < WORDS_AT_ONCE && word < job.gains.words) {
            job.gains.ups[word] = ups;
            job.gains.downs[word] = downs;
            job.gains.sums[word] = __popc(ups) - __popc(downs);
        }
    }
}

__global__ void place_row_starts(Placing job) {
    const int64_t fills = rb_fills_per_row(&job.table, &job.entries);
    for (int64_t row = grid_thread() + 1; row <= job.entries.rows; row += grid_stride()) {
        int64_t first = rb_first_entry(&job.table, &job.entries, row);
        rb_put_row_start(&job.to, row, job.gains.before(first) + row * fills);
    }
}

// With no fills, the entries that gain are those that are stored, and no other is read again.
__global__ void place_gainers(Placing job) {
    for (int64_t first = grid_thread() * PLACED_BITS; first < job.entries.count;
         first += grid_stride() * PLACED_BITS) {
        int64_t place = job.gains.before(first);
        uint32_t stored = job.gains.ups[first / WARP] >> first % WARP & ((1 << PLACED_BITS) - 1);
        for (; stored; stored &= stored - 1) {
            rb_put_value(&job.to, place++, job.entries.marks[first + __ffs(stored) - 1]);
        }
    }
}

__global__ void place_among_fills(Placing job) {
    for_each_entry(job.table, job.entries, [&](int64_t row, int64_t i) {
        if (job.entries.marks[i] >= 0) {
            int64_t fills = row * job.table.filled_count +
                            rb_shared_rule(&job.table, job.entries.columns[i])->filled_before;
            rb_put_value(&job.to, job.gains.before(i) + fills, job.entries.marks[i]);
        }
    });
}

__global__ void place_fills(Placing job) {
    const int64_t fills = job.table.filled_count;
    auto column = [&](int64_t i) { return job.entries.columns[i]; };
    for (int64_t fill = grid_thread(); fill < job.entries.rows * fills; fill += grid_stride()) {
        const int64_t row = fill / fills, feature = job.table.filled[fill % fills];
        const int64_t first = rb_first_entry(&job.table, &job.entries, row);
        const int64_t past = rb_first_entry(&job.table, &job.entries, row + 1);
        const int64_t before = last_not_above(feature, first - 1, past - 1, column);
        if (before < first || column(before) != feature) {
            const rb_feature_rule *rule = rb_shared_rule(&job.table, feature);
            rb_put_value(&job.to, job.gains.before(before + 1) + fill,
                         rb_mark_of(rule, rule->absent_bin));
        }
    }
}

// ---- The dense layout ---------------------------------------------------------------------------

__global__ void put_absent_bins(rb_bin_table table, int64_t rows, rb_destination to) {
    for (int64_t i = grid_thread(); i < rows * table.features; i += grid_stride()) {
        rb_put_absent_bin(&table, &to, i / table.features, i % table.features);
    }
}

__global__ void put_entry_bins(rb_bin_table table, rb_entries entries, rb_destination to) {
    for_each_entry(table, entries, [&](int64_t row, int64_t i) {
        rb_put_entry_bin(&table, &entries, &to, row, i);
    });
}

} // namespace

rowbin_status rb_sort_entries(rb_call *call, rb_bin_table table, rb_entries entries,
                              int32_t *columns, rb_mark *marks, rb_fault *fault) {
    const int count = static_cast<int>(entries.count), column_bits = bits_to_count(table.features);
    uint64_t *key_room;
    int32_t *origin_room;
    RB_TRY(RB_SCRATCH(call, 2 * entries.count, &key_room));
    RB_TRY(RB_SCRATCH(call, 2 * entries.count, &origin_room));
    cub::DoubleBuffer<uint64_t> keys(key_room, key_room + count);
    cub::DoubleBuffer<int32_t> origins(origin_room, origin_room + count);
    RB_TRY(launch(call, make_keys, grid_for_entries(call, count), table, entries, column_bits,
                  keys.Current(), origins.Current()));
    RB_TRY(run_cub(call, [&](void *scratch, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, origins, count, 0,
                                               column_bits + bits_to_count(entries.rows),
                                               stream_of(call));
    }));
    return launch(call, gather_sorted, grid_for(call, count), entries, keys.Current(),
                  origins.Current(), columns, marks, fault);
}

rowbin_status rb_place_sparse(rb_call *call, rb_bin_table table, rb_entries entries,
                              rb_destination to) {
    const int64_t fills = rb_fills_per_row(&table, &entries), words = entries.count / WARP + 1;
    Placing job = {table, entries, to, {nullptr, nullptr, nullptr, words}};
    RB_TRY(RB_SCRATCH(call, words, &job.gains.ups));
    RB_TRY(RB_SCRATCH(call, words, &job.gains.downs));
    RB_TRY(RB_SCRATCH(call, words, &job.gains.sums));
    RB_TRY(launch(call, fills ? list_gains<true> : list_gains<false>,
                  grid_for(call, rb_ceil_div(words, WORDS_AT_ONCE) * WARP), job));
    RB_TRY(run_cub(call, [&](void *scratch, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(scratch, bytes, job.gains.sums,
                                             static_cast<int>(words), stream_of(call));
    }));
    RB_TRY(launch(call, place_row_starts, grid_for(call, entries.rows), job));
    if (fills == 0) {
        return launch(call, place_gainers, grid_for(call, rb_ceil_div(entries.count, PLACED_BITS)),
                      job);
    }
    RB_TRY(launch(call, place_among_fills, grid_for_entries(call, entries.count), job));
    return launch(call, place_fills, grid_for(call, entries.rows * fills), job);
}

rowbin_status rb_place_dense(rb_call *call, rb_bin_table table, rb_entries entries,
                             rb_destination to) {
    RB_TRY(launch(call, put_absent_bins, grid_for(call, entries.rows * table.features), table,
                  entries.rows, to));
    return launch(call, put_entry_bins, grid_for_entries(call, entries.count), table, entries, to);
}
