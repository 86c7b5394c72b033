// best_first, ndcg and lambdarank against their definitions, in float64 with libm.
#include <math.h>

#include "tests/c/support/binned.h"
#include "tests/c/support/random.h"

SUITE(ranking);

typedef struct queries {
    int64_t count, rows, *offsets;
    tensor *scores, *labels;
    const rowbin_array *offset_array;
    int64_t *order, *ideal; // by score, and by label
    int gain_count;
    double gains[ROWBIN_MAX_GAINS];
} queries;

static double *keys;

static int better_first(const void *left, const void *right) {
    const int64_t i = *(const int64_t *)left, j = *(const int64_t *)right;
    const double a = keys[i], b = keys[j];
    if (a == b || (isnan(a) && isnan(b))) {
        return i < j ? -1 : 1;
    }
    return isnan(a) || a > b ? -1 : 1;
}

static int64_t *reference_order(const queries *q, const tensor *x) {
    int64_t *order = test_memory(q->rows * sizeof *order + 1);
    keys = test_memory(q->rows * sizeof *keys + 1);
    for (int64_t row = 0; row < q->rows; row++) {
        order[row] = row;
        keys[row] = get(x, row);
    }
    for (int64_t i = 0; i < q->count; i++) {
        qsort(order + q->offsets[i], q->offsets[i + 1] - q->offsets[i], sizeof *order,
              better_first);
    }
    return order;
}

// Sizes about the edges of runs, tiles and parts. One query in the middle has `longest`, if given.
static queries *random_sizes(int64_t count, int64_t longest) {
    static const int sizes[] = {0,  0,  1,   2,   3,   9,    17,   30,  31,
                                33, 65, 128, 129, 257, 1023, 1024, 1700};
    queries *q = test_memory(sizeof *q);
    q->count = count;
    q->offsets = test_memory((count + 1) * sizeof *q->offsets);
    for (int64_t i = 0; i < count; i++) {
        q->rows += longest && i == count / 2 ? longest : RANDOM_OF(sizes);
        q->offsets[i + 1] = q->rows;
    }
    q->offset_array = random_index_layout(q->offsets, count + 1);
    return q;
}

// A query's scores may be all tied, partly tied or far apart, and its labels may be all alike.
static queries *random_queries(int64_t count, int64_t longest, bool lists_gains) {
    static const double spreads[] = {0, 0.01, 1, 1, 40};
    queries *q = random_sizes(count, longest);
    q->gain_count = lists_gains ? (int)random_between(1, ROWBIN_MAX_GAINS) : 0;
    for (int level = 1; level < (lists_gains ? q->gain_count : 31); level++) {
        const double step = lists_gains ? (double)random_between(0, 2) / 2 : exp2(level - 1);
        q->gains[level] = q->gains[level - 1] + step;
    }
    const rowbin_dtype reals[] = {ROWBIN_FLOAT32, ROWBIN_FLOAT64};
    const rowbin_dtype wholes[] = {ROWBIN_FLOAT32, ROWBIN_UINT8, ROWBIN_INT64};
    q->scores = scattered_tensor(IN_CONTEXT, RANDOM_OF(reals), SHAPE(q->rows));
    q->labels = scattered_tensor(IN_CONTEXT, RANDOM_OF(wholes), SHAPE(q->rows));
    for (int64_t i = 0; i < count; i++) {
        const bool is_longest = longest && i == count / 2, has_ties = random_bits() % 2;
        const double spread = is_longest ? 1 : RANDOM_OF(spreads);
        const int64_t most = lists_gains ? q->gain_count - 1 : i % 5 ? 4 : 30;
        const int64_t best = is_longest ? most : random_between(0, most);
        for (int64_t row = q->offsets[i]; row < q->offsets[i + 1]; row++) {
            set(q->scores, row, spread * (has_ties ? round(4 * random_normal()) : random_normal()));
            set(q->labels, row, (double)random_between(0, best));
        }
    }
    q->order = reference_order(q, q->scores);
    q->ideal = reference_order(q, q->labels);
    return q;
}

static tensor *random_weights(int64_t count) {
    tensor *weights = scattered_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(count));
    for (int64_t i = 0; i < count; i++) {
        set(weights, i, 0.5 + random_unit());
    }
    return weights;
}

#define JUDGED(q)                                                                                  \
    .scores = sent((q)->scores), .labels = sent((q)->labels), .offsets = (q)->offset_array,        \
    .gains = (q)->gains, .gain_count = (q)->gain_count

// ---- best_first ---------------------------------------------------------------------------------

static void check_order(const queries *q, tensor *x, int64_t top) {
    const int64_t *order = reference_order(q, x);
    tensor *all = scattered_tensor(IN_CONTEXT, ROWBIN_INT32, SHAPE(q->rows));
    tensor *first = scattered_tensor(IN_CONTEXT, ROWBIN_INT64, SHAPE(q->count, top));
    rowbin_best_first_args args = {
        .size = sizeof args, .x = sent(x), .offsets = q->offset_array, .out = sent(all)};
    OK(api->best_first(context, &args, NULL, &error));
    args.out = sent(first);
    OK(api->best_first(context, &args, NULL, &error));
    fetched(all);
    fetched(first);
    for (int64_t place = 0; place < q->rows; place++) {
        CHECK(get(all, place) == (double)order[place], "place %" PRId64, place);
    }
    for (int64_t i = 0; i < first->count; i++) {
        const int64_t place = q->offsets[i / top] + i % top;
        CHECK(get(first, i) == (place < q->offsets[i / top + 1] ? (double)order[place] : -1));
    }
}

Test(ranking, best_first_orders_every_dtype_with_nan_first_and_ties_in_order) {
    static const double specials[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0};
    for (int trial = 0; trial < effort(3, 1) * COUNT(EVERY_DTYPE); trial++) {
        random_seed(trial);
        const rowbin_dtype dtype = EVERY_DTYPE[trial % COUNT(EVERY_DTYPE)];
        const bool is_float = dtype.code == ROWBIN_CODE_FLOAT || dtype.code == ROWBIN_CODE_BFLOAT;
        const int64_t least = is_float || dtype.code == ROWBIN_CODE_INT ? -128 : 0;
        const queries *q = random_sizes(trial, 0);
        tensor *x = scattered_tensor(IN_CONTEXT, dtype, SHAPE(q->rows));
        for (int64_t row = 0; row < q->rows; row++) {
            const int64_t plain =
                random_between(least, dtype.code == ROWBIN_CODE_BOOL ? 1 : least + 255);
            set(x, row, is_float && random_bits() % 8 == 0 ? RANDOM_OF(specials) : (double)plain);
        }
        check_order(q, x, trial % 5);
        forget_all();
    }
}

// ---- ndcg ---------------------------------------------------------------------------------------

static double gain_of(const queries *q, int64_t row) { return q->gains[(int)get(q->labels, row)]; }
static double discount_of(int64_t place) { return 1 / log2((double)place + 2); }

static double dcg(const queries *q, int64_t query, const int64_t *order, int64_t cutoff) {
    double sum = 0;
    for (int64_t p = 0; p < cutoff && q->offsets[query] + p < q->offsets[query + 1]; p++) {
        sum += gain_of(q, order[q->offsets[query] + p]) * discount_of(p);
    }
    return sum;
}

static void check_ndcg(const queries *q, const int32_t *at, int64_t cutoffs, tensor *weights) {
    tensor *out = scattered_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(q->count, cutoffs));
    tensor *mean = scattered_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(cutoffs));
    const rowbin_ndcg_args args = {.size = sizeof args,
                                   JUDGED(q),
                                   .at = at,
                                   .at_count = cutoffs,
                                   .query_weights = weights ? sent(weights) : NULL,
                                   .out = sent(out),
                                   .mean = sent(mean)};
    OK(api->ndcg(context, &args, NULL, &error));
    fetched(out);
    fetched(mean);
    for (int64_t k = 0; k < cutoffs; k++) {
        double sum = 0, total = 0;
        for (int64_t i = 0; i < q->count; i++) {
            const double ideal = dcg(q, i, q->ideal, at[k]), got = get(out, i * cutoffs + k);
            const double wanted = ideal > 0 ? dcg(q, i, q->order, at[k]) / ideal : 1;
            CHECK(fabs(got - wanted) < 1e-12, "query %" PRId64 ": %g, not %g", i, got, wanted);
            sum += wanted * (weights ? get(weights, i) : 1);
            total += weights ? get(weights, i) : 1;
        }
        CHECK(q->count ? fabs(get(mean, k) - sum / total) < 1e-12 : isnan(get(mean, k)));
    }
}

Test(ranking, ndcg_and_its_mean_follow_the_definition) {
    for (int trial = 0; trial < effort(16, 4); trial++) {
        random_seed(trial);
        const queries *q = random_queries(5 * trial, 0, trial % 2);
        int32_t at[40] = {INT32_MAX};
        for (int k = 1; k < COUNT(at); k++) {
            at[k] = (int32_t)random_between(1, 40);
        }
        check_ndcg(q, at, trial % 3 ? 4 : COUNT(at), trial % 4 ? random_weights(q->count) : NULL);
        forget_all();
    }
}

// ---- lambdarank ---------------------------------------------------------------------------------

typedef struct sums {
    double gradient, hessian;
} sums;

// One query's results, by place and before the weights.
static const sums *reference_lambdas(const queries *q, int64_t query,
                                     const rowbin_lambdarank_args *args) {
    const int64_t *order = q->order + q->offsets[query],
                  n = q->offsets[query + 1] - q->offsets[query];
    const int64_t truncation = args->truncation ? args->truncation : 30;
    const double sigma = args->sigmoid ? args->sigmoid : 1,
                 ideal = dcg(q, query, q->ideal, truncation);
    const bool norm = !(args->flags & ROWBIN_NO_NORM);
    sums *out = test_memory(n * sizeof *out + 1);
    struct {
        double score, gain, discount;
    } *row = test_memory(n * sizeof *row + 1);
    for (int64_t i = 0; i < n; i++) {
        row[i].score = get(q->scores, order[i]);
        row[i].gain = gain_of(q, order[i]);
        row[i].discount = discount_of(i);
    }
    double total = 0;
    for (int64_t i = 0; i < n && i < truncation && ideal > 0; i++) {
        for (int64_t j = i + 1; j < n; j++) {
            const int64_t high = row[i].gain > row[j].gain ? i : j, low = i + j - high;
            const double lead = row[high].score - row[low].score;
            const double wrong = 1 / (1 + exp(sigma * lead)), right = 1 / (1 + exp(-sigma * lead));
            double swap =
                (row[high].gain - row[low].gain) * (row[i].discount - row[j].discount) / ideal;
            swap /= norm && row[0].score != row[n - 1].score ? 0.01 + fabs(lead) : 1;
            out[high].gradient -= sigma * swap * wrong;
            out[low].gradient += sigma * swap * wrong;
            out[high].hessian += sigma * sigma * swap * wrong * right;
            out[low].hessian += sigma * sigma * swap * wrong * right;
            total += 2 * sigma * swap * wrong;
        }
    }
    for (int64_t i = 0; i < n && norm && total > 0; i++) {
        out[i].gradient *= log2(1 + total) / total;
        out[i].hessian *= log2(1 + total) / total;
    }
    return out;
}

static void check_lambdas(const queries *q, rowbin_lambdarank_args args, tensor *weights) {
    tensor *gradients = scattered_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(q->rows));
    tensor *hessians = scattered_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(q->rows));
    args.size = sizeof args;
    args.weights = weights ? sent(weights) : NULL;
    args.gradients = sent(gradients);
    args.hessians = sent(hessians);
    OK(api->lambdarank(context, &args, NULL, &error));
    fetched(gradients);
    fetched(hessians);
    for (int64_t query = 0; query < q->count; query++) {
        const sums *wanted = reference_lambdas(q, query, &args);
        const int64_t first = q->offsets[query], n = q->offsets[query + 1] - first;
        sums largest = {1e-37, 1e-37}; // where float32 begins to lose digits
        for (int64_t i = 0; i < n; i++) {
            largest.gradient = fmax(largest.gradient, fabs(wanted[i].gradient));
            largest.hessian = fmax(largest.hessian, wanted[i].hessian);
        }
        for (int64_t i = 0; i < n; i++) {
            const int64_t row = q->order[first + i];
            const double weight = weights ? get(weights, row) : 1;
            const sums got = {get(gradients, row) / weight, get(hessians, row) / weight};
            CHECK(fabs(got.gradient - wanted[i].gradient) < 1e-6 * largest.gradient &&
                      fabs(got.hessian - wanted[i].hessian) < 1e-6 * largest.hessian,
                  "place %" PRId64 " of %" PRId64 ": %g and %g, not %g and %g", i, n, got.gradient,
                  got.hessian, wanted[i].gradient, wanted[i].hessian);
        }
    }
}

Test(ranking, lambdarank_follows_the_definition) {
    static const int64_t truncations[] = {0, 1, 33, 0, 600, 0, INT64_MAX};
    for (int trial = 0; trial < effort(21, 5); trial++) {
        random_seed(trial);
        const int64_t truncation = truncations[trial % COUNT(truncations)];
        const queries *q = truncation < 100 ? random_queries(2 * trial, 0, trial % 3 == 1)
                                            : random_queries(3, 1400, false);
        const rowbin_lambdarank_args args = {.flags = trial % 4 == 3 ? ROWBIN_NO_NORM : 0,
                                             JUDGED(q),
                                             .truncation = truncation,
                                             .sigmoid = trial % 3 * 0.8};
        check_lambdas(q, args, trial % 2 ? random_weights(q->rows) : NULL);
        forget_all();
    }
}

Test(ranking, one_query_of_a_million_rows_among_small_ones) {
    random_seed(1);
    const queries *q = random_queries(21, effort(1000000, 5000), false);
    check_order(q, q->scores, 2);
    check_ndcg(q, (int32_t[]){10, 3000}, 2, NULL);
    check_lambdas(q, (rowbin_lambdarank_args){JUDGED(q), .truncation = 5}, NULL);
}

// ---- Bad input ----------------------------------------------------------------------------------

static const rowbin_array *blank(rowbin_dtype dtype, int64_t length) {
    return sent(compact_tensor(IN_CONTEXT, dtype, SHAPE(length)));
}

#define REFUSED_WITH(slot, change, ...)                                                            \
    do {                                                                                           \
        __typeof__(good) args = good;                                                              \
        (change);                                                                                  \
        REFUSED(api->slot(context, &args, NULL, &error), __VA_ARGS__);                             \
    } while (0)

#define FLOATS(...) VECTOR(IN_CONTEXT, ROWBIN_FLOAT32, __VA_ARGS__)
#define INTS(...) VECTOR(IN_CONTEXT, ROWBIN_INT32, __VA_ARGS__)

Test(ranking, lambdarank_names_what_is_wrong) {
    rowbin_lambdarank_args good = {.size = sizeof good,
                                   .scores = FLOATS(1, 2, 3),
                                   .labels = FLOATS(0, 1, 2),
                                   .offsets = INTS(0, 1, 3),
                                   .gradients = blank(ROWBIN_FLOAT32, 3),
                                   .hessians = blank(ROWBIN_FLOAT32, 3)};
    const rowbin_status bad = ROWBIN_BAD_ARGUMENT;
    REFUSED_WITH(lambdarank, args.scores = FLOATS(1, NAN, -INFINITY), bad, "scores[1] is NaN");
    REFUSED_WITH(lambdarank, args.scores = INTS(1, 2, 3), ROWBIN_BAD_TYPE, "scores");
    REFUSED_WITH(lambdarank, args.labels = FLOATS(0, 31, -1), bad, "labels[1] is 31", "0 to 30");
    REFUSED_WITH(lambdarank, args.labels = FLOATS(0, 0, 0.5), bad, "labels[2] is 0.5");
    REFUSED_WITH(lambdarank, args.labels = FLOATS(NAN, 0, 0), bad, "labels[0] is NaN");
    REFUSED_WITH(lambdarank, args.labels = FLOATS(0, 1), bad, "labels has shape [2]");
    REFUSED_WITH(lambdarank, args.weights = FLOATS(1, 1, INFINITY), bad, "weights[2] is inf");
    REFUSED_WITH(lambdarank, args.offsets = INTS(0, 2), bad, "offsets[1] is 2");
    REFUSED_WITH(lambdarank, args.offsets = INTS(0), bad, "offsets has one element");
    REFUSED_WITH(lambdarank, args.truncation = -1, bad, "truncation is -1");
    REFUSED_WITH(lambdarank, args.sigmoid = NAN, bad, "sigmoid is NaN");
    REFUSED_WITH(lambdarank, args.hessians = args.gradients, bad, "overlaps");
    static const double gains[] = {0, 2, 1, -1};
    REFUSED_WITH(lambdarank, (args.gains = gains, args.gain_count = 2), bad, "labels[2]", "0 to 1");
    REFUSED_WITH(lambdarank, (args.gains = gains, args.gain_count = 3), bad,
                 "gains[2] is 1 after 2");
    REFUSED_WITH(lambdarank, (args.gains = gains + 3, args.gain_count = 1), bad, "gains[0] is -1");
    REFUSED_WITH(lambdarank, (args.gains = gains, args.gain_count = 257), ROWBIN_OVER_LIMIT, "256");
    REFUSED_WITH(lambdarank, args.gain_count = 3, bad, "gains is NULL");
}

Test(ranking, ndcg_names_what_is_wrong) {
    static const int32_t at[] = {1, 0};
    rowbin_ndcg_args good = {.size = sizeof good,
                             .scores = FLOATS(1, 2, 3),
                             .labels = INTS(0, 1, 2),
                             .offsets = INTS(0, 1, 3),
                             .at = at,
                             .at_count = 1,
                             .out = sent(compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(2, 1)))};
    const rowbin_status bad = ROWBIN_BAD_ARGUMENT;
    REFUSED_WITH(ndcg, args.at_count = 2, bad, "at[1] is 0");
    REFUSED_WITH(ndcg, args.at_count = 0, bad, "no cutoffs");
    REFUSED_WITH(ndcg, args.query_weights = FLOATS(1, NAN), bad, "query_weights[1] is NaN");
    REFUSED_WITH(ndcg, args.mean = blank(ROWBIN_FLOAT32, 1), ROWBIN_BAD_TYPE, "mean");
}

Test(ranking, unchecked_garbage_stays_in_bounds_and_every_row_is_still_ordered_once) {
    for (int trial = 0; trial < effort(6, 2); trial++) {
        random_seed(trial);
        queries *q = random_queries(20, 0, false);
        for (int64_t row = 0; row < q->rows; row++) {
            const uint64_t bits = random_bits();
            memcpy(element(q->scores, row), &bits, q->scores->array.dtype.bits / 8);
            memcpy(element(q->labels, row), &bits, q->labels->array.dtype.bits / 8);
        }
        for (int64_t i = 0; i <= q->count; i++) {
            q->offsets[i] = random_between(-q->rows / 4, q->rows + 50);
        }
        q->offset_array = trial % 2 ? garbage_indices(21) : random_index_layout(q->offsets, 21);
        tensor *order = compact_tensor(IN_CONTEXT, ROWBIN_INT64, SHAPE(q->rows));
        tensor *gradients = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT32, SHAPE(q->rows));
        const rowbin_best_first_args ordering = {.size = sizeof ordering,
                                                 .flags = ROWBIN_UNCHECKED,
                                                 .x = sent(q->scores),
                                                 .offsets = q->offset_array,
                                                 .out = sent(order)};
        const rowbin_lambdarank_args pairing = {.size = sizeof pairing,
                                                .flags = ROWBIN_UNCHECKED,
                                                JUDGED(q),
                                                .gradients = sent(gradients),
                                                .hessians = blank(ROWBIN_FLOAT32, q->rows)};
        OK(api->best_first(context, &ordering, NULL, &error));
        OK(api->lambdarank(context, &pairing, NULL, &error));
        fetched(gradients);
        fetched(order);
        bool *seen = test_memory(q->rows);
        for (int64_t place = 0; place < q->rows; place++) {
            const int64_t row = (int64_t)get(order, place);
            CHECK(row >= 0 && row < q->rows && !seen[row]);
            seen[row] = true;
        }
        forget_all();
    }
}
