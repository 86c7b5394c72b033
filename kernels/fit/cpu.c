// The sample is cut into stripes of rows, one to a thread. Each stripe counts its own keys of every
// feature, so it can later write them straight to their places with no atomics.
#include "kernels/fit/sorter.h"

#include "kernels/fit/cpu_radix_sort.h"

enum {
    TILE_ROWS = 256,       // of dense input: they stay in cache while their columns are read
    ROWS_AHEAD = 8,        // of CSR input, for prefetching
    MOST_COUNTS = 1 << 24, // over all stripes
};

struct rb_sorter {
    int64_t features, stripes, stripe_rows;
    uint32_t *counts; // [stripes, features]; while a group is gathered, where its next keys go
    char *spare;      // [threads, spare_bytes]
    int64_t spare_bytes;
    // For each CSR row, how many entries earlier groups have taken from its front, or UNSORTED.
    uint32_t *taken;
};

static const uint32_t UNSORTED = UINT32_MAX;

// One pass over the sample, which counts keys or, given a group, gathers them.
typedef struct pass {
    const rb_sorter *sorter;
    const rb_sample *sample;
    const rb_group *group;
    uint8_t *seen; // [stripes, features], all zero between rows
    rb_fault *fault;
} pass;

rowbin_status rb_sorter_create(rb_call *call, int64_t rows, int64_t features, rb_sorter **created) {
    int64_t wanted = rb_clamp(MOST_COUNTS / features, 1, rb_pool_threads(call->device->pool));
    int64_t stripe_rows = rb_max(rb_ceil_div(rows, wanted), TILE_ROWS);
    RB_TRY(RB_HOST_SCRATCH(call, 1, created));
    rb_sorter *sorter = *created;
    *sorter = (rb_sorter){.features = features,
                          .stripes = rb_ceil_div(rows, stripe_rows),
                          .stripe_rows = stripe_rows};
    RB_TRY(RB_HOST_SCRATCH(call, sorter->stripes * features, &sorter->counts));
    memset(sorter->counts, 0, sorter->stripes * features * sizeof *sorter->counts);
    return ROWBIN_OK;
}

// Where the stripe that starts at `row` has its part of an array of [stripes, features].
static int64_t stripe_offset(const rb_sorter *sorter, int64_t row) {
    return row / sorter->stripe_rows * sorter->features;
}

// ---- Dense input --------------------------------------------------------------------------------

typedef struct tile {
    int rows;
    int64_t offsets[TILE_ROWS];
} tile;

RB_INLINE void count_tile(rb_matrix x, const tile *tile, uint32_t *counts) {
    for (int64_t column = 0; column < x.columns; column++) {
        uint32_t count = 0;
        for (int i = 0; i < tile->rows; i++) {
            count +=
                rb_load_real(x.data, x.dtype, tile->offsets[i] + column * x.column_stride) != 0;
        }
        counts[column] += count;
    }
}

RB_INLINE void gather_tile(rb_matrix x, const tile *tile, uint32_t *next, char *keys) {
    const int bytes = rb_key_bytes(x.dtype);
    union {
        uint32_t narrow[TILE_ROWS];
        uint64_t wide[TILE_ROWS];
    } found; // a zero's key is written too, and then written over, which saves a branch
    for (int64_t column = 0; column < x.columns; column++) {
        size_t count = 0;
        for (int i = 0, rows = tile->rows; i < rows; i++) {
            double value =
                rb_load_real(x.data, x.dtype, tile->offsets[i] + column * x.column_stride);
            rb_store_bits(&found, bytes, (int64_t)count, rb_key_of(value, bytes));
            count += value != 0;
        }
        memcpy(keys + (size_t)next[column] * bytes, &found, count * bytes);
        next[column] += count;
    }
}

RB_INLINE void read_dense_as(const pass *pass, rb_dtype dtype, int64_t begin, int64_t end) {
    uint32_t *counts = pass->sorter->counts + stripe_offset(pass->sorter, begin);
    rb_matrix x = pass->sample->dense;
    x.dtype = dtype;
    tile tile;
    for (int64_t first = begin; first < end; first += TILE_ROWS) {
        tile.rows = (int)rb_min(TILE_ROWS, end - first);
        for (int i = 0; i < tile.rows; i++) {
            tile.offsets[i] = rb_sampled_row(pass->sample, first + i) * x.row_stride;
        }
        if (pass->group) {
            gather_tile(x, &tile, counts + pass->group->features.begin, pass->group->keys);
        } else {
            count_tile(x, &tile, counts);
        }
    }
}

static void read_dense(void *job, int64_t begin, int64_t end, int worker) {
    const pass *pass = job;
    switch (pass->sample->dense.dtype) {
    case RB_FLOAT32: read_dense_as(pass, RB_FLOAT32, begin, end); break;
    case RB_FLOAT64: read_dense_as(pass, RB_FLOAT64, begin, end); break;
    default: read_dense_as(pass, pass->sample->dense.dtype, begin, end); break;
    }
}

// ---- CSR input ----------------------------------------------------------------------------------

// The first entry whose column has come before, or the end. Columns are in range.
static int64_t find_repeat(rb_vector columns, rb_range entries, uint8_t *seen) {
    int64_t repeat = entries.begin;
    while (repeat < entries.end && !seen[rb_vector_index(columns, repeat)]++) {
        repeat++;
    }
    for (int64_t entry = entries.begin; entry < repeat; entry++) {
        seen[rb_vector_index(columns, entry)] = 0;
    }
    return repeat;
}

static void count_csr(void *job, int64_t begin, int64_t end, int worker) {
    const pass *pass = job;
    const rb_vector columns = pass->sample->columns;
    const int64_t features = pass->sorter->features, stripe = stripe_offset(pass->sorter, begin);
    uint32_t *counts = pass->sorter->counts + stripe;
    for (int64_t i = begin; i < end; i++) {
        rb_range entries = rb_sampled_entries(pass->sample, i);
        int64_t entry = entries.begin;
        bool rises = true;
        for (int64_t before = -1; entry < entries.end; entry++) {
            int64_t column = rb_vector_index(columns, entry);
            if (column < 0 || column >= features) {
                break;
            }
            counts[column]++;
            rises &= column > before;
            before = column;
        }
        pass->sorter->taken[i] = rises ? 0 : UNSORTED;
        if (!rises) {
            entry = find_repeat(columns, (rb_range){entries.begin, entry}, pass->seen + stripe);
        }
        if (entry < entries.end) {
            rb_fault_note(pass->fault, pass->sample->first_entry + entry);
            return;
        }
    }
}

RB_INLINE void prefetch_row(const rb_sample *sample, int64_t i, uint32_t taken) {
    rb_range row = rb_sampled_entries(sample, i);
    if (taken < row.end - row.begin) {
        const char *columns = rb_vector_slice(sample->columns, row.begin + taken, 1).data;
        const char *values = rb_vector_slice(sample->values, row.begin + taken, 1).data;
        for (int line = 0; line < 2; line++) {
            __builtin_prefetch(columns + 64 * line);
            __builtin_prefetch(values + 64 * line);
        }
    }
}

// A sorted row is read only from where the last group left it to where this one does.
RB_INLINE void gather_csr_as(const pass *pass, rb_dtype dtype, int64_t begin, int64_t end) {
    uint32_t *next = pass->sorter->counts + stripe_offset(pass->sorter, begin);
    uint32_t *taken = pass->sorter->taken;
    const rb_group group = *pass->group;
    const int bytes = rb_key_bytes(dtype);
    rb_sample sample = *pass->sample;
    sample.values.dtype = dtype;
    for (int64_t i = begin; i < end; i++) {
        if (i + ROWS_AHEAD < end) {
            prefetch_row(&sample, i + ROWS_AHEAD, taken[i + ROWS_AHEAD]);
        }
        const rb_range row = rb_sampled_entries(&sample, i);
        const bool is_sorted = taken[i] != UNSORTED;
        int64_t entry = row.begin + (is_sorted ? taken[i] : 0);
        for (; entry < row.end; entry++) {
            int64_t column = rb_vector_index(sample.columns, entry);
            if (column >= group.features.begin && column < group.features.end) {
                uint64_t key = rb_key_of(rb_vector_real(sample.values, entry), bytes);
                int64_t place = next[column]++;
                __builtin_prefetch((char *)group.keys + place * bytes +
                                   16); // its next line, in time
                rb_store_bits(group.keys, bytes, place, key);
            } else if (is_sorted) {
                break;
            }
        }
        taken[i] = is_sorted ? (uint32_t)(entry - row.begin) : UNSORTED;
    }
}

static void gather_csr(void *job, int64_t begin, int64_t end, int worker) {
    const pass *pass = job;
    switch (pass->sample->values.dtype) {
    case RB_FLOAT32: gather_csr_as(pass, RB_FLOAT32, begin, end); break;
    case RB_FLOAT64: gather_csr_as(pass, RB_FLOAT64, begin, end); break;
    default: gather_csr_as(pass, pass->sample->values.dtype, begin, end); break;
    }
}

// ---- The steps ----------------------------------------------------------------------------------

rowbin_status rb_sorter_count(rb_call *call, rb_sorter *sorter, const rb_sample *piece,
                              rb_fault *fault) {
    pass pass = {.sorter = sorter, .sample = piece, .fault = fault};
    if (piece->is_csr) {
        RB_TRY(RB_HOST_SCRATCH(call, piece->count, &sorter->taken));
        RB_TRY(RB_HOST_SCRATCH(call, sorter->stripes * sorter->features, &pass.seen));
        memset(pass.seen, 0, sorter->stripes * sorter->features);
    }
    return rb_parallel(call, piece->count, sorter->stripe_rows,
                       piece->is_csr ? count_csr : read_dense, &pass);
}

rowbin_status rb_sorter_totals(rb_call *call, const rb_sorter *sorter, int32_t *totals) {
    memcpy(totals, sorter->counts, sorter->features * sizeof *totals);
    for (int64_t stripe = 1; stripe < sorter->stripes; stripe++) {
        for (int64_t f = 0; f < sorter->features; f++) {
            totals[f] += (int32_t)sorter->counts[stripe * sorter->features + f];
        }
    }
    return ROWBIN_OK;
}

rowbin_status rb_sorter_reserve(rb_call *call, rb_sorter *sorter, int key_bytes, int64_t group_keys,
                                int64_t feature_keys) {
    // A thread touches only as much as its largest feature needs.
    sorter->spare_bytes = feature_keys * key_bytes;
    return RB_HOST_SCRATCH(call, rb_pool_threads(call->device->pool) * sorter->spare_bytes,
                           &sorter->spare);
}

rowbin_status rb_sorter_gather(rb_call *call, rb_sorter *sorter, const rb_sample *piece,
                               const rb_group *group) {
    uint32_t place = 0;
    for (int64_t f = group->features.begin; f < group->features.end; f++) {
        for (int64_t stripe = 0; stripe < sorter->stripes; stripe++) {
            uint32_t count = sorter->counts[stripe * sorter->features + f];
            sorter->counts[stripe * sorter->features + f] = place;
            place += count;
        }
    }
    return rb_parallel(call, piece->count, sorter->stripe_rows,
                       piece->is_csr ? gather_csr : read_dense,
                       &(pass){.sorter = sorter, .sample = piece, .group = group});
}

static void sort_features(void *job, int64_t begin, int64_t end, int worker) {
    const rb_sorter *sorter = ((const pass *)job)->sorter;
    const rb_group *group = ((const pass *)job)->group;
    for (int64_t f = begin; f < end; f++) {
        rb_keys keys = rb_group_keys(group, f);
        rb_radix_sort(keys.data, sorter->spare + worker * sorter->spare_bytes, keys.bytes,
                      keys.count);
    }
}

rowbin_status rb_sorter_sort(rb_call *call, rb_sorter *sorter, const rb_group *group) {
    RB_TRY(rb_for_features(call, group, sort_features, &(pass){.sorter = sorter, .group = group}));
    return ROWBIN_OK;
}
