// Numbers the values in a column of categories, classes or query ids, by the rules in
// kernels/names/ that frames follow too. A file adds a check for names that look alike.
#include <math.h>

#include "host/files/table/likeness.h"
#include "host/files/table/table.h"
#include "kernels/names/census.h"
#include "kernels/names/characters.h"
#include "kernels/names/index.h"

typedef struct spelling {
    rb_span name, key;
    const char *first_use;
    int64_t uses;
    bool is_number;
    rb_number number;
    int32_t ticket;
    double value; // what the rows that use it get
} spelling;

typedef struct encoder {
    rb_table *table;
    const rb_column *column;
    rb_dictionary names;
    rb_census census;
    rb_name_index trained;
    rb_matcher lookalikes; // of the trained names
    rb_keys maker;
    rb_name_list keys, query_ids;
    RB_LIST(spelling) spellings; // numbered as `names` are
    RB_LIST(spelling *) sorted;
    RB_LIST(int32_t) of_row; // a spelling, or -1 if the cell is missing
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

// Digits alone are read exactly, since ids can be longer than a float64 is.
static void read_number(const encoder *encoder, spelling *spelling) {
    double value;
    const bool is_spelled = rb_read_name(spelling->name, &spelling->number);
    const bool is_scanned =
        rb_scan_number(spelling->first_use, encoder->table->reader->notation.decimal, &value) ==
        spelling->first_use + rb_span_length(spelling->name);
    if (is_scanned && !(is_spelled && value == spelling->number.value)) {
        spelling->number = rb_number_of(value);
    }
    const bool is_truth = rb_find_word(spelling->name, "true|false") >= 0;
    spelling->is_number = is_scanned ? !isnan(value) : is_truth && encoder->column->is_categorical;
}

// Takes a census of the cells as numbers, unless one is none, or 007 would then be the same as 7.
static rowbin_status count_as_numbers(encoder *encoder, bool *are_numbers, rowbin_error *error) {
    const rb_reader *reader = encoder->table->reader;
    rb_census *census = &encoder->census;
    *are_numbers = true;
    for (int64_t i = 0; i < encoder->spellings.count; i++) {
        spelling *spelling = &encoder->spellings.items[i];
        read_number(encoder, spelling);
        RB_REQUIRE_AT(
            &reader->text, spelling->first_use, error,
            !spelling->is_number || encoder->column->is_categorical,
            "%s has the number %s amid text such as %s. %sIf the text means no value, list "
            "it in --missing; else name the column in --categorical or --ignore",
            RB_TITLE(encoder->table, encoder->column), RB_SHOWN(spelling->name),
            RB_SHOWN(encoder->column->a_word), header_hint(encoder->table, spelling));
        *are_numbers &= spelling->is_number;
    }
    for (int is_padded = 0; is_padded < 2; is_padded++) {
        for (int64_t i = 0; *are_numbers && i < encoder->spellings.count; i++) {
            spelling *spelling = &encoder->spellings.items[i];
            const int64_t known = census->numbers.count;
            RB_TRY(rb_text_go_on(&reader->text));
            if (rb_is_padded(spelling->name) == is_padded) {
                RB_TRY(rb_count_number(census, spelling->number, &spelling->ticket, error));
                *are_numbers = !is_padded || census->numbers.count > known;
            }
        }
    }
    if (!*are_numbers) {
        rb_census_free(census);
        *census = (rb_census){0};
    }
    census->has_float64 = census->has_non_bool = true;
    return ROWBIN_OK;
}

// Among names that look alike, the commonest comes first. A sort that is to stop finds all equal.
static int compare_spellings(const void *first, const void *second, void *watch) {
    if (rb_is_stopped(watch)) {
        return 0;
    }
    const spelling *a = *(spelling *const *)first, *b = *(spelling *const *)second;
    int order = rb_compare_spans(a->key, b->key);
    order = order ? order : (int)rb_clamp(b->uses - a->uses, -1, 1);
    return order ? order : rb_compare_spans(a->name, b->name);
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

// With --spelling loose, names that look alike count as the commonest of them.
static rowbin_status count_as_text(encoder *encoder, rowbin_error *error) {
    const rb_reader *reader = encoder->table->reader;
    RB_TRY(sort_spellings(encoder, error));
    const spelling *usual = NULL;
    for (int64_t i = 0; i < encoder->sorted.count; i++) {
        spelling *own = encoder->sorted.items[i];
        RB_TRY(rb_text_go_on(&reader->text));
        usual = usual && rb_span_equals(own->key, usual->key) ? usual : own;
        const bool is_odd = own != usual && !rb_same_composed(own->name, usual->name);
        RB_TRY(is_odd ? require_spelling_rule(encoder, own, usual->name, error) : ROWBIN_OK);
        const bool joins = is_odd && reader->options->spelling.value == RB_SPELLING_LOOSE;
        RB_TRY(rb_count_text(&encoder->census, (joins ? usual : own)->name, &own->ticket, error));
    }
    return ROWBIN_OK;
}

static rowbin_status close_census(encoder *encoder, rb_name_list *names, rowbin_error *error) {
    rb_watch *watch = encoder->table->reader->text.request->watch;
    RB_TRY(rb_close_census(&encoder->census, true, names, watch, error));
    for (int64_t i = 0; i < encoder->spellings.count; i++) {
        spelling *spelling = &encoder->spellings.items[i];
        spelling->value = encoder->census.categories.items[spelling->ticket];
    }
    return ROWBIN_OK;
}

// A cell has no type, so it finds its name as text or else as the number that it spells.
static rowbin_status find_trained(encoder *encoder, spelling *spelling, int64_t *place,
                                  rowbin_error *error) {
    const rb_reader *reader = encoder->table->reader;
    const rb_name_index *index = &encoder->trained;
    read_number(encoder, spelling);
    const bool has_names = index->names.count > 0;
    if (!has_names && !spelling->is_number) { // as in a column of numbers, such as 1,234
        const rb_span cell = {spelling->first_use,
                              spelling->first_use + rb_span_length(spelling->name)};
        spelling->number = rb_number_of(NAN);
        spelling->is_number = rb_read_value(cell, &reader->notation, &spelling->number.value);
    }
    const bool is_local = spelling->is_number && (!has_names || reader->notation.decimal != '.');
    *place = is_local ? rb_find_text(index, spelling->name)
                      : rb_find_text_or_number(index, spelling->name);
    if (*place < 0 && is_local && !(has_names && rb_is_padded(spelling->name))) {
        *place = rb_find_number(index, spelling->number);
    }
    rb_match match;
    RB_TRY(rb_matcher_find(&encoder->lookalikes, spelling->name, &match, error));
    RB_REQUIRE(error, match.likeness != RB_AS_WRITTEN || !match.has_rival,
               "the training set has the name %s twice", RB_SHOWN(spelling->name));
    if (*place < 0 && match.place >= 0) {
        RB_TRY(require_spelling_rule(encoder, spelling, rb_string_at(index->names, match.place),
                                     error));
        *place = reader->options->spelling.value == RB_SPELLING_EXACT ? -1 : match.place;
    }
    return ROWBIN_OK;
}

static rowbin_status index_trained(encoder *encoder, rowbin_error *error) {
    const rb_reader *reader = encoder->table->reader;
    rb_watch *watch = encoder->lookalikes.watch = reader->text.request->watch;
    if (encoder->column->role == RB_ROLE_LABEL) {
        RB_TRY(rb_index_names(&encoder->trained, reader->like->names->classes, watch, error));
    } else if (reader->like->is_categorical[encoder->column->feature]) {
        RB_TRY(rb_index_categories(&encoder->trained, reader->like, encoder->column->feature, watch,
                                   error));
    }
    return rb_matcher_fill(&encoder->lookalikes, encoder->trained.names, error);
}

static rowbin_status number_as_trained(encoder *encoder, rowbin_error *error) {
    const rb_reader *reader = encoder->table->reader;
    RB_TRY(index_trained(encoder, error));
    const bool has_names = encoder->trained.names.count > 0;
    const spelling *first_unseen = NULL;
    int64_t rows = 0, unseen_rows = 0;
    for (int64_t i = 0; i < encoder->spellings.count; i++) {
        spelling *spelling = &encoder->spellings.items[i];
        int64_t place;
        RB_TRY(rb_text_go_on(&reader->text));
        RB_TRY(find_trained(encoder, spelling, &place, error));
        // An id that has no bin stays itself, as it would in a matrix.
        spelling->value = place >= 0                          ? (double)place
                          : spelling->is_number && !has_names ? spelling->number.value
                                                              : NAN;
        rows += spelling->uses;
        unseen_rows += place < 0 ? spelling->uses : 0;
        first_unseen = first_unseen || place >= 0 ? first_unseen : spelling;
    }
    // Of ids a binner knows only those that have a bin, so a few strangers are no news.
    if (first_unseen && (has_names || (rows >= 20 && 2 * unseen_rows > rows))) {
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
    RB_TRY(count_as_text(encoder, error));
    RB_TRY(close_census(encoder, &encoder->query_ids, error));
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
    const rb_reader *reader = encoder->table->reader;
    bool are_numbers, is_label = encoder->column->role == RB_ROLE_LABEL;
    if (reader->like && (!is_label || reader->like->names->classes.count > 0)) {
        RB_TRY(number_as_trained(encoder, error));
        return write_rows(encoder, error);
    }
    RB_TRY(count_as_numbers(encoder, &are_numbers, error));
    RB_TRY(are_numbers ? ROWBIN_OK : count_as_text(encoder, error));
    rb_name_list *names = is_label ? &dataset->class_names : &dataset->category_names;
    const int64_t known = rb_strings_of(names).count;
    RB_TRY(close_census(encoder, names, error));
    if (reader->like) {
        RB_NOTE_AT(&reader->text, NULL,
                   "the training set has no classes, so they are numbered afresh");
    } else if (rb_strings_of(names).count > known) {
        note_poor_categories(encoder);
    }
    return write_rows(encoder, error);
}

rowbin_status rb_table_encode(rb_table *table, rb_column *column, rowbin_error *error) {
    encoder encoder = {.table = table, .column = column};
    rowbin_status status = encode(&encoder, error);
    rb_dictionary_free(&encoder.names);
    rb_census_free(&encoder.census);
    rb_name_index_free(&encoder.trained);
    rb_matcher_free(&encoder.lookalikes);
    rb_keys_free(&encoder.maker);
    rb_name_list_free(&encoder.query_ids);
    rb_name_list_free(&encoder.keys);
    free(encoder.spellings.items);
    free(encoder.sorted.items);
    free(encoder.of_row.items);
    free(encoder.room.items);
    return status;
}
