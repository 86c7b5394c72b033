// The sample is cut into stripes of rows, one to a thread. Each stripe counts its own keys of every
// feature, so it can later write them straight to their places with no atomics.
#include "kernels/fit/sorter.h"

#include "kernels/device/device.h"
#include "kernels/fit/radix_sort.h"

enum {
    TILE_ROWS = 256,       // of dense input: they stay in cache while their columns are read
    ROWS_AHEAD = 8,        // of CSR input, for prefetching
    MOST_QUOTAS = 1 << 24, // over all stripes
    WATCHED = 32,          // columns of a tile, or CSR rows, between two looks at the watch
};

// A stripe's keys of a feature. It may write no more than it counted, whatever it reads later.
typedef struct quota {
    uint32_t left;
    uint32_t end; // of its places among all keys, modulo 2^32
} quota;

struct rb_sorter {
    int64_t rows, features, stripes, stripe_rows;
    quota *quotas;    // [stripes, features]
    int64_t gathered; // of the group's keys
    char *spare;      // [threads, spare_bytes]
    int64_t spare_bytes;
    // For each CSR row, how many entries earlier groups have taken from its front, or UNSORTED.
    uint32_t *taken;
    uint8_t *seen; // [stripes, features], all zero between CSR rows
};

static const uint32_t UNSORTED = UINT32_MAX;

// One pass over a piece, which counts keys or, given a group, gathers them.
typedef struct pass {
    rb_sorter *sorter;
    const rb_piece *piece;
    const rb_group *group;
    rb_fault *fault;
    rb_watch *watch;
} pass;

// The rows of a piece that are in one stripe.
typedef struct stripe {
    int64_t number, begin, end;
    quota *quotas;
    uint32_t keys_before; // the group's, modulo 2^32
} stripe;

rowbin_status rb_sorter_create(rb_call *call, int64_t rows, int64_t features, rb_sorter **created) {
    int64_t wanted = rb_clamp(MOST_QUOTAS / features, 1, rb_pool_threads(call->device->pool));
    int64_t stripe_rows = rb_max(rb_ceil_div(rows, wanted), TILE_ROWS);
    RB_TRY(RB_HOST_SCRATCH(call, 1, created));
    rb_sorter *sorter = *created;
    *sorter = (rb_sorter){.rows = rows,
                          .features = features,
                          .stripes = rb_ceil_div(rows, stripe_rows),
                          .stripe_rows = stripe_rows};
    RB_TRY(RB_HOST_SCRATCH(call, sorter->stripes * features, &sorter->quotas));
    return rb_set_bytes(call, sorter->quotas, 0, sorter->stripes * features * sizeof(quota));
}

RB_INLINE bool stops_at(const pass *pass, int64_t step) {
    return step % WATCHED == 0 && rb_is_stopped(pass->watch);
}

// Takes places among the group's keys, and gives the first.
RB_INLINE int64_t take_places(const stripe *stripe, quota *quota, uint32_t count) {
    uint32_t first = quota->end - quota->left - stripe->keys_before;
    quota->left -= count;
    return first;
}

// ---- Dense input --------------------------------------------------------------------------------

typedef struct tile {
    int rows;
    int64_t offsets[TILE_ROWS];
} tile;

RB_INLINE uint32_t count_column(rb_matrix x, const tile *tile, int64_t column) {
    uint32_t count = 0;
    for (int i = 0; i < tile->rows; i++) {
        count += rb_load_real(x.data, x.dtype, tile->offsets[i] + column * x.column_stride) != 0;
    }
    return count;
}

// Gives the number of keys written.
RB_INLINE uint32_t gather_column(rb_matrix x, const tile *tile, int64_t column,
                                 const stripe *stripe, const rb_group *group) {
    const int bytes = rb_key_bytes(x.dtype);
    union {
        uint32_t narrow[TILE_ROWS];
        uint64_t wide[TILE_ROWS];
    } found; // a zero's key is written too, and then written over, which saves a branch
    int64_t count = 0;
    for (int i = 0, rows = tile->rows; i < rows; i++) {
        double value = rb_load_real(x.data, x.dtype, tile->offsets[i] + column * x.column_stride);
        rb_store_bits(&found, bytes, count, rb_key_of(value, bytes));
        count += value != 0;
    }
    quota *quota = &stripe->quotas[group->features.begin + column];
    count = rb_min(count, quota->left);
    memcpy((char *)group->keys + take_places(stripe, quota, count) * bytes, &found, count * bytes);
    return count;
}

// Gives the number of keys gathered.
RB_INLINE int64_t read_dense_as(const pass *pass, rb_dtype dtype, stripe stripe) {
    rb_matrix x = pass->piece->dense;
    x.dtype = dtype;
    tile tile;
    int64_t gathered = 0, step = 0;
    for (int64_t first = stripe.begin; first < stripe.end; first += TILE_ROWS) {
        tile.rows = (int)rb_min(TILE_ROWS, stripe.end - first);
        for (int i = 0; i < tile.rows; i++) {
            tile.offsets[i] = rb_piece_row(pass->piece, first + i) * x.row_stride;
        }
        for (int64_t column = 0; column < x.columns; column++) {
            if (stops_at(pass, step++)) {
                return gathered;
            }
            if (pass->group) {
                gathered += gather_column(x, &tile, column, &stripe, pass->group);
            } else {
                stripe.quotas[column].left += count_column(x, &tile, column);
            }
        }
    }
    return gathered;
}

static int64_t read_dense(const pass *pass, stripe stripe) {
    switch (pass->piece->dense.dtype) {
    case RB_FLOAT32: return read_dense_as(pass, RB_FLOAT32, stripe);
    case RB_FLOAT64: return read_dense_as(pass, RB_FLOAT64, stripe);
    default: return read_dense_as(pass, pass->piece->dense.dtype, stripe);
    }
}

// ---- CSR input ----------------------------------------------------------------------------------

// The first entry whose column has come before, or the end. Columns were in range when last read.
static int64_t find_repeat(rb_vector columns, rb_range entries, uint8_t *seen, int64_t features) {
    int64_t repeat = entries.begin;
    while (repeat < entries.end &&
           !seen[rb_clamp(rb_index_once(columns, repeat), 0, features - 1)]++) {
        repeat++;
    }
    for (int64_t entry = entries.begin; entry < repeat; entry++) {
        seen[rb_clamp(rb_index_once(columns, entry), 0, features - 1)] = 0;
    }
    return repeat;
}

static void count_csr(const pass *pass, stripe stripe) {
    const rb_vector columns = pass->piece->columns;
    const int64_t features = pass->sorter->features;
    for (int64_t i = stripe.begin; i < stripe.end && !stops_at(pass, i); i++) {
        rb_range entries = rb_piece_entries(pass->piece, i);
        int64_t entry = entries.begin;
        bool rises = true;
        for (int64_t before = -1; entry < entries.end; entry++) {
            int64_t column = rb_index_once(columns, entry);
            if (column < 0 || column >= features) {
                break;
            }
            stripe.quotas[column].left++;
            rises &= column > before;
            before = column;
        }
        pass->sorter->taken[pass->piece->first_row + i] = rises ? 0 : UNSORTED;
        if (!rises) {
            entry = find_repeat(columns, (rb_range){entries.begin, entry},
                                pass->sorter->seen + stripe.number * features, features);
        }
        if (entry < entries.end) {
            rb_fault_note(pass->fault, entry);
            return;
        }
    }
}

RB_INLINE void prefetch_row(const rb_piece *piece, int64_t i, uint32_t taken) {
    rb_range row = rb_piece_entries(piece, i);
    if (taken < row.end - row.begin) {
        const char *columns = rb_vector_slice(piece->columns, row.begin + taken, 1).data;
        const char *values = rb_vector_slice(piece->values, row.begin + taken, 1).data;
        for (int line = 0; line < 2; line++) {
            __builtin_prefetch(columns + 64 * line);
            __builtin_prefetch(values + 64 * line);
        }
    }
}

// A sorted row is read only from where the last group left it to where this one does.
// Gives the number of keys gathered.
RB_INLINE int64_t gather_csr_as(const pass *pass, rb_dtype dtype, stripe stripe) {
    uint32_t *taken = pass->sorter->taken + pass->piece->first_row;
    const rb_group group = *pass->group;
    const int bytes = rb_key_bytes(dtype);
    rb_piece piece = *pass->piece;
    piece.values.dtype = dtype;
    int64_t gathered = 0;
    for (int64_t i = stripe.begin; i < stripe.end && !stops_at(pass, i); i++) {
        if (i + ROWS_AHEAD < stripe.end) {
            prefetch_row(&piece, i + ROWS_AHEAD, taken[i + ROWS_AHEAD]);
        }
        const rb_range row = rb_piece_entries(&piece, i);
        const bool is_sorted = taken[i] != UNSORTED;
        int64_t entry = row.begin + (is_sorted ? taken[i] : 0);
        for (; entry < row.end; entry++) {
            int64_t column = rb_index_once(piece.columns, entry);
            if (column >= group.features.begin && column < group.features.end &&
                stripe.quotas[column].left > 0) {
                uint64_t key = rb_key_of(rb_vector_real(piece.values, entry), bytes);
                int64_t place = take_places(&stripe, &stripe.quotas[column], 1);
                __builtin_prefetch((char *)group.keys + place * bytes + 16); // its next line
                rb_store_bits(group.keys, bytes, place, key);
                gathered++;
            } else if (is_sorted) {
                break;
            }
        }
        taken[i] = is_sorted ? (uint32_t)(entry - row.begin) : UNSORTED;
    }
    return gathered;
}

static int64_t gather_csr(const pass *pass, stripe stripe) {
    switch (pass->piece->values.dtype) {
    case RB_FLOAT32: return gather_csr_as(pass, RB_FLOAT32, stripe);
    case RB_FLOAT64: return gather_csr_as(pass, RB_FLOAT64, stripe);
    default: return gather_csr_as(pass, pass->piece->values.dtype, stripe);
    }
}

// ---- The steps ----------------------------------------------------------------------------------

static void read_stripe(void *job, int64_t task, int64_t task_end, int worker) {
    const pass *pass = job;
    const rb_piece *piece = pass->piece;
    const rb_group *group = pass->group;
    rb_sorter *sorter = pass->sorter;
    const int64_t number = piece->first_row / sorter->stripe_rows + task;
    const int64_t begin = number * sorter->stripe_rows - piece->first_row;
    const stripe stripe = {number, rb_max(begin, 0),
                           rb_min(begin + sorter->stripe_rows, piece->count),
                           sorter->quotas + number * sorter->features,
                           group ? (uint32_t)group->starts[group->runs.begin] : 0};
    if (piece->is_csr && !group) {
        count_csr(pass, stripe);
    } else {
        int64_t gathered = (piece->is_csr ? gather_csr : read_dense)(pass, stripe);
        __atomic_fetch_add(&sorter->gathered, gathered, __ATOMIC_RELAXED);
    }
}

static rowbin_status run_pass(rb_call *call, pass pass) {
    const int64_t rows = pass.sorter->stripe_rows;
    int64_t stripes = rb_ceil_div(pass.piece->first_row % rows + pass.piece->count, rows);
    return rb_parallel(call, stripes, 1, read_stripe, &pass);
}

rowbin_status rb_sorter_count(rb_call *call, rb_sorter *sorter, const rb_piece *piece,
                              rb_fault *fault) {
    if (piece->is_csr && !sorter->taken) {
        RB_TRY(RB_HOST_SCRATCH(call, sorter->rows, &sorter->taken));
        RB_TRY(RB_HOST_SCRATCH(call, sorter->stripes * sorter->features, &sorter->seen));
        RB_TRY(rb_set_bytes(call, sorter->seen, 0, sorter->stripes * sorter->features));
    }
    return run_pass(call, (pass){sorter, piece, NULL, fault, &call->watch});
}

rowbin_status rb_sorter_totals(rb_call *call, rb_sorter *sorter, int32_t *totals) {
    for (int64_t f = 0, keys = 0; f < sorter->features; f++) {
        RB_TRY(rb_check_stop_at(call, f));
        const int64_t before = keys;
        for (int64_t stripe = 0; stripe < sorter->stripes; stripe++) {
            quota *quota = &sorter->quotas[stripe * sorter->features + f];
            keys += quota->left;
            quota->end = (uint32_t)keys;
        }
        totals[f] = keys - before <= INT32_MAX ? (int32_t)(keys - before) : -1;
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

rowbin_status rb_sorter_gather(rb_call *call, rb_sorter *sorter, const rb_piece *piece,
                               const rb_group *group) {
    return run_pass(call, (pass){sorter, piece, group, NULL, &call->watch});
}

static void sort_runs(void *job, int64_t begin, int64_t end, int worker) {
    const pass *pass = job;
    for (int64_t run = begin; run < end; run++) {
        rb_keys keys = rb_group_keys(pass->group, run);
        rb_radix_sort(keys.data, pass->sorter->spare + worker * pass->sorter->spare_bytes,
                      keys.bytes, keys.count, pass->watch);
    }
}

rowbin_status rb_sorter_sort(rb_call *call, rb_sorter *sorter, const rb_group *group) {
    // No quota was passed, so if the total is met, each is.
    RB_REQUIRE_UNCHANGED(call->error, sorter->gathered == rb_group_offset(group, group->runs.end),
                         "features");
    sorter->gathered = 0;
    return rb_for_runs(call, group, sort_runs, &(pass){sorter, NULL, group, NULL, &call->watch});
}
