// Numbers, encodings and line ends, which every format shares.
#include <math.h>

#include "host/files/number.h"
#include "tests/c/support/files.h"
#include "tests/c/support/random.h"

SUITE(files_text);

static void check_rounding(const char *text) {
    char *wanted_end;
    double got = NAN, wanted = strtod(text, &wanted_end);
    CHECK(rb_scan_number(text, '.', &got) == wanted_end, "%s", text);
    CHECK(got == wanted && signbit(got) == signbit(wanted), "%s gave %a, not %a", text, got,
          wanted);
    char with_comma[1200];
    snprintf(with_comma, sizeof with_comma, "%s", text);
    char *point = strchr(with_comma, '.');
    if (point) {
        *point = ',';
        CHECK(rb_scan_number(with_comma, ',', &got) && got == wanted, "%s", with_comma);
    }
}

Test(files_text, numbers_round_as_strtod_does) {
    const char *edges[] = {"0",
                           "-0.0",
                           "+1",
                           ".5",
                           "5.",
                           "1e",
                           "1e+",
                           "1E5",
                           "999999999999999",
                           "9007199254740993",
                           "9007199254740992.9999",
                           "18446744073709551616",
                           "1e23",
                           "8.5e-324",
                           "2.4703282292062327e-324",
                           "2.4703282292062328e-324",
                           "1.7976931348623158e308",
                           "1e309",
                           "1e-99999999999999999999",
                           "0e99999999999999999999",
                           "0.00000000000000000000000000000001"};
    for (int i = 0; i < COUNT(edges); i++) {
        check_rounding(edges[i]);
    }
    check_rounding(formatted("9007199254740993.%01000d", 0));
    check_rounding(formatted("9007199254740993.%01000d", 1));
    check_rounding(formatted("0.%01000de1001", 37));
    CHECK(!rb_scan_number(formatted("0,%01200d", 1), ',', &(double){0}));
    for (int i = 0; i < effort(200000, 2000); i++) {
        char text[64];
        double value = ldexp(random_normal(), (int)random_between(-100, 100));
        // Just halfway between two doubles is where rounding twice goes wrong.
        long double halfway = ((long double)value + nextafter(value, INFINITY)) / 2;
        snprintf(text, sizeof text, "%.*Lg", (int)random_between(1, 22), i % 2 ? halfway : value);
        check_rounding(text);
    }
}

Test(files_text, thousands_need_groups_of_three) {
    const rb_notation point = {.decimal = '.', .grouped = true};
    const char *good[] = {"1,234,567.5", "1 234 567.5", "1'234'567.5", "+1\u00a0234\u202f567.5"};
    const char *bad[] = {"1,23",    "1234,567", ",123",   "0,123",
                         "1.5,000", "1,,234",   "1,2345", "0x10"};
    double value;
    for (int i = 0; i < COUNT(good); i++) {
        CHECK(rb_read_value(rb_span_of(good[i]), &point, &value) && value == 1234567.5, "%s",
              good[i]);
        CHECK(!rb_read_value(rb_span_of(good[i]), &(rb_notation){.decimal = '.'}, &value));
    }
    for (int i = 0; i < COUNT(bad); i++) {
        CHECK(!rb_read_value(rb_span_of(bad[i]), &point, &value), "%s", bad[i]);
    }
}

Test(files_text, an_encoding_is_named_and_never_guessed) {
    const char *latin = "y,x\n1,tea\n0,caf\xE9\n";
    REFUSED(try_text(latin, ""), ROWBIN_BAD_ARGUMENT, "data, line 3", "0xe9", "--encoding", "pipe");
    CHECK_TEXT(names_of(&dataset_of(latin, "encoding=cp1252")->category_names), "café|tea");
    REFUSED(try_text("y,x\n1,caf\xC3", ""), ROWBIN_BAD_ARGUMENT, "line 2", "--encoding");
    REFUSED(try_text(latin, "encoding=klingon"), ROWBIN_BAD_ARGUMENT, "\"klingon\"", "iconv -l");

    static const char wide[] = "\xFF\xFE"
                               "1\0,\0"
                               "2\0\r\0\n\0"
                               "3\0,\0"
                               "4\0";
    rb_dataset *dataset;
    OK(try_reading((rb_span){wide, wide + sizeof wide - 1}, "encoding=utf-16", &dataset));
    CHECK_TEXT(rows_of(dataset), "1: 2; 3: 4");
    REFUSED(try_reading((rb_span){wide + 2, wide + sizeof wide - 1}, "", &dataset),
            ROWBIN_BAD_ARGUMENT, "line 1", "0x00", "--encoding");
}

// Every length of character straddles some cut between the threads' shares.
Test(files_text, all_threads_check_utf8_and_the_first_bad_byte_is_named) {
    enum { LINES = 40000 };
    const char *line = "1 1:1 # é€😀x\n";
    int64_t length = (int64_t)strlen(line);
    char *text = test_memory(LINES * length + 1);
    for (int i = 0; i < LINES; i++) {
        stpcpy(text + i * length, line);
    }
    CHECK(dataset_of(text, "threads=3")->rows == LINES);
    text[39000 * length + 7] = '\x80';
    REFUSED(try_text(text, "threads=3"), ROWBIN_BAD_ARGUMENT, "line 39001", "0x80");
    text[25000 * length + 14] = '\x90';
    text[25000 * length + 13] = '\xF4'; // past U+10FFFF
    REFUSED(try_text(text, "threads=3"), ROWBIN_BAD_ARGUMENT, "line 25001", "0xf4");
}

static int64_t read_one_byte(void *source, char *to, int64_t bytes) {
    return rb_read_memory(source, to, 1);
}

Test(files_text, a_pipe_may_cut_characters_and_line_ends) {
    rb_span bytes = rb_span_of("\xEF\xBB\xBFy,x\r\n1,€\r0,é\r\n\r\nbad,€\n1,é\n");
    rb_file_options options = {0};
    rb_read_request request = {
        .name = "pipe", .read = read_one_byte, .source = &bytes, .options = &options};
    rb_dataset dataset = {0};
    REFUSED(rb_read_dataset(&request, &dataset, &error), ROWBIN_BAD_ARGUMENT, "pipe, line 5",
            "(\"y\")", "\"bad\"");
    rb_dataset_free(&dataset);
}

Test(files_text, messages_escape_and_shorten_what_they_quote) {
    REFUSED(try_text("1 1:2\n0 1:\x1B[2J\"\xC2\x9B\n", ""), ROWBIN_BAD_ARGUMENT,
            "\"\\u001b[2J\\\"\\u009b\"");
    REFUSED(try_text(formatted("1 1:%0900dx\n", 0), ""), ROWBIN_BAD_ARGUMENT,
            "000...\" is not a number");
}

static int32_t say_stop(void *unused) { return true; }

static int64_t read_forever(void *line, char *to, int64_t bytes) { return stpcpy(to, line) - to; }

Test(files_text, a_watch_stops_reading) {
    char *lines[] = {"1 1:1\n", "1,2\n", "# a comment\n"};
    for (int i = 0; i < COUNT(lines); i++) {
        rb_file_options options = {0};
        rb_watch watch = rb_watch_start(say_stop, NULL, &error);
        rb_read_request request = {"endless", read_forever, lines[i], &options, .watch = &watch};
        rb_dataset dataset = {0};
        REFUSED(rb_read_dataset(&request, &dataset, &error), ROWBIN_CANCELLED, "cancelled");
        rb_dataset_free(&dataset);
    }
}
