#include <time.h>

#include "tests/c/support/files.h"

SUITE(files_table);

typedef struct form {
    const char *text, *options, *outcome;
} form;

static void check_rows(const form *forms, int64_t count) {
    for (int i = 0; i < count; i++) {
        const char *rows = rows_of(dataset_of(forms[i].text, forms[i].options));
        CHECK(!strcmp(rows, forms[i].outcome), "\n%s\ngave %s\n%s", forms[i].text, rows, notes);
    }
}

#define SAME "1: 2.5 1 10; 0: -1 0 nan; 1: 4 1 30"

Test(files_table, every_ordinary_form_gives_the_same_rows) {
    const form forms[] = {
        {"y,a,b,c\n1,2.5,red,10\n0,-1,blue,\n1,4,red,30\n", "", SAME},
        {"1,2.5,red,10\n0,-1,blue,\n1,4,red,30", "", SAME},
        {"y\ta\tb\tc\r\n1\t2.5\tred\t10\r\n0\t-1\tblue\t\r\n1\t4\tred\t30\r\n", "", SAME},
        {"y;a;b;c\r1;2,5;red;10\r0;-1;blue;N/A\r1;4;red;30\r", "", SAME},
        {"1;2,5;red;10\n0;-1,0;blue;-\n1;4,0;red;30\n", "", SAME},
        {"y|a|b|c\n1|2.5|red|10\n0|-1|blue|null\n1|4|red|30\n", "", SAME},
        {"  y  a   b  c\n  1  2.5 \"dark red\"\t10 \n  0 -1 blue NaN\n  1  4 \"dark red\" 30\n", "",
         SAME},
        {"1 2,5 red 10\n0 -1,0 blue ?\n1 4,0 red 30\n", "separator=space", SAME},
        {"y, a, b, c\n1, 2.5, red, 10\n0, \u22121, blue, None\n1, 4e0 , red , 3E1\u00a0\n", "",
         SAME},
        {"\"y\",\"a\",\"b\",\"c\"\n\"1\",\"2,5\",\"red\",\"10\"\n\"0\",\"-1\",\"blue\",\"\"\n\"1\","
         "\"4\",\" red\",\"30\"\n",
         "", SAME},
        {"\xEF\xBB\xBFsep=;\ny;a;b;c\nTRUE;2.5;red;10\nfalse;-1;blue;#N/A\nTrue;4;red;30\n", "",
         SAME},
        {"Sales for 2024\n\ny,a,b,c\n1,2.5,red,10\n\n0,-1,blue,\n  \n1,4,red,30\n,,,\n,,,\n", "",
         SAME},
        {"Sales,,,\nExported,2024,,\n,,,\ny,a,b,c\n1,2.5,red,10\n0,-1,blue,\n1,4,red,30\n", "",
         SAME},
        {"Sales\n1,2.5,red,10\n0,-1,blue,\n1,4,red,30\n", "", SAME},
        {"Goal,Details,,More\ny,a,b,c\n1,2.5,red,10\n0,-1,blue,\n1,4,red,30\n", "", SAME},
        {"# from: a, b\n# y,a,b,c\n1,2.5,red,10\n# gone\n0,-1,blue,\n1,4,red,30\n", "label=y",
         SAME},
        {"#,a,b,c\n1,2.5,red,10\n0,-1,blue,\n1,4,red,30\n", "label=#", SAME},
        {"y,a,b,c,\n1,2.5,red,10,\n0,-1,blue,,\n1,4,red,30,\n", "", SAME},
        {"y,a,b,c\n1,2.5,red,10,\n0,-1,blue,,\n1,4,red,30,\n", "", SAME},
        {",1,2.5,red,10,\n,0,-1,blue,,\n,1,4,red,30,\n", "", SAME},
        {",y,a,b,c\n0,1,2.5,red,10\n1,0,-1,blue,\n2,1,4,red,30\n", "", SAME},
        {"y,2019,2020,2021\n1,2.5,red,10\n0,-1,blue,\n1,4,red,30\n", "", SAME},
        {"a,b,Id No,c,Y\n2.5,red,x,10,1\n-1,blue,7,,0\n4,red,z,30,1\n", "label=y ignore=id_no",
         SAME},
        {"2.5,red,10,1\n-1,blue,-999,0\n4,red,30,1\n", "label=3 missing=-999", SAME},
        {"y,a,b,c\n1,2.5,red.,10\n0,-1,blue,\n1,4,rED,30\nTotal,5.5,,40\n",
         "spelling=loose footer=1", SAME},
        {"y,a,b,c\n1,2.5,ros\u00e9,10\n0,-1,blue,\n1,4,rose\u0301,30\n", "", SAME},
    };
    check_rows(forms, COUNT(forms));
}

Test(files_table, an_option_settles_each_ambiguity) {
    const struct {
        form settled;
        const char *line, *hint;
    } cases[] = {
        {{"y;a\n1;1.250\n0;2.500\n", "decimal=comma", "1: 1250; 0: 2500"}, "line 2", "--decimal"},
        {{"y\ta\n1\t1,250\n0\t7\n", "decimal=point", "1: 1250; 0: 7"}, "line 2", "--decimal"},
        {{"y;a\n1;0,5\n0;1.234,5\n", "decimal=,", "1: 0.5; 0: 1234.5"},
         "line 3",
         "--decimal comma"},
        {{"0,1,2\n1,0.5,7\n", "header=yes", "1: 0.5 7"}, "line 1", "--header"},
        {{"2019,2020\n1,5\n", "header=no", "2019: 2020; 1: 5"}, "line 1", "--no-header"},
        {{"y,7\n1,5\n0,6\n", "header=yes", "1: 5; 0: 6"}, "line 1", "--header"},
        {{"y,a\n1,5\n0,gone\n1,6\n", "missing=gone", "1: 5; 0: nan; 1: 6"}, "line 3", "--missing"},
        {{"y,a\n1,lost\n0,lost\n1,6\n", "missing=lost", "1: nan; 0: nan; 1: 6"},
         "line ",
         "--missing"},
        {{"y,a\n1,2\n0,5more\n1,4\n", "categorical=a", "1: 0; 0: 2; 1: 1"},
         "line 3",
         "--categorical"},
        {{"y,a\n1,$5\n0,$4\n", "categorical=1", "1: 1; 0: 0"}, "line 2", "bare number"},
        {{"y,a,b\n1,5 kg,1\n0,4 kg,2\n", "ignore=a", "1: 1; 0: 2"}, "line 2", "--ignore"},
        {{"y,a\n1,b\n0,b\n1,B\n", "spelling=exact", "1: 1; 0: 1; 1: 0"}, "line 4", "--spelling"},
        {{"y,a\nx,1\nz,2\nTotal,3\n", "footer=0", "1: 1; 2: 2; 0: 3"}, "line 4", "--footer 1"},
        {{"y,a\n1,2\n0,3\n2 rows\n", "footer=1", "1: 2; 0: 3"}, "line 4", "--footer 1"},
        {{"y,a,b\n,kg,cm\n1,2,3\n", "skip=1 header=yes label=0", "1: 2 3"}, "line 2", "--skip 1"},
        {{"Pets,,,\ncat,1,2,3\ndog,4,5,6\n", "skip=1", "0: 1 2 3; 1: 4 5 6"}, "line 1", "--skip 1"},
        {{"1,2,3\n1,cook,4\n0,pilot,5\n", "header=yes", "1: 0 4; 0: 1 5"}, "line 1", "--header"},
        {{"7,20,3\n1,cook,4\n0,pilot,5\n", "header=yes", "1: 0 4; 0: 1 5"}, "line 1", "--header"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        CHECK(try_text(cases[i].settled.text, "") != ROWBIN_OK, "%s", cases[i].settled.text);
        CHECK_HAS(error.message, cases[i].line);
        CHECK_HAS(error.message, cases[i].hint);
        check_rows(&cases[i].settled, 1);
    }
}

Test(files_table, tables_that_could_be_mistaken) {
    const form forms[] = {
        {"kind,size\ncat,small\ndog,big\ncat,big\n", "", "0: 1; 1: 0; 0: 0"},
        {"cat,small\ndog,big\ncat,big\n", "", "0: 1; 1: 0; 0: 0"},
        {"cat,NA,NA\ndog,1,2\n", "", "0: nan nan; 1: 1 2"},
        {"1,2,3\n4,5,6\n", "", "1: 2 3; 4: 5 6"},
        {"1,5\n0,25\n", "", "1: 5; 0: 25"},
        {"1 0,5 2,5\n0 1,5 3,5\n", "", "1: 0.5 2.5; 0: 1.5 3.5"},
        {"1,2024-05-01 12:30\n0,2024-05-02 08:00\n", "", "1: 0; 0: 1"},
        {"1\t12:30\t5\n0\t13:45\t6\n", "", "1: 0 5; 0: 1 6"},
        {"1,a;b\n0,c;d\n", "", "1: 0; 0: 1"},
        {"y,a,b\n1,,None\n0,,Some\n", "", "1: nan 0; 0: nan 1"},
        {"y,a\n1,30\n0,7\n1,NA\n", "categorical=a", "1: 30; 0: 7; 1: nan"},
        {"1\t\"5\" nails\n0\t\"hi\n", "", "1: 0; 0: 1"},
        {"q,w,y,a\nx,2,1,5\nx,1,0,6\n7,3,1,7\n", "query=q weight=w",
         "1*2 @0: 5; 0*1 @0: 6; 1*3 @1: 7"},
        {"a,b\n1,2\n", "labels=no", ": 1 2"},
    };
    check_rows(forms, COUNT(forms));
}

Test(files_table, names_are_kept_as_written) {
    rb_dataset *dataset = dataset_of("Title\npet;\"say \"\"hi\"\"\";n;=A1\n"
                                     "dog;\"a;b\";1,5;x\ncat;\"two\nlines\";2;NA\n",
                                     "");
    CHECK_TEXT(rows_of(dataset), "1: 0 1.5 0; 0: 1 2 nan");
    CHECK_TEXT(names_of(&dataset->column_names), "say \"hi\"|n|=A1");
    CHECK_TEXT(names_of(&dataset->category_names), "a;b|two\nlines|x");
    CHECK_TEXT(names_of(&dataset->class_names), "cat|dog");
    CHECK(dataset->categorical.count == 2 && dataset->categorical.items[1] == 2);
    CHECK_HAS(notes, "line 1: skipped as a title");
    CHECK_HAS(
        notes,
        "semicolons, decimal commas, a header on line 2 and the labels in column 0 (\"pet\")");
}

Test(files_table, dates_and_times_become_categories_with_a_note) {
    const char *pairs[][2] = {{"01/31/2024", "11/15/2024"},
                              {"04.03.2021", "15.11.2021"},
                              {"4.3.2021", "5.11.2021"},
                              {"04.03.21 10:30", "15.11.21 08:00"},
                              {"10.0.0.1", "192.168.100.2"},
                              {"07:10", "12:30"},
                              {"07:10:00", "12:30:00"},
                              {"2020-01-02 10:30", "2020-01-03 11:00"},
                              {"2020-01-02 10:30:00", "2020-01-03 11:00:00"}};
    for (int i = 0; i < COUNT(pairs); i++) {
        for (const char *s = ",\t"; *s; s++) {
            const char *early = pairs[i][0], *late = pairs[i][1];
            const char *rows = formatted("1%c%s\n0%c%s\n", *s, early, *s, late);
            const form forms[] = {{formatted("when%cy\n%s%c1\n%s%c0\n", *s, early, *s, late, *s),
                                   "label=y", "1: 0; 0: 1"},
                                  {formatted("y%cwhen\n%s", *s, rows), "", "1: 0; 0: 1"},
                                  {rows, "", "1: 0; 0: 1"}};
            check_rows(forms, COUNT(forms));
            CHECK_HAS(notes, "column 1 is text");
        }
    }
    CHECK_TEXT(rows_of(dataset_of("y;day\n1;4. 3. 2021\n0;5. 11. 2021\n", "")), "1: 0; 0: 1");
    dataset_of("y,kind\n1,a\n0,b\n", "");
    CHECK(!strstr(notes, "kind"), "%s", notes);
    REFUSED(try_text("y,n\n1,1.234.567\n", ""), ROWBIN_BAD_ARGUMENT, "--decimal comma");
}

Test(files_table, column_numbers_over_text_are_not_taken_for_a_row) {
    REFUSED(try_text("1,2,3\n1,cook,4\n0,pilot,5\n", "categorical=1"), ROWBIN_BAD_ARGUMENT,
            "line 1", "--header");
}

Test(files_table, empty_rows_get_a_note_or_are_kept) {
    const struct {
        form kept;
        const char *note;
    } cases[] = {
        {{"a,b\n1,2\n,\n3,4\n", "", ": 1 2; : nan nan; : 3 4"},
         "line 3: skipped as an empty row (1"},
        {{"Title,\n,\na,b\n,\n1,x\n\n\"\",\"\"\n", "", ": nan nan; : 1 0; : nan nan"},
         "line 4: skipped as an empty row (2"},
        {{"\t\n1\t2\n3\t4\n", "", ": nan nan; : 1 2; : 3 4"}, "line 1: skipped as an empty row (1"},
        {{"a\n1\n\"\"\n\n3\n", "", ": 1; : nan; : nan; : 3"}, "line 3: skipped as an empty row (2"},
        {{"a,b\n1,2\n,\n3,4\n9,9\n,\n", "footer=1", ": 1 2; : nan nan; : 3 4"},
         "line 3: skipped as an empty row (1"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        form kept = cases[i].kept;
        dataset_of(kept.text, formatted("labels=no %s", kept.options));
        CHECK_HAS(notes, cases[i].note);
        CHECK_HAS(notes, "--empty-rows keep");
        kept.options = formatted("labels=no empty-rows=keep %s", kept.options);
        check_rows(&kept, 1);
    }
    REFUSED(try_text("y,a\n1,2\n,\n", "empty-rows=keep"), ROWBIN_BAD_ARGUMENT, "line 3: the label");
}

Test(files_table, a_column_number_ends_where_it_is_written) {
    CHECK_TEXT(rows_of(dataset_of("0,1,2,3,4,5,6,7,8,9,10,11\n", "ignore=10,1")),
               "0: 2 3 4 5 6 7 8 9 11");
}

Test(files_table, every_text_column_is_checked_for_names_that_look_alike) {
    const char *text = "y,q,a\n1,łódź,1\n0,Łódź,2\n1,NA,3\n";
    const char *roles[] = {"query=q", "label=q", ""};
    for (int i = 0; i < COUNT(roles); i++) {
        REFUSED(try_text(text, roles[i]), ROWBIN_BAD_ARGUMENT, "(\"q\")", "--spelling");
    }
    const form forms[] = {{text, "query=q spelling=loose", "1 @0: 1; 0 @0: 2; 1 @1: 3"},
                          {text, "query=q spelling=exact", "1 @0: 1; 0 @1: 2; 1 @2: 3"}};
    check_rows(forms, COUNT(forms));
    REFUSED(try_text("y,q,a\n1,hat,1\n0,Hat,2\n", "query=q"), ROWBIN_BAD_ARGUMENT, "--spelling");
}

Test(files_table, accents_are_composed_only_to_compare) {
    const char *apart = "y,cafe\u0301,cafe\n1,Ma\u0301laga,5\n0,Lugo,6\n";
    rb_dataset *dataset = dataset_of(apart, "");
    CHECK_TEXT(names_of(&dataset->column_names), "cafe\u0301|cafe");
    CHECK_TEXT(names_of(&dataset->category_names), "Lugo|Ma\u0301laga");
    CHECK_TEXT(rows_of(dataset_of(apart, "ignore=caf\u00e9")), "1: 5; 0: 6");
    OK(try_staging("y,cafe,caf\u00e9\n1,7,M\u00e1laga\n", "spelling=exact", apart, &dataset));
    CHECK_TEXT(rows_of(dataset), "1: 1 7");
}

Test(files_table, a_bad_table_is_refused) {
    const form forms[] = {
        {"y,a,b\n1,2,3\n1,2\n4,5,6\n", "", "line 3: this row has 2 fields, but the others have 3"},
        {"y,a,b\n1,x,3\n1,x,y,3\n4,x,6\n", "", "line 3: this row has 4 fields"},
        {"a,b\nr1,2,3\nr2,5,6\n", "", "line 1: "},
        {"y,a\n1,\"x\n0,z\n", "", "line 2: a field opens with a quote that is never closed"},
        {"y,a\n1,\"x\ny\"\n,z\n", "", "line 4: the label is \"\""},
        {"y,a\ncat,1\nNA,2\n", "", "line 3: the label is \"NA\""},
        {"y,a\n1,2\n3,4\ny,a\n5,6\n", "", "line 4: column 0 (\"y\") holds numbers"},
        {"y,q\n1,a\n1,b\n1,a\n", "query=q", "line 4: query \"a\" comes back"},
        {"y,q\n1,a\n1,\n", "query=q", "line 3: column 1 (\"q\") is empty"},
        {"y,a\n1,2\n", "label=z", "--label names \"z\", but there is no such column"},
        {"y,a\n1,2\n", "ignore=a,2", "from 0 to 1"},
        {"y,a,a\n1,2,3\n", "label=a", "several columns"},
        {"y,a\n1,2\n", "label=a weight=1", "another option"},
        {"y,a\n1,12kg\n0,13kg\n", "", "line 2: column 1 (\"a\") holds numbers, but \"12kg\""},
        {"y,a\n1,1.0D+03\n0,2.5D-01\n", "", "line 2: column 1 (\"a\") holds numbers"},
        {"\"y,a\"\n\"1,2,3\"\n", "", "not whole rows"},
        {"{\"y\":1,\"a\":2}\n", "", "line 1: this looks like JSON"},
        {"y,a\n", "", "no rows below the header"},
        {"\n,,\n", "", "no rows"},
    };
    for (int i = 0; i < COUNT(forms); i++) {
        CHECK(try_text(forms[i].text, forms[i].options) == ROWBIN_BAD_ARGUMENT, "%s",
              forms[i].text);
        CHECK_HAS(error.message, forms[i].outcome);
    }
}

// Row 7777 is not among those that are sampled.
Test(files_table, rare_cells_of_a_long_table_count) {
    enum { ROWS = 20000, RARE = 7777 };
    char *text = test_memory(ROWS * 32), *end = text, *rare = NULL;
    for (int row = 0; row < ROWS; row++) {
        rare = row == RARE ? end : rare;
        end += sprintf(end, "%d,%d.5,n%d,%s\n", row % 2, row, row % 3, row == RARE ? "x" : "");
    }
    rb_dataset *dataset = dataset_of(text, "threads=3");
    CHECK(dataset->rows == ROWS && dataset->features == 3);
    for (int row = 0; row < ROWS; row++) {
        const double *values = dataset->values.items + 3 * row;
        CHECK(values[0] == row + 0.5 && values[1] == row % 3 && (values[2] == 0) == (row == RARE));
    }
    CHECK(rare);
    rare[9] = '1';
    REFUSED(try_text(text, ""), ROWBIN_BAD_ARGUMENT, "line 7778", "the number \"11\" amid text");
    rare[2] = end[-7] = 'x';
    REFUSED(try_text(text, "threads=3"), ROWBIN_BAD_ARGUMENT, "line 7778", "\"x777.5\"");
}

static const char TRAINING[] = "pet,body_mass,coat\ndog,9,short\ncat,4,long\nrat,1,07\u00a0mm\n";

Test(files_table, like_takes_columns_categories_and_classes_from_training) {
    const form forms[] = {
        {"pet,body_mass,coat\nrat,2,short\ndog,3,bald\n", "", "2: 2 2; 1: 3 nan"},
        {"Coat,Body Mass,pet\nshort,2,rat\nbald,3,dog\n", "", "2: 2 2; 1: 3 nan"},
        {"id,coat,pet,body_mass\n1,SHORT,rat,2\n2,bald,dog,3\n", "label=pet spelling=loose",
         "2: 2 2; 1: 3 nan"},
        {"rat,2,short,x\ndog,3,bald,y\n", "", "2: 2 2; 1: 3 nan"},
        {"rat,2,\ndog,3,\n", "", "2: 2 nan; 1: 3 nan"},
        {"body_mass,coat\n2,long\n", "", ": 2 1"},
        {"body_mass,coat\n2,long\n", "label=pet", ": 2 1"},
    };
    rb_dataset *dataset;
    for (int i = 0; i < COUNT(forms); i++) {
        OK(try_staging(forms[i].text, forms[i].options, TRAINING, &dataset));
        CHECK_TEXT(rows_of(dataset), forms[i].outcome);
    }
    const form refusals[] = {
        {"pet,body_mass\nrat,2\n", "", "feature \"coat\" is not among the columns"},
        {"pet,body_mass,coat\nfox,2,long\n", "", "line 2: the label \"fox\" is not a class"},
        {"pet,body_mass,coat\nrat,2,Long\n", "", "line 2: column 2 (\"coat\") has \"Long\""},
        {"id,pet,body_mass,coat\n1,rat,2,long\n", "", "pass --label"},
        {"2,long\n3,long\n", "", "--no-labels"},
    };
    for (int i = 0; i < COUNT(refusals); i++) {
        REFUSED(try_staging(refusals[i].text, "", TRAINING, &dataset), ROWBIN_BAD_ARGUMENT,
                refusals[i].outcome);
    }
}

Test(files_table, like_pairs_repeated_names_in_order_and_in_linear_time) {
    enum { COLUMNS = 40000 };
    char *text = test_memory(COLUMNS * 10), *end = stpcpy(text, "y");
    for (int c = 0; c < COLUMNS; c++) {
        end = stpcpy(end, c % 2 ? ",x" : ",X");
    }
    end = stpcpy(end, "\n1");
    for (int c = 0; c < COLUMNS; c++) {
        end += sprintf(end, ",%d", c * 2);
    }
    clock_t start = clock();
    rb_dataset *dataset;
    OK(try_staging(text, "", NULL, &dataset));
    clock_t alone = clock() - start;
    OK(try_staging(text, "", text, &dataset));
    CHECK(clock() - start < 20 * alone + CLOCKS_PER_SEC / 2);
    for (int c = 0; c < COLUMNS; c++) {
        CHECK(dataset->values.items[c] == c * 2, "column %d", c);
    }
}
