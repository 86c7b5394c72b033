// The options of reading and binning. One table serves the command line, its help, and Python.
#pragma once

#include "kernels/call/error.h"

typedef struct rb_option {
    const char *text; // as given, and borrowed; NULL if it was not
    int64_t value;    // a number, a character, the place of a choice, or 1 for a switch that is on
} rb_option;

enum { RB_FORMAT_AUTO, RB_FORMAT_LIBSVM, RB_FORMAT_TABLE };
enum { RB_SPELLING_CHECK, RB_SPELLING_EXACT, RB_SPELLING_LOOSE };
enum { RB_EMPTY_ROWS_SKIP, RB_EMPTY_ROWS_KEEP };
enum { RB_ABSENT_ZERO, RB_ABSENT_MISSING };

// All zero is the defaults.
typedef struct rb_file_options {
    rb_option format, encoding, skip, decimal, missing, query_file, weight_file, init_file, threads;
    rb_option separator, header, footer, empty_rows, label, labels, weight, query, ignore, spelling;
    rb_option max_bin, min_data_in_bin, sample_rows, seed, absent, categorical, max_categories;
    rb_option layout, value_bits, row_ptr_bits;
} rb_file_options;

static inline bool rb_expects_labels(const rb_file_options *options) {
    return !options->labels.text || options->labels.value;
}

typedef enum rb_option_kind {
    RB_OPTION_TEXT,
    RB_OPTION_NUMBER,
    RB_OPTION_CHOICE,    // one of the words of `argument`
    RB_OPTION_CHARACTER, // likewise, or the character that the word names
    RB_OPTION_SWITCH,    // "yes" or "no"
} rb_option_kind;

typedef struct rb_option_spec {
    const char *name;
    size_t offset;
    rb_option_kind kind;
    const char *argument, *help;
    uint64_t least, most;
    const char *heading; // of the group that starts here
} rb_option_spec;

extern const rb_option_spec rb_option_specs[]; // ends with a NULL name

const rb_option_spec *rb_find_option(const char *name); // or NULL
rowbin_status rb_set_option(rb_file_options *options, const rb_option_spec *spec, const char *text,
                            rowbin_error *error);
