// Decides what each column is for: by the options, by the training set's names, or by its place.
#include "host/files/table/table.h"

#define WORD_BREAKS " _-" // "Bill Length" names the column bill_length

// The columns, by the keys of their names.
typedef struct finder {
    rb_table *table;
    rb_dictionary keys;
    RB_LIST(int64_t) first, next; // the first column of each key, and the next of each column
    rb_chars room, list, unquoted;
} finder;

static rb_span name_of(const rb_table *table, int64_t c) {
    return table->header ? rb_string_at(rb_strings_of(&table->names), c) : rb_span_of("");
}

static rowbin_status index_names(finder *finder, rowbin_error *error) {
    const rb_table *table = finder->table;
    RB_RESIZE(finder->first, table->width, error);
    RB_RESIZE(finder->next, table->width, error);
    for (int64_t c = table->width - 1; c >= 0 && table->header; c--) {
        int64_t known = finder->keys.count, number;
        rb_span key;
        RB_TRY(rb_name_key(name_of(table, c), WORD_BREAKS, &finder->room, &key, error));
        RB_TRY(rb_dictionary_add(&finder->keys, key, &number, error));
        finder->next.items[c] = number < known ? finder->first.items[number] : -1;
        finder->first.items[number] = c;
    }
    return ROWBIN_OK;
}

typedef struct match {
    rb_column *column; // the first of the best matches, or NULL
    bool is_exact, has_rival;
} match;

static rowbin_status match_name(finder *finder, rb_span name, bool only_free, match *best,
                                rowbin_error *error) {
    rb_span key;
    RB_TRY(rb_name_key(name, WORD_BREAKS, &finder->room, &key, error));
    int64_t number = rb_dictionary_find(&finder->keys, key);
    *best = (match){0};
    for (int64_t c = number < 0 ? -1 : finder->first.items[number]; c >= 0;
         c = finder->next.items[c]) {
        rb_column *column = &finder->table->columns.items[c];
        bool is_exact = rb_span_equals(name, name_of(finder->table, c));
        if (only_free && column->role != RB_ROLE_NONE) {
            continue;
        }
        if (!best->column || is_exact > best->is_exact) {
            *best = (match){column, is_exact, false};
        } else {
            best->has_rival |= is_exact == best->is_exact;
        }
    }
    return ROWBIN_OK;
}

// A test file may lack a column that the options name for its training file: that gives NULL.
static rowbin_status find_column(finder *finder, const char *option, rb_span name,
                                 rb_column **column, rowbin_error *error) {
    const rb_table *table = finder->table;
    const rb_text *text = &table->reader->text;
    match found;
    RB_TRY(match_name(finder, name, false, &found, error));
    uint64_t number = 0;
    bool is_number = rb_span_length(name) > 0 && rb_span_length(name) < 10 &&
                     rb_scan_digits(name.begin, &number) == name.end;
    if (is_number && !found.is_exact) {
        found = (match){.column =
                            (int64_t)number < table->width ? &table->columns.items[number] : NULL};
    }
    RB_REQUIRE_AT(text, table->header, error, !found.has_rival,
                  "--%s names %s, which several columns are called; give its number", option,
                  RB_SHOWN(name));
    *column = found.column;
    if (!*column && table->reader->like && table->header) {
        rb_text_note(text, NULL, "there is no column %s for --%s", RB_SHOWN(name), option);
        return ROWBIN_OK;
    }
    RB_REQUIRE_AT(text, table->header, error, *column,
                  "--%s names %s, but there is no such column%s; numbers go from 0 to %" PRId64,
                  option, RB_SHOWN(name),
                  table->header ? "" : " (no header was found; --header says that there is one)",
                  table->width - 1);
    return ROWBIN_OK;
}

// RB_ROLE_NONE marks the column as categorical.
static rowbin_status assign(finder *finder, const char *option, rb_span name, rb_role role,
                            rowbin_error *error) {
    rb_column *column;
    RB_TRY(find_column(finder, option, name, &column, error));
    if (column && role == RB_ROLE_NONE) {
        column->is_categorical = true;
    } else if (column) {
        RB_REQUIRE_AT(&finder->table->reader->text, NULL, error,
                      column->role == RB_ROLE_NONE || column->role == role,
                      "--%s names %s, which another option has taken", option,
                      RB_TITLE(finder->table, column));
        column->role = role;
    }
    return ROWBIN_OK;
}

static rowbin_status assign_one(finder *finder, const char *option, const char *name, rb_role role,
                                rowbin_error *error) {
    return name ? assign(finder, option, rb_span_of(name), role, error) : ROWBIN_OK;
}

// A list is a line of CSV, so quotes protect a name with a comma.
static rowbin_status assign_list(finder *finder, const char *option, const char *list, rb_role role,
                                 rowbin_error *error) {
    if (!list) {
        return ROWBIN_OK;
    }
    int64_t length = (int64_t)strlen(list);
    RB_RESIZE(finder->list, length + 1, error);
    *(char *)mempcpy(finder->list.items, list, length) = '\n';
    rb_cells cells = {
        .at = finder->list.items, .limit = finder->list.items + length + 1, .separator = ','};
    for (rb_cell cell; rb_next_cell(&cells, &cell);) {
        rb_span name;
        RB_TRY(rb_cell_name(cell, &finder->unquoted, &name, error));
        RB_TRY(assign(finder, option, name, role, error));
    }
    return ROWBIN_OK;
}

static rb_column *next_free(const rb_table *table, const rb_column *after) {
    int64_t c = after ? after - table->columns.items + 1 : 0;
    while (c < table->width && table->columns.items[c].role != RB_ROLE_NONE) {
        c++;
    }
    return c < table->width ? &table->columns.items[c] : NULL;
}

// Leaves out what spreadsheets and data frames add: empty margins, and unnamed row numbers. With
// no header, only a training set can tell an empty last feature from a margin.
static void ignore_margins(rb_table *table) {
    const rb_reader *reader = table->reader;
    int64_t first = 0, last = table->width - 1;
    for (; first < last && !table->columns.items[first].filled; first++) {
    }
    for (; last > first && !table->columns.items[last].filled; last--) {
    }
    for (int64_t c = 0; c < table->width; c++) {
        rb_column *column = &table->columns.items[c];
        if (column->role != RB_ROLE_NONE || rb_find_word(name_of(table, c), "|unnamed: 0") < 0) {
            continue;
        }
        if (table->header && c == first && column->filled) {
            column->role = RB_ROLE_IGNORED;
            rb_text_note(&reader->text, NULL,
                         "column %" PRId64 " has no name, and is left out as row names", c);
        } else if (!column->filled && (table->header || c < first || (c > last && !reader->like))) {
            column->role = RB_ROLE_IGNORED;
            rb_text_note(&reader->text, NULL, "column %" PRId64 " is empty, and is left out", c);
        }
    }
}

static rowbin_status match_training_names(finder *finder, rowbin_error *error) {
    const rb_reader *reader = finder->table->reader;
    for (int64_t f = 0; f < reader->like->features; f++) {
        rb_span name = rb_string_at(reader->like->names->columns, f);
        match found;
        RB_TRY(match_name(finder, name, true, &found, error));
        RB_REQUIRE_AT(&reader->text, finder->table->header, error, found.column,
                      "the training set's feature %s is not among the columns", RB_SHOWN(name));
        found.column->role = RB_ROLE_FEATURE;
        found.column->feature = f;
    }
    reader->dataset->features = reader->like->features;
    return ROWBIN_OK;
}

static rowbin_status take_first_as_label(rb_table *table, bool matched_by_name,
                                         rowbin_error *error) {
    rb_column *label = next_free(table, NULL), *rival = label ? next_free(table, label) : NULL;
    RB_REQUIRE_AT(&table->reader->text, table->header, error, !matched_by_name || !rival,
                  "the label could be %s or %s; pass --label or --no-labels",
                  RB_TITLE(table, label), RB_TITLE(table, rival));
    if (label) {
        label->role = RB_ROLE_LABEL;
    }
    for (; rival; rival = next_free(table, rival)) {
        if (rb_find_word(name_of(table, rival - table->columns.items), "label|target") >= 0) {
            rb_text_note(&table->reader->text, NULL, "%s is a feature unless --label names it",
                         RB_TITLE(table, rival));
        }
    }
    return ROWBIN_OK;
}

static rowbin_status take_rest_as_features(rb_table *table, rowbin_error *error) {
    const rb_reader *reader = table->reader;
    int64_t *features = &reader->dataset->features;
    for (rb_column *column = NULL; (column = next_free(table, column));) {
        if (!reader->like || *features < reader->like->features) {
            column->role = RB_ROLE_FEATURE;
            column->feature = (*features)++;
        } else {
            column->role = RB_ROLE_IGNORED;
            rb_text_note(&reader->text, NULL, "%s is not in the training set, and is dropped",
                         RB_TITLE(table, column));
        }
    }
    RB_REQUIRE_AT(&reader->text, table->rows[0], error,
                  !reader->like || *features == reader->like->features,
                  "there are %" PRId64 " features, but the training set has %" PRId64
                  "; if this file has no labels, pass --no-labels",
                  *features, reader->like->features);
    return ROWBIN_OK;
}

static rowbin_status assign_roles(finder *finder, rowbin_error *error) {
    rb_table *table = finder->table;
    const rb_file_options *options = table->reader->options;
    const rowbin_binner_info *like = table->reader->like;
    bool has_labels = !table->is_side_file && rb_expects_labels(options);
    RB_REQUIRE(error, has_labels || like || !options->label.text,
               "--label and --no-labels contradict each other");
    RB_TRY(index_names(finder, error));
    RB_TRY(
        assign_one(finder, "label", has_labels ? options->label.text : NULL, RB_ROLE_LABEL, error));
    RB_TRY(assign_one(finder, "weight", options->weight.text, RB_ROLE_WEIGHT, error));
    RB_TRY(assign_one(finder, "query", options->query.text, RB_ROLE_QUERY, error));
    RB_TRY(assign_list(finder, "ignore", options->ignore.text, RB_ROLE_IGNORED, error));
    RB_TRY(assign_list(finder, "categorical", options->categorical.text, RB_ROLE_NONE, error));
    ignore_margins(table);
    bool by_name = like && like->names->columns.count > 0 && table->header;
    if (by_name) {
        RB_TRY(match_training_names(finder, error));
    }
    if (has_labels && !options->label.text) {
        RB_TRY(take_first_as_label(table, by_name, error));
    }
    return take_rest_as_features(table, error);
}

static bool holds_text(const rb_table *table, const rb_column *column) {
    const rowbin_binner_info *like = table->reader->like;
    if (table->is_side_file || (column->role != RB_ROLE_FEATURE && column->role != RB_ROLE_LABEL)) {
        return column->role == RB_ROLE_QUERY;
    }
    if (!like) {
        return column->is_categorical || column->words > column->numbers;
    }
    const int64_t *first = like->names->first_category;
    return column->role == RB_ROLE_LABEL
               ? like->names->classes.count > 0
               : first && first[column->feature + 1] > first[column->feature];
}

rowbin_status rb_table_assign_roles(rb_table *table, rowbin_error *error) {
    finder finder = {.table = table};
    rowbin_status status = assign_roles(&finder, error);
    rb_dictionary_free(&finder.keys);
    free(finder.first.items);
    free(finder.next.items);
    free(finder.room.items);
    free(finder.list.items);
    free(finder.unquoted.items);
    RB_TRY(status);
    for (int64_t c = 0; c < table->width; c++) {
        rb_column *column = &table->columns.items[c];
        if (holds_text(table, column)) {
            column->cells = calloc(table->row_count, sizeof(rb_cell));
            RB_REQUIRE_ALLOCATED(error, column->cells, table->row_count * sizeof(rb_cell));
        }
    }
    return ROWBIN_OK;
}
