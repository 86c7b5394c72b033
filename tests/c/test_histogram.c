// Histograms against exact integer arithmetic. Matching it bit for bit is what makes the two
// builds, and any thread count, agree.
#include <math.h>
#include <string.h>

#include "tests/c/support/binned.h"
#include "tests/c/support/random.h"

SUITE(histogram);

typedef enum choice { ALL_ROWS, ONE_LIST, LISTS, NODE_IDS, CHOICES } choice;

typedef struct request {
    choice choice;
    int64_t channels, nodes;
    bool counts, bound_given;
    double wanted; // the share of features that a mask keeps, or 0 for no mask
    bool apart;    // with an array for each channel
} request;

// Listed rows, each with its node or -1.
typedef struct listing {
    int64_t count, *rows, *nodes;
} listing;

typedef struct rule {
    int exponent[ROWBIN_MAX_CHANNELS + 1]; // of each channel's quantum
} rule;

// ---- The reference ------------------------------------------------------------------------------

static int quantum_exponent(double bound, int64_t total_rows) {
    int e = -149, log_rows = 0;
    while (ldexp(1, e) < bound) {
        e++;
    }
    while ((int64_t)1 << log_rows < total_rows) {
        log_rows++;
    }
    return e - (53 - log_rows < 30 ? 53 - log_rows : 30);
}

static int64_t in_quanta(double value, int exponent) {
    int e;
    __int128 whole = (int64_t)ldexp(frexp(fabs(value), &e), 24);
    int shift = exponent - (e - 24);
    if (value == 0 || shift > 30) {
        return 0;
    }
    whole <<= 64 - shift; // with 64 bits after the point
    uint64_t fraction = (uint64_t)whole, half = (uint64_t)1 << 63;
    int64_t quanta = (int64_t)(whole >> 64);
    quanta += fraction > half || (fraction == half && quanta % 2 == 1);
    return value < 0 ? -quanta : quanta;
}

static void fill_omitted(const binned *b, int64_t width, const int64_t *totals, int64_t *sums) {
    for (int64_t f = 0; f < b->shape.features; f++) {
        for (int64_t c = 0; c < width && b->omitted_bins[f] >= 0; c++) {
            int64_t stored = 0;
            for (int64_t slot = b->feature_offsets[f]; slot < b->feature_offsets[f + 1]; slot++) {
                stored += sums[slot * width + c];
            }
            sums[(b->feature_offsets[f] + b->omitted_bins[f]) * width + c] += totals[c] - stored;
        }
    }
}

static int64_t *exact_sums(const binned *b, request r, listing list, const tensor *values,
                           const rule *rule) {
    int64_t width = r.channels + r.counts, table = b->slots * width;
    int64_t *sums = test_memory(r.nodes * table * sizeof(int64_t));
    int64_t *totals = test_memory(r.nodes * width * sizeof(int64_t));
    for (int64_t i = 0; i < list.count; i++) {
        int64_t row = list.rows[i], node = list.nodes[i];
        for (int64_t c = 0; c < width && node >= 0; c++) {
            int64_t quanta = c == r.channels
                                 ? 1
                                 : in_quanta(get(values, row * r.channels + c), rule->exponent[c]);
            totals[node * width + c] += quanta;
            for (int64_t j = b->row_ptr[row]; j < b->row_ptr[row + 1]; j++) {
                int64_t slot = b->feature_offsets[b->features[j]] + b->bin_ids[j];
                sums[node * table + slot * width + c] += quanta;
            }
        }
    }
    for (int64_t node = 0; node < r.nodes; node++) {
        fill_omitted(b, width, totals + node * width, sums + node * table);
    }
    return sums;
}

static void clear_unwanted(const binned *b, const tensor *mask, const tensor *out, int64_t *sums) {
    const int64_t width = out->shape[2];
    for (int64_t f = 0; f < mask->count; f++) {
        const int64_t begin = b->feature_offsets[f], end = b->feature_offsets[f + 1];
        for (int64_t node = 0; node < out->shape[0] && !get(mask, f); node++) {
            memset(sums + (node * b->slots + begin) * width, 0,
                   (end - begin) * width * sizeof *sums);
        }
    }
}

// A long double holds any sum exactly, so the cast is the only rounding.
static void check_sums(const tensor *out, const int64_t *sums, const rule *rule) {
    for (int64_t i = 0; i < out->count; i++) {
        long double exact = sums[i] ? ldexpl(sums[i], rule->exponent[i % out->shape[2]]) : 0;
        double wanted = out->array.dtype.bits == 32 ? (float)exact : (double)exact;
        double got = get(out, i);
        CHECK(got == wanted && !signbit(got) == !signbit(wanted),
              "Element %" PRId64 " of [%" PRId64 ", %" PRId64 ", %" PRId64 "] is %a, not %a", i,
              out->shape[0], out->shape[1], out->shape[2], got, wanted);
    }
}

// ---- Random requests ----------------------------------------------------------------------------

// A channel is zeros, denormals, huge, all at its bound, full of ties, or ordinary.
static double random_value(int64_t kind) {
    switch (kind % 8) {
    case 0: return random_between(0, 1) ? 0.0 : -0.0;
    case 1: return ldexp((double)random_between(-999, 999), -149);
    case 2: return ldexp(2 * random_unit() - 1, 127) * 1.99;
    case 3: return kind % 16 < 8 ? 4 : -4;
    case 4: return random_between(0, 20) ? ldexp((double)random_between(-99, 99), -32) : 1;
    default: return random_normal();
    }
}

static tensor *random_values(int64_t rows, int64_t channels) {
    int rank = channels == 1 ? (int)random_between(1, 2) : 2;
    tensor *values = (random_between(0, 1) ? scattered_tensor : compact_tensor)(
        IN_CONTEXT, ROWBIN_FLOAT32, rank, (int64_t[]){rows, channels});
    for (int64_t c = 0; c < channels; c++) {
        int64_t kind = random_between(0, 15);
        for (int64_t row = 0; row < rows; row++) {
            set(values, row * channels + c, random_value(kind));
        }
    }
    return values;
}

static void part_channels(const tensor *values, int64_t count, rowbin_histogram_args *args) {
    const rowbin_array **channels = test_memory(count * sizeof(void *));
    const bool are_alike = random_between(0, 1);
    for (int64_t c = 0; c < count; c++) {
        tensor *channel = (are_alike ? compact_tensor : scattered_tensor)(
            IN_CONTEXT, ROWBIN_FLOAT32, 1, values->shape);
        for (int64_t row = 0; row < channel->count; row++) {
            set(channel, row, get(values, row * count + c));
        }
        channels[c] = sent(channel);
    }
    args->values = NULL;
    args->channels = channels;
    args->channel_count = count;
}

static tensor *random_mask(int64_t features, double wanted) {
    tensor *mask = scattered_tensor(IN_CONTEXT, ROWBIN_BOOL, SHAPE(features));
    for (int64_t f = 0; f < features; f++) {
        set(mask, f, random_unit() < wanted);
    }
    return mask;
}

// Node sizes are uneven, and some nodes are empty.
static listing choose_rows(int64_t rows, request r, rowbin_histogram_args *args) {
    bool listed = r.choice == ONE_LIST || r.choice == LISTS;
    listing list = {.count = listed ? random_between(rows / 2, 2 * rows) : rows};
    list.rows = test_memory(list.count * sizeof(int64_t));
    list.nodes = test_memory(list.count * sizeof(int64_t));
    int64_t *offsets = test_memory((r.nodes + 1) * sizeof(int64_t));
    for (int64_t i = 0; i < list.count; i++) {
        double place = r.choice == NODE_IDS ? random_unit() : (double)i / (double)list.count;
        bool skipped = r.choice == NODE_IDS && random_between(0, 5) == 0;
        list.rows[i] = listed ? random_between(0, rows - 1) : i;
        list.nodes[i] = skipped ? -1 : (int64_t)(place * place * place * (double)r.nodes);
        offsets[list.nodes[i] + 1] += !skipped;
    }
    for (int64_t node = 0; node < r.nodes; node++) {
        offsets[node + 1] += offsets[node];
    }
    args->rows = listed ? random_index_layout(list.rows, list.count) : NULL;
    args->node_offsets = r.choice == LISTS ? random_index_layout(offsets, r.nodes + 1) : NULL;
    args->node_ids = r.choice == NODE_IDS ? random_index_layout(list.nodes, rows) : NULL;
    return list;
}

// Checks histogram_bound on the way.
static rule choose_rule(tensor *values, request r, rowbin_histogram_args *args) {
    int64_t rows = values->shape[0];
    const int64_t totals[] = {0, 0, 0, 1, 1 << 23, (1 << 23) + 1, (int64_t)1 << 53};
    args->total_rows = RANDOM_OF(totals);
    tensor *bound = scattered_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(r.channels));
    OK(api->histogram_bound(context, args->values, sent(bound), 0, NULL, &error));
    fetched(bound);
    rule rule = {0};
    for (int64_t c = 0; c < r.channels; c++) {
        double largest = 0;
        for (int64_t row = 0; row < rows; row++) {
            largest = fmax(largest, fabs(get(values, row * r.channels + c)));
        }
        CHECK(get(bound, c) == largest);
        set(bound, c, r.bound_given && largest < 1e30 && c % 2 ? 3 * largest : largest);
        rule.exponent[c] =
            quantum_exponent(get(bound, c), args->total_rows ? args->total_rows : rows);
    }
    args->bound = r.bound_given ? sent(bound) : NULL;
    return rule;
}

// Exactly as much as is asked for, between guards, and full of rubbish.
static tensor *give_scratch(const rowbin_bins *bins, rowbin_histogram_args *args) {
    OK(api->bins_histogram_scratch_bytes(bins, args, &args->scratch.bytes, &error));
    int64_t words = (int64_t)args->scratch.bytes / 8;
    tensor *scratch = strided_tensor(IN_CONTEXT, ROWBIN_INT64, SHAPE(words), (int64_t[]){1}, 2);
    args->scratch.data = (char *)sent(scratch)->data + scratch->array.byte_offset;
    return scratch;
}

static void check_request(const binned *b, request r) {
    r.nodes = r.choice == LISTS || r.choice == NODE_IDS ? r.nodes : 1;
    tensor *values = random_values(b->shape.rows, r.channels);
    tensor *out = (random_between(0, 1) ? scattered_tensor : compact_tensor)(
        IN_CONTEXT, random_between(0, 2) ? ROWBIN_FLOAT64 : ROWBIN_FLOAT32,
        SHAPE(r.nodes, b->slots, r.channels + r.counts));
    rowbin_histogram_args args = {.size = sizeof args, .values = sent(values), .out = sent(out)};
    args.flags = (r.counts ? ROWBIN_COUNTS : 0) | (random_between(0, 3) ? 0 : ROWBIN_UNCHECKED);
    listing list = choose_rows(b->shape.rows, r, &args);
    rule rule = choose_rule(values, r, &args);
    if (r.apart) {
        part_channels(values, r.channels, &args);
    }
    tensor *mask = r.wanted > 0 ? random_mask(b->shape.features, r.wanted) : NULL;
    args.features = mask ? sent(mask) : NULL;
    tensor *scratch = random_between(0, 1) ? give_scratch(b->bins, &args) : NULL;
    OK(api->bins_histogram(b->bins, &args, NULL, &error));
    int64_t *sums = exact_sums(b, r, list, values, &rule);
    if (mask) {
        clear_unwanted(b, mask, out, sums);
    }
    check_sums(fetched(out), sums, &rule);
    if (scratch) {
        fetched(scratch);
    }
}

static void check_every_choice(binned_shape shape, int64_t channels, int64_t nodes) {
    const binned *b = random_binned(shape);
    for (choice choice = ALL_ROWS; choice < CHOICES; choice++) {
        check_request(b, (request){choice, channels, nodes, random_between(0, 1),
                                   .bound_given = random_between(0, 1)});
    }
    forget_all();
}

// ---- Sums ---------------------------------------------------------------------------------------

Test(histogram, is_exact_in_every_layout) {
    for (int round = 0; round < effort(6, 1) * LAYOUTS; round++) {
        check_every_choice(random_shape(round % LAYOUTS), random_between(1, 5),
                           random_between(1, 6));
    }
}

static void check_masks(binned_shape shape, int64_t channels) {
    const binned *b = random_binned(shape);
    const double shares[] = {1e-9, 0.1, 0.4, 0.8, 1};
    for (int i = 0; i < COUNT(shares); i++) {
        check_request(b, (request){(choice)random_between(0, CHOICES - 1), channels, 3,
                                   random_between(0, 1), .wanted = shares[i]});
    }
    forget_all();
}

Test(histogram, is_zero_in_unwanted_features) {
    for (int layout = 0; layout < LAYOUTS; layout++) {
        check_masks(random_shape(layout), random_between(1, 3));
    }
    check_masks((binned_shape){effort(5000, 300), 136, 256, 8, 0, 0, 0}, 2);
    check_masks((binned_shape){effort(70000, 300), 7, 9, 8, 0, 0, 0}, 1);
    check_masks((binned_shape){60, 1100, 4, 8, 0, 0, 0}, 2);
    check_masks((binned_shape){200, 25, 2048, 16, 0, 0, 0}, 2);
    check_masks((binned_shape){200, 6, 9000, 16, 0, 0, 0}, 2);
    check_masks((binned_shape){9, 0, 5, 8, 0, 0, 0}, 2);
}

Test(histogram, takes_channels_that_lie_apart) {
    const int64_t channels[] = {1, 2, 2, 2, 3, 256};
    for (int i = 0; i < 2 * COUNT(channels); i++) {
        const binned *b =
            random_binned((binned_shape){i == 2 ? 0 : 150, 9, 20, 8, i % 2 * 32, 0.5, 0});
        check_request(b, (request){(choice)(i % CHOICES), channels[i / 2], 3, random_between(0, 1),
                                   .apart = true});
        forget_all();
    }
}

Test(histogram, takes_up_to_256_channels) {
    const int64_t channels[] = {7, 16, 33, 256};
    for (int i = 0; i < effort(COUNT(channels), 2); i++) {
        check_every_choice((binned_shape){150, 9, 20, 8, 0, 0, 0}, channels[i], 3);
        check_every_choice((binned_shape){150, 30, 6, 16, 32, 0.3, 0}, channels[i], 3);
    }
}

Test(histogram, takes_no_rows_and_no_features) {
    for (int bits = 0; bits <= 16; bits += 16) {
        check_every_choice((binned_shape){0, 3, 5, 8, bits, 0.5, 0}, 2, 3);
        check_every_choice((binned_shape){9, 0, 5, 8, bits, 0.5, 0}, 2, 3);
    }
}

Test(histogram, takes_many_rows_in_few_slots) {
    int64_t rows = effort(150000, 5000);
    check_every_choice((binned_shape){rows, 4, 256, 8, 0, 0, 0.95}, 2, 3);
    check_every_choice((binned_shape){rows, 12, 3, 8, 32, 0.3, 0.95}, 2, 70);
}

Test(histogram, takes_many_slots_and_long_rows) {
    check_every_choice((binned_shape){effort(3000, 300), 40000, 5, 32, 32, 0.002, 0.5}, 2, 3);
    check_every_choice((binned_shape){12, effort(60000, 9000), 3, 32, 64, 0.6, 0}, 1, 2);
    check_every_choice((binned_shape){effort(3000, 300), 3, 65536, 16, 0, 0, 0.3}, 3, 2);
    check_every_choice((binned_shape){effort(3000, 300), 19, 1000, 16, 0, 0, 0.3}, 2, 2);
    check_every_choice((binned_shape){effort(3000, 300), 6, 2048, 16, 0, 0, 0.3}, 1, 2);
    check_every_choice((binned_shape){300, effort(700, 100), 40, 8, 0, 0, 0}, 2, 2);
    const binned *b = random_binned(
        (binned_shape){effort(20000, 500), effort(4000, 100), 1000, 32, 32, 0.01, 0.5});
    check_request(b, (request){ALL_ROWS, 1, 1, true, .bound_given = true});
}

Test(histogram, takes_thousands_of_small_nodes) {
    int64_t rows = effort(20000, 1000), nodes = effort(4096, 500);
    check_every_choice((binned_shape){rows, 5, 12, 8, 0, 0, 0}, 2, nodes);
    check_every_choice((binned_shape){rows, 20, 4, 16, 32, 0.2, 0}, 2, nodes);
    check_every_choice((binned_shape){rows, 2, 2, 8, 0, 0, 0}, 1, 10 * nodes);
}

static tensor *histogram_of(const rowbin_bins *bins, rowbin_histogram_args args, rowbin_dtype dtype,
                            int rank, const int64_t *shape) {
    tensor *out = compact_tensor(IN_CONTEXT, dtype, rank, shape);
    args.size = sizeof args;
    args.out = sent(out);
    OK(api->bins_histogram(bins, &args, NULL, &error));
    return fetched(out);
}

// One feature with one bin, which every row stores.
static const rowbin_bins *one_bin(int64_t rows, bool sparse) {
    tensor *values = strided_tensor(ON_HOST, ROWBIN_UINT8, sparse ? 1 : 2, (int64_t[]){rows, 1},
                                    (int64_t[]){0, 0}, 0);
    set(values, 0, 0);
    tensor *row_ptr = compact_tensor(ON_HOST, ROWBIN_UINT32, SHAPE(rows + 1));
    for (int64_t row = 0; row <= rows; row++) {
        set(row_ptr, row, (double)row);
    }
    rowbin_row_wise_arrays arrays = {.size = sizeof arrays,
                                     .values = sent(values),
                                     .row_ptr = sparse ? sent(row_ptr) : NULL,
                                     .feature_offsets = VECTOR(ON_HOST, ROWBIN_INT32, 0, 1)};
    rowbin_bins *bins;
    OK(api->bins_import(context, &arrays, NULL, &bins, &error));
    return remember_bins(bins);
}

// Enough repeats at the bound to overflow any narrow accumulator, and to pass 2^53 quanta. The one
// quantum more is lost in float64, but it must still break what would be a tie in float32.
Test(histogram, repeats_past_total_rows_are_rounded_once) {
    int64_t repeats = effort(1 << 24, 1 << 10);
    tensor *rows = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(repeats + 2));
    memset(element(rows, 0), 0, rows->count * sizeof(int32_t));
    set(rows, 5, 1);
    tensor *values = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(2, 2));
    rowbin_histogram_args args = {.values = filled(values, (double[]){1, -1, 0x1p-30, -0x1p-30}),
                                  .rows = sent(rows)};
    long double exact = (long double)repeats + 1 + 0x1p-30L;
    for (int sparse = 0; sparse < 2; sparse++) {
        const rowbin_bins *bins = one_bin(2, sparse);
        CHECK_ELEMENTS(histogram_of(bins, args, ROWBIN_FLOAT64, SHAPE(1, 1, 2)), (double)exact,
                       (double)-exact);
        CHECK_ELEMENTS(histogram_of(bins, args, ROWBIN_FLOAT32, SHAPE(1, 1, 2)), (float)exact,
                       (float)-exact);
    }
}

// A GPU spreads a narrow row over several words. A wide one wraps one word as often as can be, in
// each direction, while two channels share their carries.
Test(histogram, a_wide_row_may_repeat_at_its_bound_with_any_signs) {
    enum { CHANNELS = 6 };
    const double signs[CHANNELS] = {1, 1, -1, -1, -1, 1};
    const int64_t repeats = effort(1 << 22, 1 << 10);
    const binned *b = random_binned((binned_shape){1, 17, 1, 8, 0, 0, 0});
    tensor *rows = compact_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(repeats));
    memset(element(rows, 0), 0, repeats * sizeof(int32_t));
    tensor *values = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(1, CHANNELS));
    const rowbin_histogram_args args = {.values = filled(values, signs), .rows = sent(rows)};
    const tensor *sums = histogram_of(b->bins, args, ROWBIN_FLOAT64, SHAPE(1, b->slots, CHANNELS));
    for (int64_t i = b->feature_offsets[0] * CHANNELS; i < sums->count; i++) {
        CHECK(get(sums, i) == signs[i % CHANNELS] * (double)repeats, "Element %" PRId64 " is %a", i,
              get(sums, i));
    }
}

Test(histogram, children_add_up_to_their_parent_and_shards_to_the_whole) {
    for (int layout = 8; layout <= 9; layout++) {
        const binned *b = random_binned(random_shape(layout));
        int64_t rows = b->shape.rows, *sides = test_memory(rows * sizeof(int64_t));
        int64_t *left = test_memory(rows * sizeof(int64_t)), left_count = 0;
        tensor *values = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(rows));
        tensor *left_values = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(rows));
        for (int64_t row = rows - 1; row >= 0; row--) {
            set(values, row, sin((double)row) * exp(-10 * random_unit()));
            sides[row] = random_between(0, 1);
            set(left_values, left_count, get(values, row));
            left[left_count] = row;
            left_count += sides[row] == 0;
        }
        rowbin_histogram_args args = {.values = sent(values),
                                      .bound = VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, 1),
                                      .total_rows = 1 << 30};
        tensor *parent = histogram_of(b->bins, args, ROWBIN_FLOAT64, SHAPE(1, b->slots, 1));
        args.node_ids = random_index_layout(sides, rows);
        tensor *children = histogram_of(b->bins, args, ROWBIN_FLOAT64, SHAPE(2, b->slots, 1));
        rowbin_bins *taken;
        OK(api->bins_take(b->bins, random_index_layout(left, left_count), NULL, &taken, &error));
        args.values = sent(left_values);
        left_values->shape[0] = left_count;
        args.node_ids = NULL;
        tensor *shard =
            histogram_of(remember_bins(taken), args, ROWBIN_FLOAT64, SHAPE(1, b->slots, 1));
        for (int64_t slot = 0; slot < b->slots; slot++) {
            CHECK(get(parent, slot) - get(children, slot) == get(children, b->slots + slot));
            CHECK(get(shard, slot) + get(children, b->slots + slot) == get(parent, slot));
        }
    }
}

// ---- Bad input ----------------------------------------------------------------------------------

#define REFUSED_WITH(field, value, status, ...)                                                    \
    do {                                                                                           \
        rowbin_histogram_args changed = args;                                                      \
        changed.field = value;                                                                     \
        REFUSED(api->bins_histogram(bins, &changed, NULL, &error), status, __VA_ARGS__);           \
    } while (0)

#define FLOATS(...) VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, __VA_ARGS__)
#define INDICES(...) VECTOR(IN_CONTEXT, ROWBIN_INT64, __VA_ARGS__)
#define BLANK(dtype, ...) sent(compact_tensor(IN_CONTEXT, dtype, SHAPE(__VA_ARGS__)))

Test(histogram, bad_contents_are_named) {
    const rowbin_status bad = ROWBIN_BAD_ARGUMENT;
    for (int sparse = 0; sparse < 2; sparse++) {
        const rowbin_bins *bins = one_bin(3, sparse);
        rowbin_histogram_args args = {
            .size = sizeof args, .values = FLOATS(1, -2, 3), .out = BLANK(ROWBIN_FLOAT64, 1, 1, 1)};
        REFUSED_WITH(values, FLOATS(1, NAN, INFINITY), bad, "values[1] is NaN", "finite");
        REFUSED_WITH(bound, FLOATS(1.5), bad, "values[1] is -2", "bound[0], which is 1.5");
        REFUSED_WITH(bound, FLOATS(0), bad, "values[0] is 1");
        REFUSED_WITH(bound, FLOATS(-4), bad, "bound[0] is -4");
        REFUSED_WITH(bound, FLOATS(NAN), bad, "bound[0] is NaN");
        REFUSED_WITH(bound, FLOATS(INFINITY), bad, "bound[0] is inf");
        REFUSED_WITH(rows, INDICES(0, 3, -1), bad, "rows[1] is 3", "below 3");
        REFUSED_WITH(rows, INDICES(0x1p32), bad, "rows[0] is 4294967296");
        REFUSED_WITH(node_ids, INDICES(0, -1, 1), bad, "node_ids[2] is 1", "below 1");
        REFUSED_WITH(node_ids, INDICES(0, -2, 0), bad, "node_ids[1] is -2");
        args.rows = INDICES(2, 0);
        REFUSED_WITH(values, FLOATS(1, NAN, 3), bad, "values[1] is NaN"); // the default bound's
        REFUSED_WITH(node_offsets, INDICES(0, 1), bad, "node_offsets[1] is 1", "from 0 to 2");
        args.out = BLANK(ROWBIN_FLOAT64, 3, 1, 1);
        REFUSED_WITH(node_offsets, INDICES(0, 2, 1, 2), bad, "node_offsets[2] is 1 after 2");
    }
    const rowbin_bins *bins = one_bin(0, false);
    rowbin_histogram_args args = {.size = sizeof args,
                                  .values = BLANK(ROWBIN_FLOAT32, 0),
                                  .out = BLANK(ROWBIN_FLOAT64, 1, 1, 1)};
    REFUSED_WITH(rows, INDICES(0), bad, "rows[0] is 0", "below 0");
    tensor *values = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(2, 2));
    filled(values, (double[]){0, -INFINITY, NAN, 0});
    REFUSED(api->histogram_bound(context, &values->array, FLOATS(0, 0), 0, NULL, &error), bad,
            "values[0, 1] is -inf");
}

Test(histogram, an_output_may_lie_between_channels) {
    tensor *all = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(6));
    const rowbin_array *whole = filled(all, (double[]){1, 2, 0, 0, 4, 8});
    rowbin_array first = *whole, second = *whole, out = *whole;
    first.shape = second.shape = &(int64_t){2};
    second.byte_offset += 4 * sizeof(float);
    out.byte_offset += 2 * sizeof(float);
    out.ndim = 3;
    out.shape = (int64_t[]){1, 1, 2};
    out.strides = NULL;
    const rowbin_histogram_args args = {.size = sizeof args,
                                        .out = &out,
                                        .channels = (const rowbin_array *[]){&second, &first},
                                        .channel_count = 2};
    OK(api->bins_histogram(one_bin(2, false), &args, NULL, &error));
    CHECK_ELEMENTS(fetched(all), 1, 2, 12, 3, 4, 8);
}

Test(histogram, bad_channels_and_masks_are_named) {
    const rowbin_status bad = ROWBIN_BAD_ARGUMENT;
    const rowbin_bins *bins = one_bin(2, false);
    for (int64_t count = 2; count <= 3; count++) {
        const rowbin_array *channels[] = {FLOATS(1, 2), FLOATS(3, 4), FLOATS(5, 6)};
        const rowbin_histogram_args args = {.size = sizeof args,
                                            .out = BLANK(ROWBIN_FLOAT64, 1, 1, count),
                                            .channels = channels,
                                            .channel_count = count};
        REFUSED_WITH(values, channels[0], bad, "values and channels");
        REFUSED_WITH(channels, NULL, bad, "channels is NULL");
        REFUSED_WITH(channel_count, 0, bad, "channel_count is 0");
        REFUSED_WITH(channel_count, 257, ROWBIN_OVER_LIMIT, "257 channels");
        REFUSED_WITH(features, FLOATS(1), ROWBIN_BAD_TYPE, "features is float32");
        REFUSED_WITH(features, BLANK(ROWBIN_BOOL, 2), bad, "features has shape [2]");
        REFUSED_WITH(bound, count == 2 ? FLOATS(2, 3) : FLOATS(2, 3, 6), bad, "channels[1][1] is 4",
                     "bound[1], which is 3");
        const rowbin_array *wrong[] = {FLOATS(NAN, 0), FLOATS(0), NULL};
        const char *complaints[] = {"channels[1][0] is NaN", "channels[1] has shape [1]",
                                    "channels[1] is NULL"};
        for (int i = 0; i < COUNT(wrong); i++) {
            channels[1] = wrong[i];
            REFUSED(api->bins_histogram(bins, &args, NULL, &error), bad, complaints[i]);
        }
    }
}

Test(histogram, a_given_bound_leaves_other_rows_unread) {
    for (int sparse = 0; sparse < 2; sparse++) {
        const rowbin_bins *bins = one_bin(3, sparse);
        rowbin_histogram_args args = {
            .flags = ROWBIN_COUNTS, .values = FLOATS(NAN, 0.5, 9), .bound = FLOATS(1)};
        args.rows = INDICES(1, 1, 1);
        CHECK_ELEMENTS(histogram_of(bins, args, ROWBIN_FLOAT64, SHAPE(1, 1, 2)), 1.5, 3);
        args.rows = NULL;
        args.node_ids = INDICES(-1, 1, -1);
        CHECK_ELEMENTS(histogram_of(bins, args, ROWBIN_FLOAT32, SHAPE(2, 1, 2)), 0, 0, 0.5, 1);
        args.node_ids = INDICES(-1, -1, -1);
        CHECK(histogram_of(bins, args, ROWBIN_FLOAT32, SHAPE(0, 1, 2))->count == 0);
    }
}

Test(histogram, bad_arguments_are_named) {
    const rowbin_status bad = ROWBIN_BAD_ARGUMENT;
    const rowbin_bins *bins = one_bin(3, true);
    rowbin_histogram_args args = {
        .size = sizeof args, .values = FLOATS(1, -2, 3), .out = BLANK(ROWBIN_FLOAT32, 1, 1, 1)};
    REFUSED_WITH(values, NULL, bad, "values is NULL");
    REFUSED_WITH(values, INDICES(1, 2, 3), ROWBIN_BAD_TYPE, "values is int64");
    REFUSED_WITH(values, FLOATS(1, 2), bad, "values has 2 rows", "have 3");
    REFUSED_WITH(values, BLANK(ROWBIN_FLOAT32, 3, 0), bad, "values has shape [3, 0]");
    REFUSED_WITH(values, BLANK(ROWBIN_FLOAT32, 3, 257), ROWBIN_OVER_LIMIT, "257 channels");
    REFUSED_WITH(flags, ROWBIN_COUNTS, bad, "out has shape [1, 1, 1]", "[1, 1, 2]");
    REFUSED_WITH(flags, ROWBIN_IN_PLACE, bad, "flags has 0x2");
    REFUSED_WITH(out, BLANK(ROWBIN_INT64, 1, 1, 1), ROWBIN_BAD_TYPE, "out is int64");
    REFUSED_WITH(values, args.out, bad, "out overlaps values");
    REFUSED_WITH(bound, FLOATS(1, 2), bad, "bound has shape [2]");
    REFUSED_WITH(total_rows, -1, bad, "total_rows is -1");
    REFUSED_WITH(node_offsets, INDICES(0, 3), bad, "node_offsets is given without rows");
    REFUSED_WITH(node_ids, INDICES(0, 0), bad, "node_ids has shape [2]");
    args.rows = INDICES(0);
    REFUSED_WITH(node_ids, INDICES(0, 0, 0), bad, "node_ids is given with rows");
    REFUSED_WITH(node_offsets, BLANK(ROWBIN_INT32, 0), bad, "node_offsets is empty");
    give_scratch(bins, &args);
    REFUSED_WITH(scratch.bytes, args.scratch.bytes - 1, bad, "scratch has");
}

// Guards catch a stray write here, and the sanitizers a stray read.
Test(histogram, garbage_stays_in_bounds) {
    for (int round = 0; round < effort(8, 2) * LAYOUTS; round++) {
        binned_shape shape = random_shape(round % LAYOUTS);
        int64_t slots = RANDOM_OF(((int64_t[]){0, 1, 90, 400, 20000})),
                nodes = random_between(1, 9);
        const rowbin_bins *bins = garbage_bins(shape, slots);
        tensor *out = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(nodes, slots, 3));
        tensor *values = random_values(shape.rows, 2);
        set(values, 0, NAN);
        rowbin_histogram_args args = {.size = sizeof args,
                                      .flags = ROWBIN_UNCHECKED | ROWBIN_COUNTS,
                                      .values = sent(values),
                                      .bound = round % 3 ? FLOATS(1e-9, INFINITY) : NULL,
                                      .out = sent(out)};
        if (round % 2) {
            args.node_ids = garbage_indices(shape.rows);
        } else {
            args.rows = garbage_indices(random_between(0, 500));
            args.node_offsets = garbage_indices(nodes + 1);
        }
        args.features =
            random_between(0, 1) ? sent(random_mask(shape.features, random_unit())) : NULL;
        tensor *scratch = give_scratch(bins, &args);
        OK(api->bins_histogram(bins, &args, NULL, &error));
        fetched(out);
        fetched(scratch);
        forget_all();
    }
}
