#include "tests/c/support/files.h"
#include "tests/c/support/random.h"

SUITE(files_libsvm);

Test(files_libsvm, every_form_gives_the_same_rows) {
    const char *forms[][2] = {
        {"2 qid:7 1:0.5 3:-20\n0 qid:7\n1 qid:9 0:nan\n", ""},
        {"\xEF\xBB\xBF"
         "2 qid:7 1:0.5 3:-20\r\n0 qid:7\r1 qid:9 0:nan",
         ""},
        {"# made by hand\n\n +2\tQID:7  1:.5\t3:-2E1 # a 4:4\n \n0.0 qid:7#\n1 qid:9 0:NA \n\n",
         ""},
        {"Run 12, second try\n\n2 qid:a 1:0.50 003:\u221220\n0 qid:a\n1 qid:b 0:?\n", ""},
        {"2 qid:18446744073709551615 1:0,5 3:-20\n0 qid:18446744073709551615\n1 qid:1 0:NaN\n",
         "decimal=,"},
        {"3 rows\n2 qid:7 1:0.5 3:-20\n0 qid:7\n1 qid:9 0:-999\n", "skip=1 missing=x,-999"},
    };
    for (int i = 0; i < COUNT(forms); i++) {
        rb_dataset *dataset = dataset_of(forms[i][0], forms[i][1]);
        CHECK_TEXT(rows_of(dataset), "2 @0: 1=0.5 3=-20; 0 @0:; 1 @1: 0=nan");
        CHECK(dataset->features == 4);
    }
}

Test(files_libsvm, weights_unsorted_indices_and_leading_empty_rows) {
    CHECK_TEXT(rows_of(dataset_of("1:0.5 9:1 2:inf\n-1:2\n", "")), "1*0.5: 9=1 2=inf; -1*2:");
    CHECK_HAS(notes, "label:weight");
    CHECK_TEXT(rows_of(dataset_of("1\n0\n1\n1 0:3\n", "")), "1:; 0:; 1:; 1: 0=3");
}

Test(files_libsvm, a_file_without_labels_is_not_taken_for_one_with_weights) {
    const char *text = "1:5 2:6\n3:7\n1:8 4:9\n2:1 3:1\n";
    REFUSED(try_text(text, ""), ROWBIN_BAD_ARGUMENT, "--labels or --no-labels");
    CHECK_TEXT(rows_of(dataset_of(text, "labels=no")), ": 1=5 2=6; : 3=7; : 1=8 4=9; : 2=1 3=1");
    CHECK_TEXT(rows_of(dataset_of(text, "labels=yes")), "1*5: 2=6; 3*7:; 1*8: 4=9; 2*1: 3=1");
    CHECK(dataset_of("1:5 2:6\n0:7\n1:8 4:9\n0:1 3:1\n", "")->weights.count == 4);
}

Test(files_libsvm, any_number_of_lines_that_say_nothing_may_come_first) {
    enum { LINES = 100000 };
    const char *openings[] = {"# a comment\n", "1.000000\n"};
    for (int i = 0; i < COUNT(openings); i++) {
        char *text = test_memory(LINES * 13), *end = text;
        for (int line = 0; line < LINES; line++) {
            end = stpcpy(end, openings[i]);
        }
        stpcpy(end, "1 1:0.5 4:2\n0 2:7\n");
        rb_dataset *dataset = dataset_of(text, "");
        CHECK(dataset->rows == i * LINES + 2 && dataset->features == 5 &&
              dataset->columns.count == 3);
    }
}

Test(files_libsvm, entries_that_could_all_be_times_get_a_note) {
    CHECK_TEXT(rows_of(dataset_of("y\twhen\n1\t12:30\n0\t13:45\n", "")), "1: 12=30; 0: 13=45");
    CHECK_HAS(notes, "line 2: \"1\\t12:30\" is read as a label and index:value");
    dataset_of("1 12:30\n0 13:4\n", "");
    CHECK(!strstr(notes, "time"), "%s", notes);
}

Test(files_libsvm, a_stray_huge_index_is_the_first_note) {
    dataset_of("1 1:1\n0 2000000:1\n# a comment\n0 3:1 100000000:1\n1 5:1\n", "");
    const char *wanted = "data, line 4: index 100000000 makes 100000001 features";
    CHECK(!strncmp(notes, wanted, strlen(wanted)), "%s", notes);
}

Test(files_libsvm, a_bad_line_is_named) {
    const char *cases[][2] = {
        {"x 1:2", "label \"x\" is not a number"},
        {"nan 1:2", "label is \"nan\""},
        {"1e39 1:2", "finite float32"},
        {"1,2 1:2", "multi-label"},
        {"2:0.5 3:1", "every row needs a label"},
        {"1 qid:4 1:2", "has a qid:"},
        {"1 1:2 qid:4", "right after the label"},
        {"1 1:2 1:2", "index 1 appears twice"},
        {"1 5:1 2:1 5:3", "index 5 appears twice"},
        {"1 1:2 7", "\"7\" is not index:value"},
        {"1 -1:2", "\"-1:2\" is not index:value"},
        {"1 1: 2", "value \"\" is not"},
        {"1 1:2x", "value \"2x\" is not"},
        {"1 1:2,5", "--decimal comma"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        REFUSED(try_text(formatted("1 1:1\n\n%s\n0 1:1 oops\n", cases[i][0]), ""),
                ROWBIN_BAD_ARGUMENT, "data, line 3: ", cases[i][1]);
    }
    REFUSED(try_text("1 qid:4 1:1\n1 qid:5\n1 qid:4\n", ""), ROWBIN_BAD_ARGUMENT, "line 3",
            "query \"4\" comes back");
    REFUSED(try_text("1 134217728:1\n", ""), ROWBIN_OVER_LIMIT, "line 1", "134217728 features");
    REFUSED(try_text("1 18446744073709551617:1\n", ""), ROWBIN_OVER_LIMIT, "line 1");
    REFUSED(try_text("1 1:1\n", "label=2"), ROWBIN_BAD_ARGUMENT, "--format table");
    REFUSED(try_text("1 1:1\n", "categorical=1,2"), ROWBIN_BAD_ARGUMENT, "indices below 2");
    REFUSED(try_text("# nothing\n", "format=libsvm"), ROWBIN_BAD_ARGUMENT, "no rows");
}

// Several blocks, a line longer than a block, and a first float64 that comes late.
Test(files_libsvm, a_long_file_keeps_every_value_and_line_number) {
    enum { ROWS = 30000, LONG_ROW = 9000, LONG_ENTRIES = 150000, FIRST_WIDE_ROW = 25000 };
    char *text = test_memory(16 << 20), *end = text;
    double *values = test_memory((ROWS * 30 + LONG_ENTRIES) * sizeof *values);
    int64_t *row_ptr = test_memory((ROWS + 1) * sizeof *row_ptr), count = 0;
    for (int row = 0; row < ROWS; row_ptr[++row] = count) {
        end += sprintf(end, "%d qid:%d", row, row / 100);
        int64_t entries = row == LONG_ROW ? LONG_ENTRIES : random_between(0, 30);
        for (int i = 0; i < entries; i++, count++) {
            values[count] = (double)random_between(-999, 999) / (row < FIRST_WIDE_ROW ? 4 : 10);
            end += sprintf(end, " %d:%g", 3 * i, values[count]);
        }
        *end++ = '\n';
    }
    const char *options[] = {"threads=1", "threads=3"};
    for (int run = 0; run < COUNT(options); run++) {
        rb_dataset *dataset = dataset_of(text, options[run]);
        CHECK(dataset->rows == ROWS && dataset->values.count == count);
        CHECK(rb_dataset_queries(dataset) == ROWS / 100 &&
              dataset->features == 3 * LONG_ENTRIES - 2);
        for (int row = 0; row < ROWS; row++) {
            CHECK(dataset->labels.items[row] == row && dataset->row_ptr.items[row] == row_ptr[row]);
            for (int64_t i = row_ptr[row]; i < row_ptr[row + 1]; i++) {
                CHECK(dataset->values.items[i] == values[i], "row %d", row);
                CHECK(dataset->columns.items[i] == 3 * (i - row_ptr[row]), "row %d", row);
            }
        }
    }
    REFUSED(try_text(formatted("%s1 qid:299 x\n", text), ""), ROWBIN_BAD_ARGUMENT, "line 30001: ");
}

Test(files_libsvm, like_drops_features_beyond_the_training_set) {
    rb_dataset *dataset;
    OK(try_staging("1 9:1 2:5 3:1\n0 0:1\n", "", "1 2:1\n0 1:1\n", &dataset));
    CHECK_TEXT(rows_of(dataset), "1: 2=5; 0: 0=1");
    CHECK_HAS(notes, "training set's 3 features dropped: 2");
    OK(try_staging("1 1:1\n", "", "1 7:1\n", &dataset));
    CHECK(dataset->features == 8);
}
