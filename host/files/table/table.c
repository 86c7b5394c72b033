#include "host/files/table/table.h"

#include <stdatomic.h>

enum { TASK_CELLS = 16 << 10 };

rb_column_title rb_title_of(const rb_table *table, const rb_column *column) {
    rb_column_title title;
    int64_t c = column - table->columns.items;
    if (table->header) {
        snprintf(title.text, sizeof title.text, "column %" PRId64 " (%s)", c,
                 RB_SHOWN(rb_string_at(rb_strings_of(&table->names), c)));
    } else {
        snprintf(title.text, sizeof title.text, "column %" PRId64, c);
    }
    return title;
}

static const char *remedy_for(const rb_table *table, rb_span text) {
    const char *hint = rb_notation_hint(text, &table->reader->notation);
    if (hint || table->is_side_file) {
        return hint ? hint : "this file takes numbers alone";
    }
    if (table->width == 1) {
        return "no separator was found: name it in --separator, and quote fields, not whole rows";
    }
    if (rb_cell_kind_of(text, &table->reader->notation) == RB_CELL_DRESSED) {
        return "write it as a bare number, or name the column in --categorical or --ignore";
    }
    return "if it means no value, list it in --missing; else name the column in --categorical or "
           "--ignore";
}

static rowbin_status read_number(const rb_table *table, const rb_column *column, rb_span text,
                                 double *value, rowbin_error *error) {
    const rb_reader *reader = table->reader;
    RB_REQUIRE_AT(&reader->text, text.begin, error, rb_read_value(text, &reader->notation, value),
                  "%s holds numbers, but %s is not one; %s", RB_TITLE(table, column),
                  RB_SHOWN(text), remedy_for(table, text));
    return ROWBIN_OK;
}

static rowbin_status store_cell(const rb_table *table, const rb_column *column, int64_t row,
                                rb_cell cell, rowbin_error *error) {
    const rb_reader *reader = table->reader;
    rb_dataset *dataset = reader->dataset;
    if (column->cells) {
        column->cells[row] = cell;
    }
    if (column->cells || column->role == RB_ROLE_IGNORED) {
        return ROWBIN_OK;
    }
    double value;
    RB_TRY(read_number(table, column, cell.text, &value, error));
    if (column->role == RB_ROLE_FEATURE) {
        dataset->values.items[row * dataset->features + column->feature] = value;
        return ROWBIN_OK;
    }
    return column->role == RB_ROLE_LABEL ? rb_round_field(reader, "label", cell.text, value,
                                                          &dataset->labels.items[row], error)
                                         : rb_round_field(reader, "weight", cell.text, value,
                                                          &dataset->weights.items[row], error);
}

// Most cells are a bare number in a numeric feature, and need to be scanned only once.
static bool store_bare_number(const rb_table *table, const rb_column *column, int64_t row,
                              rb_cells *cells) {
    const rb_reader *reader = table->reader;
    if (column->role != RB_ROLE_FEATURE || column->cells || cells->done ||
        reader->notation.missing || reader->notation.decimal == cells->separator) {
        return false;
    }
    double *value =
        &reader->dataset->values.items[row * reader->dataset->features + column->feature];
    const char *end = rb_scan_number(cells->at, reader->notation.decimal, value);
    if (!end || (*end != '\n' && (*end != cells->separator || end[1] <= ' '))) {
        return false;
    }
    cells->done = *end == '\n';
    cells->at = end + 1;
    return true;
}

static rowbin_status refuse_width(const rb_table *table, int64_t row, rowbin_error *error) {
    rb_cells cells = rb_cells_of(table, table->rows[row]);
    int64_t fields = rb_pass_cells(&cells);
    return RB_FAIL_AT(&table->reader->text, table->rows[row], error, ROWBIN_BAD_ARGUMENT,
                      "this row has %" PRId64 " field%s, but the others have %" PRId64 "; %s",
                      fields, fields == 1 ? "" : "s", table->width,
                      row == table->row_count - 1 && !table->is_side_file
                          ? "--footer 1 leaves it out"
                          : "a field that holds the separator needs quotes, and a missing one "
                            "keeps its separator");
}

static rowbin_status parse_row(const rb_table *table, int64_t row, rowbin_error *error) {
    rb_cells cells = rb_cells_of(table, table->rows[row]);
    rb_cell cell;
    for (int64_t c = 0; c < table->width; c++) {
        const rb_column *column = &table->columns.items[c];
        if (store_bare_number(table, column, row, &cells)) {
            continue;
        }
        if (rb_next_cell(&cells, &cell)) {
            RB_TRY(store_cell(table, column, row, cell, error));
        } else if (column->role != RB_ROLE_IGNORED || column->filled) {
            return refuse_width(table, row, error);
        }
    }
    while (rb_next_cell(&cells, &cell)) {
        if (rb_span_length(cell.text) > 0) {
            return refuse_width(table, row, error);
        }
    }
    return ROWBIN_OK;
}

// Wording an error counts lines, so only the first bad row gets one. A wrong number of fields is
// the cause of whatever else is wrong with it.
static rowbin_status refuse_row(const rb_table *table, int64_t row, rowbin_error *error) {
    rb_cells cells = rb_cells_of(table, table->rows[row]);
    return rb_pass_cells(&cells) == table->width ? parse_row(table, row, error)
                                                 : refuse_width(table, row, error);
}

typedef struct parsing {
    const rb_table *table;
    _Atomic int64_t first_bad_row;
} parsing;

static void parse_task(void *job, int64_t begin, int64_t end, int worker) {
    parsing *parsing = job;
    for (int64_t row = begin; row < end && row < parsing->first_bad_row; row++) {
        if (parse_row(parsing->table, row, NULL) != ROWBIN_OK) {
            int64_t known = parsing->first_bad_row;
            while (row < known &&
                   !atomic_compare_exchange_weak(&parsing->first_bad_row, &known, row)) {
            }
        }
    }
}

static const rb_column *column_for(const rb_table *table, rb_role role) {
    for (int64_t c = 0; c < table->width; c++) {
        if (table->columns.items[c].role == role) {
            return &table->columns.items[c];
        }
    }
    return NULL;
}

static rowbin_status parse_rows(rb_table *table, rowbin_error *error) {
    rb_dataset *dataset = table->reader->dataset;
    int64_t rows = dataset->rows = table->row_count;
    RB_RESIZE(dataset->values, rows * dataset->features, error);
    RB_RESIZE(dataset->labels, column_for(table, RB_ROLE_LABEL) ? rows : 0, error);
    RB_RESIZE(dataset->weights, column_for(table, RB_ROLE_WEIGHT) ? rows : 0, error);
    parsing parsing = {table, rows};
    RB_TRY(rb_pool_run(table->reader->pool, NULL, rows, rb_ceil_div(TASK_CELLS, table->width),
                       parse_task, &parsing));
    return parsing.first_bad_row < rows ? refuse_row(table, parsing.first_bad_row, error)
                                        : ROWBIN_OK;
}

static rowbin_status read_queries(const rb_table *table, const rb_column *column,
                                  rowbin_error *error) {
    for (int64_t row = 0; row < table->row_count; row++) {
        rb_span id = column->cells[row].text;
        RB_REQUIRE_AT(&table->reader->text, id.begin, error, rb_span_length(id) > 0,
                      "%s is empty, but every row needs a query id", RB_TITLE(table, column));
        RB_TRY(rb_join_query(table->reader, id.begin, row, id, error));
    }
    return ROWBIN_OK;
}

// A test set's names stay with the training set's binner.
static rowbin_status name_feature(const rb_table *table, const rb_column *column,
                                  rowbin_error *error) {
    rb_dataset *dataset = table->reader->dataset;
    if (table->header) {
        rb_span name = rb_string_at(rb_strings_of(&table->names), column - table->columns.items);
        RB_TRY(rb_name_list_add(&dataset->column_names, name, error));
    }
    if (column->cells) {
        RB_PUSH(dataset->categorical, (int32_t)column->feature, error);
    }
    RB_PUSH(dataset->first_category, rb_strings_of(&dataset->category_names).count, error);
    return ROWBIN_OK;
}

static void note_layout(const rb_table *table) {
    static const char separators[] = ",\t;| \n";
    static const char *const names[] = {"commas", "tabs",   "semicolons",
                                        "pipes",  "spaces", "one column"};
    const rb_reader *reader = table->reader;
    const rb_column *label = column_for(table, RB_ROLE_LABEL);
    char header[48] = "no header";
    if (table->header) {
        snprintf(header, sizeof header, "a header on line %" PRId64,
                 rb_line_number(&reader->text, table->header));
    }
    rb_text_note(&reader->text, NULL, "read as a table with %s%s, %s and %s%s",
                 names[strchr(separators, table->separator) - separators],
                 reader->notation.decimal == ',' ? ", decimal commas" : "", header,
                 label ? "the labels in " : "no labels", label ? RB_TITLE(table, label) : "");
}

rowbin_status rb_table_read_cells(rb_table *table, rowbin_error *error) {
    RB_TRY(rb_table_split(table, error));
    RB_TRY(rb_table_survey(table, error));
    RB_TRY(rb_table_assign_roles(table, error));
    if (!table->is_side_file || table->header || table->reader->notation.decimal == ',') {
        note_layout(table);
    }
    return parse_rows(table, error);
}

static rowbin_status read_table(rb_table *table, rowbin_error *error) {
    RB_TRY(rb_table_read_cells(table, error));
    RB_PUSH(table->reader->dataset->first_category, 0, error);
    for (int64_t c = 0; c < table->width; c++) {
        rb_column *column = &table->columns.items[c];
        if (column->cells) {
            RB_TRY(column->role == RB_ROLE_QUERY ? read_queries(table, column, error)
                                                 : rb_table_encode(table, column, error));
        }
        if (column->role == RB_ROLE_FEATURE && !table->reader->like) {
            RB_TRY(name_feature(table, column, error));
        }
    }
    return ROWBIN_OK;
}

rowbin_status rb_read_table(rb_reader *reader, rowbin_error *error) {
    rb_table table = {.reader = reader};
    rowbin_status status = read_table(&table, error);
    rb_table_free(&table);
    return status;
}

void rb_table_free(rb_table *table) {
    for (int64_t c = 0; c < table->columns.count; c++) {
        free(table->columns.items[c].cells);
    }
    free(table->columns.items);
    free(table->records.items);
    rb_name_list_free(&table->names);
}
