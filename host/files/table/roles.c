// Decides what each column is for: by the options, by the training set's names, or by its place.
#include "host/files/table/likeness.h"
#include "host/files/table/table.h"
#include "kernels/names/index.h"

#define WORD_BREAKS L" _-" // "Bill Length" names the column bill_length

typedef struct finder {
    rb_table *table;
    rb_matcher names;
    rb_chars list, unquoted;
} finder;

static rb_span name_of(const rb_table *table, int64_t c) {
    return table->header ? rb_string_at(rb_strings_of(&table->names), c) : rb_span_of("");
}

// Or -1. Nothing need follow the text, so the scanners of number.h would not know where to stop.
static int64_t whole_number(rb_span text) {
    int64_t number = rb_span_length(text) > 0 && rb_span_length(text) < 10 ? 0 : -1;
    for (const char *at = text.begin; at < text.end && number >= 0; at++) {
        number = rb_is_digit(*at) ? number * 10 + (*at - '0') : -1;
    }
    return number;
}

// A test file may lack a column that the options name for its training file: that gives NULL.
static rowbin_status find_column(finder *finder, const char *option, rb_span name,
                                 rb_column **column, rowbin_error *error) {
    const rb_table *table = finder->table;
    const rb_text *text = &table->reader->text;
    rb_match found;
    RB_TRY(rb_matcher_find(&finder->names, name, &found, error));
    int64_t number = whole_number(name);
    if (number >= 0 && found.likeness != RB_AS_WRITTEN) {
        found = (rb_match){.place = number < table->width ? number : -1};
    }
    RB_REQUIRE_AT(text, table->header, error, !found.has_rival,
                  "--%s names %s, which several columns are called; give its number", option,
                  RB_SHOWN(name));
    *column = found.place < 0 ? NULL : &table->columns.items[found.place];
    if (!*column && table->reader->like && table->header) {
        RB_NOTE_AT(text, NULL, "there is no column %s for --%s", RB_SHOWN(name), option);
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
            RB_NOTE_AT(&reader->text, NULL,
                       "column %" PRId64 " has no name, and is left out as row names", c);
        } else if (!column->filled && (table->header || c < first || (c > last && !reader->like))) {
            column->role = RB_ROLE_IGNORED;
            RB_NOTE_AT(&reader->text, NULL, "column %" PRId64 " is empty, and is left out", c);
        }
    }
}

static rowbin_status match_training_names(finder *finder, rowbin_error *error) {
    const rb_reader *reader = finder->table->reader;
    rb_column *columns = finder->table->columns.items;
    bool *is_taken = finder->names.is_taken.items;
    for (int64_t c = 0; c < finder->table->width; c++) {
        is_taken[c] = columns[c].role != RB_ROLE_NONE;
    }
    for (int64_t f = 0; f < reader->like->features; f++) {
        rb_span name = rb_string_at(reader->like->names->columns, f);
        rb_match found;
        RB_TRY(rb_matcher_find(&finder->names, name, &found, error));
        RB_REQUIRE_AT(&reader->text, finder->table->header, error, found.place >= 0,
                      "the training set's feature %s is not among the columns", RB_SHOWN(name));
        is_taken[found.place] = true;
        columns[found.place].role = RB_ROLE_FEATURE;
        columns[found.place].feature = f;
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
            RB_NOTE_AT(&table->reader->text, NULL, "%s is a feature unless --label names it",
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
            RB_NOTE_AT(&reader->text, NULL, "%s is not in the training set, and is dropped",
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
    RB_TRY(rb_matcher_fill(&finder->names, rb_strings_of(&table->names), error));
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
    if (column->role == RB_ROLE_LABEL) {
        return like->names->classes.count > 0 || (column->words > 0 && column->numbers == 0);
    }
    const int64_t f = column->feature;
    return like->is_categorical[f] || (column->words > 0 && rb_takes_anything(like, f));
}

rowbin_status rb_table_assign_roles(rb_table *table, rowbin_error *error) {
    finder finder = {
        .table = table,
        .names = {.keys.ignored = WORD_BREAKS, .watch = table->reader->text.request->watch}};
    rowbin_status status = assign_roles(&finder, error);
    rb_matcher_free(&finder.names);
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
