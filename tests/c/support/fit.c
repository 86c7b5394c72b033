#include "tests/c/support/fit.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "tests/c/support/random.h"

static const double Z = 1e-35f;

// ---- The reference ------------------------------------------------------------------------------

typedef struct level {
    double value, rows;
} level;

typedef struct levels {
    level *at;
    int64_t count;
    double rows;
} levels;

static double up(double x) { return nextafter(x, INFINITY); }

static int by_value(const void *left, const void *right) {
    const level *a = left, *b = right;
    return (a->value > b->value) - (a->value < b->value);
}

static int by_frequency(const void *left, const void *right) {
    const level *a = left, *b = right;
    return a->rows != b->rows ? (int)(b->rows - a->rows) : by_value(a, b);
}

static void add_level(levels *list, level added, bool joins_last) {
    level *last = &list->at[joins_last ? list->count - 1 : list->count++];
    *last = (level){added.value, added.rows + (joins_last ? last->rows : 0)};
    list->rows += added.rows;
}

static levels levels_between(const double *values, int64_t rows, double low, double high) {
    levels all = {.at = test_memory(rows * sizeof(level))}, joined = {.at = all.at};
    for (int64_t row = 0; row < rows; row++) {
        if (values[row] >= low && values[row] <= high) {
            add_level(&all, (level){values[row], 1}, false);
        }
    }
    qsort(all.at, all.count, sizeof(level), by_value);
    for (int64_t i = 0; i < all.count; i++) {
        add_level(&joined, all.at[i],
                  i > 0 && all.at[i].value <= up(joined.at[joined.count - 1].value));
    }
    return joined;
}

static bool cut_after(const level *level, plain_bins *bins, int64_t first_bound) {
    double bound = up((level[0].value + level[1].value) / 2);
    if (bins->count > first_bound && bound <= up(bins->edges[bins->count - 1])) {
        return false;
    }
    bins->edges[bins->count++] = bound;
    return true;
}

static void cut_side(levels side, double budget, double least_rows, plain_bins *bins) {
    const int64_t first_bound = bins->count;
    double held = 0;
    if (side.count <= budget) {
        for (int64_t i = 0; i + 1 < side.count; i++) {
            held += side.at[i].rows;
            held = held >= least_rows && cut_after(&side.at[i], bins, first_bound) ? 0 : held;
        }
        return;
    }
    budget = fmax(1, fmin(budget, floor(side.rows / least_rows)));
    double heavy = side.rows / budget, light_rows = side.rows, light_bins = budget;
    for (int64_t i = 0; i < side.count; i++) {
        light_rows -= side.at[i].rows >= heavy ? side.at[i].rows : 0;
        light_bins -= side.at[i].rows >= heavy;
    }
    double target = light_rows / light_bins;
    for (int64_t i = 0, cuts = 0; i + 1 < side.count && cuts < budget - 1; i++) {
        bool is_heavy = side.at[i].rows >= heavy, next_is_heavy = side.at[i + 1].rows >= heavy;
        light_rows -= is_heavy ? 0 : side.at[i].rows;
        held += side.at[i].rows;
        if (is_heavy || held >= target || (next_is_heavy && held >= fmax(1, target / 2))) {
            cut_after(&side.at[i], bins, first_bound);
            cuts++;
            held = 0;
            target = is_heavy ? target : light_rows / --light_bins;
        }
    }
}

typedef struct column {
    levels parts[3]; // negatives, zeros and positives
    double rows, nans;
} column;

static void cut_numeric(const column *x, const rowbin_fit_options *options, plain_bins *bins) {
    const levels negatives = x->parts[0], positives = x->parts[2];
    const double budget = options->max_bin - (x->nans > 0);
    if (negatives.rows > 0 && budget > 1) {
        double share = negatives.rows / (negatives.rows + positives.rows);
        cut_side(negatives, fmax(1, trunc(share * (budget - 1))), options->min_data_in_bin, bins);
        bins->edges[bins->count++] = -Z;
    }
    const double left = budget - 1 - bins->count;
    if (positives.rows > 0 && left > 0) {
        bins->edges[bins->count++] = Z;
        cut_side(positives, left, options->min_data_in_bin, bins);
    }
    bins->edges[bins->count++] = INFINITY;
    if (x->nans > 0) {
        bins->missing_bin = bins->count;
        bins->edges[bins->count++] = NAN;
    }
}

static void cut_categorical(const column *x, const rowbin_fit_options *options, plain_bins *bins) {
    levels found = {.at = test_memory(((size_t)x->rows + 1) * sizeof(level))};
    for (const levels *part = x->parts; part < x->parts + 3; part++) {
        for (int64_t i = 0; i < part->count; i++) {
            level category = {trunc(part->at[i].value) + 0.0, part->at[i].rows};
            if (category.value >= 0 && category.value <= INT32_MAX) {
                add_level(&found, category,
                          found.count > 0 && found.at[found.count - 1].value == category.value);
            }
        }
    }
    qsort(found.at, found.count, sizeof(level), by_frequency);
    const double wanted_rows = trunc((double)(0.99f * (float)found.rows) + 0.5);
    const double wanted_bins = fmin(options->max_bin, found.count + (found.rows < x->rows));
    double covered = 0;
    bins->missing_bin = 0;
    bins->edges[bins->count++] = -1;
    for (int64_t i = 0; i < found.count && found.rows > 0; i++) {
        if ((covered >= wanted_rows && bins->count >= wanted_bins) ||
            (i >= 2 && found.at[i].rows < options->min_data_in_bin)) {
            break;
        }
        bins->edges[bins->count++] = found.at[i].value;
        covered += found.at[i].rows;
    }
}

static int64_t omitted_bin(const column *x, const plain_bins *bins, bool is_categorical) {
    double *rows = test_numbers(bins->count);
    rows[plain_bin_among(bins->edges, bins->count, is_categorical, NAN)] = x->nans;
    for (const levels *part = x->parts; part < x->parts + 3; part++) {
        for (const level *level = part->at; level < part->at + part->count; level++) {
            rows[plain_bin_among(bins->edges, bins->count, is_categorical, level->value)] +=
                level->rows;
        }
    }
    for (int64_t bin = 0; bin < bins->count; bin++) {
        if (rows[bin] / x->rows >= 0.7) {
            return bin;
        }
    }
    return plain_bin_among(bins->edges, bins->count, is_categorical, 0);
}

plain_bins plain_fit(const double *values, int64_t rows, bool is_categorical,
                     const rowbin_fit_options *options) {
    level zero = {0, levels_between(values, rows, -Z, Z).rows};
    levels negatives = levels_between(values, rows, -INFINITY, -up(Z));
    levels positives = levels_between(values, rows, up(Z), INFINITY);
    bool lists_zero = zero.rows > 0 || (negatives.rows > 0 && positives.rows > 0);
    column x = {{negatives, {&zero, lists_zero, zero.rows}, positives},
                rows,
                rows - negatives.rows - zero.rows - positives.rows};
    plain_bins bins = {.missing_bin = -1, .edges = test_numbers(rows + 4)};
    (is_categorical ? cut_categorical : cut_numeric)(&x, options, &bins);
    bins.omitted_bin = options->flags & ROWBIN_ABSENT_IS_MISSING && bins.missing_bin >= 0
                           ? bins.missing_bin
                           : omitted_bin(&x, &bins, is_categorical);
    return bins;
}

// ---- Awkward values -----------------------------------------------------------------------------

enum { KINDS = 11 };

static double draw_of_kind(int64_t kind, int64_t spread) {
    const double tiny[] = {Z, -Z, up(Z), -up(Z), 1e-36, -1e-40, 2e-35, -0.0, 1};
    const double huge[] = {INFINITY, -INFINITY, DBL_MAX, -DBL_MAX, 1e308, 0x1p31, INT32_MAX};
    switch (kind) {
    case 0: return random_normal();
    case 1: return (double)random_between(-3, spread);
    case 2: return floor(pow(1 - random_unit(), -1.4));
    case 3: return round(10 * random_normal()) / 10;
    case 4: return (spread % 2 ? 3 : -1) * (1 + (double)random_between(-20, spread) * DBL_EPSILON);
    case 5: return RANDOM_OF(tiny);
    case 6: return RANDOM_OF(huge);
    case 7: return (2 * random_unit() - 1) * DBL_MAX;
    case 8: return -floor(-30 * log(1 - random_unit()));
    case 9: return (double)random_between(1, 3) + random_unit() * 1e-11;
    default: return exp(12 * random_normal());
    }
}

double *awkward_column(int64_t rows, rowbin_dtype dtype) {
    static const double SHARES[] = {0.01, 0.05, 0.2, 0.5, 0.7, 0.9, 1};
    double *values = test_numbers(rows);
    int64_t kind = random_between(0, KINDS - 1), spread = random_between(1, 900);
    for (int64_t row = 0; row < rows; row++) {
        values[row] = draw_of_kind(kind, spread);
    }
    const double frequent[] = {0, NAN, values[0], values[rows / 2], values[rows - 1]};
    for (int i = 0; i < COUNT(frequent); i++) {
        double share = random_between(0, 3) ? 0 : RANDOM_OF(SHARES);
        for (int64_t row = 0; row < rows; row++) {
            values[row] = random_unit() < share ? frequent[i] : values[row];
        }
    }
    tensor *one = compact_tensor(ON_HOST, dtype, SHAPE(1));
    for (int64_t row = 0; row < rows; row++) {
        values[row] = held_by(one, values[row]);
    }
    return values;
}

plain_matrix matrix_of_columns(double *const *columns, int64_t rows, int64_t features,
                               rowbin_dtype dtype, double absent) {
    plain_matrix x = blank_matrix(rows, features, dtype);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t f = 0; f < features; f++) {
            double value = columns[f][row];
            if (isnan(absent) ? !isnan(value) : value != absent || random_between(0, 9) == 0) {
                x.columns[x.count] = f;
                x.values[x.count++] = value;
            }
        }
        x.row_ptr[row + 1] = x.count;
    }
    return x;
}

// ---- Reading binners ----------------------------------------------------------------------------

rowbin_binner_info kept_binner(rowbin_binner *binner) {
    rowbin_binner_info info = {.size = sizeof info};
    OK(api->binner_get_info(remember(binner, destroy_binner), &info, &error));
    CHECK(info.feature_offsets[0] == 0 && info.feature_offsets[info.features] == info.slots);
    return info;
}

rowbin_binner_info fitted(rowbin_features x, rowbin_fit_options options) {
    rowbin_binner *binner;
    options.size = sizeof options;
    OK(api->binner_fit(context, &x, &options, NULL, &binner, &error));
    return kept_binner(binner);
}

plain_bins bins_of_feature(rowbin_binner_info binner, int64_t f) {
    return (plain_bins){binner.feature_offsets[f + 1] - binner.feature_offsets[f],
                        binner.missing_bins[f], binner.omitted_bins[f],
                        (double *)binner.edges + binner.feature_offsets[f]};
}

void check_same_bins(plain_bins got, plain_bins wanted, const char *what) {
    for (int64_t bin = 0; bin < got.count && bin < wanted.count; bin++) {
        CHECK(memcmp((char *)&got.edges[bin], (char *)&wanted.edges[bin], sizeof(double)) == 0,
              "%s: edge %" PRId64 " is %.17g, not %.17g", what, bin, got.edges[bin],
              wanted.edges[bin]);
    }
    CHECK(got.count == wanted.count, "%s: %" PRId64 " bins", what, got.count);
    CHECK(got.missing_bin == wanted.missing_bin, "%s: it is %" PRId64, what, got.missing_bin);
    CHECK(got.omitted_bin == wanted.omitted_bin, "%s: it is %" PRId64, what, got.omitted_bin);
}

void check_same_binner(rowbin_binner_info got, rowbin_binner_info wanted) {
    CHECK(got.features == wanted.features && got.flags == wanted.flags);
    CHECK(memcmp(got.is_categorical, wanted.is_categorical, got.features) == 0);
    for (int64_t f = 0; f < got.features; f++) {
        check_same_bins(bins_of_feature(got, f), bins_of_feature(wanted, f), "two binners");
    }
}
