// Numbers the names in a column of text. They are numbered in alphabetical order, so the order of
// the rows does not matter, or else as the training set numbered them.
#include <math.h>

#include "host/files/table/likeness.h"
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
    rb_dictionary names, distinct;
    rb_matcher trained;
    rb_keys maker;
    rb_name_list keys, query_ids;
    RB_LIST(spelling) spellings; // numbered as `names` are
    RB_LIST(spelling *) sorted;
    RB_LIST(int32_t) of_row; // a spelling, or -1 if the cell is missing
    int64_t numbered;
    rb_chars room;
} encoder;

static rowbin_status collect_spellings(encoder *encoder, rowbin_error *error) {
    const rb_table *table = encoder->table;
    RB_RESIZE(encoder->of_row, table->row_count, error);
    for (int64_t row = 0; row < table->row_count; row++) {
        rb_cell cell = encoder->column->cells[row];
        int64_t number = -1;
        RB_TRY(rb_text_go_on(&table->reader->text));
        if (encoder->column->role == RB_ROLE_QUERY
                ? rb_span_length(cell.text) > 0
                : !rb_is_missing(cell.text, &table->reader->notation, false)) {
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
        encoder->spellings.items[i].name = rb_dictionary_name(&encoder->names, i);
    }
    return ROWBIN_OK;
}

// A number at the very top of a column of text may be its name.
static const char *header_hint(const rb_table *table, const spelling *number) {
    bool is_on_top =
        number->uses == 1 && table->row_count > 1 && number->first_use < table->rows[1];
    return is_on_top && !table->header && !table->reader->options->header.text
               ? "If this line holds column names, pass --header. "
               : "";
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
        RB_REQUIRE_AT(
            &reader->text, spelling->first_use, error,
            !is_number || encoder->column->is_categorical,
            "%s has the number %s amid text such as %s. %sIf the text means no value, list "
            "it in --missing; else name the column in --categorical or --ignore",
            RB_TITLE(encoder->table, encoder->column), RB_SHOWN(spelling->name),
            RB_SHOWN(encoder->column->a_word), header_hint(encoder->table, spelling));
        *all_whole &= is_number && spelling->value >= 0 && spelling->value <= INT32_MAX &&
                      spelling->value == (int32_t)spelling->value;
    }
    return ROWBIN_OK;
}

static int compare_spans(rb_span a, rb_span b) {
    int order = memcmp(a.begin, b.begin, rb_min(rb_span_length(a), rb_span_length(b)));
    return order ? order : (int)rb_clamp(rb_span_length(a) - rb_span_length(b), -1, 1);
}

// Among names that look alike, the commonest comes first. A sort that is to stop finds all equal.
static int compare_spellings(const void *first, const void *second, void *watch) {
    if (rb_is_stopped(watch)) {
        return 0;
    }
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

static rowbin_status sort_spellings(encoder *encoder, rowbin_error *error) {
    const rb_text *text = &encoder->table->reader->text;
    spelling *spellings = encoder->spellings.items;
    RB_RESIZE(encoder->sorted, encoder->spellings.count, error);
    for (int64_t i = 0; i < encoder->sorted.count; i++) {
        rb_span key;
        RB_TRY(rb_text_go_on(text));
        RB_TRY(rb_key_of(&encoder->maker, spellings[i].name, RB_ALIKE, &key, error));
        RB_TRY(rb_name_list_add(&encoder->keys, key, error));
    }
    for (int64_t i = 0; i < encoder->sorted.count; i++) {
        spellings[i].key = rb_string_at(rb_strings_of(&encoder->keys), i);
        encoder->sorted.items[i] = &spellings[i];
    }
    qsort_r(encoder->sorted.items, encoder->sorted.count, sizeof(spelling *), compare_spellings,
            text->request->watch);
    return ROWBIN_OK;
}

// Gives the next numbers to `count` spellings that look alike. Those that are the same once their
// accents are composed always share one.
static rowbin_status number_alike(encoder *encoder, spelling **alike, int64_t count,
                                  rb_name_list *names, rowbin_error *error) {
    bool is_loose = encoder->table->reader->options->spelling.value == RB_SPELLING_LOOSE;
    int64_t first = encoder->numbered;
    rb_dictionary_free(&encoder->distinct);
    encoder->distinct = (rb_dictionary){0};
    for (int64_t i = 0; i < count; i++) {
        int64_t number = 0;
        if (count > 1 && !is_loose) {
            rb_span key;
            RB_TRY(rb_key_of(&encoder->maker, alike[i]->name, RB_COMPOSED, &key, error));
            RB_TRY(rb_dictionary_add(&encoder->distinct, key, &number, error));
        }
        if (number > 0) {
            RB_TRY(require_spelling_rule(encoder, alike[i], alike[0]->name, error));
        }
        if (first + number == encoder->numbered) {
            RB_TRY(rb_name_list_add(names, alike[i]->name, error));
            encoder->numbered++;
        }
        alike[i]->value = (double)(first + number);
    }
    return ROWBIN_OK;
}

static rowbin_status number_alphabetically(encoder *encoder, rb_name_list *names,
                                           rowbin_error *error) {
    RB_TRY(sort_spellings(encoder, error));
    spelling **sorted = encoder->sorted.items;
    for (int64_t begin = 0, end = 0; begin < encoder->sorted.count; begin = end) {
        RB_TRY(rb_text_go_on(&encoder->table->reader->text));
        while (end < encoder->sorted.count &&
               rb_span_equals(sorted[end]->key, sorted[begin]->key)) {
            end++;
        }
        RB_TRY(number_alike(encoder, sorted + begin, end - begin, names, error));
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
    encoder->trained.watch = reader->text.request->watch;
    RB_TRY(rb_matcher_fill(&encoder->trained, trained, error));
    const spelling *first_unseen = NULL;
    int64_t unseen_rows = 0;
    for (int64_t i = 0; i < encoder->spellings.count; i++) {
        spelling *spelling = &encoder->spellings.items[i];
        rb_match match;
        RB_TRY(rb_text_go_on(&reader->text));
        RB_TRY(rb_matcher_find(&encoder->trained, spelling->name, &match, error));
        RB_REQUIRE(error, match.likeness != RB_AS_WRITTEN || !match.has_rival,
                   "the training set has the name %s twice", RB_SHOWN(spelling->name));
        int64_t number = match.place;
        if (match.likeness == RB_ALIKE) {
            RB_TRY(require_spelling_rule(encoder, spelling, rb_string_at(trained, number), error));
            number = reader->options->spelling.value == RB_SPELLING_EXACT ? -1 : number;
        }
        spelling->value = number < 0 ? NAN : (double)number;
        unseen_rows += number < 0 ? spelling->uses : 0;
        first_unseen = first_unseen || number >= 0 ? first_unseen : spelling;
    }
    if (first_unseen) {
        RB_REQUIRE_AT(
            &reader->text, first_unseen->first_use, error, encoder->column->role == RB_ROLE_FEATURE,
            "the label %s is not a class of the training set", RB_SHOWN(first_unseen->name));
        RB_NOTE_AT(&reader->text, first_unseen->first_use,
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
        RB_TRY(rb_text_go_on(&reader->text));
        if (column->role == RB_ROLE_FEATURE) {
            dataset->values.items[row * dataset->features + column->feature] = value;
        } else {
            RB_TRY(rb_round_field(reader, "label", column->cells[row].text, value,
                                  &dataset->labels.items[row], error));
        }
    }
    return ROWBIN_OK;
}

static rowbin_status join_queries(encoder *encoder, rowbin_error *error) {
    const rb_table *table = encoder->table;
    const int32_t *of_row = encoder->of_row.items;
    RB_TRY(number_alphabetically(encoder, &encoder->query_ids, error));
    for (int64_t row = 0; row < table->row_count; row++) {
        if (row > 0 && of_row[row] == of_row[row - 1]) {
            continue;
        }
        const char *at = encoder->column->cells[row].text.begin;
        RB_TRY(rb_text_go_on(&table->reader->text));
        RB_REQUIRE_AT(&table->reader->text, at, error, of_row[row] >= 0,
                      "%s is empty, but every row needs a query id",
                      RB_TITLE(table, encoder->column));
        int64_t id = (int64_t)encoder->spellings.items[of_row[row]].value;
        RB_TRY(rb_join_query(table->reader, at, row,
                             rb_string_at(rb_strings_of(&encoder->query_ids), id), error));
    }
    return ROWBIN_OK;
}

// Such as 2024-01-31, 31.01.24, 31 Jan 2024 or 12:30: digits at both ends, and three parts or a
// colon.
static bool is_like_a_date(rb_span name) {
    int64_t breaks = 0;
    for (const char *at = name.begin; at < name.end; at++) {
        breaks += *at == ':' ? 2 : strchr("-/. ", *at) != NULL;
    }
    return breaks >= 2 && rb_is_digit(*name.begin) && rb_is_digit(name.end[-1]);
}

// Ids, dates and free text make poor categories, so the user hears of them.
static void note_poor_categories(const encoder *encoder) {
    const rb_table *table = encoder->table;
    int64_t count = encoder->spellings.count;
    if ((count > 4 && 2 * count > table->row_count) ||
        (count > 0 && is_like_a_date(encoder->spellings.items[0].name))) {
        RB_NOTE_AT(&table->reader->text, NULL,
                   "%s is text, with %" PRId64 " names such as %s in %" PRId64 " rows; %s",
                   RB_TITLE(table, encoder->column), count,
                   RB_SHOWN(encoder->spellings.items[0].name), table->row_count,
                   "if they are not categories, name it in --ignore");
    }
}

static rowbin_status encode(encoder *encoder, rowbin_error *error) {
    rb_dataset *dataset = encoder->table->reader->dataset;
    RB_TRY(collect_spellings(encoder, error));
    if (encoder->column->role == RB_ROLE_QUERY) {
        return join_queries(encoder, error);
    }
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
    rb_dictionary_free(&encoder.distinct);
    rb_matcher_free(&encoder.trained);
    rb_keys_free(&encoder.maker);
    rb_name_list_free(&encoder.query_ids);
    rb_name_list_free(&encoder.keys);
    free(encoder.spellings.items);
    free(encoder.sorted.items);
    free(encoder.of_row.items);
    free(encoder.room.items);
    return status;
}
