// Tells titles, the header and the data apart, by holding the top rows against what each column
// holds further down.
#include <math.h>

#include "host/files/table/table.h"

enum { TOP_ROWS = 50, SAMPLE_ROWS = 1000, SAMPLE_CELLS = 1 << 20 };

// How the sampled numbers are written. 1.234 proves nothing, for it may be a thousand and more.
typedef struct marks {
    int64_t points, commas;
    rb_span doubtful;
} marks;

static bool is_numeric(const rb_column *column) {
    return column->numbers > 0 && column->numbers >= column->words;
}

static int64_t sample_step(const rb_table *table, int64_t rows) {
    return rb_ceil_div(rows, rb_clamp(SAMPLE_CELLS / table->width, 20, SAMPLE_ROWS));
}

static void count_marks(rb_span number, marks *marks) {
    if (rb_could_be_thousands(number, '.')) {
        marks->doubtful = marks->doubtful.begin ? marks->doubtful : number;
    } else if (!rb_could_be_thousands(number, ',')) {
        marks->points += memchr(number.begin, '.', rb_span_length(number)) != NULL;
        marks->commas += memchr(number.begin, ',', rb_span_length(number)) != NULL;
    }
}

// Returns how many columns got their first value.
static int64_t count_cells(rb_table *table, const char *record, bool only_unknown, marks *marks) {
    rb_cells cells = rb_cells_of(table, record);
    int64_t learnt = 0;
    rb_cell cell;
    for (int64_t c = 0; c < table->width && rb_next_cell(&cells, &cell); c++) {
        rb_column *column = &table->columns.items[c];
        bool is_unknown = column->numbers + column->words == 0;
        if (rb_span_length(cell.text) == 0 || (only_unknown && !is_unknown)) {
            continue;
        }
        rb_cell_kind kind = rb_cell_kind_of(cell.text, &table->reader->notation);
        column->filled++;
        column->a_word = kind == RB_CELL_WORD && column->words++ == 0 ? cell.text : column->a_word;
        column->numbers += kind == RB_CELL_NUMBER || kind == RB_CELL_DRESSED;
        learnt += is_unknown && kind != RB_CELL_MISSING;
        if (kind == RB_CELL_NUMBER) {
            count_marks(cell.text, marks);
        }
    }
    return learnt;
}

static marks sample_columns(rb_table *table, const char **rows, int64_t count) {
    marks marks = {0};
    memset(table->columns.items, 0, table->width * sizeof(rb_column));
    for (int64_t r = 0, step = sample_step(table, count); r < count; r += step) {
        count_cells(table, rows[r], false, &marks);
    }
    return marks;
}

// Goes through all rows for the columns where the sample has no value.
static rowbin_status survey_columns(rb_table *table, marks *marks) {
    *marks = sample_columns(table, table->rows, table->row_count);
    int64_t unknown = 0;
    for (int64_t c = 0; c < table->width; c++) {
        unknown += table->columns.items[c].numbers + table->columns.items[c].words == 0;
    }
    for (int64_t r = 0; r < table->row_count && unknown > 0; r++) {
        RB_TRY(rb_text_go_on(&table->reader->text));
        unknown -= count_cells(table, table->rows[r], true, marks);
    }
    return ROWBIN_OK;
}

// One of the top rows, as against the columns.
typedef struct look {
    int64_t fields, filled;
    int64_t words, numbers; // in numeric columns
    bool is_full;           // it reaches across the table, and is more than half filled
    bool starts_with_word;
    bool has_fractions;
    bool counts_up;      // its numbers are like 0, 1, 2 or 2019, 2020
    double first_number; // the first of those
    bool numbers_text;   // all its cells count up, also over a column that holds only words
} look;

static look look_at(const rb_table *table, const char *record) {
    look look = {.counts_up = true};
    rb_cells cells = rb_cells_of(table, record);
    int64_t reach = 0, counted = 0;
    bool is_over_words = false;
    for (rb_cell cell; rb_next_cell(&cells, &cell); look.fields++) {
        if (rb_span_length(cell.text) == 0) {
            continue;
        }
        rb_cell_kind kind = rb_cell_kind_of(cell.text, &table->reader->notation);
        look.starts_with_word |= look.filled++ == 0 && kind == RB_CELL_WORD;
        reach = look.fields + 1;
        bool is_number = kind == RB_CELL_NUMBER || kind == RB_CELL_DRESSED;
        const rb_column *column = reach <= table->width ? &table->columns.items[look.fields] : NULL;
        if (column && is_numeric(column)) {
            look.words += kind == RB_CELL_WORD;
            look.numbers += is_number;
        }
        is_over_words |= column && column->words > 0 && column->numbers == 0;
        if (is_number) {
            uint64_t number = 0;
            look.has_fractions |= rb_scan_digits(cell.text.begin, &number) != cell.text.end;
            look.first_number = counted ? look.first_number : (double)number;
            look.counts_up &= (double)number == look.first_number + (double)counted++;
        }
    }
    int64_t used = 0, needed = 0;
    for (int64_t c = 0; c < table->width; c++) {
        used += table->columns.items[c].filled > 0;
        needed = table->columns.items[c].filled > 0 ? c + 1 : needed;
    }
    look.is_full = look.fields >= needed && reach <= table->width && 2 * look.filled > used;
    look.counts_up &= counted > 0 && !look.has_fractions;
    look.numbers_text = look.counts_up && counted >= 2 && counted == look.filled && is_over_words;
    return look;
}

// Whether a cell of `record` comes again in its column, as data does and a column's name does not.
static bool recurs(const rb_table *table, const char *record) {
    const int64_t count = table->records.count;
    for (int64_t r = count - 1; r >= 0 && table->records.items[r] > record;
         r -= sample_step(table, count)) {
        rb_cells mine = rb_cells_of(table, record);
        rb_cells theirs = rb_cells_of(table, table->records.items[r]);
        for (rb_cell a, b; rb_next_cell(&mine, &a) && rb_next_cell(&theirs, &b);) {
            if (rb_span_length(a.text) > 0 && rb_span_equals(a.text, b.text)) {
                return true;
            }
        }
    }
    return false;
}

// The record where the table begins: the fullest row of names above the data, else the first row
// that cannot be a title.
static int64_t find_top(const rb_table *table) {
    int64_t first = -1, names = -1, most_filled = 0;
    for (int64_t r = 0; r < rb_min(table->records.count, TOP_ROWS); r++) {
        look look = look_at(table, table->records.items[r]);
        first = first < 0 && (look.is_full || !look.starts_with_word) ? r : first;
        if (look.is_full && look.words == 0 && look.numbers > 0) {
            break;
        }
        // An empty line sets a title apart from a header that is no fuller.
        bool is_set_apart =
            r > 0 && table->records.items[r] != rb_next_line(table->records.items[r - 1]);
        if (look.is_full && look.words > look.numbers && look.filled + is_set_apart > most_filled) {
            names = r;
            most_filled = look.filled;
        }
    }
    return names >= 0 && !table->reader->options->header.text ? names : rb_max(first, 0);
}

typedef enum guess { DATA, NAMES, UNCLEAR } guess;

static guess guess_from_words(look row) {
    if (row.numbers == 0 || (row.counts_up && row.numbers >= 2)) {
        return NAMES;
    }
    if (row.words > row.numbers) {
        return row.has_fractions ? UNCLEAR : NAMES;
    }
    return row.has_fractions ? DATA : UNCLEAR;
}

// pandas names columns 0, 1, 2, and people name them by years.
static guess guess_from_numbers(const rb_table *table, int64_t top, look row) {
    if (!row.counts_up || top + 1 == table->records.count) {
        return DATA;
    }
    const char *record = table->records.items[top], *next = table->records.items[top + 1];
    if (row.first_number == 0 && *record == table->separator && next[0] == '0' &&
        next[1] == *record) {
        return NAMES; // over its row numbers
    }
    look below = look_at(table, next);
    bool like_years = row.first_number >= 1800 && row.numbers >= 2;
    bool like_places = row.first_number == 0 && row.numbers >= (below.has_fractions ? 3 : 5);
    return (like_years || like_places) && !below.counts_up ? UNCLEAR : DATA;
}

// A table of text alone, but for row numbers under no name.
static guess guess_from_repeats(const rb_table *table, int64_t top, look row) {
    int64_t numeric = 0;
    for (int64_t c = 0; c < table->width; c++) {
        numeric += is_numeric(&table->columns.items[c]);
    }
    bool is_text = row.starts_with_word && numeric <= (row.filled < table->width);
    return is_text && !recurs(table, table->records.items[top]) ? NAMES : DATA;
}

static rowbin_status decide_header(const rb_table *table, int64_t top, bool *has_header,
                                   rowbin_error *error) {
    const char *record = table->records.items[top];
    look row = look_at(table, record);
    guess guess = row.words > 0     ? guess_from_words(row)
                  : row.numbers > 0 ? guess_from_numbers(table, top, row)
                                    : guess_from_repeats(table, top, row);
    RB_REQUIRE_AT(&table->reader->text, record, error,
                  guess == NAMES || (guess == DATA && !row.numbers_text),
                  "%s could be column names or data; pass --header or --no-header",
                  RB_SHOWN(rb_line_at(record)));
    *has_header = guess == NAMES;
    return ROWBIN_OK;
}

// With no header below it, a title could be a broken header or a row that is nearly empty.
static rowbin_status skip_title(const rb_table *table, const char *title, rowbin_error *error) {
    const rb_text *text = &table->reader->text;
    look look = look_at(table, title);
    RB_REQUIRE_AT(text, title, error,
                  table->header || (look.filled == 1 && (look.words > 0 || look.fields == 1)),
                  "this line fills %" PRId64 " fields, but the rows below have %" PRId64
                  "; --skip %" PRId64 " leaves it out, and --skip %" PRId64 " keeps it",
                  look.filled, table->width, rb_line_number(text, title),
                  rb_line_number(text, title) - 1);
    RB_NOTE_AT(text, title, "skipped as a title");
    return ROWBIN_OK;
}

static rowbin_status find_rows(rb_table *table, rowbin_error *error) {
    const rb_file_options *options = table->reader->options;
    int64_t count = table->records.count, below = rb_min(count / 2, TOP_ROWS);
    sample_columns(table, table->records.items + below, count - below);
    int64_t top = options->skip.text ? 0 : find_top(table);
    bool has_header = options->header.value;
    if (!options->header.text) {
        RB_TRY(decide_header(table, top, &has_header, error));
    }
    const char *comment = table->commented_header;
    if (comment && top == 0 && (options->header.text ? has_header : !has_header)) {
        look names = look_at(table, comment);
        bool is_data = look_at(table, table->records.items[0]).words == 0;
        table->header = is_data && names.words > 0 && names.numbers == 0 ? comment : NULL;
    }
    int64_t first_row = top;
    if (has_header && !table->header) {
        table->header = table->records.items[first_row++];
    }
    for (int64_t r = 0; r < top; r++) {
        RB_TRY(skip_title(table, table->records.items[r], error));
    }
    table->rows = table->records.items + first_row;
    table->row_count = count - first_row;
    return ROWBIN_OK;
}

// pandas writes a row with no values so, and a spreadsheet a gap. Only those among the data count:
// below the header or the titles, and above `footer`.
static rowbin_status settle_empty_rows(rb_table *table, const char *footer, rowbin_error *error) {
    int64_t first_row = table->rows - table->records.items;
    const char *above = first_row > 0 ? table->rows[-1] : table->header;
    const char **first = table->empty_rows.items;
    int64_t count = table->empty_rows.count;
    for (; count > 0 && above && *first < above; count--) {
        first++;
    }
    while (count > 0 && first[count - 1] > footer) {
        count--;
    }
    const rb_option choice = table->reader->options->empty_rows;
    if (count > 0 && !choice.text && !table->is_side_file) {
        RB_NOTE_AT(&table->reader->text, *first,
                   "skipped as an empty row (%" PRId64
                   " in all); --empty-rows keep reads such rows as missing values",
                   count);
    }
    if (choice.value == RB_EMPTY_ROWS_SKIP) {
        return ROWBIN_OK;
    }
    RB_REQUIRE_WITHIN(error, "rows", table->row_count + count, ROWBIN_MAX_ROWS);
    RB_RESIZE(table->records, table->records.count + count, error);
    const char **rows = table->rows = table->records.items + first_row;
    int64_t filled = table->row_count;
    table->row_count += count;
    for (int64_t to = table->row_count - 1; count > 0; to--) {
        rows[to] =
            filled > 0 && rows[filled - 1] > first[count - 1] ? rows[--filled] : first[--count];
    }
    return ROWBIN_OK;
}

static rowbin_status refuse_second_header(const rb_table *table, rowbin_error *error) {
    const rb_text *text = &table->reader->text;
    look look = look_at(table, table->rows[0]);
    RB_REQUIRE_AT(text, table->rows[0], error, look.numbers > 0 || look.words < 2,
                  "%s has words where numbers belong. If it holds units or more names, delete it, "
                  "or make it the header with --skip %" PRId64 " --header",
                  RB_SHOWN(rb_line_at(table->rows[0])), rb_line_number(text, table->rows[0]) - 1);
    return ROWBIN_OK;
}

static rowbin_status refuse_totals(const rb_table *table, rowbin_error *error) {
    const char *last = table->rows[table->row_count - 1];
    rb_cells cells = rb_cells_of(table, last);
    rb_cell cell;
    while (rb_next_cell(&cells, &cell) && rb_span_length(cell.text) == 0) {
    }
    RB_REQUIRE_AT(&table->reader->text, last, error,
                  rb_find_word(cell.text, "total|totals|total:|grand total|sum") < 0,
                  "the last row starts with %s; --footer 1 leaves it out, and --footer 0 keeps it",
                  RB_SHOWN(cell.text));
    return ROWBIN_OK;
}

static rowbin_status choose_decimal(rb_table *table, marks marks, rowbin_error *error) {
    rb_reader *reader = table->reader;
    if (reader->options->decimal.text) {
        return ROWBIN_OK;
    }
    reader->notation.decimal = marks.commas > marks.points ? ',' : '.';
    // Semicolons come from places where a point sets thousands apart.
    RB_REQUIRE_AT(&reader->text, marks.doubtful.begin, error,
                  table->separator != ';' || marks.points + marks.commas > 0 ||
                      !marks.doubtful.begin,
                  "the point in %s could mark decimals or thousands; pass --decimal point or "
                  "--decimal comma",
                  RB_SHOWN(marks.doubtful));
    return ROWBIN_OK;
}

static rowbin_status read_names(rb_table *table, rb_chars *room, rowbin_error *error) {
    rb_cells cells = rb_cells_of(table, table->header);
    for (int64_t c = 0; c < table->width || !cells.done; c++) {
        rb_cell cell = {rb_span_of(""), false};
        rb_span name;
        bool exists = rb_next_cell(&cells, &cell);
        RB_REQUIRE_AT(&table->reader->text, table->header, error,
                      c < table->width ? exists || !table->columns.items[c].filled
                                       : rb_span_length(cell.text) == 0,
                      "the header does not have the %" PRId64 " fields of the rows below; --skip "
                      "leaves lines out, and --separator names the separator",
                      table->width);
        RB_TRY(rb_cell_name(cell, room, &name, error));
        RB_TRY(rb_name_list_add(&table->names, name, error));
    }
    return ROWBIN_OK;
}

rowbin_status rb_table_survey(rb_table *table, rowbin_error *error) {
    const rb_reader *reader = table->reader;
    int64_t left_out = rb_min(reader->options->footer.value, table->records.count);
    table->records.count -= left_out;
    const char *footer =
        left_out ? table->records.items[table->records.count] : reader->text.lines.end;
    RB_REQUIRE_AT(&reader->text, NULL, error, table->records.count > 0, "there are no rows");
    RB_RESIZE(table->columns, table->width, error);
    RB_TRY(find_rows(table, error));
    RB_TRY(settle_empty_rows(table, footer, error));
    RB_REQUIRE_AT(&reader->text, table->header, error, table->row_count > 0,
                  "there are no rows below the header; if this is data, pass --no-header");
    if (table->header && !reader->options->categorical.text && !reader->options->ignore.text) {
        RB_TRY(refuse_second_header(table, error));
    }
    if (!reader->options->footer.text && !table->is_side_file) {
        RB_TRY(refuse_totals(table, error));
    }
    marks marks;
    RB_TRY(survey_columns(table, &marks));
    RB_TRY(choose_decimal(table, marks, error));
    rb_chars room = {0};
    rowbin_status status = table->header ? read_names(table, &room, error) : ROWBIN_OK;
    free(room.items);
    return status;
}
