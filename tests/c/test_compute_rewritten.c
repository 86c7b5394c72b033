// Calls that read an input twice, while another thread turns it into other valid contents.
#include "tests/c/support/binned.h"
#include "tests/c/support/race.h"
#include "tests/c/support/random.h"

SUITE(compute_rewritten);

enum { LENGTH = 1 << 19, ROUNDS = 8 };

// Scratch with guards, and full of garbage.
static tensor *scratch;
static const binned *b;

static rowbin_scratch guarded_scratch(uint64_t bytes) {
    scratch = compact_tensor(IN_CONTEXT, ROWBIN_UINT8, SHAPE((int64_t)bytes));
    for (int64_t i = 0; i < scratch->count; i++) {
        set(scratch, i, 0x7f); // as a key, it beats every element
    }
    return (rowbin_scratch){(char *)sent(scratch)->data + scratch->array.byte_offset, bytes};
}

static double counting(int64_t i) { return (double)i; }
static double first_is_long(int64_t i) { return i > 0 ? LENGTH : 0; }
static double halves(int64_t i) { return (double)i * LENGTH / 2; }

static rowbin_status try_is_max(const void *args) {
    sent(scratch);
    return api->is_max(context, args, NULL, &error);
}

Test(compute_rewritten, is_max_offsets) {
    tensor *offsets = vector_of(IN_CONTEXT, ROWBIN_INT32, 3, first_is_long);
    tensor *mask = compact_tensor(IN_CONTEXT, ROWBIN_UINT8, SHAPE(LENGTH));
    rowbin_is_max_args args = {.size = sizeof args,
                               .x = &vector_of(IN_CONTEXT, ROWBIN_FLOAT32, LENGTH, counting)->array,
                               .offsets = &offsets->array,
                               .mask = sent(mask)};
    uint64_t bytes;
    OK(api->is_max_scratch_bytes(context, &args, &bytes, &error));
    args.scratch = guarded_scratch(bytes);
    for (int round = 0; round < ROUNDS; round++) {
        race(try_is_max, &args, offsets, halves);
    }
    fetched(mask);
    fetched(scratch);
}

static rowbin_status try_take(const void *rows) {
    rowbin_bins *taken = NULL;
    rowbin_status status = api->bins_take(b->bins, rows, NULL, &taken, &error);
    api->bins_destroy(taken);
    return status;
}

static int64_t row_length(int64_t row) { return b->row_ptr[row + 1] - b->row_ptr[row]; }

static int64_t shortest, longest;
static double shortest_row(int64_t i) { return (double)shortest; }
static double longest_row(int64_t i) { return (double)longest; }

Test(compute_rewritten, rows_of_a_sparse_take) {
    random_seed(1);
    b = random_binned((binned_shape){200, 100, 4, 16, 32, .density = 0.2});
    for (int64_t row = 0; row < b->shape.rows; row++) {
        shortest = row_length(row) < row_length(shortest) ? row : shortest;
        longest = row_length(row) > row_length(longest) ? row : longest;
    }
    tensor *rows = vector_of(IN_CONTEXT, ROWBIN_INT32, 5000, shortest_row);
    for (int round = 0; round < ROUNDS; round++) {
        race(try_take, &rows->array, rows, longest_row);
    }
}
