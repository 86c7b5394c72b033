#include "tests/c/support/transform.h"

#include <float.h>
#include <math.h>

#include "tests/c/support/random.h"

rowbin_status transform(rowbin_bins **bins, const plain_binner *binner, rowbin_features x,
                        int layout, int value_bits, int row_ptr_bits) {
    rowbin_transform_options options = {sizeof options, layout, value_bits, row_ptr_bits};
    x.size = sizeof x;
    *bins = NULL;
    return made_bins(api->binner_transform(binner->made, context, &x, &options, NULL, bins, &error),
                     bins);
}

// ---- The reference ------------------------------------------------------------------------------

static int64_t bins_of(const plain_binner *binner, int64_t f) {
    return (int64_t)(binner->feature_offsets[f + 1] - binner->feature_offsets[f]);
}

static double *edges_of(const plain_binner *binner, int64_t f) {
    return binner->edges + (int64_t)binner->feature_offsets[f];
}

static double absent_value(const plain_binner *binner) {
    return binner->absent_is_missing ? NAN : 0;
}

int64_t plain_bin_among(const double *edges, int64_t bins, bool is_categorical, double x) {
    int64_t bin = bins - 1;
    if (is_categorical) {
        while (bin > 0 && edges[bin] != trunc(x)) {
            bin--;
        }
        return bin;
    }
    if (isnan(x) && isnan(edges[bin])) {
        return bin;
    }
    for (bin = 0; edges[bin] < (isnan(x) ? 0 : x);) {
        bin++;
    }
    return bin;
}

static int64_t plain_bin(const plain_binner *binner, int64_t f, double x) {
    return plain_bin_among(edges_of(binner, f), bins_of(binner, f), binner->is_categorical[f] != 0,
                           x);
}

plain_rows plain_transform(const plain_binner *binner, const plain_matrix *x, bool is_sparse) {
    plain_rows out = {.rows = x->rows,
                      .features = x->features,
                      .feature_offsets = binner->feature_offsets,
                      .omitted_bins = binner->omitted_bins,
                      .values = test_numbers(x->rows * x->features),
                      .row_ptr = is_sparse ? test_numbers(x->rows + 1) : NULL};
    for (int64_t row = 0, i = 0; row < x->rows; row++) {
        for (int64_t f = 0; f < x->features; f++) {
            bool is_present = i < x->row_ptr[row + 1] && x->columns[i] == f;
            double bin = plain_bin(binner, f, is_present ? x->values[i++] : absent_value(binner));
            if (!is_sparse) {
                out.values[out.value_count++] = bin;
            } else if (bin != binner->omitted_bins[f]) {
                out.values[out.value_count++] = binner->feature_offsets[f] + bin;
            }
        }
        if (is_sparse) {
            out.row_ptr[row + 1] = out.value_count;
        }
    }
    return out;
}

// ---- Binners ------------------------------------------------------------------------------------

static const rowbin_array *host_vector(rowbin_dtype dtype, int64_t count, const double *values) {
    return filled(compact_tensor(ON_HOST, dtype, SHAPE(count)), values);
}

void destroy_binner(void *binner) { api->binner_destroy(binner); }

static plain_binner with_made(plain_binner plain) {
    const int64_t features = plain.features, slots = (int64_t)plain.feature_offsets[features];
    const rowbin_named_array state[] = {
        {"binner_version", *VECTOR(ON_HOST, ROWBIN_INT64, 1)},
        {"binner_absent_is_missing", *VECTOR(ON_HOST, ROWBIN_INT64, plain.absent_is_missing)},
        {"binner_feature_offsets", *host_vector(ROWBIN_INT32, features + 1, plain.feature_offsets)},
        {"binner_edges", *host_vector(ROWBIN_FLOAT64, slots, plain.edges)},
        {"binner_is_categorical", *host_vector(ROWBIN_UINT8, features, plain.is_categorical)},
        {"binner_omitted_bins", *host_vector(ROWBIN_INT32, features, plain.omitted_bins)}};
    OK(api->binner_from_state(state, COUNT(state), &plain.made, &error));
    remember(plain.made, destroy_binner);
    return plain;
}

static plain_binner blank_binner(int64_t features, const int64_t *bins) {
    plain_binner plain = {.features = features,
                          .feature_offsets = test_numbers(features + 1),
                          .is_categorical = test_numbers(features),
                          .omitted_bins = test_numbers(features)};
    for (int64_t f = 0; f < features; f++) {
        plain.feature_offsets[f + 1] = plain.feature_offsets[f] + bins[f];
    }
    plain.edges = test_numbers((int64_t)plain.feature_offsets[features]);
    return plain;
}

plain_binner counting_binner(int64_t features, const int64_t *bins) {
    plain_binner plain = blank_binner(features, bins);
    for (int64_t f = 0; f < features; f++) {
        for (int64_t bin = 0; bin < bins[f]; bin++) {
            edges_of(&plain, f)[bin] = bin < bins[f] - 1 ? bin + 0.5 : INFINITY;
        }
    }
    return with_made(plain);
}

plain_binner even_binner(int64_t features, int64_t bins_each) {
    int64_t *bins = test_memory(features * sizeof *bins);
    for (int64_t f = 0; f < features; f++) {
        bins[f] = bins_each;
    }
    return counting_binner(features, bins);
}

static void draw_edges(double *edges, int64_t bins) {
    static const double SCALES[] = {1, 1, 1, 0.01, 1e-9, 1e-45, 1e38, 1e200};
    if (bins > 1 && random_between(0, 1)) {
        edges[--bins] = NAN;
    }
    double scale = RANDOM_OF(SCALES), edge = -(double)random_between(0, bins);
    int64_t finite = bins - random_between(1, 2);
    for (int64_t bin = 0; bin < bins; bin++) {
        edge += random_between(0, 1) ? 1 : 0.1 + random_unit();
        edges[bin] = bin < finite ? edge * scale : INFINITY;
    }
    if (finite > 0 && random_between(0, 9) == 0) {
        edges[0] = -INFINITY;
    }
}

static void draw_categories(double *categories, int64_t bins) {
    static const double FIRSTS[] = {0, 0, 1, (1 << 24) - 4};
    double category = RANDOM_OF(FIRSTS);
    categories[0] = -1;
    for (int64_t bin = 1; bin < bins; bin++, category += random_between(1, 2)) {
        int64_t other = random_between(1, bin);
        categories[bin] = categories[other];
        categories[other] = bin == bins - 1 && random_between(0, 3) == 0 ? INT32_MAX : category;
    }
}

static void draw_feature(plain_binner *plain, int64_t f, double odd_share) {
    const int64_t bins = bins_of(plain, f);
    plain->is_categorical[f] = random_between(0, 3) == 0;
    (plain->is_categorical[f] != 0 ? draw_categories : draw_edges)(edges_of(plain, f), bins);
    plain->omitted_bins[f] = random_unit() < odd_share ? random_between(0, bins - 1)
                                                       : plain_bin(plain, f, absent_value(plain));
}

plain_binner random_binner(int64_t features, int64_t most_bins, double odd_share) {
    int64_t *bins = test_memory(features * sizeof *bins);
    for (int64_t f = 0; f < features; f++) {
        bins[f] = random_between(0, 3) ? random_between(1, most_bins) : most_bins;
    }
    plain_binner plain = blank_binner(features, bins);
    plain.absent_is_missing = random_between(0, 1);
    for (int64_t f = 0; f < features; f++) {
        draw_feature(&plain, f, odd_share);
    }
    return with_made(plain);
}

plain_binner wide_binner(int64_t features, int64_t most_bins, double odd_share) {
    const bool absent_is_missing = random_between(0, 1);
    int64_t *bins = test_memory(features * sizeof *bins);
    for (int64_t f = 0; f < features; f++) {
        bins[f] = f % 10 == 3 ? random_between(1, most_bins) : 1 + absent_is_missing;
    }
    plain_binner plain = blank_binner(features, bins);
    plain.absent_is_missing = absent_is_missing;
    for (int64_t f = 0; f < features; f++) {
        if (f % 10 == 3) {
            draw_feature(&plain, f, odd_share);
        } else {
            edges_of(&plain, f)[bins[f] - 1] = NAN;
            edges_of(&plain, f)[0] = INFINITY;
            plain.omitted_bins[f] = absent_is_missing;
        }
    }
    return with_made(plain);
}

// ---- Matrices -----------------------------------------------------------------------------------

static double draw_value(const plain_binner *binner, int64_t f) {
    static const double ODD[] = {0, -0.0, NAN, INFINITY, -INFINITY, -0.5, -1, DBL_MAX, FLT_MAX};
    double edge = edges_of(binner, f)[random_between(0, bins_of(binner, f) - 1)];
    switch (random_between(0, 7)) {
    case 0: return RANDOM_OF(ODD);
    case 1: return nextafter(edge, INFINITY);
    case 2: return nextafter(edge, -INFINITY);
    case 3: return nextafterf((float)edge, INFINITY);
    case 4: return nextafterf((float)edge, -INFINITY);
    case 5: return edge + random_normal();
    default: return edge;
    }
}

static bool holds_nan(rowbin_dtype dtype) {
    return dtype.code == ROWBIN_CODE_FLOAT || dtype.code == ROWBIN_CODE_BFLOAT;
}

double held_by(tensor *one, double value) {
    bool is_float = holds_nan(one->array.dtype);
    set(one, 0, is_float ? value : fmax(fmin(value, 1e18), -1e9));
    if (!is_float) {
        set(one, 0, fmin(get(one, 0), 1e19));
    }
    return get(one, 0);
}

plain_matrix blank_matrix(int64_t rows, int64_t features, rowbin_dtype dtype) {
    return (plain_matrix){.rows = rows,
                          .features = features,
                          .row_ptr = test_numbers(rows + 1),
                          .columns = test_numbers(rows * features),
                          .values = test_numbers(rows * features),
                          .dtype = dtype};
}

plain_matrix random_matrix(const plain_binner *binner, int64_t rows, double density,
                           rowbin_dtype dtype) {
    plain_matrix x = blank_matrix(rows, binner->features, dtype);
    tensor *one = compact_tensor(ON_HOST, dtype, SHAPE(1));
    for (int64_t row = 0; row < rows; row++) {
        double share = density < 1 && random_between(0, 9) == 0 ? random_between(0, 1) : density;
        for (int64_t f = 0; f < x.features; f++) {
            if (random_unit() < share) {
                x.columns[x.count] = f;
                x.values[x.count++] = held_by(one, draw_value(binner, f));
            }
        }
        x.row_ptr[row + 1] = x.count;
    }
    return x;
}

rowbin_features as_dense(const plain_matrix *x, const plain_binner *binner, place where) {
    CHECK(holds_nan(x->dtype) || !binner->absent_is_missing || x->count == x->rows * x->features);
    tensor *t = scattered_tensor(where, x->dtype, SHAPE(x->rows, x->features));
    for (int64_t row = 0, i = 0; row < x->rows; row++) {
        for (int64_t f = 0; f < x->features; f++) {
            bool is_present = i < x->row_ptr[row + 1] && x->columns[i] == f;
            set(t, row * x->features + f, is_present ? x->values[i++] : absent_value(binner));
        }
    }
    return (rowbin_features){.size = sizeof(rowbin_features), .values = sent(t)};
}

static tensor *index_tensor(place where, int64_t count) {
    return scattered_tensor(where, random_between(0, 1) ? ROWBIN_INT32 : ROWBIN_INT64,
                            SHAPE(count));
}

rowbin_features as_csr(const plain_matrix *x, place where, double shuffled) {
    int64_t *order = test_memory((x->count + 1) * sizeof *order);
    for (int64_t row = 0, i = 0; row < x->rows; row++) {
        bool shuffles = random_unit() < shuffled;
        for (; i < x->row_ptr[row + 1]; i++) {
            int64_t other = shuffles ? random_between((int64_t)x->row_ptr[row], i) : i;
            order[i] = order[other];
            order[other] = i;
        }
    }
    tensor *columns = index_tensor(where, x->count);
    tensor *values = scattered_tensor(where, x->dtype, SHAPE(x->count));
    for (int64_t i = 0; i < x->count; i++) {
        set(columns, i, x->columns[order[i]]);
        set(values, i, x->values[order[i]]);
    }
    return (rowbin_features){.size = sizeof(rowbin_features),
                             .values = sent(values),
                             .row_ptr = filled(index_tensor(where, x->rows + 1), x->row_ptr),
                             .columns = sent(columns),
                             .features = x->features};
}
