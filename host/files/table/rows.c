// Parses the rows on all threads: numbers go into the dataset, and text into the columns' cells.
#include <stdatomic.h>

#include "host/files/table/table.h"

enum { TASK_CELLS = 16 << 10 };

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

rowbin_status rb_table_parse_rows(const rb_table *table, rowbin_error *error) {
    rb_dataset *dataset = table->reader->dataset;
    int64_t rows = dataset->rows = table->row_count;
    RB_RESIZE(dataset->values, rows * dataset->features, error);
    RB_RESIZE(dataset->labels, rb_column_for(table, RB_ROLE_LABEL) ? rows : 0, error);
    RB_RESIZE(dataset->weights, rb_column_for(table, RB_ROLE_WEIGHT) ? rows : 0, error);
    parsing parsing = {table, rows};
    RB_TRY(rb_text_share_out(&table->reader->text, rows, rb_ceil_div(TASK_CELLS, table->width),
                             parse_task, &parsing));
    return parsing.first_bad_row < rows ? refuse_row(table, parsing.first_bad_row, error)
                                        : ROWBIN_OK;
}
