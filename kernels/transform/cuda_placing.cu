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

struct Placing {
    rb_bin_table table;
    rb_entries entries;
    rb_destination to;
    int32_t *gains; // [count + 1]: each entry's, and then the sum of those before it
};

__global__ void list_gains(Placing job) {
    for (int64_t i = grid_thread(); i <= job.entries.count; i += grid_stride()) {
        job.gains[i] = i < job.entries.count ? rb_entry_gain(&job.table, &job.entries, i) : 0;
    }
}

__global__ void place_entries(Placing job) {
    const int64_t fills = rb_fills_per_row(&job.table, &job.entries);
    for (int64_t row = grid_thread() + 1; row <= job.entries.rows; row += grid_stride()) {
        int64_t first = rb_first_entry(&job.table, &job.entries, row);
        rb_put_row_start(&job.to, row, job.gains[first] + row * fills);
    }
    auto place = [&](int64_t i, int64_t fills_before) {
        if (job.entries.marks[i] >= 0) {
            rb_put_value(&job.to, job.gains[i] + fills_before, job.entries.marks[i]);
        }
    };
    if (fills == 0) {
        for (int64_t i = grid_thread(); i < job.entries.count; i += grid_stride()) {
            place(i, 0);
        }
        return;
    }
    for_each_entry(job.table, job.entries, [&](int64_t row, int64_t i) {
        int64_t feature = job.entries.columns[i];
        place(i, row * fills + rb_shared_rule(&job.table, feature)->filled_before);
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
            rb_put_value(&job.to, job.gains[before + 1] + fill, rb_mark_of(rule, rule->absent_bin));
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
    const int sums = static_cast<int>(entries.count + 1);
    Placing job = {table, entries, to, nullptr};
    RB_TRY(RB_SCRATCH(call, sums, &job.gains));
    RB_TRY(launch(call, list_gains, grid_for(call, sums), job));
    RB_TRY(run_cub(call, [&](void *scratch, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(scratch, bytes, job.gains, sums, stream_of(call));
    }));
    RB_TRY(launch(call, place_entries, grid_for(call, rb_max(entries.count, entries.rows)), job));
    return launch(call, place_fills,
                  grid_for(call, entries.rows * rb_fills_per_row(&table, &entries)), job);
}

rowbin_status rb_place_dense(rb_call *call, rb_bin_table table, rb_entries entries,
                             rb_destination to) {
    RB_TRY(launch(call, put_absent_bins, grid_for(call, entries.rows * table.features), table,
                  entries.rows, to));
    return launch(call, put_entry_bins, grid_for_entries(call, entries.count), table, entries, to);
}
