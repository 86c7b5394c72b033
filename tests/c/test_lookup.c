// Lookup and to_dense.
#include "tests/c/support/binned.h"
#include "tests/c/support/random.h"

SUITE(lookup);

static int64_t *random_below(int64_t limit, int64_t count) {
    int64_t *numbers = test_memory(count * sizeof(int64_t));
    for (int64_t i = 0; i < count; i++) {
        numbers[i] = random_between(0, limit - 1);
    }
    return numbers;
}

enum { AS_NUMBER, AS_SCALAR, ONE_EACH, WAYS_TO_GIVE_FEATURES };

static void check_lookup(const binned *b, bool listed, int way) {
    int64_t count = listed ? random_between(0, 2 * b->shape.rows) : b->shape.rows;
    const int64_t *rows = random_below(b->shape.rows, count);
    const int64_t *features = random_below(b->shape.features, count + 1);
    tensor *out = scattered_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(count));
    rowbin_lookup_args args = {.size = sizeof args, .out = sent(out)};
    args.flags = random_between(0, 1) ? ROWBIN_UNCHECKED : 0;
    args.rows = listed ? random_index_layout(rows, count) : NULL;
    if (way == AS_NUMBER) {
        args.feature = features[0];
    } else if (way == AS_SCALAR) {
        args.features = filled(compact_tensor(IN_CONTEXT, ROWBIN_INT64, 0, NULL),
                               (double[]){(double)features[0]});
    } else {
        args.features = random_index_layout(features, count);
    }
    OK(api->bins_lookup(b->bins, &args, NULL, &error));
    fetched(out);
    for (int64_t i = 0; i < count; i++) {
        int64_t wanted = reference_bin(b, listed ? rows[i] : i, features[way == ONE_EACH ? i : 0]);
        CHECK(get(out, i) == wanted, "at %" PRId64, i);
    }
}

static void check_to_dense(const binned *b) {
    int64_t features = b->shape.features;
    tensor *out = scattered_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(b->shape.rows, features));
    OK(api->bins_to_dense(b->bins, sent(out), NULL, &error));
    fetched(out);
    for (int64_t i = 0; i < out->count; i++) {
        CHECK(get(out, i) == reference_bin(b, i / features, i % features), "at %" PRId64, i);
    }
}

static void check_every_way(binned_shape shape) {
    const binned *b = random_binned(shape);
    for (int way = 0; way < WAYS_TO_GIVE_FEATURES; way++) {
        check_lookup(b, false, way);
        check_lookup(b, true, way);
    }
    check_to_dense(b);
    forget_all();
}

Test(lookup, matches_a_scan_of_the_row_in_every_layout) {
    for (int round = 0; round < effort(4, 1) * LAYOUTS; round++) {
        check_every_way(random_shape(round % LAYOUTS));
    }
    check_every_way((binned_shape){effort(40000, 2000), 5, 9, 8, 32, 0.5, 0});
    check_every_way((binned_shape){0, 3, 9, 8, 16, 0.5, 0});
}

Test(lookup, bad_arguments_are_named) {
    const rowbin_bins *bins = random_binned((binned_shape){3, 2, 4, 8, 16, 0.5, 0})->bins;
    const rowbin_lookup_args good = {.size = sizeof good,
                                     .out = VECTOR(IN_CONTEXT, ROWBIN_INT32, 0, 0, 0)};
    rowbin_lookup_args args = good;
    args.feature = 2;
    REFUSED(api->bins_lookup(bins, &args, NULL, &error), ROWBIN_BAD_ARGUMENT, "feature is 2");
    args.features = VECTOR(IN_CONTEXT, ROWBIN_INT32, 0, 1, -1);
    REFUSED(api->bins_lookup(bins, &args, NULL, &error), ROWBIN_BAD_ARGUMENT, "features[2] is -1");
    args.rows = VECTOR(IN_CONTEXT, ROWBIN_INT64, 0, 3, 1);
    REFUSED(api->bins_lookup(bins, &args, NULL, &error), ROWBIN_BAD_ARGUMENT, "rows[1] is 3",
            "below 3");
    args.features = VECTOR(IN_CONTEXT, ROWBIN_INT32, 0, 1);
    REFUSED(api->bins_lookup(bins, &args, NULL, &error), ROWBIN_BAD_ARGUMENT, "features", "[3]");
    args = good;
    args.rows = args.out;
    REFUSED(api->bins_lookup(bins, &args, NULL, &error), ROWBIN_BAD_ARGUMENT, "out overlaps rows");
    args.rows = VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 0, 1, 2);
    REFUSED(api->bins_lookup(bins, &args, NULL, &error), ROWBIN_BAD_TYPE, "rows is float32");
    REFUSED(api->bins_to_dense(bins, good.out, NULL, &error), ROWBIN_BAD_ARGUMENT, "[3, 2]");
    REFUSED(api->bins_to_dense(NULL, good.out, NULL, &error), ROWBIN_BAD_ARGUMENT, "bins is NULL");
}

// Guards catch a stray write here, and the sanitizers a stray read.
Test(lookup, garbage_stays_in_bounds) {
    for (int round = 0; round < effort(4, 1) * LAYOUTS; round++) {
        binned_shape shape = random_shape(round % LAYOUTS);
        const rowbin_bins *bins = garbage_bins(shape, random_between(0, 400));
        tensor *out = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(shape.rows, shape.features));
        OK(api->bins_to_dense(bins, sent(out), NULL, &error));
        fetched(out);
        out = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(500));
        rowbin_lookup_args args = {.size = sizeof args,
                                   .flags = ROWBIN_UNCHECKED,
                                   .rows = garbage_indices(500),
                                   .features = garbage_indices(500),
                                   .out = sent(out)};
        OK(api->bins_lookup(bins, &args, NULL, &error));
        fetched(out);
        forget_all();
    }
}
