// Any bytes as a stack of trees. A checked call must accept just the good ones, and route by them
// as the manual says. An unchecked one must end at a leaf.
//
// The bytes are the layout, the trees, the nodes and the width, and then the nodes' entries in
// turn.
#include "tests/fuzz/fuzz.h"

enum { FEATURES = 3, MOST_ROWS = 48, MOST_TREES = 3, MOST_NODES = 8, MOST_WIDTH = 3 };
enum { FEATURE, THRESHOLD, LEFT, RIGHT, LEFT_BINS, ENTRIES = LEFT_BINS + MOST_WIDTH };

static const int32_t OFFSETS[FEATURES + 1] = {0, 2, 7, 14};
static const int32_t OMITTED[FEATURES] = {0, -1, 3};

typedef struct trial {
    bool is_sparse, simd;
    int64_t rows, trees, nodes, width;
    int32_t entries[MOST_TREES][MOST_NODES][ENTRIES];
} trial;

#define ARRAY(elements, type, ...)                                                                 \
    (&(rowbin_array){.data = (void *)(elements),                                                   \
                     .device = {ROWBIN_DEVICE_CPU, 0},                                             \
                     .dtype = (type),                                                              \
                     __VA_ARGS__})

static int32_t bin_count(int feature) { return OFFSETS[feature + 1] - OFFSETS[feature]; }

static int32_t bin_at(const trial *t, int64_t row, int feature) {
    return t->is_sparse && row % 4 == 3 ? OMITTED[feature] : (int32_t)(row % bin_count(feature));
}

static rowbin_bins *make_bins(const trial *t) {
    uint8_t values[MOST_ROWS * FEATURES];
    int32_t row_ptr[MOST_ROWS + 1] = {0}, count = 0;
    for (int64_t row = 0; row < t->rows; row_ptr[++row] = count) {
        for (int feature = 0; feature < FEATURES; feature++) {
            if (!t->is_sparse || bin_at(t, row, feature) != OMITTED[feature]) {
                values[count++] = bin_at(t, row, feature) + (t->is_sparse ? OFFSETS[feature] : 0);
            }
        }
    }
    const rowbin_row_wise_arrays arrays = {
        .size = sizeof arrays,
        .values = ARRAY(values, ROWBIN_UINT8, .ndim = t->is_sparse ? 1 : 2,
                        .shape = (int64_t[]){t->is_sparse ? count : t->rows, FEATURES}),
        .row_ptr = t->is_sparse
                       ? ARRAY(row_ptr, ROWBIN_INT32, .ndim = 1, .shape = &(int64_t){t->rows + 1})
                       : NULL,
        .feature_offsets =
            ARRAY(OFFSETS, ROWBIN_INT32, .ndim = 1, .shape = &(int64_t){FEATURES + 1}),
        .omitted_bins = ARRAY(OMITTED, ROWBIN_INT32, .ndim = 1, .shape = &(int64_t){FEATURES})};
    rowbin_bins *bins;
    const rowbin_context *context = fuzz_context(t->simd); // which sets `api`
    MUST(api->bins_import(context, &arrays, NULL, &bins, &error));
    return bins;
}

static bool is_good_node(const trial *t, int tree, int node) {
    const int32_t *entries = t->entries[tree][node], feature = entries[FEATURE];
    bool is_good = feature >= 0 && feature < FEATURES;
    for (int i = THRESHOLD; i < LEFT_BINS + t->width && is_good; i++) {
        const int32_t entry = entries[i];
        if (i != LEFT && i != RIGHT) {
            is_good = entry >= -1 && entry < bin_count(feature);
        } else if (entry < 0) {
            is_good = ~entry <= t->nodes;
        } else {
            is_good = entry > node && entry < t->nodes && t->entries[tree][entry][FEATURE] != -1;
        }
    }
    return is_good || feature == -1;
}

static int32_t leaf_of(const trial *t, int tree, int64_t row) {
    int32_t at = t->nodes > 0 && t->entries[tree][0][FEATURE] >= 0 ? 0 : ~0;
    while (at >= 0) {
        const int32_t *entries = t->entries[tree][at], bin = bin_at(t, row, entries[FEATURE]);
        bool goes_left = bin <= entries[THRESHOLD];
        for (int i = 0; i < t->width; i++) {
            goes_left = goes_left || bin == entries[LEFT_BINS + i];
        }
        at = entries[goes_left && bin >= 0 ? LEFT : RIGHT];
    }
    return ~at;
}

static void check_trial(const trial *t, const rowbin_bins *bins) {
    bool is_good = true;
    for (int i = 0; i < t->trees * t->nodes; i++) {
        is_good = is_good && is_good_node(t, i / (int)t->nodes, i % (int)t->nodes);
    }
    const int64_t shape[] = {t->trees, t->nodes, t->width};
    const int64_t strides[] = {MOST_NODES * ENTRIES, ENTRIES, 1};
    rowbin_array arrays[LEFT_BINS + 1];
    for (int i = 0; i <= LEFT_BINS; i++) {
        arrays[i] = *ARRAY(&t->entries[0][0][i], ROWBIN_INT32, .ndim = i == LEFT_BINS ? 3 : 2,
                           .shape = shape, .strides = strides);
    }
    int32_t leaves[MOST_ROWS * MOST_TREES];
    rowbin_predict_args args = {
        .size = sizeof args,
        .tree = {.feature = &arrays[FEATURE],
                 .threshold = &arrays[THRESHOLD],
                 .left_bins = &arrays[LEFT_BINS],
                 .left = &arrays[LEFT],
                 .right = &arrays[RIGHT]},
        .out = ARRAY(leaves, ROWBIN_INT32, .ndim = 2, .shape = (int64_t[]){t->rows, t->trees})};
    ENSURE(accepted(api->bins_leaves(bins, &args, NULL, &error)) == is_good, "a wrong verdict");
    args.flags = ROWBIN_UNCHECKED;
    MUST(api->bins_leaves(bins, &args, NULL, &error));
    for (int i = 0; i < t->rows * t->trees; i++) {
        ENSURE(is_good ? leaves[i] == leaf_of(t, i % (int)t->trees, i / t->trees)
                       : leaves[i] >= 0 && leaves[i] <= t->nodes,
               "a wrong leaf");
    }
}

// Mostly near zero, where good entries are.
static int32_t entry_from(uint8_t byte) {
    static const int32_t far[] = {INT32_MIN, -65537, -257, 254, 255, 256, 65536, INT32_MAX};
    return byte < 240 ? byte % 20 - 10 : far[byte % 8];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 4) {
        return 0;
    }
    trial t = {.is_sparse = data[0] & 1,
               .simd = data[0] & 2,
               .rows = data[0] & 4 ? MOST_ROWS : 8,
               .trees = data[1] % (MOST_TREES + 1),
               .nodes = data[2] % (MOST_NODES + 1),
               .width = data[3] % (MOST_WIDTH + 1)};
    size_t next = 4;
    for (int i = 0; i < t.trees * t.nodes; i++) {
        for (int entry = 0; entry < LEFT_BINS + t.width; entry++) {
            t.entries[i / t.nodes][i % t.nodes][entry] =
                next < size ? entry_from(data[next++]) : -1;
        }
    }
    rowbin_bins *bins = make_bins(&t);
    check_trial(&t, bins);
    api->bins_destroy(bins);
    return 0;
}
