// Numbers the names in a column of text. They are numbered in alphabetical order, so the order of
// the rows does not matter, or else as the training set numbered them.
#include <math.h>

#include "host/files/table/table.h"

typedef struct spelling {
    rb_span name, key;
    const char *first_use;
    int64_t uses;
    double value; // what the rows that use it get
} spelling;

typedef struct encoder {
    rb_table *table;
    const rb_column *column;
    rb_dictionary names, trained_names, trained_keys;
    rb_name_list keys;
    RB_LIST(spelling) spellings; // numbered as `names` are
    RB_LIST(spelling *) sorted;
    RB_LIST(int32_t) of_row; // a spelling, or -1 if the cell is missing
    RB_LIST(int64_t) of_trained_key;
    rb_chars room;
} encoder;

static rowbin_status collect_spellings(encoder *encoder, rowbin_error *error) {
    const rb_table *table = encoder->table;
    RB_RESIZE(encoder->of_row, table->row_count, error);
    for (int64_t row = 0; row < table->row_count; row++) {
        rb_cell cell = encoder->column->cells[row];
        int64_t number = -1;
        if (!rb_is_missing(cell.text, &table->reader->notation, false)) {
            rb_span name;
            RB_TRY(rb_cell_name(cell, &encoder->room, &name, error));
            RB_TRY(rb_dictionary_add(&encoder->names, name, &number, error));
            if (number == encoder->spellings.count) {
                RB_PUSH(encoder->spellings, ((spelling){.first_use = cell.text.begin}), error);
            }
            encoder->spellings.items[number].uses++;
        }
        encoder->of_row.items[row] = (int32_t)number;
    }
    for (int64_t i = 0; i < encoder->names.count; i++) {
        rb_span key;
        RB_TRY(
            rb_name_key(rb_dictionary_name(&encoder->names, i), "", &encoder->room, &key, error));
        RB_TRY(rb_name_list_add(&encoder->keys, key, error));
    }
    for (int64_t i = 0; i < encoder->names.count; i++) {
        encoder->spellings.items[i].name = rb_dictionary_name(&encoder->names, i);
        encoder->spellings.items[i].key = rb_string_at(rb_strings_of(&encoder->keys), i);
    }
    return ROWBIN_OK;
}

// Categories that are all whole numbers need no names: each stands for itself.
static rowbin_status read_as_numbers(encoder *encoder, bool *all_whole, rowbin_error *error) {
    const rb_reader *reader = encoder->table->reader;
    *all_whole = true;
    for (int64_t i = 0; i < encoder->spellings.count; i++) {
        spelling *spelling = &encoder->spellings.items[i];
        bool is_number =
            rb_scan_number(spelling->first_use, reader->notation.decimal, &spelling->value) ==
            spelling->first_use + rb_span_length(spelling->name);
        RB_REQUIRE_AT(&reader->text, spelling->first_use, error,
                      !is_number || encoder->column->is_categorical,
                      "%s has the number %s amid text such as %s. If the text means no value, list "
                      "it in --missing; else name the column in --categorical or --ignore",
                      RB_TITLE(encoder->table, encoder->column), RB_SHOWN(spelling->name),
                      RB_SHOWN(encoder->column->a_word));
        *all_whole &= is_number && spelling->value >= 0 && spelling->value <= INT32_MAX &&
                      spelling->value == (int32_t)spelling->value;
    }
    return ROWBIN_OK;
}

static int compare_spans(rb_span a, rb_span b) {
    int order = memcmp(a.begin, b.begin, rb_min(rb_span_length(a), rb_span_length(b)));
    return order ? order : (int)rb_clamp(rb_span_length(a) - rb_span_length(b), -1, 1);
}

// Among names that look alike, the commonest comes first.
static int compare_spellings(const void *first, const void *second) {
    const spelling *a = *(spelling *const *)first, *b = *(spelling *const *)second;
    int order = compare_spans(a->key, b->key);
    order = order ? order : (int)rb_clamp(b->uses - a->uses, -1, 1);
    return order ? order : compare_spans(a->name, b->name);
}

static rowbin_status require_spelling_rule(const encoder *encoder, const spelling *odd,
                                           rb_span usual, rowbin_error *error) {
    const rb_reader *reader = encoder->table->reader;
    RB_REQUIRE_AT(&reader->text, odd->first_use, error,
                  reader->options->spelling.value != RB_SPELLING_CHECK,
                  "%s has %s, which looks like %s; --spelling loose makes them one, and --spelling "
                  "exact keeps them apart",
                  RB_TITLE(encoder->table, encoder->column), RB_SHOWN(odd->name), RB_SHOWN(usual));
    return ROWBIN_OK;
}

static rowbin_status number_alphabetically(encoder *encoder, rb_name_list *names,
                                           rowbin_error *error) {
    int64_t count = encoder->spellings.count, numbered = 0;
    RB_RESIZE(encoder->sorted, count, error);
    spelling **sorted = encoder->sorted.items;
    for (int64_t i = 0; i < count; i++) {
        sorted[i] = &encoder->spellings.items[i];
    }
    qsort(sorted, count, sizeof *sorted, compare_spellings);
    for (int64_t i = 0; i < count; i++) {
        bool looks_alike = i > 0 && rb_span_equals(sorted[i]->key, sorted[i - 1]->key);
        if (looks_alike) {
            RB_TRY(require_spelling_rule(encoder, sorted[i], sorted[i - 1]->name, error));
        }
        if (!looks_alike || encoder->table->reader->options->spelling.value == RB_SPELLING_EXACT) {
            RB_TRY(rb_name_list_add(names, sorted[i]->name, error));
            numbered++;
        }
        sorted[i]->value = (double)(numbered - 1);
    }
    return ROWBIN_OK;
}

static rowbin_status index_trained(encoder *encoder, rowbin_strings trained, rowbin_error *error) {
    for (int64_t i = 0, number; i < trained.count; i++) {
        rb_span name = rb_string_at(trained, i), key;
        RB_TRY(rb_dictionary_add(&encoder->trained_names, name, &number, error));
        RB_REQUIRE(error, number == i, "the training set has the name %s twice", RB_SHOWN(name));
        RB_TRY(rb_name_key(name, "", &encoder->room, &key, error));
        RB_TRY(rb_dictionary_add(&encoder->trained_keys, key, &number, error));
        if (number == encoder->of_trained_key.count) {
            RB_PUSH(encoder->of_trained_key, i, error);
        }
    }
    return ROWBIN_OK;
}

static rowbin_status number_as_trained(encoder *encoder, rowbin_error *error) {
    const rb_reader *reader = encoder->table->reader;
    const rowbin_names *names = reader->like->names;
    rowbin_strings trained = names->classes;
    if (encoder->column->role == RB_ROLE_FEATURE) {
        const int64_t *first = names->first_category + encoder->column->feature;
        trained = (rowbin_strings){first[1] - first[0], names->categories.offsets + first[0],
                                   names->categories.bytes};
    }
    RB_TRY(index_trained(encoder, trained, error));
    const spelling *first_unseen = NULL;
    int64_t unseen_rows = 0;
    for (int64_t i = 0; i < encoder->spellings.count; i++) {
        spelling *spelling = &encoder->spellings.items[i];
        int64_t number = rb_dictionary_find(&encoder->trained_names, spelling->name);
        int64_t alike = rb_dictionary_find(&encoder->trained_keys, spelling->key);
        if (number < 0 && alike >= 0 && reader->options->spelling.value != RB_SPELLING_EXACT) {
            number = encoder->of_trained_key.items[alike];
            RB_TRY(require_spelling_rule(encoder, spelling, rb_string_at(trained, number), error));
        }
        spelling->value = number < 0 ? NAN : (double)number;
        unseen_rows += number < 0 ? spelling->uses : 0;
        first_unseen = first_unseen || number >= 0 ? first_unseen : spelling;
    }
    if (first_unseen) {
        RB_REQUIRE_AT(
            &reader->text, first_unseen->first_use, error, encoder->column->role == RB_ROLE_FEATURE,
            "the label %s is not a class of the training set", RB_SHOWN(first_unseen->name));
        rb_text_note(&reader->text, first_unseen->first_use,
                     "%s has %s, which the training set lacks (%" PRId64 " such rows go to bin 0)",
                     RB_TITLE(encoder->table, encoder->column), RB_SHOWN(first_unseen->name),
                     unseen_rows);
    }
    return ROWBIN_OK;
}

static rowbin_status write_rows(const encoder *encoder, rowbin_error *error) {
    const rb_reader *reader = encoder->table->reader;
    rb_dataset *dataset = reader->dataset;
    const rb_column *column = encoder->column;
    for (int64_t row = 0; row < dataset->rows; row++) {
        int32_t number = encoder->of_row.items[row];
        double value = number < 0 ? NAN : encoder->spellings.items[number].value;
        if (column->role == RB_ROLE_FEATURE) {
            dataset->values.items[row * dataset->features + column->feature] = value;
        } else {
            RB_TRY(rb_round_field(reader, "label", column->cells[row].text, value,
                                  &dataset->labels.items[row], error));
        }
    }
    return ROWBIN_OK;
}

// Such as 2024-01-31, 1/31/24 or 31 Jan 2024: it starts and ends with digits, and has three parts.
static bool is_like_a_date(rb_span name) {
    int64_t breaks = 0;
    for (const char *at = name.begin; at < name.end; at++) {
        breaks += strchr("-/ ", *at) != NULL;
    }
    return breaks >= 2 && rb_is_digit(*name.begin) && rb_is_digit(name.end[-1]);
}

// Ids, dates and free text make poor categories, so the user hears of them.
static void note_poor_categories(const encoder *encoder) {
    const rb_table *table = encoder->table;
    int64_t count = encoder->spellings.count;
    if ((count > 4 && 2 * count > table->row_count) ||
        (count > 0 && is_like_a_date(encoder->spellings.items[0].name))) {
        rb_text_note(&table->reader->text, NULL,
                     "%s is text, with %" PRId64 " names such as %s in %" PRId64 " rows; %s",
                     RB_TITLE(table, encoder->column), count,
                     RB_SHOWN(encoder->spellings.items[0].name), table->row_count,
                     "if they are not categories, name it in --ignore");
    }
}

static rowbin_status encode(encoder *encoder, rowbin_error *error) {
    rb_dataset *dataset = encoder->table->reader->dataset;
    RB_TRY(collect_spellings(encoder, error));
    if (encoder->table->reader->like) {
        RB_TRY(number_as_trained(encoder, error));
        return write_rows(encoder, error);
    }
    bool all_whole, is_label = encoder->column->role == RB_ROLE_LABEL;
    RB_TRY(read_as_numbers(encoder, &all_whole, error));
    if (!all_whole) {
        note_poor_categories(encoder);
        RB_TRY(number_alphabetically(
            encoder, is_label ? &dataset->class_names : &dataset->category_names, error));
    }
    return write_rows(encoder, error);
}

rowbin_status rb_table_encode(rb_table *table, rb_column *column, rowbin_error *error) {
    encoder encoder = {.table = table, .column = column};
    rowbin_status status = encode(&encoder, error);
    rb_dictionary_free(&encoder.names);
    rb_dictionary_free(&encoder.trained_names);
    rb_dictionary_free(&encoder.trained_keys);
    rb_name_list_free(&encoder.keys);
    free(encoder.spellings.items);
    free(encoder.sorted.items);
    free(encoder.of_row.items);
    free(encoder.of_trained_key.items);
    free(encoder.room.items);
    return status;
}
