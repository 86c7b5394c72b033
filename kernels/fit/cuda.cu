// A group's keys are gathered in any order, each beside its feature's number. Two radix sorts of
// the whole group, by key and then by feature, take the same time however unevenly the features
// share the keys, which a sort of each segment would not.
#include "kernels/fit/sorter.h"

#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>

#include "kernels/device/device.h"
#include "kernels/device/launch.cuh"

struct rb_sorter {
    int64_t features;
    uint32_t *counts;   // [features]
    uint32_t *gathered; // how many keys the group has given, and then whether that was wrong
    int64_t capacity;   // of `keys` and `owners`
    void *keys[2];
    uint32_t *owners[2]; // each key's feature, counted from the group's first
    void *cub_scratch;
    size_t cub_bytes;
};

namespace {

constexpr int THREADS = 256;
constexpr int COUNTED_ROWS = 64;          // by one thread, for each atomic
constexpr int GATHERED_ELEMENTS = 8;      // by one thread at a time
constexpr int WARP_ENTRIES = 1024;        // about the most of one CSR row that a warp takes
constexpr int64_t BITMAP_BYTES = 1 << 25; // for all warps that look for repeated columns

// Each CSR row is shared by as many warps as a row of the mean length needs.
struct RowShares {
    int64_t per_row, count;

    explicit RowShares(const rb_piece &sample)
        : per_row(1 + sample.columns.length / (sample.row_ptr.length - 1) / WARP_ENTRIES),
          count(per_row * sample.count) {}

    // Calls visit(entry, column, is_first_in_row) for this lane's entries of a share.
    template <class Visit>
    __device__ void for_each_entry(const rb_piece &sample, int64_t share, Visit visit) const {
        rb_range row = share < count ? rb_piece_entries(&sample, share / per_row) : rb_range{};
        for (int64_t entry = row.begin + share % per_row * WARP + lane_id(); entry < row.end;
             entry += per_row * WARP) {
            visit(entry, rb_vector_index(sample.columns, entry), entry == row.begin);
        }
    }
};

// ---- Counting -----------------------------------------------------------------------------------

// Neighbouring threads take neighbouring columns.
__global__ void count_dense(rb_piece sample, uint32_t *counts) {
    const int64_t columns = sample.dense.columns;
    for (int64_t task = grid_thread(); task < rb_ceil_div(sample.count, COUNTED_ROWS) * columns;
         task += grid_stride()) {
        int64_t column = task % columns, first = task / columns * COUNTED_ROWS;
        uint32_t count = 0;
        for (int64_t i = first; i < rb_min(first + COUNTED_ROWS, sample.count); i++) {
            count += rb_matrix_real(sample.dense, rb_piece_row(&sample, i), column) != 0;
        }
        atomicAdd(&counts[column], count);
    }
}

// Rows whose columns rise can hold no repeat.
__global__ void count_csr(rb_piece sample, RowShares shares, int64_t features, uint32_t *counts,
                          uint32_t *any_unsorted, rb_fault *fault) {
    bool unsorted = false;
    for (int64_t thread = grid_thread(); thread < shares.count * WARP; thread += grid_stride()) {
        shares.for_each_entry(
            sample, thread / WARP, [&](int64_t entry, int64_t column, bool first) {
                if (column < 0 || column >= features) {
                    rb_fault_note(fault, entry);
                    return;
                }
                atomicAdd(&counts[column], 1);
                unsorted |= !first && column <= rb_vector_index(sample.columns, entry - 1);
            });
    }
    if (unsorted) {
        atomicOr(any_unsorted, 1);
    }
}

// For unsorted rows. Each block is one warp with a bitmap of the features, which it sets as it
// walks a row in order, and then clears.
__global__ void find_repeats(rb_piece sample, int64_t features, uint32_t *bitmaps,
                             rb_fault *fault) {
    uint32_t *seen = bitmaps + blockIdx.x * rb_ceil_div(features, 32);
    auto column_at = [&](int64_t entry, rb_range entries) -> int {
        int64_t column = entry < entries.end ? rb_vector_index(sample.columns, entry) : -1;
        return column >= 0 && column < features ? column : -1;
    };
    for (int64_t i = blockIdx.x; i < sample.count; i += gridDim.x) {
        rb_range entries = rb_piece_entries(&sample, i);
        for (int64_t first = entries.begin; first < entries.end; first += WARP) {
            int column = column_at(first + lane_id(), entries);
            bool leads = __ffs(__match_any_sync(ALL_LANES, column)) - 1 == lane_id();
            uint32_t bit = 1u << (column & 31);
            if (column >= 0 && (!leads || atomicOr(&seen[column / 32], bit) & bit)) {
                rb_fault_note(fault, first + lane_id());
            }
            __syncwarp();
        }
        for (int64_t entry = entries.begin + lane_id(); entry < entries.end; entry += WARP) {
            if (int column = column_at(entry, entries); column >= 0) {
                seen[column / 32] = 0;
            }
        }
        __syncwarp();
    }
}

rowbin_status check_unsorted_rows(rb_call *call, const rb_piece &sample, int64_t features,
                                  rb_fault *fault) {
    const int64_t bytes = rb_ceil_div(features, 32) * sizeof(uint32_t);
    const int64_t warps =
        rb_min(rb_min(BITMAP_BYTES / bytes, sample.count), call->device->multiprocessors * 32);
    uint32_t *bitmaps;
    RB_TRY(rb_scratch(call, warps * bytes, &bitmaps));
    RB_TRY(rb_set_bytes(call, bitmaps, 0, warps * bytes));
    return launch(call, find_repeats, {warps, WARP}, sample, features, bitmaps, fault);
}

// ---- Gathering ----------------------------------------------------------------------------------

// Finds room for each thread's keys, with one atomic for the block. All of its threads must call.
__device__ uint32_t claim(uint32_t *gathered, uint32_t count) {
    using Scan = cub::BlockScan<uint32_t, THREADS>;
    __shared__ Scan::TempStorage storage;
    __shared__ uint32_t start;
    uint32_t before, total;
    __syncthreads();
    Scan(storage).ExclusiveSum(count, before, total);
    if (threadIdx.x == 0) {
        start = atomicAdd(gathered, total);
    }
    __syncthreads();
    return start + before;
}

__device__ void put(const rb_sorter &sorter, int key_bytes, uint32_t place, double value,
                    int64_t owner) {
    if (place < sorter.capacity) { // a rewritten input can give more keys than were counted
        rb_store_bits(sorter.keys[0], key_bytes, place, rb_key_of(value, key_bytes));
        sorter.owners[0][place] = static_cast<uint32_t>(owner);
    }
}

__global__ void gather_dense(rb_piece sample, rb_sorter sorter, int key_bytes) {
    constexpr int TILE = THREADS * GATHERED_ELEMENTS;
    const uint32_t columns = sample.dense.columns;
    for (int64_t tile = int64_t{blockIdx.x} * TILE; tile < sample.count * columns;
         tile += int64_t{gridDim.x} * TILE) {
        const int64_t first_row = tile / columns;
        const uint32_t first = tile % columns + threadIdx.x;
        double values[GATHERED_ELEMENTS];
        uint32_t count = 0;
#pragma unroll
        for (int k = 0; k < GATHERED_ELEMENTS; k++) {
            int64_t i = first_row + (first + k * THREADS) / columns;
            values[k] = i < sample.count ? rb_matrix_real(sample.dense, rb_piece_row(&sample, i),
                                                          (first + k * THREADS) % columns)
                                         : 0;
            count += values[k] != 0;
        }
        uint32_t place = claim(sorter.gathered, count);
#pragma unroll
        for (int k = 0; k < GATHERED_ELEMENTS; k++) {
            if (values[k] != 0) {
                put(sorter, key_bytes, place++, values[k], (first + k * THREADS) % columns);
            }
        }
    }
}

// A warp walks its share twice: to count its keys, and to write them. It fills just the places that
// it claimed, even if the second walk differs.
__global__ void gather_csr(rb_piece sample, RowShares shares, rb_sorter sorter, int key_bytes,
                           rb_range features) {
    for (int64_t thread = grid_thread(); thread - threadIdx.x < shares.count * WARP;
         thread += grid_stride()) {
        auto for_each_key = [&](auto visit) {
            shares.for_each_entry(sample, thread / WARP, [&](int64_t entry, int64_t column, bool) {
                if (column >= features.begin && column < features.end) {
                    visit(entry, column - features.begin);
                }
            });
        };
        uint32_t count = 0;
        for_each_key([&](int64_t, int64_t) { count++; });
        uint32_t place = claim(sorter.gathered, count);
        const uint32_t end = place + count;
        for_each_key([&](int64_t entry, int64_t owner) {
            if (place != end) {
                put(sorter, key_bytes, place++, rb_vector_real(sample.values, entry), owner);
            }
        });
        while (place != end) {
            put(sorter, key_bytes, place++, 0, 0);
        }
    }
}

// ---- Sorting ------------------------------------------------------------------------------------

// Whether each feature has as many of the sorted keys as were counted. The owners mean something
// only if the total is right.
__global__ void check_runs(rb_sorter sorter, const uint32_t *owners, int64_t count,
                           int64_t first_feature) {
    if (sorter.gathered[0] != count) {
        sorter.gathered[1] = 1;
        return;
    }
    for (int64_t i = grid_thread(); i < count; i += grid_stride()) {
        const uint32_t owner = owners[i];
        if (i > 0 && owners[i - 1] == owner) {
            continue;
        }
        const int64_t end = i + sorter.counts[first_feature + owner];
        if (end == i || end > count || owners[end - 1] != owner ||
            (end < count && owners[end] == owner)) {
            sorter.gathered[1] = 1;
        }
    }
}

struct Sorted {
    const void *keys;
    const uint32_t *owners;
};

// With no scratch, only finds how much is needed.
template <class Key>
rowbin_status sort_as(rb_call *call, rb_sorter *sorter, uint32_t count, int owner_bits,
                      Sorted *sorted) {
    cub::DoubleBuffer<Key> keys(static_cast<Key *>(sorter->keys[0]),
                                static_cast<Key *>(sorter->keys[1]));
    cub::DoubleBuffer<uint32_t> owners(sorter->owners[0], sorter->owners[1]);
    size_t by_key = sorter->cub_bytes, by_owner = sorter->cub_bytes;
    RB_CUDA(call, cub::DeviceRadixSort::SortPairs(sorter->cub_scratch, by_key, keys, owners, count,
                                                  0, 8 * sizeof(Key), stream_of(call)));
    RB_CUDA(call, cub::DeviceRadixSort::SortPairs(sorter->cub_scratch, by_owner, owners, keys,
                                                  count, 0, owner_bits, stream_of(call)));
    sorter->cub_bytes = max(by_key, by_owner);
    *sorted = {keys.Current(), owners.Current()};
    return ROWBIN_OK;
}

rowbin_status sort_keys(rb_call *call, rb_sorter *sorter, int key_bytes, int64_t count,
                        int64_t features, Sorted *sorted) {
    int owner_bits = 64 - __builtin_clzll(rb_max(features - 1, 1));
    return key_bytes == 4 ? sort_as<uint32_t>(call, sorter, count, owner_bits, sorted)
                          : sort_as<uint64_t>(call, sorter, count, owner_bits, sorted);
}

} // namespace

rowbin_status rb_sorter_create(rb_call *call, int64_t rows, int64_t features, rb_sorter **created) {
    uint32_t *counts;
    RB_TRY(RB_SCRATCH(call, features + 2, &counts));
    RB_TRY(RB_HOST_SCRATCH(call, 1, created));
    **created = {features, counts, counts + features, 0, {}, {}, nullptr, 0};
    return rb_set_bytes(call, counts, 0, (features + 2) * sizeof *counts);
}

rowbin_status rb_sorter_count(rb_call *call, rb_sorter *sorter, const rb_piece *piece,
                              rb_fault *fault) {
    if (!piece->is_csr) {
        int64_t tasks = rb_ceil_div(piece->count, COUNTED_ROWS) * sorter->features;
        return launch(call, count_dense, grid_for(call, tasks), *piece, sorter->counts);
    }
    const rb_held *mark = call->held;
    uint32_t *flag, any_unsorted;
    RB_TRY(RB_SCRATCH(call, 1, &flag));
    RB_TRY(rb_set_bytes(call, flag, 0, sizeof *flag));
    const RowShares shares(*piece);
    RB_TRY(launch(call, count_csr, grid_for(call, shares.count * WARP), *piece, shares,
                  sorter->features, sorter->counts, flag, fault));
    RB_TRY(rb_copy(call, &any_unsorted, flag, sizeof *flag));
    if (any_unsorted) {
        RB_TRY(check_unsorted_rows(call, *piece, sorter->features, fault));
    }
    rb_call_release_to(call, mark);
    return ROWBIN_OK;
}

rowbin_status rb_sorter_totals(rb_call *call, rb_sorter *sorter, int32_t *totals) {
    return rb_copy(call, totals, sorter->counts, sorter->features * sizeof *totals);
}

// One allocation, since each large one is slow to make and to free.
rowbin_status rb_sorter_reserve(rb_call *call, rb_sorter *sorter, int key_bytes, int64_t group_keys,
                                int64_t feature_keys) {
    Sorted unused;
    RB_TRY(sort_keys(call, sorter, key_bytes, group_keys, sorter->features, &unused));
    const size_t room = rb_round_up(group_keys, 64), side = room * (key_bytes + sizeof(uint32_t));
    char *memory;
    RB_TRY(rb_scratch(call, 2 * side + sorter->cub_bytes, &memory));
    for (int i = 0; i < 2; i++) {
        sorter->keys[i] = memory + i * side;
        sorter->owners[i] = reinterpret_cast<uint32_t *>(memory + i * side + room * key_bytes);
    }
    sorter->cub_scratch = memory + 2 * side;
    sorter->capacity = group_keys;
    return ROWBIN_OK;
}

rowbin_status rb_sorter_gather(rb_call *call, rb_sorter *sorter, const rb_piece *piece,
                               const rb_group *group) {
    if (piece->is_csr) {
        const RowShares shares(*piece);
        return launch(call, gather_csr, grid_for(call, shares.count * WARP, THREADS), *piece,
                      shares, *sorter, group->key_bytes, group->features);
    }
    int64_t threads = rb_ceil_div(piece->count * piece->dense.columns, GATHERED_ELEMENTS);
    return launch(call, gather_dense, grid_for(call, threads, THREADS), *piece, *sorter,
                  group->key_bytes);
}

rowbin_status rb_sorter_sort(rb_call *call, rb_sorter *sorter, const rb_group *group) {
    const int64_t count = rb_group_offset(group, group->runs.end);
    Sorted sorted;
    uint32_t is_wrong;
    RB_TRY(sort_keys(call, sorter, group->key_bytes, count,
                     group->features.end - group->features.begin, &sorted));
    RB_TRY(launch(call, check_runs, grid_for(call, count), *sorter, sorted.owners, count,
                  group->features.begin));
    RB_TRY(rb_copy(call, &is_wrong, sorter->gathered + 1, sizeof is_wrong));
    RB_REQUIRE_UNCHANGED(call->error, !is_wrong, "features");
    RB_TRY(rb_set_bytes(call, sorter->gathered, 0, sizeof *sorter->gathered));
    return rb_copy(call, group->keys, sorted.keys, count * group->key_bytes);
}
