#include "tests/c/support/binned.h"

#include <math.h>
#include <string.h>

#include "tests/c/support/random.h"

static const rowbin_array *holding(tensor *t, const int64_t *numbers) {
    for (int64_t i = 0; i < t->count; i++) {
        set(t, i, (double)numbers[i]);
    }
    return sent(t);
}

static void choose_features(binned *b) {
    int64_t features = b->shape.features;
    b->feature_offsets = test_memory((features + 1) * sizeof(int64_t));
    b->omitted_bins = test_memory(features * sizeof(int64_t));
    b->feature_offsets[0] = random_between(0, 3);
    for (int64_t f = 0; f < features; f++) {
        int64_t bins = f == 0 ? b->shape.most_bins : random_between(1, b->shape.most_bins);
        b->feature_offsets[f + 1] = b->feature_offsets[f] + bins;
        b->omitted_bins[f] = random_between(0, 4) == 0 ? -1 : random_between(0, bins - 1);
    }
    b->slots = b->feature_offsets[features];
}

static int64_t features_to_skip(double density) {
    return density >= 1 ? 0 : (int64_t)fmin(log(1 - random_unit()) / log1p(-density), 1e9);
}

static void choose_entries(binned *b) {
    binned_shape shape = b->shape;
    bool sparse = shape.row_ptr_bits > 0;
    double typical = sparse ? shape.density : 1;
    int64_t room =
        (int64_t)((double)shape.features * (1.2 * typical * shape.rows + 4)) + shape.rows + 999;
    b->row_ptr = test_memory((shape.rows + 1) * sizeof(int64_t));
    b->features = test_memory(room * sizeof(int32_t));
    b->bin_ids = test_memory(room * sizeof(int32_t));
    int64_t count = 0;
    for (int64_t row = 0; row < shape.rows; row++) {
        bool is_full = !sparse || row == 3 || row == shape.rows / 2;
        double density = is_full ? 1 : row % 7 == 5 ? 1e-12 : typical;
        // Feature 0 is in nearly every row, which makes its slots hot.
        for (int64_t f = row % 7 == 5 ? features_to_skip(density) : 0; f < shape.features;
             f += 1 + features_to_skip(density)) {
            int64_t last = b->feature_offsets[f + 1] - b->feature_offsets[f] - 1;
            int64_t bin = random_unit() < shape.skew ? last : random_between(0, last);
            if (!sparse || bin != b->omitted_bins[f]) {
                CHECK(count < room);
                b->features[count] = (int32_t)f;
                b->bin_ids[count++] = (int32_t)bin;
            }
        }
        b->row_ptr[row + 1] = count;
    }
}

const binned *random_binned(binned_shape shape) {
    binned *b = test_memory(sizeof *b);
    b->shape = shape;
    choose_features(b);
    choose_entries(b);
    int64_t count = b->row_ptr[shape.rows];
    rowbin_dtype dtype = unsigned_dtype(shape.value_bits);
    tensor *values = shape.row_ptr_bits
                         ? compact_tensor(ON_HOST, dtype, SHAPE(count))
                         : compact_tensor(ON_HOST, dtype, SHAPE(shape.rows, shape.features));
    for (int64_t i = 0; i < count; i++) {
        int64_t first_slot = shape.row_ptr_bits ? b->feature_offsets[b->features[i]] : 0;
        set(values, i, (double)(first_slot + b->bin_ids[i]));
    }
    rowbin_row_wise_arrays arrays = {
        .size = sizeof arrays,
        .values = sent(values),
        .feature_offsets = random_index_layout(b->feature_offsets, shape.features + 1),
        .omitted_bins = random_index_layout(b->omitted_bins, shape.features)};
    if (shape.row_ptr_bits) {
        dtype = unsigned_dtype(shape.row_ptr_bits);
        arrays.row_ptr = holding(compact_tensor(ON_HOST, dtype, SHAPE(shape.rows + 1)), b->row_ptr);
    }
    OK(api->bins_import(context, &arrays, NULL, &b->bins, &error));
    remember_bins(b->bins);
    return b;
}

binned_shape random_shape(int layout) {
    binned_shape shape = {.rows = random_between(1, 700),
                          .features = random_between(1, 70),
                          .value_bits = 8 << layout % 3,
                          .row_ptr_bits = layout < 9 ? 16 << layout / 3 : 0,
                          .density = 0.01 + random_unit() * 0.9,
                          .skew = random_between(0, 1) ? 0 : 0.9};
    int64_t most = shape.value_bits > 8 ? 500 : shape.row_ptr_bits ? 253 / shape.features : 256;
    shape.most_bins = random_between(0, 1) ? most : random_between(1, most);
    return shape;
}

int64_t reference_bin(const binned *b, int64_t row, int64_t feature) {
    for (int64_t i = b->row_ptr[row]; i < b->row_ptr[row + 1]; i++) {
        if (b->features[i] == feature) {
            return b->bin_ids[i];
        }
    }
    return b->omitted_bins[feature];
}

static const rowbin_array *garbage(rowbin_dtype dtype, int rank, const int64_t *shape) {
    tensor *t = compact_tensor(IN_CONTEXT, dtype, rank, shape);
    for (int64_t i = 0; i < t->count; i++) {
        uint64_t bits = random_between(0, 9) ? (uint64_t)random_between(-3, 300) : random_bits();
        memcpy(element(t, i), &bits, dtype.bits / 8);
    }
    return sent(t);
}

static const rowbin_bins *borrow_garbage(binned_shape shape, int64_t slots, bool has_omitted) {
    rowbin_row_wise_arrays arrays = {.size = sizeof arrays,
                                     .feature_offsets =
                                         garbage(ROWBIN_INT32, SHAPE(shape.features + 1)),
                                     .omitted_bins = garbage(ROWBIN_INT32, SHAPE(shape.features)),
                                     .slots = slots,
                                     .max_bins = random_between(0, shape.most_bins)};
    if (!has_omitted) {
        arrays.omitted_bins = NULL;
    }
    if (shape.row_ptr_bits) {
        arrays.values = garbage(unsigned_dtype(shape.value_bits), SHAPE(random_between(0, 200)));
        arrays.row_ptr = garbage(unsigned_dtype(shape.row_ptr_bits), SHAPE(shape.rows + 1));
    } else {
        arrays.values =
            garbage(unsigned_dtype(shape.value_bits), SHAPE(shape.rows, shape.features));
    }
    rowbin_bins *bins;
    OK(api->bins_borrow(context, &arrays, &bins, &error));
    return remember_bins(bins);
}

const rowbin_bins *garbage_bins(binned_shape shape, int64_t slots) {
    return borrow_garbage(shape, slots, random_between(0, 3));
}

const rowbin_bins *garbage_bins_with_omitted(binned_shape shape, int64_t slots) {
    return borrow_garbage(shape, slots, true);
}

static rowbin_dtype random_index_type(void) {
    return random_between(0, 1) ? ROWBIN_INT32 : ROWBIN_INT64;
}

const rowbin_array *random_index_layout(const int64_t *indices, int64_t count) {
    return holding(scattered_tensor(IN_CONTEXT, random_index_type(), SHAPE(count)), indices);
}

const rowbin_array *garbage_indices(int64_t count) {
    return garbage(random_index_type(), SHAPE(count));
}
