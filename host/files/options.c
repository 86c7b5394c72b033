#include "host/files/options.h"

#include <errno.h>
#include <stdlib.h>

#include "host/files/span.h"

#define OPTION(name, field, kind) name, offsetof(rb_file_options, field), RB_OPTION_##kind

const rb_option_spec rb_option_specs[] = {
    {OPTION("format", format, CHOICE), "auto|libsvm|table", "what the file holds",
     .heading = "Reading"},
    {OPTION("encoding", encoding, TEXT), "NAME", .help = "as iconv names it (UTF-8)"},
    {OPTION("skip", skip, NUMBER), "LINES", "leave out the first lines", .most = INT64_MAX},
    {OPTION("decimal", decimal, CHARACTER), "point|comma",
     .help = "the decimal mark; also allows 1,234.5"},
    {OPTION("missing", missing, TEXT), "WORDS", .help = "more spellings of a missing value"},
    {OPTION("query-file", query_file, TEXT), "FILE", .help = "query sizes (FILE.query)"},
    {OPTION("weight-file", weight_file, TEXT), "FILE", .help = "row weights (FILE.weight)"},
    {OPTION("init-file", init_file, TEXT), "FILE", .help = "init scores (FILE.init)"},
    {OPTION("threads", threads, NUMBER), "N", "threads on the CPU (all)", 1, .most = 1024},

    {OPTION("separator", separator, CHARACTER), "comma|tab|semicolon|pipe|space",
     "what stands between fields",
     .heading = "Tables (a column is a name, or a number from 0; lists take commas)"},
    {OPTION("header", header, SWITCH), .help = "whether a row of names comes first"},
    {OPTION("footer", footer, NUMBER), "ROWS", "leave out the last rows", .most = INT64_MAX},
    {OPTION("empty-rows", empty_rows, CHOICE), "skip|keep",
     .help = "whether a row of empty fields is a row"},
    {OPTION("label", label, TEXT), "COLUMN", .help = "the labels (the first column)"},
    {OPTION("labels", labels, SWITCH), .help = "whether there are labels at all"},
    {OPTION("weight", weight, TEXT), "COLUMN", .help = "row weights"},
    {OPTION("query", query, TEXT), "COLUMN", .help = "query ids"},
    {OPTION("ignore", ignore, TEXT), "COLUMNS", .help = "columns to leave out"},
    {OPTION("spelling", spelling, CHOICE), "check|exact|loose",
     .help = "whether Male and male are one category"},

    {OPTION("max-bin", max_bin, NUMBER), "N", "the most bins a feature (255)", 2, ROWBIN_MAX_BINS,
     "Binning"},
    {OPTION("min-data-in-bin", min_data_in_bin, NUMBER), "N", "the fewest rows a bin (3)", 1,
     .most = INT32_MAX},
    {OPTION("sample-rows", sample_rows, NUMBER), "N", "rows to fit on; 0 is all (200000)",
     .most = INT64_MAX},
    {OPTION("seed", seed, NUMBER), "N", "picks that sample (0)", .most = UINT64_MAX},
    {OPTION("absent", absent, CHOICE), "zero|missing", .help = "what an absent LibSVM entry is"},
    {OPTION("categorical", categorical, TEXT), "COLUMNS",
     .help = "columns or indices that hold categories"},
    {OPTION("max-categories", max_categories, NUMBER), "N",
     "the most that get a bin, in a feature (all)", 1, .most = INT64_MAX},
    {OPTION("layout", layout, CHOICE), "auto|sparse|dense", .help = "auto takes the smaller"},
    {OPTION("value-bits", value_bits, CHOICE), "auto|8|16|32", .help = "the width of a bin"},
    {OPTION("row-ptr-bits", row_ptr_bits, CHOICE), "auto|16|32|64",
     .help = "the width of a row pointer"},
    {0},
};

const rb_option_spec *rb_find_option(const char *name) {
    for (const rb_option_spec *spec = rb_option_specs; spec->name; spec++) {
        if (!strcmp(spec->name, name)) {
            return spec;
        }
    }
    return NULL;
}

static rowbin_status set_number(rb_option *option, const rb_option_spec *spec, const char *text,
                                rowbin_error *error) {
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    bool is_whole = *text && !*end && !errno && !(number && strchr(text, '-'));
    RB_REQUIRE(error, is_whole && number >= spec->least && number <= spec->most,
               "--%s is %s, but must be a whole number from %" PRIu64 " to %" PRIu64, spec->name,
               RB_SHOWN(rb_span_of(text)), spec->least, spec->most);
    *option = (rb_option){text, (int64_t)number};
    return ROWBIN_OK;
}

static int64_t read_character(const char *text, const char *allowed) {
    static const char *const words[] = {"point", "comma", "tab", "semicolon", "pipe", "space"};
    static const char characters[] = ".,\t;| ";
    text = strcmp(text, "\\t") ? text : "tab";
    for (size_t i = 0; i < RB_COUNT(words); i++) {
        bool meant =
            rb_find_word(rb_span_of(text), words[i]) == 0 || (*text == characters[i] && !text[1]);
        if (meant && strstr(allowed, words[i])) {
            return characters[i];
        }
    }
    return -1;
}

rowbin_status rb_set_option(rb_file_options *options, const rb_option_spec *spec, const char *text,
                            rowbin_error *error) {
    rb_option *option = (rb_option *)((char *)options + spec->offset);
    RB_REQUIRE(error, !option->text, "--%s is given twice; a list takes commas", spec->name);
    const char *choices = spec->kind == RB_OPTION_SWITCH ? "no|yes" : spec->argument;
    int64_t value = 0;
    switch (spec->kind) {
    case RB_OPTION_TEXT: RB_REQUIRE(error, *text, "--%s is empty", spec->name); break;
    case RB_OPTION_NUMBER: return set_number(option, spec, text, error);
    case RB_OPTION_CHARACTER: value = read_character(text, choices); break;
    case RB_OPTION_CHOICE:
    case RB_OPTION_SWITCH: value = rb_find_word(rb_span_of(text), choices); break;
    }
    RB_REQUIRE(error, value >= 0, "--%s is %s, but must be one of %s", spec->name,
               RB_SHOWN(rb_span_of(text)), choices);
    *option = (rb_option){text, value};
    return ROWBIN_OK;
}
