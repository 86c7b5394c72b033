#include "tests/c/support/binned.h"
#include "tests/c/support/random.h"

SUITE(take_into);

static rowbin_dtype unsigned_of(int bits) { return (rowbin_dtype){ROWBIN_CODE_UINT, bits, 1}; }

static const rowbin_array *random_rows(const binned *b, int64_t count) {
    int64_t *rows = test_memory(count * sizeof *rows + 1);
    for (int64_t i = 0; i < count; i++) {
        rows[i] = random_between(0, b->shape.rows - 1);
    }
    return random_index_layout(rows, count);
}

static void destroy_bins(void *bins) { api->bins_destroy(bins); }

Test(take_into, gives_the_arrays_of_bins_take_and_zeros_after_them) {
    for (int trial = 0; trial < effort(4, 1) * LAYOUTS; trial++) {
        random_seed(trial);
        binned_shape shape = random_shape(trial % LAYOUTS);
        shape.rows += 1;
        const binned *b = random_binned(shape);
        const int64_t count = trial == 0 ? 0 : random_between(1, 300), spare = trial % 3;
        rowbin_take_args args = {.size = sizeof args, .rows = random_rows(b, count)};
        rowbin_bins *taken;
        OK(api->bins_take(b->bins, args.rows, NULL, &taken, &error));
        rowbin_row_wise_data data = {.size = sizeof data};
        OK(api->bins_get_row_wise_data(remember(taken, destroy_bins), &data, &error));
        kept(data.feature_offsets);
        kept(data.omitted_bins);
        const tensor *wanted = copy_of(kept(data.values));

        const rowbin_dtype stored = unsigned_of(shape.value_bits);
        tensor *values = data.is_sparse
                             ? compact_tensor(IN_CONTEXT, stored, SHAPE(wanted->count + spare))
                             : compact_tensor(IN_CONTEXT, stored, SHAPE(count, shape.features));
        tensor *row_ptr = compact_tensor(IN_CONTEXT, ROWBIN_INT64, SHAPE(count + 1));
        args.values = sent(values);
        args.row_ptr = data.is_sparse ? sent(row_ptr) : NULL;
        OK(api->bins_take_into(b->bins, &args, NULL, &error));
        fetched(values);
        for (int64_t i = 0; i < values->count; i++) {
            CHECK(get(values, i) == (i < wanted->count ? get(wanted, i) : 0), "trial %d", trial);
        }
        const tensor *starts = data.is_sparse ? copy_of(kept(data.row_ptr)) : NULL;
        row_ptr = starts ? fetched(row_ptr) : NULL;
        for (int64_t i = 0; starts && i <= count; i++) {
            CHECK(get(row_ptr, i) == get(starts, i), "trial %d", trial);
        }
        forget_all();
    }
}

Test(take_into, too_little_room_is_refused_or_when_unchecked_shown_by_row_ptr) {
    random_seed(1);
    const binned *b = random_binned((binned_shape){100, 60, 4, 16, 32, .density = 0.9});
    const int64_t count = 2000;
    tensor *values = compact_tensor(IN_CONTEXT, ROWBIN_INT16, SHAPE(7));
    tensor *row_ptr = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(count + 1));
    rowbin_take_args args = {
        .size = sizeof args, .rows = random_rows(b, count), .row_ptr = sent(row_ptr)};
    OK(api->bins_take_into(b->bins, &args, NULL, &error));
    const int64_t needed = (int64_t)get(fetched(row_ptr), count);
    args.values = sent(values);
    REFUSED(api->bins_take_into(b->bins, &args, NULL, &error), ROWBIN_BAD_ARGUMENT, "room for 7",
            formatted("hold %" PRId64, needed));
    args.flags = ROWBIN_UNCHECKED;
    OK(api->bins_take_into(b->bins, &args, NULL, &error));
    fetched(values);
    CHECK(get(fetched(row_ptr), count) == (double)needed);

    args = (rowbin_take_args){.size = sizeof args, .rows = args.rows};
    args.row_ptr = sent(compact_tensor(IN_CONTEXT, ROWBIN_INT16, SHAPE(count + 1)));
    REFUSED(api->bins_take_into(b->bins, &args, NULL, &error), ROWBIN_BAD_TYPE, "row_ptr is int16");
    args.rows = garbage_indices(count);
    REFUSED(api->bins_take_into(b->bins, &args, NULL, &error), ROWBIN_BAD_ARGUMENT, "rows[");
    args.flags = ROWBIN_UNCHECKED;
    args.values = sent(values);
    OK(api->bins_take_into(b->bins, &args, NULL, &error));
    fetched(values);
}
