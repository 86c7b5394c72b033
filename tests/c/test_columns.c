// Arrow columns that are built by hand.
#include <fenv.h>
#include <math.h>
#include <string.h>

#include "tests/c/support/random.h"
#include "tests/c/support/row_wise.h"
#include "tests/workload/arrow.h"

SUITE(columns);

#define FIT_OPTIONS(...) (&(rowbin_fit_options){sizeof(rowbin_fit_options), __VA_ARGS__})
#define EVERY_VALUE .min_data_in_bin = 1
#define FIRST_IS_LISTED .categorical = &(int32_t){0}, .categorical_count = 1

static void destroy_binner(void *binner) { api->binner_destroy(binner); }

static const rowbin_binner *fit_columns(const rowbin_columns *columns,
                                        const rowbin_fit_options *options) {
    rowbin_binner *binner;
    OK(api->binner_fit_columns(context, columns, options, NULL, &binner, &error));
    return remember(binner, destroy_binner);
}

static rowbin_binner_info info_of(const rowbin_binner *binner) {
    rowbin_binner_info info = {.size = sizeof info};
    OK(api->binner_get_info(binner, &info, &error));
    return info;
}

static const rowbin_binner *for_one_number(void) {
    rowbin_binner *binner;
    const rowbin_edges edges = {sizeof edges, .features = 1, .offsets = (int64_t[]){0, 1},
                                .edges = (double[]){0}};
    OK(api->binner_from_edges(&edges, &binner, &error));
    return remember(binner, destroy_binner);
}

static void check_encoded(const rowbin_binner *binner, arrow *column, int64_t count,
                          const double *wanted) {
    CHECK(count == column->array.length);
    const arrow *batch = BATCH(column->array.length, column);
    rowbin_export *numbers;
    OK(api->binner_encode_columns(binner, context, AS_BATCH(batch), &numbers, &error));
    const double *got = kept(numbers)->data;
    for (int64_t i = 0; i < count; i++) {
        CHECK(got[i] == wanted[i] || (isnan(got[i]) && isnan(wanted[i])),
              "%s: row %d is %.17g, not %.17g", column->schema.format, (int)i, got[i], wanted[i]);
    }
}

#define ENCODES(binner, column, ...)                                                               \
    check_encoded(binner, column, COUNT(((double[]){__VA_ARGS__})), (const double[]){__VA_ARGS__})
#define NUMBERS(format, type, ...)                                                                 \
    COLUMN("x", format, COUNT(((type[]){__VA_ARGS__})), NULL, (type[]){__VA_ARGS__})

// Of words with a | after each.
static arrow *texts(const char *words) {
    const size_t length = strlen(words);
    int32_t *offsets = test_memory((length + 1) * sizeof *offsets), count = 0, at = 0;
    char *bytes = test_memory(length + 1);
    for (; *words; words++) {
        if (*words == '|') {
            offsets[++count] = at;
        } else {
            bytes[at++] = *words;
        }
    }
    arrow *column = test_memory(sizeof *column);
    *column = (arrow){.buffers = {NULL, offsets, bytes}};
    return lay_out(column, "x", "u", count, 3);
}

static const rowbin_binner *fit_one(arrow *column, const rowbin_fit_options *options) {
    const arrow *batch = BATCH(column->array.length, column);
    return fit_columns(AS_BATCH(batch), options);
}

static void check_names(const rowbin_binner *binner, const char *wanted) {
    const rowbin_strings names = info_of(binner).names->categories;
    const char *got = "";
    for (int64_t i = 0; i < names.count; i++) {
        got = formatted("%s%.*s|", got, (int)(names.offsets[i + 1] - names.offsets[i]),
                        names.bytes + names.offsets[i]);
    }
    CHECK(!strcmp(got, wanted), "%s", got);
}

Test(columns, every_type_gives_its_numbers) {
    const rowbin_binner *binner = for_one_number();
    ENCODES(binner, COLUMN("x", "n", 2, NULL), NAN, NAN);
    ENCODES(binner, COLUMN("x", "b", 3, (uint8_t[]){5}, (uint8_t[]){3}), 1, NAN, 0);
    ENCODES(binner, NUMBERS("c", int8_t, -128, 127), -128, 127);
    ENCODES(binner, NUMBERS("C", uint8_t, 255), 255);
    ENCODES(binner, NUMBERS("s", int16_t, -300), -300);
    ENCODES(binner, NUMBERS("S", uint16_t, 65535), 65535);
    ENCODES(binner, NUMBERS("i", int32_t, INT32_MIN), -0x1p31);
    ENCODES(binner, NUMBERS("I", uint32_t, UINT32_MAX), 0x1p32 - 1);
    ENCODES(binner, NUMBERS("l", int64_t, INT64_MIN), -0x1p63);
    ENCODES(binner, NUMBERS("L", uint64_t, UINT64_MAX), 0x1p64);
    ENCODES(binner, NUMBERS("e", uint16_t, 0xC100), -2.5);
    ENCODES(binner, NUMBERS("f", float, 0.1F, NAN), 0.1F, NAN);
    ENCODES(binner, NUMBERS("g", double, 0.1), 0.1);
    ENCODES(binner, NUMBERS("tdD", int32_t, -2), -172800);
    ENCODES(binner, NUMBERS("ttm", int32_t, 1500), 1.5);
    ENCODES(binner, NUMBERS("tDu", int64_t, -2500000), -2.5);
    ENCODES(binner, NUMBERS("tsm:UTC", int64_t, 1700000000123), 1700000000.123);
    ENCODES(binner, NUMBERS("tsn:", int64_t, 1700000000123000000), 1700000000.123);
    ENCODES(binner, NUMBERS("d:9,2,32", int32_t, -1234, 0), -12.34, 0);
    ENCODES(binner, NUMBERS("d:18,-2,64", int64_t, 7), 700);
    ENCODES(binner, NUMBERS("d:38,20", __int128, (__int128)INT64_MAX * -100),
            -9.223372036854775807);
    ENCODES(binner, COLUMN("x", "d:76,0,256", 1, NULL, (uint64_t[]){0, 0, 0, 1}), 0x1p192);
    ENCODES(binner, with_dictionary(NUMBERS("C", uint8_t, 1, 0, 1), NUMBERS("g", double, 2.5, 7)),
            7, 2.5, 7);
}

Test(columns, buffers_need_no_alignment) {
    char *bytes = test_memory(17);
    memcpy(bytes + 1, (double[]){1.5, -3}, 16);
    ENCODES(for_one_number(), COLUMN("x", "g", 2, NULL, bytes + 1), 1.5, -3);
}

Test(columns, the_three_text_layouts_agree) {
    const rowbin_binner *binner = fit_one(texts("more than twelve bytes|b||"), NULL);
    check_names(binner, "|b|more than twelve bytes|");
    const char *bytes = "..more than twelve bytesb";
    ENCODES(binner, COLUMN("x", "U", 3, NULL, (int64_t[]){2, 24, 25, 25}, bytes), 2, 1, 0);
    const int32_t views[] = {22, 0, 0, 2, 1, 'b', 0, 0, 0, 0, 0, 0, -1, -1, -1, -1};
    ENCODES(binner, COLUMN("x", "vu", 4, (uint8_t[]){7}, views, bytes, (int64_t[]){25}), 2, 1, 0,
            NAN);
}

Test(columns, text_is_numbered_by_code_point_and_matched_when_tidied) {
    const rowbin_binner *binner = fit_one(
        texts("apple|Pear|007|7| red|red|Ma\u0301laga|M\u00e1laga|\u0141\u00f3d\u017a|\ud55c|"),
        NULL);
    check_names(binner, " red|007|7|M\u00e1laga|Pear|apple|red|\u0141\u00f3d\u017a|\ud55c|");
    ENCODES(binner,
            texts("red| red|\tPear\u00a0|pear|Ma\u0301laga "
                  "|\u0141o\u0301dz\u0301|\u1112\u1161\u11ab|07|\xff|"),
            6, 0, 4, NAN, 3, 7, 8, NAN, NAN);
    ENCODES(binner, NUMBERS("g", double, 7, 8), 2, NAN);
}

Test(columns, numbers_are_ordered_by_value_and_match_their_spelling) {
    const rowbin_binner *large = fit_one(NUMBERS("l", int64_t, INT64_MAX, 10, INT64_MAX - 1, -1, 9),
                                         FIT_OPTIONS(FIRST_IS_LISTED));
    check_names(large, "-1|9|10|9223372036854775806|9223372036854775807|");
    ENCODES(large, NUMBERS("L", uint64_t, INT64_MAX, INT64_MAX - 1, INT64_MAX - 2), 4, 3, NAN);
    ENCODES(large, NUMBERS("d:38,2", __int128, (__int128)INT64_MAX * 100, 900), 4, 1);
    ENCODES(large, NUMBERS("f", float, 10, 9.5F), 2, NAN);

    const rowbin_binner *fractions =
        fit_one(NUMBERS("f", float, 0.1F, -0.0F, 0, INFINITY), FIT_OPTIONS(FIRST_IS_LISTED));
    check_names(fractions, "0|0.1|inf|");
    ENCODES(fractions, NUMBERS("g", double, 0.1, 0.1F, INFINITY), 1, 1, 2);

    const rowbin_binner *spelled = fit_one(texts("True|2.0|1e3|"), NULL);
    ENCODES(spelled, NUMBERS("i", int32_t, 1, 2, 1000, 0), 2, 1, 0, NAN);
    ENCODES(spelled, COLUMN("x", "b", 2, NULL, (uint8_t[]){1}), 2, NAN);

    check_names(fit_one(NUMBERS("i", int32_t, 7, 3), FIT_OPTIONS(FIRST_IS_LISTED)), "");
    check_names(fit_one(with_dictionary(NUMBERS("c", int8_t, 0, 1),
                                        COLUMN("", "b", 2, NULL, (uint8_t[]){1})),
                        NULL),
                "False|True|");
}

Test(columns, an_empty_column_takes_anything_later) {
    ENCODES(fit_one(COLUMN("x", "n", 4, NULL), NULL), texts("a|"), NAN);
    ENCODES(fit_one(COLUMN("x", "n", 4, NULL), FIT_OPTIONS(FIRST_IS_LISTED)), texts("a|"), NAN);
    ENCODES(fit_one(texts("a|b|"), NULL), NUMBERS("g", double, NAN), NAN);
}

Test(columns, unknown_values_are_counted_once) {
    const rowbin_binner *binner = fit_one(texts("a|b|"), FIT_OPTIONS(EVERY_VALUE));
    const int64_t rows = effort(200000, 2000);
    uint8_t *codes = test_memory(rows);
    for (int64_t row = 0; row < rows; row++) {
        codes[row] = row % 4;
    }
    const arrow *batch = BATCH(rows, with_dictionary(COLUMN("x", "C", rows, NULL, codes),
                                                     COLUMN("", "u", 4, (uint8_t[]){7},
                                                            (int32_t[]){0, 1, 2, 3, 3}, "ayz")));
    int64_t present = -1, unknown = -1;
    rowbin_columns columns = *AS_BATCH(batch);
    columns.present_counts = &present;
    columns.unknown_counts = &unknown;
    rowbin_bins *bins = NULL;
    OK(made_bins(
        api->binner_transform_columns(binner, context, &columns, NULL, NULL, &bins, &error),
        &bins));
    CHECK(present == rows / 4 * 3 && unknown == rows / 2, "%d of %d", (int)unknown, (int)present);
}

Test(columns, max_categories_keeps_the_commonest) {
    const rowbin_binner_info info =
        info_of(fit_one(texts("a|c|c|c|b|b|"), FIT_OPTIONS(EVERY_VALUE, .max_categories = 2)));
    CHECK(info.slots == 3 && info.edges[1] == 2 && info.edges[2] == 1);
}

// ---- Streams ------------------------------------------------------------------------------------

typedef struct random_table {
    int64_t rows;
    double *matrix; // [3, rows]
    arrow columns[3], batch;
} random_table;

// Mostly zeros after the first `dense_rows`.
static const random_table *make_table(int64_t rows, int64_t dense_rows) {
    random_table *table = test_memory(sizeof *table);
    double *reals = table->matrix = test_numbers(3 * rows);
    int16_t *shorts = test_memory(rows * sizeof *shorts);
    float *floats = test_memory(rows * sizeof *floats);
    uint8_t *valid = test_memory(rows / 8 + 1);
    for (int64_t row = 0; row < rows; row++) {
        const bool is_set = row < dense_rows || random_between(0, 50) == 0,
                   is_valid = !is_set || random_between(0, 5);
        reals[row] = is_set * (double)random_between(0, 1000) / 7;
        shorts[row] = (int16_t)(is_set * random_between(0, 30));
        reals[rows + row] = is_valid ? (double)shorts[row] : NAN;
        reals[2 * rows + row] = floats[row] = (float)(is_set * random_between(0, 9)) / 3;
        valid[row / 8] |= is_valid ? 1U << (row & 7) : 0;
    }
    table->rows = rows;
    table->columns[0] = (arrow){.buffers = {NULL, reals}};
    table->columns[1] = (arrow){.buffers = {valid, shorts}};
    table->columns[2] = (arrow){.buffers = {NULL, floats}};
    with_children(lay_out(&table->batch, "", "+s", rows, 1),
                  (arrow *[]){lay_out(&table->columns[0], "a", "g", rows, 2),
                              lay_out(&table->columns[1], "b", "s", rows, 2),
                              lay_out(&table->columns[2], "c", "f", rows, 2), NULL});
    return table;
}

static void check_same_edges(const rowbin_binner *a, const rowbin_binner *b) {
    const rowbin_binner_info ours = info_of(a), theirs = info_of(b);
    CHECK(ours.slots == theirs.slots &&
          !memcmp(ours.edges, theirs.edges, ours.slots * sizeof(double)));
}

static void check_same_array(const rowbin_export *a, const rowbin_export *b) {
    CHECK(!a == !b);
    if (a) {
        const tensor *ours = copy_of(&a->array), *theirs = copy_of(&b->array);
        CHECK(ours->count == theirs->count && same_dtype(a->array.dtype, b->array.dtype));
        for (int64_t i = 0; i < ours->count; i++) {
            CHECK(get(ours, i) == get(theirs, i), "element %d", (int)i);
        }
    }
}

static void check_same_bins(const rowbin_bins *a, const rowbin_bins *b) {
    const rowbin_row_wise_data ours = row_wise_data_of(a), theirs = row_wise_data_of(b);
    check_same_array(ours.values, theirs.values);
    check_same_array(ours.row_ptr, theirs.row_ptr);
}

Test(columns, a_stream_gives_what_the_matrix_gives) {
    const int64_t rows = effort(70000, 1500);
    for (int round = 0; round < 6; round++) {
        const random_table *table = make_table(rows, (int64_t[]){rows, rows / 10, 0}[round % 3]);
        const rowbin_array matrix = {
            table->matrix,        {ROWBIN_DEVICE_CPU, 0}, 2, ROWBIN_FLOAT64,
            (int64_t[]){rows, 3}, (int64_t[]){1, rows},   0};
        const rowbin_features features = {sizeof features, .values = &matrix};
        const rowbin_fit_options *options =
            FIT_OPTIONS(.max_bin = 60, .sample_rows = 500, .seed = round);
        rowbin_binner *binner;
        OK(api->binner_fit(context, &features, options, NULL, &binner, &error));
        remember(binner, destroy_binner);
        slicer slices = slices_of(&table->batch, rows / 11);
        check_same_edges(fit_columns(AS_STREAM(slices, rows), options), binner);
        CHECK(slices.lent == 0 && slices.most_lent == 2, "one batch and the schema");
        check_same_edges(fit_columns(AS_BATCH(&table->batch), options), binner);

        rowbin_bins *wanted = NULL, *got = NULL;
        slices = slices_of(&table->batch, rows / 11);
        OK(made_bins(api->binner_transform(binner, context, &features, NULL, NULL, &wanted, &error),
                     &wanted));
        OK(made_bins(api->binner_transform_columns(binner, context,
                                                   AS_STREAM(slices, round < 3 ? rows : 0), NULL,
                                                   NULL, &got, &error),
                     &got));
        check_same_bins(got, wanted);
        CHECK(slices.lent == 0);
        forget_all();
    }
}

Test(columns, a_sample_of_unknown_rows_follows_the_seed_alone) {
    const random_table *table = make_table(3000, 3000);
    slicer whole = slices_of(&table->batch, 3000), cut = slices_of(&table->batch, 7), again = whole;
    const rowbin_binner *binner = fit_columns(AS_STREAM(whole, 0), FIT_OPTIONS(.sample_rows = 200));
    check_same_edges(fit_columns(AS_STREAM(cut, 0), FIT_OPTIONS(.sample_rows = 200)), binner);
    const rowbin_binner *other =
        fit_columns(AS_STREAM(again, 0), FIT_OPTIONS(.sample_rows = 200, .seed = 1));
    CHECK(info_of(other).edges[9] != info_of(binner).edges[9]);
}

static void round_upward(void) { fesetround(FE_UPWARD); }

Test(columns, a_producers_rounding_mode_changes_nothing) {
    slicer slices = slices_of(BATCH(1, NUMBERS("tsm:", int64_t, 300)), 1);
    slices.on_callback = round_upward;
    rowbin_export *numbers;
    OK(api->binner_encode_columns(for_one_number(), context, AS_STREAM(slices, 1), &numbers,
                                  &error));
    CHECK(*(double *)kept(numbers)->data == 0.3 && fegetround() == FE_TONEAREST);
}

Test(columns, a_stream_that_fails_makes_nothing_and_gets_all_back) {
    const random_table *table = make_table(100, 100);
    const rowbin_binner *fitted = fit_columns(AS_BATCH(&table->batch), NULL);
    for (int64_t call = 1; call <= 6; call++) {
        rowbin_binner *binner = NULL;
        rowbin_bins *bins = NULL;
        slicer first = slices_of(&table->batch, 30);
        first.fails_at = call;
        slicer second = first;
        REFUSED(api->binner_fit_columns(context, AS_STREAM(first, 0), NULL, NULL, &binner, &error),
                ROWBIN_BAD_ARGUMENT, "the disk is gone");
        REFUSED(api->binner_transform_columns(fitted, context, AS_STREAM(second, 100), NULL, NULL,
                                              &bins, &error),
                ROWBIN_BAD_ARGUMENT, "the disk is gone");
        CHECK(!binner && !bins && first.lent == 0 && second.lent == 0 && first.stream.release);
    }
    for (int64_t total_rows = 99; total_rows <= 101; total_rows += 2) {
        rowbin_bins *bins = NULL;
        slicer slices = slices_of(&table->batch, 30);
        REFUSED(api->binner_transform_columns(fitted, context, AS_STREAM(slices, total_rows), NULL,
                                              NULL, &bins, &error),
                ROWBIN_BAD_ARGUMENT, "total_rows", "100");
        CHECK(!bins && slices.lent == 0);
    }
}

// ---- Refusals -----------------------------------------------------------------------------------

static void check_refusal(arrow *column, int64_t rows, rowbin_status status, const char *words) {
    const arrow *batch = BATCH(rows, column);
    rowbin_binner *binner;
    rowbin_bins *bins;
    REFUSED(api->binner_fit_columns(context, AS_BATCH(batch), NULL, NULL, &binner, &error), status,
            "column 'x'", words);
    REFUSED(api->binner_transform_columns(fit_one(texts("a|1|"), NULL), context, AS_BATCH(batch),
                                          NULL, NULL, &bins, &error),
            status, "column 'x'", words);
}

Test(columns, contradictions_are_refused_by_column) {
    const rowbin_status bad = ROWBIN_BAD_ARGUMENT;
    check_refusal(NUMBERS("+l", int32_t, 0), 1, ROWBIN_BAD_TYPE, "'+l'");
    check_refusal(NUMBERS("z", int32_t, 0), 1, ROWBIN_BAD_TYPE, "'z'");
    check_refusal(with_dictionary(NUMBERS("f", float, 0), texts("a|")), 1, ROWBIN_BAD_TYPE,
                  "integer indices");
    check_refusal(NUMBERS("i", int32_t, 0), 2, bad, "has 1 values, but its batch needs 2");
    check_refusal(COLUMN("x", "i", 1, NULL, NULL), 1, bad, "no buffer");
    check_refusal(COLUMN("x", "u", 1, NULL, (int32_t[]){0, 1}), 1, bad, "2 buffers");
    check_refusal(COLUMN("x", "u", 1, NULL, (int32_t[]){2, 1}, "ab"), 1, bad, "from 2 to 1");
    check_refusal(COLUMN("x", "u", 2, NULL, (int32_t[]){0, 9, 2}, "ab"), 2, bad, "row 0");
    check_refusal(
        COLUMN("x", "vu", 1, NULL, (int32_t[]){13, 0, 0, 1}, "thirteen byte", (int64_t[]){13}), 1,
        bad, "row 0");
    check_refusal(with_dictionary(NUMBERS("c", int8_t, 0, 0, 1), texts("a|")), 3, bad,
                  "index 1 in row 2");
    check_refusal(with_dictionary(NUMBERS("c", int8_t, -1), NUMBERS("i", int32_t, 1)), 1, bad,
                  "index -1");
    arrow *nulls = NUMBERS("i", int32_t, 0);
    nulls->array.null_count = 1;
    check_refusal(nulls, 1, bad, "no validity bitmap");
}

Test(columns, a_table_must_suit_the_binner) {
    const arrow *pair = BATCH(2, texts("a|b|"), COLUMN("y", "c", 2, NULL, "ab"));
    const rowbin_binner *binner = fit_columns(AS_BATCH(pair), FIT_OPTIONS(EVERY_VALUE));
    const arrow *tables[] = {
        BATCH(1, texts("a|")), BATCH(1, texts("a|"), texts("a|")),
        BATCH(1, NUMBERS("c", int8_t, 1), COLUMN("y", "c", 1, NULL, "a")),
        BATCH(1, texts("a|"), COLUMN("y", "u", 1, NULL, (int32_t[]){0, 1}, "a"))};
    const char *words[] = {"columns ['y']", "two columns", "fitted on text", "fitted on numbers"};
    rowbin_bins *bins;
    for (int i = 0; i < COUNT(tables); i++) {
        REFUSED(api->binner_transform_columns(binner, context, AS_BATCH(tables[i]), NULL, NULL,
                                              &bins, &error),
                i < 2 ? ROWBIN_BAD_ARGUMENT : ROWBIN_BAD_TYPE, words[i]);
    }
    rowbin_binner *unmade;
    const arrow *stray = BATCH(1, texts("a\xff|"));
    REFUSED(api->binner_fit_columns(context, AS_BATCH(stray), NULL, NULL, &unmade, &error),
            ROWBIN_BAD_ARGUMENT, "column 'x'", "'a?'", "UTF-8");
}
