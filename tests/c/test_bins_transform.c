#include <math.h>

#include "tests/c/support/random.h"
#include "tests/c/support/transform.h"

SUITE(bins_transform);

static rowbin_bins *bins;

static int bits_to_tell(double distinct) { return distinct > 65536 ? 32 : distinct > 256 ? 16 : 8; }

// Each layout in its narrowest widths, and that `auto` takes the smaller. Gives whether it is
// sparse.
static bool check_layouts(const plain_binner *binner, const plain_matrix *x,
                          rowbin_features given) {
    const plain_rows sparse = plain_transform(binner, x, true);
    const plain_rows dense = plain_transform(binner, x, false);
    int bin_bits = 8, slot_bits = bits_to_tell(binner->feature_offsets[x->features]);
    for (int64_t f = 0; f < x->features; f++) {
        bin_bits =
            binner->feature_offsets[f + 1] - binner->feature_offsets[f] > 256 ? 16 : bin_bits;
    }
    int pointer_bits = sparse.value_count > 65535 ? 32 : 16;
    bool sparse_wins = sparse.value_count * slot_bits + (x->rows + 1) * pointer_bits <
                       dense.value_count * bin_bits;
    for (int layout = AUTO; layout <= DENSE; layout++) {
        OK(transform(&bins, binner, given, layout, 0, 0));
        if (layout == AUTO ? sparse_wins : layout == SPARSE) {
            check_row_wise(bins, &sparse, slot_bits, pointer_bits);
        } else {
            check_row_wise(bins, &dense, bin_bits, 0);
        }
    }
    return sparse_wins;
}

static void check_both_forms(const plain_binner *binner, const plain_matrix *x) {
    static const double SHUFFLED[] = {0, 0, 0.05, 1};
    check_layouts(binner, x, as_csr(x, (place)random_between(0, 1), RANDOM_OF(SHUFFLED)));
    check_layouts(binner, x, as_dense(x, binner, (place)random_between(0, 1)));
    forget_all();
}

// The first `stored` entries, in row-major order, are 1, and the rest are explicit zeros.
static plain_matrix leading_ones(const plain_binner *binner, int64_t rows, int64_t stored) {
    plain_matrix x = random_matrix(binner, rows, 1, ROWBIN_FLOAT32);
    for (int64_t i = 0; i < x.count; i++) {
        x.values[i] = i < stored;
    }
    return x;
}

// LightGBM holds the same values and row pointers. It gives feature 0's omitted bin no slot.
Test(bins_transform, gives_lightgbms_rows_after_a_fit) {
    tensor *matrix = compact_tensor(IN_CONTEXT, ROWBIN_FLOAT64, SHAPE(4, 2));
    rowbin_features x = {.size = sizeof x,
                         .values = filled(matrix, (double[]){0, -1, 1, 0, 2, 0, 0, 3})};
    rowbin_fit_options options = {.size = sizeof options, .min_data_in_bin = 1};
    plain_binner binner = {0};
    OK(api->binner_fit(context, &x, &options, NULL, &binner.made, &error));
    OK(transform(&bins, &binner, x, SPARSE, 0, 0));
    api->binner_destroy(binner.made);
    plain_rows wanted = {.rows = 4,
                         .features = 2,
                         .value_count = 4,
                         .feature_offsets = (double[]){0, 3, 6},
                         .omitted_bins = (double[]){0, 1},
                         .values = (double[]){3, 1, 2, 5},
                         .row_ptr = (double[]){0, 1, 2, 3, 4}};
    check_row_wise(bins, &wanted, 8, 16);
}

Test(bins_transform, matches_the_reference_on_random_shapes) {
    static const int64_t FEATURES[] = {1, 2, 3, 7, 16, 17, 31, 32, 33, 70};
    static const int64_t ROWS[] = {0, 1, 2, 9, 100, 255, 257, 600};
    static const int64_t MOST_BINS[] = {1, 2, 5, 16, 17, 40, 256, 257, 700};
    static const double SHARES[] = {0, 0.05, 0.3, 1};
    for (int64_t i = 0; i < effort(200, 10); i++) {
        plain_binner binner =
            random_binner(RANDOM_OF(FEATURES), RANDOM_OF(MOST_BINS), RANDOM_OF(SHARES));
        plain_matrix x = random_matrix(&binner, RANDOM_OF(ROWS), RANDOM_OF(SHARES),
                                       i % 2 ? ROWBIN_FLOAT32 : ROWBIN_FLOAT64);
        check_both_forms(&binner, &x);
    }
}

Test(bins_transform, takes_a_binner_whose_features_are_mostly_blank) {
    for (int64_t i = 0; i < effort(20, 2); i++) {
        plain_binner binner =
            wide_binner(random_between(20, 90), i % 4 < 2 ? 2 : 30, (double)(i % 2));
        plain_matrix x = random_matrix(&binner, 50, 0.3, ROWBIN_FLOAT32);
        check_both_forms(&binner, &x);
    }
}

Test(bins_transform, takes_every_dtype) {
    for (int64_t i = 0; i < COUNT(EVERY_DTYPE) * effort(3, 1); i++) {
        plain_binner binner = random_binner(12, 60, 0.2);
        plain_matrix x = random_matrix(&binner, 70, 1, EVERY_DTYPE[i % COUNT(EVERY_DTYPE)]);
        check_both_forms(&binner, &x);
    }
}

Test(bins_transform, takes_many_rows_long_rows_and_many_bins) {
    const struct {
        int64_t rows, features, most_bins;
        double density, odd_share;
    } cases[] = {{effort(90000, 3000), 3, 20, 0.7, 0.5},
                 {effort(6000, 1100), 40, 30, 0.4, 0},
                 {4, effort(90000, 2000), 3, 0.8, 0.1},
                 {300, 3, 65536, 0.9, 0.3}};
    for (int64_t i = 0; i < COUNT(cases); i++) {
        plain_binner binner =
            random_binner(cases[i].features, cases[i].most_bins, cases[i].odd_share);
        plain_matrix x = random_matrix(&binner, cases[i].rows, cases[i].density, ROWBIN_FLOAT32);
        check_layouts(&binner, &x, as_csr(&x, IN_CONTEXT, 1));
        check_both_forms(&binner, &x);
    }
}

// The CPU build's pieces are smallest with one thread.
Test(bins_transform, fills_rows_across_pieces) {
    api->context_destroy(context);
    OK(api->context_create(&(rowbin_context_options){sizeof(rowbin_context_options), .threads = 1},
                           &context, &error));
    plain_binner binner = random_binner(30, 6, 0.5);
    plain_matrix x = random_matrix(&binner, effort(20000, 200), 0.5, ROWBIN_FLOAT32);
    check_layouts(&binner, &x, as_csr(&x, ON_HOST, 0.01));
}

Test(bins_transform, gives_any_wider_widths) {
    plain_binner binner = random_binner(9, 20, 0.3);
    plain_matrix x = random_matrix(&binner, 50, 0.9, ROWBIN_FLOAT32);
    plain_rows sparse = plain_transform(&binner, &x, true);
    plain_rows dense = plain_transform(&binner, &x, false);
    rowbin_features forms[] = {as_csr(&x, ON_HOST, 0), as_dense(&x, &binner, IN_CONTEXT)};
    for (int form = 0; form < 2; form++) {
        for (int value_bits = 8; value_bits <= 32; value_bits *= 2) {
            for (int row_ptr_bits = 16; row_ptr_bits <= 64; row_ptr_bits *= 2) {
                OK(transform(&bins, &binner, forms[form], form ? AUTO : SPARSE, value_bits,
                             row_ptr_bits));
                check_row_wise(bins, &sparse, value_bits, row_ptr_bits);
            }
        }
        OK(transform(&bins, &binner, forms[form], DENSE, 16, 0));
        check_row_wise(bins, &dense, 16, 0);
        OK(transform(&bins, &binner, forms[form], AUTO, 32, 0));
        check_row_wise(bins, &sparse, 32, 16);
    }
}

Test(bins_transform, widens_values_at_each_edge) {
    const struct {
        int64_t bins[2];
        int sparse_bits, dense_bits;
    } cases[] = {{{1, 255}, 8, 8},
                 {{1, 256}, 16, 8},
                 {{1, 257}, 16, 16},
                 {{1, 65535}, 16, 16},
                 {{1, 65536}, 32, 16}};
    for (int64_t i = 0; i < COUNT(cases); i++) {
        plain_binner binner = counting_binner(2, cases[i].bins);
        plain_matrix x = leading_ones(&binner, 2, 2);
        x.values[3] = 1e6; // the last slot
        plain_rows sparse = plain_transform(&binner, &x, true);
        plain_rows dense = plain_transform(&binner, &x, false);
        rowbin_features given = as_dense(&x, &binner, ON_HOST);
        OK(transform(&bins, &binner, given, SPARSE, 0, 0));
        check_row_wise(bins, &sparse, cases[i].sparse_bits, 16);
        OK(transform(&bins, &binner, given, AUTO, cases[i].dense_bits, 0));
        check_row_wise(bins, &dense, cases[i].dense_bits, 0);
        if (cases[i].sparse_bits > 8) {
            REFUSED(
                transform(&bins, &binner, given, SPARSE, cases[i].sparse_bits / 2, 0),
                ROWBIN_BAD_ARGUMENT, "value_bits",
                formatted("%" PRId64 " slots need %d", cases[i].bins[1] + 1, cases[i].sparse_bits));
        }
        if (cases[i].dense_bits > 8) {
            REFUSED(transform(&bins, &binner, given, AUTO, 8, 0), ROWBIN_BAD_ARGUMENT,
                    "value_bits is 8", formatted("%" PRId64 " bins needs 16", cases[i].bins[1]));
        }
    }
}

Test(bins_transform, widens_row_ptr_by_an_exact_count) {
    plain_binner binner = even_binner(100, 2);
    for (int64_t stored = 65535; stored <= 65536; stored++) {
        plain_matrix x = leading_ones(&binner, 700, stored);
        plain_rows sparse = plain_transform(&binner, &x, true);
        rowbin_features forms[] = {as_csr(&x, ON_HOST, 0), as_dense(&x, &binner, ON_HOST)};
        for (int form = 0; form < 2; form++) {
            OK(transform(&bins, &binner, forms[form], SPARSE, 0, 0));
            check_row_wise(bins, &sparse, 8, stored == 65535 ? 16 : 32);
            if (stored == 65536) {
                REFUSED(transform(&bins, &binner, forms[form], SPARSE, 0, 16), ROWBIN_BAD_ARGUMENT,
                        "row_ptr_bits is 16", "65536 stored values need 32");
            }
        }
    }
}

Test(bins_transform, auto_is_dense_on_a_tie) {
    plain_binner binner = even_binner(10, 2);
    const int64_t tie = 10 * 10 - 2 * 11;
    for (int64_t stored = tie - 1; stored <= tie; stored++) {
        plain_matrix x = leading_ones(&binner, 10, stored);
        CHECK(check_layouts(&binner, &x, as_dense(&x, &binner, ON_HOST)) == (stored < tie));
        CHECK(check_layouts(&binner, &x, as_csr(&x, ON_HOST, 0)) == (stored < tie));
    }
}

// A sample takes the even rows here, which are unlike the odd ones: so the first attempt has the
// wrong layout, too little room or too much.
Test(bins_transform, is_not_misled_by_a_sample) {
    plain_binner binner = even_binner(16, 2);
    const struct {
        int in_even_rows, in_odd_rows;
        bool is_sparse;
    } cases[] = {{13, 16, false}, {16, 0, true}, {1, 9, true}, {9, 1, true}};
    for (int64_t c = 0; c < COUNT(cases); c++) {
        plain_matrix x = leading_ones(&binner, 12000, 0);
        for (int64_t i = 0; i < x.count; i++) {
            x.values[i] = i % 16 < (i / 16 % 2 ? cases[c].in_odd_rows : cases[c].in_even_rows);
        }
        CHECK(check_layouts(&binner, &x, as_dense(&x, &binner, ON_HOST)) == cases[c].is_sparse);
    }
}

static rowbin_features csr(place where, const rowbin_array *row_ptr, const rowbin_array *columns) {
    tensor *values = compact_tensor(where, ROWBIN_FLOAT32, 1, columns->shape);
    return (rowbin_features){.size = sizeof(rowbin_features),
                             .values = filled(values, test_numbers(values->count)),
                             .row_ptr = row_ptr,
                             .columns = columns,
                             .features = 4};
}

Test(bins_transform, refuses_bad_columns) {
    plain_binner binner = even_binner(4, 2);
    for (place where = ON_HOST; where <= IN_CONTEXT; where++) {
        const rowbin_array *row_ptr = VECTOR(where, ROWBIN_INT32, 0, 2, 2, 5, 8);
        const struct {
            const rowbin_array *columns;
            const char *message;
        } cases[] = {
            {VECTOR(where, ROWBIN_INT32, 0, 1, 1, 2, 2, 0, 1, 2), "row 2 has column 2 twice"},
            {VECTOR(where, ROWBIN_INT32, 1, 0, 3, 0, 3, 1, 1, 2), "row 2 has column 3 twice"},
            {VECTOR(where, ROWBIN_INT32, 0, 1, 1, 1, 9, 0, 1, 2), "row 2 has column 1 twice"},
            {VECTOR(where, ROWBIN_INT32, 7, 1, 1, 1, 2, 0, 1, 2), "row 0 has column 7, but"},
            {VECTOR(where, ROWBIN_INT32, 0, 1, 1, 2, 3, 0, 1, 4), "row 3 has column 4, but"},
            {VECTOR(where, ROWBIN_INT32, 0, -1, 1, 2, 3, 0, 1, 9), "row 0 has column -1, but"},
            {VECTOR(where, ROWBIN_INT64, 0, 1, 0x1p32, 2, 3, 0, 1, 2), "column 4294967296, but"}};
        for (int64_t i = 0; i < COUNT(cases); i++) {
            for (int layout = AUTO; layout <= DENSE; layout++) {
                REFUSED(
                    transform(&bins, &binner, csr(where, row_ptr, cases[i].columns), layout, 0, 0),
                    ROWBIN_BAD_ARGUMENT, cases[i].message);
            }
        }
    }
}

Test(bins_transform, refuses_bad_arguments) {
    plain_binner binner = even_binner(4, 2), wider = even_binner(5, 2);
    rowbin_features x =
        csr(ON_HOST, VECTOR(ON_HOST, ROWBIN_INT32, 0, 1), VECTOR(ON_HOST, ROWBIN_INT32, 2));
    REFUSED(transform(&bins, &wider, x, AUTO, 0, 0), ROWBIN_BAD_ARGUMENT, "4 features",
            "binner has 5");
    REFUSED(transform(&bins, &binner, x, 3, 0, 0), ROWBIN_BAD_ARGUMENT, "layout is 3");
    REFUSED(transform(&bins, &binner, x, AUTO, 12, 0), ROWBIN_BAD_ARGUMENT, "value_bits is 12");
    REFUSED(transform(&bins, &binner, x, AUTO, 0, 8), ROWBIN_BAD_ARGUMENT, "row_ptr_bits is 8");
    REFUSED(transform(&bins, &binner, x, DENSE, 32, 0), ROWBIN_BAD_ARGUMENT, "value_bits is 32");
    REFUSED(transform(&bins, &binner, x, DENSE, 0, 32), ROWBIN_BAD_ARGUMENT, "no row_ptr");
    REFUSED(api->binner_transform(NULL, context, &x, NULL, NULL, &bins, &error),
            ROWBIN_BAD_ARGUMENT, "binner is NULL");
    REFUSED(api->binner_transform(binner.made, context, NULL, NULL, NULL, &bins, &error),
            ROWBIN_BAD_ARGUMENT, "features is NULL");
    REFUSED(api->binner_transform(binner.made, context, &x, NULL, NULL, NULL, &error),
            ROWBIN_BAD_ARGUMENT, "bins is NULL");
    x.row_ptr = VECTOR(ON_HOST, ROWBIN_INT32, 0, 2);
    REFUSED(transform(&bins, &binner, x, AUTO, 0, 0), ROWBIN_BAD_ARGUMENT, "row_ptr[1] is 2");
}
